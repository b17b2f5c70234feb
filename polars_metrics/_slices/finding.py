"""`find_slices`: search one half of the rows, and test what it finds on the other half."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import polars as pl
from tqdm import tqdm

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import student
from polars_metrics._reports.metric_choice import MetricEntry
from polars_metrics._results import group_labels
from polars_metrics._results.adjustment import adjust_p
from polars_metrics._results.columns import (
    DELTA_ADJUSTED,
    DISPARITY_INTERVALS,
    DISPARITY_TESTS,
    INTERVAL,
    LEVEL,
    WHERE,
)
from polars_metrics._results.design import design_of
from polars_metrics._slices import search
from polars_metrics._slices.features import Feature, coded, expressions
from polars_metrics._slices.halves import second_half
from polars_metrics._slices.search import Slice
from polars_metrics._slices.target import Direction, Target

MAX_TOP = 100


@plain_errors()
def find_slices(
    frame: frames.AnyFrame,
    pred: str,
    *truth: Outcome,
    features: IntoColumn | Sequence[IntoColumn],
    metric: str | MetricEntry,
    versus: str | None = None,
    worse: Direction | None = None,
    depth: int = 2,
    bins: int = 4,
    min_n: int = 50,
    top: int = 10,
    weight: Weight | None = None,
    cluster: IntoColumn | None = None,
    ci: float | None = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Search one half of the rows for the slices in which a model is worst, and test them on the other.

    The halves are random. The first is searched over all conditions on up to `depth` features, and the best
    candidates are then compared with everyone in the second, with Holm's correction.
    So a `difference_p_adjusted` below 0.05 confirms a slice, and on pure noise at most one search in twenty
    confirms any.

    The result has the columns of the metric's report with `reference="overall"` and `test="holm"`, and then
    `where`: `frame.filter(pl.sql_expr(where))` selects the slice. All its numbers are from the second half.
    The overall row comes first, and then the slices by p-value. A slice that is no further from the metric's
    best value than overall has p-values of 1.

    It executes at once, and holds the columns that it reads in memory. It searches at most 50,000
    combinations of features and 5,000,000 candidate slices.

    Parameters
    ----------
    frame
        One row for each prediction.
    pred
        The model's column.
    truth
        The data that the metric takes: `y`, a `pm.event_by`, `time, event`, or for `mean` nothing.
    features
        Columns or expressions. Numbers and dates with more than `bins` values are cut at quantiles, and any
        other goes by value. Null is a value. A feature may not be made from the prediction or the truth.
    metric
        A method's name, or a `pm.metric` for one with options. It must have an interval.
    versus
        Another model's column, to search for where `pred` is worse than it. The result gains the report's
        `delta` columns, and `delta_p_adjusted` confirms a slice.
    worse
        Which direction is worse, for a metric with no best value, or for one side of a `bias` or `oe_ratio`.
    depth
        The most features that one slice may combine, from 1 to 3.
    bins
        The number of bins for numbers and dates.
    min_n
        The fewest complete rows that a slice must have in each half.
    top
        The most candidates to test, up to 100. More candidates make Holm's correction stricter.
    weight
        Sampling weights, or `pm.frequency` for counted rows, whose copies are split between the halves.
    cluster
        The unit that was sampled. Each cluster goes into one half, and the tests allow for clusters.
    ci
        The confidence level of the intervals, which are not adjusted for the number of candidates.
    seed
        The same seed and order of rows give the same result. Trying seeds until a slice is confirmed undoes
        the guarantee.

    Examples
    --------
    >>> row = pl.int_range(2000)
    >>> df = pl.select(site=row % 4, night=row % 5 == 0, y=row % 7, noise=(row % 11 - 5) / 5)
    >>> spoilt = (pl.col("site") == 2) & pl.col("night")
    >>> df = df.with_columns(p=pl.col("y") + pl.col("noise") * pl.when(spoilt).then(4).otherwise(1))
    >>> found = pm.find_slices(df, "p", "y", features=["site", "night"], metric="mae", min_n=30)
    >>> found.filter(pl.col("difference_p_adjusted") < 0.05).select("attribute", "group", "where").rows()
    [('site & night', '2 & true', '"site" = 2 AND "night" = TRUE')]
    """
    depth, bins = options.integer("depth", depth, 1, 3), options.integer("bins", bins, 2, options.MAX_BINS)
    min_n, top = options.integer("min_n", min_n, 1), options.integer("top", top, 1, MAX_TOP)
    seed = options.integer("seed", seed, 0, 2**64 - 1)
    ci = None if ci is None else options.fraction("ci", ci)
    target = Target(frames.lazy(frame), pred, truth, metric, weight, cluster, versus, worse)
    listed = expressions(features, target.schema, target.given)
    search.refuse_groupings(len(listed), depth)

    rows, values = target.collect(list(listed.values()))
    counts = target.counts(rows)
    known = [
        coded(name, column, counts, bins, 2 * min_n) for name, column in zip(listed, values, strict=True)
    ]
    room = min(rows.height, int(counts.sum()) // (2 * min_n))
    space = search.space_of([len(feature.levels) for feature in known], depth, room)
    if not space.groupings:
        frames.warn(f"find_slices: no slice has {min_n:,} rows in each half. Lower `min_n` or `bins`.")

    clusters = target.clusters(rows)
    if clusters is not None and clusters.n_unique() < 4:
        frames.warn("find_slices: a test needs two clusters in each half, and there are fewer than four.")

    held = second_half(counts, clusters, "frequency" in target.weights, seed)
    first, second = target.half(rows, counts - held), target.half(rows, held)
    codes = pl.DataFrame([feature.codes.alias(str(place)) for place, feature in enumerate(known)])
    sizes = target.sizes(first)
    overall, influence = target.fit(first, sizes["size"] > 0)
    searched = codes.filter(counts > held).with_columns(*sizes, influence=influence)
    held_out = codes.filter(held > 0).with_columns(*target.sizes(second))

    is_worse, delta = partial(target.is_candidate, overall=overall), None if versus is None else overall
    steps = top * len(space.groupings)
    with tqdm(total=steps, desc="find_slices", unit=" sums", disable=None, leave=False) as progress:
        searched = searched.filter(pl.col("size") > 0)
        found = search.candidates(space, searched, held_out, is_worse, min_n, progress.update, delta)
        chosen = list(islice(found, top))

    # Each candidate is a Boolean subgroup of the held-out rows, in a report like any other.
    names = [frames.unused_name(f"slice {place}", second.columns) for place in range(len(chosen))]
    flags = held_out.select(
        search.members(each).alias(name) for name, each in zip(names, chosen, strict=True)
    )
    report = target.report(second.with_columns(*flags), names, ci or 0.95, min_n)
    labels = {name: _described(known, each) for name, each in zip(names, chosen, strict=True)}
    design = design_of(target.schema, weight=weight, cluster=cluster, test="holm", min_n=min_n)
    unasked = [] if ci else [*INTERVAL, *DISPARITY_INTERVALS, *[LEVEL] * (versus is None)]
    return _judged(report, labels, target).with_columns(design=pl.lit(design)).drop(unasked)


def _described(features: Sequence[Feature], found: Slice) -> dict[str, Any]:
    """A slice's labels, as a report gives them to an intersection, and its SQL."""
    conditions = [features[place].condition(code) for place, code in found.items()]
    parts = [(pl.lit(condition.label, pl.String), pl.String()) for condition in conditions]
    return {
        "attribute": group_labels.label_of(tuple(features[place].name for place in found)),
        "group": pl.select(group_labels.group_label(parts)).item(),
        WHERE: " AND ".join(condition.sql for condition in conditions),
    }


def _judged(report: pl.DataFrame, labels: Mapping[str, Mapping[str, Any]], target: Target) -> pl.DataFrame:
    """The result of the search: the report's overall row, and each slice's row under the slice's labels.

    The report also tests each slice's complement. Those rows are dropped, and Holm's correction is redone.
    """
    own = report.filter(model=target.pred)
    overall, estimate = own.filter(attribute=group_labels.OVERALL), pl.col("estimate")
    tests = {DISPARITY_TESTS: target.is_worse(estimate, pl.lit(overall["estimate"].item(), pl.Float64))}
    inside = own.filter(group="true").drop("group").rename({"attribute": "flag"})
    if target.versus is not None:
        overall = overall.with_columns(pl.lit(None, pl.Float64).alias(DELTA_ADJUSTED))
        tests["delta_p_value", DELTA_ADJUSTED] = target.is_worse(estimate, estimate - pl.col("delta"))
        if math.isfinite(target.best):
            rival_se = report.filter(model=target.versus, group="true")["se"]
            inside = inside.with_columns(_further_out(target.best, rival_se))
    described = pl.DataFrame(list(labels.values()), dict.fromkeys(("attribute", "group", WHERE), pl.String))
    slices = described.with_columns(flag=pl.Series(list(labels), dtype=pl.String)).join(
        inside, "flag", maintain_order="left"
    )
    for (p_value, adjusted), worse in tests.items():
        slices = slices.with_columns(pl.when(~worse).then(1.0).otherwise(p_value).alias(p_value))
        slices = slices.with_columns(adjust_p(p_value).alias(adjusted))
    slices = slices.sort(p_value, nulls_last=True, maintain_order=True)
    return pl.concat([overall, slices.select(*report.columns, WHERE)], how="diagonal")


def _further_out(best: float, rival_se: pl.Series) -> pl.Expr:
    """The p-value for one model being further from a best value, which the two may lie either side of.

    Both the difference and the sum of their deviations must differ from 0.
    """
    total = 2 * (pl.col("estimate") - best) - pl.col("delta")
    variance = 2 * pl.col("se") ** 2 + 2 * pl.lit(rival_se) ** 2 - pl.col("delta_se") ** 2
    of_sum = student.p_value(total / variance.clip(lower_bound=0).sqrt(), pl.lit(math.inf)).fill_nan(1.0)
    return pl.col("delta_p_value").clip(lower_bound=of_sum)
