"""Whether predicted probabilities match the observed frequencies."""

from __future__ import annotations

import math
from collections.abc import Callable
from math import inf
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import kish
from polars_metrics._core.totals import in_range, indicator, ratio
from polars_metrics._inference import coefficients, parts
from polars_metrics._inference.estimators import Estimator, Fit, Support
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import logistic, wilson
from polars_metrics._kernels.bins import Bins, rows_by_bin, totals_by_bin
from polars_metrics._kernels.newton import Coefficient
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.scores import of_probabilities
from polars_metrics._metrics.method import Family

_X, _W = field("x"), field("w")


def per_expected(rows: Rows, p: pl.Expr) -> pl.Expr:
    """The O/E ratio if every row had the event. Censoring plays no part in it."""
    return (rows.count() / rows.sum(p if rows.weight is None else p * rows.weight)).expr


def _coefficient(
    rows: Rows,
    positive: Label | None,
    eps: float | None,
    solvable: pl.Expr,
    solve: Callable[[Table], Coefficient],
) -> Estimator:
    """A coefficient of a logistic fit to the logits, in the groups where it has a finite optimum."""
    p, actual = rows.probability(), outcome(rows, positive)
    logit = p.log() - (-p).log1p()
    if eps is not None:
        # On this scale both ends are exact, however small `eps` is.
        bound = math.log1p(-eps) - math.log(eps)
        logit = logit.clip(-bound, bound)

    def solved(signed: Table) -> Coefficient:
        return solve(signed.empty_unless(_X.is_finite().all() & solvable))

    def of_group() -> Coefficient:
        return solved(rows.signed_table(actual, x=logit))

    def fit(table: Table) -> Fit:
        # A row of weight 0 borrows another row's `x`, so that its own, which may be infinite, has no effect.
        x = pl.when(_W > 0).then(_X).otherwise(_X.filter(_W > 0).first())
        signed = table.select(x=x, w=pl.when(field("actual")).then(_W).otherwise(-_W))
        return coefficients.fit_of(solved(signed))

    inputs = {"x": logit, "actual": actual}
    return coefficients.estimator(inputs, fit, of_group, Support((actual, ~actual)), magnitude=1)


def _bins(rows: Rows, bins: int, strategy: str) -> Bins:
    p = rows.probability()
    if strategy == "quantile":
        return Bins.of_quantiles(p, bins)
    edges = rows.columns["prediction"].rounded(edge / bins for edge in range(1, bins))
    return Bins.between(p, pl.Series(sorted(set(edges)), dtype=pl.Float64), right_closed=True)


def _fit_share(table: Table) -> Fit:
    actual = field("actual")
    share = pl.when(actual.all()).then(1.0).otherwise((_W * actual).sum() / _W.sum())
    return Fit(table, share, _W / _W.sum() * (actual - share))


def _curve(rows: Rows, positive: Label | None, bins: int, strategy: str, level: float | None) -> pl.Expr:
    p, actual = rows.probability(), outcome(rows, positive)
    if level is not None and (cluster := parts.cluster_column(rows)):
        table = rows_by_bin(rows, _bins(rows, bins, strategy), p=p, actual=actual, **cluster)
        return parts.risk_by_bin(rows, table, _fit_share, level, "wilson")
    squares = {} if level is None else {"of_cases": actual, "of_controls": ~actual}
    counts, cases, controls = {"cases": actual, "controls": ~actual}, field("cases"), field("controls")
    table = totals_by_bin(rows, _bins(rows, bins, strategy), counts, {"expected": p}, squares).select(
        *squares,
        predicted=in_range(field("expected") / (cases + controls), 0, 1),
        observed=pl.when(controls == 0).then(1.0).otherwise(cases / (cases + controls)),
        n=(cases + controls).cast(rows.count_dtype),
    )
    if level is None:
        return table.to_list()
    # Each bin's share is a rate, with Wilson's interval. The bins and any censoring weights count as fixed.
    observed, n, of_cases, of_controls = map(field, ("observed", "n", *squares))
    se = (of_cases * (1 - observed) ** 2 + of_controls * observed**2).sqrt() / n
    table = table.with_columns(se=se, size=kish(n, of_cases + of_controls))
    size = wilson.effective_size(observed, field("se"), field("size"), field("size"))
    lower, upper = wilson.limits(observed, size, wilson.normal_quantile(level))
    return table.select("predicted", "observed", "n", lower=lower, upper=upper).to_list()


def _eps(eps: float | None) -> float | None:
    return None if eps is None else options.number("eps", eps, 0, 0.5, "()")


class Calibration(Family):
    @of_probabilities(
        "O/E ratio",
        bounds=(0, inf),
        best=1,
        shape="transformed",
        streams=True,
        interval_streams=False,
        reported=True,
    )
    def oe_ratio(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """Observed over expected events.

        `sum(y) / sum(p)`, from 0 up; above 1 the model predicts too little. Null if every probability is 0.
        With no event, the interval reaches from 0 to about 4 over the expected number of events.

        References
        ----------
        Van Calster B et al. (2016). A calibration hierarchy for risk models was defined: from utopia to
        empirical data. Journal of Clinical Epidemiology 74, 167-176.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.oe_ratio("y")).item(), 4)
        0.8333
        """

        def formula(rows: Rows) -> Estimator:
            actual, p = outcome(rows, positive), rows.probability()
            return OfMeans(
                {"expected": p, "observed": indicator(actual)},
                lambda expected, observed: observed / expected,
                support=Support((actual, ~actual), rows=1, clusters=1),
                unseen=lambda: per_expected(rows, p),
            )

        return Recipe(formula, y=y)

    @of_probabilities("Calibration intercept", best=0, shape="normal")
    def calibration_intercept(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        eps: float | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The calibration intercept, also called calibration in the large.

        The `a` of the logistic regression `logit(y) = a + logit(p)`. Any real number; 0 is ideal, and above 0
        the model predicts too little. Null if a class is absent or a probability is 0 or 1 without `eps`.
        Without weights or clusters, the interval is Wald's.

        References
        ----------
        Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45, 562-565.

        Van Calster B et al. (2016). A calibration hierarchy for risk models was defined: from utopia to
        empirical data. Journal of Clinical Epidemiology 74, 167-176.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.calibration_intercept("y")).item(), 4)
        -0.5144
        """
        clip, both_classes = _eps(eps), (_W.min() < 0) & (_W.max() > 0)
        return Recipe(lambda rows: _coefficient(rows, positive, clip, both_classes, logistic.fit_offset), y=y)

    @of_probabilities("Calibration slope", best=1, shape="normal", reported=True)
    def calibration_slope(
        self,
        y: Outcome,
        *,
        positive: Label | None = None,
        eps: float | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The calibration slope, which shows whether predicted risks are too extreme.

        The `b` of the logistic regression `logit(y) = a + b logit(p)`. Any real number; 1 is ideal, and below
        1 the model is overconfident. Null if the predictions separate the classes, a class is absent, a
        probability is 0 or 1 without `eps`, or the fit does not converge. Without weights or clusters, the
        interval is Wald's.

        References
        ----------
        Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45, 562-565.

        Van Calster B et al. (2016). A calibration hierarchy for risk models was defined: from utopia to
        empirical data. Journal of Clinical Epidemiology 74, 167-176.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.calibration_slope("y")).item(), 4)
        0.6139
        """
        clip, cases, controls = _eps(eps), _X.filter(_W > 0), _X.filter(_W < 0)
        overlap = (cases.min() < controls.max()) & (controls.min() < cases.max())
        return Recipe(lambda rows: _coefficient(rows, positive, clip, overlap, logistic.fit_slope), y=y)

    @of_probabilities(
        "ECE",
        bounds=(0, 1),
        best=0,
        distance="alone",
        streams=True,
        known_as=("calibration_error", "expected_calibration_error"),
    )
    def ece(
        self, y: Outcome, *, bins: int = 10, positive: Label | None = None, weight: Weight | None = None
    ) -> Recipe:
        """The expected calibration error.

        `sum(n_b / n * |observed_b - predicted_b|)` over bins of equal width in the probability of the
        positive class. From 0 (best) to 1. Null for an empty group.

        References
        ----------
        Naeini MP, Cooper GF, Hauskrecht M (2015). Obtaining well calibrated probabilities using Bayesian
        binning. Proceedings of the AAAI Conference on Artificial Intelligence 29, 2901-2907.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ece("y", bins=2)).item(), 4)
        0.2
        """

        def formula(rows: Rows) -> pl.Expr:
            gap = rows.probability() - indicator(outcome(rows, positive))
            table = totals_by_bin(rows, _bins(rows, bins, "uniform"), {"weight": None}, {"gap": gap})
            return in_range(table.value(ratio(field("gap").abs().sum(), field("weight").sum())), 0, 1)

        return Recipe(formula, y=y)

    @of_probabilities("Calibration curve", gives="curve")
    def calibration_curve(
        self,
        y: Outcome,
        *,
        bins: int = 10,
        strategy: Literal["quantile", "uniform"] = "quantile",
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """Observed against predicted risk, in bins of the prediction.

        A List of Struct `predicted, observed, n`, ascending: the mean prediction, the share of positives,
        and the number of rows (with weights, their total weight). Null for an empty group.

        Parameters
        ----------
        strategy
            `"quantile"` gives bins of about equal weight and never splits tied predictions. `"uniform"` gives
            bins of equal width, each closed on the right.
        ci
            A confidence level. Adds `lower, upper`: Wilson's interval for each bin.
        cluster
            Rows that share this value may be correlated. It needs `ci`, which then uses Student's t on the
            clusters behind each point. A point that rests on one cluster has null limits.

        References
        ----------
        Steyerberg EW et al. (2010). Assessing the performance of prediction models: a framework for
        traditional and novel measures. Epidemiology 21, 128-138.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.calibration_curve("y", bins=2)).item().struct.unnest()
        shape: (2, 3)
        ┌───────────┬──────────┬─────┐
        │ predicted ┆ observed ┆ n   │
        │ ---       ┆ ---      ┆ --- │
        │ f64       ┆ f64      ┆ i64 │
        ╞═══════════╪══════════╪═════╡
        │ 0.3       ┆ 0.25     ┆ 4   │
        │ 0.8       ┆ 0.666667 ┆ 3   │
        └───────────┴──────────┴─────┘
        """
        options.choice("strategy", strategy, "quantile", "uniform")
        return Recipe(lambda rows: _curve(rows, positive, bins, strategy, ci), y=y)
