"""Cohen's kappa for ordered classes, in which a miss costs its distance or the square of that."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import Total
from polars_metrics._inference.classes import beyond_chance
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Part, Support, W, combined, mean
from polars_metrics._inputs.labels import class_labels
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.slots import per_slot

_TRUTH, _GUESS, _SHARE = field("truth"), field("guess"), W / W.sum()


def _costs(labels: pl.Expr, width: int, power: int) -> pl.Expr:
    """For each class, the mean cost of the distance from it to the rows' labels.

    A distance d is a sum of d ones, and its square is the sum of the first d odd numbers. So cumulative sums
    give either cost for all the classes at once. They never subtract, so a cost of 0 is exact.
    """

    def from_one_side(reverse: bool) -> pl.Expr:
        def beyond(value: pl.Expr) -> pl.Expr:
            return value.cum_sum(reverse=reverse).shift(-1 if reverse else 1, fill_value=0)

        reached = field("share").cum_sum(reverse=reverse)
        distance = beyond(reached)
        return distance if power == 1 else beyond(2 * distance + reached)

    return Table.of(share=per_slot(labels, width, _SHARE)).column(from_one_side(False) + from_one_side(True))


def _kappa(observed: Total, by_chance: Total) -> Total:
    return (1 - observed / by_chance).in_range(-1, 1)


def ordered_kappa(rows: Rows, classes: Sequence[Label], power: int) -> Estimator:
    truth, guess = class_labels(rows, classes)
    cost = (_TRUTH.cast(pl.Float64) - _GUESS).abs() ** power
    to_guesses = _costs(_GUESS, len(classes), power).gather(_TRUTH)
    to_truths = _costs(_TRUTH, len(classes), power).gather(_GUESS)

    def quick() -> pl.Expr:
        table = rows.table(truth=truth, guess=guess)
        return table.value(_kappa(Total(mean(cost).value), Total(mean(to_guesses).value)).expr)

    def fit(table: Table) -> Fit:
        # A row affects the cost expected by chance in two ways: through its truth and through its prediction.
        table = table.select("w", cost=cost, chance=(to_guesses + to_truths) / 2)
        chance = Part(mean(field("chance")).value, lambda value: 2 * _SHARE * (field("chance") - value))
        return combined(table, _kappa, observed=mean(field("cost")), by_chance=chance)

    return OfRows(
        {"truth": truth, "guess": guess},
        fit,
        quick,
        support=Support(labels=(truth,), of_labels=beyond_chance),
        magnitude=1,
        step=0.5,
    )
