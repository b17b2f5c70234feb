"""Time reports with `adjust_for` against the same reports with `weight`, on a million rows.

    python benchmarks/case_mix.py [--cpu]

`--cpu` counts the processor's time, for a machine that is busy.
"""

import sys
import time
from functools import partial

import polars as pl
from workloads import in_turns, ms, predictions, table

import polars_metrics as pm

WORK = {
    "`fairness_table`, 10 strata": (None, 10),
    "`fairness_table`, 1,000 strata": (None, 1000),
    "`auc` and `brier`, 10 strata": (["auc", "brier"], 10),
}


def rows(clock):
    frame = predictions(10**6, 4)
    for name, (metrics, strata) in WORK.items():
        banded = frame.with_columns(stratum=pl.col("time") % strata)
        report = partial(pm.fairness_table, banded, "p", "y", sensitive="g", metrics=metrics)
        works = partial(report, weight="w"), partial(report, adjust_for="stratum")
        (weighted, adjusted), _ = in_turns(*works, clock=clock, budget=3)
        yield name, ms(weighted), ms(adjusted), f"{adjusted / weighted:.1f}x"


if __name__ == "__main__":
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    table(
        "Case mix, a million rows in 4 subgroups",
        ("work", "`weight`, ms", "`adjust_for`, ms", "ratio"),
        rows(clock),
    )
