"""Simulate how often the matched operating points' intervals cover, and their paired tests reject.

python -m benchmarks.simulations.matched [samples]

Two equally good models score a positive 1.5 standard deviations above a negative, and correlate at 0.64.
"""

import sys

import numpy as np
import polars as pl
from scipy.stats import norm

import polars_metrics as pm
from benchmarks.workloads import table

P, SHIFT = pm.col("p").metrics, 1.5
POINTS = [
    ("sensitivity_at_specificity", "specificity", 0.8),
    ("sensitivity_at_specificity", "specificity", 0.99),
    ("specificity_at_sensitivity", "sensitivity", 0.8),
    ("specificity_at_sensitivity", "sensitivity", 0.95),
    ("ppv_at_top", "top", 0.05),
    ("ppv_at_top", "top", 0.3),
]
# The expected events, their share of the rows, and the design.
DESIGNS = [
    (30, 0.5, "plain"),
    (30, 0.1, "plain"),
    (100, 0.3, "plain"),
    (500, 0.3, "plain"),
    *((60, 0.3, design) for design in ("tied", "weighted", "clustered", "censored")),
]


def draw(rng, samples, size, prevalence, design):
    """Ties round the scores to whole numbers. Clusters of 5 rows share part of them. A third is censored."""
    row = np.arange(samples * size)
    y, shared = rng.random(len(row)) < prevalence, rng.normal(size=len(row))
    if design == "clustered":
        shared = (shared + rng.normal(size=len(row))[row // 5]) / np.sqrt(2)
    p, q = (0.8 * shared + 0.6 * rng.normal(size=len(row)) + SHIFT * y for _ in range(2))
    onset, last = np.where(y, rng.random(len(row)), 2), rng.exponential(2, len(row))
    columns = {"p": p.round(), "q": q.round()} if design == "tied" else {"p": p, "q": q}
    columns |= {"y": y, "time": np.minimum(onset, last), "event": onset <= last, "site": row // 5}
    return pl.DataFrame({"sample": row // size, "w": rng.lognormal(0, 0.7, len(row)), **columns})


def truth(option, value, prevalence, design):
    cuts = np.arange(9.5, -9, -1 if design == "tied" else -0.001)
    fpr, tpr = norm.sf(cuts), norm.sf(cuts - SHIFT)
    if option == "specificity":
        return np.interp(1 - value, fpr, tpr)
    if option == "sensitivity":
        return 1 - np.interp(value, tpr, fpr)
    return np.interp(value, prevalence * tpr + (1 - prevalence) * fpr, prevalence * tpr) / value


def line(samples, events, prevalence, design):
    rng = np.random.default_rng(events)
    groups = draw(rng, samples, round(events / prevalence), prevalence, design).group_by("sample")
    y = pm.event_by("time", "event", at=1) if design == "censored" else "y"
    sampling = {"weighted": {"weight": "w"}, "clustered": {"cluster": "site"}}.get(design, {})
    yield from (events, f"{prevalence:.0%}", design)
    for name, option, value in POINTS:
        method, options = getattr(P, name), {option: value, **sampling}
        own, paired = groups.agg(method(y, ci=0.95, **options), method(y, versus="q", **options)).drop(
            "sample"
        )
        covers = (
            pl.lit(truth(option, value, prevalence, design)).is_between("lower", "upper").fill_null(False)
        )
        coverage = own.struct.unnest().select(covers.mean()).item()
        yield f"{100 * coverage:.1f}; {100 * (paired.struct['p_value'] < 0.05).mean():.1f}"


if __name__ == "__main__":
    samples = int(sys.argv[1]) if sys.argv[1:] else 2000
    header = ("events", "prevalence", "design", *(f"`{option}={value}`" for _, option, value in POINTS))
    title = f"Coverage; false alarms of the paired test. In percent of {samples:,} samples"
    table(title, header, (tuple(line(samples, *design)) for design in DESIGNS))
