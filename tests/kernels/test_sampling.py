"""The seeded draws, against SciPy's distributions."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from polars_metrics._kernels import sampling


def test_the_generator_is_splitmix64():
    """These are its published first outputs from the state 0."""
    assert sampling.bits(0, pl.Series([1, 2])).to_list() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize(
    ("trials", "chance"),
    [(1, 0.5), (7, 0.9), (19, 0.5), (20, 0.5), (101, 0.1), (1000, 0.97), (10**12, 3e-12), (10**12, 2e-11)],
)
def test_binomial_draws_have_the_exact_distribution(trials, chance):
    size, law = 100_000, stats.binom(trials, chance)
    drawn = sampling.binomial(pl.repeat(trials, size, eager=True), chance, 1).to_numpy()
    edges = np.arange(law.ppf(1e-4), law.ppf(1 - 1e-4))
    found = np.bincount(np.searchsorted(edges, drawn), minlength=len(edges) + 1)
    assert stats.chisquare(found, size * np.diff([0, *law.cdf(edges), 1])).pvalue > 0.001


@pytest.mark.parametrize(("trials", "chance"), [(10**12, 0.3), (2**53, 0.5)])
def test_huge_numbers_of_trials_give_the_normal_limit(trials, chance):
    drawn = sampling.binomial(pl.repeat(trials, 100_000, eager=True), chance, 2).to_numpy()
    z = (drawn - trials * chance) / np.sqrt(trials * chance * (1 - chance))
    assert stats.kstest(z, "norm").pvalue > 0.001


def test_certain_outcomes_and_no_draws():
    drawn = sampling.binomial(pl.Series([0, 2**53, 2**53, 5]), pl.Series([0.5, 0.0, 1.0, 1.0]), 0)
    assert drawn.to_list() == [0, 0, 2**53, 5]
    assert sampling.binomial(pl.Series([], dtype=pl.Int64), 0.5, 0).is_empty()


def test_a_draw_depends_only_on_its_seed_and_counter():
    trials = pl.Series([3, 50, 10**9] * 20)
    whole = sampling.binomial(trials, 0.5, 7)
    assert sampling.binomial(trials[30:], 0.5, 7, pl.Series(range(30, 60))).to_list() == whole[30:].to_list()
    assert sampling.binomial(trials, 0.5, 8).to_list() != whole.to_list()
