"""Probabilistic forecasts: prediction intervals, quantiles and ensembles."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from math import inf

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import forecasts
from polars_metrics._namespace.base import Asked, Base, metric


class ForecastMetrics(Base):
    @metric(
        "Coverage",
        "regression",
        "interval",
        bounds=(0, 1),
        shape="wilson",
        streams=True,
        known_as=("regression_coverage", "picp"),
    )
    def coverage(
        self,
        y: IntoColumn,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The share of the prediction intervals that hold the truth.

        Call it on a List or Array of `lower, upper`, such as `pl.concat_arr("q05", "q95")`. A row is covered
        when `lower <= y <= upper`. From 0 to 1, and best at the intervals' nominal level. Null for an empty
        group. Infinite ends are valid, and `lower > upper` is an error.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        Christoffersen PF (1998). Evaluating interval forecasts. International Economic Review 39, 841-862.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [3, 5, 9, 4], "low": [1, 5, 2, 0], "high": [4, 8, 7, 6]})
        >>> df.select(pl.concat_arr("low", "high").metrics.coverage("y")).item()
        0.75
        """
        return self._infer("coverage", forecasts.coverage, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "Interval width",
        "regression",
        "interval",
        bounds=(0, inf),
        shape="transformed",
        streams=True,
        known_as=("regression_mean_width", "mpiw"),
    )
    def interval_width(
        self,
        *,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean width of prediction intervals.

        Call it on a List or Array of `lower, upper`. From 0 up; narrower is better only at the same
        `coverage`. Null for an empty group. An infinite end is an error, and so is `lower > upper`.

        Parameters
        ----------
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        Gneiting T, Balabdaoui F, Raftery AE (2007). Probabilistic forecasts, calibration and sharpness.
        Journal of the Royal Statistical Society B 69, 243-268.

        Examples
        --------
        >>> df = pl.DataFrame({"low": [1, 5, 2, 0], "high": [4, 8, 7, 6]})
        >>> df.select(pl.concat_arr("low", "high").metrics.interval_width()).item()
        4.25
        """
        return self._infer("interval_width", forecasts.interval_width, Asked(weight, ci, versus, cluster))

    @metric(
        "Interval score",
        "regression",
        "interval",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("winkler", "regression_mwi"),
    )
    def interval_score(
        self,
        y: IntoColumn,
        *,
        level: float,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """Winkler's score of central prediction intervals, which weighs their width against their misses.

        Call it on a List or Array of `lower, upper`. A row scores its width, plus `2 / (1 - level)` times the
        distance by which `y` lies outside. From 0 up, in the units of `y`; lower is better. Null for an empty
        group. An infinite end is an error, and so is `lower > upper`.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        level
            The nominal coverage of the intervals, such as 0.9 for those from the 5% to the 95% quantile.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        Winkler RL (1972). A decision-theoretic approach to interval estimation. Journal of the American
        Statistical Association 67, 187-191.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [3, 5, 9, 4], "low": [1, 5, 2, 0], "high": [4, 8, 7, 6]})
        >>> df.select(pl.concat_arr("low", "high").metrics.interval_score("y", level=0.5)).item()
        6.25
        """
        statistic = partial(forecasts.interval_score, level=options.fraction("level", level))
        return self._infer("interval_score", statistic, Asked(weight, ci, versus, cluster), y=y)

    @metric(
        "CRPS",
        "regression",
        "distribution",
        bounds=(0, inf),
        best=0,
        shape="transformed",
        streams=True,
        known_as=("crps_ensemble", "crps_quantile", "weighted_interval", "wis"),
    )
    def crps(
        self,
        y: IntoColumn,
        *,
        quantiles: Iterable[float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The continuous ranked probability score of a forecast that is given as draws or as quantiles.

        Call it on a List or Array of draws from the forecast. Their order does not matter, and their number
        may differ by row. A row of m draws `X` scores `mean(|X - y|) - mean(|X - X'|) / 2`, where the second
        mean is over all m² pairs. From 0 up, in the units of `y`; lower is better, and one draw gives the
        absolute error. Null for an empty group. A row is left out if its list is empty or holds a null.

        With `quantiles`, each list holds the predicted quantiles at those levels, and the result is twice
        their mean pinball loss. That is the weighted interval score if the levels are symmetric and include
        0.5.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        quantiles
            The levels of the quantiles in each list, strictly increasing and strictly between 0 and 1.
            Quantiles that have crossed are scored as given.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.

        References
        ----------
        Gneiting T, Raftery AE (2007). Strictly proper scoring rules, prediction, and estimation. Journal of
        the American Statistical Association 102, 359-378.

        Bracher J, Ray EL, Gneiting T, Reich NG (2021). Evaluating epidemic forecasts in an interval format.
        PLOS Computational Biology 17, e1008618.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 5.0], "draws": [[3.0, 1.0], [4.0, 4.0, 8.0, 6.0]]})
        >>> df.select(pl.col("draws").metrics.crps("y")).item()
        0.5625
        """
        asked = Asked(weight, ci, versus, cluster)
        if quantiles is None:
            return self._infer("crps", forecasts.crps_of_draws, asked, y=y)
        statistic = partial(forecasts.crps_of_quantiles, levels=options.quantiles(quantiles))
        return self._infer("crps", statistic, asked, y=y)
