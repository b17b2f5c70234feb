"""Metrics of one query, as the mean over every order of the tied rows."""

import math

import numpy as np

from definitions.shared import ratio


def arrangements(values):
    """Each distinct order of a list. They stand for equally many orders of its rows."""
    if not values:
        yield []
    for first in set(values):
        rest = list(values)
        rest.remove(first)
        yield from ([first, *others] for others in arrangements(rest))


def ties(x, y, k):
    """For each retrieved score, every order of its rows, as `(rank, y)` of those within the top k."""
    for score in np.unique(x[x > -np.inf])[::-1]:
        first = (x > score).sum() + 1
        yield [
            [(rank, value) for rank, value in enumerate(order, first) if k is None or rank <= k]
            for order in arrangements(y[x == score].tolist())
        ]


def expected_sum(term, x, y, k):
    return sum(np.mean([sum(term(*row) for row in order) for order in orders]) for orders in ties(x, y, k))


def ndcg(x, y, *, w, k=None):
    def discounted(rank, gain):
        return gain / math.log2(rank + 1)

    ideal = sum(discounted(*row) for row in enumerate(sorted(y.tolist(), reverse=True)[:k], 1))
    return ratio(expected_sum(discounted, x, y, k), ideal)


def precision_at_k(x, y, *, w, k, positive=1):
    return expected_sum(lambda _, relevant: relevant, x, y == positive, k) / k if len(x) else None


def recall_at_k(x, y, *, w, k, positive=1):
    return ratio(expected_sum(lambda _, relevant: relevant, x, y == positive, k), (y == positive).sum())


def average_precision_at_k(x, y, *, w, k=None, positive=1):
    relevant, total = y == positive, 0
    for score, orders in zip(np.unique(x[x > -np.inf])[::-1], ties(x, relevant, k), strict=True):
        ranks = ([rank for rank, hit in order if hit] for order in orders)
        first = relevant[x > score].sum() + 1
        total += np.mean([sum(hits / rank for hits, rank in enumerate(each, first)) for each in ranks])
    return ratio(total, relevant.sum())


def reciprocal_rank(x, y, *, w, k=None, positive=1):
    relevant = y == positive
    if not relevant.any():
        return None
    if x[relevant].max() == -np.inf:
        return 0
    reached = x >= x[relevant].max()
    *_, orders = ties(x[reached], relevant[reached], k)
    return np.mean([next((1 / rank for rank, hit in order if hit), 0) for order in orders])
