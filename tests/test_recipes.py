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
    labels = page.pairs.group_by("label").agg(page.f1, pl.col("y").sum())
    items = page.pairs.group_by("item").agg(page.f1, page.p.accuracy("y"))
    averages = {
        "micro": page.pairs.select(page.f1).item(),
        "macro": labels["f1"].mean(),
        "weighted": np.average(labels["f1"], weights=labels["y"]),
        "samples": items["f1"].mean(),
    }
    for name, value in averages.items():
        assert value == pytest.approx(metrics.f1_score(y, said, average=name, zero_division=0))
    assert 1 - page.pairs.select(page.p.accuracy("y")).item() == metrics.hamming_loss(y, said)
    assert (items["accuracy"] == 1).mean() == metrics.accuracy_score(y, said)


def test_mase():
    page = run_page("forecasts")
    columns = {"models": ["forecast"], "id_col": "series", "target_col": "sales", "time_col": "day"}
    expected = losses.mase(page.forecasts, seasonality=page.season, train_df=page.history, **columns)
    assert page.errors.join(page.scale, on="series").select(page.mase).item() == expected["forecast"].item()


def test_folds():
    page = run_page("tuning")
    scores = cross_validate(page.GaussianNB(), page.X, page.y, cv=page.splits, scoring="roc_auc")
    folds = page.held_out.group_by("fold").agg(pl.col("p").metrics.auc("y")).sort("fold")
    np.testing.assert_allclose(folds["auc"], scores["test_score"])


def test_the_callback_gives_lightgbm_our_metric():
    page = run_page("tuning")
    predicted, data = np.linspace(0, 1, len(page.y)), page.lgb.Dataset(page.X, page.y, params={"verbose": -1})
    expected = metrics.matthews_corrcoef(page.y, predicted >= 0.5)
    assert page.evaluate(predicted, data.construct()) == ("mcc", pytest.approx(expected), True)
