"""Which rows each replicate of the bootstrap holds, and what they weigh.

A *unit* is what is drawn: a row, a cluster, or one copy of a counted row. Without strata, a replicate draws
as many units as the group has, with replacement. A *line* is a row of `Design.units`: one cluster, or one row
of the frame with all its copies.

In a stratum of m units, that would shrink the variance by (m - 1) / m. So with strata we follow Rao and Wu:
draw m - 1 units, and scale their weights by m / (m - 1). The last unit drawn goes in twice at half the
weight. That changes no weighted estimate, and keeps the m units that `min_n` and plain counts rely on.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import polars as pl

from polars_metrics._core.sizes import kish, small_sample
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import named
from polars_metrics._kernels import sampling, student

_SIZE, _PLACE = pl.col("size"), pl.col("place")
_RAO_WU = _SIZE / (_SIZE - 1)


class Design:
    """The units of a frame, in their groups and strata. `copies` counts the rows that each row stands for."""

    def __init__(
        self,
        data: pl.DataFrame,
        groups: Sequence[str],
        clusters: Sequence[str],
        strata: Sequence[str],
        copies: pl.Series | None,
    ) -> None:
        self.stratified = bool(strata)
        # Copies share their row's cluster, so they are drawn one by one only without clusters.
        self.draws_copies = copies is not None and not clusters
        units = _units(data, groups, clusters, strata, copies if clusters else None)
        held = copies.gather(units["rows"]) if copies is not None and not clusters else pl.lit(1, pl.Int64)
        count = pl.col("count")
        self.units = units.with_columns(count=held).with_columns(
            first=_PLACE.min().over("stratum"),
            size=count.sum().over("stratum"),
            before=count.cum_sum().over("stratum") - count,
        )
        """One line for each row or cluster, with its stratum's `first` line and `size` in units, and the
        number of units `before` it in that stratum."""
        self._slots = pl.DataFrame()

    @property
    def lone_rows(self) -> pl.Series:
        """A row of each stratum that has one unit, in the groups that have more."""
        rows = self.units.filter(_SIZE == 1, pl.len().over("group") > 1)["rows"]
        return rows.list.first() if rows.dtype == pl.List else rows

    @property
    def varying_groups(self) -> pl.Series:
        return self.units.filter(_SIZE > 1)["group"].unique()

    def tails(self, level: float) -> pl.DataFrame:
        """For each `group`, the share of the replicates that lies beyond each limit.

        This is Hesterberg's expanded percentile: the normal tail beyond Student's quantile. It allows for few
        units, and here for unequal ones too, by taking Kish's effective number of them.
        """
        units, count, size = pl.col("units"), pl.col("count").cast(pl.Float64), pl.col("copies")
        effective = kish(count.dot(size), count.dot(size**2))
        groups = self.units.group_by("group").agg(
            units=effective.clip(lower_bound=2), strata=pl.col("stratum").n_unique()
        )
        reach = student.quantile(level, (units - pl.col("strata")).clip(lower_bound=1))
        # Rao and Wu's weights already make up for the variance that is lost with few units.
        reach *= 1.0 if self.stratified else small_sample(units).sqrt()
        return groups.select("group", tail=student.p_value(reach, pl.lit(math.inf)) / 2)

    def draw(self, first: int, count: int, seed: int) -> pl.DataFrame:
        """Some replicates, as the numbers of their `rows`, each with its `sample`.

        A sample is the replicate, counting from `first`, times 2^32, plus the group. With strata,
        `scale` multiplies a row's weight. If copies are drawn, `copies` replaces its count.
        """
        replicates = range(first, first + count)
        return self._copies(replicates, seed) if self.draws_copies else self._whole_units(replicates, seed)

    def _whole_units(self, replicates: range, seed: int) -> pl.DataFrame:
        height = self.units.height
        if self._slots.height != len(replicates) * height or not height:
            self._slots = self._slots_of(len(replicates))
        slots = sampling.with_bits(self._slots.lazy(), seed, pl.col("counter") + replicates.start * height)
        # The streaming engine shares this arithmetic among the threads, in pieces that fit their caches.
        picks = slots.select(pl.col("first") + pl.col("bits") % _SIZE).collect(engine="streaming").to_series()
        drawn = self._slots.select(
            "sample", *["scale"] * self.stratified, rows=self.units["rows"].gather(picks).rechunk()
        )
        drawn = drawn.explode("rows") if drawn.schema["rows"] == pl.List else drawn
        return drawn.with_columns(pl.col("sample").set_sorted())

    def _slots_of(self, replicates: int) -> pl.DataFrame:
        """One row for each unit to draw. Every batch of this many replicates has the same."""
        lines = self.units.select("group", "first", _PLACE, _SIZE.cast(pl.UInt64), scale=pl.lit(1.0))
        if self.stratified:
            left = pl.col("first") + _SIZE - _PLACE
            scale = pl.when(_SIZE == 1).then(1.0).when(left <= 2).then(_RAO_WU / 2).otherwise(_RAO_WU)
            # The last line of a stratum repeats the draw of the line before it.
            lines = lines.with_columns(_PLACE - ((left == 1) & (_SIZE > 1)).cast(pl.UInt64), scale=scale)
        counter = pl.col("replicate") * self.units.height + _PLACE
        return _for_each(range(replicates), lines).select(
            _sample(0), "first", _SIZE, "scale", counter=counter
        )

    def _copies(self, replicates: range, seed: int) -> pl.DataFrame:
        strata = self.units.group_by("stratum", maintain_order=True).agg(
            pl.col("group", "size").first(), low=_PLACE.min(), high=_PLACE.max() + 1
        )
        spans = strata.with_columns(trials=_SIZE, twice=False)
        if self.stratified:
            spans = pl.concat(
                [
                    spans.with_columns(trials=_SIZE - 2),
                    spans.with_columns(trials=pl.lit(1, pl.Int64), twice=True),
                ]
            )
        spans = _for_each(replicates, spans.with_columns(total=_SIZE))
        drawn = self._multinomial(spans, seed)
        times = pl.when("twice", _SIZE > 1).then(2).otherwise(1)
        scale = pl.when(_SIZE == 1).then(1.0).otherwise(_RAO_WU / times).alias("scale")
        rows = self.units["rows"].gather(drawn["low"])
        return drawn.select(
            _sample(replicates.start), *[scale] * self.stratified, rows=rows, copies=pl.col("trials") * times
        )

    def _multinomial(self, spans: pl.DataFrame, seed: int) -> pl.DataFrame:
        """A multinomial draw: share each span's `trials` among its lines, in proportion to their copies.

        A *span* is the lines from `low` up to `high`. A binomial draw divides the trials between the two
        halves of a span, and so on down to single lines. That takes at most one draw for each line, whatever
        the counts.
        """
        low, high, trials, total = map(pl.col, ("low", "high", "trials", "total"))
        before, lines = self.units["before"], []
        while True:
            spans = spans.filter(trials > 0)
            lines.append(spans.filter(high - low == 1))
            if (spans := spans.filter(high - low > 1)).is_empty():
                return pl.concat(lines)
            middle = (spans["low"] + spans["high"]) // 2
            left = before.gather(middle) - before.gather(spans["low"])
            # No two spans of a replicate have the same middle, so the middle serves as the draw's counter.
            counter = (spans["replicate"] * self.units.height + middle) * 2 + spans["twice"].cast(pl.UInt64)
            # Draw for the half with fewer copies, since a probability near 1 would lose precision.
            lighter = left.clip(upper_bound=spans["total"] - left)
            taken = sampling.binomial(spans["trials"], lighter / spans["total"], seed, counter)
            taken = taken.zip_with(lighter == left, spans["trials"] - taken)
            halves = (
                spans.with_columns(high=middle, trials=taken, total=left),
                spans.with_columns(low=middle, trials=trials - taken, total=total - left),
            )
            spans = pl.concat(halves)


def _sample(first: int) -> pl.Expr:
    return ((pl.col("replicate") - first) * 2**32 + pl.col("group")).alias("sample")


def _for_each(replicates: range, lines: pl.DataFrame) -> pl.DataFrame:
    """The lines once for each `replicate`."""
    slot = pl.int_range(
        replicates.start * lines.height, replicates.stop * lines.height, dtype=pl.UInt64, eager=True
    )
    height = max(1, lines.height)
    return lines[slot % height].with_columns(replicate=slot // height)


def _units(
    data: pl.DataFrame,
    groups: Sequence[str],
    clusters: Sequence[str],
    strata: Sequence[str],
    copies: pl.Series | None,
) -> pl.DataFrame:
    """Each unit's `rows` and their `copies`, sorted and numbered by `group`, `stratum` and `place`."""
    for name in clusters:
        labels = data[name].alias("")
        if (labels.fill_nan(None) if labels.dtype.is_float() else labels).has_nulls():
            raise ValueError(
                f"`cluster`: the column {name!r} has nulls or NaN. Give those rows a cluster, or drop them."
            )
    by, within = frames.private_names(groups), frames.private_names(clusters, "_cluster")
    layers = frames.private_names(strata, "_stratum")
    keys = [named(name).alias(key) for names in (by, within, layers) for name, key in names.items()]
    units = data.select(*keys, rows=pl.int_range(data.height, dtype=pl.UInt32))
    units = units.with_columns(copies=1.0 if copies is None else copies.cast(pl.Float64))
    cluster, stratum = [*by.values(), *within.values()], [*by.values(), *layers.values()]
    if clusters:
        units = units.group_by(*cluster, *layers.values(), maintain_order=True).agg(
            "rows", pl.col("copies").sum()
        )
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

    place = pl.int_range(pl.len(), dtype=pl.UInt64)
    return units.select("rows", "copies", group=number([*by.values()]), stratum=number(stratum), place=place)
