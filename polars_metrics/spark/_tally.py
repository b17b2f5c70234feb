"""`pm.tally` in Spark's own functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StringType

from polars_metrics import _tally as tallies
from polars_metrics._inputs import columns, frames
from polars_metrics._inputs.columns import Frequency, IntoColumn
from polars_metrics._inputs.frames import Names
from polars_metrics._inputs.weights import read_counts
from polars_metrics._kernels import grid
from polars_metrics._tally import COUNT
from polars_metrics.spark._columns import names_of, readable, schema_of, vector_advice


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
    no group has to fit on one of them. Collect the result, and give it to any metric, report or chart with
    `weight=pm.frequency("n")`.

    Parameters
    ----------
    spark_frame
        One row for each prediction, or counted rows if `weight` is given.
    pred
        One numeric column or several. Floats are rounded to the grid of `pm.tally`.
    keep
        Column names or Spark columns to keep exactly, such as the truth, the date and the subgroups.
    digits
        The grid's significant digits, from 1 to 5. With None, nothing is rounded.
    weight
        `pm.frequency("n")`, with a column's name, when `spark_frame` is itself made of tallies.

    Examples
    --------
    With a Spark session::

        from polars_metrics.spark import tally

        counted = pl.DataFrame(tally(spark.read.parquet("predictions"), "p", "y").toArrow())
        counted.select(pm.col("p").metrics.auc("y", weight=pm.frequency("n"), ci=0.95))
    """
    names = names_of(spark_frame, "pm.tally")
    digits, count = tallies.checked_digits(digits), _count_name(tallies.count_of(weight), names)
    # Spark parses dots and backticks in column names and ignores their case, so it only sees plain stand-ins.
    inputs = frames.private_names(names, "in")
    computed, kept, sources = _kept(spark_frame, keep, inputs)
    schema = schema_of(spark_frame)
    with vector_advice(spark_frame):
        scores = tallies.checked_scores(pred, kept, schema)
    readable(spark_frame, scores)

    counts = sf.lit(1).cast("bigint")
    if count is not None:
        counts = _checked(sf.col(inputs[count]), count, readable(spark_frame, [count])[count])
    keys = frames.private_names([*kept, *scores], "key")
    sources += [inputs[name] for name in scores]
    rows = computed.select(*sources, counts).toDF(*keys.values(), COUNT)
    # `keep` is kept exactly, so text is compared by its bytes, and gets its collation back at the end.
    texts = {f.name: f.dataType for f in rows.schema if isinstance(f.dataType, StringType)}
    rows = rows.withColumns({name: sf.collate(name, "UTF8_BINARY") for name in texts})

    floats = {keys[name]: bits for name, bits in tallies.float_widths(schema, scores).items()}
    if digits is None or not floats:
        rows = _counted(rows)
    else:
        rows = _counted(_moved(rows, grid.thinned, floats, digits))
        rows = _counted(_moved(rows, grid.rounded, floats, digits))
    rows = rows.withColumns({name: sf.collate(name, dtype.collation) for name, dtype in texts.items()})
    total = sf.when(rows[COUNT] > 2**63 - 1, sf.raise_error(tallies.TOO_MANY)).otherwise(rows[COUNT])
    return rows.where(rows[COUNT] > 0).select(*keys.values(), total.cast("bigint")).toDF(*keys, COUNT)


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
    # The Polars reader checks the dtype, and gives its message for a bad count when it is shown a null.
    _, fault = read_counts("tally", columns.Column("weight", pl.lit(None, dtype).alias(name), dtype))
    refusal = sf.raise_error(f"tally: {pl.select(fault).item()}")
    whole = counts.try_cast("bigint")
    return sf.when((whole >= 0) & (whole == counts), whole).otherwise(refusal).cast("decimal(19,0)")


def _counted(rows: DataFrame) -> DataFrame:
    """Sum the counts of each distinct row. Spark itself stores -0.0 as 0.0 in a key, and every NaN alike."""
    keys = [name for name in rows.columns if name != COUNT]
    return rows.groupBy(keys).agg(sf.sum(COUNT).alias(COUNT))


def _moved(rows: DataFrame, step: Callable[..., Column], floats: Mapping[str, int], digits: int) -> DataFrame:
    """Replace each of the `floats` with the result of a step of the grid."""
    sql = _Spark(rows)
    moved = {name: step(sql, sf.col(name), bits, digits) for name, bits in floats.items()}
    return sql.rows.withColumns(moved).select(rows.columns)


class _Spark:
    """The `grid.Dialect` of Spark."""

    abs, exp, log10, round = map(staticmethod, (sf.abs, sf.exp, sf.log10, sf.rint))

    def __init__(self, rows: DataFrame) -> None:
        self.rows, self._steps = rows, 0

    def let(self, value: Column) -> Column:
        self._steps += 1
        self.rows = self.rows.withColumn(f"step{self._steps}", value)
        return sf.col(f"step{self._steps}")

    def where(self, condition: Column, then: Column, otherwise: Column) -> Column:
        return sf.when(condition, then).otherwise(otherwise)

    def to_float(self, value: Column, bits: int) -> Column:
        return value.cast("float" if bits == 32 else "double")

    def to_text(self, *parts: Column | str) -> Column:
        texts = (sf.lit(part) if isinstance(part, str) else part.cast("int").cast("string") for part in parts)
        return sf.concat(*texts)

    def decimal(self, text: Column, places: Column) -> Column:
        return sf.concat(sf.lit("0."), sf.right(text, places.cast("int")))
