"""Simulate how often the 95% band of the smooth calibration curve holds the true risk.

python -m benchmarks.simulations.smooth
"""

import numpy as np
import polars as pl
from scipy.special import expit, logit

import polars_metrics as pm
from benchmarks.workloads import table

P, BATCHES = pm.col("p").metrics, 5
PLACES = (0, 0.25, 0.5, 0.75, 1)
TRUTHS = {"calibrated": lambda p: p, "overconfident": lambda p: expit(0.6 * logit(p))}
# The rows of a sample, the samples, and the design.
DESIGNS = [
    (200, 500, "plain"),
    *((1000, 500, design) for design in ("plain", "weighted", "`event_by`")),
    (10_000, 200, "plain"),
    (100_000, 100, "plain"),
]


def bands(rows, batch, truth, design, seed):
    """The curves of a batch of samples. Censoring hides the outcome of about a third of the rows."""
    rng, n = np.random.default_rng(seed), rows * batch
    p = expit(rng.normal(-0.8, 1.1, n))
    onset, last = rng.exponential(-1 / np.log1p(-truth(p))), rng.uniform(0, 2.5, n)
    frame = pl.DataFrame(
        {
            "sample": np.arange(n) // rows + seed * batch,
            "p": p,
            "y": onset <= 1,
            "w": rng.lognormal(0, 0.7, n),
            "time": np.minimum(onset, last),
            "event": onset <= last,
        }
    )
    y = pm.event_by("time", "event", at=1) if design == "`event_by`" else "y"
    curve = P.smooth_calibration_curve(y, weight="w" if design == "weighted" else None, ci=0.95)
    return frame.group_by("sample").agg(curve=curve).explode("curve", empty_as_null=True).unnest("curve")


def covered(rows, samples, truth, design):
    """How often the band holds the true risk, at its points nearest to some shares of its range."""
    curves = pl.concat(bands(rows, samples // BATCHES, truth, design, seed) for seed in range(BATCHES))
    curves = curves.with_columns(risk=truth(curves["predicted"].to_numpy()))
    x, holds = pl.col("predicted"), pl.col("risk").is_between("lower", "upper")
    along = (x - x.min()) / (x.max() - x.min())
    hits = [holds.get((along - place).abs().arg_min()).alias(str(place)) for place in PLACES]
    shares = curves.group_by("sample").agg(*hits, holds.mean()).drop("sample").mean()
    return [f"{100 * share:.0f}" for share in shares.row(0)]


if __name__ == "__main__":
    lines = (
        (name, f"{rows:,}", design, *covered(rows, samples, truth, design))
        for name, truth in TRUTHS.items()
        for rows, samples, design in DESIGNS
    )
    header = ("model", "rows", "design", "least", "1/4", "middle", "3/4", "greatest", "all points")
    table("Coverage of the true risk by the 95% band, in percent", header, lines)
