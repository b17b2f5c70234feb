"""The metrics of predicted survival curves, beyond the checklist."""

import functools

import numpy as np
import polars as pl
import pytest
from checklist import agree, case
from lifelines.datasets import load_gbsg2
from sksurv.ensemble import RandomSurvivalForest
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv

import polars_metrics as pm

CURVE, FOLLOW_UP = pm.col("curve").metrics, ("time", "event")
DAYS = [200, 365, 730, 1095, 1460, 1825]


@functools.cache
def forest():
    """A forest's curves for half of the women of the GBSG2 trial, fitted to the other half."""
    women = load_gbsg2()
    features = women[["age", "tsize", "pnodes", "progrec"]].to_numpy(float)
    outcome = Surv.from_arrays(women["cens"] == 1, women["time"])
    model = RandomSurvivalForest(10, min_samples_leaf=15, random_state=0).fit(features[::2], outcome[::2])
    steps = np.searchsorted(model.unique_times_, DAYS, "right") - 1
    curve = model.predict_survival_function(features[1::2], return_array=True)[:, steps]
    return pl.DataFrame(
        {"g": 0, "time": outcome["time"][1::2], "event": outcome["event"][1::2], "curve": curve}
    )


def test_integrated_auc_is_the_mean_auc_of_scikit_survival():
    outcome = Surv.from_arrays(forest()["event"].to_numpy(), forest()["time"].to_numpy())
    _, expected = cumulative_dynamic_auc(outcome, outcome, -forest()["curve"].to_numpy(), DAYS, tied_tol=0)
    metric = CURVE.integrated_auc(*FOLLOW_UP, times=DAYS, predicts="survival", convention="sksurv")
    assert forest().select(metric).item() == pytest.approx(expected, abs=1e-12)


def test_antolini_c_is_harrells_if_no_curves_cross():
    last = pl.col("curve").arr.last()
    parallel = forest().with_columns(curve=pl.concat_arr(last ** (day / 1825) for day in DAYS))
    ours = parallel.select(CURVE.antolini_c(*FOLLOW_UP, times=DAYS, predicts="survival", tau=1500, ci=0.95))
    harrell = parallel.select(last.metrics.c_index(*FOLLOW_UP, predicts="survival", tau=1500, ci=0.95))
    assert agree(ours.item(), harrell.item())


def test_one_time_gives_the_metric_of_one_score():
    """Nobody has an event on day 0, so the mean AUC leaves that time out."""
    score, options = pl.col("curve").arr.get(3), {"predicts": "survival", "ci": 0.95, "weight": "time"}
    antolini, harrell, mean, auc = (
        forest()
        .select(
            pm.Metrics(pl.concat_list(score)).antolini_c(*FOLLOW_UP, times=[1095], **options),
            score.metrics.c_index(*FOLLOW_UP, **options),
            pm.Metrics(pl.concat_list(-score, score)).integrated_auc(*FOLLOW_UP, times=[0, 1095], **options),
            score.metrics.auc_at(*FOLLOW_UP, at=1095, **options),
        )
        .row(0)
    )
    assert agree(antolini, harrell) and agree([mean["estimate"], mean["se"]], [auc["estimate"], auc["se"]])
    # The effective number of events includes the censoring weights at one time, but not over several.
    assert agree(mean, auc, 1e-4)


@pytest.mark.parametrize("method", ["integrated_auc", "integrated_brier"])
def test_an_integral_needs_two_times(method):
    with pytest.raises(ValueError, match="`times` must hold from 2"):
        getattr(CURVE, method)(*FOLLOW_UP, times=[1], predicts="risk")


@pytest.mark.parametrize("method", ["antolini_c", "integrated_auc", "integrated_brier"])
def test_large_tiny_and_empty_groups_in_one_query(method, engine):
    """Many of the 40 times have no event, and the large group's scores are distinct."""
    rng, sizes, times = np.random.default_rng(0), [400, 1, 2, 5, 3, 60], np.linspace(0.1, 4, 40).tolist()
    g = np.repeat(np.arange(len(sizes)), sizes)
    frame = pl.DataFrame(
        {
            "g": g,
            "time": rng.exponential(3, len(g)).round(1),
            "event": rng.random(len(g)) < 0.6,
            "curve": np.where(
                g[:, None] == 0, rng.random((len(g), 40)), rng.integers(3, size=(len(g), 40)) / 2
            ),
            "w": rng.lognormal(size=len(g)) * (g != 4),
        }
    ).sample(fraction=1, shuffle=True, seed=0)
    each = case(method, "curve time event", times=times, predicts="risk")
    result = dict(frame.lazy().group_by("g").agg(each.expr("w")).sort("g").collect(engine=engine).rows())
    assert result[0] is not None and result[4] is None
    assert agree(result, each.expected(frame, "w"))


@pytest.mark.parametrize("method", ["antolini_c", "integrated_auc"])
@pytest.mark.parametrize("predicts", ["risk", "survival"])
def test_any_scores_will_do(method, predicts):
    """Integers that Float64 would tie, and infinities."""
    metric = getattr(CURVE, method)(*FOLLOW_UP, times=DAYS, predicts=predicts, ci=0.95)
    ranks = np.unique(forest()["curve"].to_numpy(), return_inverse=True)[1].reshape(-1, len(DAYS))
    ends = np.select([ranks == 0, ranks == ranks.max()], [-np.inf, np.inf], ranks - 7.0)
    for scores in (ranks + 2**62, ends):
        found = forest().with_columns(curve=pl.Series(scores)).select(metric)
        assert agree(found.item(), forest().select(metric).item())


def test_a_time_without_a_new_event_is_left_out_even_past_follow_up():
    frame = pl.DataFrame({"time": [1, 2, 3, 4], "event": [1, 0, 1, 0], "score": [4, 1, 2, 3]})

    def mean(*times):
        curve = pm.Metrics(pl.concat_list(["score"] * len(times)))
        return frame.select(curve.integrated_auc(*FOLLOW_UP, times=times, predicts="risk")).item()

    # The risk rises by 1/4 and then by 3/8. The two AUCs are 1 and 2/5.
    assert mean(0.5, 1, 2, 3, 9) == mean(1, 3) == pytest.approx((1 / 4 + 3 / 8 * 2 / 5) / (5 / 8))
    assert mean(1, 9) is None and mean(0.2, 0.5) is None


@pytest.mark.parametrize("method", ["antolini_c", "integrated_auc"])
def test_a_perfect_model_has_an_interval_of_real_width(method):
    frame = forest().with_columns(curve=pl.concat_arr([pl.col("time") - pl.col("event") / 2] * len(DAYS)))
    metric = getattr(CURVE, method)(*FOLLOW_UP, times=DAYS, predicts="survival", weight="time", ci=0.95)
    found = frame.select(metric).item()
    assert 0.9 < found.pop("lower") < 0.99 and agree(found, {"estimate": 1, "se": 0, "upper": 1})


@pytest.mark.parametrize("method", ["antolini_c", "integrated_auc", "integrated_brier"])
def test_bad_input_names_the_cure(method):
    call = functools.partial(getattr(CURVE, method), *FOLLOW_UP)
    with pytest.raises(ValueError, match="`times` must be strictly increasing"):
        call(times=DAYS[::-1], predicts="risk")
    with pytest.raises(TypeError, match="Give `predicts='survival'`"):
        call(times=DAYS)
    short, cure = call(times=DAYS[1:], predicts="risk"), "for each of the 5 `times`"
    with pytest.raises(TypeError, match=cure):
        forest().select(short)
    with pytest.raises(pl.exceptions.InvalidOperationError, match=cure):
        forest().with_columns(pl.col("curve").arr.to_list()).select(short)


def test_a_concordance_of_one_score_points_to_those_of_curves():
    with pytest.raises(TypeError, match="For whole curves, use antolini_c"):
        forest().select(CURVE.c_index(*FOLLOW_UP))


def test_times_that_round_to_one_are_refused():
    frame = pl.DataFrame({"t": pl.Series([1, 2, 3], dtype=pl.Float32), "e": [1, 1, 0], "c": [[0.1, 0.2]] * 3})
    metric = pl.col("c").metrics.integrated_brier("t", "e", times=[2, 2 + 1e-9], predicts="risk")
    with pytest.raises(ValueError, match=r"all `times` are equal .* cast that column to Float64"):
        frame.select(metric)
