"""The bootstrap."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from polars_metrics._binding import plain_errors
from polars_metrics._declarations import recording
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, is_number, is_row_wise, named, parse
from polars_metrics._inputs.weights import UNIT_WEIGHT
from polars_metrics._tables import frames
from polars_metrics._tables.frames import Names
from polars_metrics._tables.result_columns import BOOTSTRAPPED

_BATCH_ROWS = 500_000
_BATCH_REPLICATES = 1_000
_MAX_REPLICATES = 10_000_000
_ROUNDING = 2e-15


def bootstrap(
    frame: pl.DataFrame | pl.LazyFrame,
    metrics: Callable[[pl.Expr], pl.Expr | Iterable[pl.Expr]],
    *,
    by: Names | None = None,
    cluster: Names | None = None,
    strata: Names | None = None,
    weight: IntoColumn | None = None,
    replicates: int = 1000,
    ci: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Percentile intervals for any metrics, your own included.

    Within each group, a replicate draws with replacement as many rows, or whole clusters, as the group has.
    The replicates run in batches, and only their results are kept. The result has the columns
    `by..., metric, estimate, se, lower, upper, n_valid`, where `n_valid` counts the replicates in which the
    metric is defined. A Struct gives one row for each field. A group of one row, or of one cluster, has no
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
        within one. Give the sensitive columns here when `metrics` has a fairness expression.
    weight
        The sampling weights that `metrics` gets. Without them it gets a column of ones.
    replicates
        The number of resamples.
    ci
        The confidence level.
    seed
        The same seed, row order and Polars version give the same result.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0, 1] * 20, "p": [0.1, 0.8, 0.4, 0.6, 0.9] * 20})
    >>> pm.bootstrap(df, lambda w: pl.col("p").metrics.f1("y", weight=w), replicates=200)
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
    frames.refuse_clashes(groups, ("metric", *BOOTSTRAPPED))
    keys = [named(name) for name in groups]
    with plain_errors(), recording() as declarations:
        exprs = _expressions(metrics, weight, schema)
        # Only in a group does the dtype show whether an expression aggregates.
        planned = source.group_by(keys or pl.lit(0).alias(frames.unused_name("_", schema))).agg(exprs)
        _refuse_non_numbers(list(planned.collect_schema().items())[max(1, len(keys)) :])
    read = frames.needed_columns(schema, exprs, groups)
    weighed_by = [weight] if isinstance(weight, str) else [] if weight is None else weight.meta.root_names()
    if any(name in schema and name not in read for name in weighed_by):
        raise ValueError("`metrics` ignores `weight`. Pass it on, as in lambda w: ...f1('y', weight=w).")
    fairness = [declaration.name for declaration in declarations if declaration.task == "fairness"]
    if fairness and not layers:
        warnings.warn(
            f"{fairness[0]}: a subgroup that shrinks below `min_n` in a replicate, or vanishes, changes what "
            "that replicate measures. Give pm.bootstrap the sensitive columns as `strata=`.",
            stacklevel=2,
        )
    if labels_read := [name for name in clusters if name in read and name not in (*groups, *layers)]:
        warnings.warn(
            f"`metrics` or `weight` reads the `cluster` columns {labels_read}. A cluster that is drawn twice "
            "keeps its label, so .over() or n_unique() takes the two for one, and the interval is wrong. "
            "Make what depends on the label, such as a weight, a column of the frame first.",
            stacklevel=2,
        )
    needed = {*read, *clusters, *layers} or schema.names()[:1]
    data = frames.collect(source.select(named(name) for name in schema if name in needed)).rechunk()

    units = _units(data, groups, clusters, layers)
    original = _collect(frames.aggregate(frames.widen(data, schema), keys, exprs))
    original = original.sort(keys) if keys else original
    names, estimates = _numbers(original.get_columns()[len(keys) :])

    batch = max(1, min(_BATCH_REPLICATES, _BATCH_ROWS // max(1, data.height)))
    draws = []
    with tqdm(total=replicates, desc="bootstrap", unit=" replicates", disable=None, leave=False) as progress:
        for first in range(0, replicates, batch):
            size = min(batch, replicates - first)
            drawn = _draw(units, first, size, seed)
            draws.append(_replicates(data, schema, groups, exprs, drawn, original.height))
            progress.update(size)

    value, spread = pl.col("value"), _spread(pl.concat(draws), level, data.height)
    # A lone row or cluster is drawn every time, which says nothing about the spread.
    varied = pl.col("group").is_in(units.filter(pl.col("size") > 1)["group"].unique().implode())
    defined = value.is_not_null() & (pl.col("n_valid") > 1) & varied
    result = (
        _long(estimates, pl.int_range(pl.len(), dtype=pl.UInt32))
        .join(spread, on=["group", "metric"], how="left")
        .sort("group", "metric")
    )
    labels = original.select(key.gather(result["group"]) for key in keys)
    numbers = result.select(
        pl.lit(pl.Series(names, dtype=pl.String)).gather(pl.col("metric")).alias("metric"),
        value.alias("estimate"),
        pl.when(defined).then(pl.col("se", "lower", "upper").fill_nan(None)),
        pl.col("n_valid").fill_null(0),
    )
    return labels.hstack(numbers) if keys else numbers


def _expressions(
    metrics: Callable[[pl.Expr], pl.Expr | Iterable[pl.Expr]], weight: IntoColumn | None, schema: pl.Schema
) -> list[pl.Expr]:
    if isinstance(weight, str):
        frames.column_names("weight", weight, schema)
    weights = UNIT_WEIGHT if weight is None else parse("weight", weight)
    if isinstance(weight, pl.Expr) and not is_row_wise(weight):
        # A constant must count on every row.
        weights = pl.when(UNIT_WEIGHT > 0).then(weight)
    result = metrics(weights) if callable(metrics) else None
    exprs = list(result) if isinstance(result, Iterable) else [result]
    checked = [expr for expr in exprs if isinstance(expr, pl.Expr)]
    if not checked or len(checked) < len(exprs):
        raise TypeError(
            "`metrics` must be a function from a weight expression to one or more expressions, "
            "as in lambda w: pl.col('p').metrics.f1('y', weight=w)."
        )
    return checked


def _refuse_non_numbers(results: Iterable[tuple[str, pl.DataType]]) -> None:
    for name, dtype in results:
        parts = dtype.to_schema().values() if isinstance(dtype, pl.Struct) else [dtype]
        if all(isinstance(part, pl.DataType) and is_number(part) for part in parts):
            continue
        cure = "Return aggregates that give a number, or a Struct of numbers."
        if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
            cure = (
                "A curve's points differ between replicates. Bootstrap the points that you need, "
                "as in sensitivity('y', threshold=0.2) or kaplan_meier('event', at=5)."
            )
        raise TypeError(f"`metrics`: {name!r} gives {dtype}, not one number for each group. {cure}")


def _units(
    data: pl.DataFrame, groups: Sequence[str], clusters: Sequence[str], strata: Sequence[str]
) -> pl.DataFrame:
    """What is drawn, one to a row: its `rows`, its `group`, and its stratum's `first` unit and `size`."""
    for name in clusters:
        if data[name].has_nulls():
            raise ValueError(
                f"`cluster`: the column {name!r} has nulls. Give those rows a cluster, or drop them."
            )
    by, within = frames.private_names(groups), frames.private_names(clusters, "_cluster")
    layers = frames.private_names(strata, "_stratum")
    keys = [named(name).alias(key) for names in (by, within, layers) for name, key in names.items()]
    units = data.select(*keys, rows=pl.int_range(data.height, dtype=pl.UInt32))
    cluster, stratum = [*by.values(), *within.values()], [*by.values(), *layers.values()]
    if clusters:
        units = units.group_by(*cluster, *layers.values(), maintain_order=True).agg("rows")
        if strata and (split := units.filter(pl.struct(cluster).is_duplicated())).height:
            example = dict(zip(within, split.select(within.values()).row(0), strict=True))
            raise ValueError(
                f"`strata`: the cluster {example} lies in several strata of {list(strata)}, but is drawn "
                "whole. Stratify by columns that are constant within each cluster."
            )
    if stratum:
        units = units.sort(stratum, maintain_order=True)

    def number(keys: Sequence[str]) -> pl.Expr:
        return pl.struct(keys).rle_id() if keys else pl.repeat(0, pl.len(), dtype=pl.UInt32)

    place = pl.col("place")
    return units.select(
        "rows",
        group=number([*by.values()]),
        stratum=number(stratum),
        place=pl.int_range(pl.len(), dtype=pl.UInt64),
    ).select(
        "rows", "group", first=place.min().over("stratum"), size=place.len().over("stratum").cast(pl.UInt64)
    )


def _draw(units: pl.DataFrame, first: int, count: int, seed: int) -> pl.DataFrame:
    """The `rows` of some replicates, and the `sample` of each: one for each replicate and group."""
    n, groups = max(1, units.height), units["group"].n_unique()
    counter = pl.int_range(first * units.height, (first + count) * units.height, dtype=pl.UInt64, eager=True)
    slots = units.select("group", "first", "size")[counter % n]
    start = _mix(pl.Series([seed], dtype=pl.UInt64))
    picks = slots["first"] + _mix(counter * 0x9E3779B97F4A7C15 + start) % slots["size"]
    sample = ((counter // n - first) * groups + slots["group"]).cast(pl.UInt32)
    drawn = pl.DataFrame({"rows": units["rows"].gather(picks), "sample": sample})
    return drawn.explode("rows") if drawn.schema["rows"] == pl.List else drawn


def _mix(state: pl.Series) -> pl.Series:
    """The output function of SplitMix64. A draw depends on its counter alone, and so not on the batches."""
    state = (state ^ (state // 2**30)) * 0xBF58476D1CE4E5B9
    state = (state ^ (state // 2**27)) * 0x94D049BB133111EB
    return state ^ (state // 2**31)


def _replicates(
    data: pl.DataFrame,
    schema: pl.Schema,
    groups: Sequence[str],
    exprs: Sequence[pl.Expr],
    drawn: pl.DataFrame,
    count: int,
) -> pl.DataFrame:
    sample = frames.unused_name("_sample", schema)
    resampled = data[drawn["rows"]].with_columns(drawn["sample"].alias(sample))
    wide = frames.widen(resampled, pl.Schema({**schema, sample: pl.UInt32()}))
    # The `by` columns are keys here too, so that selectors in the metrics pass over them as they did before.
    results = _collect(wide.group_by(sample, *map(named, groups)).agg(exprs))
    _, values = _numbers(results.get_columns()[1 + len(groups) :])
    return _long(values, pl.lit(results[sample] % max(1, count)))


def _spread(draws: pl.DataFrame, level: float, rows: int) -> pl.DataFrame:
    """The standard error and the percentiles of each group's replicates of each metric."""
    value, tail = pl.col("value"), (1 - level) / 2
    lower, upper = value.quantile(tail, "linear"), value.quantile(1 - tail, "linear")
    noise = _ROUNDING * math.sqrt(rows)
    # Where two equal metrics are subtracted, the rounding that is left is tiny and has only a few bits.
    # A real value of that size, such as an MSE in small units, has all of them.
    cancelled = ((value.abs() <= noise) & (value * 2.0**64 % 1 == 0)).all()

    def differ(low: pl.Expr, high: pl.Expr) -> pl.Expr:
        return ~cancelled & (low != high) & (high - low >= noise * pl.min_horizontal(low.abs(), high.abs()))

    # Sorting fixes the order in which the spread is summed, and so its last digit.
    replicates = draws.sort(value).lazy().group_by("group", "metric")
    return _collect(
        replicates.agg(
            se=value.std() * differ(value.min(), value.max()),
            lower=pl.when(differ(lower, upper)).then(lower),
            upper=pl.when(differ(lower, upper)).then(upper),
            n_valid=value.count().cast(pl.Int64),
        )
    )


@plain_errors()
def _collect(query: pl.LazyFrame) -> pl.DataFrame:
    """The streaming engine adds in an order that varies, so the last digits would differ between runs."""
    return query.collect(engine="in-memory")


def _numbers(results: Iterable[pl.Series]) -> tuple[list[str], pl.DataFrame]:
    """The name of each number, and the numbers as Float64 columns named by their position."""
    columns: list[tuple[str, pl.Series]] = []
    for result in results:
        parts = result.struct.unnest() if result.dtype == pl.Struct else [result]
        for part in parts:
            columns.append((result.name if part is result else f"{result.name}_{part.name}", part))
    numbers = {str(index): part.cast(pl.Float64).fill_nan(None) for index, (_, part) in enumerate(columns)}
    return [name for name, _ in columns], pl.DataFrame(numbers)


def _long(numbers: pl.DataFrame, group: pl.Expr) -> pl.DataFrame:
    long = numbers.with_columns(group=group).unpivot(index="group", variable_name="metric")
    return long.with_columns(pl.col("metric").cast(pl.UInt32))
