"""Time polars_metrics and its peers on the same data, after checking that their values agree.

python benchmarks/peers.py [--chart FILE.png] [--only METRIC]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import altair as alt
import numpy as np
import polarbearings
import polars as pl
import polars_ds
import rapidstats.metrics
from everyday import concordance_fit
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
from fast_cindex import cindex
from lifelines.utils import concordance_index
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sksurv.metrics import brier_score, concordance_index_ipcw
from sksurv.util import Surv
from workloads import HORIZON, evaluate, ms, predictions, spread, table, timed

import polars_metrics as pm

P, RISK, SURVIVAL = (pm.col(name).metrics for name in ("p", "risk", "survival"))
SORT, SUM = pl.col("p").sort().get(0), pl.col("p").sum()
RATES = {
    "fpr": false_positive_rate,
    "ppv": precision_score,
    "selection_rate": selection_rate,
    "sensitivity": recall_score,
}


def expression(expr):
    return lambda frame, groups: partial(evaluate, frame, expr, groups)


def loop(function, *columns):
    """A peer called once for each group. Splitting the data is not timed."""

    def prepare(frame, groups):
        parts = [[part[name].to_numpy() for name in columns] for part in frame.sort("g").partition_by("g")]
        return lambda: [function(*part) for part in parts]

    return prepare


def compiled(function):
    """A compiled peer, warmed up. Splitting the frame and converting its columns are timed, as ours are."""

    def prepare(frame, groups):
        def work(frame=frame):
            names = ("time", "event", "risk")
            frame = frame.select("g", *names)
            parts = {(0,): frame} if groups == 1 else frame.partition_by("g", as_dict=True)
            return [function(*(parts[key][name].to_numpy() for name in names)) for key in sorted(parts)]

        work(frame.head(1000))
        return work

    return prepare


def our_standard_error(frame, groups):
    expr = RISK.c_index("time", "event", ci=0.95)
    return lambda: evaluate(frame, expr, groups).struct.unnest().select("estimate", "se").rows()


def uno(time, event, risk):
    outcome = Surv.from_arrays(event, time)
    return concordance_index_ipcw(outcome, outcome, risk, tau=2500, tied_tol=0)[0]


def brier(time, event, predicted):
    outcome = Surv.from_arrays(event, time)
    return brier_score(outcome, outcome, predicted, HORIZON)[1][0]


def our_fairness(frame, groups):
    def work():
        query = pm.fairness_table(frame.lazy(), "p", "y", sensitive="g", metrics=list(RATES))
        rates = query.collect().filter(attribute="g")
        return rates.sort(pl.col("group").cast(int), "metric")["estimate"]

    return work


def their_fairness(frame, groups):
    y, predicted, g = frame["y"].to_numpy(), (frame["p"] >= 0.5).cast(int).to_numpy(), frame["g"].to_numpy()
    return lambda: MetricFrame(
        metrics=RATES, y_true=y, y_pred=predicted, sensitive_features=g
    ).by_group.values.ravel()


@dataclass(eq=False)
class Race:
    name: str
    rows: int
    groups: tuple
    ours: Callable
    peers: dict
    floor: pl.Expr


AUC_PEERS = {
    "polarbearings": expression(polarbearings.roc_auc("y", "p")),
    "polars-ds": expression(polars_ds.query_roc_auc("y", "p")),
    "rapidstats": loop(rapidstats.metrics.roc_auc, "y", "p"),
}
RACES = [
    Race("auc", 2_000_000, (1, 10, 1000, 20_000), expression(P.auc("y")), AUC_PEERS, SORT),
    Race(
        "auc",
        2_000_000,
        (1000,),
        expression(P.auc("y")),
        {"scikit-learn": loop(roc_auc_score, "y", "p")},
        SORT,
    ),
    *(
        Race(name, 2_000_000, (10, 1000), expression(ours), {"polarbearings": expression(theirs)}, floor)
        for name, ours, theirs, floor in [
            ("auc(weight=)", P.auc("y", weight="w"), polarbearings.roc_auc("y", "p", weight="w"), SORT),
            ("average_precision", P.average_precision("y"), polarbearings.average_precision("y", "p"), SORT),
            ("f1", P.f1("y"), polarbearings.f1_score("y", "p"), SUM),
            ("r2", P.r2("target"), polarbearings.r2_score("target", "p"), SUM),
        ]
    ),
    Race(
        "c_index",
        1_000_000,
        (1, 10, 1000),
        expression(RISK.c_index("time", "event")),
        {"lifelines": loop(lambda t, e, x: concordance_index(t, -x, e), "time", "event", "risk")},
        SORT,
    ),
    Race(
        "c_index",
        1_000_000,
        (1, 10, 1000),
        expression(RISK.c_index("time", "event")),
        {"fast-cindex": compiled(lambda time, event, risk: cindex(time, -risk, event))},
        SORT,
    ),
    Race("c_index(ci=)", 1_000_000, (1,), our_standard_error, {"survival": compiled(concordance_fit)}, SORT),
    Race(
        "uno_c",
        100_000,
        (1,),
        expression(RISK.uno_c("time", "event", tau=2500, convention="sksurv")),
        {"scikit-survival": loop(uno, "time", "event", "risk")},
        SORT,
    ),
    Race(
        "brier_at",
        1_000_000,
        (1,),
        expression(SURVIVAL.brier_at("time", "event", at=HORIZON, predicts="survival", convention="sksurv")),
        {"scikit-survival": loop(brier, "time", "event", "survival")},
        SORT,
    ),
    Race("fairness_table", 1_000_000, (8, 200), our_fairness, {"fairlearn": their_fairness}, SUM),
]
# Tied scores and skewed group sizes are run for the metrics that sort, at one number of groups.
VARIED = {"auc": 1000, "auc(weight=)": 1000, "average_precision": 1000, "c_index": 1000}
# Whole days suit the survival metrics, so each of their races is also run with times that are all distinct.
TIMED = ("c_index", "c_index(ci=)", "uno_c", "brier_at")


def run(race, groups, shape="continuous"):
    frame = predictions(race.rows, groups, shape=shape)
    ours, values = timed(race.ours(frame, groups), budget=4)
    floor, _ = timed(expression(race.floor)(frame, groups))
    times = {}
    for peer, prepare in race.peers.items():
        times[peer], theirs = timed(prepare(frame, groups))
        np.testing.assert_allclose(np.asarray(values), np.asarray(theirs), rtol=0, atol=1e-9, err_msg=peer)
    fastest = min(times, key=times.get)
    shown = {"continuous": "whole days" * (race.name in TIMED), "distinct": "distinct times"}.get(
        shape, shape
    )
    label = f"{race.name}, {shown}" if shown else race.name
    return label, race.rows, groups, fastest, times[fastest], ours, floor


def report(title, jobs, results, ranges):
    def rows():
        for job in jobs:
            label, size, groups, peer, theirs, ours, floor = run(*job)
            unit = "group" if groups == 1 else "groups"
            results.append({"work": f"{label}, {groups:,} {unit} ({peer})", "ratio": theirs / ours})
            ranges.setdefault(job[0], []).append((groups, peer, theirs / ours))
            ratio = f"**{theirs / ours:,.1f}x**"
            yield (
                label,
                f"{size:,}",
                f"{groups:,}",
                peer,
                ms(theirs),
                ms(ours),
                ratio,
                ms(floor),
            )

    header = ("work", "rows", "groups", "peer", "peer ms", "our ms", "ratio", "floor ms")
    table(title, header, rows())


def summary(ranges):
    for race, found in ranges.items():
        groups, peers, ratios = zip(*found, strict=True)
        span = " to ".join(dict.fromkeys(f"{each:,}" for each in (min(groups), max(groups))))
        yield f"`{race.name}`", f"{race.rows:,}", span, ", ".join(sorted(set(peers))), spread(ratios)


def chart(results):
    points = alt.Chart(
        pl.DataFrame(results).with_columns(label=pl.format("{}x", pl.col("ratio").round(1)))
    ).encode(
        x=alt.X("ratio:Q", title="Peer's time over ours (above 1, we are faster)")
        .scale(type="log", domain=[0.5, 1000], nice=False)
        .axis(values=[1, 3, 10, 30, 100, 300, 1000]),
        y=alt.Y("work:N", title=None, sort=None).axis(labelLimit=400),
    )
    even = alt.Chart().mark_rule(strokeDash=[4, 4]).encode(x=alt.datum(1))
    labels = points.mark_text(align="left", dx=7).encode(text="label:N")
    return (points.mark_point(filled=True, size=60, opacity=1) + labels + even).properties(width=420)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart")
    parser.add_argument("--only")
    flags = parser.parse_args()
    packages = "polars polarbearings polars-ds rapidstats scikit-learn lifelines scikit-survival fairlearn"
    packages += " fast-cindex survival"
    print(", ".join(f"{name} {version(name)}" for name in packages.split()))
    races, results, ranges = [race for race in RACES if flags.only in (None, race.name)], [], {}
    jobs = [
        (race, groups, shape)
        for race in races
        for groups in race.groups
        for shape in ("continuous", "distinct")[: 1 + (race.name in TIMED)]
    ]
    report("Against the peers", jobs, results, ranges)
    varied = [
        race for race in races if race.name in VARIED and not {"scikit-learn", "lifelines"} & set(race.peers)
    ]
    jobs = [(race, VARIED[race.name], shape) for race in varied for shape in ("tied", "skewed")]
    report("Tied scores and skewed group sizes", jobs, [], ranges)
    table("Millions of rows", ("work", "rows", "groups", "peer", "ratio"), summary(ranges))
    if flags.chart:
        chart(results).save(flags.chart, ppi=110)


if __name__ == "__main__":
    main()
