"""Whether predicted probabilities match the observed frequencies."""

from __future__ import annotations

import math
from collections.abc import Callable

import polars as pl

from polars_metrics._binding import Table, field
from polars_metrics._inference import shapes
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, Textbook
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import logistic, runs, wilson
from polars_metrics._kernels.newton import Coefficient
from polars_metrics._kernels.quantiles import quantile_bin
from polars_metrics._totals import indicator, ratio

_P, _X, _W, _BIN = field("p"), field("x"), field("w"), field("bin")
_OBSERVED = (_W * field("actual")).sum() / _W.sum()


def oe_ratio(rows: Rows, positive: Label | None) -> Estimator:
    actual, p = outcome(rows, positive), rows.probability()
    return OfMeans(
        {"expected": p, "observed": indicator(actual)},
        lambda expected, observed: observed / expected,
        support=Support((actual, ~actual), rows=1, clusters=1),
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

    def quick() -> pl.Expr:
        fitted = solved(rows.signed_table(actual, x=logit))
        return fitted.table.value(fitted.estimate)

    def wald() -> shapes.Summary:
        fitted = solved(rows.signed_table(actual, x=logit))
        return shapes.Summary(fitted.table, fitted.estimate, fitted.information**-0.5, pl.lit(0.0))

    def fit(table: Table) -> Fit:
        # A row of no weight takes the place of one that has some, so that its own prediction cannot matter.
        x = pl.when(_W > 0).then(_X).otherwise(_X.filter(_W > 0).first())
        fitted = solved(table.select(x=x, w=pl.when(field("actual")).then(_W).otherwise(-_W)))
        return Fit(fitted.table, fitted.estimate, fitted.score / fitted.information)

    inputs = {"x": logit, "actual": actual}
    return OfRows(
        inputs, fit, quick, support=Support((actual, ~actual)), textbook=Textbook(wald), magnitude=1
    )


def intercept(rows: Rows, positive: Label | None, eps: float | None) -> Estimator:
    return _coefficient(rows, positive, eps, (_W.min() < 0) & (_W.max() > 0), logistic.fit_offset)


def slope(rows: Rows, positive: Label | None, eps: float | None) -> Estimator:
    cases, controls = _X.filter(_W > 0), _X.filter(_W < 0)
    overlap = (cases.min() < controls.max()) & (controls.min() < cases.max())
    return _coefficient(rows, positive, eps, overlap, logistic.fit_slope)


def per_bin(rows: Rows, table: Table, observed: pl.Expr, **more: pl.Expr) -> Table:
    """One row for each `bin` of a table that is sorted by it."""
    return table.select(
        predicted=((_W * _P).sum() / _W.sum()).over(_BIN),
        observed=observed.over(_BIN),
        n=_W.sum().over(_BIN).cast(rows.count_dtype),
        where=runs.starts(_BIN),
        **more,
    )


def _binned(rows: Rows, positive: Label | None, bins: int, strategy: str, **more: pl.Expr) -> Table:
    p, actual = rows.probability(), outcome(rows, positive)
    if strategy == "quantile":
        table = rows.table(p=p, actual=actual).sort(_P).with_columns(bin=quantile_bin(_P, bins))
    else:
        edges = rows.columns["prediction"].rounded(edge / bins for edge in range(1, bins + 1))
        uniform = p.bin_intervals(sorted(set(edges)), labels=False, right_closed=True)
        table = rows.table(p=p, actual=actual, bin=uniform).sort(_BIN)
    return per_bin(rows, table, _OBSERVED, **more)


def curve(rows: Rows, positive: Label | None, bins: int, strategy: str, level: float | None) -> pl.Expr:
    if level is None:
        return _binned(rows, positive, bins, strategy).to_list()
    # Each bin's share is a rate, with Wilson's interval. The bins and any censoring weights count as fixed.
    w = _W / _W.sum()
    spread = rows.sizes.squares(w * (field("actual") - _OBSERVED)).over(_BIN)
    table = _binned(rows, positive, bins, strategy, se=spread.sqrt(), size=rows.sizes.kish(w).over(_BIN))
    observed, size = field("observed"), field("size")
    size = wilson.effective_size(observed, field("se"), size, size)
    lower, upper = wilson.limits(observed, size, wilson.normal_quantile(level))
    return table.select("predicted", "observed", "n", lower=lower, upper=upper).to_list()


def ece(rows: Rows, positive: Label | None, bins: int) -> pl.Expr:
    gap, n = (field("observed") - field("predicted")).abs(), field("n").cast(pl.Float64)
    return _binned(rows, positive, bins, "uniform").value(ratio((gap * n).sum(), n.sum()))
