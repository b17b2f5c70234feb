"""G, the probability of still being uncensored at a time.

It is estimated from each group's own rows or from a training set, or it comes from the user's own model.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_metrics._core.binding import Table, field, plain_errors
from polars_metrics._inputs.build import build
from polars_metrics._inputs.columns import IntoColumn, Uncensored, parse
from polars_metrics._inputs.follow_up import FollowUp, follow_up
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.outcomes import Endpoint
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.tallied import with_own_counts
from polars_metrics._inputs.weights import Sampling
from polars_metrics._kernels import runs
from polars_metrics._kernels.kaplan_meier import TIME, Curve, in_time_order, with_censoring

LACKS_COLUMN = (
    "`censoring` must have the columns of `time`, `event` and any `weight`. If its rows have no weights or "
    "counts, add the weight's column with a 1 in every row. If it is a tally, copy 'tally_count' to the "
    "name that pm.frequency reads."
)


@dataclass(frozen=True)
class Censoring:
    standard: bool
    """Whether an event weighs 1/G(T-), and not 1/G(T) as in scikit-survival."""
    curve: Curve | None = None
    """G, if it comes from a training set."""
    durations: bool = False
    """Whether the training set's times are Durations."""
    modelled: bool = False
    """Whether each row has its own G, in the columns of a `pm.uncensored`."""

    @property
    def fixed(self) -> bool:
        """Whether G is given, so that the scored rows have no influence on it."""
        return self.modelled or self.curve is not None

    def known(self, rows: Rows, time: pl.Expr) -> dict[str, pl.Expr]:
        """If G comes from a training set, the column `g`: the G by which an event's weight is divided."""
        if self.curve is None:
            return {}
        dtype = rows.columns["time"].dtype
        if dtype != pl.Null and self.durations != isinstance(dtype, pl.Duration):
            cure = "Give the times of both frames as numbers, or both as Durations."
            rows.wrong_dtype("time", "the times in `censoring`", cure)
        return {"g": self.curve(time, just_before=self.standard)}

    def columns(self, rows: Rows, followed: FollowUp) -> dict[str, pl.Expr]:
        """The columns that `ordered` needs, besides `w`."""
        return {"time": followed.time, "event": followed.event} | self.known(rows, followed.time)

    def ordered(self, table: Table) -> Table:
        """The rows in time order, with `g`."""
        table = in_time_order(table)
        return table if self.fixed else with_censoring(table, just_before=self.standard)

    def at(self, times: list[float], *, just_before: bool) -> pl.Expr:
        """G at each of some times, for use on an `ordered` table."""
        if self.curve is not None:
            return pl.lit(self.curve.at(times, just_before=just_before))
        passed = TIME.search_sorted(pl.lit(pl.Series(times)), "left" if just_before else "right")
        # Before the first row, the unsigned index wraps around and so is out of bounds.
        return field("g").gather(passed - 1, null_on_oob=True).fill_null(1.0)


def _steps(rows: Rows, cause: int | None) -> pl.Expr:
    own = Censoring(standard=True)
    table = own.ordered(rows.table(**own.columns(rows, follow_up(rows, cause))))
    return table.select("time", "g", where=runs.ends(TIME)).to_list()


def fit(metric: str, end: Endpoint, sampling: Sampling[IntoColumn]) -> Censoring:
    """Estimate G by evaluating the metric's `time`, `event` and weights on a training set, if given."""
    training, time, cause, standard = end.censoring, end.time, end.cause, end.standard
    if training is None:
        return Censoring(standard)
    if isinstance(training, Uncensored):
        if not standard:
            raise OptionError("pm.uncensored does not go with `convention='sksurv'`. Leave `convention` out.")
        return Censoring(standard, modelled=True)
    arguments = {"time": time, "event": end.event, **sampling.weights}
    training = training if sampling.frequency is None else with_own_counts(training)
    try:
        with plain_errors():
            steps = training.select(
                build(f"{metric}, in `censoring`", partial(_steps, cause=cause), arguments)
            )
    except pl.exceptions.ColumnNotFoundError as error:
        raise OptionError(f"{LACKS_COLUMN} {error}") from None
    if steps.item() is None:
        raise OptionError(
            "`censoring` has no complete row from which to estimate the censoring distribution."
        )
    times, values = steps.item().struct.unnest()
    dtype = training.lazy().select(parse("time", time)).collect_schema().dtypes()[0]
    return Censoring(standard, Curve(times, values), isinstance(dtype, pl.Duration))
