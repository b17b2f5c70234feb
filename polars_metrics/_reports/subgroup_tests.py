"""The correlation of a subgroup's estimate with its reference's, and the test of their difference.

Both come from the column `LINEAR`, a Struct of `linearisation.SCHEMA` that a report adds to each estimate.
"""

from __future__ import annotations

import polars as pl

from polars_metrics._inference.linearisation import SCHEMA
from polars_metrics._kernels import fisher, student

LINEAR, CORRELATION = "_linear", "_correlation"
_OWN, _OTHER = (pl.col(name).struct.field for name in (LINEAR, "_of_reference"))
# A variance or a correlation that is this close to its limit has missed it by rounding alone.
_ROUNDING = 1e-12


def with_reference(table: pl.LazyFrame, alike: list[str]) -> pl.LazyFrame:
    """Add the reference's `LINEAR` and the `CORRELATION`, which is null if either estimate has no influence.

    Among the rows that agree on the keys `alike`, at most one has `_is_reference`.
    """
    table = table.with_row_index("_line").with_columns(
        _other=pl.when("_is_reference").then("_line").max().over(alike)
    )
    table = table.cache()
    units = table.select("_line", "_other", _OWN("units")).explode("units").drop_nulls().unnest("units")
    is_reference = pl.col("_line") == pl.col("_other")
    shared = units.filter(~is_reference).join(
        units.filter(is_reference).select("_other", "unit", theirs="slope"), on=["_other", "unit"]
    )
    products = shared.group_by("_line").agg(_products=pl.col("moment").dot("theirs"))
    # The joins must not copy the reference's units for every group. Setting that field to null would not do,
    # because Polars skips a `with_fields` whose result is never read.
    numbers = [_OWN(part.name) for part in SCHEMA.fields if part.name != "units"]
    table = table.with_columns(pl.struct(numbers).alias(LINEAR))
    references = table.filter(is_reference).select("_other", _of_reference=LINEAR)
    table = table.join(products, on="_line", how="left", maintain_order="left")
    table = table.join(references, on="_other", how="left", maintain_order="left")

    scale = _OWN("squares").sqrt() * _OTHER("squares").sqrt()
    r: pl.Expr = pl.when(scale > 0).then(pl.col("_products").fill_null(0) / scale).when(scale == 0).then(0.0)
    r = pl.when(r.abs() > 1 - _ROUNDING).then(r.sign()).otherwise(r)
    return table.with_columns(r.alias(CORRELATION)).drop("_line", "_other", "_products")


def p_value(own: pl.Expr, other: pl.Expr, overall: bool) -> pl.Expr:
    """The two-sided test that two estimates differ. With `overall`, the second includes the first's rows."""
    other_trials: pl.Expr
    trials, other_trials = (
        pl.when(_OWN("is_binomial")).then(side("weight").round()) for side in (_OWN, _OTHER)
    )
    hits, other_hits = (own * trials).round(), (other * other_trials).round()
    if overall:
        other_hits, other_trials = other_hits - hits, other_trials - trials
    exact = fisher.p_value(hits, trials, other_hits, other_trials)
    return pl.when(_OWN("is_binomial")).then(exact).otherwise(_student(own, other, overall))


def _student(own: pl.Expr, other: pl.Expr, overall: bool) -> pl.Expr:
    """A t test of the difference, with a floor on its variance.

    A small group's own variance is often far too low, which matters most in the far tail, where adjusted
    p-values are decided. So the variance is at least what it would be if the rows of both sides varied as
    much as those of the larger side.
    """

    def of_difference(first: pl.Expr, second: pl.Expr, r: pl.Expr | float) -> pl.Expr:
        return (first + second - 2 * r * (first * second).sqrt()).clip(lower_bound=0)

    share = _OWN("weight") / _OTHER("weight")
    size, other_size = _OWN("size"), _OTHER("size")
    # The variance of the difference if each row had a variance of 1.
    design = (1 - 2 * share if overall else 1) / size + 1 / other_size
    larger = pl.when(size > other_size).then(_OWN("row_variance") * size)
    per_row = larger.otherwise(_OTHER("row_variance") * other_size)
    # Rates of 0 and 1 have a variance of 0, so for rates the floor is at least the score test's variance.
    pooled = other if overall else (own * size + other * other_size) / (size + other_size)
    per_row = pl.max_horizontal(per_row, pl.when(_OWN("is_share")).then(pooled * (1 - pooled)))

    variance = of_difference(_OWN("variance"), _OTHER("variance"), pl.col(CORRELATION))
    # With clusters, the floor is compared with the variance for independent rows, and any shortfall is added
    # to the clustered variance. Flooring that directly would waste the power of shared clusters.
    of_rows = _OWN("row_variance") * (1 - 2 * share if overall else 1) + _OTHER("row_variance")
    of_rows = pl.when(_OWN("clusters").is_null()).then(variance).otherwise(of_rows)
    variance += (per_row * design - of_rows).clip(lower_bound=0)

    rest = _OTHER("least") * (1 - share if overall else 1)
    # Kish's size of two equal weights can miss 2 by rounding.
    df = pl.min_horizontal(_OWN("least"), rest, _OWN("clusters"), _OTHER("clusters")) * (1 + _ROUNDING) - 1
    gap = (own - other).abs()
    noise = _ROUNDING * (own.abs() + other.abs())
    t = pl.when(gap <= noise).then(0.0).when(variance.sqrt() > noise).then(gap / variance.sqrt())
    # A small group often lacks a rare class by chance. Its average is then over other classes than the
    # reference's, and the variance does not allow for the gap that this makes.
    same_classes = _OWN("labels").eq_missing(_OTHER("labels"))
    return student.p_value(t, pl.when(df >= 1, variance.is_finite(), same_classes).then(df))
