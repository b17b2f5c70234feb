"""Averages over the classes of a report."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report_data import CLASSES, sample

import polars_metrics as pm

FRAME = sample(3)


def test_a_macro_average_covers_the_classes_seen_in_a_group():
    """Site 2 has no class "c". Site 3 has none either, but one row there is predicted as it."""
    y, guess = [*"abcabc", *"abab", *"abab"], [*"abcabc", *"abab", *"abac"]
    scores = [[0.8 if name == label else 0.1 for name in "abc"] for label in guess]
    frame = pl.DataFrame({"y": y, "p": scores, "site": [1] * 6 + [2] * 4 + [3] * 4})
    listed = pm.metric("f1", average="macro", classes=[*"abc"])
    metrics = {
        "auc": "auc_macro",
        "f1": "f1_macro",
        "listed": listed,
        "ppv": pm.metric("ppv", average="macro"),
    }
    report = pm.classification_report(frame, "p", "y", classes=[*"abc"], by="site", metrics=metrics)
    expected = [*[1, 1, 1, 1], *[1, 1, 1, 1], *[None, 5 / 9, 5 / 9, 2 / 3]]
    assert report["estimate"].to_list() == pytest.approx(expected)


def test_a_class_that_is_not_seen_changes_no_interval():
    frame = FRAME.with_columns(wider=pl.concat_arr("evens", pl.lit(0.0, pl.Float64)))
    options = {"metrics": ["auc_macro", "average_precision_macro", "f1_macro"], "ci": 0.9}
    three = pm.classification_report(frame, "evens", "animal", classes=CLASSES, **options)
    four = pm.classification_report(frame, "wider", "animal", classes=[*CLASSES, "fox"], **options)
    assert three["lower"].null_count() == 0
    assert_frame_equal(three.drop("model"), four.drop("model"))
