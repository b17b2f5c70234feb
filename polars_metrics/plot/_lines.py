"""Draw curves and their reference lines.

The chart's data has one row for each curve, with its points in Lists that Vega unpacks. That keeps the JSON
short, and far below Altair's limit of 5,000 rows. Unpacking must be a layer's first transform. If it follows
another transform, Vega-Lite may give the layer the rows of all the panels.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from polars_metrics.plot import _style, _text
from polars_metrics.plot._key import key
from polars_metrics.plot._style import About, Chart

SIZE = 260
# Extra layers read their colour from the data. If they encoded it, their opacity would fade the legend.
COLOUR = alt.ExprRef("datum.colour")
OPACITY = alt.ExprRef("isValid(datum.strength) ? min(1, 0.1 + 1.2 * datum.strength) : 1")
"""An extra layer can fade a whole curve with a column `strength` below 1."""
_REFERENCE_DASHES = ((4, 3), (1, 2))


@dataclass(frozen=True)
class Axis:
    title: str
    domain: tuple[float, float] = (0, 1)
    """The domain is always set, because Vega-Lite cannot work out a shared one from the panels' Lists."""
    unit: str | None = None
    """The unit may be a user's text, so it goes only in the title of the axis: see `_text.py`."""
    offset: int = 0
    """The distance of the axis from the panel, in pixels."""

    def x(self, name: str) -> alt.X:
        return alt.X(f"{name}:Q", **self._settings)

    def y(self, name: str) -> alt.Y:
        return alt.Y(f"{name}:Q", **self._settings)

    @property
    def scale(self) -> alt.Scale:
        return alt.Scale(domain=[float(f"{end:.12g}") for end in self.domain], nice=False, zero=False)

    @property
    def digits(self) -> int:
        """How many significant digits place a point well within a pixel, also on a short axis far from 0."""
        low, high = self.domain
        return (
            5 + max(0, math.floor(math.log10(max(abs(low), abs(high)) / (high - low)))) if low < high else 5
        )

    @property
    def _settings(self) -> dict[str, Any]:
        title = f"{self.title} ({self.unit})" if self.unit else self.title
        return {
            "title": self.title,
            "scale": self.scale,
            "axis": _style.axis(title=title, offset=self.offset, labelFlush=False, labelSeparation=10),
        }


@dataclass(frozen=True, eq=False)
class Extra:
    """More layers, and the columns that they read from each curve's row. The row also has its `colour`."""

    columns: Mapping[str, pl.Expr | pl.Series]
    layers: Sequence[alt.Chart]
    named: Sequence[str] = ()
    """Their entries in the legend."""


def values(name: str, curve: str = "curve") -> pl.Expr:
    """One field of a List of Structs, as a List."""
    return pl.col(curve).list.eval(pl.element().struct.field(name))


def as_text(name: str, curve: str = "curve") -> pl.Expr:
    """A field of a curve for a tooltip. It is text because JSON has no infinity."""
    value = pl.element().cast(pl.Float64)
    text = pl.when(value == value.floor()).then(value).otherwise(value.round_sig_figs(5)).cast(pl.String)
    return values(name, curve).list.eval(text.str.strip_suffix(".0").str.replace("inf", "∞"))


def per_panel(curves: pl.DataFrame, x: pl.Expr, y: pl.Expr) -> pl.DataFrame:
    """A reference line that is the same for all the curves of a panel."""
    return per_group(curves.with_columns(group=pl.lit("")), x, y)


def per_group(curves: pl.DataFrame, x: pl.Expr, y: pl.Expr) -> pl.DataFrame:
    """A reference line for each group of a panel, whose models share their rows."""
    first = curves.unique(["panel", "group"], keep="first", maintain_order=True)
    return first.with_columns(x=x, y=y).select("panel", "group", "hue", "x", "y")


def pair(first: float | pl.Expr, second: float | pl.Expr) -> pl.Expr:
    return pl.concat_list(first, second).cast(pl.List(pl.Float64))


def highest(*lists: pl.Series) -> float:
    return max((value for each in lists for value in each.list.max().drop_nulls()), default=0.0)


def ceiling(value: float) -> float:
    """A round end for an axis, just above a value."""
    if value < 1e-12:
        return 1.0
    step = 10.0 ** math.floor(math.log10(value)) / 2
    return float(f"{math.ceil(value * 1.02 / step) * step:.3g}")


def draw(
    curves: pl.DataFrame,
    references: Mapping[str, pl.DataFrame],
    x: Axis,
    y: Axis,
    extras: Sequence[Extra],
    about: About,
    *,
    details: Mapping[str, str] | None = None,
    markers: bool = False,
    steps: bool = False,
    above: alt.Axis | None = None,
    columns: int | None = None,
) -> Chart:
    """Draw `curves`, which has the columns `panel, series, hue, pattern` and the Lists `x, y`.

    `details` maps further Lists, of text, to their titles in the tooltip. `above` is a second axis for `x`.
    """
    details = details or {}
    added = {name: column for extra in extras for name, column in extra.columns.items()}
    models = curves.select("panel", "series", "hue", "pattern", "x", "y", *details, **added, is_model=True)
    lines = [
        line.with_columns(
            series=_text.joined(pl.lit(name), pl.col("group").replace("", None)),
            hue=pl.when(pl.col("group") != "").then("hue"),
            pattern=pl.lit(place, pl.UInt32),
            is_model=False,
        ).drop("group")
        for place, (name, line) in enumerate(references.items())
    ]
    data, looks = _with_looks(pl.concat([*lines, models], how="diagonal_relaxed"), markers)
    digits = max(x.digits, y.digits)
    # VegaFusion cannot write Lists of text.
    data = data.with_columns(pl.col(name).list.join(" ").fill_null("") for name in details).with_columns(
        cs.list().list.eval(pl.element().cast(pl.Float64).round_sig_figs(digits)).fill_null([])
    )

    symbol_size = 100 if markers else 700
    symbols: dict[str, Any] = {"symbolStrokeWidth": 1.5} if markers else {"symbolType": "stroke"}
    # Vega gives an empty legend an infinite size.
    legend = _style.legend(symbolSize=symbol_size, symbolOpacity=1, **symbols) if data.height else None
    points = (
        alt.Chart()
        .transform_flatten(["x", "y", *details])
        .encode(x=x.x("x"), y=y.y("y"), color=alt.Color("series:N", scale=looks["colour"], legend=legend))
    )
    # Clipping halves a line that runs along the panel's edge, so it is on only if a curve leaves the panel.
    clip = min(data["y"].list.min().drop_nulls(), default=math.inf) < y.domain[0]
    line = points.mark_line(
        order=False,
        opacity=OPACITY,
        clip=clip,
        interpolate="step-before" if steps else "linear",
        strokeJoin="round",
    ).encode(
        strokeDash=alt.StrokeDash("series:N", scale=looks["dash"], legend=legend),
        strokeWidth=alt.StrokeWidthValue(1.2, condition={"test": "datum.is_model", "value": 1.8}),
    )
    tooltip = [
        alt.Tooltip("series:N", title="Model"),
        alt.Tooltip("x:Q", title=x.title, format=".4~g"),
        alt.Tooltip("y:Q", title=y.title, format=".4~g"),
        *(alt.Tooltip(f"{name}:N", title=title) for name, title in details.items()),
    ]
    if markers:
        dots = points.transform_filter(alt.datum.is_model).mark_point(size=36, opacity=OPACITY, strokeWidth=1)
        dots = dots.encode(
            fill=alt.Fill("series:N", scale=looks["colour"], legend=legend),
            shape=alt.Shape("series:N", scale=looks["shape"], legend=legend),
        )
    else:
        dots = points.mark_circle(size=80, opacity=0, clip=True, aria=False).encode(
            color=alt.ColorValue(_style.GREY)
        )
    layers = [*(layer for extra in extras for layer in extra.layers), line, dots.encode(tooltip=tooltip)]
    if named := [label for extra in extras for label in extra.named]:
        layers.append(key(named, symbol_size))
    second = None if above is None else alt.X("x:Q", scale=x.scale, axis=above)
    chart = _style.in_panels(layers, data, SIZE, SIZE, about, columns, second)
    if (x.offset or above) and isinstance(chart, alt.FacetChart):
        # The labels of a histogram or a second axis would push a shared axis away from the panel.
        chart = chart.resolve_axis(x="independent", y="independent")
    return chart.transform_calculate(
        **{name: f"datum.{name} ? split(datum.{name}, ' ') : []" for name in details}
    )


def _with_looks(data: pl.DataFrame, markers: bool) -> tuple[pl.DataFrame, dict[str, alt.Scale]]:
    """Give each series a name of its own, and make the scales of its colour, dash and shape."""
    keys = ["is_model", "hue", "pattern"]
    series = (
        data.select(*keys, "series").unique(keys).sort(keys, descending=[True, False, False], nulls_last=True)
    )
    names = _text.distinct(series["series"])
    colours, dashes, shapes = [], [], []
    for is_model, hue, pattern, _ in series.iter_rows():
        colours.append(_style.GREY if hue is None else _style.COLOURS[hue])
        dashes.append((_style.DASHES[0 if markers else pattern]) if is_model else _REFERENCE_DASHES[pattern])
        shapes.append(_style.SHAPES[pattern] if is_model else "stroke")
    renamed = series.with_columns(
        series=pl.Series(names, dtype=pl.String), colour=pl.Series(colours, dtype=pl.String)
    )
    data = data.drop("series").join(renamed, on=keys, nulls_equal=True, maintain_order="left")
    looks: dict[str, Sequence[object]] = {"colour": colours, "dash": dashes, "shape": shapes}
    return data.drop("pattern", "hue"), {name: _style.scale(names, look) for name, look in looks.items()}
