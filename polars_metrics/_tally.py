"""Tallies: the distinct rows of a frame, with their scores rounded to the grid, and how often each occurs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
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
from polars_metrics._inputs.frames import Frame
from polars_metrics._inputs.weights import read_counts, weight_columns
from polars_metrics._kernels import grid
from polars_metrics._reports.stand_ins import Columns, Inputs

COUNT = "n"
TOO_MANY = "tally: a count is more than Int64 can hold. Check the counts in `weight`."
_FLOATS: dict[pl.DataType, int] = {pl.Float16(): 16, pl.Float32(): 32, pl.Float64(): 64}
# An eager tally of at least this many rows warns if rounding ties more than this share of their pairs.
_WARN_FROM, _WARN_ABOVE = 1_000, 0.05
_SAMPLE = 100_000


def tally(
    frame: Frame,
    pred: Columns,
    keep: IntoColumn | Sequence[IntoColumn],
    *,
    digits: int | None = 3,
    weight: Frequency | None = None,
) -> Frame:
    """Round the scores and count the rows that are then alike, in one streaming pass.

    The result has the columns `keep`, `pred` and `n`, in no fixed order of rows, and is lazy if `frame` is.
    Give it to any metric, report or chart with `weight=pm.frequency("n")`. Tallies that are concatenated are
    again a tally. No row is lost: nulls and NaN are counted like any other value.

    An eager tally of 1,000 rows or more warns if rounding ties more than 5% of the pairs of rows.

    Parameters
    ----------
    frame
        One row for each prediction, or counted rows if `weight` is given.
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
        `pm.frequency("n")`, when `frame` is itself made of tallies. Sampling weights belong in `keep`.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 0, 1, 1], "p": [0.1234, 0.1288, 0.25, 0.99871, 0.99879]})
    >>> counted = pm.tally(df, "p", "y", digits=2).sort("p")
    >>> counted.rows()
    [(0, 0.125, 2), (0, 0.25, 1), (1, 0.99875, 2)]
    >>> counted.select(pl.col("p").metrics.count("y", weight=pm.frequency("n"))).item()
    5
    """
    rows = frames.lazy(frame)
    schema, digits, count = rows.collect_schema(), checked_digits(digits), count_of(weight)
    keys = [_expression("keep", value, schema) for value in listed(keep)]
    kept: list[str] = [name for key in keys for name in rows.select(key).collect_schema()]
    scores: list[str] = checked_scores(pred, kept, schema)

    private = frames.private_names([*kept, *scores])
    counts = None if count is None else _counts(rows, count)
    extra = [] if counts is None else [counts.expr.alias(COUNT)]
    rows = rows.select(*keys, *map(named, scores), *extra).rename(private)
    for name, dtype in zip(private, rows.collect_schema().dtypes(), strict=False):
        if dtype.is_object():
            raise TypeError(
                f"`keep`: the column {name!r} holds Python objects. Convert it to text or numbers."
            )
    if counts is not None:
        counts = Column(counts.role, pl.col(COUNT).alias(counts.name), counts.dtype)

    floats = {private[name]: bits for name, bits in float_widths(schema, scores).items()}
    result = frames.like(frame, _tallied(rows, floats, digits, counts))
    if isinstance(result, pl.DataFrame) and digits is not None:
        for name in float_widths(schema, scores):
            _warn_of_ties(name, private[name], result, rows, digits, counts)
    return result.rename({stand_in: name for name, stand_in in private.items()})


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
                else "Cast it to a number. To count predicted labels, use group_by(...).len('n') instead."
            )
            raise TypeError(f"`pred`: the column {name!r} has the wrong dtype, {schema[name]}. {cure}")
    for option, names in (("pred", scores), ("keep", kept)):
        if COUNT in names:
            raise ValueError(
                f"`{option}`: the column {COUNT!r} clashes with the tally's count. Rename it first. If it "
                f"holds the counts of earlier tallies, leave it out and give weight=pm.frequency({COUNT!r})."
            )
    for name in kept:
        if name in scores or kept.count(name) > 1:
            other = "a column of `pred`" if name in scores else "another column of `keep`"
            raise ValueError(f"`keep`: {name!r} clashes with {other}. Drop it, or rename it with .alias.")
    return scores


def count_of(weight: Frequency | None) -> IntoColumn | None:
    """The column of counts in a tally's `weight`, which may hold nothing else."""
    columns = weight_columns(weight)
    if "weight" in columns:
        raise ValueError(
            "tally: `weight` takes only pm.frequency(counts), to merge tallies. Put a sampling weight in "
            "`keep`, and give pm.frequency('n', weight=...) to the metric."
        )
    return columns.get("frequency")


def float_widths(schema: pl.Schema, names: Iterable[str]) -> dict[str, int]:
    """The bits of each of these columns that holds floats."""
    return {name: _FLOATS[schema[name]] for name in names if schema[name].is_float()}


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


def _tallied(
    rows: pl.LazyFrame, floats: Mapping[str, int], digits: int | None, counts: Column | None
) -> pl.LazyFrame:
    """Count the distinct rows, after rounding the `floats`. The columns have private names here."""
    schema = rows.collect_schema()
    keys = [name for name in schema if name != COUNT]
    total = pl.col(COUNT).cast(pl.Int128).sum()
    if digits is None or not floats:
        rows = _counted(rows, keys, counts)
    else:
        rows = _counted(_moved(rows, grid.thinned, floats, digits), keys, counts)
        rows = _moved(rows, grid.rounded, floats, digits).group_by(keys).agg(total)
    fits = holds_unless(pl.when(pl.col(COUNT) >= 2**63).then(pl.lit(TOO_MANY)))
    return rows.filter(pl.col(COUNT) > 0).select(
        *(_canonical(name, schema[name]) for name in keys),
        pl.when(fits).then(pl.col(COUNT).cast(pl.Int64, strict=False)),
    )


def _counted(rows: pl.LazyFrame, keys: Sequence[str], counts: Column | None) -> pl.LazyFrame:
    """The count of each distinct row, as Int128."""
    if counts is None:
        # `pl.len()` has 32 bits, and one row of a tally can stand for more rows than that. Polars
        # sums Int8 in 64 bits, and the narrow ones keep its buffers small.
        ones = rows.with_columns(pl.lit(1, pl.Int8).alias(COUNT))
        return ones.group_by(keys).agg(pl.col(COUNT).sum().cast(pl.Int128))
    values, fault = read_counts("tally", counts)
    summed = rows.group_by(keys).agg(values.cast(pl.Int128).sum().alias(COUNT), fault.alias("fault"))
    valid = holds_unless(pl.lit("tally: ") + pl.col("fault"))
    return summed.select(*keys, pl.when(valid).then(pl.col(COUNT)))


def _canonical(name: str, dtype: pl.DataType) -> pl.Expr:
    """-0.0 and 0.0 are one key, as are all NaNs. The bits stored must not depend on which came first."""
    key = pl.col(name)
    if not dtype.is_float():
        return key
    return pl.when(key.ne_missing(0)).then(key.fill_nan(pl.lit(nan, dtype))).otherwise(pl.lit(0, dtype))


def _moved(
    rows: pl.LazyFrame, step: Callable[..., pl.Expr], floats: Mapping[str, int], digits: int
) -> pl.LazyFrame:
    """Replace each of the `floats` with the result of a step of the grid."""
    sql = _Polars(rows)
    moved = {name: step(sql, pl.col(name), bits, digits) for name, bits in floats.items()}
    return sql.rows.with_columns(**moved).select(rows.collect_schema().names())


class _Polars:
    """The `grid.Dialect` of Polars."""

    abs, exp, log10, round = map(staticmethod, (pl.Expr.abs, pl.Expr.exp, pl.Expr.log10, pl.Expr.round))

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


def _warn_of_ties(
    name: str, key: str, result: pl.DataFrame, rows: pl.LazyFrame, digits: int, counts: Column | None
) -> None:
    """Warn if two rows with different scores are likely to have the same score in the tally."""
    if (
        result[COUNT].cast(pl.Float64).sum() < _WARN_FROM
        or (tied := _tied(result.lazy(), key)) <= _WARN_ABOVE
    ):
        return
    # Subtract the ties that existed before rounding. A sample is enough to estimate those.
    if counts is None:
        scores = rows.select(key).collect()
        rows = scores.sample(min(scores.height, _SAMPLE), seed=0).lazy()
    tied -= _tied(_counted(rows, [key], counts), key)
    if tied > _WARN_ABOVE:
        frames.warn(
            f"tally: with digits={digits}, rounding ties about {tied:.0%} of the pairs of rows in {name!r}, "
            "which can move an AUC or a C-index by up to half as much. Use more `digits`, or subtract an "
            "offset from scores that lie close together and far from 0."
        )


def _tied(counted: pl.LazyFrame, key: str) -> float:
    """The chance that two rows, drawn from those with a score, have the same one."""
    size = pl.col(COUNT).cast(pl.Float64)
    sizes = counted.drop_nulls(key).group_by(key).agg(size.sum()).filter(size > 0)
    return float(sizes.select(((size / size.sum()) ** 2).sum()).collect().item())
