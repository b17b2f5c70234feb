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
    (points, report), charts = run("validate_binary.py")
    assert (tmp_path / "binary.html").read_text("utf-8").count("<svg") == 3
    assert [0.9 <= point["sensitivity"] < 0.92 for point in points] == [True, True]
    slope, ici = find(report, metric="Calibration slope"), find(report, metric="ICI")
    assert holds(slope["logistic"], 1) and max(numbers(slope["bayes"])) < 0.5
    assert ici["logistic"] < 0.05 < ici["bayes"]
    assert charts == {f"binary_{name}" for name in ("roc", "calibration", "decision", "risks")}


def test_validate_survival(run, tmp_path):
    (report, binary, subgroups, slopes, curves, adjusted), charts = run("validate_survival.py")
    assert (tmp_path / "survival.html").read_text("utf-8").count("<svg") == 3
    assert numbers(find(report, metric="Harrell's C")["full"])[0] == pytest.approx(0.68, abs=0.02)
    assert min(numbers(find(binary, metric="Net benefit")["full"])) > 0
    everyone = find(subgroups, metric="AUC", group="overall")
    assert (everyone["n"], everyone["events"]) == (686, 285)
    assert numbers(everyone["full"])[0] == numbers(find(report, metric="AUC")["full"])[0]
    assert sum(find(subgroups, metric="PPV", group=group)["n"] for group in ("pre", "post")) == 686
    assert holds(find(slopes, metric="Cox calibration slope")["full"], 1)
    assert numbers(find(curves, metric="Antolini's C")["forest"])[0] == pytest.approx(0.68, abs=0.02)
    assert holds(find(adjusted, metric="O/E ratio")["full"], 1)
    assert charts == {"brier_over_time", "survival_calibration", "survival_decision", "survival_subgroups"}


def test_validate_competing_risks(run, tmp_path):
    (observed, binary, report), charts = run("validate_competing_risks.py")
    assert (tmp_path / "competing.html").read_text("utf-8").count("<svg") == 2
    assert find(observed, age="78-89")["death"] > 2 * find(observed, age="65-77")["death"]
    ratio, ici = find(report, metric="O/E ratio"), find(binary, metric="ICI")
    assert holds(ratio["competing"], 1) and max(numbers(ratio["naive"])) < 1
    assert ici["competing"] < 0.03 < ici["naive"]
    assert min(numbers(find(report, metric="Wolbers' C")["competing"])) > 0.6
    assert charts == {"competing_calibration", "competing_decision"}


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
