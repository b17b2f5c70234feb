"""Forest plots of reports, and of what other functions make of them."""

import json
import re

import numpy as np
import polars as pl
import pytest
from charts import DF, marks, rendered, texts

import polars_metrics as pm


def test_forest_titles_drop_the_rounding_of_a_threshold():
    report = pm.classification_report(DF, "a", "y", threshold=0.1 + 0.2, metrics="ppv")
    assert pm.plot.forest(report).data["panel"].to_list() == ["PPV, threshold 0.3"]


@pytest.mark.parametrize(("show", "no_disparity"), [("difference", 0), ("ratio", 1)])
def test_forest_of_disparities(show, no_disparity):
    table = pm.fairness_table(
        DF, "a", "y", sensitive="g", reference={"g": "v"}, threshold=[0.2, 0.4], metrics="fpr"
    )
    data = pm.plot.forest(table, show=show).data
    expected = (
        table.filter(attribute="g").sort("threshold", "group").select(show, f"{show}_lower", f"{show}_upper")
    )
    assert data.select("value", "lower", "upper").rows() == expected.rows()
    assert data["line"].drop_nulls().to_list() == [no_disparity] * 2
    assert data["panel"].unique().sort().to_list() == [
        f"False positive rate, threshold {t}" for t in (0.2, 0.4)
    ]
    assert [", reference" in row for row in data["row"]] == [False, True] * 2


def test_forest_puts_everyone_first_and_tells_null_from_its_name():
    frame = DF.with_columns(g=pl.col("w").replace_strict({1: "null", 2: None, 3: "x"}))
    data = pm.plot.forest(pm.regression_report(frame, "a", "b", subgroups="g", metrics="r2")).data
    assert [row.split(" (")[0] for row in data["row"]] == ["Everyone", 'g: "null"', "g: x", "g: null"]
    assert data["line"].to_list() == [data["value"][0], None, None, None]
    assert data["lower"].null_count() == 4


def test_forest_draws_an_unbounded_interval_to_the_edge():
    table = pm.fairness_table(DF, "a", "y", sensitive="g", metrics="fpr").with_columns(ratio_upper=np.inf)
    rules = rendered(pm.plot.forest(table, show="ratio")).findall(
        ".//{*}line[@aria-roledescription='rule mark']"
    )
    assert len(rules) == 2  # The line of no disparity, and one interval.


def test_forest_of_times_with_a_single_value_in_a_panel():
    report = pm.survival_report(
        DF, "t", "y", risk="a", incidence={1: "a", 0.5: "b"}, metrics=["c_index", "brier_at"]
    )
    shown = texts(pm.plot.forest(report.lazy()))
    assert {"Harrell's C", "Brier score, time 0.5", "Brier score, time 1"} <= set(shown)
    assert f"{report['estimate'][0]:.6g}" in shown


def test_forest_keeps_a_by_column_named_like_a_point():
    data = pm.plot.forest(pm.regression_report(DF.rename({"g": "at"}), "a", "b", by="at", metrics="mae")).data
    assert [row.split(" (")[0] for row in data["row"]] == ["at: u", "at: v"]


def log_scales(chart):
    return json.dumps(chart.to_dict()).count('"type": "log"')


def test_each_estimate_is_written_out_beside_its_sizes():
    report = pm.classification_report(DF, "a", "y", subgroups="g", metrics="auc", ci=0.95)
    shown = texts(pm.plot.forest(report))
    assert {"Estimate (95% CI)", "Everyone", "g"} <= set(shown)
    for row in report.filter(attribute="g").iter_rows(named=True):
        assert "{estimate:.3f} ({lower:.3f} to {upper:.3f})".format(**row) in shown
        assert "{group} (n = {n}, events = {events})".format(**row) in shown


def test_sizes_that_differ_within_a_row_get_a_column():
    holes = DF.with_columns(b=pl.when(pl.col("w") > 1).then("b"))
    report = pm.classification_report(holes, ["a", "b"], "y", metrics="auc", rows="each")
    sizes = {f"{events} / {n}" for events, n in report["events", "n"].iter_rows()}
    assert len(sizes) == 2 and sizes | {"Events / n", "Everyone"} <= set(texts(pm.plot.forest(report)))


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((1234.5678, 1100.0, 1400.0), "1,235 (1,100 to 1,400)"),
        ((0.00123, -0.0004, 0.0029), "0.00123 (\N{MINUS SIGN}0.00040 to 0.00290)"),
        ((3e-12, 1e-12, 5e-12), "3.00e-12 (1.00e-12 to 5.00e-12)".replace("-", "\N{MINUS SIGN}")),
        ((0.0, None, None), "0.000"),
        ((np.nan, None, None), "undefined"),
    ],
)
def test_numbers_of_any_size_keep_their_digits(numbers, text):
    table = pl.DataFrame([("own", *numbers)], ["metric", "estimate", "lower", "upper"], orient="row")
    assert pm.plot.forest(table).data["text"].to_list() == [text]


def test_an_estimate_without_an_interval_is_hollow():
    report = pl.DataFrame(
        {"metric": ["auc", "ks"], "estimate": 0.5, "lower": [0.4, None], "upper": [0.6, None]}
    )
    chart = pm.plot.forest(report)
    assert [node.get("fill") in (None, "none", "transparent") for node in marks(chart, "symbol")] == [
        False,
        True,
    ]
    assert any("Hollow: no interval" in text for text in texts(chart))


def test_ratios_have_a_log_axis_and_only_selection_rates_the_band():
    table = pm.fairness_table(DF, "a", "y", sensitive="g", threshold=0.3, metrics=["fpr", "selection_rate"])
    chart = pm.plot.forest(table, show="ratio")
    assert log_scales(chart) and not log_scales(pm.plot.forest(table))
    bands = chart.data.drop_nulls("band_start").select("metric", "band_start", "band_end")
    assert bands.rows() == [("selection_rate", 0.8, 1.25)] and len(marks(chart, "rect")) == 1
    assert {"Parity", "reference"} <= set(texts(chart))


def test_a_ratio_of_zero_is_an_arrowhead_and_no_point():
    frame = DF.with_columns(a=pl.when(g="u").then(0.0).otherwise("a"))
    table = pm.fairness_table(frame, "a", "y", sensitive="g", reference={"g": "v"}, metrics="selection_rate")
    chart = pm.plot.forest(table, show="ratio")
    assert any(text.startswith("0.00 (0.00 to") for text in texts(chart))
    assert len(marks(chart, "symbol")) == 2  # The reference and an arrowhead.
    assert chart.data["point"].to_list() == [None, 1]
    assert not any("NaN" in node.get("transform") for node in marks(chart, "symbol") + marks(chart, "rule"))


def test_the_ideal_comes_from_the_declaration():
    report = pm.classification_report(DF, "a", "y", metrics=["auc", "calibration_slope", "oe_ratio"])
    lines = pm.plot.forest(report).data.drop_nulls("line").select("metric", "line", "line_name")
    assert lines.rows() == [("calibration_slope", 1, "Ideal"), ("oe_ratio", 1, "Ideal")]
    assert log_scales(pm.plot.forest(report.filter(metric="oe_ratio")))


@pytest.mark.parametrize("key", ["g", "group", "threshold"])
def test_a_bootstrap_has_a_row_for_each_group(key):
    frame = DF.rename({"g": key})
    result = pm.bootstrap(frame, lambda w: pl.col("a").metrics.f1("y", weight=w), by=key, replicates=20)
    data = pm.plot.forest(result).data
    assert data["panel", "row"].rows() == [("F1", f"{key}: u"), ("F1", f"{key}: v")]
    assert data["value", "lower", "upper"].rows() == result["estimate", "lower", "upper"].rows()


def test_a_summary_shows_the_range_of_the_folds():
    summary = pm.summarize(pm.classification_report(DF, ["a", "b"], "y", by="w", metrics="auc"), across="w")
    chart = pm.plot.forest(summary)
    assert chart.data["value", "lower", "upper"].rows() == summary["mean", "min", "max"].rows()
    assert "Mean (range)" in texts(chart)


def test_a_pooled_estimate_is_a_diamond_above_its_prediction_interval():
    report = pm.classification_report(DF, ["a", "b"], "y", by="w", metrics=["auc", "brier"], ci=0.95)
    pooled = pm.pool(report, across="w")
    chart = pm.plot.forest(report.filter(metric="auc"), pooled=pooled)
    data, expected = chart.data.filter(model="a"), pooled.filter(model="a", metric="auc").row(0, named=True)
    rows = ["w: 1", "w: 2", "w: 3", "Pooled", "Prediction interval", "Between-group SD"]
    assert [row.split(" (")[0] for row in data["row"]] == rows
    assert data["value", "lower", "upper"].row(3) == tuple(map(expected.get, ("estimate", "lower", "upper")))
    assert data["text"][4].startswith(f"{expected['prediction_lower']:.3f} to ")
    assert data["text"][5].startswith(f"{expected['between_sd']:.3f} (logit scale), I² = ")
    stacked = pl.concat([report, pooled], how="diagonal").filter(metric="auc")
    assert pm.plot.forest(stacked).data.equals(chart.data)

    diamond, _ = marks(chart, "line")
    left, top, right, bottom = np.reshape(list(map(float, re.findall(r"[\d.]+", diamond.get("d")))), (4, 2))
    share = (expected["estimate"] - expected["lower"]) / (expected["upper"] - expected["lower"])
    assert (top[0] - left[0]) / (right[0] - left[0]) == pytest.approx(share, abs=0.01)
    assert top[0] == bottom[0] and top[1] < left[1] == right[1] < bottom[1]

    plain = pm.plot.forest(pm.pool(report, across="w", scale="identity"))
    assert sum("(identity scale)" in text for text in texts(plain)) == 4
    with pytest.raises(ValueError, match=r"result of pm\.pool"):
        pm.plot.forest(report, pooled=report)


def test_many_models_get_a_row_each():
    names = [f"m{i}" for i in range(100)]
    table = pl.DataFrame({"model": names, "metric": "auc", "estimate": np.linspace(0.6, 0.9, 100)})
    assert [text for text in texts(pm.plot.forest(table)) if text in names] == names
    two = pl.concat(table.head(9).with_columns(site=site) for site in (1, 2)).sort("model")
    data = pm.plot.forest(two).data
    assert data["row"].to_list() == [f"site: {site}, {name}" for site in (1, 2) for name in names[:9]]
    assert data["tick"].n_unique() == 18 and data["value"].to_list() == table["estimate"][:9].to_list() * 2
    with pytest.raises(ValueError, match="at most 100 models"):
        pm.plot.forest(table.vstack(table.head(1).with_columns(model=pl.lit("more"))))


def test_the_level_and_the_design_are_printed():
    numbers = {"metric": "auc", "estimate": 0.7, "lower": 0.6, "upper": 0.8}
    table = pl.DataFrame({"year": [1, 2], **numbers, "ci_level": 0.9, "design": "clustered by site"})
    assert {"Estimate (90% CI)", "Design: clustered by site"} <= set(texts(pm.plot.forest(table)))
    assert {"Shaded: 90% CI", "Design: clustered by site"} <= set(texts(pm.plot.trend(table, over="year")))
    mixed = table.with_columns(ci_level=pl.Series([0.9, 0.99]), design=pl.Series(["Holm", None]))
    shown = {"0.700 (90% CI 0.600 to 0.800)", "0.700 (99% CI 0.600 to 0.800)", "Some rows: Holm"}
    assert shown <= set(texts(pm.plot.forest(mixed)))
    assert {"90% CI", "99% CI"} <= set(texts(pm.plot.trend(mixed, over="year")))


@pytest.mark.parametrize("show", ["estimate", "delta"])
def test_compared_folds_show_their_difference_and_its_test(show):
    report = pm.classification_report(DF, ["a", "b"], "y", by="w", metrics="auc")
    compared = pm.compare_folds(report, across="w", versus="b", folds=3)
    chart = pm.plot.forest(compared, show=show)
    assert (
        chart.data["value", "lower", "upper"].rows() == compared["delta", "delta_lower", "delta_upper"].rows()
    )
    assert chart.data["text"].item().endswith(f"p = {compared['delta_p_value'].item():.3f}")
    assert {"a minus b", "No difference"} <= set(texts(chart))


def test_a_paired_test_has_no_row_for_its_baseline():
    report = pm.classification_report(DF, ["a", "b"], "y", subgroups="g", metrics="auc", versus="b")
    data = pm.plot.forest(report, show="delta").data
    expected = report.filter(model="a")["delta", "delta_lower", "delta_upper"]
    assert set(data["value", "lower", "upper"].rows()) == set(expected.rows()) and data["value"].count() == 3
    assert pm.plot.forest(report).data.height == report.height
    with pytest.raises(ValueError, match="needs a report with `versus=`"):
        pm.plot.forest(pm.regression_report(DF, "a", "b"), show="delta")


def test_each_class_has_a_row():
    frame = DF.with_columns(guess=pl.col("w").shift(fill_value=1))
    report = pm.classification_report(frame, "guess", "w", classes=[3, 1, 2], ci=0.95)
    data = pm.plot.forest(report).data
    rows = data.filter(panel="Sensitivity")
    assert sorted(row.split(" (")[0] for row in rows["row"]) == ["class: 1", "class: 2", "class: 3"]
    assert rows["value"].to_list() == report.filter(metric="sensitivity")["estimate"].to_list()
    assert data.filter(panel="F1 (macro)")["row"].item().startswith("Everyone")


def test_estimates_that_no_column_tells_apart_get_rows_of_their_own():
    report = pm.regression_report(DF, ["a", "t"], "b", by="g", metrics="mae").drop("g")
    data = pm.plot.forest(report).data
    assert data["row"].n_unique() == 2 and not data["row", "model"].is_duplicated().any()


def test_a_vast_ratio_does_not_round_another_up_to_four_fifths():
    table = pl.DataFrame({"attribute": "g", "group": ["a", "b"], "metric": "fpr", "estimate": 0.1})
    data = pm.plot.forest(table.with_columns(ratio=pl.Series([0.76, 12.0])), show="ratio").data
    assert data["text"].to_list() == ["0.76", "12.00"]


def test_a_long_label_keeps_its_end():
    frame = DF.with_columns(g="Native Hawaiian or Other Pacific Islander & " * 2 + pl.col("g"))
    chart = pm.plot.forest(pm.regression_report(frame, "a", "b", subgroups="g", metrics="mae"))
    assert {row.removeprefix("g: ") for row in chart.data["row"]} <= set(texts(chart))


def test_either_order_gives_a_model_one_colour_in_curves_and_forests():
    def colours(chart, field):
        encodings = (layer["encoding"] for layer in chart.to_dict().get("spec", chart.to_dict())["layer"])
        scale = next(e["color"]["scale"] for e in encodings if e.get("color", {}).get("field") == field)
        return [scale["range"][scale["domain"].index(model)] for model in "ab"]

    for pred in (["a", "b"], ["b", "a"]):
        table = pm.classification_report(DF, pred, "y", metrics="auc")
        assert colours(pm.plot.roc(DF, pred, "y"), "series") == colours(pm.plot.forest(table), "series")


def test_an_attribute_is_named_once_above_its_groups():
    frame = DF.with_columns(h=pl.col("g").reverse())
    report = pm.regression_report(frame, "a", "b", subgroups=["g", "h"], metrics="mae").drop("n")
    nodes = rendered(pm.plot.forest(report)).findall(".//{*}text")
    labels = [(n.text, n.get("font-weight") == "bold") for n in nodes if n.text in ("g", "h", "u", "v")]
    assert labels == [("g", True), ("u", False), ("v", False), ("h", True), ("u", False), ("v", False)]
    assert {"g: u", "h: u", "g: v", "h: v"} <= set(texts(pm.plot.forest(report.sort("group"))))


def test_a_level_that_a_table_lacks_can_be_stated():
    result = pm.bootstrap(DF, lambda w: pl.col("a").metrics.f1("y", weight=w), replicates=20, ci=0.8)
    stored = result.drop("ci_level", "design")
    assert "Estimate (CI)" in texts(pm.plot.forest(stored))
    assert "Estimate (80% CI)" in texts(pm.plot.forest(stored, level=0.8))
    for table, level in ((stored, 95), (result, 0.95)):
        with pytest.raises(ValueError, match="`level`"):
            pm.plot.forest(table, level=level)


def test_only_a_shaded_chart_says_so():
    table = pm.fairness_table(DF, "a", "y", sensitive="g", threshold=0.3, metrics=["fpr", "selection_rate"])
    chart = pm.plot.forest(table, show="ratio")
    assert "Shaded: 0.8 to 1.25" not in texts(pm.plot.forest(table.filter(metric="fpr"), show="ratio"))
    assert sum("Shaded: 0.8 to 1.25" in text for text in texts(chart)) == 1


@pytest.mark.parametrize("metric", ["mae", "oe_ratio"])
@pytest.mark.parametrize(("n", "estimate", "has_point"), [(2, 40.0, False), (2, 1.1, True), (500, 1.1, True)])
def test_a_tiny_group_or_a_vast_interval_does_not_stretch_the_axis(metric, n, estimate, has_point):
    rows = [(n, estimate, 0.01, 90.0), *((500, value, value - 0.1, value + 0.1) for value in (1.0, 1.1, 1.2))]
    table = pl.DataFrame(rows, ["n", "estimate", "lower", "upper"], orient="row")
    data = pm.plot.forest(table.with_columns(metric=pl.lit(metric), site=pl.row_index())).data
    assert 0.8 < data["start"].min() < 0.9 and 1.3 < data["end"].max() < 1.4
    assert data["point"].is_not_null().to_list() == [has_point, True, True, True]
    assert data["arrow_start", "arrow_end"].rows() == [data["start", "end"].row(0), *[(None, None)] * 3]
    assert "90" in data["text"][0]


def test_groups_that_are_all_tiny_set_the_axis():
    report = pm.regression_report(DF.head(8), "a", "b", subgroups="g", metrics="mae")
    data = pm.plot.forest(report).data
    assert data["point"].equals(data["value"]) and data["point"].count() == 3


@pytest.mark.parametrize("show", ["estimate", "difference", "ratio"])
def test_adjusted_p_values_have_a_column(show):
    table = pm.fairness_table(DF, "a", "y", sensitive="w", reference={"w": 1}, metrics="accuracy")
    p = pl.col("group").replace_strict({"2": 0.0001, "3": 0.0212}, default=None)
    tested = table.with_columns(difference_p_value=p, difference_p_adjusted=2 * p)
    assert {"Adjusted p", "<0.001", "0.042"} <= set(texts(pm.plot.forest(tested, show=show)))


def test_each_adjusted_p_value_is_that_of_what_is_shown():
    frame = DF.with_columns(b=pl.col("a").reverse())
    report = pm.regression_report(
        frame, ["a", "b"], "w", subgroups="g", metrics="rmse", versus="b", test="holm"
    )
    estimates, deltas = (pm.plot.forest(report, show=show).data for show in ("estimate", "delta"))
    assert sum(", reference" in row for row in estimates["row"]) == 2 and "reference" not in estimates["text"]
    assert deltas["p_text"].to_list() == [f"{p:.3f}" for p in report["delta_p_adjusted"].drop_nulls()]


def test_a_metric_that_can_be_negative_has_no_ratio():
    frame = DF.with_columns(a=pl.col("a") / 3)
    table = pm.fairness_table(
        frame, "a", "y", sensitive="g", by="w", metrics=["calibration_intercept", "brier"]
    )
    assert table.filter(metric="calibration_intercept")["ratio"].count() == 6
    data = pm.plot.forest(table, show="ratio").data
    assert set(data.filter(metric="calibration_intercept")["text", "point"].rows()) == {
        ("not applicable", None)
    }
    assert data.filter(metric="brier")["point"].count() == 6
    assert "not applicable" in texts(pm.plot.trend(table, over="w", show="ratio"))


def test_min_n_hides_the_estimates_of_small_groups():
    report = pm.regression_report(DF, "a", "b", by="g", metrics="mae", ci=0.95)
    least = report["n"].max()
    data = pm.plot.forest(report, min_n=least).data.sort("n")
    assert data["text", "value", "lower"].row(0) == (f"fewer than {least} rows", None, None)
    assert data["value"][1] == report.filter(n=least)["estimate"].item()
    assert pm.plot.trend(report, over="g", min_n=least).data["value"].list.first().null_count() == 1
    with pytest.raises(ValueError, match="`min_n` needs a table with the column `n`"):
        pm.plot.forest(report.drop("n"), min_n=5)


@pytest.mark.parametrize("show", ["estimate", "difference"])
def test_a_group_that_the_report_hid_is_not_called_undefined(show):
    """Group b has no positive, so its sensitivity is undefined. Group c is under `min_n`."""
    frame = pl.DataFrame({"g": list("aaaaaabbbbbcc"), "y": [1, 0] * 3 + [0] * 5 + [1, 0], "p": [1] * 13})
    table = pm.fairness_table(frame, "p", "y", sensitive="g", metrics=["accuracy", "sensitivity"], min_n=5)
    absent = pm.plot.forest(table, show=show).data.filter(pl.col("value").is_null())
    assert sorted(absent["n", "text"].rows()) == [(2, "fewer than 5 rows")] * 2 + [(5, "undefined")]


def test_limits_and_verdicts_are_drawn_for_what_was_checked():
    report = pm.classification_report(DF, ["a", "b"], "y", subgroups="g", metrics="auc", versus="b")
    checked = pm.check(report, "delta", (-0.9, 0.95))
    data = pm.plot.forest(checked).data
    assert [data[name].drop_nulls().to_list() for name in ("limit_lower", "limit_upper")] == [[-0.9], [0.95]]
    assert data["value"].equals(checked["delta"]) and data["text"].str.ends_with(", pass").all()
    assert "Solid line: a limit" in " ".join(texts(pm.plot.forest(checked)))
    assert pm.plot.forest(checked, show="estimate").data["limit_lower"].count() == 0


def test_an_estimate_has_the_digits_of_its_table():
    report = pm.classification_report(DF, "a", "y", subgroups="g", metrics="auc", ci=0.95)
    cells = pm.format_report(report)["a"].to_list()
    assert pm.plot.forest(report).data["text"].to_list() == cells
    assert any(cells[0] in text.replace("95% CI ", "") for text in texts(pm.plot.roc(DF, "a", "y", ci=0.95)))
