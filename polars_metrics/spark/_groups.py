"""Run Polars expressions and reports on each group of a Spark DataFrame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import cast

import polars as pl
import polars.selectors as cs
import pyarrow as pa  # type: ignore[import-untyped]
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.pandas.types import from_arrow_schema

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs import frames
from polars_metrics._inputs.columns import named
from polars_metrics._inputs.frames import Names
from polars_metrics.spark._columns import (
    arrow_type,
    is_on,
    names_of,
    portable,
    readable,
    refuse_case_clashes,
    schema_of,
    vector_advice,
)


@plain_errors()
def evaluate(
    spark_frame: DataFrame, *exprs: pl.Expr | Sequence[pl.Expr], by: Names | None = None
) -> DataFrame:
    """Run `group_by(by).agg(exprs)` on a Spark DataFrame, with Polars evaluating each group.

    Only the columns that the expressions read are sent to the executors, which need this package installed.
    **One group must fit in the memory of one Python worker;** `tally` has no such limit. The result is a lazy
    Spark DataFrame with one row for each group. A wrong dtype raises here, and an invalid value when Spark
    runs the job.

    Parameters
    ----------
    spark_frame
        One row for each prediction.
    *exprs
        Metrics, or any other Polars aggregations. They see a group's rows in no fixed order, and timestamps
        in UTC. Spark has no unsigned integers, so such results become `bigint`.
    by
        One column name or several. Null keys form a group. With None, the whole frame is one group.

    Examples
    --------
    With a Spark session::

        from polars_metrics.spark import evaluate

        pred, scored = pm.col("pred").metrics, spark.read.parquet("predictions")
        evaluate(scored, pred.auc("y"), pred.brier("y"), by=["model", "fold"]).show()
    """
    keys = _keys(spark_frame, by, "group_by(by).agg(exprs)")
    schema, aggregates = schema_of(spark_frame), _expressions(exprs)

    def aggregate(rows: pl.DataFrame) -> pl.LazyFrame:
        return frames.aggregate(frames.widen(rows, schema), [*map(named, keys)], aggregates)

    with vector_advice(spark_frame):
        planned = aggregate(pl.DataFrame(schema=schema)).collect_schema()
        needed = readable(spark_frame, frames.needed_columns(schema, aggregates, keys))
    return _on_groups(spark_frame, keys, needed, planned, lambda rows: frames.collect(aggregate(rows)))


@plain_errors()
def apply(
    spark_frame: DataFrame,
    function: Callable[[pl.LazyFrame], pl.LazyFrame | pl.DataFrame],
    *,
    by: Names | None = None,
) -> DataFrame:
    """Run a function from a LazyFrame to a LazyFrame, such as a report, on each group of a Spark DataFrame.

    The result is a lazy Spark DataFrame with the columns `by`, and then the function's. Every column is sent
    to the executors, so select those that the function needs first. **One group must fit in the memory
    of one Python worker;** `tally` has no such limit.

    Parameters
    ----------
    spark_frame
        One row for each prediction.
    function
        It gets a group's rows, with the `by` columns, and may return any number of rows. It is first called
        here with no rows, and must give the same columns and dtypes then as for every group.
    by
        One column name or several. Null keys form a group. With None, the whole frame is one group.

    Examples
    --------
    With a Spark session::

        from polars_metrics.spark import apply

        scored = spark.read.parquet("predictions").select("site", "sex", "y", "old", "new")
        report = lambda rows: pm.classification_report(rows, ["old", "new"], "y", subgroups="sex", ci=0.95)
        apply(scored, report, by="site").show()
    """
    keys = _keys(spark_frame, by, "the function's own `by`")
    if not callable(function):
        raise TypeError(
            f"`function` takes a function from a LazyFrame to a LazyFrame, not {type(function).__name__}. "
            "For expressions, use polars_metrics.spark.evaluate."
        )
    schema = readable(spark_frame, spark_frame.columns)

    def plan(rows: pl.DataFrame) -> pl.LazyFrame:
        result = function(rows.lazy())
        if not isinstance(result, pl.LazyFrame | pl.DataFrame):
            raise TypeError(f"`function` must return a Polars LazyFrame, not {type(result).__name__}.")
        return result.lazy()

    with vector_advice(spark_frame):
        returned = plan(pl.DataFrame(schema=schema)).collect_schema()
    # The function may pass a `by` column through. If it gives a column of that name even when its input has
    # none, that column is a different one, and the two clash.
    for name in (name for name in keys if name in returned):
        made: Sequence[str] = []
        with suppress(pl.exceptions.PolarsError, ValueError, KeyError):
            made = plan(pl.DataFrame(schema=schema).drop(cs.by_name(name))).collect_schema().names()
        frames.refuse_clashes([name], made)

    def run(rows: pl.DataFrame) -> pl.DataFrame:
        result = frames.collect(plan(rows))
        if result.schema != returned:
            raise TypeError(
                f"`function` gave {dict(result.schema)} for a group, but {dict(returned)} for no rows. "
                "Select and cast its columns, so that they do not depend on the data."
            )
        labels = [rows[name].new_from_index(0, result.height) for name in keys]
        changed = (key.name for key in labels if key.name in returned and not key.equals(result[key.name]))
        frames.refuse_clashes(changed, returned)
        return pl.DataFrame([*labels, *(column for column in result if column.name not in keys)])

    planned = {name: schema[name] if name in keys else returned[name] for name in (*keys, *returned)}
    return _on_groups(spark_frame, keys, schema, pl.Schema(planned), run)


def _keys(spark_frame: DataFrame, by: Names | None, in_polars: str) -> list[str]:
    names = names_of(spark_frame, in_polars)
    keys = frames.column_names("by", by, names)
    if by is not None and not keys:
        raise ValueError(f"`by` names no column. Choose from {names}, or give None for the whole frame.")
    return keys


def _on_groups(
    spark_frame: DataFrame,
    keys: Sequence[str],
    needed: pl.Schema,
    planned: pl.Schema,
    run: Callable[[pl.DataFrame], pl.DataFrame],
) -> DataFrame:
    """Have the executors call `run` on the `needed` columns of each group. It gives the `planned` columns."""
    refuse_case_clashes(spark_frame, planned)
    # Spark parses dots and backticks in column names and ignores their case, so it only sees plain stand-ins.
    inputs, outputs = frames.private_names(spark_frame.columns, "in"), frames.private_names(planned, "out")
    written = pl.Schema({outputs[name]: portable(dtype) for name, dtype in planned.items()})
    result = from_arrow_schema(pl.DataFrame(schema=written).to_arrow().schema, prefer_timestamp_ntz=True)
    returned = pa.schema(arrow_type(result, is_on(spark_frame, "spark.sql.execution.arrow.useLargeVarTypes")))
    # Timestamps arrive labelled with the session's time zone, which Polars may not know, so they are cast.
    read = pl.DataFrame(schema=needed).to_arrow().schema

    def run_group(table: pa.Table) -> pa.Table:
        table = table if keys else table.filter(table["real"]).drop_columns("real")
        rows = pl.DataFrame(table.rename_columns(read.names).cast(read))
        # Under a collation, one Spark group can hold several spellings of its key. Give all its rows the
        # spelling that sorts first, or Polars would split the group again.
        rows = rows.with_columns(named(name).unique().sort().first() for name in keys)
        return run(rows).rename(outputs).cast(written).to_arrow().cast(returned)

    sent = spark_frame.toDF(*inputs.values()).select([inputs[name] for name in needed])
    if not keys:
        # Spark makes no group of an empty frame, where Polars' `select` still gives a row. A dummy row, which
        # `run_group` drops, makes sure that the group exists.
        dummy = spark_frame.sparkSession.range(1).select(sf.lit(False).alias("real"))
        sent = sent.withColumn("real", sf.lit(True)).unionByName(dummy, allowMissingColumns=True)
    return sent.groupBy([inputs[name] for name in keys]).applyInArrow(run_group, result).toDF(*planned)


def _expressions(given: Iterable[object]) -> list[pl.Expr]:
    exprs = [expr for item in given for expr in (item if isinstance(item, list | tuple) else [item])]
    if not exprs or not all(isinstance(expr, pl.Expr) for expr in exprs):
        raise TypeError("`exprs` takes one or more Polars expressions, such as pm.col('p').metrics.auc('y').")
    return cast(list[pl.Expr], exprs)
