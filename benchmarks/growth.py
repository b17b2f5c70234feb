"""Check that no method's CPU time grows faster than its rows or its groups.

    python benchmarks/growth.py [METHOD ...] [--rows 10000]

Every declared method runs in each of its forms on ten times the rows, in one group and in groups of ten.
Scores and times are all distinct, and no two groups share a label, a subgroup, a stratum or a cluster.
The time of planning is subtracted. A form that grows over 15 times is measured again, with care and on more
rows, and the exit status is 1 if it still does.
"""

import argparse
import inspect
import os
import sys
import time
from functools import cache

# Idle threads spin, which would count as CPU time.
os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
from workloads import HORIZON, ms, predictions, table

import polars_metrics as pm
from polars_metrics._core.declarations import DECLARATIONS

LIMIT, GROUP_SIZE = 15, 10
CLASSES, TIMES, LEVELS = [0, 1, 2], [200, 400, HORIZON], [0.1, 0.5, 0.9]
# The column that a method reads, by its declaration. The other model's is the same with a 2.
RECEIVERS = {"time": "time", "forecasts": "curve", "interval": "ends", "distribution": "curve"}
REQUIRED = {
    "y": "y",
    "time": "time",
    "event": "event",
    "sensitive": "key",
    "at": HORIZON,
    "times": TIMES,
    "predicts": "risk",
    "cause": 1,
    "classes": CLASSES,
    "threshold": 0.3,
    "thresholds": LEVELS,
    "k": 2,
    "beta": 2,
    "level": 0.8,
    "max_fpr": 0.2,
    "quantile": 0.9,
    "reference": pl.Series(np.random.default_rng(1).random(5000)),
    "loss": lambda pred, y: (pred - y).abs(),
    "function": lambda tp, fp, fn, tn: tp / (tp + fp + fn),
}
# A form applies to every method that has its options and accepts them.
FORMS = {
    "": {},
    "event_by": {"y": pm.event_by("time", "event", at=HORIZON)},
    "event_by, integer times": {"y": pm.event_by("ticks", "event", at=HORIZON * 10**6)},
    "integer times": {"time": "ticks", "at": HORIZON * 10**6},
    "at": {"at": HORIZON},
    "cause": {"cause": 1, "event": "code"},
    "strata": {"strata": "key"},
    "entry": {"entry": "entry"},
    "classes": {"classes": CLASSES},
    "classes, macro": {"classes": CLASSES, "average": "macro"},
    "hand_till": {"classes": CLASSES, "average": "hand_till"},
    "penalty": {"classes": CLASSES, "penalty": "quadratic"},
    "multiclass": {"multiclass": True},
    "macro": {"average": "macro"},
    "maximize": {"maximize": "f1"},
    "thresholds": {"thresholds": LEVELS},
    "uniform": {"strategy": "uniform"},
    "200 bins": {"bins": 200},
    "quantiles": {"quantiles": LEVELS},
}
# Each form also runs with these, as far as the method has them.
EXTRAS = {
    "": {},
    "ci": {"ci": 0.95},
    "counts, weights, cluster, versus": {
        "weight": pm.frequency("copies", weight="w"),
        "cluster": "cluster",
        "versus": True,
        "ci": 0.95,
    },
}


@cache
def frame(size):
    rng, row = np.random.default_rng(1), pl.int_range(size)
    data = predictions(size, shape="distinct").with_columns(
        g=row // GROUP_SIZE,
        key=row // 5,
        cluster=row // 2,
        copies=row % 3 + 1,
        p2=pl.col("p") ** pl.Series(rng.uniform(0.5, 2, size)),
        kind=rng.integers(3, size=size),
        code=pl.col("event") * pl.Series(rng.choice([1, 1, 2], size)),
        ticks=(pl.col("time") * 10**6).cast(pl.Int64),
        entry=pl.col("time") * pl.Series(rng.random(size)) / 2,
        amount=pl.col("target").exp(),
    )
    for suffix in ("", "2"):
        p = pl.col(f"p{suffix}")
        columns = {
            "curve": pl.concat_arr(p**3, p**2, p),
            "ends": pl.concat_arr(p, p + 1),
            "label": pl.col("key") // 2 * 2 + (p > 0.4),
        }
        data = data.with_columns(**{name + suffix: column for name, column in columns.items()})
    return data.rechunk().lazy()


def expression(method, options):
    parameters = inspect.signature(getattr(pm.Metrics, method.name)).parameters
    needed = (name for name, each in parameters.items() if each.default is each.empty and name in REQUIRED)
    arguments = {name: REQUIRED[name] for name in needed} | options
    receiver = RECEIVERS.get(method.reads, "p")
    if "classes" in arguments:
        receiver, arguments["y"] = "curve", "kind"
    elif "multiclass" in arguments or "average" in arguments:
        receiver, arguments["y"] = "label", "key"
    elif method.task == "regression" and "y" in arguments:
        arguments["y"] = "amount"
    if "versus" in arguments:
        arguments["versus"] = f"{receiver}2"
    return getattr(pm.Metrics(receiver), method.name)(**arguments)


def forms(method):
    """Each distinct call that the method accepts, with its label."""
    seen = []
    for form, options in FORMS.items():
        if not method.arguments.issuperset(options) or (
            "y" in options and method.task in ("regression", "ranking")
        ):
            continue
        for extra, more in EXTRAS.items():
            given = options | {name: value for name, value in more.items() if name in method.arguments}
            try:
                expr = expression(method, given)
            except ValueError:
                continue
            if not any(expr.meta.eq(other) or given.items() == known.items() for other, known in seen):
                seen.append((expr, given))
                yield ", ".join(filter(None, (form, extra))) or "plain", expr
    assert seen, f"No form fits {method.name}. Add what it needs to REQUIRED or FORMS."


def cpu(expr, size, grouped, repeats):
    query = frame(size).group_by("g").agg(expr) if grouped else frame(size).select(expr)
    times = []
    for _ in range(repeats):
        start = time.process_time()
        query.collect()
        times.append(time.process_time() - start)
    return min(times)


def growth(expr, size, grouped, repeats=1, planning=None):
    """How many times the work grows, and the seconds that it then takes."""
    planning = planning or cpu(expr, GROUP_SIZE, grouped, repeats)
    small, large = (cpu(expr, rows, grouped, repeats) - planning for rows in (size, 10 * size))
    # Less work than this cannot be told from the noise in the planning.
    return large / max(small, planning / 5, 0.001), large


def measure(method, size):
    """The form that grows the most with the rows, and the one that does with the groups."""
    found = {False: [], True: []}
    for label, expr in forms(method):
        planning = cpu(expr, GROUP_SIZE, True, 1)
        for grouped, results in found.items():
            result = growth(expr, size, grouped, planning=planning)
            if result[0] > LIMIT:
                result = growth(expr, 3 * size, grouped, repeats=3)
            results.append((*result, label))
    return len(found[True]), [max(results) for results in found.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", metavar="METHOD", help="by default, all of them")
    parser.add_argument("--rows", type=int, default=10_000, help="the smaller of the two sizes")
    flags, flagged = parser.parse_args(), []

    def rows():
        for name in flags.methods or DECLARATIONS:
            count, worst = measure(DECLARATIONS[name], flags.rows)
            cells = [f"`{name}`", count]
            for times, seconds, label in worst:
                cells += [
                    f"**{times:.1f}x**" if times > LIMIT else f"{times:.1f}x",
                    f"{label} ({ms(seconds)} ms)",
                ]
            if max(worst)[0] > LIMIT:
                flagged.append(name)
            yield cells

    header = ("method", "forms", "rows", "worst form", "groups", "worst form")
    table(f"Growth of the CPU time from {flags.rows:,} to {10 * flags.rows:,} rows", header, rows())
    print(f"\nOver {LIMIT}x: {', '.join(flagged) or 'none'}.")
    return bool(flagged)


if __name__ == "__main__":
    sys.exit(main())
