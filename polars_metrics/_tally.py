"""Tallies: the distinct rows of a frame, with their scores rounded to the grid, and how often each occurs."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from math import nan
from typing import Any

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import (
    Column,
    Frequency,
    IntoColumn,
    is_number,
    named,
    parse,
    refuse_frequency,
)
from polars_metrics._inputs.frames import ArrowStream, Frame
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._inputs.weights import read_counts, weight_columns
from polars_metrics._kernels import grid, rounding
from polars_metrics._kernels.rounding import Rounding
from polars_metrics._reports.stand_ins import Columns, Inputs

TOO_MANY = "tally: a count is more than Int64 can hold. Check the counts."
_FLOATS: dict[pl.DataType, int] = {pl.Float16(): 16, pl.Float32(): 32, pl.Float64(): 64}


def tally(
    frame: Frame | ArrowStream,
    pred: Columns,
    keep: IntoColumn | Sequence[IntoColumn],
    *,
    digits: int | None = 3,
    weight: Frequency | None = None,
) -> Frame:
    """Round the scores and count the rows that are then alike, in one streaming pass.

    The result has the columns `keep`, `pred` and `tally_count`, in no fixed order of rows, and is lazy if
    `frame` is. Every metric, report and chart reads that last column by itself, so keep it. Tallies that are
    concatenated are again a tally. No row is lost: nulls and NaN are counted like any other value.

    From 1,000 rows up, rounding that would change an answer is an error: if it newly ties over 5% of the
    pairs of rows, or is not small beside the gaps between a score and another numeric column.

    Parameters
    ----------
    frame
        One row for each prediction, or tallies to merge.
    pred
        Numeric columns, by name or with a selector. Floats are rounded to a fixed grid, and keep their dtype
        and their order. A threshold on the grid classifies every row as before. Integers and Decimals are
        not rounded.
    keep
        Columns or expressions to keep exactly, such as the truth, the date and the subgroups. The tally has a
        row for each combination of their values, so round any that is continuous.
    digits
        The grid's significant digits, from 1 to 5. Between 0.5 and 1 they are those of the distance from 1.
        With None, nothing is rounded.
    weight
        A `pm.frequency`, for counted rows that are no tally. Sampling weights belong in `keep`.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 0, 1, 1], "p": [0.1234, 0.1288, 0.25, 0.99871, 0.99879]})
    >>> counted = pm.tally(df, "p", "y", digits=2).sort("p")
    >>> counted.rows()
    [(0, 0.125, 2), (0, 0.25, 1), (1, 0.99875, 2)]
    >>> counted.select(pl.col("p").metrics.count("y")).item()
    5
    """
    rows = frames.lazy(frame)
    schema = rows.collect_schema()
    digits, count = checked_digits(digits), count_of(weight, schema)
    keys = [_expression("keep", value, schema) for value in listed(keep)]
    kept: list[str] = [name for key in keys for name in rows.select(key).collect_schema()]
    scores: list[str] = checked_scores(pred, kept, schema)

    private = frames.private_names([*kept, *scores])
    counts = None if count is None else _counts(rows, count)
    extra = [] if counts is None else [counts.expr.alias(COUNT)]
    rows = rows.select(*keys, *map(named, scores), *extra).rename(private)
    dtypes = dict(zip(private, rows.collect_schema().dtypes(), strict=False))
    for name, dtype in dtypes.items():
        if dtype.is_object():
            raise TypeError(
                f"`keep`: the column {name!r} holds Python objects. Convert it to text or numbers."
            )
    if counts is not None:
        counts = Column(counts.role, pl.col(COUNT).alias(counts.name), counts.dtype)
    result = _tallied(rows, rounding_of(private, dtypes, scores, digits), counts)
    return frames.like(frame, frames.restore_names(result, private))


def listed(keep: Any) -> list[Any]:
    """One column, several or none, as a list."""
    if keep is None:
        return []
    return list(keep) if isinstance(keep, Sequence) and not isinstance(keep, str) else [keep]


def checked_digits(digits: int | None) -> int | None:
    note = "With None, the scores are not rounded."
    return None if digits is None else options.integer("digits", digits, 1, grid.MAX_DIGITS, note)


def checked_scores(pred: Columns, kept: Sequence[str], schema: pl.Schema) -> list[str]:
    """The names in `pred`, which must hold numbers and clash with no other column of the tally."""
    refuse_frequency("pred", pred)
    scores = Inputs(pl.LazyFrame(schema=schema)).models("pred", pred)
    for name in scores:
        if not is_number(schema[name]):
            cure = (
                "Give each of its items as a column of its own."
                if schema[name].is_nested()
                else "Cast it to a number. To count predicted labels, use group_by(...).len('tally_count')."
            )
            raise TypeError(f"`pred`: the column {name!r} has the wrong dtype, {schema[name]}. {cure}")
    for option, names in (("pred", scores), ("keep", kept)):
        if COUNT in names:
            raise ValueError(
                f"`{option}`: the column {COUNT!r} clashes with the tally's count. Leave it out: the "
                "counts of earlier tallies are added up without it."
            )
    for name in kept:
        if name in scores or kept.count(name) > 1:
            other = "a column of `pred`" if name in scores else "another column of `keep`"
            raise ValueError(f"`keep`: {name!r} clashes with {other}. Drop it, or rename it with .alias.")
    return scores


def count_of(weight: Frequency | None, names: Container[str]) -> IntoColumn | None:
    """The counts of a frame with these columns, if it has any. `weight` may hold nothing else."""
    columns = weight_columns(weight)
    if "weight" in columns:
        raise ValueError(
            "tally: `weight` takes only pm.frequency(counts), and a tally needs none. Put a sampling weight "
            "in `keep`, and give it to the metric as `weight`."
        )
    return columns.get("frequency", COUNT if COUNT in names else None)


def rounding_of(
    private: Mapping[str, str], dtypes: Mapping[str, pl.DataType], scores: Sequence[str], digits: int | None
) -> Rounding:
    """The plan for a tally's columns, which `private` maps to their stand-ins."""
    return Rounding(
        names={stand_in: name for name, stand_in in private.items()},
        kept=[private[name] for name in private if name not in scores],
        numbers=[private[name] for name in private if dtypes[name].is_numeric()],
        floats={
            private[name]: _FLOATS[dtypes[name]] for name in scores if digits and dtypes[name].is_float()
        },
        digits=digits or 0,
    )


def _expression(option: str, value: IntoColumn, schema: pl.Schema) -> pl.Expr:
    if isinstance(value, str):
        frames.column_names(option, value, schema)
    return parse(option, value)


def _counts(rows: pl.LazyFrame, count: IntoColumn) -> Column:
    expr = _expression("weight", count, rows.collect_schema())
    outputs = rows.select(expr).collect_schema()
    if len(outputs) != 1:
        raise ValueError(f"`weight` takes one column of counts, not {outputs.names()}.")
    return Column("weight", expr.alias(outputs.names()[0]), outputs.dtypes()[0])


def _tallied(rows: pl.LazyFrame, plan: Rounding, counts: Column | None) -> pl.LazyFrame:
    """Round the rows and count them. The columns have private names here."""
    schema, sql, total = rows.collect_schema(), _Polars(rows), pl.col(rounding.COUNT)
    if counts is None:
        # `pl.len()` has 32 bits, and one row of a tally can stand for more rows than that. Polars
        # sums Int8 in 64 bits, and the narrow ones keep its buffers small.
        plan.count(sql, {rounding.COUNT: pl.lit(1, pl.Int8)}, counted=False)
    else:
        copies, fault = read_counts("tally", counts, each_row=True)
        values = {rounding.COUNT: copies.cast(pl.Int128), "invalid": fault.is_not_null().cast(pl.Int8)}
        plan.count(sql, values, counted=True)
        sql.refuse(sql.first_text([(pl.col("invalid").sum() > 0, bad_count(counts.name, counts.dtype))]))
        sql.refuse(sql.first_text([(total.max() >= 2**63, TOO_MANY)]))
        sql.rows = sql.rows.filter(total > 0)
    for group in plan.groupings():
        if (harm := plan.fault(sql, group)) is not None:
            sql.refuse(harm.over(group, mapping_strategy="explode").min() if group else harm)
    keys = (_canonical(name, schema[name]) for name in plan.names)
    return sql.rows.select(*keys, total.cast(pl.Int64, strict=False).alias(COUNT))


def bad_count(name: str, dtype: pl.DataType) -> str:
    """The error for an invalid value in a column of counts. A wrong dtype is raised here."""
    _, fault = read_counts("tally", Column("weight", pl.lit(None, dtype).alias(name), dtype))
    return f"tally: {pl.select(fault).item()}"


def _canonical(name: str, dtype: pl.DataType) -> pl.Expr:
    """-0.0 and 0.0 are one key, as are all NaNs. The bits stored must not depend on which came first."""
    key = pl.col(name)
    if not dtype.is_float():
        return key
    return pl.when(key.ne_missing(0)).then(key.fill_nan(pl.lit(nan, dtype))).otherwise(pl.lit(0, dtype))


class _Polars:
    """The `rounding.Query` of Polars."""

    abs, exp, log10, round = map(staticmethod, (pl.Expr.abs, pl.Expr.exp, pl.Expr.log10, pl.Expr.round))
    column, floor, sum = staticmethod(pl.col), staticmethod(pl.Expr.floor), staticmethod(pl.Expr.sum)

    def __init__(self, rows: pl.LazyFrame) -> None:
        self.rows, self._steps = rows, 0

    def let(self, value: pl.Expr) -> pl.Expr:
        self._steps += 1
        self.rows = self.rows.with_columns(value.alias(f"_step{self._steps}"))
        return pl.col(f"_step{self._steps}")

    def where(self, condition: pl.Expr, then: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
        return pl.when(condition).then(then).otherwise(otherwise)

    def to_float(self, value: pl.Expr, bits: int) -> pl.Expr:
        return value.cast(next(dtype for dtype in _FLOATS if _FLOATS[dtype] == bits))

    def to_text(self, *parts: pl.Expr | str) -> pl.Expr:
        return pl.concat_str(pl.lit(part) if isinstance(part, str) else part.cast(pl.Int64) for part in parts)

    def decimal(self, text: pl.Expr, places: pl.Expr) -> pl.Expr:
        return pl.lit("0.") + text.str.tail(places.cast(pl.Int64))

    def coins(self, score: pl.Expr) -> list[pl.Expr]:
        byte = self.let(score.hash().cast(pl.UInt8, wrap_numerical=True))
        return [(byte & 2**coin) > 0 for coin in range(rounding.COINS)]

    def sum_by(self, keys: Mapping[str, pl.Expr], values: Mapping[str, pl.Expr]) -> None:
        self.rows = self.rows.select(**keys, **values).group_by(*keys).agg(pl.col(*values).sum())

    def sum_over(self, value: pl.Expr, keys: Sequence[str]) -> pl.Expr:
        return value.sum().over(keys)

    def first_text(self, cases: Sequence[tuple[pl.Expr, str]]) -> pl.Expr:
        return pl.coalesce(pl.when(condition).then(pl.lit(text)) for condition, text in cases)

    def refuse(self, message: pl.Expr) -> None:
        """Fail the query with an aggregate, unless it is null. Unlike a column, a filter is never pruned."""
        self.rows = self.rows.filter(holds_unless(message))
