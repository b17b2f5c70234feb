"""How well risks order survival times."""

from __future__ import annotations

from functools import partial
from typing import Literal

import polars as pl

from polars_metrics._inference.censoring import Censoring
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, Uncensored
from polars_metrics._inputs.options import OptionError, Time
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import concordance
from polars_metrics._namespace.base import Asked, Base, Interval, metric, refuse_beside
from polars_metrics._namespace.survival import Convention, Predicts, censoring_of, checked_predicts


class ConcordanceMetrics(Base):
    @metric(
        "Harrell's C",
        "survival",
        "risk",
        bounds=(0, 1),
        best=1,
        shape="normal",
        reported=True,
        known_as=("concordance", "concordance_index", "concordance_index_censored"),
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
        interval: Interval = "normal",
    ) -> pl.Expr:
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
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        tau
            Use only the pairs whose earlier event is at or before this time.
        ties
            `"half"`: a pair with tied scores earns 1/2, and an event is compared with the rows censored at
            its time. `"strict"`: a tied pair earns 0, and the times must differ.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. An event of it is then also compared with every
            row that had a competing event at or before its time, as in Wolbers' concordance.
        strata
            Compare only the rows that share this value, and pool the pairs of all the strata.
        entry
            The time after which a row is at risk, for delayed entry. It must be below the row's time.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.
        interval
            `"normal"` is symmetric, as in R. `"logit"` covers better near the ends of the range. The interval
            of a difference is always symmetric.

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
        statistic = partial(concordance.index, pairing=_pairing(predicts, tau, cause, entry, strict=strict))
        asked, optional = Asked(weight, ci, versus, cluster, interval), {"strata": strata, "entry": entry}
        return self._infer("c_index", statistic, asked, optional, time=time, event=event)

    @metric("Concordance counts", "survival", "risk", gives="struct")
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
    ) -> pl.Expr:
        """The numbers of concordant, discordant and tied pairs behind Harrell's C.

        A Struct `concordant, discordant, tied_risk` of Int64. With weights, each pair counts as the product
        of its two weights, and the fields are Float64. A group without a comparable pair has zeros.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        tau
            Use only the pairs whose earlier event is at or before this time.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. An event of it is then also compared with every
            row that had a competing event at or before its time, as in Wolbers' concordance.
        strata
            Compare only the rows that share this value, and pool the pairs of all the strata.
        entry
            The time after which a row is at risk, for delayed entry. It must be below the row's time.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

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
        formula = partial(concordance.counts, pairing=_pairing(predicts, tau, cause, entry))
        optional = {"strata": strata, "entry": entry}
        return self._build("concordance_counts", formula, weight, optional, time=time, event=event)

    @metric(
        "Uno's C",
        "survival",
        "risk",
        bounds=(0, 1),
        best=1,
        shape="normal",
        reported=True,
        known_as=("concordance_index_ipcw",),
    )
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
        interval: Interval = "normal",
    ) -> pl.Expr:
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
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        tau
            Use only the pairs whose earlier event is at or before this time.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. An event of it is then also compared with every
            row that had a competing event at or before its time, as in Wolbers' concordance.
        censoring
            A training set from which to estimate G, the probability of being still uncensored. The same
            `time`, `event` and `weight` are evaluated on it. By default G comes from each group's own rows.
        convention
            Whose conventions to follow for an event at time T. `"standard"` follows R: the weight is 1/G just
            before T, and events at `tau` (if the method has one) count. `"sksurv"` follows scikit-survival:
            the weight is 1/G at T, and events at `tau` are left out.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.
        ci
            A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.
        versus
            Another model's prediction. The result is then the paired difference, this model minus that one,
            on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.
        cluster
            Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
            `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
            freedom fewer than there are clusters. A null in it is an error.
        interval
            `"normal"` is symmetric, as in R. `"logit"` covers better near the ends of the range. The interval
            of a difference is always symmetric.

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
        source = censoring_of("uno_c", time, event, weight, cause, censoring, convention)
        statistic = partial(concordance.index, pairing=_pairing(predicts, tau, cause, censoring=source))
        return self._infer(
            "uno_c", statistic, Asked(weight, ci, versus, cluster, interval), time=time, event=event
        )


def _pairing(
    predicts: Predicts,
    tau: Time | None,
    cause: int | None,
    entry: IntoColumn | None = None,
    *,
    strict: bool = False,
    censoring: Censoring | None = None,
) -> concordance.Pairing:
    if cause is not None:
        refuse_beside("cause", entry=entry)
    limit = None if tau is None else options.time("tau", tau)
    return concordance.Pairing(checked_predicts(predicts), limit, options.cause(cause), strict, censoring)
