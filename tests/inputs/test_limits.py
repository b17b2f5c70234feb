"""Groups past a stated size are refused. The limits are lowered here, since the real ones fill any memory."""

import polars as pl
import pytest

import polars_metrics as pm
from polars_metrics._kernels import dominance, runs

FRAME = pl.LazyFrame({"g": [0, 0, 1, 1, 1], "t": [1, 2, 3, 4, 5], "e": [1, 0, 1, 1, 0], "p": [0.5] * 5})
LISTS = pm.Metrics(pl.concat_arr("p", pl.col("p").alias("q")))


def test_concordance_takes_at_least_a_billion_rows():
    assert dominance.MAX_ROWS >= 10**9


@pytest.mark.parametrize(
    "metric",
    [
        pm.col("p").metrics.c_index("t", "e"),
        pm.col("p").metrics.uno_c("t", "e", ci=0.95),
        pm.col("p").metrics.concordance_counts("t", "e"),
        LISTS.integrated_brier("t", "e", times=[1, 2], predicts="risk"),
        LISTS.integrated_auc("t", "e", times=[1, 2], predicts="risk", ci=0.95),
        LISTS.antolini_c("t", "e", times=[1, 2], predicts="risk"),
        LISTS.auc("e", classes=[0, 1], average="macro"),
    ],
)
def test_a_group_past_the_limit_is_refused(metric, engine, monkeypatch):
    monkeypatch.setattr(dominance, "MAX_ROWS", 3)
    monkeypatch.setattr(runs, "MAX_CELLS", 6)
    assert FRAME.group_by("g").agg(metric).collect(engine=engine).height == 2
    with pytest.raises(pl.exceptions.InvalidOperationError, match="a group has more than 3 rows"):
        FRAME.select(metric).collect(engine=engine)
