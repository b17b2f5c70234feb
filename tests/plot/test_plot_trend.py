"""Estimates along a column of a report."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from charts import DF, close, marks, texts

import polars_metrics as pm

MONTHLY = DF.with_columns(month=pl.date(2025, pl.col("w") * 3, 1))


def table(over, estimates=(0.3, 0.1, 0.2), **more):
    return pl.DataFrame({"when": over, "estimate": estimates}).with_columns(metric=pl.lit("own"), **more)


def test_each_line_holds_its_estimates_in_order_with_a_band():
    report = pm.classification_report(MONTHLY, "a", "y", by="month", subgroups="g", metrics="auc", ci=0.95)
    chart = pm.plot.trend(report.reverse().lazy(), over="month")
    drawn, expected = chart.data.filter(series="g: v").row(0, named=True), report.filter(group="v")
    assert drawn["x"] == expected["month"].dt.epoch("ms").to_list()
    for ours, theirs in {"value": "estimate", "lower": "lower", "upper": "upper"}.items():
        assert drawn[ours] == close(expected[theirs].to_list())
    assert len(marks(chart, "area")) == 3
    assert {"AUC", "Everyone", "g: u", "month", "Mar 2025"} <= set(texts(chart))


def test_a_table_assembled_from_a_report_and_other_numbers():
    report = pm.classification_report(MONTHLY, "a", "y", by="month", metrics="oe_ratio", ci=0.95)
    own = MONTHLY.group_by("month").agg(estimate=pl.col("a").std(), metric=pl.lit("spread"))
    for parts in ([report, own], [own, report]):
        chart = pm.plot.trend(pl.concat(parts, how="diagonal"), over="month")
        assert chart.data.height == 2 and len(marks(chart, "line")) == 2
        assert "Ideal" in texts(chart)


@pytest.mark.parametrize(
    ("over", "label"),
    [
        ([2025, 2023, 2024], "2024"),
        ([Decimal("1.5"), Decimal("0.5"), Decimal("1.0")], "0.6"),
        (["c", "a", "b"], "b"),
        (pl.Series(["low", "top", "mid"], dtype=pl.Enum(["top", "mid", "low"])), "mid"),
        ([time(3), time(1), time(2)], "02:00:00"),
        ([date(2025, 1, day) for day in (3, 1, 2)], "2 Jan 2025"),
        (
            pl.Series([datetime(2025, 1, 1, h) for h in (3, 1, 2)]).dt.replace_time_zone("Asia/Tokyo"),
            "1 Jan 02:00",
        ),
        ([timedelta(days=days) for days in (9, 3, 6)], "when (days)"),
    ],
)
def test_any_ordered_column_makes_the_axis(over, label):
    chart = pm.plot.trend(table(over), over="when")
    assert [value for values in chart.data["value"] for value in values] == [0.1, 0.2, 0.3]
    assert label in texts(chart)


@pytest.mark.parametrize("over", [date(2025, 1, 1), 2025])
def test_a_single_point_is_in_the_middle(over):
    (point,) = marks(pm.plot.trend(table([over], [0.5]), over="when"), "symbol")
    assert float(point.get("transform").removeprefix("translate(").split(",")[0]) == close(170)


def test_a_threshold_can_be_the_axis():
    report = pm.classification_report(DF, "a", "y", threshold=[0.2, 0.4], metrics="ppv")
    assert pm.plot.trend(report, over="threshold").data["panel", "x"].rows() == [("PPV", [0.2, 0.4])]


def test_a_null_estimate_leaves_a_gap_and_a_lone_interval_is_a_bar():
    gapped = table(
        [1, 2, 3, 4], [0.1, 0.2, None, 0.4], lower=pl.col("estimate") - 1, upper=pl.col("estimate") + 1
    )
    chart = pm.plot.trend(gapped, over="when")
    assert marks(chart, "line")[0].get("d").count("M") == 2
    assert len(marks(chart, "rule")) == 1
    assert "undefined" in texts(pm.plot.trend(table([1, 2], [None, None]), over="when"))


def test_disparities_have_their_line():
    audit = pm.fairness_table(MONTHLY, "a", "y", sensitive="g", by="month", threshold=0.3, metrics="fpr")
    chart = pm.plot.trend(audit, over="month", show="difference")
    assert chart.data.filter(series="g: u")["value"][0].to_list() == close(
        audit.filter(group="u")["difference"].to_list()
    )
    assert "No difference" in texts(chart)


def test_past_eight_lines_the_models_get_panels():
    frame = MONTHLY.with_columns(h=pl.int_range(pl.len()) % 4)
    report = pm.classification_report(frame, ["a", "b"], "y", by="month", subgroups="h", metrics="brier")
    data = pm.plot.trend(report, over="month").data
    assert set(data["panel"]) == {"Brier score, a", "Brier score, b"} and data["series"].n_unique() == 5


def test_years_of_days_pass_altairs_row_limit():
    days = pl.date_range(date(2000, 1, 1), date(2020, 1, 1), eager=True)
    (rows,) = pm.plot.trend(table(days, [0.5] * len(days)), over="when").to_dict()["datasets"].values()
    assert len(rows[0]["value"]) == len(days) > 5_000


@pytest.mark.parametrize(
    ("report", "over", "message"),
    [
        (table([1, 2, 3]), "nope", r"no column 'nope'. Choose from \['when'\]"),
        (table([1, 2, 3]).drop("when"), "when", "Make it with `by=`"),
        (table([1, 1, 2]), "when", "Several rows"),
        (table(range(9), [0.5] * 9, attribute=pl.lit("g"), group=pl.col("when")), "when", "at most 8 lines"),
        (table(range(50_001), [0.5] * 50_001), "when", "at most 50,000 estimates"),
        (table([str(i) for i in range(5_001)], [0.5] * 5_001), "when", "Use dates or numbers"),
    ],
)
def test_bad_input_is_explained(report, over, message):
    with pytest.raises(ValueError, match=message):
        pm.plot.trend(report, over=over)


@pytest.mark.parametrize("over", [pl.col("w"), pl.col("w").cast(pl.String)])
def test_a_line_does_not_cross_a_period_in_which_its_subgroup_has_no_rows(over):
    frame = DF.with_columns(w=pl.int_range(pl.len()) % 5).filter((pl.col("w") != 2) | (pl.col("g") == "u"))
    report = pm.regression_report(
        frame.with_columns(over), "a", "b", by="w", subgroups="g", metrics="mae", ci=0.95
    )
    chart = pm.plot.trend(report, over="w")
    pieces = sorted((node.get("d").count("M"), node.get("d").count("L")) for node in marks(chart, "line"))
    assert pieces == [(1, 4), (1, 4), (2, 2)]
    assert sorted(node.get("d").count("M") for node in marks(chart, "area")) == [1, 1, 2]


def test_models_with_points_of_their_own_keep_whole_lines():
    chart = pm.plot.trend(table([1, 2, 3, 4], [0.1] * 4, model=pl.col("when") % 2), over="when")
    assert [node.get("d").count("M") for node in marks(chart, "line")] == [1, 1]


def test_an_interval_between_unbounded_ones_is_a_bar():
    chart = pm.plot.trend(table([1, 2, 3], lower=0.0, upper=pl.Series([None, 0.5, None])), over="when")
    assert len(marks(chart, "rule")) == 1


def test_the_band_of_a_summary_is_called_a_range():
    summary = pm.summarize(pm.regression_report(DF, "a", "b", by=["w", "g"], metrics="mae"), across="g")
    assert "Mean (range)" in texts(pm.plot.trend(summary, over="w"))
