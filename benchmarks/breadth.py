"""Race every method, and the reports, bootstrap, scorers and charts, against the usual libraries.

    python benchmarks/breadth.py [NAME ...] [--shapes small folds large] [--cpu]

A NAME is a regular expression for the start of a call, such as `c_index` or `plot`. The calls are in
`everyday.py`. Our time includes building the expression, while a peer's arrays are ready and already split
into folds. A ratio is the peer's time over ours. Where no library has the metric, the ratio is in brackets,
is that of a bare Polars expression or sort, and stays out of the summary. Values that disagree end the run.
To time an older release, put it on PYTHONPATH and name only the calls that it has.
"""

import argparse
import re
import statistics
import time
import warnings
from functools import cache

import numpy as np
import polars as pl
from everyday import FUNCTIONS, METHODS, SCORERS, SORT, arrays, cohort
from workloads import in_turns, ms, table, times

from polars_metrics._core.declarations import DECLARATIONS

SHAPES = {
    "small": ("1,000 rows", 1000, 1),
    "folds": ("the same in 5 folds", 1000, 5),
    "large": ("300,000 rows", 300_000, 1),
}
NEWTON_FITS = ("calibration_intercept", "calibration_slope", "cox_slope")
# The calls of the short table in the manual, each of which has a peer in every shape.
COMMON = re.compile(
    r"`(accuracy(\(ci=\))?|f1|auc|log_loss|calibration_slope|r2|mae|c_index|brier_at"
    r"|\w+_report\(metrics=\)|scorer\(auc\))`"
)


@cache
def data(shape):
    """The frame, its `by` column, and the arrays of each fold."""
    _, rows, folds = SHAPES[shape]
    frame = cohort(rows, folds).sort("g")
    parts = [arrays(part) for part in frame.partition_by("g")]
    return frame.sample(fraction=1, shuffle=True, seed=0), "g" if folds > 1 else None, parts


def query(frame, by, expr):
    return frame.group_by(by).agg(value=expr) if by else frame.select(value=expr)


def in_order(result, by):
    return (result.sort(by) if by else result)["value"].to_list()


def sides(line, peer, shape):
    """For our side and the peer's: the call, and a function from its result to the value of each fold."""
    frame, by, parts = data(shape)
    if line in METHODS:
        ours = lambda: query(frame, by, line.ours()), lambda result: in_order(result, by)
    elif line in SCORERS:
        ours = lambda: [line.ours(part) for part in parts], list
    else:
        ours = (
            lambda: line.ours(frame, by),
            lambda result: result.sort(by, maintain_order=True).partition_by(by) if by else [result],
        )
    if isinstance(peer, pl.Expr):
        return ours, (lambda: query(frame, by, peer), lambda result: in_order(result, by))
    return ours, (lambda: [peer(part) for part in parts], list)


def race(line, shape, clock):
    """Our time, the ratio, and whether it is against a peer and not a floor."""
    if shape == "large" and line.small_only:
        return None
    peer = SORT if shape == "large" and line.slow_peer else line.peer
    (ours, our_folds), (theirs, their_folds) = sides(line, peer, shape)
    (own, other), (got, expected) = in_turns(ours, theirs, clock=clock)
    if line.read and peer is not SORT:
        for value, wanted in zip(our_folds(got), their_folds(expected), strict=True):
            message = f"{line.name}({line.form}), {shape}"
            np.testing.assert_allclose(
                np.ravel(line.read(value)), np.ravel(wanted), line.tolerance, 1e-9, err_msg=message
            )
    return own, other / own, not isinstance(peer, pl.Expr)


def label(line):
    return f"`{line.name}({line.form})`" if line.form else f"`{line.name}`"


def cells(result):
    if result is None:
        return "", ""
    own, ratio, has_peer = result
    return ms(own), times(ratio) if has_peer else f"({times(ratio)})"


def summary(results, shapes):
    for index, shape in enumerate(shapes):
        raced = [(found[index][1], line) for line, found in results if found[index][2]]
        raced.sort(key=lambda pair: pair[0])
        others = [pair for pair in raced if pair[1].name not in NEWTON_FITS]
        # The worst of the Newton fits stands for them all.
        fits = [pair for pair in raced if pair[1].name in NEWTON_FITS]
        worst = sorted(others[:3] + fits[:1], key=lambda pair: pair[0])
        if raced:
            yield (
                SHAPES[shape][0],
                f"{sum(ratio < 1 for ratio, _ in raced)} of {len(raced)}",
                f"**{times(statistics.median(ratio for ratio, _ in raced))}**",
                *(
                    ", ".join(f"{label(line)} {times(ratio)}" for ratio, line in some)
                    for some in (worst, raced[-1:])
                ),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=[""])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time, for a busy machine; set POLARS_MAX_THREADS=1"
    )
    flags = parser.parse_args()
    if missing := set(DECLARATIONS).difference(line.name for line in METHODS):
        raise SystemExit(f"everyday.py has no line for {', '.join(sorted(missing))}.")
    # The peers warn of their own deprecations.
    warnings.simplefilter("ignore")
    clock, of_methods, of_functions = time.process_time if flags.cpu else time.perf_counter, [], []

    def rows(lines, results):
        for line in lines:
            results.append((line, [race(line, shape, clock) for shape in flags.shapes]))
            yield label(line), *(cell for result in results[-1][1] for cell in cells(result))

    def chosen(lines):
        return [line for line in lines if any(re.match(name, label(line)[1:]) for name in flags.names)]

    titles = [SHAPES[shape][0] for shape in flags.shapes]
    header = ("call", *(text for title in titles for text in (f"{title}, ms", "ratio")))
    # An older release lacks some of the methods.
    methods = [line for line in chosen(METHODS) if line.name in DECLARATIONS]
    table("Every method", header, rows(methods, of_methods))
    table(
        "Reports, the bootstrap, charts and scorers", header, rows(chosen(FUNCTIONS + SCORERS), of_functions)
    )
    table(
        "All methods with a peer",
        ("data", "calls lost", "median", "worst", "best"),
        summary(of_methods, flags.shapes),
    )
    common = (
        (label(line), *("{1} ({0})".format(*cells(result)) if result else "" for result in found))
        for line, found in of_methods + of_functions
        if COMMON.fullmatch(label(line))
    )
    table("Common calls, with our milliseconds in brackets", ("call", *titles), common)


if __name__ == "__main__":
    main()
