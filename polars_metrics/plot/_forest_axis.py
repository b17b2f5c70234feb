"""The value axis of a forest plot: how far it reaches, and where each estimate falls on it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from polars_metrics._results.metric_names import declaration_of
from polars_metrics._results.notation import FOUR_FIFTHS
from polars_metrics.plot import _style
from polars_metrics.plot._estimates import LIMITS, Estimates

WIDTH = 200

_FEWEST_ROWS = 10
_WIDEST = 4
_SLACK = 0.25
_MARGIN = 0.08
# The ticks of a log axis, from the most wanted to the least.
_TICKS = (
    *(10.0**power for power in sorted(range(-12, 13), key=abs)),
    *(2, 0.5, 5, 0.2, *FOUR_FIFTHS, 3, 0.3, 1.5, 0.9, 1.1, 0.95, 1.05, 0.99, 1.01),
)


@dataclass(frozen=True)
class ValueAxis:
    """Call it with the name of a field to encode that field on the axis."""

    title: str
    log_span: tuple[float, float] | None
    """The ends of a log axis, which all panels share. Vega fits a linear axis to each panel's marks."""

    def __call__(self, field: str) -> alt.X:
        scale = alt.Scale(zero=False, nice=False, padding=14)
        ticks: dict[str, Any] = {"tickCount": 4}
        if self.log_span:
            scale = alt.Scale(type="log", domain=list(self.log_span), nice=False, padding=4)
            ticks = {"values": _log_ticks(*self.log_span), "tickCount": len(_TICKS)}
        # Without a format, the one tick of a panel with a single value would be rounded to a whole number.
        axis = _style.axis(title=self.title, labelFlush=False, labelSeparation=8, format=",.6~g", **ticks)
        return alt.X(f"{field}:Q", title="Value", scale=scale, axis=axis)


def _log_ticks(low: float, high: float) -> list[float]:
    room = math.log(high / low) * 28 / WIDTH
    ticks: list[float] = []
    for tick in _TICKS:
        if low <= tick <= high and all(abs(math.log(tick / other)) > room for other in ticks):
            ticks.append(tick)
    return sorted(ticks)


def on_axis(data: pl.DataFrame, estimates: Estimates) -> tuple[pl.DataFrame, ValueAxis]:
    """Add the positions to draw at, each null where there is nothing to draw.

    They are the estimate's `point`, the `start` and `end` of its bar, `arrow_start` and `arrow_end` where the
    bar or the estimate lies beyond the axis, and the shading from `band_start` to `band_end`.
    """
    metrics = {label: declaration_of(label) for label in data["metric"].unique()}
    # The four-fifths rule applies to selection rates, which are the rates of a decision that need no outcome.
    selections = [
        label for label, m in metrics.items() if m and m.reads == "decision" and not m.needs_outcome
    ]
    banded = pl.col("metric").is_in(selections) & pl.col("is_first") & (estimates.shown == "ratio")
    data = data.with_columns(
        band_start=pl.when(banded).then(FOUR_FIFTHS[0]), band_end=pl.when(banded).then(FOUR_FIFTHS[1])
    )
    of_ratios = all(m and m.bounds == (0, math.inf) and m.best == 1 for m in metrics.values())
    is_log = estimates.shown == "ratio" or bool(metrics and of_ratios and estimates.shown == "estimate")
    # Each limit is drawn once in its panel. A log axis has no place for one of 0.
    drawn = {
        name: pl.struct("panel", name).is_first_distinct() & ((pl.col(name) > 0) | (not is_log))
        for name in LIMITS
    }
    data = _with_reach(data.with_columns(pl.when(drawn[name]).then(name) for name in LIMITS), is_log)

    low, high, value, lower = map(pl.col, ("low", "high", "value", "lower"))
    upper = pl.when(lower.is_not_null()).then(pl.col("upper").fill_null(math.inf))
    beyond, middle = pl.col("point").is_null(), (low * high).sqrt() if is_log else (low + high) / 2
    placed = data.with_columns(point=pl.when("fits").then(value)).with_columns(
        pl.col("prediction_lower", "prediction_upper").clip(low, high),
        start=lower.clip(low, high),
        end=upper.clip(low, high),
        arrow_start=pl.when((lower < low) | (beyond & (value < middle))).then(low),
        arrow_end=pl.when((upper > high) | (beyond & (value > middle))).then(high),
    )
    placed = placed.with_columns(is_diamond=pl.col("is_pooled") & ~beyond & lower.is_not_null())
    span = (data["low", "high"].row(0) if data.height else (0.5, 2)) if is_log else None
    return placed.drop("low", "high", "fits"), ValueAxis(estimates.title, span)


def _with_reach(data: pl.DataFrame, is_log: bool) -> pl.DataFrame:
    """Add the `low` and `high` ends of each row's axis, and whether the row's value `fits` between them.

    A tiny group or one very wide interval would squeeze all the others, so those may extend the axis only by
    `_SLACK` of its length.
    """

    def scaled(name: str) -> pl.Expr:
        return pl.when(pl.col(name) > 0).then(pl.col(name).log()) if is_log else pl.col(name)

    def in_panel(aggregate: pl.Expr) -> pl.Expr:
        return aggregate if is_log else aggregate.over("panel")

    counts, width = pl.col("counts"), scaled("upper") - scaled("lower")
    large = (pl.col("n") >= _FEWEST_ROWS).fill_null(True)
    any_large = (large & scaled("value").is_not_null() & ~pl.col("is_reference")).any().over("panel")
    table = data.with_columns(counts=large | ~any_large)
    narrow = (width <= _WIDEST * pl.when(counts).then(width).median().over("panel")).fill_null(True)
    ends = ("lower", "upper", "prediction_lower", "prediction_upper")
    setting = [
        *map(scaled, ("line", "band_start", "band_end", *LIMITS)),
        pl.when(counts).then(scaled("value")),
        *(pl.when(counts, narrow).then(scaled(end)) for end in ends),
        *([pl.lit(0.0)] if is_log else []),
    ]
    low, high = pl.col("low"), pl.col("high")
    slack = (high - low) * _SLACK
    near = [
        pl.when(mark.is_between(low - slack, high + slack)).then(mark)
        for mark in map(scaled, ("value", *ends))
    ]
    for marks in (setting, [low, high, *near]):
        table = table.with_columns(low=pl.min_horizontal(marks), high=pl.max_horizontal(marks))
        table = table.with_columns(low=in_panel(low.min()), high=in_panel(high.max()))
    margin = ((high - low) * _MARGIN).clip(lower_bound=0.02 * is_log)
    table = table.with_columns(
        fits=scaled("value").is_between(low, high), low=low - margin, high=high + margin
    )
    return table.with_columns(low.exp(), high.exp()).drop("counts") if is_log else table.drop("counts")
