"""Metrics of one query's ranked rows. Each is its mean over all orders of the tied scores.

Queries are many and short, so the cost lies in the steps that Polars takes list by list: each sort, shift
and running total. These formulas take as few of them as they can.
"""

from __future__ import annotations

from math import inf

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inputs.labels import outcome, zero_or_one
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

_SCORE, _GAIN, _SIZE = field("score"), field("gain"), pl.element().len()
_RANK, _FOUND = field("rank"), field("found")


def _is_retrieved(rows: Rows, score: pl.Expr) -> pl.Expr:
    """A score of minus infinity stands for a row that was not retrieved, and so has no rank."""
    return score > -inf if rows.columns["prediction"].dtype.is_float() else score.is_not_null()


def _ranked(rows: Rows, table: Table) -> Table:
    """The rows by descending score, with each `rank` and the expected gain that is `found` at that rank.

    Averaged over all orders of a tie, each of its ranks holds the tie's mean gain.
    """
    table = table.sort(_SCORE, descending=True).with_columns(
        rank=runs.position() + 1, total=_GAIN.cum_sum(), first=runs.starts(_SCORE), last=runs.ends(_SCORE)
    )
    first, last, total = field("first"), field("last"), field("total")

    def across_tie(up_to: pl.Expr, own: pl.Expr | int) -> pl.Expr:
        return pl.when(last).then(up_to).backward_fill() - pl.when(first).then(up_to - own).forward_fill()

    shared = pl.when(first & last).then(_GAIN).otherwise(across_tie(total, _GAIN) / across_tie(_RANK, 1))
    return table.select("gain", "rank", found=shared * _is_retrieved(rows, _SCORE))


def _top(value: pl.Expr, k: int | None) -> pl.Expr:
    return value if k is None else value.head(min(k, 2**32 - 1))


def ndcg(rows: Rows, k: int | None) -> pl.Expr:
    score, gain = rows.score(), rows.number("y")
    rows.refuse("y", gain < 0, "a negative gain", "Give irrelevant rows a gain of 0, as with .clip(0).")
    rows.refuse(
        "y", gain > 1e290, "a gain above 1e290", "Divide all gains by a constant, which changes nothing."
    )
    table = _ranked(rows, rows.collect(score=score, gain=gain)).select(
        found=_top(_FOUND, k), ideal=_top(_GAIN.sort(descending=True), k), rank=_top(_RANK, k)
    )
    table = table.with_columns(discount=1 / (_RANK + 1).log(2))
    found, ideal = (field(name).dot(field("discount")) for name in ("found", "ideal"))
    return in_range(table.value(ratio(found, ideal)), 0, 1)


def _judged(rows: Rows, positive: Label | None) -> Table:
    """The rows, with a gain of 1 for the relevant ones."""
    cure = "Name the relevant label with `positive=`, or give a Boolean, as in pl.col(name) > 0 for grades."
    relevant = zero_or_one(rows, "y", cure) if positive is None else outcome(rows, positive)
    return rows.collect(score=rows.score(), gain=relevant.cast(pl.Float64))


def precision_at_k(rows: Rows, k: int, positive: Label | None) -> pl.Expr:
    table = _ranked(rows, _judged(rows, positive))
    return in_range(table.value(pl.when(_SIZE > 0).then(_top(_FOUND, k).sum() / k)), 0, 1)


def recall_at_k(rows: Rows, k: int, positive: Label | None) -> pl.Expr:
    table = _ranked(rows, _judged(rows, positive))
    return in_range(table.value(ratio(_top(_FOUND, k).sum(), _GAIN.sum())), 0, 1)


def reciprocal_rank(rows: Rows, k: int | None, positive: Label | None) -> pl.Expr:
    """The expected reciprocal rank of the first relevant row.

    Only the rows down to the highest relevant score matter. The rows that tie at that score fill its ranks in
    random order, like draws without replacement. The chance that all earlier draws were irrelevant is a
    cumulative product, which cannot overflow however large the tie is.
    """
    table = _judged(rows, positive).filter(_SCORE.filter(_GAIN > 0).max() <= _SCORE)
    table = table.with_columns(rank=runs.position() + 1)
    tied, relevant = (_SCORE.min() == _SCORE).sum(), _GAIN.sum()
    left = _SIZE - _RANK + 1
    missed = (1 - (left < tied) * relevant / (left + 1)).clip(0).cum_prod()
    terms = missed * (left <= tied) * relevant / left / _RANK
    expected = _top(terms, k).sum() * _is_retrieved(rows, _SCORE.min())
    return in_range(table.value(pl.when(_SIZE > 0).then(expected)), 0, 1)
