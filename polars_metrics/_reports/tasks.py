"""The reports of the three tasks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import ArrowStream, Frame, like
from polars_metrics._inputs.options import Label, Time, refuse_beside
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.survival.shared import Convention
from polars_metrics._reports import classification, per_class, regression
from polars_metrics._reports.attributes import Subgroups
from polars_metrics._reports.builder import Report, RowRule
from polars_metrics._reports.forecasts import Forecasts
from polars_metrics._reports.metric_choice import MetricNames
from polars_metrics._reports.references import Reference
from polars_metrics._reports.stand_ins import Columns
from polars_metrics._reports.survival import Survival
from polars_metrics._results.adjustment import Adjustment

__all__ = ["Forecasts", "classification_report", "regression_report", "survival_report"]


def classification_report(
    frame: Frame | ArrowStream,
    pred: Columns,
    y: Outcome,
    *,
    threshold: float | Sequence[float] | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    by: Columns | None = None,
    subgroups: Subgroups | None = None,
    metrics: MetricNames | None = None,
    weight: Weight | None = None,
    ci: float | None = None,
    rows: RowRule = "common",
    min_n: int = 0,
    cluster: IntoColumn | None = None,
    versus: str | None = None,
    reference: Reference | None = None,
    test: Adjustment | None = None,
    adjust_for: Columns | None = None,
) -> Frame:
    """A long table of classification metrics, by model, group and subgroup.

    Its columns are `by..., attribute, group, model, metric, threshold, design, n, n_missing, events,
    estimate`. `ci` adds `ci_level` before `design`, and `se, lower, upper`. A DataFrame gives a DataFrame,
    and a LazyFrame one lazy plan. Models times metrics times thresholds or classes times attributes may be at
    most 1,000,000.

    Parameters
    ----------
    frame
        One row for each prediction.
    pred
        The column of each model, by name or with a selector such as `cs.starts_with("p_")`.
    y
        The true label, or a `pm.event_by`. An expression such as `x > x.median()` is evaluated over the
        whole frame.
    threshold
        One threshold or several. Without it, a float prediction is a probability, cut at 0.5, and any other
        is a predicted label.
    positive
        The label of the positive class, unless the labels are Boolean or 0/1.
    classes
        The labels of several classes. Predictions are then labels, or lists of probabilities in this order.
        The report gains `class_label`, and by default holds sensitivity, PPV and F1 of each class against the
        rest, and `accuracy`, `f1_macro` and `f1_weighted`; for lists also each class's AUC, and `log_loss`.
        A macro average covers the classes that occur in a group's truth or predictions.
    by
        Columns or expressions, such as the fold or the week, whose groups are each reported in full.
    subgroups
        Columns or expressions whose groups are reported beside the rows for everyone. A tuple is an
        intersection.
    metrics
        Method names and `pm.metric` entries, or a mapping from names of your own to those or to functions
        `(pred, weight) -> Expr`. The default is accuracy, sensitivity, specificity, PPV, NPV and F1; for
        scores also AUC and average precision; and for floats without a `threshold`, which must be
        probabilities, also the Brier score, O/E ratio and calibration slope. A function's NaN becomes null.
        `"confusion_matrix"` gives the rows `tp`, `fp`, `fn` and `tn`, and `"mean"` the mean prediction.
    weight
        Sampling weights, or a `pm.frequency` for rows that stand for several. Rows of weight 0 count in
        `n_missing`, and rows with a count of 0 do not exist.
    ci
        A confidence level. The interval is null for a metric that has none.
    rows
        `"common"` scores every model on the rows complete for all of them, and `"each"` on its own.
    min_n
        A group with fewer complete rows keeps its counts, and has null estimates. A difference needs as many
        rows that are complete for both models.
    cluster
        The unit that was sampled, such as the patient or the hospital, for intervals and tests.
    versus
        One of the models. Adds `versus, delta, delta_se, delta_lower, delta_upper, delta_p_value`: each other
        model minus that one, paired, at 95% unless `ci` says otherwise.
    reference
        Compare each subgroup with `"largest"`, `"overall"`, `"highest"`, or groups as in `{"sex": "M"}`. Adds
        `reference`, `difference` (group minus reference) and `ratio` (null if either is negative), and with
        `ci` the `_lower` and `_upper` of both, which allow for the rows or clusters that the two share. An
        unbounded ratio has a null upper end. `"highest"` is each cell's largest estimate, among the groups
        with at least 5 rows and 2% of the rows if there are any. It gives no intervals.
    test
        `"holm"` or `"bh"`. Adds `difference_p_value`, two-sided, and `difference_p_adjusted`, adjusted over
        all the tests of one model and one `by` group. It implies `reference="largest"`, and does not go with
        `"highest"`. Rates without weights or clusters get Fisher's exact test. All others get a t test
        with a floor on a small group's variance. With `versus` it also adds `delta_p_adjusted`, adjusted
        over all the deltas of one `by` group.
    adjust_for
        Columns or expressions whose combinations are strata; null is a value. Each subgroup is reweighted
        to the mix of strata of everyone in its `by` group or, for a rate, of everyone in its denominator.
        The overall rows and the counts do not change. A subgroup of n rows is null, and `design` says why,
        if the strata that it lacks hold more of everyone's weight than 5% or than 1 / (4 sqrt(n)). With
        `versus`, a subgroup has no delta for a rate such as the PPV, whose denominator differs by model.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1, 1], "p": [0.1, 0.8, 0.6, 0.4, None]})
    >>> report = pm.classification_report(df, "p", "y", metrics=["auc", "ppv"])
    >>> report.select("metric", "threshold", "n", "n_missing", "estimate")
    shape: (2, 5)
    ┌────────┬───────────┬─────┬───────────┬──────────┐
    │ metric ┆ threshold ┆ n   ┆ n_missing ┆ estimate │
    │ ---    ┆ ---       ┆ --- ┆ ---       ┆ ---      │
    │ str    ┆ f64       ┆ i64 ┆ i64       ┆ f64      │
    ╞════════╪═══════════╪═════╪═══════════╪══════════╡
    │ auc    ┆ null      ┆ 4   ┆ 1         ┆ 0.75     │
    │ ppv    ┆ 0.5       ┆ 4   ┆ 1         ┆ 0.5      │
    └────────┴───────────┴─────┴───────────┴──────────┘
    """
    report = Report(
        frame, by, weight, ci, rows, min_n, cluster, versus, reference, test, adjust_for, subgroups=subgroups
    )
    if classes is None:
        return like(frame, classification.table(report, pred, y, threshold, positive, metrics))
    refuse_beside("classes", threshold=threshold, positive=positive)
    return like(frame, per_class.table(report, pred, y, classes, metrics))


def regression_report(
    frame: Frame | ArrowStream,
    pred: Columns,
    y: IntoColumn | None = None,
    *,
    by: Columns | None = None,
    subgroups: Subgroups | None = None,
    metrics: MetricNames | None = None,
    weight: Weight | None = None,
    ci: float | None = None,
    rows: RowRule = "common",
    min_n: int = 0,
    cluster: IntoColumn | None = None,
    versus: str | None = None,
    reference: Reference | None = None,
    test: Adjustment | None = None,
    adjust_for: Columns | None = None,
) -> Frame:
    """A long table of regression metrics, by model, group and subgroup.

    Its columns are `by..., attribute, group, model, metric, n, n_missing, estimate`, and `se, lower, upper`
    with `ci`. The arguments not listed here are those of `classification_report`.

    Parameters
    ----------
    pred
        The column of each model. It holds numbers, or for `coverage`, `interval_width`, `interval_score` and
        `crps` a List or Array. `mean_loss` takes either, and also a Struct.
    y
        The truth. Leave it out if `pred` already holds a score for each row, such as a benchmark's grades.
    metrics
        The default is R², MAE, RMSE and bias, or with `y=None` the `mean`. Lists have no default.

    Examples
    --------
    >>> df = pl.DataFrame({"site": ["a", "a", "b"], "y": [1.0, 2.0, 4.0], "p": [1.5, 2.0, 3.0]})
    >>> report = pm.regression_report(df, "p", "y", subgroups="site", metrics="mae")
    >>> report.select("attribute", "group", "n", "estimate")
    shape: (3, 4)
    ┌───────────┬─────────┬─────┬──────────┐
    │ attribute ┆ group   ┆ n   ┆ estimate │
    │ ---       ┆ ---     ┆ --- ┆ ---      │
    │ str       ┆ str     ┆ i64 ┆ f64      │
    ╞═══════════╪═════════╪═════╪══════════╡
    │ overall   ┆ overall ┆ 3   ┆ 0.5      │
    │ site      ┆ a       ┆ 2   ┆ 0.25     │
    │ site      ┆ b       ┆ 1   ┆ 1.0      │
    └───────────┴─────────┴─────┴──────────┘
    """
    report = Report(
        frame, by, weight, ci, rows, min_n, cluster, versus, reference, test, adjust_for, subgroups=subgroups
    )
    return like(frame, regression.table(report, pred, y, metrics))


def survival_report(
    frame: Frame | ArrowStream,
    time: IntoColumn,
    event: IntoColumn,
    *,
    risk: Columns | None = None,
    survival: Forecasts | None = None,
    incidence: Forecasts | None = None,
    times: Iterable[Time] | None = None,
    tau: Time | None = None,
    cause: int | None = None,
    censoring: IntoCensoring | None = None,
    convention: Convention = "standard",
    strata: IntoColumn | None = None,
    entry: IntoColumn | None = None,
    by: Columns | None = None,
    subgroups: Subgroups | None = None,
    metrics: MetricNames | None = None,
    weight: Weight | None = None,
    ci: float | None = None,
    rows: RowRule = "common",
    min_n: int = 0,
    cluster: IntoColumn | None = None,
    versus: str | None = None,
    reference: Reference | None = None,
    test: Adjustment | None = None,
    adjust_for: Columns | None = None,
) -> Frame:
    """A long table of survival metrics, by model, time, group and subgroup.

    Its columns are `by..., attribute, group, model, metric, at, n, n_missing, events, estimate`, and
    `se, lower, upper` with `ci`. `events` counts the whole follow-up. The arguments not listed here are those
    of `classification_report` and of `Metrics.brier_at`.

    Parameters
    ----------
    risk
        The column of each model's risk score, for `c_index` and `uno_c`.
    survival
        Survival probabilities: a mapping from times to columns, reported as the model `"survival"`, or from
        model names to such mappings. They give `auc_at`, `brier_at`, `scaled_brier_at`, `oe_ratio_at` and,
        with two times or more, `integrated_brier`.
    incidence
        Predicted risks, in the same form as `survival` and instead of it.
    times
        Up to 1,000 increasing times. `survival` or `incidence` then names one List or Array column for each
        model, with one probability for each time, or maps model names to such columns. With `times`, the
        default metrics include `antolini_c` and `integrated_auc`. Without it, name them in `metrics`.
    tau
        The horizon of the concordances and of `cox_slope`.
    censoring
        A training set, or a `pm.uncensored`. With several times, its `at` is a List or Array with one chance
        for each time, in ascending order. The default then leaves out `uno_c`, and holds the adjusted
        `oe_ratio` in place of `oe_ratio_at`. A metric at a time that would ignore the chances is an error.
    cause
        The event code of interest. It is passed to every metric, so the concordances are Wolbers'. A metric
        that takes no `cause` is left out of the default metrics, and asking for it is an error. For a
        cause-specific one, give it a Boolean event: `pm.metric("c_index", event=pl.col("code") == 1)`.
    strata, entry
        As in `Metrics.c_index`. A concordance that does not take them is left out of the default metrics, and
        asking for it is an error. With `entry`, any metric of `survival` or `incidence` is an error.
    metrics
        The default is the metrics listed under `risk`, `survival` and `times`. A function of your own gets
        each `risk` column or, if there is none, each column of probabilities.

    Examples
    --------
    >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "lp": [2.0, 0.1, 0.4], "s": [0.2, 0.7, 0.9]})
    >>> metrics = ["c_index", "brier_at"]
    >>> report = pm.survival_report(df, "t", "e", risk="lp", survival={2: "s"}, metrics=metrics)
    >>> report.select("model", "metric", "at", "events", "estimate")
    shape: (2, 5)
    ┌──────────┬──────────┬──────┬────────┬──────────┐
    │ model    ┆ metric   ┆ at   ┆ events ┆ estimate │
    │ ---      ┆ ---      ┆ ---  ┆ ---    ┆ ---      │
    │ str      ┆ str      ┆ f64  ┆ i64    ┆ f64      │
    ╞══════════╪══════════╪══════╪════════╪══════════╡
    │ lp       ┆ c_index  ┆ null ┆ 2      ┆ 0.666667 │
    │ survival ┆ brier_at ┆ 2.0  ┆ 2      ┆ 0.046667 │
    └──────────┴──────────┴──────┴────────┴──────────┘
    """
    report = Report(
        frame, by, weight, ci, rows, min_n, cluster, versus, reference, test, adjust_for, subgroups=subgroups
    )
    supplied = {
        "tau": tau,
        "cause": cause,
        "censoring": options.censoring(censoring),
        "convention": convention,
    }
    data = {"time": time, "event": event, "strata": strata, "entry": entry}
    return like(frame, Survival(report, risk, survival, incidence, times, data, supplied).table(metrics))
