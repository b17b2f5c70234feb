"""Calibration without bins."""

from __future__ import annotations

from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import smooth
from polars_metrics._namespace.base import Base, metric


class SmoothMetrics(Base):
    @metric("Smooth calibration curve", "classification", "probability", gives="curve")
    def smooth_calibration_curve(
        self,
        y: Outcome,
        *,
        span: float = 2 / 3,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """Observed against predicted risk, smoothed as by R's `lowess(iter=0)`.

        A List of Struct `predicted, observed`, ascending, at the predictions nearest to 101 evenly spaced
        points from the least to the greatest. `observed` is a local linear fit with tricube weights, clipped
        to [0, 1]. The confidence band is pointwise, not simultaneous, and treats censoring weights as fixed.
        Constant predictions give one point. Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        span
            The share of the rows (by weight), in (0, 1], used for each local fit. Larger is smoother.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level. Adds `lower, upper`, an interval at each point.
        cluster
            Rows that share this value may be correlated. It needs `ci`, which then uses Student's t, with one
            degree of freedom fewer than the number of clusters behind each point. A point that rests on one
            cluster has null limits.

        References
        ----------
        Cleveland WS (1979). Robust locally weighted regression and smoothing scatterplots. Journal of the
        American Statistical Association 74, 829-836.

        Austin PC, Steyerberg EW (2019). The Integrated Calibration Index (ICI) and related metrics for
        quantifying the calibration of logistic regression models. Statistics in Medicine 38, 4051-4065.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> curve = df.select(pl.col("p").metrics.smooth_calibration_curve("y", span=1)).item()
        >>> curve.struct.field("observed").round(2).to_list()
        [0.18, 0.26, 0.32, 0.5, 0.52, 0.57, 0.64]
        """
        formula = partial(
            smooth.curve,
            positive=options.positive(positive),
            span=_span(span),
            level=options.level(ci, None, cluster),
        )
        return self._build("smooth_calibration_curve", formula, weight, {"cluster": cluster}, y=y)

    @metric("ICI", "classification", "probability", bounds=(0, 1), best=0)
    def ici(
        self,
        y: Outcome,
        *,
        span: float = 2 / 3,
        summary: Literal["mean", "median", "p90", "max"] = "mean",
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> pl.Expr:
        """The integrated calibration index.

        The mean absolute difference between the predicted risks and `smooth_calibration_curve`, which is
        interpolated linearly between its points. `summary` gives E50, E90 and Emax instead. From 0 (best) to
        1. Null for an empty group.

        Parameters
        ----------
        y
            The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.
        span
            The share of the rows (by weight), in (0, 1], used for each local fit. Larger is smoother.
        summary
            Which summary of the gaps: `"mean"` (the ICI), `"median"` (E50), `"p90"` (E90) or `"max"` (Emax).
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Austin PC, Steyerberg EW (2019). The Integrated Calibration Index (ICI) and related metrics for
        quantifying the calibration of logistic regression models. Statistics in Medicine 38, 4051-4065.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ici("y", span=1)).item(), 4)
        0.1315
        """
        formula = partial(
            smooth.ici,
            positive=options.positive(positive),
            span=_span(span),
            summary=options.choice("summary", summary, "mean", "median", "p90", "max"),
        )
        return self._build("ici", formula, weight, y=y)


def _span(span: float) -> float:
    return options.number("span", span, 0, 1, "(]")
