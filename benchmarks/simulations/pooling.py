"""Simulate the coverage of `pool`'s intervals, and the false positives of `compare_folds`.

    python -m benchmarks.simulations.pooling

Every figure comes from seeded rows that go through a report, with each repetition as one of its groups.
"""

import numpy as np
import polars as pl
from scipy import special, stats

import polars_metrics as pm
from benchmarks.workloads import table

REPETITIONS = 1000
CENTRES, CENTRE_ROWS = (3, 5, 10, 20), (200, 400)
IMPUTATIONS, PATIENTS = (5, 20), 300
DESIGNS, LEARNING_ROWS = ((1, 5), (1, 10), (10, 5), (10, 10)), 200


def covers(result, truth, prefix=""):
    """The share of the repetitions whose interval holds the truth. One without an interval is a miss."""
    hits = (result[f"{prefix}lower"] <= truth) & (result[f"{prefix}upper"] >= truth)
    return f"{100 * hits.fill_null(False).mean():.1f}"


def binormal(rng, effect):
    """Scores whose AUC is `expit(effect)`."""
    y = rng.random(effect.size) < 0.3
    return y, rng.normal(y * np.sqrt(2) * special.ndtri(special.expit(effect)))


def miscalibrated(rng, effect):
    """Risks whose O/E ratio is `exp(effect)`."""
    risk = rng.uniform(0.05, 0.4, effect.size)
    return rng.random(effect.size) < risk * np.exp(effect), risk


def overfitted(rng, effect):
    """Risks whose calibration slope is `effect`."""
    logit = rng.normal(-0.8, 1.2, effect.size)
    return rng.random(effect.size) < special.expit(effect * logit), special.expit(logit)


# Each metric's rows, the mean and SD of its centres' true values on the pooling scale, and the way back.
VARYING = {
    "auc": (binormal, 1.1, 0.25, special.expit),
    "oe_ratio": (miscalibrated, 0.0, 0.2, np.exp),
    "calibration_slope": (overfitted, 0.9, 0.2, np.asarray),
}


def centres(metric, k):
    draw, mean, sd, back = VARYING[metric]
    rng = np.random.default_rng(k)
    reports = []
    for centre in range(k):
        repetition = np.repeat(np.arange(REPETITIONS), rng.integers(*CENTRE_ROWS, REPETITIONS, endpoint=True))
        y, p = draw(rng, rng.normal(mean, sd, REPETITIONS)[repetition])
        rows = pl.DataFrame({"repetition": repetition, "centre": centre, "y": y, "p": p})
        by = ["repetition", "centre"]
        reports.append(pm.classification_report(rows, "p", "y", by=by, metrics=metric, ci=0.95))
    pooled = pm.pool(pl.concat(reports), across="centre")
    new_centre = pl.Series(back(rng.normal(mean, sd, REPETITIONS)))
    return covers(pooled, float(back(mean))), covers(pooled, new_centre, "prediction_")


def small_centres():
    """Nearly as many small, identical centres as `pool` takes. The truth is the metric of all rows."""
    rng, k, size = np.random.default_rng(0), 12, 100
    repetition, centre, _ = np.indices((REPETITIONS, k, size)).reshape(3, -1)
    x = rng.normal(-0.8, 1, centre.size)
    y, risk = rng.random(x.size) < special.expit(x), special.expit(x)
    rows = pl.DataFrame({"repetition": repetition, "centre": centre, "p": risk, "y": y})
    binary = ["auc", "average_precision", "brier", "oe_ratio", "calibration_slope"]
    separated = rows.with_columns(p=rng.normal(2.9 * y))
    amounts = rows.with_columns(p=x, y=x + rng.standard_t(5, x.size))
    designs = {
        "": (pm.classification_report, rows, binary),
        " of 0.98": (pm.classification_report, separated, ["auc"]),
        ", t errors": (
            pm.regression_report,
            amounts,
            ["mse", "r2"],
        ),
    }
    for name, (report, frame, metrics) in designs.items():
        by_centre = report(frame, "p", "y", by=["repetition", "centre"], metrics=metrics, ci=0.95)
        pooled = pm.pool(by_centre, across="centre")
        for metric, truth in report(frame, "p", "y", metrics=metrics)["metric", "estimate"].rows():
            yield metric + name, covers(pooled.filter(metric=metric), truth)


def imputations(m):
    """A score with unit variance in each class is missing for 30%, and is drawn from its posterior."""
    rng, shape, gap = np.random.default_rng(m), (REPETITIONS, PATIENTS), 1.0
    y, seen = rng.random(shape) < 0.3, rng.random(shape) > 0.3
    score, repetition = rng.normal(y * gap), np.repeat(np.arange(REPETITIONS), PATIENTS)
    reports = []
    for imputation in range(m):
        means = []
        for known in (seen & ~y, seen & y):
            n = known.sum(axis=1, keepdims=True)
            means.append(rng.normal((score * known).sum(axis=1, keepdims=True) / n, n**-0.5))
        filled = np.where(seen, score, rng.normal(np.where(y, means[1], means[0])))
        rows = pl.DataFrame({"repetition": repetition, "m": imputation, "y": y.ravel(), "p": filled.ravel()})
        options = {"by": ["repetition", "m"], "metrics": ["auc", "sensitivity"], "threshold": 0.5, "ci": 0.95}
        reports.append(pm.classification_report(rows, "p", "y", **options))
    pooled = pm.pool(pl.concat(reports), across="m", method="rubin")
    truths = {"auc": special.ndtr(gap / np.sqrt(2)), "sensitivity": special.ndtr(gap - 0.5)}
    return [covers(pooled.filter(metric=metric), truth) for metric, truth in truths.items()]


def cross_validation(repeats, folds):
    """Two least-squares fits, each on its own five features, which are equally good."""
    rng, size = np.random.default_rng(repeats * folds), LEARNING_ROWS // folds
    features = {model: rng.normal(size=(REPETITIONS, LEARNING_ROWS, 5)) for model in "ab"}
    y = 0.3 * sum(x.sum(axis=2) for x in features.values()) + rng.normal(size=(REPETITIONS, LEARNING_ROWS))
    reports = []
    for repeat in range(repeats):
        for fold, test in enumerate(rng.permutation(LEARNING_ROWS).reshape(folds, size)):
            train = np.setdiff1d(np.arange(LEARNING_ROWS), test)
            rows = {"repetition": np.repeat(np.arange(REPETITIONS), size), "y": y[:, test].ravel()}
            for model, x in features.items():
                known = x[:, train]
                fit = np.linalg.solve(known.mT @ known, known.mT @ y[:, train, None])
                rows[model] = (x[:, test] @ fit).ravel()
            rows = pl.DataFrame(rows | {"split": repeat * folds + fold})
            reports.append(
                pm.regression_report(rows, ["a", "b"], "y", by=["repetition", "split"], metrics="mse")
            )
    report = pl.concat(reports)
    corrected = pm.compare_folds(report, across="split", versus="b", folds=folds)["delta_p_value"].to_numpy()
    a, b = (report.filter(model=model)["estimate"].to_numpy().reshape(-1, REPETITIONS) for model in "ab")
    return [f"{100 * np.mean(p < 0.05):.1f}" for p in (corrected, stats.ttest_rel(a, b).pvalue)]


def main():
    table(
        "Coverage over centres, in percent: 95% interval / 95% prediction interval",
        ("metric", *(f"{k} centres" for k in CENTRES)),
        ((metric, *(" / ".join(centres(metric, k)) for k in CENTRES)) for metric in VARYING),
    )
    table("Coverage over 12 identical centres of 100 rows", ("metric", "95% interval"), small_centres())
    table(
        "Coverage of 95% intervals over imputations, in percent",
        ("imputations", "auc", "sensitivity"),
        ((str(m), *imputations(m)) for m in IMPUTATIONS),
    )
    table(
        "False positives at 5% over folds, in percent",
        ("cross-validation", "compare_folds", "plain paired t-test"),
        ((f"{repeats} x {folds}-fold", *cross_validation(repeats, folds)) for repeats, folds in DESIGNS),
    )


if __name__ == "__main__":
    main()
