"""The general route to a standard error, from the influence function.

Each row's influence, the column `u`, is summed within its cluster if there are clusters. The variance is the
sum of the squares, times a small-sample factor.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.sizes import small_sample
from polars_metrics._inference.estimators import Estimator, OfRows, W, inner_table
from polars_metrics._inference.shapes import Rule, Summary, effective_units
from polars_metrics._inference.units import U, Units
from polars_metrics._inputs.rows import Rows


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


def summarise(rows: Rows, models: Sequence[Estimator], rule: Rule, *, listed: bool = False) -> Summary:
    """The summary of one model, or of the difference of two.

    `listed` adds what a comparison of subgroups needs: `row_squares`, `labels`, and the list `influences` if
    the units have ids.
    """
    model, support, sizes = models[0], models[0].support, rows.sizes
    textbook = model.textbook if rows.unweighted and not rule.clustered else None
    correction = (textbook or model).correction
    classes, flags = _classes(models)
    portions = {name: each for name, each in (("size", support.size), ("df", support.df)) if each is not None}
    optional = {
        "label": support.each_label,
        "cluster": rows.cluster() if rule.clustered else None,
        "unit": rows.columns["unit"].expr if "unit" in rows.columns else None,
        **{f"of_{name}": portion.among for name, portion in portions.items()},
        **{f"label{index}": label for index, label in enumerate(support.labels)},
    }
    carried = classes | {name: value for name, value in optional.items() if value is not None}
    in_order = rule.paired or rows.reweighted or sizes.counted or correction == "classes"
    found = influences(rows, models, in_order or rule.clustered or "unit" in carried, **carried)

    u = found.influence
    counter = Units(sizes, rows.unweighted, rule.clustered)
    ids = field("unit") if "unit" in carried else None
    totals = {"estimate": found.estimate, "magnitude": found.magnitude, "defined": ~u.has_nulls()}
    # A metric that needs only one row of each class, such as the O/E ratio, averages over all the rows.
    totals |= counter.totals(u, flags, rule.powers, limiting=support.rows != 1, listed=listed, ids=ids)
    if rule.clustered:
        totals["row_squares"] = sizes.squares(u)
    if correction == "classes":
        by_class = (sizes.squares(u * flag) * small_sample(sizes.size(flag)) for flag in flags)
        totals["by_class"] = pl.sum_horizontal(by_class)
    if "label" in carried:
        totals["defined"] &= counter.has_several(field("label"))
    for name, portion in portions.items():
        totals[name] = counter.kish(None if portion.among is None else field(f"of_{name}")) * portion.share
    if support.of_labels is not None:
        totals["of_labels"] = support.of_labels(sizes)
    if over := [field(f"label{index}") for index in range(support.averaged_over)]:
        first, both = (labels.unique().hash().bitwise_xor() for labels in (over[0], pl.concat(over)))
        totals["labels"] = first.hash() ^ both

    values, exists = counter.values(rule.powers, listed=listed), [field("defined")]
    m, squares, magnitude = values["m"], values["squares"], field("magnitude")
    # Wilson's interval of a rate works with a single row.
    if classes and (support.classes or rule.paired or rule.clustered):
        exists.append(counter.read("fewest") >= support.least(rule.clustered))
    if support.of_labels is not None:
        values["size"] = pl.min_horizontal(values["size"], field("of_labels"))
        values["units"] = effective_units(values["units"], [values["size"]])
    if rule.clustered:
        # Influences that cancel within clusters leave a rounding error in proportion to their own size.
        magnitude += field("row_squares").sqrt()
    variance = {"units": squares * small_sample(m), "classes": field("by_class"), "none": squares}[correction]
    values |= {
        name: field(name) for name in ("estimate", *portions, "row_squares", "labels") if name in totals
    }
    values |= {
        "se": pl.when(*exists, m > 1).then(variance.sqrt()),
        "magnitude": model.rounded_at(magnitude, m),
    }
    if rule.is_relative:
        values["scale"] = field("magnitude") / 2
    table = found.rows.select(where=None, **totals)
    if stated := model.stated(rows, models[1] if rule.paired else None):
        held = rows.bind(table.value(pl.element())).expr
        table = Table(pl.list(held.struct.with_fields(**stated)), (*totals, *stated))
    return Summary(table, values | {name: field(name) for name in stated})


def _classes(models: Sequence[Estimator]) -> tuple[dict[str, pl.Expr], list[pl.Expr]]:
    """The columns to collect for the models' classes, and each class as a condition on those.

    Polars is slow to collect a Boolean, so a class and its complement share a column.
    """
    columns: dict[str, pl.Expr] = {}
    flags = []
    for support in (model.support for model in models):
        for flag in (each for each in (*support.classes, support.denominator) if each is not None):
            if opposite := [name for name, known in columns.items() if flag.meta.eq(~known)]:
                flags.append(~field(opposite[0]))
            elif not any(flag.meta.eq(known) for known in columns.values()):
                columns[name := f"class{len(columns)}"] = flag
                flags.append(field(name))
    # A second model repeats the first one's complement.
    return columns, [flag for index, flag in enumerate(flags) if not any(map(flag.meta.eq, flags[:index]))]
