"""The examples on language models and on forecasts."""

import runpy
from math import comb

import polars as pl
import pytest
from scripts import EXAMPLES, find
from scripts import run as run


def test_compare_language_models(run):
    (means, pairs, passes), _ = run("compare_language_models.py")
    large, small = (find(means, model=name) for name in ("large", "small"))
    better, equal = (find(pairs, pair=name) for name in ("large - small", "tuned - large"))
    assert better["estimate"] == pytest.approx(large["estimate"] - small["estimate"], abs=2e-3)
    assert better["p_holm"] < 0.05 < equal["p_holm"] and equal["lower"] < 0 < equal["upper"]
    assert large["estimate"] == passes[0]["estimate"] < passes[1]["estimate"] < passes[2]["estimate"]


def test_pass_at_k_is_the_unbiased_estimator():
    with pl.Config():
        pass_at = runpy.run_path(str(EXAMPLES / "compare_language_models.py"))["pass_at"]
    attempts = pl.DataFrame([(c, k < c) for c in range(6) for k in range(5)], ["c", "right"], orient="row")
    found = attempts.group_by("c").agg(pass_at(k, pl.col("right")).alias(str(k)) for k in range(1, 7))
    for c, *rates, too_few in found.rows():
        assert rates == pytest.approx([1 - comb(5 - c, k) / comb(5, k) for k in range(1, 6)])
        assert too_few is None


def test_score_forecasts(run):
    (intervals, scores, (overall,), (scaled,)), _ = run("score_forecasts.py")
    flat, walk = (find(intervals, model=name, horizon=4) for name in ("flat", "walk"))
    assert flat["coverage"] < 0.5 and 0.7 < walk["coverage"] < 0.85
    assert flat["width"] < walk["width"] and flat["score"] > walk["score"]
    gaps = [row["walk_crps"] - row["flat_crps"] for row in scores]
    assert gaps[0] == 0 and overall["estimate"] == pytest.approx(sum(gaps) / 4, abs=2e-3)
    assert overall["upper"] < 0 and scaled["upper"] < 0
