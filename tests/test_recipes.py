"""Run the manual's recipes, and compare what they compute with the peers."""

import doctest
import functools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import MultiLabelBinarizer
from utilsforecast import losses

import polars_metrics as pm


@functools.cache
def run_page(name):
    names = {"pl": pl, "pm": pm}
    text = (Path(__file__).parents[1] / "docs" / f"{name}.md").read_text("utf-8")
    for example in doctest.DocTestParser().get_examples(text):
        exec(example.source, names)
    return SimpleNamespace(**names)


def test_multilabel():
    page = run_page("multiclass")
    y = MultiLabelBinarizer().fit_transform(page.items["tags"].to_list())
    said = np.array(page.items["p"].to_list()) >= 0.5
    averages = ("micro", "macro", "weighted", "samples")
    expected = {name: metrics.f1_score(y, said, average=name, zero_division=0) for name in averages}
    expected |= {
        "hamming_loss": metrics.hamming_loss(y, said),
        "exact_match": metrics.accuracy_score(y, said),
    }
    assert page.multilabel.row(0, named=True) == pytest.approx(expected)


def test_forecast_errors():
    page = run_page("forecasts")
    shared = {"models": ["forecast"], "id_col": "series", "target_col": "sales"}
    expected = {
        "mase": losses.mase(
            page.forecasts, seasonality=page.season, train_df=page.history, time_col="day", **shared
        ),
        "mae": losses.mae(page.forecasts, **shared),
        "rmse": losses.rmse(page.forecasts, **shared),
    }
    for name, table in expected.items():
        assert page.errors[name].to_list() == pytest.approx(table.sort("series")["forecast"].to_list())


def test_folds():
    page = run_page("tuning")
    scores = cross_validate(
        page.model, page.X, page.y, cv=page.splits, scoring=["roc_auc", "neg_brier_score", "f1"]
    )
    expected = [scores["test_roc_auc"], -scores["test_neg_brier_score"], scores["test_f1"]]
    np.testing.assert_allclose(page.folds.drop("fold").to_numpy().T, expected)


def test_the_tuning_loops_follow_our_metric():
    page = run_page("tuning")
    best = metrics.d2_brier_score(page.y_valid, page.booster.predict(page.X_valid))
    assert page.booster.best_score["valid_0"] == pytest.approx({"scaled_brier": best})
    tuned = page.train(**page.study.best_params, num_threads=1).predict(page.X_valid)
    assert page.study.best_value == pytest.approx(metrics.d2_brier_score(page.y_valid, tuned))
