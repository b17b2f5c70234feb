"""Newton's method for a linear predictor, unrolled into a plan.

The state of the search is each row's linear predictor, `fit`, and the `step` that will be added to it next.
The coefficients are never stored, and are recovered from `fit` at the end. Convergence is checked every few
steps, and a group that has converged skips the rest. A group that has not converged by the last step gives an
empty table.

Planning is most of the cost on small data. It grows with the number of nodes in a step, and with how deeply
the step is nested. So a step updates the fields of a struct in place, in few stages even if it must
repeat a term, and the steps form short chains.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, chain, field, only_if
from polars_metrics._core.brevity import BRIEF, sufficed

FIT, _STEP = field("fit"), field("step")
# The last step is still taken, which about squares the error.
_CONVERGED = (_STEP.abs() <= 1e-7 * (1 + FIT.abs())).all()


@dataclass(frozen=True, eq=False)
class Coefficient:
    """A fitted table, and expressions on it."""

    table: Table
    estimate: pl.Expr
    information: pl.Expr
    score: pl.Expr
    """Each row's part in the derivative of the log likelihood."""


def number(value: float) -> pl.Expr:
    """A constant for a step. With its dtype given, Polars need not work one out."""
    return pl.lit(value, pl.Float64)


def slope_of(x: pl.Expr) -> pl.Expr:
    """The coefficient of a predictor, in a table whose `fit` is linear in it."""
    return (FIT.max_by(x) - FIT.min_by(x)) / (x.max() - x.min())


def _iterate(lists: pl.Expr, step: pl.Expr, count: int) -> pl.Expr:
    steps = [step] * count
    threes = [chain(pl.element(), steps[first : first + 3]) for first in range(0, count, 3)]
    return chain(lists, steps) if count <= 3 else chain(pl.list(lists), threes).list.first()


class Search:
    """The plan of a whole search. Building one is slow, so callers keep it.

    `step` maps a table of the `columns`, `fit` and `step` to the next such table: it takes the step that the
    table holds, and works out the following one. `blocks` are the numbers of steps between checks. The first
    two must be enough for ordinary data, and all of them for any.
    """

    def __init__(self, step: pl.Expr, columns: Sequence[str], blocks: Sequence[int]) -> None:
        self._columns = tuple(columns)
        searching = ~pl.element().list.eval(_CONVERGED).list.first()
        first, *later = (partial(_iterate, step=step, count=count) for count in blocks)
        *stages, last = first(pl.element()), *(only_if(searching, block) for block in later)
        found, is_finite = pl.struct(*map(field, columns), FIT + _STEP), _STEP.is_finite().all()
        # Nesting the early blocks in one stage keeps them near the top of the plan, where they cost less.
        early = chain(pl.list(pl.element()), stages[:-1]).list.first()
        self._full = [early, stages[-1], last.list.eval(found.filter(_CONVERGED & is_finite))]
        self._brief = [stages[0], stages[1].list.eval(found.filter(sufficed(_CONVERGED) & is_finite))]

    def solve(self, table: Table, start: pl.Expr) -> Table:
        """The `columns` and the `fit` at the optimum, in the same order. It is empty without convergence."""
        boxed = pl.list(table.select(*self._columns, fit=start, step=field("w") * 0).lists)
        stages = self._brief if BRIEF.get() else self._full
        return Table(chain(boxed, stages).list.first(), (*self._columns, "fit"))
