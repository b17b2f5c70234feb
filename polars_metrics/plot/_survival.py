"""The Brier score of survival forecasts, over time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import altair as alt
import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Weight, weight_columns
from polars_metrics._metrics.survival.shared import Convention
from polars_metrics._reports.tasks import Forecasts, survival_report
from polars_metrics.plot import _notes, _observed, _style, _text
from polars_metrics.plot._groups import Groups, about, absence
from polars_metrics.plot._lines import Axis, Extra, ceiling, draw, highest, per_panel
from polars_metrics.plot._style import Chart


def brier_over_time(
    frame: AnyFrame,
    time: IntoColumn,
    event: IntoColumn,
    *,
    survival: Forecasts | None = None,
    incidence: Forecasts | None = None,
    times: Iterable[Time] | None = None,
    cause: int | None = None,
    censoring: IntoCensoring | None = None,
    convention: Convention = "standard",
    by: Names | None = None,
    min_n: int = 0,
    weight: Weight | None = None,
) -> Chart:
    """The Brier score of each model over time, with a reference line for using no model.

    No model means giving everyone the group's Kaplan-Meier risk, or with `cause` its Aalen-Johansen risk. A
    time at which the score is undefined has no point. The arguments are those of `pm.survival_report`.

    Parameters
    ----------
    survival
        Survival probabilities: a mapping from times to columns, or from model names to such mappings.
    incidence
        Predicted risks, in the same form as `survival` and instead of it.
    times
        Increasing times. `survival` or `incidence` then names one List or Array column for each model, with
        a probability for each time, or maps model names to such columns.
    by
        Columns whose groups each get a panel, at most 24.
    min_n
        Hide the data of any group that has fewer complete rows than this. The chart still names the group.

    Examples
    --------
    >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "s2": [0.2, 0.7, 0.9], "s4": [0.1, 0.4, 0.8]})
    >>> pm.plot.brier_over_time(df, "t", "e", survival={"cox": {2: "s2", 4: "s4"}})
    alt.LayerChart(...)
    """
    frame, censoring = frames.lazy(frame), options.censoring(censoring)
    panels = Groups(frame, by, weight)
    given = incidence if survival is None else survival
    if given is None:
        raise ValueError("Give the predictions as `survival` or `incidence`, such as {365: 's_365'}.")
    times = list(times) if isinstance(times, Iterator) else times
    plan = partial(
        survival_report,
        time=time,
        event=event,
        survival=survival,
        incidence=incidence,
        times=times,
        cause=cause,
        censoring=censoring,
        convention=convention,
        metrics=["brier_at", "scaled_brier_at"],
        weight=weight,
        min_n=min_n,
    )
    # A dry run on the user's columns, so that an error lists none of ours. It also gives the models' names.
    models = frames.collect(plan(frame.clear()))["model"].unique(maintain_order=True).to_list()
    _style.refuse_many_models(models)
    report = frames.collect(plan(panels.frame, by=panels.keys))
    at, unit = _clock(report["at"], time)
    report = panels.label(report.sort(pl.col("model").cast(pl.Enum(models)), "at"))

    def estimate(metric: str) -> pl.Expr:
        return pl.col("estimate").filter(pl.col("metric") == metric).first()

    scores = report.group_by("panel", series="model", x=at, maintain_order=True).agg(
        n=pl.col("n").max(),
        y=estimate("brier_at"),
        no_model=estimate("brier_at") / (1 - estimate("scaled_brier_at")),
    )
    baseline = (
        scores.group_by("panel", "x", maintain_order=True)
        .agg(y=pl.col("no_model").filter(pl.col("no_model").is_finite()).first())
        .group_by("panel", maintain_order=True)
        .agg(pl.col("x", "y").sort_by("x"))
    )
    curves = scores.group_by("panel", "series", maintain_order=True).agg("x", "y", pl.col("n").max())
    place = pl.col("series").cast(pl.Enum(models)).to_physical()
    curves = curves.with_columns(group=pl.lit(""), hue=place, pattern=place, absence=absence(min_n))
    baseline = per_panel(baseline.with_columns(hue=0), pl.col("x"), pl.col("y"))
    x = Axis("Time", (0, ceiling(highest(curves["x"]))), unit)
    y = Axis("Brier score", (0, ceiling(highest(curves["y"], baseline["y"]))))
    extras = [_notes.undefined(curves, "lower right")]
    if (baseline["y"].list.drop_nulls().list.len() == 1).any():
        extras.append(_dashes(x, y))
    name = f"No model ({_observed.estimator_name(cause)})"
    described = about(f"Brier score of {_text.listed(models)} over time.", weight_columns(weight))
    return draw(curves, {name: baseline}, x, y, extras, described, markers=True)


def _dashes(x: Axis, y: Axis) -> Extra:
    """Marks for the baseline, whose line does not show if it has a single point."""
    points = alt.Chart().transform_flatten(["x", "y"]).transform_filter("!datum.is_model")
    dashes = points.mark_point(shape="stroke", size=200, color=_style.GREY, opacity=1, strokeWidth=1.5)
    return Extra({}, [dashes.encode(x=x.x("x"), y=y.y("y"))])


def _clock(at: pl.Series, time: IntoColumn) -> tuple[pl.Expr, str | None]:
    """The times as numbers, and their unit. For plain numbers, the column's name stands in for it."""
    if at.dtype != pl.Duration:
        return pl.col("at"), time if isinstance(time, str) and time.lower() != "time" else None
    return _text.in_units(at)
