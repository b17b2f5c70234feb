"""Race the fastest compiled peers where they are strongest, and another release of this package.

    python benchmarks/hardest.py [NAME ...] [--other FOLDER] [--cpu]

A NAME is a part of a row's label. FOLDER holds the other release. A ratio is the peer's time over ours.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import polars as pl
from workloads import evaluate, in_turns, ms, predictions, table

import polars_metrics as pm

P, RISK = pm.col("p").metrics, pm.col("risk").metrics
CUTS = (np.arange(1, 51) / 100).tolist()
# The rows, the groups and the work.
RELEASES = {
    "the default `classification_report(ci=)`, 1,000 rows": (
        (1000, 1),
        lambda frame: pm.classification_report(frame, "p", "y", ci=0.95),
    ),
    "`fairness_table(test=)`, 1,000 rows in 3 subgroups": (
        (1000, 3),
        lambda frame: pm.fairness_table(frame, "p", "y", sensitive="g", test="holm"),
    ),
    "`decision_curve` of 50 thresholds, a million rows in 10 groups": (
        (10**6, 10),
        lambda frame: frame.group_by("g").agg(P.decision_curve("y", thresholds=CUTS)),
    ),
    "the same `decision_curve`, streamed": (
        (10**6, 10),
        lambda frame: evaluate(frame, P.decision_curve("y", thresholds=CUTS), 10),
    ),
}


def peers():
    """A label, the peer's name, both calls, and how closely their values must agree."""
    # Imported here, so that the processes of `release` start quickly.
    from everyday import bootstrap_auc, bootstrap_f1, concordance_fit, resampled
    from fast_cindex import cindex

    frame = predictions(10**6, shape="distinct")
    follow_up, event, risk = (frame[name].to_numpy() for name in ("time", "event", "risk"))
    cindex(follow_up[:99], -risk[:99], event[:99])
    yield (
        "`c_index(ci=)`, a million distinct times",
        "survival",
        lambda: list(frame.select(RISK.c_index("time", "event", ci=0.95)).item().values())[:2],
        lambda: concordance_fit(follow_up, event, risk),
        1e-4,
    )
    yield (
        "`c_index`, a million distinct times",
        "fast-cindex",
        lambda: frame.select(RISK.c_index("time", "event")).item(),
        lambda: cindex(follow_up, -risk, event),
        1e-9,
    )
    few = predictions(10_000).with_columns(guess=(pl.col("p") >= 0.5).cast(pl.Int64))
    arrays = argparse.Namespace(**{column.name: column.to_numpy() for column in few})
    for name, receiver, peer in [("auc", "p", bootstrap_auc), ("f1", "guess", bootstrap_f1)]:
        metric = partial(resampled, name, receiver)
        yield (
            f"1,000 bootstrap replicates of `{name}`, 10,000 rows",
            "rapidstats",
            lambda metric=metric: pm.bootstrap(few, metric)["lower"].item(),
            partial(peer, arrays),
            0.02,
        )


def release(label, folder, cpu):
    """The time of one release, in a process of its own."""
    command = [sys.executable, __file__, "--job", label, *["--cpu"] * cpu]
    return float(
        subprocess.check_output(command, env=os.environ | ({"PYTHONPATH": folder} if folder else {}))
    )


def rows(flags, clock):
    def wanted(label):
        return any(name in label for name in flags.names)

    for label, peer, ours, theirs, tolerance in peers():
        if wanted(label):
            (own, other), values = in_turns(ours, theirs, clock=clock, budget=6)
            np.testing.assert_allclose(*values, rtol=tolerance, err_msg=label)
            yield label, peer, ms(other), ms(own), f"**{other / own:.1f}x**"
    for label in filter(wanted, RELEASES if flags.other else ()):
        turns = [[release(label, folder, flags.cpu) for folder in (None, flags.other)] for _ in range(2)]
        own, other = np.min(turns, axis=0)
        yield label, "the other release", ms(other), ms(own), f"**{other / own:.1f}x**"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=[""])
    parser.add_argument("--other", metavar="FOLDER")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    clock = time.process_time if flags.cpu else time.perf_counter
    if flags.job:
        size, work = RELEASES[flags.job]
        print(in_turns(partial(work, predictions(*size)), clock=clock, budget=2)[0][0])
    else:
        table("The hardest races", ("work", "peer", "peer ms", "our ms", "ratio"), rows(flags, clock))


if __name__ == "__main__":
    main()
