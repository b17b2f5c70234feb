"""Direct standardisation: reweight each subgroup's rows to everyone's mix of strata."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from polars_metrics._core.binding import holds_unless
from polars_metrics._inference.censored import HorizonRows
from polars_metrics._inference.counts import CELLS, OfCounts, Rate, cells
from polars_metrics._inputs.columns import Column, IntoColumn
from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.call import Call
from polars_metrics._reports.groups import Attributes
from polars_metrics._reports.stand_ins import Inputs, stand_in
from polars_metrics._results.checks import checked
from polars_metrics._results.group_labels import faults, refuse_unlabelled

LACKING = "not estimated: the subgroup lacks too many strata"
_MOST_LACKING = 0.05
_ROUNDING = 1e-9
_MAX_TOTALS = 20_000_000


def read_strata(inputs: Inputs, given: Sequence[IntoColumn], attributes: Attributes) -> list[Column]:
    """The columns whose combinations are the strata."""
    strata = [replace(inputs.read_apart("adjust_for", value), role="adjust_for") for value in given]
    if strata and not attributes:
        raise ValueError(
            "`adjust_for` gives subgroups the case mix of everyone, and this report has none. Name them with "
            "`subgroups`, even if they are weeks or sites. Each `by` group is adjusted apart from the others."
        )
    for column in strata:
        refuse_unlabelled("adjust_for", column.name, column.dtype)
        if any(inputs.are_equal(column, part) for parts in attributes.values() for part in parts):
            raise ValueError(
                f"`adjust_for`: {column.name!r} defines subgroups, which then have no stratum in common. "
                "Leave it out of one of the two, and compare its groups in a report of their own."
            )
    return strata


def refuse_truth(inputs: Inputs, strata: Sequence[Column]) -> None:
    for column in strata:
        if inputs.reads_truth(column):
            raise ValueError(
                f"`adjust_for`: {column.name!r} is the truth, or is made from it. Adjust for what was known "
                "before the outcome, such as age. `sensitivity` and `fpr` compare rows of the same outcome."
            )


def denominator(call: Call, dtypes: dict[str, pl.DataType]) -> tuple[pl.Expr | None, bool]:
    """The rows in a rate's denominator, unless that is all of them, and whether the prediction picks them."""
    if call.declaration.reads != "decision":
        return None, False
    columns = {role: Column(role, expr, dtypes[role]) for role, expr in call.inputs.items()}  # type: ignore[arg-type]
    rows = call.reader(call.declaration.name, columns)
    model = call.formula(rows)
    if not (isinstance(model, OfCounts) and isinstance(model.function, Rate)):
        return None, False
    used = [name for name in CELLS if name in model.function.hits + model.function.misses]
    if len(used) == len(CELLS):
        return None, False
    among = pl.any_horizontal(map(cells(model.actual, model.predicted).__getitem__, used))
    if isinstance(rows, HorizonRows) and used == ["fp", "tn"]:
        # A row that is censored before the horizon is not known to be a negative.
        among &= rows.followed.event | (rows.followed.time >= rows.deadline.at)
    return among, used not in (["tp", "fn"], ["fp", "tn"])


class CaseMix:
    """The factors for some cells. Cells whose shares are of the same rows have the same factors."""

    def __init__(self, strata: Sequence[Column]) -> None:
        self._strata = strata
        self.keys = list(map(stand_in, strata))
        self._own: list[pl.Expr] = []
        self._totals: dict[str, pl.Expr] = {}
        self.weights: dict[str, pl.Expr] = {}
        """The adjusted weights, as columns to add to rows that have their factors."""

    def add(self, sampling: Sampling[Column], kept: pl.Expr, among: pl.Expr | None = None) -> tuple[str, str]:
        """The names of a cell's factor, and of the flag for a subgroup that lacks too many strata."""
        given = {role: column.expr.cast(pl.Float64) for role, column in sampling.weights.items()}
        copies = given.get("frequency", pl.lit(1.0))
        weight = given["weight"] if "squares" in given else copies * given.get("weight", 1.0)
        shared = kept if among is None else kept & among
        own, n = pl.when(shared).then(weight).sum(), pl.when(kept).then(copies).sum()
        index = next((i for i, known in enumerate(self._own) if known.meta.eq(own)), len(self._own))
        if index == len(self._own):
            self._own.append(own)
            self._totals |= {f"own{index}": own, f"n{index}": n}
        return f"_factor{index}", f"_lacks{index}"

    def scaled(self, sampling: Sampling[Column], factor: str) -> Sampling[Column]:
        """The sampling with its weights multiplied by a factor."""
        if sampling.weight is None:
            return replace(sampling, weight=Column("weight", pl.col(factor), pl.Float64()))
        scaled = {}
        for role, power in (("weight", 1), ("squares", 2)):
            if (column := sampling.columns.get(role)) is not None:
                name = f"{factor}_{role}"
                self.weights[name] = column.expr.cast(pl.Float64) * pl.col(factor) ** power
                scaled[role] = Column(role, pl.col(name).alias(column.name), pl.Float64())
        return replace(sampling, **scaled)

    def factors(self, rows: pl.LazyFrame, sample: Sequence[str], group: Sequence[str]) -> pl.LazyFrame:
        """The factors and flags of each stratum of each subgroup.

        The keys `sample` pick one whole copy of everyone's rows, and `group` divides that into subgroups.
        """
        keys, subgroup = [*sample, *group, *self.keys], [*sample, *group]
        totals = rows.group_by(keys).agg(**self._totals)
        totals = checked(totals, *(fault for column in self._strata for fault in faults(column, column.expr)))
        totals, stratum = totals.cache(), [*sample, *self.keys]
        everyone = totals.group_by(stratum).agg(cs.starts_with("own").sum().name.prefix("all_"))
        totals = totals.join(everyone, stratum, nulls_equal=True).cache()
        sums, ratios, found = (dict[str, pl.Expr]() for _ in range(3))
        for k in range(len(self._own)):
            own, whole, n, size, covered = (
                pl.col(f"{name}{k}") for name in ("own", "all_own", "n", "size", "covered")
            )
            sums |= {f"size{k}": own.sum(), f"n{k}": n.sum(), f"covered{k}": (whole * (own > 0)).sum()}
            most = (0.25 / n.sqrt()).clip(upper_bound=_MOST_LACKING) + _ROUNDING
            lacks = (size > 0) & (1 - covered / size.sum().over(sample) > most)
            ratios |= {f"scale{k}": size / covered, f"_lacks{k}": lacks}
            # A stratum with no weight in a rate's denominator may have other rows, which keep their weight.
            # So do rows with invalid weights, for the metric to refuse.
            factor = whole / own * pl.col(f"scale{k}")
            found[f"_factor{k}"] = pl.when(factor.is_finite()).then(factor).otherwise(1.0)
        subgroups = totals.group_by(subgroup).agg(**sums).select(*subgroup, **ratios)
        return totals.join(subgroups, subgroup, nulls_equal=True).select(
            *keys, cs.starts_with("_lacks"), **found
        )

    def limited(self, rows: pl.LazyFrame, keys: Sequence[str], points: int) -> pl.LazyFrame:
        """The rows, unless their totals at all the thresholds or classes would be too many to hold."""
        text = (
            f"`adjust_for`: strata x subgroups x models x thresholds or classes exceed {_MAX_TOTALS:,}. Cut "
            "continuous columns into a few bins, as with .bin_intervals."
        )
        too_many = pl.struct(*keys, *self.keys).n_unique() > _MAX_TOTALS // points
        return rows.filter(holds_unless(pl.when(too_many).then(pl.lit(text))))
