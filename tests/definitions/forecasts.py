"""Any score, probabilistic forecasts, and gains."""

import numpy as np

from definitions import shared


def mean(x, *, w, bounds=None):
    return shared.mean(x.astype(float), w)


def coverage(ends, y, *, w, ci=None):
    inside = np.array([lower <= value <= upper for (lower, upper), value in zip(ends, y, strict=True)])
    return shared.wilson(np.sum(w * inside), w.sum(), ci)


def interval_width(ends, *, w):
    return shared.mean(np.array([upper - lower for lower, upper in ends]), w)


def interval_score(ends, y, *, w, level):
    def score(lower, upper, value):
        return upper - lower + 2 / (1 - level) * (max(lower - value, 0) + max(value - upper, 0))

    return shared.mean(np.array([score(*pair, value) for pair, value in zip(ends, y, strict=True)]), w)


def crps(lists, y, *, w, quantiles=None):
    def score(x, value):
        if quantiles is not None:
            return 2 * np.mean(((value < x) - np.array(quantiles)) * (x - value))
        return np.abs(x - value).mean() - np.abs(x[:, None] - x).mean() / 2

    return shared.mean(np.array([score(np.array(x), value) for x, value in zip(lists, y, strict=True)]), w)


def gains_curve(x, y, *, w, bins=10, positive=None):
    amount = w * (y if positive is None else y == positive)
    if not amount.sum():
        return None
    above, tied = (x[:, None] < x) @ w, (x[:, None] == x) @ w
    points = []
    for share in np.arange(1, bins + 1) / bins:
        captured = amount @ np.clip((share * w.sum() - above) / tied, 0, 1) / amount.sum()
        points.append({"share": share, "captured": captured, "lift": captured / share})
    return points
