"""Simulate the coverage of every 95% interval, and the false-positive rate of every paired test.

    python -m benchmarks.simulations.intervals [--only REGEX] [--csv FILE]

The metrics come from their declarations, so none is left out. Each repetition is a group of one query, and
the true value is the estimate on two million further rows.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

import polars_metrics as pm
from benchmarks.workloads import table
from polars_metrics._core.declarations import DECLARATIONS

REPETITIONS, POPULATION = 2000, 2_000_000
AT, TIMES, CLASSES = 1.0, [0.5, 1.0, 1.5], [0, 1, 2]
LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]


@dataclass(frozen=True)
class Design:
    name: str
    rows: int
    weighted: bool = False
    cluster_size: int = 1
    rare: bool = False
    coverage: tuple = (92, 100)
    false_positives: tuple = (0, 8)


DESIGNS = [
    Design("1,000 rows", 1000, coverage=(93, 97), false_positives=(3, 7)),
    Design("1,000 weighted rows", 1000, True, coverage=(93, 97), false_positives=(3, 7)),
    Design("60 weighted clusters of 16", 960, True, 16, coverage=(92.5, 97.5), false_positives=(3, 7.5)),
    Design("20 weighted clusters of 16", 320, True, 16),
    Design("50 rows", 50),
    Design("20 events in 200 rows, AUC 0.9", 200, rare=True),
]


def simulate(rows, repetitions, seed, cluster_size=1, rare=False):
    """Models `a` and `b` see the same signal through independent noise, so they are equally good.

    A cluster shares 30% of the variance of every draw, which leaves each row's own distribution as it is.
    """
    rng, n = np.random.default_rng(seed), rows * repetitions

    def normal():
        shared = np.repeat(rng.normal(size=n // cluster_size), cluster_size)
        return 0.3**0.5 * shared + 0.7**0.5 * rng.normal(size=n)

    def exponential(mean):
        return -mean * np.log(ndtr(normal()))

    signal, second = normal(), rng.random(n) < 0.4
    y = ndtr(normal()) < expit(1.3 * signal - 0.6)
    if rare:
        y = rng.random(n) < 0.1
        signal += 2.13 * y
    first, competing, last = exponential(1.5 * np.exp(-0.8 * signal)), exponential(4), 4 * ndtr(normal())
    ends = np.column_stack([last, first, competing])
    columns = {
        "repetition": np.repeat(np.arange(repetitions), rows),
        "cluster": np.arange(n) // cluster_size,
        "sex": np.where(second, "F", "M"),
        "w": rng.lognormal(0, 0.5, n),
        "y": y,
        "amount": 10 + signal + normal(),
        "kind": np.digitize(signal + normal(), [-0.6, 0.6]),
        "time": np.minimum(first, last),
        "event": first <= last,
        "first_time": ends.min(axis=1),
        "status": ends.argmin(axis=1),
    }
    for model in "ab":
        x = signal + 0.6 * normal() + 0.3 * second * (not rare)
        odds = np.exp(np.outer(x, [-1, 0, 1]))
        columns |= {
            f"{model}_p": expit(1.57 * x - 3.87 if rare else x - 0.6),
            f"{model}_amount": 10 + x,
            f"{model}_right": (x > 0) == y,
            f"{model}_ends": 10 + x[:, None] + np.outer(np.exp(0.2 * x), [-1.9, 1.9]),
            f"{model}_draws": 10 + x[:, None] + np.outer(np.exp(0.2 * x), ndtri(LEVELS)),
            f"{model}_risk": 1 - np.exp(-AT / 1.5 * np.exp(0.6 * x)),
            f"{model}_risks": 1 - np.exp(-np.outer(np.exp(0.6 * x), TIMES) / 1.5),
            f"{model}_kinds": odds / odds.sum(axis=1, keepdims=True),
        }
    return pl.DataFrame(columns)


OPTIONS = {
    "beta": 2,
    "max_fpr": 0.3,
    "quantile": 0.8,
    "threshold": 0.3,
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
            yield "bounds", "a_p", ["y"], {"function": odds_ratio, "bounds": (0, np.inf)}
        if "classes" in takes:
            average = {"average": "macro"} if "average" in takes else {}
            yield "3 classes", "a_kinds", ["kind"], needs | average | {"classes": CLASSES}
        if "penalty" in takes:
            yield "quadratic", "a_kinds", ["kind"], {"classes": CLASSES, "penalty": "quadratic"}


def cases(design):
    for declared in DECLARATIONS.values():
        for label, column, data, options in variants(declared) if declared.shape else ():
            if not design.rare or data == ["y"]:
                name = f"{declared.name}, {label}".strip(", ")
                build = partial(getattr(pm.Metrics(column), declared.name), *data, **options)
                yield name, build, "b" + column[1:] if "versus" in declared.arguments else None
                if "interval" in declared.arguments and not label:
                    yield f"{name}, logit", partial(build, interval="logit"), None


@cache
def population(rare):
    return simulate(POPULATION, 1, seed=0, rare=rare)


def covered(result, truth, lower="lower", upper="upper"):
    return (result[lower] <= truth) & (result[upper].fill_null(np.inf) >= truth)


def repeated(sample, expr):
    return sample.lazy().group_by("repetition").agg(result=expr).unnest("result").collect()


def disparities(sample, truths, **asked):
    """Of a subgroup of about 40% of the rows against the rest."""
    audit = partial(pm.fairness_table, pred="a_p", y="y", sensitive="sex", reference={"sex": "M"})
    found = audit(sample, by="repetition", **asked).filter(group="F")
    for truth in audit(truths).filter(group="F").iter_rows(named=True):
        for kind in ("difference", "ratio"):
            rows = found.filter(metric=truth["metric"])
            yield (
                f"{truth['metric']}, subgroup {kind}",
                covered(rows, truth[kind], f"{kind}_lower", f"{kind}_upper"),
            )


def measure(only):
    """One row for each design, metric and kind: the percentage, and the samples that had no interval."""
    truths = {}
    for seed, design in enumerate(DESIGNS, 1):
        sample = simulate(design.rows, REPETITIONS, seed, design.cluster_size, design.rare)
        asked = {
            "weight": "w" if design.weighted else None,
            "cluster": "cluster" if design.cluster_size > 1 else None,
        }
        found = []
        for name, build, other in (case for case in cases(design) if re.search(only, case[0])):
            print(design.name, name, file=sys.stderr)
            if (name, design.rare) not in truths:
                truths[name, design.rare] = population(design.rare).select(build()).item()
            found.append(
                (
                    name,
                    "coverage",
                    covered(repeated(sample, build(ci=0.95, **asked)), truths[name, design.rare]),
                )
            )
            if other is not None:
                found.append(
                    (
                        name,
                        "false_positives",
                        repeated(sample, build(versus=other, **asked))["p_value"] < 0.05,
                    )
                )
        # Subgroups that share clusters are not independent, as the intervals of disparities assume.
        if design.cluster_size == 1 and not design.rare and re.search(only, "subgroup"):
            audits = disparities(sample, population(False), weight=asked["weight"])
            found += [(name, "coverage", hits) for name, hits in audits]
        for name, kind, hits in found:
            yield {
                "design": design.name,
                "metric": name,
                "kind": kind,
                "percent": 100 * hits.mean(),
                "missing": hits.null_count(),
            }


def summary(results, kind):
    for design in DESIGNS:
        rows, (low, high) = (
            results.filter(design=design.name, kind=kind).sort("percent"),
            getattr(design, kind),
        )
        if rows.height:
            percent = rows["percent"]
            outside = rows.filter(~pl.col("percent").is_between(low, high)).select("metric", "percent").rows()
            yield (
                design.name,
                rows.height,
                f"{percent.min():.1f}, {percent.median():.1f}, {percent.max():.1f}",
                f"{low} to {high}",
                "; ".join(f"{name} {value:.1f}" for name, value in outside) or "none",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--csv")
    flags = parser.parse_args()
    results = pl.DataFrame(measure(flags.only))
    if flags.csv:
        results.write_csv(flags.csv)
    header = ("design", "metrics", "least, median, most", "wanted", "outside that")
    table("Coverage of 95% intervals, in percent", header, summary(results, "coverage"))
    table("False positives of paired tests at 5%, in percent", header, summary(results, "false_positives"))


if __name__ == "__main__":
    main()
