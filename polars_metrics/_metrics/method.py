"""Make a public method of a function that returns a `Recipe`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from types import FunctionType, NoneType
from typing import Any, Literal, ParamSpec

import polars as pl

from polars_metrics._core.declarations import DECLARATIONS, Declaration
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import Frequency, IntoColumn, Uncensored, parse
from polars_metrics._inputs.options import OptionError, refuse_beside
from polars_metrics._inputs.outcomes import EventBy, endpoint_of
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.advice import no_interval
from polars_metrics._metrics.arguments import CHECKS, COLUMNS, OUTCOME, documented
from polars_metrics._metrics.call import Call, Recipe

Interval = Literal["normal", "logit"]

_P = ParamSpec("_P")


class Family:
    """Some related methods. `Metrics` inherits from all the families."""

    def __init__(self, expr: IntoColumn) -> None:
        parse("expr", expr)
        self._expr = expr


@dataclass(frozen=True, eq=False)
class Method:
    declaration: Declaration
    body: Callable[..., Recipe]
    parameters: Mapping[str, inspect.Parameter]
    """Those after `self`."""

    def call(self, receiver: IntoColumn, sampling: Sampling[IntoColumn], /, *args: Any, **given: Any) -> Call:
        """Check the method's own arguments, and make the value from which its expressions are built."""
        with self._named():
            if "predicts" in self.declaration.required and "predicts" not in given:
                score = "`predicts='score'` for a linear predictor, " * (self.declaration.reads == "risk")
                raise TypeError(
                    f"{self.declaration.name}: `predicts` is required. Give {score}`predicts='survival'` for "
                    "chances of being free of the event, or `predicts='risk'` for chances of having had it."
                )
            for name, value in (dict(zip(self.parameters, args, strict=False)) | given).items():
                if name not in self.parameters or (value is None and self.parameters[name].default is None):
                    continue
                if isinstance(value, EventBy):
                    labels = {key: given.get(key) for key in ("positive", "classes", "average")}
                    refuse_beside("event_by", **labels, multiclass=given.get("multiclass") or None)
                elif name in COLUMNS:
                    parse(name, value)
                elif name in CHECKS:
                    given[name] = CHECKS[name](value)
            recipe = self.body(None, *args, **given)
            call = Call.of(self.declaration, recipe, receiver, sampling)
            call = replace(call, no_interval=recipe.no_interval, key=_written([args, *given.items()]))
            if given.get("interval") is None:
                return call
            logit = options.choice("interval", given["interval"], "normal", "logit") == "logit"
            return replace(call, shape="transformed" if logit else "normal")

    def expression(self, receiver: IntoColumn, /, *args: Any, **given: Any) -> pl.Expr:
        """What the public method returns: the estimate, or the interval or test that is asked for."""
        with self._named():
            absent = [option for option in ("versus", "ci", "cluster") if option not in self.parameters]
            if refused := {key: value for key in absent if (value := given.pop(key, None)) is not None}:
                raise OptionError(no_interval(self.declaration, receiver, args, given, refused))
            versus, cluster = given.get("versus"), given.get("cluster")
            level = options.level(given.get("ci"), versus, cluster)
        call = self.call(receiver, Sampling.of(given.get("weight"), cluster), *args, **given)
        if level is None:
            return call.estimate()
        return call.interval(level) if versus is None else call.test(versus, level)

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except OptionError as error:
            error.args = (f"{self.declaration.name}: {error}",)
            raise error.with_traceback(None) from None


def _written(value: object) -> str | None:
    """Options as a text that determines the formula, or None if one is a function, a frame or the like.

    Columns are all written alike, since a formula gets them through `Rows`.
    """
    if isinstance(value, EventBy):
        value = tuple(vars(endpoint_of(value)).values())
    if isinstance(value, pl.Expr | Frequency | Uncensored):
        return type(value).__name__
    if isinstance(value, list | tuple):
        items = [_written(item) for item in value]
        return None if None in items else repr(items)
    return repr(value) if type(value) in (NoneType, bool, int, float, str, range, timedelta) else None


METHODS: dict[str, Method] = {}


class metric:
    """Declare a public method. The arguments are the fields of `Declaration`, and `docs` for any arguments.

    The function's signature lists `weight`, `ci`, `versus`, `cluster` and `interval` if the metric takes
    them, and its body leaves them to `Method`. The body does not use `self` either.
    """

    def __init__(self, title: str, *, docs: Mapping[str, str] | None = None, **facts: Any) -> None:
        self._facts, self._docs = {"title": title, **facts}, dict(docs or {})

    def __call__(self, body: Callable[_P, Recipe]) -> Callable[_P, pl.Expr]:
        signature = inspect.signature(body)
        parameters = dict(list(signature.parameters.items())[1:])
        required = (p.name for p in parameters.values() if p.kind is p.KEYWORD_ONLY and p.default is p.empty)
        declaration = Declaration(
            body.__name__, arguments=frozenset(parameters), required=frozenset(required), **self._facts
        )
        method = METHODS[body.__name__] = Method(declaration, body, parameters)

        @functools.wraps(body)
        def public(self: Family, /, *args: Any, **given: Any) -> pl.Expr:
            return method.expression(self._expr, *args, **given)

        public.__signature__ = signature.replace(return_annotation="pl.Expr")  # type: ignore[attr-defined]
        public.__annotations__ = body.__annotations__ | {"return": "pl.Expr"}
        if body.__doc__:  # `python -OO` strips docstrings.
            shared = (
                {"y": OUTCOME} if declaration.takes_event_by and "classes" not in declaration.required else {}
            )
            public.__doc__ = documented(body.__doc__, parameters, shared | self._docs)
        return public  # type: ignore[return-value]


def alias(public: Callable[_P, pl.Expr], name: str, title: str) -> Callable[_P, pl.Expr]:
    """A method under its other name. No report holds it by default."""
    method, old = METHODS[public.__name__], public.__name__
    body = FunctionType(method.body.__code__, method.body.__globals__, name, method.body.__defaults__)
    body.__kwdefaults__, body.__annotations__ = method.body.__kwdefaults__, method.body.__annotations__
    body.__qualname__ = public.__qualname__.removesuffix(old) + name
    if public.__doc__:
        body.__doc__ = f"Another name for `{old}`.\n\n" + public.__doc__.replace(f".{old}(", f".{name}(")
    facts = ("task", "reads", "bounds", "best", "shape", "streams")
    return metric(title, **{fact: getattr(method.declaration, fact) for fact in facts})(body)


def register(namespace: type[Family]) -> None:
    """Publish the declarations, in the order of the families and their methods, which reports keep."""
    for family in namespace.__mro__:
        DECLARATIONS.update({name: METHODS[name].declaration for name in vars(family) if name in METHODS})
