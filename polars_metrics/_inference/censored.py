"""Inverse probability of censoring weights, with which every binary formula works on a censored outcome.

G is the probability of still being uncensored at a time. A *survivor* is a row that is followed beyond the
horizon. The tables here have two more columns:

- `order` sorts the rows by time, with events ahead of censorings. Its lowest bit is 1 for a censored row.
- `lost` marks the rows whose status at the horizon is unknown, because they were censored. They weigh 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import Sizes
from polars_metrics._core.totals import Total
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.follow_up import deadline, follow_up
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import chance_at, has_own_chances
from polars_metrics._kernels import runs
from polars_metrics._kernels.kaplan_meier import censoring_influence, product_limit, time_order

_W, _ORDER, _LOST = field("w"), field("order"), field("lost")
_SURVIVOR = pl.lit(2**64 - 1, pl.UInt64)
_SAME_TIME = _ORDER // 2
_MOST_DAYS = 20_000


@dataclass(frozen=True)
class Horizon:
    at: Time
    cause: int | None
    censoring: Censoring
    approximate: bool = False
    """Whether to allow for the estimation of G as riskRegression does, which needs unweighted rows."""


class HorizonRows(Rows):
    """Rows whose outcome is an event by a horizon, with their sampling weights only."""

    def __init__(self, metric: str, columns: Mapping[str, Column], horizon: Horizon) -> None:
        super().__init__(metric, columns)
        self.horizon = horizon
        self.followed = follow_up(self, horizon.cause)
        self.deadline = deadline(self, self.followed.time, horizon.at)
        self.case = self.followed.case & (self.followed.time <= self.deadline.at)


class CensoredRows(HorizonRows):
    """The same rows, with each sampling weight divided by the probability that the row's status is known.

    Only the order of the times up to the horizon matters, so all survivors have the same, highest `order`.
    """

    reweighted = True
    sampling_weight = field("sampled")

    @property
    def repeats(self) -> bool:
        """Whether it pays to merge the rows that share a time and a status before sorting them.

        Such rows share a censoring weight, unless each row has its own G. Merging pays if there are few
        distinct times up to the horizon, as with whole days.
        """
        is_few = self.columns["time"].dtype.is_integer() and self.deadline.latest <= _MOST_DAYS
        return is_few and not self.horizon.censoring.modelled

    def _collected(self, **columns: pl.Expr) -> Table:
        time, at, censoring = self.followed.time, self.deadline.at, self.horizon.censoring
        order = pl.when(time <= at).then(time_order(self.deadline.time, self.followed.event))
        known = censoring.known(self, time)
        if censoring.modelled:
            known = {"g": chance_at(self, self.followed, at)}
        elif censoring.curve is not None:
            known |= {
                "g_before": censoring.curve(at, just_before=True),
                "g_at": censoring.curve(at, just_before=False),
            }
        return self.collect(**columns, **known, order=order.otherwise(_SURVIVOR))

    def _with_factor(
        self, table: Table, within: str | None = None, *, unit: bool = False
    ) -> tuple[Table, pl.Expr]:
        """The table with `lost`, and each row's censoring weight, which is null if its group's are undefined.

        With `unit`, a column `w` of ones is added after the sort, so that the sort has less to move.
        """
        censoring = self.horizon.censoring
        ones = {"w": pl.lit(1.0, pl.Float64)} if unit else {}

        def by_group(value: pl.Expr) -> pl.Expr:
            return value if within is None else value.over(field(within))

        # If nobody is followed beyond the horizon, the rows censored just then are the survivors.
        is_cut = by_group(_ORDER.max() != _SURVIVOR) & censoring.standard
        censored_at = time_order(pl.lit(self.deadline.end, pl.Float64), pl.lit(False))
        lost = (_ORDER & 1 == 1) & (_ORDER < pl.when(is_cut).then(censored_at).otherwise(_SURVIVOR))
        if censoring.modelled:
            table = table.with_columns(lost=lost, **ones)
            g, exists = field("g"), by_group(_ORDER.max()) // 2 >= censored_at // 2
            if within is not None:
                exists &= has_own_chances(self, ~_LOST, g)
        elif censoring.curve is None:
            g = product_limit(_LOST)
            table = table.sort(_ORDER).with_columns(lost=lost, **ones)
            table = table.with_columns(g=by_group(g if censoring.standard else runs.at_end(g, _SAME_TIME)))
            g, exists = field("g"), by_group(field("g").last()) > 0
        else:
            last = pl.when(is_cut).then(field("g_before")).otherwise(field("g_at"))
            table = table.with_columns(lost=lost, last=last, **ones)
            g, exists = pl.when(_ORDER & 1 == 0).then(field("g")).otherwise(field("last")), field("last") > 0
        return table, pl.when(exists).then(pl.when(_LOST).then(0.0).otherwise(1 / g))

    def whole_table(self, within: str | None = None, /, **columns: pl.Expr) -> Table:
        weight = {} if self.weight is None else {"w": self.weight}
        table = self._collected(**columns, **weight)
        return self._reweighted(table if within is None else table.numbered(within), columns, within)

    def _reweighted(self, table: Table, kept: Iterable[str], within: str | None = None) -> Table:
        table, factor = self._with_factor(table, within, unit="w" not in table.columns)
        return table.select(*kept, *self.sizes.columns, "order", "lost", sampled=_W, w=_W * factor)

    def table(self, **columns: pl.Expr) -> Table:
        return self.whole_table(**columns).select(*columns, *self.sizes.columns, "w", where=_W > 0)

    def signed_table(self, positive: pl.Expr, **columns: pl.Expr) -> Table:
        signed = pl.when(field("positive")).then(_W).otherwise(-_W)
        table = self.whole_table(**columns, positive=positive)
        return table.select(*columns, *self.sizes.columns, w=signed, where=_W > 0)

    def totals(
        self,
        conditions: Sequence[pl.Expr | None],
        values: Sequence[pl.Expr] = (),
        *,
        nonzero: pl.Expr | None = None,
    ) -> list[Total]:
        terms = {f"term{index}": term for index, term in enumerate([*conditions, *values])}
        given = {name: term for name, term in terms.items() if term is not None}
        weighted = {
            name: term.cast(pl.Float64) * (1.0 if self.weight is None else self.weight)
            for name, term in given.items()
        } | {"w": self.unit_weight}
        table = self._collected(**weighted)
        if self.repeats:
            merged = {
                name: field(name).sum() if name in weighted else field(name).first() for name in table.columns
            }
            table = table.per(_ORDER, shared=True, **merged)
        table, factor = self._with_factor(table)
        table, factor = table.with_columns(factor=factor), field("factor")
        sums = [factor.dot(field(name) if name in given else _W).alias(name) for name in terms]
        bound = self.bind(table.value(pl.when(~factor.has_nulls()).then(pl.struct(sums))))
        return [Total(bound.expr.struct.field(name)) for name in terms]

    def carried(self, influence: pl.Expr) -> pl.Expr:
        censoring = self.horizon.censoring
        if censoring.fixed:
            return influence
        later = influence.cum_sum(reverse=True)
        if self.horizon.approximate:
            # The censoring martingale, integrated against the later terms over the number at risk.
            n = self.sampling_weight
            at_risk = runs.at_start(n.cum_sum(reverse=True), _SAME_TIME)
            steps = Table.of(
                jump=pl.when(_LOST).then(later).otherwise(0.0), at_risk=at_risk, order=_ORDER, w=n
            )
            jump = field("jump") / field("at_risk")
            shared = runs.at_end((_W * jump / field("at_risk")).cum_sum(), _SAME_TIME)
            return influence + steps.column(_W * (jump - shared))
        reached = later if censoring.standard else runs.at_start(later, _SAME_TIME)
        return influence + censoring_influence(self.sampling_weight, _LOST, reached)


class RowsOfOneMean(CensoredRows):
    """A faster interval of a plain mean, for unweighted, independent rows with few distinct times.

    Among rows that share a time and a status, the influence is linear in the term that is averaged. So those
    rows are replaced by two counted rows, one standard deviation above and below the term's mean. The two
    have the same sum of influences and the same sum of squares as the rows that they replace.
    """

    def __init__(self, metric: str, columns: Mapping[str, Column], horizon: Horizon) -> None:
        super().__init__(metric, columns, horizon)
        self._merges = self.repeats and self.weight is None and "unit" not in columns
        self.sizes = Sizes(self._merges or self.sizes.counted)

    def whole_table(self, within: str | None = None, /, **columns: pl.Expr) -> Table:
        if not self._merges:
            return super().whole_table(within, **columns)
        ((name, term),), x, sd = columns.items(), field("x"), field("sd")
        alike = {"x": x.mean(), "sd": x.std(ddof=0), "w": x.len() / 2, "order": _ORDER.first()}
        table = self._collected(x=term).per(_ORDER, shared=True, **alike)
        pairs = {name: (x - sd).append(x + sd), "order": _ORDER.append(_ORDER), "w": _W.append(_W)}
        return self._reweighted(table.select(where=None, n=pairs["w"], **pairs), columns)
