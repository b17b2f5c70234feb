"""What the families of public methods share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, ParamSpec

import polars as pl

from polars_metrics._core.declarations import DECLARATIONS, Declaration, Reads, Shape, Task
from polars_metrics._inference import censoring, driver
from polars_metrics._inference.censored import CensoredRows, Horizon, HorizonRows
from polars_metrics._inputs import options
from polars_metrics._inputs.build import Formula, Reader, build
from polars_metrics._inputs.columns import IntoColumn, parse
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.outcomes import EventBy, Outcome, endpoint_of
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import censoring_columns
from polars_metrics._inputs.weights import Weight, weight_columns
from polars_metrics._namespace.advice import no_interval

Interval = Literal["normal", "logit"]

_P = ParamSpec("_P")


def metric(
    title: str, task: Task, reads: Reads, **facts: Any
) -> Callable[[Callable[_P, pl.Expr]], Callable[_P, pl.Expr]]:
    """Declare a public method. The arguments are the fields of `Declaration`."""

    def declare(method: Callable[_P, pl.Expr]) -> Callable[_P, pl.Expr]:
        _, *parameters = inspect.signature(method).parameters.values()
        required = (p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty)
        name, arguments = method.__name__, [parameter.name for parameter in parameters]
        DECLARATIONS[name] = Declaration(
            name, title, task, reads, arguments=frozenset(arguments), required=frozenset(required), **facts
        )
        return _published(method, DECLARATIONS[name])

    return declare


def _published(method: Callable[_P, pl.Expr], declaration: Declaration) -> Callable[_P, pl.Expr]:
    """Check what the methods' options have in common, and name the method in the errors about them."""
    name = declaration.name
    absent = [option for option in ("versus", "ci", "cluster") if option not in declaration.arguments]

    @functools.wraps(method)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> pl.Expr:
        if "predicts" in declaration.required and "predicts" not in kwargs:
            raise TypeError(
                f"{name}: `predicts` is required. Give `predicts='survival'` for chances of being free of "
                "the event, or `predicts='risk'` for chances of having had it."
            )
        try:
            if refused := {key: value for key in absent if (value := kwargs.pop(key, None)) is not None}:
                raise OptionError(no_interval(declaration, args[0]._expr, args[1:], kwargs, refused))  # type: ignore[attr-defined]
            if any(isinstance(value, EventBy) for value in (*args, *kwargs.values())):
                labels = {key: kwargs.get(key) for key in ("positive", "classes", "average")}
                refuse_beside("event_by", **labels, multiclass=kwargs.get("multiclass") or None)
            return method(*args, **kwargs)
        except OptionError as error:
            error.args = (f"{name}: {error}",)
            raise error.with_traceback(None) from None

    return checked


class Base:
    _origin: pl.Expr | None = None
    """See `StackedMetrics`."""

    def __init__(self, expr: IntoColumn) -> None:
        parse("expr", expr)
        self._expr = expr

    def _build(
        self,
        name: str,
        formula: Formula,
        weight: Weight | None,
        optional: Mapping[str, IntoColumn | None] | None = None,
        reader: Reader = Rows,
        /,
        **data: Outcome,
    ) -> pl.Expr:
        """The expression of a formula of the receiver, the `data` and any `optional` inputs."""
        declaration = DECLARATIONS[name]
        inputs: dict[str, Any] = {"time" if declaration.reads == "time" else "prediction": self._expr, **data}
        if isinstance(y := data.get("y"), EventBy) and declaration.task in ("classification", "fairness"):
            del inputs["y"]
            end = endpoint_of(y)
            inputs |= {"time": end.time, "event": end.event}
            source = censoring.fit(name, end.censoring, end.time, end.event, weight, end.cause, standard=True)
            kind = CensoredRows if declaration.needs_outcome else HorizonRows
            reader = partial(kind, horizon=Horizon(end.at, end.cause, source))
            inputs |= censoring_columns(end.censoring) if declaration.needs_outcome else {}
        others = {**(optional or {}), **weight_columns(weight)}
        inputs |= {role: value for role, value in others.items() if value is not None}
        return build(name, formula, inputs, reader, self._origin)

    def _infer(
        self,
        name: str,
        statistic: driver.Statistic,
        asked: Asked,
        optional: Mapping[str, IntoColumn | None] | None = None,
        reader: Reader = Rows,
        /,
        **data: Outcome,
    ) -> pl.Expr:
        """The same for a formula that has an influence, with the interval or the test that is `asked`."""
        declaration = DECLARATIONS[name]
        shape = asked.shape or declaration.shape
        assert shape is not None
        request = driver.Request(asked.level, shape, declaration.bounds)
        formula = partial(driver.evaluate, statistic=statistic, request=request)
        others = {**(optional or {}), "versus": asked.versus, "cluster": asked.cluster}
        return self._build(name, formula, asked.weight, others, reader, **data)


class Asked:
    """The options that every metric with an influence shares, checked."""

    def __init__(
        self,
        weight: Weight | None,
        ci: float | None,
        versus: IntoColumn | None,
        cluster: IntoColumn | None,
        interval: Interval | None = None,
    ) -> None:
        self.weight, self.versus, self.cluster = weight, versus, cluster
        self.level = options.level(ci, versus, cluster)
        self.shape: Shape | None = None
        if interval is not None:
            logit = options.choice("interval", interval, "normal", "logit") == "logit"
            self.shape = "transformed" if logit else "normal"


def refuse_beside(option: str, **others: Any) -> None:
    """Refuse the options that make no sense together with `option`."""
    for name, value in others.items():
        if value is not None:
            raise OptionError(f"`{name}` does not go with `{option}`. Leave one of them out.")
