"""Survival reports of whole curves, and their times as rows of one query."""

from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report_data import COLUMNS, TIMES, curves

import polars_metrics as pm

AT_A_TIME = {name: name for name in ("auc_at", "brier_at", "scaled_brier_at", "oe_ratio_at")}
AT_A_TIME["net_benefit_at"] = pm.metric("net_benefit_at", threshold=0.3)


FRAME = curves()


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (pl.Float32, {"ci": 0.9}),
        (pl.Float64, {"censoring": curves(1), "ci": 0.9}),
        (pl.Float64, {"convention": "sksurv", "weight": "own"}),
    ],
)
def test_stacked_times_equal_one_time_at_a_time(dtype, options):
    frame = FRAME.with_columns(pl.col("t").cast(dtype))
    options = {"metrics": AT_A_TIME, "by": "site", **options}
    stacked = pm.survival_report(frame, "t", "e", incidence="new", times=TIMES, **options)
    assert 0 < stacked["estimate"].null_count() < stacked.height / 3
    for at in TIMES[1::2]:
        alone = pm.survival_report(frame, "t", "e", incidence={"new": {at: COLUMNS["new"][at]}}, **options)
        assert_frame_equal(stacked.filter(at=at), alone, rel_tol=1e-9)


def test_durations_equal_numbers():
    frame = FRAME.with_columns(days=pl.duration(days=(pl.col("t") * 10).round(), time_unit="ms"))
    options = {"incidence": "new", "metrics": AT_A_TIME}
    days = pm.survival_report(
        frame, "days", "e", times=[timedelta(round(at * 10)) for at in TIMES], **options
    )
    numbers = pm.survival_report(frame, "t", "e", times=TIMES, **options)
    assert_frame_equal(days.with_columns(pl.col("at").dt.total_days() / 10), numbers)
    with pytest.raises(TypeError, match="Give `at` as timedelta"):
        pm.survival_report(frame, "days", "e", times=TIMES, **options)


def test_curves_equal_a_column_for_each_time():
    holed = pl.when(pl.int_range(pl.len()) % 9 > 0).then("old2")
    frame = FRAME.with_columns(holed).with_columns(old=pl.concat_list(COLUMNS["old"].values()))
    metrics = ["brier_at", "integrated_brier", pm.metric("integrated_brier", times=TIMES[1:3])]
    options = {"cause": 2, "metrics": metrics, "rows": "each", "versus": "old"}
    curves = pm.survival_report(
        frame, "t", "code", incidence=pl.selectors.by_name("new", "old"), times=TIMES, **options
    )
    assert set(curves["n_missing"]) == {0, 17} and curves["delta"].count() == 6
    assert_frame_equal(curves, pm.survival_report(frame, "t", "code", incidence=COLUMNS, **options))


def test_a_metric_without_a_cause_is_left_out_or_refused():
    options = {"incidence": "new", "times": TIMES, "cause": 1}
    assert "antolini_c" not in pm.survival_report(FRAME, "t", "code", **options)["metric"]
    with pytest.raises(ValueError, match=r"`cause` does not go with antolini_c.*pl.col\('code'\) == 1"):
        pm.survival_report(FRAME, "t", "code", metrics="antolini_c", **options)
    case = pl.col("code") == 1
    cured = pm.survival_report(FRAME, "t", "code", metrics=pm.metric("antolini_c", event=case), **options)
    expected = FRAME.select(pm.col("new").metrics.antolini_c("t", case, times=TIMES, predicts="risk"))
    assert cured["estimate"].item() == pytest.approx(expected.item())


def test_a_function_gets_the_whole_curve():
    metrics = {"last": lambda pred, weight: pred.arr.last().mean()}
    report = pm.survival_report(FRAME, "t", "e", incidence={"forest": "new"}, times=TIMES, metrics=metrics)
    assert report.select("model", "at", "estimate").row(0) == (
        "forest",
        None,
        pytest.approx(FRAME["new3"].mean()),
    )


def test_a_metric_is_planned_once_for_all_times():
    def plan(times):
        incidence = dict.fromkeys(range(times), "new0")
        report = pm.survival_report(FRAME.lazy(), "t", "e", incidence=incidence, metrics=AT_A_TIME)
        return report.explain().count("sort_by")

    assert plan(2) == plan(20) > 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"times": TIMES[:3]}, TypeError, "'new'.* one probability for each of the 3 `times`"),
        (
            {"times": TIMES[:3], "incidence": "old"},
            pl.exceptions.InvalidOperationError,
            "'old'.* wrong length",
        ),
        ({"times": [*TIMES, 2], "incidence": "old"}, pl.exceptions.InvalidOperationError, "wrong length"),
        ({"times": TIMES[::-1]}, ValueError, "strictly increasing"),
        ({"times": range(1001)}, ValueError, "1,000"),
        ({"times": None}, ValueError, "also give `times`"),
        ({"times": None, "incidence": {"forest": "new"}}, ValueError, "also give `times`"),
        ({"incidence": "new0"}, TypeError, "a List or Array of probabilities"),
        ({"incidence": COLUMNS}, ValueError, "Leave `times` out"),
        ({"incidence": None, "risk": "new0"}, ValueError, "Give one of them"),
    ],
)
def test_bad_curves(options, error, message):
    with pytest.raises(error, match=message):
        pm.survival_report(
            FRAME, "t", "e", **{"incidence": "new", "times": TIMES, "metrics": "auc_at"} | options
        )


@pytest.mark.parametrize(
    ("given", "metric", "message"),
    [
        ({"incidence": "new", "times": TIMES}, "c_index", "c_index needs one score .* `risk`"),
        ({"incidence": {0.3: "new0"}}, pm.metric("cox_slope", tau=1), "cox_slope needs .* `risk`"),
        ({"risk": "new0"}, "cox_slope", "cox_slope needs `predicts`"),
        ({"incidence": {0.3: "new0"}}, "antolini_c", "antolini_c needs probabilities at two or more times"),
        ({"risk": "new0"}, "auc_at", "auc_at needs probabilities given as `survival`"),
    ],
)
def test_a_metric_without_its_kind_of_prediction_names_the_argument(given, metric, message):
    with pytest.raises(ValueError, match=message):
        pm.survival_report(FRAME, "t", "e", metrics=[metric], **given)
