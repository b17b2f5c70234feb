"""Simulate the coverage of the bootstrap's 95% intervals.

    python -m benchmarks.simulations.bootstrap [regular expression]

Each sample is a group of one call. An estimate without an interval is a miss.
"""

import re
import sys

import numpy as np
import polars as pl
from scipy import special, stats

import polars_metrics as pm
from benchmarks.workloads import table

SAMPLES, REPLICATES = 400, 200
P, Q = pm.col("p").metrics, pm.col("q").metrics
NORMALS = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)


def limits(metric, columns, **options):
    shape = np.broadcast_shapes(*(np.shape(values) for values in columns.values()))
    frame = pl.DataFrame({name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()})
    frame = frame.with_columns(sample=pl.int_range(pl.len()) // shape[1])
    return pm.bootstrap(frame, metric, by="sample", replicates=REPLICATES, **options)


def calibration(rng, name, rows, shift):
    x = rng.normal(-0.7, 1, (SAMPLES, rows))
    columns = {"p": special.expit(x), "y": rng.random(x.shape) < special.expit(x + shift)}
    truth = np.mean(special.expit(NORMALS - 0.7 + shift) - special.expit(NORMALS - 0.7))
    return limits(lambda w: getattr(P, name)("y", weight=w), columns), [truth]


def separation(rng, metric, shift, truth, events=30):
    y = np.arange(100) < events
    p, q = rng.normal(shift * y, size=(2, SAMPLES, 100))
    return limits(metric, {"p": p, "q": q, "y": y}), [truth]


def drift(rng, shift, reference_rows):
    """Every 20 samples of 300 rows have a reference of their own, which is not resampled."""
    shares = np.diff(stats.norm.cdf(stats.norm.ppf(np.linspace(0, 1, 11)) - shift))
    results = []
    for _ in range(SAMPLES // 20):
        psi = P.psi(pl.Series(rng.normal(size=reference_rows)))
        results.append(limits(lambda _, psi=psi: psi, {"p": rng.normal(shift, size=(20, 300))}))
    return pl.concat(results), [(shares - 0.1) @ np.log(shares / 0.1)]


def gap(rng, sizes, rates, clusters=None):
    group = np.repeat(range(len(sizes)), sizes)
    latent, site = rng.normal(size=(SAMPLES, group.size)), np.arange(group.size) % (clusters or 1)
    if clusters:
        latent = (
            latent + 0.5 * rng.normal(size=(SAMPLES, clusters * len(sizes)))[:, site + clusters * group]
        ) / np.hypot(1, 0.5)
    columns = {"p": latent < stats.norm.ppf(rates)[group], "g": group, "site": site}
    found = limits(
        lambda w: P.demographic_parity("g", weight=w), columns, cluster="site" if clusters else None
    )
    return found, [np.ptp(rates), min(rates) / max(rates)]


def errors(rng, name, rows, clusters, truth):
    site = np.arange(rows) % (clusters or rows)
    p = 0.3**0.5 * rng.normal(size=(SAMPLES, rows))[:, site] + 0.7**0.5 * rng.normal(size=(SAMPLES, rows))
    options = {"cluster": "site"} if clusters else {}
    return limits(lambda w: getattr(P, name)("y", weight=w), {"p": p, "y": 0.0, "site": site}, **options), [
        truth
    ]


DESIGNS = {
    "`ece` 0, 150 rows": (calibration, "ece", 150, 0),
    "`ece` 0.24, 150 rows": (calibration, "ece", 150, 1.2),
    "`ici` 0, 60 rows": (calibration, "ici", 60, 0),
    "`ks` 0, 100 rows": (separation, lambda _: P.ks("y"), 0, 0),
    "`ks` 0.24, 100 rows": (separation, lambda _: P.ks("y"), 0.6, 2 * special.ndtr(0.3) - 1),
    "a difference of two equal `ks`, 100 rows": (separation, lambda _: P.ks("y") - Q.ks("y"), 0.6, 0),
    "`psi` 0, 300 rows against 10,000": (drift, 0, 10_000),
    "`psi` 0, 300 rows against 300": (drift, 0, 300),
    "`psi` 0.24, 300 rows against 10,000": (drift, 0.5, 10_000),
    "`psi` 0.24, 300 rows against 300": (drift, 0.5, 300),
    "gap 0, 5 subgroups of 30": (gap, [30] * 5, [0.3] * 5),
    "gap 0.4, 5 subgroups of 30": (gap, [30] * 5, [0.7] + [0.3] * 4),
    "gap 0, subgroups of 5 and 300": (gap, [5, 300], [0.8, 0.8]),
    "gap 0.2, subgroups of 15 and 300": (gap, [15, 300], [0.6, 0.8]),
    "gap 0.2, 2 subgroups of 150 in 15 clusters": (gap, [150, 150], [0.3, 0.5], 15),
    "`median_absolute_error`, 50 rows": (errors, "median_absolute_error", 50, None, stats.norm.ppf(0.75)),
    "`bias`, 10 clusters of 10": (errors, "bias", 100, 10, 0),
    "`auc` 0.8, 10 events in 100": (separation, lambda _: P.auc("y"), 1.2, special.ndtr(1.2 / 2**0.5), 10),
}


def coverage(name):
    design, *arguments = DESIGNS[name]
    found, truths = design(np.random.default_rng(list(DESIGNS).index(name)), *arguments)
    for rows, truth in zip(found.partition_by("metric"), truths, strict=True):
        hits = rows.drop_nulls("estimate").select(pl.lit(truth).is_between("lower", "upper").fill_null(False))
        yield f"{100 * hits.mean().item():.1f}"


def main():
    chosen = (name for name in DESIGNS if re.search("".join(sys.argv[1:]), name))
    rows = ((name, " / ".join(coverage(name))) for name in chosen)
    table("Coverage in percent. For a gap: the difference / the ratio", ("design", "coverage"), rows)


if __name__ == "__main__":
    main()
