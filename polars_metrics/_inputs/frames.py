"""Frames and their column names, as the tables, plots and Spark adapter take them."""

from __future__ import annotations

import inspect
import traceback
import warnings
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast, overload

import polars as pl
from polars.io.plugins import register_io_source

from polars_metrics._core import brevity
from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs.columns import named


class ArrowStream(Protocol):
    """A table that Polars can convert, such as a pandas DataFrame, an Arrow table or a DuckDB result."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


if TYPE_CHECKING:
    import typing_extensions

    # By its default, a function of `Frame | ArrowStream` gives a DataFrame for another library's table.
    Frame = typing_extensions.TypeVar("Frame", pl.DataFrame, pl.LazyFrame, default=pl.DataFrame)
else:
    Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
AnyFrame = pl.DataFrame | pl.LazyFrame | ArrowStream
Names = str | Sequence[str]

_FOR_SPARK = (
    "For a Spark DataFrame, use polars_metrics.spark: `apply` runs a report on each group, and `tally` "
    "reduces the whole table to counted rows that Polars can hold."
)


def is_table(value: object) -> bool:
    """Whether it is a table in memory: a DataFrame of Polars or pandas, or any other `ArrowStream`."""
    return hasattr(value, "__arrow_c_stream__")


@overload
def native(frame: pl.LazyFrame) -> pl.LazyFrame: ...
@overload
def native(frame: ArrowStream) -> pl.DataFrame: ...
def native(frame: AnyFrame) -> pl.DataFrame | pl.LazyFrame:
    """A Polars frame as it is, and any other table as a DataFrame. A stream can be converted only once."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    kind, cure = f"{type(frame).__module__}.{type(frame).__name__}", "Build one with pl.DataFrame(...)."
    if kind.startswith("pyspark."):
        cure = _FOR_SPARK
    elif isinstance(frame, str | PathLike):
        cure = "Open files first, as in pl.scan_parquet(path)."
    elif is_table(frame):
        return pl.DataFrame(frame)
    raise TypeError(
        f"Expected a Polars DataFrame or LazyFrame, or a pandas or Arrow table, not {kind}. {cure}"
    )


def lazy(frame: AnyFrame) -> pl.LazyFrame:
    return native(frame).lazy()


@plain_errors()
def collect(query: pl.LazyFrame, *, small: bool = False) -> pl.DataFrame:
    return brevity.collect_briefly(query) if small else query.collect()


def is_small(frame: AnyFrame) -> bool:
    return isinstance(frame, pl.DataFrame) and frame.height <= brevity.MAX_ROWS


def like(frame: Frame | ArrowStream, result: pl.LazyFrame) -> Frame:
    """The result: lazy if the frame that came in was, and otherwise a DataFrame."""
    finished: Any = result if isinstance(frame, pl.LazyFrame) else collect(result, small=is_small(frame))
    return cast("Frame", finished)


def warn(message: str) -> None:
    """Give a warning that points at the user's call, however deep in this package it arises."""
    stack = traceback.walk_stack(inspect.currentframe())
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in stack)
    warnings.warn(message, stacklevel=1 + len(list(takewhile("polars_metrics".__eq__, packages))))


def column_names(option: str, names: Names | None, available: Iterable[str]) -> list[str]:
    """One name, several or none, as a list of distinct columns that exist."""
    if names is None:
        return []
    if isinstance(names, Mapping):
        raise TypeError(
            f"`{option}` takes column names, not a mapping. Give a list, and to show a column under another "
            "name, rename it first."
        )
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    choices = list(available)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"`{option}` takes column names, not {type(name).__name__}.")
        if name not in choices:
            more = f" and {len(choices) - 50:,} more" * (len(choices) > 50)
            raise ValueError(f"`{option}`: there is no column {name!r}. Choose from {choices[:50]}{more}.")
        if listed.count(name) > 1:
            raise ValueError(f"`{option}` names the column {name!r} twice. Name it once.")
    return listed


def model_names(option: str, names: Names, schema: pl.Schema) -> list[str]:
    listed = column_names(option, names, schema)
    if not listed:
        raise ValueError(f"`{option}` names no model. Choose from {schema.names()}.")
    return listed


def refuse_clashes(by: Iterable[str], outputs: Iterable[str]) -> None:
    for name in set(by).intersection(outputs):
        raise ValueError(f"The `by` column {name!r} clashes with an output column. Rename it first.")


def private_names(names: Iterable[str], stem: str = "_key") -> dict[str, str]:
    """Stand-ins for users' column names, which may look like patterns or like our own columns."""
    return {name: f"{stem}{index}" for index, name in enumerate(names)}


def restore_names(frame: pl.LazyFrame, private: dict[str, str]) -> pl.LazyFrame:
    return frame.rename({stand_in: name for name, stand_in in private.items()})


def aggregate(frame: pl.LazyFrame, keys: Sequence[pl.Expr], exprs: Iterable[pl.Expr]) -> pl.LazyFrame:
    """One row for each group; without keys, one row even for an empty frame."""
    return frame.group_by(keys).agg(exprs) if keys else frame.select(exprs)


def needed_columns(schema: pl.Schema, exprs: Sequence[pl.Expr], by: Sequence[str]) -> list[str]:
    """The columns that aggregating `exprs` reads, including those that selectors match.

    Polars works that out itself: the query runs on an empty source, which records the columns asked of it.
    """
    asked: set[str] = set(by)

    def source(columns: list[str] | None, *_: object) -> Iterator[pl.DataFrame]:
        asked.update(schema if columns is None else columns)
        return iter(())

    empty = register_io_source(source, schema=schema)
    aggregate(empty, [named(name) for name in by], exprs).head(1).collect()
    return [name for name in schema if name in asked]


def widen(frame: pl.DataFrame, schema: pl.Schema) -> pl.LazyFrame:
    """Add null columns for those of `schema` that the frame lacks, so that selectors match as in `schema`.

    Nothing reads the added columns, so Polars never builds them. Columns outside `schema` are dropped.
    """
    present = set(frame.columns)
    return frame.lazy().select(
        named(name) if name in present else pl.repeat(None, pl.len(), dtype=dtype).alias(name)
        for name, dtype in schema.items()
    )


def unused_name(name: str, taken: Container[str]) -> str:
    return unused_name(f"{name}_", taken) if name in taken else name
