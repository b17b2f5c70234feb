"""Decision and calibration charts as the validation guides draw them."""

import numpy as np
import polars as pl
import pytest
from charts import CURVES, DF, chart_of, close, line, marks, rendered, sample, texts
from polars.testing import assert_frame_equal

import polars_metrics as pm

BY_ONE = pm.event_by("t", "y", at=1)
CLUSTERED = DF.with_columns(c=pl.row_index() % 12, code=pl.col("y") * (1 + (pl.col("w") == 3)))
MODELLED = pm.event_by("t", "y", at=1, censoring=pm.uncensored(own="own", at="at"))
# A chance is null wherever it is not needed, and such a row still counts.
CHANCES = DF.with_columns(
    own=pl.when("y", pl.col("t") <= 1).then(1 / pl.col("w")),
    at=pl.when(pl.col("t") > 1).then(1 - pl.col("b")),
)
METRICS = pm.col("a").metrics


def test_the_default_thresholds_are_evenly_spaced_from_zero():
    thresholds = line(pm.plot.decision(DF, "a", "y"), "a")["x"]
    assert thresholds[0] == 0 and np.diff(thresholds) == close(0.01)


def test_the_second_axis_gives_the_odds_of_each_threshold():
    shown = texts(pm.plot.decision(DF, "a", "y", thresholds=[0, 0.9], by="g"))
    assert [text for text in shown if ":" in text and " " not in text][:4] == ["1:4", "1:1.5", "1.5:1", "4:1"]
    assert shown.count("Threshold probability") == shown.count("Threshold odds (harm : benefit)") == 2
    assert "1:999" in texts(pm.plot.decision(DF, "a", "y", thresholds=[0, 0.005]))


@pytest.mark.parametrize(("y", "cluster"), [("y", None), (BY_ONE, "c")])
def test_the_band_joins_the_intervals_of_net_benefit(y, cluster):
    cuts, shared = [step / 20 for step in range(12)], {"ci": 0.9, "cluster": cluster, "weight": "w"}
    chart = pm.plot.decision(CLUSTERED, "a", y, thresholds=cuts, **shared)
    drawn = line(chart, "a")
    for place, cut in ((0, 1e-9), (3, 0.15), (11, 0.55)):
        expected = CLUSTERED.select(METRICS.net_benefit(y, threshold=cut, **shared)).item()
        assert [drawn[name][place] for name in ("y", "lower", "upper")] == close(
            [expected[name] for name in ("estimate", "lower", "upper")]
        )
    assert len(marks(chart, "area")) == 1 and "90% confidence band" in texts(chart)


@pytest.mark.parametrize(
    ("event", "cause", "name"), [("y", None, "Kaplan-Meier"), ("code", 1, "Aalen-Johansen")]
)
def test_kaplan_meier_draws_the_methods_at_a_time(event, cause, name):
    y, shared = pm.event_by("t", event, at=1, cause=cause), {"at": 1, "cause": cause, "predicts": "risk"}
    benefit, bins = CLUSTERED.select(
        METRICS.net_benefit_at("t", event, threshold=0.3, **shared),
        METRICS.calibration_curve_at("t", event, bins=4, **shared),
    ).row(0)
    chart = pm.plot.decision(CLUSTERED, "a", y, thresholds=[0, 0.3], observed="kaplan_meier")
    assert line(chart, "a")["y"] == close([line(chart, "Treat all")["y"][0], benefit])
    assert line(pm.plot.decision(CLUSTERED, "a", y, thresholds=[0, 0.3]), "a")["y"][1] != close(benefit)
    assert f"Net benefit at time 1 ({name})" in texts(chart)
    for smooth, field in ((False, "y"), (True, "bin_y")):
        chart = pm.plot.calibration(CLUSTERED, "a", y, bins=4, observed="kaplan_meier", smooth=smooth)
        assert line(chart, "a")[field] == close([each["observed"] for each in bins])
        assert sum(text.endswith(f"({name})") for text in texts(chart)) == 1


@pytest.mark.parametrize(
    ("name", "y", "chosen", "message"),
    [
        ("decision", "y", {"observed": "kaplan_meier"}, "needs a censored outcome"),
        ("decision", BY_ONE, {"observed": "km"}, "'weights', 'kaplan_meier'"),
        ("decision", pm.event_by("t", "y", at=1, censoring=DF), {"observed": "kaplan_meier"}, "would ignore"),
        ("calibration", MODELLED, {"observed": "kaplan_meier"}, "would ignore"),
        ("roc", MODELLED, {}, "there is no column 'own'"),
        ("calibration", BY_ONE, {"observed": "kaplan_meier", "strategy": "uniform"}, "only quantile bins"),
        *((name, "y", {"cluster": "g"}, "Give `ci=0.95`") for name in ("roc", "calibration", "decision")),
        ("decision", "y", {"cluster": "nope", "ci": 0.95}, "`cluster`: there is no column"),
    ],
)
def test_options_that_would_do_nothing_are_refused(name, y, chosen, message):
    with pytest.raises(ValueError, match=message):
        getattr(pm.plot, name)(DF, "a", y, **chosen)


@pytest.mark.parametrize(
    ("name", "y", "chosen"),
    [
        ("calibration", "y", {"bins": 3}),
        ("calibration", "y", {"smooth": True}),
        ("calibration", BY_ONE, {"bins": 3, "observed": "kaplan_meier"}),
        ("decision", BY_ONE, {"thresholds": [0.2, 0.3], "observed": "kaplan_meier"}),
    ],
)
def test_copies_in_one_cluster_add_no_precision(name, y, chosen):
    def width(frame, **more):
        drawn = line(getattr(pm.plot, name)(frame, "a", y, ci=0.95, **chosen, **more), "a")
        return np.median(np.subtract(drawn["upper"], drawn["lower"]))

    copies = pl.concat([DF.with_row_index("id")] * 9)
    assert width(copies, cluster="id") == pytest.approx(width(DF), rel=0.12)
    assert width(copies) < width(DF) / 2


def test_roc_states_the_clustered_interval():
    auc = CLUSTERED.select(METRICS.auc("y", ci=0.9, cluster="c")).item()
    note = line(pm.plot.roc(CLUSTERED, "a", "y", ci=0.9, cluster="c"), "a")["note"]
    assert note.endswith("{lower:.3f} to {upper:.3f})".format(**auc))


def test_the_legend_names_the_band_the_bars_and_the_bins():
    assert {"95% confidence band", "Bins of equal size"} <= set(
        texts(pm.plot.calibration(DF, "a", "y", smooth=True, ci=0.95))
    )
    assert "90% confidence interval" in texts(pm.plot.calibration(DF, "a", "y", ci=0.9))


def test_both_halves_of_the_histogram_have_one_scale():
    frame = pl.DataFrame({"y": [1] * 10 + [0] * 40 + [1], "p": [0.5] * 50 + [0.2]})
    drawn = line(pm.plot.calibration(frame, "p", "y", distribution=True), "p")
    assert [[height for height in drawn[side] if height] for side in ("events", "others")] == [[1, 4], [16]]


def test_a_small_group_shows_its_size_and_has_a_faint_band():
    frame = sample(2_000).with_columns(g=pl.when(pl.row_index() < 18).then(pl.lit("few")).otherwise("g"))
    chart = pm.plot.calibration(frame, "a", "y", color="g", smooth=True, ci=0.95)
    few, *others = (float(node.get("opacity")) for node in marks(chart, "area"))
    assert others == [0.18, 0.18] and few < 0.05
    assert [float(node.get("opacity")) < 0.5 for node in marks(chart, "line")].count(True) == 1
    assert {"Faint: far less precise", "n", "18", "Events", str(frame.head(18)["y"].sum())} <= set(
        texts(chart)
    )


def test_a_wide_band_does_not_cost_a_rare_outcome_the_digits_of_its_ici():
    frame = DF.with_columns(a=pl.col("a") / 100, y=pl.row_index() == 0)
    ici = frame.select(METRICS.ici("y")).item()
    assert f"{ici:.5f}" in texts(pm.plot.calibration(frame, "a", "y", ci=0.95))


@pytest.mark.parametrize("name", [*CURVES, "confusion_matrix", "risk_distribution"])
def test_a_model_of_censoring_gives_the_chart_of_its_weights(name):
    shared = {"models": "a", "by": "g"}
    ours = chart_of(name, CHANCES, y=MODELLED, min_n=DF["g"].unique_counts().min(), **shared).data
    weighted = CHANCES.with_columns(y=pl.col("t") <= 1, w=1 / pl.coalesce("own", "at"))
    theirs = chart_of(name, weighted, weight="w", **shared).data
    drawn = pl.selectors.by_name("x", "y", "count", require_all=False)
    assert_frame_equal(ours.select(drawn), theirs.select(drawn), rel_tol=1e-4)


def test_brier_over_time_takes_a_model_of_censoring():
    frame = CHANCES.with_columns(ats=pl.concat_list(0.9, "at"))
    censoring = pm.uncensored(own="own", at="ats")
    chart = pm.plot.brier_over_time(
        frame, "t", "y", incidence={0.5: "b", 1: "a"}, censoring=censoring, by="g"
    )
    brier = METRICS.brier_at("t", "y", at=1, predicts="risk", censoring=pm.uncensored(own="own", at="at"))
    assert line(chart, "incidence", "g: u")["y"][1] == close(frame.filter(g="u").select(brier).item())


def test_joined_charts_keep_the_symbols_of_their_legends():
    bars = pm.plot.calibration(DF, "a", "y", ci=0.95)
    both = rendered(bars | pm.plot.decision(DF, "a", "y", ci=0.9, thresholds=[0.1, 0.2]))
    symbols = [g[0] for g in both.findall(".//{*}g") if "role-legend-symbol" in g.get("class", "")]
    assert [symbol.get("stroke-width") for symbol in symbols[-2:]] == ["1", "10"]
