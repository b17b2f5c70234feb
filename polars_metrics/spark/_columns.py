"""The columns of a Spark DataFrame, and how their types translate to Arrow and Polars and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructField, StructType, TimestampType

from polars_metrics._inputs import frames

if TYPE_CHECKING:
    from polars.datatypes import DataTypeClass

    PolarsDataType = pl.DataType | DataTypeClass


def names_of(spark_frame: DataFrame, in_polars: str) -> list[str]:
    """The frame's column names, which must be distinct. `in_polars` is the advice for a Polars frame."""
    if not isinstance(spark_frame, DataFrame):
        kind = f"{type(spark_frame).__module__}.{type(spark_frame).__name__}"
        raise TypeError(f"Expected a Spark DataFrame, not {kind}. For Polars, use {in_polars}.")
    return frames.column_names("spark_frame", spark_frame.columns, spark_frame.columns)


def refuse_case_clashes(spark_frame: DataFrame, outputs: Iterable[str]) -> None:
    """Spark cannot select or write columns whose names differ only in case, so a result gets no such pair.

    A user whose own frame has one, or whose session tells them apart, is not stopped.
    """
    own, seen = spark_frame.columns, dict[str, str]()
    if len({name.lower() for name in own}) < len(own) or is_on(spark_frame, "spark.sql.caseSensitive"):
        return
    for name in outputs:
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise ValueError(
                f"The result would have the columns {other!r} and {name!r}, which Spark cannot tell apart. "
                f"Rename {other!r} first."
            )


def is_on(spark_frame: DataFrame, setting: str) -> bool:
    return str(spark_frame.sparkSession.conf.get(setting, "false")).lower() == "true"


def schema_of(spark_frame: DataFrame) -> pl.Schema:
    """The columns as Polars sees them, with Null for those that it cannot read."""
    return pl.Schema({field.name: _polars_dtype(field.dataType) or pl.Null() for field in spark_frame.schema})


def readable(spark_frame: DataFrame, names: Sequence[str]) -> pl.Schema:
    """These columns as Polars sees them. One that it cannot read is an error."""
    schema = pl.Schema()
    for name in names:
        kind = spark_frame.schema[name].dataType
        if (dtype := _polars_dtype(kind)) is None:
            raise TypeError(
                f"The column {name!r} is of type {kind.simpleString()}, which Polars cannot read. "
                "Cast or drop it first."
            )
        schema[name] = dtype
    return schema


@contextmanager
def vector_advice(spark_frame: DataFrame) -> Iterator[None]:
    """Replace an error about an MLlib vector, which Polars sees as a Struct, with one that names the cure."""
    try:
        yield
    except (TypeError, pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError) as error:
        # Our errors name the column. Those of Polars show the expression that failed, after the whole plan.
        ours = isinstance(error, TypeError)
        text = str(error) if ours else str(error).partition("in the following expression")[2]
        for name, kind in spark_frame.dtypes:
            if kind == "vector" and (f"column {name!r}" if ours else f'col("{name}")') in text:
                raise TypeError(
                    f"The column {name!r} is an MLlib vector. Convert it in Spark first, with "
                    f"pyspark.ml.functions.vector_to_array: vector_to_array({name!r})[1] is the probability "
                    "of class 1, and a method that takes `classes=` reads the whole array."
                ) from error
        raise


def arrow_type(dtype: DataType, large: bool = False) -> pa.DataType:
    """The Arrow type that Spark uses for one of its own. `large` is for text and bytes with 64-bit offsets.

    PySpark's releases differ in how `to_arrow_type` takes a time zone, so it is never given a timestamp.
    """
    if isinstance(dtype, TimestampType):
        return pa.timestamp("us", "UTC")
    if isinstance(dtype, ArrayType):
        return pa.list_(pa.field("element", arrow_type(dtype.elementType, large), dtype.containsNull))
    if isinstance(dtype, MapType):
        value = pa.field("value", arrow_type(dtype.valueType, large), dtype.valueContainsNull)
        return pa.map_(arrow_type(dtype.keyType, large), value)
    if isinstance(dtype, StructType):
        if len(set(dtype.names)) < len(dtype.names):
            raise TypeError(f"The type {dtype.simpleString()} repeats a field name.")
        return pa.struct([pa.field(f.name, arrow_type(f.dataType, large), f.nullable) for f in dtype])
    return to_arrow_type(dtype, prefers_large_types=large)


def uncollated(dtype: DataType) -> DataType:
    """The same type, with all the text in it compared by its bytes."""
    if isinstance(dtype, ArrayType):
        return ArrayType(uncollated(dtype.elementType), dtype.containsNull)
    if isinstance(dtype, StructType):
        return StructType([StructField(f.name, uncollated(f.dataType), f.nullable) for f in dtype])
    return StringType() if isinstance(dtype, StringType) else dtype


def portable(dtype: PolarsDataType) -> PolarsDataType:
    """The nearest dtype that Spark has. A value that does not fit it is an error."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: portable(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(portable(dtype.inner))
    if dtype.is_unsigned_integer() or dtype == pl.Int128:
        return pl.Int64
    if dtype in (pl.Categorical, pl.Enum):
        return pl.String
    return pl.Float32 if dtype == pl.Float16 else dtype


def _polars_dtype(dtype: DataType) -> pl.DataType | None:
    """None for a type, such as an interval of months, that cannot pass through Arrow to Polars."""
    try:
        return pl.Series(pa.nulls(0, arrow_type(dtype))).dtype
    except TypeError:
        return None
