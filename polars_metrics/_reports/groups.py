"""The keys that tell a report's groups apart, and the labels and the order that come from them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import polars as pl

from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.lookalikes import lookalikes
from polars_metrics._reports.stand_ins import stand_in
from polars_metrics._results.group_labels import OVERALL, faults, group_label

ATTRIBUTE = "_attribute"
"""The position of a group's attribute. Everyone is 0."""

Attributes = Mapping[str, Sequence[Column]]


class Groups:
    """The `by` columns, `ATTRIBUTE`, and the attributes' columns as *parts*, named `_part0` and so on.

    The first columns of two attributes share a part if they have one dtype, and so do the second. The parts
    that an attribute does not use are null.
    """

    def __init__(self, by: Iterable[Column], attributes: Attributes) -> None:
        self.by_columns = {stand_in(column): replace(column, role="by") for column in by}
        self._names = [OVERALL, *attributes]
        kinds = {(index, c.dtype): None for columns in attributes.values() for index, c in enumerate(columns)}
        parts = {kind: f"_part{n}" for n, kind in enumerate(sorted(kinds, key=lambda kind: kind[0]))}
        self._empty = {part: pl.lit(None, dtype) for (_, dtype), part in parts.items()}
        self.columns = [
            {parts[index, column.dtype]: column for index, column in enumerate(columns)}
            for columns in ((), *attributes.values())
        ]
        """Each attribute's columns, by their parts."""
        self.by, self.parts = list(self.by_columns), list(self._empty)
        self.keys = [*self.by, ATTRIBUTE, *self.parts]

    def values(self, attribute: int) -> dict[str, pl.Expr]:
        """`ATTRIBUTE` and the parts, for a copy of the rows."""
        own = {part: column.expr for part, column in self.columns[attribute].items()}
        return {ATTRIBUTE: pl.lit(attribute, pl.UInt32)} | self._empty | own

    def aggregate(
        self,
        rows: pl.LazyFrame,
        attribute: int,
        aggregates: Mapping[str, pl.Expr],
        read: Callable[[Column], pl.Expr] = attrgetter("expr"),
    ) -> pl.LazyFrame:
        """The keys and the aggregates of one attribute's groups."""
        own = self.by_columns | self.columns[attribute]
        keys = [read(column).alias(name) for name, column in own.items()]
        result = frames.aggregate(rows, keys, (value.alias(name) for name, value in aggregates.items()))
        others = {name: value for name, value in self.values(attribute).items() if name not in own}
        return result.with_columns(**others).select(*self.keys, *aggregates)

    @property
    def labels(self) -> dict[str, pl.Expr]:
        """`attribute` and `group`, from the keys."""
        which = pl.col(ATTRIBUTE)
        labels = (
            pl.when(which == index).then(group_label([(pl.col(p), c.dtype) for p, c in own.items()]))
            for index, own in enumerate(self.columns)
            if own
        )
        everyone = pl.when(which == 0).then(pl.lit(OVERALL))
        return {
            "attribute": pl.lit(pl.Series(self._names)).gather(which),
            "group": pl.coalesce(everyone, *labels),
        }

    @property
    def faults(self) -> list[pl.Expr]:
        """Aggregates of the keys that give an error message, or null."""
        found = [fault for column in self.by_columns.values() for fault in lookalikes(column)]
        seen = set()
        for index, own in enumerate(self.columns):
            for part, column in own.items():
                if stand_in(column) not in seen:
                    seen.add(stand_in(column))
                    found += faults(column, pl.when(pl.col(ATTRIBUTE) == index).then(part))
        return found
