"""Checks on a finished result that a user hands back."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import named
from polars_metrics._inputs.frames import Names
from polars_metrics._results.columns import RESERVED, Roles

_FLOAT_IS_VALUE = (
    "A float after `estimate` counts as a value: to make it a key, move the column to the front."
)


def checked(report: pl.DataFrame | pl.LazyFrame, *faults: pl.Expr) -> pl.LazyFrame:
    """The report, if none of the `faults` gives an error message. A lazy report fails when it runs."""
    if not faults:
        return report.lazy()
    fault = pl.coalesce(faults)
    if isinstance(report, pl.LazyFrame):
        return report.filter(holds_unless(fault))
    if message := report.select(fault).item():
        raise ValueError(message)
    return report.lazy()


def repeated_keys(keys: Sequence[str]) -> pl.Expr:
    """An error message if several rows have the same keys, since they would be paired or averaged wrongly."""
    message = (
        f"Several rows of the report have the same {list(keys)}. "
        "Keep its `by`, `threshold` and `at` columns, and give stacked reports a column that labels them. "
        f"{_FLOAT_IS_VALUE}"
    )
    row = pl.struct(named(name).alias(key) for name, key in frames.private_names(keys).items())
    return pl.when(row.n_unique() < pl.len()).then(pl.lit(message))


def other_keys(roles: Roles, across: Names, fixed: Sequence[str] = ()) -> list[str]:
    """The keys that remain when a report is combined `across` others, which may not be `fixed` ones."""
    choices = [name for name in roles.keys if name not in fixed]
    added = [name for name in roles.values if name not in RESERVED]
    combined = frames.column_names("across", across, [*roles.keys, *added])
    for name in set(combined).intersection(added):
        raise ValueError(f"`across`: {name!r} is no key. {_FLOAT_IS_VALUE}")
    if not combined or not set(combined) <= set(choices):
        raise ValueError(f"`across` cannot be {combined}. Choose from {choices}.")
    return [name for name in roles.keys if name not in combined]
