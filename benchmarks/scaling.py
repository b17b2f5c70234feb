"""Measure time and peak memory, each job in a process of its own under a 16 GB address-space limit.

    python benchmarks/scaling.py [streaming | tenfold | windows] [--only REGEX]

Scores and times are all distinct. It needs Linux, and about 2 GB of temporary disk space.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from workloads import HORIZON, ms, predictions, table, timed

import polars_metrics as pm

P, RISK, SURVIVAL, CURVE = (pm.col(name).metrics for name in ("p", "risk", "survival", "curve"))
ENDS = pm.Metrics(pl.concat_arr(pl.col("p") - 0.16, pl.col("p") + 0.16))
OUTCOME = ("time", "event")


def sums(weight):
    binary = (getattr(P, name)("y", weight=weight) for name in ("f1", "specificity", "brier"))
    return [*binary, P.rmse("target", weight=weight), P.r2("target", weight=weight)]


def on_curves(scan, width, metric):
    """Evaluate a metric of `width` probabilities to a row, held in an Array column."""
    curve = pl.concat_arr(pl.col("p").pow(k + 1).alias(str(k)) for k in range(width))
    return scan.with_columns(curve=curve).select(metric).collect()


def labels(width):
    return [(pl.col(name) * 1e6).cast(pl.Int64) % width for name in ("p", "target")]


# Each takes a scan and the number of classes, times or replicates, and gives expressions or a frame.
JOBS = {
    "f1, specificity, brier, rmse and r2": lambda scan, k: sums(None),
    "the same, weighted": lambda scan, k: sums("w"),
    "fairness_table": lambda scan, k: pm.fairness_table(scan, "p", "y", sensitive="g").collect(),
    "f1 and mae, weighted, with ci and versus": lambda scan, k: [
        P.f1("y", weight="w", ci=0.95, versus=pl.col("target").clip(0, 1)),
        P.mae("y", weight="w", ci=0.95, versus="target"),
    ],
    "ece": lambda scan, k: [P.ece("y")],
    "uniform calibration_curve(ci=)": lambda scan, k: [P.calibration_curve("y", strategy="uniform", ci=0.95)],
    "confusion_curve, 3 thresholds": lambda scan, k: [P.confusion_curve("y", thresholds=[0.1, 0.3, 0.5])],
    "decision_curve, 50 thresholds": lambda scan, k: [P.decision_curve("y", thresholds=np.arange(50) / 100)],
    "mean(ci=, versus=)": lambda scan, k: [P.mean(ci=0.95, versus="target")],
    "psi": lambda scan, k: [P.psi(predictions(100_000, seed=99)["p"])],
    "interval_score": lambda scan, k: [ENDS.interval_score("target", level=0.9)],
    "a bare Polars sort": lambda scan, k: [pl.col("p").sort_by("risk").get(0)],
    "f1": lambda scan, k: [P.f1("y")],
    "auc": lambda scan, k: [P.auc("y")],
    "auc(ci=)": lambda scan, k: [P.auc("y", ci=0.95)],
    "c_index": lambda scan, k: [RISK.c_index(*OUTCOME)],
    "brier_at": lambda scan, k: [SURVIVAL.brier_at(*OUTCOME, at=HORIZON, predicts="survival")],
    "calibration_slope": lambda scan, k: [P.calibration_slope("y")],
    "average_precision": lambda scan, k: [P.average_precision("y")],
    "ici": lambda scan, k: [P.ici("y")],
    "macro f1": lambda scan, k: [pm.Metrics(labels(k)[0]).f1(labels(k)[1], average="macro")],
    "hand_till auc": lambda scan, k: on_curves(
        scan, k, CURVE.auc(labels(k)[1], classes=range(k), average="hand_till")
    ),
    "integrated_brier": lambda scan, k: on_curves(
        scan, k, CURVE.integrated_brier(*OUTCOME, times=np.linspace(100, 2000, k), predicts="survival")
    ),
    "bootstrap auc": lambda scan, k: pm.bootstrap(scan, lambda w: P.auc("y", weight=w), replicates=k),
}
STREAMING = list(JOBS)[: list(JOBS).index("a bare Polars sort")]
# A job at a size (rows, groups, k), and which of the three to multiply by ten.
TENFOLD = [
    *((name, (500_000, 1, 0), 0) for name in ("a bare Polars sort", "f1", "auc", "auc(ci=)", "brier_at")),
    *(("c_index", (rows, 1, 0), 0) for rows in (100_000, 500_000)),
    ("calibration_slope", (100_000, 1, 0), 0),
    *((name, (1_000_000, 2_000, 0), 1) for name in ("f1", "auc", "c_index", "brier_at", "calibration_slope")),
    ("macro f1", (1_000_000, 1, 100), 2),
    ("hand_till auc", (100_000, 1, 10), 2),
    ("integrated_brier", (100_000, 1, 10), 2),
    ("bootstrap auc", (10_000, 1, 1_000), 2),
]
# One metric of each kernel.
WINDOWED = ("f1", "auc", "average_precision", "c_index", "brier_at", "calibration_slope", "ici", "macro f1")


def work(name, folder, groups, k, over):
    resource.setrlimit(resource.RLIMIT_AS, (16_000_000 * 1024,) * 2)
    scan = pl.scan_parquet(Path(folder) / "*.parquet")

    def once():
        job = JOBS[name](scan, k)
        if over:
            scan.select(metric.over("g") for metric in job).collect()
        elif isinstance(job, list):
            (scan.select(job) if groups == 1 else scan.group_by("g").agg(job)).collect()

    first, _ = timed(once, repeats=1)
    # Unlike getrusage, this peak does not start from that of the parent process.
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    print(json.dumps([first if first > 8 else min(first, timed(once, repeats=3)[0]), peak]))


def measure(root, name, rows, groups, k, over=False):
    folder = Path(root) / f"{rows}-{groups}"
    if not folder.exists():
        folder.mkdir()
        for seed, start in enumerate(range(0, rows, 5_000_000)):
            part = predictions(min(5_000_000, rows - start), groups, shape="distinct", seed=seed)
            part = part.drop(*OUTCOME, "risk", "survival") if rows > 5_000_000 else part
            part.write_parquet(folder / f"{seed}.parquet")
    command = [sys.executable, __file__, "--job", json.dumps([name, str(folder), groups, k, over])]
    seconds, peak = json.loads(subprocess.check_output(command))
    return seconds, peak / 1e6


def streaming(root, only):
    for name in (name for name in STREAMING if re.search(only, name)):
        seconds, peak = measure(root, name, 50_000_000, 10, 0)
        yield name, f"{seconds:.1f}", f"{peak:,.0f}"


def tenfold(root, only):
    for name, size, axis in (job for job in TENFOLD if re.search(only, job[0])):
        larger = [value * 10 if index == axis else value for index, value in enumerate(size)]
        (before, low), (after, high) = measure(root, name, *size), measure(root, name, *larger)
        unit = {"integrated_brier": "times", "bootstrap auc": "replicates"}.get(name, "classes")
        grown = f"{size[axis]:,} to {larger[axis]:,} {('rows', 'groups', unit)[axis]}"
        grown += f", {size[0]:,} rows" if axis else ""
        yield (
            name,
            grown,
            f"{ms(before)} to {ms(after)}",
            f"{after / before:.1f}x",
            f"{low:,.0f} to {high:,.0f}",
        )


def windows(root, only):
    for name in (name for name in WINDOWED if re.search(only, name)):
        runs = [(100_000, True), (1_000_000, True), (1_000_000, False)]
        results = (measure(root, name, rows, 10, 10, over) for rows, over in runs)
        yield name, *(f"{ms(seconds)} ms, {peak:,.0f} MB" for seconds, peak in results)


TABLES = {
    streaming: ("50 million Parquet rows in 10 groups", ("work", "seconds", "peak MB")),
    tenfold: ("Ten times the size", ("work", "size", "ms", "time", "peak MB")),
    windows: (
        "A lazy `over`, in 10 groups",
        ("metric", "`over`, 100,000 rows", "`over`, 1 million", "`group_by`, 1 million"),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=[rows.__name__ for rows in TABLES])
    parser.add_argument("--only", default="")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.job:
        work(*json.loads(flags.job))
        return
    with tempfile.TemporaryDirectory() as root:
        for rows, (title, header) in TABLES.items():
            if flags.part in (None, rows.__name__):
                table(title, header, rows(root, flags.only))


if __name__ == "__main__":
    main()
