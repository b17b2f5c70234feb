"""Integers too large for Float64 are subtracted and compared exactly."""

import math

import polars as pl
import pytest
from checklist import agree

import polars_metrics as pm

SMALL = pl.DataFrame({"y": [3, 10, 20, 41], "p": [5, 7, 30, 40], "w": [1.0, 2.5, 0.5, 1.0]})
P = pm.col("p").metrics


@pytest.mark.parametrize(
    ("dtype", "offset"),
    [
        (pl.Int64, 17 * 10**17),
        (pl.Int64, 15 - 2**62),
        (pl.UInt64, 2**63 - 15),
        (pl.Int64, 2**60 + 2**31 - 15),
        (pl.Int128, 2**75),
    ],
)
def test_an_offset_changes_no_metric_of_the_errors(dtype, offset):
    methods = (P.mae, P.mse, P.rmse, P.bias, P.max_error, P.median_absolute_error, P.r2, P.explained_variance)
    metrics = [method("y", weight=weight) for method in methods for weight in (None, "w")]
    metrics += [P.pinball_loss("y", quantile=0.3), P.r2("y", ci=0.9), P.mae("y", ci=0.9)]
    metrics = [metric.alias(str(index)) for index, metric in enumerate(metrics)]
    large = SMALL.with_columns(pl.Series(name, [v + offset for v in SMALL[name]], dtype) for name in "yp")
    assert agree(list(large.select(metrics).row(0)), list(SMALL.select(metrics).row(0)), 1e-6)


def test_a_difference_past_64_bits_does_not_wrap():
    frame = pl.DataFrame({"y": [-(2**63)], "p": pl.Series([2**64 - 1], dtype=pl.UInt64)})
    assert frame.select(P.bias("y")).item() == 3 * 2.0**63


def test_lists_of_scores_do_not_tie():
    frame = pl.DataFrame({"y": [1, 0], "p": [[2**60, 2**60 + 1], [2**60 + 1, 2**60]]})
    classes = {"classes": [0, 1]}
    metrics = (
        P.accuracy("y", **classes),
        P.auc("y", average="macro", **classes),
        P.top_k_accuracy("y", k=1, **classes),
    )
    assert frame.select(metrics).row(0) == (1, 1, 1)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int64, pl.UInt64, pl.Int128, pl.UInt128], ids=str)
def test_an_integer_meets_a_threshold_exactly(dtype):
    low, high = pl.select(low=dtype.min(), high=dtype.max()).row(0)
    big = (high + 1) // 8
    scores = [low, 0, 1, big - 1, big, big + 1, high - 1, high]
    frame = pl.DataFrame({"p": pl.Series(scores, dtype=dtype), "y": True})
    floats = [-math.inf, float(low), -0.5, 0.5, float(big), float(high), 1e300, math.inf]
    thresholds = [*floats, big + 1, high, high + 1]
    expected = [sum(score >= cut for score in scores) for cut in thresholds]

    def selected(cuts):
        cells = (P.confusion_matrix("y", threshold=cut).struct["tp"] for cut in cuts)
        return list(frame.select(each.alias(str(index)) for index, each in enumerate(cells)).row(0))

    assert selected(thresholds) == expected
    assert selected([*map(pl.lit, floats), pl.lit(big + 1, dtype), pl.lit(high, dtype)]) == expected[:-1]
    curve = frame.select(P.confusion_curve("y", thresholds=thresholds)).item()
    assert [point["tp"] for point in curve] == expected


@pytest.mark.parametrize(("dtype", "low"), [(pl.Int128, -(2**127)), (pl.UInt128, 0)], ids=str)
def test_the_top_k_of_scores_whose_differences_overflow(dtype, low):
    scores = pl.Series([[low + 2**128 - 1, low, low + 2**128 - 2]] * 3, dtype=pl.List(dtype))
    frame = pl.DataFrame({"y": [0, 1, 2], "p": scores})
    result = frame.select(P.top_k_accuracy("y", classes=[0, 1, 2], k=2).over("y"))
    assert result.to_series().to_list() == [1, 0, 1]


@pytest.mark.parametrize("threshold", [float(2**60), 2**60 + 1, 0.5, 1e40])
def test_a_decimal_without_decimals_meets_a_threshold_as_an_integer(threshold):
    scores = [2**60 - 2, 2**60 - 1, 2**60, 2**60 + 1, 0]
    frame = pl.DataFrame({"p": pl.Series(scores).cast(pl.Decimal(38, 0)), "y": 1, "own": threshold})
    expected = sum(score >= threshold for score in scores)
    found = frame.select(
        fixed=P.confusion_matrix("y", threshold=threshold).struct["tp"],
        own=P.confusion_matrix("y", threshold=pl.col("own")).struct["tp"],
        curve=P.confusion_curve("y", thresholds=[threshold]).list.first().struct["tp"],
    )
    assert found.row(0) == (expected,) * 3
    report = pm.classification_report(frame, "p", "y", threshold=[0, threshold], metrics="sensitivity")
    assert report["estimate"].to_list() == [1, expected / 5]


@pytest.mark.parametrize("name", ["r2", "mae"])
def test_fourth_powers_that_overflow_spoil_no_standard_error(name):
    metric = getattr(P, name)("y", ci=0.9)
    plain, huge = (SMALL.select(pl.all() * scale).select(metric).item() for scale in (1, 1e100))
    assert huge["se"] / huge["estimate"] == pytest.approx(plain["se"] / plain["estimate"])
    assert huge["lower"] < huge["estimate"] < huge["upper"]
