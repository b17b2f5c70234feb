"""The correlation of a subgroup's estimate with its reference's, and the test of their difference.

Both come from the column `LINEAR`, a Struct of `linearisation.SCHEMA` that a report adds to each estimate.
"""

from __future__ import annotations

import math
from functools import cache

import polars as pl

from polars_metrics._core.binding import field, let
from polars_metrics._inference.linearisation import LEVEL, SCHEMA
from polars_metrics._kernels import fisher, mover, student, wilson

LINEAR, CORRELATION = "_linear", "_correlation"
_OWN, _OTHER = (pl.col(name).struct.field for name in (LINEAR, "_of_reference"))
# A variance or a correlation that is this close to its limit has missed it by rounding alone.
_ROUNDING = 1e-12
_DF = pl.min_horizontal(_OWN("df"), _OTHER("df")).clip(1)
COMPARABLE = _OWN("labels").eq_missing(_OTHER("labels"))
"""A small group often lacks a rare class by chance. Its average is then over other classes than the
reference's, and no variance allows for the gap that this makes."""


def with_reference(table: pl.LazyFrame, alike: list[str], with_units: bool) -> pl.LazyFrame:
    """Add the reference's `LINEAR` and the `CORRELATION`, which is null unless both have `units`.

    Among the rows that agree on the keys `alike`, at most one has `_is_reference`.
    """
    table = table.with_row_index("_line").with_columns(
        _other=pl.when("_is_reference").then("_line").max().over(alike)
    )
    if not with_units:
        theirs = pl.col(LINEAR).gather(pl.col("_other")).alias("_of_reference")
        return table.with_columns(theirs, pl.lit(None, pl.Float64).alias(CORRELATION))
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
    squares = _OWN("units").list.eval(field("moment") * field("slope")).list.sum()
    table = table.with_columns(pl.struct(*numbers, spread=squares.clip(0).sqrt()).alias(LINEAR))
    references = table.filter(is_reference).select("_other", _of_reference=LINEAR)
    table = table.join(products, on="_line", how="left", maintain_order="left")
    table = table.join(references, on="_other", how="left", maintain_order="left")

    scale = _OWN("spread") * _OTHER("spread")
    r: pl.Expr = pl.when(scale > 0).then(pl.col("_products").fill_null(0) / scale).when(scale == 0).then(0.0)
    r = pl.when(r.abs() > 1 - _ROUNDING).then(r.sign()).otherwise(r)
    return table.with_columns(r.alias(CORRELATION)).drop("_line", "_other", "_products")


@cache
def p_value(overall: bool, binomial: bool | None) -> pl.Expr:
    """The two-sided test that two estimates differ. With `overall`, the second includes the first's rows.

    If all the rows or none are known to be `binomial`, only one kind of test is planned.
    """
    if binomial is None:
        return pl.when(_OWN("is_binomial")).then(p_value(overall, True)).otherwise(p_value(overall, False))
    if binomial:
        other_trials: pl.Expr
        trials, other_trials = (pl.when(_OWN("is_binomial")).then(side("size")) for side in (_OWN, _OTHER))
        hits, other_hits = (_OWN("estimate") * trials).round(), (_OTHER("estimate") * other_trials).round()
        if overall:
            other_hits, other_trials = other_hits - hits, other_trials - trials
        return fisher.p_value(hits, trials, other_hits, other_trials)
    # The floor can keep a p-value from being significant, but cannot take it far from the interval's.
    p = let(
        lambda p, floored: p + (floored - p).clip(0, 1 - LEVEL).fill_null(0),
        p=_from_limits(),
        floored=_from_larger_side(overall),
    )
    return pl.when(COMPARABLE).then(p)


def _from_limits() -> pl.Expr:
    """The p-value that is under 0.05 exactly when MOVER's 95% interval of the difference leaves out 0.

    MOVER's margin on the side of 0 is read as a critical value times a standard error. Student's t on the
    smaller side's degrees of freedom gives the far tail, and the normal the centre.
    """
    own, other = ([side(name) for name in ("estimate", "lower", "upper")] for side in (_OWN, _OTHER))
    lower, upper = mover.of_difference(own, other, pl.col(CORRELATION).fill_null(0))
    gap = _OWN("estimate") - _OTHER("estimate")
    noise = _ROUNDING * (_OWN("estimate").abs() + _OTHER("estimate").abs())

    def of_margins(margins: pl.Expr, df: pl.Expr) -> pl.Expr:
        normal = (margins * (wilson.normal_quantile(LEVEL) / math.sqrt(2))).erfc()
        return normal.clip(student.p_value(margins * student.quantile(LEVEL, df), df))

    margin = pl.when(gap > 0).then(gap - lower).otherwise(upper - gap)
    margins = (
        pl.when(margin.is_not_null(), gap.abs() <= noise)
        .then(0.0)
        .when(margin > noise)
        .then(gap.abs() / margin)
    )
    return let(of_margins, margins=margins, df=_DF)


def _from_larger_side(overall: bool) -> pl.Expr:
    """A t test in which the rows of both sides vary at least as much as those of the larger side.

    The interval of an unbounded loss is too narrow if a small group happens to lack the rare large values.
    Its own rows cannot show that, and it matters most in the far tail, where adjusted p-values are decided.
    """
    size, other_size = _OWN("size"), _OTHER("size")
    # What a group shares with everyone takes twice that part out of its variance.
    own_part = 1 - 2 * size / other_size if overall else 1
    larger = pl.when(size > other_size).then(_OWN("row_variance") * size)
    floor = larger.otherwise(_OTHER("row_variance") * other_size) * (own_part / size + 1 / other_size)
    # Only the shortfall of independent rows is added. Flooring the whole would waste the power of shared
    # clusters.
    shortfall = (floor - _OWN("row_variance") * own_part - _OTHER("row_variance")).clip(0)
    a, b = _OWN("se"), _OTHER("se")
    variance = (a - b) ** 2 + 2 * (1 - pl.col(CORRELATION).fill_null(0)) * a * b + shortfall
    t = (_OWN("estimate") - _OTHER("estimate")) / variance.sqrt()
    return student.p_value(pl.when(variance > 0).then(t), _DF)
