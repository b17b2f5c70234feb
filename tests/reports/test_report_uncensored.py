"""Reports with the user's model of censoring, and with the metrics of whole curves."""

import pickle

import numpy as np
import polars as pl
import pytest
from checklist import assert_same_numbers
from report_data import COLUMNS, TIMES, curves

import polars_metrics as pm

FRAME = curves()
T = pl.col("t")
# A chance is null wherever no weight is needed, and its row must still count.
ROWS = FRAME.with_columns(
    chances=pl.concat_list(pl.when(T > at).then(pl.col("chances").arr.get(k)) for k, at in enumerate(TIMES)),
    own=pl.when(T <= TIMES[-1]).then("own"),
    n=pl.int_range(pl.len()) % 3,
)
MODEL = pm.uncensored(own="own", at="chances")
FIELDS = ["estimate", "se", "lower", "upper"]


def at_time(k):
    return pm.uncensored(own="own", at=pl.col("chances").list.get(k))


def test_each_time_gets_its_own_chances():
    report = pm.survival_report(
        ROWS,
        "t",
        "e",
        incidence=["new", "old"],
        times=TIMES,
        censoring=MODEL,
        versus="old",
        ci=0.9,
        by="site",
    )
    assert report.group_by("site").agg(pl.col("n").min())["n"].sum() == ROWS.height
    new, options = pm.col("new").metrics, {"predicts": "risk", "ci": 0.9}
    cells = {
        ("integrated_auc", None): new.integrated_auc("t", "e", times=TIMES, censoring=MODEL, **options),
        ("antolini_c", None): new.antolini_c("t", "e", times=TIMES, **options),
    }
    for name, k in (("brier_at", 0), ("scaled_brier_at", 2), ("auc_at", 3)):
        method = getattr(pm.col(f"new{k}").metrics, name)
        cells[name, TIMES[k]] = method("t", "e", at=TIMES[k], censoring=at_time(k), **options)
    for k in (0, 2):
        outcome = pm.event_by("t", "e", at=TIMES[k], censoring=at_time(k))
        cells["oe_ratio", TIMES[k]] = pm.col(f"new{k}").metrics.oe_ratio(outcome, ci=0.9)
    for (name, at), metric in cells.items():
        found = report.filter(pl.col("at").eq_missing(at), model="new", metric=name)
        expected = ROWS.group_by("site").agg(cell=metric).unnest("cell").sort("site")
        assert found["se"].max() > 0
        assert_same_numbers(found.select("site", *FIELDS), expected, rel_tol=1e-9)
    paired = pm.col("new1").metrics.brier_at(
        "t", "e", at=TIMES[1], censoring=at_time(1), versus="old1", **options
    )
    found = report.filter(model="new", metric="brier_at", at=TIMES[1], site=2)["delta_se"].item()
    assert found == pytest.approx(ROWS.filter(site=2).select(paired).item()["se"], rel=1e-9)


def test_the_adjusted_ratio_reads_survival_as_one_minus_the_risk():
    options = {"censoring": at_time(1), "metrics": "oe_ratio", "ci": 0.9}
    frame = ROWS.with_columns(alive=1 - pl.col("new1"))
    assert_same_numbers(
        pm.survival_report(frame, "t", "e", survival={"m": {0.7: "alive"}}, **options),
        pm.survival_report(frame, "t", "e", incidence={"m": {0.7: "new1"}}, **options),
    )


def test_a_model_with_some_of_the_times_gets_their_chances():
    forecasts = {"new": COLUMNS["new"], "old": {at: COLUMNS["old"][at] for at in TIMES[1::2]}}
    report = pm.survival_report(
        ROWS, "t", "e", incidence=forecasts, censoring=MODEL, metrics="integrated_brier"
    )
    some = pm.uncensored(own="own", at=pl.col("chances").list.gather([1, 3]))
    metric = pm.Metrics(pl.concat_list("old1", "old3")).integrated_brier(
        "t", "e", times=TIMES[1::2], predicts="risk", censoring=some
    )
    assert report.filter(model="old")["estimate"].item() == pytest.approx(ROWS.select(metric).item())


def test_one_horizon_takes_one_chance_and_the_default_leaves_out_unos_c():
    report = pm.survival_report(ROWS, "t", "e", risk="new1", incidence={0.7: "new1"}, censoring=at_time(1))
    assert set(report["metric"]) == {"c_index", "auc_at", "brier_at", "scaled_brier_at", "oe_ratio"}
    entry = pm.metric("auc_at", at=0.7, censoring=at_time(1))
    own = pm.survival_report(ROWS, "t", "e", incidence="new", times=TIMES, metrics=entry)
    expected = ROWS.select(pm.col("new1").metrics.auc_at("t", "e", at=0.7, censoring=at_time(1))).item()
    found = report.filter(metric="auc_at")["estimate"].item(), own["estimate"].item()
    assert found == pytest.approx((expected, expected))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"censoring": at_time(1)}, ValueError, "is for one horizon, but the report has several"),
        ({"metrics": "uno_c", "risk": "new1"}, ValueError, "uno_c: .*pm.uncensored"),
        ({"metrics": pm.metric("auc_at", at=1), "risk": "new1"}, ValueError, "has no chance at 1"),
        (
            {"metrics": ["auc_at", "oe_ratio_at"]},
            ValueError,
            "would ignore the pm.uncensored. Ask for 'oe_ratio'",
        ),
        ({"metrics": "antolini_c"}, ValueError, "No metric of this report takes the pm.uncensored"),
        ({"convention": "sksurv"}, ValueError, "does not go with `convention='sksurv'`"),
        (
            {"censoring": pm.uncensored(own="own", at=pl.concat_list("own", "chances"))},
            pl.exceptions.InvalidOperationError,
            "a list of the wrong length. Give one probability for each of the 4 `times`",
        ),
        (
            {"censoring": pm.uncensored(own=pl.col("own") * 100, at="chances")},
            pl.exceptions.InvalidOperationError,
            r"\(column 'own'\) has a probability outside",
        ),
    ],
)
def test_bad_chances_name_the_cure(options, error, words):
    options = {"censoring": MODEL, "metrics": "brier_at"} | options
    with pytest.raises(error, match=words):
        pm.survival_report(ROWS, "t", "e", incidence="new", times=TIMES, **options)


def test_event_by_keeps_the_rows_whose_chances_are_not_needed():
    outcome = pm.event_by("t", "e", at=0.7, censoring=at_time(1))
    report = pm.classification_report(
        ROWS, "new1", outcome, metrics="ppv", threshold=[0.3, 0.4], subgroups="site"
    )
    audit = pm.fairness_table(ROWS, "new1", outcome, sensitive="site", metrics="ppv", threshold=0.4)
    expected = ROWS.group_by("site").agg(pm.col("new1").metrics.ppv(outcome, threshold=0.4), pl.len())
    for table in (report, audit):
        found = table.filter(attribute="site", threshold=0.4).sort("group")
        assert found["n"].to_list() == expected.sort("site")["len"].to_list()
        assert found["estimate"].to_list() == pytest.approx(expected.sort("site")["ppv"].to_list())


def test_counted_rows_are_repeated_rows_in_tests_between_subgroups():
    options = {
        "risk": "new3",
        "incidence": "new",
        "times": TIMES,
        "censoring": MODEL,
        "metrics": ["brier_at", "integrated_auc", "antolini_c", pm.metric("cox_slope", predicts="score")],
        "subgroups": pl.col("site") == 0,
        "reference": "overall",
        "test": "holm",
    }
    counted = pm.survival_report(ROWS, "t", "e", weight=pm.frequency("n"), **options)
    repeated = pm.survival_report(ROWS[np.repeat(np.arange(ROWS.height), ROWS["n"])], "t", "e", **options)
    assert counted.filter(attribute="site")["difference_p_value"].null_count() == 0
    assert_same_numbers(counted, repeated, rel_tol=1e-7)


def test_the_bootstrap_takes_a_pickled_metric():
    def metrics(weight):
        area = pm.col("new").metrics.integrated_auc(
            "t", "e", times=TIMES[:3], predicts="risk", censoring=three, weight=weight
        )
        return pickle.loads(pickle.dumps(area))

    rows, three = (
        ROWS.with_columns(pl.col("new").arr.head(3)),
        pm.uncensored(own="own", at=pl.col("chances").list.head(3)),
    )
    result = pm.bootstrap(rows, metrics, replicates=50, seed=0).row(0, named=True)
    assert result["lower"] < result["estimate"] < result["upper"]
    assert result["estimate"] == pytest.approx(rows.select(metrics(None)).item())


def test_a_score_function_has_no_columns_to_read_the_chances_from():
    with pytest.raises(ValueError, match="Use the method in a query instead"):
        pm.score_function("auc_at", at=0.7, censoring=at_time(1))
