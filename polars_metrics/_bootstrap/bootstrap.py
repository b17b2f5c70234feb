"""The bootstrap."""

from __future__ import annotations

import polars as pl

from polars_metrics._bootstrap.arguments import MetricsOfWeight, Statistic, warn_of_traps
from polars_metrics._bootstrap.draws import Design
from polars_metrics._bootstrap.replicates import collect, evaluate, long, numbers, spread
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import named
from polars_metrics._inputs.frames import Names
from polars_metrics._inputs.lookalikes import refuse_lookalikes
from polars_metrics._inputs.tallied import counted
from polars_metrics._inputs.weights import Weight
from polars_metrics._results.columns import refuse_reserved
from polars_metrics._results.design import design_of, stamp

_BATCH_ROWS = 500_000
_BATCH_REPLICATES = 1_000
_MAX_REPLICATES = 10_000_000


def bootstrap(
    frame: pl.DataFrame | pl.LazyFrame,
    metrics: MetricsOfWeight,
    *,
    by: Names | None = None,
    cluster: Names | None = None,
    strata: Names | None = None,
    weight: Weight | None = None,
    replicates: int = 1000,
    ci: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Percentile intervals for any metrics, your own included.

    Within each group, a replicate draws with replacement as many rows, or whole clusters, as the group has.
    The replicates run in batches, and only their results are kept. The result has the columns
    `by..., metric, estimate, se, lower, upper, ci_level, design, n_valid`. The last counts the replicates
    in which the metric is defined. A Struct gives one row for each field.
    A group of one row, or of one cluster, has no
    interval. If every replicate gives one value, as for a perfect AUC, `se` is 0. An interval that would
    have no width has null ends.

    Parameters
    ----------
    frame
        One row for each prediction. The columns that are needed are read into memory.
    metrics
        A function from a weight expression to one metric expression or several. To compare two models,
        return the difference of their metrics.
    by
        Columns whose groups are each resampled on their own.
    cluster
        Columns, such as a patient's ID, whose rows are drawn together. A cluster that is drawn twice keeps
        its label, so reading these columns in `metrics` or `weight` gives a warning.
    strata
        Columns whose groups keep their number of rows, or of clusters, in every replicate. A cluster must lie
        within one. Give the sensitive columns here when `metrics` has a fairness expression. The method is
        Rao and Wu's, which draws one fewer and scales up the weights, so pass the weight on to each metric.
    weight
        The sampling weights that `metrics` gets. Without them it gets a column of ones. With a
        `pm.frequency`, the copies of the rows are resampled, and `metrics` gets a `pm.frequency` to pass on.
    replicates
        The number of resamples.
    ci
        The confidence level.
    seed
        The same seed, row order and Polars version give the same result.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0, 1] * 20, "p": [0.1, 0.8, 0.4, 0.6, 0.9] * 20})
    >>> result = pm.bootstrap(df, lambda w: pl.col("p").metrics.f1("y", weight=w), replicates=200)
    >>> result.drop("ci_level", "design")
    shape: (1, 6)
    ┌────────┬──────────┬──────────┬──────────┬─────────┬─────────┐
    │ metric ┆ estimate ┆ se       ┆ lower    ┆ upper   ┆ n_valid │
    │ ---    ┆ ---      ┆ ---      ┆ ---      ┆ ---     ┆ ---     │
    │ str    ┆ f64      ┆ f64      ┆ f64      ┆ f64     ┆ i64     │
    ╞════════╪══════════╪══════════╪══════════╪═════════╪═════════╡
    │ f1     ┆ 0.666667 ┆ 0.051258 ┆ 0.559303 ┆ 0.76424 ┆ 200     │
    └────────┴──────────┴──────────┴──────────┴─────────┴─────────┘
    """
    from tqdm.auto import tqdm

    level = options.fraction("ci", ci)
    replicates = options.integer("replicates", replicates, 2, _MAX_REPLICATES)
    seed = options.integer("seed", seed, 0, 2**64 - 1)
    source = frames.lazy(frame)
    schema = source.collect_schema()
    groups, clusters = frames.column_names("by", by, schema), frames.column_names("cluster", cluster, schema)
    layers = frames.column_names("strata", strata, schema)
    refuse_reserved(groups)
    frames.refuse_clashes(groups, ["metric"])
    statistic = Statistic(metrics, counted(weight, schema), schema, groups)
    needed = {*statistic.reads, *clusters, *layers} or schema.names()[:1]
    data = frames.collect(source.select(named(name) for name in schema if name in needed)).rechunk()
    if (copies := statistic.copies(data)) is not None:
        data, copies = data.filter(copies > 0), copies.filter(copies > 0)

    for name in groups:
        refuse_lookalikes("by", name, data[name])
    keys = [named(name) for name in groups]
    original = collect(frames.aggregate(frames.widen(data, schema), keys, statistic.original))
    original = original.sort(keys) if keys else original
    names, estimates = numbers(original.get_columns()[len(keys) :])
    design = Design(data, groups, clusters, layers, copies)
    exprs = statistic.on_replicates(design)
    warn_of_traps(statistic, design, clusters, layers)

    batch = max(1, min(_BATCH_REPLICATES, _BATCH_ROWS // max(1, data.height)))
    draws = []
    with tqdm(total=replicates, desc="bootstrap", unit=" replicates", disable=None, leave=False) as progress:
        for first in range(0, replicates, batch):
            size = min(batch, replicates - first)
            draws.append(evaluate(data, schema, groups, exprs, design.draw(first, size, seed)))
            progress.update(size)

    # A group's only row or cluster is drawn every time, so its replicates say nothing about the spread.
    value, varied = pl.col("value"), pl.col("group").is_in(design.varying_groups.implode())
    defined = value.is_not_null() & (pl.col("n_valid") > 1) & varied
    result = (
        long(estimates, pl.int_range(pl.len(), dtype=pl.UInt32))
        .join(spread(pl.concat(draws), level, data.height), on=["group", "metric"], how="left")
        .sort("group", "metric")
    )
    labels = original.select(key.gather(result["group"]) for key in keys)
    values = result.select(
        pl.lit(pl.Series(names, dtype=pl.String)).gather(pl.col("metric")).alias("metric"),
        value.alias("estimate"),
        pl.when(defined).then(pl.col("se", "lower", "upper").fill_nan(None)),
        **stamp(level, design_of(schema, weight=weight, cluster=clusters, strata=layers)),
        n_valid=pl.col("n_valid").fill_null(0),
    )
    return labels.hstack(values) if keys else values
