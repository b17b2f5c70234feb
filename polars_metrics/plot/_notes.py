"""The numbers that go with curves: in a corner of the panel, or in a table beneath it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import altair as alt
import polars as pl

from polars_metrics._results.notation import CHART
from polars_metrics.plot import _style, _text
from polars_metrics.plot._lines import SIZE, Extra

Corner = Literal["lower left", "lower right", "upper right"]

_MARGIN = 8
_LINE_HEIGHT = 14
_AXIS_HEIGHT = 62
_MOST_IN_A_CORNER = 4


def written(curves: pl.DataFrame, column: str, prefix: str = "") -> list[str]:
    """A metric's results as text, with their intervals if they are Structs."""
    texts = []
    for result, absence in curves[column, "absence"].iter_rows():
        fields = result if isinstance(result, dict) else {"estimate": result}
        value, lower, upper = map(fields.get, ("estimate", "lower", "upper"))
        texts.append(absence if value is None else CHART.estimate(value, lower, upper, prefix=prefix))
    return texts


def undefined(curves: pl.DataFrame, corner: Corner) -> Extra:
    """A note for each curve that has no point."""
    return _in_corner(curves, _notes(curves, [None] * curves.height), corner, 0)


def summary(curves: pl.DataFrame, name: str, ci: float | None, corner: Corner, floor: float = 0) -> Extra:
    """Write the column `summary` in a corner, or in a table if the corner would be crowded.

    In a lower corner, the text stays above the share `floor` of the panel's height.
    """
    texts = written(curves, "summary", f"{_text.level_name(ci)} " if ci else "")
    notes = _notes(curves, [f"{name} {text}" for text in texts])
    crowded = any(count > _MOST_IN_A_CORNER for count in curves["panel"].unique_counts())
    if crowded or _style.column_width(["", *notes]) > SIZE - _MARGIN:
        return table(curves, {f"{name} ({_text.level_name(ci)})" if ci else name: written(curves, "summary")})
    return _in_corner(curves, notes, corner, floor)


def _notes(curves: pl.DataFrame, texts: list[Any]) -> pl.Series:
    """Each curve's name and text. A curve without points gets the reason for that in place of its text."""
    notes, names = [], _text.shortened(curves["series"], 36)
    rows = curves["series", "group", "y", "absence"].iter_rows()
    for (series, group, y, absence), text in zip(rows, texts, strict=True):
        note = text if any(value is not None for value in y or []) else absence
        notes.append(note and f"{names[series]}{',' if group else ':'} {note}")
    return pl.Series(notes, dtype=pl.String)


def _in_corner(curves: pl.DataFrame, notes: pl.Series, corner: Corner, floor: float) -> Extra:
    lower, left = corner.startswith("lower"), corner.endswith("left")
    place = pl.col("note").cum_count(reverse=lower).over("panel").cast(pl.Int64) - 1
    inwards = _MARGIN + _LINE_HEIGHT * place
    shift = -inwards - round(floor * SIZE) if lower else inwards
    layer = _text_layer(
        "note",
        align="left" if left else "right",
        baseline="bottom" if lower else "top",
        dx=_MARGIN if left else -_MARGIN,
        dy=alt.ExprRef("datum.shift"),
    ).encode(x=alt.XValue(0 if left else "width"), y=alt.YValue("height" if lower else 0))
    return Extra({"note": notes, "shift": curves.with_columns(note=notes).select(shift).to_series()}, [layer])


def table(curves: pl.DataFrame, columns: Mapping[str, list[str]], offset: int = 0) -> Extra:
    """A row for each curve beneath the horizontal axis, which is `offset` pixels from the panel."""
    names = curves["series"].to_list()
    place = pl.int_range(pl.len()).over("panel")
    data: dict[str, pl.Expr | pl.Series] = {"drop": offset + _AXIS_HEIGHT + _LINE_HEIGHT * (place + 1)}
    layers, left = [], 0
    for index, (title, cells) in enumerate({"": names, **columns}.items()):
        data[f"cell{index}"] = pl.Series(cells, dtype=pl.String)
        data[f"head{index}"] = pl.when(place == 0).then(pl.lit(title or None, pl.String))
        layers += [
            _text_layer(f"cell{index}", align="left", dx=left, dy=alt.ExprRef("datum.drop")),
            _text_layer(f"head{index}", align="left", dx=left, dy=offset + _AXIS_HEIGHT, fontWeight="bold"),
        ]
        left += _style.column_width([title + " ", *cells])
    return Extra(data, [layer.encode(x=alt.XValue(0), y=alt.YValue("height")) for layer in layers])


def _text_layer(field: str, **look: Any) -> alt.Chart:
    layer: alt.Chart = (
        alt.Chart()
        .transform_filter(f"isValid(datum.{field})")
        .mark_text(fontSize=11, color=_style.INK, **look)
        .encode(text=alt.Text(f"{field}:N"))
    )
    return layer
