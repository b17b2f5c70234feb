"""The option `observed`: how a chart estimates the observed risk of a censored outcome."""

from __future__ import annotations

from typing import Any, Literal

from polars_metrics._inputs import options
from polars_metrics._inputs.outcomes import EventBy, Outcome, endpoint_of

Observed = Literal["weights", "kaplan_meier"]


def kaplan_meier_arguments(y: Outcome, observed: Observed) -> dict[str, Any] | None:
    """The arguments that give a method ending in `_at` this outcome, or None for `"weights"`."""
    if options.choice("observed", observed, "weights", "kaplan_meier") == "weights":
        return None
    if not isinstance(y, EventBy):
        raise ValueError("`observed='kaplan_meier'` needs a censored outcome. Give `y` as pm.event_by(...).")
    end = endpoint_of(y)
    if end.censoring is not None:
        raise ValueError(
            "`observed='kaplan_meier'` uses no censoring weights, so it would ignore the `censoring` of "
            "pm.event_by. Leave one of them out."
        )
    return {"time": end.time, "event": end.event, "at": end.at, "cause": end.cause, "predicts": "risk"}


def estimator_name(cause: int | None) -> str:
    return "Kaplan-Meier" if cause is None else "Aalen-Johansen"
