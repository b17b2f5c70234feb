"""The data that the checklist runs on: many small, awkward groups in one frame.

Planning a metric costs more than running it, so Hypothesis draws all its groups first and one query scores
them together. A failure reports the smallest group that is wrong.
"""

import functools

import numpy as np
import polars as pl
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

CLASSES = ["cat", "ant", "bee"]
TIMES = [1, 2.5, 4]

SCHEMA = {
    "y": pl.Int64,
    "label": pl.Int64,
    "word": pl.String,
    "said_word": pl.String,
    "kind": pl.String,
    "said_kind": pl.String,
    "p": pl.Float64,
    "q": pl.Float64,
    "interior": pl.Float64,
    "score": pl.Float64,
    "points": pl.Int64,
    "ps": pl.List(pl.Float64),
    "qs": pl.List(pl.Float64),
    "ends": pl.List(pl.Float64),
    "draws": pl.List(pl.Float64),
    "change": pl.Float64,
    "forecast": pl.Float64,
    "visits": pl.Int64,
    "cost": pl.Float64,
    "rate": pl.Float64,
    "time": pl.Float64,
    "entry": pl.Float64,
    "exit": pl.Float64,
    "event": pl.Int64,
    "code": pl.Int64,
    "sex": pl.String,
    "w": pl.Float64,
    "copies": pl.Int64,
}
NARROW = {
    name: {pl.Int64: pl.Int8, pl.Float64: pl.Float32, pl.String: pl.Categorical}.get(dtype)
    for name, dtype in SCHEMA.items()
} | {
    "ps": pl.Array(pl.Float32, 3),
    "qs": pl.List(pl.Float32),
    "shares": pl.Array(pl.Float32, 3),
    "run": pl.Float32,
    "place": pl.Int8,
    "judged": pl.Boolean,
    "grade": pl.UInt8,
    "verdict": pl.Categorical,
    "ends": pl.Array(pl.Float32, 2),
    "draws": pl.Array(pl.Float32, 4),
    "y": pl.Boolean,
    "event": pl.Boolean,
    "code": pl.UInt8,
    "kind": pl.Enum(CLASSES),
    "time": pl.Float32,
}


def row(code, agrees, p, q, time, kind, said_kind, sex, w, hole=None):
    """Spread a few draws over a column for every kind of input. `hole` names the one that is null."""
    y = int(code > 0)
    label = y if agrees else 1 - y
    values = {
        "y": y,
        "label": label,
        "word": ["well", "ill"][y],
        "said_word": ["well", "ill"][label],
        "kind": CLASSES[kind],
        "said_kind": [*CLASSES, "doe"][kind if agrees else said_kind],
        "p": p,
        "q": q,
        "interior": min(max(p, 0.03), 0.98),
        "score": {0: -np.inf, 1: np.inf, 0.5: 0.0 if agrees else -0.0}.get(p, round(8 * p - 4, 3)),
        "points": round(200 * q) - 100,
        "ps": [p, None if hole == "inside" else q, round(abs(p - q), 3)],
        "qs": [q, 0.25, p],
        "ends": [None, 0.0] if hole == "inside" else sorted([round(5 * p - 2.2, 3), round(6.6 * q, 3)]),
        "draws": [round(10 * p - 5, 3), None if hole == "inside" else q, 0.0, time - 2],
        "change": round(time * 1.1 - 2.2, 3),
        "forecast": round(10 * p - 5, 3),
        "visits": int(time) * 15,
        "cost": time + 0.1,
        "rate": 7 * q + 0.01,
        "time": time,
        "entry": float(int(q * (time + 0.4))),
        "exit": time + 1,
        "event": y,
        "code": code,
        "sex": sex,
        "w": w,
        "copies": int(w + 0.75),
    }
    holes = {"q": ["q", "entry"], "time": ["time", "exit"], "forecast": ["forecast", "ends", "draws"]}.get(
        hole, [hole]
    )
    return values | {name: None for name in holes if name in values}


WEIGHTS = [1.0, 2.0, 0.0, 0.25, 3.0, 0.5]
HOLES = [*(name for name in SCHEMA if name not in ("entry", "exit", "ends", "draws")), "inside"]


@st.composite
def groups(draw):
    steps, end = draw(st.sampled_from([10, 2, 20, 1000])), draw(st.sampled_from([6, 3, 4, 8]))
    probability = st.integers(0, steps).map(lambda k: k / steps)
    rows = st.builds(
        row,
        st.sampled_from([1, 0, 2, 0, 1]),
        st.booleans(),
        probability,
        probability,
        st.integers(0, 7).map(lambda t: float(min(t, end))),
        st.integers(0, 2),
        st.integers(0, 3),
        st.sampled_from(draw(st.sampled_from([["f", "m"], ["f", None], ["f", "m", None]]))),
        st.sampled_from(WEIGHTS),
        st.none() | st.sampled_from(HOLES),
    )
    size = draw(st.sampled_from([1, 2, 3, 4, 5, 6, 8, 10, 14]))
    return draw(st.lists(rows, min_size=size, max_size=size))


def ordinary(size, seed, end=7, holes=True):
    """A group in which every metric is defined."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(size):
        p = int(rng.integers(21)) / 20
        rows.append(
            row(
                int(rng.choice([1, 1, 2])) * (rng.random() < 0.3 + 0.4 * p),
                rng.random() < 0.7,
                p,
                round(rng.random(), 3),
                min(int(rng.integers(15)) / 2, float(end)),
                rng.integers(3),
                rng.integers(4),
                ["f", "m", None][rng.integers(3)],
                WEIGHTS[rng.integers(6)] if holes else 1.5,
                HOLES[rng.integers(len(HOLES))] if holes else None,
            )
        )
    return rows


def stack(drawn):
    rows = [values | {"g": g} for g, group in enumerate(drawn) for values in group]
    ps, qs = pl.col("ps") + 0.125, pl.col("qs") + 0.125
    return pl.DataFrame(rows, schema=SCHEMA | {"g": pl.Int64}).with_columns(
        shares=ps / ps.list.sum(),
        rivals=qs / qs.list.sum(),
        # A query's rows may hold no null.
        run=pl.col("score").fill_null(-np.inf),
        place=pl.col("points").fill_null(0),
        judged=pl.col("y").fill_null(0),
        grade=pl.col("code").fill_null(0),
        gain=pl.col("rate").fill_null(0),
        verdict=pl.col("word").fill_null("well"),
    )


def unusable():
    """A group of nothing but nulls, and one without weight."""
    return [[dict.fromkeys(SCHEMA)] * 2, [values | {"w": 0.0, "copies": 0} for values in ordinary(3, 0)]]


@functools.cache
def awkward():
    drawn = []

    @settings(
        max_examples=100,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(groups())
    def draw(group):
        drawn.append(group)

    draw()
    small = [ordinary(2 + seed % 9, seed, end=3 + seed % 4) for seed in range(27)]
    frame = stack([*drawn, *small, *unusable(), ordinary(40, 1, end=3), ordinary(30, 2), ordinary(90, 3)])
    # Round weights make exact ties between sums of weights. These make rounding errors.
    uneven = pl.Series(np.random.default_rng(0).lognormal(0, 1, frame.height))
    return frame.with_columns(pl.col("w") * pl.when(pl.col("g") % 4 == 1).then(uneven).otherwise(1))


@functools.cache
def few():
    return stack([ordinary(45, 4), ordinary(1, 5), *unusable(), ordinary(20, 6, end=3), ordinary(7, 7)])


@functools.cache
def narrow():
    return pl.concat([awkward().filter(pl.col("g") % 4 == 0), few().with_columns(g=-1 - pl.col("g"))]).cast(
        NARROW
    )


@functools.cache
def clean():
    """One group without nulls or weights of 0."""
    return stack([ordinary(40, 8, holes=False)])


TRAINING = stack([ordinary(50, 9, end=5)])
