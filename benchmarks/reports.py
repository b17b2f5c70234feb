"""Time the reports and measure their peak memory, each in a process of its own.

    python benchmarks/reports.py [usual] [curves] [tenfold] [large] [--other FOLDER]

FOLDER holds another version of the package, to compare with. The script needs Linux, and its section `large`
about 1 GB of temporary disk space.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from workloads import HORIZON, ms, predictions, table, timed

import polars_metrics as pm

SUMS_AND_AUC = ["auc", "sensitivity", "brier"]
OF_COLUMNS = ["auc_at", "brier_at", "scaled_brier_at", "oe_ratio_at", "integrated_brier"]


def sample(rows, models, attributes, seed=0):
    """Probabilities `p0, p1...` of a common outcome, and attributes `a0, a1...` of three groups each."""
    rng, frame = np.random.default_rng(seed), predictions(rows, seed=seed).select("y", "time", "event", "p")
    noisy = {f"p{k}": (frame["p"] + rng.random(rows)) / 2 for k in range(models)}
    groups = {f"a{k}": pl.Series(list("xyz")).gather(rng.integers(3, size=rows)) for k in range(attributes)}
    return frame.drop("p").with_columns(**noisy, **groups)


def curves(frame, kind, count, metrics):
    """The frame and the options of a survival report at many times."""
    times = np.linspace(1, 2 * HORIZON, count).tolist()
    columns = {at: pl.col("survival").pow(at / HORIZON).alias(f"s{at}") for at in times}
    if kind == "curve":
        frame = frame.with_columns(curve=pl.concat_arr(columns.values()))
        return frame, {"survival": "curve", "times": times, "metrics": metrics}
    return frame.with_columns(columns.values()), {
        "survival": {at: f"s{at}" for at in times},
        "metrics": metrics,
    }


def report(frame, kind, models, attributes, thresholds, metrics):
    names, subgroups = [f"p{k}" for k in range(models)], [f"a{k}" for k in range(attributes)]
    shared = {"metrics": metrics, "ci": 0.95}
    if kind == "survival":
        incidence = {name: {HORIZON: name} for name in names}
        return pm.survival_report(
            frame, "time", "event", risk=names, incidence=incidence, subgroups=subgroups, **shared
        )
    shared["threshold"] = np.linspace(0.01, 0.99, thresholds).tolist() if thresholds else None
    if kind == "fairness":
        return pm.fairness_table(frame, names, "y", sensitive=subgroups, **shared)
    return pm.classification_report(frame, names, "y", subgroups=subgroups, **shared)


# Each is rows, and the arguments of `report`: its kind, models, attributes, thresholds and metrics.
JOBS = {
    "classification: 1,000 rows, 5 models, 4 attributes": (1_000, "classification", 5, 4, 0, None),
    "survival: the same, with risks and one horizon": (1_000, "survival", 5, 4, 0, None),
    "200 thresholds, one model, 1,000 rows": (1_000, "classification", 1, 0, 200, None),
    "the first, on a million rows, with auc, sensitivity and brier": (
        10**6,
        "classification",
        5,
        4,
        0,
        SUMS_AND_AUC,
    ),
    "fairness_table: a million rows": (10**6, "fairness", 1, 1, 0, None),
}
LARGE = {
    "1,000 thresholds, one model, 1,000 rows": (1_000, "classification", 1, 0, 1_000, None),
    "fairness_table: 50 million Parquet rows": (50 * 10**6, "fairness", 1, 1, 0, None),
    "the same, for 2 models and 2 attributes": (50 * 10**6, "fairness", 2, 2, 0, None),
}
# A job, and which of its numbers to multiply by ten.
TENFOLD = {
    "models": ((10_000, "classification", 5, 4, 0, None), 2),
    "attributes": ((10_000, "classification", 5, 4, 0, None), 3),
    "thresholds": ((10_000, "classification", 2, 2, 20, None), 4),
}
# Each is rows, and the arguments of `curves`.
CURVES = {
    "500 rows, a column for each of 365 times": (500, "columns", 365, None),
    "the same metrics from one column of curves": (500, "curve", 365, OF_COLUMNS),
    "with Antolini's C and the integrated AUC, the default for curves": (500, "curve", 365, None),
}
PART = 5_000_000


def work(folder, rows, *job):
    if job[0] in ("curve", "columns"):
        frame, options = curves(predictions(rows, shape="distinct"), *job)
        seconds, _ = timed(lambda: pm.survival_report(frame, "time", "event", **options), repeats=3, budget=4)
    else:
        frame = pl.scan_parquet(Path(folder) / "*.parquet") if rows > PART else sample(rows, *job[1:3]).lazy()
        seconds, _ = timed(lambda: report(frame, *job).collect(), repeats=3, budget=4)
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    print(json.dumps([seconds, peak / 1e6]))


def measure(folder, job, package=None):
    environment = os.environ | ({"PYTHONPATH": package} if package else {})
    return json.loads(
        subprocess.check_output(
            [sys.executable, __file__, "--job", json.dumps([folder, *job])], env=environment
        )
    )


def compared(folder, jobs, other):
    for name, job in jobs.items():
        seconds, peak = measure(folder, job)
        row = [name, ms(seconds), f"{peak:,.0f}"]
        if other:
            # Older versions take only a column for each time, so all the curves are compared with that.
            if job[1] != "curve":
                before, held = measure(folder, job, other)
            row += [ms(before), f"{held:,.0f}", f"{before / seconds:.1f}x"]
        yield row


def tenfold(folder):
    for name, (job, axis) in TENFOLD.items():
        larger = [*job[:axis], job[axis] * 10, *job[axis + 1 :]]
        (before, low), (after, high) = measure(folder, job), measure(folder, larger)
        yield (
            f"{job[axis]} to {larger[axis]} {name}",
            f"{ms(before)} to {ms(after)}",
            f"{after / before:.1f}x",
            f"{low:,.0f} to {high:,.0f}",
        )


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sections", nargs="*", default=["usual", "curves", "tenfold", "large"])
    parser.add_argument("--other")
    flags = parser.parse_args()
    header = ("work", "ms", "peak MB", *("other's ms", "other's peak MB", "speed-up") * bool(flags.other))
    with tempfile.TemporaryDirectory() as folder:
        if "usual" in flags.sections:
            table("Reports, with intervals", header, compared(folder, JOBS, flags.other))
        if "curves" in flags.sections:
            table("Survival reports at many times", header, compared(folder, CURVES, flags.other))
        if "tenfold" in flags.sections:
            table("Ten times the table, on 10,000 rows", ("size", "ms", "time", "peak MB"), tenfold(folder))
        if "large" in flags.sections:
            for seed in range(10):
                sample(PART, 2, 2, seed).drop("time", "event").write_parquet(Path(folder) / f"{seed}.parquet")
            table("Large reports", header[:3], compared(folder, LARGE, None))


if __name__ == "__main__":
    work(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--job"] else main()
