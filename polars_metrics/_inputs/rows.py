"""The rows that one metric evaluates: which are kept, what they weigh, and their totals and tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from polars_metrics._core.binding import Table, field, record, within
from polars_metrics._core.sizes import Sizes
from polars_metrics._core.totals import Total, indicator
from polars_metrics._inputs.checks import CheckedColumns
from polars_metrics._inputs.columns import Column
from polars_metrics._inputs.weights import read_counts, too_many


class Rows(CheckedColumns):
    """The inputs of one metric, at the time when Polars resolves the plan.

    A formula reads its inputs through the methods of `CheckedColumns`, and then takes one of two routes:

    - `totals` and `bind` stream. They refer to aggregates that are computed once for each group, and the
      formula is arithmetic on those.
    - `table` holds each group's rows in memory, for formulas that sort.

    Either way, rows with a null, or with a weight or a count of 0, are left out and are not checked. The
    others are the *kept* rows. For a censored outcome, `CensoredRows` multiplies the weights in `totals` and
    in the tables by inverse probability of censoring weights. The code calls that *reweighting*.

    A row may stand for several copies (see `_core/sizes.py`). So each row has a count, a sum of weights and
    a sum of squared weights, which `size`, `count` and `squares` add up. In a table, the column `w` is the
    row's sum of weights, and `sizes` derives sample sizes and sums of squares.
    """

    reweighted = False
    """Whether the rows have censoring weights. Those are computed in a table, so nothing streams."""
    case: pl.Expr | None = None
    """Whether each row is positive, if the outcome is a `pm.event_by` and not a column `y`."""
    labels: tuple[pl.Expr, pl.Expr] | None = None
    """The true and the predicted label, if the formula has read its rows as `decisions`."""
    compared: tuple[int, Sequence[bool]] | None = None
    """For a fairness gap: its `min_n`, and the outcomes whose rates it compares, if it reads any."""
    sampling_weight = field("w")
    """In a `whole_table`, the weight before any reweighting."""

    def __init__(self, metric: str, columns: Mapping[str, Column]) -> None:
        super().__init__(metric, columns)
        self._values: dict[str, pl.Expr] = {}
        self._holds_rows = False
        self.sizes = Sizes(counted="frequency" in columns)
        self.copies: pl.Expr | None = None
        """The number of rows that each stands for, as Int64, if they are counted."""
        self.weight: pl.Expr | None = None
        """The sum of the sampling weights of a row's copies, unless that is always 1."""
        self.squared_weight: pl.Expr | None = None
        """The sum of their squares."""
        if "weight" in columns:
            self.weight = self.number("weight")
            self.squared_weight = self.weight**2
            self.refuse("weight", self.weight < 0, "a negative weight", "Correct or drop those rows.")
            self.keep &= self.weight != 0
        if self.sizes.counted:
            self._count_copies()

    def _count_copies(self) -> None:
        column = self.columns["frequency"]
        self.copies, fault = read_counts(self.metric, column)
        self.keep &= self.copies.fill_null(0) > 0
        self.refuse_with(fault, "an invalid count")
        n = self.copies.cast(pl.Float64)
        self.refuse_with(too_many(column, self.kept(n).sum()), "too many rows")
        if "squares" in self.columns:
            self.squared_weight = self.columns["squares"].expr
        elif self.weight is None:
            self.weight = self.squared_weight = n
        else:
            self.weight, self.squared_weight = n * self.weight, n * self.weight**2

    @property
    def unweighted(self) -> bool:
        """Whether every copy weighs 1, so that sums of weights are counts and classical methods apply."""
        return "weight" not in self.columns and not self.reweighted

    @property
    def uniform(self) -> bool:
        """Whether there are neither weights nor counts, so that a formula need not read `w` at all."""
        return self.weight is None and not self.reweighted

    @property
    def unit_weight(self) -> pl.Expr:
        """Each kept row's `weight`, which is 1 if none was given."""
        return indicator(self.keep) if self.weight is None else self.weight

    @property
    def count_dtype(self) -> pl.DataType:
        return pl.Int64() if self.unweighted else pl.Float64()

    def bind(self, aggregate: pl.Expr) -> Total:
        """Refer to an aggregate that is computed once, however often the formula uses it."""
        known = (name for name, value in self._values.items() if value.meta.eq(aggregate))
        name = next(known, str(len(self._values)))
        self._values[name] = aggregate
        return Total(field(name))

    def any(self, condition: pl.Expr) -> pl.Expr:
        return self.bind((self.keep & condition).any()).expr

    def held(self) -> Total:
        """The number of kept rows in the frame, with each counted row taken once."""
        return self.bind(indicator(self.keep, pl.Int64).sum())

    def size(self, condition: pl.Expr | None = None) -> Total:
        """The number of rows that meet a condition, with their copies, whatever they weigh."""
        chosen = self.keep if condition is None else self.keep & condition
        copies = pl.lit(1, pl.Int64) if self.copies is None else self.copies
        return self.bind(pl.when(chosen).then(copies).otherwise(pl.lit(0, pl.Int64)).sum())

    def sum(self, value: pl.Expr, condition: pl.Expr | None = None) -> Total:
        """The unweighted sum of a value over the kept rows, or over those that meet a condition.

        In overlapping windows Polars updates a sliding sum, which leaves a rounding residue where the sum
        should be 0. So the result is set to exactly 0 if no row meets the condition or, without a condition,
        if every value is 0. That evaluates the value a second time.
        """
        if condition is None:
            terms, has_any = self.kept(value), self.keep & (value != 0)
        else:
            has_any = self.keep if condition is self.keep else self.keep & condition
            # Zeros add up faster than scattered nulls are skipped.
            terms = pl.when(has_any).then(value).otherwise(0.0)
        return self.bind(pl.when(has_any.any()).then(terms.sum()).otherwise(0.0))

    def mean(self, value: pl.Expr, nonzero: pl.Expr | None = None) -> Total:
        """The mean of a value over `uniform` rows. As in `sum`, it is exactly 0 if every value is."""
        has_any = (
            self.keep if nonzero is self.keep else self.keep & (value != 0 if nonzero is None else nonzero)
        )
        # Adding 0 turns -0.0, from a negative residue, into 0.0.
        return self.bind(self.kept(value).mean() * has_any.any() + 0.0)

    def count(self, condition: pl.Expr | None = None) -> Total:
        """The total sampling weight of the rows that meet a condition."""
        if self.weight is None or "weight" not in self.columns:
            return self.size(condition)
        return self.sum(self.weight, self.keep if condition is None else condition)

    def squares(self, condition: pl.Expr | None = None) -> Total:
        """The sum of the squared sampling weights of the rows that meet a condition."""
        if self.squared_weight is None or "weight" not in self.columns:
            return self.size(condition)
        return self.sum(self.squared_weight, self.keep if condition is None else condition)

    def totals(
        self,
        conditions: Sequence[pl.Expr | None],
        values: Sequence[pl.Expr] = (),
        *,
        nonzero: pl.Expr | None = None,
    ) -> list[Total]:
        """The weight of the rows that meet each condition (None for all), then each value's weighted sum."""
        weighted = (value if self.weight is None else value * self.weight for value in values)
        return [
            *map(self.count, conditions),
            *(self.sum(value, nonzero) for value in weighted),
        ]

    def collect(self, **columns: pl.Expr) -> Table:
        """The kept rows, with no weight of any kind. Counted rows have their count `n`."""
        assert "squares" not in self.columns, "Rows that were merged with unequal weights can only stream."
        self._holds_rows = True
        if self.copies is not None:
            columns["n"] = self.copies.cast(pl.Float64)
        chosen = pl.all_horizontal(self.keep, *self._well_formed)
        # With `maintain_order=False`, a lazy `over` would copy a group's list for each of its rows.
        lists = record(columns).filter(chosen).implode()
        if self._limits:
            lists = lists.list.head(min(self._limits) * (self.keep.len() <= min(self._limits)))
        return Table(lists, tuple(columns))

    def whole_table(self, within: str | None = None, /, **columns: pl.Expr) -> Table:
        """Every kept row, with its weight in a column `w`. Reweighting can make that 0, or null.

        `within` names a column of subgroups, each of which gets its own estimate of censoring. For a censored
        outcome, that column comes back as ranks: see `Table.numbered`.
        """
        return self.collect(**columns, w=self.unit_weight)

    def table(self, **columns: pl.Expr) -> Table:
        """The rows that have a positive weight, with that weight in a column `w`."""
        return self.whole_table(**columns)

    def signed_table(self, positive: pl.Expr, **columns: pl.Expr) -> Table:
        """Like `table`, with `w` negated for a negative row: one column in place of two."""
        sign = pl.when(positive).then(1.0).otherwise(-1.0)
        return self.collect(**columns, w=sign if self.weight is None else sign * self.weight)

    def carried(self, influence: pl.Expr) -> pl.Expr:
        """Convert a row's influence through `w`, in a `whole_table`, to that through its sampling weight.

        The two differ only for a censored outcome, where a row also affects the others' censoring weights.
        """
        return influence

    def finish(self, result: pl.Expr, origin: pl.Expr | None = None, *, checked: bool = True) -> pl.Expr:
        """Complete a formula: compute the totals that it refers to, and make it depend on the checks."""
        if len(self._values) == 1 and result.meta.eq(field("0")):
            result = self._values["0"]
        elif self._values:
            result = within(result, **self._values)
        if self._holds_rows:
            # A lazy `select` then hands the whole formula to the in-memory engine, and not only the
            # collecting of the rows. The streaming engine would work on that one list with one thread.
            result = result.implode().list.first()
        return self.checked(result, origin) if checked else result


def complete_rows(rows: Rows) -> pl.Expr:
    for role in rows.columns:
        rows.refuse_nan(role)
    return rows.size().expr
