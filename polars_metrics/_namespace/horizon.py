"""Censoring-weighted scores of predictions at a time."""

from __future__ import annotations

from functools import partial
from math import inf

import polars as pl

from polars_metrics._inference.censored import CensoredRows, Horizon, RowsOfOneMean
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inputs import options
from polars_metrics._inputs.build import Reader
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.uncensored import IntoCensoring, censoring_columns
from polars_metrics._inputs.weights import Weight, weight_columns
from polars_metrics._metrics import horizon
from polars_metrics._namespace.base import Asked, Base, Interval, metric
from polars_metrics._namespace.survival import Convention, Predicts, censoring_of, checked_predicts


class HorizonMetrics(Base):
    @metric(
        "AUC",
        "survival",
        "forecast",
        bounds=(0, 1),
        best=1,
        shape="normal",
        reported=True,
        known_as=("cumulative_dynamic_auc",),
    )
    def auc_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts = "risk",
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval = "normal",
    ) -> pl.Expr:
        """The cumulative/dynamic AUC at a time.

        The probability that a case (a row with an event by `at`) has a higher predicted risk than a control
        (a row without one), estimated with inverse probability of censoring weights. Rows with a competing
        event are controls. From 0 to 1, with chance at 0.5. Null without cases or controls, or if G(`at`) is
        0. The interval and the paired test allow for the estimation of G. G is the probability of being still
        uncensored, which by default is estimated by Kaplan-Meier.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        at
            The time that the prediction is about; a `timedelta` if the times are Durations.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. The prediction is then the cumulative incidence
            of that cause, and `predicts` must be `"risk"`.
        censoring
            The source of G, the probability of being still uncensored. By default it is the Kaplan-Meier
            estimate from each group's own rows. Give a DataFrame, such as the training set, to estimate it
            there from the same `time`, `event` and `weight`. Give a `pm.uncensored` to supply each row's own
            G from your model of censoring.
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
        Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year survivors with censored
        regression models. Journal of the American Statistical Association 102, 527-537.

        Blanche P, Dartigues JF, Jacqmin-Gadda H (2013). Estimating and comparing time-dependent areas under
        receiver operating characteristic curves for censored event times with competing risks. Statistics in
        Medicine 32, 5381-5397.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.auc_at("t", "e", at=4)).item(), 4)
        0.7143
        """
        asked = Asked(weight, ci, versus, cluster, interval)
        source = censoring_of("auc_at", time, event, weight, cause, censoring, convention)
        statistic = partial(horizon.auc_at, predicts=checked_predicts(predicts, cause))
        approximate = _is_textbook(asked, source)
        reader, chances = _reader(at, cause, source, approximate), censoring_columns(censoring)
        return self._infer("auc_at", statistic, asked, chances, reader, time=time, event=event)

    @metric("Brier score", "survival", "forecast", bounds=(0, 1), best=0, shape="transformed", reported=True)
    def brier_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The Brier score at a time.

        The mean of `W (y - risk)²`, where y is 1 for a row with an event by `at` and 0 otherwise. W is the
        inverse probability of censoring weight: 1/G just before the row's own time if it had an event by
        `at`, 1/G(`at`) if it was followed beyond `at`, and 0 if it was censored by then. From 0 (best) to 1.
        Null if G(`at`) is 0, as it is past the end of follow-up. The interval and the paired test allow for
        the estimation of G. G is the probability of being still uncensored, which by default is estimated by
        Kaplan-Meier.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        at
            The time that the prediction is about; a `timedelta` if the times are Durations.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. The prediction is then the cumulative incidence
            of that cause, and `predicts` must be `"risk"`.
        censoring
            The source of G, the probability of being still uncensored. By default it is the Kaplan-Meier
            estimate from each group's own rows. Give a DataFrame, such as the training set, to estimate it
            there from the same `time`, `event` and `weight`. Give a `pm.uncensored` to supply each row's own
            G from your model of censoring.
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

        References
        ----------
        Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of prognostic
        classification schemes for survival data. Statistics in Medicine 18, 2529-2545.

        Gerds TA, Schumacher M (2006). Consistent estimation of the expected Brier score in general survival
        models with right-censored event times. Biometrical Journal 48, 1029-1040.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.brier_at("t", "e", at=4, predicts="risk")).item(), 4)
        0.2393
        """
        asked = Asked(weight, ci, versus, cluster)
        source = censoring_of("brier_at", time, event, weight, cause, censoring, convention)
        statistic = partial(horizon.brier_at, predicts=checked_predicts(predicts, cause))
        approximate = _is_textbook(asked, source)
        if approximate:
            asked.shape = "normal"
        kind = RowsOfOneMean if approximate and versus is None else CensoredRows
        reader, chances = _reader(at, cause, source, approximate, kind), censoring_columns(censoring)
        return self._infer("brier_at", statistic, asked, chances, reader, time=time, event=event)

    @metric(
        "Scaled Brier score",
        "survival",
        "forecast",
        bounds=(-inf, 1),
        best=1,
        shape="transformed",
        reported=True,
    )
    def scaled_brier_at(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        at: Time,
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The scaled Brier score at a time, also called the index of prediction accuracy (IPA).

        `1 - Brier / Brier0`, where Brier0 is the score of predicting for everyone the group's Kaplan-Meier or
        Aalen-Johansen risk. 1 is perfect, and below 0 is worse than no model. Null without cases or controls,
        or if G(`at`) is 0. G is the probability of being still uncensored, which by default is estimated by
        Kaplan-Meier.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        at
            The time that the prediction is about; a `timedelta` if the times are Durations.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        cause
            The event code of interest among competing risks. The prediction is then the cumulative incidence
            of that cause, and `predicts` must be `"risk"`.
        censoring
            The source of G, the probability of being still uncensored. By default it is the Kaplan-Meier
            estimate from each group's own rows. Give a DataFrame, such as the training set, to estimate it
            there from the same `time`, `event` and `weight`. Give a `pm.uncensored` to supply each row's own
            G from your model of censoring.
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

        References
        ----------
        Kattan MW, Gerds TA (2018). The index of prediction accuracy: an intuitive measure useful for
        evaluating risk prediction models. Diagnostic and Prognostic Research 2, 7.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
        >>> round(df.select(pl.col("p").metrics.scaled_brier_at("t", "e", at=4, predicts="risk")).item(), 4)
        0.0384
        """
        asked = Asked(weight, ci, versus, cluster)
        source = censoring_of("scaled_brier_at", time, event, weight, cause, censoring, convention)
        statistic = partial(horizon.scaled_brier_at, predicts=checked_predicts(predicts, cause))
        reader, chances = _reader(at, cause, source), censoring_columns(censoring)
        return self._infer("scaled_brier_at", statistic, asked, chances, reader, time=time, event=event)


def _is_textbook(asked: Asked, source: Censoring) -> bool:
    """Whether riskRegression's interval applies: unweighted, independent rows with their own G(T-)."""
    return (
        "weight" not in weight_columns(asked.weight)
        and asked.cluster is None
        and source.standard
        and not source.fixed
    )


def _reader(
    at: Time,
    cause: int | None,
    source: Censoring,
    approximate: bool = False,
    kind: type[CensoredRows] = CensoredRows,
) -> Reader:
    return partial(kind, horizon=Horizon(options.horizon(at), options.cause(cause), source, approximate))
