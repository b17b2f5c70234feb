"""Time the metrics of rankings and of several classes against scikit-learn, and measure the memory of PSI.

    python benchmarks/ranking.py [--only METRIC]

Every value is checked first. PSI needs Linux, and about 500 MB of temporary disk space.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from datetime import date
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from workloads import RACE, evaluate, ms, race, table, timed

import polars_metrics as pm

P = pm.col("p").metrics
# Consecutive codes need no look-up, in scikit-learn or here.
CODINGS = {"20 classes from 0": list(range(20)), "20 scattered codes": [code**2 for code in range(20)]}
MONTHS, FILES, ROWS_PER_FILE = 12, 50, 1_000_000
REGIONS = [f"region {index}" for index in range(12)]


def rankings(peer, rng):
    """The rows of a query lie together and its scores are distinct, unless the label says otherwise."""
    gain = rng.integers(4, size=(100_000, 20))
    exact = gain + rng.normal(0, 2, gain.shape)
    for label, score in {"continuous": exact, "one decimal": exact.round(1), "shuffled rows": exact}.items():
        frame = pl.DataFrame({"g": np.arange(len(gain)).repeat(20), "y": gain.ravel(), "p": score.ravel()})
        frame = frame.sample(fraction=1, shuffle=label == "shuffled rows", seed=0)
        yield (
            f"100,000 queries of 20 rows, k=10, {label}",
            lambda frame=frame: evaluate(frame, P.ndcg("y", k=10), len(gain)).mean(),
            lambda score=score: peer.ndcg_score(gain, score, k=10),
        )


def matrices(peer, rng, size=2_000_000):
    """scikit-learn is called once for each group. Splitting the data for it is not timed."""
    y = rng.integers(20, size=size)
    p = np.where(rng.random(size) < 0.7, y, rng.integers(20, size=size))
    for groups, (coding, classes) in product((1, 100), CODINGS.items()):
        labels = np.array(classes)
        frame = pl.DataFrame({"g": rng.integers(groups, size=size), "y": labels[y], "p": labels[p]})
        parts = [(part["y"].to_numpy(), part["p"].to_numpy()) for part in frame.sort("g").partition_by("g")]

        def ours(frame=frame, groups=groups, classes=classes):
            return evaluate(frame, P.confusion_matrix("y", classes=classes), groups).explode().struct["n"]

        def theirs(parts=parts, classes=classes):
            return np.ravel([peer.confusion_matrix(*part, labels=classes) for part in parts])

        yield f"2 million rows, {coding}, {groups} group{'s' * (groups > 1)}", ours, theirs


def top_classes(peer, rng, size=1_000_000):
    y, scores = rng.integers(20, size=size), rng.normal(size=(size, 20))
    scores[np.arange(size), y] += 1.5
    for coding, classes in CODINGS.items():
        labels = np.array(classes)[y]
        frame, metric = pl.DataFrame({"y": labels, "p": scores}), P.top_k_accuracy("y", classes=classes, k=3)
        yield (
            f"1 million rows, {coding}, k=3",
            lambda frame=frame, metric=metric: evaluate(frame, metric, 1).item(),
            partial(peer.top_k_accuracy_score, labels, scores, k=3, labels=classes),
        )


RACES = {"ndcg": rankings, "confusion_matrix": matrices, "top_k_accuracy": top_classes}


def races(names):
    # Imported here, to stay out of the process whose memory is measured.
    from sklearn import metrics

    for name in names:
        for work, ours, theirs in RACES[name](metrics, np.random.default_rng(0)):
            yield name, work, *race(ours, theirs)


def sample(seed):
    """A number and a region for each row, both of which drift with its month."""
    rng = np.random.default_rng(seed)
    month = rng.integers(MONTHS, size=ROWS_PER_FILE)
    return month, rng.normal(month / 20), rng.binomial(len(REGIONS) - 1, 0.4 + month / 100)


def references():
    _, number, region = (values[:100_000] for values in sample(FILES))
    return {"number": pl.Series(number), "region": pl.Series(REGIONS).gather(region)}


def write(folder):
    """Write the files, and give each column's PSI by month, from NumPy."""
    known = references()
    edges = np.quantile(known["number"], np.arange(1, 10) / 10)
    counts = {name: np.zeros((MONTHS, len(REGIONS))) for name in known}
    months = pl.Series([date(2025, month + 1, 1) for month in range(MONTHS)])
    for seed in range(FILES):
        month, number, region = sample(seed)
        columns = {
            "month": months.gather(month),
            "number": number,
            "region": pl.Series(REGIONS).gather(region),
        }
        pl.DataFrame(columns).write_parquet(folder / f"{seed}.parquet")
        np.add.at(counts["number"], (month, edges.searchsorted(number)), 1)
        np.add.at(counts["region"], (month, region), 1)
    slots = {
        "number": edges.searchsorted(known["number"]),
        "region": list(map(REGIONS.index, known["region"])),
    }
    expected = {}
    for name, count in counts.items():
        a = np.maximum(count / count.sum(1, keepdims=True), 1e-4)
        r = np.maximum(np.bincount(slots[name], minlength=len(REGIONS)) / len(slots[name]), 1e-4)
        expected[name] = ((a - r) * np.log(a / r)).sum(1)
    return expected


def measure(folder, column):
    """In a process of its own: print the PSI by month, the seconds and the peak memory."""
    metric = pm.col(column).metrics.psi(pl.read_ipc(folder / "reference.arrow")[column])
    query = pl.scan_parquet(folder / "*.parquet").group_by("month").agg(metric).sort("month")
    seconds, result = timed(query.collect, repeats=1)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(json.dumps([result["psi"].to_list(), seconds, peak]))


def memory():
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(references()).write_ipc(Path(folder) / "reference.arrow")
        for column, expected in write(Path(folder)).items():
            command = [sys.executable, __file__, "--measure", folder, column]
            values, seconds, peak = json.loads(subprocess.check_output(command))
            np.testing.assert_allclose(values, expected, rtol=1e-9)
            yield column, f"{FILES * ROWS_PER_FILE:,}", ms(seconds), f"**{peak:.0f}**"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*RACES, "psi"])
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.measure:
        measure(Path(flags.measure[0]), flags.measure[1])
        return
    if names := [name for name in RACES if flags.only in (None, name)]:
        table("Against scikit-learn", ("metric", "work", *RACE), races(names))
    if flags.only in (None, "psi"):
        table("PSI by month, from Parquet", ("column", "rows", "ms", "peak MB"), memory())


if __name__ == "__main__":
    main()
