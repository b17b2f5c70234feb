"""A censored outcome works wherever a binary one does."""

from datetime import timedelta

import polars as pl
import pytest
import samples
from censored import BINARY, with_event_by
from checklist import agree

import polars_metrics as pm

P = pm.col("p").metrics


@pytest.mark.parametrize("each", [with_event_by(each) for each in BINARY], ids=str)
def test_equals_the_binary_definition_on_reweighted_rows(each):
    turn = each.turn
    frame, weight = samples.awkward(), "w" if turn % 2 else None
    # Integer times take a route of their own.
    frame = frame.with_columns(pl.col("time").floor().cast(pl.Int32)) if turn % 3 == 0 else frame
    query = frame.lazy().group_by("g").agg(each.expr(weight))
    result = query.collect(engine="streaming" if turn // 2 % 2 else "in-memory")
    assert result.schema[each.name] == each.dtype(weight is not None)
    expected = each.expected(frame, weight)
    assert any(value is not None for value in expected.values())
    assert {
        g: (value, expected[g]) for g, value in result.rows() if not agree(value, expected[g], 1e-7)
    } == {}


@pytest.mark.parametrize("censoring", [None, samples.TRAINING], ids=["own", "training"])
def test_auc_and_brier_equal_their_namesakes_at_a_time(censoring):
    shared = {"at": 3, "cause": 2, "censoring": censoring}
    outcome, asked = pm.event_by("time", "code", **shared), {"weight": "w", "ci": 0.95}
    result = (
        samples.awkward()
        .group_by("g")
        .agg(
            P.auc(outcome, **asked),
            P.auc_at("time", "code", **shared, **asked),
            P.brier(outcome, **asked),
            P.brier_at("time", "code", predicts="risk", **shared, **asked),
        )
    )
    assert agree(result["auc"].to_list(), result["auc_at"].to_list())
    assert agree(result["brier"].to_list(), result["brier_at"].to_list())


def test_a_horizon_past_the_follow_up_of_one_group_leaves_the_others_alone():
    frame = pl.DataFrame({"g": [0, 0, 1, 1], "t": [1, 2, 1, 9], "e": [1, 0, 1, 0], "p": [0.9, 0.1, 0.9, 0.1]})
    frame = frame.with_columns(pl.duration(days="t").alias("t"))
    outcome = pm.event_by("t", "e", at=timedelta(days=5))
    result = frame.group_by("g").agg(
        P.ppv(outcome), P.confusion_matrix(outcome), P.selection_rate(outcome), P.count(outcome)
    )
    assert result.sort("g").rows() == [
        (0, None, None, 0.5, 2),
        (1, 1.0, {"tp": 1, "fp": 0, "fn": 0, "tn": 1}, 0.5, 2),
    ]


def test_a_certain_prediction_on_a_row_censored_early_does_not_undo_the_fit():
    frame, outcome = samples.clean(), pm.event_by("time", "event", at=3)
    lost = (pl.col("time") < 3) & (pl.col("event") == 0)
    metric = pm.col("interior").metrics.calibration_slope(outcome, ci=0.95)
    certain = frame.with_columns(interior=pl.when(lost).then(1.0).otherwise("interior"))
    assert frame.select(lost.any()).item()
    assert agree(certain.select(metric).item(), frame.select(metric).item())


@pytest.mark.parametrize("option", [{"positive": 1}, {"classes": [0, 1]}, {"multiclass": True}], ids=str)
def test_options_about_labels_are_refused(option):
    with pytest.raises(ValueError, match=f"accuracy: `{next(iter(option))}` does not go with `event_by`"):
        P.accuracy(pm.event_by("time", "event", at=3), **option)


def test_bad_arguments_are_refused_at_the_call():
    with pytest.raises(ValueError, match="event_by: `at` must be"):
        pm.event_by("time", "event", at=-1)
    with pytest.raises(TypeError, match="`y` takes a column name or a Polars expression, not EventBy"):
        P.mae(pm.event_by("time", "event", at=3))


@pytest.mark.parametrize("at", [0, 3, 4, 9])
def test_integer_times_give_the_interval_of_float_ones(at, engine):
    frame = samples.awkward().with_columns(pl.col("time").floor(), flat=0.3).lazy()
    metrics = [
        pm.col(model)
        .metrics.brier_at(time, "code", at=at, cause=1, predicts="risk", ci=0.9)
        .alias(model + name)
        for model in ("p", "flat")
        for name, time in (("", "time"), ("_integer", pl.col("time").cast(pl.Int16)))
    ]
    found = frame.group_by("g").agg(metrics).collect(engine=engine)
    for model in ("p", "flat"):
        assert agree(found[f"{model}_integer"].to_list(), found[model].to_list())
