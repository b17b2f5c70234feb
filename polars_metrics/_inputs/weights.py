"""What `weight=` takes: sampling weights, or counts of identical rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from polars_metrics._inputs.columns import Column, Frequency, IntoColumn, parse

Weight = IntoColumn | Frequency
_C = TypeVar("_C")
_D = TypeVar("_D")

MAX_ROWS = 2**53
"""The most rows that a group may stand for. Float64 holds every count up to this exactly."""

# What reports and the bootstrap hand to users' functions when there are no weights. It works as a column of
# ones anywhere, and metrics recognise it and take their unweighted route.
UNIT_WEIGHT = pl.repeat(1.0, pl.len(), dtype=pl.Float64)


def frequency(n: IntoColumn, *, weight: IntoColumn | None = None) -> Frequency:
    """Counted rows, for any `weight=`: each row stands for `n` identical rows.

    The result is that of the frame with each row repeated `n` times, including its counts, standard errors
    and degrees of freedom. The cost follows the rows that are held. A plain `weight="n"` gives the same
    estimates, but treats the counts as sampling weights, so its intervals are those of a few rows.

    Parameters
    ----------
    n
        Whole numbers, 0 or more, of any numeric dtype; a null is an error. A row of 0 does not exist, and is
        never checked. A group may stand for up to 2^53 rows.
    weight
        The sampling weight of each copy. Copies share their row's cluster.

    Examples
    --------
    >>> table = pl.DataFrame({"y": [1, 1, 0, 0], "test": [1, 0, 1, 0], "n": [900, 100, 2_900, 96_100]})
    >>> result = table.select(pl.col("test").metrics.accuracy("y", weight=pm.frequency("n"), ci=0.95))
    >>> {name: round(value, 4) for name, value in result.item().items()}
    {'estimate': 0.97, 'se': 0.0005, 'lower': 0.9689, 'upper': 0.971}
    """
    parse("n", n)
    if weight is None or weight is UNIT_WEIGHT:
        return Frequency({"frequency": n})
    parse("frequency(weight=)", weight)
    return Frequency({"frequency": n, "weight": weight})


def weight_columns(weight: Weight | None) -> dict[str, IntoColumn]:
    """The columns that a `weight=` reads, by their roles: "frequency" for counts, and "weight"."""
    if isinstance(weight, Frequency):
        return dict(weight._columns)
    return {} if weight is None or weight is UNIT_WEIGHT else {"weight": weight}


def weight_from(columns: Mapping[str, IntoColumn]) -> Weight | None:
    """The inverse of `weight_columns`, for handing a `weight=` to a user's function or to a report."""
    return Frequency(columns) if "frequency" in columns else columns.get("weight")


@dataclass(frozen=True)
class Sampling(Generic[_C]):
    """How the rows were sampled: a call's `weight` and `cluster`, parsed. Each field is a column's role."""

    frequency: _C | None = None
    weight: _C | None = None
    cluster: _C | None = None
    squares: _C | None = None
    """For counted rows that were merged although their weights differ, the sum of their squared weights.

    `weight` is then the sum of their weights, and only the metrics that stream can read them.
    """

    @staticmethod
    def of(weight: Weight | None, cluster: IntoColumn | None = None) -> Sampling[IntoColumn]:
        return Sampling(**weight_columns(weight), cluster=cluster)

    @property
    def columns(self) -> dict[str, _C]:
        return {role: column for role, column in vars(self).items() if column is not None}

    @property
    def weights(self) -> dict[str, _C]:
        """The columns that change an estimate, which are all but the cluster."""
        return {role: column for role, column in self.columns.items() if role != "cluster"}

    def map(self, read: Callable[[str, _C], _D]) -> Sampling[_D]:
        """Apply a function of its role to each column."""
        return Sampling(**{role: read(role, column) for role, column in self.columns.items()})


def too_many(column: Column, total: pl.Expr) -> pl.Expr:
    """A text that is null unless the Float64 `total` of a column of counts is over the limit."""
    text = f"{column} adds up to more than 2^53 rows in a group. Evaluate smaller groups."
    return pl.when(total > MAX_ROWS).then(pl.lit(text))


def read_counts(caller: str, column: Column, *, each_row: bool = False) -> tuple[pl.Expr, pl.Expr]:
    """The counts of a `pm.frequency` as Int64, and a text that is null unless a count is invalid.

    The text is an aggregate or, with `each_row`, one for each row.
    """
    if not (column.dtype.is_numeric() or column.dtype == pl.Null):
        raise TypeError(
            f"{caller}: {column} has the wrong dtype, {column.dtype}, for a count. Cast it to an integer."
        )
    counts = column.expr.cast(pl.Int64, strict=False)
    valid = counts >= 0
    if column.dtype.is_float() or column.dtype.is_decimal():
        valid &= column.expr == column.expr.floor()
    text = (
        f"{column} has a count that is null, negative, fractional or beyond Int64. Give each row the whole "
        "number of rows that it stands for, or 0 to leave it out. For sampling weights, use plain `weight=`."
    )
    invalid = valid.ne_missing(True)
    return counts, pl.when(invalid if each_row else invalid.any()).then(pl.lit(text))
