"""The population stability index. The reference is binned in Python, before the query runs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise
from math import inf
from typing import NoReturn

import polars as pl
from polars.datatypes import IntegerType

from polars_metrics._core.binding import field
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import Column, is_text
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._inputs.weights import Weight, read_counts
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

    def with_nulls(self, is_null: pl.Expr, count: int) -> Comparison:
        """The same bins, after one for null."""
        members = self.bins.members
        assert members is not None
        bins = Bins(self.bins.size + 1, (self.bins.value + 1).fill_null(0), lambda: [is_null, *members()])
        return Comparison(bins, pl.Series([count]).append(self.counts))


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
        if values.is_empty():
            x, values = pl.when(x.is_not_null()).then(1), values.cast(pl.Int32, strict=False)
        elif column.dtype == pl.Null or (is_text(column.dtype) and is_text(own)):
            x = x.cast(own)
        elif _kind(column.dtype) != _kind(own):
            _mismatch(rows, own)
        elif column.dtype != own:
            # A coarser unit of time can merge values.
            seen = pl.DataFrame({"value": values.cast(column.dtype), "count": counts})
            values, counts = seen.group_by("value", maintain_order=True).sum()
        size = len(values)
        slot = x.replace_strict(values, pl.int_range(size, eager=True), default=size, return_dtype=pl.UInt32)
        slot = pl.when(x.is_not_null()).then(slot)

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


def _numbers(values: pl.Series) -> list[Number]:
    """Floats are read as they print, so that 0.2 is halfway from 0.1 to 0.3."""
    return [float(text) if math.isinf(float(text)) else Fraction(text) for text in values.cast(pl.String)]


def _alone(values: Iterable[Number]) -> list[Edge]:
    """The edges that give each value a bin of its own."""
    return [(value, closed) for value in values for closed in (False, True)]


def _edges(known: pl.DataFrame, bins: int) -> list[Edge]:
    """The edges of the bins of a reference's sorted `value`s, each of which stands for `count` rows.

    A quantile that is repeated, or is the least or the greatest value, gets a bin of its own. Otherwise a
    column that is mostly at its cap would share one bin with all the values below the cap. If such values
    hold most of the rows, few quantiles are left for the others, so those are cut by themselves.
    """
    ordered, up_to = known["value"], known["count"].cum_sum()
    if ordered.n_unique() <= bins:
        return _alone(_numbers(ordered.unique(maintain_order=True)))

    def at(places: list[int]) -> list[Number]:
        return _numbers(ordered.gather(up_to.search_sorted(pl.Series(places, dtype=pl.Int64), "right")))

    places = [divmod(j * (up_to[-1] - 1), bins) for j in range(1, bins)]
    lows, highs = (at([index + (step and rest > 0) for index, rest in places]) for step in (0, 1))
    quantiles = Counter(
        next((end for end in (low, high) if isinstance(end, float)), low + (high - low) * rest / bins)
        for low, high, (_, rest) in zip(lows, highs, places, strict=True)
    )
    extremes = at([0, up_to[-1] - 1])
    alone = _alone(edge for edge, times in quantiles.items() if times > 1 or edge in extremes)
    others = pl.concat(known[start:stop] for start, stop in _spans(ordered, alone)[::2])
    if 2 * others["count"].sum() < up_to[-1]:
        return sorted({*alone, *_edges(others, bins)})
    return sorted({*alone, *((edge, True) for edge in quantiles)})


def _spans(ordered: pl.Series, edges: Sequence[Edge]) -> list[tuple[int, int]]:
    """Where each bin starts and stops among the sorted values."""
    cuts, reached = _cuts(edges, ordered.dtype)
    found = dict(
        zip(reached, ordered.to_physical().cast(cuts.dtype).search_sorted(cuts, "right"), strict=False)
    )
    stops = accumulate((found.get(index, 0) for index in range(len(edges))), max)
    return list(pairwise([0, *stops, len(ordered)]))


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


def _quantiles(known: pl.DataFrame, bins: int) -> Quantiles:
    # One column sorts several times faster than two.
    known = known.with_columns(pl.col("value").sort()) if known["count"].max() == 1 else known.sort("value")
    edges, up_to = _edges(known, bins), pl.Series([0]).append(known["count"].cum_sum())
    starts, stops = zip(*_spans(known["value"], edges), strict=True)
    return Quantiles(known["value"].dtype, edges, up_to.gather(list(stops)) - up_to.gather(list(starts)))


def _values(known: pl.DataFrame) -> Values:
    seen = (
        (known.cast({"value": pl.String}) if is_text(known["value"].dtype) else known).group_by("value").sum()
    )
    if seen.height > MAX_VALUES:
        raise OptionError(
            f"`reference` has {seen.height:,} distinct values, and at most {MAX_VALUES:,} can each be a bin. "
            "Group them, or cast both sides to numbers."
        )
    return Values(*seen.sort("value"))


@dataclass(frozen=True, eq=False)
class Reference:
    known: Quantiles | Values
    nulls: int
    is_tally: bool

    @property
    def rounding_matters(self) -> bool:
        """Whether a float that a tally would round, or may have rounded, has a bin of its own."""
        if isinstance(self.known, Values) or not self.known.dtype.is_float():
            return False
        alone = (float(edge) for edge, closed in self.known.edges if not closed)
        return any(float(f"{value:.3g}") != value for value in alone)


def _binned(values: pl.Series, counts: pl.Series | None, bins: int, eps: float) -> Reference:
    if values.dtype.is_object():
        raise OptionError("`reference` has the wrong dtype, Object. Convert it to text or numbers.")
    copies = pl.ones(len(values), pl.Int64, eager=True) if counts is None else counts
    rows = pl.DataFrame({"value": values, "count": copies}).filter(pl.col("count") > 0)
    if rows.is_empty():
        raise OptionError("`reference` is empty. Give the values to compare with.")
    known, total = rows.drop_nulls(), int(rows["count"].sum())
    if values.dtype.is_float() and known["value"].is_nan().any():
        raise OptionError("`reference` has NaN. If NaN means missing, use .fill_nan(None) on both sides.")
    result = _quantiles(known, bins) if values.dtype.is_numeric() and known.height else _values(known)
    hidden = result.counts.filter(result.counts < eps * total).sum()
    if 10 * hidden > total:
        raise OptionError(
            f"`reference` has {hidden / total:.0%} of its rows in bins with a share below `eps={eps}`, "
            "where the floor would hide any drift. Lower `eps`, or merge rare values or use fewer `bins`."
        )
    return Reference(result, total - int(result.counts.sum()), is_tally=counts is not None)


def _evaluated(frame: pl.DataFrame, receiver: pl.Expr) -> tuple[pl.Series, pl.Series | None]:
    """The receiver's values on a frame, and their counts if that is a tally."""
    for name in set(receiver.meta.root_names()).difference(frame.columns):
        raise OptionError(f"`reference` has no column {name!r}. Rename its column, or give it as a Series.")
    values = frame.select(receiver).to_series()
    if len(values) != frame.height:
        raise OptionError("with a DataFrame as `reference`, the receiver must give a value for each row.")
    if COUNT not in frame.columns:
        return values, None
    counts, fault = read_counts("psi", Column("reference", pl.col(COUNT), frame.schema[COUNT]))
    if message := frame.select(fault).item():
        raise OptionError(message)
    return values, frame.select(counts).to_series()


def _of_frame(frame: pl.DataFrame, bins: int, eps: float) -> Callable[[Rows], pl.Expr]:
    """The formula for a frame. Only when the plan is resolved is it known which column is the receiver."""
    known: dict[bytes, Reference] = {}

    def formula(rows: Rows) -> pl.Expr:
        receiver, counts = rows.columns["prediction"].expr, rows.columns.get("frequency")
        try:
            if counts and COUNT not in frame.columns and counts.name in frame.columns:
                raise OptionError(
                    f"pm.frequency does not count the rows of `reference`. Rename its column {counts.name!r} "
                    f"to {COUNT!r}, or drop it if each row is one."
                )
            if (key := receiver.meta.serialize()) not in known:
                known[key] = _binned(*_evaluated(frame, receiver), bins, eps)
        except OptionError as error:
            raise OptionError(f"psi: {error}") from None
        return _psi(rows, known[key], eps)

    return formula


def _psi(rows: Rows, reference: Reference, eps: float) -> pl.Expr:
    """The index, at a cost that follows the number of bins in which a group has rows.

    A group's empty bins are not visited. Their contribution is the total that all bins would add if they were
    empty, which is a constant, less the part of that total that belongs to the occupied bins.
    """
    # A tally's counts can have another name, as in the bootstrap, so any counted rows may be one.
    counts = rows.columns.get("frequency")
    differs = counts is None if reference.is_tally else counts is not None and counts.name == COUNT
    if differs and reference.rounding_matters:
        raise OptionError(
            f"psi: only one side is a tally, and many rows share a value of {rows.columns['prediction']}. "
            "Its rounding would look like drift. Give both sides through pm.tally, with the same `digits`."
        )
    compared = reference.known.against(rows).with_nulls(
        rows.columns["prediction"].expr.is_null(), reference.nulls
    )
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
        distance="combinable",
        streams=True,
        needs_outcome=False,
        keeps_nulls=("prediction",),
        known_as=("population_stability_index",),
    )
    def psi(
        self,
        reference: pl.Series | frames.ArrowStream,
        *,
        bins: int = 10,
        eps: float = 1e-4,
        weight: Weight | None = None,
    ) -> Recipe:
        """The population stability index of any column against a reference.

        `sum((a - r) * ln(a / r))` over the shares `a` of the group and `r` of the reference in each bin, both
        floored at `eps`. From 0 up; null for an empty group. Null is a bin on both sides.

        Numbers are cut at the reference's distinct quantiles `j / bins`, with linear interpolation, into bins
        that are closed on the right. The first and the last bin are unbounded. A quantile that is repeated,
        or is the reference's least or greatest value, gets a bin of its own, so a move away from a cap or
        from zero is seen. If those values hold over half of the reference's numbers, its other numbers are
        cut at their own quantiles. A reference of at most `bins` distinct numbers has a bin for each, and for
        each gap between or beyond them.

        Any other dtype, dates and Booleans included, has a bin for each of the reference's distinct values,
        at most 1,000,000, and one for all other values. With up to 128 bins in all, the query can stream.

        The call is refused if over a tenth of the reference lies in bins with a share below `eps`, because
        the floor would hide their drift. Lower `eps`, or merge rare values.

        Parameters
        ----------
        reference
            The values to compare with, as a Series. Or a DataFrame, such as the training set, on which the
            receiver is evaluated. A tally's rows count by their `tally_count`; `weight` does not apply to it.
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
        if isinstance(reference, pl.Series):
            return Recipe(partial(_psi, reference=_binned(reference, None, bins, eps), eps=eps))
        if not (frames.is_table(reference) and hasattr(reference, "columns")):
            kind = f"{type(reference).__module__.partition('.')[0]}.{type(reference).__name__}"
            raise OptionError(
                f"`reference` must be a Polars Series or a DataFrame, not {kind}. "
                "Give pl.Series(values), or .collect() a LazyFrame."
            )
        return Recipe(_of_frame(frames.native(reference).clone(), bins, eps))
