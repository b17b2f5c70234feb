"""The confusion matrix of any number of classes."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._inference.estimators import W
from polars_metrics._inputs.labels import class_labels
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels.slots import per_slot

MAX_CLASSES = 3_000


def confusion_matrix(rows: Rows, classes: Sequence[Label]) -> pl.Expr:
    """Each row is reduced to the number of its cell, so the plan holds the classes and not their pairs."""
    truth, guess = class_labels(rows, classes)
    width, labels = len(classes), pl.lit(pl.Series(classes, strict=False))
    columns = {"cell": truth * width + guess}
    table = rows.collect(**columns) if rows.uniform else rows.table(**columns)
    cell = pl.int_range(width**2, dtype=pl.UInt32)
    return table.select(
        actual=labels.gather(cell // width),
        predicted=labels.gather(cell % width),
        n=per_slot(field("cell"), width**2, None if rows.uniform else W).cast(rows.count_dtype),
    ).lists
