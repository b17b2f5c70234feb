"""Whether a row's class is among its highest scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import polars as pl

from polars_metrics._core.binding import let
from polars_metrics._core.totals import Total
from polars_metrics._inference.estimators import Estimator, Support
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.columns import is_row_wise
from polars_metrics._inputs.labels import class_index
from polars_metrics._inputs.options import MAX_CLASSES, Label
from polars_metrics._inputs.rows import Rows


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


def top_k_accuracy(rows: Rows, classes: Sequence[Label], k: int) -> Estimator:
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
        return _OfShares(let(share, **counts(gaps)), _clipped, support=Support(denominator=rows.keep))
    # A Struct's fields are computed once and, unlike `let`, copy no list. They need element-wise inputs.
    steps = pl.struct(gaps=gaps).struct.with_fields(**counts(pl.field("gaps")))
    steps = steps.struct.with_fields(share=share(pl.field("above"), pl.field("below")))
    return _OfShares(steps.struct.field("share"), _clipped, support=Support(denominator=rows.keep))
