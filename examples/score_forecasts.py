"""Score two probabilistic forecasts of demand, by horizon and by series.

The demand is simulated: 500 stores of different sizes, each a random walk on the log
scale. Both forecasters start from the last week and draw 100 paths for the next four
from the store's past changes. `walk` adds the changes up, so that its paths spread out.
`flat` uses the spread of one week at every horizon.
"""

import numpy as np
import polars as pl
import polars_metrics as pm

STORES, WEEKS, HORIZON, DRAWS = 500, 104, 4, 100
models = ["walk", "flat"]

pl.Config(float_precision=3)
rng = np.random.default_rng(0)
volatility = rng.uniform(0.03, 0.1, (STORES, 1))
changes = rng.normal(0, volatility, (STORES, WEEKS + HORIZON))
last = rng.lognormal(5, 0.7, STORES).repeat(HORIZON)
demand = last * np.exp(changes[:, WEEKS:].cumsum(axis=1)).ravel()
steps = np.stack([rng.choice(past, (HORIZON, DRAWS)) for past in changes[:, :WEEKS]])
forecasts = pl.DataFrame(
    {
        "store": np.arange(STORES).repeat(HORIZON),
        "horizon": np.tile(np.arange(1, HORIZON + 1), STORES),
        "last": last,
        "demand": demand,
        "walk": last[:, None] * np.exp(steps.cumsum(axis=1)).reshape(-1, DRAWS),
        "flat": last[:, None] * np.exp(steps).reshape(-1, DRAWS),
    }
)


def quantiles(draws: str, levels: list[float]) -> pl.Expr:
    """Some quantiles of each row's draws, as one Array."""
    each = (pl.element().quantile(level, "linear") for level in levels)
    return pl.concat_arr(pl.col(draws).arr.agg(quantile) for quantile in each)


bands = forecasts.with_columns(quantiles(model, [0.1, 0.9]) for model in models)
intervals = pm.regression_report(
    bands,
    models,
    "demand",
    by="horizon",
    metrics={
        "coverage": "coverage",
        "width": "interval_width",
        "score": pm.metric("interval_score", level=0.8),
    },
    ci=0.95,
)
table = intervals.pivot("metric", index=["model", "horizon"], values="estimate")
print("80% prediction intervals")
print(table.sort("model", "horizon"))

LEVELS = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
by_horizon = (
    forecasts.with_columns(seven=quantiles("walk", LEVELS))
    .group_by("horizon")
    .agg(
        pl.col("walk", "flat").metrics.crps("demand"),
        walk_wis=pl.col("seven").metrics.crps("demand", quantiles=LEVELS),
    )
    .sort("horizon")
)
print("CRPS of the draws, and weighted interval score of seven quantiles")
print(by_horizon)

# A store's four horizons miss together, so the store is the cluster.
paired = pl.col("walk").metrics.crps("demand", versus="flat", cluster="store")
overall = forecasts.select(paired).unnest()
print("CRPS, walk minus flat")
print(overall)

# In percent of its last demand, a small store counts as much as a large one.
size = pl.col("last").first()
by_store = forecasts.group_by("store").agg(
    walk=100 * pl.col("walk").metrics.crps("demand") / size,
    flat=100 * pl.col("flat").metrics.crps("demand") / size,
)
scaled = by_store.select(pl.col("walk").metrics.mean(versus="flat")).unnest()
print("CRPS in percent of the last demand, walk minus flat")
print(scaled)
