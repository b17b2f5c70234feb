"""Classification by scores and probabilities."""

import math
from itertools import pairwise, permutations

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from definitions import threshold as at_threshold
from definitions.shared import (
    mean,
    mean_of_losses,
    normal,
    of_influences,
    quantile_bins,
    ratio,
    se_of_mean,
    uniform_bins,
    wilson,
    wins,
    with_uncertainty,
)


def area(x, case, w):
    return ratio((w * case) @ wins(x) @ (w * ~case), w[case].sum() * w[~case].sum())


def auc(x, y, *, w, positive=1, classes=None, average=None, ci=None, versus=None):
    if classes:
        return multiclass_auc(x, y, w, classes, average)
    case = y == positive

    def delong(pairs):
        if min(pairs.shape) < 2:
            return None
        return math.hypot(se_of_mean(pairs.mean(0)), se_of_mean(pairs.mean(1)))

    return with_uncertainty(lambda x: (area(x, case, w), wins(x)[case][:, ~case]), delong, x, ci, versus)


def multiclass_auc(x, y, w, classes, average, area=area):
    present = {label: x[:, k] for k, label in enumerate(classes) if (y == label).any()}
    needed = {"macro": classes, "macro_seen": [classes[k] for k in x.argmax(1)]}.get(average, [])
    if len(present) < 2 or set(needed) - set(present):
        return None
    if average == "hand_till":
        return np.mean(
            [area(present[a], y == a, w * np.isin(y, [a, b])) for a, b in permutations(present, 2)]
        )
    shares = [w[y == label].sum() for label in present] if average == "weighted" else None
    return np.average([area(p, y == label, w) for label, p in present.items()], weights=shares)


def gini(x, y, **options):
    value = auc(x, y, **options)
    return None if value is None else 2 * value - 1


def roc_curve(x, y, *, w, positive=1):
    case = y == positive
    if case.all() or not case.any():
        return None
    return [{"threshold": math.inf, "fpr": 0, "tpr": 0}] + [
        {"threshold": float(cut), "fpr": mean(x >= cut, w * ~case), "tpr": mean(x >= cut, w * case)}
        for cut in np.unique(x)[::-1]
    ]


def partial_auc(x, y, *, max_fpr, standardize=True, **options):
    if not (curve := roc_curve(x, y, **options)):
        return None
    total = 0
    for a, b in pairwise(curve):
        width = min(b["fpr"], max_fpr) - a["fpr"]
        if width > 0:
            total += width * (a["tpr"] + (b["tpr"] - a["tpr"]) / (b["fpr"] - a["fpr"]) * width / 2)
    chance = max_fpr**2 / 2
    return (1 + (total - chance) / (max_fpr - chance)) / 2 if standardize else total


def ks(x, y, **options):
    curve = roc_curve(x, y, **options)
    return curve and max(abs(point["tpr"] - point["fpr"]) for point in curve)


def pr_curve(x, y, *, w, positive=1):
    case = y == positive
    if not case.any():
        return None
    return [
        {"threshold": float(cut), "recall": mean(x >= cut, w * case), "precision": mean(case, w * (x >= cut))}
        for cut in np.unique(x)[::-1]
    ]


def average_precision(x, y, *, w, positive=1, classes=None, average=None):
    if classes is not None:
        return multiclass_auc(x, y, w, classes, average, lambda x, case, w: average_precision(x, case, w=w))
    case = y == positive
    return mean(np.array([mean(case, w * (x >= cut)) for cut in x[case]]), w[case])


def one_hot(y, classes):
    return np.array([y == label for label in classes]).T


def brier(p, y, *, w, positive=1, classes=None, ci=None, versus=None):
    if classes:
        return mean_of_losses(
            lambda p: ((p.astype(float) - one_hot(y, classes)) ** 2).sum(1), p, w, ci, versus, 2
        )
    return mean_of_losses(lambda p: (p.astype(float) - (y == positive)) ** 2, p, w, ci, versus, 1)


def scaled_brier(p, y, *, w, positive=1):
    case = y == positive
    if case.all() or not case.any():
        return None
    return 1 - brier(p, case, w=w) / (mean(case, w) * mean(~case, w))


def log_loss(p, y, *, w, eps=2**-52, positive=1, classes=None, ci=None):
    p = p.astype(float)
    given = p[one_hot(y, classes)] if classes else np.where(y == positive, p, 1 - p)
    return mean_of_losses(
        lambda p: -np.log(np.clip(p, eps, 1 - eps)), given, w, ci, unseen=math.log(len(w) or 1)
    )


def oe_ratio(p, y, *, w, positive=1, ci=None):
    p, case = p.astype(float), y == positive
    estimate = ratio(w @ case, w @ p)
    if ci is None or estimate is None or case.all():
        return normal(estimate, None, ci)
    found = of_influences(estimate, (case - estimate * p) / p.sum(), ci, unseen=1 / p.mean())
    return found if case.any() else found | {"se": None}


def calibration_curve(p, y, *, w, bins=10, strategy="quantile", positive=1, ci=None):
    index = quantile_bins(p, w, bins) if strategy == "quantile" else uniform_bins(p, bins)
    members = [w * (index == k) for k in np.unique(index)]
    points = [{"predicted": mean(p, v), "observed": mean(y == positive, v), "n": v.sum()} for v in members]
    for point, v in zip(points, members, strict=True) if ci else ():
        share, size = point["observed"], v.sum() ** 2 / (v @ v)
        variance = np.sum((v * ((y == positive) - share) / v.sum()) ** 2)
        if variance > 1e-30:
            size = min(size, share * (1 - share) / variance)
        point |= {end: wilson(share * size, size, ci)[end] for end in ("lower", "upper")}
    return points or None


def ece(p, y, *, w, **options):
    curve = calibration_curve(p, y, w=w, strategy="uniform", **options)
    return (
        curve and sum(point["n"] * abs(point["observed"] - point["predicted"]) for point in curve) / w.sum()
    )


def decision_curve(p, y, *, w, thresholds, positive=1):
    if not len(w):
        return None
    return [
        {
            "threshold": t,
            "net_benefit": at_threshold.net_benefit(p, y, w=w, threshold=t, positive=positive),
            "treat_all": mean(np.where(y == positive, 1, -t / (1 - t)), w),
        }
        for t in thresholds
    ]


def root(decreasing):
    """Where a decreasing function is 0. The score equations of a logistic fit are such functions."""
    reach = 1.0
    while not decreasing(-reach) > 0 > decreasing(reach):
        reach *= 4
        assert reach < 1e30
    return brentq(decreasing, -reach, reach, xtol=1e-14, rtol=1e-14, maxiter=500)


def residuals(case, eta):
    return np.where(case, expit(-eta), -expit(eta))


def best_shift(offset, case, w):
    return root(lambda a: w @ residuals(case, a + offset))


def can_fit(p, case):
    return case.any() and not case.all() and p.min() > 0 and p.max() < 1


def calibration_intercept(p, y, *, w, positive=1, eps=0, ci=None):
    p, case = np.clip(p.astype(float), eps, 1 - eps), y == positive
    if not can_fit(p, case):
        return normal(None, None, ci)
    x = logit(p.astype(float))
    a = best_shift(x, case, w)
    return normal(a, (w @ (expit(a + x) * expit(-a - x))) ** -0.5, ci)


def calibration_slope(p, y, *, w, positive=1, eps=0, ci=None):
    p, case = np.clip(p.astype(float), eps, 1 - eps), y == positive
    if not can_fit(p, case) or p[case].min() >= p[~case].max() or p[case].max() <= p[~case].min():
        return normal(None, None, ci)
    x = logit(p.astype(float))
    x -= x.mean()

    def fitted(b):
        return best_shift(b * x, case, w) + b * x

    b = root(lambda b: (w * x) @ residuals(case, fitted(b)))
    information = w * expit(fitted(b)) * expit(-fitted(b))
    return normal(b, (information @ (x - mean(x, information)) ** 2) ** -0.5, ci)
