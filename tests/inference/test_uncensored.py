"""Censoring weights from the user's own model, against their definition."""

import math

import numpy as np
import polars as pl
import pytest
import samples
from checklist import agree
from definitions import twin
from definitions.survival import horizon

import polars_metrics as pm

AT, TIMES = 3, [1, 2.5, 3]
P, CURVE = pm.col("p").metrics, pm.col("ps").metrics
ONE, MANY = pm.uncensored(own="own", at="chance"), pm.uncensored(own="own", at="chances")
BY_THEN = pm.event_by("time", "code", at=AT, cause=1, censoring=ONE)
METHODS = ["brier_at", "auc_at", "scaled_brier_at", "integrated_brier", "integrated_auc"]


def with_chances(frame):
    """The complete rows, with a null or a 0 wherever no weight is needed."""
    frame = frame.drop_nulls(["p", "ps", "time", "code", "w"]).filter(
        pl.col("w") > 0, pl.col("ps").list.drop_nulls().list.len() == 3
    )
    own, *chances = map(pl.Series, np.random.default_rng(0).uniform(0.2, 1, (4, frame.height)))
    time, unused = pl.col("time"), pl.when(pl.col("p") > 0.5).then(0.0)
    ends_there = (time == time.max().over("g")) & time.cast(pl.Float64).is_in([*map(float, TIMES)])
    chances = [pl.when(time > at).then(c).otherwise(unused) for at, c in zip(TIMES, chances, strict=True)]
    return frame.with_columns(
        own=pl.when((pl.col("code") > 0) & (time <= AT) | ends_there).then(own).otherwise(unused),
        chance=chances[-1],
        chances=pl.when(time > 0).then(pl.concat_list(chances)),
    )


def metric(method, **options):
    options |= {"predicts": "risk", "cause": 1}
    if method.startswith("integrated"):
        return getattr(CURVE, method)("time", "code", times=TIMES, censoring=MANY, **options)
    return getattr(P, method)("time", "code", at=AT, censoring=ONE, **options)


def defined(method, rows, w):
    time, code, own, p, chance = (rows[name].to_numpy() for name in ("time", "code", "own", "p", "chance"))
    if method.startswith("integrated"):
        p, chance = (np.array(rows[name].fill_null([0.0] * 3).to_list(), float) for name in ("ps", "chances"))
    when = {"times": TIMES} if method.startswith("integrated") else {"at": AT}
    return twin(method)(p, time, code, w=w, predicts="risk", chances=(own, chance), **when)


@pytest.mark.parametrize("method", METHODS)
def test_equals_its_definition(method, engine):
    """One engine has weights, and the other whole times, for which rows of one time are otherwise merged."""
    weight, frame = "w", samples.awkward()
    if engine != "streaming":
        weight, frame = None, frame.with_columns(pl.col("time").cast(pl.Int32), w=1.0)
    frame = with_chances(frame)
    query = frame.lazy().group_by("g").agg(metric(method, weight=weight))
    expected = {g: defined(method, rows, rows["w"].to_numpy()) for (g,), rows in frame.group_by("g")}
    assert 10 < sum(value is None for value in expected.values()) < len(expected) - 20
    assert [g for g, value in query.collect(engine=engine).rows() if not agree(value, expected[g])] == []


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("end", [AT, 7])
def test_the_weights_count_as_fixed_in_the_interval(method, end):
    frame = with_chances(samples.stack([samples.ordinary(30, 24, end=end, holes=False)]))
    w, step, m = np.random.default_rng(1).lognormal(0, 0.5, frame.height), 1e-5, frame.height
    up, down = (
        np.array([defined(method, frame, w * (1 + sign * step * row)) for row in np.eye(m)])
        for sign in (1, -1)
    )
    se = np.linalg.norm((up - down) / (2 * step)) * math.sqrt(m / (m - 1))
    found = frame.with_columns(w=w).select(metric(method, weight="w", ci=0.95)).item()
    assert found["se"] == pytest.approx(se, rel=1e-7)


@pytest.mark.parametrize("method", ["auc_at", "integrated_brier", "integrated_auc"])
def test_counted_rows_are_repeated_rows(method):
    frame = with_chances(samples.clean())
    counted = frame.with_columns(n=pl.int_range(pl.len()) % 3)
    repeated = counted[np.repeat(np.arange(frame.height), counted["n"])]
    found = counted.select(metric(method, weight=pm.frequency("n"), ci=0.95)).item()
    assert found["se"] > 0 and agree(found, repeated.select(metric(method, ci=0.95)).item())


def test_a_binary_metric_of_event_by_is_weighted_by_the_chances():
    frame = with_chances(samples.clean())
    time, code, own, chance = (frame[name].to_numpy() for name in ("time", "code", "own", "chance"))
    y, weights = horizon(time, code, None, AT, chances=(own, chance))
    plain = frame.with_columns(y=pl.Series(y), w=weights)

    def metrics(y, **weight):
        return [
            *(
                getattr(P, name)(y, **weight)
                for name in ("ppv", "mcc", "oe_ratio", "ece", "average_precision")
            ),
            P.calibration_slope(y, eps=0.01, **weight),
            P.decision_curve(y, thresholds=[0.2, 0.5], **weight),
            P.equalized_odds(y, pl.col("q") > 0.5, **weight),
        ]

    assert agree(frame.select(metrics(BY_THEN)).to_dicts(), plain.select(metrics("y", weight="w")).to_dicts())
    unweighted = frame.select(P.selection_rate(BY_THEN), P.count(BY_THEN)).row(0)
    assert unweighted == ((frame["p"] >= 0.5).mean(), frame.height)


ROWS = {"time": [1, 2, 3, 4], "code": [1, 0, 0, 0], "p": [0.8, 0.4, 0.3, 0.2], "own": 0.9, "chance": 0.5}
NEEDED = "has a 0 or a null where a weight is needed"


def four_rows(**changes):
    chance = pl.col("chance")
    return pl.DataFrame(ROWS | changes).with_columns(
        ps=pl.concat_arr(["p"] * 3), chances=pl.concat_list(0.5, 0.5, chance)
    )


@pytest.mark.parametrize("method", ["brier_at", "integrated_auc"])
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"own": [0.9, 1.5, 0.9, 0.9]},
            r"own=\)` \(column 'own'\) has a probability outside \[0, 1\]. Give the",
        ),
        (
            {"chance": [-0.5, 0.5, 0.5, 0.5]},
            r"at=\)` \(column 'chances?'\) has a probability outside \[0, 1\]",
        ),
        ({"own": [0.9, math.nan, 0.9, 0.9]}, "has NaN"),
        ({"own": [0.0, 0.9, 0.9, 0.9]}, rf"'own'\) {NEEDED}"),
        ({"own": [None, 0.9, 0.9, 0.9]}, rf"'own'\) {NEEDED}"),
        ({"own": [0.9, 0.9, None, 0.9], "time": [1, 2, 3, 3]}, rf"'own'\) {NEEDED}"),
        ({"chance": [0.5, 0.5, 0.5, 0.0]}, rf"'chances?'\) {NEEDED}"),
        ({"chance": [0.5, 0.5, 0.5, None]}, rf"'chances?'\) {NEEDED}"),
    ],
)
def test_a_bad_chance_is_refused(method, changes, words):
    with pytest.raises(pl.exceptions.InvalidOperationError, match=words):
        four_rows(**changes).select(metric(method))


def test_the_last_rows_of_a_subgroup_need_their_own_chance():
    frame = four_rows(own=[0.9, 0.9, None, 0.9])
    assert frame.select(P.fpr(BY_THEN)).item() == 0
    with pytest.raises(pl.exceptions.InvalidOperationError, match=f"equal_opportunity: .*{NEEDED}"):
        frame.select(P.equal_opportunity(BY_THEN, pl.col("time") < 4))


@pytest.mark.parametrize("method", ["integrated_brier", "integrated_auc"])
def test_chances_of_the_wrong_shape_are_refused(method):
    with pytest.raises(TypeError, match="a List or Array of probabilities"):
        four_rows().with_columns(chances="chance").select(metric(method))
    for wrong, words in (([0.5], "for each of the 3 `times`"), (None, NEEDED)):
        chances = pl.Series([[0.5] * 3] * 3 + [wrong])
        with pytest.raises(pl.exceptions.InvalidOperationError, match=words):
            four_rows().with_columns(chances=chances).select(metric(method))


def test_what_cannot_use_a_model_of_censoring_refuses_it():
    with pytest.raises(ValueError, match=r"uno_c: .*pm.uncensored"):
        P.uno_c("time", "event", censoring=ONE)
    with pytest.raises(ValueError, match=r"brier_at: pm.uncensored does not go with `convention='sksurv'`"):
        metric("brier_at", convention="sksurv")
    with pytest.raises(TypeError, match="takes a column name or a Polars expression"):
        pm.uncensored(own=0.9, at="chance")
