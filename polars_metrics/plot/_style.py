"""The look that the charts share, and how much one chart can hold.

Nothing here uses Altair's top-level configuration, because charts that have it cannot be joined with `|`.
Encodings are given as `alt.Text`, `alt.XValue` and the like: Altair takes milliseconds to convert any other.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias
from unicodedata import east_asian_width

import altair as alt
import polars as pl

from polars_metrics.plot import _text

Chart: TypeAlias = alt.LayerChart | alt.FacetChart

MAX_MODELS = 8
MAX_PANELS = 24
MAX_BINS = 100

# After Okabe and Ito's palette for colour-blind readers, in middle tones that show on white and on dark grey.
COLOURS = ("#1F83C9", "#D55E00", "#009E73", "#C875A3", "#BD8500", "#3C9FB5", "#9170DB", "#8C8C4A")
SOLID = (1, 0)
DASHES = (SOLID, (7, 2), (2, 1.5), (8, 2, 2, 2), (4, 4), (13, 3), (6, 2, 2, 2, 2, 2), (2, 4))
SHAPES = (
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "triangle-down",
    "cross",
    "triangle-right",
    "triangle-left",
)
GREY = "#858585"
BAND = 0.18
# A theme colours the text of axes and legends but not text marks, so these follow the background themselves.
INK = alt.ExprRef("luminance(background) < 0.18 ? '#ffffff' : '#222222'")


@dataclass(frozen=True)
class About:
    description: str
    """What the chart shows. It is the chart's text for screen readers, and its caption on a page."""
    notes: Sequence[str] = ()
    """Lines such as `Design: clustered by site`."""
    side: Literal["bottom", "right"] = "bottom"
    """Where they go. Vega would put them over a table beneath a panel."""


class TooLarge(ValueError):
    """The arguments are valid, but one chart cannot hold the result."""

    @property
    def reason(self) -> str:
        """The message without its cure."""
        return str(self).partition(". ")[0] + "."


def refuse_beyond(limit: int, items: Sized, what: str, cure: str) -> None:
    if len(items) > limit:
        raise TooLarge(f"A chart holds at most {limit:,} {what}, and this one would have more. {cure}")


def refuse_many_models(models: Sized) -> None:
    refuse_beyond(MAX_MODELS, models, "models", "Draw a few of them at a time.")


def axis(**chosen: Any) -> alt.Axis:
    look: dict[str, Any] = {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": GREY,
        "gridOpacity": 0.15,
        "tickCount": 5,
    }
    if isinstance(title := chosen.get("title"), str):
        chosen["title"] = _text.drawable(title)
    return alt.Axis(**look | chosen)


def legend(**chosen: Any) -> alt.Legend:
    return alt.Legend(title=None, labelFontSize=11, labelLimit=0, symbolLimit=0, **chosen)


def categories(labels: Iterable[str], **chosen: Any) -> alt.Scale:
    """A scale over labels, which are spelt as `in_panels` spells them in the data."""
    return alt.Scale(domain=list(map(_text.drawable, labels)), **chosen)


def scale(domain: Sequence[str], looks: Sequence[Any]) -> alt.Scale:
    return categories(domain, range=list(looks[: len(domain)]))


def column_width(texts: Iterable[str]) -> int:
    """About how many pixels a column of text takes at 11 points, with the gap after it.

    The reader's font is unknown, so these are the widths of a wide one, DejaVu Sans.
    """

    def width(letter: str) -> float:
        if letter in "mwMW%@=<>\N{MINUS SIGN}" or east_asian_width(letter) in "WF":
            return 11
        return 3.6 if letter in " .,:/Iijl" else 4.4 if letter in "()frt" else 7.8 if letter.isupper() else 7

    return 12 + round(max(sum(map(width, text)) for text in texts))


def without_marks() -> alt.Chart:
    """A layer that draws nothing but the axis or the legend of what it encodes."""
    layer: alt.Chart = alt.Chart().transform_filter("false").mark_point(aria=False)
    return layer


def in_panels(
    layers: Sequence[alt.Chart],
    data: pl.DataFrame,
    width: int,
    height: int,
    about: About,
    columns: int | None = None,
    second_axis: alt.X | None = None,
) -> Chart:
    """Draw the layers once for each value of `panel`, in order of appearance.

    If the only value is "", the chart has no facets.
    """
    labels = {label for column in data.select(pl.col(pl.String)) for label in column.drop_nulls().unique()}
    respelt = {label: safe for label in labels if (safe := _text.drawable(label)) != label}
    data = data.with_columns(pl.col(pl.String).replace(respelt))
    panels = data["panel"].unique(maintain_order=True).to_list()
    data = data.with_columns(position=pl.col("panel").cast(pl.Enum(panels)).to_physical())
    layers = [*layers, _notes(about)] if about.notes else layers
    description = _text.drawable(about.description)
    chart = _layered(layers, width=width, height=height)
    if second_axis is not None:
        # Nest the other layers, so that they still share one axis among themselves.
        chart.layer = [_layered(layers), without_marks().encode(x=second_axis)]
        chart.resolve = alt.Resolve(axis=alt.AxisResolveMap(x="independent"))
    if not any(panels):
        chart.data, chart.description = data, description
        return chart
    header = alt.Header(labelFontSize=12, labelFontWeight="bold", labelPadding=6, labelLimit=0)
    facet = alt.Facet("panel:N", title=None, header=header, sort=alt.EncodingSortField("position", op="min"))
    columns = columns or (2 if len(panels) == 4 else 3 if len(panels) <= 9 else 4)
    # A shared axis would hang under the empty places of the last row.
    axes = alt.Resolve(axis=alt.AxisResolveMap(x="independent"))
    columns = min(columns, len(panels))
    return alt.FacetChart(
        data, chart, facet, columns=columns, spacing=22, resolve=axes, description=description
    )


def _notes(about: About) -> alt.Chart:
    """The notes are a legend, so that a user's title does not replace them."""
    lines = legend(
        orient=about.side,
        direction="vertical",
        labelFontStyle="italic",
        symbolOpacity=0,
        labelOffset=0,
        offset=12,
    )
    return without_marks().encode(
        size=alt.Size("panel:N", scale=categories(about.notes, type="ordinal", range=[1]), legend=lines)
    )


def _layered(layers: Sequence[alt.Chart], **size: Any) -> alt.LayerChart:
    """Given the layers, the constructor would copy each of them in depth."""
    chart = alt.LayerChart(**size)
    chart.layer = list(layers)
    return chart
