"""Sums of the influences over a group's units, which are its clusters or else its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.sizes import Sizes
from polars_metrics._inference.estimators import W
from polars_metrics._inference.shapes import effective_units
from polars_metrics._kernels import runs

U, CLUSTER = field("u"), field("cluster")
_STANDARDISED = {3: "skew", 4: "tails"}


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
            _STANDARDISED[power]: self.read(f"power{power}") / values["squares"] ** (power / 2)
            for power in powers
        }

    def has_several(self, label: pl.Expr) -> pl.Expr:
        """Whether every label occurs in more than one unit."""
        kept = {name: field(name) for name in (*self.sizes.columns, *["cluster"] * self.clustered)}
        several = CLUSTER.min() < CLUSTER.max() if self.clustered else self.sizes.size() > 1
        return (
            Table.of(label=label, **kept).per(field("label"), several=several).value(field("several").all())
        )
