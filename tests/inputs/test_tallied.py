"""A frame with `tally_count` stands for its repeated rows, with no argument."""

import functools

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import samples
from checklist import PLAIN, agree
from polars.testing import assert_frame_equal

import polars_metrics as pm

P, COUNT = pm.col("p").metrics, "tally_count"


def tallied(size=60, seed=0):
    """Its last row has a count of 0, and a group and a score of its own."""
    rng = np.random.default_rng(seed)
    chance = rng.random(size).round(2)
    columns = {"p": chance, "y": rng.random(size) < chance, "t": rng.integers(1, 9, size)}
    columns |= {"g": rng.choice(["a", "b"], size), "w": rng.lognormal(size=size)}
    frame = pl.DataFrame({**columns, COUNT: rng.integers(1, 30, size)})
    return pl.concat(
        [frame, frame.head(1).with_columns(p=7.0, g=pl.lit("c"), tally_count=pl.lit(0, pl.Int64))]
    )


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame[COUNT])].drop(COUNT)


TALLY, TRAINING = tallied(), tallied(seed=1)
ROWS = repeated(TALLY)


def same(found, wanted):
    assert_frame_equal(*(each.lazy().drop("design", strict=False).collect() for each in (found, wanted)))


@functools.cache
def sample():
    return samples.awkward().filter(g=2).with_columns(tally_count=pl.int_range(pl.len()) % 3)


@pytest.mark.parametrize("each", PLAIN, ids=str)
def test_every_method_reads_the_counts_or_refuses(each):
    if "weight" in each.parameters:
        assert agree(
            sample().select(each.expr()).row(0)[0], repeated(sample()).select(each.expr()).row(0)[0], 1e-6
        )
    else:
        with pytest.raises(TypeError, match="is a tally, and this metric takes no counts"):
            sample().select(each.expr())


def test_in_groups_and_windows_with_sampling_weights_and_computed_predictions(engine):
    items = pl.concat_list("p", "w").list.eval(pl.element() / 2).list.first()
    metrics = [pm.Metrics(items).brier("y", weight="w", ci=0.9), pm.col("p", "w").metrics.auc("y"), P.count()]
    found, wanted = (
        frame.lazy().filter(pl.col("g") != "c").group_by("g").agg(metrics).sort("g").collect(engine=engine)
        for frame in (TALLY, ROWS)
    )
    same(found, wanted)
    same(TALLY.head(-1).select("g", P.count().over("g")).unique().sort("g"), wanted.select("g", "count"))
    assert TALLY.group_by(COUNT).agg(P.count())["count"].sum() == ROWS.height


def test_a_given_frequency_is_used_in_its_place():
    frame, n = TALLY.head(-1).with_columns(n=2), pm.frequency("n")
    assert frame.select(P.count(weight=n)).item() == 120
    metrics = ["mae", pm.metric("mse", weight="w")]
    assert pm.regression_report(frame, "p", "y", metrics=metrics, weight=n)["n"].to_list() == [120, 120]
    assert pm.tally(frame, "p", "y", weight=n)[COUNT].sum() == 120


def test_another_frame_is_not_affected():
    plan = ROWS.lazy().with_columns(n=2, Tally_Count=2).select(P.mae("y")).explain()
    assert "ally_" not in plan and '"_"' not in plan
    lists = pl.DataFrame({"x": [[1.0, 3.0]]})
    assert lists.select(pl.col("x").list.agg(pl.element().metrics.mean())).item() == 2


@pytest.mark.parametrize("weight", [COUNT, pl.col("w") * pl.col(COUNT), cs.ends_with("count")], ids=str)
def test_a_sampling_weight_must_not_read_the_counts(weight):
    for call in (
        lambda: TALLY.select(P.mae("y", weight=weight)),
        lambda: TALLY.select(P.mae("y", weight=pm.frequency("t", weight=weight))),
        lambda: pm.regression_report(TALLY, "p", "y", weight=weight),
        lambda: pm.regression_report(TALLY, "p", "y", metrics=pm.metric("mae", weight=weight)),
        lambda: pm.bootstrap(TALLY, lambda w: P.mae("y", weight=w), weight=weight),
        lambda: pm.find_slices(TALLY, "p", "y", features="g", metric="mae", weight=weight),
        lambda: pm.plot.roc(TALLY, "p", "y", weight=weight),
    ):
        with pytest.raises(TypeError, match="`weight` reads 'tally_count', but a tally counts"):
            call()


def test_the_items_of_a_list_have_no_counts():
    for items in (pl.element(), pl.element() * pl.col("w")):
        with pytest.raises(TypeError, match=r"is a tally.*pl\.element"):
            TALLY.select(pl.concat_list("p", "w").list.agg(pm.Metrics(items).mean()))


@pytest.mark.parametrize("count", [None, -1, 0.5, "1"])
def test_a_bad_count_is_refused(count):
    with pytest.raises((TypeError, pl.exceptions.InvalidOperationError), match=r"tally_count.*count"):
        TALLY.with_columns(tally_count=pl.lit(count)).select(P.mae("y"))


def test_reports():
    own = {
        "own": lambda pred, w: pm.Metrics(pred).mean(weight=w),
        "bare": lambda pred, _: pm.Metrics(pred).mean(),
    }
    for report in (
        lambda rows: pm.fairness_table(
            rows.lazy(), "p", "y", sensitive="g", metrics=["auc", "fpr"], test="holm"
        ),
        lambda rows: pm.classification_report(
            rows, "p", "y", metrics="ppv", threshold=[0.2, 0.6], weight="w"
        ),
        lambda rows: pm.regression_report(rows, "p", "y", by="g", metrics=own),
    ):
        same(report(TALLY), report(ROWS))
    with pytest.raises(TypeError, match="is a tally, and 'plain' ignores its counts"):
        pm.regression_report(TALLY, "p", "y", metrics={"plain": lambda pred, _: pred.mean()})


@pytest.mark.parametrize(
    ("frame", "training"), [(TALLY, TRAINING), (TALLY, repeated(TRAINING)), (ROWS, TRAINING)]
)
def test_a_censoring_frame_has_its_own_counts(frame, training):
    wanted = ROWS.select(P.brier(pm.event_by("t", "y", at=5, censoring=repeated(TRAINING)))).item()
    outcome = pm.event_by("t", "y", at=5, censoring=training)
    found = [
        frame.select(P.brier(outcome)).item(),
        pm.classification_report(frame, "p", outcome, metrics="brier")["estimate"].item(),
        pm.bootstrap(frame, lambda w: P.brier(outcome, weight=w), replicates=5)["estimate"].item(),
    ]
    assert found == pytest.approx([wanted] * 3)


def test_the_bootstrap_and_the_search_draw_from_the_copies():
    named, n = TALLY.rename({COUNT: "n"}), pm.frequency("n")
    for run in (
        lambda rows, **given: pm.bootstrap(rows, lambda w: P.mae("y", weight=w), replicates=50, **given),
        lambda rows, **given: pm.find_slices(rows, "p", "y", features="g", metric="mae", min_n=20, **given),
    ):
        same(run(TALLY), run(named, weight=n))


def test_the_counts_are_no_feature_to_search():
    found = [
        pm.find_slices(TALLY, "p", "y", features=features, metric="mae", min_n=20)
        for features in (cs.integer(), "t")
    ]
    same(*found)


@pytest.mark.parametrize(
    "name",
    ["roc", "precision_recall", "calibration", "decision", "risk_distribution", "gains", "confusion_matrix"],
)
def test_charts(name):
    found, wanted = (
        getattr(pm.plot, name)(frame, "p", "y", by="g").to_dict()["datasets"] for frame in (TALLY, ROWS)
    )
    for rows, others in zip(found.values(), wanted.values(), strict=True):
        same(*(pl.DataFrame(each, infer_schema_length=None) for each in (rows, others)))


def test_a_selector_does_not_take_the_count_for_a_model_or_a_subgroup():
    frame = tallied().select("p", "y", "g", COUNT)
    report = pm.classification_report(frame, cs.numeric(), "y", subgroups=pl.exclude("p", "y"), metrics="auc")
    assert set(report["model"]) == {"p"} and set(report["attribute"]) == {"overall", "g"}
    assert pm.tally(frame, cs.numeric(), "y").columns == ["y", "p", COUNT]
