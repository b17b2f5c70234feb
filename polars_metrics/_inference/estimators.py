"""What a formula hands to the driver: how to get its estimate, and each row's influence on it.

A row's influence is its weight times the derivative of the estimate in that weight.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_metrics._binding import Table, field, let, record
from polars_metrics._declarations import Shape
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs
from polars_metrics._sizes import small_sample
from polars_metrics._totals import Total, as_expr, ratio

W = field("w")
SAMPLED = field("sampled")
"""In the table that a fit of reweighted rows is given, the weight before the reweighting."""

Correction = Literal["units", "classes", "none"]
"""The factor on the sum of squared influences: m / (m - 1) for m rows or clusters, as in R's survey; the
same within each class, as DeLong has it; or none, as in R's survival."""


@dataclass(frozen=True, eq=False)
class Fit:
    """An estimate and its influence, as expressions on a table that has all of a group's rows or none.

    If the table was sorted, it must still carry the columns that it was given.
    """

    table: Table
    estimate: pl.Expr
    """An aggregate."""
    influence: pl.Expr
    """Through the column `w`, which for a censored outcome includes the censoring weight and can be 0."""
    direct: pl.Expr | None = None
    """Any further influence of the sampling weight, which does not pass through the censoring weight."""

    def by_row(self, in_order: bool = True, may_be_empty: bool = True) -> pl.Expr:
        """Hand the fit of an `inner_table` back: a Struct of the fields above, for each row."""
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
    """A classical method, such as Wilson's, DeLong's or Wald's. It replaces the general one for rows that
    have neither sampling weights nor clusters."""

    summary: Callable[[], Summary] | None = None
    """The standard error of one model, if it has a formula of its own."""
    correction: Correction = "units"
    shape: Shape | None = None


@dataclass(frozen=True, eq=False)
class Support:
    """The rows that a standard error rests on. With too few of them, it is null."""

    classes: tuple[pl.Expr, ...] = ()
    """Classes of rows, each of which must lie in at least so many `rows`, or with clusters `clusters`."""
    rows: int = 2
    clusters: Literal[1, 2] = 2
    each_label: pl.Expr | None = None
    """A label whose classes count equally, so that each of them must lie in two rows or clusters."""
    denominator: pl.Expr | None = None
    """For a rate, the rows of its denominator. They give the effective size and the degrees of freedom."""
    divisor: pl.Expr | None = None
    """For a ratio of two sums, each row's term of the lower one. A few large terms can outweigh all the other
    rows, so Kish's size of the terms limits the degrees of freedom of a test between subgroups."""
    divides_by_variance: bool = False
    """Whether the terms are instead the squared distances of `divisor` from its mean."""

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
    """Likewise the shape of its interval."""
    rescaled: tuple[float, float] | None = None
    """A factor and then a shift, applied last."""
    magnitude: float = 0
    """The size of the numbers that it is made from, where the estimate's own size does not show that."""
    roughness: float = 0
    """How many times coarser than that rounding its derivatives are, if they are only approximate."""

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

    def shortcut(self, rows: Rows, other: Estimator | None) -> Summary | None:
        """The standard error that `fit` leads to, by a faster route, if there is one for these rows.

        It is asked only for rows without clusters or censoring weights.
        """
        raise NotImplementedError

    def expansion(self, rows: Rows) -> pl.Expr | None:
        """The influence as a linear function, if it is one: the sum over some k of `slope_k * w * x_k`.

        It is a List of `expansion_term`. `moment_k` is the sum over the rows of their influence times `w *
        x_k`. Any group's x are the same functions of a row, so one group's moments and another's slopes give
        the sum of the products of their influences on the first group's rows.
        """
        return None


def expansion_term(k: int, moment: pl.Expr, slope: pl.Expr) -> pl.Expr:
    return record({"unit": pl.lit(k, pl.UInt64), "moment": moment, "slope": slope})


@dataclass(frozen=True, eq=False)
class OfRows(Estimator):
    """A metric that needs a group's rows together, as to sort them."""

    inputs: Mapping[str, pl.Expr]
    fitter: Callable[[Table], Fit]
    quick: Callable[[], pl.Expr] | None = None
    """A faster route to the estimate alone."""
    quick_summary: Callable[[], Summary] | None = None
    """The `shortcut` for one model whose rows all weigh 1."""

    def estimate(self, rows: Rows) -> pl.Expr:
        if self.quick is not None:
            return self.quick()
        fit = self.fitter(rows.table(**self.inputs))
        return fit.table.value(fit.estimate)

    def columns(self, rows: Rows) -> Mapping[str, pl.Expr]:
        return self.inputs

    def fit(self, table: Table) -> Fit:
        return self.fitter(table)

    def shortcut(self, rows: Rows, other: Estimator | None) -> Summary | None:
        return self.quick_summary() if self.quick_summary and rows.uniform and other is None else None


@dataclass(frozen=True, eq=False)
class Part:
    """A statistic of a table, from which `combined` makes a metric."""

    value: pl.Expr
    influence: Callable[[pl.Expr], pl.Expr] | None
    """From the statistic's value to each row's influence on it."""
    direct: Callable[[pl.Expr], pl.Expr] | None = None


def total(value: pl.Expr) -> Part:
    return Part((W * value).sum(), lambda _: W * value)


def count(condition: pl.Expr) -> Part:
    weight = pl.when(condition).then(W).otherwise(0.0)
    return Part(weight.sum(), lambda _: weight)


def mean(value: pl.Expr) -> Part:
    return Part(ratio((W * value).sum(), W.sum()), lambda centre: W * (value - centre) / W.sum())


def combined(table: Table, function: Callable[..., Total], /, **parts: Part) -> Fit:
    """A smooth function of some statistics, by the chain rule."""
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
    """Some columns of a table as one of their own, to fit. Only `numbered` rows can be put back in order."""
    return Table.of(**columns, **({"row": runs.position(pl.UInt32)} if numbered else {}))


def required_classes(models: Sequence[Estimator], clustered: bool = False) -> list[pl.Expr]:
    """The classes of rows that must be large enough. Wilson's interval for one rate copes with a lone row."""
    found: list[pl.Expr] = []
    for support in (model.support for model in models if model.support.least(clustered)):
        paired_rate = [support.denominator] if support.denominator is not None and len(models) > 1 else []
        for flag in (*support.classes, *paired_rate):
            if not any(flag.meta.eq(known) for known in found):
                found.append(flag)
    return found


def streamed_factor(rows: Rows, models: Sequence[Estimator]) -> pl.Expr:
    """The small-sample factor of independent rows, or null if there is no standard error."""
    enough = [rows.size(flag).expr >= models[0].support.rows for flag in required_classes(models)]
    factor = small_sample(rows.size().expr)
    return pl.when(*enough).then(factor) if enough else factor
