"""The note under a table of results: how it was made, what its dashes mean, and which rows were left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import polars as pl

from polars_metrics._pages.cell_texts import Dash
from polars_metrics._results import design
from polars_metrics._results.columns import DELTA_ADJUSTED, DESIGN, LEVEL, is_reference, result_roles
from polars_metrics._results.group_labels import OVERALL


def note_of(result: pl.DataFrame, cells: Iterable[str]) -> str:
    """The note for a result that is shown as these cells. It states only what the result's columns hold."""
    roles = result_roles(result.schema)
    filled = {name for name in roles.values if result[name].count()}
    sentences = [*_methods(result, filled), *_comparisons(filled)]
    if DESIGN in filled and result[DESIGN].n_unique() == 1:
        sentences.append(f"Design: {result[DESIGN][0]}.")
    if reasons := dict.fromkeys(cell.reason for cell in cells if isinstance(cell, Dash)):
        sentences.append(f"A dash marks a value that {'; or that '.join(reasons)}.")
    if "n_missing" in filled:
        sentences.append(_left_out(result, has_subgroups="attribute" in roles.labels and "n" in filled))
    if "n_undefined" in filled and (undefined := _span(result["n_undefined"])) != "0":
        sentences.append(f"Groups with an undefined estimate or standard error: {undefined} for each result.")
    return " ".join(sentences)


def _methods(result: pl.DataFrame, filled: set[str]) -> Iterator[str]:
    known = result.select(design.levels(filled).unique(maintain_order=True)).to_series().to_list()
    level = f"{design.percent(known[0])} " if LEVEL in filled and len(known) == 1 else ""
    intervals = f"{level}confidence intervals" + ", each at the level shown" * (len(known) > 1)
    if "mean" in filled:
        yield "SD is the standard deviation over the groups, beside their mean. It is not a standard error."
    if "n_valid" in filled:
        yield f"Brackets hold {intervals}, from {_span(result['n_valid'])} valid bootstrap replicates."
    elif "between_sd" in filled:
        yield (
            f"Pooled estimates are from a random-effects meta-analysis (REML). Brackets hold {intervals}, by "
            "a widened Hartung-Knapp method. The prediction interval is for the true value in a new group, "
            "and the between-group SD is on the pooling scale."
        )
    elif {"n_groups", "lower"} <= filled and "mean" not in filled:
        yield f"Estimates are pooled over imputations by Rubin's rules. Brackets hold {intervals}."
    elif {"n_groups", "delta"} <= filled and "estimate" not in filled:
        yield (
            f"Each model minus the one it is compared with, averaged over the folds. Brackets hold "
            f"{intervals}. They and the p-values have Nadeau and Bengio's correction for shared training "
            "rows."
        )
    elif filled & {"lower", "delta_lower", "difference_lower"}:
        yield f"Brackets hold {intervals}."
    ends = {"estimate": "lower", "delta": "delta_lower", "difference": "difference_lower"}
    exempt = {"difference": is_reference(result.schema)}
    bare = [
        pl.col(name).is_not_null() & pl.col(end).is_null() & ~exempt.get(name, pl.lit(False))
        for name, end in ends.items()
        if name in filled and end in result and filled.intersection(ends.values())
    ]
    if bare and result.select(pl.any_horizontal(bare).any()).item():
        yield "A number without brackets has no interval."


def _comparisons(filled: set[str]) -> Iterator[str]:
    if {"estimate", "delta"} <= filled:
        yield "Differences between models are paired, with two-sided p-values."
    if "difference" in filled:
        ratio = ", and the ratio is the subgroup over it" * ("ratio" in filled)
        yield f"The difference is a subgroup minus its reference{ratio}."
    if filled & {"difference_p_adjusted", DELTA_ADJUSTED}:
        yield "Adjusted p-values allow for multiple comparisons."
    if "where" in filled:
        yield "The slices were found on one half of the data, and all numbers are from the other half."
    if "verdict" in filled:
        yield (
            "A row passes if what was checked is wholly within its limits, and fails if wholly outside. "
            "Otherwise, or if too many rows are missing, it is inconclusive. Verdicts are not adjusted for "
            "multiple comparisons."
        )


def _left_out(result: pl.DataFrame, has_subgroups: bool) -> str:
    if not result["n_missing"].sum():
        hidden = pl.col("n") < design.min_n_of(design.designs(result.columns))
        hides = "n" in result and result.select(hidden.any()).item()
        return "No row had a missing value." if hides else "No rows were left out."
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
