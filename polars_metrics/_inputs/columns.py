"""One input of a metric, and how users name it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from polars_metrics._core.declarations import DECLARATIONS

IntoColumn = str | pl.Expr
# The inputs that say which rows belong together.
KEYS = ("cluster", "sensitive", "strata")
# The inputs of `pm.uncensored`.
OWN_TIME, AT_HORIZON = "uncensored(own=)", "uncensored(at=)"
# A null in any other input leaves its row out. In these it is an error, cannot occur, or has a meaning.
NULL_KEEPS_ROW = ("sensitive", "cluster", "squares", "unit", "at", OWN_TIME, AT_HORIZON)


def null_keeps_row(metric: str) -> tuple[str, ...]:
    """The roles in which a null does not leave its row out of a metric."""
    return NULL_KEEPS_ROW + (DECLARATIONS[metric].keeps_nulls if metric in DECLARATIONS else ())


class Frequency:
    """What `pm.frequency` gives. It has no public attribute; the package reads it with `weight_columns`."""

    def __init__(self, columns: Mapping[str, IntoColumn]) -> None:
        self._columns = dict(columns)

    def __repr__(self) -> str:
        weight = f", weight={self._columns['weight']!r}" if "weight" in self._columns else ""
        return f"frequency({self._columns['frequency']!r}{weight})"


class Uncensored:
    """What `pm.uncensored` gives. It has no public attribute; `censoring_columns` reads it."""

    def __init__(self, columns: Mapping[str, IntoColumn]) -> None:
        self._columns = dict(columns)

    def __repr__(self) -> str:
        own, at = (self._columns[role] for role in (OWN_TIME, AT_HORIZON))
        return f"uncensored(own={_written(own)}, at={_written(at)})"


def _written(column: IntoColumn) -> str:
    """The `repr` of an expression holds its address, which would make a report's labels differ by run."""
    return repr(column) if isinstance(column, str) else str(column)


def refuse_frequency(role: str, value: object) -> None:
    if isinstance(value, Frequency):
        raise TypeError(
            f"`{role}` does not take pm.frequency. Give the counts as `weight=pm.frequency(...)`, and a "
            "column name or an expression here."
        )


def named(name: str) -> pl.Expr:
    """The column of exactly this name, which `pl.col` would expand if it looked like a pattern."""
    return cs.by_name(name).as_expr() if name.startswith(("^", "*")) else pl.col(name)


def parse(role: str, value: IntoColumn) -> pl.Expr:
    if isinstance(value, str):
        return named(value)
    if not isinstance(value, pl.Expr):
        refuse_frequency(role, value)
        cure = " For a key of several columns, give pl.struct(columns)." * (role in KEYS)
        raise TypeError(
            f"`{role}` takes a column name or a Polars expression, not {type(value).__name__}.{cure}"
        )
    return value


def is_row_wise(expr: pl.Expr) -> bool:
    """Whether an expression is known to give one value for each row, from that row alone."""
    try:
        return not expr.meta.is_scalar() and expr.meta.is_row_separable()
    except pl.exceptions.PolarsError:
        # Without a schema, Polars cannot judge selectors or Python functions.
        return False


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def is_wide(dtype: pl.DataType) -> bool:
    """Whether the dtype holds integers that Float64 cannot represent exactly."""
    return dtype in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128)


def is_number(dtype: pl.DataType) -> bool:
    """Booleans count as 0 and 1, and a column of nothing but nulls may have no dtype of its own."""
    return dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Null)


@dataclass(frozen=True, eq=False)
class Column:
    """An argument of a metric, once its dtype is known. Its `role` is the argument's name, such as "y"."""

    role: str
    expr: pl.Expr
    dtype: pl.DataType

    @property
    def name(self) -> str:
        name = self.expr.meta.output_name(raise_if_undetermined=False)
        if name in (None, "literal"):
            return next(iter(self.expr.meta.root_names()), "literal")
        return str(name)

    def __str__(self) -> str:
        subject = "the prediction" if self.role == "prediction" else f"`{self.role}`"
        return f"{subject} (column {self.name!r})"

    @property
    def is_list(self) -> bool:
        return isinstance(self.dtype, pl.List | pl.Array)

    @property
    def inner(self) -> pl.DataType:
        """The dtype of the single values: the column's own, or that of the items of its lists."""
        return self.dtype.inner if isinstance(self.dtype, pl.List | pl.Array) else self.dtype  # type: ignore[return-value]

    @property
    def fields(self) -> dict[str, Column]:
        """The fields of a Struct. Other dtypes have none."""
        fields = self.dtype.fields if isinstance(self.dtype, pl.Struct) else []
        return {
            each.name: Column(self.role, self.expr.struct[index], pl.Schema({"": each.dtype})[""])
            for index, each in enumerate(fields)
        }

    @property
    def as_list(self) -> pl.Expr:
        return self.expr.arr.to_list() if isinstance(self.dtype, pl.Array) else self.expr

    def any(self, test: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        """Whether a row's value, or any item of its list, passes a test."""
        return self.as_list.list.eval(test(pl.element())).list.sum() > 0 if self.is_list else test(self.expr)

    @property
    def complete(self) -> pl.Expr:
        present = self.expr.is_not_null()
        return present & ~self.any(pl.Expr.is_null) if self.is_list else present

    def rounded(self, values: Iterable[float]) -> list[float]:
        """Round constants as this column would store them, so that a Float32 0.7 equals the constant 0.7."""
        if self.inner.is_float() and self.inner != pl.Float64:
            return pl.Series(values, dtype=pl.Float64).cast(self.inner).cast(pl.Float64).to_list()
        return list(values)
