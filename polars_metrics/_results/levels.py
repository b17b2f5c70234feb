"""Recover the confidence level of a result's intervals, which no column stores.

A row's estimate, standard error and limits determine the critical value that was used, given the shape of
the interval. Each possible shape is tried. A level is accepted only if a critical value equals its normal
quantile, or its quantile of Student's t on whole degrees of freedom, to eleven digits.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import NormalDist

import polars as pl

from polars_metrics._kernels import student
from polars_metrics._results.metric_names import declaration_of

_ROWS_OF_EACH_METRIC = 20
_TOLERANCE = 1e-11
_STUDENT_LEVELS = (0.8, 0.9, 0.95, 0.99)


def level_of(result: pl.DataFrame) -> float | None:
    """The level of the intervals in a report or in the result of `compare_folds`, such as 0.95.

    It is None if the numbers do not tell: for `bootstrap` and `pool`, after rounding, or if rows disagree.
    """
    names = next((each for each in (_own(""), _own("delta")) if _holds(result, each)), None)
    if names is None or "n_valid" in result:
        return None
    rows = result.select(pl.col("metric").cast(pl.String), *names).drop_nulls()
    sample = rows.filter(pl.col(names[1]) > 0).group_by("metric").head(_ROWS_OF_EACH_METRIC)
    values = [value for row in sample.iter_rows() for value in _candidates(*row)]
    levels = _normal_levels(values) | {level for level in _STUDENT_LEVELS if _has_student(level, values)}
    return levels.pop() if len(levels) == 1 else None


def _own(name: str) -> tuple[str, ...]:
    return (name or "estimate", *(f"{name}_{part}".lstrip("_") for part in ("se", "lower", "upper")))


def _holds(result: pl.DataFrame, names: tuple[str, ...]) -> bool:
    return all(name in result and result[name].dtype.is_float() and result[name].count() for name in names)


def _candidates(metric: str, *numbers: float) -> Iterator[float]:
    """A metric with no declared range, such as `mean`, may have been given one. The usual two are tried."""
    declaration = declaration_of(metric)
    ranges = [(0.0, 1.0), (0.0, math.inf)]
    if declaration and any(map(math.isfinite, declaration.bounds)):
        ranges = [declaration.bounds]
    for bounds in ranges:
        yield from _critical_values(bounds, *numbers)


def _critical_values(
    bounds: tuple[float, float], estimate: float, se: float, lower: float, upper: float
) -> Iterator[float]:
    """The critical value under each shape of interval that could have given these limits."""
    low, high = bounds

    def stretched(value: float) -> float:
        """The logit between two bounds, or the log of the distance from one."""
        return sum(
            sign * math.log(abs(value - end)) for sign, end in ((1, low), (-1, high)) if math.isfinite(end)
        )

    for limit in (lower, upper):
        distance = abs(limit - estimate) / se
        yield distance
        if low < min(estimate, limit) and max(estimate, limit) < high:
            if slope := 1 / (estimate - low) + 1 / (high - estimate):
                yield abs(stretched(limit) - stretched(estimate)) / (se * slope)
            if (low, high) == (0, 1):  # Wilson's interval uses the standard error at the limit.
                yield distance * math.sqrt(estimate * (1 - estimate) / (limit * (1 - limit)))


def _normal_levels(values: list[float]) -> set[float]:
    levels = (2 * NormalDist().cdf(value) - 1 for value in values if 0.5 < value < 3.9)
    return {round(level, 4) for level in levels if abs(level - round(level, 4)) < _TOLERANCE / 100}


def _has_student(level: float, values: list[float]) -> bool:
    """Whether any of the values is the level's quantile of Student's t."""
    z, t = NormalDist().inv_cdf((1 + level) / 2), pl.col("t")
    # Solve the first term of the quantile's expansion in 1 / df for df. That is too low by less than 3.
    least = ((z**3 + z) / (4 * (t - z))).cast(pl.Int64)
    tried = pl.LazyFrame({"t": values}, schema={"t": pl.Float64}).filter(t > z + _TOLERANCE)
    tried = tried.with_columns(df=pl.int_ranges(least, least + 4)).explode("df")
    error = (student.quantile(level, pl.col("df")) / t - 1).abs()
    return bool(tried.select((error < _TOLERANCE).any()).collect().item())
