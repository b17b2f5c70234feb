"""Matched operating points beyond the checklist: their influences, limits and routes, and bad options."""

import numpy as np
import polars as pl
import pytest
from checklist import agree
from definitions import limits
from definitions.clinical import selected
from definitions.survival import horizon

import polars_metrics as pm

P = pm.col("p").metrics
POINTS = {
    "sensitivity_at_specificity": {"specificity": 0.8},
    "specificity_at_sensitivity": {"sensitivity": 0.8},
    "ppv_at_top": {"top": 0.2},
}
every_point = pytest.mark.parametrize("name", POINTS)


def sample(size=60):
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=size), rng.integers(1, 12, size)
    y = (rng.random(size) < 0.8) & (x - time / 4 > -1.5)
    columns = {"p": x.round(1), "q": x + rng.normal(size=size), "y": y, "time": time}
    return pl.DataFrame({**columns, "w": rng.lognormal(0, 0.5, size), "site": np.arange(size) % 9})


def fit(name, frame, model, censored):
    """The estimate and the influences, by central differences of the weights at a fixed threshold."""
    x, y, time, sampled = (frame[column].to_numpy() for column in (model, "y", "time", "w"))
    x = -x if name == "specificity_at_sensitivity" else x

    def weights(w):
        """Those of the hits, of the rows that set the threshold, and of all."""
        case, factor = horizon(time, y, w, 6) if censored else (y, 1)
        hit = ~case if name == "specificity_at_sensitivity" else case
        return w * factor * hit, w if name == "ppv_at_top" else w * factor * ~hit, w * factor

    def totals(w, part):
        hits, setting, every = weights(w)
        base = every @ part if name == "ppv_at_top" else hits.sum()
        return np.array([hits @ part, base, setting @ part / setting.sum()])

    setting = weights(sampled)[1]
    margin = 1.96 * np.sqrt(0.2 * 0.8 / limits.kish(setting))
    part, low, high = (selected(x, setting, share) for share in (0.2, max(0, 0.2 - margin), 0.2 + margin))
    (hits, base, _), rise = totals(sampled, part), totals(sampled, high) - totals(sampled, low)
    slope = (rise[0] - hits / base * rise[1]) / base / rise[2]

    def moved(w):
        hits, base, share = totals(w, part)
        return hits / base - slope * share

    nudges = 1e-6 * np.eye(len(x))
    return hits / base, np.array([moved(sampled * (1 + e)) - moved(sampled * (1 - e)) for e in nudges]) / 2e-6


@every_point
@pytest.mark.parametrize("censored", [False, True])
def test_the_standard_error_allows_for_the_threshold(name, censored):
    frame, y = sample(), pm.event_by("time", "y", at=6) if censored else "y"
    (estimate, u), (other, v) = (fit(name, frame, model, censored) for model in "pq")
    method, options = getattr(P, name), POINTS[name] | {"weight": "w"}
    own, paired = frame.select(
        method(y, ci=0.9, **options), method(y, versus="q", cluster="site", **options)
    ).row(0)
    sums = np.bincount(frame["site"], u - v)
    assert agree([own["estimate"], own["se"]], [estimate, np.sqrt(u @ u * 60 / 59)], 1e-7)
    assert agree([paired["estimate"], paired["se"]], [estimate - other, np.sqrt(sums @ sums * 9 / 8)], 1e-7)


@every_point
def test_plain_weighted_and_counted_rows_get_the_same_limits(name):
    rows = sample(3000).with_columns(pl.col("p").round(0), one=1.0)
    sizes = (1, 2, 3, 5, 8, 13, 30, 3000)
    frame = pl.concat(
        rows.head(size).with_columns(p=p, g=pl.lit(f"{p}{size}")) for size in sizes for p in "pq"
    )

    def result(frame, weight):
        metric = getattr(P, name)("y", ci=0.95, weight=weight, **POINTS[name])
        return frame.group_by("g").agg(metric).sort("g")[name].to_list()

    plain = result(frame, None)
    assert agree(result(frame, "one"), plain)
    assert agree(result(frame.group_by("g", "p", "y").len(), pm.frequency("len")), plain)


def test_limits_with_many_misses_and_with_one():
    def point(misses):
        frame = pl.select(p=-pl.int_range(400), y=(pl.int_range(400) >= misses) & (pl.int_range(400) < 200))
        found = frame.select(P.ppv_at_top("y", top=0.1, ci=0.95)).item()
        wilson = limits.padded(found["estimate"], found["se"] ** 2, 40, limits.critical(0.95, 40))
        return found, wilson

    found, wilson = point(12)
    assert agree([found["lower"], found["upper"]], list(wilson.values()), 1e-6)
    # With a true PPV of 0.997, one sample in nine has a miss among its 40 rows.
    found, wilson = point(1)
    assert agree(found["lower"], wilson["lower"], 1e-6) and wilson["upper"] < 0.997 < found["upper"] < 1


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_step_that_rounding_would_miss(weight):
    """The outcomes alternate, so that each round share ends exactly on a step."""
    frame = pl.select(p=-pl.int_range(200_000), y=pl.int_range(200_000) % 2 == 0, w=0.1)
    found = frame.select(
        P.sensitivity_at_specificity("y", specificity=0.9, weight=weight),
        P.specificity_at_sensitivity("y", sensitivity=0.9, weight=weight),
    )
    assert agree(list(found.row(0)), [0.10001, 0.10001])


def test_each_subgroup_has_its_own_threshold_and_a_scorer_agrees():
    frame = pl.concat(sample().with_columns(pl.col("p") + shift, g=shift) for shift in (0, 9))
    entry = pm.metric("ppv_at_top", top=0.2)
    report = pm.classification_report(frame, "p", "y", subgroups="g", metrics=entry, test="holm")
    expected = pm.score_function("ppv_at_top", top=0.2)(sample()["y"], sample()["p"])
    assert report["estimate"].to_list()[1:] == [expected] * 2
    assert report["difference_p_value"].drop_nulls().to_list() == pytest.approx([1])


@every_point
@pytest.mark.parametrize("share", [0, 1, 90, None])
def test_a_share_lies_between_0_and_1(name, share):
    (option,) = POINTS[name]
    with pytest.raises(ValueError, match=rf"{name}: `{option}` must be a number in \(0, 1\)"):
        getattr(P, name)("y", **{option: share})


def test_values_of_proc():
    """From `coords` of pROC 1.19.1, with `input` as the specificity and then the sensitivity."""
    i = pl.int_range(60)
    y = i % 3 == 0
    frame = pl.select(y=y, p=i * 37 % 61 + 15.5 * y, q=(i * 37 % 61 + 15 * y) // 10)
    models = pm.col("p", "q").metrics
    for level, expected in (
        (0.5, [0.75, 0.728571428571, 0.825, 0.766666666667]),
        (0.83, [0.4, 0.445, 0.4, 0.395]),
    ):
        found = frame.select(
            models.sensitivity_at_specificity("y", specificity=level),
            models.specificity_at_sensitivity("y", sensitivity=level),
        )
        assert agree(list(found.row(0)), expected)
