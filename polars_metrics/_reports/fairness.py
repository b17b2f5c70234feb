"""The fairness table."""

from __future__ import annotations

from collections.abc import Sequence

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import ArrowStream, Frame, like
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._reports import classification, metric_choice
from polars_metrics._reports.attributes import Subgroups, attributes
from polars_metrics._reports.builder import Report, RowRule
from polars_metrics._reports.metric_choice import MetricNames
from polars_metrics._reports.references import Reference
from polars_metrics._reports.stand_ins import Columns
from polars_metrics._results.adjustment import Adjustment


def fairness_table(
    frame: Frame | ArrowStream,
    pred: Columns,
    y: Outcome | None = None,
    *,
    sensitive: Subgroups,
    reference: Reference | None = None,
    threshold: float | Sequence[float] | None = None,
    positive: Label | None = None,
    by: Columns | None = None,
    subgroups: Subgroups | None = None,
    metrics: MetricNames | None = None,
    weight: Weight | None = None,
    ci: float | None = 0.95,
    rows: RowRule = "common",
    min_n: int = 0,
    cluster: IntoColumn | None = None,
    versus: str | None = None,
    test: Adjustment | None = None,
    adjust_for: Columns | None = None,
) -> Frame:
    """The usual fairness rates of each subgroup, with their disparities and intervals.

    It is a `classification_report` with a `reference`, and takes its arguments. The default metrics are
    `selection_rate`, `sensitivity`, `fpr`, `ppv`, `npv` and `accuracy`. `selection_rate` uses every row
    that has a prediction, whether or not its `y` is null.

    Parameters
    ----------
    y
        The true label, or a `pm.event_by`. Without it, the table holds `selection_rate` alone.
    sensitive
        The columns or expressions that define subgroups; a tuple is an intersection. Any `subgroups` are
        added to them.

    Examples
    --------
    >>> df = pl.DataFrame({"g": list("aaabb"), "y": [1, 1, 0, 1, 0], "p": [1, 1, 0, 0, 1]})
    >>> table = pm.fairness_table(df, "p", "y", sensitive="g", metrics="selection_rate")
    >>> table.select("group", "n", "estimate", "difference", "difference_lower", "difference_upper")
    shape: (3, 6)
    ┌─────────┬─────┬──────────┬────────────┬──────────────────┬──────────────────┐
    │ group   ┆ n   ┆ estimate ┆ difference ┆ difference_lower ┆ difference_upper │
    │ ---     ┆ --- ┆ ---      ┆ ---        ┆ ---              ┆ ---              │
    │ str     ┆ i64 ┆ f64      ┆ f64        ┆ f64              ┆ f64              │
    ╞═════════╪═════╪══════════╪════════════╪══════════════════╪══════════════════╡
    │ overall ┆ 5   ┆ 0.6      ┆ null       ┆ null             ┆ null             │
    │ a       ┆ 3   ┆ 0.666667 ┆ 0.0        ┆ null             ┆ null             │
    │ b       ┆ 2   ┆ 0.5      ┆ -0.166667  ┆ -0.654829        ┆ 0.445781         │
    └─────────┴─────┴──────────┴────────────┴──────────────────┴──────────────────┘
    """
    reference = "largest" if reference is None else reference
    groups = {"sensitive": sensitive, "subgroups": subgroups}
    report = Report(
        frame, by, weight, ci, rows, min_n, cluster, versus, reference, test, adjust_for, **groups
    )
    if not attributes(report.inputs, sensitive=sensitive):
        raise ValueError(f"`sensitive` names no column. Choose from {report.schema.names()}.")
    if metrics is None:
        audited = (method for method in metric_choice.methods("classification") if method.audited)
        metrics = [method.name for method in audited if y is not None or not method.needs_outcome]
    return like(frame, classification.table(report, pred, y, threshold, positive, metrics))
