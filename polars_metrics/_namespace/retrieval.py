"""How well one query's rows are ranked."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Label
from polars_metrics._metrics import retrieval
from polars_metrics._namespace.base import Base, metric


def _depth(k: int) -> int:
    return options.integer("k", options.integer("k", k, 1), 1, 2**63 - 1)


class RetrievalMetrics(Base):
    @metric("NDCG", "ranking", "score", bounds=(0, 1), best=1)
    def ndcg(self, y: IntoColumn, *, k: int | None = None) -> pl.Expr:
        """The normalised discounted cumulative gain. Each group of rows is one query.

        The sum of `gain / log2(rank + 1)` over the top `k` rows, or over all, divided by that of the best
        order. From 0 to 1, and null if every gain is 0. Tied rows share the mean of their discounts, as in
        scikit-learn. For exponential gains, give `2.0 ** pl.col("grade") - 1`. A score of minus infinity
        means that the row was not retrieved: it has no rank, but counts in the best order.

        Parameters
        ----------
        y
            The gain of each row, 0 or more.
        k
            How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
            ties were broken at random.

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
        return self._build("ndcg", partial(retrieval.ndcg, k=None if k is None else _depth(k)), None, y=y)

    @metric("Precision at k", "ranking", "score", bounds=(0, 1), best=1)
    def precision_at_k(self, y: IntoColumn, *, k: int, positive: Label | None = None) -> pl.Expr:
        """The share of the top `k` results that are relevant. Each group of rows is one query.

        From 0 to 1. It divides by `k` even if the query has fewer rows. Null for an empty group. A score
        of minus infinity means that the row was not retrieved, and so holds no place.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        k
            How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
            ties were broken at random.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.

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
        formula = partial(retrieval.precision_at_k, k=_depth(k), positive=options.positive(positive))
        return self._build("precision_at_k", formula, None, y=y)

    @metric("Recall at k", "ranking", "score", bounds=(0, 1), best=1)
    def recall_at_k(self, y: IntoColumn, *, k: int, positive: Label | None = None) -> pl.Expr:
        """The share of the relevant results that are in the top `k`. Each group of rows is one query.

        From 0 to 1. Null without a relevant row. A relevant item that was never retrieved counts only if it
        has a row: give it a score of minus infinity, not a null. It is then never in the top `k`.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        k
            How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
            ties were broken at random.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.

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
        formula = partial(retrieval.recall_at_k, k=_depth(k), positive=options.positive(positive))
        return self._build("recall_at_k", formula, None, y=y)

    @metric("Reciprocal rank", "ranking", "score", bounds=(0, 1), best=1, known_as=("mrr",))
    def reciprocal_rank(
        self, y: IntoColumn, *, k: int | None = None, positive: Label | None = None
    ) -> pl.Expr:
        """One over the rank of the first relevant result. Each group of rows is one query.

        From 0 to 1; its mean over queries is the MRR. It is 0 if no relevant row is in the top `k`, and
        null if the query has none at all. With ties, it is the mean over all their orders. A score of minus
        infinity means that the row was not retrieved, and so has no rank.

        Parameters
        ----------
        y
            The truth: a column name or an expression.
        k
            How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
            ties were broken at random.
        positive
            The label of the positive class, needed unless the labels are Boolean or 0/1. All other labels in
            a group must be one and the same.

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
        formula = partial(retrieval.reciprocal_rank, k=depth, positive=options.positive(positive))
        return self._build("reciprocal_rank", formula, None, y=y)
