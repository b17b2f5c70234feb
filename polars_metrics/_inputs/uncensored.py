"""Each row's own chance of being uncensored, from the user's model of censoring."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._inputs.columns import AT_HORIZON, OWN_TIME, IntoColumn, Uncensored, parse
from polars_metrics._inputs.follow_up import FollowUp
from polars_metrics._inputs.rows import Rows

IntoCensoring = pl.DataFrame | Uncensored

_IMPROBABLE = "Give the chance of being uncensored, and not its inverse, a hazard or a percentage."
_UNUSABLE = "a 0 or a null where a weight is needed"
_NEED_OWN = "Every event by the horizon needs a positive chance, as do the last rows if they end just then."


def uncensored(*, own: IntoColumn, at: IntoColumn) -> Uncensored:
    """Each row's chance of being uncensored, from your own model of censoring, for `censoring=`.

    Use it when censoring depends on the patient, as when the sicker ones drop out sooner. An event of any
    cause by the horizon weighs 1/`own`, and a row followed beyond the horizon 1/`at`. If nobody is followed
    beyond it, the rows censored at it weigh 1/`own`. If follow-up ends earlier, the result is null. Intervals
    treat these weights as fixed.

    It works in `pm.event_by`, `brier_at`, `auc_at`, `scaled_brier_at`, `integrated_brier` and
    `integrated_auc`, and so in reports and charts. A value outside [0, 1] is an error, and so is a 0 or a
    null where a weight is needed. Any other null is ignored, and its row stays.

    Parameters
    ----------
    own
        The chance of being uncensored just before the row's own time: a column name or an expression.
    at
        The chance of being uncensored at the horizon. For the integrated metrics, a List or Array with one
        value for each of `times`. Likewise in a `survival_report` of several times, in ascending order.

    Examples
    --------
    >>> df = pl.DataFrame({"t": [1, 2, 4, 5, 7], "e": [1, 0, 1, 1, 0], "p": [0.9, 0.4, 0.3, 0.6, 0.2]})
    >>> df = df.with_columns(g_own=pl.Series([1.0, 0.9, 0.5, 0.6, 0.7]))
    >>> df = df.with_columns(g_4=pl.Series([0.6, 0.7, 0.5, 0.8, 0.9]))
    >>> by4 = pm.event_by("t", "e", at=4, censoring=pm.uncensored(own="g_own", at="g_4"))
    >>> round(df.select(pl.col("p").metrics.ppv(by4, threshold=0.5)).item(), 4)
    0.4444
    """
    columns = {OWN_TIME: own, AT_HORIZON: at}
    for role, value in columns.items():
        parse(role, value)
    return Uncensored(columns)


def censoring_columns(censoring: IntoCensoring | None) -> dict[str, IntoColumn]:
    """The columns that a `censoring=` reads from the scored rows, by their roles. `Uncensored` takes them."""
    return dict(censoring._columns) if isinstance(censoring, Uncensored) else {}


def _is_lacking(chance: pl.Expr) -> pl.Expr:
    return chance.fill_null(0) == 0


def _own(rows: Rows, followed: FollowUp, by_horizon: pl.Expr, at_horizon: pl.Expr) -> pl.Expr:
    own, time = rows.probability(OWN_TIME, _IMPROBABLE), followed.time
    needed = (followed.event & by_horizon) | (at_horizon & (time == rows.kept(time).max()))
    rows.refuse(OWN_TIME, needed & _is_lacking(own), _UNUSABLE, _NEED_OWN)
    return own


def has_own_chances(rows: Rows, needed: pl.Expr, own: pl.Expr) -> pl.Expr:
    """In a table, fail the query if a `needed` row has no positive `own`, and otherwise give true.

    `Rows` checks the rows with the last time of a group. This does the same for subgroups within a group.
    """
    text = f"{rows.metric}: {rows.columns[OWN_TIME]} has {_UNUSABLE}. {_NEED_OWN}"
    return holds_unless(pl.when((needed & _is_lacking(own)).any()).then(pl.lit(text)))


def _refuse_unusable(rows: Rows, condition: pl.Expr) -> None:
    cure = "Every row that is followed beyond a horizon needs a positive chance at that horizon."
    rows.refuse(AT_HORIZON, condition, _UNUSABLE, cure)


def chance_at(rows: Rows, followed: FollowUp, horizon: pl.Expr) -> pl.Expr:
    """The chance of being uncensored whose inverse is each row's censoring weight, at one horizon."""
    beyond, at = followed.time > horizon, rows.probability(AT_HORIZON, _IMPROBABLE)
    own = _own(rows, followed, ~beyond, followed.time == horizon)
    _refuse_unusable(rows, beyond & _is_lacking(at))
    return pl.when(beyond).then(at).otherwise(own)


def chances_at_times(rows: Rows, count: int) -> pl.Expr:
    return rows.probabilities(count, "times", AT_HORIZON, _IMPROBABLE)


def chances_over(rows: Rows, followed: FollowUp, times: Sequence[float]) -> Mapping[str, pl.Expr]:
    """Each row's chance `g` just before its own time, and the list of its `chances` at some times."""
    time, at = followed.time, chances_at_times(rows, len(times))
    own = _own(rows, followed, time <= times[-1], time.is_in(times))
    at = at.fill_null(pl.lit([0.0] * len(times)))
    # A row needs a chance at each time before its own. So it must end by the first time that has none.
    lacking = at.list.eval(_is_lacking(pl.element()))
    first = pl.lit(list(times)).list.get(lacking.list.arg_max(), null_on_oob=True)
    _refuse_unusable(rows, lacking.list.any() & (time > first))
    return {"g": own, "chances": at}
