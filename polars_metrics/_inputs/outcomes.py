"""A censored outcome, which stands wherever a binary `y` does."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, parse
from polars_metrics._inputs.options import OptionError, Time


@dataclass(frozen=True, eq=False, repr=False)
class EventBy:
    """What `pm.event_by` gives. Only this package reads its fields."""

    _time: IntoColumn
    _event: IntoColumn
    _at: Time
    _cause: int | None
    _censoring: pl.DataFrame | None

    def __repr__(self) -> str:
        return f"event_by({self._time!r}, {self._event!r}, at={self._at!r}, cause={self._cause!r})"


Outcome = IntoColumn | EventBy


def event_by(
    time: IntoColumn,
    event: IntoColumn,
    *,
    at: Time,
    cause: int | None = None,
    censoring: pl.DataFrame | None = None,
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
        A training set from which to estimate G. By default G comes from each group's own rows.

    Examples
    --------
    >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
    >>> round(df.select(pl.col("p").metrics.ppv(pm.event_by("t", "e", at=4), threshold=0.5)).item(), 4)
    0.4286
    """
    parse("time", time)
    parse("event", event)
    try:
        return EventBy(time, event, options.time("at", at), options.cause(cause), options.training(censoring))
    except OptionError as error:
        raise OptionError(f"event_by: {error}") from None
