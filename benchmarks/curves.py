"""Measure the peak memory of the metrics of predicted survival curves.

python benchmarks/curves.py memory

`wide.py` races them against the peers in this module.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from workloads import table

import polars_metrics as pm

METHODS = ("integrated_brier", "integrated_auc", "antolini_c")


def grid(width):
    return np.linspace(0.02, 2, width)


def cohort(rows, width):
    """Weibull curves that cross. All times and predictions are distinct, and about 40% are censored."""
    rng = np.random.default_rng(0)
    scale, shape = rng.lognormal(0, 0.8, rows), rng.uniform(0.7, 1.8, rows)
    onset, last = scale * rng.weibull(shape), rng.uniform(0, 3, rows)
    curve = np.exp(-((grid(width) / scale[:, None]) ** shape[:, None]))
    return pl.DataFrame({"time": np.minimum(onset, last), "event": onset <= last, "curve": curve})


def ours(frame, method, **options):
    times = grid(frame["curve"].dtype.size)
    metric = getattr(pm.col("curve").metrics, method)(
        "time", "event", times=times, predicts="survival", **options
    )
    return frame.lazy().select(metric).collect().item()


def loop_over_pairs(frame):
    """Antolini's C by numba on all cores, from each event to every row."""
    import numba

    @numba.njit(parallel=True)
    def index(by_time, step, time, event):
        credit, pairs = np.zeros(len(time)), np.zeros(len(time))
        for i in numba.prange(len(time)):
            survival, won, met = by_time[step[i]], 0.0, 0.0
            for j in range(len(time) * event[i]):
                if time[j] > time[i] or (time[j] == time[i] and not event[j]):
                    won += (survival[i] < survival[j]) + (survival[i] == survival[j]) / 2
                    met += 1
            credit[i], pairs[i] = won, met
        return credit.sum() / pairs.sum()

    time, event, curve = (frame[name].to_numpy() for name in ("time", "event", "curve"))
    step = np.searchsorted(grid(curve.shape[1])[1:], time, "right")
    index(np.ascontiguousarray(curve.T), step[:99], time[:99], event[:99])
    return lambda: index(np.ascontiguousarray(curve.T), step, time, event)


def scikit_survival(frame):
    from sksurv.metrics import cumulative_dynamic_auc
    from sksurv.util import Surv

    outcome = Surv.from_arrays(frame["event"].to_numpy(), frame["time"].to_numpy())
    risks = -frame["curve"].to_numpy()
    return lambda: cumulative_dynamic_auc(outcome, outcome, risks, grid(risks.shape[1]), tied_tol=0)[1]


def peak(path, method, ci):
    """In a process of its own: print the peak memory in MB, with the interpreter and the data."""
    ours(pl.read_parquet(path), method, ci=float(ci) or None)
    # `ru_maxrss` would start at the parent's peak.
    print(int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) // 1024)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "curves.parquet"
        cohort(100_000, 100).write_parquet(path)
        for method in METHODS:
            commands = ([sys.executable, __file__, "--peak", path, method, ci] for ci in ("0", "0.95"))
            yield f"`{method}`", *(f"{int(subprocess.check_output(command)):,}" for command in commands)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=["memory"])
    parser.add_argument("--peak", nargs=3, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.peak:
        peak(*flags.peak)
    else:
        header = ("work", "peak MB", "with `ci`")
        table("100,000 rows and 100 times, which hold 80 MB", header, memory())
