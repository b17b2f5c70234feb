"""What a formula returns to the driver: how to compute its estimate, and each row's influence on it.

A row's *influence* is its weight times the derivative of the estimate with respect to that weight. It is the
empirical influence function (the infinitesimal jackknife), scaled so that the sum of its squares estimates
the variance.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_metrics._core.binding import Table, field, let, record
from polars_metrics._core.declarations import Shape
from polars_metrics._core.sizes import Sizes, kish
from polars_metrics._core.totals import Total, as_expr, ratio
from polars_metrics._inference.shapes import Rule, Summary
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

W = field("w")
SAMPLED = field("sampled")
"""For a censored outcome, the sampling weight in the table that `fit` is given. `W` includes censoring."""

Correction = Literal["units", "classes", "none"]
"""The small-sample factor on the sum of squared influences.

- "units": m / (m - 1) for m rows or clusters, as in R's survey.
- "classes": the same within each class, as in DeLong's method.
- "none": no factor, as in R's survival.
"""


@dataclass(frozen=True, eq=False)
class Fit:
    """An estimate and each row's influence on it, as expressions on a table.

    The table has all of a group's rows, or none if the estimate is undefined. A fit that sorts the table must
    keep the columns that it was given, since the driver uses them to restore the order of the rows.
    """

    table: Table
    estimate: pl.Expr
    """An aggregate."""
    influence: pl.Expr
    """The influence through `w`. For a censored outcome, `w` includes the censoring weight and can be 0."""
    direct: pl.Expr | None = None
    """Any further influence of the sampling weight, which does not pass through the censoring weight."""

    def by_row(self, in_order: bool = True, may_be_empty: bool = True) -> pl.Expr:
        """Return the fit of an `inner_table` to the outer table, as a Struct of these fields for each row."""
        parts = {"influence": self.influence} | ({} if self.direct is None else {"direct": self.direct})
        if in_order and self.table.shuffled:
            # Sorting the row numbers with their positions packed in is twice as fast as `arg_sort`.
            packed = field("row").cast(pl.UInt64) * 2**32 + runs.position(pl.UInt64)
            places = packed.sort().cast(pl.UInt32, wrap_numerical=True)
            parts = {name: part.gather(places) for name, part in parts.items()}
        result = self.table.column(record({"estimate": self.estimate, **parts}))
        return result.gather(runs.position(pl.UInt32), null_on_oob=True) if may_be_empty else result


@dataclass(frozen=True, eq=False)
class Textbook:
    """A classical method, such as Wilson's, DeLong's or Wald's.

    It replaces the influence-function method for rows that have no sampling weights, censoring weights or
    clusters.
    """

    summary: Callable[[], Summary] | None = None
    """The standard error of one model, if it has a formula of its own."""
    correction: Correction = "units"


@dataclass(frozen=True, eq=False)
class Portion:
    """A number of rows: a share of Kish's effective size of those that meet a condition, or of all."""

    among: pl.Expr | None = None
    share: float = 1


@dataclass(frozen=True, eq=False)
class Support:
    """The rows that a standard error rests on. With too few of them, the standard error is null.

    The scarcest of its classes sets the `size` and the effective units of a `Summary`.
    """

    classes: tuple[pl.Expr, ...] = ()
    """Conditions that each define a class, such as the cases.

    Each class must have at least `rows` rows or, with clusters, occur in at least `clusters` clusters.
    """
    rows: int = 2
    clusters: Literal[1, 2] = 2
    each_label: pl.Expr | None = None
    """For a macro average, each row's label. Every label must then occur in two rows, or in two clusters."""
    labels: tuple[pl.Expr, ...] = ()
    """For a metric of several classes, the true or the predicted labels, or both."""
    of_labels: Callable[[Sizes], pl.Expr] | None = None
    """The size that follows from the `labels`: a function of `classes.py`."""
    averaged_over: int = 0
    """For an average over classes, how many of the `labels` decide which classes a group's average covers."""
    denominator: pl.Expr | None = None
    """For a rate, the rows of its denominator."""
    size: Portion | None = None
    """For an `OfRows`, the size to use in place of the scarcest class's."""
    df: Portion | None = None
    """For an `OfRows`, the degrees of freedom of its critical value. Clusters can lower them."""

    def least(self, clustered: bool) -> int:
        return self.clusters if clustered else self.rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimator:
    """One model's metric. Subclasses say how it is computed."""

    correction: Correction = "units"
    textbook: Textbook | None = None
    support: Support = Support()
    bounds: tuple[float, float] | None = None
    """Its range before any rescaling, where that is not the declared one."""
    shape: Shape | None = None
    """The shape of its interval, where that is not the declared one."""
    step: float = 0
    """For a metric of decisions, how far one row can move it, times the size of the scarcest class.

    It is 1 for a rate. A paired test allows for one more row that moves it so far in each direction, and so
    does an interval that is not Wilson's.
    """
    binary: pl.Expr | None = None
    """For a mean, whether a row's value is 0 or 1. A group of such rows gets the limits of a rate."""
    unseen: Callable[[], pl.Expr] | None = None
    """For a metric with one bound that rare rows drive: its distance from the bound, per share of such rows.

    A sample can lack those rows by chance, so the interval always reaches the value that they would give.
    The function returns an expression on the totals of `Rows`.
    """
    rescaled: tuple[float, float] | None = None
    """A factor and then a shift, applied last."""
    magnitude: float = 0
    """The size of the intermediate values, if they can be far larger than the estimate.

    It sets the level of rounding error, below which a standard error is reported as 0.
    """
    roughness: float = 0
    """For numerical derivatives, how many times larger their error is than that rounding error."""

    @property
    def is_root(self) -> bool:
        """Whether it is the square root of a mean, whose limits are the roots of that mean's."""
        return False

    def stated(self, rows: Rows, other: Estimator | None) -> dict[str, pl.Expr]:
        """The values of a `Summary` that do not come from the influences, on the totals of `Rows`."""
        if self.binary is not None:
            both = self.binary if other is None or other.binary is None else self.binary & other.binary
            return {"binary": ~rows.any(~both)}
        return {"unseen": self.unseen()} if self.unseen and other is None else {}

    def rounded_at(self, size: pl.Expr, units: pl.Expr) -> pl.Expr:
        """The magnitude of a `Summary`, from the size of the estimates and the number of rows or clusters."""
        size = size + self.magnitude if self.magnitude else size
        return size * (1 + self.roughness / units.sqrt()) if self.roughness else size

    def estimate(self, rows: Rows) -> pl.Expr:
        """The estimate alone, by the cheapest route."""
        raise NotImplementedError

    def columns(self, rows: Rows) -> Mapping[str, pl.Expr]:
        """The columns that `fit` needs beside `w` and, for counted rows, `n`."""
        raise NotImplementedError

    def fit(self, table: Table) -> Fit:
        raise NotImplementedError

    def shortcut(self, rows: Rows, other: Estimator | None, rule: Rule) -> Summary | None:
        """The summary that `fit` leads to, by a faster route, if there is one for these rows.

        The driver calls it only for rows without clusters or censoring weights. `other` is the `versus`
        model.
        """
        raise NotImplementedError

    def expansion(self, rows: Rows) -> pl.Expr | None:
        """The influence in a form that gives covariances between groups from streamed totals, or None.

        This applies if a row's influence is the sum over k of `slope_k * w * x_k`, where each `x_k` is a
        function of the row alone and `slope_k` is a constant of the group. The result is a List with one
        `expansion_term` for each k. Its `moment_k` is the sum over the group's rows of their influence times
        `w * x_k`.

        The `x_k` are the same in every group. So if group B contains group A, the sum over k of A's
        `moment_k` times B's `slope_k` is the covariance of the two estimates.
        """
        return None


def expansion_term(k: int, moment: pl.Expr, slope: pl.Expr) -> pl.Expr:
    return record({"unit": pl.lit(k, pl.UInt64), "moment": moment, "slope": slope})


@dataclass(frozen=True, eq=False)
class OfRows(Estimator):
    """A metric that needs all of a group's rows in memory, usually to sort them."""

    inputs: Mapping[str, pl.Expr]
    fitter: Callable[[Table], Fit]
    quick: Callable[[], pl.Expr] | None = None
    """A faster route to the estimate alone."""
    quick_summary: Callable[[], Summary] | None = None
    """A faster route to the standard error of one model, used when there are neither weights nor counts."""

    def estimate(self, rows: Rows) -> pl.Expr:
        if self.quick is not None:
            return self.quick()
        fit = self.fitter(rows.table(**self.inputs))
        return fit.table.value(fit.estimate)

    def columns(self, rows: Rows) -> Mapping[str, pl.Expr]:
        return self.inputs

    def fit(self, table: Table) -> Fit:
        return self.fitter(table)

    def shortcut(self, rows: Rows, other: Estimator | None, rule: Rule) -> Summary | None:
        return self.quick_summary() if self.quick_summary and rows.uniform and other is None else None


@dataclass(frozen=True, eq=False)
class Part:
    """One statistic of a table, such as a mean, with its influence. `combined` makes a metric of several."""

    value: pl.Expr
    influence: Callable[[pl.Expr], pl.Expr] | None
    """A function that takes the statistic's value and gives each row's influence on it."""
    direct: Callable[[pl.Expr], pl.Expr] | None = None


def total(value: pl.Expr) -> Part:
    return Part((W * value).sum(), lambda _: W * value)


def count(condition: pl.Expr) -> Part:
    weight = pl.when(condition).then(W).otherwise(0.0)
    return Part(weight.sum(), lambda _: weight)


def mean(value: pl.Expr) -> Part:
    return Part(ratio((W * value).sum(), W.sum()), lambda centre: W * (value - centre) / W.sum())


def combined(table: Table, function: Callable[..., Total], /, **parts: Part) -> Fit:
    """Fit a smooth function of some statistics, with its influence by the chain rule (delta method)."""
    result = function(*(Total.variable(name, field(name)) for name in parts))
    slopes = {f"by_{name}": as_expr(slope) for name, slope in result.slopes.items()}
    known = record({"estimate": result.expr, **slopes, **{name: field(name) for name in parts}})
    table = table.with_columns(
        known=let(lambda *_: known, **{name: part.value for name, part in parts.items()})
    )
    read = field("known").struct.field

    def chained(routes: Mapping[str, Callable[[pl.Expr], pl.Expr] | None]) -> pl.Expr | None:
        terms = [read(f"by_{name}") * route(read(name)) for name in result.slopes if (route := routes[name])]
        return sum(terms[1:], terms[0]) if terms else None

    influence = chained({name: part.influence for name, part in parts.items()})
    assert influence is not None
    return Fit(table, read("estimate").first(), influence, chained({n: p.direct for n, p in parts.items()}))


def inner_table(numbered: bool, /, **columns: pl.Expr) -> Table:
    """Copy some columns of a table into a nested table, which a fit is free to sort.

    With `numbered`, the rows get a column `row`, so that `Fit.by_row` can restore their order.
    """
    return Table.of(**columns, **({"row": runs.position(pl.UInt32)} if numbered else {}))


def streamed_kish(rows: Rows, flag: pl.Expr | None = None) -> pl.Expr:
    """Kish's effective number of the rows, or of those that meet a condition."""
    weight = rows.count(flag).expr
    return weight.cast(pl.Float64) if rows.unweighted else kish(weight, rows.squares(flag).expr)
