"""The confusion matrix, as a shaded table."""

from __future__ import annotations

from collections.abc import Iterable

import altair as alt
import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome
from polars_metrics._inputs.weights import MAX_ROWS, Weight
from polars_metrics._metrics import Metrics
from polars_metrics._metrics.classification.labelling import Threshold
from polars_metrics.plot import _style, _text
from polars_metrics.plot._groups import Models, own_panels
from polars_metrics.plot._style import Chart

_LEAST_SIZE = 180
_MAX_CLASSES = 100
_MAX_CELLS = 5_000
_MOST_WITH_SHARES = 10
_MOST_WITH_COUNTS = 20
_SHADES = ["#f3f8fc", "#005a8f"]


def confusion_matrix(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    threshold: Threshold | None = None,
    classes: Iterable[Label] | None = None,
    by: Names | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """The table of actual against predicted classes, with each count's share of its actual class.

    The shading follows that share, so a rare class is as easy to read as a common one. Each model in each
    group takes a panel, at most 24 in all. The arguments not listed here are those of `roc`.

    Parameters
    ----------
    threshold
        A row is predicted positive when `score >= threshold`, which is a number, a column or an
        expression. Without it, a float prediction is a probability, cut at 0.5, and any other is a
        predicted label.
    classes
        The labels of up to 100 classes, in the order in which to draw them. A prediction is then a label, or
        a list of scores in that order. Shares are written for up to 10 classes, and counts for up to 20.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.4, 0.6, 0.7, 0.9]})
    >>> pm.plot.confusion_matrix(df, "p", "y", threshold=0.3)
    alt.FacetChart(...)
    """
    labels = None if classes is None else options.classes(classes)
    names = _text.outcomes(y, positive, "Positive", "Negative")
    if labels:
        _style.refuse_beyond(_MAX_CLASSES, labels, "classes", "Merge the rare ones.")
        names = [str(label) for label in labels]

    def measure(model: pl.Expr) -> dict[str, pl.Expr]:
        counts = Metrics(model).confusion_matrix(
            y, threshold=threshold, classes=labels, positive=positive, weight=weight
        )
        return {"counts": counts}

    models = Models(frame, pred, y, by, weight, min_n)
    data = _cells(models.evaluate(measure), names)
    counted = _text.are_counts(y, weight)
    title = "Predicted"
    if isinstance(threshold, str | pl.Expr):
        title += ", at each row's threshold"
    elif threshold is not None:
        title += f", at threshold {float(threshold):.12g}"
    step = 46 if len(names) <= _MOST_WITH_SHARES else 34 if len(names) <= _MOST_WITH_COUNTS else 12
    widest = _style.column_width(["", *data["text"].drop_nulls()]) - 10
    if len(names) <= _MOST_WITH_COUNTS:
        step = max(step, widest)
    upright = min(_style.column_width(names) - 8, 300 // len(names))
    size = max(_LEAST_SIZE, max(step, upright) * len(names))
    columns = len(models.names) if len(models.names) > 1 else None
    detail = ". Shading shows each cell's share of its actual class"
    detail += ". The counts are estimates, weighted for censoring" * isinstance(y, EventBy)
    about = models.about("Confusion matrix", detail)
    return _style.in_panels(_layers(names, title, counted, size, widest), data, size, size, about, columns)


def _cells(tables: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A row for each cell. A matrix too large to show counts leaves out its empty cells off the diagonal."""
    counts, k = pl.col("counts"), len(names)
    if isinstance(tables.schema["counts"], pl.Struct):
        counts = pl.concat_list(counts.struct.field(cell) for cell in ("tp", "fn", "fp", "tn"))
    else:
        counts = counts.list.eval(pl.element().struct.field("n")).fill_null([None] * k * k)
    place, count = pl.int_range(pl.len()).over("panel"), pl.col("count").cast(pl.Float64)
    total = count.sum().over("panel", "actual")
    cells = (
        tables.select("series", "absence", panel=own_panels(tables), count=counts)
        .explode("count")
        .with_columns(
            actual=pl.lit(pl.Series(names)).gather(place // k),
            predicted=pl.lit(pl.Series(names)).gather(place % k),
        )
        .with_columns(share=pl.when(total > 0).then(count / total))
        .with_columns(shade=pl.col("share").fill_null(0), is_first=place == 0)
        .filter(
            (count > 0).fill_null(False)
            | (pl.col("actual") == pl.col("predicted"))
            | (k <= _MOST_WITH_COUNTS)
        )
    )
    _style.refuse_beyond(_MAX_CELLS, cells, "cells", "Draw fewer models, groups or classes at a time.")
    return cells.with_columns(text=pl.Series(map(_written, cells["count"]), dtype=pl.String))


def _written(count: float | None) -> str | None:
    """A count or a sum of weights, to four significant digits or to the nearest whole number."""
    if count is None:
        return None
    return f"{count:,.0f}" if 1_000 <= count <= MAX_ROWS else f"{count:,.4g}"


def _layers(names: list[str], title: str, counted: bool, size: int, widest: int) -> list[alt.Chart]:
    step = size / len(names)
    roomy = step >= max(60, widest * 15 / 11)

    def axis(**chosen: object) -> alt.Axis:
        return _style.axis(ticks=False, domain=False, labelPadding=5, **chosen)

    angle = 0 if _style.column_width(names) <= step + 10 else -45 if step > 20 else -90
    classes = _style.categories(names)
    cells = alt.Chart().encode(
        x=alt.X("predicted:N", title="Predicted", scale=classes, axis=axis(title=title, labelAngle=angle)),
        y=alt.Y("actual:N", title="Actual", scale=classes, axis=axis()),
        tooltip=[
            alt.Tooltip("series:N", title="Model"),
            alt.Tooltip("actual:N", title="Actual"),
            alt.Tooltip("predicted:N", title="Predicted"),
            alt.Tooltip("text:N", title="Rows" if counted else "Weight"),
            alt.Tooltip("share:Q", title="Share of actual class", format=".1%"),
        ],
    )
    legend = alt.Legend(
        title=["Share of", "actual class"],
        titleFontWeight="normal",
        format=".0%",
        gradientLength=_LEAST_SIZE - 40,
        tickCount=3,
    )
    shades = alt.Fill(
        "shade:Q", scale=alt.Scale(domain=[0, 1], range=_SHADES, interpolate="rgb"), legend=legend
    )
    ink = alt.ColorValue("black", condition={"test": "datum.shade > 0.65", "value": "white"})
    if len(names) > _MOST_WITH_COUNTS:
        ground = alt.Chart().transform_filter("datum.is_first")
        note = ground.transform_filter("!isValid(datum.count)").mark_text().encode(text=alt.Text("absence:N"))
        return [ground.mark_rect(fill=_SHADES[0], aria=False), cells.mark_rect().encode(fill=shades), note]
    shares = len(names) <= _MOST_WITH_SHARES
    counts = cells.encode(color=ink)
    layers = [
        cells.mark_rect(stroke="white", strokeWidth=2).encode(fill=shades),
        counts.transform_filter("!isValid(datum.count)")
        .mark_text(fontSize=9, limit=step)
        .encode(text=alt.Text("absence:N")),
        counts.transform_filter("isValid(datum.count)")
        .mark_text(fontSize=15 if roomy else 11, dy=-7 * shares)
        .encode(text=alt.Text("text:N")),
        counts.transform_filter("isValid(datum.share)")
        .mark_text(fontSize=11 if roomy else 9, dy=9)
        .encode(text=alt.Text("share:Q", format=".1%")),
    ]
    return layers if shares else layers[:-1]
