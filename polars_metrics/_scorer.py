"""A metric as a plain function of arrays, for tuning loops and callbacks."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import cloudpickle  # type: ignore[import-untyped]
import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._core.declarations import DECLARATIONS
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.method import METHODS
from polars_metrics._metrics.spelling import suggestion

_SET_BY_THE_CALL = ("y", "time", "event", "weight")
_SURVIVAL = "scikit-survival's structured array of (event, time), or a pair (time, event)"


class ScoreFunction(Protocol):
    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float: ...


def score_function(name: str, /, **options: Any) -> ScoreFunction:
    """A metric as a function `(y_true, y_pred, sample_weight=None) -> float` of arrays, lists or Series.

    Give it to scikit-learn's `make_scorer`, or call it in an Optuna objective or a boosting callback. It
    pickles, and works in worker processes that have not imported this package. An undefined metric is NaN.

    For a survival metric, `y_true` is scikit-survival's structured array or a pair `(time, event)`, and so
    is any `censoring`. A two-dimensional `y_pred` holds a list for each row, such as its class probabilities.
    A metric that has no truth, such as `mean`, ignores `y_true`. NaN is an error, and None is left out.

    With `positive`, `make_scorer` passes the scores of that class, as it does for its own `pos_label`.

    Parameters
    ----------
    name
        A method of `Metrics` that gives one number.
    options
        Arguments of that method, by name. Those that name a column or ask for an interval are refused.

    Examples
    --------
    >>> f2 = pm.score_function("fbeta", beta=2, threshold=0.3)
    >>> round(f2([0, 1, 0, 1], [0.1, 0.8, 0.6, 0.4]), 3)
    0.909
    """
    known = [each.name for each in DECLARATIONS.values() if each.gives == "number" and each.task != "any"]
    if name not in known:
        raise ValueError(
            f"pm.score_function: {name!r} is not a metric that gives one number.{suggestion(name)} "
            f"Choose from {known}."
        )
    for column in DECLARATIONS[name].arguments & {"reference", "sensitive"}:
        raise ValueError(
            f"pm.score_function: {name} needs `{column}`, but the function gets only the truth, the "
            "prediction and the weights. Use the method in a query instead."
        )
    # The options are read at every call, and an iterator can be read only once.
    options = {key: list(value) if isinstance(value, Iterator) else value for key, value in options.items()}
    allowed = DECLARATIONS[name].arguments.difference(_SET_BY_THE_CALL, ("ci", "versus", "cluster"))
    for option in options.keys() - allowed:
        raise ValueError(
            f"pm.score_function: {name} takes no option {option!r} here. Choose from {sorted(allowed)}. The "
            "function takes the truth and `sample_weight` when it is called, and gives no interval."
        )
    if not isinstance(options.get("censoring"), IntoCensoring | None):
        training = pl.DataFrame(_follow_up("censoring", options["censoring"]))
        options["censoring"] = training.with_columns(sample_weight=1.0)
    scorer = _Scorer(name, options)
    if other := set(scorer._expression(False).meta.root_names()) - {"y_pred", "y_true", "time", "event"}:
        raise ValueError(
            f"pm.score_function: the options of {name} name the column {min(other)!r}, but the function gets "
            "only the truth, the prediction and the weights. Use the method in a query instead."
        )
    return scorer


class _Scorer:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        # scikit-learn prints a scorer by its `__name__`.
        self.__name__, self._options = name, options
        # `make_scorer` reads the default of `pos_label` to choose the class whose scores it passes. Without
        # one it takes the last class in sorted order, and an AUC for the other class would be 1 - AUC.
        signature = inspect.signature(self.__call__)
        *usual, label = signature.parameters.values()
        if options.get("positive") is not None:
            usual.append(label.replace(default=options["positive"]))
        self.__signature__ = signature.replace(parameters=usual)

    def __repr__(self) -> str:
        options = "".join(f", {option}={value!r}" for option, value in self._options.items())
        return f"score_function({self.__name__!r}{options})"

    def __reduce__(self) -> tuple[Any, ...]:
        # An option may be a lambda, which plain pickle refuses.
        return _unpickle, (self.__name__, cloudpickle.dumps(self._options))

    def _expression(self, weighted: bool) -> pl.Expr:
        arguments = DECLARATIONS[self.__name__].arguments
        if weighted and "weight" not in arguments:
            raise ValueError(f"{self.__name__} takes no weights. Leave out `sample_weight`.")
        columns = {"y": "y_true", "time": "time", "event": "event"}
        data = {role: column for role, column in columns.items() if role in arguments}
        sampling = Sampling.of("sample_weight" if weighted else None)
        return METHODS[self.__name__].call("y_pred", sampling, **data, **self._options).estimate()

    def __call__(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, *, pos_label: Any = None
    ) -> float:
        method = DECLARATIONS[self.__name__]
        if hasattr(y_true, "fit") and hasattr(y_true, "get_params"):
            raise TypeError(
                f"{method.name}: `y_true` is a model. For scikit-learn's `scoring=`, wrap this function in "
                'make_scorer, with response_method="predict_proba" if the metric needs probabilities.'
            )
        if pos_label is not None and pos_label != self._options.get("positive"):
            raise ValueError(
                f"{method.name}: leave out `pos_label`, and name the positive class once, as in "
                f"pm.score_function({method.name!r}, positive={pos_label!r})."
            )
        takes_lists = method.reads in ("forecasts", "distribution") or "classes" in self._options
        columns = {"y_pred": _series("y_pred", y_pred, flat=not takes_lists)}
        if "event" in method.arguments:
            columns |= _follow_up("y_true", y_true)
        elif "y" in method.arguments:
            columns["y_true"] = _series("y_true", y_true)
        if sample_weight is not None:
            columns["sample_weight"] = _series("sample_weight", sample_weight)
        if len({len(column) for column in columns.values()}) > 1:
            lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
            raise ValueError(f"{method.name}: the inputs must have one value for each row, but {lengths}.")
        with plain_errors():
            value = pl.DataFrame(columns).select(self._expression(sample_weight is not None)).item()
        return math.nan if value is None else float(value)


def _unpickle(name: str, options: bytes) -> _Scorer:
    """A saved search refers to this function by its module and name, so both must stay importable."""
    return _Scorer(name, cloudpickle.loads(options))


def _series(name: str, values: Any, *, flat: bool = True) -> pl.Series:
    """With `flat`, a matrix of one column is read as that column."""
    if isinstance(values, pl.DataFrame):
        values = values.select(pl.concat_arr(pl.all())).to_series()
    elif hasattr(values, "iloc"):
        # Polars would need pyarrow for these, and would read NaN as null where NumPy's is an error.
        plain = values.to_numpy()
        values = values.to_numpy(dtype=object, na_value=None) if plain.dtype.kind == "O" else plain
    if getattr(getattr(values, "dtype", None), "kind", None) == "O":
        values = values.tolist()
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
        raise TypeError(f"`{name}` must be an array, a list or a Series, not {type(values).__name__}.")
    is_plain = isinstance(values, list | tuple)
    if is_plain and len(values) > 0 and getattr(values[0], "ndim", 0) > 0:
        # Polars panics on a list of arrays whose dtypes differ.
        values = [row.tolist() if hasattr(row, "tolist") else row for row in values]
    # A strict Series would refuse the list [0, 0.5].
    series = pl.Series(name, values, strict=not is_plain)
    is_column = isinstance(series.dtype, pl.Array) and series.dtype.size == 1
    return series.arr.first() if flat and is_column else series


def _follow_up(name: str, values: Any) -> dict[str, pl.Series]:
    fields = getattr(getattr(values, "dtype", None), "names", None) or ()
    if len(fields) == 2:
        # scikit-survival puts the event first, under any name. In another order, the event is the Boolean
        # field, or else the one that is not called a time.
        ordered = sorted(fields, key=lambda field: (values.dtype[field].kind != "b", "time" in field.lower()))
        event, time = (values[field] for field in ordered)
    elif isinstance(values, tuple | list) and len(values) == 2:
        time, event = values
    else:
        raise TypeError(f"`{name}` must be {_SURVIVAL}, not {type(values).__name__}.")
    return {"time": _series("time", time), "event": _series("event", event)}
