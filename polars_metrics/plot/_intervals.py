"""Confidence bands and bars around curves."""

from __future__ import annotations

import altair as alt
import polars as pl

from polars_metrics._results.design import percent
from polars_metrics.plot import _key, _style
from polars_metrics.plot._lines import COLOUR, Axis, Extra

ENDS = ("lower", "upper")

_BAR = 0.7
_FAINTEST = 0.25


def around(curves: pl.DataFrame, x: Axis, y: Axis, ci: float, *, bars: bool = False) -> Extra:
    """A band, or a bar at each point, between each curve's Lists `lower` and `upper`."""
    lower, upper = map(pl.col, ENDS)
    ends = (
        alt.Chart()
        .transform_flatten(["x", *ENDS])
        .transform_filter("datum.is_model")
        .encode(x=x.x("x"), y=y.y("lower"), y2=alt.Y2("upper:Q"), detail=alt.Detail("series:N"))
    )
    opacity = alt.ExprRef(f"{_BAR if bars else _style.BAND} * datum.strength")
    band = ends.mark_area(color=COLOUR, opacity=opacity, aria=False, clip=True)
    layer = ends.mark_rule(color=COLOUR, opacity=opacity) if bars else band
    # A small group's wide band and erratic curve would hide the others, so both fade as the band widens.
    width = (upper - lower).list.mean()
    usual = (2 * width.min().over("panel")).clip(lower_bound=(y.domain[1] - y.domain[0]) / 10)
    strength = curves.select(((usual / width) ** 2).clip(_FAINTEST, 1).round(2).fill_null(1)).to_series()
    named = [f"{percent(ci)} {_key.BAR if bars else _key.BAND}"]
    if (strength < 0.5).any():
        named.append(_key.FAINT)
    return Extra({"lower": lower, "upper": upper, "strength": strength}, [layer], named)
