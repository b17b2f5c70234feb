"""Metrics of one query's ranked rows. Each is its mean over all orders of the tied scores.

Queries are many and short, so the cost lies in the steps that Polars takes list by list: each sort, shift
and running total. These formulas take as few of them as they can.
"""

from __future__ import annotations

from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import outcome, zero_or_one
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family, metric

_of_a_query = partial(
    metric, task="ranking", reads="score", bounds=(0, 1), best=1, keeps_nulls=("prediction", "y")
)

_SCORE, _GAIN, _SIZE = field("score"), field("gain"), pl.element().len()
_RANK, _FOUND, _TOTAL, _FIRST, _LAST = map(field, ("rank", "found", "total", "first", "last"))


def _score(rows: Rows, irrelevant: str = "0") -> pl.Expr:
    """Read the score. A join of a run with its judgements leaves nulls, and to drop them flatters the run."""
    rows.refuse_missing(
        "prediction", "score", "For items that were not retrieved, use .fill_null(float('-inf'))."
    )
    cure = (
        f"To count items that were not judged as irrelevant, use .fill_null({irrelevant}), or else drop them."
    )
    rows.refuse_missing("y", "relevance", cure)
    return rows.score()


def _is_retrieved(rows: Rows, score: pl.Expr) -> pl.Expr:
    """A score of minus infinity stands for a row that was not retrieved, and so has no rank."""
    return score > -inf if rows.columns["prediction"].dtype.is_float() else score.is_not_null()


def _sorted(table: Table) -> Table:
    """The rows by descending score, with each `rank`, the `total` gain so far, and the ends of the ties."""
    return table.sort(_SCORE, descending=True).with_columns(
        rank=runs.position() + 1, total=_GAIN.cum_sum(), first=runs.starts(_SCORE), last=runs.ends(_SCORE)
    )


def _before_tie(up_to: pl.Expr, own: pl.Expr | int) -> pl.Expr:
    return pl.when(_FIRST).then(up_to - own).forward_fill()


def _after_tie(up_to: pl.Expr) -> pl.Expr:
    return pl.when(_LAST).then(up_to).backward_fill()


def _ranked(rows: Rows, table: Table) -> Table:
    """The rows by descending score, with each `rank` and the expected gain that is `found` at that rank.

    Averaged over all orders of a tie, each of its ranks holds the tie's mean gain.
    """
    mean = (_after_tie(_TOTAL) - _before_tie(_TOTAL, _GAIN)) / (_after_tie(_RANK) - _before_tie(_RANK, 1))
    shared = pl.when(_FIRST & _LAST).then(_GAIN).otherwise(mean)
    return _sorted(table).select("gain", "rank", found=shared * _is_retrieved(rows, _SCORE))


def _top(value: pl.Expr, k: int | None) -> pl.Expr:
    return value if k is None else value.head(min(k, 2**32 - 1))


def _judged(rows: Rows, positive: Label | None) -> Table:
    """The rows, with a gain of 1 for the relevant ones."""
    score = _score(rows, "0" if positive is None else "the irrelevant label")
    cure = "Name the relevant label with `positive=`, or give a Boolean, as in pl.col(name) > 0 for grades."
    relevant = zero_or_one(rows, "y", cure) if positive is None else outcome(rows, positive)
    return rows.collect(score=score, gain=relevant.cast(pl.Float64))


def _reciprocal_rank(rows: Rows, k: int | None, positive: Label | None) -> pl.Expr:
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


def _average_precision(rows: Rows, k: int | None, positive: Label | None) -> pl.Expr:
    """The expected sum of the precisions at the relevant ranks, over the number of relevant rows.

    A rank in a tie of n rows, r of them relevant, is relevant with the chance r / n. Given that it is, each
    earlier rank of the tie is relevant with the chance (r - 1) / (n - 1).
    """
    table = _sorted(_judged(rows, positive)).select(
        "gain",
        "rank",
        retrieved=_is_retrieved(rows, _SCORE),
        above=_before_tie(_RANK, 1),
        before=_before_tie(_TOTAL, _GAIN),
        end=_after_tie(_RANK),
        after=_after_tie(_TOTAL),
    )
    above, before = field("above"), field("before")
    tied, relevant = field("end") - above, field("after") - before
    hits = before + 1 + (_RANK - above - 1) * (relevant - 1) / (tied - 1).clip(1)
    terms = field("retrieved") * relevant / tied * hits / _RANK
    return in_range(table.value(ratio(_top(terms, k).sum(), _GAIN.sum())), 0, 1)


def _depth(k: int) -> int:
    return options.integer("k", options.integer("k", k, 1), 1, 2**63 - 1)


class Retrieval(Family):
    @_of_a_query("NDCG")
    def ndcg(self, y: IntoColumn, *, k: int | None = None) -> Recipe:
        """The normalised discounted cumulative gain. Each group of rows is one query.

        The sum of `gain / log2(rank + 1)` over the top `k` rows, or over all, divided by that of the best
        order. From 0 to 1, and null if every gain is 0. Tied rows share the mean of their discounts, as in
        scikit-learn. For exponential gains, give `2.0 ** pl.col("grade") - 1`. A score of minus infinity
        means that the row was not retrieved: it has no rank, but counts in the best order.

        Parameters
        ----------
        y
            The gain of each row, 0 or more.

        References
        ----------
        Järvelin K, Kekäläinen J (2002). Cumulated gain-based evaluation of IR techniques. ACM Transactions on
        Information Systems 20, 422-446.

        McSherry F, Najork M (2008). Computing information retrieval performance measures efficiently in the
        presence of tied scores. European Conference on Information Retrieval, 414-421.

        Examples
        --------
        >>> df = pl.DataFrame({"grade": [0, 2, 1, 0], "score": [0.9, 0.7, 0.3, 0.1]})
        >>> round(df.select(pl.col("score").metrics.ndcg("grade", k=3)).item(), 4)
        0.6697
        """
        k = None if k is None else _depth(k)

        def formula(rows: Rows) -> pl.Expr:
            score, gain = _score(rows), rows.number("y")
            rows.refuse(
                "y", gain < 0, "a negative gain", "Give irrelevant rows a gain of 0, as with .clip(0)."
            )
            rows.refuse(
                "y",
                gain > 1e290,
                "a gain above 1e290",
                "Divide all gains by a constant, which changes nothing.",
            )
            table = _ranked(rows, rows.collect(score=score, gain=gain)).select(
                found=_top(_FOUND, k), ideal=_top(_GAIN.sort(descending=True), k), rank=_top(_RANK, k)
            )
            table = table.with_columns(discount=1 / (_RANK + 1).log(2))
            found, ideal = (field(name).dot(field("discount")) for name in ("found", "ideal"))
            return in_range(table.value(ratio(found, ideal)), 0, 1)

        return Recipe(formula, y=y)

    @_of_a_query("Precision at k")
    def precision_at_k(self, y: IntoColumn, *, k: int, positive: Label | None = None) -> Recipe:
        """The share of the top `k` results that are relevant. Each group of rows is one query.

        From 0 to 1. It divides by `k` even if the query has fewer rows. Null for an empty group. A score
        of minus infinity means that the row was not retrieved, and so holds no place.

        References
        ----------
        Manning CD, Raghavan P, Schütze H (2008). Introduction to Information Retrieval. Cambridge University
        Press.

        McSherry F, Najork M (2008). Computing information retrieval performance measures efficiently in the
        presence of tied scores. European Conference on Information Retrieval, 414-421.

        Examples
        --------
        >>> df = pl.DataFrame({"clicked": [1, 0, 1, 1], "score": [0.9, 0.5, 0.5, 0.1]})
        >>> df.select(pl.col("score").metrics.precision_at_k("clicked", k=2)).item()
        0.75
        """
        k = _depth(k)

        def formula(rows: Rows) -> pl.Expr:
            table = _ranked(rows, _judged(rows, positive))
            return in_range(table.value(pl.when(_SIZE > 0).then(_top(_FOUND, k).sum() / k)), 0, 1)

        return Recipe(formula, y=y)

    @_of_a_query("Recall at k")
    def recall_at_k(self, y: IntoColumn, *, k: int, positive: Label | None = None) -> Recipe:
        """The share of the relevant results that are in the top `k`. Each group of rows is one query.

        From 0 to 1. Null without a relevant row. A relevant item that was never retrieved counts only if it
        has a row: give it a score of minus infinity. It is then never in the top `k`.

        References
        ----------
        Manning CD, Raghavan P, Schütze H (2008). Introduction to Information Retrieval. Cambridge University
        Press.

        McSherry F, Najork M (2008). Computing information retrieval performance measures efficiently in the
        presence of tied scores. European Conference on Information Retrieval, 414-421.

        Examples
        --------
        >>> df = pl.DataFrame({"clicked": [1, 0, 1, 1], "score": [0.9, 0.5, 0.5, 0.1]})
        >>> df.select(pl.col("score").metrics.recall_at_k("clicked", k=2)).item()
        0.5
        """
        k = _depth(k)

        def formula(rows: Rows) -> pl.Expr:
            table = _ranked(rows, _judged(rows, positive))
            return in_range(table.value(ratio(_top(_FOUND, k).sum(), _GAIN.sum())), 0, 1)

        return Recipe(formula, y=y)

    @_of_a_query("Average precision at k", known_as=("map", "map_cut", "mean_average_precision"))
    def average_precision_at_k(
        self, y: IntoColumn, *, k: int | None = None, positive: Label | None = None
    ) -> Recipe:
        """The average precision of a query's results, as trec_eval's `map_cut`. Each group is one query.

        The sum of the precisions at the relevant rows among the top `k`, or among all, divided by the number
        of relevant rows, even if that exceeds `k`. From 0 to 1; its mean over queries is the MAP. Null
        without a relevant row. With ties, it is the mean over all their orders. A score of minus infinity
        means that the row was not retrieved, and so has no rank.

        References
        ----------
        Manning CD, Raghavan P, Schütze H (2008). Introduction to Information Retrieval. Cambridge University
        Press.

        McSherry F, Najork M (2008). Computing information retrieval performance measures efficiently in the
        presence of tied scores. European Conference on Information Retrieval, 414-421.

        Examples
        --------
        >>> df = pl.DataFrame({"clicked": [1, 0, 1, 1], "score": [0.9, 0.7, 0.5, float("-inf")]})
        >>> round(df.select(pl.col("score").metrics.average_precision_at_k("clicked")).item(), 4)
        0.5556
        """
        depth = None if k is None else _depth(k)
        return Recipe(lambda rows: _average_precision(rows, depth, positive), y=y)

    @_of_a_query("Reciprocal rank", known_as=("mrr",))
    def reciprocal_rank(
        self, y: IntoColumn, *, k: int | None = None, positive: Label | None = None
    ) -> Recipe:
        """One over the rank of the first relevant result. Each group of rows is one query.

        From 0 to 1; its mean over queries is the MRR. It is 0 if no relevant row is in the top `k`, and
        null if the query has none at all. With ties, it is the mean over all their orders. A score of minus
        infinity means that the row was not retrieved, and so has no rank.

        References
        ----------
        Voorhees EM (1999). The TREC-8 question answering track report. Proceedings of the Eighth Text
        REtrieval Conference, 77-82.

        McSherry F, Najork M (2008). Computing information retrieval performance measures efficiently in the
        presence of tied scores. European Conference on Information Retrieval, 414-421.

        Examples
        --------
        >>> df = pl.DataFrame({"clicked": [0, 0, 1, 1], "score": [0.9, 0.5, 0.5, 0.1]})
        >>> round(df.select(pl.col("score").metrics.reciprocal_rank("clicked")).item(), 4)
        0.4167
        """
        depth = None if k is None else _depth(k)
        return Recipe(lambda rows: _reciprocal_rank(rows, depth, positive), y=y)
