"""`adjust_for`, against factors that are worked out here and given as `weight`."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report_data import CLASSES, sample
from scipy import stats

import polars_metrics as pm

ROW = pl.int_range(pl.len())
FRAME = sample(3, 900).with_columns(
    band=pl.when(ROW % 11 > 0).then((pl.col("c") > 0.5).fill_null(True)), k=ROW % 3
)
Y, A, EVERY = pl.col("y") == 1, pl.col("a"), pl.lit(True)
NUMBERS = ["estimate", "se", "lower", "upper"]


def by_hand(frame, among, weight=None, group="old", by=()):
    """The rows with the weight `hand`. All of them are complete, and every subgroup has every stratum."""
    w = pl.col(weight) if weight else pl.col("i") * 0 + 1.0
    total = (w * among).sum()
    everyone = total.over(*by, "band") / (total.over(by) if by else total)
    return frame.with_columns(hand=w * everyone / (total.over(*by, group, "band") / total.over(*by, group)))


def assert_adjusted(report, needs, among=EVERY, weight=None, pick=EVERY, columns=NUMBERS):
    found = report(FRAME.lazy(), weight=weight, adjust_for="band").collect()
    plain = report(FRAME, weight=weight)
    assert_frame_equal(found.select("n", "n_missing"), plain.select("n", "n_missing"))
    assert_frame_equal(*(each.filter(attribute="overall").drop("design") for each in (found, plain)))
    rows = by_hand(FRAME.drop_nulls(needs), among, weight, by=["late"] * ("late" in found))
    found, expected = (each.filter(pick, attribute="old") for each in (found, report(rows, weight="hand")))
    assert found.height and found["estimate"].null_count() == 0
    assert_frame_equal(found.select(columns), expected.select(columns), rel_tol=1e-7)
    assert found["design"].str.contains("adjusted for band").all()


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("metric", "among", "cluster"),
    [("sensitivity", Y, None), ("npv", A < 0.6, None), ("ppv", A >= 0.6, "ward"), ("f1", EVERY, None)],
)
def test_a_rate_takes_the_mix_of_its_denominator(metric, among, cluster, weight):
    options = {"threshold": [0.3, 0.6], "by": "late", "subgroups": ["sex", "old"], "cluster": cluster}
    report = partial(
        pm.classification_report, pred=["b", "a"], y="y", metrics=["fpr", metric], ci=0.9, **options
    )
    pick = (pl.col("metric") == metric) & (pl.col("threshold") == 0.6) & (pl.col("model") == "a")
    assert_adjusted(report, ["a", "b", "y"], among, weight, pick)


def test_each_class_takes_the_mix_of_its_own_denominator():
    report = partial(
        pm.classification_report,
        pred="guess",
        y="animal",
        classes=CLASSES,
        subgroups="old",
        metrics="ppv",
        ci=0.9,
    )
    assert_adjusted(
        report, ["guess", "animal"], pl.col("guess") == "dog", pick=pl.col("class_label") == "dog"
    )


def test_a_censored_row_is_not_among_the_negatives():
    outcome = pm.event_by("time", "y", at=6)
    report = partial(pm.classification_report, pred="a", y=outcome, subgroups="old", metrics="fpr", ci=0.9)
    assert_adjusted(report, ["a", "y", "time"], (pl.col("time") > 6) | ((pl.col("time") == 6) & ~Y))


@pytest.mark.parametrize("weight", [None, "w"])
def test_regressions_differences_and_functions(weight):
    def own(pred, weight):
        return pred.metrics.mae("cost", weight=weight, ci=0.9)

    metrics = {"mae": "mae", "r2": "r2", "own": own}
    report = partial(
        pm.regression_report,
        pred=["a", "b"],
        y="cost",
        by="late",
        subgroups="old",
        metrics=metrics,
        ci=0.9,
        versus="b",
    )
    assert_adjusted(report, ["a", "b", "cost"], weight=weight, columns=[*NUMBERS, "delta", "delta_se"])


def test_survival():
    report = partial(
        pm.survival_report,
        time="time",
        event="y",
        risk="a",
        incidence={4: "early", 8: "a"},
        subgroups="old",
        metrics=["c_index", "brier_at"],
        censoring=sample(4).with_columns(hand=1.0),
        ci=0.9,
    )
    assert_adjusted(report, ["a", "early", "y", "time"])


def test_a_difference_from_everyone_allows_for_the_shared_rows():
    rows = FRAME.drop_nulls(["a", "cost"]).with_columns(
        old=pl.col("old") | pl.col("band").fill_null(False) & (ROW % 2 == 0)
    )
    report = partial(pm.regression_report, pred="a", y="cost", subgroups="old", metrics="mae", ci=0.95)
    found = report(rows, reference="overall", adjust_for="band").row(-1, named=True)
    loss, w = (A - pl.col("cost")).abs(), pl.col("hand") * pl.col("old")
    influence = w * (loss - loss.dot(w) / w.sum()) / w.sum() - (loss - loss.mean()) / pl.len()
    se = by_hand(rows, EVERY).select(influence.pow(2).sum().sqrt()).item()
    assert found["difference_upper"] - found["difference_lower"] == pytest.approx(2 * 1.96 * se, rel=0.03)


@pytest.mark.parametrize("weight", [None, "w"])
def test_counted_rows_equal_repeated_rows(weight):
    options = {"sensitive": "sex", "adjust_for": ["band", "old"], "test": "holm", "metrics": ["ppv", "fpr"]}
    counted = pm.fairness_table(FRAME, "a", "y", weight=pm.frequency("k", weight=weight), **options)
    repeated = FRAME[np.repeat(np.arange(FRAME.height), FRAME["k"])]
    expected = pm.fairness_table(repeated, "a", "y", weight=weight, **options)
    assert counted["difference_p_value"].count() > 0
    assert_frame_equal(counted.drop("design"), expected.drop("design"), rel_tol=1e-7)


def test_a_rate_whose_denominator_differs_by_model_has_no_delta():
    options = {"sensitive": "old", "adjust_for": "band", "versus": "b", "metrics": ["ppv", "fpr"]}
    table = pm.fairness_table(FRAME, ["a", "b"], "y", **options).filter(group="true")
    assert table["delta"].to_list() == [
        None,
        pytest.approx(table["estimate"][1] - table["estimate"][3]),
        None,
        None,
    ]


@pytest.mark.parametrize("metric", ["selection_rate", lambda pred, weight: pred.metrics.mean(weight=weight)])
@pytest.mark.parametrize(
    ("size", "lacked", "is_null"), [(20, 50, False), (20, 51, True), (100, 25, False), (100, 26, True)]
)
def test_a_subgroup_that_lacks_too_many_strata_is_null_and_says_so(size, lacked, is_null, metric):
    frame = pl.select(g=pl.int_range(1000) < size).with_columns(s=ROW >= 1000 - lacked, p=ROW % 2)
    row = pm.fairness_table(frame, "p", sensitive="g", metrics={"m": metric}, adjust_for="s").row(
        -1, named=True
    )
    assert (row["n"], row["estimate"]) == (size, None if is_null else pytest.approx(0.5))
    assert ("lacks too many strata" in row["design"]) == is_null


def test_a_value_for_every_row_gives_nulls_or_is_refused():
    frame = pl.select(id=pl.int_range(30_000)).with_columns(g=ROW % 1000, p=ROW % 7 / 7)
    table = pm.fairness_table(frame, "p", sensitive="g", adjust_for="id").filter(attribute="g")
    assert table["estimate"].count() == 0 and table["design"].str.contains("lacks too many").all()
    with pytest.raises(pl.exceptions.InvalidOperationError, match="into a few bins"):
        pm.fairness_table(frame, "p", sensitive="g", adjust_for="id", threshold=np.linspace(0, 1, 1000))


def test_an_empty_frame_has_its_overall_rows():
    assert (
        pm.fairness_table(FRAME.clear(), "a", "y", sensitive="old", adjust_for="band")["n"].to_list()
        == [0] * 6
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"subgroups": None, "by": "old"}, "Name them with `subgroups`"),
        ({"adjust_for": "old"}, "'old' defines subgroups"),
        ({"subgroups": ("old", "band")}, "'band' defines subgroups"),
        ({"adjust_for": ["band", "y"]}, "'y' is the truth"),
        ({"adjust_for": "cost", "y": pl.col("cost") > 1}, "'cost' is the truth, or is made from it"),
        ({"adjust_for": pl.col("time") > 3, "y": pm.event_by("time", "y", at=6)}, "'time' is the truth"),
        ({"adjust_for": "bnad"}, "no column 'bnad'"),
        ({"adjust_for": {"band": "sex"}}, "not a mapping"),
        ({"weight": 1 / pl.col("k"), "metrics": "auc"}, "has an infinite value"),
        ({"metrics": {"own": lambda pred, weight: pred.mean()}}, "'own' must use its weight"),
        ({"adjust_for": "odds"}, "not a plain value"),
        ({"adjust_for": pl.col("k") / pl.col("k")}, r"`adjust_for` \(column 'k'\) has NaN"),
        ({"adjust_for": pl.col("sex").replace("m", "F")}, "differ only in case"),
    ],
)
def test_bad_strata_are_refused(options, words):
    options = {"y": "y", "subgroups": "old", "adjust_for": "band", "metrics": "fpr"} | options
    with pytest.raises((ValueError, TypeError, pl.exceptions.InvalidOperationError), match=words):
        pm.classification_report(FRAME, "a", **options)


def test_a_weighted_auc_varies_at_least_as_much_as_in_the_larger_group():
    rng = np.random.default_rng(1)
    y, small = np.arange(1200) % 2 == 0, np.arange(1200) < 200
    frame = pl.DataFrame(
        {"y": y, "g": small, "w": 2.0, "p": rng.normal(size=1200) + y * np.where(small, 1.7, 1)}
    )
    options = {"subgroups": "g", "metrics": "auc", "weight": "w", "test": "holm", "ci": 0.95}
    _, large, own = pm.classification_report(frame, "p", "y", **options).rows(named=True)
    floor = large["se"] * (1 + 1000 / 200) ** 0.5
    assert own["difference_p_value"] == pytest.approx(
        2 * stats.t.sf(own["difference"] / floor, 100), rel=1e-6
    )
