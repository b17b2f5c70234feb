"""Smooth calibration and operating points."""

import math
from fractions import Fraction

import numpy as np

from definitions.shared import wilson, z

# Weights that come from a division, as censoring weights do, are equal only up to rounding.
SLACK = 1e-12


def knots(p):
    """The predictions nearest to 101 evenly spaced points, and the lower of two equally near."""
    values = np.unique(p)
    distances = np.abs(values - np.linspace(values[0], values[-1], 101)[:-1, None])
    nearest = distances <= distances.min(axis=1, keepdims=True) + SLACK * np.ptp(values)
    return np.unique([*values[nearest.argmax(axis=1)], values[-1]])


def local_fit(point, p, y, w, span, ci):
    distance = np.abs(p - point)
    order = np.argsort(distance)
    enough = np.cumsum(w[order]) > (span + SLACK) * w.sum() - w.min()
    radius = distance[order][enough.argmax()]
    near = w * ((1 - np.minimum(distance / radius, 1) ** 3) ** 3 if radius else distance == 0)
    sloped = math.sqrt(np.cov(p, aweights=near, ddof=0)) > 0.001 * np.ptp(p) > 0
    design = np.vander(p - point, 1 + sloped, increasing=True)
    solver = np.linalg.inv(design.T * near @ design) @ design.T * near
    observed = float(np.clip(solver[0] @ y, 0, 1))
    if ci is None:
        return {"predicted": point, "observed": observed}
    residuals = y - np.clip(design @ (solver @ y), 0, 1)
    margin, size = z(ci) * np.linalg.norm(solver[0] * residuals), 1 / np.sum(solver[0] ** 2)
    score = wilson(observed * size, size, ci)
    lower, upper = min(score["lower"], observed - margin), max(score["upper"], observed + margin)
    return {"predicted": point, "observed": observed, "lower": max(lower, 0), "upper": min(upper, 1)}


def smooth_calibration_curve(p, y, *, w, positive=1, span=None, ci=None):
    p, y = p.astype(float), (y == positive).astype(float)
    span = span or 2 / 3 * math.sqrt(500 / max(500, min(y.sum(), (1 - y).sum())))
    return [local_fit(point, p, y, w, span, ci) for point in knots(p)] if len(p) else None


def ici(p, y, *, w, summary="mean", **options):
    if not len(p):
        return None
    curve = smooth_calibration_curve(p, y, w=w, **options)
    gaps = np.abs(np.interp(p, *zip(*(point.values() for point in curve), strict=True)) - p)
    if summary in ("mean", "max"):
        return np.average(gaps, weights=w) if summary == "mean" else gaps.max()
    # The lightest row counts as one, so that with whole multiples of it this is np.quantile of repeated rows.
    order = np.argsort(gaps)
    edges = np.cumsum([0, *w[order] / w.min()])
    start = {"median": 0.5, "p90": 0.9}[summary] * (edges[-1] - 1)
    return np.diff(np.clip(edges, start, start + 1)) @ gaps[order]


def cells_at(selected, case, w):
    members = (selected & case, selected & ~case, ~selected & case, ~selected & ~case)
    return {name: math.fsum(w[each]) for name, each in zip(("tp", "fp", "fn", "tn"), members, strict=True)}


def confusion_curve(x, y, *, w, positive=1, thresholds=None):
    cuts = np.unique(x)[::-1].tolist() if thresholds is None else thresholds
    return [{"threshold": cut} | cells_at(x >= cut, y == positive, w) for cut in cuts] if len(x) else None


def operating_point(x, y, *, w, positive=1, **criterion):
    return operating_point_censored(x, y == positive, w=w, sampled=w, **criterion)


def operating_point_censored(x, case, *, w, sampled, maximize=None, costs=None, **target):
    names = ["threshold", "sensitivity", "specificity", "ppv", "npv", "selection_rate", "f1", "lift"]
    points = []
    for cut in np.unique(x[w > 0])[::-1].tolist() if w[case].any() and w[~case].any() else []:
        tp, fp, fn, tn = map(Fraction, cells_at(x >= cut, case, w).values())
        total, ppv = tp + fp + fn + tn, tp / (tp + fp)
        rates = [tp / (tp + fn), tn / (tn + fp), ppv, tn / (tn + fn) if tn + fn else None]
        rates += [
            sampled[x >= cut].sum() / sampled.sum(),
            2 * tp / (2 * tp + fp + fn),
            ppv * total / (tp + fn),
        ]
        point = dict(zip(names, [cut, *rates], strict=True))
        point["youden"] = point["sensitivity"] + point["specificity"]
        points.append(point | {"savings": costs and -(costs[0] * fp + costs[1] * fn) / total})
    if "top" in target:
        qualified = [point for point in points if point["selection_rate"] <= target["top"] + SLACK][::-1]
    elif target:
        ((rate, least),) = target.items()
        qualified = [point for point in points if point[rate] >= least - SLACK]
        qualified = qualified if rate == "sensitivity" else qualified[::-1]
    else:
        aim = maximize or "savings"
        best = max((point[aim] for point in points), default=None)
        qualified = [point for point in points if point[aim] >= best - SLACK]
    if not qualified:
        return dict.fromkeys(names)
    chosen, rates = qualified[0], ("sensitivity", "specificity")
    if "top" not in target:
        as_good = [point for point in points if all(point[rate] >= chosen[rate] for rate in rates)]
        chosen = max(as_good, key=lambda point: point["youden"])
    return {name: chosen[name] for name in names}


def selected(x, setting, share):
    """How much of each row is selected, from the highest score down to a share of the `setting` weight."""
    part, left, slack = np.zeros(len(x)), share * setting.sum(), SLACK * setting.sum()
    for score in np.unique(x[x >= x[setting > 0].min()])[::-1]:
        tie = setting[x == score].sum()
        part[x == score] = 1 if tie <= left + slack else max(0, left) / tie
        if (left := left - tie) < -slack:
            break
    return part


def sensitivity_at_specificity(x, y, *, w, specificity, positive=1):
    case = y == positive
    if case.all() or not case.any():
        return None
    return np.average(selected(x, w * ~case, 1 - specificity), weights=w * case)


def specificity_at_sensitivity(x, y, *, w, sensitivity, positive=1):
    return sensitivity_at_specificity(-x.astype(float), y != positive, w=w, specificity=sensitivity)


def ppv_at_top(x, y, *, w, top, positive=1):
    return ppv_at_top_censored(x, y == positive, w=w, sampled=w, top=top)


def ppv_at_top_censored(x, case, *, w, sampled, top):
    chosen = w * selected(x, sampled, top) if len(x) else w
    return np.average(case, weights=chosen) if chosen.any() else None
