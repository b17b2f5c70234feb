"""The columns of every result, and the role of each column in a table that a user hands back.

A result has keys, which say what a row is about, and values. The keys are the user's own columns (`by`, or
any that they added), our `LABELS`, and our `POINTS`. A value is known by its name, which is `RESERVED`.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs.columns import is_number

LABELS = ("attribute", "group", "model", "metric")
POINTS = ("class_label", "threshold", "at")
"""Keys that say where a metric was evaluated."""

LEVEL, DESIGN = "ci_level", "design"
COUNTS = ("n", "n_missing", "events")
INTERVAL = ("se", "lower", "upper")
DELTA = ("versus", "delta", "delta_se", "delta_lower", "delta_upper", "delta_p_value")
DELTA_ADJUSTED = "delta_p_adjusted"
DISPARITIES = ("reference", "difference", "ratio")
DISPARITY_INTERVALS = ("difference_lower", "difference_upper", "ratio_lower", "ratio_upper")
DISPARITY_TESTS = ("difference_p_value", "difference_p_adjusted")
COMPARISONS = ("delta", "difference", "ratio")
WHERE = "where"
SUMMARY = ("mean", "sd", "min", "max", DESIGN, "n_groups", "n_undefined")
COMPARED = ("versus", LEVEL, DESIGN, "n_groups", *DELTA[1:])
POOLED = (LEVEL, DESIGN, "n", "n_groups", "n_undefined", "estimate", "lower", "upper")
HETEROGENEITY = ("between_sd", "prediction_lower", "prediction_upper", "i_squared")
BOOTSTRAPPED = ("estimate", *INTERVAL, LEVEL, DESIGN, "n_valid")
VERDICT = ("limit_lower", "limit_upper", "verdict")

RESERVED = frozenset(
    (*COUNTS, *DELTA, DELTA_ADJUSTED, *DISPARITIES, *DISPARITY_INTERVALS, *DISPARITY_TESTS, WHERE)
).union(SUMMARY, POOLED, HETEROGENEITY, BOOTSTRAPPED, VERDICT)


@dataclass(frozen=True)
class Roles:
    """A table's columns by role. Each list is in the table's order."""

    keys: list[str]
    """All the columns that say what a row is about: `by`, `labels` and `points`."""
    by: list[str]
    """The user's own keys."""
    labels: list[str]
    points: list[str]
    values: list[str]
    """Ours, and the floats that the user added after the estimate."""


def refuse_reserved(by: Iterable[str]) -> None:
    for name in by:
        if name in RESERVED:
            raise ValueError(f"The `by` column {name!r} clashes with a value of results. Rename it first.")


def result_roles(schema: pl.Schema) -> Roles:
    """The roles in any result of ours, or in a stack of several."""
    if not is_result(schema):
        raise ValueError(
            "Expected a report, such as pm.classification_report gives, or another table with the columns "
            f"`metric` and `estimate`, but this one has {schema.names()}."
        )
    return _roles(schema)


def is_result(schema: pl.Schema) -> bool:
    """Whether it has a `metric` and numbers for it. The text table of `format_report` has not."""
    return "metric" in schema and main_value(schema) is not None


def main_value(schema: pl.Schema) -> str | None:
    """`estimate`, or what stands in its place in the result of `summarize` or `compare_folds`."""
    names = ("estimate", "mean", "delta")
    return next((name for name in names if name in schema and is_number(schema[name])), None)


def sizes(columns: Container[str]) -> list[pl.Expr]:
    """A report's `n`, and its `rows`, which include the missing ones."""
    n = pl.col("n").cast(pl.Int64)
    missing = pl.col("n_missing").cast(pl.Int64).fill_null(0) if "n_missing" in columns else 0
    return [n, (n + missing).alias("rows")]


def is_reference(schema: pl.Schema) -> pl.Expr:
    """Whether a row is of the group that the others are compared with."""
    gap = next((name for name in ("difference", "ratio") if name in schema), None)
    if gap is None or "reference" not in schema or "group" not in schema:
        return pl.repeat(False, pl.len())
    group, reference = (pl.col(name).cast(pl.String) for name in ("group", "reference"))
    # A null `reference` is the null group or none, and "overall" is everyone or a group of that name. A group
    # that is its own reference shows no gap.
    no_gap = (pl.col(gap) == int(gap == "ratio")).fill_null(reference.is_not_null())
    return group.eq_missing(reference) & no_gap


@plain_errors()
def report_roles(report: pl.LazyFrame) -> Roles:
    """The roles in a table that must have all of a report's labels, its `n` and its `estimate`."""
    schema = report.collect_schema()
    if missing := [name for name in (*LABELS, "n", "estimate") if name not in schema]:
        raise ValueError(
            f"Expected a report, such as pm.classification_report gives, but {missing} are missing."
        )
    return _roles(schema)


def _roles(schema: pl.Schema) -> Roles:
    names = schema.names()

    def after(name: str | None) -> list[str]:
        return names[names.index(name) + 1 :] if name and name in schema else []

    labels = set(LABELS if "attribute" in schema and "group" in schema else ("model", "metric"))
    # A report with `events` has a point. Any other may be made `by="threshold"`, which precedes `metric`.
    points = set(POINTS).intersection(names)
    if "events" not in schema or len(points) > 1:
        points.intersection_update(after("metric"))
    added = {name for name in after(main_value(schema)) if schema[name].is_float()} - {*LABELS, *POINTS}
    keys = set(names) - RESERVED - added
    groups = (keys, keys - labels - points, labels, points, RESERVED | added)
    return Roles(*([name for name in names if name in group] for group in groups))
