"""A metric as a scorer of an estimator, for scikit-learn's `scoring=`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import cloudpickle  # type: ignore[import-untyped]
import polars as pl

from polars_metrics._core.declarations import DECLARATIONS
from polars_metrics._tuning import arrays
from polars_metrics._tuning.function import Function, declaration, offered, read_options, written


class Scorer(Protocol):
    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float: ...


def scorer(name: str, /, **options: Any) -> Scorer:
    """A metric for scikit-learn's `scoring=`: `(estimator, X, y, sample_weight=None)`, where more is better.

    The scorer asks the estimator for what the metric reads: labels, scores, probabilities or survival curves.
    With a `threshold`, it asks for probabilities. It finds a class's column by `classes_`, and a class that
    the estimator never saw has a probability of 0. `classes` defaults to those of the estimator.

    A loss is negated. A metric whose best value lies inside its range, such as `calibration_slope`, gives
    minus the distance from that value. Undefined metrics are treated as in `pm.score_function`.

    Parameters
    ----------
    name
        A method of `Metrics` that gives one number and has a best value.
    options
        Arguments of that method, by name. Those that name a column or ask for an interval are refused.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = [[1], [2], [4], [3], [5], [6]], ["well"] * 3 + ["ill"] * 3
    >>> round(pm.scorer("auc", positive="ill")(GaussianNB().fit(X, y), X, y), 3)
    0.889
    """
    method = declaration("pm.scorer", name)
    if method.best is None:
        raise ValueError(
            f"pm.scorer: {name} has no best value, so a search cannot tell which model is better. State the "
            f"direction yourself, with make_scorer(pm.score_function({name!r}), greater_is_better=...)."
        )
    result = _Scorer(name, read_options("pm.scorer", method, options))
    # Any classes will do for checking the other options, as long as there are `k` of them.
    count = max(3, options["k"]) if isinstance(options.get("k"), int) else 3
    result.function(range(count) if result.needs_classes else ()).checked("pm.scorer")
    return result


class _Scorer:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.method, self.options = DECLARATIONS[name], options
        self.__signature__ = offered(self.__call__, self.method)
        self.needs_classes = options.get("average") is not None or "classes" in self.method.required
        self._functions: dict[tuple[Any, ...], Function] = {}
        # `TunedThresholdClassifierCV` reads these three, to score the labels at each of its thresholds.
        self._score_func, self._kwargs = _OfLabels(name, options), dict[str, Any]()
        self._sign = 1 if self.method.best == self.method.bounds[1] else -1

    def __repr__(self) -> str:
        return f"scorer({written(self.method.name, self.options)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.method.name, cloudpickle.dumps(self.options))

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        seen = arrays.series("classes_", getattr(estimator, "classes_", [])).to_list()
        function = self.function(seen)
        value = function.evaluate(y, _predicted(function, estimator, X, seen), sample_weight)
        best = self.method.best
        return self._sign * value if best is None or best in self.method.bounds else -abs(value - best)

    def function(self, seen: Sequence[Any]) -> Function:
        """The metric, with the estimator's classes if it needs them and was given none."""
        arguments = self.method.arguments
        reads_lists = "classes" in arguments and self.method.reads != "decision"
        # Accuracy and the like have one value for all classes. A `penalty` needs the user's order of them.
        takes_all = "multiclass" in arguments and not self.options
        named = any(self.options.get(key) is not None for key in ("classes", "positive"))
        wanted = (reads_lists or takes_all) and not named and (self.needs_classes or len(seen) > 2)
        classes = tuple(seen) if wanted else ()
        if classes not in self._functions:
            added = {"multiclass": True} if takes_all else {"classes": classes}
            options = {**self.options, **added} if classes else self.options
            self._functions[classes] = Function(self.method.name, options)
        return self._functions[classes]

    def _accept_sample_weight(self) -> bool:
        """A weighted search asks this of each scorer in a dict."""
        return "weight" in self.method.arguments

    def get_metadata_routing(self) -> Any:
        """Only scikit-learn calls this. Without it, routing would withhold the weights in silence."""
        from sklearn.utils.metadata_routing import MetadataRequest  # type: ignore[import-untyped]

        request = MetadataRequest(owner=self)
        request.score.add_request(param="sample_weight", alias=self._accept_sample_weight())
        return request


class _OfLabels(Function):
    """A score function that is only ever given a classifier's predicted labels."""

    def read(self, y_pred: Any) -> pl.Series:
        labels, positive = _as_labels(super().read(y_pred)), self.options.get("positive")
        if "threshold" in self.method.required and positive is not None:
            # Net benefit reads the chance of the positive class.
            return pl.Series(labels == positive).cast(pl.Float64)
        return labels

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (_Scorer(self.__name__, self.options), "_score_func")


def _as_labels(predicted: pl.Series) -> pl.Series:
    """A metric would read floats as probabilities."""
    is_whole = predicted.dtype.is_float() and (predicted % 1 == 0).all()
    return predicted.cast(pl.Int64) if is_whole else predicted


def _predicted(function: Function, estimator: Any, X: Any, seen: Sequence[Any]) -> pl.Series:
    """What the metric reads, from an estimator with these classes. A regressor has none."""
    method, options = function.method, function.options
    if method.reads in ("forecast", "forecasts"):
        return function.read(_forecasts(function, estimator, X))
    cuts = method.reads == "decision" and options.get("threshold") is not None
    if not seen or not (cuts or method.reads in ("score", "probability")):
        predicted = function.read(estimator.predict(X))
        return _as_labels(predicted) if seen else predicted

    classes, positive = options.get("classes"), options.get("positive")
    if classes is None and len(seen) > 2:
        raise ValueError(
            f"{method.name}: the estimator has {len(seen)} classes, and this scorer reads the score of one. "
            "Give `classes=` if the metric takes it, or fit one class against the rest."
        )
    # A margin does not round to 0 or 1 as a probability does, but several margins are not comparable.
    asked = ["decision_function", "predict_proba"][:: 1 if classes is None else -1]
    asked = asked if method.reads == "score" else ["predict_proba"]
    if (source := next((name for name in asked if hasattr(estimator, name)), None)) is None:
        raise TypeError(
            f"{method.name} needs {' or '.join(asked)}, which this {type(estimator).__name__} lacks. "
            "Wrap it in CalibratedClassifierCV."
        )
    scores = arrays.series("y_pred", getattr(estimator, source)(X), flat=False)

    def of(label: Any) -> pl.Series:
        if label not in seen:
            return pl.repeat(0.0 if source == "predict_proba" else -math.inf, len(scores), eager=True)
        if scores.dtype.is_nested():
            return scores.arr.get(seen.index(label))
        return scores if label == seen[-1] else -scores

    if classes is None:
        return of(1 if positive is None else positive)
    return function.read(pl.DataFrame({str(place): of(label) for place, label in enumerate(classes)}))


def _forecasts(function: Function, estimator: Any, X: Any) -> Any:
    """The chances at a metric's times, from the curves of a scikit-survival model."""
    method, options = function.method, function.options
    if not hasattr(estimator, "predict_survival_function") or options.get("cause") is not None:
        if method.reads == "forecast" and "predicts" not in method.required:
            return estimator.predict(X)
        raise TypeError(
            f"{method.name}: a scorer needs the model's predict_survival_function, and no `cause`. Compute "
            "the chances yourself, and give them to pm.score_function."
        )
    times = list(options["times"]) if method.reads == "forecasts" else [options["at"]]
    curves = (curve(times) for curve in estimator.predict_survival_function(X))
    return [curve if options.get("predicts") == "survival" else 1 - curve for curve in curves]


def _unpickle(name: str, options: bytes) -> _Scorer:
    """A saved search refers to this function by its module and name, so both must stay importable."""
    return _Scorer(name, cloudpickle.loads(options))
