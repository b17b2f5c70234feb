"""Time small data, the import, intervals and the bootstrap.

python benchmarks/overheads.py
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from workloads import HORIZON, evaluate, ms, predictions, table, timed

import polars_metrics as pm

P, RISK, SURVIVAL = (pm.col(name).metrics for name in ("p", "risk", "survival"))
CURVE = pm.Metrics(pl.concat_arr(pl.col("survival").sqrt().alias("early"), "survival"))
OUTCOME = ("time", "event")
BINARY = "confusion_matrix accuracy sensitivity specificity ppv npv f1 auc roc_curve brier"
SMALL = {
    **{name: partial(getattr(P, name), "y") for name in BINARY.split()},
    "fbeta": partial(P.fbeta, "y", beta=2),
    **{name: partial(getattr(P, name), "target") for name in ("r2", "mae", "mape", "mse", "rmse")},
    **{name: partial(getattr(RISK, name), *OUTCOME) for name in ("c_index", "concordance_counts", "uno_c")},
    "brier_at": partial(SURVIVAL.brier_at, *OUTCOME, at=HORIZON, predicts="survival"),
    "integrated_brier": partial(CURVE.integrated_brier, *OUTCOME, times=[365, HORIZON], predicts="survival"),
    "c_index(weight=)": partial(RISK.c_index, *OUTCOME, weight="w"),
    "c_index(ci=)": partial(RISK.c_index, *OUTCOME, ci=0.95),
    "calibration_slope": partial(P.calibration_slope, "y"),
}


def best(frame, build):
    return timed(lambda: evaluate(frame, build(), 1), repeats=20, budget=3)[0]


def small_data():
    """In rounds, since a busy second on the machine would cover all the runs of one metric."""
    frame = predictions(1000)
    rounds = [{name: best(frame, build) for name, build in SMALL.items()} for _ in range(10)]
    return [(f"`{name}`", ms(min(times[name] for times in rounds))) for name in SMALL]


def import_time():
    code = (
        "import polars, time; t = time.perf_counter(); import polars_metrics; print(time.perf_counter() - t)"
    )
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return min(float(subprocess.check_output([sys.executable, "-c", code], env=cached)) for _ in range(7))


def bootstraps():
    frame = predictions(10_000)
    y, p, rng = frame["y"].to_numpy(), frame["p"].to_numpy(), np.random.default_rng(0)
    ours, result = timed(lambda: pm.bootstrap(frame, lambda w: P.auc("y", weight=w)), budget=4)
    draws = partial(rng.integers, len(y), size=len(y))
    theirs, values = timed(lambda: [roc_auc_score(y[i], p[i]) for i in (draws() for _ in range(1000))])
    np.testing.assert_allclose(result["se"].item(), np.std(values), rtol=0.15)
    return (
        "1,000 bootstrap AUCs of 10,000 rows, against a scikit-learn loop",
        ms(ours),
        ms(theirs),
        f"{ours / theirs:.2f}",
    )


def intervals():
    """With 50,000 clusters of 20 rows, spread through the frame."""
    days, distinct = (
        predictions(1_000_000, shape=shape).with_columns(
            other=(pl.col("p") + pl.col("survival")) / 2, cluster=pl.int_range(pl.len()).shuffle(0) // 20
        )
        for shape in ("continuous", "distinct")
    )
    metrics = SMALL | {"average_precision": partial(P.average_precision, "y")}
    for name in ("auc", "average_precision", "c_index", "brier_at", "f1", "r2"):
        asked = ({}, {"ci": 0.95}, {"ci": 0.95, "cluster": "cluster", "versus": "other"})
        timed_frames = {", whole days": days, ", distinct times": distinct}
        for label, frame in (timed_frames if name in ("c_index", "brier_at") else {"": days}).items():
            point, *others = (best(frame, partial(metrics[name], **options)) for options in asked)
            yield f"`{name}`{label}", ms(point), *(f"{ms(time)} ({time / point:.1f}x)" for time in others)


def main():
    rows = small_data()
    rows.append(("`import polars_metrics`, after Polars", ms(import_time())))
    table("1,000 rows, building the plan included", ("work", "ms"), rows)
    header = ("metric", "estimate, ms", "with `ci`", "with `ci`, `cluster` and `versus`")
    table("The cost of uncertainty, on a million rows", header, intervals())
    table("The bootstrap", ("work", "ms", "other ms", "ours over the other"), [bootstraps()])


if __name__ == "__main__":
    main()
