"""The bootstrap of a distance, such as the ECE or a fairness gap.

A distance is above 0 by chance when its true value is 0, and its replicates are higher still. Percentiles
would never reach 0, so a distance gets limits of its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._bootstrap.statistic import Statistic
from polars_metrics._inputs.build import Term, substituting

_Mark = Callable[[int], float]


@dataclass(frozen=True)
class Distance:
    term: Term
    parity: bool
    """Whether it is a parity ratio. Minus its logarithm is then the distance."""


def _low(place: int) -> float:
    return (place + 1001) / 2**22


def _high(place: int) -> float:
    return 1 - _low(place)


def among(statistic: Statistic, data: pl.DataFrame, estimates: list[pl.Series]) -> list[Distance | None]:
    """Which of the results are distances, whatever their names.

    The expressions are evaluated with a mark in place of each distance: first a low one, and then a high one.
    A result that follows one mark is that distance. Any other result that moves is arithmetic on distances.
    """
    if not any(term.declaration.distance for term in statistic.terms):
        return [None] * len(estimates)
    marked, lows = _marked(statistic, data, _low, _low)
    highs, mixed = (_marked(statistic, data, _high, mark)[1] for mark in (_high, _low))
    found = []
    for estimate, low, high, partly_low in zip(estimates, lows, highs, mixed, strict=True):
        pairs = pl.DataFrame({"low": low, "high": high}).drop_nulls().unique().rows()
        same = (
            each for place, each in enumerate(marked) if len(pairs) == 1 and _follows(place, each, *pairs[0])
        )
        found.append(next(same, None))
        if found[-1] is None and not low.equals(partly_low):
            alone = sorted({each.term.metric for each in marked if each.term.declaration.distance == "alone"})
            raise ValueError(
                f"`metrics`: {estimate.name!r} is arithmetic on {' or '.join(alone)}, for which no bootstrap "
                "interval holds its level. Return each as it is. To compare models, use brier or log_loss; "
                "to compare subgroups, use pm.fairness_table."
            )
    return found


def _follows(place: int, distance: Distance, low: float, high: float) -> bool:
    """Whether a result is the distance that has this place or, where arithmetic is allowed, a multiple."""
    factor = 1 if distance.term.declaration.distance == "alone" else abs(low) / _low(place)
    return (
        factor > 0 and math.isclose(low, factor * _low(place)) and math.isclose(high, factor * _high(place))
    )


def _marked(
    statistic: Statistic, data: pl.DataFrame, alone: _Mark, combinable: _Mark
) -> tuple[list[Distance], list[pl.Series]]:
    """The distances in the order of their marks, and the results with those marks in their place."""
    marked: list[Distance] = []

    def mark(term: Term, parity: bool = False) -> pl.Expr:
        marked.append(Distance(term, parity))
        return pl.lit((alone if term.declaration.distance == "alone" else combinable)(len(marked) - 1))

    def substitute(term: Term) -> pl.Expr:
        if term.declaration.distance is None:
            return term.result()
        is_gap = term.declaration.gives == "struct"
        return pl.struct(difference=mark(term), ratio=mark(term, parity=True)) if is_gap else mark(term)

    with substituting(substitute):
        return marked, statistic.on_groups(data)[1]


def with_limits(result: pl.DataFrame, found: Sequence[Distance | None]) -> pl.DataFrame:
    """Replace the percentiles of each `metric` that is a distance."""
    for parity in {each.parity for each in found if each}:
        places = [place for place, each in enumerate(found) if each and each.parity == parity]
        own = pl.col("metric").is_in(places) & pl.col("lower").is_not_null()
        result = result.with_columns(
            pl.when(own).then(limit).otherwise(end).alias(end) for end, limit in _limits(parity).items()
        )
    return result


def _limits(parity: bool) -> dict[str, pl.Expr]:
    """A distance's limits, from its `estimate` and the percentiles `lower` and `upper`.

    Its square has about the same error below as above, so the far limit is mirrored on that scale. For a gap,
    `unseen` is how far a rate that no replicate varies may be off.
    """
    x, lower, upper, unseen = map(pl.col, ("estimate", "lower", "upper", "unseen"))
    if parity:
        x, upper, unseen = -x.log(), -lower.log(), -(-unseen).log1p()
    far = upper.clip(lower_bound=x)
    near = (2 * x**2 - far**2).clip(lower_bound=0).sqrt()
    near = (x - ((x - near) ** 2 + unseen**2).sqrt()).clip(lower_bound=0)
    far = far.clip(lower_bound=unseen)
    if parity:
        estimate = pl.col("estimate")
        return {"lower": (-far).exp().clip(upper_bound=estimate), "upper": (-near).exp().clip(estimate)}
    return {"lower": near, "upper": far}
