"""Metrics of predicted survival curves."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.uncensored import IntoCensoring, censoring_columns
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import antolini, integrated
from polars_metrics._namespace.base import Asked, Base, Interval, metric
from polars_metrics._namespace.survival import Convention, Predicts, censoring_of, checked_predicts


class IntegratedMetrics(Base):
    @metric(
        "Integrated Brier score",
        "survival",
        "forecasts",
        bounds=(0, 1),
        best=0,
        shape="transformed",
        reported=True,
    )
    def integrated_brier(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        times: Iterable[Time],
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean Brier score over a range of times.

        The trapezoid integral of `brier_at` over `times`, divided by the last time minus the first. From 0
        (best) to 1. Null if the score at any of the times is. A null inside a list leaves its row out.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        times
            At least two strictly increasing times. The prediction is a List or Array with one probability for
            each.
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

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "p": [[0.6, 0.1], [0.8, 0.4], [0.9, 0.7]]})
        >>> metric = pl.col("p").metrics.integrated_brier("t", "e", times=[1, 4], predicts="survival")
        >>> round(df.select(metric).item(), 4)
        0.1117
        """
        statistic = partial(
            integrated.brier,
            predicts=checked_predicts(predicts, cause),
            cause=options.cause(cause),
            censoring=censoring_of("integrated_brier", time, event, weight, cause, censoring, convention),
            times=options.times(times),
        )
        asked, chances = Asked(weight, ci, versus, cluster), censoring_columns(censoring)
        return self._infer("integrated_brier", statistic, asked, chances, time=time, event=event)

    @metric(
        "Integrated AUC",
        "survival",
        "forecasts",
        bounds=(0, 1),
        best=1,
        shape="transformed",
        reported_with_times=True,
    )
    def integrated_auc(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        times: Iterable[Time],
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> pl.Expr:
        """The mean of the cumulative/dynamic AUC over some times.

        Each time's `auc_at` is weighted by the increase in the group's Kaplan-Meier risk (Aalen-Johansen with
        `cause`) since the previous time, or since 0 for the first. This is scikit-survival's `mean_auc`. From
        0 to 1, with chance at 0.5. A time with no event since the previous one has no weight and is left out,
        even past the end of follow-up. Null if no time remains, or if the AUC is undefined at one that does.
        A null inside a list leaves its row out. The interval allows for the estimation of the censoring
        distribution and of the risk.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
        times
            At least two strictly increasing times. The prediction is a List or Array with one score for each.
            Only the order of the rows' scores at each time matters.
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
        Lambert J, Chevret S (2016). Summary measure of discrimination in survival models based on
        cumulative/dynamic time-dependent ROC curves. Statistical Methods in Medical Research 25, 2088-2102.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "s": [[0.6, 0.1], [0.8, 0.7], [0.9, 0.4]]})
        >>> df.select(pl.col("s").metrics.integrated_auc("t", "e", times=[1, 4], predicts="survival")).item()
        0.75
        """
        statistic = partial(
            integrated.auc,
            predicts=checked_predicts(predicts, cause),
            cause=options.cause(cause),
            censoring=censoring_of("integrated_auc", time, event, weight, cause, censoring, convention),
            times=options.times(times),
        )
        asked, chances = Asked(weight, ci, versus, cluster), censoring_columns(censoring)
        return self._infer("integrated_auc", statistic, asked, chances, time=time, event=event)

    @metric(
        "Antolini's C",
        "survival",
        "forecasts",
        bounds=(0, 1),
        best=1,
        shape="normal",
        reported_with_times=True,
    )
    def antolini_c(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        times: Iterable[Time],
        predicts: Predicts,
        tau: Time | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        interval: Interval = "normal",
    ) -> pl.Expr:
        """Antolini's time-dependent concordance, for predicted curves that may cross.

        The pairs and ties are those of `c_index`. Both curves of a pair are read at the last of `times` at or
        before the earlier row's event, or at the first of `times` if there is none. If no curves cross, it
        equals `c_index`. From 0 to 1, with chance at 0.5. Null without a comparable pair. A null inside a
        list leaves its row out. The interval and the paired test use the infinitesimal jackknife.

        Parameters
        ----------
        time
            The time from the start of follow-up to the event or to censoring: a number or a Duration.
        event
            Whether the event was observed: Boolean or 0/1.
        times
            Strictly increasing times. The prediction is a List or Array with one score for each. Only the
            order of the rows' scores at each time matters.
        predicts
            `"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later one, as a
            survival probability or time does.
        tau
            Use only the pairs whose earlier event is at or before this time.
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
        Antolini L, Boracchi P, Biganzoli E (2005). A time-dependent discrimination index for survival data.
        Statistics in Medicine 24, 3927-3944.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "s": [[0.6, 0.1], [0.8, 0.7], [0.9, 0.4]]})
        >>> metric = pl.col("s").metrics.antolini_c("t", "e", times=[1, 3], predicts="survival")
        >>> round(df.select(metric).item(), 4)
        0.6667
        """
        statistic = partial(
            antolini.index,
            predicts=checked_predicts(predicts),
            times=options.times(times, shortest=1),
            tau=None if tau is None else options.time("tau", tau),
        )
        asked = Asked(weight, ci, versus, cluster, interval)
        return self._infer("antolini_c", statistic, asked, time=time, event=event)
