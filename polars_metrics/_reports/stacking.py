"""Evaluate one set of expressions for many models, attributes, thresholds and times.

Planning an expression costs more than running it on thousands of rows, so a report cannot afford one for each
cell. It copies the rows instead, once for each cell, and aggregates all the copies in one group-by. Such a
set of copies is a stack. `_streamed` and `_held` build one in two ways, and neither holds it all in memory.

A source is one model's columns, at one time or class if it has several. A point is a threshold, a time or a
class.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from polars_metrics._core.binding import record
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column
from polars_metrics._reports.merging import Merger
from polars_metrics._results.group_labels import OVERALL, checked_label, text

SOURCE, POINT, COMPLETE = "_source", "_point", "_complete"
PLACE = "_place"
"""A subgroup's position among those of its attribute."""
_ATTRIBUTE = pl.col("_attribute")
_BATCH_ROWS = 200_000

Attributes = Mapping[str, Sequence[Column]]


@dataclass(frozen=True, eq=False)
class Stack:
    """The copies of the rows on which some aggregates are evaluated."""

    shared: Sequence[str]
    """The columns that are the same in every copy."""
    sources: Sequence[Mapping[str, str]]
    """For each model, the columns that stand under common names. `SOURCE` is its position here."""
    points: pl.Series | None
    """Thresholds or classes, named `POINT`. Every source is copied once for each."""
    constants: pl.Series | None
    """In place of `points`, one `POINT` for each source: the time or class that its columns predict."""
    masks: Mapping[str, str]
    """For each prediction, a Boolean column. Where that is false, the prediction is made null."""
    restored: Mapping[str, str]
    """The user's names that the aggregates read, each with its stand-in."""
    aggregates: Mapping[str, pl.Expr]
    holds: bool
    """Whether any of the aggregates needs all the rows of a group at once."""
    merger: Merger | None
    """How to merge rows before they are copied for the points, if the aggregates are for merged rows."""

    def evaluate(self, table: pl.LazyFrame, by: Sequence[str], attributes: Attributes) -> pl.LazyFrame:
        """For each copy of each group: `by`, `attribute`, `group`, `PLACE`, keys and aggregates."""
        # A cache for each stack makes it read the table once, independently of the other stacks.
        copied = bool(attributes) or len(self.sources) > 1 or self.points is not None
        result = (_held if self.holds and copied else _streamed)(table.cache(), by, attributes, self)
        if copied and not by:
            # Even a frame without rows has its rows for everyone.
            every = pl.LazyFrame({SOURCE: range(len(self.sources))}, {SOURCE: pl.UInt32})
            every = every if self.points is None else _crossed(self.points, every)
            every = every.with_columns(attribute=pl.lit(OVERALL), group=pl.lit(OVERALL))
            result = result.join(every, on=["attribute", "group", *self.keys], how="full", coalesce=True)
        return result.with_columns(self._constant)

    def prepare(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        masked = (pl.when(mask).then(name).alias(name) for name, mask in self.masks.items())
        rows = rows.with_columns(*masked, *self._constant)
        for name in self.restored:
            if name in rows.collect_schema():
                raise ValueError(f"`metrics` reads the column {name!r}, a name that reports use. Rename it.")
        return rows.with_columns(pl.col(stand_in).alias(name) for name, stand_in in self.restored.items())

    @property
    def _constant(self) -> list[pl.Expr]:
        if self.constants is None:
            return []
        return [pl.col(SOURCE).replace_strict(range(len(self.constants)), self.constants).alias(POINT)]

    @property
    def keys(self) -> list[str]:
        return [SOURCE] if self.points is None else [SOURCE, POINT]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.shared, *(name for s in self.sources for name in s.values())]))

    @property
    def values(self) -> list[dict[str, pl.Expr]]:
        """The columns of each source's copy."""
        return [
            {SOURCE: pl.lit(index, pl.UInt32)} | {common: pl.col(name) for common, name in source.items()}
            for index, source in enumerate(self.sources)
        ]


def _streamed(table: pl.LazyFrame, by: Sequence[str], attributes: Attributes, stack: Stack) -> pl.LazyFrame:
    """For metrics made of sums, and for a single copy: the rows stream through one group-by.

    It must be a single group-by. When two read the same source, Polars buffers every row that the slower one
    has not yet taken.
    """
    parts = _Parts(attributes)
    keys = [*by, *parts.keys, *[SOURCE] * (len(stack.sources) > 1)]
    # The merged rows of one attribute's groups, taken together, also serve for the overall rows.
    reused = stack.merger is not None and bool(attributes)
    rows = _copied(table, [*by, *stack.columns], parts.values[reused:])
    if len(parts.values[reused:]) > 1 and len(stack.sources) > 1:
        # Each round of copying multiplies the size of Polars' batches. A join splits them up again.
        rows = _crossed(pl.Series("_one", [True]), rows)
    rows = _copied(rows, [*by, *parts.keys, *stack.shared], stack.values)
    if stack.merger is not None:
        rows = stack.merger.merge(rows, keys).cache()
    if reused:
        rows = pl.union([rows, rows.filter(_ATTRIBUTE == 1).with_columns(**parts.values[0])])
    if stack.points is not None:
        rows = _crossed(stack.points, rows)
        keys.append(POINT)

    named = [value.alias(name) for name, value in stack.aggregates.items()]
    result = frames.aggregate(stack.prepare(rows), list(map(pl.col, keys)), named)
    source = pl.col(SOURCE) if SOURCE in keys else pl.lit(0, pl.UInt32).alias(SOURCE)
    return result.select(*by, *parts.labels, source, *stack.keys[1:], *stack.aggregates)


def _copied(
    frame: pl.LazyFrame, kept: Sequence[str], copies: Sequence[Mapping[str, pl.Expr]]
) -> pl.LazyFrame:
    """The rows once for each of the `copies`, with its values. A union would buffer the slower ones."""
    if len(copies) == 1:
        return frame.select(*kept, **copies[0])
    wide = frame.select(*kept, **{str(index): record(values) for index, values in enumerate(copies)})
    return wide.unpivot(index=kept).drop("variable").unnest("value")


def _crossed(values: pl.Series, frame: pl.LazyFrame) -> pl.LazyFrame:
    """The rows once for each of a few values. Polars holds one side of a join, which must not be the rows."""
    return values.to_frame().lazy().join(frame, how="cross", build_side="force_left")


class _Parts:
    """Group keys that all attributes share: the attribute's position, and its columns.

    The first columns of two attributes share a key if they have one dtype, and so do the second.
    """

    def __init__(self, attributes: Attributes) -> None:
        self._attributes = {OVERALL: [], **attributes}
        kinds = {(index, c.dtype): None for columns in attributes.values() for index, c in enumerate(columns)}
        self._parts = {kind: f"_part{n}" for n, kind in enumerate(sorted(kinds, key=lambda kind: kind[0]))}
        self.keys = ["_attribute", *self._parts.values()] if attributes else []

    def _named(self, columns: Sequence[Column]) -> dict[str, Column]:
        return {self._parts[index, column.dtype]: column for index, column in enumerate(columns)}

    @property
    def values(self) -> list[dict[str, pl.Expr]]:
        """The keys on the rows of each attribute."""
        return [
            {"_attribute": pl.lit(index, pl.UInt32)}
            | {part: pl.lit(None, dtype) for (_, dtype), part in self._parts.items()}
            | {part: column.expr for part, column in self._named(columns).items()}
            for index, columns in enumerate(self._attributes.values())
        ]

    @property
    def labels(self) -> list[pl.Expr]:
        """`attribute`, `group` and `PLACE`, from the keys."""
        which, groups = _ATTRIBUTE if self.keys else pl.lit(0), []
        for index, columns in enumerate(self._attributes.values()):
            texts = [text(pl.when(which == index).then(p), c.dtype) for p, c in self._named(columns).items()]
            groups.append(pl.when(which == index).then(checked_label(columns, texts)))
        names = which.replace_strict(range(len(self._attributes)), list(self._attributes))
        place = _place(self._parts.values())
        place = pl.when(which > 0).then(place.over(which)) if self.keys else place
        return [names.alias("attribute"), pl.coalesce(groups).alias("group"), place]


def _place(parts: Collection[str]) -> pl.Expr:
    """The rank of a group by its columns' own order, with null last. It is null for everyone."""
    fields = [f for part in parts for f in (pl.col(part).is_null().name.suffix("_null"), pl.col(part))]
    return (pl.struct(fields).rank("dense") if parts else pl.lit(None)).cast(pl.UInt32).alias(PLACE)


def _held(table: pl.LazyFrame, by: Sequence[str], attributes: Attributes, stack: Stack) -> pl.LazyFrame:
    """For metrics that hold a group's rows.

    Each group's columns become lists, which its copies share. The copies are then unpacked in order, so that
    Polars can finish each group, and free its rows, as soon as the next one starts.
    """
    groups = []
    for attribute, columns in {OVERALL: [], **attributes}.items():
        lists = [pl.col(name).implode() for name in stack.columns]
        groups.append(grouped(table, list(map(pl.col, by)), attribute, columns, lists))
    # The labels are repeated on every row, so they are stored as codes.
    labels = pl.Schema(
        {"_attribute": pl.Enum([OVERALL, *attributes]), "_group": pl.Categorical(pl.Categories.random())}
    )
    shared = pl.concat(groups).rename({name[1:]: name for name in labels}).cast(labels).cache()
    copies = pl.concat(shared.select(*by, *labels, PLACE, *stack.shared, **values) for values in stack.values)
    if stack.points is not None:
        # A cross join would copy the lists.
        copies = copies.cache()
        dtype = stack.points.dtype
        copies = pl.concat(copies.with_columns(pl.lit(point, dtype).alias(POINT)) for point in stack.points)

    # Each batch has a fixed cost, so small groups are packed into one.
    batch = pl.col(COMPLETE).list.len().cast(pl.UInt64).cum_sum() // _BATCH_ROWS
    copies = copies.with_columns(_batch=batch).set_sorted("_batch")
    copies = copies.group_by("_batch", maintain_order=True).agg(pl.all()).drop("_batch").explode(cs.all())

    rows = copies.with_row_index("_copy").explode(*stack.shared, *stack.sources[0], empty_as_null=False)
    return (
        stack.prepare(rows)
        .set_sorted("_copy")
        .group_by("_copy")
        .agg(pl.col(*by, *labels, PLACE, *stack.keys).first(), **stack.aggregates)
        .drop("_copy")
        .cast(dict.fromkeys(labels, pl.String))
        .rename({name: name[1:] for name in labels})
    )


def grouped(
    frame: pl.LazyFrame,
    by: Sequence[pl.Expr],
    attribute: str,
    columns: Sequence[Column],
    aggregates: Sequence[pl.Expr],
) -> pl.LazyFrame:
    """Aggregate the groups of one attribute, and label them."""
    parts = {f"_part{index}": column for index, column in enumerate(columns)}
    result = frames.aggregate(frame, [*by, *(c.expr.alias(name) for name, c in parts.items())], aggregates)
    texts = [text(pl.col(name), column.dtype) for name, column in parts.items()]
    labels = {"attribute": pl.lit(attribute), "group": checked_label(columns, texts)}
    return result.with_columns(_place(parts), **labels).drop(parts)
