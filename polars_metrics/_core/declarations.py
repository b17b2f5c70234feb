"""The declared facts about each metric, which intervals, reports, pooling, plots and messages all read."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

Task = Literal["classification", "regression", "survival", "fairness", "ranking", "drift", "any"]
Reads = Literal[
    "decision",
    "score",
    "probability",
    "number",
    "interval",
    "distribution",
    "risk",
    "forecast",
    "forecasts",
    "time",
    "any",
]
Gives = Literal["number", "struct", "curve"]
Shape = Literal["normal", "transformed", "wilson", "padded"]


@dataclass(frozen=True)
class Declaration:
    """The facts about one public method, which `@metric` takes where the method is defined."""

    name: str
    title: str
    """The name as a paper would print it."""
    task: Task
    reads: Reads
    """What the receiver, the column before `.metrics`, holds.

    A decision is a label, or a score with a threshold. A risk is a score that orders survival times. A
    forecast is a probability at one time, and forecasts are a list of those. An interval is a list of two
    ends, and a distribution is a list of draws or of quantiles.
    """
    gives: Gives = "number"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    best: float | None = None
    shape: Shape | None = None
    """The shape of its interval, if it has one. `_inference/shapes.py` makes them.

    - "normal": symmetric, and clipped to the bounds.
    - "transformed": symmetric on the logit scale between two bounds, and skewed away from a single one.
    - "wilson": Wilson's interval, for a rate.
    - "padded": Wilson's formula between two bounds, on a size that stays finite if the standard error is 0.
    """
    distance: Literal["alone", "combinable"] | None = None
    """Set if it is above 0 by chance when its true value is 0, as is the `difference` of a fairness gap. The
    bootstrap then gives it limits that can reach 0, and allows arithmetic on it only if it is combinable."""
    streams: bool = False
    """Whether the plain estimate keeps only a few numbers for each group, and not the group's rows."""
    interval_streams: bool = True
    """Whether a metric that `streams` still does so with `ci` or `versus`."""
    reported: bool = False
    """Whether the report of its task holds it by default."""
    reported_with_times: bool = False
    """Whether a survival report that is given whole curves and their `times` holds it by default."""
    parts: tuple[str, ...] = ()
    """For a Struct that a report takes, the fields that become its rows."""
    second_task: Task | None = None
    """Another task whose report takes it on request."""
    by_class: tuple[str | None, ...] = ()
    """The averages with which a report of several classes holds it by default; None is no average."""
    audited: bool = False
    """Whether a fairness table holds it by default."""
    needs_outcome: bool = True
    needs_threshold: bool = True
    """False for a metric of decisions that is the same at any threshold, so that a report shows none."""
    keeps_nulls: tuple[str, ...] = ()
    """The roles in which a null does not leave its row out, because the formula counts it or refuses it."""
    known_as: tuple[str, ...] = ()
    """Its names in other tools, without `neg_` or `_score`. A user who tries one is told our name."""
    arguments: frozenset[str] = field(default_factory=frozenset)
    """The names of all its arguments, from its signature."""
    required: frozenset[str] = field(default_factory=frozenset)
    """Its keyword options that have no default."""

    @property
    def takes_event_by(self) -> bool:
        return self.task in ("classification", "fairness")


DECLARATIONS: dict[str, Declaration] = {}
