"""Harrell's and Uno's concordance.

A row *leads* a pair if it is the earlier event of that pair. A pair's *credit* is its weight if it is
concordant, and a share of its weight, usually half, if the scores tie. `_kernels/pairs.py` does the counting.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field, holds_unless, record
from polars_metrics._core.totals import ROUNDING, in_range, ratio
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, Uncensored
from polars_metrics._inputs.follow_up import entry_time, follow_up, on_clock, risk_score
from polars_metrics._inputs.options import OptionError, Time, refuse_beside
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import dominance, runs
from polars_metrics._kernels.kaplan_meier import EVENT, TIME, time_order
from polars_metrics._kernels.pairs import Pairs, pair_totals, with_pair_sums
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family, Interval
from polars_metrics._metrics.survival.shared import (
    Convention,
    Predicts,
    checked_predicts,
    endpoint,
    of_survival,
)

ranks_risks = partial(of_survival, reads="risk", bounds=(0, 1), best=1, shape="padded")
"""Declares a concordance."""
_WOLBERS = {
    "cause": """The event code of interest among competing risks. An event of it is then also compared with
    every row that had a competing event at or before its time, as in Wolbers' concordance."""
}

_W, _LEAD, _G, _CASE = map(field, ("w", "lead", "g", "case"))
_NEVER = pl.lit(2**64 - 1, pl.UInt64)


@dataclass(frozen=True)
class Pairing:
    """Which pairs are compared, and what they weigh."""

    predicts: str
    tau: Time | None
    cause: int | None
    strict: bool = False
    censoring: Censoring | None = None
    """The source of the censoring weights of Uno's C, or None for Harrell's C."""


def _has_mirrors(rows: Rows, pairing: Pairing) -> bool:
    """Whether each row needs a second row, its mirror. See `_pairs`."""
    return "entry" in rows.columns or (pairing.censoring is not None and pairing.cause is not None)


def _inputs(rows: Rows, pairing: Pairing) -> dict[str, pl.Expr]:
    followed, censoring = follow_up(rows, pairing.cause), pairing.censoring
    inputs = {"score": risk_score(rows, pairing.predicts), "leads": followed.case}
    rows.limit(dominance.MAX_ROWS // (1 + _has_mirrors(rows, pairing)))
    if pairing.tau is not None:
        (tau,) = on_clock(rows, "tau", [pairing.tau])
        inclusive = censoring is None or censoring.standard
        inputs["leads"] &= followed.time <= tau if inclusive else followed.time < tau
    if censoring is not None:
        case = {} if pairing.cause is None else {"case": followed.case}
        return inputs | case | censoring.columns(rows, followed)
    # An event is compared with the rows censored at its time only if it sorts before them.
    inputs["block"] = time_order(followed.time, ~followed.case if pairing.strict else followed.case)
    if pairing.cause is not None:
        inputs["block"] = pl.when(followed.event & ~followed.case).then(_NEVER).otherwise(inputs["block"])
    if "strata" in rows.columns:
        inputs["stratum"] = rows.identity("strata")
    if "entry" in rows.columns:
        inputs["entry"] = time_order(entry_time(rows, followed.time), pl.lit(False)) + int(pairing.strict)
    return inputs


def _pairs(table: Table, rows: Rows, pairing: Pairing, carried: list[str]) -> Pairs:
    """Lay out the rows for the pair-counting kernel.

    Two options add a second row for each row, its *mirror*, with the same `carried` columns:

    - With `entry`, the mirror is censored at the row's entry time and has the opposite weight. For every
      event up to that time the two cancel, which takes the row out of those risk sets.
    - In Uno's C with a `cause`, the mirrors form a second stratum in which time runs backwards. There, each
      case is compared with the competing events that came before it.
    """
    w = None if rows.uniform else _W
    kept = [*carried, "score", "leads"]
    if pairing.censoring is None:
        stratified = "strata" in rows.columns
        pairs = Pairs(table, w, w, rows.uniform, stratified)
        if "entry" not in rows.columns:
            return pairs
        own = {name: field(name) for name in (*kept, "block", *["stratum"] * stratified)}
        own["w"] = (field("leads") | True).cast(pl.Int32) if w is None else w
        mirror = {"block": field("entry"), "leads": field("leads") & False, "w": -own["w"]}
        return replace(pairs, table=_with_mirrors(table, own, mirror), w=_W)

    table, lead = pairing.censoring.ordered(table), ratio(_W, _G**2)
    if pairing.cause is None:
        table = table.select(*kept, *["w"] * (w is not None), block=time_order(TIME, EVENT), lead=lead)
        return Pairs(table, w, _LEAD, rows.uniform)
    block, first = time_order(TIME, _CASE), _CASE & False
    own = {name: field(name) for name in kept} | {"block": block, "stratum": first, "w": _W, "lead": lead}
    # If G is 0 here, it is 0 at any later case too. That case's null weight makes the result null, so the 1
    # that is filled in has no effect.
    competing = ratio(_W, _G).fill_null(1.0) * (EVENT & ~_CASE)
    mirror = {"block": ~block, "stratum": ~first, "w": competing, "lead": ratio(_W, _G)}
    return Pairs(_with_mirrors(table, own, mirror), _W, _LEAD, whole=False, stratified=True)


def _with_mirrors(table: Table, own: dict[str, pl.Expr], changes: dict[str, pl.Expr]) -> Table:
    return Table(table.lists.list.eval(record(own).append(record(own | changes))), tuple(own))


def rescaled(table: Table, rows: Rows) -> Table:
    """Scale the weights to at most 1, so that their products cannot overflow."""
    return table if rows.uniform else table.with_columns(w=_W / _W.max())


def _collected(rows: Rows, inputs: dict[str, pl.Expr], pairing: Pairing) -> Table:
    return rows.collect(**inputs) if rows.uniform and pairing.censoring is None else rows.table(**inputs)


def _pair_counts(rows: Rows, pairing: Pairing) -> pl.Expr:
    table = _collected(rows, _inputs(rows, pairing), pairing)
    pairs = _pairs(table, rows, pairing, [])
    if rows.uniform or not rows.unweighted:
        return pair_totals(pairs, rows.count_dtype, _counts)
    # The pairs of counted rows can be too many for Float64 to hold exactly, and even for Int64.
    return pair_totals(pairs, pl.Int128(), _narrowed_counts)


def _parts(pairs: pl.Expr, concordant: pl.Expr, tied: pl.Expr) -> dict[str, pl.Expr]:
    return {"concordant": concordant, "discordant": pairs - concordant - tied, "tied_risk": tied}


def _counts(*totals: pl.Expr) -> pl.Expr:
    parts = _parts(*totals)
    is_rounding = pl.min_horizontal(parts.values()) >= -ROUNDING * totals[0]
    return record({name: pl.when(is_rounding).then(part.clip(lower_bound=0)) for name, part in parts.items()})


def _narrowed_counts(*totals: pl.Expr) -> pl.Expr:
    parts = {name: part.cast(pl.Int64, strict=False) for name, part in _parts(*totals).items()}
    beyond = pl.any_horizontal(part.is_null() for part in parts.values())
    text = "concordance_counts: a count of pairs is beyond Int64. Use c_index, or give the counts as weights."
    return pl.when(holds_unless(pl.when(beyond).then(pl.lit(text)))).then(record(parts))


def _index(rows: Rows, pairing: Pairing) -> Estimator:
    inputs, tie = _inputs(rows, pairing), 0.0 if pairing.strict else 0.5

    def share(pairs: pl.Expr, concordant: pl.Expr, tied: pl.Expr) -> pl.Expr:
        return in_range(ratio(concordant + tie * tied, pairs), 0, 1)

    def estimate() -> pl.Expr:
        table = rescaled(_collected(rows, inputs, pairing), rows)
        return pair_totals(_pairs(table, rows, pairing, []), pl.Float64(), share)

    def fit(table: Table) -> Fit:
        if mirrors := _has_mirrors(rows, pairing):
            table = table.with_columns(origin=runs.position(pl.UInt32))
        carried = [name for name in table.columns if name not in (*inputs, "w")]
        table = with_credit(_pairs(rescaled(table, rows), rows, pairing, carried), carried, tie)
        if mirrors:
            first = {name: field(name).gather_every(2) for name in (*carried, "c", "credit", "pairs")}
            both = {name: first[name] + field(name).gather_every(2, 1) for name in ("credit", "pairs")}
            table = table.sort(field("origin")).select(where=None, **first | both)
        return jackknife(table, rows)

    return estimator(inputs, fit, estimate)


def with_credit(pairs: Pairs, carried: list[str], tie: float = 0.5, extra: str | None = None) -> Table:
    """The rows with the concordance `c`, the weight of the `pairs` that each is in, and their `credit`.

    `extra` names a column of further credit for each row's pairs. Each pair must count on both of its rows.
    """
    table = with_pair_sums(pairs, *carried, *[extra] if extra else [])
    lead = _LEAD.cast(pl.Float64)
    credit, led = lead * (field("later_lower") + tie * field("later_tied")), lead * field("later")
    total, own = credit.sum(), credit + _W * (field("earlier_higher") + tie * field("earlier_tied"))
    if extra:
        total, own = total + field(extra).sum() / 2, own + field(extra)
    return table.select(
        *carried,
        c=pl.when(~lead.has_nulls()).then(in_range(ratio(total, led.sum()), 0, 1)),
        credit=own,
        pairs=led + _W * field("earlier").cast(pl.Float64),
    )


def jackknife(table: Table, rows: Rows) -> Fit:
    """The infinitesimal jackknife of a concordance, from the table that `with_credit` gives.

    A row's influence is the credit of its pairs less C times their weight, over the weight of all pairs.
    """
    c, own = field("c"), field("pairs")
    influence = (field("credit") - c * own) / (own.sum() / 2)
    return Fit(table, c.first(), pl.when(rows.sizes.size(own > 0) > 2).then(influence))


def estimator(
    inputs: dict[str, pl.Expr], fit: Callable[[Table], Fit], quick: Callable[[], pl.Expr]
) -> Estimator:
    """A concordance has no small-sample factor, as in R's survival."""
    support = Support((inputs["leads"],), rows=0)
    return OfRows(inputs, fit, quick, correction="none", support=support, magnitude=1)


def _pairing(predicts: Predicts, tau: Time | None, cause: int | None, entry: IntoColumn | None) -> Pairing:
    if cause is not None:
        refuse_beside("cause", entry=entry)
    return Pairing(checked_predicts(predicts), tau, cause)


class Concordance(Family):
    @ranks_risks(
        "Harrell's C",
        reported=True,
        known_as=("concordance", "concordance_index", "concordance_index_censored"),
        docs=_WOLBERS,
    )
    def c_index(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        tau: Time | None = None,
        ties: Literal["half", "strict"] = "half",
        predicts: Predicts = "risk",
        cause: int | None = None,
        strata: IntoColumn | None = None,
        entry: IntoColumn | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """Harrell's concordance index.

        A pair of rows is comparable if one is known to have had its event first. The index is the share of
        comparable pairs in which that row has the higher predicted risk. From 0 to 1, with chance at 0.5.
        Null without a comparable pair. The interval and the paired test use the infinitesimal jackknife.
        Exact, in O(n log n) time, for up to 2**30 rows in a group (half that with `entry`).

        With `cause` this is Wolbers' concordance, in which a row with a competing event never has the event.
        With `strata`, only rows of one stratum are paired. With `entry`, an event is paired only with the
        rows that had entered before it, as for R's `Surv(start, stop, event)`.

        Parameters
        ----------
        ties
            `"half"`: a pair with tied scores earns 1/2, and an event is compared with the rows censored at
            its time. `"strict"`: a tied pair earns 0, and the times must differ.

        References
        ----------
        Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield of medical tests. JAMA
        247, 2543-2546.

        Wolbers M, Blanche P, Koller MT, Witteman JC, Gerds TA (2014). Concordance for prognostic models with
        competing risks. Biostatistics 15, 526-539.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.c_index("t", "e")).item(), 4)
        0.8571
        """
        strict = options.choice("ties", ties, "half", "strict") == "strict"
        pairing = replace(_pairing(predicts, tau, cause, entry), strict=strict)
        return Recipe(partial(_index, pairing=pairing), time=time, event=event, strata=strata, entry=entry)

    @of_survival("Concordance counts", reads="risk", gives="struct", docs=_WOLBERS)
    def concordance_counts(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        tau: Time | None = None,
        predicts: Predicts = "risk",
        cause: int | None = None,
        strata: IntoColumn | None = None,
        entry: IntoColumn | None = None,
        weight: Weight | None = None,
    ) -> Recipe:
        """The numbers of concordant, discordant and tied pairs behind Harrell's C.

        A Struct `concordant, discordant, tied_risk` of Int64. With weights, each pair counts as the product
        of its two weights, and the fields are Float64. A group without a comparable pair has zeros.

        References
        ----------
        Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield of medical tests. JAMA
        247, 2543-2546.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> df.select(pl.col("p").metrics.concordance_counts("t", "e")).unnest("concordance_counts")
        shape: (1, 3)
        ┌────────────┬────────────┬───────────┐
        │ concordant ┆ discordant ┆ tied_risk │
        │ ---        ┆ ---        ┆ ---       │
        │ i64        ┆ i64        ┆ i64       │
        ╞════════════╪════════════╪═══════════╡
        │ 6          ┆ 1          ┆ 0         │
        └────────────┴────────────┴───────────┘
        """
        pairing = _pairing(predicts, tau, cause, entry)
        return Recipe(
            partial(_pair_counts, pairing=pairing), time=time, event=event, strata=strata, entry=entry
        )

    @ranks_risks("Uno's C", reported=True, known_as=("concordance_index_ipcw",), docs=_WOLBERS)
    def uno_c(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        tau: Time | None = None,
        predicts: Predicts = "risk",
        cause: int | None = None,
        censoring: pl.DataFrame | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval | None = None,
    ) -> Recipe:
        """Uno's concordance index.

        Harrell's C with inverse probability of censoring weights. Each pair is weighted by `1 / G²` at its
        earlier event, where G is the Kaplan-Meier probability of being still uncensored. Unlike Harrell's C,
        the index does not depend on the pattern of censoring, provided that censoring is independent of the
        risk. From 0 to 1, with chance at 0.5. Null without a comparable pair, or if G is 0 for a pair. The
        interval and the paired test use the infinitesimal jackknife, with G held fixed. Give a `tau` where G
        is still well above 0.

        With `cause` this is Wolbers' concordance: an event of that cause is also paired with each earlier
        competing event, and such a pair is weighted by `1 / G` at each of its two times.

        Parameters
        ----------
        censoring
            A training set from which to estimate G, the probability of being still uncensored. The same
            `time`, `event` and `weight` are evaluated on it. By default G comes from each group's own rows.

        References
        ----------
        Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ (2011). On the C-statistics for evaluating overall
        adequacy of risk prediction procedures with censored survival data. Statistics in Medicine 30,
        1105-1117.

        Wolbers M, Blanche P, Koller MT, Witteman JC, Gerds TA (2014). Concordance for prognostic models with
        competing risks. Biostatistics 15, 526-539.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.uno_c("t", "e", tau=5)).item(), 4)
        0.8095
        """
        if isinstance(censoring, Uncensored):
            raise OptionError(
                "`censoring` does not take a pm.uncensored here, because a pair needs both rows' chances at "
                "the time of its event. Use auc_at or integrated_auc, which do take it."
            )
        pairing = _pairing(predicts, tau, cause, None)
        return Recipe.with_censoring(
            lambda rows, fitted: _index(rows, replace(pairing, censoring=fitted)),
            endpoint(time, event, None, cause, censoring, convention),
        )
