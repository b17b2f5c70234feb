"""Means, bins and intervals."""

import math
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from definitions import limits


def ratio(top, bottom):
    return None if top is None or not bottom else top / bottom


def mean(values, w):
    return ratio(np.sum(w * values), w.sum())


def wins(x):
    """The matrix of 1 where row i scores above row j, and 1/2 where they tie."""
    return (x[:, None] > x) + 0.5 * (x[:, None] == x)


def exact_sum(w):
    return sum(map(Fraction, w.tolist()))


def quantile_bins(x, w, bins):
    values, weights = np.unique(x), [exact_sum(w[x == value]) for value in np.unique(x)]
    total, below, index = sum(weights), 0, np.zeros(len(x), int)
    for value, weight in zip(values, weights, strict=True):
        index[x == value] = math.floor(bins * below / total)
        below += weight
    return index


def uniform_bins(p, bins):
    return sum((p > j / bins for j in range(1, bins)), np.zeros(len(p), int))


def z(level):
    return NormalDist().inv_cdf((1 + level) / 2)


def se_of_mean(values):
    return np.std(values, ddof=1) / math.sqrt(len(values)) if len(values) > 1 else None


def normal(estimate, se, level, low=-math.inf, high=math.inf):
    if level is None:
        return estimate
    if estimate is None or se is None:
        return {"estimate": estimate, "se": None, "lower": None, "upper": None}
    # What is left of a standard error of 0 after rounding is not a standard error.
    if se < 1e-13:
        return {"estimate": estimate, "se": 0, "lower": None, "upper": None}
    lower, upper = max(estimate - z(level) * se, low), min(estimate + z(level) * se, high)
    return {"estimate": estimate, "se": se, "lower": lower, "upper": upper}


def paired(estimate, se, level):
    testable = estimate is not None and se is not None and se > 1e-13
    p_value = math.erfc(abs(estimate / se) / math.sqrt(2)) if testable else None
    return normal(estimate, se, level or 0.95) | {"p_value": p_value}


def with_uncertainty(fit, spread, prediction, ci, versus, high=1):
    """`fit` gives an estimate and each row's part in it, and `spread` makes a standard error of those."""
    estimate, parts = fit(prediction)
    if estimate is None:
        return normal(None, None, ci) if versus is None else paired(None, None, ci)
    if versus is None:
        return normal(estimate, ci and spread(parts), ci, 0, high)
    other, other_parts = fit(versus)
    return paired(estimate - other, spread(parts - other_parts), ci)


def of_influences(estimate, u, level, paired=False, high=math.inf, unseen=None):
    """The default limits of a metric from 0 to `high`, for rows of equal weight."""
    se = None if u is None or len(u) < 2 else np.linalg.norm(u) * math.sqrt(len(u) / (len(u) - 1))
    if se is None:
        ends = limits.NONE | ({"p_value": None} if paired else {})
    else:
        se *= se > 1e-13
        if paired:
            ends = limits.paired(estimate, se**2, se and limits.degrees(u, len(u)), level or 0.95)
        elif high < math.inf:
            ends = limits.padded(estimate, se**2, len(u), z(level), 0, high)
        else:
            ends = limits.from_zero(estimate, se, u, len(u), level, unseen)
    return {"estimate": estimate, "se": se} | ends


def mean_of_losses(loss, prediction, w, ci=None, versus=None, high=math.inf, unseen=None):
    terms = loss(prediction) - (0 if versus is None else loss(versus))
    estimate = mean(terms, w)
    if ci is None and versus is None:
        return estimate
    u = None if estimate is None else (terms - estimate) / len(terms)
    return of_influences(estimate, u, ci, versus is not None, high, unseen)


def wilson(hits, n, level):
    p = ratio(hits, n)
    if level is None or p is None:
        return normal(p, None, level)
    k = z(level) ** 2 / n
    centre, half = (p + k / 2) / (1 + k), math.sqrt(k * p * (1 - p) + k * k / 4) / (1 + k)
    return {"estimate": p, "se": math.sqrt(p * (1 - p) / n), "lower": centre - half, "upper": centre + half}
