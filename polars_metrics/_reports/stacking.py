"""Evaluate one set of expressions for many models, attributes, thresholds and times.

Planning an expression costs more than running it on thousands of rows, so a report cannot afford one for each
cell. It copies the rows instead, once for each cell, and aggregates all the copies in one group-by. Such a
set of copies is a stack. `_streamed` and `_held` build one in two ways, and neither holds it all in memory.

A source is one model's columns, at one time or class if it has several. A point is a threshold, a time or a
class.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from polars_metrics._core.binding import record
from polars_metrics._inputs import frames
from polars_metrics._reports.case_mix import CaseMix
from polars_metrics._reports.groups import ATTRIBUTE, Groups
from polars_metrics._reports.merging import Merger

SOURCE, POINT, COMPLETE = "_source", "_point", "_complete"
_BATCH_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Stack:
    """The copies of the rows on which some aggregates are evaluated."""

    groups: Groups
    attributes: Sequence[int]
    """The positions of the attributes for which the rows are copied."""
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
    mix: CaseMix | None = None
    """The factors that the aggregates read, if they are adjusted for case mix."""

    def evaluate(self, table: pl.LazyFrame) -> pl.LazyFrame:
        """For each copy of each group: the group's keys, the stack's keys and the aggregates."""
        # A cache for each stack makes it read the table once, independently of the other stacks.
        table, groups = table.cache(), self.groups
        copied = self.divides or len(self.sources) > 1 or self.points is not None
        held = self.holds or (self.mix is not None and self.merger is None)
        result = (_held if held and copied else _streamed)(table, self)
        if copied and not groups.by and 0 in self.attributes:
            # Even a frame without rows has its rows for everyone.
            every = pl.LazyFrame({ATTRIBUTE: 0, SOURCE: range(len(self.sources))}).cast(pl.UInt32)
            every = every if self.points is None else _crossed(self.points, every)
            result = result.join(every, on=[ATTRIBUTE, *self.keys], how="full", coalesce=True)
        return result.with_columns(self._constant) if self._constant else result

    def prepare(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        masked = (pl.when(mask).then(name).alias(name) for name, mask in self.masks.items())
        rows = rows.with_columns(*masked, *self._constant)
        for name in self.restored:
            if name in rows.collect_schema():
                raise ValueError(f"`metrics` reads the column {name!r}, a name that reports use. Rename it.")
        return rows.with_columns(pl.col(stand_in).alias(name) for name, stand_in in self.restored.items())

    def at_points(self, copies: pl.LazyFrame) -> pl.LazyFrame:
        """Each call builds its own join, so that Polars does not hold the result for a second reader."""
        return self.prepare(copies if self.points is None else _crossed(self.points, copies))

    def adjusted(self, rows: pl.LazyFrame, copies: pl.LazyFrame) -> pl.LazyFrame:
        """The prepared `rows` with their factors, which come from a pass over `_copies`."""
        assert self.mix is not None
        groups, mix = self.groups, self.mix
        if self.points is not None:
            copies = mix.limited(copies, [*groups.keys, SOURCE], len(self.points))
        factors = mix.factors(self.at_points(copies), [*groups.by, ATTRIBUTE, *self.keys], groups.parts)
        keys = [*groups.keys, *self.keys, *mix.keys]
        rows = rows.join(
            factors, keys, "left", nulls_equal=True, maintain_order="left", build_side="force_right"
        )
        return rows.with_columns(**mix.weights)

    @property
    def divides(self) -> bool:
        """Whether it has any groups besides everyone."""
        return any(self.attributes)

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


def _streamed(table: pl.LazyFrame, stack: Stack) -> pl.LazyFrame:
    """For metrics made of sums, and for a single copy: the rows stream through one group-by.

    It must be a single group-by. When two read the same source, Polars buffers every row that the slower one
    has not yet taken.
    """
    copies = _copies(table, stack)
    rows = stack.at_points(copies)
    rows = rows if stack.mix is None else stack.adjusted(rows, copies)
    fixed = _fixed_keys(stack)
    keys = [pl.col(key) for key in (*stack.groups.keys, *stack.keys) if key not in fixed]
    result = frames.aggregate(rows, keys, (value.alias(name) for name, value in stack.aggregates.items()))
    return result.with_columns(**fixed)


def _fixed_keys(stack: Stack) -> dict[str, pl.Expr]:
    """The keys that are the same in all the copies. It is faster not to group by them."""
    fixed = {} if stack.divides else stack.groups.values(0)
    return fixed | ({SOURCE: pl.lit(0, pl.UInt32)} if len(stack.sources) == 1 else {})


def _copies(table: pl.LazyFrame, stack: Stack) -> pl.LazyFrame:
    """The rows once for each attribute and source, and merged if they can be."""
    groups, merger = stack.groups, stack.merger
    # The merged rows of one attribute's groups, taken together, also serve for everyone.
    reused = merger is not None and stack.divides and 0 in stack.attributes
    values = list(map(groups.values, stack.attributes[reused:]))
    rows = _copied(table, [*groups.by, *stack.columns], values)
    if len(values) > 1 and len(stack.sources) > 1:
        # Each round of copying multiplies the size of Polars' batches. A join splits them up again.
        rows = _crossed(pl.Series("_one", [True]), rows)
    rows = _copied(rows, [*groups.keys, *stack.shared], stack.values)
    if merger is None:
        return rows
    fixed = _fixed_keys(stack)
    keys = [key for key in (*groups.keys, SOURCE, *(stack.mix.keys if stack.mix else ())) if key not in fixed]
    rows = merger.merge(rows, keys).with_columns(**fixed).cache()
    if not reused:
        return rows
    return pl.union([rows, rows.filter(pl.col(ATTRIBUTE) == 1).with_columns(**groups.values(0))])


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


def _held(table: pl.LazyFrame, stack: Stack) -> pl.LazyFrame:
    """For metrics that hold a group's rows.

    Each group's columns become lists, which its copies share. The copies are then unpacked in order, so that
    Polars can finish each group, and free its rows, as soon as the next one starts.
    """
    groups, lists = stack.groups, {name: pl.col(name).implode() for name in stack.columns}
    shared = pl.concat(groups.aggregate(table, attribute, lists) for attribute in stack.attributes).cache()
    copies = pl.concat(shared.select(*groups.keys, *stack.shared, **values) for values in stack.values)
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
    rows = stack.prepare(rows)
    rows = rows if stack.mix is None else stack.adjusted(rows, _copies(table, stack))
    keys = pl.col(*groups.keys, *stack.keys).first()
    return rows.set_sorted("_copy").group_by("_copy").agg(keys, **stack.aggregates)
