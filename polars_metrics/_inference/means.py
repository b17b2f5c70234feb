"""Metrics that are a smooth function of weighted means."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from polars_metrics._binding import Table, field
from polars_metrics._inference.estimators import (
    SAMPLED,
    Classical,
    Estimator,
    Fit,
    Part,
    W,
    classes,
    combined,
    mean,
)
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows
from polars_metrics._totals import Total, as_expr, ratio

# The share of a sum of covariances that may be left of it by rounding alone.
_ROUNDING = 1e-12

OF_A_MEAN = Classical(shape="normal")
"""The textbook interval of a mean, whose standard error is the general one."""


def itself(value: Total) -> Total:
    return value


def covariance(rows: Rows, x: pl.Expr, z: pl.Expr, weight: pl.Expr | None) -> pl.Expr:
    """The mean of `weight * (x - mean(x)) * (z - mean(z))`, in one pass, even far from 0.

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
        # Those terms cancel if a row of no weight to speak of is far out. Then raw moments do better.
        mu, nu = (bound((w * value).mean()) / bound(w.mean()) for value in (x, z))
        raw = [bound((u * x * z).mean()), -nu * bound((u * x).mean()), -mu * bound((u * z).mean())]
        raw.append(mu * nu * bound(u.mean()))
        safer = 100 * raw[0].abs() < centred[0].abs() + centred[1].abs()
        result = pl.when(safer).then(pl.sum_horizontal(raw)).otherwise(pl.sum_horizontal(centred))
    varies = [bound(value.min()) < bound(value.max()) for value in ([x] if same else [x, z])]
    return pl.when(varies).then(result).otherwise(0.0)


def _kish(rows: Rows, among: pl.Expr) -> pl.Expr:
    """The effective number of some rows."""
    total = rows.count(among)
    return (total / (total if rows.weight is None else rows.sum(rows.weight**2, among)) * total).expr


@dataclass(frozen=True, eq=False)
class OfMeans(Estimator):
    """A function of the mean of the model's `term` and, if given, that of a term `shared` by all models."""

    term: pl.Expr
    function: Callable[..., Total] = itself
    shared: pl.Expr | None = None
    void: pl.Expr | None = None
    """One row that meets this makes the metric undefined."""
    needs: pl.Expr | None = None
    """The metric is undefined unless some row that has weight meets this."""
    per_sampled: bool = False
    """Whether to divide by the sampling weights alone, to which censoring weights need not add up."""
    nonnegative: bool = False
    """A promise that no term is NaN or negative, even by rounding, which makes its sum faster."""

    def _terms(self) -> dict[str, pl.Expr]:
        return {"term": self.term} | ({} if self.shared is None else {"shared": self.shared})

    def _means(self, rows: Rows) -> dict[str, pl.Expr]:
        terms = self._terms()
        conditions = [None] if self.needs is None else [None, self.needs]
        totals = rows.totals(conditions, list(terms.values()), nonnegative=self.nonnegative)
        weight = rows.count() if self.per_sampled else totals[0]
        means = {
            name: (total / weight).expr for name, total in zip(terms, totals[len(conditions) :], strict=True)
        }
        if self.needs is not None:
            means["term"] = pl.when(totals[1].expr > 0).then(means["term"])
        if self.void is not None:
            means["term"] = pl.when(~rows.any(self.void)).then(means["term"])
        return means

    def estimate(self, rows: Rows) -> pl.Expr:
        return self.function(*map(Total, self._means(rows).values())).expr

    def columns(self, rows: Rows) -> Mapping[str, pl.Expr]:
        conditions = {"void": self.void, "needs": self.needs}
        return self._terms() | {name: value for name, value in conditions.items() if value is not None}

    def fit(self, table: Table) -> Fit:
        parts = {name: mean(field(name)) for name in self._terms()}
        if self.per_sampled:
            weighted, sampled = W * field("term"), SAMPLED
            parts["term"] = Part(
                ratio(weighted.sum(), sampled.sum()),
                influence=lambda _: weighted / sampled.sum(),
                direct=lambda value: -value * sampled / sampled.sum(),
            )
        if self.void is not None:
            table = table.empty_unless(~field("void").any())
        if self.needs is not None:
            table = table.empty_unless((field("needs") & (W > 0)).any())
        return combined(table, self.function, **parts)

    def streamed(self, rows: Rows, other: Estimator | None) -> Summary:
        """A variance is a quadratic form in the slopes, whose matrix is made of covariances."""
        assert other is None or isinstance(other, OfMeans)
        models = [self, other] if other else [self]
        squared = None if rows.weight is None else rows.weight**2
        results = [
            model.function(*(Total.variable(name, value) for name, value in model._means(rows).items()))
            for model in models
        ]

        def moment(x: pl.Expr, z: pl.Expr) -> pl.Expr:
            return covariance(rows, x, z, squared)

        a = as_expr(results[0].slopes["term"])
        estimate = results[0].expr
        if other is None:
            terms = [a**2 * moment(self.term, self.term)]
        else:
            # In terms of the rows' differences, so that nothing cancels when the models nearly agree.
            b, gap = as_expr(results[1].slopes["term"]), self.term - other.term
            terms = [a * b * moment(gap, gap)]
            difference = estimate - results[1].expr
            if isinstance(slope := results[0].slopes["term"], float):
                weight, total = rows.totals([None], [gap])
                estimate = pl.when(difference.is_not_null()).then((slope * total / weight).expr)
            else:
                estimate = difference * rows.any(gap != 0)
                terms += [
                    (a - b) * a * moment(self.term, self.term),
                    (b - a) * b * moment(other.term, other.term),
                ]
        if self.shared is not None:
            c = as_expr(results[0].slopes["shared"]) - (results[1].slopes["shared"] if other else 0.0)
            terms += [c**2 * moment(self.shared, self.shared), 2 * c * a * moment(self.shared, self.term)]
            if other is not None:
                terms.append(-2 * c * b * moment(self.shared, other.term))

        m, enough = rows.size().expr, [rows.size(flag).expr >= self.least for flag in classes(models)]
        sizes = {} if self.among is None or other else {"kish": _kish(rows, self.among)}
        table = Table.row(
            **sizes,
            estimate=estimate,
            magnitude=pl.sum_horizontal(result.expr.abs() for result in results),
            scale=pl.when(m > 1, *enough).then(m / rows.count().expr / (m - 1).sqrt()),
            terms=pl.list(terms) if len(terms) > 1 else terms[0],
        )
        variance = field("terms").clip(lower_bound=0)
        if len(terms) > 1:
            variance = field("terms").list.sum()
            variance *= variance > _ROUNDING * field("terms").list.eval(pl.element().abs()).list.sum()
        se, size = variance.abs().sqrt() * field("scale"), (field("kish"), field("kish")) if sizes else None
        return Summary(table, field("estimate"), se, field("magnitude"), size=size)
