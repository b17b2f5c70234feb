"""Subgroups compared on their rows: correlations, intervals and tests."""

import math
from functools import partial

import numpy as np
import polars as pl
import pytest
from checklist import agree, assert_same_numbers
from scipy import optimize, stats

import polars_metrics as pm

LIMITS = ["difference_lower", "difference_upper", "ratio_lower", "ratio_upper"]
P_VALUE, ADJUSTED = TESTS = ["difference_p_value", "difference_p_adjusted"]
BY_FOUR = pm.event_by("t", "y", at=4)


def sample(size=60, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.beta(2, 2, size)
    columns = {
        "p": p,
        "y": 1 * (rng.random(size) < p),
        "t": rng.integers(1, 6, size),
        "amount": p + rng.random(size),
    }
    keys = {"g": rng.choice(list("aab"), size), "site": rng.integers(6, size=size), "id": range(size)}
    return pl.DataFrame(columns | keys | {"w": rng.lognormal(0, 0.4, size), "n": rng.integers(4, size=size)})


def correlation(frame, metric, unit, other):
    """From central differences of each unit's weights."""
    moves = frame.select(moved=pl.col(unit).unique()).join(pl.DataFrame({"by": [-1e-5, 1e-5]}), how="cross")
    rows = pl.concat([frame, frame.with_columns(g=pl.lit("overall"))]).join(moves, how="cross")
    weight = pl.col("w") * (1 + pl.col("by") * (pl.col(unit) == pl.col("moved")))
    values = rows.group_by("g", "moved", "by").agg(value=metric(weight=weight)).sort("g", "moved", "by")
    a, b = (np.diff(values.filter(g=group)["value"])[::2] for group in ("b", other))
    return a @ b / math.sqrt((a @ a) * (b @ b))


def mover(own, other, r):
    (a, a_low, a_high), (b, b_low, b_high) = own, other

    def limit(q, sign, x, y):
        return a - q * b + sign * math.sqrt(x * x + q * q * y * y - 2 * r * x * q * y)

    lower, upper = (
        partial(limit, sign=-1, x=a - a_low, y=b_high - b),
        partial(limit, sign=1, x=a_high - a, y=b - b_low),
    )
    ratio = min(a_low, b_low) > 0 and [optimize.brentq(lower, 0, a / b), optimize.brentq(upper, a / b, 1e6)]
    return [lower(1), upper(1), *(ratio or [])]


TASKS = {
    "binary": (pm.classification_report, ("y",), ["ppv", "mcc", "brier", "oe_ratio", "gini"]),
    "censored": (pm.classification_report, (BY_FOUR,), ["sensitivity", "auc"]),
    "amount": (pm.regression_report, ("amount",), ["rmse", "wape", "r2"]),
    "time": (
        lambda frame, p, *truth, **more: pm.survival_report(frame, *truth, risk=p, **more),
        ("t", "y"),
        ["c_index"],
    ),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("other", "cluster"), [("overall", None), ("a", "site")])
def test_intervals_allow_for_shared_rows_and_clusters(task, other, cluster):
    (report, truth, metrics), frame = TASKS[task], sample()
    reference = other if other == "overall" else {"g": other}
    options = {"subgroups": "g", "weight": "w", "cluster": cluster, "ci": 0.8, "reference": reference}
    table = report(frame, "p", *truth, metrics=metrics, **options)
    for name in metrics:
        r = correlation(frame, partial(getattr(pm.Metrics("p"), name), *truth), cluster or "id", other)
        own, base = (table.filter(metric=name, group=group) for group in ("b", other))
        wanted = mover(*(row.select("estimate", "lower", "upper").row(0) for row in (own, base)), r)
        assert abs(r) > 1e-3
        assert agree(list(own.select(LIMITS).row(0)[: len(wanted)]), wanted, 1e-6), name


@pytest.mark.parametrize("options", [{}, {"reference": "overall"}, {"cluster": "site"}], ids=str)
@pytest.mark.parametrize("weight", [None, "w"])
def test_counted_rows_are_tested_as_the_repeated_ones(options, weight):
    frame = sample()
    table = partial(
        pm.fairness_table,
        pred="p",
        y="y",
        sensitive="g",
        metrics=["fpr", "brier", "auc"],
        test="bh",
        **options,
    )
    found = table(frame.lazy(), weight=pm.frequency("n", weight=weight)).collect()
    assert found[P_VALUE].count() >= 3
    assert_same_numbers(found, table(frame[np.repeat(frame["id"], frame["n"])], weight=weight), rel_tol=1e-8)


@pytest.mark.parametrize("reference", [{"g": "a"}, "overall"], ids=str)
def test_unweighted_rates_get_fishers_test_against_the_other_rows(reference):
    frame = sample(200)
    table = pm.fairness_table(
        frame, "p", "y", sensitive="g", threshold=[0.3, 0.5], metrics="fnr", reference=reference, test="holm"
    )
    for threshold, found in table.filter(group="b").select("threshold", P_VALUE).rows():
        cases = frame.filter(y=1).with_columns(missed=pl.col("p") < threshold)
        cells = [[cases.filter(g=g, missed=missed).height for missed in (True, False)] for g in "ba"]
        tails = (stats.fisher_exact(cells, alternative=side).pvalue for side in ("less", "greater"))
        assert found == pytest.approx(min(1, 2 * min(tails)), rel=1e-9)


@pytest.mark.parametrize("reference", ["a", "b"])
def test_the_larger_sides_variance_can_add_five_points_to_a_p_value(reference):
    """Group b varies far less than group a, so its own interval makes every one of these gaps look real."""
    rng = np.random.default_rng(1)
    large, small = rng.uniform(-2, 2, 50), np.linspace(-0.1, 0.1, 6)
    for gap in (0.9, 1.4, 3):
        frame = pl.DataFrame(
            {"p": [*large - large.mean(), *small + gap], "y": 0.0, "g": ["a"] * 50 + ["b"] * 6}
        )
        options = {"subgroups": "g", "metrics": "bias", "reference": {"g": reference}, "ci": 0.95}
        row = (
            pm.regression_report(frame, "p", "y", test="holm", **options)
            .drop_nulls(P_VALUE)
            .row(0, named=True)
        )
        t = stats.t(5)
        own = 2 * t.sf(t.ppf(0.975) * gap / (row["difference_upper"] - row["difference"]))
        floored = 2 * t.sf(gap / math.sqrt(large.var(ddof=1) * (1 / 6 + 1 / 50)))
        assert own < 0.05 and row[P_VALUE] == pytest.approx(min(floored, own + 0.05))


@pytest.mark.parametrize(
    "options", [{}, {"reference": "overall"}, {"cluster": "site", "weight": "w"}], ids=str
)
def test_p_values_agree_with_the_intervals(options):
    g = pl.col("id").clip(0, 900) // 18
    frame = sample(1200).with_columns(g=g, p=pl.when(g % 3 == 0).then((1 - pl.col("p")) ** 2).otherwise("p"))
    metrics = ["auc", "brier", "f1", "log_loss", "oe_ratio"]
    table = pm.classification_report(
        frame, "p", "y", subgroups="g", metrics=metrics, ci=0.95, test="bh", **options
    )
    table = table.drop_nulls(P_VALUE).with_columns(
        apart=pl.col("difference_lower") * pl.col("difference_upper") > 0
    )
    assert table["apart"].sum() > 3
    assert table.filter(pl.col(P_VALUE) < 0.05)["apart"].all()
    assert table.filter("apart")[P_VALUE].max() < 0.1
    assert table.filter("apart", pl.col("metric").is_in(metrics[:3]))[P_VALUE].max() < 0.05


def test_one_high_risk_does_not_make_an_oe_ratio_certain():
    """Group b has one likely event, and so a tiny standard error. Group a expects 0.1 events and has none."""
    frame = pl.DataFrame({"g": ["a"] * 10 + ["b"] * 12, "p": [0.01] * 21 + [0.95], "y": [0] * 21 + [1]})
    frame = frame.with_columns(t=2 - pl.col("y"))
    options = {"subgroups": "g", "test": "holm", "reference": {"g": "a"}}
    for table in (
        pm.classification_report(frame, "p", "y", metrics="oe_ratio", **options),
        pm.classification_report(frame, "p", pm.event_by("t", "y", at=1.5), metrics="oe_ratio", **options),
        pm.survival_report(frame, "t", "y", incidence={1.5: "p"}, metrics="oe_ratio_at", **options),
    ):
        assert table.filter(group="b")[P_VALUE].item() > 0.05


@pytest.mark.parametrize("metric", ["mcc", "cohen_kappa", pm.metric("cohen_kappa", penalty="linear")])
@pytest.mark.parametrize("minority", [0, 1, 3])
def test_agreement_beyond_chance_rests_on_the_rows_outside_the_commonest_class(metric, minority):
    counts = [("a", y, p, 30 if y == p else 10) for y in range(3) for p in range(3)]
    counts += [("b", 1, 1, 40), ("b", 1, 2, 9), ("b", 2, 2, minority)]
    frame = pl.DataFrame(counts, ["g", "y", "p", "n"], orient="row")
    options = {"classes": range(3), "subgroups": "g", "weight": pm.frequency("n"), "test": "holm", "ci": 0.9}
    table = pm.classification_report(frame, "p", "y", metrics=metric, **options)
    b = table.filter(group="b").row(0, named=True)
    assert b["estimate"] is None or (b["upper"] - b["lower"] > 0.7 and b[P_VALUE] > 0.05)


def test_a_variance_of_rounding_errors_gives_no_test():
    frame = sample().with_columns(p=pl.col("amount") + pl.when(g="b").then(2).otherwise(1))
    table = pm.regression_report(frame, "p", "amount", subgroups="g", metrics="mae", test="holm")
    assert table.filter(group="b").select("difference", P_VALUE).row(0) == (pytest.approx(1), None)


def test_groups_that_share_every_cluster_get_the_paired_t_test():
    """The values have short tails, so each side keeps all its degrees of freedom."""
    first = np.linspace(-1, 1, 12)
    second = first.reshape(-1, 2)[:, ::-1].ravel() + 0.15
    frame = pl.DataFrame(
        {"p": [*first, *second], "y": 0.0, "g": ["a"] * 12 + ["b"] * 12, "site": [*range(12)] * 2}
    )
    table = pm.regression_report(frame, "p", "y", subgroups="g", metrics="bias", cluster="site", test="holm")
    assert table.filter(group="b")[P_VALUE].item() == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_weighted_rates_of_0_and_1_are_told_apart():
    frame = pl.DataFrame({"p": [0, 1] * 30, "g": ["a", "b"] * 30, "w": 2.0})
    assert pm.fairness_table(frame, "p", sensitive="g", weight="w", test="holm")[P_VALUE].max() < 1e-6


def test_a_test_adds_two_columns_and_changes_nothing_else():
    frame = sample(120).with_columns(_linear=pl.col("id") % 2, q=pl.col("p") ** 2)
    frame = frame.with_columns(g=pl.when(pl.col("id") < 6).then(pl.lit("tiny")).otherwise("g"))
    metrics = {"ppv": "ppv", "auc": "auc", "ks": "ks", "own": lambda pred, weight: pred.mean()}
    report = partial(
        pm.classification_report,
        frame,
        ["p", "q"],
        "y",
        by="_linear",
        subgroups="g",
        metrics=metrics,
        min_n=5,
        ci=0.9,
    )
    table = report(test="holm")
    assert_same_numbers(table.drop(TESTS), report(reference="largest"))
    assert set(table.drop_nulls(P_VALUE).select("group", "metric").rows()) == {("b", "ppv"), ("b", "auc")}
    assert table[ADJUSTED].equals(table.select(pm.adjust_p(P_VALUE).over("_linear", "model")).to_series())


def test_a_group_of_all_the_rows_has_no_test_and_no_empty_interval():
    frame = sample().with_columns(g=pl.lit("all"))
    table = pm.fairness_table(
        frame, "p", "y", sensitive="g", metrics=["ppv", "auc"], reference="overall", test="holm"
    )
    ppv, auc = table.filter(group="all").select("difference_lower", "difference_upper", P_VALUE).rows()
    assert auc[0] < 0 < auc[1] and auc[2] == 1
    assert ppv[0] < 0 < ppv[1] and ppv[2] is None


def test_an_empty_frame_and_a_report_of_classes():
    frame = sample().with_columns(said=(pl.col("p") * 3).cast(int), kind=pl.col("t") % 3)
    report = partial(
        pm.classification_report,
        pred="said",
        y="kind",
        classes=[0, 1, 2],
        subgroups="g",
        ci=0.9,
        reference="overall",
        test="bh",
    )
    table = report(frame).filter(attribute="g")
    assert table[P_VALUE].is_between(0, 1).sum() == table["difference_lower"].count() == table.height
    assert report(frame.clear())[P_VALUE].count() == 0


@pytest.mark.parametrize("reference", ["largest", "overall"])
def test_averages_over_other_classes_are_not_tested(reference):
    """Each group has the pairs (truth, prediction) of the largest, except those that its name rules out."""
    pairs = [(0, 0), (0, 1), (1, 1), (1, 0), (2, 2), (2, 0), (0, 2), (0, 3)]
    groups = {
        "largest": pairs * 2,
        "alike": pairs,
        "no true 2": [pair for pair in pairs if pair[0] != 2],
        "no predicted 2": [pair for pair in pairs if pair[1] != 2],
        "no 3": pairs[:-1],
    }
    rows = [(name, *pair) for name, own in groups.items() for pair in own * 3]
    frame = pl.DataFrame(rows, ["g", "y", "p"], orient="row")
    untested = {
        "accuracy": set(),
        "balanced_accuracy": {"no true 2"},
        "f1_macro": {"no true 2", "no 3"},
        "f1_weighted": set(),
        "ppv_macro": {"no predicted 2", "no 3"},
        "ppv_weighted": {"no predicted 2", "no 3"},
    }
    table = pm.classification_report(
        frame,
        "p",
        "y",
        classes=range(4),
        subgroups="g",
        metrics=list(untested),
        reference=reference,
        ci=0.9,
        test="bh",
    ).filter(pl.col("group") != "largest", attribute="g")
    got = table.group_by("metric").agg(pl.col("group").filter(pl.col(P_VALUE).is_null()))
    assert {metric: set(names) for metric, names in got.rows()} == untested
    assert table["difference"].null_count() == 0
    assert table["difference_lower"].is_null().equals(table[P_VALUE].is_null())


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_an_average_precision_rests_on_the_predictions_of_each_class(average):
    """Group b predicts class 2 twice, so its test is weak, however many rows it has."""
    counts = [("a", 2, 2, 40), ("a", 0, 2, 2), ("b", 0, 2, 2)]
    counts += [(g, y, p, 300 if y == p else 100) for g in "ab" for y in range(3) for p in range(2)]
    frame = pl.DataFrame(counts, ["g", "y", "p", "n"], orient="row")
    options = {"classes": range(3), "subgroups": "g", "weight": pm.frequency("n"), "test": "holm"}
    table = pm.classification_report(frame, "p", "y", metrics=pm.metric("ppv", average=average), **options)
    assert table.filter(group="b")[P_VALUE].item() > 0.01


@pytest.mark.parametrize(
    "options", [{"reference": "highest", "test": "holm"}, {"test": "sidak"}, {"test": True}]
)
def test_bad_tests_are_refused_at_the_call(options):
    with pytest.raises(ValueError, match=r"`test` (does not go|must be one of)"):
        pm.fairness_table(sample().lazy(), "p", "y", sensitive="g", **options)


@pytest.mark.parametrize("method", ["holm", "bh"])
def test_adjust_p_equals_its_definition(method, engine):
    def definition(p, family):
        ordered = sorted(family)
        m, place = len(ordered), ordered.index(p)
        if method == "holm":
            return min(1, max((m - i) * value for i, value in enumerate(ordered[: place + 1])))
        return min(m / (i + 1) * value for i, value in enumerate(ordered) if i >= place)

    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"family": rng.geometric(0.2, 300), "p": (rng.random(300) ** 4).round(3)})
    frame = frame.with_columns(pl.when(pl.int_range(300) % 7 > 0, pl.col("family") != 5).then("p"))
    families = {key: part["p"].drop_nulls().to_list() for (key,), part in frame.group_by("family")}
    wanted = [None if p is None else definition(p, families[key]) for key, p in frame.rows()]
    found = frame.lazy().select(pm.adjust_p("p", method=method).over("family")).collect(engine=engine)
    assert agree(found["p"].to_list(), wanted)


@pytest.mark.parametrize("bad", [math.nan, -0.1, 1.5])
def test_adjust_p_refuses_what_is_no_p_value(bad):
    with pytest.raises(pl.exceptions.InvalidOperationError, match="adjust_p: `p` has NaN or a value outside"):
        pl.DataFrame({"p": [0.5, bad]}).select(pm.adjust_p("p"))
