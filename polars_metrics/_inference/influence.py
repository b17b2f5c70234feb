"""The general route to a standard error, from the influence function.

Each row's influence, the column `u`, is summed within its cluster if there are clusters. The variance is the
sum of the squares, times a small-sample factor.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.sizes import Sizes, small_sample
from polars_metrics._inference.estimators import (
    Correction,
    Estimator,
    OfRows,
    W,
    inner_table,
    required_classes,
)
from polars_metrics._inference.shapes import Summary
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

U, CLUSTER = field("u"), field("cluster")
_LABEL = field("label")
_DENOMINATOR = pl.when(field("among")).then(W).otherwise(0.0)


@dataclass(frozen=True, eq=False)
class Influences:
    """The fit of one model, or the difference of two."""

    rows: Table
    """The group's rows with `w`. The other fields are expressions on them."""
    influence: pl.Expr
    """Null on every row if the fit is undefined."""
    estimate: pl.Expr
    magnitude: pl.Expr
    """The sum of the absolute values of the models' estimates."""


def influences(rows: Rows, models: Sequence[Estimator], in_order: bool, **carried: pl.Expr) -> Influences:
    """Fit one model, or two for their difference. The table also keeps the `carried` columns.

    A fit may sort the rows. `in_order` puts each influence back beside its own row, which costs another sort.
    Without it the influences are in any order, which is enough for their sum of squares.
    """
    inputs = [model.columns(rows) for model in models]
    columns = {f"{index}{name}": value for index, each in enumerate(inputs) for name, value in each.items()}
    table = rows.whole_table(**columns, **carried)
    shared = {name: field(name) for name in ("w", *rows.sizes.columns)}
    if rows.reweighted:
        table = table.empty_unless(~W.has_nulls())
        shared["sampled"] = rows.sampling_weight
    fits, results = {}, {}
    for index, (model, names) in enumerate(zip(models, inputs, strict=True)):
        # Only a fit of rows can sort them, so only that needs their numbers.
        numbered = in_order and isinstance(model, OfRows)
        own = inner_table(numbered, **shared, **{name: field(f"{index}{name}") for name in names})
        fit = fits[f"fit{index}"] = model.fit(own)
        results[f"fit{index}"] = fit.by_row(in_order, may_be_empty=fit.table is not own)
    table = table.select(*(name for name in table.columns if name not in columns), where=None, **results)

    def contrast(name: str) -> pl.Expr:
        first, *other = (field(fit).struct.field(name) for fit in fits)
        return first - other[0] if other else first

    influence = contrast("influence")
    direct = [] if fits["fit0"].direct is None else [contrast("direct")]
    if rows.reweighted:
        table, influence = table.with_columns(u=sum(direct, rows.carried(influence))), U
    magnitude = pl.sum_horizontal(field(fit).struct.field("estimate").first().abs() for fit in fits)
    return Influences(table, influence, contrast("estimate").first(), magnitude)


def summarise(rows: Rows, models: Sequence[Estimator], correction: Correction) -> tuple[Table, Summary]:
    """The table of fitted rows, and a `Summary` of the standard error to evaluate inside that table."""
    model, sizes, clustered = models[0], rows.sizes, "cluster" in rows.columns
    support = model.support
    classes = {f"class{index}": flag for index, flag in enumerate(required_classes(models, clustered))}
    is_rate = support.denominator is not None and len(models) == 1
    optional = {
        "among": support.denominator if is_rate else None,
        "label": support.each_label,
        "cluster": rows.cluster() if clustered else None,
    }
    carried = classes | {name: value for name, value in optional.items() if value is not None}
    in_order = len(models) > 1 or rows.reweighted or clustered or sizes.counted or correction == "classes"
    found = influences(rows, models, in_order, **carried)

    u = found.influence
    totals = {
        "estimate": found.estimate,
        "units": _of_clusters(u, is_rate)
        if clustered
        else record({"m": sizes.size(), "squares": sizes.squares(u)}),
        "exists": _exists(u, model, list(classes), sizes, clustered),
        # Influences that cancel within clusters leave a rounding error in proportion to their own size.
        "rounding": found.magnitude + u.dot(u).sqrt() if clustered else found.magnitude,
    }
    if is_rate:
        totals["kish"] = sizes.kish(_DENOMINATOR)
    if correction == "classes":
        totals["by_class"] = pl.sum_horizontal(
            sizes.squares(u * field(name)) * small_sample(sizes.size(field(name))) for name in classes
        )

    read = field("units").struct.field
    m, squares = read("m"), read("squares")
    variance = {"units": squares * small_sample(m), "classes": field("by_class"), "none": squares}[correction]
    df = (read("among") if is_rate else m) - 1 if clustered else None
    return found.rows, Summary(
        Table.row(**totals),
        field("estimate"),
        se=pl.when(field("exists"), (m - 1 if df is None else df) > 0).then(variance.sqrt()),
        magnitude=model.rounded_at(field("rounding"), m),
        df=df,
        size=(field("kish"), read("kish") if clustered else field("kish")) if is_rate else None,
    )


def _of_clusters(influence: pl.Expr, is_rate: bool) -> pl.Expr:
    """The number of clusters, `m`, and the sum of their squared influences.

    For a rate, also the number of clusters `among` its denominator, and their Kish's effective size.
    """
    sums = {"u": influence} | (
        {"w": _DENOMINATOR, "rows": (_DENOMINATOR > 0).cast(pl.Int64)} if is_rate else {}
    )
    totals = {"m": Sizes().size(), "squares": U.dot(U)}
    if is_rate:
        totals |= {"among": Sizes().size(field("rows") > 0), "kish": Sizes().kish(W)}
    return runs.sums_by(CLUSTER, **sums).value(record(totals))


def _exists(
    influence: pl.Expr, model: Estimator, classes: Sequence[str], sizes: Sizes, clustered: bool
) -> pl.Expr:
    """Whether every row has an influence, and each required class lies in enough rows or clusters."""
    least, conditions = model.support.least(clustered), [~influence.has_nulls()]
    for members in (field(name) & (W > 0) for name in classes):
        if clustered and least > 1:
            conditions.append((members & (CLUSTER != CLUSTER.filter(members).first())).any())
        else:
            conditions.append(sizes.size(members) >= least)
    if model.support.each_label is not None:
        table = Table.of(
            **{name: field(name) for name in ("label", *sizes.columns, *["cluster"] * clustered)}
        )
        several = CLUSTER.min() < CLUSTER.max() if clustered else sizes.size() > 1
        conditions.append(table.per(_LABEL, several=several).value(field("several").all()))
    return pl.all_horizontal(conditions)
