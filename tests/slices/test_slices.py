"""The search for slices."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import combinations

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import polars_metrics as pm
from polars_metrics._slices import search
from polars_metrics._slices.features import coded
from polars_metrics._slices.halves import second_half

P_VALUE, ADJUSTED = "difference_p_value", "difference_p_adjusted"
FEATURES = ["site", "stage", "ward", "age"]
PLANTED = (pl.col("site") == "c") & (pl.col("stage") == 2)
PLANTED_SQL = '"site" = \'c\' AND "stage" = 2'
UNCENSORED = pm.uncensored(own=(-pl.col("time") / 3).exp(), at=pl.lit(-1 / 3).exp())


def cohort(bad=PLANTED, size=4000, seed=0):
    """Good predictions of a label, an amount and a time, except where they are `bad`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    event, lost = rng.exponential(np.exp(-x)), rng.exponential(3, size)
    frame = pl.DataFrame(
        {
            "site": rng.choice(list("abc"), size),
            "stage": rng.integers(3, size=size),
            "ward": rng.choice(list("vwxyz"), size),
            "age": rng.normal(50, 10, size),
            "x": x,
            "amount": x + 0.5 * rng.normal(size=size),
            "y": rng.random(size) < 1 / (1 + np.exp(-2 * x)),
            "time": np.minimum(event, lost),
            "event": event <= lost,
            "w": rng.lognormal(0, 0.3, size),
            "patient": rng.integers(200, size=size),
        }
    )
    frame = frame.with_columns(x=pl.when(bad).then(-pl.col("x")).otherwise("x"))
    return frame.with_columns(p=1 / (1 + (-2 * pl.col("x")).exp()), risk=1 - (-pl.col("x").exp()).exp())


def by_mae(frame, **options):
    return pm.find_slices(frame, "x", "amount", **{"features": FEATURES, "metric": "mae"} | options)


def confirmed(found):
    return found.filter(pl.col(ADJUSTED) < 0.01)["where"].to_list()


@pytest.mark.parametrize(
    ("metric", "data", "options"),
    [
        ("rmse", ("x", "amount"), {"weight": "w", "cluster": "patient"}),
        ("r2", ("x", "amount"), {"depth": 3}),
        ("auc", ("p", pl.col("y").cast(pl.Int8)), {}),
        ("calibration_slope", ("p", "y"), {}),
        (pm.metric("lr_positive", threshold=0.4), ("p", "y"), {}),
        (pm.metric("fnr", threshold=0.4), ("p", "y"), {"ci": None}),
        ("brier", ("risk", pm.event_by("time", "event", at=1)), {}),
        (pm.metric("c_index", strata="ward"), ("x", "time", "event"), {}),
        (pm.metric("brier_at", at=1, predicts="risk"), ("risk", "time", "event"), {}),
        (pm.metric("integrated_brier", times=[0.5, 1], predicts="risk"), ("curve", "time", "event"), {}),
        ("auc", ("risk", pm.event_by("time", "event", at=1, censoring=UNCENSORED)), {}),
        (pm.metric("auc_at", at=1, censoring=UNCENSORED), ("risk", "time", "event"), {}),
        (pm.metric("integrated_auc", times=[0.5, 1], predicts="risk"), ("curve", "time", "event"), {}),
        (pm.metric("log_loss", classes=[False, True]), ("chances", "y"), {}),
    ],
)
def test_a_planted_slice_is_found_and_its_near_copies_are_not(metric, data, options):
    frame = cohort().with_columns(
        curve=pl.concat_list(1 - (1 - pl.col("risk")).sqrt(), "risk"),
        chances=pl.concat_arr(1 - pl.col("p"), "p"),
    )
    found = pm.find_slices(frame.lazy(), *data, features=FEATURES, metric=metric, top=4, **options)
    assert confirmed(found) == [PLANTED_SQL]
    assert found.row(1, named=True).items() >= {"attribute": "site & stage", "group": "c & 2"}.items()


def test_all_the_numbers_are_those_of_a_report_on_the_second_half():
    frame = cohort().with_columns(pl.when(pl.int_range(pl.len()) % 9 > 0).then("amount"))
    found = by_mae(frame, weight="w", seed=7, ci=0.9)
    held_out = frame.filter(second_half(pl.ones(frame.height, pl.Int64, eager=True), None, False, 7) > 0)
    flags = [pl.sql_expr(where).alias(where) for where in found["where"][1:]]
    options = {"metrics": "mae", "weight": "w", "ci": 0.9, "reference": "overall", "test": "holm"}
    report = pm.regression_report(held_out, "x", "amount", subgroups=flags, **options)
    assert found.schema == pl.Schema({**report.schema, "where": pl.String})
    want = found.select(attribute=pl.col("where").fill_null("overall")).join(
        report.remove(group="false"), "attribute", maintain_order="left"
    )
    want = want.with_columns(pl.when(pl.col("difference") <= 0).then(1.0).otherwise(P_VALUE).alias(P_VALUE))
    compared = cs.by_name("n", "n_missing", "estimate", "lower", "difference_lower", "ratio_upper", P_VALUE)
    assert_frame_equal(found[1:].select(compared), want[1:].select(compared))
    assert found.drop("design").row(0)[:-1] == pytest.approx(report.drop("design").row(0))
    assert found["n"][0] + found["n_missing"][0] == 2000 and found[P_VALUE].drop_nulls().is_sorted()
    assert_frame_equal(found.select(ADJUSTED), found.select(pm.adjust_p(P_VALUE).alias(ADJUSTED)))


def test_two_causes_are_both_found_at_their_simplest():
    frame = cohort((pl.col("ward") == "w") | PLANTED, size=8000)
    frame = frame.with_columns(nearly_all=pl.int_range(pl.len()) % 40 > 0, same_ward="ward")
    found = by_mae(frame, features=[*FEATURES, "nearly_all", "same_ward"], depth=3)
    assert sorted(confirmed(found)) == [PLANTED_SQL, "\"ward\" = 'w'"]


def test_a_slice_whose_errors_vary_widely_beats_its_supersets():
    frame = cohort((pl.col("ward") == "w") & (pl.col("stage") == 2))
    for seed in range(3):
        assert confirmed(by_mae(frame, metric="mse", seed=seed)) == ['"stage" = 2 AND "ward" = \'w\'']


def test_a_metric_is_worse_on_either_side_of_its_best_value():
    shift = pl.col("site").replace_strict({"a": 1.0, "b": -1.2, "c": 0.0})
    frame = cohort(pl.lit(False)).with_columns(pl.col("x") + shift)
    assert sorted(confirmed(by_mae(frame, metric="bias"))) == ["\"site\" = 'a'", "\"site\" = 'b'"]
    too_high = confirmed(by_mae(frame.with_columns(pl.col("x") + 2), metric="bias"))
    assert too_high[0] == "\"site\" = 'a'" and not any("'b'" in where for where in too_high)


def rivals():
    """Both models are poor in ward v, the new one in the planted slice, and the old one in ward w."""
    new, old = (
        cohort((pl.col("ward") == "v") | bad, 6000) for bad in (PLANTED, (pl.col("ward") == "w") & ~PLANTED)
    )
    frame = new.with_columns(old_x=old["x"] + new["w"] / 9, old_p=old["p"], old_risk=old["risk"])
    curves = {
        f"{model}curve": pl.concat_list(pl.col(f"{model}risk") / 2, f"{model}risk") for model in ("", "old_")
    }
    return frame.with_columns(**curves).with_columns(pl.when(pl.col("patient") > 9).then("old_x"))


@pytest.mark.parametrize(
    ("metric", "data", "options"),
    [
        ("mae", ("x", "amount"), {"weight": "w", "cluster": "patient", "ci": None}),
        ("auc", ("p", "y"), {}),
        (pm.metric("integrated_brier", times=[0.5, 1], predicts="risk"), ("curve", "time", "event"), {}),
    ],
)
def test_versus_finds_where_only_the_new_model_fails(metric, data, options):
    found = pm.find_slices(
        rivals(), *data, features=FEATURES, metric=metric, versus=f"old_{data[0]}", top=3, **options
    )
    assert found.filter(pl.col("delta_p_adjusted") < 0.01)["where"].to_list() == [PLANTED_SQL]
    assert set(found["model"]) == {data[0]} and ("se" in found) == ("ci" not in options)


def test_versus_gives_the_numbers_of_a_paired_report():
    frame = rivals()
    found = by_mae(frame, versus="old_x")
    held_out = frame.filter(second_half(pl.ones(frame.height, pl.Int64, eager=True), None, False, 0) > 0)
    options = {"subgroups": PLANTED.alias("slice"), "metrics": "mae", "ci": 0.95, "test": "holm"}
    report = pm.regression_report(held_out, ["x", "old_x"], "amount", versus="old_x", **options)
    assert found.columns == [*report.columns, "where"]
    numbers = cs.by_name("n", "estimate", "delta", "delta_lower", "delta_p_value")
    assert_frame_equal(
        found[:2].select(numbers), report.filter(model="x").remove(group="false").select(numbers)
    )
    assert found["delta_p_adjusted"][1:].equals(found[1:].select(pm.adjust_p("delta_p_value")).to_series())
    assert "c & 2" in str(pm.format_report(found).rows()) and "c & 2" in pm.plot.forest(found).to_json()


def test_versus_confirms_no_slice_that_is_merely_less_improved():
    frame = cohort(pl.lit(False)).with_columns(old=pl.col("x") + pl.when(PLANTED).then(0.3).otherwise(2))
    assert not (by_mae(frame, versus="old")["delta_p_adjusted"] < 0.05).any()


def test_versus_needs_a_larger_bias_and_not_just_another():
    shifts = {"x": {"a": 1.0, "b": 0.5, "c": 0.0}, "old": {"a": 0.0, "b": -0.5, "c": 1.0}}
    frame = cohort(pl.lit(False)).with_columns(
        **{name: pl.col("x") + pl.col("site").replace_strict(shift) for name, shift in shifts.items()}
    )
    frame = frame.with_columns(pl.col("old") + (pl.col("age") - 50) / 20)
    for seed in range(3):
        found = by_mae(frame, metric="bias", versus="old", features="site", seed=seed)
        assert found.filter(pl.col("delta_p_adjusted") < 0.01)["group"].to_list() == ["a"]


@pytest.mark.parametrize(
    ("metric", "truth"), [("mean", ()), ("selection_rate", ()), ("selection_rate", ("y",))]
)
def test_worse_gives_a_metric_its_direction(metric, truth):
    frame = cohort().with_columns(
        score=pl.col("age") > pl.when(PLANTED).then(62).when(ward="v").then(40).otherwise(50)
    )
    for worse, where in (("lower", PLANTED_SQL), ("higher", "\"ward\" = 'v'")):
        found = pm.find_slices(frame, "score", *truth, features=FEATURES[:3], metric=metric, worse=worse)
        assert confirmed(found)[0] == where


def test_noise_confirms_nothing_and_a_better_slice_has_p_values_of_one():
    found = by_mae(cohort(pl.lit(False)), min_n=20)
    better = found.filter(pl.col("difference") < 0, pl.col("where").is_not_null())
    assert confirmed(found) == [] and set(better.select(P_VALUE, ADJUSTED).rows()) == {(1, 1)}


def test_the_same_seed_repeats_and_another_does_not():
    frame = cohort()
    assert_frame_equal(by_mae(frame, seed=3), by_mae(pl.concat([frame[:999], frame[999:]]).lazy(), seed=3))
    assert by_mae(frame, seed=3)["estimate"][0] != by_mae(frame, seed=4)["estimate"][0]


def test_the_copies_of_counted_rows_are_split():
    counted = pm.tally(cohort(size=8000), "p", ["site", "stage", "y"], digits=2)
    absent = counted.head(1).with_columns(site=pl.lit("none"), p=7.0, tally_count=pl.lit(0, pl.Int64))
    for scale in (1, 10**8):
        options = {
            "features": ["site", "stage"],
            "metric": "auc",
            "weight": pm.frequency(pl.col("tally_count") * scale),
        }
        found = pm.find_slices(pl.concat([counted, absent]), "p", "y", **options)
        assert found["where"][1] == PLANTED_SQL
        assert abs(found["n"][0] - 4000 * scale) < 4 * (2000 * scale) ** 0.5


def test_clusters_stay_whole_and_a_slice_needs_rows_in_each_half():
    frame = cohort(pl.col("patient") == 0).with_columns(pl.col("patient") % 20)
    held = second_half(pl.ones(frame.height, pl.Int64, eager=True), frame["patient"], False, 0)
    sides = frame.with_columns(held=held).select("patient", "held").unique()
    assert sides.height == 20 and sides["held"].sum() == 10
    found = by_mae(
        frame, features=[pl.col("patient").cast(pl.String).alias("id"), "site"], cluster="patient", min_n=10
    )
    assert set(found["attribute"]) <= {"overall", "site"}


def test_clusters_are_checked_in_both_halves():
    frame = cohort()
    assert confirmed(by_mae(frame, cluster=pl.struct("patient", "ward"), top=1)) == [PLANTED_SQL]
    for seed in range(4):
        with pytest.raises(pl.exceptions.InvalidOperationError, match=r"`cluster`.* null"):
            by_mae(frame, cluster=pl.when(pl.col("patient") > 0).then("patient"), seed=seed)
    with pytest.warns(UserWarning, match="two clusters in each half"):
        assert confirmed(by_mae(frame, cluster=pl.col("patient") % 2)) == []


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_the_units_of_the_errors_do_not_matter(scale):
    assert confirmed(by_mae(cohort().with_columns(pl.col("x", "amount") * scale))) == [PLANTED_SQL]


@pytest.mark.parametrize("cells", [1, 256, 50_000], ids=["a pass for each grouping", "three passes", "one"])
def test_the_search_is_the_greedy_one_of_its_definition(cells, monkeypatch):
    """Code 3 stands for rare values, which are in no slice."""
    monkeypatch.setattr(search, "_CELLS", cells)
    size = 1000
    rng = np.random.default_rng(1)
    codes, u = rng.integers(4, size=(size, 4)), rng.normal(size=size)
    u -= u.mean()
    slices = [
        dict(zip(grouping, key, strict=True))
        for depth in (1, 2)
        for grouping in combinations(range(4), depth)
        for key in np.ndindex(*[3] * depth)
    ]
    masks = [np.all([codes[:, f] == code for f, code in each.items()], axis=0) for each in slices]

    def score(each, mask, left):
        inside = mask & left
        share, total = inside.mean(), u[inside].sum()
        own = (u**2 * (inside - share) ** 2).sum()
        average = (u**2).sum() * share * (1 - share)
        z = total / (max(own, average) * average) ** 0.25 if inside.sum() >= 20 else 0
        eligible = z > 0 and u[mask].sum() > 0 and (2 * total >= u[mask].sum() or z >= 3)
        return z**2 - 4 * len(each) if eligible else -np.inf

    left, want = np.ones(size, bool), []
    while (
        max(scores := [score(each, mask, left) for each, mask in zip(slices, masks, strict=True)]) > -np.inf
    ):
        want.append(slices[np.argmax(scores)])
        left &= ~masks[np.argmax(scores)]
    rows = pl.DataFrame(codes, list("0123")).with_columns(size=1, weight=1.0, influence=u)
    space, steps = search.space_of([3] * 4, 2, size), []
    assert list(search.candidates(space, rows, rows, lambda change: change > 0, 20, steps.append)) == want
    assert len(want) > 2 and sum(steps) == (len(want) + 1) * len(space.groupings)


def assert_conditions_select_their_rows(values, name="x", bins=4):
    feature = coded(name, values, pl.ones(len(values), pl.Int64, eager=True), bins, 1)
    conditions = [feature.condition(code) for code in range(len(feature.levels))]
    for code, condition in enumerate(conditions):
        got = values.to_frame(name).with_row_index("row").filter(pl.sql_expr(condition.sql))["row"]
        assert got.to_list() == (feature.codes == code).arg_true().to_list() != [], condition
    assert feature.codes.max() == len(feature.levels) - 1
    return [condition.label for condition in conditions]


TICKS = pl.Series([-(10**9) - 1, 0, 1, 1000, 1001, 10**9, None])
TEXTS = ["O'Neil", "''", 'say "no"', "C:\\", "null", "", " ", "a\nb", "2024-01-01", "%", None]


@pytest.mark.parametrize(
    "values",
    [
        *(pl.Series(TEXTS, dtype=dtype) for dtype in (pl.String, pl.Categorical, pl.Enum(TEXTS[:-1]))),
        *(
            TICKS.cast(pl.Datetime(unit, zone))
            for unit in ("ms", "us", "ns")
            for zone in (None, "Asia/Tokyo")
        ),
        *(TICKS.cast(pl.Duration(unit)) for unit in ("ms", "ns")),
        *(pl.Series([-(10**14), 0, 10**15]).cast(dtype) for dtype in (pl.Duration("ms"), pl.Datetime("ms"))),
        pl.Series([-800_000, -1, 0, 1, 3_000_000]).cast(pl.Date),
        pl.Series([time(0), time(1, 2, 3, 4), time(23, 59)]),
        pl.Series([True, False, None]),
        pl.Series([None, None]),
        pl.Series([b"", b"a'b"]),
        pl.Series([Decimal("-123456789012345678.10"), Decimal("-123456789012345678.11"), Decimal("0.50")]),
        pl.Series([-(2**63), 1 - 2**63, 0, 2**63 - 1]),
        pl.Series([0, 2**64 - 2, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([0, 2**128 - 2, 2**128 - 1], dtype=pl.UInt128),
        pl.Series([-np.inf, -np.inf, -0.0, 0.0, 0.1, 0.3, 0.1 + 0.2, np.inf]),
        pl.Series([0.1, 0.7, 0.3, 1000.5, 6e-8], dtype=pl.Float16),
    ],
    ids=lambda values: str(values.dtype)[:40],
)
@pytest.mark.parametrize("bins", [2, 20])
def test_where_selects_the_rows_of_any_dtype(values, bins):
    assert_conditions_select_their_rows(values, bins=bins)


@pytest.mark.parametrize("dtype", [pl.Datetime("ns"), pl.Datetime("ms", "Asia/Tokyo"), pl.Duration("us")])
def test_where_selects_the_same_rows_in_any_time_unit(dtype):
    values = (pl.Series([-5, 0, 1, 2, 86_400]) * 10**6).cast(dtype)
    feature = coded("x", values, pl.ones(5, pl.Int64, eager=True), 4, 1)
    for code in range(len(feature.levels)):
        where = pl.sql_expr(feature.condition(code).sql)
        for unit in ("ms", "us", "ns"):
            chosen = values.dt.cast_time_unit(unit).to_frame("x").select(where).to_series()
            assert chosen.to_list() == (feature.codes == code).to_list()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([32, 64]), st.text(min_size=1).filter("row".__ne__), st.integers(2, 6))
def test_where_selects_the_rows_of_any_floats_under_any_name(data, width, name, bins):
    floats = data.draw(st.lists(st.floats(width=width, allow_nan=False), min_size=1, max_size=9))
    assert_conditions_select_their_rows(pl.Series(np.array(floats, f"f{width // 8}")), name, bins)


def test_bins_are_cut_at_quantiles_and_read_as_ranges():
    labels = assert_conditions_select_their_rows
    assert labels(pl.Series([*range(1, 9), None])) == ["<= 2", "(2, 4]", "(4, 6]", "> 6", None]
    assert labels(pl.Series(np.linspace(0, 1, 5000) + 1e-7)) == [
        "<= 0.25",
        "(0.25, 0.5]",
        "(0.5, 0.75]",
        "> 0.75",
    ]
    assert labels(pl.Series([1, 2, 3, 4, *[9] * 50])) == ["<= 4", "> 4"]
    assert labels(pl.Series([date(2024, 1, day) for day in (1, 2, 3)]), bins=2) == [
        "<= 2024-01-02",
        "> 2024-01-02",
    ]
    assert labels(pl.Series([timedelta(1), timedelta(2)])) == ["1d", "2d"]
    assert labels(pl.Series([datetime(2024, 1, 1)])) == ["2024-01-01 00:00:00.000000"]
    counted = coded("x", pl.Series([1, 2, 3, 4, 5, 6]), pl.Series([90, 1, 1, 1, 1, 0]), 2, 1)
    assert counted.edges.to_list() == [1]


def test_columns_may_be_named_like_patterns_or_like_ours():
    names = {
        "site": "^s.*$",
        "stage": "*",
        "ward": "0",
        "age": "size",
        "x": "row",
        "amount": "slice 0",
        "w": "^w$",
    }
    features = [names[name] for name in FEATURES]
    frame = cohort().rename(names)
    found = pm.find_slices(frame, "row", "slice 0", features=features, metric="mae", weight="^w$")
    assert frame.filter(pl.sql_expr(found["where"][1])).equals(cohort().filter(PLANTED).rename(names))


def test_an_expression_is_evaluated_on_the_whole_frame():
    old = (pl.col("age") > pl.col("age").median()).alias("old")
    frame, truth = cohort(old), pl.col("amount") - pl.col("amount").mean()
    found = pm.find_slices(frame, "x", truth, features=[old, cs.string()], metric="mae")
    assert confirmed(found) == ['"old" = TRUE']
    assert_frame_equal(found, by_mae(frame.with_columns(old, truth), features=["old", "site", "ward"]))


def test_a_feature_with_a_value_for_each_row_has_no_levels():
    frame = cohort().with_columns(id=pl.int_range(pl.len()).cast(pl.String))
    assert_frame_equal(by_mae(frame, features=[*FEATURES, "id"], depth=3), by_mae(frame, depth=3))


def test_too_few_rows_or_an_undefined_metric_give_the_overall_row_alone():
    for rows in (cohort(size=60), cohort().clear()):
        with pytest.warns(UserWarning, match="no slice has 50 rows in each half"):
            assert by_mae(rows)["attribute"].to_list() == ["overall"]
    found = pm.find_slices(cohort().with_columns(y=True), "p", "y", features=FEATURES, metric="auc")
    assert found.select("estimate", "where").rows() == [(None, None)]


def test_the_result_can_be_printed_and_drawn():
    found = by_mae(cohort(), top=2)
    assert "c & 2" in str(pm.format_report(found).rows()) and "c & 2" in pm.plot.forest(found).to_json()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"metric": "max_error"}, ValueError, "has an interval.*Choose from"),
        ({"metric": "selection_rate"}, ValueError, "no best value. Give worse="),
        ({"metric": "mean", "worse": "lower"}, ValueError, "mean needs no truth"),
        ({"worse": "lower"}, ValueError, "a lower mae is better"),
        ({"worse": "high"}, ValueError, "`worse` must be one of"),
        ({"versus": "x"}, ValueError, "is the model that is searched"),
        ({"versus": "Old"}, ValueError, "`versus`: there is no column 'Old'"),
        ({"versus": "age"}, ValueError, "'age' is made from the prediction"),
        ({"metric": ["mae", "rmse"]}, ValueError, "takes one metric"),
        ({"metric": "pinball_loss"}, ValueError, r"pm.metric\('pinball_loss', quantile=...\)"),
        ({"metric": pm.metric("mae", weight="w")}, ValueError, "Give it to find_slices itself"),
        ({"metric": pm.metric("ppv", threshold=[0.1, 0.2])}, ValueError, "`threshold` must be a number"),
        ({"metric": "c_index"}, ValueError, "needs `time, event`"),
        ({"features": ["site", "x"]}, ValueError, "'x' is made from the prediction or the truth"),
        ({"features": (pl.col("amount") > 0).alias("gain")}, ValueError, "'gain' is made from"),
        ({"features": (pl.col("^x$") > 0).alias("high")}, ValueError, "'high' is made from"),
        ({"features": (pl.selectors.ends_with("mount") > 0).alias("gain")}, ValueError, "'gain' is made"),
        ({"features": pl.all()}, ValueError, "is made from"),
        ({"features": None}, TypeError, "`features` takes a column name"),
        ({"features": []}, ValueError, "names no column"),
        ({"features": ["site", "site"]}, ValueError, "is taken"),
        ({"features": "Site"}, ValueError, "no column 'Site'"),
        ({"features": pl.struct("site", "ward")}, TypeError, "not a plain value"),
        ({"features": pl.col("age") // 10}, ValueError, r"cannot be named 'age'.*\.alias"),
        ({"features": pl.col("age").alias("site")}, ValueError, "cannot be named 'site'"),
        ({"features": (pl.col("age") * 0 / 0).alias("odd")}, ValueError, r"has NaN.*fill_nan\(None\)"),
        (
            {"features": [pl.col("age").alias(str(k)) for k in range(70)], "depth": 3},
            ValueError,
            "at most 50,000",
        ),
        (
            {
                "features": [pl.col("age").alias(str(k)) for k in range(26)],
                "depth": 3,
                "bins": 20,
                "min_n": 1,
            },
            ValueError,
            "at most 5,000,000",
        ),
        ({"depth": 4}, ValueError, "`depth` must be an integer from 1 to 3"),
        (
            {"weight": pm.frequency("w")},
            pl.exceptions.InvalidOperationError,
            "^find_slices: .*'w'.*fractional",
        ),
        ({"weight": -pl.col("w")}, pl.exceptions.InvalidOperationError, "^mae: .*negative weight"),
        ({"cluster": pm.frequency("w")}, TypeError, "does not take pm.frequency"),
    ],
)
def test_bad_input_is_explained(options, error, message):
    with pytest.raises(error, match=message):
        by_mae(cohort(), **options)
