"""Survival. `censoring` is the `(time, event, weight)` of a training set.

`chances` holds each row's chance of being uncensored just before its own time, and at the horizon.
"""

from decimal import Decimal

import numpy as np

from definitions.shared import mean, quantile_bins, ratio, se_of_mean, wins, with_uncertainty


def uncensored(time, event, w):
    """G, as a function of a time and of whether to read it just before that time."""
    cuts = np.unique(time[event == 0])
    later = np.array([w[time > u].sum() for u in cuts])
    steps = later / (later + np.array([w[(time == u) & (event == 0)].sum() for u in cuts]))
    return lambda t, before: steps[cuts < t if before else cuts <= t].prod()


def riskier(x, predicts):
    return wins(x) if predicts == "risk" else wins(x).T


def horizon(time, event, w, at, cause=1, censoring=None, convention="standard", chances=None):
    """Which rows are cases, and each row's censoring weight; None where G is 0."""
    if chances is not None:
        known = (time > at) | (event > 0) | ((time == at) & (time >= time.max(initial=0)))
        chance = np.where(known, np.where(time > at, chances[1], chances[0]), np.inf)
        return (time <= at) & (event == cause), 1 / chance if (time >= at).any() else None
    curve, standard = uncensored(*(censoring or (time, event, w))), convention == "standard"
    cut = standard and not (time > at).any()
    case, last = (time <= at) & (event == cause), curve(at, cut)
    if not len(w) or last == 0:
        return case, None
    weights = np.zeros(len(w))
    for i, (t, e) in enumerate(zip(time, event, strict=True)):
        if t <= at and e:
            weights[i] = 1 / curve(t, standard)
        elif t > at or (cut and t == at):
            weights[i] = 1 / last
    return case, weights


def se_with_censoring(h, time, event, at):
    influence = h.copy()
    for u in np.unique(time[(event == 0) & (time <= at)]):
        censored, at_risk = (time == u) & (event == 0), time >= u
        influence += (censored - at_risk * censored.sum() / at_risk.sum()) * h[time > u].sum() / at_risk.sum()
    return se_of_mean(influence)


def risk(p, predicts):
    return p.astype(float) if predicts == "risk" else 1 - p.astype(float)


def brier_at(p, time, event, *, w, at, predicts, ci=None, versus=None, **options):
    case, weights = horizon(time, event, w, at, **options)

    def fit(p):
        if weights is None:
            return None, None
        h = weights * (case - risk(p, predicts)) ** 2
        return mean(h, w), h

    return with_uncertainty(fit, lambda h: se_with_censoring(h, time, event, at), p, ci, versus)


def auc_at(x, time, event, *, w, at, predicts="risk", ci=None, versus=None, **options):
    case, weights = horizon(time, event, w, at, **options)
    a, b = (w * side * (0 if weights is None else weights) for side in (case, ~case))
    pairs = np.outer(a, b)

    def fit(x):
        if not pairs.any():
            return None, None
        estimate = (pairs * riskier(x, predicts)).sum() / pairs.sum()
        excess = pairs * (riskier(x, predicts) - estimate) / pairs.sum()
        return estimate, len(w) * (excess.sum(0) + excess.sum(1))

    enough = min(np.count_nonzero(a), np.count_nonzero(b)) > 1
    return with_uncertainty(
        fit, lambda h: se_with_censoring(h, time, event, at) if enough else None, x, ci, versus
    )


def at_position(options, k):
    """The options for one of a curve's times."""
    if "chances" not in options:
        return options
    own, at_times = options["chances"]
    return options | {"chances": (own, at_times[:, k])}


def integrated_brier(p, time, event, *, times, **options):
    scores = [brier_at(p[:, k], time, event, at=at, **at_position(options, k)) for k, at in enumerate(times)]
    return None if None in scores else np.trapezoid(scores, times) / (times[-1] - times[0])


def incidence(time, event, w, at, cause=1):
    """Aalen-Johansen, which for one cause is 1 - Kaplan-Meier."""
    alive, total = 1.0, 0.0
    for u in np.unique(time[time <= at]):
        at_risk = w[time >= u].sum()
        total += alive * w[(time == u) & (event == cause)].sum() / at_risk
        alive *= w[(time > u) | ((time == u) & (event == 0))].sum() / at_risk
    return total if alive == 0 or (time >= at).any() else None


def scaled_brier_at(p, time, event, *, w, at, predicts, cause=1, **options):
    case, weights = horizon(time, event, w, at, cause, **options)
    overall = incidence(time, event, w, at, cause)
    if weights is None or overall is None or not case.any() or not weights[~case].any():
        return None
    return 1 - mean(weights * (case - risk(p, predicts)) ** 2, w) / mean(weights * (case - overall) ** 2, w)


def oe_ratio_at(p, time, event, *, w, at, predicts, cause=1):
    return ratio(incidence(time, event, w, at, cause), mean(risk(p, predicts), w))


def net_benefit_at(p, time, event, *, w, at, threshold, predicts, cause=1):
    treated = p >= threshold if predicts == "risk" else p <= float(1 - Decimal(str(threshold)))
    if not treated.any():
        return 0 if len(w) else None
    r = incidence(time[treated], event[treated], w[treated], at, cause)
    return None if r is None else mean(treated, w) * (r - (1 - r) * threshold / (1 - threshold))


def calibration_curve_at(p, time, event, *, w, at, predicts, bins=10, cause=1):
    index = quantile_bins(risk(p, predicts), w, bins)
    return [
        {
            "predicted": mean(risk(p, predicts), w * rows),
            "observed": incidence(time[rows], event[rows], w[rows], at, cause),
            "n": w[rows].sum(),
        }
        for rows in (index == k for k in np.unique(index))
    ] or None


def course(time, event, w, cause, entry):
    """The time, survival, incidence and weight at risk, at each distinct time."""
    alive, total = 1.0, 0.0
    for u in np.unique(time):
        at_risk = (time >= u) & (True if entry is None else entry < u)
        total += alive * w[(time == u) & (event == cause)].sum() / w[at_risk].sum()
        alive *= w[at_risk & ((time > u) | (event == 0))].sum() / w[at_risk].sum()
        yield {"time": float(u), "survival": alive, "incidence": total, "at_risk": w[at_risk].sum()}


def curve_or_point(name, start, time, event, w, cause, at, entry):
    steps = [
        {key: step[key] for key in ("time", name, "at_risk")} for step in course(time, event, w, cause, entry)
    ]
    if at is None or not steps:
        return steps or None
    known = time.max() >= at or event[time == time.max()].all()
    return [start, *(step[name] for step in steps if step["time"] <= at)][-1] if known else None


def kaplan_meier(time, event, *, w, at=None, entry=None):
    return curve_or_point("survival", 1.0, time, event, w, 1, at, entry)


def cumulative_incidence(time, event, *, w, cause, at=None, entry=None):
    return curve_or_point("incidence", 0.0, time, event, w, cause, at, entry)
