"""A second legend, for the marks that all the curves of a chart share."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Literal

import altair as alt

from polars_metrics.plot import _style

Symbol = Literal["band", "bar", "faint", "point"]

# The shape, and the width and colour of its outline.
_LOOKS = {
    "band": ("stroke", 10, f"{_style.GREY}55"),
    "bar": ("M0,-1V1", 1, _style.GREY),
    "faint": ("stroke", 1.5, f"{_style.GREY}66"),
    "point": ("M-.2,0A.2,.2,0,1,0,.2,0A.2,.2,0,1,0,-.2,0", 1, _style.GREY),
}


def key(entries: Mapping[str, Symbol], symbol_size: int) -> alt.Chart:
    """A layer that draws only a legend. Its labels go into expressions, so none may be a user's text."""

    def look(part: int) -> alt.ExprRef:
        by_label = json.dumps({label: _LOOKS[symbol][part] for label, symbol in entries.items()})
        # Vega also pastes this into a sum that lays the legend out, where `datum` has no `value`.
        return alt.ExprRef(f"({by_label}[datum.value] || {_LOOKS['point'][part]!r})")

    legend = _style.legend(
        symbolType=look(0),
        symbolStrokeWidth=look(1),
        symbolStrokeColor=look(2),
        symbolSize=symbol_size,
        symbolOpacity=1,
    )
    # No other layer encodes the opacity, so this legend stays apart from that of the curves.
    opacity = alt.Opacity("series:N", scale=alt.Scale(domain=list(entries), range=[1, 1]), legend=legend)
    return _style.without_marks().encode(opacity=opacity)
