"""The frames that the tests of reports share."""

import numpy as np
import polars as pl

import polars_metrics as pm

CLASSES = ["cat", "dog", "eel"]


DELTA = ["versus", "delta", "delta_se", "delta_lower", "delta_upper", "delta_p_value"]


def sample(seed, size=120):
    rng = np.random.default_rng(seed)
    chance = rng.uniform(0.05, 0.95, size)
    y = (rng.random(size) < chance).astype(int)
    columns = {
        "y": y,
        "a": chance,
        "b": rng.uniform(0.05, 0.95, size).round(1),
        "c": rng.uniform(0.05, 0.95, size).round(1).astype(np.float32),
        "early": chance / 2,
        "cost": chance + rng.random(size),
        "time": rng.integers(1, 15, size=size),
        "code": y * rng.integers(1, 3, size=size),
        "w": rng.choice([0, 0.5, 1, 1, 1, 2, 3.7], size),
        "animal": rng.choice(CLASSES, size),
        "guess": rng.choice(CLASSES, size),
        "odds": (rng.multinomial(17, [1 / 3] * 3, size) + 1) / 20,
        "evens": rng.dirichlet([1, 1, 1], size),
    }
    frame = pl.DataFrame(columns).select(
        pl.when(pl.Series(rng.random(size) > 0.04)).then(name) for name in columns
    )
    return frame.with_columns(
        i=np.arange(size),
        late=np.arange(size) >= size / 2,
        fold=pl.Series([[1, None][k] for k in rng.integers(2, size=size)]),
        sex=pl.Series([["f", "m", None][k] for k in rng.integers(3, size=size)]),
        old=rng.random(size) < 0.5,
        ward=rng.integers(12, size=size),
    )


def patients(size=160, seed=0):
    rng = np.random.default_rng(seed)
    chance = rng.uniform(0.05, 0.95, size)
    y = (rng.random(size) < chance).astype(int)
    frame = pl.DataFrame(
        {
            "fold": [[1, None][k] for k in rng.integers(2, size=size)],
            "sex": [["f", "m", None][k] for k in rng.integers(3, size=size)],
            "old": rng.random(size) < 0.5,
            "y": y,
            "a": chance,
            "b": rng.uniform(0.05, 0.95, size).round(2),
            "cost": chance + rng.normal(size=size),
            "time": rng.integers(1, 15, size=size),
            "code": y * rng.integers(1, 3, size=size),
            "w": rng.choice([0, 0.5, 1, 1, 2, 3.7], size),
        }
    )
    holes = [
        pl.when(pl.Series(rng.random(size) > 0.05)).then(name)
        for name in ("y", "a", "b", "cost", "time", "w")
    ]
    return frame.with_columns(holes).with_columns(early=pl.col("a") / 2)


TIMES = [0.3, 0.7, 1.1, 1.5]


def curves(seed=0, size=150):
    """Times tie with the horizons. Follow-up is cut at the last in site 0, and ends before it in site 1."""
    rng = np.random.default_rng(seed)
    rate, site = np.exp(rng.normal(size=size) / 2), rng.integers(3, size=size)
    event, lost = (
        rng.exponential(1.5 / rate),
        np.minimum(rng.exponential(4, size), np.array([1.5, 1.2, 9])[site]),
    )
    curves = {
        name: 1 - np.exp(-np.outer(own / 1.5, TIMES))
        for name, own in (("new", rate), ("old", rng.permutation(rate)))
    }
    frame = pl.DataFrame({"t": np.minimum(event, lost).round(1), "e": event <= lost, "site": site, **curves})
    frame = frame.with_columns(pl.col("old").arr.to_list(), code=pl.col("e") * rng.integers(1, 3, size=size))
    return frame.with_columns(
        *(pl.col("new").arr.get(k).alias(f"new{k}") for k in range(4)),
        *(pl.col("old").list.get(k).alias(f"old{k}") for k in range(4)),
        own=rng.uniform(0.5, 1, size),
        chances=rng.uniform(0.5, 1, (size, 4)),
    )


COLUMNS = {model: {at: f"{model}{k}" for k, at in enumerate(TIMES)} for model in ("new", "old")}


LIMITS = ["difference_lower", "difference_upper", "ratio_lower", "ratio_upper"]


def selections(**groups):
    """Each group is (selected, size)."""
    rows = [(name, k < hits, k % 2) for name, (hits, size) in groups.items() for k in range(size)]
    return pl.DataFrame(rows, schema=["g", "p", "y"], orient="row")


def rates(frame, **options):
    return pm.fairness_table(frame, "p", "y", **{"sensitive": "g", "metrics": "selection_rate"} | options)
