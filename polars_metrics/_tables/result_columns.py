"""What the columns of any long table of results are, for those who print or draw it."""

from __future__ import annotations

from polars_metrics._tables.combining.disparities import _SUMMARY, _VALUES, HETEROGENEITY, POINTS, POOLED
from polars_metrics._tables.combining.folds import COMPARED
from polars_metrics._tables.reports.builder import DELTA
from polars_metrics._tables.resampling import BOOTSTRAPPED

_NUMBERS = {*_VALUES, *BOOTSTRAPPED}
# Each set is ours only when it is whole, since users' own columns may have any of these names.
_SETS = (set(DELTA), set(COMPARED), set(_SUMMARY), set(POOLED) - _NUMBERS, set(HETEROGENEITY))


def result_columns(names: list[str]) -> tuple[set[str], set[str]]:
    """Our labels and our numbers. The rest are the user's keys, which come first and may have any name.

    The table may have passed through several of our functions, or be a stack of their results.
    """
    labels = {"metric", "model", *(("attribute", "group") if {"attribute", "group"} <= set(names) else ())}
    start = min((place for place, name in enumerate(names) if name in labels - {"model"}), default=0)
    ours = set(names[start:])
    numbers = (ours & _NUMBERS).union(*(whole for whole in _SETS if whole <= ours))
    if "estimate" in names[:start]:
        numbers |= _NUMBERS.intersection(names)
    if "metric" not in names or not numbers & {"estimate", "mean", "delta"}:
        raise ValueError(
            "Expected a report, such as pm.classification_report gives, or another table with the columns "
            f"`metric` and `estimate`, but this one has {names}."
        )
    if "n" in names and "n_valid" not in numbers:
        numbers.add("n")
    return labels.intersection(names) | ours.intersection(POINTS), numbers
