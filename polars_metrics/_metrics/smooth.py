"""Calibration by a smooth curve of the outcome on the prediction."""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import Sizes
from polars_metrics._core.totals import ratio
from polars_metrics._inference import parts
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import lowess, lowess_band
from polars_metrics._kernels.kaplan_meier import time_order
from polars_metrics._kernels.lowess import hold, items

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


def curve(rows: Rows, positive: Label | None, span: float, level: float | None) -> pl.Expr:
    if level is None:
        return lowess.fit(_sorted(rows, positive), span, rows.sizes).to_list()
    if not (cluster := parts.cluster_column(rows)):
        return lowess_band.of_rows(_sorted(rows, positive), span, rows.sizes, level).to_list()
    table = rows.signed_table(outcome(rows, positive), x=rows.probability(), **cluster)
    return lowess_band.of_clusters(table, span, rows.sizes, level).to_list("lower", "upper")


def _gaps(table: Table, span: float, sizes: Sizes) -> Table:
    """Each row's `gap`, from its prediction to the curve, and its weight. `lightest` is the least weight.

    For counted rows, `lightest` is the least weight of a single copy.
    """
    fitted = lowess.fit(
        Table.of(**{name: field(name) for name in ("x", "w", *sizes.columns)}), span, sizes
    ).lists
    w = _W.abs() / _W.abs().max()
    held = table.select(curve=fitted, x=_X.implode(), w=w.implode(), lightest=sizes.of_a_copy(w).min())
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


def ici(rows: Rows, positive: Label | None, span: float, summary: str) -> pl.Expr:
    gaps = _gaps(_sorted(rows, positive), span, rows.sizes)
    if summary in ("median", "p90"):
        return _quantile(gaps, 0.5 if summary == "median" else 0.9)
    return gaps.value(_GAP.max() if summary == "max" else ratio((_GAP * _W).sum(), _W.sum()))
