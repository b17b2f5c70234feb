"""Seeded random draws on Polars Series, without NumPy.

Each draw is a function of the seed and of its own counter. So results do not depend on batches or threads,
and draws with different counters are independent.
"""

from __future__ import annotations

from itertools import count

import polars as pl

from polars_metrics._kernels import stirling

_GAMMA = 0x9E3779B97F4A7C15
_MIXES = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_LEAST_MEAN_FOR_REJECTION = 10
# A round of rejection has a fixed cost, of about this many proposals. So few draws make several each.
_PROPOSALS = 5_000
_MOST_INVERSION_STEPS = 100
_N, _P, _K = pl.col("n"), pl.col("p"), pl.col("k")


def bits(seed: int, counter: pl.Series) -> pl.Series:
    """A random UInt64 for each counter: the outputs of SplitMix64 at those places of its sequence."""
    return with_bits(counter.to_frame("bits").lazy(), seed, pl.col("bits")).collect().to_series()


def with_bits(frame: pl.LazyFrame, seed: int, counter: pl.Expr) -> pl.LazyFrame:
    """The same, as a column `bits`."""
    for shift, factor in _MIXES:
        seed = (seed ^ seed >> shift) * factor % 2**64
    return _mixed(frame, counter.cast(pl.UInt64) * _unsigned(_GAMMA) + _unsigned(seed), "bits")


def binomial(
    trials: pl.Series, chance: pl.Series | float, seed: int, counter: pl.Series | None = None
) -> pl.Series:
    """A binomial draw, as Int64, for each number of `trials` up to 2^53. Its cost does not grow with them.

    `counter` numbers the draws, and by default is their position.
    """
    place = pl.int_range(trials.len(), eager=True)
    given = pl.DataFrame({"place": place, "trials": trials.cast(pl.Int64), "chance": chance})
    # Both methods want the rarer outcome.
    draws = given.select(
        "place",
        n=pl.col("trials").cast(pl.Float64),
        p=pl.min_horizontal("chance", 1 - pl.col("chance")),
        state=bits(seed, place if counter is None else counter),
    )
    large = _N * _P >= _LEAST_MEAN_FOR_REJECTION
    rarer = pl.zeros(trials.len(), pl.Int64, eager=True)
    for method, chosen in ((_by_inversion, draws.remove(large)), (_by_rejection, draws.filter(large))):
        for part in method(chosen) if chosen.height else ():
            rarer.scatter(part["place"], part["k"].cast(pl.Int64))
    return given.select(
        pl.when(pl.col("chance") > 0.5).then(pl.col("trials") - rarer).otherwise(rarer)
    ).to_series()


def _by_inversion(draws: pl.DataFrame) -> list[pl.DataFrame]:
    """Subtract the probabilities of 0, 1, 2, ... from a uniform number until it is used up."""
    mass, left = pl.col("mass"), pl.col("left")
    draws = (
        _with_uniform(draws.lazy(), pl.lit(0), "left")
        .select("place", _N, left, odds=_P / (1 - _P), mass=(_N * (-_P).log1p()).exp())
        .collect()
    )
    done = []
    for k in count():
        stops = draws.select((left <= mass) | (_N <= k) | (k == _MOST_INVERSION_STEPS)).to_series()
        done.append(draws.select("place").filter(stops).with_columns(k=k))
        if stops.all():
            break
        draws = draws.filter(~stops).with_columns(left - mass, mass * pl.col("odds") * (_N - k) / (k + 1))
    return done


def _by_rejection(draws: pl.DataFrame) -> list[pl.DataFrame]:
    """Hörmann's transformed rejection (BTRS, 1993), which accepts over 70% of its proposals."""
    sd, a, b, u, v, mode = map(pl.col, ("sd", "a", "b", "u", "v", "mode"))
    draws = (
        draws.with_columns(sd=(_N * _P * (1 - _P)).sqrt(), mode=((_N + 1) * _P).floor())
        .with_columns(b=1.15 + 2.53 * sd)
        .with_columns(a=-0.0873 + 0.0248 * b + 0.01 * _P)
    )
    edge, step = 0.5 - u.abs(), _K - mode
    proposal = ((2 * a / edge + b) * u + _N * _P + 0.5).floor()
    height = (v * (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b)).log()
    # The log of P(k) / P(mode), by Stirling's formula. Written with log1p, it stays accurate at 2^53 trials.
    # Each factorial x! is taken as (x + 1)! / (x + 1), which keeps the logarithms finite at 0.
    log_ratio = (
        step * (_P * (_N - _K + 1) / ((1 - _P) * (_K + 1))).log()
        - mode * (step / (mode + 1)).log1p()
        - (_N - mode) * (-step / (_N - mode + 1)).log1p()
        + (stirling.remainder(mode + 1) + stirling.remainder(_N - mode + 1))
        - (stirling.remainder(_K + 1) + stirling.remainder(_N - _K + 1))
    )
    done, first = [], 0
    while draws.height:
        tries = min(8, max(1, _PROPOSALS // draws.height))
        turns = pl.int_ranges(first, first + tries).alias("turn")
        tried = _with_uniform(draws.lazy().with_columns(turns).explode("turn"), 2 * pl.col("turn"), "u")
        tried = (
            _with_uniform(tried, 2 * pl.col("turn") + 1, "v").with_columns(u - 0.5).with_columns(k=proposal)
        )
        accepted = tried.filter(_K.is_between(0, _N) & (height <= log_ratio)).select("place", _K)
        done.append(accepted.collect(engine="in-memory").filter(pl.col("place").is_first_distinct()))
        draws, first = draws.remove(pl.col("place").is_in(done[-1]["place"].implode())), first + tries
    return done


def _with_uniform(draws: pl.LazyFrame, turn: pl.Expr, name: str) -> pl.LazyFrame:
    """Add the number at place `turn` in each `state`'s own sequence, strictly between 0 and 1."""
    mixed = _mixed(draws, pl.col("state") + turn.cast(pl.UInt64) * _unsigned(_GAMMA), name)
    return mixed.with_columns(((pl.col(name) // 2**12).cast(pl.Float64) + 0.5) * 2.0**-52)


def _mixed(frame: pl.LazyFrame, state: pl.Expr, name: str) -> pl.LazyFrame:
    """Add the output function of SplitMix64."""
    frame, state = frame.with_columns(state.alias(name)), pl.col(name)
    for shift, factor in _MIXES:
        frame = frame.with_columns((state ^ (state // 2**shift)) * _unsigned(factor))
    return frame


def _unsigned(number: int) -> pl.Expr:
    return pl.lit(number, pl.UInt64)
