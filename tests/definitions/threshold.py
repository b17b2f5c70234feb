"""Classification at a threshold, and of predicted labels."""

import math

import numpy as np

from definitions.shared import ratio, wilson


def flagged(x, threshold=None, positive=1):
    # NumPy compares an array with a Python float in the array's own precision.
    if threshold is not None:
        return x >= threshold
    return x >= 0.5 if x.dtype.kind == "f" else x == positive


def cells(x, y, w, threshold=None, positive=1):
    said, true = flagged(x, threshold, positive), y == positive
    return [w[rows].sum() for rows in (said & true, said & ~true, ~said & true, ~said & ~true)]


def table(x, y, w, multiclass=True, classes=None, **cut):
    """The weight of each true class (rows) and predicted class (columns)."""
    if not multiclass and classes is None:
        tp, fp, fn, tn = cells(x, y, w, **cut)
        return np.array([[tp, fn], [fp, tn]])
    x = np.array(classes)[x.argmax(1)] if x.ndim == 2 else x
    classes = classes or sorted({*x, *y})
    totals = [w[(y == true) & (x == said)].sum() for true in classes for said in classes]
    return np.reshape(totals, (len(classes), len(classes)))


def averaged(fraction, x, y, w, average, classes=None):
    counts = table(x, y, w, classes=classes)
    if not len(w):
        return None
    seen = counts.sum(0) + counts.sum(1) > 0
    counts = counts[seen][:, seen]
    tp = np.diag(counts)
    top, bottom = fraction(tp, counts.sum(0) - tp, counts.sum(1) - tp, None)
    if average == "micro":
        return top.sum() / bottom.sum()
    rates = [ratio(a, b) or 0 for a, b in zip(top, bottom, strict=True)]
    return np.average(rates, weights=counts.sum(1) if average == "weighted" else None)


def proportion(fraction):
    def twin(x, y, *, w, ci=None, average=None, **cut):
        if average:
            return averaged(fraction, x, y, w, average, **cut)
        return wilson(*fraction(*cells(x, y, w, **cut)), ci)

    return twin


sensitivity = recall = proportion(lambda tp, fp, fn, tn: (tp, tp + fn))
ppv = precision = proportion(lambda tp, fp, fn, tn: (tp, tp + fp))
specificity = proportion(lambda tp, fp, fn, tn: (tn, tn + fp))
npv = proportion(lambda tp, fp, fn, tn: (tn, tn + fn))
fpr = proportion(lambda tp, fp, fn, tn: (fp, fp + tn))
false_discovery_rate = proportion(lambda tp, fp, fn, tn: (fp, fp + tp))
false_omission_rate = proportion(lambda tp, fp, fn, tn: (fn, fn + tn))
prevalence = proportion(lambda tp, fp, fn, tn: (tp + fn, tp + fp + fn + tn))
fnr = proportion(lambda tp, fp, fn, tn: (fn, fn + tp))
jaccard = proportion(lambda tp, fp, fn, tn: (tp, tp + fp + fn))


def selection_rate(x, y=None, *, w, ci=None, **cut):
    return wilson(w[flagged(x, **cut)].sum(), w.sum(), ci)


def confusion_matrix(x, y, *, w, **cut):
    return dict(zip(("tp", "fp", "fn", "tn"), cells(x, y, w, **cut), strict=True))


def accuracy(x, y, *, w, multiclass=False, ci=None, **cut):
    counts = table(x, y, w, multiclass, **cut)
    return wilson(np.trace(counts), counts.sum(), ci)


def fbeta(x, y, *, w, beta, **options):
    b = beta**2
    return proportion(lambda tp, fp, fn, tn: ((1 + b) * tp, (1 + b) * tp + b * fn + fp))(x, y, w=w, **options)


def f1(x, y, *, w, **options):
    return fbeta(x, y, w=w, beta=1, **options)


def balanced_accuracy(x, y, *, w, multiclass=False, **cut):
    counts = table(x, y, w, multiclass, **cut)
    rates = [row[k] / row.sum() for k, row in enumerate(counts) if row.sum()]
    return np.mean(rates) if len(rates) >= (1 if multiclass or "classes" in cut else 2) else None


def mcc(x, y, *, w, multiclass=False, **cut):
    counts = table(x, y, w, multiclass, **cut)
    n, true, said = counts.sum(), counts.sum(1), counts.sum(0)
    if min(np.count_nonzero(true), np.count_nonzero(said)) < 2:
        return None
    return (n * np.trace(counts) - true @ said) / math.sqrt((n * n - true @ true) * (n * n - said @ said))


def cohen_kappa(x, y, *, w, multiclass=False, **cut):
    counts = table(x, y, w, multiclass, **cut)
    if np.count_nonzero(counts.sum(0) + counts.sum(1)) < 2:
        return None
    chance = counts.sum(0) @ counts.sum(1) / counts.sum() ** 2
    return (np.trace(counts) / counts.sum() - chance) / (1 - chance)


def lr_positive(x, y, **options):
    return ratio(sensitivity(x, y, **options), fpr(x, y, **options))


def lr_negative(x, y, **options):
    return ratio(fnr(x, y, **options), specificity(x, y, **options))


def net_benefit(x, y, *, w, threshold, positive=1):
    gain = np.where(y == positive, 1, -np.float64(threshold) / (1 - np.float64(threshold)))
    return ratio(np.sum(w * (x >= threshold) * gain), w.sum())


def from_confusion(x, y, *, w, function, bounds=None, **cut):
    with np.errstate(all="ignore"):
        value = function(*np.array(cells(x, y, w, **cut)) / w.sum())
    return value if np.isfinite(value) else None
