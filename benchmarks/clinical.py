"""Time the methods of clinical validation, and simulate the coverage of the smooth curve's 95% band.

python benchmarks/clinical.py [timings | coverage]
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit, logit
from workloads import HORIZON, evaluate, ms, predictions, table, timed

import polars_metrics as pm

P, RISK = pm.col("p").metrics, pm.col("risk").metrics
FOLLOW_UP = ("time", "event")
REPETITIONS, BATCH = 2000, 100
PLACES = (0, 0.25, 0.5, 0.75, 1)
TRUTHS = {"calibrated": lambda p: p, "overconfident": lambda p: expit(0.6 * logit(p))}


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


def bands(rows, truth, design, seed):
    """The curves of a batch of samples. Censoring hides the outcome of about a third of the rows."""
    rng, n = np.random.default_rng(seed), rows * BATCH
    p = expit(rng.normal(-0.8, 1.1, n))
    onset, last = rng.exponential(-1 / np.log1p(-truth(p))), rng.uniform(0, 2.5, n)
    frame = pl.DataFrame(
        {
            "sample": np.arange(n) // rows + seed * BATCH,
            "p": p,
            "y": onset <= 1,
            "w": rng.lognormal(0, 0.7, n),
            "time": np.minimum(onset, last),
            "event": onset <= last,
        }
    )
    y = pm.event_by(*FOLLOW_UP, at=1) if design == "`event_by`" else "y"
    curve = P.smooth_calibration_curve(y, weight="w" if design == "weighted" else None, ci=0.95)
    return frame.group_by("sample").agg(curve=curve).explode("curve", empty_as_null=True).unnest("curve")


def covered(rows, truth, design):
    """How often the band holds the true risk, at its points nearest to some shares of its range."""
    curves = pl.concat(bands(rows, truth, design, seed) for seed in range(REPETITIONS // BATCH))
    curves = curves.with_columns(risk=truth(curves["predicted"].to_numpy()))
    x, holds = pl.col("predicted"), pl.col("risk").is_between("lower", "upper")
    along = (x - x.min()) / (x.max() - x.min())
    hits = [holds.get((along - place).abs().arg_min()).alias(str(place)) for place in PLACES]
    shares = curves.group_by("sample").agg(*hits, holds.mean()).drop("sample").mean()
    return [f"{share:.1%}" for share in shares.row(0)]


def coverage():
    rows = (
        (name, f"{size:,}", design, *covered(size, truth, design))
        for name, truth in TRUTHS.items()
        for size in (200, 1000, 10_000)
        for design in (("plain",) if size != 1000 else ("plain", "weighted", "`event_by`"))
    )
    header = ("model", "rows", "design", "least", "1/4", "middle", "3/4", "greatest", "all points")
    table(f"Coverage of the true risk by the 95% band, in {REPETITIONS:,} samples", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=["timings", "coverage"])
    part = parser.parse_args().part
    for work in (timings, coverage):
        if part in (None, work.__name__):
            work()
