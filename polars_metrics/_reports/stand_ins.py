"""The columns that a report reads, each evaluated once over the whole frame."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._inference.censoring import LACKS_COLUMN
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import Column, IntoColumn, is_row_wise, named, parse, refuse_frequency
from polars_metrics._inputs.tallied import COUNT, check_weight, with_own_counts
from polars_metrics._inputs.weights import Sampling, Weight, read_counts

Columns = IntoColumn | Sequence[IntoColumn]


class _StandIn(Column):
    @property
    def name(self) -> str:
        """The name that it was given, even if that is `literal`."""
        return self.expr.meta.output_name()


class Inputs:
    """Copies each input to a column with a private name such as `_in0`, its *stand-in*.

    The rest of the report reads only the stand-ins, so the user's column names cannot clash with ours. An
    input's `Column` is its stand-in, aliased to the user's name so that errors quote that.
    """

    def __init__(self, frame: pl.LazyFrame) -> None:
        self.schema = frame.collect_schema()
        self.frame = frame
        """The user's frame, with the inputs that depend on other rows added to it."""
        self.frequency: Column | None = None
        self._given: dict[str, pl.Expr] = {}
        self._row_wise: dict[str, pl.Expr] = {}
        self._derived: dict[str, pl.Expr] = {}
        self._known: dict[str | int, tuple[IntoColumn, Column]] = {}
        self._truth: list[Column] = []

    def read(self, role: str, value: IntoColumn) -> Column:
        """The stand-in of a column or an expression, shared by all the roles in which it is given."""
        key = value if isinstance(value, str) else id(value)
        if key not in self._known:
            # Holding the value keeps its id from being reused.
            self._known[key] = value, self.read_apart(role, value)
        if role in ("y", "time", "event"):
            self._truth.append(self._known[key][1])
        return self._known[key][1]

    def read_apart(self, role: str, value: IntoColumn) -> Column:
        """A stand-in that no other role shares."""
        expr = parse(role, value)
        if isinstance(value, str):
            name = frames.column_names(role, value, self.schema)[0]
            return self.add(expr, self.schema[name], name)
        outputs = self.outputs(expr)
        if len(outputs) != 1:
            raise ValueError(f"`{role}` takes an expression with one output, not {outputs.names()}.")
        given = Column(role, expr, outputs.dtypes()[0])
        column = self.add(expr, given.dtype, given.name)
        if not is_row_wise(expr):
            # A label such as `x > x.median()` must mean the same in every subgroup.
            self._precompute(role, column, expr)
        return column

    def sampling(self, weight: Weight | None, cluster: IntoColumn | None = None) -> Sampling[Column]:
        """The columns of a `weight=` and a `cluster=`. Counts are checked, and become Int64."""
        check_weight(weight, self.schema)
        given = Sampling.of(weight, cluster)
        return given.map(
            lambda role, value: self._counts(value) if role == "frequency" else self.read(role, value)
        )

    def _counts(self, value: IntoColumn) -> Column:
        """Read counts. They are checked here, since rows are dropped and merged before a metric sees them."""
        column = self.read_apart("weight", value)
        given = Column("frequency", self.original(column).alias(column.name), column.dtype)
        counts, fault = read_counts("report", given, each_row=True)
        self._precompute("counts", column, pl.when(holds_unless(fault)).then(counts))
        return replace(column, dtype=pl.Int64())

    def _precompute(self, role: str, column: Column, expr: pl.Expr) -> None:
        """Make an input a column of `frame`, so that it is evaluated once, on all the rows."""
        name = frames.unused_name(f"{role} from {column.name}", self.frame.collect_schema())
        self.frame = self.frame.with_columns(expr.alias(name))
        self._row_wise[stand_in(column)] = named(name)

    def selected(self, option: str, given: Any) -> list[Any]:
        """No value, one or several as a list, with a selector's names, but a tally's count, in its place."""
        if given is None or isinstance(given, Mapping):
            return frames.column_names(option, given, self.schema)  # type: ignore[arg-type]
        listed: list[Any] = []
        for value in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
            selects = isinstance(value, pl.Expr) and value.meta.is_column_selection()
            names = self.outputs(value).names() if selects else [value]
            several = selects and value.meta.has_multiple_outputs()
            listed += [name for name in names if not (several and name == COUNT)]
        return listed

    def models(self, option: str, given: Columns) -> list[str]:
        """The names of the models' columns."""
        refuse_frequency(option, given)
        names = self.selected(option, given)
        if any(isinstance(name, pl.Expr) for name in names):
            raise TypeError(
                f"`{option}` takes column names or a selector, not an expression that computes something. "
                "Make it a column first, with .with_columns."
            )
        return frames.model_names(option, names, self.schema)

    def outputs(self, expr: pl.Expr) -> pl.Schema:
        return pl.LazyFrame(schema=self.schema).select(expr).collect_schema()

    def add(self, expr: pl.Expr, dtype: pl.DataType, name: str) -> Column:
        """Make a stand-in for a row-wise expression on `frame`."""
        key = f"_in{len(self._given)}"
        self._given[key] = self._row_wise[key] = expr
        return _StandIn("", pl.col(key).alias(name), dtype)

    def derive(self, expr: pl.Expr, dtype: pl.DataType, name: str) -> Column:
        """Make a stand-in for a row-wise expression on the stand-ins that `add` gave."""
        key = f"_from{len(self._derived)}"
        self._derived[key] = expr
        return _StandIn("", pl.col(key).alias(name), dtype)

    def original(self, column: Column) -> pl.Expr:
        """An input, as a row-wise expression on `frame`."""
        return self._row_wise[stand_in(column)]

    def are_equal(self, first: Column, second: Column) -> bool:
        """Whether two inputs are one column or expression, whatever their aliases."""
        a, b = (self._given[stand_in(column)].meta.undo_aliases() for column in (first, second))
        return a.meta.eq(b)

    def reads_truth(self, column: Column) -> bool:
        """Whether an input reads all the user's columns from which some outcome is made."""
        own, *truths = (set(self._given[stand_in(each)].meta.root_names()) for each in (column, *self._truth))
        return any(truth and truth <= own for truth in truths)

    def table(self) -> pl.LazyFrame:
        """A frame of all the stand-ins. Rows with a count of 0 are dropped."""
        table = self.frame.select(**self._row_wise)
        if self.frequency is not None:
            table = table.filter(self.frequency.expr > 0)
        return table.with_columns(**self._derived)

    def training(self, frame: pl.DataFrame, columns: Iterable[Column]) -> pl.DataFrame:
        """Some of the stand-ins, for the rows of a `censoring=` frame, and its counts if it is a tally."""
        given = {key: self._given[key] for key in map(stand_in, columns)}
        try:
            return with_own_counts(frame).select(*{COUNT}.intersection(frame.columns), **given)
        except pl.exceptions.ColumnNotFoundError as error:
            raise ValueError(f"{LACKS_COLUMN} {error}") from None


def stand_in(column: Column) -> str:
    return column.expr.meta.root_names()[0]
