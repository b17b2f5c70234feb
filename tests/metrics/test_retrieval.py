"""Metrics of one query: ties, sizes, peers and bad input."""

import math
import re
from itertools import permutations, product

import numpy as np
import polars as pl
import pytest
from checklist import agree
from scipy import stats
from sklearn.metrics import ndcg_score

SCORE = pl.col("score").metrics


def all_five(k):
    return [
        SCORE.ndcg("y", k=k),
        SCORE.precision_at_k("y", k=k),
        SCORE.recall_at_k("y", k=k),
        SCORE.reciprocal_rank("y", k=k),
        SCORE.average_precision_at_k("y", k=k),
    ]


def of_one_order(y, k):
    def gain(values):
        return sum(value / math.log2(rank + 2) for rank, value in enumerate(values[:k]))

    hits = sum(y[:k])
    precisions = [sum(y[:rank]) / rank for rank, hit in enumerate(y[:k], 1) if hit]
    first = 1 / (y.index(1) + 1) if hits else 0
    return [gain(y) / gain(sorted(y)[::-1]), hits / k, hits / sum(y), first, sum(precisions) / sum(y)]


@pytest.mark.parametrize("k", [1, 2, 3, 7])
def test_every_query_of_five_rows_is_the_mean_over_its_orders(k):
    patterns = [np.cumsum([0, *steps]).tolist() for steps in product([0, -1], repeat=4)]
    queries = [(score, y) for score in patterns for y in product([0, 1], repeat=5) if any(y)]
    frame = pl.DataFrame(queries, ["score", "y"], orient="row").with_row_index("query").explode("score", "y")
    found = frame.sample(fraction=1, shuffle=True, seed=k).group_by("query").agg(all_five(k)).sort("query")
    orders = {
        tuple(score): [order for order in permutations(range(5)) if [score[i] for i in order] == score]
        for score in patterns
    }
    expected = [
        np.mean([of_one_order([y[i] for i in order], k) for order in orders[tuple(score)]], axis=0)
        for score, y in queries
    ]
    np.testing.assert_allclose(found.drop("query").to_numpy(), expected, rtol=1e-12)


@pytest.mark.parametrize("k", [None, 1, 10])
def test_ndcg_agrees_with_scikit_learn(k):
    rng = np.random.default_rng(0)
    y = rng.exponential(size=(50, 30)) * (rng.random((50, 30)) < 0.5)
    score = (y + rng.normal(size=y.shape)).round()
    frame = pl.DataFrame({"score": score.ravel(), "y": y.ravel(), "query": np.arange(50).repeat(30)})
    assert agree(frame.group_by("query").agg(SCORE.ndcg("y", k=k))["ndcg"].mean(), ndcg_score(y, score, k=k))


@pytest.mark.parametrize("relevant", [1, 1000, 100_000])
def test_a_huge_tie(relevant):
    n, above, k = 200_000, 3, 500
    y = np.r_[np.zeros(above), np.arange(n) < relevant]
    frame = pl.DataFrame({"score": np.r_[np.ones(above), np.zeros(n)], "y": y})
    misses, hits = np.arange(k - above), (k - above) * relevant / n
    expected = [
        ndcg_score([y], [frame["score"]], k=k),
        hits / k,
        hits / relevant,
        np.sum(stats.nhypergeom(n, n - relevant, 1).pmf(misses) / (above + misses + 1)),
    ]
    assert frame.select(all_five(k)).row(0)[:4] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "score",
    [
        pl.Series([2**63 - 1, 2**63 - 2, 2**63 - 2, 2**63 - 3]),
        pl.Series([math.inf, 0.0, -0.0, -1.0]),
        pl.Series([f"1.{digit:025}" for digit in (3, 2, 2, 1)]).cast(pl.Decimal(38, 25)),
        pl.Series([3, 2, 2, 1], dtype=pl.Float16),
    ],
    ids=lambda score: str(score.dtype),
)
def test_scores_tie_only_when_equal(score):
    frame = pl.DataFrame({"score": score, "y": [False, True, False, True]})
    expected = np.mean([of_one_order(y, 2) for y in ([0, 1, 0, 1], [0, 0, 1, 1])], axis=0)
    assert frame.select(all_five(2)).row(0) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32], ids=str)
def test_a_row_that_was_not_retrieved_has_no_rank_but_is_still_relevant(dtype):
    frame = pl.DataFrame(
        {"score": pl.Series([0.9, 0.5, -math.inf, -math.inf], dtype=dtype), "y": [0, 1, 1, 1]}
    )
    second = 1 / math.log2(3)
    assert frame.select(all_five(10)).row(0) == pytest.approx(
        [second / (1.5 + second), 0.1, 1 / 3, 0.5, 1 / 6]
    )
    assert frame[[0, 2, 3]].select(all_five(10)).row(0) == frame[2:].select(all_five(10)).row(0) == (0,) * 5


def test_a_query_without_a_relevant_row():
    assert pl.DataFrame({"score": [1, 2], "y": 0}).select(all_five(1)).row(0) == (None, 0, None, None, None)


def test_k_beyond_any_query():
    k = 2**63 - 1
    found = pl.DataFrame({"score": [2, 1], "y": [0, 1]}).select(all_five(k)).row(0)
    assert found == pytest.approx([1 / math.log2(3), 1 / k, 1, 0.5, 0.5], rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("metric", "y", "words", "cured"),
    [
        ("ndcg", [2, -1], r"negative gain.*\.clip\(0\)", pl.col("y").clip(0)),
        ("ndcg", [1.7e308, 1e308], "above 1e290. Divide", pl.col("y") / 1e100),
        ("recall_at_k", [2, 0], r"other than 0 and 1, such as 2.*> 0", pl.col("y") > 0),
    ],
)
def test_bad_relevance_and_its_cure(metric, y, words, cured):
    frame, method = pl.DataFrame({"score": [2, 1], "y": y}), getattr(SCORE, metric)
    with pytest.raises(pl.exceptions.PolarsError, match=rf"{metric}: `y` \(column 'y'\) has .*{words}"):
        frame.select(method("y", k=1))
    assert frame.select(method(cured, k=1)).item() == 1


@pytest.mark.parametrize("missing", [None, math.nan])
@pytest.mark.parametrize("column", ["score", "y"])
def test_a_missing_score_or_judgement_is_refused_and_the_cure_works(column, missing, engine):
    whole = pl.DataFrame({"score": [0.9, 0.5, -math.inf], "y": [0.0, 1, 1]})
    frame = whole.with_columns(pl.col(column).replace([0.0, -math.inf], missing))
    for metric in all_five(2):
        with pytest.raises(pl.exceptions.PolarsError, match=f"'{column}'. has (a null|NaN)") as error:
            frame.lazy().select(metric).collect(engine=engine)
        cure = re.search(r"use (\.fill_\S+?\)+)", str(error.value))[1]
        assert frame.with_columns(eval(f"pl.col(column){cure}")).equals(whole)


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64], ids=str)
def test_average_precision_does_not_count_an_item_that_was_not_retrieved_as_found(dtype):
    frame = pl.DataFrame({"score": pl.Series([0.9, -math.inf], dtype=dtype), "y": [0, 1]})
    lists = pl.concat_arr(-pl.col("score"), "score").metrics
    for metric in (
        SCORE.average_precision("y"),
        lists.average_precision("y", classes=[0, 1], average="macro"),
    ):
        with pytest.raises(pl.exceptions.PolarsError, match=r"minus infinity.*average_precision_at_k"):
            frame.select(metric)
    assert frame.select(SCORE.average_precision("y", positive=0)).item() == 1
