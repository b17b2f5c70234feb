"""Simulate the coverage of every 95% interval, and the false-positive rate of every paired test.

    python -m benchmarks.simulations.intervals [--only REGEX] [--design REGEX] [--samples N] [--csv FILE]

The metrics come from their declarations, so none is left out. Each sample is a group of one query, and the
true value is the estimate on 300,000 further rows. An estimate without an interval counts as a miss.
"""

import argparse
import re
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

import polars_metrics as pm
from benchmarks.workloads import table
from polars_metrics._core.declarations import DECLARATIONS

POPULATION = 300_000
AT, TIMES, CLASSES = 1.0, [0.5, 1.0, 1.5], [0, 1, 2]
LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]


@dataclass(frozen=True)
class Design:
    name: str
    rows: int
    kind: str = "plain"
    """With "rare", a tenth of the rows are events or in one class. With "skewed", errors are log-normal."""
    weighted: bool = False
    clusters: int = 0

    def suits(self, declared):
        return self.kind == "plain" or (declared.task == "regression") == (self.kind == "skewed")


DESIGNS = [
    Design("300 rows", 300),
    Design("50 rows", 50),
    Design("100 weighted rows", 100, weighted=True),
    Design("10 unequal clusters, 150 rows", 150, clusters=10),
    Design("10 events in 100 rows", 100, "rare"),
    Design("5 events in 50 rows", 50, "rare"),
    Design("log-normal errors, 50 rows", 50, "skewed"),
]


def simulate(rows, samples, seed, kind="plain", clusters=0):
    """Models `a` and `b` see the same signal through independent noise, so they are equally good.

    Clusters have log-normal sizes. Each shares 30% of the variance of every draw, which leaves a row's own
    distribution as it is.
    """
    rng, n, rare = np.random.default_rng(seed), rows * samples, kind == "rare"
    sample, cluster = np.repeat(np.arange(samples), rows), np.arange(n)
    if clusters:
        sizes = np.exp(ndtri((np.arange(clusters) + 0.5) / clusters))
        cluster = sample * clusters + np.searchsorted(
            sizes.cumsum() / sizes.sum(), (cluster % rows + 0.5) / rows
        )

    def normal():
        return 0.3**0.5 * rng.normal(size=cluster[-1] + 1)[cluster] + 0.7**0.5 * rng.normal(size=n)

    def exponential(mean):
        return -mean * np.log(ndtr(normal()))

    signal, error = normal(), normal()
    (offset, slope), scale = ((-3.2, 1.8), 12) if rare else ((-0.6, 1.3), 1.5)
    y = ndtr(normal()) < expit(slope * signal + offset)
    first, competing, last = exponential(scale * np.exp(-0.8 * signal)), exponential(4), 4 * ndtr(normal())
    ends = np.column_stack([last, first, competing])
    columns = {
        "sample": sample,
        "cluster": cluster,
        "w": rng.lognormal(0, 0.7, n),
        "y": y,
        "amount": 10 + signal + (2 * np.exp(error / 2) - 2 if kind == "skewed" else error),
        "kind": np.digitize(signal + normal(), [-0.6, 1.8 if rare else 0.6]),
        "time": np.minimum(first, last),
        "event": first <= last,
        "first_time": ends.min(axis=1),
        "status": ends.argmin(axis=1),
    }
    for model in "ab":
        x = signal + 0.6 * normal()
        odds = np.exp(np.outer(x, [-1, 0, 1]) + np.array([0, 0.5, -0.9 * rare]))
        columns |= {
            f"{model}_p": expit(0.8 * slope * x + offset + 0.6 * rare),
            f"{model}_amount": 10 + x,
            f"{model}_right": (x > 0) == y,
            f"{model}_grade": 1.0 * (x > -1.8),
            f"{model}_ends": 10 + x[:, None] + np.outer(np.exp(0.2 * x), [-1.9, 1.9]),
            f"{model}_draws": 10 + x[:, None] + np.outer(np.exp(0.2 * x), ndtri(LEVELS)),
            f"{model}_risk": 1 - np.exp(-AT / scale * np.exp((0.6 + 0.4 * rare) * x)),
            f"{model}_risks": 1 - np.exp(-np.outer(np.exp(0.6 * x), TIMES) / scale),
            f"{model}_kinds": odds / odds.sum(axis=1, keepdims=True),
        }
    return pl.DataFrame(columns)


OPTIONS = {
    "beta": 2,
    "max_fpr": 0.3,
    "quantile": 0.8,
    "threshold": 0.3,
    "specificity": 0.8,
    "sensitivity": 0.8,
    "top": 0.2,
    "at": AT,
    "times": TIMES,
    "predicts": "risk",
    "classes": CLASSES,
    "k": 2,
    "cause": 1,
    "level": 0.9,
}
FUNCTIONS = {
    "loss": lambda p, y: (p - y).abs().clip(0, 2),
    "function": lambda tp, fp, fn, tn: tp / (tp + fp + fn),
}


def odds_ratio(tp, fp, fn, tn):
    return tp * tn / (fp * fn)


def variants(declared):
    """The label, receiver, data and options of each way to call a method."""
    takes, needs = declared.arguments, {name: OPTIONS[name] for name in declared.required}
    needs |= {name: function for name, function in FUNCTIONS.items() if name in takes}
    needs |= {"bounds": (0, 1)} if "function" in takes else {}
    if declared.task == "regression":
        column = {"number": "a_amount", "interval": "a_ends", "distribution": "a_draws"}[declared.reads]
        data = ["amount"] if "y" in takes else []
        yield "", column, data, needs
        if "quantiles" in takes:
            yield "quantiles", column, data, {"quantiles": LEVELS}
        if "loss" in takes:
            yield "bounds", column, data, needs | {"bounds": (0, 2)}
        elif "bounds" in takes:
            yield "bounds", "a_p", data, {"bounds": (0, 1)}
            yield "Boolean", "a_right", data, needs
            yield "0 and 1", "a_grade", data, needs
    elif declared.reads == "time":
        yield (
            "",
            *(("first_time", ["status"]) if "cause" in needs else ("time", ["event"])),
            needs | {"at": AT},
        )
    elif declared.task == "survival":
        column = "a_risks" if declared.reads == "forecasts" else "a_risk"
        needs |= {"tau": 2.5} if "tau" in takes else {}
        needs |= {"predicts": "risk"} if "predicts" in takes else {}
        yield "", column, ["time", "event"], needs
        if "cause" in takes:
            yield "competing risks", column, ["first_time", "status"], needs | {"cause": 1}
    else:
        if "classes" not in needs:
            yield "", "a_p", ["y"], needs
            yield "event_by", "a_risk", [pm.event_by("time", "event", at=AT)], needs
        if "bounds" in takes:
            yield "odds ratio", "a_p", ["y"], {"function": odds_ratio, "bounds": (0, np.inf)}
        if "classes" in takes:
            average = {"average": "macro"} if "average" in takes else {}
            yield "3 classes", "a_kinds", ["kind"], needs | average | {"classes": CLASSES}
            if average:
                yield (
                    "3 classes, weighted",
                    "a_kinds",
                    ["kind"],
                    needs | {"average": "weighted", "classes": CLASSES},
                )
        if "penalty" in takes:
            yield "quadratic", "a_kinds", ["kind"], {"classes": CLASSES, "penalty": "quadratic"}


def cases(design):
    """The name and the call of each variant, and the column of its rival model."""
    for declared in DECLARATIONS.values():
        for label, column, data, options in (
            variants(declared) if declared.shape and design.suits(declared) else ()
        ):
            if design.kind == "rare" and "threshold" in declared.arguments and "classes" not in options:
                options = options | {"threshold": 0.2}
            build = partial(getattr(pm.Metrics(column), declared.name), *data, **options)
            rival = "b" + column[1:] if "versus" in declared.arguments else None
            yield f"{declared.name}, {label}".strip(", "), build, rival


@cache
def population(kind):
    return simulate(POPULATION, 1, 0, kind)


def results(frame, expr):
    return frame.lazy().group_by("sample").agg(result=expr).unnest("result").drop_nulls("estimate").collect()


def measure(only, designs, samples):
    """One row for each design and metric, in percent."""
    truths = {}
    for seed, design in enumerate(DESIGNS, 1):
        if not re.search(designs, design.name):
            continue
        frame = simulate(design.rows, samples, seed, design.kind, design.clusters)
        asked = {
            "weight": "w" if design.weighted else None,
            "cluster": "cluster" if design.clusters else None,
        }
        for name, build, rival in (case for case in cases(design) if re.search(only, case[0])):
            if (name, design.kind) not in truths:
                truths[name, design.kind] = population(design.kind).select(build()).item()
            truth = pl.lit(truths[name, design.kind])
            found = results(frame, build(ci=0.95, **asked)).select(
                coverage=100 * truth.is_between("lower", "upper").fill_null(False).mean(),
                null=100 * pl.col("lower").is_null().mean(),
                width=(pl.col("upper") - pl.col("lower")).median(),
            )
            alarms = (
                rival
                and 100
                * (results(frame, build(versus=rival, **asked))["p_value"] < 0.05).fill_null(False).mean()
            )
            yield {
                "design": design.name,
                "metric": name,
                **found.row(0, named=True),
                "false_positives": alarms,
            }


def summary(found, column, is_poor):
    for (design,), rows in found.drop_nulls(column).group_by("design", maintain_order=True):
        percent, poor = rows[column], rows.filter(is_poor).sort(column).select("metric", column).rows()
        spread = f"{percent.min():.1f}, {percent.median():.1f}, {percent.max():.1f}"
        yield design, rows.height, spread, "; ".join(f"{name} {value:.1f}" for name, value in poor) or "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--design", default="")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--csv")
    flags = parser.parse_args()
    found = pl.DataFrame(list(measure(flags.only, flags.design, flags.samples)), infer_schema_length=None)
    if flags.csv:
        found.write_csv(flags.csv)
    header = ("design", "variants", "lowest, median, highest")
    table(
        "Coverage of 95% intervals (%)",
        (*header, "under 92"),
        summary(found, "coverage", pl.col("coverage") < 92),
    )
    alarms = summary(found, "false_positives", pl.col("false_positives") > 7)
    table("False positives of paired tests at 5% (%)", (*header, "over 7"), alarms)


if __name__ == "__main__":
    main()
