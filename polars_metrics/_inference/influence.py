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
from polars_metrics._inference.estimators import Estimator, OfRows, W, inner_table
from polars_metrics._inference.shapes import STANDARDISED, Rule, Summary, effective_units
from polars_metrics._inputs.rows import Rows
from polars_metrics._kernels import runs

U, CLUSTER = field("u"), field("cluster")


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
    classes = {f"class{index}": flag for index, flag in enumerate(_classes(models))}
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

    u, flags = found.influence, [field(name) for name in classes]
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


def _classes(models: Sequence[Estimator]) -> list[pl.Expr]:
    found: list[pl.Expr] = []
    for support in (model.support for model in models):
        for flag in (*support.classes, support.denominator):
            if flag is not None and not any(flag.meta.eq(known) for known in found):
                found.append(flag)
    return found


def _kish(weight: pl.Expr, of_a_copy: pl.Expr) -> pl.Expr:
    """As `Sizes.kish`, with one pass fewer. `of_a_copy` may have any value where the weight is 0."""
    return (weight.sum() / weight.dot(of_a_copy).sqrt()) ** 2


@dataclass(frozen=True)
class Units:
    """Sums over the units of a table of rows. They are its clusters, or else the rows themselves."""

    sizes: Sizes
    unweighted: bool
    clustered: bool

    def kish(self, flag: pl.Expr | None) -> pl.Expr:
        """Kish's effective number of the rows, or of those that meet a condition."""
        if self.unweighted:
            return self.sizes.size(flag)
        return _kish(W if flag is None else W * flag, self.sizes.of_a_copy(W))

    def totals(
        self,
        u: pl.Expr,
        classes: Sequence[pl.Expr],
        powers: Sequence[int],
        *,
        limiting: bool = True,
        listed: bool = False,
        ids: pl.Expr | None = None,
    ) -> dict[str, pl.Expr]:
        """The aggregates that `values` reads. `limiting` classes set the effective sizes."""
        sizes, scarce = self.sizes, list(classes if limiting else ())
        table, every, each = None, self.kish(None), [self.kish(flag) for flag in scarce]
        size = pl.min_horizontal(each) if each else every
        held = [flag if self.unweighted else flag & (W > 0) for flag in classes]
        if self.clustered:
            weights = {f"w{index}": W * flag for index, flag in enumerate(classes)}
            table, sizes, u, ids = runs.sums_by(CLUSTER, u=u, w=W, **weights), Sizes(), U, field("key").hash()
            every, each = _kish(W, W), [_kish(field(name), field(name)) for name in weights if limiting]
            held = [field(name) > 0 for name in weights]
        copy = sizes.of_a_copy(u)
        sums = {"m": sizes.size(), "squares": u.dot(copy), "every": every}
        sums |= {f"power{k}": u.dot(copy ** (k - 1)) if sizes.counted else (u**k).sum() for k in powers}
        sums |= {"scarce": pl.min_horizontal(each)} if each else {"scarce": every}
        sums |= {"fewest": pl.min_horizontal(map(sizes.size, held))} if held else {}
        if listed:
            unit = runs.position(pl.UInt64) if ids is None else ids.cast(pl.UInt64)
            sums["influences"] = (
                record({"unit": unit, "moment": copy, "slope": u}).filter(u.is_not_null()).implode()
            )
        return {"kish": size} | (sums if table is None else {"clusters": table.value(record(sums))})

    def read(self, name: str) -> pl.Expr:
        return field("clusters").struct.field(name) if self.clustered else field(name)

    def values(self, powers: Sequence[int], *, listed: bool = False) -> dict[str, pl.Expr]:
        """Values of a `Summary`, on a table of the `totals`."""
        kept = ["m", "squares", *["scarce"] * self.clustered, *["influences"] * listed]
        values = {name: self.read(name) for name in kept}
        values |= {"size": field("kish"), "units": effective_units(self.read("every"), [self.read("scarce")])}
        return values | {
            STANDARDISED[power]: self.read(f"power{power}") / values["squares"] ** (power / 2)
            for power in powers
        }

    def has_several(self, label: pl.Expr) -> pl.Expr:
        """Whether every label occurs in more than one unit."""
        kept = {name: field(name) for name in (*self.sizes.columns, *["cluster"] * self.clustered)}
        several = CLUSTER.min() < CLUSTER.max() if self.clustered else self.sizes.size() > 1
        return (
            Table.of(label=label, **kept).per(field("label"), several=several).value(field("several").all())
        )
