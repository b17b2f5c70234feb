"""Reports in which one column has two roles, or in which cells keep different rows."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report_data import sample

import polars_metrics as pm

FRAME = sample(0).with_columns(pl.col("w").ceil())


@pytest.mark.parametrize("metric", ["ppv", "brier", "auc"])
@pytest.mark.parametrize("key", ["y", "b", "w", "ward"])
def test_a_key_may_also_be_data(key, metric):
    options = {"metrics": metric, "weight": "w", "subgroups": "sex"}
    options |= {"cluster": "ward", "ci": 0.9} if key == "ward" else {}
    twice = pm.classification_report(FRAME, ["a", "b"], "y", by=key, **options)
    apart = pm.classification_report(FRAME.with_columns(copy=key), ["a", "b"], "y", by="copy", **options)
    assert_frame_equal(twice, apart.rename({"copy": key}))


def test_a_column_may_be_named_literal():
    def report(frame, pred, attribute):
        metrics = {"ppv": "ppv", "own": lambda p, w: p.mean()}
        return pm.classification_report(frame, pred, "y", subgroups=attribute, metrics=metrics)

    plain = report(FRAME, "a", "sex")
    for name, names in {"a": ("literal", "sex"), "sex": ("a", "literal")}.items():
        expected = plain.with_columns(pl.col("attribute", "model").replace(name, "literal"))
        assert_frame_equal(report(FRAME.rename({name: "literal"}), *names), expected, check_row_order=False)


@pytest.mark.parametrize("metric", ["accuracy", "brier", "auc"])
def test_min_n_counts_the_rows_of_a_difference(metric):
    frame = FRAME.drop_nulls(["a", "b", "y"]).with_columns(pl.when(pl.int_range(pl.len()) < 10).then("b"))
    for min_n, shown in {10: 1, 11: 0}.items():
        options = {"metrics": metric, "rows": "each", "versus": "b", "min_n": min_n}
        row = pm.classification_report(frame, ["a", "b"], "y", **options).filter(model="a")
        assert row.select("estimate", "delta", "delta_p_value").count().row(0) == (1, shown, shown)


def test_labels_are_checked_on_the_rows_that_each_cell_keeps():
    frame = pl.DataFrame({"y": ["a", "b", None, "a"], "p": ["a", "b", "c", "d"], "w": [1, 1, 1, 0]})
    options = {"classes": ["a", "b"], "weight": "w"}
    assert pm.classification_report(frame, "p", "y", metrics="ppv", **options)["n"].to_list() == [2, 2]
    for metric, label in (("selection_rate", "c"), (pm.metric("ppv", weight=None), "d")):
        with pytest.raises(pl.exceptions.InvalidOperationError, match=f"not in `classes`, such as {label}"):
            pm.classification_report(frame, "p", "y", metrics=metric, **options)


def test_a_survival_metric_takes_one_threshold():
    metric = pm.metric("net_benefit_at", threshold=[0.2, 0.3])
    with pytest.raises(ValueError, match="`threshold` must be a number"):
        pm.survival_report(FRAME, "time", "y", incidence={5: "a"}, metrics=metric)
