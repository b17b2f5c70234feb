"""The Cox fit runs a fixed number of steps, so it must reach the optimum on hard problems too."""

import numpy as np
import polars as pl
import pytest
from checklist import agree, case
from lifelines.datasets import load_gbsg2
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import polars_metrics as pm

PREDICTORS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.standard_cauchy(n),
    lambda rng, n: rng.lognormal(0, 2, n),
    lambda rng, n: (rng.random(n) < 0.05) * 1.0,
    lambda rng, n: rng.integers(3, size=n) * 1.0,
    lambda rng, n: np.r_[rng.normal(size=n - 1), 50],
]


def hard_problems():
    """Steep and inverted slopes, outliers, rare exposures, tied times and uneven weights."""
    rng = np.random.default_rng(0)
    for g in range(600):
        n = rng.choice([3, 5, 10, 30, 100])
        x = PREDICTORS[g % len(PREDICTORS)](rng, n)
        onset = np.log(rng.exponential(size=n)) - rng.choice([0, 1, -1, 5, -5, 30]) * x
        scale, offset = [(1, 0), (1e-6, 1), (1e9, 0)][g // 6 % 3]
        yield {
            "g": g,
            "x": x * scale + offset,
            "time": onset.argsort().argsort() // rng.choice([1, 1, n // 4 + 1]),
            "event": rng.random(n) < rng.choice([0.1, 0.6, 1]),
            "w": rng.lognormal(0, rng.choice([0, 1, 3]), n),
        }


@pytest.mark.parametrize("weight", [None, "w"])
def test_reaches_the_optimum_or_is_null_without_one(weight):
    frame = pl.concat(map(pl.DataFrame, hard_problems()))
    each = (
        case("cox_slope", "x time event", predicts="score")
        if weight
        else case("cox_slope", "x time event", predicts="score", ci=0.95)
    )
    found, expected = dict(frame.group_by("g").agg(each.expr(weight)).rows()), each.expected(frame, weight)
    assert 200 < sum((value if weight else value["se"]) is None for value in expected.values()) < 400
    assert [g for g in found if not agree(found[g], expected[g], 1e-6)] == []


def test_hazard_ratios_beyond_the_range_of_a_float():
    """One pair is out of order, so the fitted log hazard ratios span about 7,000."""
    x = -np.arange(1000.0)
    x[[500, 501]] = x[[501, 500]]
    frame = pl.DataFrame({"g": 0, "x": x, "time": np.arange(1000), "event": True})
    each = case("cox_slope", "x time event", predicts="score", ci=0.95)
    assert agree(frame.select(each.expr()).item(), each.expected(frame)[0], 1e-6)


def test_equals_scikit_survival_in_each_form():
    women = load_gbsg2()
    x = np.log(women["pnodes"].to_numpy())
    frame = pl.DataFrame(
        {"x": x, "months": women["time"].to_numpy() // 30, "event": women["cens"].to_numpy()}
    )
    cut = Surv.from_arrays(
        (women["cens"] == 1) & (women["time"] // 30 <= 36), np.minimum(women["time"] // 30, 36)
    )
    (expected,) = CoxPHSurvivalAnalysis(ties="breslow", tol=1e-14).fit(x[:, None], cut).coef_
    survival = 0.8 ** pl.col("x").exp()
    forms = {"score": pl.col("x"), "survival": survival, "risk": 1 - survival}
    slopes = {
        name: pm.Metrics(x).cox_slope("months", "event", predicts=name, tau=36) for name, x in forms.items()
    }
    assert frame.select(**slopes).row(0) == pytest.approx([expected] * 3, abs=1e-8)


@pytest.mark.parametrize("predicts", ["risk", "survival"])
def test_null_with_a_probability_of_0_or_1(predicts):
    frame = pl.DataFrame({"g": [0.0, 0.5, 1.0]}).join(
        pl.DataFrame({"p": [0.3, 0.6, 0.2, None], "time": [1, 2, 3, 4], "event": [1, 1, 1, 0]}), how="cross"
    )
    slope = pm.Metrics(pl.col("p").fill_null(pl.col("g"))).cox_slope("time", "event", predicts=predicts)
    assert frame.group_by("g").agg(slope).drop_nulls()["g"].to_list() == [0.5]
