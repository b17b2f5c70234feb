"""Evaluate the metrics on the replicates of the bootstrap, and measure their spread."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from polars_metrics._bootstrap.draws import Design
from polars_metrics._bootstrap.merging import merged
from polars_metrics._bootstrap.statistic import Statistic, blank, collect, numbers
from polars_metrics._bootstrap.subgroups import Subgroups
from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._inputs import frames
from polars_metrics._inputs.build import Term, substituting
from polars_metrics._inputs.columns import Column, is_row_wise, named

_BATCH_ROWS = 500_000
_BATCH_REPLICATES = 1_000


class Resampler:
    """The replicates of one fairness `gap`, or of all the results that are no gap.

    A gap has strata of its own, which must not narrow the intervals of the others.
    """

    def __init__(
        self,
        statistic: Statistic,
        data: pl.DataFrame,
        clusters: Sequence[str],
        strata: Sequence[str],
        copies: pl.Series | None,
        gap: Term | None,
    ) -> None:
        self._statistic, self._gap = statistic, gap
        self._subgroups = None if gap is None else Subgroups(statistic, gap, data, copies)
        self._may_lose_rates = False
        if self._subgroups is not None:
            own = self._subgroups.strata(data, clusters, strata, copies)
            rows, strata = self._subgroups.rows, [*strata, *(each.name for each in own)]
            self._may_lose_rates = not any(each.equals(rows["cell"]) for each in own)
            marks = rows.select(compared="subgroup", rated=pl.when("rated").then("cell"))
            data = data.with_columns(*own, *marks.rename(statistic.hidden))
            self._unmerged = Design(data, statistic.groups, clusters, strata, copies)
        if not clusters:
            terms = list(filter(self._wants, statistic.terms))
            data, copies = merged(statistic, terms, data, strata, copies)
        self._data, self._design = data, Design(data, statistic.groups, clusters, strata, copies)
        self._exprs = statistic.scaled() if strata else statistic.original

    def _wants(self, term: Term) -> bool:
        if self._gap is None:
            return term.declaration.task != "fairness"
        return _inputs(term) == _inputs(self._gap)

    def _on_replicate(self, term: Term) -> pl.Expr:
        if not self._wants(term):
            return blank(term)
        # Values that come from their own row alone have already passed the checks.
        checked = not all(is_row_wise(column.expr) for column in term.columns.values())
        added = {"frequency": "copies"} if self._design.draws_copies else {}
        added |= {} if self._gap is None else {"compared": "compared"}
        drawn = {
            role: Column(role, pl.col(self._statistic.hidden(name)), pl.Int64())
            for role, name in added.items()
        }
        return replace(term, columns={**term.columns, **drawn}).result(checked=checked)

    def _evaluated(self, drawn: pl.DataFrame) -> pl.DataFrame:
        """The results in each `group` of the replicates that were `drawn`, named by their places."""
        statistic = self._statistic
        if self._subgroups is not None and self._may_lose_rates:
            self._subgroups.refuse_absent(self._data[statistic.hidden("rated")], drawn)
        rows = drawn.drop("rows").rename(statistic.hidden).hstack(self._data[drawn["rows"]])
        ours = {name: dtype for name, dtype in rows.schema.items() if name not in statistic.schema}
        wide = frames.widen(rows, pl.Schema({**statistic.schema, **ours}))
        # In `agg`, selectors skip any column that has the name of a key. The user's selectors must match the
        # same columns as on the original frame. So the `by` columns stay keys, and each of our own columns is
        # hidden by a constant key of the same name.
        sample, *hidden = ours
        keys = [pl.col(sample), *map(named, statistic.groups), *(pl.lit(0).alias(name) for name in hidden)]
        with substituting(self._on_replicate):
            results = collect(wide.group_by(keys).agg(self._exprs))
        values = (
            each.alias(str(place)) for place, each in enumerate(numbers(results.get_columns()[len(keys) :]))
        )
        return pl.DataFrame([(results[sample] % 2**32).cast(pl.UInt32).alias("group"), *values])

    def spread(
        self,
        places: Sequence[int],
        replicates: int,
        seed: int,
        level: float,
        progress: Callable[[int], object],
    ) -> pl.DataFrame:
        """For each `group` and each `metric` at one of the `places`: `se`, percentiles and `n_valid`."""
        batch, parts = max(1, min(_BATCH_REPLICATES, _BATCH_ROWS // max(1, self._data.height))), []
        for first in range(0, replicates, batch):
            size = min(batch, replicates - first)
            parts.append(
                self._evaluated(self._design.draw(first, size, seed)).select("group", *map(str, places))
            )
            progress(size)
        draws = pl.concat(parts).unpivot(index="group", variable_name="metric").cast({"metric": pl.UInt32})
        found = _spread(draws.join(self._design.tails(level), "group"), self._data.height)
        if self._subgroups is None:
            return found.with_columns(unseen=0.0)
        unseen = self._subgroups.unseen(self._unmerged, level)
        return found.join(unseen, "group", "left").with_columns(pl.col("unseen").fill_null(0.0))


def _inputs(term: Term) -> list[str]:
    """What tells a term from others, whatever weights a replicate gives it."""
    return [term.metric, *(str(column.expr) for role, column in term.columns.items() if role != "weight")]


def _spread(draws: pl.DataFrame, rows: int) -> pl.DataFrame:
    """The standard error and the percentiles of each group's replicates of each metric."""
    value = pl.col("value")
    lower, upper = (
        _percentile(value, share) for share in (pl.col("tail").first(), 1 - pl.col("tail").first())
    )
    noise = FLOAT_NOISE * math.sqrt(rows)
    # The difference of two equal metrics is rounding error, which must not count as a spread. It is tiny and
    # has only a few significant bits. A real value of that size, such as an MSE in small units, has them all.
    cancelled = ((value.abs() <= noise) & (value * 2.0**64 % 1 == 0)).all()

    def differ(low: pl.Expr, high: pl.Expr) -> pl.Expr:
        return ~cancelled & (low != high) & (high - low >= noise * pl.min_horizontal(low.abs(), high.abs()))

    # Sorted values are always summed in the same order, so the result repeats to the last digit.
    replicates = draws.sort(value).lazy().group_by("group", "metric")
    return collect(
        replicates.agg(
            se=value.std() * differ(value.min(), value.max()),
            lower=pl.when(differ(lower, upper)).then(lower),
            upper=pl.when(differ(lower, upper)).then(upper),
            n_valid=value.count().cast(pl.Int64),
        )
    )


def _percentile(ascending: pl.Expr, share: pl.Expr) -> pl.Expr:
    """Interpolate among sorted values, whose nulls come first. `quantile` takes one share for all groups."""
    place = (ascending.null_count() + (ascending.count().cast(pl.Float64) - 1) * share).clip(0, pl.len() - 1)
    low, high = (ascending.get(end.cast(pl.UInt32)) for end in (place.floor(), place.ceil()))
    return pl.when(low == high).then(low).otherwise(low + (high - low) * (place % 1))
