"""The metrics of predicted survival curves, and the slope of a Cox fit."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from definitions.concordance import comparable
from definitions.shared import normal, with_uncertainty
from definitions.survival import at_position, auc_at, incidence, riskier


def antolini_c(curves, time, event, *, w, times, predicts, tau=None, ci=None, versus=None):
    pairs = sum(comparable(time, event, tau)) * np.outer(w, w)
    steps = [max([0, *(k for k, at in enumerate(times) if at <= t)]) for t in time]

    def fit(curves):
        if not pairs.any():
            return None, None
        score = np.array([riskier(curves[:, step], predicts)[row] for row, step in enumerate(steps)])
        c = (pairs * score).sum() / pairs.sum()
        excess = pairs * (score - c) / pairs.sum()
        return c, excess.sum(0) + excess.sum(1)

    enough = np.count_nonzero(pairs.sum(0) + pairs.sum(1)) > 2
    return with_uncertainty(fit, lambda parts: np.linalg.norm(parts) if enough else None, curves, ci, versus)


def integrated_auc(curves, time, event, *, w, times, cause=1, **options):
    areas, rises, before, risk = [], [], -1, 0
    for k, at in enumerate(times):
        if ((event == cause) & (time > before) & (time <= at)).any():
            area = auc_at(curves[:, k], time, event, w=w, at=at, cause=cause, **at_position(options, k))
            by_then = incidence(time, event, w, at, cause)
            if area is None or by_then is None:
                return None
            areas, rises, risk = [*areas, area], [*rises, by_then - risk], by_then
        before = at
    return np.average(areas, weights=rises) if areas else None


def cox_slope(prediction, time, event, *, w, predicts, tau=None, ci=None):
    x = prediction.astype(float)
    if predicts != "score":
        if ((x == 0) | (x == 1)).any():
            return normal(None, None, ci)
        x = np.log(-np.log(x if predicts == "survival" else 1 - x))
    died = (event == 1) & (time <= (np.inf if tau is None else tau))
    at_risk, gap = time >= time[died, None], x[died, None] - x
    if not ((gap[at_risk] > 0).any() and (gap[at_risk] < 0).any()):
        return normal(None, None, ci)

    def mean(values, slope):
        """For each event, over its risk set, weighted by the hazards."""
        return (softmax(np.where(at_risk, np.log(w) - slope * gap, -np.inf), axis=1) * values).sum(axis=1)

    def score(slope):
        return w[died] @ mean(gap, slope)

    limit = 1 / np.ptp(x)
    while score(limit) > 0 or score(-limit) < 0:
        limit *= 2
    slope = brentq(score, -limit, limit, xtol=1e-15 * limit)
    return normal(slope, (w[died] @ mean((gap - mean(gap, slope)[:, None]) ** 2, slope)) ** -0.5, ci)
