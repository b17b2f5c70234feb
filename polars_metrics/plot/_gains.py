"""Cumulative gains charts."""

from __future__ import annotations

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.weights import Weight, weight_columns
from polars_metrics._metrics import Metrics
from polars_metrics.plot import _notes, _style, _text
from polars_metrics.plot._groups import Models
from polars_metrics.plot._lines import Axis, as_text, draw, pair, per_panel, values
from polars_metrics.plot._style import Chart

_MAX_MARKERS = 20


def gains(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    bins: int = 10,
    by: Names | None = None,
    color: str | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """The cumulative gains chart: how much of the outcome the highest scores capture.

    It draws `gains_curve` from the origin, with the diagonal of a random ranking, and states each model's
    lift in the first bin. The arguments not listed here are those of `roc`.

    Parameters
    ----------
    y
        A binary label, an amount of 0 or more such as revenue, or a censored outcome from `pm.event_by`.
    bins
        The number of bins of equal weight, at most 100. Up to 20 are marked with points.

    Examples
    --------
    >>> df = pl.DataFrame({"spent": [60, 0, 20, 20], "p": [0.9, 0.6, 0.5, 0.1]})
    >>> pm.plot.gains(df, "p", "spent", bins=4)
    alt.LayerChart(...)
    """
    bins = options.integer("bins", bins, 1, _style.MAX_BINS)
    models = Models(frame, pred, y, by, weight, min_n, color)
    curves = models.evaluate(
        lambda model: {"curve": Metrics(model).gains_curve(y, bins=bins, positive=positive, weight=weight)}
    )
    # No row is selected at the origin, so it has no lift.
    curves = curves.with_columns(
        x=pl.concat_list(0.0, values("share")),
        y=pl.concat_list(0.0, values("captured")),
        lift=pl.concat_list(pl.lit("undefined"), as_text("lift")),
        summary=values("lift").list.first(),
    )
    selected = "weight" if "weight" in weight_columns(weight) else "rows"
    return draw(
        curves,
        {"Chance": per_panel(curves, pair(0, 1), pair(0, 1))},
        Axis(f"Share of the {selected}, highest scores first"),
        Axis("Share of the outcome captured" + _text.horizon(y, "by")),
        [_notes.summary(curves, f"Top {100 / bins:.3g}% lift", None, "lower right")],
        models.about("Cumulative gains"),
        details={"lift": "Lift"},
        markers=bins <= _MAX_MARKERS,
    )
