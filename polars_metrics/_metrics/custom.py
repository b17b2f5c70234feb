"""Users' own scores and metrics, which get their intervals and tests from the same driver.

A user's function is called when the method is called, and not when the query runs. So a later change to a
variable that the function reads has no effect.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import inf

import polars as pl

from polars_metrics._core.binding import field, record, within
from polars_metrics._core.totals import Total
from polars_metrics._inference.counts import CELLS, NUMERIC_ROUGHNESS, OfCells, OfCounts, numerically
from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.estimators import Estimator
from polars_metrics._inference.means import OfMeans
from polars_metrics._inputs.columns import Column, IntoColumn, is_row_wise
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.options import Label, OptionError
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import Labelling, Threshold, of_decisions, share_of
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.regression.errors import of_numbers

Bounds = tuple[float, float]
_USUAL_SHARES = [(0.31, 0.13, 0.19, 0.37), (0.07, 0.17, 0.03, 0.73), (0.53, 0.11, 0.07, 0.29)]


def _binding(bounds: Bounds | None) -> Bounds | None:
    """A range, or None if it has no finite end."""
    return None if bounds == (-inf, inf) else bounds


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


def _mean(rows: Rows, bounds: Bounds | None) -> Estimator:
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
    binary = value * (1 - value) == 0
    if bounds is None:
        return OfMeans(value, binary=binary)
    # Every value has been checked, so only rounding can take the mean outside.
    return OfMeans(
        value,
        lambda mean: Total(mean.expr.clip(*bounds), mean.slopes),
        bounds=bounds,
        shape="transformed",
        binary=binary,
    )


def _loss_of(function: Callable[[pl.Expr, pl.Expr], pl.Expr], bounds: Bounds | None) -> Statistic:
    reads_more = bool(columns_of_loss(function))
    read = pl.field if reads_more else field
    loss = _loss(function, read("pred"), read("y")).cast(pl.Float64)
    return partial(_mean_loss, loss=loss, reads_more=reads_more, bounds=bounds)


def has_every_field(column: Column) -> list[pl.Expr]:
    """The conditions for keeping a row of a Struct prediction: no field is null. Other dtypes have none."""
    return [part.complete for part in column.fields.values()]


def _prediction(rows: Rows) -> pl.Expr:
    """A number, or a List, Array or Struct of them, with its numbers finite and as Float64."""
    column = rows.columns["prediction"]
    if isinstance(column.dtype, pl.Struct):
        rows.require(has_every_field)
        parts = column.fields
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


def _function_of(
    function: Callable[[pl.Expr, pl.Expr, pl.Expr, pl.Expr], pl.Expr], bounds: Bounds | None
) -> Callable[..., Estimator]:
    call = partial(_called, "function", function, "lambda tp, fp, fn, tn: tp / (tp + fp + fn)")
    trial = call(*map(pl.col, CELLS))
    if other := _other_columns("function", trial, CELLS, "The cells are totals already."):
        raise OptionError(f"`function` must read only the four cells that it is given, not {sorted(other)}.")
    # The error of the numerical derivatives follows the function's typical size, even where the function is 0
    # on the data. Estimate that size from a few typical confusion matrices.
    sizes = pl.DataFrame(_USUAL_SHARES, list(CELLS), orient="row").select(trial.cast(pl.Float64).abs())
    magnitude = sizes.select(pl.first().filter(pl.first().is_finite()).median()).item() or 0
    of_cells = partial(numerically, body=call(*map(field, CELLS)))
    return partial(_from_confusion, function=of_cells, magnitude=magnitude, bounds=bounds)


def _from_confusion(
    rows: Rows, cut: Cut, function: OfCells, magnitude: float, bounds: Bounds | None
) -> Estimator:
    model = OfCounts(
        *decisions(rows, cut), function, magnitude=magnitude, roughness=NUMERIC_ROUGHNESS, step=magnitude or 1
    )
    return model if bounds is None else replace(model, bounds=bounds, shape="transformed")


class Custom(Family):
    @of_numbers("Mean", shape="normal", needs_outcome=False, second_task="classification")
    def mean(
        self,
        *,
        bounds: tuple[float, float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean of any score, with its interval and paired test.

        Call it on a column of finite numbers or Booleans, such as a benchmark's score for each question or
        the NDCG of each query. Null for an empty group. The mean of a Boolean is a proportion, so it gets the
        same standard error and Wilson interval as `accuracy`. A group that holds only the numbers 0 and 1
        gets those limits too.

        References
        ----------
        Miller E (2024). Adding error bars to evals: a statistical approach to language model evaluations.
        arXiv:2411.00640.

        Examples
        --------
        >>> df = pl.DataFrame({"right": [True] * 29 + [False]})
        >>> result = df.select(pl.col("right").metrics.mean(ci=0.95)).item()
        >>> {name: round(value, 3) for name, value in result.items()}
        {'estimate': 0.967, 'se': 0.033, 'lower': 0.833, 'upper': 0.994}
        """
        return Recipe(partial(_mean, bounds=_binding(bounds)))

    @of_numbers("Mean loss", shape="normal", second_task="classification")
    def mean_loss(
        self,
        y: IntoColumn,
        loss: Callable[[pl.Expr, pl.Expr], pl.Expr],
        *,
        bounds: tuple[float, float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean of a loss of your own, with its interval and paired test.

        `loss` gets the prediction and the truth as Float64. The prediction may also be a List, Array or
        Struct of numbers, and a null inside it leaves the row out. A null or non-finite loss is an error,
        unless its row is left out. Null for an empty group.

        Parameters
        ----------
        loss
            A function from the prediction and the truth to an element-wise expression: each row's loss.

        References
        ----------
        Gneiting T (2011). Making and evaluating point forecasts. Journal of the American Statistical
        Association 106, 746-762.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [2.0, 4.0, 5.0, 9.0], "p": [2.5, 3.0, 5.0, 7.0]})
        >>> df.select(pl.col("p").metrics.mean_loss("y", lambda p, y: (p - y).abs().clip(0, 1))).item()
        0.625
        """
        return Recipe(_loss_of(loss, _binding(bounds)), y=y)

    @of_decisions("Function of the confusion matrix", shape="normal")
    def from_confusion(
        self,
        y: Outcome,
        function: Callable[[pl.Expr, pl.Expr, pl.Expr, pl.Expr], pl.Expr],
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        bounds: tuple[float, float] | None = None,
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """A function of your own of the confusion matrix, with its interval and paired test.

        `function` gets `tp, fp, fn, tn` as shares of their total. Null for an empty group, and where the
        result is not finite. The interval needs the function to be smooth.

        Parameters
        ----------
        function
            A function from the shares `tp, fp, fn, tn` to an element-wise expression.
        bounds
            The range `(low, high)` of the function, which `ci` needs unless `versus` is given. The ends may
            be infinite. The interval stays inside the range, and is null unless the estimate is strictly
            inside.

        References
        ----------
        Woodruff RS (1971). A simple method for approximating the variance of a complicated estimate. Journal
        of the American Statistical Association 66, 411-414.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [1, 1, 1, 0, 0, 0, 0], "p": [0.9, 0.7, 0.3, 0.8, 0.6, 0.2, 0.1]})
        >>> jaccard = pl.col("p").metrics.from_confusion("y", lambda tp, fp, fn, tn: tp / (tp + fp + fn))
        >>> round(df.select(jaccard).item(), 4)
        0.4
        """
        recipe = Labelling(y, threshold, positive).recipe(_function_of(function, _binding(bounds)))
        if bounds is None:
            recipe.no_interval = (
                "an interval needs `bounds`, the range of the function, so that it stays inside. Give "
                "bounds=(0, 1) for a share, (0, float('inf')) for a ratio, or infinity at both ends."
            )
        return recipe
