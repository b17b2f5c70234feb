"""`pm.check`."""

import math

import numpy as np
import polars as pl
import pytest
from checklist import assert_same_numbers

import polars_metrics as pm

RNG = np.random.default_rng(0)
CHANCE = RNG.random(2000)
FRAME = pl.DataFrame(
    {
        "y": RNG.random(2000) < CHANCE,
        "good": CHANCE,
        "old": (CHANCE + RNG.random(2000)) / 2,
        "g": RNG.integers(3, size=2000),
    }
)
GATE = {"auc": (-0.005, None), "brier": (None, 0.002)}


def made_up(**columns):
    return pl.DataFrame({"metric": "auc", "n": 90, "n_missing": 0, "estimate": 0.5} | columns)


def verdicts(*arguments, **options):
    return pm.check(*arguments, **options)["verdict"].to_list()


@pytest.mark.parametrize(
    ("numbers", "by_interval", "by_value"),
    [
        ((0.8, 0.7, 0.9), "pass", "pass"),
        ((0.8, 0.1 * 7 - 1e-15, 0.3 * 3 + 1e-15), "pass", "pass"),
        ((0.8, 0.7 - 1e-9, 0.9), "inconclusive", "pass"),
        ((0.6, 0.5, 0.7), "inconclusive", "fail"),
        ((0.6, 0.5, 0.69), "fail", "fail"),
        ((0.95, 0.91, 1.0), "fail", "fail"),
        ((0.8, 0.75, None), "inconclusive", "pass"),
        ((0.8, math.nan, math.nan), "inconclusive", "pass"),
        ((math.nan, 0.75, 0.85), "inconclusive", "inconclusive"),
        ((math.inf, None, None), "inconclusive", "fail"),
        ((None, None, None), "inconclusive", "inconclusive"),
    ],
)
def test_the_verdict_follows_the_interval_or_the_value(numbers, by_interval, by_value):
    table = made_up(**dict(zip(["estimate", "lower", "upper"], numbers, strict=True)))
    assert verdicts(table, "estimate", (0.7, 0.9)) == [by_interval]
    assert verdicts(table, "estimate", (0.7, 0.9), interval=False) == [by_value]


def test_rounding_is_relative_to_the_metrics_size():
    table = made_up(estimate=[1e-20, 0.7], delta=[1e-21, 1e-16], model=["a", "b"])
    assert verdicts(table, "delta", (None, 0), interval=False) == ["fail", "pass"]


def test_too_many_missing_rows_decide_nothing():
    table = made_up(n_missing=[10, 11, 11], estimate=[0.8, 0.8, 0.1])
    assert verdicts(table, "estimate", (0.7, None), interval=False) == ["pass", *["inconclusive"] * 2]
    assert verdicts(table, "estimate", (0.7, None), interval=False, max_missing=1) == ["pass", "pass", "fail"]


def test_an_unbounded_ratio_has_an_infinite_upper_limit():
    table = made_up(ratio=2.0, ratio_lower=0.9, ratio_upper=None)
    assert [verdicts(table, "ratio", each)[0] for each in ((0.8, None), (0.8, 9), (None, 0.8))] == [
        *("pass", "inconclusive", "fail")
    ]


def gate(candidate, **options):
    options = {"metrics": ["auc", "brier", "f1"], "versus": "old"} | options
    return pm.classification_report(FRAME.lazy().with_columns(new=candidate), ["new", "old"], "y", **options)


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        ("good", ["pass", "pass"]),
        (1 - pl.col("good"), ["fail", "fail"]),
        (pl.col("old") * 0.9999, ["pass", "pass"]),
        (pl.lit(None, pl.Float64), ["inconclusive"] * 2),
        (pl.when(pl.col("g") == 0).then("good"), ["inconclusive"] * 2),
    ],
)
def test_a_release_gate(candidate, expected):
    assert verdicts(gate(candidate), "delta", GATE) == expected


def test_the_result_holds_the_rows_judged():
    report = gate("good", min_n=5).collect()
    checked = pm.check(report, "delta", GATE)
    assert_same_numbers(checked[:, :-3], report.filter(model="new").head(2))
    assert checked["limit_lower", "limit_upper"].rows() == list(GATE.values())
    assert checked.dtypes[-3:] == [pl.Float64, pl.Float64, pl.Enum(["pass", "inconclusive", "fail"])]
    again = pm.check(checked, "estimate", (0.5, None), interval=False)
    assert again.columns == checked.columns and again["verdict"].to_list() == ["pass", "fail"]
    assert set(again["design"]) == {"min_n = 5; estimate checked by its value"}
    assert pm.format_report(checked)["new limits of delta", "new verdict"].rows() == [
        *(("≥ -0.005", "pass"), ("≤ 0.002", "pass"))
    ]


def test_a_metric_without_a_test_cannot_slip_through():
    report = gate("good", metrics={"auc": "auc", "mine": lambda p, _: p.mean()})
    assert pm.check(report, "delta", (-1, 1))["model", "verdict"].rows() == [
        *(("new", "pass"), ("new", "inconclusive"))
    ]
    with pytest.raises(ValueError, match="no delta of 'auc'"):
        pm.check(gate(pl.col("good") > 0.5, metrics=None), "delta", GATE)


@pytest.mark.parametrize(
    ("reference", "groups"),
    [
        ("largest", ["b", "tiny", None]),
        ("overall", ["b", "overall", "tiny", None]),
        ({"g": None}, ["b", "overall", "tiny"]),
    ],
)
def test_only_the_overall_and_reference_rows_are_left_out(reference, groups):
    frame = pl.DataFrame({"g": ["overall"] * 30 + ["b"] * 20 + [None] * 10 + ["tiny"] * 2})
    frame = frame.with_columns(p=pl.int_range(62) % 3 == 0)
    table = pm.fairness_table(frame, "p", sensitive="g", reference=reference, min_n=5)
    checked = pm.check(table, "difference", (-1, 1))
    assert checked["group", "verdict"].rows() == [
        (g, "inconclusive" if g == "tiny" else "pass") for g in groups
    ]


def test_exactly_four_fifths_passes():
    frame = pl.DataFrame({"g": list("aabbcc"), "p": [1, 0] * 3, "copies": [75, 25, 60, 40, 599, 401]})
    table = pm.fairness_table(frame, "p", sensitive="g", reference="highest", weight=pm.frequency("copies"))
    assert verdicts(table, "ratio", (0.8, None), interval=False) == ["pass", "fail"]


def test_a_number_reads_as_its_limit_only_if_it_is():
    checked = pm.check(made_up(model="m", estimate=0.6999), "estimate", (0.7, None), interval=False)
    assert pm.format_report(checked)["m", "m verdict"].row(0) == ("0.6999", "fail")


def test_folds_are_judged_by_their_comparison():
    compared = pm.compare_folds(gate("good", by="g", versus=None), across="g", versus="old", folds=3)
    assert verdicts(compared, "delta", (-1, 1)) == ["pass"] * 3


@pytest.mark.parametrize(
    ("of", "limits", "options", "message"),
    [
        ("auc", (0, 1), {}, "`of` must be one of"),
        ("delta", (0, 1), {}, "`versus=`"),
        ("ratio", (0, 1), {}, "`reference=`"),
        ("estimate", (1, 0), {}, r"reversed.*\(0, 1\)"),
        ("estimate", (None, None), {}, "sets no limit"),
        ("estimate", 0.7, {}, r"must be \(low, high\)"),
        ("estimate", {"auc": 0.7}, {}, r"must be \(low, high\)"),
        ("estimate", ("0.7", None), {}, "must be a number"),
        ("estimate", (math.nan, None), {}, "must be a number"),
        ("estimate", {}, {}, "names no metric"),
        ("estimate", {"acu": (0, 1)}, {}, r"'acu'.*Choose from \['auc'\]"),
        ("estimate", (0, 1), {"max_missing": 10}, "`max_missing`"),
        ("estimate", (0, 1), {"interval": "no"}, "`interval`"),
    ],
)
def test_bad_arguments(of, limits, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pm.check(made_up(lower=0.4, upper=0.6), of, limits, **options)


def test_bad_results():
    for table, message in (
        (made_up(), "interval=False"),
        (made_up(lower=0.4, upper=0.6).clear(), "no row to judge"),
        (FRAME, "Expected a report"),
    ):
        with pytest.raises(ValueError, match=message):
            pm.check(table, "estimate", (0, 1))


def test_combining_groups_does_not_hide_the_rows_that_were_left_out():
    def judged(candidate):
        report = pm.classification_report(
            FRAME.with_columns(new=candidate), ["new", "old"], "y", by="g", metrics="auc", ci=0.95
        )
        folds = pm.compare_folds(report, across="g", versus="old", folds=3)
        pooled = pm.pool(report.filter(model="new"), across="g")
        return (
            folds["design"].item(),
            verdicts(folds, "delta", (-1, None)),
            verdicts(pooled, "estimate", (0, 1)),
        )

    row = pl.int_range(pl.len())
    assert judged(pl.col("good")) == (None, ["pass"], ["pass"])
    assert judged(pl.when(row >= 200).then("good")) == ("10.0% of the rows left out", ["pass"], ["pass"])
    undecided = ["inconclusive"]
    assert judged(pl.when(row >= 201).then("good")) == ("10.1% of the rows left out", undecided, undecided)
    # A constant has no standard error, so pool leaves that centre out.
    assert judged(pl.when(pl.col("g") > 0).then("good").otherwise(0.5))[2] == undecided


def test_rows_missing_from_the_baseline_or_the_reference_decide_nothing():
    patchy = FRAME.with_columns(pl.when((pl.col("g") > 0) | (pl.int_range(pl.len()) < 500)).then("old"))
    report = pm.classification_report(
        patchy,
        ["good", "old"],
        "y",
        subgroups="g",
        metrics="auc",
        versus="old",
        reference={"g": 0},
        rows="each",
    )
    assert verdicts(report, "delta", (-1, 1)) == ["inconclusive"] * 2 + ["pass"] * 2
    by_model = pm.check(report, "difference", (-1, 1), interval=False).select("model", "verdict").unique()
    assert sorted(by_model.rows()) == [("good", "pass"), ("old", "inconclusive")]


def test_the_baseline_alone_has_nothing_to_judge():
    report = pm.classification_report(FRAME, ["good", "old"], "y", metrics="auc", versus="old")
    with pytest.raises(ValueError, match="no row to judge"):
        pm.check(report.filter(model="old"), "delta", (0, None))
