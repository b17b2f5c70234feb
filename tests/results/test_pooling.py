"""`pool` and `compare_folds`, against their definitions in NumPy and SciPy."""

from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import optimize, special, stats

import polars_metrics as pm

SCALES = {
    "logit": (special.logit, special.expit, lambda x: x * (1 - x)),
    "log": (np.log, np.exp, lambda x: x),
    "identity": (np.asarray, np.asarray, np.ones_like),
}
NATURAL = {
    **dict.fromkeys(["auc", "brier_at", "partial_auc(max_fpr=0.1)"], "logit"),
    **dict.fromkeys(["oe_ratio", "mae", "smape"], "log"),
    **dict.fromkeys(["calibration_slope", "r2", "gini", "mean"], "identity"),
}
LABELS = ["attribute", "group", "model", "metric"]
ENDS = ["estimate", "lower", "upper"]
RANDOM = [*ENDS, "between_sd", "prediction_lower", "prediction_upper", "i_squared"]
DELTAS = ["delta", "delta_se", "delta_lower", "delta_upper", "delta_p_value"]


def report(estimate, se=0.02, metric="auc", model="new", n=100, **keys):
    keys = keys or {"centre": range(len(estimate))}
    labels = {"attribute": "overall", "group": "overall", "model": model, "metric": metric}
    numbers = {"n": n, "n_missing": 0, "estimate": estimate, "se": se}
    return pl.DataFrame(keys | labels | numbers, schema_overrides={"estimate": pl.Float64, "se": pl.Float64})


def random_report(seed):
    rng, parts = np.random.default_rng(seed), []
    for metric in NATURAL:
        k, spread = rng.integers(3, 12), rng.choice([0.02, 0.3, 0.8])
        estimate = special.expit(rng.normal(0.5, spread, k))
        parts.append(report(estimate, rng.uniform(0.02, 0.05, k), metric, n=rng.integers(50, 500, k)))
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=seed)


def restricted_deviance(s, y, v):
    w = 1 / (v + s)
    return np.log(v + s).sum() + np.log(w.sum()) + w @ (y - np.average(y, weights=w)) ** 2


def least_deviance(y, v):
    grid = np.append(0, np.geomspace(v.min() / 100, 100 * np.ptp(y) ** 2 + v.max(), 400))
    best = np.argmin([restricted_deviance(s, y, v) for s in grid])
    bounds = grid[max(0, best - 1)], grid[best + 1]
    return optimize.minimize_scalar(
        restricted_deviance, args=(y, v), bounds=bounds, options={"xatol": 1e-14}
    ).x


def by_definition(rows, method, scale, ci):
    """REML by maximising the restricted likelihood itself, not by solving its score equation."""
    forward, back, slope = SCALES[scale]
    x, k = rows["estimate"].to_numpy(), rows.height
    y, v, signs = forward(x), (rows["se"].to_numpy() / slope(x)) ** 2, np.array([0, -1, 1])
    if method == "rubin":
        b = (1 + 1 / k) * y.var(ddof=1)
        t = stats.t.ppf((1 + ci) / 2, (k - 1) * (1 + v.mean() / b) ** 2)
        return back(y.mean() + signs * t * np.sqrt(v.mean() + b))
    between = least_deviance(y, v)
    w = 1 / (v + between)
    mean = np.average(y, weights=w)
    variance = max(1, w @ (y - mean) ** 2 / (k - 1)) / w.sum()
    near, far = stats.t.ppf((1 + ci) / 2, [min(k - 1, w.sum() ** 2 / (w @ w)), k - 2])
    near *= np.sqrt(variance)
    far = max(near, far * np.sqrt(variance + max(between, 2 * np.sqrt(2 / (w @ w)))))
    n, curvature = rows["n"].to_numpy(), {"logit": 1 - 2 * x, "log": 1, "identity": 0}[scale]
    plain = np.average(y + curvature * v / 2, weights=1 / (np.mean(v * n) / n + between))
    span = np.sort([mean, mean if rows["metric"][0] == "calibration_slope" else plain])
    typical = (k - 1) * sum(1 / v) / (sum(1 / v) ** 2 - sum(v**-2))
    ends, predicted = (back(span + signs[1:] * margin) for margin in (near, far))
    return [back(mean), *ends, np.sqrt(between), *predicted, between / (between + typical)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 1000),
    st.sampled_from(["random", "rubin"]),
    st.sampled_from([None, None, *SCALES]),
    st.sampled_from([0.8, 0.95]),
)
def test_pool_equals_its_definition(seed, method, scale, ci):
    table = random_report(seed)
    result = pm.pool(table.lazy(), across="centre", method=method, scale=scale, ci=ci)
    numbers = RANDOM if method == "random" else ENDS
    assert result.columns == [
        "attribute",
        "group",
        "model",
        "metric",
        "ci_level",
        "design",
        "n",
        "n_groups",
        "n_undefined",
        *numbers,
    ]
    assert result.dtypes[6:] == [pl.Int64] * 3 + [pl.Float64] * len(numbers)
    assert sorted(result["metric"]) == sorted(NATURAL)
    for row in result.iter_rows(named=True):
        rows = table.filter(metric=row["metric"])
        expected = by_definition(rows, method, scale or NATURAL[row["metric"]], ci)
        np.testing.assert_allclose([row[name] for name in numbers], expected, rtol=1e-5, atol=1e-6)
        assert (row["n_groups"], row["n_undefined"]) == (rows.height, 0)
        assert row["n"] == rows["n"].sum() if method == "random" else row["n"] in rows["n"]


def test_the_highest_peak_of_the_likelihood_is_found():
    """Precise centres that agree, beside vague ones that do not, give the likelihood two peaks."""
    rng, size = np.random.default_rng(0), (150, 6)
    se = np.exp(rng.uniform(-5, -1, size))
    y = rng.normal(0, se * np.where(se > 0.05, 3, 1))
    y[0], se[0] = [-0.079, -0.023, 0.201, -0.015, 0.052, -0.02], [0.029, 0.009, 0.061, 0.036, 0.056, 0.012]
    run, centre = np.indices(size).reshape(2, -1)
    found = pm.pool(report(y.ravel(), se.ravel(), "bias", run=run, centre=centre), across="centre")[
        "between_sd"
    ]
    assert found[0] == pytest.approx(0.072, abs=0.001)
    expected = [np.sqrt(least_deviance(*cell)) for cell in zip(y, se**2, strict=True)]
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


def test_centres_that_agree_by_chance_get_at_least_the_fixed_effect_interval():
    result = pm.pool(report([0.749, 0.75, 0.751], 0.05, "bias"), across="centre")
    assert result.select("lower", "upper").row(0) == pytest.approx(
        stats.t.interval(0.95, 2, 0.75, 0.05 / 3**0.5)
    )


def test_weights_that_follow_the_estimates_do_not_spoil_the_coverage():
    """A centre whose errors happen to have no outlier has both a low MSE and a small standard error."""
    errors = np.random.default_rng(0).standard_t(5, (200, 15, 40))
    run, centre, _ = np.indices(errors.shape).reshape(3, -1)
    rows = pl.DataFrame({"run": run, "centre": centre, "p": errors.ravel(), "y": 0.0})
    table = pm.regression_report(rows, "p", "y", by=["run", "centre"], metrics="mse", ci=0.95)
    covered = pm.pool(table, across="centre").select(pl.lit(5 / 3).is_between("lower", "upper").mean())
    assert covered.item() > 0.9


@pytest.mark.parametrize("method", ["random", "rubin"])
@pytest.mark.parametrize(
    ("metric", "scale", "message"),
    [
        ("AUROC", None, "'AUROC' has no known range"),
        ("brier", None, "'brier' has an estimate of 1.1, which the logit scale"),
        ("mae", "logit", "'mae' has an estimate of 1.1, which the logit scale"),
    ],
)
def test_a_scale_is_not_guessed(metric, scale, message, method):
    table = report([0.8, 1.1, 0.9], metric=metric)
    with pytest.raises(ValueError, match=f"{message}.*`scale`"):
        pm.pool(table, across="centre", scale=scale, method=method)
    assert pm.pool(table, across="centre", scale="log", method=method)["n_undefined"].item() == 0


@pytest.mark.parametrize(
    ("metric", "n", "events"),
    [("oe_ratio", 500, 20), ("auc", 500, 480), ("c_index", 20, 20), ("mae", 20, None)],
)
def test_many_small_centres_are_refused(metric, n, events):
    table = report(np.linspace(0.6, 0.8, 11), metric=metric, n=n).with_columns(
        events=pl.lit(events, pl.Int64)
    )
    with pytest.raises(ValueError, match=f"'{metric}'}} has 11 groups with a median of only 20 .*`cluster=`"):
        pm.pool(table, across="centre")
    for few in (pm.pool(table.head(10), across="centre"), pm.pool(table, across="centre", method="rubin")):
        assert not few["lower"].has_nulls()


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_pooling_does_not_depend_on_the_unit(unit):
    table = random_report(0)
    scaled = table.with_columns(pl.col("estimate", "se") * unit)
    plain, found = (pm.pool(t, across="centre", scale="identity").select(RANDOM) for t in (table, scaled))
    assert_frame_equal(found.with_columns(pl.exclude("i_squared") / unit), plain, rel_tol=1e-9)


def test_groups_without_a_standard_error_are_counted_out():
    good = report([0.7, 0.8, 0.75, 0.6])
    nan = float("nan")
    bad = report([None, 1, 0, nan, 0.7, 0.7, 0.7], [0.1, 0.1, 0.1, 0.1, 0, None, nan], centre=range(4, 11))
    both = pl.concat([bad, good])
    expected = pm.pool(good, across="centre").with_columns(pl.col("n_groups", "n_undefined") + 7)
    expected = expected.with_columns(design=pl.lit("63.7% of the rows left out"))  # 7 of 11 equal centres
    assert_frame_equal(pm.pool(both, across="centre"), expected)
    assert pm.pool(bad, across="centre").row(0)[6:] == (0, 7, 7, *[None] * 7)
    assert pm.pool(both, across="centre", method="rubin").row(0)[6:] == (100, 11, 7, None, None, None)


@pytest.mark.parametrize(
    ("estimates", "method", "defined"),
    [
        ([0.7], "random", ["estimate"]),
        ([0.7, 0.8], "random", [*RANDOM[:4], "i_squared"]),
        ([0.7, 0.7, 0.7], "random", RANDOM),
        ([0.7], "rubin", ["estimate"]),
    ],
)
def test_too_little_to_pool(estimates, method, defined):
    se = [0.01, 0.02, 0.07][: len(estimates)]
    with pytest.warns(UserWarning, match="one group") if len(estimates) == 1 else nullcontext():
        result = pm.pool(report(estimates, se), across="centre", method=method)
    assert [column.name for column in result[:, 9:] if not column.has_nulls()] == defined


def test_imputations_that_agree_give_the_normal_interval():
    result = pm.pool(report([2.0] * 3, 0.5, "bias"), across="centre", method="rubin")
    assert result.select(ENDS).row(0) == pytest.approx((2, *stats.norm.interval(0.95, 2, 0.5)))


def patients(size=600, seed=0):
    rng = np.random.default_rng(seed)
    chance = rng.random(size)
    columns = {"centre": rng.integers(4, size=size), "sex": rng.choice(["F", "M"], size)}
    return pl.DataFrame(columns | {"y": rng.random(size) < chance, "new": chance, "old": rng.random(size)})


def test_metrics_at_a_threshold_are_pooled_over_imputations_only():
    metrics = {"auc": "auc", "ppv": "ppv", "mine": "sensitivity"}
    table = pm.classification_report(patients(), "new", "y", by="centre", metrics=metrics, ci=0.95)
    labelled = (
        report([0.7, 0.8, 0.6], metric=name) for name in ("f1_macro", "fbeta(beta=2)", "net_benefit_at")
    )
    for rows, defined in ((table, ["auc"]), (pl.concat(labelled), [])):
        random = pm.pool(rows, across="centre")
        assert random.filter(pl.any_horizontal(pl.col(RANDOM).is_not_null()))["metric"].to_list() == defined
        assert not pm.pool(rows, across="centre", method="rubin", scale="logit")["lower"].has_nulls()


def test_a_subgroup_that_an_imputation_leaves_empty_is_undefined():
    frame = patients().filter((pl.col("sex") == "F") | (pl.col("centre") > 0))
    table = pm.classification_report(frame, "new", "y", by="centre", subgroups="sex", metrics="auc", ci=0.95)
    result = pm.pool(table, across="centre", method="rubin")
    found = result.select("group", "n_groups", "n_undefined", pl.col("estimate").is_null()).rows()
    assert found == [("overall", 4, 0, False), ("F", 4, 0, False), ("M", 4, 1, True)]


def test_centres_as_subgroups():
    options = {"metrics": "auc", "ci": 0.95}
    by = pm.classification_report(patients(), "new", "y", by="centre", **options)
    subgroups = pm.classification_report(
        patients(), "new", "y", subgroups="centre", reference="largest", **options
    )
    pooled = pm.pool(subgroups, across="group").filter(attribute="centre")
    assert_frame_equal(pooled.select(RANDOM), pm.pool(by, across="centre").select(RANDOM))


def cross_validation(seed=0, repeats=3, folds=4):
    rng, size = np.random.default_rng(seed), repeats * folds
    keys = {"repeat": np.repeat(range(repeats), folds), "fold": np.tile(range(folds), repeats)}
    parts = [
        report(rng.normal(0.7, 0.05, size), metric=metric, model=model, **keys)
        for metric in ("auc", "mine")
        for model in ("new", "old", "simple")
    ]
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=seed)


def compare(table, **options):
    return pm.compare_folds(table, **{"across": ["repeat", "fold"], "versus": "old", "folds": 4} | options)


@pytest.mark.parametrize(("repeats", "folds", "ci"), [(1, 2, 0.95), (3, 4, 0.9), (10, 10, 0.99)])
def test_compare_folds_is_a_paired_t_test_with_a_wider_standard_error(repeats, folds, ci, engine):
    table = cross_validation(repeats, repeats, folds)
    result = compare(table.lazy(), folds=folds, ci=ci).collect(engine=engine)
    assert result.columns == [*LABELS, "versus", "ci_level", "design", "n_groups", *DELTAS]
    assert sorted(result["model"]) == ["new", "new", "simple", "simple"]
    size = repeats * folds
    for row in result.iter_rows(named=True):
        rows = table.filter(metric=row["metric"]).sort("repeat", "fold")
        ours, theirs = (rows.filter(model=model)["estimate"] for model in (row["model"], "old"))
        t = stats.ttest_rel(ours, theirs).statistic / np.sqrt(1 + size / (folds - 1))
        delta = ours.mean() - theirs.mean()
        ends = stats.t.interval(ci, size - 1, delta, delta / t)
        expected = [delta, delta / t, *ends, 2 * stats.t.sf(abs(t), size - 1)]
        assert [row[name] for name in DELTAS] == pytest.approx(expected, rel=1e-8)
        assert (row["versus"], row["n_groups"]) == ("old", size)


@pytest.mark.parametrize("undefined", [None, float("nan")])
@pytest.mark.parametrize(("model", "left"), [("new", ["simple"]), ("old", [])])
def test_an_undefined_fold_makes_the_comparison_null(model, left, undefined):
    hole = pl.when(model=model, repeat=1, fold=2).then(undefined).otherwise("estimate")
    result = compare(cross_validation().filter(metric="auc").with_columns(estimate=hole))
    assert result["n_groups"].to_list() == [12, 12]
    assert result.filter(pl.any_horizontal(pl.col(DELTAS).is_not_null()))["model"].to_list() == left


def test_differences_without_a_spread_have_no_interval():
    old = np.random.default_rng(0).random(4)
    table = pl.concat([report(old, model="old"), report(old + 0.1), report(old, model="same")])
    shifted, same = compare(table, across="centre").select(DELTAS).rows()
    assert shifted == (pytest.approx(0.1), 0, None, None, None) and same == (0, 0, None, None, None)
    assert compare(table.filter(centre=0), across="centre").select(DELTAS).count().row(0) == (2, 0, 0, 0, 0)


def test_a_metric_that_versus_lacks_is_undefined():
    result = compare(cross_validation().remove(model="old", metric="mine"))
    assert result.drop_nulls("delta")["metric"].to_list() == ["auc", "auc"] and result.height == 4


def pool_folds(table, **options):
    return pm.pool(table, **{"across": ["repeat", "fold"], "scale": "logit"} | options)


@pytest.mark.parametrize("combine", [compare, pool_folds])
@pytest.mark.parametrize("name", ["^a.*$", "*", "{}", "_key0", "cell", "scale", "y", "other", "baseline"])
def test_users_columns_and_dtypes(combine, name):
    table = cross_validation()
    expected = combine(table)
    odd = table.with_columns(pl.col("model", "metric").cast(pl.Categorical), pl.col("fold").replace(0, None))
    assert (
        combine(odd.rename({"fold": name}), across=["repeat", name]).drop("model").height == expected.height
    )
    stacked = pl.concat(odd.select(pl.lit(label, pl.String).alias(name), pl.all()) for label in ("a", None))
    result = combine(stacked).cast({"model": pl.String, "metric": pl.String})
    assert result.columns[0] == name
    assert_frame_equal(result[:, 1:], pl.concat([expected] * 2))


@pytest.mark.parametrize("combine", [compare, pool_folds])
def test_an_empty_report(combine):
    assert_frame_equal(combine(cross_validation().clear()), combine(cross_validation()).clear())


@pytest.mark.parametrize("combine", [compare, pool_folds])
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"across": "Fold"}, r"no column 'Fold'. Choose from \['repeat', 'fold'"),
        (None, {"across": []}, r"`across` cannot be \[\]. Choose from \['repeat'"),
        (None, {"across": "metric"}, r"`across` cannot be \['metric'\]"),
        (None, {"ci": 95}, "`ci`"),
        (lambda t: t.drop("repeat"), {"across": "fold"}, "Several rows of the report have the same"),
        (lambda t: t.drop("metric"), {}, "Expected a report"),
    ],
)
def test_bad_input(combine, change, options, message):
    with pytest.raises(ValueError, match=message):
        combine(change(cross_validation()) if change else cross_validation(), **options)


def test_bad_input_of_pool():
    with pytest.raises(ValueError, match="`method` must be one of 'random', 'rubin'"):
        pool_folds(cross_validation(), method="fixed")
    with pytest.raises(ValueError, match="`scale` must be one of None, 'logit', 'log', 'identity'"):
        pool_folds(cross_validation(), scale="probit")
    with pytest.raises(ValueError, match=r"no standard errors.* Make it with ci=0\.95"):
        pm.pool(pm.classification_report(patients(), "new", "y", by="centre", metrics="auc"), across="centre")


def test_bad_options_of_compare_folds():
    for folds in (1, 2.5, True, "fold"):
        with pytest.raises(ValueError, match=r"`folds` must be an integer.*k of k-fold"):
            compare(cross_validation(), folds=folds)
    with pytest.raises(TypeError, match="`versus` takes the name"):
        compare(cross_validation(), versus=["old"])
    with pytest.raises(ValueError, match="`across` cannot be"):
        compare(cross_validation(), across="model")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.remove(model="old"), r"no model 'old'. Choose from \['new', 'simple'\]"),
        (
            lambda t: t.remove(model="old", repeat=1, fold=2),
            r"folds differ.*not all of them have .* = 1 & 2\.",
        ),
        (lambda t: t.remove(model="new", repeat=1, fold=2), r"folds differ.*new, old, simple.* = 1 & 2\."),
        (lambda t: t.with_columns(pl.col("repeat") + 9 * pl.col("model").eq("old")), "folds differ"),
        (lambda t: t.with_columns(pl.col("n") + pl.col("model").eq("old")), "numbers of rows differ"),
    ],
)
def test_models_that_cannot_be_paired(change, message, lazy):
    table = change(cross_validation())
    with pytest.raises(pl.exceptions.InvalidOperationError if lazy else ValueError, match=message):
        compare(table.lazy() if lazy else table).lazy().collect()
