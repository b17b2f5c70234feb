"""Metrics that are a smooth function of weighted means."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import kish
from polars_metrics._core.totals import Total, as_expr, ratio, times
from polars_metrics._inference.estimators import (
    SAMPLED,
    Estimator,
    Fit,
    Part,
    Textbook,
    W,
    combined,
    expansion_term,
    mean,
    streamed_factor,
)
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows

# A sum of covariances counts as 0 if it is below this share of the sum of their absolute values.
_ROUNDING = 1e-12

OF_A_MEAN = Textbook(shape="normal")
"""The textbook interval of a mean: symmetric, with the usual influence-function standard error."""


def itself(value: Total) -> Total:
    return value


def covariance(rows: Rows, x: pl.Expr, z: pl.Expr, weight: pl.Expr | None) -> pl.Expr:
    """The mean of `weight * (x - mean(x)) * (z - mean(z))`, in one pass and accurate for values far from 0.

    The inner means are weighted by the sampling weight. It is exactly 0 if either value is constant.
    """
    same, x, z = x.meta.eq(z), rows.kept(x), rows.kept(z)

    def bound(aggregate: pl.Expr) -> pl.Expr:
        return rows.bind(aggregate).expr

    if rows.weight is None or weight is None:
        result = bound(x.var(ddof=0) if same else pl.cov(x, z, ddof=0))
    else:
        u, w = rows.kept(weight), rows.kept(rows.weight)
        with_x, with_z = (bound(pl.cov(u, value, ddof=0)) for value in (x, z))
        # How far each weighted mean lies from the plain one.
        d, e = (bound(pl.cov(w, value, ddof=0)) / bound(w.mean()) for value in (x, z))
        centred = [bound(pl.cov(u * x, z, ddof=0)), -bound(x.mean()) * with_z, -e * with_x, -d * with_z]
        centred.append(d * e * bound(u.mean()))
        # An outlier of tiny weight makes those terms large, and they cancel. Raw moments are then more
        # accurate.
        mu, nu = (bound((w * value).mean()) / bound(w.mean()) for value in (x, z))
        raw = [bound((u * x * z).mean()), -nu * bound((u * x).mean()), -mu * bound((u * z).mean())]
        raw.append(mu * nu * bound(u.mean()))
        safer = 100 * raw[0].abs() < centred[0].abs() + centred[1].abs()
        result = pl.when(safer).then(pl.sum_horizontal(raw)).otherwise(pl.sum_horizontal(centred))
    varies = [bound(value.min()) < bound(value.max()) for value in ([x] if same else [x, z])]
    return pl.when(varies).then(result).otherwise(0.0)


def sum_of_terms(terms: pl.Expr) -> pl.Expr:
    """A variance from a list of terms of either sign. It is 0 if they cancel to within rounding."""
    total = terms.list.sum()
    noise = _ROUNDING * terms.list.eval(pl.element().abs()).list.sum()
    # A sum that overflowed is passed on, so that its standard error becomes null and not 0.
    return pl.when(total.is_finite(), total <= noise).then(0.0).otherwise(total)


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
    nonnegative: bool = False
    """A promise that no term is NaN or negative, even by rounding, which makes its sum faster."""

    @property
    def named(self) -> Mapping[str, pl.Expr]:
        return {"term": self.terms} if isinstance(self.terms, pl.Expr) else self.terms

    def _of(self, *means: Total) -> Total:
        if isinstance(self.terms, pl.Expr):
            return self.function(*means)
        return self.function(**dict(zip(self.terms, means, strict=True)))

    def means(self, rows: Rows) -> dict[str, pl.Expr]:
        conditions = [None] if self.needs is None else [None, self.needs]
        totals = rows.totals(conditions, list(self.named.values()), nonnegative=self.nonnegative)
        weight = rows.count() if self.per_sampled else totals[0]
        means = [(total / weight).expr for total in totals[len(conditions) :]]
        # One null mean is enough to make the result null.
        if self.needs is not None:
            means[0] = pl.when(totals[1].expr > 0).then(means[0])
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

    def expansion(self, rows: Rows) -> pl.Expr:
        """The `x_k` are the terms, and a constant 1 whose slope subtracts their means."""
        weight, means, squared = rows.count().expr, self.means(rows), rows.squared_weight
        slopes = {name: as_expr(slope) / weight for name, slope in self.with_slopes(rows).slopes.items()}

        def summed(of_term: Callable[[str], pl.Expr]) -> pl.Expr:
            return pl.sum_horizontal(slope * of_term(name) for name, slope in slopes.items())

        def off_centre(name: str) -> pl.Expr:
            assert squared is not None
            return rows.sum(squared * self.named[name]).expr - means[name] * rows.squares().expr

        def moment(own: str) -> pl.Expr:
            spread = summed(lambda name: covariance(rows, self.named[name], self.named[own], squared))
            return spread * rows.held().expr + means[own] * constant

        constant = pl.lit(0.0, pl.Float64) if rows.unweighted else summed(off_centre)
        terms = [expansion_term(k, moment(name), slope) for k, (name, slope) in enumerate(slopes.items(), 1)]
        return pl.list([expansion_term(0, constant, -summed(means.__getitem__)), *terms])

    def shortcut(self, rows: Rows, other: Estimator | None) -> Summary:
        """The delta method on streamed totals: the variance is a quadratic form in the terms' covariances."""
        assert other is None or isinstance(other, OfMeans)
        models = [self, other] if other else [self]
        results = [model.with_slopes(rows) for model in models]
        # A row's influence is a sum of slopes times terms. Each name has one such product, or one per model.
        products: list[list[tuple[pl.Expr, pl.Expr]]] = []
        gaps: dict[str, pl.Expr] = {}
        for name, slope in results[0].slopes.items():
            a, x = as_expr(slope), self.named[name]
            if other is None:
                products.append([(a, x)])
            elif x.meta.eq(other.named[name]):
                products.append([(a - results[1].slopes[name], x)])
            else:
                products.append([(a, x), (-as_expr(results[1].slopes[name]), other.named[name])])
                gaps[name] = x - other.named[name]

        linear = all(isinstance(slope, float) for slope in results[0].slopes.values())
        terms = _variance_terms(rows, products, linear)
        among = None if other else self.support.denominator
        sizes = {} if among is None else {"kish": kish(rows.count(among).expr, rows.squares(among).expr)}
        table = Table.row(
            **sizes,
            estimate=results[0].expr if other is None else _difference(rows, results, gaps, linear),
            magnitude=pl.sum_horizontal(result.expr.abs() for result in results),
            scale=(rows.held().expr * streamed_factor(rows, models)).sqrt() / rows.count().expr,
            terms=pl.list(terms) if len(terms) > 1 else terms[0],
        )
        variance = sum_of_terms(field("terms")) if len(terms) > 1 else field("terms").clip(lower_bound=0)
        se, size = variance.abs().sqrt() * field("scale"), (field("kish"), field("kish")) if sizes else None
        return Summary(table, field("estimate"), se, field("magnitude"), size=size)


def _per_sampled(term: pl.Expr) -> Part:
    return Part(
        ratio(W.dot(term), SAMPLED.sum()),
        influence=lambda _: W * term / SAMPLED.sum(),
        direct=lambda value: -value * SAMPLED / SAMPLED.sum(),
    )


def _variance_terms(rows: Rows, products: list[list[tuple[pl.Expr, pl.Expr]]], linear: bool) -> list[pl.Expr]:
    """The terms of the variance of a sum of products, each of a slope and a term."""

    def moment(x: pl.Expr, z: pl.Expr) -> pl.Expr:
        return covariance(rows, x, z, rows.squared_weight)

    terms = []
    for (a, x), *rival in products:
        if not rival:
            terms.append(a**2 * moment(x, x))
            continue
        # Use each row's difference between the models, which loses no precision when they nearly agree.
        ((b, z),) = rival
        terms.append(-a * b * moment(x - z, x - z))
        if not linear:
            terms += [(a + b) * a * moment(x, x), (a + b) * b * moment(z, z)]
    pairs = ((one, other) for first, second in combinations(products, 2) for one in first for other in second)
    return terms + [2 * a * b * moment(z, x) for (a, x), (b, z) in pairs]


def _difference(rows: Rows, results: list[Total], gaps: Mapping[str, pl.Expr], linear: bool) -> pl.Expr:
    """The first estimate minus the second. It is exactly 0 if the models agree on every row."""
    difference = results[0].expr - results[1].expr
    if not gaps:
        return difference
    if not linear:
        return difference * rows.any(pl.any_horizontal(gap != 0 for gap in gaps.values()))
    first, *rest = (as_expr(times(results[0].slopes[name], gap)) for name, gap in gaps.items())
    weight, total = rows.totals([None], [sum(rest, first)])
    return pl.when(difference.is_not_null()).then((total / weight).expr)
