"""A metric as a plain function of arrays, for callbacks and tuned thresholds."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import cloudpickle  # type: ignore[import-untyped]
import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._core.declarations import DECLARATIONS, Declaration
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.method import METHODS
from polars_metrics._metrics.spelling import suggestion
from polars_metrics._tuning import arrays

_COLUMNS = {"y": "y_true", "time": "time", "event": "event"}
_REFUSED = (*_COLUMNS, "weight", "ci", "versus", "cluster")
_ONLY_ARRAYS = (
    "but it gets only the truth, the prediction and the weights. Use the method in a query instead."
)


class ScoreFunction(Protocol):
    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float: ...


def score_function(name: str, /, **options: Any) -> ScoreFunction:
    """A metric as a function `(y_true, y_pred, sample_weight=None) -> float` of arrays, lists or Series.

    Call it in a boosting callback or an Optuna objective. For scikit-learn's `scoring=`, use `pm.scorer`.
    The function pickles, and works in worker processes that have not imported this package.

    If the predictions leave the metric undefined, as when nobody is selected, the result is the metric's
    worst value, which may be infinite. If the truth alone does, the result is NaN. A metric of scores
    refuses predicted labels, which it knows as two distinct integers or Booleans.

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
    caller = "pm.score_function"
    return Function(name, read_options(caller, declaration(caller, name), options)).checked(caller)


def declaration(caller: str, name: str) -> Declaration:
    known = [each.name for each in DECLARATIONS.values() if each.gives == "number" and each.task != "any"]
    if name not in known:
        raise ValueError(
            f"{caller}: {name!r} is not a metric that gives one number.{suggestion(name)} "
            f"Choose from {known}."
        )
    for column in DECLARATIONS[name].arguments & {"reference", "sensitive"}:
        raise ValueError(f"{caller}: {name} needs `{column}`, {_ONLY_ARRAYS}")
    return DECLARATIONS[name]


def read_options(caller: str, method: Declaration, given: Mapping[str, Any]) -> dict[str, Any]:
    # The options are read more than once, which an iterator cannot be.
    options = {key: list(value) if isinstance(value, Iterator) else value for key, value in given.items()}
    allowed = method.arguments.difference(_REFUSED)
    for option in options.keys() - allowed:
        raise ValueError(
            f"{caller}: {method.name} takes no option {option!r} here. Choose from {sorted(allowed)}. It "
            "takes the truth and `sample_weight` when it is called, and gives no interval."
        )
    if not isinstance(options.get("censoring"), IntoCensoring | None):
        training = pl.DataFrame(arrays.follow_up("censoring", options["censoring"]))
        options["censoring"] = training.with_columns(sample_weight=1.0)
    return options


def offered(call: Callable[..., float], method: Declaration, positive: Any = None) -> inspect.Signature:
    """The signature from which scikit-learn learns whether to pass weights, and which class's scores."""
    signature = inspect.signature(call)
    parameters = dict(signature.parameters)
    if "weight" not in method.arguments:
        del parameters["sample_weight"]
    # Without a default for `pos_label`, `make_scorer` passes the scores of the last class in sorted order.
    if (label := parameters.pop("pos_label", None)) and positive is not None:
        parameters["pos_label"] = label.replace(default=positive)
    return signature.replace(parameters=list(parameters.values()))


class Function:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        # scikit-learn prints a scorer by its `__name__`.
        self.__name__, self.method, self.options = name, DECLARATIONS[name], options
        self.__signature__ = offered(self.__call__, self.method, options.get("positive"))
        self._expressions: dict[bool, pl.Expr] = {}

    def __repr__(self) -> str:
        return f"score_function({written(self.__name__, self.options)})"

    def __reduce__(self) -> tuple[Any, ...]:
        # An option may be a lambda, which plain pickle refuses.
        return _unpickle, (self.__name__, cloudpickle.dumps(self.options))

    def __call__(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, *, pos_label: Any = None
    ) -> float:
        name = self.__name__
        if hasattr(y_true, "fit") and hasattr(y_true, "get_params"):
            raise TypeError(f"{name}: `y_true` is a model. For scikit-learn's `scoring=`, use pm.scorer.")
        if pos_label is not None and pos_label != self.options.get("positive"):
            raise ValueError(
                f"{name}: leave out `pos_label`, and name the positive class once, as in "
                f"pm.score_function({name!r}, positive={pos_label!r})."
            )
        predicted = self.read(y_pred)
        if self._needs_scores and _are_labels(predicted):
            raise ValueError(
                f"{name} needs scores, but `y_pred` holds two labels. For scikit-learn's `scoring=`, use "
                "pm.scorer, which asks the model for scores. If these are scores, cast them to floats."
            )
        return self.evaluate(y_true, predicted, sample_weight)

    @property
    def _needs_scores(self) -> bool:
        """A required threshold also states the costs, as in net benefit, so it goes with labels too.

        They are then read as chances of the positive class, which would reverse them if that class is 0.
        """
        takes_labels = "threshold" in self.method.required and self.options.get("positive") != 0
        cuts = self.options.get("threshold") is not None and not takes_labels
        return cuts or self.method.reads in ("score", "probability")

    def checked(self, caller: str) -> Function:
        """Raise any fault of the options now, and not in the middle of a search."""
        if other := set(self._expression(False).meta.root_names()) - {"y_pred", *_COLUMNS.values()}:
            raise ValueError(
                f"{caller}: the options of {self.__name__} name the column {min(other)!r}, {_ONLY_ARRAYS}"
            )
        return self

    def read(self, y_pred: Any) -> pl.Series:
        takes_lists = self.method.reads in ("forecasts", "distribution") or "classes" in self.options
        return arrays.series("y_pred", y_pred, flat=not takes_lists)

    def evaluate(self, y_true: Any, predicted: pl.Series, sample_weight: Any) -> float:
        columns = {"y_pred": predicted}
        if "event" in self.method.arguments:
            columns |= arrays.follow_up("y_true", y_true)
        elif "y" in self.method.arguments:
            columns["y_true"] = arrays.series("y_true", y_true)
        if sample_weight is not None:
            columns["sample_weight"] = arrays.series("sample_weight", sample_weight)
        if len({len(column) for column in columns.values()}) > 1:
            lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
            raise ValueError(f"{self.__name__}: the inputs must have one value for each row, but {lengths}.")
        rows, expression = pl.DataFrame(columns), self._expression(sample_weight is not None)
        with plain_errors():
            if (value := rows.select(expression).item()) is not None:
                return float(value)
            return math.nan if self._varied(rows).select(expression).item() is None else self._worst()

    def _expression(self, weighted: bool) -> pl.Expr:
        if weighted not in self._expressions:
            if weighted and "weight" not in self.method.arguments:
                raise ValueError(f"{self.__name__} takes no weights. Leave out `sample_weight`.")
            data = {role: column for role, column in _COLUMNS.items() if role in self.method.arguments}
            sampling = Sampling.of("sample_weight" if weighted else None)
            call = METHODS[self.__name__].call("y_pred", sampling, **data, **self.options)
            self._expressions[weighted] = call.estimate()
        return self._expressions[weighted]

    def _varied(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The same truth, with predictions for which the metric is defined if it is for any.

        Each row comes twice, with a low and a high prediction. So every cell of a confusion matrix that the
        truth allows is filled, and no fit meets constant scores or separated classes.
        """
        options, reads = self.options, self.method.reads
        many = any(options.get(key) is not None for key in ("classes", "average")) or options.get(
            "multiclass"
        )
        if reads == "decision" and many:
            return rows.with_columns(y_pred="y_true")
        if many or reads in ("forecasts", "distribution", "interval"):
            listed = (options.get(key) for key in ("classes", "times", "quantiles"))
            size = next((len(each) for each in listed if each is not None), 2)
            return rows.with_columns(y_pred=pl.lit([1 / size] * size))
        cuts = reads == "decision" and options.get("threshold") is not None
        return pl.concat(
            rows.with_columns(y_pred=end) for end in ((-math.inf, math.inf) if cuts else (0.25, 0.75))
        )

    def _worst(self) -> float:
        (low, high), best = self.method.bounds, self.method.best
        if best is None:
            raise ValueError(
                f"{self.__name__} is undefined for these predictions, and has no worst value to give. NaN "
                "would win a search, so make it defined, as by adding a tiny number to its denominator."
            )
        return float(low if best == high or best - low >= high - best else high)


def written(name: str, options: Mapping[str, Any]) -> str:
    return repr(name) + "".join(f", {option}={value!r}" for option, value in options.items())


def _are_labels(predicted: pl.Series) -> bool:
    discrete = predicted.dtype.is_integer() or predicted.dtype == pl.Boolean
    return discrete and predicted.drop_nulls().n_unique() == 2


def _unpickle(name: str, options: bytes) -> Function:
    """A saved search refers to this function by its module and name, so both must stay importable."""
    return Function(name, cloudpickle.loads(options))
