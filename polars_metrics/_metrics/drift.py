"""The population stability index. The reference is binned at once, when the method is called."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import inf
from typing import NoReturn

import polars as pl
from polars.datatypes import IntegerType

from polars_metrics._core.binding import field
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import is_text
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels.bins import BIN, Bins, totals_by_bin
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family, metric

MAX_VALUES = 1_000_000
Number = Fraction | float
"""An exact number, or an infinite one."""
Edge = tuple[Number, bool]
"""The upper end of a bin, and whether the bin holds it."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The bins of a reference, as they apply to one column."""

    bins: Bins
    counts: pl.Series
    """The reference's rows in each of the `bins`, and then in any that the column's dtype cannot reach."""


@dataclass(frozen=True, eq=False)
class Quantiles:
    dtype: pl.DataType
    edges: Sequence[Edge]
    counts: pl.Series

    def against(self, rows: Rows) -> Comparison:
        column = rows.columns["prediction"]
        if not (column.dtype.is_numeric() or column.dtype == pl.Null):
            _mismatch(rows, self.dtype)
        rows.refuse_nan("prediction")
        dtype = pl.Float64() if column.dtype == pl.Null else column.dtype
        # Values and edges are compared in the lower of their two precisions, so that equal values tie.
        if self.dtype in (pl.Float16, pl.Float32) and dtype != pl.Float16:
            dtype = self.dtype
        cuts, reached = _cuts(self.edges, dtype)
        order = [*reached, *sorted(set(range(len(self.counts))).difference(reached))]
        bins = Bins.between(column.expr.cast(dtype).to_physical(), cuts, right_closed=True)
        return Comparison(bins, self.counts.gather(order))


@dataclass(frozen=True, eq=False)
class Values:
    values: pl.Series
    counts: pl.Series

    def against(self, rows: Rows) -> Comparison:
        column, own = rows.columns["prediction"], self.values.dtype
        x, values, counts = rows.key("prediction"), self.values, self.counts
        if column.dtype == pl.Null or (is_text(column.dtype) and is_text(own)):
            x = x.cast(own)
        elif _kind(column.dtype) != _kind(own):
            _mismatch(rows, own)
        elif column.dtype != own:
            # A coarser unit of time can merge values.
            seen = pl.DataFrame({"value": values.cast(column.dtype), "count": counts})
            values, counts = seen.group_by("value", maintain_order=True).sum()
        size = len(values)
        slot = x.replace_strict(values, pl.int_range(size, eager=True), default=size, return_dtype=pl.UInt32)

        def members() -> list[pl.Expr]:
            if not is_text(column.dtype):
                return [slot == index for index in range(size + 1)]
            # Polars may look the slot up again for each bin, which for text costs ten times a comparison.
            return [*(column.expr == value for value in values), ~column.expr.is_in(values.to_list())]

        return Comparison(Bins(size + 1, slot, members), counts.extend_constant(0, 1))


def _kind(dtype: pl.DataType) -> object:
    """What two dtypes must share for their values to be compared: for times, not the unit or the zone."""
    aware = isinstance(dtype, pl.Datetime) and dtype.time_zone is not None
    return (dtype.base_type(), aware) if dtype.is_temporal() else dtype


def _mismatch(rows: Rows, dtype: pl.DataType) -> NoReturn:
    rows.wrong_dtype("prediction", f"a `reference` of {dtype}", "Cast one to the type of the other.")


def _number(text: str) -> Number:
    """Floats are read as they print, so that 0.2 is halfway from 0.1 to 0.3."""
    return float(text) if math.isinf(float(text)) else Fraction(text)


def _edges(ordered: pl.Series, bins: int) -> list[Edge]:
    """The edges of the quantile bins of a sorted reference.

    A quantile that is repeated, or is the least or the greatest value, gets a bin of its own. Otherwise a
    column that is mostly at its cap would share one bin with all the values below the cap.
    """

    def at(places: list[int]) -> list[Number]:
        return list(map(_number, ordered.gather(places).cast(pl.String)))

    places = [divmod(j * (len(ordered) - 1), bins) for j in range(1, bins)]
    lows, highs = (at([index + (step and rest > 0) for index, rest in places]) for step in (0, 1))
    quantiles = Counter(
        next((end for end in (low, high) if isinstance(end, float)), low + (high - low) * rest / bins)
        for low, high, (_, rest) in zip(lows, highs, places, strict=True)
    )
    extremes = at([0, len(ordered) - 1])
    alone = [edge for edge, times in quantiles.items() if times > 1 or edge in extremes]
    return sorted([*((edge, False) for edge in alone), *((edge, True) for edge in quantiles)])


def _cuts(edges: Sequence[Edge], dtype: pl.DataType) -> tuple[pl.Series, list[int]]:
    """The greatest physical value of a dtype in each bin but the last, and which bins those are.

    A bin that no value of the dtype can fall in is left out. Integers and Decimals stay exact.
    """
    tops: list[float | None]
    if dtype.is_float():
        physical: pl.DataType = pl.Float64()
        stored = pl.Series([float(edge) for edge, _ in edges], dtype=physical).cast(dtype)
        tops = [
            top if closed else None if top == -math.inf else math.nextafter(top, -math.inf)
            for top, (_, closed) in zip(stored, edges, strict=True)
        ]
    else:
        physical = dtype if isinstance(dtype, IntegerType) else pl.Int128()
        low, high = pl.select(low=physical.min(), high=physical.max()).row(0)
        scale = 10 ** (dtype.scale if isinstance(dtype, pl.Decimal) else 0)
        scaled = ((max(low - 1, min(edge * scale, high + 1)), closed) for edge, closed in edges)
        whole = (math.floor(edge) if closed else math.ceil(edge) - 1 for edge, closed in scaled)
        tops = [min(top, high) if top >= low else None for top in whole]
    cuts: list[float] = []
    reached = []
    for index, top in enumerate(tops):
        if top is not None and (not cuts or top > cuts[-1]):
            cuts.append(top)
            reached.append(index)
    return pl.Series(cuts, dtype=physical), [*reached, len(edges)]


def _quantiles(known: pl.Series, bins: int) -> Quantiles:
    ordered = known.sort()
    edges = _edges(ordered, bins)
    cuts, reached = _cuts(edges, known.dtype)
    within = ordered.to_physical().cast(cuts.dtype).search_sorted(cuts, side="right")
    counts = pl.Series([0, *within, len(known)]).diff(null_behavior="drop")
    return Quantiles(
        known.dtype, edges, pl.zeros(len(edges) + 1, pl.Int64, eager=True).scatter(reached, counts)
    )


def _values(known: pl.Series) -> Values:
    seen = (known.cast(pl.String) if is_text(known.dtype) else known).alias("value").value_counts()
    if seen.height > MAX_VALUES:
        raise OptionError(
            f"`reference` has {seen.height:,} distinct values, and at most {MAX_VALUES:,} can each be a bin. "
            "Group them, or cast both sides to numbers."
        )
    return Values(*seen.sort("value"))


def _binned(reference: pl.Series, bins: int, eps: float) -> Quantiles | Values:
    if not isinstance(reference, pl.Series):
        raise OptionError(
            f"`reference` must be a Polars Series, not {type(reference).__name__}. "
            "Give one column of a DataFrame, as in training['x'], or pl.Series(values)."
        )
    if reference.dtype.is_object():
        raise OptionError("`reference` has the wrong dtype, Object. Convert it to text or numbers.")
    known = reference.drop_nulls()
    if known.is_empty():
        raise OptionError("`reference` is empty, or has only nulls. Give the values to compare with.")
    if known.dtype.is_float() and known.is_nan().any():
        raise OptionError("`reference` has NaN. If NaN means missing, use .fill_nan(None) to leave it out.")
    result = _quantiles(known, bins) if known.dtype.is_numeric() else _values(known)
    hidden = sum(count for count in result.counts if count / len(known) < eps)
    if 10 * hidden > len(known):
        raise OptionError(
            f"`reference` has {hidden / len(known):.0%} of its rows in bins with a share below `eps={eps}`, "
            "where the floor would hide any drift. Lower `eps`, or merge rare values or use fewer `bins`."
        )
    return result


def _psi(rows: Rows, reference: Quantiles | Values, eps: float) -> pl.Expr:
    """The index, at a cost that follows the number of bins in which a group has rows.

    A group's empty bins are not visited. Their contribution is the total that all bins would add if they were
    empty, which is a constant, less the part of that total that belongs to the occupied bins.
    """
    compared = reference.against(rows)
    shares = (compared.counts / compared.counts.sum()).clip(eps)
    expected, weight = field("expected"), field("weight")
    table = totals_by_bin(rows, compared.bins, {"weight": None})
    table = table.select("weight", expected=pl.lit(shares.to_list(), pl.List(pl.Float64)).list.get(BIN))
    actual = (weight / weight.sum()).clip(eps)
    present = (actual - expected).dot(actual.log() - expected.log())
    of_all = ((shares - eps) * (shares.log() - math.log(eps))).sum()
    absent = (of_all - (expected - eps).dot(expected.log() - math.log(eps))).clip(lower_bound=0)
    # With no bin absent, that difference would leave a rounding error in place of 0.
    any_absent = (expected > eps).sum() < (shares > eps).sum()
    return table.value(pl.when(weight.len() > 0).then(present + absent * any_absent))


class Drift(Family):
    @metric(
        "PSI",
        task="drift",
        reads="any",
        bounds=(0, inf),
        best=0,
        streams=True,
        needs_outcome=False,
        known_as=("population_stability_index",),
    )
    def psi(
        self, reference: pl.Series, *, bins: int = 10, eps: float = 1e-4, weight: Weight | None = None
    ) -> Recipe:
        """The population stability index of any column against a reference.

        `sum((a - r) * ln(a / r))` over the shares `a` of the group and `r` of the reference in each bin, both
        floored at `eps`. From 0 up; null for an empty group. Nulls are left out on both sides.

        Numbers are cut at the reference's distinct quantiles `j / bins`, with linear interpolation, into bins
        that are closed on the right. The first and the last bin are unbounded. A quantile that is repeated,
        or is the reference's least or greatest value, gets a bin of its own, so a move away from a cap or
        from zero is seen. Any other dtype, dates and Booleans included, has a bin for each of the reference's
        distinct values, at most 1,000,000, and one for all other values. With up to 128 bins the query can
        stream. With more, it holds a group's rows in memory.

        The call is refused if over a tenth of the reference lies in bins with a share below `eps`, because
        the floor would hide their drift. Lower `eps`, or merge rare values.

        **Cast numeric codes to text** on both sides. As numbers, two rare codes can share a bin, and a
        shift between them is then not seen.

        Parameters
        ----------
        reference
            The values to compare this column with, such as those of the training set.
        bins
            The number of quantile bins into which a numeric reference is cut.
        eps
            The least share that a bin is given, so that an empty one has a logarithm.

        References
        ----------
        Yurdakul B, Naranjo J (2020). Statistical properties of the population stability index. Journal of
        Risk Model Validation 14(4), 89-100.

        Examples
        --------
        >>> training = pl.Series([1, 2, 3, 4, 5, 6, 7, 8])
        >>> df = pl.DataFrame({"x": [2, 5, 7, 9]})
        >>> round(df.select(pl.col("x").metrics.psi(training, bins=2)).item(), 4)
        0.2747
        """
        eps = float(options.number("eps", eps, 0, 0.5, "(]"))
        return Recipe(partial(_psi, reference=_binned(reference, bins, eps), eps=eps))
