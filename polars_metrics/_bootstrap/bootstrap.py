"""The bootstrap."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._bootstrap import distances
from polars_metrics._bootstrap.draws import Design
from polars_metrics._bootstrap.replicates import Resampler
from polars_metrics._bootstrap.statistic import MetricsOfWeight, Statistic
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.build import Term
from polars_metrics._inputs.columns import named
from polars_metrics._inputs.frames import Names
from polars_metrics._inputs.lookalikes import refuse_lookalikes
from polars_metrics._inputs.tallied import counted
from polars_metrics._inputs.weights import Weight
from polars_metrics._results.columns import refuse_reserved
from polars_metrics._results.design import design_of

_MAX_REPLICATES = 10_000_000


def bootstrap(
    frame: frames.AnyFrame,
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
    """Bootstrap intervals for any metrics, your own included.

    Within each group, a replicate draws with replacement as many rows, or whole clusters, as the group has.
    The result has the columns `by..., metric, estimate, se, lower, upper, ci_level, design, n_valid`. The
    last counts the replicates in which the metric is defined. A Struct gives one row for each field.

    The limits are percentiles, widened for few rows or clusters. Those of `ece`, `ici`, `ks`, `psi` and the
    fairness gaps can reach 0, and those of a parity ratio 1. Arithmetic on `ece`, `ici` or a gap is an error.
    A group of one row or cluster has no interval, and an interval that would have no width has null ends.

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
        its label, so `metrics` and `weight` may not read these columns.
    strata
        Columns whose groups keep their number of rows, or of clusters, in every replicate. Each needs two,
        and a cluster must lie within one. The method is Rao and Wu's, which draws one fewer and scales up the
        weights, so pass the weight on to each metric.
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
    >>> result.select("metric", pl.col("estimate", "lower", "upper").round(2), "n_valid").rows()
    [('f1', 0.67, 0.56, 0.75, 200)]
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
    labels, estimates = statistic.on_groups(data)
    design = Design(data, groups, clusters, layers, copies)
    _refuse_traps(statistic, design, clusters, layers)
    if copies is not None and design.draws_copies:
        statistic.refuse_other_counts(data, copies)
    found = distances.among(statistic, data, estimates)
    places: dict[Term | None, list[int]] = {}
    for place, distance in enumerate(found):
        gap = distance.term if distance and distance.term.declaration.task == "fairness" else None
        places.setdefault(gap, []).append(place)

    total = replicates * len(places)
    with tqdm(total=total, desc="bootstrap", unit=" replicates", disable=None, leave=False) as progress:
        spreads = pl.concat(
            Resampler(statistic, data, clusters, layers, copies, gap).spread(
                own, replicates, seed, level, progress.update
            )
            for gap, own in places.items()
        )

    result = (
        pl.DataFrame([estimate.alias(str(place)) for place, estimate in enumerate(estimates)])
        .with_row_index("group")
        .unpivot(index="group", variable_name="metric", value_name="estimate")
        .cast({"group": pl.UInt32, "metric": pl.UInt32})
        .join(spreads, on=["group", "metric"], how="left")
        .sort("group", "metric")
    )
    # A group's only row or cluster is drawn every time, so its replicates say nothing about the spread.
    varied = pl.col("group").is_in(design.varying_groups.implode())
    defined = pl.col("estimate").is_not_null() & (pl.col("n_valid") > 1) & varied
    values = distances.with_limits(result, found).select(
        pl.lit(pl.Series("metric", [estimate.name for estimate in estimates])).gather(pl.col("metric")),
        "estimate",
        pl.when(defined).then(pl.col("se", "lower", "upper").fill_nan(None)),
        ci_level=level,
        design=pl.lit(design_of(schema, weight=weight, cluster=clusters, strata=layers), pl.String),
        n_valid=pl.col("n_valid").fill_null(0),
    )
    return labels[result["group"]].hstack(values) if groups else values


def _refuse_traps(
    statistic: Statistic, design: Design, clusters: Sequence[str], strata: Sequence[str]
) -> None:
    fixed = (*statistic.groups, *strata)
    if read := [name for name in clusters if name in statistic.reads and name not in fixed]:
        raise ValueError(
            f"`metrics` or `weight` reads the `cluster` columns {read}, but a cluster that is drawn twice "
            "would count as one. Make what depends on them, such as a weight, a column of the frame first."
        )
    if strata and (lone := design.lone_rows.len()):
        raise ValueError(
            f"`strata`: {lone:,} of the strata of {list(strata)} hold only one "
            f"{'cluster' if clusters else 'row'}, which no replicate can vary. Merge each with a similar one."
        )
