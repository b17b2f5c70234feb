"""Users' own scores and metrics, which get their intervals and tests from the same driver.

A user's function is called when the method is called, and not when the query runs. So a later change to a
variable that the function reads has no effect.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from polars_metrics._core.binding import field, record, within
from polars_metrics._core.totals import Total
from polars_metrics._inference.counts import CELLS, NUMERIC_ROUGHNESS, OfCells, OfCounts, numerically
from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.columns import Column, is_row_wise
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.rows import Rows
from polars_metrics._metrics.threshold import share_of

Bounds = tuple[float, float]

_USUAL_SHARES = [(0.31, 0.13, 0.19, 0.37), (0.07, 0.17, 0.03, 0.73), (0.53, 0.11, 0.07, 0.29)]


def _called(option: str, function: Callable[..., pl.Expr], example: str, *inputs: pl.Expr) -> pl.Expr:
    result = function(*inputs) if callable(function) else function
    if not callable(function) or not isinstance(result, pl.Expr):
        raise OptionError(f"`{option}` must be a function that returns a Polars expression, as in {example}.")
    return result


def _other_columns(option: str, trial: pl.Expr, given: Iterable[str], cure: str) -> set[str]:
    """Check that a user's expression is element-wise, and return the columns it reads besides the `given`."""
    if not (is_row_wise(trial) or trial.meta.is_literal()):
        raise OptionError(
            f"`{option}` must be element-wise, with no aggregation, window or sort, and made of Polars' own "
            f"methods, such as .abs(), not of NumPy's or Python's. {cure}"
        )
    return set(trial.meta.root_names()).difference(given)


def _loss(function: Callable[[pl.Expr, pl.Expr], pl.Expr], pred: pl.Expr, y: pl.Expr) -> pl.Expr:
    return _called("loss", function, "lambda pred, y: (pred - y).abs()", pred, y)


def columns_of_loss(function: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> list[str]:
    """The columns that a loss reads by name, besides the prediction and the truth that it is given."""
    given = ("the prediction", "the truth")
    cure = "Give one row's loss; the mean is taken for you."
    return sorted(_other_columns("loss", _loss(function, *map(pl.col, given)), given, cure))


def mean(rows: Rows, bounds: Bounds | None) -> Estimator:
    column, value = rows.columns["prediction"], rows.number("prediction")
    if bounds is not None:
        _refuse_outside(rows, value, "a value", column.rounded(bounds), bounds)
    if all(model.dtype == pl.Boolean for model in rows.models):
        return replace(share_of(rows, column.expr), bounds=(0, 1), shape="wilson")
    return _mean_within(value, bounds)


def _refuse_outside(rows: Rows, value: pl.Expr, noun: str, ends: Sequence[float], bounds: Bounds) -> None:
    fault = f"{noun} outside `bounds={bounds}`"
    rows.refuse(
        "prediction", ~value.is_between(ends[0], ends[1]), fault, "Widen `bounds`, or clip the values."
    )


def _mean_within(value: pl.Expr, bounds: Bounds | None) -> Estimator:
    if bounds is None:
        return OfMeans(value)
    # Every value has been checked, so only rounding can take the mean outside.
    return OfMeans(
        value, lambda mean: Total(mean.expr.clip(*bounds), mean.slopes), bounds=bounds, shape="transformed"
    )


def loss_of(function: Callable[[pl.Expr, pl.Expr], pl.Expr], bounds: Bounds | None) -> Statistic:
    reads_more = bool(columns_of_loss(function))
    read = pl.field if reads_more else field
    loss = _loss(function, read("pred"), read("y")).cast(pl.Float64)
    return partial(_mean_loss, loss=loss, reads_more=reads_more, bounds=bounds)


def _fields(column: Column) -> dict[str, Column]:
    fields = column.dtype.fields if isinstance(column.dtype, pl.Struct) else []
    return {
        each.name: Column(column.role, column.expr.struct[index], pl.Schema({"": each.dtype})[""])
        for index, each in enumerate(fields)
    }


def has_every_field(column: Column) -> list[pl.Expr]:
    """The conditions for keeping a row of a Struct prediction: no field is null. Other dtypes have none."""
    return [part.complete for part in _fields(column).values()]


def _prediction(rows: Rows) -> pl.Expr:
    """A number, or a List, Array or Struct of them, with its numbers finite and as Float64."""
    column = rows.columns["prediction"]
    if isinstance(column.dtype, pl.Struct):
        rows.require(has_every_field)
        parts = _fields(column)
        for part in (part for part in parts.values() if part.inner.is_float()):
            cure = "If NaN means missing, use .fill_nan(None) on that field to leave those rows out."
            rows.refuse("prediction", part.any(pl.Expr.is_nan), "NaN", cure)
            rows.refuse(
                "prediction", part.any(pl.Expr.is_infinite), "an infinite value", "Correct those rows."
            )
        dtypes = {name: pl.Float64 if part.dtype.is_numeric() else part.dtype for name, part in parts.items()}
        return column.expr.cast(pl.Struct(dtypes))
    if not column.is_list:
        return rows.number("prediction")
    values = rows.lists("numbers", None, "Cast its items to numbers.")
    rows.refuse_infinite("prediction")
    return values.list.to_array(column.dtype.size) if isinstance(column.dtype, pl.Array) else values


def _mean_loss(rows: Rows, loss: pl.Expr, reads_more: bool, bounds: Bounds | None) -> Estimator:
    pair = {"pred": _prediction(rows), "y": rows.number("y")}
    # A loss that reads other columns cannot run in `within`, which hides them. `struct.with_fields` can see
    # them, but needs element-wise inputs, so it is used only then.
    value = (
        record(pair).struct.with_fields(loss=loss).struct.field("loss")
        if reads_more
        else within(loss, **pair)
    )
    cure = "Make the `loss` function finite for every row, as with .clip(), or drop those rows."
    rows.refuse("prediction", value.is_null(), "a null loss", cure)
    rows.refuse("prediction", ~value.is_finite(), "a loss that is not finite (NaN or infinite)", cure)
    if bounds is not None:
        _refuse_outside(rows, value, "a loss", bounds, bounds)
    return _mean_within(value, bounds)


def function_of(
    function: Callable[[pl.Expr, pl.Expr, pl.Expr, pl.Expr], pl.Expr], cut: Cut, bounds: Bounds | None
) -> Statistic:
    call = partial(_called, "function", function, "lambda tp, fp, fn, tn: tp / (tp + fp + fn)")
    trial = call(*map(pl.col, CELLS))
    if other := _other_columns("function", trial, CELLS, "The cells are totals already."):
        raise OptionError(f"`function` must read only the four cells that it is given, not {sorted(other)}.")
    # The error of the numerical derivatives follows the function's typical size, even where the function is 0
    # on the data. Estimate that size from a few typical confusion matrices.
    sizes = pl.DataFrame(_USUAL_SHARES, list(CELLS), orient="row").select(trial.cast(pl.Float64).abs())
    magnitude = sizes.select(pl.first().filter(pl.first().is_finite()).median()).item() or 0
    of_cells = partial(numerically, body=call(*map(field, CELLS)))
    return partial(_from_confusion, cut=cut, function=of_cells, magnitude=magnitude, bounds=bounds)


def _from_confusion(
    rows: Rows, cut: Cut, function: OfCells, magnitude: float, bounds: Bounds | None
) -> Estimator:
    model = OfCounts(*decisions(rows, cut), function, magnitude=magnitude, roughness=NUMERIC_ROUGHNESS)
    return model if bounds is None else replace(model, bounds=bounds, shape="transformed")
