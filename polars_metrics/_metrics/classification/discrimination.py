"""How well scores order the classes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import small_sample
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inference.classes import of_one_class
from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Portion, Support, Textbook
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import class_index, outcome
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import placements
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.against_rest import against_rest
from polars_metrics._metrics.classification.labelling import listed_classes
from polars_metrics._metrics.classification.sweep import FP, SELECTED, TP, of_scores, roc_points, sweep
from polars_metrics._metrics.method import Family, Interval

_area = partial(of_scores, bounds=(0, 1), best=1)
_TPR, _FPR = field("tpr"), field("fpr")

_CLASSES = ("cases", "controls")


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


def _ks(rows: Rows, positive: Label | None) -> pl.Expr:
    if not rows.uniform:
        return roc_points(rows, positive).value((_TPR - _FPR).abs().max())
    # The cases' distribution is furthest ahead at a case's score, and furthest behind just below one.
    cases, controls = map(_scores, _CLASSES)
    n, m, before = _size("cases"), _size("controls"), cases.cum_count().cast(pl.Float64) - 1
    lower, not_higher = (controls.search_sorted(cases, side).cast(pl.Float64) for side in ("left", "right"))
    widest = pl.max_horizontal((before + 1) * m - not_higher * n, lower * n - before * m).max()
    return _sorted_classes(rows, outcome(rows, positive), rows.score()).value(ratio(widest, n * m))


def fit_auc(table: Table) -> Fit:
    return Fit(*placements.roc(table))


def _fit_average_precision(table: Table) -> Fit:
    return Fit(*placements.precision_recall(table))


def _auc(rows: Rows, positive: Label | None) -> Estimator:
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
        doubled = ((FP - _previous(FP)) / FP.last() * (TP + _previous(TP))).sum()
        trapezoids = pl.when(FP.last() > 0).then(in_range(ratio(doubled / 2, TP.last()), 0, 1))
        return sweep(rows.signed_table(actual, score=score), **SELECTED).value(trapezoids)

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
    table = table.select(
        "cases",
        "controls",
        estimate=ratio(of_cases.list.sum() / 2, cases * controls),
        of_cases=of_cases.list.var() / (4 * cases * controls**2),
        of_controls=of_controls.list.var() / (4 * controls * cases**2),
    )
    size = pl.min_horizontal(cases, controls)
    values = {"estimate": field("estimate"), "se": (of_cases + of_controls).sqrt(), "magnitude": pl.lit(1.0)}
    squares = of_cases * (1 - 1 / cases) + of_controls * (1 - 1 / controls)
    return Summary(table, values | {"squares": squares, "size": size, "units": size + 1})


def _partial_auc(rows: Rows, positive: Label | None, max_fpr: float, standardize: bool) -> Estimator:
    def quick() -> pl.Expr:
        left, low = _previous(_FPR), _previous(_TPR)
        width = (_FPR.clip(upper_bound=max_fpr) - left).clip(lower_bound=0)
        height = low + (_TPR - low) * ratio(width, _FPR - left) / 2
        defined = (_TPR.count() > 0) & (_FPR.count() > 0)
        return roc_points(rows, positive).value(pl.when(defined).then((width * height).sum()))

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


def _refuse_unretrieved(rows: Rows, of_positives: pl.Expr) -> None:
    """Minus infinity marks an item that was not retrieved, and average precision would count it as found."""
    if rows.columns["prediction"].inner.is_float():
        cure = (
            "For the results of a query, use average_precision_at_k, in which such an item is never found. "
            "To rank it last instead, give it a finite score."
        )
        rows.refuse("prediction", of_positives == -inf, "a positive that is scored minus infinity", cure)


def _average_precision_of_classes(rows: Rows, classes: Sequence[Label], average: str) -> Estimator:
    scores = rows.scores(len(classes), "classes")
    _refuse_unretrieved(rows, scores.list.get(class_index(rows, classes), null_on_oob=True))
    model = against_rest(rows, classes, average, _fit_average_precision)
    if average != "weighted":
        return model
    # The average precision of a class with few rows is biased upwards, and averaging does not remove that.
    return replace(model, support=replace(model.support, of_labels=of_one_class))


def _average_precision(rows: Rows, positive: Label | None) -> Estimator:
    actual, score = outcome(rows, positive), rows.order()
    _refuse_unretrieved(rows, pl.when(actual).then(rows.score()))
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
        squares = ((of_cases**2).sum() + (up_to("controls", precision) ** 2).sum()) / n**2
        table = table.select(where=None, estimate=precision.mean(), squares=squares, size=n, m=m)
        se = pl.when(field("size") > 1).then((field("squares") * small_sample(field("m"))).sqrt())
        values = {"se": se, "magnitude": pl.lit(1.0), "units": field("size") + 1, "df": field("size")}
        return Summary(table, values | {name: field(name) for name in table.columns})

    def quick() -> pl.Expr:
        return _sorted_classes(rows, actual, score).value((1 / (1 + wrong / found)).mean())

    inputs = {"score": score, "actual": actual}
    return OfRows(
        inputs,
        _fit_average_precision,
        quick if rows.uniform else None,
        unweighted,
        support=Support((actual,), denominator=actual, df=Portion(actual)),
        magnitude=1,
    )


def _binary_or_averaged(
    formula: Callable[..., Estimator],
    averaged: Callable[..., Estimator],
    positive: Label | None,
    classes: Iterable[Label] | None,
    average: str | None,
    *more_averages: str,
) -> Statistic:
    """The binary formula or, with `classes`, its average over each class against the rest."""
    averages = ("macro", "macro_seen", "weighted", *more_averages)
    if classes is None:
        if average is not None:
            raise OptionError("`average` needs `classes`, the order of the scores in each list.")
        return partial(formula, positive=positive)
    if average is None:
        raise OptionError(f"`classes` needs an `average`, one of {', '.join(map(repr, averages))}.")
    chosen = options.choice("average", average, *averages)
    return partial(averaged, classes=listed_classes(classes, positive), average=chosen)


class Discrimination(Family):
    @_area(
        "AUC",
        shape="padded",
        reported=True,
        by_class=(None,),
        known_as=("roc_auc", "auroc", "roc_auc_ovr", "roc_auc_ovo", "auc_roc", "area_under_roc"),
    )
    def auc(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        average: Literal["macro", "macro_seen", "weighted", "hand_till"] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """The area under the ROC curve.

        The chance that a positive scores higher than a negative, with ties counting half. From 0 to 1, with
        chance at 0.5. Null if a class is absent. For two classes and unweighted, independent rows, the
        standard error is DeLong's.

        Parameters
        ----------
        classes
            The labels of several classes. The prediction is then a List or Array of their scores, in this
            order.
        average
            Required with `classes`. `"macro"` and `"weighted"` average each class against the rest, equally
            or by its share of the truth; `"hand_till"` averages over pairs of classes. A class that is absent
            from the group's truth has no AUC, so `"macro"` is null, and the others leave it out. So does
            `"macro_seen"`, a report's macro average, unless that class has some row's highest score.

        References
        ----------
        Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating characteristic
        (ROC) curve. Radiology 143, 29-36.

        DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated
        receiver operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.

        Hand DJ, Till RJ (2001). A simple generalisation of the area under the ROC curve for multiple class
        classification problems. Machine Learning 45, 171-186.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.auc("y")).item(), 4)
        0.75
        """
        averaged = partial(against_rest, binary=fit_auc)
        return Recipe(_binary_or_averaged(_auc, averaged, positive, classes, average, "hand_till"), y=y)

    @_area("Gini", bounds=(-1, 1), shape="padded")
    def gini(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """The Gini coefficient of a score, also called Somers' D.

        `2 AUC - 1`, from -1 to 1. Null if a class is absent.

        References
        ----------
        Somers RH (1962). A new asymmetric measure of association for ordinal variables. American Sociological
        Review 27, 799-811.

        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.gini("y")).item(), 4)
        0.5
        """
        return Recipe(lambda rows: replace(_auc(rows, positive), bounds=(0, 1), rescaled=(2, -1)), y=y)

    @_area("Partial AUC", shape="padded")
    def partial_auc(
        self,
        y: Outcome,
        *,
        max_fpr: float,
        standardize: bool = True,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The area under the ROC curve up to a false positive rate.

        With m = `max_fpr`, the raw area A is from 0 to m. McClish's standardised area is
        `(1 + (A - m²/2) / (m - m²/2)) / 2`, which is below 0.5 for a model worse than chance. Null if a class
        is absent.

        Parameters
        ----------
        max_fpr
            The false positive rate up to which the area is taken, in (0, 1].
        standardize
            Rescale the area so that chance is 0.5 and a perfect model 1.

        References
        ----------
        McClish DK (1989). Analyzing a portion of the ROC curve. Medical Decision Making 9, 190-195.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.partial_auc("y", max_fpr=0.4)).item(), 4)
        0.6615
        """
        limit, scaled = (
            options.number("max_fpr", max_fpr, 0, 1, "(]"),
            options.flag("standardize", standardize),
        )
        return Recipe(lambda rows: _partial_auc(rows, positive, limit, scaled), y=y)

    @_area("Average precision", shape="wilson", reported=True, known_as=("pr_auc", "auprc", "aucpr", "ap"))
    def average_precision(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        average: Literal["macro", "macro_seen", "weighted"] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The average precision: the area under the precision-recall curve, without interpolation.

        The sum, over the distinct scores, of precision times the gain in recall. From 0 to 1, with chance
        at the prevalence. Null without positives. A positive that is scored minus infinity is an error: for
        the results of a query, use `average_precision_at_k`.

        Parameters
        ----------
        classes
            The labels of several classes. The prediction is then a List or Array of their scores, in this
            order.
        average
            Required with `classes`. Average each class against the rest, equally (`"macro"`) or by its share
            of the truth (`"weighted"`). `"macro"` is null if a class is absent from the group's truth.
            `"macro_seen"`, a report's macro average, leaves it out, unless it has some row's highest score.

        References
        ----------
        Manning CD, Raghavan P, Schütze H (2008). Introduction to Information Retrieval. Cambridge University
        Press.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.average_precision("y")).item(), 4)
        0.7556
        """
        return Recipe(
            _binary_or_averaged(
                _average_precision, _average_precision_of_classes, positive, classes, average
            ),
            y=y,
        )

    @_area("KS", distance="combinable")
    def ks(self, y: Outcome, *, positive: Label | None = None, weight: Weight | None = None) -> Recipe:
        """The Kolmogorov-Smirnov distance between the scores of the two classes.

        The largest `|TPR - FPR|` over all thresholds, from 0 to 1. Null if a class is absent.

        References
        ----------
        Adeodato P, Melo S (2016). On the equivalence between Kolmogorov-Smirnov and ROC curve metrics for
        binary classification. arXiv preprint.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ks("y")).item(), 4)
        0.5
        """
        return Recipe(lambda rows: _ks(rows, positive), y=y)
