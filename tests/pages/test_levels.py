"""Recovering the confidence level from a result's numbers."""

import numpy as np
import polars as pl
import pytest

import polars_metrics as pm
from polars_metrics._results.levels import level_of

RNG = np.random.default_rng(0)
RISK = RNG.random(600)
DF = pl.DataFrame({"p": RISK, "q": RISK**2, "y": RNG.random(600) < RISK, "w": 1 + RNG.random(600)})
DF = DF.with_columns(fold=pl.row_index() % 3, clinic=pl.row_index() % 20, pair=pl.row_index() // 2)
METRICS = ["auc", "brier", "oe_ratio", "calibration_slope", "sensitivity"]


@pytest.mark.parametrize(
    ("ci", "chosen"),
    [
        (0.95, {}),
        (0.834, {}),
        (0.9, {"weight": "w"}),
        (0.99, {"cluster": "fold"}),
        (0.8, {"cluster": "clinic"}),
        (0.95, {"cluster": "pair"}),
    ],
)
def test_each_shape_of_interval_tells_its_level(ci, chosen):
    report = pm.classification_report(DF, "p", "y", metrics=METRICS, ci=ci, **chosen)
    levels = {metric: level_of(report.filter(metric=metric)) for metric in METRICS}
    # A rate does not tell if its effective size was capped at its number of rows.
    assert levels.pop("sensitivity") in ({ci, None} if chosen else {ci})
    assert set(levels.values()) == {ci} and level_of(report) == ci


def test_compared_folds_tell_theirs():
    report = pm.classification_report(DF, ["p", "q"], "y", by="fold", metrics="brier", ci=0.95)
    assert level_of(pm.compare_folds(report, across="fold", versus="q", folds=3, ci=0.9)) == 0.9


def test_no_level_is_guessed():
    def report(ci):
        return pm.classification_report(DF, "p", "y", metrics="auc", ci=ci)

    assert level_of(report(None)) is None
    assert level_of(report(0.95).with_columns(pl.col(pl.Float64).round(4))) is None
    assert level_of(pl.concat([report(0.9), report(0.95)])) is None
    assert level_of(pm.bootstrap(DF, lambda w: pl.col("p").metrics.auc("y", weight=w), replicates=20)) is None


@pytest.mark.parametrize(("score", "bounds"), [("y", None), ("p", None), ("p", (0, 1)), ("w", (0, np.inf))])
def test_a_mean_tells_its_level_within_the_usual_bounds(score, bounds):
    metric = pm.metric("mean", bounds=bounds)
    assert level_of(pm.regression_report(DF, score, metrics=[metric], ci=0.9)) == 0.9
