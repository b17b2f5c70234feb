"""Averages of a binary metric of scores, for each class against the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import in_range
from polars_metrics._inference.classes import of_equal_average
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, W, inner_table
from polars_metrics._inputs.labels import class_index
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

_LABEL, _COLUMN, _SHARE = field("label"), field("column"), field("share")


def against_rest(
    rows: Rows, classes: Sequence[Label], average: str, binary: Callable[[Table], Fit]
) -> Estimator:
    """Average a `binary` metric over the classes, each against the rest.

    The rows are stacked once for each class, so the plan does not grow with the number of classes. Hand and
    Till's mean over pairs of classes equals the macro average, once the rows are weighted so that every class
    has the same total weight.
    """
    width = len(classes)
    inputs = {"scores": rows.scores(width, "classes"), "label": class_index(rows, classes)}
    rows.limit(runs.MAX_CELLS // width)
    row, column = runs.cells(width)
    own = {"score": field("scores").explode(), "actual": _LABEL.gather(row) == column, "w": W.gather(row)}

    def prepared(table: Table) -> Table:
        """Add each row's `share`. Those of one class add up to the weight of that class in the average."""
        present, within = _LABEL.n_unique(), W / W.sum().over(_LABEL)
        defined = present == width if average == "macro" else present >= 2
        if average == "macro_seen":
            # A class that is predicted but never true counts as seen, and has no area.
            defined &= _LABEL.append(field("scores").list.arg_max()).n_unique() == present
        table = table.empty_unless(defined)
        share = W / W.sum() if average == "weighted" else within / present
        return table.with_columns(share=share, **({"w": within} if average == "hand_till" else {}))

    def stacked(result: Callable[[Fit], pl.Expr], numbered: bool) -> pl.Expr:
        each = binary(inner_table(numbered, **{name: field(name) for name in own}))
        # Add a dummy row in a class of its own. If every table were empty, the result would lose its dtype.
        padded = {name: value.extend_constant(None, 1) for name, value in (own | {"column": column}).items()}
        return Table.of(**padded).column(result(each).over(_COLUMN)).head(_LABEL.len() * width)

    def mean(of_own_class: pl.Expr) -> pl.Expr:
        return pl.when(_SHARE.len() > 0).then(in_range(_SHARE.dot(of_own_class), 0, 1))

    at_own_class = runs.position(pl.UInt32) * width + _LABEL

    def quick() -> pl.Expr:
        table = prepared(rows.table(**inputs))
        areas = stacked(lambda each: each.table.value(each.estimate), numbered=False)
        return table.value(mean(areas.gather(at_own_class)))

    def fit(table: Table) -> Fit:
        table = prepared(table)
        cells = stacked(Fit.by_row, numbered=True).reshape((-1, width)).arr.to_list()
        table = table.select("label", "share", "w", cells=cells)
        cell = field("cells").explode().struct.field
        # An absent class has no share, and a null influence.
        of_class = Table.of(
            label=_LABEL.append(pl.int_range(width, dtype=pl.UInt32)),
            share=_SHARE.extend_constant(0.0, width),
        )
        shares = of_class.column(_SHARE.sum().over(_LABEL).tail(width))
        moved = (cell("influence").fill_null(0) * shares.gather(column)).reshape((-1, width)).arr.sum()
        table = table.select("label", "share", "w", u=moved, area=cell("estimate").gather(at_own_class))
        u, estimate = field("u"), mean(field("area"))
        if average == "weighted":
            u += _SHARE * (field("area") - estimate)
        elif average == "hand_till":
            u -= W * field("u").sum().over(_LABEL)
        return Fit(table, estimate, u)

    support = Support(labels=(inputs["label"],))
    if average != "weighted":
        support = replace(support, each_label=inputs["label"], of_labels=of_equal_average, averaged_over=1)
    return OfRows(inputs, fit, quick, support=support, magnitude=1)
