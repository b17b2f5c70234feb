"""The counts of the confusion matrix, the mean prediction and the prevalence, as rows of a report."""

import polars as pl
import pytest
from report_data import CLASSES, sample

import polars_metrics as pm

FRAME = sample(0)
A = pm.col("a").metrics


def estimates(report, **labels):
    return dict(report.filter(**labels).select("metric", "estimate").rows())


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("y", ["y", pm.event_by("time", "y", at=6)])
def test_they_equal_the_expressions(y, weight):
    metrics = ["confusion_matrix", "mean", "prevalence"]
    options = {"subgroups": "sex", "threshold": [0.3, 0.6], "weight": weight, "ci": 0.95, "test": "holm"}
    report = pm.classification_report(FRAME, "a", y, metrics=metrics, **options).filter(group="f")
    women = FRAME.filter(sex="f")
    for cut in (0.3, 0.6):
        counts = women.select(A.confusion_matrix(y, threshold=cut, weight=weight)).item()
        assert estimates(report, threshold=cut) == pytest.approx(counts)
    plain = report.filter(pl.col("threshold").is_null())
    expected = women.select(A.mean(weight=weight), A.prevalence(y, weight=weight)).row(0, named=True)
    assert dict(plain.select("metric", "estimate").rows()) == pytest.approx(expected)
    assert report.height == 10 and report["se"].count() == plain["se"].count() == 2


def test_the_prevalence_takes_any_score_or_label():
    frame = pl.DataFrame(
        {"y": list("abbb"), "logit": [-3.0, 2, 1, 4], "grade": [1, 7, 3, 9], "said": list("abab")}
    )
    report = pm.classification_report(
        frame, ["logit", "grade", "said"], "y", positive="b", metrics="prevalence"
    )
    assert report.select("threshold", "estimate").rows() == [(None, 0.75)] * 3


def test_the_counts_are_named_after_their_entry():
    own = pm.metric("confusion_matrix", threshold=0.3)
    for metrics, label in ((own, "tp(threshold=0.3)"), ({"low": own}, "low_tp")):
        found = estimates(pm.classification_report(FRAME, "a", "y", metrics=metrics), threshold=0.3)
        assert found[label] == FRAME.select(A.confusion_matrix("y", threshold=0.3)).item()["tp"]
    with pytest.raises(ValueError, match="two entries labelled 'tp'"):
        pm.classification_report(
            FRAME, "a", "y", metrics={"tp": "ppv", "confusion_matrix": "confusion_matrix"}
        )


def test_each_class_has_its_counts_and_mean_probability():
    frame = FRAME.drop_nulls(["evens", "animal"])
    report = pm.classification_report(
        frame, "evens", "animal", classes=CLASSES, metrics=["confusion_matrix", "mean"]
    )
    chances = pl.col("evens").arr
    counts = frame.select(
        pm.Metrics(chances.arg_max() == 1).confusion_matrix(pl.col("animal") == "dog")
    ).item()
    mean = frame.select(chances.get(1).mean()).item()
    assert estimates(report, class_label="dog") == pytest.approx(counts | {"mean": mean})
