"""Users' own losses in reports."""

import polars as pl
import pytest
from report_data import sample

import polars_metrics as pm

FRAME = sample(3)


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
