"""Draw a chart as an SVG element that is right in any reader's fonts. It needs the `html` extra."""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import altair as alt
import vl_convert
from altair.utils.mimebundle import spec_to_mimebundle

from polars_metrics.plot._text import INERT, printable

_TEXT = re.compile(r"<text ([^>]*)>([^<]*)</text>")
_LINES = re.compile(r"<text ([^>]*)>(<tspan.*?)</text>", re.DOTALL)
# Latin, Greek, Cyrillic, punctuation and signs, in which a text is as wide as the sum of its characters.
_ADDITIVE = re.compile(r"[ -\u02ff\u0370-\u052f\u1e00-\u22ff]+")

_Glyph = tuple[str, str, str]
"""A character, a font and a weight."""
_widths: dict[_Glyph, float] = {}
"""The width at a font size of 1, kept because each takes a millisecond to measure."""


def as_svg(chart: alt.TopLevelMixin, prefix: str, *, check: bool) -> str:
    """`prefix` starts the element's ids. Every chart numbers them from the start, but a page shares them."""
    with alt.data_transformers.enable("default", max_rows=None):
        spec = _printable(chart.to_dict(validate=check))
        # A label on each of thousands of marks would be most of the page.
        spec["config"] = {"aria": False, **spec.get("config", {})}
        locales = alt.renderers.options.get("embed_options")
        drawn = spec_to_mimebundle(spec, "svg", "vega-lite", embed_options=locales)
    # Invisible marks are there only for their tooltips.
    svg = re.sub(r'<path [^>]* opacity="0"[^>]*/>', "", drawn["image/svg+xml"])

    def tidied(tag: re.Match[str]) -> str:
        short = re.sub(r"translate\([^)]*", lambda shift: re.sub(r"(\.\d\d)\d+", r"\1", shift[0]), tag[0])
        return re.sub(r'( id="|="url\(#|href="#)', rf"\1{prefix}", short)

    svg = re.sub(r"<[^>]*>", tidied, svg)
    return _at_measured_widths(svg.replace(html.escape(INERT), "&lt;"))


def _printable(spec: Any) -> Any:
    """A user's own chart may hold any text."""
    if isinstance(spec, dict):
        return {_printable(key): _printable(value) for key, value in spec.items()}
    if isinstance(spec, list):
        return list(map(_printable, spec))
    return printable(spec) if isinstance(spec, str) else spec


def _at_measured_widths(svg: str) -> str:
    """Hold each text to the width that the layout gave it. A wider font would be cut off, or overprint."""
    svg = _LINES.sub(_apart, svg)
    used = {glyph for tag, markup in _TEXT.findall(svg) for glyph in _glyphs(tag, markup)}
    if new := list(used - _widths.keys()):
        _widths.update(zip(new, _measured(new), strict=True))

    def held(text: re.Match[str]) -> str:
        tag, markup = text.groups()
        size = float(_attribute(tag, "font-size", "11").removesuffix("px"))
        if width := size * sum(_widths[glyph] for glyph in _glyphs(tag, markup)):
            tag += f' textLength="{width:.1f}" lengthAdjust="spacingAndGlyphs"'
        return f"<text {tag}>{markup}</text>"

    return _TEXT.sub(held, svg)


def _apart(text: re.Match[str]) -> str:
    """Give each line of a text an element of its own, which can be held to a width."""
    elements, drop = [], 0.0
    for tag, line in re.findall(r"<tspan([^>]*)>([^<]*)", text[2]):
        drop += float(_attribute(tag, "dy", "0"))
        elements.append(f'<text {text[1]} dy="{drop:g}">{line}</text>')
    return "".join(elements)


def _attribute(tag: str, name: str, default: str) -> str:
    found = re.search(rf' {name}="([^"]*)"', f" {tag}")
    return html.unescape(found[1]) if found else default


def _glyphs(tag: str, markup: str) -> list[_Glyph]:
    text = unicodedata.normalize("NFC", " ".join(html.unescape(markup).split()))
    font, weight = _attribute(tag, "font-family", "sans-serif"), _attribute(tag, "font-weight", "normal")
    return [(each, font, weight) for each in text] if _ADDITIVE.fullmatch(text) else []


def _measured(glyphs: Iterable[_Glyph]) -> list[float]:
    """Ask the renderer, by drawing a box as wide as each character. Vega would trim a space."""
    rows = [
        {"text": text.replace(" ", "."), "font": font, "fontWeight": weight, "fontSize": 100}
        for text, font, weight in glyphs
    ]
    fields = {name: {"field": name} for name in rows[0]}
    width = {"width": {"signal": "(datum.bounds.x2 - datum.bounds.x1) / 100"}}
    marks = [
        {"type": "text", "name": "texts", "from": {"data": "rows"}, "encode": {"enter": fields}},
        {"type": "rect", "from": {"data": "texts"}, "encode": {"enter": width}},
    ]
    scene = vl_convert.vega_to_scenegraph({"data": [{"name": "rows", "values": rows}], "marks": marks})
    return [box["width"] for box in scene["scenegraph"]["items"][0]["items"][1]["items"]]
