"""Paired differences between the models of a report."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report_data import CLASSES, DELTA, sample

import polars_metrics as pm

FRAME = sample(3)

# The first score is null in every seventh row, and the others are not.
HOLED = pl.concat_arr(
    pl.when(pl.col("i") % 7 > 0).then(pl.col("odds").arr.get(0)), *map(pl.col("odds").arr.get, (1, 2))
)


def of_classes(frame, **options):
    metrics = ["auc", "f1", "accuracy"]
    return pm.classification_report(
        frame, ["evens", "odds"], "animal", classes=CLASSES, metrics=metrics, **options
    )


def of_survival(frame, **options):
    incidence = {"evens": {4: "early", 8: "a"}, "odds": {4: "b", 8: "c"}}
    return pm.survival_report(frame, "time", "y", incidence=incidence, metrics="brier_at", **options)


@pytest.mark.parametrize("report", [of_classes, of_survival])
def test_a_difference_uses_the_rows_complete_for_both_models_in_all_their_columns(report):
    frame = FRAME.with_columns(odds=HOLED)
    each, swapped, common = (
        report(frame, rows=rows, versus=versus).drop_nulls("versus").select(DELTA[1:])
        for rows, versus in [("each", "odds"), ("each", "evens"), ("common", "odds")]
    )
    assert each["delta"].null_count() == 0
    assert_frame_equal(each, common)
    negated = swapped.with_columns(
        -pl.col("delta"), delta_lower=-pl.col("delta_upper"), delta_upper=-pl.col("delta_lower")
    )
    assert_frame_equal(each, negated)
