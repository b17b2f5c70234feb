"""The rules that turn a standard error into limits, from each unit's influence `u` and weight `w`."""

import math

import numpy as np
from scipy import special, stats

NONE = {"lower": None, "upper": None}


def kish(w):
    return w.sum() ** 2 / (w @ w)


def effective_units(w, of_classes=()):
    return max(2, min([kish(w), *(1 + kish(each) for each in of_classes)]))


def variance(se, u, units):
    return max(se**2, u @ u * units / (units - 1))


def degrees(u, units):
    excess = np.sum(u**4) / (u @ u) ** 2 - 1 / len(u)
    return min(units - 1, 2 / excess) if excess > 0 else units - 1


def critical(level, df):
    return stats.t.ppf((1 + level) / 2, df)


def margin(se, u, units, level):
    return critical(level, degrees(u, units)) * math.sqrt(variance(se, u, units))


def score(share, n, c):
    """The two roots of (share - x)^2 = c^2 x (1 - x) / n."""
    lower, upper = sorted(np.roots([1 + c * c / n, -2 * share - c * c / n, share**2]).real)
    return {"lower": lower, "upper": upper}


def padded(estimate, v, size, c, low=0, high=1):
    x, width = (estimate - low) / (high - low), high - low
    ends = score(x, (x * (1 - x) + 1 / (4 * size)) / (v / width**2 + 1 / (4 * size**2)), c)
    return {name: low + width * end for name, end in ends.items()}


def logit(estimate, margin):
    ends = special.expit(special.logit(estimate) + np.array([-1, 1]) * margin / estimate / (1 - estimate))
    return dict(zip(NONE, ends, strict=True))


def from_zero(d, se, u, units, level, unseen=None):
    """With `unseen`, the units must be rows of equal weight."""
    z = critical(level, math.inf)
    reach = 0 if unseen is None else unseen * z * z / (len(u) + z * z)
    if d == 0 or se == 0:
        return NONE if unseen is None else {"lower": max(0, d - reach), "upper": d + reach}
    m, h = margin(se, u, units, level), z * np.sum(u**3) / (2 * (u @ u) ** 1.5)
    far = max(d * math.exp(m / d), d + m * (math.hypot(1, h) + h), reach)
    return {"lower": max(0, min(d * math.exp(-m / d), d - m * (math.hypot(1, h) - h))), "upper": far}


def paired(estimate, v, df, level):
    if v == 0:
        return NONE | {"p_value": None}
    half, p = critical(level, df) * math.sqrt(v), 2 * stats.t.sf(abs(estimate) / math.sqrt(v), df)
    return {"lower": estimate - half, "upper": estimate + half, "p_value": p}
