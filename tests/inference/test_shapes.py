"""The small-sample rules, against their definitions on influences from central differences."""

import math

import numpy as np
import polars as pl
import pytest
from checklist import agree
from definitions import limits
from scipy import stats

import polars_metrics as pm

N, LEVEL = 36, 0.9
P, Z = pm.col("p").metrics, stats.norm.ppf(0.95)


def sample():
    rng = np.random.default_rng(0)
    y, (a, b) = np.arange(N) % 4 == 0, rng.normal(size=(2, N))
    columns = {"p": stats.norm.cdf(a + y - 0.5), "q": stats.norm.cdf(b + y - 0.5), "y": y, "one": 1}
    return pl.DataFrame(columns).with_columns(
        t=rng.exponential(size=N), w=rng.lognormal(0, 0.6, N), site=np.sqrt(2 * np.arange(N)).astype(int)
    )


FRAME = sample()
Y, SITE = FRAME["y"].to_numpy(), FRAME["site"].to_numpy()


def value(metric, frame=FRAME):
    return frame.select(metric).item()


def ends(result):
    return {name: result[name] for name in result if name not in ("estimate", "se")}


class Design:
    """Plain rows, or weighted ones in unequal clusters."""

    def __init__(self, clustered):
        self.asked = {"ci": LEVEL} | ({"weight": "w", "cluster": "site"} if clustered else {})
        self.clustered, self.w = clustered, FRAME["w"].to_numpy() if clustered else np.ones(N)

    def summed(self, values):
        return np.bincount(SITE, values) if self.clustered else values

    def influences(self, method, *data):
        steps = 1 + 1e-5 * np.concatenate([np.eye(N), -np.eye(N)])
        copies = pl.concat(FRAME.with_columns(w=self.w * step, g=g) for g, step in enumerate(steps))
        moved = copies.group_by("g").agg(value=method(*data, weight="w")).sort("g")["value"].to_numpy()
        return self.summed((moved[:N] - moved[N:]) / 2e-5)

    def units(self, *classes):
        return limits.effective_units(self.summed(self.w), [self.summed(self.w * each) for each in classes])

    def size(self, *classes):
        return min(limits.kish(self.w * each) for each in classes or [1])

    def df(self, *classes):
        return self.units(*classes) - 1 if self.clustered else math.inf


@pytest.fixture(params=[False, True], ids=["rows", "clusters"])
def design(request):
    return Design(request.param)


@pytest.mark.parametrize(
    ("name", "data", "classes", "low"),
    [
        ("auc", ["y"], [Y, ~Y], 0),
        ("gini", ["y"], [Y, ~Y], -1),
        ("c_index", ["t", "y"], [Y], 0),
        ("brier", ["y"], [], 0),
        ("f1", ["y"], [Y], 0),
        ("mcc", ["y"], [Y, ~Y], -1),
    ],
)
def test_wilsons_formula_on_a_padded_size(design, name, data, classes, low):
    found, u = value(getattr(P, name)(*data, **design.asked)), design.influences(getattr(P, name), *data)
    v, c = (
        limits.variance(found["se"], u, design.units(*classes)),
        limits.critical(LEVEL, design.df(*classes)),
    )
    assert agree(ends(found), limits.padded(found["estimate"], v, design.size(*classes), c, low), 1e-7)


@pytest.mark.parametrize("name", ["mse", "wape"])
def test_one_bound(design, name):
    found, u = value(getattr(P, name)("t", **design.asked)), design.influences(getattr(P, name), "t")
    assert agree(
        ends(found), limits.from_zero(found["estimate"], found["se"], u, design.units(), LEVEL), 1e-7
    )


def test_a_ratio_of_cells_is_symmetric_on_the_log_scale(design):
    found, u = value(P.lr_positive("y", **design.asked)), design.influences(P.lr_positive, "y")
    x = found["estimate"]
    units = design.units(Y, ~Y)
    v = limits.variance(found["se"], u, units) + 2 * (0.5 / design.size(Y, ~Y)) ** 2
    factor = math.exp(limits.critical(LEVEL, limits.degrees(u, units)) * math.sqrt(v) / x)
    assert agree(ends(found), {"lower": x / factor, "upper": x * factor}, 1e-7)


def test_an_upper_bound_mirrors_a_lower_one(design):
    found, u = value(P.r2("t", **design.asked)), design.influences(P.r2, "t")
    far = limits.from_zero(1 - found["estimate"], found["se"], -u, design.units(), LEVEL)
    assert agree([found["lower"], found["upper"]], [1 - far["upper"], 1 - far["lower"]], 1e-7)


def test_the_limits_of_a_root_are_roots(design):
    mse, rmse = (ends(value(method("t", **design.asked))) for method in (P.mse, P.rmse))
    assert agree(rmse, {name: math.sqrt(end) for name, end in mse.items()})


def test_a_mean_with_two_bounds_or_none(design):
    found, u = value(P.mean(**design.asked)), design.influences(P.mean)
    x, margin = found["estimate"], limits.margin(found["se"], u, design.units(), LEVEL)
    assert agree(ends(found), {"lower": x - margin, "upper": x + margin}, 1e-7)
    assert agree(ends(value(P.mean(bounds=(0, 1), **design.asked))), limits.logit(x, margin), 1e-7)


@pytest.mark.parametrize(
    ("name", "classes", "step"),
    [("auc", [Y, ~Y], 0), ("brier", [], 0), ("accuracy", [], 1), ("sensitivity", [Y], 1), ("f1", [Y], 0.5)],
)
def test_a_difference(design, name, classes, step):
    found = value(getattr(P, name)("y", versus="q", **design.asked))
    u = np.subtract(*(design.influences(getattr(pm.col(model).metrics, name), "y") for model in "pq"))
    units = design.units(*classes)
    v = limits.variance(found["se"], u, units) + 2 * (step / design.size(*classes)) ** 2
    df = design.df(*classes) if step else limits.degrees(u, units)
    assert agree(ends(found), limits.paired(found["estimate"], v, df, LEVEL), 1e-7)


@pytest.mark.parametrize(
    "name", ["mse", "rmse", "bias", "log_loss", "brier", "f1", "lr_negative", "oe_ratio"]
)
@pytest.mark.parametrize("versus", [None, "q"])
def test_a_weight_of_one_changes_nothing(name, versus):
    plain, weighted = (value(getattr(P, name)("y", ci=LEVEL, versus=versus, weight=w)) for w in (None, "one"))
    assert agree(weighted, plain)


def test_the_brier_score_at_a_time_is_that_of_an_event_by_then():
    asked = {"ci": LEVEL, "weight": "w"}
    at_a_time = value(P.brier_at("t", "y", at=1, predicts="risk", **asked))
    assert agree(at_a_time, value(P.brier(pm.event_by("t", "y", at=1), **asked)))


@pytest.mark.parametrize("asked", [{}, {"weight": "w"}, {"cluster": "site"}, {"versus": "b"}], ids=str)
@pytest.mark.parametrize("cut", [0.5, -1])
def test_a_mean_of_zeros_and_ones_has_the_limits_of_a_boolean(asked, cut):
    flags = FRAME.with_columns(a=pl.col("p") > cut, b=pl.col("q") > cut)
    metric = pm.col("a").metrics.mean(ci=LEVEL, **asked)
    for dtype in (pl.Int8, pl.Float64):
        assert agree(ends(value(metric, flags.cast({"a": dtype, "b": dtype}))), ends(value(metric, flags)))


@pytest.mark.parametrize("weight", [None, "w", pm.frequency(pl.col("site") + 1)], ids=["none", "w", "n"])
@pytest.mark.parametrize("shift", [1e2, 1e4, 1e9])
def test_a_mean_far_from_zero_keeps_its_width(weight, shift):
    near, far = (value((pl.col("t") + by).metrics.mean(ci=LEVEL, weight=weight)) for by in (0, shift))
    widths = [each["upper"] - each["lower"] for each in (near, far)]
    assert widths[1] == pytest.approx(widths[0], rel=1e-5 if weight is None or shift < 300 else 0.05)


def test_no_event_and_no_miss_still_give_limits():
    frame, unseen = pl.DataFrame({"p": [0.1] * 50, "y": False}), Z * Z / (50 + Z * Z)
    assert agree(
        value(P.oe_ratio("y", ci=LEVEL), frame),
        {"estimate": 0, "se": None, "lower": 0, "upper": unseen / 0.1},
    )
    censored = P.oe_ratio_at(pl.col("p") * 0 + 2, "y", at=1, predicts="risk", ci=LEVEL)
    assert agree(value(censored, frame)["upper"], unseen / 0.1)
    assert value(P.log_loss("y", ci=LEVEL), frame)["upper"] > -math.log(0.9) + unseen
    found = value(
        P.lr_negative("y", threshold=0.0001, ci=LEVEL), FRAME.with_columns(p=pl.col("p") * (Y | (SITE > 4)))
    )
    assert (found["estimate"], found["lower"]) == (0, 0) and found["upper"] > 0.2


@pytest.mark.parametrize("name", ["accuracy", "ppv", "f1", "mcc", "lr_positive", "balanced_accuracy"])
def test_classifiers_that_always_agree_may_still_differ(name):
    found = value(getattr(P, name)("y", versus="p"))
    assert (found["estimate"], found["se"], found["p_value"]) == (0, 0, 1)
    assert -found["lower"] == found["upper"] > 0.05


def test_large_samples_have_the_classical_limits():
    for name in ("auc", "brier", "mse", "r2", "f1", "oe_ratio"):
        for versus in (None, "q"):
            found = value(
                getattr(P, name)("y", ci=LEVEL, versus=versus, weight=pm.frequency(pl.col("one") * 10**6))
            )
            margins = [found["estimate"] - found["lower"], found["upper"] - found["estimate"]]
            assert margins == pytest.approx([Z * found["se"]] * 2, rel=2e-3)
