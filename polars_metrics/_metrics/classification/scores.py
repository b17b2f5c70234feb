"""Proper scores of predicted probabilities."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.totals import ROUNDING, indicator
from polars_metrics._inference.estimators import Estimator, Support
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.follow_up import risk
from polars_metrics._inputs.labels import class_index, outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import listed_classes
from polars_metrics._metrics.method import Family, metric

of_probabilities = partial(metric, task="classification", reads="probability")
"""Declares a metric that reads the prediction as a probability."""
_score = partial(of_probabilities, shape="transformed", streams=True)


def brier_of(rows: Rows, positive: Label | None, predicts: str = "risk") -> OfMeans:
    actual = indicator(outcome(rows, positive))
    loss = (risk(rows, predicts) - actual) ** 2
    return OfMeans(loss, per_sampled=rows.reweighted)


def scaled_brier_of(rows: Rows, positive: Label | None, predicts: str = "risk") -> Estimator:
    actual = outcome(rows, positive)
    y = indicator(actual)
    return OfMeans(
        {"loss": (risk(rows, predicts) - y) ** 2, "prevalence": y},
        lambda loss, prevalence: 1 - loss / (prevalence * (1 - prevalence)),
        needs=~actual,
        support=Support((actual, ~actual)),
    )


def _distribution(rows: Rows, width: int) -> pl.Expr:
    """Each row's probabilities of the classes. Scores that add up to more than 1 would flatter a model."""
    p = rows.probabilities(width, "classes")
    cure = "Give one for every class, or divide by the sum, as in pl.col(name) / pl.col(name).{}.sum()."
    # The margin allows for probabilities that were printed with few digits, and its excess for Float32.
    rows.refuse(
        "prediction",
        (p.list.sum() - 1).abs() > 0.05 + ROUNDING,
        "probabilities that do not sum to 1",
        cure.format("arr" if isinstance(rows.columns["prediction"].dtype, pl.Array) else "list"),
    )
    return p


class Scores(Family):
    @_score("Brier score", bounds=(0, 1), best=0, shape="padded", reported=True)
    def brier(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The Brier score: the mean squared error of a predicted probability.

        The mean of `(p - y)²`, from 0 (best) to 1. With `classes` the squares are summed over the classes, so
        it goes up to 2. Null for an empty group. The standard error is that of the mean of the rows' losses.

        Parameters
        ----------
        classes
            The labels of several classes. The prediction is then a List or Array of their probabilities, in
            this order. They must sum to 1, within 0.05, and are not rescaled.

        References
        ----------
        Brier GW (1950). Verification of forecasts expressed in terms of probability. Monthly Weather Review
        78, 1-3.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.brier("y")).item(), 4)
        0.2343
        """
        if classes is None:
            return Recipe(lambda rows: brier_of(rows, positive), y=y)
        listed = listed_classes(classes, positive)

        def formula(rows: Rows) -> Estimator:
            index, p = class_index(rows, listed), _distribution(rows, len(listed))
            loss = ((p * p).list.sum() - 2 * p.list.get(index, null_on_oob=True) + 1).clip(lower_bound=0)
            return OfMeans(loss, bounds=(0, 2))

        return Recipe(formula, y=y)

    @_score(
        "Scaled Brier score",
        bounds=(-inf, 1),
        best=1,
        interval_streams=False,
        known_as=("d2_brier", "brier_skill"),
    )
    def scaled_brier(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The scaled Brier score, or Brier skill score: the improvement over predicting the prevalence.

        `1 - Brier / (prevalence (1 - prevalence))`: 1 is perfect, and below 0 is worse than no model. Null
        if a class is absent.

        References
        ----------
        Steyerberg EW et al. (2010). Assessing the performance of prediction models: a framework for
        traditional and novel measures. Epidemiology 21, 128-138.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.scaled_brier("y")).item(), 4)
        0.0433
        """
        return Recipe(lambda rows: scaled_brier_of(rows, positive), y=y)

    @_score(
        "Log loss",
        bounds=(0, inf),
        best=0,
        by_class=(None,),
        known_as=("logloss", "cross_entropy", "mn_log_loss"),
    )
    def log_loss(
        self,
        y: Outcome,
        *,
        eps: float = 2 ** (-52),
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The log loss, or cross-entropy, with natural logarithms.

        The mean of `-log(p)` for the probability p given to the true class, from 0 (best) up. Null for an
        empty group. The standard error is that of the mean of the rows' losses.

        Parameters
        ----------
        classes
            The labels of several classes. The prediction is then a List or Array of their probabilities, in
            this order. They must sum to 1, within 0.05, and are not rescaled.

        References
        ----------
        Gneiting T, Raftery AE (2007). Strictly proper scoring rules, prediction, and estimation. Journal of
        the American Statistical Association 102, 359-378.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.log_loss("y")).item(), 4)
        0.6457
        """
        eps = options.number("eps", eps, 0, 0.5, "()")
        listed = None if classes is None else listed_classes(classes, positive)

        def formula(rows: Rows) -> Estimator:
            if listed is None:
                p = rows.probability()
                of_truth = pl.when(outcome(rows, positive)).then(p).otherwise(1 - p)
            else:
                p = _distribution(rows, len(listed))
                of_truth = p.list.get(class_index(rows, listed), null_on_oob=True)
            # An outcome too rare to be seen in n rows would cost a calibrated model about log(n).
            return OfMeans(
                -of_truth.clip(eps, 1 - eps).log(), nonzero=rows.keep, unseen=lambda: rows.size().expr.log()
            )

        return Recipe(formula, y=y)
