"""Time the methods of clinical validation.

python benchmarks/clinical.py
"""

import numpy as np
import polars as pl
from workloads import HORIZON, evaluate, ms, predictions, table, timed

import polars_metrics as pm

P, RISK = pm.col("p").metrics, pm.col("risk").metrics
FOLLOW_UP = ("time", "event")
MATCHED = {"sensitivity_at_specificity": {"specificity": 0.9}, "ppv_at_top": {"top": 0.1}}


def comparisons():
    """A label and an expression, then the same for its yardstick, and the most that their ratio should be."""
    auc, harrell = ("auc", P.auc("y")), ("c_index", RISK.c_index(*FOLLOW_UP))
    brier = ("brier_at", P.brier_at(*FOLLOW_UP, at=HORIZON, predicts="risk"))
    yield "ici", P.ici("y"), *auc, 8
    yield "ppv(event_by)", P.ppv(pm.event_by(*FOLLOW_UP, at=HORIZON), threshold=0.3), *brier, 2
    yield "c_index(cause=)", RISK.c_index("time", "code", cause=1), *harrell, 3
    yield "c_index(strata=)", RISK.c_index(*FOLLOW_UP, strata="g"), *harrell, 3
    yield "c_index(entry=)", RISK.c_index(*FOLLOW_UP, entry="entry"), *harrell, 3
    yield "smooth_calibration_curve(ci=)", P.smooth_calibration_curve("y", ci=0.95), *auc, ""
    yield "operating_point", P.operating_point("y", maximize="youden"), *auc, ""
    for name, option in MATCHED.items():
        method = getattr(P, name)
        yield name, method("y", **option), *auc, 1.2
        yield f"{name}(ci=)", method("y", ci=0.95, **option), "auc(ci=)", P.auc("y", ci=0.95), 1.2


def cohort(rows, shape):
    rng = np.random.default_rng(1)
    entry = pl.col("time") * pl.Series(rng.random(rows)) / 2
    return predictions(rows, 20, shape=shape).with_columns(
        code=pl.col("event") * pl.Series(rng.choice([1, 1, 2], rows)),
        entry=entry if shape == "distinct" else entry.floor(),
    )


def timings():
    def best(frame, metric):
        return timed(lambda: evaluate(frame, metric, 1), budget=4)[0]

    def rows(shape):
        small, large = cohort(100_000, shape), cohort(1_000_000, shape)
        for name, metric, other, yardstick, most in comparisons():
            ours, theirs, tenth = best(large, metric), best(large, yardstick), best(small, metric)
            yield f"`{name}`", ms(ours), f"`{other}`", f"{ours / theirs:.1f}", most, f"{ours / tenth:.1f}"

    header = ("work", "ms", "against", "ratio", "aim", "growth from 100,000 rows")
    table("A million rows, with times in whole days", header, rows("continuous"))
    table("A million rows, with distinct times", header, rows("distinct"))


if __name__ == "__main__":
    timings()
