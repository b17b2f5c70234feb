"""The columns of every result, and the role of each column in a table that a user hands back.

A result has keys, which say what a row is about, and values. The keys are the user's own columns (`by`, or
any that they added), our `LABELS`, and our `POINTS`.
"""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs.columns import is_number

LABELS = ("attribute", "group", "model", "metric")
POINTS = ("class_label", "threshold", "at")
"""Keys that say where a metric was evaluated."""

INTERVAL = ("se", "lower", "upper")
DELTA = ("versus", "delta", "delta_se", "delta_lower", "delta_upper", "delta_p_value")
DISPARITIES = ("reference", "difference", "ratio")
DISPARITY_INTERVALS = ("difference_lower", "difference_upper", "ratio_lower", "ratio_upper")
DISPARITY_TESTS = ("difference_p_value", "difference_p_adjusted")
WHERE = "where"
SUMMARY = ("mean", "sd", "min", "max", "n_groups", "n_undefined")
COMPARED = ("versus", "n_groups", *DELTA[1:])
POOLED = ("n", "n_groups", "n_undefined", "estimate", "lower", "upper")
HETEROGENEITY = ("between_sd", "prediction_lower", "prediction_upper")
BOOTSTRAPPED = ("estimate", *INTERVAL, "n_valid")

# The package always writes each of these sets of columns whole. A table that has a whole set is taken to have
# it from us, and not from the user's `by`.
_SETS = (
    *(INTERVAL, DELTA, DISPARITIES, DISPARITY_INTERVALS, DISPARITY_TESTS),
    *(SUMMARY, POOLED, ("n_groups", "n_undefined"), HETEROGENEITY),
    *(("events", point) for point in POINTS),
)
# These count as values even if the user has dropped the rest of their set, unless they come before our
# labels, where `by` columns are.
_SEPARABLE = {"n", "n_missing", "events", *BOOTSTRAPPED, *DISPARITIES, *DISPARITY_INTERVALS}


@dataclass(frozen=True)
class Roles:
    """A table's columns by role. Each list is in the table's order."""

    keys: list[str]
    """All the columns that say what a row is about: `by`, `labels` and `points`."""
    by: list[str]
    """The user's own columns."""
    labels: list[str]
    points: list[str]
    values: list[str]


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
    main = {"estimate", "mean", "delta"}.intersection(_roles(schema).values)
    return "metric" in schema and any(is_number(schema[name]) for name in main)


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
    """Assign the roles by column name and, where a name is ambiguous, by position.

    A regression report may be made `by="events"`, and a report without disparities `by="ratio"`. Such a
    column is the user's if it comes before our labels, where `by` columns go.
    """
    names = schema.names()
    labels = {"model", "metric", *(("attribute", "group") if {"attribute", "group"} <= set(names) else ())}
    start = min((place for place, name in enumerate(names) if name in labels - {"model"}), default=0)
    # If `estimate` comes before the labels, the user has reordered the columns, and position says nothing.
    behind = set(names if "estimate" in names[:start] else names[start:])
    values = _values(schema, behind)
    points = behind.intersection(POINTS)
    if "events" in values and len(present := set(names).intersection(POINTS)) == 1:
        points = present

    def listed(chosen: set[str]) -> list[str]:
        return [name for name in names if name in chosen]

    keys = set(names) - values
    return Roles(*map(listed, (keys, keys - labels - points, labels, points, values)))


def _values(schema: pl.Schema, behind: set[str]) -> set[str]:
    """The value columns. `behind` holds the columns whose position does not mark them as `by` columns."""
    names = set(schema)
    floats = {name for name, dtype in schema.items() if dtype.is_float()}
    values = behind & _SEPARABLE | names & {"estimate"} | floats & {"se"}
    if names.issuperset(BOOTSTRAPPED) and not names.issuperset((*LABELS, "n")):
        return values.union(BOOTSTRAPPED)
    values = values.union(names & {"n", "n_missing"}, *filter(names.issuperset, _SETS)).difference(POINTS)
    if names.issuperset(COMPARED) and ("estimate" not in names or "n_groups" in behind):
        values.add("n_groups")
    if "difference" in values:
        values |= floats.intersection(DISPARITY_TESTS)
    if WHERE in behind and values.intersection(DISPARITY_TESTS):
        values.add(WHERE)
    return values
