"""Student's t distribution, as element-wise expressions.

Craig's formula writes the two-sided tail as an average of positive terms, with no gamma function:

    P(|T| > t) = E[(1 + t^2 (1 + X^2) / df) ^ (-df / 2)],  where X is half-Cauchy.

A quadrature rule for X turns that into arithmetic between a row's values and a few literal lists, so the
plan stays small. The lists are averaged, not summed, because the mean of nulls is null.
"""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist

import polars as pl

_NORMAL_DF = 1e18
_TERMS = 32
_LINEAR_LEVEL = 1e-5


def p_value(t: pl.Expr, df: pl.Expr) -> pl.Expr:
    """The two-sided p-value of a statistic, on any degrees of freedom from 1 to infinity."""
    spreads, weights = _rule(72)
    df = df.cast(pl.Float64).clip(upper_bound=_NORMAL_DF)
    logs = (pl.lit(spreads) * (t.cast(pl.Float64) ** 2 / df)).list.eval(pl.element().log1p())
    terms = (logs * (df * -0.5)).list.eval(pl.element().exp())
    # The weights add up to a shade over 1, so that t = 0 gives exactly 1 however the sum rounds.
    scaled = [weight * len(weights) * (1 + 1e-14) for weight in weights]
    return (terms * pl.lit(scaled)).list.mean().clip(upper_bound=1.0)


def quantile(level: float, df: pl.Expr) -> pl.Expr:
    """The value that |T| stays under with probability `level`. It is null where `df` is below 1.

    Its logarithm is a Chebyshev series in 2 / df - 1, fitted to the level while the plan is built.
    """
    angle = (2 / df.cast(pl.Float64) - 1).arccos()
    waves = (pl.lit([float(k) for k in range(_TERMS)]) * angle).list.eval(pl.element().cos().fill_nan(None))
    return (waves * pl.lit(_series(level))).list.mean().exp()


@lru_cache
def _rule(size: int) -> tuple[list[float], list[float]]:
    """The quadrature rule: the values of 1 + X^2 at the nodes, and their weights.

    It is a midpoint rule. The nodes are evenly spaced near 0, and further out ever more sparsely in log X.
    """
    spreads, weights = [], []
    for index in range(size):
        u = (index + 0.5) / size
        v = 13 * u + 13 * u**5
        spreads.append(1 + (0.08 * math.sinh(v)) ** 2)
        width = 0.08 * math.cosh(v) * 13 * (1 + 5 * u**4) / size
        weights.append(2 / math.pi * width / spreads[-1])
    # The last node also stands for all that lies beyond it.
    weights[-1] += 1 - math.fsum(weights)
    return spreads, weights


@lru_cache
def _series(level: float) -> list[float]:
    """The Chebyshev coefficients of the log quantile, times their number."""
    # Below a tiny level, the density is flat and the quantile is proportional to the level.
    fitted = max(level, _LINEAR_LEVEL)
    angles = [math.pi * (index + 0.5) / _TERMS for index in reversed(range(_TERMS))]
    logs, guess = [], math.log(-NormalDist().inv_cdf((1 - fitted) / 2))
    for angle in angles:
        guess = _log_quantile(fitted, 2 / (1 + math.cos(angle)), guess)
        logs.append(guess + math.log(level / fitted))
    return [
        (2 if k else 1) * sum(log * math.cos(k * angle) for log, angle in zip(logs, angles, strict=True))
        for k in range(_TERMS)
    ]


def _log_quantile(level: float, df: float, guess: float) -> float:
    """Newton's method on the log odds of the tail, which is close to a line in log t at both ends."""
    for _ in range(50):
        ratio, tail, slope = math.exp(2 * guess) / df, 0.0, 0.0
        for spread, weight in zip(*_rule(96), strict=True):
            x = ratio * spread
            term = weight * math.exp(-df / 2 * math.log1p(x))
            tail += term
            slope += term * df * x / (1 + x)
        step = math.log(tail / (1 - tail) * level / (1 - level)) * tail * (1 - tail) / slope
        guess += step
        if abs(step) < 1e-6:
            break
    return guess
