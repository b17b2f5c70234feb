"""ROC and precision-recall curves."""

from __future__ import annotations

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import Metrics
from polars_metrics.plot import _notes, _text
from polars_metrics.plot._groups import Models
from polars_metrics.plot._lines import Axis, as_text, draw, pair, per_group, per_panel, values
from polars_metrics.plot._style import Chart
from polars_metrics.plot._thinning import thinned


def roc(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    ci: float | None = None,
    cluster: IntoColumn | None = None,
    by: Names | None = None,
    color: str | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """The ROC curve and AUC of each model, with the diagonal of chance.

    Parameters
    ----------
    frame
        One row for each prediction.
    pred
        The column of each model, at most 8. They are compared on the rows complete for all of them.
    y
        The true label, or a censored outcome from `pm.event_by`. An expression such as `x > x.median()` is
        evaluated within each group, unlike in a report; to avoid that, make it a column first.
    ci
        The confidence level of an interval for each AUC.
    cluster
        The unit that was sampled, such as a patient, if its rows are not independent. It needs `ci`.
    by
        Columns whose groups each get a panel, at most 24.
    color
        A column whose groups, at most 8, share a panel and differ in colour. Models then differ in dash.
    min_n
        Hide the data of any group that has fewer complete rows than this. The chart still names the group.
    positive
        The label of the positive class, unless the labels are Boolean or 0/1.
    weight
        Sampling weights, or `pm.frequency` for rows that each stand for several.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "a": [0.1, 0.9, 0.2, 0.8], "b": [0.1, 0.4, 0.5, 0.8]})
    >>> pm.plot.roc(df, ["a", "b"], "y")
    alt.LayerChart(...)
    """

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        curve = Metrics(model).roc_curve(y, positive=positive, weight=weight)
        auc = Metrics(model).auc(y, positive=positive, weight=weight, ci=ci, cluster=cluster)
        return {"curve": curve, "summary": auc}

    models = Models(frame, pred, y, by, weight, min_n, color, cluster)
    curves = models.evaluate(measure).with_columns(thinned(pl.col("curve"), "fpr", "tpr"))
    curves = curves.with_columns(x=values("fpr"), y=values("tpr"), threshold=as_text("threshold"))
    return draw(
        curves,
        {"Chance": per_panel(curves, pair(0, 1), pair(0, 1))},
        Axis("False positive rate (1 \N{MINUS SIGN} specificity)"),
        Axis("True positive rate (sensitivity)" + _text.horizon(y, "at")),
        [_notes.summary(curves, "AUC", ci, "lower right")],
        models.about("ROC curve", ", and the area under it (AUC)"),
        details={"threshold": "Threshold"},
    )


def precision_recall(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    by: Names | None = None,
    color: str | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """The precision-recall curve of each model, with the prevalence, which is the precision of chance.

    The curve is drawn in steps, so that the area under it is the average precision (AP) that the chart
    states. The arguments are those of `roc`, without `ci` and `cluster`.

    Examples
    --------
    >>> df = pl.DataFrame({"site": list("aabb"), "y": [0, 1, 0, 1], "p": [0.1, 0.9, 0.5, 0.4]})
    >>> pm.plot.precision_recall(df, "p", "y", by="site")
    alt.FacetChart(...)
    """

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        curve = Metrics(model).pr_curve(y, positive=positive, weight=weight)
        return {
            "curve": curve,
            "summary": Metrics(model).average_precision(y, positive=positive, weight=weight),
        }

    curve = pl.col("curve")
    models = Models(frame, pred, y, by, weight, min_n, color)
    curves = models.evaluate(measure).with_columns(thinned(curve, "recall", "precision"))
    # The first step starts at a recall of 0. The last point selects every row, so its PPV is the prevalence.
    origin = curve.list.head(1).list.eval(pl.element().struct.with_fields(recall=pl.lit(0.0)))
    prevalence = values("precision").list.last()
    # The text goes in the corner that the curves leave free, and above the line of a low prevalence.
    weak, floor = curves.select(
        (pl.col("summary").max() < 0.5).fill_null(False),
        floor=prevalence.filter(prevalence < 0.2).max().fill_null(0),
    ).row(0)
    curves = curves.with_columns(curve=origin.list.concat(curve)).with_columns(
        x=values("recall"), y=values("precision"), threshold=as_text("threshold")
    )
    return draw(
        curves,
        {"Prevalence": per_group(curves, pair(0, 1), pair(prevalence, prevalence))},
        Axis("Recall (sensitivity)"),
        Axis("Precision (PPV)" + _text.horizon(y, "at")),
        [_notes.summary(curves, "AP", None, "upper right" if weak else "lower left", floor)],
        models.about("Precision-recall curve", ", and the average precision (AP)"),
        details={"threshold": "Threshold"},
        steps=True,
    )
