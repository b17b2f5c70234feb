"""The confusion matrix at many thresholds, and the choice of one of them."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.totals import ratio
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.thresholds import cut_points
from polars_metrics._kernels import runs
from polars_metrics._kernels.bins import BIN, Bins, totals_by_bin

_SCORE, _W = field("score"), field("w")
_TP, _FP, _FN, _TN = map(field, ("tp", "fp", "fn", "tn"))
_CASES, _CONTROLS = _W.clip(lower_bound=0), (-_W).clip(lower_bound=0)
_RATES = {
    "sensitivity": _TP / (_TP + _FN),
    "specificity": _TN / (_TN + _FP),
    "ppv": _TP / (_TP + _FP),
    "npv": ratio(_TN, _TN + _FN),
    "selection_rate": field("selected") / (field("selected") + field("passed")),
    "f1": 2 * _TP / (2 * _TP + _FP + _FN),
    "lift": _TP / (_TP + _FP) * ((_TP + _FP + _FN + _TN) / (_TP + _FN)),
}


def _below(weight: pl.Expr) -> pl.Expr:
    """The weight after each row. It is summed, not subtracted, so that it is exact however small."""
    return weight.shift(-1, fill_value=0.0).cum_sum(reverse=True)


def _sweep(signed: Table, **more: pl.Expr) -> Table:
    """The cells at each distinct `score`, descending."""
    cells = {"tp": _CASES.cum_sum(), "fp": _CONTROLS.cum_sum(), "fn": _below(_CASES), "tn": _below(_CONTROLS)}
    return signed.sort(_SCORE, descending=True).select("score", where=runs.ends(_SCORE), **cells, **more)


def at_thresholds(rows: Rows, positive: Label | None, thresholds: Sequence[float]) -> Table:
    """The cells at each of the thresholds, which are the column `score`. An empty group has no rows."""
    cuts, places = cut_points(rows.columns["prediction"], thresholds)
    bins, actual = Bins.between(rows.score(), cuts, right_closed=False), outcome(rows, positive)
    table = totals_by_bin(rows, bins, {"cases": actual, "controls": ~actual})
    place = BIN.search_sorted(pl.lit(pl.Series(places, dtype=pl.UInt32)), "right")

    def split(weight: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        padded = weight.extend_constant(0.0, 1)
        above, below = padded.cum_sum(reverse=True), padded.shift(1, fill_value=0.0).cum_sum()
        return above.gather(place), below.gather(place)

    (tp, fn), (fp, tn) = split(field("cases")), split(field("controls"))
    given = pl.lit(pl.Series(thresholds, dtype=pl.Float64))
    return table.select(score=given, tp=tp, fp=fp, fn=fn, tn=tn).filter(_TP + _FP + _FN + _TN > 0)


def confusion_curve(rows: Rows, positive: Label | None, thresholds: Sequence[float] | None) -> pl.Expr:
    if thresholds is None:
        table = _sweep(rows.signed_table(outcome(rows, positive), score=rows.score()))
    else:
        table = at_thresholds(rows, positive, thresholds)
    # `abs` leaves no -0.0 where a class is absent.
    counts = {name: field(name).abs().cast(rows.count_dtype) for name in ("tp", "fp", "fn", "tn")}
    return table.select(where=None, threshold=_SCORE.cast(pl.Float64), **counts).to_list()


def _candidates(rows: Rows, positive: Label | None) -> Table:
    """The cells at each threshold, and the sampling weight that it has `selected` and `passed` over."""
    actual, score = outcome(rows, positive), rows.score()
    if not rows.reweighted:
        swept = _sweep(rows.signed_table(actual, score=score))
        return swept.with_columns(selected=_TP + _FP, passed=_FN + _TN)
    signed = rows.whole_table(score=score, actual=actual).select(
        "score", sampled=rows.sampling_weight, w=pl.when(field("actual")).then(_W).otherwise(-_W)
    )
    sampled = field("sampled")
    swept = _sweep(signed, selected=sampled.cum_sum(), passed=_below(sampled), known=(_W != 0).cum_sum())
    # A score is not a candidate if all its rows were censored before the horizon.
    return swept.filter(field("known") > field("known").shift(1, fill_value=0))


def _qualifies(criterion: str, targets: Sequence[float], rounding: float) -> pl.Expr:
    """Whether each threshold meets the criterion, or misses it by no more than a relative `rounding`."""

    def reaches(hits: pl.Expr, misses: pl.Expr) -> pl.Expr:
        return hits >= targets[0] * (1 - rounding) * (hits + misses) if targets[0] < 1 else misses == 0

    def is_least(loss: pl.Expr) -> pl.Expr:
        return loss <= loss.min() * (1 + rounding)

    match criterion:
        case "sensitivity":
            return reaches(_TP, _FN)
        case "specificity":
            return reaches(_TN, _FP)
        case "ppv":
            return reaches(_TP, _FP)
        case "top":
            return _RATES["selection_rate"] <= targets[0] * (1 + rounding)
        case "youden":
            return is_least(_FN / (_TP + _FN) + _FP / (_TN + _FP))
        case "f1":
            return is_least((_FP + _FN) / _TP)
    return is_least(targets[0] / max(targets) * _FP + targets[1] / max(targets) * _FN)


def operating_point(rows: Rows, positive: Label | None, criterion: str, targets: Sequence[float]) -> pl.Expr:
    table = _candidates(rows, positive)
    # Counts are exact, but long sums of weights are not.
    rounding = 1e-15 if rows.unweighted else 1e-11
    both_classes = (_TP + _FN > 0) & (_FP + _TN > 0)
    qualified = table.filter(_qualifies(criterion, targets, rounding) & both_classes)
    pick = pl.Expr.last if criterion in ("specificity", "ppv", "top") else pl.Expr.first
    chosen = qualified.select(where=None, **{name: pick(field(name)) for name in table.columns})
    return chosen.value(record({"threshold": _SCORE.cast(pl.Float64), **_RATES}))
