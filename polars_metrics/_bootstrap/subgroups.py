"""Resample for a fairness gap, so that every replicate compares the same subgroups.

`min_n` is applied once, to the original rows. Each subgroup's outcomes are then strata, and so cannot vanish.
Clusters that span subgroups, or the user's own strata, can rule that out. Each draw is then checked instead.
"""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._bootstrap.draws import Design
from polars_metrics._bootstrap.statistic import Statistic
from polars_metrics._inputs.build import Term
from polars_metrics._inputs.columns import named
from polars_metrics._kernels import wilson


class Subgroups:
    """The rows that one gap compares."""

    def __init__(
        self, statistic: Statistic, term: Term, data: pl.DataFrame, copies: pl.Series | None
    ) -> None:
        rows = term.read()
        assert rows.labels is not None and rows.compared is not None
        (actual, predicted), (min_n, outcomes) = rows.labels, rows.compared
        self._metric, self._statistic = term.metric, statistic
        values = {
            "subgroup": rows.columns["sensitive"].expr,
            "kept": rows.keep,
            "actual": actual if outcomes else pl.lit(True),
            "predicted": predicted,
        }
        found = statistic.on_rows(data, *values.values()).with_row_index()
        found.columns = ["row", *values]
        by = [data.get_column(name).alias(str(place)) for place, name in enumerate(statistic.groups)]
        keys = [pl.col(each.name) for each in by]
        size = (pl.col("copies") * pl.col("kept")).sum().over(*keys, "subgroup")
        compared = pl.col("kept") & (size >= min_n)
        self.rows = found.with_columns(*by, copies=pl.lit(1, pl.Int64) if copies is None else copies).select(
            "copies",
            "predicted",
            subgroup=pl.when(compared).then(pl.col("row").first().over(*keys, "subgroup")),
            cell=pl.when(compared).then(pl.col("row").first().over(*keys, "subgroup", "actual")),
            rated=compared & pl.col("actual").is_in(outcomes or [True]),
        )
        """Each row's `subgroup` and its `cell` of subgroup and outcome, numbered across all groups.
        Both are null for a row that is not compared. A `rated` cell is the denominator of a rate."""

    def strata(
        self, data: pl.DataFrame, clusters: Sequence[str], strata: Sequence[str], copies: pl.Series | None
    ) -> list[pl.Series]:
        """The finer of `cell` and `subgroup` that splits no cluster and leaves no unit alone, or neither."""
        name = self._statistic.hidden("stratum")
        for level in (self.rows["cell"], self.rows["subgroup"]):
            layered, units = data.with_columns(level.alias(name)), [*self._statistic.groups, *clusters]
            if (
                clusters
                and layered.select(pl.col(name).n_unique().over(map(named, units)).gt(1).any()).item()
            ):
                continue
            if strata:
                design = Design(layered, self._statistic.groups, clusters, [*strata, name], copies)
                if level.gather(design.lone_rows).count():
                    continue
            return [level.alias(name)]
        return []

    def refuse_absent(self, cells: pl.Series, drawn: pl.DataFrame) -> None:
        """Check some replicates. `cells` has the rated cell, or null, of each row that was drawn from."""
        present = drawn.select(pl.col("sample") // 2**32, cells.gather(drawn["rows"])).drop_nulls().n_unique()
        if present < (drawn["sample"] // 2**32).n_unique() * cells.drop_nulls().n_unique():
            raise ValueError(
                f"{self._metric}: a subgroup, or one of its outcomes, lies in so few clusters or strata that "
                "a replicate lost it. Leave such subgroups out with `min_n`, or use pm.fairness_table, which "
                "takes `cluster` too."
            )

    def unseen(self, design: Design, level: float) -> pl.DataFrame:
        """For each `group`, the most that a rate may be off by, if all its replicates are the same.

        That is so if its rows are all predicted alike, or are one cluster. The bound is Wilson's.
        """
        units = design.units.select("group", "rows", "place", "count")
        units = units.explode("rows") if units.schema["rows"] == pl.List else units
        rows = units.hstack(self.rows[units["rows"]]).filter("rated")
        cells = rows.group_by("group", "cell").agg(
            size=pl.col("count").filter(pl.col("place").is_first_distinct()).sum(),
            varies=pl.col("predicted").n_unique() > 1,
        )
        square = wilson.normal_quantile(level) ** 2
        fixed = cells.filter(~pl.col("varies") | (pl.col("size") == 1))
        return fixed.group_by("group").agg(unseen=square / (pl.col("size").min() + square))
