"""Merge the rows that no metric can tell apart into counted rows, whose counts are quick to draw.

A metric of the confusion matrix sees only a row's two labels, so four counted rows serve for any number.
"""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._bootstrap.statistic import Statistic
from polars_metrics._inputs import frames
from polars_metrics._inputs.build import Term
from polars_metrics._inputs.columns import is_row_wise, named

# Drawing the count of a counted row costs about as much as drawing this many plain rows.
_COST_OF_COUNT = 20


def merged(
    statistic: Statistic,
    terms: Sequence[Term],
    data: pl.DataFrame,
    strata: Sequence[str],
    copies: pl.Series | None,
) -> tuple[pl.DataFrame, pl.Series | None]:
    """The first of each set of alike rows, and the set's copies. Without a gain, the rows as they are."""
    if not terms or not all(_can_merge(term, counted=copies is not None) for term in terms):
        return data, copies
    seen = statistic.on_rows(data, *(value for term in terms for value in _seen(term, statistic.schema)))
    fixed = (data.get_column(name) for name in (*statistic.groups, *strata))
    keys = pl.DataFrame({str(place): key for place, key in enumerate([*fixed, *seen])})
    rows = keys.with_columns(copies=pl.lit(1, pl.Int64) if copies is None else copies).with_row_index("row")
    sets = rows.group_by(keys.columns).agg(pl.col("row").min(), pl.col("copies").sum()).sort("row")
    if copies is None and (sets.height * _COST_OF_COUNT > data.height or not statistic.only_metrics()):
        return data, copies
    return data[sets["row"]], sets["copies"]


def _can_merge(term: Term, counted: bool) -> bool:
    """Whether it takes counts, has none but the frame's, and reads each row apart from the others."""
    takes_counts = "weight" in term.declaration.arguments and ("frequency" in term.columns) == counted
    return takes_counts and all(is_row_wise(column.expr) for column in term.columns.values())


def _seen(term: Term, schema: pl.Schema) -> list[pl.Expr]:
    """All that a term knows of a row. Some formulas read columns besides their inputs."""
    if term.declaration.reads == "decision" and (rows := term.read()).labels is not None:
        others = (each.expr for role, each in term.columns.items() if role not in ("prediction", "frequency"))
        return [rows.keep, rows.labels[1], *others]
    return [named(name) for name in frames.needed_columns(schema, [term.result()], [])]
