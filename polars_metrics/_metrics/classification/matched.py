"""One rate at the threshold where another has a given value, so that models are compared like for like.

The rows are *selected* from the highest score down, until they hold a given share of the weight that *sets*
the threshold. The tie of scores at that edge is selected in part. The metric counts the selected *hits*. For
the specificity at a sensitivity, the scores are reversed and the negatives are the hits.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.sizes import small_sample
from polars_metrics._core.totals import ratio
from polars_metrics._inference.estimators import SAMPLED, Estimator, Fit, OfRows, Portion, Support, W
from polars_metrics._inference.shapes import Summary, effective_units
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import outcome
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import runs
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.sweep import SCORE, of_scores, sweep
from polars_metrics._metrics.method import Family

# A share that should end exactly between two rows may miss that place by the rounding of a long sum.
_ROUNDING = 1e-11
_HIT, _SHARE, _PART, _ESTIMATE = map(field, ("hit", "share", "part", "estimate"))
_ALL_HITS, _ALL_SET = field("all_hits"), field("all_set")


@dataclass(frozen=True, eq=False)
class _Match:
    rows: Rows
    score: pl.Expr
    hit: pl.Expr
    share: float
    of_all: bool
    """Whether all rows set the threshold, for a PPV. Otherwise those that are not hits do, for a rate."""

    @property
    def by_sampled(self) -> bool:
        """A workload is a share of everyone, censored or not, so the sampling weights set it."""
        return self.of_all and self.rows.reweighted

    def estimator(self) -> Estimator:
        df = Portion(None if self.of_all else ~self.hit, min(self.share, 1 - self.share))
        support = Support(size=Portion(share=self.share), df=df)
        return OfRows(
            {"score": self.score, "hit": self.hit},
            self._fit,
            self._estimate,
            self._summary,
            support=support if self.of_all else Support((self.hit, ~self.hit), df=df),
            magnitude=1,
            step=1,
        )

    # A table of *ties* has a row for each `share`, about the tie in which that share ends: the selected
    # weight of `hits`, of the `set` and, if `by_sampled`, of `any` row, before and after that tie.

    def _shares(self, size: pl.Expr | None) -> list[pl.Expr]:
        """The share and, given the effective size that sets it, the ends of its own 95% interval."""
        share = pl.lit(self.share, pl.Float64)
        if size is None:
            return [share]
        margin = 1.96 * (self.share * (1 - self.share) / size.fill_nan(1).clip(1)).sqrt()
        return [share, (share - margin).clip(0), (share + margin).clip(None, 1)]

    def _swept_ties(self, signed: Table, with_ends: bool) -> Table:
        weights = {"hits": W.clip(lower_bound=0), "set": W.abs() if self.of_all else (-W).clip(lower_bound=0)}
        weights |= {"set": SAMPLED, "any": W.abs()} if self.by_sampled else {}
        running = {name: weight.cum_sum() for name, weight in weights.items()}
        running |= {"size": self.rows.sizes.kish(weights["set"])} if with_ends else {}
        shares = pl.list(self._shares(field("size").first() if with_ends else None)).explode()
        setting, total = field("set"), field("set").last().fill_null(0)
        beyond = setting.search_sorted((shares + _ROUNDING) * total, "right")
        place = beyond.clip(upper_bound=setting.search_sorted(total, "left").first()).cast(pl.Int64)
        ties = {
            "score": SCORE.gather(place, null_on_oob=True),
            "all_hits": field("hits").last(),
            "all_set": total,
        }
        for name in weights:
            ties[f"{name}_before"] = field(name).gather(place - 1, null_on_oob=True) * (place > 0)
            ties[f"{name}_after"] = field(name).gather(place, null_on_oob=True)
        return sweep(signed, **running).select(where=None, share=shares, **ties)

    def _sorted_ties(self, with_ends: bool) -> Table:
        """The same without weights, from the sorted scores alone, which is four times as fast."""
        rows, members = self.rows, {"hits": self.hit, "set": self.rows.keep if self.of_all else ~self.hit}
        lists = {
            name: rows.kept(~self.score).filter(rows.keep & member).implode().list.sort()
            for name, member in members.items()
        }
        size = field("set").list.len().cast(pl.Float64)
        shares = self._shares(size if with_ends else None)
        places = (((share + _ROUNDING) * size).clip(upper_bound=size - 1).cast(pl.Int64) for share in shares)
        edges = [field("set").list.get(place, null_on_oob=True) for place in places]
        table = Table.row(**lists).with_columns(share=pl.list(shares), edge=pl.list(edges))
        ties = {"share": _SHARE.explode()}
        for name in members:
            search = partial(field(name).explode().search_sorted, field("edge").explode())
            ties[f"{name}_before"] = search("left").cast(pl.Float64)
            ties[f"{name}_after"] = search("right").cast(pl.Float64)
            ties[f"all_{name}"] = field(name).list.len().first().cast(pl.Float64)
        return table.select(where=None, **ties)

    def _point(self, ties: Table, with_ends: bool) -> Table:
        """The first tie, with the `part` of it that is selected and the `estimate`, whose divisor is `base`.

        With the ends, `slope` is the metric's change for a unit of the share, between them.
        """
        before, after = field("set_before"), field("set_after")
        part = ratio(_SHARE * _ALL_SET - before, after - before).clip(0, 1)
        hits, selected = (
            field(f"{name}_before") + part * (field(f"{name}_after") - field(f"{name}_before"))
            for name in ("hits", "any" if self.by_sampled else "set")
        )
        ties = ties.with_columns(part=part, hits=hits, base=selected if self.of_all else _ALL_HITS)
        estimate = ratio(field("hits"), field("base")).clip(0, 1).first()
        if not with_ends:
            return ties.select(estimate=estimate)
        hits, base, share = (field(name).last() - field(name).get(1) for name in ("hits", "base", "share"))
        slope = (hits - estimate * base) / field("base").first() / share
        return ties.select(*ties.columns, where=runs.position() == 0, estimate=estimate, slope=slope)

    def _influences(self, point: pl.Expr, hit: pl.Expr, selected: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        """A unit of weight's influence at a fixed threshold, and that through moving the threshold."""
        estimate, base, slope, total = map(point.struct.field, ("estimate", "base", "slope", "all_set"))
        fixed = selected * (hit - estimate) if self.of_all else hit * (selected - estimate)
        moved = (self.share - selected) * (slope / total)
        return fixed / base, moved if self.of_all else (1 - hit) * moved

    def _signed(self) -> dict[str, pl.Expr]:
        kept = ("score", *self.rows.sizes.columns, *["sampled"] * self.by_sampled)
        return {name: field(name) for name in kept} | {"w": pl.when(_HIT).then(W).otherwise(-W)}

    def _estimate(self) -> pl.Expr:
        if self.rows.uniform:
            ties = self._sorted_ties(False)
        elif self.by_sampled:
            table = self.rows.whole_table(score=self.score, hit=self.hit)
            ties = self._swept_ties(table.select(where=None, **self._signed()), False)
        else:
            ties = self._swept_ties(self.rows.signed_table(self.hit, score=self.score), False)
        return self._point(ties, False).value(_ESTIMATE)

    def _fit(self, table: Table) -> Fit:
        found = self._point(self._swept_ties(Table.of(**self._signed()), True), True)
        needed = ("score", "part", "estimate", "base", "slope", "all_set")
        table = table.with_columns(point=found.value(record({name: field(name) for name in needed})))
        point = field("point").first()
        edge, part = point.struct.field("score"), point.struct.field("part")
        selected = pl.when(edge < SCORE).then(1.0).when(edge == SCORE).then(part).otherwise(0.0)
        fixed, moved = self._influences(point, _HIT.cast(pl.Float64), selected)
        if self.by_sampled:
            return Fit(table, point.struct.field("estimate"), W * fixed, SAMPLED * moved)
        return Fit(table, point.struct.field("estimate"), W * (fixed + moved))

    def _summary(self) -> Summary:
        """The fit's result without weights, from six counts: hits and others, above, in and below the tie."""

        def squares(hits: pl.Expr, setting: pl.Expr, selected: pl.Expr) -> pl.Expr:
            parts = (self._influences(pl.element(), pl.lit(hit), selected) for hit in (1.0, 0.0))
            of_hit, of_other = (fixed + moved for fixed, moved in parts)
            return hits * of_hit**2 + (setting - hits if self.of_all else setting) * of_other**2

        (low, high), (left, right) = (
            (field(f"{name}_before"), field(f"{name}_after")) for name in ("hits", "set")
        )
        total = squares(low, left, pl.lit(1.0)) + squares(high - low, right - left, _PART)
        total += squares(_ALL_HITS - high, _ALL_SET - right, pl.lit(0.0))
        table = self._point(self._sorted_ties(True), True).select(
            "estimate", "all_hits", "all_set", squares=total
        )
        m = _ALL_SET if self.of_all else _ALL_HITS + _ALL_SET
        fewest = _ALL_SET if self.of_all else pl.min_horizontal(_ALL_HITS, _ALL_SET)
        values = {
            "estimate": _ESTIMATE,
            "se": pl.when(fewest > 1).then((field("squares") * small_sample(m)).sqrt()),
            "magnitude": pl.lit(2.0),
            "m": m,
            "squares": field("squares"),
            "size": m * self.share if self.of_all else fewest,
            "units": effective_units(m, [fewest]),
            "df": _ALL_SET * min(self.share, 1 - self.share),
        }
        return Summary(table, values)


def _matched(
    rows: Rows, positive: Label | None, share: float, hits: bool = True, of_all: bool = False
) -> Estimator:
    """`hits` is the outcome that the metric counts."""
    actual, score = outcome(rows, positive), rows.order()
    return _Match(rows, score if hits else ~score, actual if hits else ~actual, share, of_all).estimator()


_of_a_point = partial(of_scores, bounds=(0, 1), best=1, shape="padded")


class Matched(Family):
    @_of_a_point("Sensitivity at specificity", known_as=("tpr_at_fpr", "recall_at_fpr"))
    def sensitivity_at_specificity(
        self,
        y: Outcome,
        *,
        specificity: float,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The sensitivity at a given specificity, for comparing models at the same false positive rate.

        It reads the ROC curve, which is straight across tied scores, and takes the top of a vertical step.
        From 0 to 1. Null if a class is absent. Each model and each group or subgroup gets its own threshold,
        and intervals and tests allow for its being estimated.

        Parameters
        ----------
        specificity
            The specificity to match, strictly between 0 and 1.

        References
        ----------
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.sensitivity_at_specificity("y", specificity=0.75)).item(), 4)
        0.6667
        """
        share = 1 - options.fraction("specificity", specificity)
        return Recipe(lambda rows: _matched(rows, positive, share), y=y)

    @_of_a_point("Specificity at sensitivity")
    def specificity_at_sensitivity(
        self,
        y: Outcome,
        *,
        sensitivity: float,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The specificity at a given sensitivity, for comparing models that find as many positives.

        It reads the ROC curve, which is straight across tied scores, and takes the best end of a level step.
        From 0 to 1. Null if a class is absent. Each model and each group or subgroup gets its own threshold,
        and intervals and tests allow for its being estimated.

        Parameters
        ----------
        sensitivity
            The sensitivity to match, strictly between 0 and 1.

        References
        ----------
        Fawcett T (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> df.select(pl.col("p").metrics.specificity_at_sensitivity("y", sensitivity=0.9)).item()
        0.5
        """
        share = 1 - options.fraction("sensitivity", sensitivity)
        return Recipe(lambda rows: _matched(rows, positive, share, hits=False), y=y)

    @_of_a_point("PPV at top", known_as=("precision_at_top",))
    def ppv_at_top(
        self,
        y: Outcome,
        *,
        top: float,
        positive: Label | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The PPV among the highest scores, for comparing models at the same workload.

        The rows at the edge, tied or not, are shared out in proportion. From 0 to 1. Null for an empty group.
        Each model and each group or subgroup gets its own threshold, and intervals and tests allow for its
        being estimated.

        Parameters
        ----------
        top
            The share of the rows, or of their weight, to select, strictly between 0 and 1. With a
            `pm.event_by`, censored rows count in it too.

        References
        ----------
        Altman DG, Bland JM (1994). Diagnostic tests 2: predictive values. BMJ 309, 102.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> round(df.select(pl.col("p").metrics.ppv_at_top("y", top=0.5)).item(), 4)
        0.5714
        """
        share = options.fraction("top", top)
        return Recipe(lambda rows: _matched(rows, positive, share, of_all=True), y=y)
