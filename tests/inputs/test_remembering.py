"""A resolved expression is reused only by a call that would have built the same one."""

import polars as pl
import pytest

import polars_metrics as pm
from polars_metrics._inputs.build import remembered

FRAME = pl.DataFrame(
    {"p": [0.2, 0.7, 0.6, 0.9], "q": [0.8, 0.7, 0.1, 0.3], "y": [0, 1, 0, 1], "t": [4, 1, 3, 2]}
)
P = pl.col("p").metrics


def calls():
    classes = [0, 1]
    yield FRAME, P.ppv("y")
    yield FRAME, P.ppv("y", threshold=0.7)
    yield FRAME.cast({"p": pl.Float32}), P.ppv("y", threshold=0.7)
    yield FRAME, P.ppv("y", positive=0)
    yield FRAME, P.ppv("y", threshold=pl.col("q"))
    yield FRAME, P.ppv("y", threshold=1 - pl.col("q"))
    yield FRAME, P.ppv("y", weight=pl.col("t"), ci=0.9)
    yield FRAME, P.ppv("y", weight=pl.col("t"), ci=0.8)
    yield FRAME, P.ppv("y", weight=pm.frequency("t"), ci=0.8)
    yield FRAME, P.precision("y")
    yield FRAME, pl.col("q").alias("p").metrics.ppv("y")
    yield FRAME, pl.col("p", "q").metrics.ppv("y")
    for at in (1, 2):
        yield FRAME, P.ppv(pm.event_by("t", "y", at=at))
    for power in (1, 2):
        yield FRAME, P.mean_loss("y", lambda p, y, power=power: (p - y).abs() ** power)
    lists = FRAME.with_columns(p=pl.concat_arr(1 - pl.col("p"), "p"))
    yield lists, P.brier("y", classes=classes)
    classes.reverse()
    yield lists, P.brier("y", classes=classes)


def test_similar_calls_keep_their_own_results():
    fresh = [(remembered.cache_clear(), frame.select(metric).to_dicts())[1] for frame, metric in calls()]
    for _ in range(2):
        assert [frame.select(metric).to_dicts() for frame, metric in calls()] == fresh
    assert remembered.cache_info().hits >= 15


def test_a_remembered_expression_checks_the_new_rows():
    assert FRAME.select(P.brier("y")).item() == pytest.approx(0.125)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="outside"):
        FRAME.with_columns(pl.col("p") * 100).select(P.brier("y"))
