"""The note under a table of results: what its intervals are, and which rows were left out."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from polars_metrics._results.columns import result_roles
from polars_metrics._results.design import level_of
from polars_metrics._results.group_labels import OVERALL


def note_of(result: pl.DataFrame) -> str:
    """The note for a result. It states only what the result's own columns show."""
    roles = result_roles(result.schema)
    filled = {name for name in roles.values if result[name].count()}
    sentences = [*_methods(result, filled), *_comparisons(filled)]
    if "n_missing" in filled:
        sentences.append(_left_out(result, has_subgroups="attribute" in roles.labels and "n" in filled))
    if "n_undefined" in filled and (undefined := _span(result["n_undefined"])) != "0":
        sentences.append(f"Groups with an undefined estimate or standard error: {undefined} for each result.")
    return " ".join(sentences)


def _methods(result: pl.DataFrame, filled: set[str]) -> Iterator[str]:
    level = level_of(result)
    intervals = f"{100 * level:g}% confidence intervals" if level else "confidence intervals"
    if "mean" in filled:
        yield "SD is the standard deviation over the groups, beside their mean. It is not a standard error."
    if "n_valid" in filled:
        replicates = _span(result["n_valid"])
        yield f"Brackets hold bootstrap intervals, from {replicates} valid replicates."
    elif "between_sd" in filled:
        yield (
            "Pooled estimates are from a random-effects meta-analysis (REML), with widened Hartung-Knapp "
            "confidence intervals in brackets. The prediction interval is for the true value in a new group, "
            "and the between-group SD is on the pooling scale."
        )
    elif {"n_groups", "lower"} <= filled and "mean" not in filled:
        yield "Estimates are pooled over imputations by Rubin's rules, with confidence intervals in brackets."
    elif {"n_groups", "delta"} <= filled and "estimate" not in filled:
        yield (
            f"Each model minus the one it is compared with, averaged over the folds. The {intervals} in "
            "brackets and the p-values have Nadeau and Bengio's correction for shared training rows."
        )
    elif filled & {"lower", "delta_lower", "difference_lower"}:
        yield f"Brackets hold {intervals}."


def _comparisons(filled: set[str]) -> Iterator[str]:
    if {"estimate", "delta"} <= filled:
        yield "Differences between models are paired, with two-sided p-values."
    if "difference" in filled:
        yield "The difference is a subgroup minus its reference, and the ratio is the subgroup over it."
    if "difference_p_adjusted" in filled:
        yield "Adjusted p-values test that difference, and allow for multiple comparisons."
    if "where" in filled:
        yield "The slices were found on one half of the data, and all numbers are from the other half."


def _left_out(result: pl.DataFrame, has_subgroups: bool) -> str:
    if not result["n_missing"].sum():
        return "No rows were left out."
    lead = "Rows with a missing value or a weight of 0 were left out"
    everyone = (
        result.filter(pl.col("attribute").cast(pl.String) == OVERALL) if has_subgroups else result.clear()
    )
    if everyone.height and everyone.select("n", "n_missing").n_unique() == 1 and everyone["n_missing"][0]:
        n, missing = everyone.select("n", "n_missing").row(0)
        return f"{lead}: {missing} of {n + missing}."
    return f"{lead}: {_span(result['n_missing'])} for each estimate."


def _span(counts: pl.Series) -> str:
    """`3`, or `0 to 12` where the counts differ."""
    return " to ".join(map(str, sorted({min(counts.drop_nulls()), max(counts.drop_nulls())})))
