"""Selection without outcomes, and the ways to choose a reference."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from checklist import agree
from polars.testing import assert_frame_equal
from report_data import LIMITS, rates, selections

import polars_metrics as pm

# Only the hired have an outcome: 8 of 10 in a, and 2 of 20 in b.
HIRING = selections(a=(8, 10), b=(2, 20)).with_columns(y=pl.when("p").then("y"))


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (pl.all(), None),
        (pl.col("p", "y").cast(pl.Int8) + 1, 2),
        (
            pl.col("p", "y")
            .cast(pl.Int8)
            .replace_strict([0, 1], ["no", "yes"], return_dtype=pl.Enum(["no", "yes"])),
            "yes",
        ),
    ],
)
def test_selection_uses_every_row_with_a_prediction(labels, positive):
    metrics = {"chosen": "selection_rate", "ppv": "ppv"}
    table = rates(HIRING.with_columns(labels), metrics=metrics, positive=positive, min_n=5).filter(
        attribute="g"
    )
    assert table.select("metric", "n", "n_missing", "events", "estimate").rows() == [
        ("chosen", 10, 0, 4, 0.8),
        ("ppv", 8, 2, 4, 0.5),
        ("chosen", 20, 0, 1, 0.1),
        ("ppv", 2, 18, 1, None),
    ]
    assert set(table["reference"]) == {"a"}


def test_without_outcomes():
    table = pm.fairness_table(HIRING.drop("y"), "p", sensitive="g")
    assert set(table["metric"]) == {"selection_rate"} and table["events"].count() == 0
    assert table["reference"].to_list() == [None, "b", "b"]
    assert_frame_equal(table.drop("events"), rates(HIRING).drop("events"))
    assert_frame_equal(table.drop("events"), rates(HIRING.with_columns(y=None)).drop("events"))


def test_highest(engine):
    folds = [selections(a=(2, 10), b=(5, 10), tiny=(2, 2), gone=(9, 10)), selections(a=(8, 10), b=(6, 10))]
    frame = pl.concat(
        rows.with_columns(pl.col("g").replace("gone", None), fold=k) for k, rows in enumerate(folds)
    )
    table = rates(frame.lazy(), by="fold", reference="highest", min_n=5).collect(engine=engine)
    assert table["reference"].to_list() == [None, *"bbbb", None, *"aa"]
    assert agree(table["ratio"].to_list(), [None, 0.4, 1, None, 1.8, None, 1, 0.75])
    assert table.select(LIMITS).count().row(0) == (0, 0, 0, 0)


def test_highest_is_chosen_for_each_threshold():
    frame = pl.DataFrame({"g": list("aabb"), "p": [0.4, 0.4, 0.1, 0.9]})
    table = pm.fairness_table(frame, "p", None, sensitive="g", threshold=[0.3, 0.8], reference="highest")
    assert table.filter(group="a").select("reference", "ratio").rows() == [("a", 1), ("b", 0)]


def test_overall():
    table = rates(selections(a=(2, 10), b=(6, 10)), reference="overall")
    assert table["reference"].to_list() == [None, "overall", "overall"]
    assert agree(table["ratio"].to_list(), [None, 0.5, 1.5])
    assert table.select(LIMITS).count().row(0) == (2, 2, 2, 2)


def test_a_ratio_with_a_negative_estimate_is_null():
    frame = pl.DataFrame({"g": list("abc"), "p": [-1.0, -2.0, 4.0], "y": 0.0})
    for group, ratios in (("a", [None] * 3), ("c", [None, None, 1])):
        report = pm.regression_report(frame, "p", "y", subgroups="g", metrics="bias", reference={"g": group})
        assert report.filter(attribute="g")["ratio"].to_list() == ratios


@pytest.mark.parametrize(
    ("groups", "highest"),
    [
        ({"a": (6, 10), "b": (4, 4)}, "a"),
        ({"a": (6, 10), "b": (5, 5)}, "b"),
        ({"a": (100, 295), "b": (6, 6)}, "a"),
        ({"a": (100, 294), "b": (6, 6)}, "b"),
        ({"a": (1, 4), "b": (2, 2)}, "b"),
    ],
)
def test_a_tiny_group_is_the_highest_only_among_tiny_groups(groups, highest):
    assert set(rates(selections(**groups), reference="highest")["reference"]) == {highest, None}


def test_an_unknown_reference_lists_a_few_groups():
    with pytest.raises(ValueError, match=r"has no group 'x'.*, and 480 more\]") as error:
        rates(pl.DataFrame({"g": range(500), "p": 1, "y": 1}), reference={"g": "x"})
    assert len(str(error.value)) < 300


NOON = datetime(2024, 2, 1, 12, 0, 0, 250_000)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pl.Series([0.0, 1.0]), [1, True, Decimal("1.00"), np.int8(1), "1.0"]),
        (pl.Series([10, 1]), [1.0, np.float32(1)]),
        (pl.Series([False, True]), [1]),
        (pl.Series([1.0, 0.0]), [0, -0.0]),
        (pl.Series([1.0, 0.1], dtype=pl.Float32), [0.1, np.float32(0.1)]),
        (pl.Series([1.0, 1e20]), [10**20]),
        (pl.Series([2**60, 2**60 + 1]), []),
        (pl.Series([Decimal("1.05"), Decimal("1.50")]), [1.5]),
        (pl.Series(["1.0", "1"]), [1]),
        (pl.Series(["a", "a & (b"]), []),
        (pl.Series([date(2024, 1, 1), date(2024, 2, 1)]), [datetime(2024, 2, 1)]),
        (pl.Series([NOON, datetime(2024, 2, 1)], dtype=pl.Datetime("ms")), [date(2024, 2, 1)]),
        (pl.Series([0, 1_700_000_000_123_456_000]).cast(pl.Datetime("ns")), []),
        (pl.Series([0, 1_000_000_000]).cast(pl.Time), [time(0, 0, 1)]),
        (
            pl.Series([datetime(2024, 1, 1), NOON], dtype=pl.Datetime("ms", "UTC")).dt.convert_time_zone(
                "Asia/Kolkata"
            ),
            [NOON.replace(tzinfo=UTC)],
        ),
    ],
)
def test_a_reference_matches_by_value(column, values):
    frame = pl.DataFrame({"g": column, "h": "x", "p": [1.0, 3.0], "y": 0.0})
    options = {"subgroups": ["g", ("g", "h")], "metrics": "mae"}
    for value in (column[1], *values):
        table = pm.regression_report(
            frame, "p", "y", reference={"g": value, ("g", "h"): (value, "x")}, **options
        )
        assert sorted(table["difference"].drop_nulls()) == [-2, -2, 0, 0]


@pytest.mark.parametrize(
    ("groups", "value"), [([10, 11], 1), ([1.5, 2.0], 1), (["1.0", "1.00"], 1), ([1, 2], "1.0")]
)
def test_a_reference_that_is_near_or_ambiguous_is_refused(groups, value):
    with pytest.raises(ValueError, match="has no group"):
        rates(pl.DataFrame({"g": groups, "p": 1, "y": 1}), reference={"g": value})
