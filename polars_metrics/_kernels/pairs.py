"""Count the comparable pairs of survival times row by row, without ever listing the pairs.

Rows that cannot be compared with each other, such as tied events, share a `block`. A row that `leads`, such
as an event, is compared with every row of a later block. A row's *level* is the number of leading blocks
before its own. So a leading row is compared with exactly the rows of a higher level, and there are no more
levels than event times.

Sort the rows by falling score, and tied scores by falling level. A pair is then concordant exactly when the
row that comes second has the higher level.

With strata, each sort puts the stratum first. A later stratum then has only lower levels, so no pair from two
strata is counted as concordant.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels import runs
from polars_metrics._kernels.counting import higher_before
from polars_metrics._kernels.dominance import sums_after, total_after

_SCORE, _BLOCK, _LEADS, _LEVEL, _STRATUM = map(field, ("score", "block", "leads", "level", "stratum"))
_W, _LEAD, _LATER = map(field, ("w", "lead", "later"))
_FOUND = field("found").struct


@dataclass(frozen=True, eq=False)
class Pairs:
    """A table with the columns `score`, `block` and `leads`, and what its pairs weigh."""

    table: Table
    w: pl.Expr | None = None
    """A row's weight as the later of a pair, if not 1. A negative one cancels part of another row's."""
    lead: pl.Expr | None = None
    """A leading row's weight as the earlier of a pair, if not 1. It may be null."""
    whole: bool = True
    """Whether each `w` is 1 or -1, as Int32, and not any Float64."""
    stratified: bool = False
    """Whether only rows with the same `stratum`, an integer, are compared."""

    @property
    def strata(self) -> list[pl.Expr]:
        return [_STRATUM] * self.stratified


def pair_totals(pairs: Pairs, dtype: pl.DataType, body: Callable[..., pl.Expr]) -> pl.Expr:
    """Call `body` with the weight of all pairs (null if one's is), of the concordant and of the tied."""
    lead = _LEAD.cast(dtype)
    comparable = lead.dot(_LATER.cast(dtype))
    if pairs.lead is not None:
        comparable = pl.when(~_LEAD.has_nulls()).then(comparable)
    concordant = _concordant(pairs.whole, pairs.w is not None, dtype)
    table = _sorted(pairs, _by_level(pairs, ()), _SCORE)
    return table.reduce(
        body, pairs=comparable, concordant=concordant, tied=lead.dot(_later_tied(pairs).cast(dtype))
    )


@cache
def _concordant(whole: bool, weighted: bool, dtype: pl.DataType) -> pl.Expr:
    if not whole:
        return total_after(_LEVEL, higher=_W, times=_LEAD, dtype=dtype)
    level, lead = _LEVEL.reverse(), _LEAD.reverse().cast(dtype)
    if not weighted:
        return higher_before(level.implode()).explode().dot(lead)
    # Twice the rows that weigh 1, less all the rows. A row of level 0 is never the higher.
    both = pl.list((_LEVEL * (_W > 0)).reverse().implode(), level.implode()).explode()
    return higher_before(both).explode().dot((2 * lead).append(-lead))


def with_pair_sums(pairs: Pairs, *carried: str) -> Table:
    """The rows with `w`, `lead` and the weight of the rows that each is compared with.

    Those that it would lead weigh `later`, of which `later_lower` has a lower score and `later_tied` an equal
    one. The `lead` of those that lead it is `earlier`, with its parts `earlier_higher` and `earlier_tied`.
    """
    lead, tie = _LEAD.fill_null(0), [*pairs.strata, _SCORE]
    lead = lead.cast(pl.Int32) if pairs.lead is None else lead
    onwards, below = lead.cum_sum(reverse=True), field("below")
    table = _by_level(pairs, carried).with_columns(
        below=runs.after_run(onwards, _LEVEL),
        **({"other_strata": runs.after_run(onwards, _STRATUM)} if pairs.stratified else {}),
    )
    w = (_LEVEL * 0 + 1).cast(pl.Int32) if pairs.w is None else _W
    plain, kept = pairs.w is None and pairs.lead is None, [*carried, "lead", "later"]
    found, later_lower, earlier_higher = _counted() if plain else _weighed(w, lead, pairs.lead is None)
    table = _sorted(pairs, table, _SCORE).select(
        *kept,
        "below",
        "level",
        w=w,
        earlier=below - field("other_strata") if pairs.stratified else below,
        found=found,
        later_tied=_later_tied(pairs),
        earlier_tied=runs.after_run(onwards, *tie, _LEVEL) - runs.after_run(onwards, *tie),
    )
    kept += ["w", "earlier", "later_tied", "earlier_tied"]
    return table.select(*kept, where=None, later_lower=later_lower, earlier_higher=earlier_higher)


def _weighed(w: pl.Expr, lead: pl.Expr, exact: bool) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """The column `found`, and from it `later_lower` and `earlier_higher`."""
    higher = field("below") - _FOUND["lower"]
    if not exact:
        # Rounding must not leave a remainder where there is no such pair.
        higher *= pl.when(lead > 0).then(_LEVEL).otherwise(_LEVEL.max()).cum_min() < _LEVEL
    return sums_after(_LEVEL, higher=w, lower=lead), _FOUND["higher"], higher


@cache
def _counted() -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """The same without weights, from two counts.

    One is of the `after` rows with a higher level. The other is of the earlier rows with a lower level, with
    the rows that do not lead set `apart`, above all that do. A leading row then counts only leading rows.
    Any other row counts all the earlier leading rows and the lower ones of its own kind, and taking the
    latter from `before`, its count among all rows, leaves the lower leading rows.
    """
    apart = _LEVEL + (_LEAD == 0) * pl.lit(2**31, pl.UInt32)
    # Two copies of the kernel take longer to plan than one copy on two lists, but they run in parallel.
    after, apart = (higher_before(each.implode()).explode() for each in (_LEVEL.reverse(), ~apart))
    found = pl.struct(after=after.reverse(), apart=apart)
    # The rows of a lower rank lie either before a row, or among the later rows that are not higher.
    before = _FOUND["after"] + runs.position() + 1 - (~_LEVEL).rank("ordinal")
    among_leading = before - _FOUND["apart"] + _LEAD.cast(pl.Int64).cum_sum()
    return found, _FOUND["after"], pl.when(_LEAD > 0).then(_FOUND["apart"]).otherwise(among_leading)


def _by_level(pairs: Pairs, carried: tuple[str, ...]) -> Table:
    """The rows from the last block to the first, with `level`, `lead`, `later` and any `w`."""
    strata, w = pairs.strata, pairs.w
    lead = _LEADS.cast(pl.UInt8) if pairs.lead is None else pl.when(_LEADS).then(pairs.lead).otherwise(0.0)
    columns = {
        "level": (_LEADS & runs.ends(*strata, _BLOCK)).cast(pl.UInt32).cum_sum(reverse=True) - _LEADS,
        "lead": lead,
        "later": _above(None if w is None else w.sign().cast(pl.Int32), strata, _BLOCK),
    }
    if w is not None:
        columns["w"] = w
    table = pairs.table
    table = _sorted(pairs, table, _BLOCK).select(
        *carried, "score", *["stratum"] * pairs.stratified, where=None, **columns
    )
    if pairs.lead is None:
        return table
    # A huge weight that is in no pair would cost the others their precision, and a null one does not matter.
    lead = pl.when(_LATER > 0).then(_LEAD).otherwise(0.0)
    if pairs.whole:
        return table.with_columns(lead=lead)
    w = _W * (_LEVEL > (runs.at_end(_LEVEL, _STRATUM) if strata else 0))
    return table.with_columns(lead=lead, w=w, later=_above(w, strata, _LEVEL) * (_LATER > 0))


def _sorted(pairs: Pairs, table: Table, key: pl.Expr) -> Table:
    """By a falling integer, within strata. This is faster than `descending`, and than a sort on two keys."""
    for by in (key, *pairs.strata):
        table = table.sort(~by, stable=True)
    return table


def _later_tied(pairs: Pairs) -> pl.Expr:
    return _above(None if pairs.w is None else _W, [*pairs.strata, _SCORE], _LEVEL)


def _above(w: pl.Expr | None, shared: list[pl.Expr], key: pl.Expr) -> pl.Expr:
    """The weight of the rows before each row's run of `key`, among those that have the `shared` keys."""

    def before(*keys: pl.Expr) -> pl.Expr:
        if w is None:
            return runs.at_start(runs.position(pl.Int32), *keys)
        return runs.before_run(w.cum_sum(), *keys)

    return before(*shared, key) - before(*shared) if shared else before(key)
