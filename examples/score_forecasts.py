"""Score two probabilistic forecasts of demand, by horizon and by series.

The demand is simulated: 200 stores of different sizes, each a random walk on the log scale. Both forecasters
start from the last week and draw 100 paths for the next four from the store's past changes. `walk` adds the
changes up, so that its paths spread out. `flat` uses the spread of one week at every horizon.
"""

import numpy as np
import polars as pl
from output import show

import polars_metrics as pm

STORES, WEEKS, HORIZON, DRAWS = 200, 104, 4, 100

rng = np.random.default_rng(0)
changes = rng.normal(0, rng.uniform(0.03, 0.1, (STORES, 1)), (STORES, WEEKS + HORIZON))
demand = rng.lognormal(5, 0.5, (STORES, 1)) * np.exp(changes.cumsum(axis=1))
last = demand[:, WEEKS - 1]
steps = np.stack([rng.choice(past, (HORIZON, DRAWS)) for past in changes[:, :WEEKS]])
paths = {"walk": steps.cumsum(axis=1), "flat": steps}
forecasts = pl.DataFrame(
    {
        "store": np.arange(STORES).repeat(HORIZON),
        "horizon": np.tile(np.arange(1, HORIZON + 1), STORES),
        "last": last.repeat(HORIZON),
        "demand": demand[:, WEEKS:].ravel(),
        **{name: (last[:, None, None] * np.exp(path)).reshape(-1, DRAWS) for name, path in paths.items()},
    }
)
long = forecasts.unpivot(list(paths), index=["store", "horizon", "demand"], variable_name="model")


def quantiles(levels: list[float]) -> pl.Expr:
    """Some quantiles of each row's draws, as one Array."""
    return pl.concat_arr(
        pl.col("value").arr.agg(pl.element().quantile(level, "linear")).alias(str(level)) for level in levels
    )


band = pm.Metrics(quantiles([0.1, 0.9]))
intervals = (
    long.group_by("model", "horizon")
    .agg(band.coverage("demand", ci=0.95), band.interval_width(), band.interval_score("demand", level=0.8))
    .unnest("coverage")
    .rename({"estimate": "coverage"})
    .drop("se")
    .sort("model", "horizon")
)
show("80% intervals, with 95% limits for their coverage", intervals)

LEVELS = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
scores = (
    long.group_by("model", "horizon")
    .agg(
        crps=pm.col("value").metrics.crps("demand"),
        wis=pm.Metrics(quantiles(LEVELS)).crps("demand", quantiles=LEVELS),
    )
    .sort("horizon", "model")
)
show("CRPS of the draws, and weighted interval score of seven quantiles", scores)

# A store's four horizons miss together, so the store is the cluster.
overall = forecasts.select(pm.col("walk").metrics.crps("demand", versus="flat", cluster="store"))
show("CRPS, walk less flat", overall.unnest("crps_difference"))

# Divided by each store's last demand, a small store counts as much as a large one.
by_store = forecasts.group_by("store").agg(
    (pm.col(name).metrics.crps("demand") / pl.col("last").first()).alias(name) for name in paths
)
scaled = by_store.select(pm.Metrics(100 * pl.col("walk")).mean(versus=100 * pl.col("flat")))
show("CRPS in percent of the last demand, walk less flat", scaled.unnest("mean_difference"))
