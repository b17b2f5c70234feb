"""Arrange a table for a page: its caption, its row headings and its columns.

What is the same on all lines, or on all lines under a heading, is said once. That leaves room for the
estimates on paper and on a phone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median_high

import polars as pl

from polars_metrics._pages.formatting import NOTES, TextColumn, wide_columns
from polars_metrics._pages.table_notes import note_of
from polars_metrics._results.checks import repeated_keys
from polars_metrics._results.columns import DESIGN, LABELS, LEVEL, Roles, is_result, result_roles
from polars_metrics._results.group_labels import OVERALL
from polars_metrics._results.notation import DASH, TABLE

_WORDS = {
    "class_label": "class",
    "at": "time",
    "n_missing": "left out",
    "n_groups": "groups",
    "n_undefined": "undefined",
    LEVEL: "level",
}
_MODELS_OR_GROUPS = ("reference", "versus")
_TEXTS = (*_MODELS_OR_GROUPS, DESIGN, "verdict")
_SIGNIFICANT_DIGITS = 3


@dataclass(frozen=True)
class PageColumn:
    header: str
    texts: Sequence[str]
    numeric: bool = False
    spanner: str | None = None
    """A header that spans this column and the neighbours that have the same one."""


@dataclass(frozen=True)
class PageTable:
    columns: Sequence[PageColumn]
    headings: Sequence[str] = ()
    """For each line, the heading that it stands under, if there are any."""
    caption: str = ""
    note: str = ""


def laid_out(table: pl.DataFrame) -> PageTable:
    if table.is_empty() or not _is_ours(table):
        return PageTable([column for series in table for column in _plain(series)])
    roles = result_roles(table.schema)
    wide = wide_columns(table, "auto")
    keys = {str(c.name): c.texts for c in wide if c.model is None and c.name in roles.keys}
    # The note states a level or a design that the whole table shares. Otherwise each line is marked.
    said = {*keys, *(name for name in (LEVEL, DESIGN) if name in table and table[name].n_unique() == 1)}
    values = [column for column in wide if column.name not in said]
    groups = [PageColumn(name, keys[name]) for name in roles.by]
    if "group" in keys and "group" in roles.labels:
        pairs = zip(keys["attribute"], keys["group"], strict=True)
        groups.append(PageColumn("Subgroup", [a if a == OVERALL else f"{a}: {g}" for a, g in pairs]))
    points = {_WORDS.get(name, name): keys[name] for name in roles.points if name in keys}
    fixed = [f"{word} {points.pop(word)[0]}" for word in list(points) if len(set(points[word])) == 1]
    parts = [[text and f"{word} {text}" for text in texts] for word, texts in points.items()]
    metrics = [", ".join(filter(None, line)) for line in zip(keys["metric"], *parts, strict=True)]
    one_metric = len(set(metrics)) == 1
    if "model" in keys and not one_metric:
        groups.append(PageColumn("Metric", metrics))
    headings, used = _headings(groups, len(roles.by))
    stub, caption = groups[used:], []
    if "model" in keys:
        stub.append(PageColumn("Model", keys["model"]))
    if stub and one_metric:
        caption.append(metrics[0])
    elif "model" not in keys:
        stub.append(PageColumn("Metric", metrics))

    notes = [column for column in values if column.model is None and column.name in (*NOTES, "versus")]
    of_table = [note for note in notes if len(set(note.texts)) == 1]
    of_heading = [note for note in notes if note not in of_table and _is_fixed_under(headings, note)]
    if of_heading:
        details = (", ".join(_stated(of_heading, line)) for line in range(len(headings)))
        headings = [f"{h} ({d})" if d else h for h, d in zip(headings, details, strict=True)]
    left = [column for column in values if column not in (*of_table, *of_heading)]
    columns = list(_value_columns(left, roles))
    caption += [*fixed, *_stated(of_table, 0)]
    note = note_of(table, [text for column in columns for text in column.texts])
    return PageTable([*stub, *columns], headings, ", ".join(caption), note)


def _is_ours(table: pl.DataFrame) -> bool:
    """Whether a table is a result of ours.

    A user's own table may also have `metric` and `estimate`. It is recognised if its keys do not tell its
    rows apart and it lacks some label, or if it has nested columns.
    """
    if not is_result(table.schema) or any(dtype.is_nested() or dtype.is_object() for dtype in table.dtypes):
        return False
    roles = result_roles(table.schema)
    return len(roles.labels) == len(LABELS) or table.select(repeated_keys(roles.keys)).item() is None


def _headings(groups: Sequence[PageColumn], own: int) -> tuple[list[str], int]:
    """Each line's heading, and how many of the `groups` columns the headings replace.

    The first `own` columns are the user's `by` columns, and are written as "name: value". Columns become
    headings only if the lines can keep their order, and there are at least two lines per heading on average.
    """
    parts = [[f"{column.header}: {text}" for text in column.texts] for column in groups[:own]]
    parts += [list(column.texts) for column in groups[own:]]
    for used in range(len(groups), 0, -1):
        headings = list(map(", ".join, zip(*parts[:used], strict=True)))
        if sum(1 for _ in groupby(headings)) == len(set(headings)) <= len(headings) / 2:
            return headings, used
    return [], 0


def _is_fixed_under(headings: Sequence[str], note: TextColumn) -> bool:
    return bool(headings) and len(set(zip(headings, note.texts, strict=True))) == len(set(headings))


def _stated(notes: Sequence[TextColumn], line: int) -> Iterator[str]:
    """The notes of one line as phrases, such as `n = 432`."""
    for note in notes:
        name, text = str(note.name), note.texts[line]
        if text != DASH and (name, text) not in (("n_missing", "0"), ("n_undefined", "0")):
            yield f"{name} {text}" if name in _MODELS_OR_GROUPS else f"{_WORDS.get(name, name)} = {text}"


def _value_columns(wide: Sequence[TextColumn], roles: Roles) -> Iterator[PageColumn]:
    """A model with several columns gets a spanner over them. Comparisons that are all dashes are left out."""
    shown = (column for column in wide if column.name is None or set(column.texts) != {DASH})
    own = "estimate" if "estimate" in roles.values else "mean" if "mean" in roles.values else "difference"
    for model, block in groupby(shown, key=lambda column: column.model):
        columns = list(block)
        for column in columns:
            word = _WORDS.get(column.name or own, column.name or own).replace("p-value", "p")
            header = word if word.partition(" ")[0] == "p" or word == "n" else word[0].upper() + word[1:]
            if model is not None and len(columns) == 1:
                yield PageColumn(model, column.texts, numeric=True)
            else:
                yield PageColumn(header, column.texts, column.name not in _TEXTS, model)


def _plain(series: pl.Series, spanner: str | None = None) -> Iterator[PageColumn]:
    """A column of any DataFrame. A Struct, such as a metric with `ci`, gives a column for each field."""
    if series.dtype == pl.Struct and spanner is None:
        for field in series.struct.unnest():
            yield from _plain(field, series.name)
        return
    values = series.to_list()
    texts = (
        _float_texts(values) if series.dtype.is_float() else [DASH if v is None else str(v) for v in values]
    )
    yield PageColumn(series.name, texts, series.dtype.is_numeric(), spanner)


def _float_texts(values: Sequence[float | None]) -> list[str]:
    """The same decimals for a whole column: three digits of a typical value, or fewer if those are exact."""
    sizes = [abs(value) for value in values if value and math.isfinite(value)]
    most = min(8, max(2, _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(median_high(sizes or [1])))))
    decimals = next((d for d in range(most) if all(round(size, d) == size for size in sizes)), most)

    def text(value: float | None) -> str:
        if value is not None and math.isnan(value):
            return "NaN"
        # A tiny value must not read as 0, nor a huge one fill the page.
        if value and not 10.0**-decimals <= abs(value) < 1e15:
            return f"{value:.3g}"
        return TABLE.number(value, decimals)

    return list(map(text, values))
