"""Time intervals and paired tests in CPU milliseconds, building the expression included.

    python -m benchmarks.intervals [REGEX]

It uses only the public methods, so it also runs against an earlier release for a comparison.
"""

import re
import sys
import time

import numpy as np
import polars as pl

import polars_metrics  # noqa: F401

SIZES = {1000: 15, 1_000_000: 3}
"""The numbers of rows, and of the runs from which the fastest is kept."""
OPTIONS = {"ci": {"ci": 0.95}, "weight": {"ci": 0.95, "weight": "w"}, "versus": {"versus": "q"}}
OPTIONS["cluster"] = {"ci": 0.95, "cluster": "site"}
METRICS = [
    "accuracy",
    "f1",
    "mcc",
    "auc",
    "average_precision",
    "brier",
    "log_loss",
    "oe_ratio",
    "mae",
    "rmse",
    "r2",
]


def sample(rows):
    rng = np.random.default_rng(0)
    p = rng.beta(2, 4, rows)
    columns = {
        "p": p,
        "q": rng.beta(2, 4, rows),
        "y": 1 * (rng.random(rows) < p),
        "w": rng.lognormal(0, 0.5, rows),
    }
    return pl.DataFrame(columns | {"site": rng.integers(rows // 10, size=rows)})


def fastest(frame, name, options, runs):
    times = []
    for _ in range(runs):
        start = time.process_time()
        frame.select(getattr(pl.col("p").metrics, name)("y", **options))
        times.append(time.process_time() - start)
    return 1000 * min(times)


def main(only=""):
    print("rows", "metric", *OPTIONS, sep=",")
    for rows, runs in SIZES.items():
        frame = sample(rows)
        for name in (name for name in METRICS if re.search(only, name)):
            print(
                rows, name, *(f"{fastest(frame, name, each, runs):.2f}" for each in OPTIONS.values()), sep=","
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
