"""Simulate audits in which the groups differ only in their case mix, with and without `adjust_for`.

    python -m benchmarks.simulations.case_mix [AUDITS]

Each audit is one `by` group of a report. Within a stratum, all the groups' rows have one distribution.
"""

import sys

import numpy as np
import polars as pl
from scipy import special

import polars_metrics as pm
from benchmarks.workloads import table

RATES = ["selection_rate", "sensitivity", "fpr", "ppv", "npv", "accuracy"]
FAMILIES = {"`fpr`": ["fpr"], "the six rates": RATES, "`auc`": ["auc"], "`brier`": ["brier"]}
# The groups' sizes, the number of strata, how far the last group leans to the high strata, and options.
DESIGNS = {
    "600 and 400 rows, 3 strata": ((600, 400), 3, 1.5, {}),
    "the same, with a mix that differs little": ((600, 400), 3, 0.3, {}),
    "the same, with a mix that differs more": ((600, 400), 3, 2.5, {}),
    "the same, with 10 strata": ((600, 400), 10, 1.5, {}),
    "the same, with weights": ((600, 400), 3, 1.5, {"weight": "w"}),
    "the same, with 30 clusters": ((600, 400), 3, 1.5, {"cluster": "site"}),
    "the same, against everyone": ((600, 400), 3, 1.5, {"reference": "overall"}),
    "five groups of 40 to 500 rows, 3 strata": ((500, 250, 130, 80, 40), 3, 1.5, {}),
}


def audits(count, sizes, strata, lean, clustered):
    rng = np.random.default_rng(0)
    audit = np.repeat(np.arange(count), sum(sizes))
    group = np.tile(np.repeat(np.arange(len(sizes)), sizes), count)
    levels, n = np.linspace(-1, 1, strata), len(group)
    tilts = lean * (np.linspace(0, 1, len(sizes)) - 0.5)
    reached = special.softmax(np.outer(tilts, levels), axis=1).cumsum(axis=1)
    stratum = (rng.random((n, 1)) > reached[group, :-1]).sum(axis=1)
    site = rng.integers(30, size=n)
    x = levels[stratum] + rng.normal(size=n) + clustered * rng.normal(0, 0.4, (count, 30))[audit, site]
    columns = {"p": special.expit(x - 0.5), "y": rng.random(n) < special.expit(x - 0.5)}
    return pl.DataFrame(columns).with_columns(
        audit=audit, g=group, stratum=stratum, site=site, w=rng.lognormal(0, 0.5, n)
    )


def flagged(frame, options):
    """The percentage of audits in which Holm's correction flags anything, for each family."""
    metrics = [*RATES, "auc", "brier"]
    report = pm.classification_report(
        frame, "p", "y", by="audit", subgroups="g", threshold=0.4, metrics=metrics, test="holm", **options
    ).filter(attribute="g")
    alarm = (pm.adjust_p("difference_p_value") < 0.05).any()
    alarms = (
        report.filter(pl.col("metric").is_in(each)).group_by("audit").agg(alarm=alarm)
        for each in FAMILIES.values()
    )
    return [100 * each["alarm"].mean() for each in alarms], 100 * report["estimate"].is_null().mean()


def rows(count):
    for name, (sizes, strata, lean, options) in DESIGNS.items():
        frame = audits(count, sizes, strata, lean, "cluster" in options)
        (plain, _), (adjusted, nulls) = (
            flagged(frame, options),
            flagged(frame, options | {"adjust_for": "stratum"}),
        )
        yield name, *(f"{a:.1f} / {b:.1f}" for a, b in zip(plain, adjusted, strict=True)), f"{nulls:.1f}"


if __name__ == "__main__":
    header = ("Design", *FAMILIES, "Null estimates")
    table(
        "Audits that flag a gap, in percent: unadjusted / adjusted", header, rows(int([*sys.argv, 2000][1]))
    )
