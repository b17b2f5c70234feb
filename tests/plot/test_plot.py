"""The charts: the numbers in their data, and the text in what Vega renders from them."""

import json
import subprocess
import sys
from datetime import timedelta
from functools import partial
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest
import vl_convert
from charts import (
    ALL,
    AWKWARD,
    CURVES,
    DF,
    OF_PREDICTIONS,
    chart_of,
    close,
    in_two_panels,
    line,
    rendered,
    sample,
    texts,
)
from sklearn import metrics as sklearn

import polars_metrics as pm
from polars_metrics.plot._thinning import STRIPS


def test_the_public_names():
    assert sorted(pm.plot.__all__) == sorted([*ALL, "residuals"])


def test_without_altair_the_package_imports_and_says_what_to_install():
    code = "import sys; sys.modules['altair'] = None; import polars_metrics as pm; print('imported'); pm.plot"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == "imported"
    assert result.stderr.splitlines()[-1].startswith("ImportError")
    assert 'pip install ".[plot]"' in result.stderr


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("roc", {"True positive rate (sensitivity)", "Chance"}),
        ("precision_recall", {"Recall (sensitivity)", "Precision (PPV)", "Prevalence"}),
        ("calibration", {"Predicted risk", "Observed risk", "Perfect calibration"}),
        ("decision", {"Threshold probability", "Net benefit", "Treat all", "Treat none"}),
        ("confusion_matrix", {"Actual", "Predicted"}),
        ("brier_over_time", {"Time (t)", "Brier score", "No model (Kaplan-Meier)"}),
        ("forest", {"Estimate", "AUC", f"Everyone (n = 200, events = {DF['y'].sum()})"}),
        ("trend", {"Estimate", "AUC", "w"}),
        ("risk_distribution", {"Predicted risk", f"Events (n = {DF['y'].sum()})"}),
    ],
)
def test_titles_references_and_tooltips_from_eager_and_lazy_frames(name, expected):
    chart = chart_of(name, DF)
    assert expected | {"a", "b"} <= set(texts(chart))
    assert '"tooltip"' in chart.to_json()
    assert chart_of(name, DF.lazy()).data.equals(chart.data)


def test_roc_is_that_of_scikit_learn():
    frame = DF.with_columns(label=pl.when("y").then(pl.lit("ill")).otherwise(pl.lit("well")))
    chart = pm.plot.roc(frame, "a", "label", positive="ill", weight="w", by="g")
    rows = DF.filter(g="v")
    fpr, tpr, _ = sklearn.roc_curve(rows["y"], rows["a"], sample_weight=rows["w"])
    drawn = line(chart, "a", "g: v")
    assert np.trapezoid(drawn["y"], drawn["x"]) == close(sklearn.auc(fpr, tpr))
    assert drawn["note"] == f"a: AUC {sklearn.auc(fpr, tpr):.3f}"
    assert (drawn["x"][0], drawn["y"][0], drawn["x"][-1], drawn["y"][-1]) == (0, 0, 1, 1)


def test_the_area_under_the_steps_is_the_average_precision():
    chart = pm.plot.precision_recall(DF, "a", "y", weight="w")
    drawn = line(chart, "a")
    expected = sklearn.average_precision_score(DF["y"], DF["a"], sample_weight=DF["w"])
    assert np.diff(drawn["x"]) @ drawn["y"][1:] == close(expected)
    assert line(chart, "Prevalence")["y"] == close([np.average(DF["y"], weights=DF["w"])] * 2)


def test_calibration_draws_its_bins_inside_the_axes():
    chart = pm.plot.calibration(DF, "a", "y", bins=4, strategy="uniform", weight="w")
    curve = DF.select(pm.col("a").metrics.calibration_curve("y", bins=4, strategy="uniform", weight="w"))
    bins, drawn = curve.item().struct.unnest(), line(chart, "a")
    assert drawn["x"] == close(bins["predicted"].to_list())
    assert drawn["y"] == close(bins["observed"].to_list())
    assert max(drawn["x"] + drawn["y"]) <= line(chart, "Perfect calibration")["x"][-1] <= 1


def test_decision_draws_net_benefit_in_order_of_threshold():
    chart = pm.plot.decision(DF, "a", "y", thresholds=np.array([0.5, 0.2]))
    benefit = [DF.select(pm.col("a").metrics.net_benefit("y", threshold=t)).item() for t in (0.2, 0.5)]
    prevalence = DF["y"].mean()
    assert line(chart, "a")["y"] == close(benefit)
    assert line(chart, "Treat all")["y"] == close([prevalence - (1 - prevalence) / 4, 2 * prevalence - 1])
    assert line(chart, "Treat none")["y"] == [0, 0]


def test_confusion_matrix_puts_each_count_in_its_cell():
    data = pm.plot.confusion_matrix(DF, "a", "y", threshold=0.3).data.sort("actual", "predicted")
    expected = sklearn.confusion_matrix(DF["y"], DF["a"] >= 0.3)
    assert data["count"].to_list() == expected.ravel().tolist()
    assert data["share"].to_list() == close((expected / expected.sum(axis=1, keepdims=True)).ravel().tolist())


def test_confusion_matrix_names_the_positive_label_and_the_threshold():
    frame = DF.with_columns(y=pl.when("y").then(pl.lit('"ill"')).otherwise(pl.lit("well")))
    chart = pm.plot.confusion_matrix(frame, "a", "y", threshold=0.1 + 0.2, positive='"ill"')
    texts = set(ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_json())).itertext())
    assert {'"ill"', 'Not "ill"', "Predicted, at threshold 0.3"} <= texts


def test_brier_over_time_and_its_baseline():
    chart = pm.plot.brier_over_time(DF, "t", "y", survival={1: "b", 0.5: "a", 1e3: "a"})

    def brier(prediction, at):
        return DF.select(pm.Metrics(prediction).brier_at("t", "y", at=at, predicts="survival")).item()

    flat = pl.col("a") * 0 + DF.select(pm.col("t").metrics.kaplan_meier("y", at=0.5)).item()
    assert line(chart, "survival")["y"] == [close(brier("a", 0.5)), close(brier("b", 1)), None]
    assert line(chart, "No model (Kaplan-Meier)")["y"][0] == close(brier(flat, 0.5))


def test_brier_over_time_takes_a_column_of_curves():
    frame = DF.with_columns(z=pl.concat_arr("a", "b"), x=pl.concat_list("b", "a"))
    apart = pm.plot.brier_over_time(
        frame, "t", "y", incidence={"z": {0.5: "a", 1: "b"}, "x": {0.5: "b", 1: "a"}}
    )
    assert pm.plot.brier_over_time(frame, "t", "y", incidence=["z", "x"], times=iter([0.5, 1])).data.equals(
        apart.data
    )
    for incidence in ("z", pl.selectors.array()):
        chart = pm.plot.brier_over_time(frame, "t", "y", incidence=incidence, times=np.array([0.5, 1]))
        assert line(chart, "z") == line(apart, "z")


def test_brier_over_durations_with_competing_risks():
    frame = DF.with_columns(t=pl.duration(minutes=(pl.col("t") * 600).cast(pl.Int64)), code=pl.col("w") - 1)
    incidence = {timedelta(hours=3): "a", timedelta(hours=6): "b"}
    chart = pm.plot.brier_over_time(frame, "t", "code", incidence=incidence, cause=2)
    assert line(chart, "incidence")["x"] == [3, 6]
    assert {"Time (hours)", "No model (Aalen-Johansen)"} <= set(texts(chart))


@pytest.mark.parametrize("name", OF_PREDICTIONS)
def test_models_are_compared_on_their_common_rows(name):
    holes = DF.with_columns(b=pl.when(pl.col("w") > 1).then("b"))
    assert chart_of(name, holes).data.equals(chart_of(name, holes.drop_nulls()).data)


@pytest.mark.parametrize(
    ("name", "curve", "x", "y"),
    [("roc", "roc_curve", "fpr", "tpr"), ("precision_recall", "pr_curve", "recall", "precision")],
)
def test_a_million_rows_give_a_small_chart_with_the_same_outline(name, curve, x, y):
    frame = sample(1_000_000)
    chart = getattr(pm.plot, name)(frame, "a", "y")
    assert len(chart.to_json(indent=None)) < 60_000
    full = frame.select(getattr(pm.col("a").metrics, curve)("y")).item().struct.unnest()
    drawn = line(chart, "a")
    assert np.diff(drawn["x"]).max() <= 1.01 / STRIPS
    strips = full.group_by((pl.col(x) * STRIPS).floor()).agg(low=pl.col(y).min(), high=pl.col(y).max())
    xs, ys = np.array(drawn["x"]), np.array(drawn["y"])
    for strip, low, high in strips.iter_rows():
        inside = ys[np.abs(xs * STRIPS - strip - 0.5) <= 0.51]
        assert inside.min() <= low + 1e-4 and inside.max() >= high - 1e-4


def test_the_largest_chart_is_within_altairs_row_limit():
    models = [f"m{i}" for i in range(8)]
    frame = sample(2_400).with_columns(g=pl.int_range(pl.len()) % 24, **dict.fromkeys(models, "a"))
    (rows,) = pm.plot.roc(frame, models, "y", by="g").to_dict()["datasets"].values()
    assert len(rows) == 24 * 9


@pytest.mark.parametrize("name", ALL)
def test_awkward_names_and_values_stay_text(name):
    by, y = '^g.[1] "\\:N$', "y.{0}"
    values = ["null", None, 'a"<b>\\']
    frame = DF.with_columns(
        *(pl.col("a").alias(model) for model in AWKWARD),
        pl.col("y").alias(y),
        pl.Series(by, [values[i % 3] for i in range(DF.height)]),
    )
    chart = chart_of(name, frame, AWKWARD, by, y)
    compiled = json.dumps(vl_convert.vegalite_to_vega(chart.to_json()), indent=0).splitlines()
    code = [entry for entry in compiled if entry.startswith(('"expr"', '"signal"', '"field"', '"test"'))]
    assert code and not any("<b>" in entry or "g.[1]" in entry for entry in code)
    shown = texts(chart)
    for label in [*AWKWARD, f'{by}: "null"', f"{by}: null", f'{by}: a"<b>\\']:
        assert any(label in text for text in shown), label


@pytest.mark.parametrize("name", ALL)
def test_no_label_is_a_name_that_javascript_objects_inherit(name):
    """Vega 5, which a page saved by Altair 5 loads, loses the lines of such a series."""
    names = ["__proto__", "constructor"]
    chart = chart_of(name, DF.rename(dict(zip("ab", names, strict=True))), names)
    assert not any(f'"{each}"' in chart.to_json() for each in names)
    assert set(names) <= set(texts(chart))


@pytest.mark.parametrize("name", ALL)
def test_no_label_ends_the_script_of_a_saved_chart_or_aborts_the_renderer(name):
    label = "</SCRIPT><!--\x1b"
    frame = DF.with_columns(pl.col("a").alias(label), pl.lit(label).alias(f"{label}g"))
    chart = chart_of(name, frame, [label, "b"], f"{label}g")
    assert "</SCRIPT" not in chart.to_html() and "<!--" not in chart.to_html()
    assert "</SCRIPT><!--<U+001B>" in "".join(texts(chart)).replace("\N{WORD JOINER}", "")


@pytest.mark.parametrize("word", ["constructor", "__proto__", "toString", "if"])
def test_such_a_name_may_be_a_title_a_panel_or_a_tick(word):
    table = pl.DataFrame({word: [word, f"{word}2"], "metric": word, "estimate": [0.1, 0.2]})
    assert texts(pm.plot.trend(table, over=word)).count(word) == 3
    frame = DF.with_columns(pl.col("g").replace("u", word))
    assert texts(pm.plot.confusion_matrix(frame, "g", "g", classes=[word, "v"])).count(word) == 2


@pytest.mark.parametrize("name", ALL)
def test_labels_that_differ_only_in_spelling_are_refused(name):
    frame = DF.with_columns(pl.col("g").replace({"u": "North", "v": "NORTH "})).lazy()
    with pytest.raises((ValueError, pl.exceptions.InvalidOperationError), match="has labels that differ"):
        chart_of(name, frame, ["a"], by="g")


def test_so_are_colours_but_an_enum_keeps_them_apart():
    frame = DF.with_columns(pl.col("g").replace("v", "U"))
    with pytest.raises(ValueError, match=r"`color` \(column 'g'\)"):
        pm.plot.roc(frame, "a", "y", color="g")
    report = pm.regression_report(
        frame.cast({"g": pl.Enum(["u", "U"])}), "a", "b", subgroups="g", metrics="mae"
    )
    assert pm.plot.forest(report).data.height == 3


@pytest.mark.parametrize("name", OF_PREDICTIONS)
def test_users_columns_may_be_named_like_ours(name):
    frame = DF.rename({"a": "series", "b": "_key0", "g": "model"}).with_columns(panel=1)
    ours = chart_of(name, frame, ["series", "_key0"], ["model", "panel"]).data
    assert ours["panel"][0].endswith("model: u, panel: 1")
    assert ours.select(pl.selectors.numeric()).equals(in_two_panels(name).data.select(pl.selectors.numeric()))


def test_lookalike_labels_stay_apart():
    frame = DF.with_columns(
        Chance="a",
        g=pl.col("g").replace({"u": "1, h: 2", "v": "1"}),
        h=pl.col("g").replace({"u": "3", "v": "2, h: 3"}),
    )
    data = pm.plot.roc(frame, "Chance", "y", by=["g", "h"]).data
    assert data.select("panel", "series").n_unique() == 4


def test_panels_are_in_the_order_of_their_values():
    frame = DF.with_columns(g=pl.col("w").replace_strict({1: 10, 2: None, 3: 9}))
    shown = texts(pm.plot.roc(frame, "a", "y", by="g"))
    assert [text for text in shown if text.startswith("g: ")] == ["g: 9", "g: 10", "g: null"]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("by", [None, "g"])
def test_an_empty_frame_gives_an_empty_chart(name, by):
    svg = rendered(chart_of(name, DF.clear(), ["a"], by))
    shown = "".join(svg.itertext())
    assert shown and "NaN" not in shown and float(svg.get("width")) < 1_000


@pytest.mark.parametrize("name", [*CURVES, "brier_over_time", "forest"])
def test_a_group_without_complete_rows_stays_visible(name):
    shown = texts(chart_of(name, DF.with_columns(b=pl.when(g="u").then("b")), by="g"))
    assert any(text.startswith("g: v") for text in shown)
    assert sum(text.endswith("undefined") for text in shown) == 2


def test_infinite_scores_give_strict_json():
    frame = pl.DataFrame({"y": [0, 1, 1], "s": [-np.inf, 0.25, np.inf]})
    chart = pm.plot.roc(frame, "s", "y")
    assert line(chart, "s")["threshold"].endswith(" -∞")
    assert "s: AUC 1.000" in texts(chart)


@pytest.mark.parametrize("name", OF_PREDICTIONS)
@pytest.mark.parametrize("wrong", [{"models": ["nope"]}, {"by": "nope"}, {"y": "nope"}])
def test_an_unknown_column_lists_the_choices(name, wrong):
    with pytest.raises(ValueError, match=r"no column 'nope'. Choose from \['y', 'a', 'b', 't', 'w', 'g'\]"):
        chart_of(name, DF, **{"by": "g"} | wrong)


@pytest.mark.parametrize("name", ALL)
def test_too_many_models_or_groups_are_refused(name):
    models = [f"m{i}" for i in range(9)]
    if name not in ("trend", "forest"):  # They give them panels and rows.
        with pytest.raises(ValueError, match="at most 8 models"):
            chart_of(name, DF.with_columns(**dict.fromkeys(models, "a")), models)
    with pytest.raises(ValueError, match="at most 100 groups" if name == "forest" else "at most 24 panels"):
        chart_of(name, DF, by="t")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pm.plot.roc(DF.to_dict(), "a", "y"), TypeError, "Expected a Polars"),
        (lambda: pm.plot.roc(DF, {"a": "b"}, "y"), TypeError, "not a mapping"),
        (lambda: pm.plot.roc(DF, [], "y"), ValueError, "names no model"),
        (lambda: pm.plot.calibration(DF, "a", "y", bins=101), ValueError, "from 1 to 100"),
        (lambda: pm.plot.calibration(DF, ["a", "t"], "y"), pl.exceptions.PolarsError, "column 't'"),
        (lambda: pm.plot.decision(DF, "a", "y", thresholds=[1, 0.5]), ValueError, "`thresholds`"),
        (lambda: pm.plot.brier_over_time(DF, "t", "y"), ValueError, "`survival` or `incidence`"),
        (lambda: pm.plot.forest(DF), ValueError, "Expected a report"),
        (lambda: pm.plot.forest(DF, show="gap"), ValueError, "'estimate', 'difference', 'ratio'"),
        (
            lambda: pm.plot.forest(pm.regression_report(DF, "a", "b"), show="ratio"),
            ValueError,
            "reference=",
        ),
        (
            lambda: pm.plot.forest(pm.regression_report(DF, "a", "b", reference="largest"), show="ratio"),
            ValueError,
            "no `subgroups`",
        ),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_charts_can_be_joined():
    both = (chart_of("roc", DF) | chart_of("decision", DF)).resolve_scale(
        color="independent", strokeDash="independent"
    )
    assert {"Chance", "Treat all"} <= set(texts(both))


def monthly_trend():
    report = pm.regression_report(
        DF.with_columns(month=pl.date(2025, "w", 1)), "a", "b", by="month", metrics="mae"
    )
    return pm.plot.trend(report, over="month")


@pytest.mark.parametrize(
    "make",
    [
        *(pytest.param(partial(in_two_panels, name), id=name) for name in ALL),
        monthly_trend,
        lambda: pm.plot.calibration(DF, "a", "y", smooth=True, ci=0.95, distribution=True),
        lambda: pm.plot.forest(
            pm.fairness_table(DF, "a", "y", sensitive="g", metrics="selection_rate"), show="ratio"
        ),
    ],
)
def test_vegafusion_draws_the_same_chart(make):
    chart = make()
    with alt.data_transformers.enable("vegafusion"):
        fused = ElementTree.fromstring(vl_convert.vega_to_svg(chart.to_dict(format="vega")))
    plain = rendered(chart)
    assert list(fused.itertext()) == list(plain.itertext())
    assert [path.get("d") for path in fused.findall(".//{*}path")] == [
        path.get("d") for path in plain.findall(".//{*}path")
    ]


@pytest.mark.parametrize(("theme", "ink"), [("default", "#222222"), ("dark", "#ffffff")])
def test_notes_stand_out_from_the_themes_background(theme, ink):
    with alt.theme.enable(theme):
        nodes = rendered(chart_of("roc", DF)).findall(".//{*}text")
    assert {node.get("fill") for node in nodes if "AUC" in node.text} == {ink}


@pytest.mark.parametrize(
    ("name", "chosen"),
    [
        *((name, None) for name in ALL),
        ("calibration", {"ci": 0.95, "distribution": True}),
        ("calibration", {"ci": 0.95, "distribution": True, "smooth": True}),
    ],
)
def test_every_layer_of_a_panel_reads_that_panels_rows(name, chosen):
    chart = getattr(pm.plot, name)(DF, "a", "y", by="g", **chosen) if chosen else in_two_panels(name)
    (cell,) = (
        mark for mark in vl_convert.vegalite_to_vega(chart.to_dict())["marks"] if mark["name"] == "cell"
    )
    read = {mark["from"].get("facet", mark["from"])["data"] for mark in cell["marks"]}
    assert read <= {"facet", *(source["name"] for source in cell["data"])}
