"""Reports of plain scores, of probabilistic forecasts, and of losses on nested predictions."""

import numpy as np
import polars as pl
import pytest
from checklist import agree

import polars_metrics as pm

MODELS, LEVELS = ["a", "b"], [0.1, 0.9]
PAIRED = ["delta", "delta_se", "delta_lower", "delta_upper", "delta_p_value"]


def spread(pred, y):
    return (pred.struct.field("high") - pred.struct.field("low") - y).abs() * pl.col("w")


def forecasts(held):
    """Two models' predictions, built from each one's `low` and `high`. Some `low` are null."""
    rng, size = np.random.default_rng(0), 60
    frame = pl.DataFrame({"y": rng.normal(size=size), "w": rng.lognormal(size=size)})
    frame = frame.with_columns(site=pl.int_range(size) % 7, sex=pl.int_range(size) % 2)
    for index, model in enumerate(MODELS):
        low = pl.Series(rng.normal(size=size) - 1).scatter([index, 5], None)
        frame = frame.with_columns(low=low, high=low.fill_null(0) + 2).with_columns(held.alias(model))
    return frame


NO_DRAWS = pl.concat_list("low", "high", "y").list.head(3 * pl.col("low").is_not_null())
CASES = [
    ("mean", {}, pl.col("low")),
    ("mean", {"bounds": (-9, 9)}, pl.col("low")),
    ("mean", {}, pl.col("low") > -1),
    ("coverage", {}, pl.concat_arr("low", "high")),
    ("interval_width", {}, pl.concat_list("low", pl.col("high") + pl.col("low").abs())),
    ("interval_score", {"level": 0.8}, pl.concat_list("low", "high")),
    ("crps", {"quantiles": LEVELS}, pl.concat_arr("low", "high")),
    ("crps", {}, pl.concat_arr("low", "high")),
    ("crps", {}, NO_DRAWS),
    ("mean_loss", {"loss": spread}, pl.struct("low", high=pl.col("high") ** 2)),
    ("mean_loss", {"loss": lambda pred, y: pred.arr.max() - y}, pl.concat_arr("low", "high")),
]


@pytest.mark.parametrize(("name", "options", "held"), CASES)
@pytest.mark.parametrize(("rows", "asked"), [("common", {}), ("each", {"weight": "w", "cluster": "site"})])
def test_a_cell_is_its_expression_on_the_rows_that_it_counts(name, options, held, rows, asked):
    frame, truth = forecasts(held), {} if name in ("mean", "interval_width") else {"y": "y"}
    shared = {"metrics": pm.metric(name, **options), "subgroups": "sex", "rows": rows, **asked}
    report = pm.regression_report(frame, MODELS, truth.get("y"), ci=0.9, versus="b", **shared)
    assert report.height == 6
    for cell in report.iter_rows(named=True):
        missing = [5, 0, 1] if rows == "common" else [5, MODELS.index(cell["model"])]
        group = frame.with_row_index()
        group = group if cell["group"] == "overall" else group.filter(sex=int(cell["group"]))
        kept = group.filter(~pl.col("index").is_in(missing))
        assert (cell["n"], cell["n_missing"]) == (kept.height, group.height - kept.height)
        method, given = getattr(pm.col(cell["model"]).metrics, name), truth | options | asked
        alone = kept.select(method(ci=0.9, **given)).item()
        assert agree({key: cell[key] for key in alone}, alone)
        if cell["model"] == "a":
            paired = kept.select(method(ci=0.9, versus="b", **given)).item()
            assert agree([cell[key] for key in PAIRED], list(paired.values()))


def test_without_a_truth_the_default_is_the_mean():
    grades = pl.DataFrame({"right": [True] * 29 + [False], "score": [0.5] * 29 + [1.0]})
    report = pm.regression_report(grades, ["right", "score"], ci=0.95, versus="score")
    assert report.select("model", "metric").rows() == [("right", "mean"), ("score", "mean")]
    assert report["upper"][0] == pytest.approx(0.994, abs=5e-4)
    assert report["delta"][0] == pytest.approx(13.5 / 30)
    assert pm.format_report(report)["metric"].to_list() == ["Mean"]
    own = {"top": lambda pred, weight: pred.max(), "mae": pm.metric("mae", y=pl.col("score") * 2)}
    assert agree(pm.regression_report(grades, "score", None, metrics=own)["estimate"].to_list(), [1, 31 / 60])


def test_bad_input():
    frame = forecasts(NO_DRAWS)
    with pytest.raises(ValueError, match=r"crps needs the truth\. Give `y`"):
        pm.regression_report(frame, "a", None, metrics="crps")
    with pytest.raises(TypeError, match=r"'a' has the wrong dtype.*Give `metrics`.*'crps'"):
        pm.regression_report(frame, "a", "y")
    with pytest.raises(ValueError, match=r"pm.metric\('interval_score', level=...\)"):
        pm.regression_report(frame, "a", "y", metrics="interval_score")
    # An empty list is missing only as draws.
    with pytest.raises(pl.exceptions.InvalidOperationError, match=r"'a'\) has a list of the wrong length"):
        pm.regression_report(frame, "a", "y", metrics=pm.metric("crps", quantiles=[0.1, 0.5, 0.9]))
