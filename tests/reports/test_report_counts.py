"""A report of counted rows equals the report of the repeated rows."""

from decimal import Decimal
from functools import partial

import numpy as np
import polars as pl
import pytest
from checklist import assert_same_numbers
from report_data import CLASSES, sample

import polars_metrics as pm

# "few" is the largest group only by its counts. "none" has no rows by them, and values that would be refused.
GROUP = (pl.col("i") % 6).replace_strict({0: "few", 1: "none", 2: None}, default="many")
FRAME = sample(5, size=90).with_columns(g=GROUP, copies=np.random.default_rng(0).integers(4, size=90))
FRAME = FRAME.with_columns(
    pl.col("copies") * pl.col("g").replace_strict({"few": 9, "none": 0}, default=1),
    *(
        pl.when(pl.col("g") == "none").then(-7).otherwise(name).alias(name)
        for name in ("a", "y", "w", "time")
    ),
)
REPEATED = FRAME[np.repeat(np.arange(FRAME.height), FRAME["copies"])]
N = pm.frequency("copies")

binary = partial(pm.classification_report, pred=["a", "b"], y="y", subgroups="g", ci=0.9, versus="b")
own = {"own": lambda pred, weight: pred.metrics.mae("cost", weight=weight, ci=0.9), "mae": "mae"}
TABLES = {
    "merged rows": partial(binary, threshold=[0.3, 0.6], metrics=["ppv", "f1"], rows="each"),
    "held rows": partial(binary, metrics=["auc", "accuracy"], cluster="ward"),
    "classes": partial(
        binary, pred="odds", y="animal", classes=CLASSES, metrics=["ppv", "f1_macro"], versus=None
    ),
    "regression": partial(pm.regression_report, pred="a", y="cost", by="g", min_n=25, metrics=own, ci=0.9),
    "survival": partial(
        pm.survival_report,
        time="time",
        event="y",
        risk="a",
        incidence={4: "b", 8: "a"},
        by="g",
        metrics=["c_index", "brier_at"],
        ci=0.9,
    ),
    "fairness": partial(pm.fairness_table, pred="a", y="y", sensitive="g", metrics=["selection_rate", "fpr"]),
    "censored": partial(
        pm.fairness_table, pred="a", y=pm.event_by("time", "y", at=6), sensitive="g", metrics="ppv"
    ),
}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("name", TABLES)
def test_counted_rows_equal_repeated_rows(name, weight):
    counted = TABLES[name](FRAME, weight=pm.frequency("copies", weight=weight))
    assert counted["se"].count() > 0
    assert_same_numbers(counted, TABLES[name](REPEATED, weight=weight), rel_tol=1e-8)


def test_a_training_set_is_counted_too():
    def report(frame, weight):
        options = {"incidence": {4: "b", 8: "a"}, "metrics": "brier_at", "subgroups": "old"}
        return pm.survival_report(frame, "time", "y", censoring=frame, weight=weight, **options)

    assert_same_numbers(report(FRAME, N), report(REPEATED, None))


def test_a_training_set_without_counts_is_told_the_cure():
    with pytest.raises(ValueError, match="add the weight's column with a 1 in every row"):
        pm.survival_report(FRAME, "time", "y", incidence={4: "b"}, censoring=FRAME.drop("copies"), weight=N)
    with pytest.raises(ValueError, match="add the weight's column with a 1 in every row"):
        pm.col("a").metrics.uno_c("time", "y", censoring=FRAME.drop("copies"), weight=N)


def test_an_entry_may_have_counts_or_weights_of_its_own():
    def report(frame, weight, own):
        metrics = {"ppv": pm.metric("ppv", weight=own)}
        return pm.classification_report(frame, ["a", "b"], "y", metrics=metrics, weight=weight, ci=0.9)

    assert_same_numbers(report(FRAME, None, N), report(REPEATED, None, None))
    assert_same_numbers(report(FRAME, N, "w"), report(REPEATED, None, "w"))


@pytest.mark.parametrize("metric", ["ppv", "auc"])
def test_a_trillion_rows_and_none(metric):
    frame = pl.DataFrame({"p": [0.2, 0.7, None], "y": [0, 1, 1], "copies": [6, 3, 1], "g": "a"})
    report = partial(pm.classification_report, frame, "p", "y", subgroups="g", metrics=metric)
    for factor, groups in ((10**11, 2), (0, 1)):
        counts = report(weight=pm.frequency(pl.col("copies") * factor)).select("n", "n_missing", "events")
        assert counts.rows() == [(9 * factor, factor, 3 * factor)] * groups


KINDS = ["ppv", "brier", "auc", {"own": lambda pred, weight: pred.mean()}]


@pytest.mark.parametrize("metrics", KINDS)
@pytest.mark.parametrize("bad", [-1, None, 1.5, float("nan"), Decimal("0.5"), "1", 2**62])
def test_a_bad_count_is_refused_even_on_an_incomplete_row(bad, metrics):
    frame = pl.DataFrame({"p": [None, None, None, None, 0.7], "y": 1, "copies": [bad] * 4 + [None]})
    frame = frame.with_columns(pl.col("copies").fill_null(1) if bad else pl.col("copies"))
    with pytest.raises((pl.exceptions.InvalidOperationError, TypeError), match="column 'copies'"):
        pm.classification_report(frame, "p", "y", metrics=metrics, weight=N)


@pytest.mark.parametrize("metrics", KINDS)
def test_a_bad_count_that_the_user_has_filtered_out_is_not_checked(metrics):
    frame = pl.LazyFrame({"p": [0.2, 0.7], "y": [0, 1], "copies": [-1, 2]}).filter(pl.col("y") == 1)
    assert pm.classification_report(frame, "p", "y", metrics=metrics, weight=N).collect()["n"].item() == 2


@pytest.mark.parametrize("option", ["pred", "y", "by", "subgroups", "cluster"])
def test_counts_go_only_in_weight(option):
    with pytest.raises(TypeError, match=r"weight=pm\.frequency"):
        pm.regression_report(FRAME, **{"pred": "a", "y": "cost", "ci": 0.9, option: N})


def test_a_function_that_computes_with_the_counts_is_told_what_to_do():
    for function in (lambda pred, weight: (pred * weight).sum(), lambda pred, weight: weight.sum()):
        with pytest.raises(TypeError, match="Hand it on"):
            pm.regression_report(FRAME, "a", "cost", metrics={"own": function}, weight=N)
