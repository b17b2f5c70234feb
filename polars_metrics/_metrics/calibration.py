"""Whether predicted probabilities match the observed frequencies."""

from __future__ import annotations

import math
from collections.abc import Callable

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import kish
from polars_metrics._core.totals import in_range, indicator, ratio
from polars_metrics._inference import coefficients, parts
from polars_metrics._inference.estimators import Estimator, Fit, Support
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import logistic, wilson
from polars_metrics._kernels.bins import Bins, rows_by_bin, totals_by_bin
from polars_metrics._kernels.newton import Coefficient

_X, _W = field("x"), field("w")


def oe_ratio(rows: Rows, positive: Label | None) -> Estimator:
    actual, p = outcome(rows, positive), rows.probability()
    return OfMeans(
        {"expected": p, "observed": indicator(actual)},
        lambda expected, observed: observed / expected,
        support=Support((actual, ~actual), rows=1, clusters=1, divisor=p),
    )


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


def intercept(rows: Rows, positive: Label | None, eps: float | None) -> Estimator:
    return _coefficient(rows, positive, eps, (_W.min() < 0) & (_W.max() > 0), logistic.fit_offset)


def slope(rows: Rows, positive: Label | None, eps: float | None) -> Estimator:
    cases, controls = _X.filter(_W > 0), _X.filter(_W < 0)
    overlap = (cases.min() < controls.max()) & (controls.min() < cases.max())
    return _coefficient(rows, positive, eps, overlap, logistic.fit_slope)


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


def curve(rows: Rows, positive: Label | None, bins: int, strategy: str, level: float | None) -> pl.Expr:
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


def ece(rows: Rows, positive: Label | None, bins: int) -> pl.Expr:
    gap = rows.probability() - indicator(outcome(rows, positive))
    table = totals_by_bin(rows, _bins(rows, bins, "uniform"), {"weight": None}, {"gap": gap})
    return in_range(table.value(ratio(field("gap").abs().sum(), field("weight").sum())), 0, 1)
