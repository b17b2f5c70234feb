"""Calibration by a smooth curve of the outcome on the prediction."""

from __future__ import annotations

from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import Sizes
from polars_metrics._core.totals import ratio
from polars_metrics._inference import parts
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import lowess, lowess_band
from polars_metrics._kernels.kaplan_meier import time_order
from polars_metrics._kernels.lowess import hold, items
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.scores import of_probabilities
from polars_metrics._metrics.method import Family

_X, _W, _GAP = map(field, ("x", "w", "gap"))


def _sorted(rows: Rows, positive: Label | None) -> Table:
    """The rows sorted by their prediction `x`, with `w` negated for a control."""
    p, actual = rows.probability(), outcome(rows, positive)
    if not rows.uniform:
        return rows.signed_table(actual, x=p).sort(_X)
    # One integer that holds both columns sorts several times faster.
    key, keys = pl.element(), time_order(p, actual).filter(rows.keep).implode().list.sort()
    x, w = (key // 2).reinterpret(dtype=pl.Float64), 1.0 - 2.0 * (key & 1).cast(pl.Float64)
    return Table(keys, ()).select(x=x, w=w)


def _with_curve(table: Table, span: float | None, sizes: Sizes) -> Table:
    """A table of one row with lists of the `curve`, `x` and `w`. `lightest` is the least weight.

    For counted rows, `lightest` is the least weight of a single copy.
    """
    fitted = lowess.fit(
        Table.of(**{name: field(name) for name in ("x", "w", *sizes.columns)}), span, sizes
    ).lists
    w = _W.abs() / _W.abs().max()
    return table.select(curve=fitted, x=_X.implode(), w=w.implode(), lightest=sizes.of_a_copy(w).min())


def _gaps(held: Table) -> Table:
    """Each row's `gap`, from its prediction to the curve, with its weight."""
    knots, observed = (items("curve").struct.field(name) for name in ("predicted", "observed"))
    x, before = items("x"), items("before")
    held = hold(held, "curve", "x", "w", "lightest", before=knots.slice(1).search_sorted(x, "right"))
    slopes = (observed.diff(-1) / knots.diff(-1).clip(upper_bound=-lowess.TINY)).fill_null(0.0)
    height = observed.gather(before) + (x - knots.gather(before)) * slopes.gather(before)
    return held.select(gap=(height - x).abs(), w=items("w"), lightest=field("lightest").first())


def _quantile(gaps: Table, share: float) -> pl.Expr:
    """R's default (type 7) quantile, extended to weights.

    Lay the sorted rows end to end, each as long as its weight. The quantile is the mean gap over a stretch as
    long as the lightest row. With equal weights, that is the usual interpolation between two rows.
    """
    row = pl.max_horizontal(field("lightest").first(), 1e-12 * _W.sum())
    covered = (_W.cum_sum() - share * (_W.sum() - row)).clip(0, row)
    overlap = field("covered") - field("covered").shift(1, fill_value=0.0)
    return gaps.sort(_GAP).select("gap", covered=covered).value(ratio((overlap * _GAP).sum(), overlap.sum()))


class Smooth(Family):
    @of_probabilities("Smooth calibration curve", gives="curve")
    def smooth_calibration_curve(
        self,
        y: Outcome,
        *,
        span: float | None = None,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """Observed against predicted risk, smoothed as by R's `lowess(f=span, iter=0)`.

        A List of Struct `predicted, observed`, ascending, at the predictions nearest to 101 evenly spaced
        points from the least to the greatest. `observed` is a local linear fit with tricube weights, clipped
        to [0, 1]. The confidence band is pointwise, not simultaneous, and treats censoring weights as fixed.
        Constant predictions give one point. Null for an empty group.

        Parameters
        ----------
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

        def formula(rows: Rows) -> pl.Expr:
            if ci is None:
                return lowess.fit(_sorted(rows, positive), span, rows.sizes).to_list()
            if not (cluster := parts.cluster_column(rows)):
                return lowess_band.of_rows(_sorted(rows, positive), span, rows.sizes, ci).to_list()
            table = rows.signed_table(outcome(rows, positive), x=rows.probability(), **cluster)
            return lowess_band.of_clusters(table, span, rows.sizes, ci).to_list("lower", "upper")

        return Recipe(formula, y=y)

    @of_probabilities("ICI", bounds=(0, 1), best=0, distance="alone")
    def ici(
        self,
        y: Outcome,
        *,
        span: float | None = None,
        summary: Literal["mean", "median", "p90", "max"] = "mean",
        positive: Label | None = None,
        weight: Weight | None = None,
    ) -> Recipe:
        """The integrated calibration index.

        The mean absolute difference between the predicted risks and `smooth_calibration_curve`, which is
        interpolated linearly between its points. `summary` gives E50, E90 and Emax instead. From 0 (best) to
        1. Null for an empty group.

        Parameters
        ----------
        summary
            Which summary of the gaps: `"mean"` (the ICI), `"median"` (E50), `"p90"` (E90) or `"max"` (Emax).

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
        options.choice("summary", summary, "mean", "median", "p90", "max")

        def formula(rows: Rows) -> pl.Expr:
            held = _with_curve(_sorted(rows, positive), span, rows.sizes)
            gaps = _gaps(held.inside())
            if summary in ("median", "p90"):
                return held.value(_quantile(gaps, 0.5 if summary == "median" else 0.9))
            return held.value(
                gaps.value(_GAP.max() if summary == "max" else ratio((_GAP * _W).sum(), _W.sum()))
            )

        return Recipe(formula, y=y)
