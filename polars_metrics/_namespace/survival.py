"""The options that the survival methods share."""

from __future__ import annotations

from typing import Literal

from polars_metrics._inference.censoring import Censoring, fit
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Weight

Predicts = Literal["risk", "survival"]
Convention = Literal["standard", "sksurv"]


def checked_predicts(predicts: Predicts, cause: int | None = None) -> Predicts:
    options.choice("predicts", predicts, "risk", "survival")
    if cause is not None and predicts != "risk":
        raise OptionError("with `cause`, give that cause's cumulative incidence and `predicts='risk'`.")
    return predicts


def censoring_of(
    name: str,
    time: IntoColumn,
    event: IntoColumn,
    weight: Weight | None,
    cause: int | None,
    source: IntoCensoring | None,
    convention: Convention,
) -> Censoring:
    standard = options.choice("convention", convention, "standard", "sksurv") == "standard"
    return fit(name, options.censoring(source), time, event, weight, options.cause(cause), standard)
