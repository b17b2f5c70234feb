"""The pointwise confidence band of the smoother.

A fitted value is a weighted sum of outcomes. Its interval is the smallest one that contains both a sandwich
interval and Wilson's interval on the effective sample size. The sandwich interval allows for variances that
differ within the window, for weights that depend on the outcome, and for clusters. Wilson's interval keeps
some width where all the outcomes are the same.
"""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.sizes import Sizes, small_sample
from polars_metrics._kernels import lowess, runs, student, wilson
from polars_metrics._kernels.lowess import items

_LINE = ("knot", "radius", "w", "mean", "spread", "level", "slope")
_X, _W, _CLUSTER, _VARIANCE, _SIZE = map(field, ("x", "w", "cluster", "variance", "size"))


def of_rows(rows: Table, span: float | None, sizes: Sizes, level: float) -> Table:
    """The curve `predicted, observed, lower, upper` of independent signed rows that are sorted by `x`."""
    return _limits(_knots(rows, span, sizes), wilson.normal_quantile(level))


def of_clusters(rows: Table, span: float | None, sizes: Sizes, level: float) -> Table:
    """The same curve for rows with a `cluster`. The limits are null where a window holds only one cluster.

    A cell of the smoother mixes clusters, so each knot takes its own pass over the rows. The critical value
    is Student's t on the number of clusters in the window less 1. The effective size is divided by the design
    effect.
    """
    by_x = Table.of(**{name: field(name) for name in ("x", "w", *sizes.columns)}).sort(_X)
    held = rows.sort(_CLUSTER).select(
        knots=_knots(by_x, span, sizes, *_LINE[1:]).lists,
        x=_X.implode(),
        # On the scale of `lowess.fit`, where the heaviest row weighs 1.
        w=(_W / _W.abs().max()).implode(),
        is_last=runs.ends(_CLUSTER).implode(),
    )
    totals = pl.concat_list([_over_clusters(index) for index in range(lowess.STEPS + 1)])
    held = held.select("knots", totals=totals)
    knots = field("knots").explode(empty_as_null=False)
    own = {name: knots.struct.field(name) for name in ("knot", "observed", "variance", "size")}
    table = held.select(where=None, **own, totals=items("totals").head(knots.len()))
    clusters = field("totals").struct.field("clusters")
    variance = field("totals").struct.field("squares") * small_sample(clusters)
    effect = pl.when(_VARIANCE > 0).then((variance / _VARIANCE).clip(lower_bound=1)).otherwise(1.0)
    table = table.select(
        "knot", "observed", variance=variance, size=_SIZE / effect, t=student.quantile(level, clusters - 1)
    )
    return _limits(table, field("t"))


def _share(d: pl.Expr, k: pl.Expr, w: pl.Expr, mean: pl.Expr, spread: pl.Expr) -> pl.Expr:
    """What a unit of weight at the distance `d`, where the kernel is `k`, contributes to the fitted value."""
    return k * ((d - mean) * (-mean / spread) + 1) / w


def _knots(rows: Table, span: float | None, sizes: Sizes, *kept: str) -> Table:
    """Each `knot` with its `observed` value, and that value's `variance` and `size` for independent rows."""
    d, mean, square, line = map(field, ("d", "mean", "square", "line"))
    share = _share(d, field("k"), _W, mean, field("spread"))
    fitted = ((d - mean) * field("slope") + field("level")).list.eval(pl.element().clip(0, 1))
    kept = ("knot", "observed", *kept)
    table = lowess.fit(rows, span, sizes, for_band=True)
    table = table.select(*kept, "all2", "cases2", square=share * share, line=fitted)
    residuals = field("cases2") * (1 - 2 * line) + field("all2") * line * line
    return table.select(
        *kept,
        variance=(square * residuals).list.sum().clip(lower_bound=0),
        size=1 / (square * field("all2")).list.sum(),
    )


def _over_clusters(index: int) -> pl.Expr:
    """For one knot, the number of `clusters` in its window, and their summed `squares` of influence."""
    chosen = field("knots").list.get(index, null_on_oob=True).first()
    knot, radius, total, mean, spread, level, slope = map(chosen.struct.field, _LINE)
    d, w = ((items("x") - knot) / radius).clip(-1, 1), items("w")
    residual = w.clip(lower_bound=0) - w.abs() * ((d - mean) * slope + level).clip(0, 1)
    k, last = lowess.tricube(d), items("is_last")
    running = Table.of(
        u=(_share(d, k, total, mean, spread) * residual).cum_sum().filter(last),
        rows=(d.abs() < 1).cum_sum().filter(last),
    )
    u, rows = (field(name) - field(name).shift(1, fill_value=0) for name in ("u", "rows"))
    return running.value(record({"squares": (u**2).sum(), "clusters": (rows > 0).sum().cast(pl.Float64)}))


def _limits(knots: Table, critical: pl.Expr | float) -> Table:
    observed, margin = field("observed"), critical * _VARIANCE.sqrt()
    lower, upper = wilson.limits(observed, _SIZE, critical)
    known = pl.when(_VARIANCE.is_not_null())
    return knots.select(
        predicted=field("knot"),
        observed=observed,
        lower=known.then(pl.min_horizontal(lower, observed - margin).clip(0, 1)),
        upper=known.then(pl.max_horizontal(upper, observed + margin).clip(0, 1)),
    )
