"""Fisher's exact test, against SciPy's hypergeometric and its limits."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats

from polars_metrics._kernels import fisher


def p_values(tables, engine="auto"):
    frame = pl.LazyFrame(np.array(tables, float), list("abcd"), orient="row")
    a, b, c, d = map(pl.col, "abcd")
    return frame.select(fisher.p_value(a, a + b, c, c + d)).collect(engine=engine).to_series().to_list()


def exact(a, b, c, d):
    law = stats.hypergeom(a + b + c + d, a + b, a + c)
    return min(1, 2 * law.cdf(a), 2 * law.sf(a - 1)) if a + b and c + d else None


def test_tiny_huge_and_empty_tables_in_one_query(engine):
    rng = np.random.default_rng(0)
    sizes, rates = (10 ** rng.uniform(0, 6, (80, 2))).astype(int), 10 ** rng.uniform(-4, 0, (80, 1))
    hits = rng.binomial(sizes, rates * rng.uniform(0.97, 1, (80, 2)))
    tables = [*itertools.product([0, 1, 4], repeat=4), (60, 0, 0, 60), (30, 1, 16, 900_000)]
    tables += [(a, n - a, c, m - c) for (a, c), (n, m) in zip(hits.tolist(), sizes.tolist(), strict=True)]
    found, wanted = np.array(p_values(tables, engine), float), np.array([exact(*t) for t in tables], float)
    np.testing.assert_allclose(found, wanted, rtol=1e-7)


@pytest.mark.parametrize("quarter", [10**8, 10**11, 10**15])
def test_huge_counts_meet_the_normal_and_the_binomial(quarter):
    sd = quarter**0.5 / 2
    gaps = [round(z * sd) for z in (0.5, 3, 12)]
    tables = [(quarter + gap, quarter - gap, quarter - gap, quarter + gap) for gap in gaps]
    wanted = [2 * stats.norm.sf((gap - 0.5) / sd) for gap in gaps] + [2 * stats.binom.cdf(10, 40, 0.5)]
    assert p_values([*tables, (30, quarter, 10, quarter)]) == pytest.approx(wanted, rel=1e-3, abs=0)


def test_a_null_count_gives_null():
    frame = pl.DataFrame({"a": [None, 1.0], "n": [5.0, None]})
    found = frame.select(fisher.p_value(pl.col("a"), pl.col("n"), pl.col("a"), pl.col("n")))
    assert found.to_series().to_list() == [None, None]
