"""A censored outcome, which can be given in place of any binary `y`."""

from __future__ import annotations

from dataclasses import dataclass

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, parse
from polars_metrics._inputs.options import OptionError, Time
from polars_metrics._inputs.uncensored import IntoCensoring


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A censored outcome: the arguments of `pm.event_by` or of a survival method, checked."""

    time: IntoColumn
    event: IntoColumn
    at: Time | None
    """None for a metric of the whole follow-up."""
    cause: int | None
    censoring: IntoCensoring | None
    standard: bool = True
    """Whether an event weighs 1/G(T-), and not 1/G(T) as in scikit-survival."""


class EventBy:
    """What `pm.event_by` gives. It has no public attribute; the package reads it with `endpoint_of`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def __repr__(self) -> str:
        given = self._endpoint
        return f"event_by({given.time!r}, {given.event!r}, at={given.at!r}, cause={given.cause!r})"


def endpoint_of(outcome: EventBy) -> Endpoint:
    return outcome._endpoint


Outcome = IntoColumn | EventBy


def columns_of(outcome: Outcome) -> dict[str, IntoColumn]:
    """The columns that an outcome reads, by their roles."""
    if not isinstance(outcome, EventBy):
        return {"y": outcome}
    return {"time": endpoint_of(outcome).time, "event": endpoint_of(outcome).event}


def event_by(
    time: IntoColumn,
    event: IntoColumn,
    *,
    at: Time,
    cause: int | None = None,
    censoring: IntoCensoring | None = None,
) -> EventBy:
    """The outcome "had the event by `at`", for any binary metric, curve, report or chart.

    Each row weighs its `weight` times its censoring weight: 1/G(T-) after an event of any cause, 1/G(`at`)
    for a survivor, and 0 for a row censored by then. The prediction is a risk by `at`. Intervals allow for
    the estimation of G, and a group whose weights do not exist, as past a censored end of its follow-up, is
    null.

    Parameters
    ----------
    time
        The time from the start of follow-up to the event or to censoring: a number or a Duration.
    event
        Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.
    at
        The horizon; a `timedelta` if the times are Durations.
    cause
        The event code of interest among competing risks. Rows with another event are negatives.
    censoring
        A training set from which to estimate G, or each row's own G as a `pm.uncensored`. By default G comes
        from each group's own rows.

    Examples
    --------
    >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
    >>> round(df.select(pl.col("p").metrics.ppv(pm.event_by("t", "e", at=4), threshold=0.5)).item(), 4)
    0.4286
    """
    parse("time", time)
    parse("event", event)
    try:
        checked = options.time("at", at), options.cause(cause), options.censoring(censoring)
        return EventBy(Endpoint(time, event, *checked))
    except OptionError as error:
        raise OptionError(f"event_by: {error}") from None
