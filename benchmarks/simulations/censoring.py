"""Simulate the bias, and the coverage of 95% intervals, when censoring depends on the risk.

    python -m benchmarks.simulations.censoring

The model under test gives each patient's true risk. Each sample is a group of one query, and the true value
is the estimate on two million patients whom nobody censors.
"""

import numpy as np
import polars as pl

import polars_metrics as pm
from benchmarks.workloads import table

SAMPLES, ROWS, POPULATION = 1000, 1000, 2_000_000
AT, TIMES = 1.0, [0.25, 0.5, 0.75, 1.0]
FOLLOW_UP = ("time", "event")
RISK, CURVE = pm.col("risk").metrics, pm.col("curve").metrics


def patients(rows, samples, seed, dropout=0.4):
    """The hazard of the event is 0.4 exp(x), and that of censoring `dropout` exp(0.7 x). x is normal."""
    rng, n = np.random.default_rng(seed), rows * samples
    x = rng.normal(size=n).clip(-3, 3)
    hazard = 0.4 * np.exp(x)
    onset, last = rng.exponential(1 / hazard), rng.exponential(np.exp(-0.7 * x) / dropout)
    return pl.DataFrame(
        {
            "sample": np.arange(n) // rows,
            "x": x,
            "time": np.minimum(onset, last),
            "event": onset <= last,
            "risk": -np.expm1(-AT * hazard),
            "curve": -np.expm1(-np.outer(hazard, TIMES)),
        }
    )


def with_chances(frame):
    """Fit a Cox model of censoring to each sample, with Breslow's baseline hazard."""
    lost, time, relative = ~pl.col("event"), pl.col("time"), pl.col("relative")
    slopes = frame.group_by("sample").agg(pm.col("x").metrics.cox_slope("time", lost, predicts="score"))
    frame = frame.join(slopes, "sample").sort("sample", "time")
    frame = frame.with_columns(relative=(pl.col("cox_slope") * pl.col("x")).exp())
    frame = frame.with_columns(jump=(lost / relative.cum_sum(reverse=True)).over("sample"))

    def chance(baseline):
        return (-relative * baseline.over("sample")).exp()

    jump = pl.col("jump")
    at_times = [chance(jump.filter(time <= at).sum()) for at in TIMES]
    return frame.with_columns(own=chance(jump.cum_sum() - jump), at=at_times[-1], ats=pl.concat_arr(at_times))


def measures():
    """Each one's label, its form with censoring weights, and any form that uses Kaplan-Meier's risk."""
    at = {"at": AT, "predicts": "risk"}

    def binary(method, **options):
        def build(model, **asked):
            outcome = pm.event_by(*FOLLOW_UP, at=AT, censoring=model and pm.uncensored(own="own", at="at"))
            return method(outcome, **options, **asked)

        return build

    def integrated(method):
        def build(model, **asked):
            censoring = model and pm.uncensored(own="own", at="ats")
            return method(*FOLLOW_UP, times=TIMES, predicts="risk", censoring=censoring, **asked)

        return build

    def observed(method, **options):
        return lambda **asked: method(*FOLLOW_UP, **at, **options, **asked)

    yield "O/E ratio", binary(RISK.oe_ratio), observed(RISK.oe_ratio_at)
    yield "calibration slope", binary(RISK.calibration_slope), None
    yield (
        "net benefit at 0.3",
        binary(RISK.net_benefit, threshold=0.3),
        observed(RISK.net_benefit_at, threshold=0.3),
    )
    yield "PPV at 0.3", binary(RISK.ppv, threshold=0.3), None
    yield "AUC", binary(RISK.auc), None
    yield "Brier score", binary(RISK.brier), None
    yield "integrated AUC", integrated(CURVE.integrated_auc), None
    yield "integrated Brier score", integrated(CURVE.integrated_brier), None
    yield (
        "worst of 5 calibration bins",
        binary(RISK.calibration_curve, bins=5),
        observed(RISK.calibration_curve_at, bins=5),
    )


def summary(frame, build, truth):
    """The mean estimate and the coverage; for a curve, observed less predicted in its worst bin."""
    if truth is None:
        curves = frame.group_by("sample").agg(bin=build())
        gap = pl.element().struct["observed"] - pl.element().struct["predicted"]
        gaps = curves["bin"].list.eval(gap).list.to_array(5).to_numpy()
        return f"{max(np.nanmean(gaps, axis=0), key=abs):+.3f}"
    found = frame.group_by("sample").agg(result=build(ci=0.95)).unnest("result")
    covered = (found["lower"] <= truth) & (truth <= found["upper"])
    return f"{found['estimate'].mean():.3f} ({covered.mean():.1%})"


def rows(frame, population):
    for label, weighted, kaplan_meier in measures():
        truth = population.select(weighted(None)).to_series()
        truth = None if truth.dtype == pl.List else truth.item()
        yield (
            label,
            f"{truth or 0:.3f}",
            summary(frame, lambda weighted=weighted, **asked: weighted(None, **asked), truth),
            summary(frame, kaplan_meier, truth) if kaplan_meier else "",
            summary(frame, lambda weighted=weighted, **asked: weighted(True, **asked), truth),
        )


if __name__ == "__main__":
    sample = with_chances(patients(ROWS, SAMPLES, seed=1))
    hidden = sample.select((~pl.col("event") & (pl.col("time") <= AT)).mean()).item()
    title = f"Mean estimate (coverage) in {SAMPLES:,} samples of {ROWS:,}, {hidden:.0%} censored early"
    header = ("measure", "true value", "default weights", "`_at` method", "`pm.uncensored`")
    table(title, header, rows(sample, patients(POPULATION, 1, seed=0, dropout=1e-12)))
