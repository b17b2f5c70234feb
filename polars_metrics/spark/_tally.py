"""`pm.tally` in Spark's own functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import cast

import polars as pl
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sf
from pyspark.sql.types import LongType, StructField, StructType

from polars_metrics import _tally as tallies
from polars_metrics._inputs import columns, frames
from polars_metrics._inputs.columns import Frequency, IntoColumn
from polars_metrics._inputs.frames import Names
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._kernels import rounding
from polars_metrics._kernels.rounding import Rounding
from polars_metrics.spark._columns import (
    names_of,
    readable,
    refuse_case_clashes,
    schema_of,
    uncollated,
    vector_advice,
)


def tally(
    spark_frame: DataFrame,
    pred: Names,
    keep: str | Column | Sequence[str | Column],
    *,
    digits: int | None = 3,
    weight: Frequency | None = None,
) -> DataFrame:
    """The rows of `pm.tally`, bit for bit, as a lazy Spark DataFrame.

    It is made of Spark's own functions. No Python runs on the executors, which do not need this package, and
    no group has to fit on one of them. Collect the result, and give it to any metric, report or chart.
    Rounding that would change an answer fails the job.

    Parameters
    ----------
    spark_frame
        One row for each prediction, or tallies to merge.
    pred
        One numeric column or several. Floats are rounded to the grid of `pm.tally`.
    keep
        Column names or Spark columns to keep exactly, such as the truth, the date and the subgroups.
    digits
        The grid's significant digits, from 1 to 5. With None, nothing is rounded.
    weight
        A `pm.frequency` of a column's name, for counted rows that are no tally.

    Examples
    --------
    With a Spark session::

        from polars_metrics.spark import tally

        counted = pl.DataFrame(tally(spark.read.parquet("predictions"), "p", "y").toArrow())
        counted.select(pm.col("p").metrics.auc("y", ci=0.95))
    """
    names = names_of(spark_frame, "pm.tally")
    digits, count = tallies.checked_digits(digits), _count_name(tallies.count_of(weight, names), names)
    # Spark parses dots and backticks in column names and ignores their case, so it only sees plain stand-ins.
    inputs = frames.private_names(names, "in")
    computed, kept, sources = _kept(spark_frame, keep, inputs)
    schema = schema_of(spark_frame)
    with vector_advice(spark_frame):
        scores = tallies.checked_scores(pred, kept, schema)
    readable(spark_frame, scores)
    refuse_case_clashes(spark_frame, [*kept, *scores, COUNT])

    counts = sf.lit(1).cast("bigint")
    if count is not None:
        counts = _checked(sf.col(inputs[count]), count, readable(spark_frame, [count])[count])
    keys = frames.private_names([*kept, *scores], "key")
    sources += [inputs[name] for name in scores]
    rows = computed.select(*sources, counts).toDF(*keys.values(), rounding.COUNT)
    dtypes = dict(zip(keys, schema_of(rows).dtypes(), strict=False))
    plan = tallies.rounding_of(keys, dtypes, scores, digits)
    # `keep` is kept exactly, so text is compared by its bytes, and gets its collation back at the end.
    kinds = rows.schema
    sql = _Spark(rows.to(cast(StructType, uncollated(kinds))))
    total = sf.col(rounding.COUNT)
    plan.count(sql, {rounding.COUNT: total}, counted=count is not None)

    rows, valid = sql.rows, sf.when(total > 2**63 - 1, sf.raise_error(tallies.TOO_MANY))
    if plan.floats:
        # The checks and the result share one pass over the source only if they need the same sums of it.
        # This condition reads them all, and holds for every row.
        sums = (sf.col(name).cast("double") for name in rows.columns if name not in plan.names)
        rows = rows.where((total > 0) & sf.greatest(*sums).isNotNull())
        # A broadcast would time out on a large table, and Spark Connect refuses a subquery this deep.
        rows = rows.crossJoin(_fault(rows, plan).hint("shuffle_replicate_nl"))
        valid = valid.when(sf.col("fault").isNotNull(), sf.raise_error(sf.col("fault")))
    rows = rows.where(valid.otherwise(total > 0))
    result = rows.select(*plan.names, total.cast("bigint").alias(COUNT))
    return result.to(StructType([*kinds.fields[:-1], StructField(COUNT, LongType())])).toDF(*keys, COUNT)


def _fault(counted: DataFrame, plan: Rounding) -> DataFrame:
    """One row, whose `fault` is the error message about the rounding, or null."""
    faults = []
    for group in plan.groupings():
        sql = _Spark(counted)
        if (fault := plan.fault(sql, group)) is not None:
            faults.append(sql.rows.groupBy(group).agg(fault.alias("fault")).select("fault"))
    return reduce(lambda some, more: some.union(more), faults).agg(sf.min("fault").alias("fault"))


def _count_name(count: IntoColumn | None, names: Sequence[str]) -> str | None:
    if isinstance(count, pl.Expr):
        if not count.meta.is_column():
            raise TypeError(
                "`weight`: Spark cannot evaluate a Polars expression. Add the counts with withColumn, and "
                "give pm.frequency their name."
            )
        count = count.meta.output_name()
    return None if count is None else frames.column_names("weight", count, names)[0]


def _kept(
    spark_frame: DataFrame, keep: object, inputs: Mapping[str, str]
) -> tuple[DataFrame, list[str], list[str]]:
    """Rename the frame's columns to stand-ins, and add the Spark expressions in `keep`.

    Returns that frame, the names of the `keep` columns, and their stand-ins.
    """
    added: dict[str, Column] = {}
    names, sources = [], []
    for value in tallies.listed(keep):
        columns.refuse_frequency("keep", value)
        if isinstance(value, str):
            names += frames.column_names("keep", value, inputs)
            sources.append(inputs[value])
        elif isinstance(value, Column) and len(outputs := spark_frame.select(value).columns) == 1:
            names += outputs
            sources.append(f"kept{len(added)}")
            added[sources[-1]] = value
        else:
            raise TypeError(
                "`keep` takes column names and single Spark columns, such as sf.to_date('at').alias('day'), "
                f"not this {type(value).__name__}."
            )
    return spark_frame.select("*", *added.values()).toDF(*inputs.values(), *added), names, sources


def _checked(counts: Column, name: str, dtype: pl.DataType) -> Column:
    """The counts as decimals, whose sums cannot wrap around. The job fails on one that is not valid."""
    refusal = sf.raise_error(tallies.bad_count(name, dtype))
    whole = counts.try_cast("bigint")
    return sf.when((whole >= 0) & (whole == counts), whole).otherwise(refusal).cast("decimal(19,0)")


class _Spark:
    """The `rounding.Query` of Spark."""

    abs, exp, log10, round = map(staticmethod, (sf.abs, sf.exp, sf.log10, sf.rint))
    column, sum = staticmethod(sf.col), staticmethod(sf.sum)

    def __init__(self, rows: DataFrame) -> None:
        self.rows, self._steps = rows, 0

    def let(self, value: Column) -> Column:
        self._steps += 1
        self.rows = self.rows.withColumn(f"step{self._steps}", value)
        return sf.col(f"step{self._steps}")

    def where(self, condition: Column, then: Column, otherwise: Column) -> Column:
        return sf.when(condition, then).otherwise(otherwise)

    def floor(self, value: Column) -> Column:
        return sf.rint(value - 0.5)

    def to_float(self, value: Column, bits: int) -> Column:
        return value.cast("float" if bits == 32 else "double")

    def to_text(self, *parts: Column | str) -> Column:
        texts = (sf.lit(part) if isinstance(part, str) else part.cast("int").cast("string") for part in parts)
        return sf.concat(*texts)

    def decimal(self, text: Column, places: Column) -> Column:
        return sf.concat(sf.lit("0."), sf.right(text, places.cast("int")))

    def coins(self, score: Column) -> list[Column]:
        hashed = self.let(sf.xxhash64(score))
        return [sf.bit_get(hashed, sf.lit(coin)) for coin in range(rounding.COINS)]

    def sum_by(self, keys: Mapping[str, Column], values: Mapping[str, Column]) -> None:
        # Spark itself stores -0.0 as 0.0 in a key, and every NaN alike.
        rows = self.rows.select([value.alias(name) for name, value in {**keys, **values}.items()])
        self.rows = rows.groupBy(*keys).agg(*(sf.sum(name).alias(name) for name in values))

    def sum_over(self, value: Column, keys: Sequence[str]) -> Column:
        return sf.sum(value).over(Window.partitionBy(*keys))

    def first_text(self, cases: Sequence[tuple[Column, str]]) -> Column:
        return sf.coalesce(*(sf.when(condition, text) for condition, text in cases))
