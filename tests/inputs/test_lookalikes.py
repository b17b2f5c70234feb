"""The refusal of labels that are probably one group spelt in two ways."""

import re

import polars as pl
import pytest

import polars_metrics as pm
from polars_metrics._inputs.lookalikes import refuse_lookalikes

FRAME = pl.DataFrame({"region": ["North", "North", "south", "NORTH "], "p": [0, 1, 0, 1]})
QUOTED = r"\(column 'region'\) has labels .* 'NORTH ' \(6 bytes\) and 'North' \(5 bytes\)\. .*Enum"


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    "labels",
    [
        ["NORTH ", "North"],
        ["STRASSE", "Straße"],
        ["Cafe\u0301", "Caf\u00e9"],
        ["a", "a\u00a0"],
        ["New  York", "New York"],
        ["", " "],
        ["A", "a", "B", "b"],
    ],
)
def test_one_pair_is_quoted_and_the_cure_works(labels, dtype):
    column = pl.Series([*labels, "south", None] * 2, dtype=dtype).reverse()
    with pytest.raises(ValueError, match=r"'\^region\$'") as caught:
        refuse_lookalikes("by", "^region$", column)
    message = str(caught.value)
    assert re.findall(r"'([^']*)' \(\d+ bytes\)", message) == labels[:2]
    cure = re.search(r"use (\S.*\))\. To keep", message)[1]
    assert eval(f"column{cure}").n_unique() == 2 + len(labels) // 2


def test_other_labels_pass():
    distinct = pl.Series(["New York", "NewYork", "Café", "Cafe", "", None])
    listed = pl.Series(["a", "A"], dtype=pl.Enum(["a", "A"]))
    for labels in (distinct, distinct.clear(), listed, pl.Series([1, 2])):
        assert refuse_lookalikes("by", "g", labels) is None


@pytest.mark.parametrize("metric", ["accuracy", "auc", lambda pred, weight: pred.mean()])
@pytest.mark.parametrize(
    "options",
    [
        {"subgroups": "region"},
        {"subgroups": ["p", ("p", "region")]},
        {"by": "region"},
        {"subgroups": pl.col("region").cast(pl.Categorical)},
    ],
)
def test_a_lazy_report_refuses_them(options, metric):
    report = pm.classification_report(FRAME.lazy(), "p", "p", metrics={"m": metric}, **options)
    with pytest.raises(pl.exceptions.InvalidOperationError, match=QUOTED):
        report.select("estimate").collect()


@pytest.mark.parametrize("sensitive", ["region", pl.struct("p", "region")])
def test_a_fairness_expression_refuses_them_within_a_group(sensitive):
    gap = pm.col("p").metrics.demographic_parity(sensitive)
    with pytest.raises(pl.exceptions.InvalidOperationError, match=QUOTED):
        FRAME.lazy().group_by("p").agg(gap).collect()
    assert FRAME.group_by("region").agg(gap).height == 3


def test_the_bootstrap_refuses_them():
    with pytest.raises(ValueError, match=QUOTED):
        pm.bootstrap(FRAME, lambda weight: pm.col("p").metrics.mean(weight=weight), by="region")


def test_an_enum_keeps_them_apart():
    frame = FRAME.cast({"region": pl.Enum(["North", "NORTH ", "south"])})
    assert pm.fairness_table(frame, "p", sensitive="region").height == 4
    assert frame.select(pm.col("p").metrics.demographic_parity("region")).item()["difference"] == 1


def test_a_label_is_not_compared_with_everyone_or_with_another_column():
    frame = pl.DataFrame({"a": ["Overall", "x"], "b": ["X", "y"], "p": [0, 1]})
    for metric in ("mae", "median_absolute_error"):
        assert pm.regression_report(frame, "p", "p", subgroups=["a", "b"], metrics=metric).height == 5
