"""What to tell a user who asks for an interval or a test that a method does not have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from polars_metrics._core.declarations import Declaration
from polars_metrics._inputs.columns import Uncensored
from polars_metrics._inputs.outcomes import EventBy, endpoint_of


def _code(value: object, stand_in: str) -> str:
    """A value as it would be typed, or a variable's name where it has no such form."""
    if isinstance(value, pl.Expr):
        return f"pl.col({value.meta.output_name()!r})" if value.meta.is_column() else stand_in
    if isinstance(value, EventBy):
        given = endpoint_of(value)
        options = {"at": given.at, "cause": given.cause, "censoring": given.censoring}
        return f"pm.event_by({_code(given.time, 'time')}, {_code(given.event, 'event')}{_keywords(options)})"
    return stand_in if isinstance(value, pl.Series | pl.DataFrame | Uncensored) else repr(value)


def _keywords(options: Mapping[str, object]) -> str:
    return "".join(f", {name}={_code(value, name)}" for name, value in options.items() if value is not None)


def _name(value: object) -> object:
    return value.meta.output_name() if isinstance(value, pl.Expr) and value.meta.is_column() else value


def no_interval(
    declaration: Declaration,
    receiver: object,
    args: Sequence[object],
    kwargs: Mapping[str, Any],
    refused: Mapping[str, object],
) -> str:
    option = next(iter(refused))
    if declaration.reads == "time":
        return f"`{option}` compares models, and this is no model's metric. Give each group its own `ci`."
    if declaration.task == "any":
        return f"a count is exact, and takes no `{option}`."
    if declaration.gives == "struct" and kwargs.get("classes") is not None:
        return f"a table of classes takes no `{option}`. Ask pm.classification_report(classes=) for it."
    if declaration.gives == "curve":
        return (
            f"a curve takes no `{option}`. Ask for it on a metric that gives one number, "
            "such as auc, or sensitivity or net_benefit at each threshold of interest."
        )
    if declaration.task == "ranking":
        return (
            f"one query has no `{option}`. Compute the metric for each query, and take the interval of its "
            f"mean from those results, as in pl.col({declaration.name!r}).metrics.mean(ci=0.95)."
        )
    if declaration.distance == "alone" and "versus" in refused:
        return "no test of a difference in it holds its level. Give each model an interval with pm.bootstrap."
    options = {name: value for name, value in kwargs.items() if name != "weight"}
    positional = "".join(
        f", {_code(value, 'reference' if declaration.task == 'drift' else 'y')}" for value in args
    )
    arguments = (positional + _keywords(options) + ", weight=w" * ("weight" in declaration.arguments))[2:]
    models = {"pred": receiver} | ({"other": refused["versus"]} if "versus" in refused else {})
    calls = (
        f"pm.Metrics({_code(_name(model), name)}).{declaration.name}({arguments})"
        for name, model in models.items()
    )
    shared = {
        "weight": kwargs.get("weight"),
        "cluster": _name(refused.get("cluster")),
        "ci": refused.get("ci"),
    }
    return (
        f"it has no smooth influence function, and so no formula for `{option}`. Use the bootstrap: "
        f"pm.bootstrap(df, lambda w: {' - '.join(calls)}{_keywords(shared)})"
    )
