"""The options of the charts of predictions: colours, intervals, censored outcomes and classes."""

from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from charts import CURVES, DF, close, line, marks, sample, texts
from sklearn import metrics as sklearn

import polars_metrics as pm

IN_FULL = {"smooth": True, "ci": 0.95, "distribution": True}


@pytest.mark.parametrize("name", CURVES)
def test_a_colour_holds_the_curve_of_its_own_rows(name):
    draw = getattr(pm.plot, name)
    chosen = {"thresholds": [0.1, 0.3]} if name == "decision" else {}
    chart = draw(DF, ["a", "b"], "y", color="g", by="w", **chosen)
    alone = draw(DF.filter(g="v", w=2), "b", "y", **chosen)
    assert line(chart, "b, g: v", "w: 2")["y"] == line(alone, "b")["y"]
    looks = {(node.get("stroke"), node.get("stroke-dasharray")) for node in marks(chart, "line")}
    assert len({colour for colour, _ in looks} - {"#858585"}) == 2


def test_each_colour_has_its_own_prevalence_and_treat_all():
    for group in "uv":
        share = DF.filter(g=group)["y"].mean()
        assert line(pm.plot.precision_recall(DF, "a", "y", color="g"), f"Prevalence, g: {group}")["y"][
            0
        ] == close(share)
        chart = pm.plot.decision(DF, "a", "y", color="g", thresholds=[0.5, 0.6])
        assert line(chart, f"Treat all, g: {group}")["y"][0] == close(2 * share - 1)


def test_a_group_keeps_its_colour_in_a_panel_that_lacks_another():
    frame = DF.filter((pl.col("w") > 1) | (pl.col("g") == "v"))
    shown = texts(pm.plot.roc(frame, "a", "y", color="g", by="w"))
    assert [text for text in shown if text in ("g: u", "g: v")] == ["g: u", "g: v"]


@pytest.mark.parametrize(
    ("color", "models", "message"),
    [("t", 1, "at most 8 colours"), ("nope", 1, "`color`: there is no column"), ("four", 7, "24 curves")],
)
def test_a_bad_colour_is_explained(color, models, message):
    names = [f"m{i}" for i in range(models)]
    frame = DF.with_columns(four=pl.int_range(pl.len()) % 4, **dict.fromkeys(names, "a"))
    with pytest.raises(ValueError, match=message):
        pm.plot.roc(frame, names, "y", color=color)


def test_roc_states_the_interval_of_its_auc():
    auc = DF.select(pm.col("a").metrics.auc("y", ci=0.9)).item()
    in_corner = "a: AUC {estimate:.3f} (90% CI {lower:.3f} to {upper:.3f})".format(**auc)
    assert in_corner in texts(pm.plot.roc(DF, "a", "y", ci=0.9))
    in_table = {"AUC (90% CI)", "a long name", "{estimate:.3f} ({lower:.3f} to {upper:.3f})".format(**auc)}
    assert in_table <= set(texts(pm.plot.roc(DF.rename({"a": "a long name"}), "a long name", "y", ci=0.9)))


def test_the_thresholds_follow_a_rare_outcome():
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 200, 50_000)
    thresholds = line(
        pm.plot.decision(pl.DataFrame({"p": risk, "y": rng.random(len(risk)) < risk}), "p", "y"), "p"
    )["x"]
    assert len(thresholds) > 40 and 0.005 < thresholds[-1] < 0.05


def test_the_axis_closes_in_on_models_far_above_zero():
    frame = DF.with_columns(good=pl.col("y") * 0.5 + pl.col("a") / 2)
    chart = pm.plot.decision(frame, "good", "y", thresholds=[0.05, 0.1, 0.2])
    low, high = chart.to_dict()["layer"][0]["layer"][-1]["encoding"]["y"]["scale"]["domain"]
    benefit = line(chart, "good")["y"]
    assert 0 < low < min(benefit) and max(benefit) < high
    assert "Treat none (0, below the axis)" in texts(chart)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
def test_the_histograms_count_the_weight_of_each_outcome(dtype):
    frame = DF.with_columns(
        a=pl.col("a").round(1).cast(dtype), hundredths=(pl.col("a").round(1) * 100).round()
    )
    frame = frame.with_columns(pl.col("a").clip(upper_bound=0.9), pl.col("hundredths").clip(upper_bound=90))
    bars = pm.plot.risk_distribution(frame, "a", "y", bins=19, weight="w").data.filter(pl.col("count") > 0)
    for outcome, start, end, count, share in bars["outcome", "start", "end", "count", "share"].iter_rows():
        rows = frame.filter(y=outcome == "Events")
        inside = rows.filter(
            pl.col("hundredths").is_between(round(start * 100) or -1, round(end * 100), "right")
        )
        assert (count, share) == close((inside["w"].sum(), inside["w"].sum() / rows["w"].sum()))
    assert bars["count"].sum() == close(frame["w"].sum())


def test_the_histograms_name_the_outcomes_and_one_that_is_absent():
    frame = DF.with_columns(y=pl.lit("ill"))
    assert {"ill (n = 200)", "Not ill: none"} <= set(
        texts(pm.plot.risk_distribution(frame, "a", "y", positive="ill"))
    )


def test_the_histograms_refuse_what_is_no_probability():
    with pytest.raises(pl.exceptions.PolarsError, match="column 't'"):
        pm.plot.risk_distribution(DF, "t", "y")
    with pytest.raises(TypeError, match="wrong dtype"):
        pm.plot.risk_distribution(DF.with_columns(a=pl.list("a", "b")), "a", "y")


@pytest.mark.parametrize(
    ("name", "chosen"), [("risk_distribution", {}), ("decision", {}), ("calibration", IN_FULL)]
)
def test_many_rows_give_a_small_chart(name, chosen):
    assert len(getattr(pm.plot, name)(sample(50_000), "a", "y", **chosen).to_json(indent=None)) < 40_000


BY_ONE = pm.event_by("t", "y", at=1)


def test_the_curves_of_a_censored_outcome_are_those_of_its_metrics():
    metrics = pm.col("a").metrics
    auc, precision, benefit = DF.select(
        metrics.auc_at("t", "y", at=1),
        metrics.average_precision(BY_ONE),
        metrics.net_benefit(BY_ONE, threshold=0.3),
    ).row(0)
    roc, steps = line(pm.plot.roc(DF, "a", BY_ONE), "a"), line(pm.plot.precision_recall(DF, "a", BY_ONE), "a")
    assert np.trapezoid(roc["y"], roc["x"]) == close(auc)
    assert np.diff(steps["x"]) @ steps["y"][1:] == close(precision)
    chart = pm.plot.decision(DF, "a", BY_ONE, thresholds=[0, 0.3])
    assert line(chart, "a")["y"][1] == close(benefit)
    assert "Net benefit at time 1" in texts(chart)


@pytest.mark.parametrize(("name", "side"), [("risk_distribution", "outcome"), ("confusion_matrix", "actual")])
def test_the_events_of_a_censored_outcome_add_up_to_its_risk(name, side):
    frame = DF.with_columns(t=pl.duration(seconds=(pl.col("t") * 3 * 86_400).cast(pl.Int64)))
    data = getattr(pm.plot, name)(frame, "a", pm.event_by("t", "y", at=timedelta(days=3))).data
    risk = 1 - DF.select(pm.col("t").metrics.kaplan_meier("y", at=1)).item()
    assert data.filter(pl.col(side) == "Event by 3 days")["count"].sum() / data["count"].sum() == close(risk)


@pytest.mark.parametrize("name", [*CURVES, "risk_distribution", "confusion_matrix"])
def test_a_horizon_past_a_groups_follow_up_leaves_its_panel_undefined(name):
    short = pl.col("g") == "v"
    frame = DF.with_columns(t=pl.when(short).then(0.5).otherwise("t"), y=pl.col("y") & ~short)
    shown = texts(getattr(pm.plot, name)(frame, "a", BY_ONE, by="g"))
    assert sum(text.endswith("a: undefined") or text == "undefined" for text in shown) >= 1
    assert not any("NaN" in text or "null" in text for text in shown)
    with pytest.raises(ValueError, match="`time`: there is no column 'nope'"):
        getattr(pm.plot, name)(DF, "a", pm.event_by("nope", "y", at=1))


def classified(k, n):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, k, n)
    scores = rng.random((n, k)) + 0.5 * np.eye(k)[truth]
    return pl.DataFrame({"y": truth, "scores": scores, "label": scores.argmax(axis=1), "w": rng.random(n)})


@pytest.mark.parametrize("pred", ["label", "scores"])
def test_a_confusion_matrix_of_several_classes(pred):
    frame = classified(3, 300)
    chart = pm.plot.confusion_matrix(frame, pred, "y", classes=range(3), weight="w")
    expected = sklearn.confusion_matrix(frame["y"], frame["label"], sample_weight=frame["w"])
    assert chart.data["count"].to_list() == close(expected.ravel().tolist())
    assert chart.data["actual", "predicted"].rows() == [(a, p) for a in "012" for p in "012"]


def test_classes_keep_their_order_and_stay_text():
    classes = ['z"', "a.b[0]", "<b>"]
    frame = classified(3, 30).select(pl.col("y", "label").replace_strict(dict(enumerate(classes))))
    shown = texts(pm.plot.confusion_matrix(frame, "label", "y", classes=classes))
    assert [text for text in shown if text in classes] == classes * 2


def test_many_classes_draw_only_the_cells_that_hold_rows():
    frame = classified(100, 1_000)
    chart = pm.plot.confusion_matrix(frame, "label", "y", classes=range(100))
    assert chart.data["count"].sum() == 1_000 and chart.data.height < 600
    assert len(marks(chart, "rect")) == chart.data.height + 1  # The ground.
    with pytest.raises(ValueError, match="at most 100 classes"):
        pm.plot.confusion_matrix(frame, "label", "y", classes=range(101))


@pytest.mark.parametrize("y", ["y", BY_ONE])
def test_calibration_in_full_holds_the_numbers_of_the_metrics(y):
    metrics, shared = pm.col("a").metrics, {"weight": "w", "ci": 0.95}
    curve, intercept, slope, ici = DF.select(
        metrics.smooth_calibration_curve(y, **shared),
        metrics.calibration_intercept(y, **shared),
        metrics.calibration_slope(y, **shared),
        metrics.ici(y, weight="w"),
    ).row(0)
    chart = pm.plot.calibration(DF, "a", y, weight="w", **IN_FULL)
    drawn = line(chart, "a")
    for ours, theirs in {"x": "predicted", "y": "observed", "lower": "lower", "upper": "upper"}.items():
        assert drawn[ours] == close([point[theirs] for point in curve])
    fits = {"{estimate:.3f} ({lower:.3f} to {upper:.3f})".format(**fit) for fit in (intercept, slope)}
    expected = {"Intercept (95% CI)", "Slope (95% CI)", "ICI", f"{ici:#.3g}", *fits}
    assert expected <= {text.replace("\N{MINUS SIGN}", "-") for text in texts(chart)}
    assert len(marks(chart, "area")) == 1


def test_without_a_smooth_curve_each_bin_has_a_bar():
    chart = pm.plot.calibration(DF, "a", "y", bins=4, ci=0.9)
    bins = DF.select(pm.col("a").metrics.calibration_curve("y", bins=4, ci=0.9)).item().struct.unnest()
    assert line(chart, "a")["upper"] == close(bins["upper"].to_list())
    assert len(marks(chart, "rule")) == 4
    assert all("Rows: 50" in node.get("aria-label") for node in marks(chart, "symbol"))


def test_the_spikes_stand_at_the_risks_of_their_outcome():
    frame = pl.DataFrame({"y": [1, 1, 1, 0, 0], "p": [0.8, 0.8, 0.3, 0.3, 0.1]})
    drawn = line(pm.plot.calibration(frame, "p", "y", distribution=True), "p")
    for side, expected in {"events": [0.3, 8, 0.8, 16], "others": [0.1, 8, 0.3, 8]}.items():
        spikes = [value for pair in zip(drawn["risk"], drawn[side], strict=True) if pair[1] for value in pair]
        assert spikes == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("risks", [[0.3] * 4, [0.0, 1.0, 0.0, 1.0], [None] * 4])
def test_degenerate_risks_give_a_chart(risks):
    frame = pl.DataFrame({"p": pl.Series(risks, dtype=pl.Float64), "y": [0, 1, 1, 0]})
    shown = texts(pm.plot.calibration(frame, "p", "y", **IN_FULL))
    assert any(text.endswith("undefined") for text in shown) and not any("NaN" in text for text in shown)


@pytest.mark.parametrize(
    ("weight", "text"), [(123_456_789, "123,456,789"), (12_345.4, "12,345"), (1 / 3, "0.3333"), (20, "20")]
)
def test_a_weighted_count_keeps_its_whole_digits_inside_its_cell(weight, text):
    frame = pl.DataFrame({"y": [0, 1, 2], "label": [0, 1, 2], "w": weight})
    chart = pm.plot.confusion_matrix(frame, "label", "y", classes=range(3), weight="w")
    sizes = [int(node.get("font-size")[:-2]) for node in marks(chart, "text") if node.text == text]
    # A digit is 0.56 of the font's size wide, and a comma or point half that.
    width = 0.28 * (len(text) + sum(map(str.isdigit, text)))
    assert len(sizes) == 3 and max(sizes) * width < chart.spec.width / 3


def test_long_names_that_differ_in_the_middle_stay_apart():
    names = [f"gradient_boosting_machine_v{i}_after_logistic_recalibration_on_site" for i in (1, 2)]
    shown = texts(pm.plot.roc(DF.with_columns(**dict.fromkeys(names, "a")), names, "y"))
    assert [shown.count(name) for name in names] == [2, 2]  # In the table and in the legend.
    notes = texts(pm.plot.decision(DF.clear().with_columns(**dict.fromkeys(names, "a")), names, "y"))
    assert {f"{name}: undefined" for name in names} <= set(notes)


def test_a_row_without_an_outcome_may_hold_any_risk():
    frame = pl.DataFrame({"y": [0, 1, 0, 1, None], "p": [0.1, 0.2, 0.3, 0.4, np.inf]})
    for draw in (pm.plot.risk_distribution, partial(pm.plot.calibration, distribution=True)):
        assert draw(frame, "p", "y").data.equals(draw(frame.drop_nulls(), "p", "y").data)


def test_the_baseline_of_a_single_time_is_drawn():
    chart = pm.plot.brier_over_time(DF, "t", "y", incidence={1: "a"}, by="g")
    assert [node.get("stroke") for node in marks(chart, "symbol")].count("#858585") == 2


def test_an_outcome_given_as_an_expression_is_evaluated_in_each_group():
    frame, early = DF.with_columns(t=pl.col("t") + pl.col("w")), pl.col("t") < pl.col("t").median()
    auc = frame.filter(w=2).select(pm.col("a").metrics.auc(early)).item()
    assert line(pm.plot.roc(frame, "a", early, by="w"), "a", "w: 2")["note"] == f"a: AUC {auc:.3f}"
    plain, banded = (
        pm.plot.decision(frame, "a", early, by="w", thresholds=[0, 0.3], ci=ci) for ci in (None, 0.9)
    )
    assert plain.data["y"].equals(banded.data["y"])


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Decimal(3, 1), pl.Int8])
def test_a_band_leaves_each_decision_curve_where_it_is(dtype):
    frame = DF.with_columns(pl.col("a").round(1).cast(dtype), pl.when(pl.col("t") < 2).then("b"))
    shared = {"by": "w", "color": "g", "min_n": 24, "thresholds": [0, 0.3, 0.3, 0.7]}
    plain, banded = (pm.plot.decision(frame, ["b", "a"], "y", ci=ci, **shared).data for ci in (None, 0.9))
    assert 0 < plain["note"].count() < 12 and plain["note"].equals(banded["note"])
    assert plain["y"].equals(banded["y"].list.drop_nulls())


@pytest.mark.parametrize("y", ["y", "t", pm.event_by("t", "y", at=1)], ids=["label", "amount", "censored"])
def test_gains_draws_the_gains_curve_from_the_origin(y):
    expected = DF.select(pm.col("a").metrics.gains_curve(y, bins=4, weight="w")).item().struct.unnest()
    chart = pm.plot.gains(DF, ["a", "b"], y, bins=4, weight="w")
    drawn = line(chart, "a")
    assert drawn["x"] == [0, 0.25, 0.5, 0.75, 1] and drawn["y"] == close([0, *expected["captured"]])
    assert [float(lift) for lift in drawn["lift"].split()[1:]] == close(list(expected["lift"]))
    shown = {f"a: Top 25% lift {expected['lift'][0]:.3f}", "Share of the weight, highest scores first"}
    assert shown <= set(texts(chart))


def test_gains_of_an_outcome_that_totals_zero_are_undefined():
    chart = pm.plot.gains(DF.with_columns(y=False), "a", "y")
    assert line(chart, "a")["y"] == [] and "a: undefined" in texts(chart)
    with pytest.raises(ValueError, match="`bins` must be an integer from 1 to 100"):
        pm.plot.gains(DF, "a", "y", bins=101)
