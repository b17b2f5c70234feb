"""The variances and covariances with which a report compares the estimates of different subgroups.

Two estimates are correlated if they share rows or clusters, as a subgroup and the whole sample do. Their
covariance is the sum of the products of their influences on what they share. So each group gives a list of
`units`, each with an id, a `moment` and a `slope`. The covariance of groups A and B is the sum of A's
`moment` times B's `slope`, over the units in both lists. There are two kinds of list:

- In general, a unit is a cluster or a row. Its moment and its slope are then both its influence. For a
  counted row, the moment is the influence of one copy.
- A metric made of sums needs no list of rows. Its influence is linear in a few values of the row, and each of
  those values is a unit: see `Estimator.expansion`.
"""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.sizes import kish, small_sample
from polars_metrics._inference.counts import OfCounts
from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.estimators import Estimator, W
from polars_metrics._inference.influence import CLUSTER, U, influences
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

UNITS = pl.List(pl.Struct({"unit": pl.UInt64, "moment": pl.Float64, "slope": pl.Float64}))
SCHEMA = pl.Struct(
    {
        # The sum of the squared influences of the rows or clusters, and that times the small-sample factor.
        "squares": pl.Float64,
        "variance": pl.Float64,
        # The variance if the rows were independent.
        "row_variance": pl.Float64,
        # The total weight and Kish's effective size of the rows that determine the metric's precision.
        # Several classes are combined as 1 / sum(1 / size), since each adds to the variance in inverse
        # proportion to its size.
        "weight": pl.Float64,
        "size": pl.Float64,
        # These limit the degrees of freedom. `least` is Kish's size of the smallest class, or any lower limit
        # that `Support` sets. `clusters` is the fewest clusters in which a class occurs, or null.
        "least": pl.Float64,
        "clusters": pl.Float64,
        # For an average over classes, a hash that tells which classes it covers. Otherwise null.
        "labels": pl.UInt64,
        # Null where no covariance was asked for.
        "units": UNITS,
        # Whether the estimate is a rate, such as sensitivity, and whether it is also a binomial proportion:
        # one without weights or clusters.
        "is_share": pl.Boolean,
        "is_binomial": pl.Boolean,
    }
)


def linearise(rows: Rows, statistic: Statistic, with_units: bool) -> pl.Expr:
    """A Struct of `SCHEMA`. Rows can be units only if they have the input `unit`, an unsigned id."""
    model, clustered = statistic(rows), "cluster" in rows.columns
    is_share = isinstance(model, OfCounts) and model.support.denominator is not None
    known = {
        "units": field("units") if with_units else pl.lit(None, UNITS),
        "is_share": pl.lit(is_share),
        "is_binomial": pl.lit(is_share and rows.unweighted and not clustered),
    }
    streams = not (clustered or rows.reweighted or "unit" in rows.columns)
    if streams and (expansion := model.expansion(rows)) is not None:
        return _streamed(rows, model, expansion, known).cast(SCHEMA)
    assert clustered or "unit" in rows.columns or not with_units, "Only rows with ids can be matched."
    return _held(rows, model, known).cast(SCHEMA)


def _classes(model: Estimator) -> Sequence[pl.Expr]:
    """The classes whose sizes limit the precision. If there are none, the size of the whole group does."""
    support = model.support
    if support.denominator is not None:
        return [support.denominator]
    # A metric that needs only one row of each class, such as the O/E ratio, averages over all the rows.
    return () if support.clusters == 1 else support.classes


def _sizes() -> dict[str, pl.Expr]:
    """The sizes in `SCHEMA`, from a table of each class's `weight` and Kish's `size` (NaN if it is empty)."""
    size = field("size").fill_nan(0.0)
    return {"weight": 1 / (1 / field("weight")).sum(), "size": 1 / (1 / size).sum(), "least": size.min()}


def _of_divisor(size: pl.Expr) -> pl.Expr:
    """Even if one term makes up the whole divisor, a test keeps one degree of freedom."""
    return size.fill_nan(None).clip(lower_bound=2)


def _hash_of_set(values: pl.Expr) -> pl.Expr:
    return values.unique().hash().bitwise_xor()


def _streamed(rows: Rows, model: Estimator, expansion: pl.Expr, known: dict[str, pl.Expr]) -> pl.Expr:
    flags: Sequence[pl.Expr | None] = [*_classes(model)] or [None]
    weights = [(rows.count(flag).expr, rows.squares(flag).expr) for flag in flags]
    classes = [record({"weight": w.cast(pl.Float64), "size": kish(w, squares)}) for w, squares in weights]
    limit = pl.lit(None, pl.Float64)
    if (term := model.support.divisor) is not None:
        assert not model.support.divides_by_variance, "Fourth moments do not stream."
        squares = term**2 if rows.squared_weight is None else term**2 * rows.squared_weight
        limit = _of_divisor(kish(rows.totals([], [term])[0].expr, rows.sum(squares).expr))
    table = Table.row(
        limit=limit,
        units=expansion,
        sizes=Table(pl.list(classes), ("weight", "size")).value(record(_sizes())),
        factor=small_sample(rows.size().expr),
    )
    products = field("units").list.eval(field("moment") * field("slope")).list.sum()
    table = table.with_columns(squares=products.clip(lower_bound=0))
    variance = field("squares") * field("factor")
    spread = {"squares": field("squares"), "variance": variance, "row_variance": variance}
    sizes = {name: field("sizes").struct.field(name) for name in _sizes()}
    sizes["least"] = pl.min_horizontal(sizes["least"], field("limit"))
    return table.value(record({**spread, **sizes, "clusters": pl.lit(None), "labels": pl.lit(None), **known}))


def _held(rows: Rows, model: Estimator, known: dict[str, pl.Expr]) -> pl.Expr:
    sizes, clustered = rows.sizes, "cluster" in rows.columns
    flags = {f"class{index}": flag for index, flag in enumerate(_classes(model))}
    support = model.support
    optional = {
        "label": support.each_label if support.denominator_label is None else support.denominator_label,
        "other_label": support.other_label,
        "chance_label": support.chance_label,
        "divisor": support.divisor,
        "cluster": rows.cluster() if clustered else None,
        "unit": rows.columns["unit"].expr if "unit" in rows.columns else None,
    }
    carried = flags | {name: value for name, value in optional.items() if value is not None}
    found = influences(rows, [model], bool(carried) or rows.reweighted or sizes.counted, **carried)
    u = found.influence if model.rescaled is None else found.influence * model.rescaled[0]
    table = Table.of(u=u, **{name: field(name) for name in ("w", *sizes.columns, *carried)})
    table = table.empty_unless(~U.has_nulls())

    def of_class(w: pl.Expr) -> dict[str, pl.Expr]:
        clusters = CLUSTER.filter(w > 0).n_unique() if clustered else pl.lit(None, pl.UInt32)
        return {"weight": w.sum(), "size": sizes.kish(w), "clusters": clusters}

    labels = _hash_of_set(field("label")) if "label" in carried else pl.lit(None, pl.UInt64)
    if "other_label" in carried:
        labels = labels.hash() ^ _hash_of_set(field("label").append(field("other_label")))
    if "label" in carried:
        classes = table.inside().per(field("label"), shared=False, **of_class(W))
    else:
        weights = [W * field(name) for name in flags] or [W]
        classes = Table(pl.list([record(of_class(w)) for w in weights]), ("weight", "size", "clusters"))

    if clustered:
        units = runs.sums_by(CLUSTER, u=U).select(unit=field("key").hash(), moment=U, slope=U)
    else:
        unit = field("unit").cast(pl.UInt64) if "unit" in carried else runs.position(pl.UInt64)
        units = Table.of(unit=unit, moment=sizes.of_a_copy(U), slope=U)
    limit = pl.lit(None, pl.Float64)
    if "divisor" in carried:
        term = field("divisor")
        if support.divides_by_variance:
            term = (term - W.dot(term) / W.sum()) ** 2
        limit = _of_divisor(sizes.kish(W * term))
    if "chance_label" in carried:
        label = field("chance_label")
        commonest = label.get(W.sum().over(label).arg_max(), null_on_oob=True)
        limit = sizes.kish(W * (label != commonest)).fill_nan(0.0)
    table = table.select(
        limit=limit,
        labels=labels,
        units=units.lists,
        sizes=classes.value(record(_sizes() | {"clusters": field("clusters").min()})),
        row_variance=sizes.squares(U) * small_sample(sizes.size()),
    )
    squares = field("units").list.eval(field("moment") * field("slope")).list.sum()
    variance = squares * small_sample(field("units").list.len()) if clustered else field("row_variance")
    result = {
        "squares": squares,
        "variance": variance,
        "row_variance": field("row_variance"),
        **{name: field("sizes").struct.field(name) for name in (*_sizes(), "clusters")},
        "labels": field("labels"),
    }
    result["least"] = pl.min_horizontal(result["least"], field("limit"))
    return found.rows.value(table.value(record(result | known)))
