"""Logistic fits by Newton's method.

The tables have the predictor `x` and a signed weight `w`, which is negative for a row of the negative class
and may be 0. A row's `fit` is its fitted log odds.
"""

from __future__ import annotations

from functools import cache

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels.newton import FIT, Coefficient, Search, number, slope_of

_X, _W = field("x"), field("w")
_BASE_LOG_ODDS = (_W.filter(_W > 0).sum() / -_W.filter(_W < 0).sum()).log()


def _residual(w: pl.Expr, fit: pl.Expr) -> pl.Expr:
    return w / ((fit * w.sign()).exp() + number(1))


def _curvature(w: pl.Expr, fit: pl.Expr) -> pl.Expr:
    return w.abs() / ((fit.cosh() + number(1)) * number(2))


def _centred(x: pl.Expr, weight: pl.Expr) -> pl.Expr:
    return x - x.dot(weight) / weight.sum()


@cache
def _search(slope: bool) -> Search:
    x, w, fit, step, residual, curvature = map(pl.field, ("x", "w", "fit", "step", "residual", "curvature"))
    # Far from the optimum a full step overshoots. It is shortened until no row moves too far from its label.
    excess = (step * w.sign() / (number(-2) - number(0.75) * fit.abs())).max().clip(lower_bound=number(1))
    row = pl.element().struct.with_fields(fit + step / excess)
    row = row.struct.with_fields(residual=_residual(w, fit), curvature=_curvature(w, fit))
    if slope:
        # The weighted least-squares fit of the residuals on `x`.
        row = row.struct.with_fields(_centred(x, curvature))
        step = residual.sum() / curvature.sum() + x * (residual.dot(x) / curvature.dot(x * x))
    else:
        # At the optimum, the positive and the negative residuals have equal totals. The log of their ratio is
        # nearly linear in the intercept, so Newton's method converges faster on that.
        up, down = residual.clip(lower_bound=0.0).sum(), -residual.clip(upper_bound=0.0).sum()
        step = (up / down).log() / (curvature / pl.when(w > 0).then(up).otherwise(down)).sum()
    return Search(
        row.struct.eval(x, w, fit, step=step), ("x", "w"), (6, 2, 3, 5, 12) if slope else (4, 2, 3, 4, 9)
    )


def fit_offset(table: Table) -> Coefficient:
    """Fit `a` in logit(p) = a + x. Both classes must be present."""
    fitted = _search(slope=False).solve(table, _BASE_LOG_ODDS + _centred(_X, _W.abs()))
    return Coefficient(fitted, (FIT - _X).mean(), _curvature(_W, FIT).sum(), _residual(_W, FIT))


def fit_slope(table: Table) -> Coefficient:
    """Fit `b` in logit(p) = a + b x. The classes must overlap.

    The search starts from a slope of 0, which suits overconfident and inverted models alike.
    """
    fitted = _search(slope=True).solve(table, _BASE_LOG_ODDS)
    return Coefficient(fitted, slope_of(_X), _curvature(_W, FIT).dot(_X**2), _residual(_W, FIT) * _X)
