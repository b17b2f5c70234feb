"""Evaluate the metrics on the replicates of the bootstrap, and measure their spread."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import named


def hidden_name(column: str, schema: pl.Schema) -> str:
    """The name that a column of a draw, such as `scale`, has beside the user's columns."""
    return frames.unused_name(f"_{column}", schema)


def evaluate(
    data: pl.DataFrame,
    schema: pl.Schema,
    groups: Sequence[str],
    exprs: Sequence[pl.Expr],
    drawn: pl.DataFrame,
) -> pl.DataFrame:
    """The `value` of each `metric` in each `group` of the replicates that were `drawn`."""
    sample = drawn.select(sample=pl.col("replicate") * 2**32 + pl.col("group"))
    ours = sample.hstack(drawn.drop("rows", "replicate", "group")).rename(
        lambda name: hidden_name(name, schema)
    )
    wide = frames.widen(data[drawn["rows"]].hstack(ours), pl.Schema({**schema, **ours.schema}))
    # In `agg`, selectors skip any column that has the name of a key. The user's selectors must match the same
    # columns as on the original frame. So the `by` columns stay keys, and each of our own columns is hidden
    # by a constant key of the same name.
    key, *hidden = ours.columns
    keys = [pl.col(key), *map(named, groups), *(pl.lit(0).alias(name) for name in hidden)]
    results = collect(wide.group_by(keys).agg(exprs))
    _, values = numbers(results.get_columns()[len(keys) :])
    return long(values, pl.lit((results[key] % 2**32).cast(pl.UInt32)))


def spread(draws: pl.DataFrame, level: float, rows: int) -> pl.DataFrame:
    """The standard error and the percentiles of each group's replicates of each metric."""
    value, tail = pl.col("value"), (1 - level) / 2
    lower, upper = value.quantile(tail, "linear"), value.quantile(1 - tail, "linear")
    noise = FLOAT_NOISE * math.sqrt(rows)
    # The difference of two equal metrics is rounding error, which must not count as a spread. It is tiny and
    # has only a few significant bits. A real value of that size, such as an MSE in small units, has them all.
    cancelled = ((value.abs() <= noise) & (value * 2.0**64 % 1 == 0)).all()

    def differ(low: pl.Expr, high: pl.Expr) -> pl.Expr:
        return ~cancelled & (low != high) & (high - low >= noise * pl.min_horizontal(low.abs(), high.abs()))

    # Sorted values are always summed in the same order, so the result repeats to the last digit.
    replicates = draws.sort(value).lazy().group_by("group", "metric")
    return collect(
        replicates.agg(
            se=value.std() * differ(value.min(), value.max()),
            lower=pl.when(differ(lower, upper)).then(lower),
            upper=pl.when(differ(lower, upper)).then(upper),
            n_valid=value.count().cast(pl.Int64),
        )
    )


@plain_errors()
def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """Collect in memory. The streaming engine sums in varying order, so its last digits differ by run."""
    return query.collect(engine="in-memory")


def numbers(results: Iterable[pl.Series]) -> tuple[list[str], pl.DataFrame]:
    """The name of each number, and the numbers as Float64 columns named by their position."""
    columns: list[tuple[str, pl.Series]] = []
    for result in results:
        parts = result.struct.unnest() if result.dtype == pl.Struct else [result]
        for part in parts:
            columns.append((result.name if part is result else f"{result.name}_{part.name}", part))
    numbers = {str(index): part.cast(pl.Float64).fill_nan(None) for index, (_, part) in enumerate(columns)}
    return [name for name, _ in columns], pl.DataFrame(numbers)


def long(numbers: pl.DataFrame, group: pl.Expr) -> pl.DataFrame:
    long = numbers.with_columns(group=group).unpivot(index="group", variable_name="metric")
    return long.with_columns(pl.col("metric").cast(pl.UInt32))
