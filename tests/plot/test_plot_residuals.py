"""The truth and the error of a regression, against its prediction."""

import numpy as np
import polars as pl
import pytest
from charts import DF, close, line, marks, sample, texts
from polars.testing import assert_frame_equal

import polars_metrics as pm

MEANS = "Mean of a bin"


def test_each_bin_has_the_means_and_the_bias_of_its_rows():
    frame = DF.with_columns(c=pl.row_index() % 20, b=pl.when(pl.row_index() >= 4).then("b"))
    truth, error = pm.plot.residuals(frame, ["b", "a"], "t", bins=2, by="g", ci=0.9, cluster="c").hconcat
    rows = frame.drop_nulls().filter(g="v").sort("a")
    top = rows.tail(rows.height // 2)
    assert (line(truth, MEANS, "a, g: v")["x"][1], line(truth, MEANS, "a, g: v")["y"][1]) == close(
        (top["a"].mean(), top["t"].mean())
    )
    bias = top.select(pm.col("a").metrics.bias("t", ci=0.9, cluster="c")).item()
    drawn = [line(error, MEANS, "a, g: v")[name][1] for name in ("y", "lower", "upper")]
    assert drawn == close([bias[name] for name in ("estimate", "lower", "upper")])
    assert {"Prediction", "Truth", "90% confidence interval", "Design: clustered by c"} <= set(texts(truth))


def test_a_few_rows_are_a_dot_each_also_far_from_zero():
    frame = pl.DataFrame({"p": [1e9 + 1, 1e9 + 2, 1e9 + 5], "y": [1e9, 1e9 + 3, 1e9 + 4]})
    drawn = line(pm.plot.residuals(frame, "p", "y").hconcat[1], MEANS, "p")
    assert (drawn["dot_x"], drawn["dot_y"]) == (frame["p"].to_list(), [1, -1, 1])


def test_counts_and_weights():
    repeated = DF.select(pl.all().gather(pl.row_index().repeat_by("w").explode(empty_as_null=False)))
    ours = pm.plot.residuals(DF.rename({"w": "tally_count"}), "a", "t", weight="b", ci=0.95)
    theirs = pm.plot.residuals(repeated, "a", "t", weight="b", ci=0.95)
    assert_frame_equal(ours.hconcat[1].data, theirs.hconcat[1].data, rel_tol=1e-4)
    whole = line(pm.plot.residuals(DF, "a", "t", weight="b", bins=1).hconcat[0], MEANS, "a")
    assert whole["y"] == close([np.average(DF["t"], weights=DF["b"])])


def test_many_rows_give_a_small_chart():
    assert len(pm.plot.residuals(sample(200_000), "a", "b").to_json(indent=None)) < 50_000


def test_groups_that_are_small_or_empty_draw_nothing():
    chart = pm.plot.residuals(DF, "a", "t", by="g", min_n=201, ci=0.95)
    assert not marks(chart, "symbol") and sum("fewer than 201 rows" in text for text in texts(chart)) == 4
    for frame in (DF.clear(), DF.with_columns(a=1, t=1)):
        assert "NaN" not in "".join(texts(pm.plot.residuals(frame, "a", "t")))


def test_bad_input_is_explained():
    with pytest.raises(TypeError, match="wrong dtype"):
        pm.plot.residuals(DF, "g", "t")
    with pytest.raises(pl.exceptions.PolarsError, match="column 't'"):
        pm.plot.residuals(DF.with_columns(t=np.inf), "a", "t")
