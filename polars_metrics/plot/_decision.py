"""Decision curves."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import altair as alt
import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import IntoColumn, named
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import Metrics
from polars_metrics._reports.tasks import classification_report
from polars_metrics.plot import _intervals, _notes, _observed, _style, _text
from polars_metrics.plot._groups import Models
from polars_metrics.plot._intervals import ENDS
from polars_metrics.plot._lines import Axis, ceiling, draw, highest, pair, per_group, per_panel, values
from polars_metrics.plot._observed import Observed
from polars_metrics.plot._style import Chart

_MAX_THRESHOLDS = 1_000
_MOST_STEPS = 100
_MANY_ROWS = 20_000
_THRESHOLDS_IN_A_QUERY = 10
# The thresholds that are tried to find where the default range should end. They are closer together near 0,
# for rare outcomes.
_SEARCHED = sorted({step / scale for scale in (100, 1_000, 10_000) for step in range(1, 100)})


def decision(
    frame: AnyFrame,
    pred: Names,
    y: Outcome,
    *,
    thresholds: Iterable[float] | None = None,
    observed: Observed = "weights",
    ci: float | None = None,
    cluster: IntoColumn | None = None,
    by: Names | None = None,
    color: str | None = None,
    min_n: int = 0,
    positive: Label | None = None,
    weight: Weight | None = None,
) -> Chart:
    """The net benefit of each model by threshold, with that of treating all and of treating none.

    The axis on top gives each threshold's odds: at 1:9, one true positive is worth nine false ones. The
    vertical axis starts a little below 0, since a negative net benefit only means that a model does harm. If
    every curve stays in the upper half of that range, the axis starts just below the curves instead. The
    arguments not listed here are those of `roc`.

    Parameters
    ----------
    thresholds
        From 2 to 1,000 risks at which to start treating, each at least 0 and below 1. By default they are
        evenly spaced, and end a little after the last threshold at which some model still has 5% of its
        greatest net benefit. There are up to 100, or 25 for the intervals of over 20,000 censored or
        clustered rows.
    observed
        For a `pm.event_by`: `"weights"` draws `net_benefit` with censoring weights, and `"kaplan_meier"`
        draws `net_benefit_at`, which estimates the risk among the treated rows alone.
    ci
        The confidence level of a pointwise band around each curve.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.4, 0.6, 0.7, 0.9]})
    >>> pm.plot.decision(df, "p", "y", thresholds=[0.1, 0.2, 0.3])
    alt.LayerChart(...)
    """
    cuts = None
    if thresholds is not None:
        listed = options.sequence("thresholds", thresholds, 2, _MAX_THRESHOLDS)
        cuts = sorted({float(options.number("thresholds", value, 0, 1, "[)")) for value in listed})
    at_horizon = _observed.kaplan_meier_arguments(y, observed)
    options.level(ci, None, cluster)
    models = Models(frame, pred, y, by, weight, min_n, color, cluster)
    outcome: dict[str, Any] = {"y": y, "positive": positive}

    def curves_at(cuts: list[float]) -> pl.DataFrame:
        return models.evaluate(
            lambda model: {"curve": Metrics(model).decision_curve(**outcome, thresholds=cuts, weight=weight)}
        )

    if cuts is None:
        searched = curves_at(_SEARCHED)
        # Where each threshold is a pass over many rows, fewer must do. The curves of many rows are smooth.
        in_passes = at_horizon or (ci is not None and (cluster is not None or isinstance(y, EventBy)))
        few = in_passes and max(searched["n"], default=0) > _MANY_ROWS
        cuts = _evenly_spaced(_useful_end(searched), _MOST_STEPS // 4 if few else _MOST_STEPS)
    curves = curves_at(cuts).with_columns(
        x=values("threshold"), y=values("net_benefit"), treat_all=values("treat_all")
    )
    if ci is not None or at_horizon:
        asked: dict[str, Any] = {"weight": weight, "ci": ci, "cluster": cluster}
        if at_horizon or not models.is_as_in_reports:
            method = Metrics.net_benefit_at if at_horizon else Metrics.net_benefit
            results = _one_by_one(models, partial(method, **at_horizon or outcome, **asked), cuts)
        else:
            results = _from_report(models, cuts, **outcome, **asked)
        curves = curves.with_columns(curve=results, x=pl.lit(cuts))
        lists = {"y": "curve"} if ci is None else {"y": values("estimate"), **{e: values(e) for e in ENDS}}
        curves = curves.with_columns(**lists)

    span = (cuts[0], cuts[-1])
    top = max(0.0, highest(curves["y"], curves["treat_all"])) or 1.0
    lowest = min(curves["y"].list.min().drop_nulls(), default=0)
    zoomed = top / 2 < lowest < top
    if ci is not None:
        top = max(top, highest(curves["upper"]))
        lowest = min(lowest, *curves["lower"].list.min().drop_nulls(), top)
        zoomed &= top / 3 < lowest
    margin = (top - lowest if zoomed else top) / 20
    title = "Net benefit" + _text.horizon(y, "at")
    title += f" ({_observed.estimator_name(at_horizon['cause'])})" if at_horizon else ""
    across = Axis("Threshold probability", span)
    up = Axis(title, ((lowest if zoomed else 0) - 3 * margin, top + margin))
    extras = [_notes.undefined(curves, "upper right")]
    if ci is not None:
        extras.append(_intervals.around(curves, across, up, ci))
    references = {
        "Treat all": per_group(curves, pl.col("x"), pl.col("treat_all")),
        "Treat none" + " (0, below the axis)" * zoomed: per_panel(curves, pair(*span), pair(0, 0)),
    }
    detail = f": net benefit by threshold{_text.with_level(ci, 'bands')}"
    return draw(curves, references, across, up, extras, models.about("Decision curve", detail), above=_odds())


def _useful_end(curves: pl.DataFrame) -> float:
    benefit, threshold = pl.element().struct.field("net_benefit"), pl.element().struct.field("threshold")
    useful = curves["curve"].list.eval(threshold.filter(benefit > benefit.max().abs() / 20))
    return min(1, ceiling(1.15 * highest(useful)))


def _evenly_spaced(end: float, most: int) -> list[float]:
    """Thresholds from 0 to `end`, in the smallest round steps of which there are at most `most`."""
    unit = 10.0 ** math.floor(math.log10(end / most))
    step = next(unit * size for size in (1, 2, 5, 10) if round(end / (unit * size)) <= most)
    cuts = (round(step * place, 12) for place in range(round(end / step) + 1))
    return [cut for cut in cuts if cut < 1]


def _from_report(models: Models, cuts: list[float], **arguments: Any) -> pl.Series:
    """For each curve, a List of net benefit with its limits. A report plans all thresholds as one."""
    # `net_benefit` refuses a threshold of 0, at which every row is treated.
    least, groups = sys.float_info.min, models.groups
    names = frames.private_names(models.names, f"{groups.stem}m")
    rows = groups.frame.with_columns(
        (named(name) if groups.schema[name].is_float() else named(name).cast(pl.Float64))
        .clip(lower_bound=least)
        .alias(key)
        for name, key in names.items()
    )
    report = classification_report(
        rows,
        list(names.values()),
        by=groups.keys,
        metrics="net_benefit",
        threshold=[max(cut, least) for cut in cuts],
        min_n=models.min_n,
        **arguments,
    )
    curves = frames.collect(report).sort(pl.col("model").cast(pl.Enum(names.values())), "threshold")
    points = curves.group_by(*groups.keys, "model", maintain_order=True).agg(pl.struct("estimate", *ENDS))
    return groups.label(points)["estimate"]


def _one_by_one(models: Models, benefit: Callable[..., pl.Expr], cuts: list[float]) -> pl.Series:
    """For each curve, a List with the result of a method of net benefit at each threshold.

    Each result may hold its own copy of the rows, so one query takes only a few thresholds.
    """

    def at(model: pl.Expr, cut: float) -> pl.Expr:
        if cut == 0:  # The methods refuse a threshold of 0, at which every row is treated.
            model, cut = pl.when(model.is_not_null()).then(1.0), sys.float_info.min
        return benefit(Metrics(model), threshold=cut)

    def measure(model: pl.Expr, some: list[float]) -> dict[str, pl.Expr]:
        return {"results": pl.concat_list(at(model, cut) for cut in some)}

    batches = (cuts[i : i + _THRESHOLDS_IN_A_QUERY] for i in range(0, len(cuts), _THRESHOLDS_IN_A_QUERY))
    parts = (models.evaluate(partial(measure, some=some))["results"] for some in batches)
    return pl.select(pl.concat_list(map(pl.lit, parts))).to_series()


def _odds() -> alt.Axis:
    """The ticks of the threshold t, written as the odds t : (1 - t)."""

    def rounded(odds: str) -> str:
        return f"format({odds}, {odds} < 10 ? '.2~r' : ',.0f')"

    t = "datum.value"
    odds = f"{t} <= 0.5 ? '1:' + {rounded(f'(1 / {t} - 1)')} : {rounded(f'({t} / (1 - {t}))')} + ':1'"
    label = f"{t} <= 0 ? '0' : {t} >= 1 ? '' : {odds}"
    title = "Threshold odds (harm : benefit)"
    return _style.axis(title=title, orient="top", grid=False, labelExpr=label, labelFlush=False)
