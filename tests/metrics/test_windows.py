"""Each overlapping window equals its rows evaluated alone, nulls and exact zeros included.

Polars slides its sums from one window to the next, which leaves a residue of the rows that have left.
"""

import functools

import numpy as np
import polars as pl
import pytest
import samples
from checklist import CASES, PLAIN, agree

PERIOD = 9
# What slides is a sum, so the metrics that stream also run with their intervals and tests.
STREAMING = [each for each in PLAIN if each.declaration.streams and each.declaration.shape]
LINES = CASES + [each.having(**more) for each in STREAMING for more in ({"ci": 0.95}, {"versus": "rival"})]


@functools.cache
def series():
    """Ordinary rows with fractional weights, between stretches that make a sum 0."""
    exact = {"label": "y", "said_word": "word", "said_kind": "kind", "forecast": "change", "points": "visits"}
    stretches = [
        {"y": 0, "word": pl.lit("well"), "event": 0, "code": 0, "kind": pl.lit("cat")},
        {name: pl.col(truth) for name, truth in exact.items()} | {"p": pl.col("y"), "rate": pl.col("cost")},
        {"y": 1, "word": pl.lit("ill"), "event": 1, "code": 1, "forecast": pl.col("change") + 0.5},
        {"change": 0.0, "forecast": 0.0, "visits": 0, "p": 0.0, "label": 0},
        {"w": 0.0},
    ]
    parts = []
    for seed, stretch in enumerate(stretches):
        rows = samples.stack([samples.ordinary(2 * PERIOD + 1, seed, holes=False)])
        rows = rows.with_columns(w=np.random.default_rng(seed).lognormal(0, 1, rows.height))
        parts += [rows.head(PERIOD - 1), rows.tail(PERIOD + 2).with_columns(**stretch).cast(samples.SCHEMA)]
    return pl.concat(parts).with_columns(i=pl.int_range(pl.len()), differs=pl.int_range(pl.len()) % 19 < 8)


def zeros(value):
    """Where a nested result is exactly 0."""
    if isinstance(value, dict | list):
        return [zeros(item) for item in (value.values() if isinstance(value, dict) else value)]
    return value == 0


@pytest.mark.parametrize("each", LINES, ids=str)
def test_overlapping_windows(each):
    turn, own = each.turn, pl.col(each.columns[0])
    frame = series().with_columns(rival=pl.when("differs").then(own.reverse()).otherwise(own))
    metric = each.expr("w" if "weight" in each.parameters and turn % 5 else None).alias("value")
    # A copy of each window's rows, under the index of its last row.
    alone = pl.concat(frame.with_columns(end=pl.col("i") + back) for back in range(PERIOD)).sort("i")
    expected = dict(alone.group_by("end").agg(metric).rows())
    windows = (
        frame.lazy().rolling("i", period=f"{PERIOD}i"),
        frame.lazy().group_by_dynamic("i", every="1i", period=f"{PERIOD}i", closed="right", label="right"),
    )
    # The metrics that do not stream share no sum between windows, so they take turns.
    for kind in (0, 1) if each.declaration.streams else (turn % 2,):
        found = windows[kind].agg(metric).collect(engine=("in-memory", "streaming")[(turn // 2 + kind) % 2])
        assert found.height >= frame.height - PERIOD
        wrong = {
            end: (value, expected[end])
            for end, value in found.rows()
            if not agree(value, expected[end], 1e-7)
            or (each.declaration.streams and zeros(value) != zeros(expected[end]))
        }
        assert wrong == {}
