"""Run the three validations, and every call in the tables of docs/clinical.md."""

import doctest
import functools
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import bernoulli
from scripts import find, numbers
from scripts import run as run
from sklearn.metrics import roc_curve

import polars_metrics as pm

GUIDES = (Path(__file__).parents[1] / "docs/clinical.md").read_text("utf-8")
CALLS = re.findall(r"^\| \**(.+?)\** \| `(.+?)` \|", GUIDES, re.MULTILINE)


def holds(cell, value):
    _, lower, upper = numbers(cell)
    return lower <= value <= upper


def test_validate_binary(run, tmp_path):
    (report,), charts = run("validate_binary.py")
    assert (tmp_path / "binary.html").read_text("utf-8").count("<svg") == 4
    slope = find(report, metric="Calibration slope")
    assert holds(slope["logistic"], 1) and max(numbers(slope["bayes"])) < 0.5
    assert charts == {"binary_calibration", "binary_decision"}


def test_validate_survival(run, tmp_path):
    (report, concordance, curves, adjusted), charts = run("validate_survival.py")
    assert (tmp_path / "survival.html").read_text("utf-8").count("<svg") == 6
    assert numbers(find(concordance, metric="Harrell's C")["full"])[0] == pytest.approx(0.68, abs=0.02)
    assert (find(report, metric="AUC")["n"], find(report, metric="AUC")["events"]) == (686, 285)
    assert numbers(find(curves, metric="Antolini's C")["forest"])[0] == pytest.approx(0.68, abs=0.02)
    assert holds(find(adjusted, metric="O/E ratio")["full"], 1)
    assert charts == {"brier_over_time", "survival_subgroups"}


def test_validate_competing_risks(run, tmp_path):
    (by_age,), charts = run("validate_competing_risks.py")
    assert "competing event" in (tmp_path / "competing.html").read_text("utf-8")
    ratio = find(by_age, metric="O/E ratio", age="78-89")
    assert holds(ratio["competing"], 1) and max(numbers(ratio["naive"])) < 1
    assert charts == {"competing_calibration"}


@functools.cache
def names():
    """What the page defines for its tables, and a frame `df` with the columns that they read."""
    rng, size = np.random.default_rng(0), 300
    risk = rng.uniform(0.02, 0.7, size)
    ends = [rng.uniform(1, 15, size), rng.exponential(-5 / np.log1p(-risk)), rng.exponential(20, size)]
    df = pl.DataFrame({"risk": risk, "years": np.min(ends, axis=0), "status": np.argmin(ends, axis=0)})
    df = df.with_columns(y=pl.Series(ends[1] <= 5).cast(int), event=pl.col("status") == 1)
    defined = {"pl": pl, "pm": pm, "df": df}
    for example in doctest.DocTestParser().get_examples(GUIDES):
        exec(example.source, defined)
    return defined


def value_of(call):
    return names()["df"].select(eval(call, names())).item()


def test_every_row_has_a_call_or_says_that_there_is_none():
    rows = re.findall(r"^\| (?!Measure|---).*", GUIDES, re.MULTILINE)
    assert len(rows) == len(CALLS) + sum("| | Not offered" in row for row in rows) > 50


@pytest.mark.parametrize("call", [call for _, call in CALLS])
def test_each_call_gives_a_result(call):
    if call.startswith("pm.plot"):
        assert any(eval(call, names()).to_dict()["datasets"].values())
    else:
        value = value_of(call)
        assert np.isfinite(value["threshold"] if isinstance(value, dict) else value)


def test_the_calls_that_build_a_measure_give_that_measure():
    p, y = names()["df"]["risk"].to_numpy(), names()["df"]["y"].to_numpy() == 1
    fitted, null = bernoulli.logpmf(y, p).sum(), bernoulli.logpmf(y, y.mean()).sum()
    cox_snell = 1 - np.exp(2 * (null - fitted) / len(y))
    found, cleared = (p[y] >= 0.2).mean(), (p[~y] < 0.2).mean()
    fpr, tpr, _ = roc_curve(y, p)
    expected = {
        "Partial AUROC": np.diff(tpr.clip(0.8)) @ (1 - fpr[1:]),
        "Log-likelihood": fitted,
        "McFadden's R²": 1 - fitted / null,
        "Cox and Snell's R²": cox_snell,
        "Nagelkerke's R²": cox_snell / (1 - np.exp(2 * null / len(y))),
        "Discrimination slope": p[y].mean() - p[~y].mean(),
        "Youden's index": found + cleared - 1,
        "Diagnostic odds ratio": found / (1 - found) * cleared / (1 - cleared),
        "Standardised net benefit": found - (1 - cleared) * (~y).sum() / y.sum() / 4,
        "Expected cost": min(np.mean((p >= cut) * ~y + 4 * (p < cut) * y) for cut in p),
    }
    assert {name: value_of(dict(CALLS)[name]) for name in expected} == pytest.approx(expected)
