"""Whether a row's class is among its highest scores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

import polars as pl

from polars_metrics._core.binding import let
from polars_metrics._core.totals import Total
from polars_metrics._inference.estimators import Estimator, Support
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, is_row_wise
from polars_metrics._inputs.labels import class_index
from polars_metrics._inputs.options import MAX_CLASSES, Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.sweep import of_scores
from polars_metrics._metrics.method import Family


@dataclass(frozen=True, eq=False)
class _OfShares(OfMeans):
    """A mean of terms from 0 to 1. Its variance is at most binomial, so Wilson's interval applies."""

    def estimate(self, rows: Rows) -> pl.Expr:
        if rows.weight is not None:
            return super().estimate(rows)
        # `Rows.sum` would compute the costly term a second time, to tell a sliding sum's rounding residue
        # from a true hit. A hit is at least one over the number of classes, so any smaller sum is a residue.
        hits = rows.sum(self.named["term"], rows.keep)
        return self.function(hits * Total(hits.expr > 0.5 / MAX_CLASSES) / rows.size()).expr


def _clipped(share: Total) -> Total:
    return share.in_range(0, 1)


def _top_k(rows: Rows, classes: Sequence[Label], k: int) -> Estimator:
    scores = rows.scores(len(classes), "classes")
    if rows.columns["prediction"].inner in (pl.Int128, pl.UInt128):
        # No type holds the differences of these.
        scores = scores.list.eval(pl.element().rank("min").cast(pl.Float64))
    gaps = (scores - scores.list.get(class_index(rows, classes), null_on_oob=True)).cast(pl.List(pl.Float64))

    def counts(gaps: pl.Expr) -> dict[str, pl.Expr]:
        # Between equal infinities the gap is NaN, which Polars holds to be above infinity.
        above = gaps.list.eval(pl.element().is_between(0, inf, closed="right")).list.sum()
        return {"above": above.cast(pl.Float64), "below": gaps.list.eval(pl.element() < 0).list.sum()}

    def share(above: pl.Expr, below: pl.Expr) -> pl.Expr:
        return ((k - above) / (len(classes) - above - below)).clip(0, 1)

    if not all(is_row_wise(column.expr) for column in rows.columns.values()):
        return _OfShares(let(share, **counts(gaps)), _clipped, support=Support(denominator=rows.keep), step=1)
    # A Struct's fields are computed once and, unlike `let`, copy no list. They need element-wise inputs.
    steps = pl.struct(gaps=gaps).struct.with_fields(**counts(pl.field("gaps")))
    steps = steps.struct.with_fields(share=share(pl.field("above"), pl.field("below")))
    return _OfShares(steps.struct.field("share"), _clipped, support=Support(denominator=rows.keep), step=1)


class TopK(Family):
    @of_scores("Top-k accuracy", bounds=(0, 1), best=1, shape="wilson", streams=True)
    def top_k_accuracy(
        self,
        y: IntoColumn,
        *,
        classes: Iterable[Label],
        k: int,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The share of rows whose class is among the `k` highest scores.

        From 0 to 1. Ties get partial credit, as if they were broken at random. If `a` classes score above the
        true class and `t` have its score (itself included), the row counts `(k - a) / t`, clipped to [0, 1].
        Null for an empty group. The interval is Wilson's, on the effective sample size.

        Parameters
        ----------
        classes
            The labels of the classes, in the order of the scores in each List or Array.

        References
        ----------
        Russakovsky O et al. (2015). ImageNet large scale visual recognition challenge. International Journal
        of Computer Vision 115, 211-252.

        Examples
        --------
        >>> df = pl.DataFrame({"y": ["a", "c"], "p": [[0.3, 0.6, 0.1], [0.8, 0.1, 0.1]]})
        >>> df.select(pl.col("p").metrics.top_k_accuracy("y", classes=["a", "b", "c"], k=2)).item()
        0.75
        """
        listed = options.classes(classes)
        depth = min(options.integer("k", k, 1), len(listed))
        return Recipe(lambda rows: _top_k(rows, listed, depth), y=y)
