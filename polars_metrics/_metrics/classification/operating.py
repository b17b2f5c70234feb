"""Choosing a threshold."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any, Literal

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.totals import ratio
from polars_metrics._inference.estimators import W
from polars_metrics._inputs import options
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import runs
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.sweep import (
    ALL_CELLS,
    FN,
    FP,
    SCORE,
    TN,
    TP,
    below,
    of_scores,
    sweep,
)
from polars_metrics._metrics.method import Family

_RATES = {
    "sensitivity": TP / (TP + FN),
    "specificity": TN / (TN + FP),
    "ppv": TP / (TP + FP),
    "npv": ratio(TN, TN + FN),
    "selection_rate": field("selected") / (field("selected") + field("passed")),
    "f1": 2 * TP / (2 * TP + FP + FN),
    "lift": TP / (TP + FP) * ((TP + FP + FN + TN) / (TP + FN)),
}


def _rose(name: str) -> pl.Expr:
    return field(name) > field(name).shift(1, fill_value=0)


def _candidates(rows: Rows, positive: Label | None, undominated: bool) -> Table:
    """The cells at each threshold, and the sampling weight that it has `selected` and `passed` over.

    A threshold is dominated if the one above loses no positive, or the one below adds no negative.
    """
    actual, score = outcome(rows, positive), rows.score()
    # Rows are counted, since a sum of weights may not show a tiny one.
    running = ALL_CELLS | {"cases": (W > 0).cum_sum(), "controls": (W < 0).cum_sum()}
    if rows.reweighted:
        signed = rows.whole_table(score=score, actual=actual).select(
            "score", sampled=rows.sampling_weight, w=pl.when(field("actual")).then(W).otherwise(-W)
        )
        swept = sweep(signed, **running, selected=field("sampled").cum_sum(), passed=below(field("sampled")))
        # A score is not a candidate if all its rows were censored before the horizon.
        swept = swept.filter(_rose("cases") | _rose("controls"))
    else:
        swept = sweep(rows.signed_table(actual, score=score), **running)
        swept = swept.with_columns(selected=TP + FP, passed=FN + TN)
    if not undominated:
        return swept
    return swept.filter(
        (_rose("cases") | (runs.position() == 0)) & _rose("controls").shift(-1, fill_value=True)
    )


def _qualifies(criterion: str, targets: Sequence[float], rounding: float) -> pl.Expr:
    """Whether each threshold meets the criterion, or misses it by no more than a relative `rounding`."""

    def reaches(hits: pl.Expr, misses: pl.Expr) -> pl.Expr:
        return hits >= targets[0] * (1 - rounding) * (hits + misses) if targets[0] < 1 else misses == 0

    def is_least(loss: pl.Expr) -> pl.Expr:
        return loss <= loss.min() * (1 + rounding)

    match criterion:
        case "sensitivity":
            return reaches(TP, FN)
        case "specificity":
            return reaches(TN, FP)
        case "ppv":
            return reaches(TP, FP)
        case "top":
            return _RATES["selection_rate"] <= targets[0] * (1 + rounding)
        case "youden":
            return is_least(FN / (TP + FN) + FP / (TN + FP))
        case "f1":
            return is_least((FP + FN) / TP)
    return is_least(targets[0] / max(targets) * FP + targets[1] / max(targets) * FN)


def _criterion(**criteria: Any) -> tuple[str, list[float]]:
    """The one criterion that is given, and its numbers."""
    given = {name: value for name, value in criteria.items() if value is not None}
    if len(given) != 1:
        known, found = (
            joint.join(f"`{name}`" for name in names) for joint, names in ((", ", criteria), (" and ", given))
        )
        raise OptionError(f"give exactly one criterion of {known}, not {found or 'none'}.")
    ((name, value),) = given.items()
    if name == "maximize":
        return options.choice(name, value, "youden", "f1"), []
    if name != "costs":
        return name, [options.number(name, value, 0, 1)]
    costs = [
        options.number(name, cost, 0, inf, "[)")
        for cost in options.sequence(name, value, 0, options.MAX_POINTS)
    ]
    if len(costs) != 2 or not any(costs):
        raise OptionError(
            f"`costs` must be a pair (false positive, false negative), not both 0, but is {costs}."
        )
    return name, costs


class Operating(Family):
    @of_scores("Operating point", gives="struct")
    def operating_point(
        self,
        y: Outcome,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        ppv: float | None = None,
        top: float | None = None,
        maximize: Literal["youden", "f1"] | None = None,
        costs: Sequence[float] | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> Recipe:
        """The threshold that best meets a criterion, with the rates at that threshold.

        Give exactly one criterion. The result is a Struct
        `threshold, sensitivity, specificity, ppv, npv, selection_rate, f1, lift`, where `lift` is the PPV
        divided by the prevalence. The candidate thresholds are the distinct scores, so somebody is always
        selected. Except with `top`, a score is passed over if another is as good on both sensitivity and
        specificity, and better on one. The fields are null if no score qualifies or a class is absent. The
        rates are optimistic, since the same rows chose the threshold. Check them on other data.

        Parameters
        ----------
        sensitivity
            Take the best specificity with at least this sensitivity.
        specificity
            Take the best sensitivity with at least this specificity.
        ppv
            Take the best sensitivity with at least this PPV.
        top
            Take the lowest threshold that selects at most this share of the rows.
        maximize
            Take the threshold with the best Youden's index or F1. If several tie, take the highest.
        costs
            The costs of a false positive and of a false negative. Take the threshold with the least total
            cost. If several tie, take the highest.

        References
        ----------
        Youden WJ (1950). Index for rating diagnostic tests. Cancer 3, 32-35.

        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> point = df.select(pl.col("p").metrics.operating_point("y", sensitivity=0.9)).item()
        >>> point["threshold"], point["specificity"], point["ppv"]
        (0.3, 0.5, 0.6)
        """
        criterion, targets = _criterion(
            sensitivity=sensitivity, specificity=specificity, ppv=ppv, top=top, maximize=maximize, costs=costs
        )

        def formula(rows: Rows) -> pl.Expr:
            table = _candidates(rows, positive, undominated=criterion != "top")
            # Counts are exact, but long sums of weights are not.
            rounding = 1e-15 if rows.unweighted else 1e-11
            both_classes = (TP + FN > 0) & (FP + TN > 0)
            qualified = table.filter(_qualifies(criterion, targets, rounding) & both_classes)
            pick = pl.Expr.last if criterion in ("specificity", "ppv", "top") else pl.Expr.first
            chosen = qualified.select(where=None, **{name: pick(field(name)) for name in table.columns})
            return chosen.value(record({"threshold": SCORE.cast(pl.Float64), **_RATES}))

        return Recipe(formula, y=y)
