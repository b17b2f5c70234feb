"""Paired differences, macro averages, users' losses and misspelt labels in reports."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from test_report_cells import CLASSES, DELTA, sample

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
    expected = [*[1, 1, 1, 1], *[1, 1, 2 / 3, 1], *[None, 5 / 9, 5 / 9, 2 / 3]]
    assert report["estimate"].to_list() == pytest.approx(expected)


def test_a_class_that_is_not_seen_changes_no_interval():
    frame = FRAME.with_columns(wider=pl.concat_arr("evens", pl.lit(0.0, pl.Float64)))
    options = {"metrics": ["auc_macro", "average_precision_macro", "f1_macro"], "ci": 0.9}
    three = pm.classification_report(frame, "evens", "animal", classes=CLASSES, **options)
    four = pm.classification_report(frame, "wider", "animal", classes=[*CLASSES, "fox"], **options)
    assert three["lower"].null_count() == 0
    assert_frame_equal(three.drop("model"), four.drop("model"))


@pytest.mark.parametrize("name", ["price", "group", "size", "_price"])
@pytest.mark.parametrize("options", [{}, {"cluster": "ward"}])
@pytest.mark.parametrize("report", [pm.regression_report, pm.classification_report])
def test_a_loss_reads_other_columns(report, options, name):
    def loss(pred, y):
        return (pred - y).abs() * pl.col(name)

    frame = FRAME.drop_nulls(["a", "b"]).with_columns((pl.col("i") % 5).alias(name))
    entry = pm.metric("mean_loss", loss=loss)
    got = report(frame, ["a", "b"], "y", subgroups="old", metrics=entry, versus="b", **options)
    mean_loss = pl.col("a").metrics.mean_loss
    want = (
        frame.filter("old").select(mean_loss("y", loss), mean_loss("y", loss, versus="b", **options)).row(0)
    )
    got = got.filter(model="a", group="true").select("estimate", "delta_se").row(0)
    assert got == pytest.approx((want[0], want[1]["se"]))


@pytest.mark.parametrize(("name", "message"), [("nope", "no column 'nope'"), ("_complete", "Rename it")])
def test_a_loss_that_reads_a_missing_or_reserved_column(name, message):
    entry = pm.metric("mean_loss", loss=lambda pred, y: pred * pl.col(name))
    with pytest.raises(ValueError, match=message):
        pm.regression_report(FRAME.with_columns(_complete=1), "a", "y", metrics=entry)


def test_a_loss_gets_the_positive_label_as_1():
    frame = pl.DataFrame({"p": [0.1, 0.8, 0.5], "y": ["no", "yes", None]})
    entry = pm.metric("mean_loss", loss=lambda pred, y: (pred - y).abs())
    report = pm.classification_report(frame, "p", "y", positive="yes", metrics=entry)
    assert report.select("n", "events", "estimate").row(0) == (2, 1, pytest.approx(0.15))
    with pytest.raises(pl.exceptions.InvalidOperationError, match="more than one label besides"):
        pm.classification_report(frame, "p", "y", positive="Yes", metrics=entry)
    with pytest.raises(ValueError, match=r"does not take a pm\.event_by"):
        pm.classification_report(FRAME, "a", pm.event_by("time", "y", at=5), metrics=entry)


@pytest.mark.parametrize(
    "options",
    [
        {"sensitive": "region"},
        {"sensitive": ("p", "region")},
        {"sensitive": ["region", ("p", "region")]},
        {"sensitive": "p", "by": "region"},
        {"sensitive": pl.col("region").cast(pl.Categorical)},
    ],
)
def test_an_eager_table_warns_once_of_a_misspelt_label(options):
    frame = pl.DataFrame({"region": ["North", "North", "south", "NORTH "], "p": [0, 1, 0, 1]})
    with pytest.warns(UserWarning, match="'region' .* 'NORTH ' and 'North'") as caught:
        eager = pm.fairness_table(frame, "p", **options)
    assert [warning.filename for warning in caught] == [__file__]
    assert_frame_equal(eager, pm.fairness_table(frame.lazy(), "p", **options).collect())


def test_a_label_is_not_compared_with_everyone_or_with_another_column(recwarn):
    frame = pl.DataFrame({"a": ["Overall", "x"], "b": ["X", "y"], "p": [0, 1]})
    pm.regression_report(frame, "p", "p", subgroups=["a", "b"], metrics="mae")
    assert not recwarn


def test_a_spark_frame_is_pointed_to_the_adapter():
    sql = pytest.importorskip("pyspark.sql")
    with pytest.raises(TypeError, match=r"polars_metrics\.spark: `apply`"):
        pm.regression_report(object.__new__(sql.DataFrame), "p", "y")
