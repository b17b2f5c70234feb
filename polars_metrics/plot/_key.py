"""A second legend, for the marks that all the curves of a chart share."""

from __future__ import annotations

from collections.abc import Sequence

import altair as alt

from polars_metrics.plot import _style

BAND, BAR, FAINT = "confidence band", "confidence interval", "Faint: far less precise"

# For a label that contains these words: its symbol's shape, and the width and colour of the outline. When
# charts are joined, Vega merges their legends and keeps the first one's expressions. So every chart's
# expressions must cover the labels of all charts.
_LOOKS = {
    BAND: ("stroke", 10, f"{_style.GREY}55"),
    BAR: ("M0,-1V1", 1, _style.GREY),
    FAINT: ("stroke", 1.5, f"{_style.GREY}66"),
}
_POINT = ("M-.2,0A.2,.2,0,1,0,.2,0A.2,.2,0,1,0,-.2,0", 1, _style.GREY)


def key(labels: Sequence[str], symbol_size: int) -> alt.Chart:
    """A layer that draws only a legend. A label without the words of `_LOOKS` gets a hollow point."""

    def look(part: int) -> alt.ExprRef:
        cases = (f"test({words!r}, datum.value) ? {looks[part]!r} : " for words, looks in _LOOKS.items())
        # Vega pastes this into a sum when it lays the legend out, so it needs the brackets.
        return alt.ExprRef(f"({''.join(cases)}{_POINT[part]!r})")

    legend = _style.legend(
        symbolType=look(0),
        symbolStrokeWidth=look(1),
        symbolStrokeColor=look(2),
        symbolSize=symbol_size,
        symbolOpacity=1,
    )
    # No other layer encodes the opacity, so this legend stays apart from that of the curves.
    opacity = alt.Opacity("series:N", scale=alt.Scale(domain=list(labels), range=[1, 1]), legend=legend)
    return _style.without_marks().encode(opacity=opacity)
