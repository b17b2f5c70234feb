"""What a tally costs, what it saves, and how far its rounding moves each family of metrics.

    python benchmarks/tallies.py [errors] [cost] [parquet] [spark] [billion]

Without arguments it runs all but `billion`. It needs Linux, 1 GB of temporary disk space, and Java.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from workloads import HORIZON, predictions, table, timed

import polars_metrics as pm

P, RISK = pm.col("p").metrics, pm.col("risk").metrics
OUTCOME = ["time", "event"]


def binary():
    plain = (P.auc, P.average_precision, P.log_loss, P.brier, P.oe_ratio, P.calibration_slope, P.ece, P.ici)
    return [
        *(method("y") for method in plain),
        P.auc("y", ci=0.95).struct.field("se").alias("standard error of auc"),
        P.sensitivity("y", threshold=0.012).alias("sensitivity, threshold on the grid"),
    ]


def regression():
    methods = (P.mae, P.rmse, P.r2, P.bias, P.median_absolute_error)
    return [method("y") for method in methods]


def survival():
    shared = {"at": HORIZON, "predicts": "risk"}
    return [
        P.c_index(*OUTCOME),
        P.uno_c(*OUTCOME, tau=HORIZON),
        *(method(*OUTCOME, **shared) for method in (P.auc_at, P.brier_at, P.oe_ratio_at)),
    ]


def errors(rows=1_000_000):
    """For each family, the largest absolute error over its data sets."""
    rng = np.random.default_rng(0)
    risks = (1 / (1 + np.exp(-centre - 1.5 * rng.normal(size=rows))) for centre in (-1, -7, 5))
    labelled = [pl.DataFrame({"p": risk, "y": rng.random(rows) < risk}) for risk in risks]
    demand = rng.lognormal(3, 0.8, rows)
    follow_up = predictions(rows).select(*OUTCOME, p=1 - pl.col("survival"))
    reference = pl.Series(1 / (1 + np.exp(0.8 - 1.5 * rng.normal(size=50_000))))
    families = {
        "classification": (binary, labelled),
        "regression": (regression, [pl.DataFrame({"p": demand, "y": rng.poisson(demand)})]),
        "survival": (survival, [follow_up]),
        "drift": (lambda: [P.psi(reference)], [labelled[0].select("p")]),
    }
    for family, (metrics, frames) in families.items():
        exact, columns = pl.concat(frame.select(metrics()) for frame in frames), []
        for digits in (2, 3, 4):
            tallies = [pm.tally(frame, "p", frame.drop("p").columns, digits=digits) for frame in frames]
            gaps = pl.concat(tally.select(metrics()) for tally in tallies) - exact
            largest = gaps.select(pl.all().abs().max()).row(0)
            columns.append([f"{max(map(len, tallies)):,}", *(f"{gap:.0e}" if gap else 0 for gap in largest)])
        yield from zip([f"**{family}**, rows of the tally", *exact.columns], *columns, strict=True)


def in_chunks(chunks, size=500_000):
    """Tally generated rows a chunk at a time, and merge each chunk's tally into the total."""
    rng, total = np.random.default_rng(0), []
    for _ in range(chunks):
        y = rng.random(size) < 1 / 3
        chunk = pl.DataFrame({"y": y, "p": 1 / (1 + np.exp(1.2 - y - rng.normal(size=size)))})
        total.append(pm.tally(chunk, "p", "y"))
        if len(total) == 10:
            total = [pm.tally(pl.concat(total), "p", "y")]
    return pl.concat(total).lazy()


JOBS = {
    "exact `auc`": lambda scan: scan.select(P.auc("y")),
    "tally, `auc(ci=)`": lambda scan: pm.tally(scan, "p", "y").select(P.auc("y", ci=0.95)),
    "tally with `digits=2`, `c_index(ci=)`": lambda scan: pm.tally(scan, "risk", OUTCOME, digits=2).select(
        RISK.c_index(*OUTCOME, ci=0.95)
    ),
}
BILLION = "a tally of each chunk, `auc(ci=)`"


def work(name, folder):
    def once():
        if name == BILLION:
            return in_chunks(2000).select(P.auc("y", ci=0.95)).collect().item()
        return JOBS[name](pl.scan_parquet(folder)).collect().item()

    seconds, result = timed(once, repeats=1)
    # Unlike getrusage, this peak does not start from that of the parent process.
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    seconds = seconds if seconds > 5 else min(seconds, timed(once, repeats=2)[0])
    estimate = result["estimate"] if isinstance(result, dict) else result
    print(json.dumps([name, f"{seconds:.1f}", f"{peak / 1e6:,.0f}", f"{estimate:.6f}"]))


def measured(name, folder=""):
    return json.loads(subprocess.check_output([sys.executable, __file__, "work", name, folder]))


def write(folder, rows):
    for seed in range(rows // 5_000_000):
        part = predictions(5_000_000, seed=seed).select("y", "p", "risk", *OUTCOME)
        part.write_parquet(Path(folder) / f"{seed}.parquet")


def cost(folder):
    """The tally alone, on one file that is read ten times. It also runs on older releases, for comparison."""
    write(folder, 5_000_000)
    scan = pl.scan_parquet([Path(folder) / "0.parquet"] * 10)
    for pred, keep, digits, repeats in (("p", ["y"], 3, 3), ("risk", OUTCOME, 2, 1)):
        seconds, counted = timed(pm.tally(scan, pred, keep, digits=digits).collect, repeats=repeats)
        yield ", ".join([pred, *keep]), f"{counted.height:,}", f"{seconds:.2f}"


def on_spark(folder):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    settings |= {
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.memory": "6g",
    }
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as spark:
        rows = spark.read.parquet(folder)

        def ours(rows):
            counted = pl.DataFrame(pm.spark.tally(rows, "p", "y").toArrow())
            return counted.select(P.auc("y")).item()

        theirs = BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y").evaluate
        for run in (ours, theirs):
            run(rows.limit(100_000))
        (fast, auc), (slow, peer) = timed(lambda: ours(rows), 3, 15), timed(lambda: theirs(rows), 3, 15)
    exact = pl.scan_parquet(folder).select(P.auc("y")).collect().item()
    yield "`BinaryClassificationEvaluator`", f"{slow:.1f}", "", f"{abs(peer - exact):.0e}"
    yield "`spark.tally`, `auc`", f"{fast:.1f}", f"**{slow / fast:.1f}x**", f"{abs(auc - exact):.0e}"


def main(sections):
    costs = ("work", "seconds", "peak MB", "estimate")
    if "errors" in sections:
        table("Largest absolute error of a tally", ("", "`digits=2`", "`digits=3`", "`digits=4`"), errors())
    if "cost" in sections:
        with tempfile.TemporaryDirectory() as folder:
            table("A tally of 50 million rows", ("columns", "rows of the tally", "seconds"), cost(folder))
    if "parquet" in sections:
        with tempfile.TemporaryDirectory() as folder:
            write(folder, 50_000_000)
            table("50 million Parquet rows", costs, (measured(name, folder) for name in JOBS))
    if "spark" in sections:
        with tempfile.TemporaryDirectory() as folder:
            write(folder, 10_000_000)
            table("10 million rows on Spark", ("work", "seconds", "ratio", "error"), on_spark(folder))
    if "billion" in sections:
        table("A billion generated rows", costs, [measured(BILLION)])


if __name__ == "__main__":
    work(*sys.argv[2:]) if sys.argv[1:2] == ["work"] else main(
        sys.argv[1:] or ["errors", "cost", "parquet", "spark"]
    )
