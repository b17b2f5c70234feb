"""Metrics that are a smooth function of weighted means."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import small_sample
from polars_metrics._core.totals import Total, as_expr, ratio, times
from polars_metrics._inference.estimators import (
    SAMPLED,
    Estimator,
    Fit,
    Part,
    W,
    combined,
    expansion_term,
    mean,
    streamed_kish,
)
from polars_metrics._inference.shapes import Rule, Summary, effective_units
from polars_metrics._inputs.rows import Rows

# A sum of terms counts as 0 if it is below this share of the sum of their absolute values.
_ROUNDING = 1e-12
# Weighted fourth moments keep five digits up to this many standard deviations from 0.
_FAR_FROM_ZERO = 300


def itself(value: Total) -> Total:
    return value


def weighted_squares(rows: Rows, x: pl.Expr, u: pl.Expr) -> pl.Expr:
    """The mean of `u` times the squared distance of `x` from its mean under the rows' weights.

    It streams, and stays accurate for values far from 0.
    """
    assert rows.weight is not None
    w, raw = rows.weight, _mean(rows, u * x**2)

    def with_x(value: pl.Expr) -> pl.Expr:
        return rows.bind(pl.cov(rows.kept(value), rows.kept(x), ddof=0)).expr

    centre = _mean(rows, w * x) / _mean(rows, w)
    centred = with_x(u * x) - centre * with_x(u)
    if u is not w:
        # How far the weighted mean lies from the plain one.
        shift = with_x(w) / _mean(rows, w)
        centred += shift * (shift * _mean(rows, u) - with_x(u))
    # An outlier of tiny weight makes the covariances huge, and they cancel. Raw moments are then better.
    of_raw = raw - centre * (2 * _mean(rows, u * x) - centre * _mean(rows, u))
    return pl.when(100 * raw < with_x(u * x).abs()).then(of_raw).otherwise(centred)


def _sum_of_terms(terms: Sequence[pl.Expr]) -> pl.Expr:
    """A variance from terms of either sign. It is 0 if they cancel to within rounding, and NaN stays NaN."""
    total = pl.element().sum()
    return pl.list(terms).list.eval(total * (total > _ROUNDING * pl.element().abs().sum())).list.first()


@dataclass(frozen=True, eq=False)
class OfMeans(Estimator):
    """A function of the weighted means of some terms, each of which has one value for each row."""

    terms: pl.Expr | Mapping[str, pl.Expr]
    """One term, or several by name.

    `function` takes the mean of a single term by position, and the means of named terms by keyword. With
    `versus`, a term that does not read the prediction is shared by the two models.
    """
    function: Callable[..., Total] = itself
    void: pl.Expr | None = None
    """The metric is undefined if any row meets this condition."""
    needs: pl.Expr | None = None
    """The metric is undefined unless some row of positive weight meets this condition."""
    per_sampled: bool = False
    """Whether to divide by the sum of the sampling weights. The censoring weights may have another sum."""
    nonzero: pl.Expr | None = None
    """A cheap condition that holds wherever a term is not 0. With it, a term is evaluated only once."""

    @property
    def named(self) -> Mapping[str, pl.Expr]:
        return {"term": self.terms} if isinstance(self.terms, pl.Expr) else self.terms

    def _of(self, *means: Total) -> Total:
        if isinstance(self.terms, pl.Expr):
            return self.function(*means)
        return self.function(**dict(zip(self.terms, means, strict=True)))

    def means(self, rows: Rows) -> dict[str, pl.Expr]:
        terms, conditions = list(self.named.values()), [] if self.needs is None else [self.needs]
        if rows.uniform:
            means, needed = [rows.mean(term, self.nonzero).expr for term in terms], rows.totals(conditions)
        else:
            weight, *totals = rows.totals([None, *conditions], terms, nonzero=self.nonzero)
            weight, needed = rows.count() if self.per_sampled else weight, totals[: len(conditions)]
            means = [(total / weight).expr for total in totals[len(conditions) :]]
        # One null mean is enough to make the result null.
        if needed:
            means[0] = pl.when(needed[0].expr > 0).then(means[0])
        if self.void is not None:
            means[0] = pl.when(~rows.any(self.void)).then(means[0])
        return dict(zip(self.named, means, strict=True))

    def with_slopes(self, rows: Rows) -> Total:
        """The estimate, with its derivative in the mean of each term."""
        return self._of(*(Total.variable(name, value) for name, value in self.means(rows).items()))

    def estimate(self, rows: Rows) -> pl.Expr:
        return self._of(*map(Total, self.means(rows).values())).expr

    def columns(self, rows: Rows) -> Mapping[str, pl.Expr]:
        conditions = {"void": self.void, "needs": self.needs}
        terms = {f"term_{name}": term for name, term in self.named.items()}
        return terms | {name: value for name, value in conditions.items() if value is not None}

    def fit(self, table: Table) -> Fit:
        part = _per_sampled if self.per_sampled else mean
        if self.void is not None:
            table = table.empty_unless(~field("void").any())
        if self.needs is not None:
            table = table.empty_unless((field("needs") & (W > 0)).any())
        return combined(
            table, self._of, **{f"mean_{name}": part(field(f"term_{name}")) for name in self.named}
        )

    @property
    def is_root(self) -> bool:
        return self.function is Total.sqrt

    def expansion(self, rows: Rows) -> pl.Expr | None:
        """The `x_k` are the term, and a constant 1 whose slope subtracts its mean."""
        if not isinstance(x := self.terms, pl.Expr):
            return None
        slope = as_expr(self.with_slopes(rows).slopes["term"]) / rows.count().expr
        centre, squared, constant = self.means(rows)["term"], rows.squared_weight, pl.lit(0.0, pl.Float64)
        if squared is not None and not rows.unweighted:
            constant = slope * (rows.sum(squared * x).expr - centre * rows.squares().expr)
        moment = slope * _variance(rows, x) * rows.held().expr + centre * constant
        return pl.list([expansion_term(0, constant, -slope * centre), expansion_term(1, moment, slope)])

    def shortcut(self, rows: Rows, other: Estimator | None, rule: Rule) -> Summary | None:
        """The summary of one mean streams. The higher powers of a mix of several means need the rows."""
        if not isinstance(x := self.terms, pl.Expr):
            return None
        own = self.with_slopes(rows)
        slope, estimate, magnitude = own.slopes["term"], own.expr, own.expr.abs()
        if other is None:
            variance = as_expr(times(_variance(rows, x), times(slope, slope)))
        else:
            assert isinstance(other, OfMeans)
            z = other.named["term"]
            # Each row's difference between the models loses no precision when they nearly agree.
            rival, gap = other.with_slopes(rows), x - z
            estimate, magnitude, variance = (
                estimate - rival.expr,
                magnitude + rival.expr.abs(),
                _variance(rows, gap),
            )
            if not (isinstance(slope, float) and slope == 1):
                a, b = as_expr(slope), as_expr(rival.slopes["term"])
                terms = [a * b * variance, (a - b) * a * _variance(rows, x), (b - a) * b * _variance(rows, z)]
                estimate, variance = estimate * rows.any(gap != 0), _sum_of_terms(terms)
            else:
                weight, total = rows.totals([None], [gap])
                estimate = pl.when(estimate.is_not_null()).then((total / weight).expr)
            x = gap
        m, size = rows.size().expr, streamed_kish(rows)
        known = {
            "estimate": estimate,
            "magnitude": magnitude,
            "m": m,
            "size": size,
            **self.stated(rows, other),
        }
        totals, standardised = _standardised(rows, x, rule.powers)
        spread = (variance.clip(0) * rows.held().expr).sqrt() / rows.count().expr
        table = Table.row(**known, **totals, spread=spread)
        values = standardised | {
            "se": field("spread") * small_sample(field("m")).sqrt(),
            "squares": field("spread") ** 2,
            "units": effective_units(field("size"), []),
        }
        return Summary(table, values | {name: field(name) for name in known})


def _variance(rows: Rows, x: pl.Expr) -> pl.Expr:
    """The mean of the squared weight times the squared distance from the weighted mean."""
    if rows.squared_weight is not None:
        return weighted_squares(rows, x, rows.squared_weight)
    # A sliding `var` leaves a residue for equal values. Their kurtosis is NaN, as it also is if a fourth
    # power leaves the range of a float. Their extremes would take one more evaluation.
    variance = rows.bind(rows.kept(x).var(ddof=0)).expr
    return (
        pl.when(_kurtosis(rows, x).is_nan(), variance.is_between(1e-150, 1e150)).then(0.0).otherwise(variance)
    )


def _kurtosis(rows: Rows, x: pl.Expr) -> pl.Expr:
    return rows.bind(rows.kept(x).kurtosis(fisher=False)).expr


def _mean(rows: Rows, value: pl.Expr) -> pl.Expr:
    return rows.bind(rows.kept(value).mean()).expr


def _standardised(
    rows: Rows, x: pl.Expr, powers: Sequence[int]
) -> tuple[dict[str, pl.Expr], dict[str, pl.Expr]]:
    """Some totals, and on those and the `size`, the `skew` and `tails` of the influences on a mean.

    Each is a moment of the values, weighted as they are in the variance, times a factor for the number of
    rows and their unequal weights. That is exact without sampling weights.
    """
    if not powers:
        return {}, {}
    totals, per_row = {"plain": _kurtosis(rows, x)}, 1 / field("size")
    skew, kurtosis = field("skew"), field("plain")
    if rows.weight is None or (q := rows.squared_weight) is None:
        totals |= {"skew": rows.bind(rows.kept(x).skew()).expr} if 3 in powers else {}
    else:
        if not rows.unweighted:
            totals["per_row"] = _mean(rows, q / rows.weight * q) / _mean(rows, q) / rows.count().expr
            per_row = field("per_row")
        raw = {f"r{k}": _mean(rows, q * (x if k == 1 else x**k)) / _mean(rows, q) for k in (1, 2, 3, 4)}
        totals |= {"mu": _mean(rows, rows.weight * x) / _mean(rows, rows.weight), **raw}
        mu, (r1, r2, r3, r4) = field("mu"), map(field, raw)
        second = r2 - mu * (2 * r1 - mu)
        third = r3 - mu * (3 * r2 - mu * (3 * r1 - mu))
        fourth = r4 - mu * (4 * r3 - mu * (6 * r2 - mu * (4 * r1 - mu)))
        # Far from 0, powers of the values cancel and leave noise. The unweighted kurtosis then stands in.
        holds = mu**2 < _FAR_FROM_ZERO**2 * second
        skew = pl.when(holds).then(third / second**1.5).otherwise(0.0)
        kurtosis = pl.when(holds).then(fourth / second**2).otherwise(kurtosis)
    return totals, {"tails": kurtosis * per_row} | (
        {"skew": skew / field("size").sqrt()} if 3 in powers else {}
    )


def _per_sampled(term: pl.Expr) -> Part:
    return Part(
        ratio(W.dot(term), SAMPLED.sum()),
        influence=lambda _: W * term / SAMPLED.sum(),
        direct=lambda value: -value * SAMPLED / SAMPLED.sum(),
    )
