"""Metrics that depend only on the order of the scores."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import small_sample
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, Textbook, W
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import placements, runs

_SCORE, _TP, _FP, _TPR, _FPR = map(field, ("score", "tp", "fp", "tpr", "fpr"))
_CLASSES = ("cases", "controls")


def sweep(rows: Rows, actual: pl.Expr, score: pl.Expr) -> Table:
    """The weight of true and false positives, `tp` and `fp`, at each distinct `score`, descending."""
    return (
        rows.signed_table(actual, score=score)
        .sort(_SCORE, descending=True)
        .select(
            "score",
            tp=W.clip(lower_bound=0).cum_sum(),
            fp=(-W).clip(lower_bound=0).cum_sum(),
            where=runs.ends(_SCORE),
        )
    )


def _share_of_last(cumulative: pl.Expr) -> pl.Expr:
    # Polars divides by a scalar through its reciprocal, which can miss 1 by a rounding.
    total = cumulative.last()
    return pl.when(total > 0).then(pl.when(cumulative == total).then(1.0).otherwise(cumulative / total))


def _rates(rows: Rows, positive: Label | None) -> Table:
    swept = sweep(rows, outcome(rows, positive), rows.score())
    return swept.select("score", fpr=_share_of_last(_FP), tpr=_share_of_last(_TP))


def _previous(value: pl.Expr) -> pl.Expr:
    return value.shift(1, fill_value=0)


def _sorted_classes(rows: Rows, actual: pl.Expr, score: pl.Expr) -> Table:
    """A table of one row with each class's sorted scores. Without weights, it is twice as fast as `sweep`."""
    members = (rows.kept(score).filter(rows.keep & member) for member in (actual, ~actual))
    return Table.row(
        **{name: each.implode().list.sort() for name, each in zip(_CLASSES, members, strict=True)}
    )


def _scores(name: str) -> pl.Expr:
    return field(name).explode()


def _size(name: str) -> pl.Expr:
    return field(name).list.len().first().cast(pl.Float64)


def _doubled_places(members: str, among: str) -> pl.Expr:
    """For each score of one class, twice the number of lower scores in the other, plus the equal ones."""
    lower, not_higher = (
        _scores(among).search_sorted(_scores(members), side).cast(pl.Float64) for side in ("left", "right")
    )
    return lower + not_higher


def fit_auc(table: Table) -> Fit:
    return Fit(*placements.roc(table))


def fit_average_precision(table: Table) -> Fit:
    return Fit(*placements.precision_recall(table))


def auc(rows: Rows, positive: Label | None) -> Estimator:
    return auc_of(rows, outcome(rows, positive), rows.order())


def auc_of(rows: Rows, actual: pl.Expr, score: pl.Expr) -> Estimator:
    """The AUC, by one of four routes.

    - The estimate without weights: a binary search of one class's sorted scores for those of the other.
    - The estimate with weights, counts or censoring: trapezoids on the `sweep`.
    - The interval of one model without weights or clusters: `_delong`, from the same sorted classes.
    - Any other interval or test: `fit_auc`, which gives each row's influence.
    """

    def quick() -> pl.Expr:
        if rows.uniform:
            won = ratio(_doubled_places(*_CLASSES).sum() / 2, _size("cases") * _size("controls"))
            return _sorted_classes(rows, actual, score).value(won)
        doubled = ((_FP - _previous(_FP)) / _FP.last() * (_TP + _previous(_TP))).sum()
        trapezoids = pl.when(_FP.last() > 0).then(in_range(ratio(doubled / 2, _TP.last()), 0, 1))
        return sweep(rows, actual, score).value(trapezoids)

    return OfRows(
        {"score": score, "actual": actual},
        fit_auc,
        quick,
        support=Support((actual, ~actual)),
        textbook=Textbook(
            partial(_delong, rows, actual, score) if rows.uniform else None, correction="classes"
        ),
        magnitude=1,
    )


def _delong(rows: Rows, actual: pl.Expr, score: pl.Expr) -> Summary:
    table = _sorted_classes(rows, actual, score).select(
        of_cases=_doubled_places("cases", "controls").implode(),
        of_controls=_doubled_places("controls", "cases").implode(),
        cases=_size("cases"),
        controls=_size("controls"),
    )
    of_cases, of_controls, cases, controls = map(field, table.columns)
    variance = of_cases.list.var() / (cases * controls**2) + of_controls.list.var() / (controls * cases**2)
    return Summary(table, ratio(of_cases.list.sum() / 2, cases * controls), variance.sqrt() / 2, pl.lit(1.0))


def gini(rows: Rows, positive: Label | None) -> Estimator:
    return replace(auc(rows, positive), textbook=None, bounds=(0, 1), rescaled=(2, -1))


def ks(rows: Rows, positive: Label | None) -> pl.Expr:
    return _rates(rows, positive).value((_TPR - _FPR).abs().max())


def partial_auc(rows: Rows, positive: Label | None, max_fpr: float, standardize: bool) -> Estimator:
    def quick() -> pl.Expr:
        left, low = _previous(_FPR), _previous(_TPR)
        width = (_FPR.clip(upper_bound=max_fpr) - left).clip(lower_bound=0)
        height = low + (_TPR - low) * ratio(width, _FPR - left) / 2
        defined = (_TPR.count() > 0) & (_FPR.count() > 0)
        return _rates(rows, positive).value(pl.when(defined).then((width * height).sum()))

    actual, chance = outcome(rows, positive), max_fpr**2 / 2
    factor = 0.5 / (max_fpr - chance)
    return OfRows(
        {"score": rows.score(), "actual": actual},
        lambda table: Fit(*placements.partial_roc(table, max_fpr)),
        quick,
        support=Support((actual, ~actual)),
        bounds=(0, max_fpr),
        rescaled=(factor, 1 - factor * max_fpr) if standardize else None,
        magnitude=1,
    )


def average_precision(rows: Rows, positive: Label | None) -> Estimator:
    actual, score = outcome(rows, positive), rows.order()

    found, wrong = (_size(name) - _scores(name).search_sorted(_scores("cases"), "left") for name in _CLASSES)

    def unweighted() -> Summary:
        """The fit's standard error, computed from the sorted classes, which is several times faster."""
        table = _sorted_classes(rows, actual, score)
        table = table.with_columns(cases_so_far=pl.struct(found=found, selected=found + wrong).implode())
        each = _scores("cases_so_far").struct.field
        precision, n, m = each("found") / each("selected"), _size("cases"), _size("cases") + _size("controls")

        def up_to(name: str, value: pl.Expr) -> pl.Expr:
            """For each row of a class, the sum of a value over the cases that score no higher."""
            place = _scores("cases").search_sorted(_scores(name), "right")
            return pl.lit(0.0).append((value / each("selected")).cum_sum()).gather(place)

        of_cases = precision - precision.mean() + up_to("cases", 1 - precision)
        squares = (of_cases**2).sum() + (up_to("controls", precision) ** 2).sum()
        se = pl.when(n > 1).then((squares * small_sample(m)).sqrt() / n)
        return Summary(table, precision.mean(), se, pl.lit(1.0), size=(n, n))

    def quick() -> pl.Expr:
        return _sorted_classes(rows, actual, score).value((1 / (1 + wrong / found)).mean())

    inputs = {"score": score, "actual": actual}
    return OfRows(
        inputs,
        fit_average_precision,
        quick if rows.uniform else None,
        unweighted,
        support=Support((actual,), denominator=actual),
        magnitude=1,
    )


def roc_curve(rows: Rows, positive: Label | None) -> pl.Expr:
    def after(origin: float, value: pl.Expr) -> pl.Expr:
        return value.cast(pl.Float64).extend_constant(origin, 1).shift(1, fill_value=origin)

    curve = _rates(rows, positive).select(
        threshold=after(float("inf"), _SCORE), fpr=after(0.0, _FPR), tpr=after(0.0, _TPR)
    )
    return curve.empty_unless(pl.element().len() > 1).to_list()


def pr_curve(rows: Rows, positive: Label | None) -> pl.Expr:
    curve = sweep(rows, outcome(rows, positive), rows.score()).select(
        threshold=_SCORE.cast(pl.Float64), recall=_share_of_last(_TP), precision=_TP / (_TP + _FP)
    )
    return curve.to_list()
