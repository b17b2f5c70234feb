"""Keep a report's order in a result that combines its rows."""

from __future__ import annotations

from collections.abc import Container

import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import named
from polars_metrics._results.columns import Roles


def by_cell(report: pl.LazyFrame, roles: Roles, kept: Container[str]) -> pl.LazyFrame:
    """The rows, sorted so that those with the same `kept` keys are together, in the report's order.

    The user's columns go by value. Labels go by their first row, and since a fold may lack some subgroups,
    the fold with the most rows is read first.
    """
    across = [named(name) for name in roles.keys if name not in kept]
    size, place = (frames.unused_name(name, roles.keys + roles.values) for name in ("_size", "_place"))
    rows = report.with_columns(pl.len().over(across).alias(size))
    rows = rows.sort(size, descending=True, maintain_order=True).with_row_index(place)
    order, labels = [], []
    for name in filter(kept.__contains__, roles.keys):
        if name in roles.by:
            order.append(named(name))
        else:
            labels.append(name)
            order.append(pl.col(place).min().over(labels))
    return rows.sort(*order, *across).drop(size, place)
