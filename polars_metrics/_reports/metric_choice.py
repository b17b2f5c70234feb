"""The entries of a report's `metrics=`: names, methods with options, and users' functions."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_metrics._core.declarations import DECLARATIONS, Declaration
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.call import Call
from polars_metrics._metrics.method import METHODS, Method
from polars_metrics._metrics.spelling import suggestion


@dataclass(frozen=True, eq=False, repr=False)
class MethodCall:
    """A method of `Metrics` with options of its own."""

    name: str
    options: Mapping[str, Any]
    part: str | None = None
    """The field to report, if the method has `parts`."""

    @property
    def declaration(self) -> Declaration:
        return DECLARATIONS[self.name]

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    def call(self, receiver: pl.Expr, sampling: Sampling[IntoColumn], /, **arguments: Any) -> Call:
        return self.method.call(receiver, sampling, **arguments)

    def __repr__(self) -> str:
        listed = ", ".join(f"{option}={_written(value)}" for option, value in self.options.items())
        return f"{self.name}({listed})" if listed else self.name


@dataclass(frozen=True, eq=False, repr=False)
class MetricEntry:
    """What `pm.metric` gives, to be passed on in `metrics=`."""

    _metric: MethodCall

    def __repr__(self) -> str:
        return repr(self._metric)


# Its second argument is the weight: an expression, or a `pm.frequency`.
Custom = Callable[[pl.Expr, Any], pl.Expr]
MetricNames = str | MetricEntry | Sequence[str | MetricEntry] | Mapping[str, str | MetricEntry | Custom]


def metric(name: str, /, **options: Any) -> MetricEntry:
    """A metric with options of its own, for the `metrics=` of a report.

    It gets the report's truth, threshold or time, `weight`, `ci`, `cluster` and `versus`, and its own options
    win over those. Its rows are labelled with the method and the options, or with its key in a mapping.

    Parameters
    ----------
    name
        A method of `Metrics` that gives one number, or `confusion_matrix`.
    options
        Arguments of that method, by name.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.8, 0.6, 0.4]})
    >>> metrics = [pm.metric("fbeta", beta=2), pm.metric("ppv", threshold=0.7)]
    >>> report = pm.classification_report(df, "p", "y", threshold=0.3, metrics=metrics)
    >>> report.select("metric", "threshold", pl.col("estimate").round(3)).rows()
    [('fbeta(beta=2)', 0.3, 0.909), ('ppv(threshold=0.7)', 0.7, 1.0)]
    """
    known = [method.name for method in methods("classification", "regression", "survival")]
    if name not in known:
        raise ValueError(
            f"pm.metric: {name!r} is not a metric that a report takes.{suggestion(name)} Choose from {known}."
        )
    taken = list(METHODS[name].parameters)
    for option in options.keys() - taken:
        raise ValueError(f"pm.metric: {name} has no option {option!r}. Choose from {taken}.")
    return MetricEntry(MethodCall(name, options))


def methods(*tasks: str) -> list[Declaration]:
    """The methods of some tasks that a report takes."""
    numbers = (method for method in DECLARATIONS.values() if method.gives == "number" or method.parts)
    return [method for method in numbers if method.task in tasks or method.second_task in tasks]


def chosen(
    metrics: MetricNames | None,
    default: Iterable[str],
    known: Mapping[str, MethodCall],
    optional: Container[str] = (),
    lacking: Mapping[str, str] | None = None,
) -> dict[str, MethodCall | Custom]:
    """What to compute under each label.

    `known` holds the names that the report takes, and `optional` the methods that it takes only with options.
    `lacking` names the input that each method would need, for those that the report was not given.
    """
    given = default if metrics is None else metrics
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    pairs = given.items() if isinstance(given, Mapping) else ((_label(entry), entry) for entry in given)
    entries: dict[str, MethodCall | Custom] = {}
    origins: dict[str, MethodCall | Custom] = {}
    for label, item in pairs:
        entry = item._metric if isinstance(item, MetricEntry) else item
        if isinstance(entry, MethodCall):
            taken = entry.name in known or (entry.name in optional and bool(entry.options))
        else:
            taken = callable(entry) or (isinstance(entry, str) and entry in known)
        name = entry.name if isinstance(entry, MethodCall) else entry
        if not taken and lacking and isinstance(name, str) and name in lacking:
            raise ValueError(f"`metrics`: {name} needs {lacking[name]}. Or choose from {list(known)}.")
        if not (isinstance(label, str) and taken):
            raise ValueError(
                f"`metrics`: {entry!r} is not a metric of this report.{suggestion(entry)} Choose from "
                f"{list(known)}. For a metric of your own, map a name to a function (pred, weight) -> "
                "expression."
            )
        found = known[entry] if isinstance(entry, str) else entry
        for shown, each in _parts(label, found).items():
            if origins.setdefault(shown, found) is not found:
                raise ValueError(f"`metrics` has two entries labelled {shown!r}. Name them in a mapping.")
            entries[shown] = each
    if not entries:
        raise ValueError(f"`metrics` is empty. Choose from {list(known)}.")
    return entries


def _parts(label: str, entry: MethodCall | Custom) -> dict[str, MethodCall | Custom]:
    """A confusion matrix makes four rows, such as `tp`, `tp(threshold=0.3)` or, in a mapping, `key_tp`."""
    if not isinstance(entry, MethodCall) or not entry.declaration.parts:
        return {label: entry}
    if "classes" in entry.options:
        raise ValueError(f"`metrics`: give `classes` to the report, and not to {entry.name}.")
    own = label != repr(entry)
    return {
        f"{label}_{part}" if own else part + label.removeprefix(entry.name): replace(entry, part=part)
        for part in entry.declaration.parts
    }


def by_name(declarations: Iterable[Declaration]) -> dict[str, MethodCall]:
    return {method.name: MethodCall(method.name, {}) for method in declarations}


def _label(entry: object) -> object:
    return repr(entry) if isinstance(entry, MetricEntry) else entry


def _written(value: Any) -> str:
    """An option as it reads in a label, which must be short and the same in every run."""
    if isinstance(value, pl.Expr):
        return str(value)
    if isinstance(value, pl.DataFrame):
        return "DataFrame"
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    return repr(value.tolist() if hasattr(value, "tolist") else value)
