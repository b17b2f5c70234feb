"""What the driver promises of every interval: clusters, degenerate groups, shapes and users' own metrics."""

import copy
import math
import pickle
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
import samples
from checklist import CASES, PLAIN, agree
from definitions import limits
from scipy import special, stats

import polars_metrics as pm
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.method import METHODS

P, FRAME = pm.col("p").metrics, samples.clean().with_columns(site=pl.int_range(pl.len()) % 6)
SMOOTH = [each for each in PLAIN if each.declaration.shape and each.dtype() == pl.Float64]
ANY = (-float("inf"), float("inf"))


def value(metric, frame=FRAME):
    return frame.select(metric).item()


@pytest.mark.parametrize("each", SMOOTH, ids=str)
def test_an_interval_has_width_or_is_null(each):
    """On awkward groups, and whatever the options, the estimate stays that of the plain call."""
    turn = each.turn
    frame, weight = samples.awkward().with_columns(site=pl.int_range(pl.len()) % 3), "w" if turn % 2 else None
    asked = each.expr(weight, ci=0.95, cluster="site" if turn // 2 % 2 else None)
    found = frame.group_by("g").agg(plain=each.expr(weight), asked=asked).unnest("asked")
    assert agree(found["estimate"].to_list(), found["plain"].to_list(), 1e-7)
    assert not found.select(pl.any_horizontal(pl.col(pl.Float64).is_nan().any())).item()
    assert (found["lower"].is_null() == found["upper"].is_null()).all()
    low, high = each.declaration.bounds
    for _, _, estimate, _, lower, upper in found.drop_nulls("lower").rows():
        assert lower < upper
        assert low <= lower <= estimate <= upper <= high


@pytest.mark.parametrize("each", SMOOTH, ids=str)
def test_a_model_against_itself_and_a_lone_cluster(each):
    frame = FRAME.with_columns(pl.col("change") + 0.05, w="rate")
    itself = value(each.expr("w", versus=each.columns[0]), frame)
    assert (itself["estimate"], itself["se"]) == (0, 0)
    if itself["p_value"] is None:
        assert itself["lower"] is None and (
            each.declaration.reads != "decision" or each.method == "prevalence"
        )
    else:
        assert itself["p_value"] == 1 and -itself["lower"] == itself["upper"] > 0
    lone = value(each.expr(ci=0.95, cluster="g"), frame)
    assert lone.pop("estimate") is not None
    assert set(lone.values()) == {None}


def test_a_perfect_score_is_not_certain():
    frame = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.2, 0.3, 0.6, 0.7], "w": [1, 2, 1, 3], "c": [1, 2, 1, 2]})
    for weight, size in ((None, 2), ("w", 1.6)):
        lower = size / (size + stats.norm.ppf(0.975) ** 2)
        for method in (P.auc, P.f1):
            found = value(method("y", weight=weight, ci=0.95), frame)
            assert agree(found, {"estimate": 1, "se": 0, "lower": lower, "upper": 1})
    kish, t = 4**2 / (1**2 + 3**2), stats.t(1).ppf(0.975)
    found = value(P.sensitivity("y", weight="w", cluster="c", ci=0.95), frame)
    assert agree(found, {"estimate": 1, "se": 0, "lower": kish / (kish + t**2), "upper": 1}, 1e-7)


def test_only_events_give_no_interval_for_the_oe_ratio():
    found = value(P.oe_ratio("y", ci=0.95), pl.DataFrame({"y": [1, 1], "p": [0.45, 0.55]}))
    assert found == {"estimate": 2, "se": None, "lower": None, "upper": None}


def test_a_class_in_one_row_or_cluster_gives_no_interval():
    frame = FRAME.with_columns(one=pl.int_range(pl.len()) == 0, few=pl.col("site") == 0)
    for method in (P.auc, P.average_precision, P.balanced_accuracy, P.f1):
        assert value(method("one", weight="w", ci=0.95), frame)["lower"] is None
    for method in (P.auc, P.sensitivity):
        assert value(method("few", cluster="site", ci=0.95), frame)["lower"] is None


def test_an_average_of_equal_classes_rests_on_each():
    lone = FRAME.with_columns(code=pl.when(pl.int_range(pl.len()) == 0).then(2).otherwise("y"))
    in_one_site = FRAME.with_columns(code=pl.when(pl.col("site") == 0).then(2).otherwise("y"))
    for method in (pm.col("ps").metrics.auc, pm.col("ps").metrics.f1):
        for frame, cluster in ((lone, None), (in_one_site, "site")):
            asked = {"classes": [0, 1, 2], "ci": 0.95, "cluster": cluster}
            assert value(method("code", average="macro", **asked), frame)["se"] is None
            assert value(method("code", average="weighted", **asked), frame)["se"] > 0


def test_a_rate_counts_only_the_clusters_in_its_denominator():
    frame = FRAME.with_columns(y=pl.col("y") * (pl.col("site") < 3), w="rate")
    found, w = value(P.sensitivity("y", weight="w", cluster="site", ci=0.9), frame), frame.filter(y=1)["w"]
    sums = (rows.group_by("site").agg(pl.col("w").sum())["w"] for rows in (frame, frame.filter(y=1)))
    units = limits.effective_units(next(sums).to_numpy(), [next(sums).to_numpy()])
    p, t = found["estimate"], stats.t(units - 1).ppf(0.95)
    assert units <= 4
    n = min(p * (1 - p) / (found["se"] ** 2 * 5 / 6 * units / (units - 1)), limits.kish(w.to_numpy()))
    for end in (found["lower"], found["upper"]):
        assert abs(end - p) == pytest.approx(t * math.sqrt(end * (1 - end) / n))


def test_the_logit_interval():
    normal, logit = (value(P.auc("y", ci=0.9, interval=shape)) for shape in ("normal", "logit"))
    auc, se = normal["estimate"], normal["se"]
    ends = special.expit(special.logit(auc) + np.array([-1, 1]) * stats.norm.ppf(0.95) * se / auc / (1 - auc))
    assert agree(list(logit.values()), [auc, se, *ends])
    of_auc, gini = (value(method("y", weight="w", ci=0.9, interval="logit")) for method in (P.auc, P.gini))
    assert agree(gini, {name: 2 * v - (name != "se") for name, v in of_auc.items()})


SITE = pl.col("site")


@pytest.mark.parametrize(
    "cluster",
    [
        SITE.cast(pl.String).cast(pl.Categorical),
        SITE / 7,
        SITE.cast(pl.Decimal(9, 2)),
        SITE.cast(pl.String).cast(pl.Binary),
        date(2020, 1, 1) + pl.duration(days=SITE),
        pl.struct(a=SITE // 2, b=SITE % 2 == 0),
        pl.concat_list(SITE // 2, SITE % 2),
    ],
    ids=range(7),
)
def test_a_cluster_may_have_any_dtype(cluster, engine):
    query = FRAME.lazy().group_by("g").agg(found=P.auc("y", ci=0.95, cluster=cluster))
    assert agree(query.collect(engine=engine)["found"].item(), value(P.auc("y", ci=0.95, cluster="site")))


@pytest.mark.parametrize("wrap", [lambda site: site, lambda site: pl.struct("g", site)])
def test_a_null_cluster_is_an_error_unless_its_row_is_left_out(wrap):
    frame, metric = FRAME.with_columns(pl.when(SITE > 0).then(SITE)), P.f1("y", ci=0.95, cluster=wrap(SITE))
    with pytest.raises(pl.exceptions.InvalidOperationError, match=r"f1: `cluster` .* has a null cluster"):
        value(metric, frame)
    assert value(metric, frame.with_columns(pl.when(SITE > 0).then("y")))["se"] > 0


@pytest.mark.parametrize("method", ["mae", "rmse", "wape"])
def test_models_that_nearly_agree_keep_the_digits_of_their_difference(method):
    metric = getattr(pm.col("rate").metrics, method)
    near, nearer = (
        value(metric("cost", weight="p", versus=pl.col("rate") + gap * pl.col("q")))["se"]
        for gap in (1e-6, 1e-9)
    )
    assert near / nearer == pytest.approx(1000, rel=1e-4)


@pytest.mark.parametrize(
    "asked", [{"ci": 0.9}, {"versus": "q", "weight": "rate"}, {"versus": "q", "cluster": "site"}]
)
def test_users_own_metrics_get_what_the_built_in_ones_do(asked):
    pairs = [
        (P.mean_loss("cost", lambda p, y: p - y, **asked), P.bias("cost", **asked)),
        (
            P.from_confusion("y", lambda tp, fp, fn, tn: tp - fp / 3, bounds=ANY, threshold=0.25, **asked),
            P.net_benefit("y", threshold=0.25, **asked),
        ),
    ]
    for own, built_in in pairs:
        found, expected = value(pickle.loads(pickle.dumps(copy.deepcopy(own)))), value(built_in)
        # The user's function does not state how far one more row would move it.
        same = ("estimate", "se") if own is pairs[1][0] else expected
        assert agree([found[name] for name in same], [expected[name] for name in same], 1e-7)


def test_users_functions_run_at_the_call_and_may_read_other_columns():
    metrics = [P.mean_loss("y", lambda p, y: pl.col("w") * cap).alias(str(cap)) for cap in (1, 2)]  # noqa: B023
    assert FRAME.select(metrics).row(0) == (1.5, 3)


def test_bad_functions_and_losses_are_refused():
    with pytest.raises(ValueError, match="mean_loss: `loss` must be element-wise"):
        P.mean_loss("y", lambda p, y: (p - y).mean())
    with pytest.raises(ValueError, match="from_confusion: `function` must be a function that returns"):
        P.from_confusion("y", lambda *cells: 1)
    for loss, fault in [
        (lambda p, y: pl.when(y > 0).then(p), "a null loss"),
        (lambda p, y: 1 / y, "not finite"),
    ]:
        with pytest.raises(pl.exceptions.InvalidOperationError, match=f"mean_loss: .*{fault}"):
            value(P.mean_loss("y", loss))
    assert (
        value(P.from_confusion("y", lambda tp, fp, fn, tn: tp / (fp - fp), bounds=ANY, ci=0.9))["estimate"]
        is None
    )


def has_textbook(each):
    """Whether unweighted rows get a classical standard error, which the formula's estimator says."""
    call, models = (
        METHODS[each.method].call(each.columns[0], Sampling(), *each.columns[1:], **each.options),
        [],
    )

    def recorded(rows):
        models.append(call.formula(rows))
        return models[0]

    FRAME.lazy().select(replace(call, formula=recorded, key=None).estimate()).collect_schema()
    return models[0].textbook is not None or each.method == "brier_at"  # Its rows choose the method.


@pytest.mark.parametrize("each", [each for each in SMOOTH if not has_textbook(each)], ids=str)
def test_equal_weights_give_the_standard_error_of_none(each):
    frame = FRAME.with_columns(pl.col("change") + 0.05)
    plain, weighted = (value(each.expr(weight, ci=0.95), frame)["se"] for weight in (None, "w"))
    assert plain == pytest.approx(weighted, rel=1e-7)


@pytest.mark.parametrize(
    "each", [each for each in CASES if each.declaration.shape and each.dtype() == pl.Float64], ids=str
)
def test_a_query_whose_every_group_is_undefined(each):
    found = value(each.expr(ci=0.95), FRAME.clear())
    assert found == dict.fromkeys(["estimate", "se", "lower", "upper"])


@pytest.mark.parametrize("each", [each for each in SMOOTH if each.declaration.streams], ids=str)
def test_a_rival_that_is_not_element_wise(each):
    own = pl.col(each.columns[0])
    query = FRAME.lazy().group_by("g").agg(found=each.expr(versus=own.shift()))
    expected = value(each.expr(versus="rival"), FRAME.with_columns(rival=own.shift()))
    assert agree(query.collect(engine="streaming")["found"].item(), expected, 1e-7)


def test_an_outlier_of_no_weight_to_speak_of():
    frame = pl.DataFrame({"p": [1.1, 2.3, 2.8, 4.4, 1e6], "y": [1.0, 2, 3, 4, 5], "w": [1.0, 1, 1, 1, 1e-12]})
    held = P.mse("y", weight="w", ci=0.95, cluster=pl.int_range(pl.len()))
    assert agree(value(P.mse("y", weight="w", ci=0.95), frame)["se"], value(held, frame)["se"])
    frame = frame.with_columns(
        p=pl.col("p").clip(0, 5), y=pl.col("y").replace(5, 1e9), w=pl.col("w").replace(1e-12, 1e-20)
    )
    assert agree(value(P.r2("y", weight="w"), frame), value(P.r2("y", weight="w", ci=0.9), frame)["estimate"])


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("scale", [1e-9, 1e-30, 1e9])
def test_the_error_of_a_function_of_the_cells_follows_its_scale(scale, cluster):
    plain, scaled = (
        value(P.from_confusion("y", lambda tp, *_, c=c: c * tp, bounds=ANY, ci=0.9, cluster=cluster))
        for c in (1, scale)
    )
    assert plain["se"] > 0 and agree({name: number / scale for name, number in scaled.items()}, plain, 1e-7)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_the_error_of_numeric_derivatives_is_not_evidence(cluster):
    perfect = pm.col("y").metrics.from_confusion(
        "y", lambda tp, fp, fn, tn: 1 - tp - tn, bounds=ANY, ci=0.9, weight="rate", cluster=cluster
    )
    prevalence = P.from_confusion("y", lambda tp, fp, fn, tn: tp + fn, versus="q", cluster=cluster)
    assert value(perfect)["se"] == 0 and value(perfect)["upper"] > 0.01
    assert value(prevalence)["se"] == 0 and value(prevalence)["p_value"] == pytest.approx(1)
