"""R's `lowess(iter=0)` of a binary outcome, with weights.

As in R, local lines are fitted only at some values of `x`, the *knots*, and the curve is straight between
them. A knot's *window* holds the nearest rows, up to a share `span` of the weight, and its radius is exact.
Neighbouring rows are merged into *cells*, each a small share of a window, and the fits sum over cells. So the
cost of the fits does not grow with the number of rows. The values that bound the cells are the *cuts*.

The input rows are *signed*: `w` is negated for a control. Rows, knots and cells differ in number, so the
steps hold each of them as a list, in a table of one row.
"""

from __future__ import annotations

import math

import polars as pl

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.sizes import Sizes

STEPS = 100
# The number of rows of the rarer outcome from which the default span shrinks.
_SHRINKS_FROM = 500
_CUTS_PER_WINDOW = 64
# Cuts are also placed evenly among the distinct values. Next to a value that many rows share, the rest of a
# window holds little weight and would get too few cuts by weight. These cuts also make the fit exact for up
# to 500 distinct values.
_CUTS_BY_RANK = 256
# Counted rows get the same cuts as their copies would, but at most this many more cuts than there are rows in
# the frame. That keeps the cost in proportion to the frame.
_CUTS_FOR_COPIES = 2_000
# What should fall exactly on a cut may miss it by this share of the whole.
_ROUNDING = 1e-11
# A lower limit on any width that is used as a divisor, so that nothing overflows.
TINY = 1e-300

_X, _W, _D, _K, _KNOT, _RADIUS = map(field, ("x", "w", "d", "k", "knot", "radius"))


def items(name: str) -> pl.Expr:
    """The items of a list that a table of one row holds. For an empty group, one null."""
    return field(name).explode(empty_as_null=True)


def hold(table: Table, *kept: str, **lists: pl.Expr) -> Table:
    """Make a table of one row, with each of the `lists` collected into a list. `items` reads one back."""
    return table.select(*kept, where=None, **{name: each.implode() for name, each in lists.items()})


def _slices(name: str, start: pl.Expr, length: pl.Expr) -> pl.Expr:
    return field(name).first().list.slice(start, length)


def _knots() -> pl.Expr:
    """The values of `x` nearest to equally spaced points of its range. Of two equally near, the lower."""
    shares = pl.int_range(STEPS * (_X.len() > 0)) / STEPS - _ROUNDING
    halfway = ((_X + _X.shift(-1)) / 2).fill_null(math.inf)
    nearest = halfway.search_sorted(_X.first() + shares * (_X.last() - _X.first()))
    return _X.gather(nearest).append(_X.tail(1)).unique(maintain_order=True)


def _shares(most: pl.Expr, sizes: Sizes) -> pl.Expr:
    """Evenly spaced shares from 0 to below 1, and no more of them than there are rows."""
    rows = sizes.size().clip(upper_bound=_X.len() + _CUTS_FOR_COPIES) if sizes.counted else _X.len()
    count = rows.cast(pl.Int64).clip(upper_bound=most.clip(upper_bound=2**32).ceil().cast(pl.Int64))
    return pl.int_range(count) / count - _ROUNDING


def _default_span(sizes: Sizes) -> pl.Expr:
    """R's 2/3, or less in a large sample, where the bias of so wide a window would outgrow the band."""
    rarer = pl.min_horizontal(sizes.size(_W > 0), sizes.size(_W < 0))
    return 2 / 3 * (_SHRINKS_FROM / rarer.clip(_SHRINKS_FROM)).sqrt()


def _landmarks(rows: Table, given: float | None, sizes: Sizes) -> Table:
    """A table of one row, with lists of the rows, the knots, the cuts and each row's `reach`.

    The `reach` is the `x` at which a window that starts at the row ends. The weights are scaled so that the
    heaviest row weighs 1.
    """
    w, up_to, rank = _W.abs(), field("up_to"), field("rank")
    rows = rows.select("x", *sizes.columns, w=_W / w.max(), up_to=(w / w.max()).cum_sum(), rank=_X.rle_id())
    total, span = up_to.last(), _default_span(sizes) if given is None else pl.lit(given, pl.Float64)
    by_weight = up_to.search_sorted(_shares(_CUTS_PER_WINDOW / span, sizes) * total)
    by_rank = rank.search_sorted(
        (_shares(pl.lit(float(_CUTS_BY_RANK)), sizes) * rank.last()).ceil().cast(pl.get_index_type())
    )
    # A window falls short of `span` by less than the lightest row: floor(span * n) rows, if all weigh 1.
    need = ((span + _ROUNDING) * total - sizes.of_a_copy(w).min()).clip(upper_bound=(1 - _ROUNDING) * total)
    end = up_to.search_sorted(up_to.shift(1, fill_value=0.0) + need)
    reach = pl.max_horizontal(_X, _X.extend_constant(math.inf, 1).gather(end))
    own = {name: field(name) for name in ("x", "w", *sizes.columns)}
    return hold(rows, **own, knot=_knots(), cut=_X.gather(by_weight.append(by_rank)), reach=reach)


def _cells(rows: Table, span: float | None, sizes: Sizes, squares: bool) -> Table:
    """The knots with their `radius`, and the `cells`, each of one class and at the mean `x` of its rows.

    Cases and controls have separate cells. That makes the error proportional to the square of a cell's width.
    With mixed cells it would be proportional to the width itself.
    """
    x, w, knot, reach, after, stop = map(items, ("x", "w", "knot", "reach", "after", "stop"))
    terms: dict[str, pl.Expr] = {}
    for name, weight in {"case": w.clip(lower_bound=0), "control": (-w).clip(lower_bound=0)}.items():
        terms |= {name: weight, f"{name}_x": weight * x}
        if squares:
            terms[f"{name}2"] = weight * sizes.of_a_copy(weight, items("n"))
    # Each knot and each cut is a cell of its own, so a value that many rows share is never merged with
    # others.
    alone = knot.append(items("cut"))
    held = hold(
        _landmarks(rows, span, sizes),
        *("x", "knot", "reach"),
        stop=x.search_sorted(alone, "left").append(x.search_sorted(alone, "right")).unique().sort().slice(1),
        after=(x + reach).search_sorted(2 * knot).cast(pl.Int64),
        **terms,
    )
    # Each row starts a window that ends at its `reach`. The one with the least radius about a knot is one of
    # the two whose midpoints lie on either side of the knot.
    starts = (after - 1).clip(lower_bound=0), after.clip(upper_bound=x.len() - 1)
    radii = (pl.max_horizontal(knot - x.gather(start), reach.gather(start) - knot) for start in starts)
    first = stop.shift(1, fill_value=0)
    held = hold(
        held,
        "knot",
        radius=pl.min_horizontal(radii).clip(lower_bound=TINY),
        low=x.gather(first),
        high=x.gather(stop - 1),
        **{name: _slices(name, first, stop - first).list.sum() for name in terms},
    )

    def of_class(name: str) -> pl.Expr:
        centre = (items(f"{name}_x") / items(name)).clip(items("low"), items("high"))
        sums = {"": items(name)} | ({"2": items(f"{name}2")} if squares else {})
        of_all = {f"all{power}": each for power, each in sums.items()}
        of_cases = {f"cases{power}": each * float(name == "case") for power, each in sums.items()}
        return record({"x": centre, **of_all, **of_cases}).filter(items(name) > 0)

    cells = of_class("case").append(of_class("control")).implode()
    return held.select("knot", "radius", cells=cells.list.eval(pl.element().sort_by(_X, maintain_order=True)))


def _windows(cells: Table, sums: list[str]) -> Table:
    """For each `knot`, lists over the cells of its window: their distance `d` in radii, and their `sums`."""
    held = hold(cells, "knot", "radius", **{name: items("cells").struct.field(name) for name in ("x", *sums)})
    x, knot, radius = map(items, ("x", "knot", "radius"))
    start = x.search_sorted(knot - radius, "left")
    length = x.search_sorted(knot + radius, "right") - start
    lists = {name: _slices(name, start, length) for name in ("x", *sums)}
    return held.select(where=None, knot=knot, radius=radius, d=(lists.pop("x") - knot) / radius, **lists)


def tricube(distance: pl.Expr) -> pl.Expr:
    return (1 - distance.abs().clip(upper_bound=1) ** 3) ** 3


def fit(rows: Table, span: float | None, sizes: Sizes, *, for_band: bool = False) -> Table:
    """The curve `predicted, observed` of signed rows that are sorted by `x`.

    `for_band` gives each `knot` with its `observed` value, the cells of its window, and its line. That has a
    `level` at the window's `mean` distance from the knot, and a `slope`. Distances are in radii.
    """
    return _cells(rows, span, sizes, for_band).then(lambda cells: _lines(cells, for_band))


def _lines(cells: Table, for_band: bool) -> Table:
    squares = ["all2", "cases2"] if for_band else []
    table = _windows(cells, ["all", "cases", *squares])
    table = table.with_columns(k=_D.list.eval(tricube(pl.element())))
    kept = ["knot", "radius", "d", *(["k", *squares] if squares else [])]
    table = table.select(*kept, all=_K * field("all"), cases=_K * field("cases"))
    w, hits = field("all"), field("cases")
    sums = {"w": w, "wd": w * _D, "wdd": w * _D * _D, "y": hits, "yd": hits * _D}
    table = table.select(*kept, where=None, **{name: each.list.sum() for name, each in sums.items()})
    mean, share = field("wd") / _W, field("y") / _W
    spread = field("wdd") / _W - mean * mean
    # As in R, the line is level where the window's values are too close together to give it a slope.
    sloped = spread.clip(lower_bound=0).sqrt() * _RADIUS > 0.001 * (_KNOT.last() - _KNOT.first())
    spread = pl.when(sloped).then(spread).otherwise(math.inf)
    slope = (field("yd") / _W - mean * share) / spread
    observed = (share - slope * mean).clip(0, 1)
    if not for_band:
        return table.select(predicted=_KNOT, observed=observed)
    return table.select(*kept, "w", observed=observed, mean=mean, spread=spread, level=share, slope=slope)
