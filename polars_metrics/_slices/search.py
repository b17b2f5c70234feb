"""Choose the candidate slices, from each row's influence on the metric of the whole model.

To first order, a slice's metric differs from the overall one by the sum of its rows' influences (its
*excess*), divided by its share of the weight. A *grouping* is a combination of features, and a slice gives
each of them one level. So one group-by for each grouping scores all its slices, for any metric. The score is
roughly the square of that difference's z statistic.

Slices are chosen one at a time. The rows of a chosen slice are then taken out of the sums of all the others,
so that its subsets, supersets and near copies lose their scores.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import polars as pl

MAX_GROUPINGS = 50_000
MAX_CANDIDATES = 5_000_000
# The penalty on a slice's score for each of its conditions. Chance seldom adds this much, so a condition
# stays only if it matters.
_PENALTY = 4
# A slice that owes most of its excess to slices already chosen needs this z statistic from its other rows.
_STANDS_OUT = 3
# One pass over the rows takes as many features as fit in this many combinations of codes.
_CELLS = 50_000

_SUMMED = ("size", "share", "influence", "squares")

_Key = TypeVar("_Key", int, pl.Expr)
Grouping = tuple[int, ...]
Slice = dict[int, int]
"""The code that a slice asks of each of its features, by the feature's position."""


@dataclass(frozen=True)
class Space:
    """All the slices that may be searched."""

    levels: Sequence[int]
    """The number of levels that each feature has. Its rare values share the code after the last level."""
    groupings: Sequence[Grouping]

    def strides(self, features: Grouping) -> dict[int, int]:
        """The place value of each feature in a *key*: a mixed-radix number whose digits are their codes."""
        bases = [self.levels[feature] + 1 for feature in features]
        return {feature: math.prod(bases[place + 1 :]) for place, feature in enumerate(features)}

    def key(self, features: Grouping) -> pl.Expr:
        digits = (pl.col(str(f)).cast(pl.Int64) * stride for f, stride in self.strides(features).items())
        return pl.sum_horizontal(digits).alias("key")

    def decoded(self, features: Grouping, key: _Key) -> dict[int, _Key]:
        return {f: key // stride % (self.levels[f] + 1) for f, stride in self.strides(features).items()}

    def passes(self) -> list[_Pass]:
        """Pack the features into blocks. The groupings that use the same blocks share a pass."""
        room = _CELLS ** (1 / len(self.groupings[-1]))
        block_of, block, size = [], 0, 1
        for count in self.levels:
            if size * (count + 1) > room:
                block, size = block + 1, 1
            block_of.append(block)
            size *= count + 1
        covered: dict[frozenset[int], dict[int, Grouping]] = defaultdict(dict)
        for number, grouping in enumerate(self.groupings):
            covered[frozenset(block_of[feature] for feature in grouping)][number] = grouping
        return [_Pass(self, groupings) for groupings in covered.values()]


class _Pass:
    """The sums of several groupings, from one pass over the rows.

    The pass merges the rows that agree on all the groupings' features. The few rows that are left are copied
    for each grouping, and summed again by its key.
    """

    def __init__(self, space: Space, groupings: Mapping[int, Grouping]) -> None:
        features = tuple(sorted(set().union(*groupings.values())))
        strides = [space.strides(grouping) for grouping in groupings.values()]
        self.groupings = pl.DataFrame(
            {"grouping": list(groupings), "depth": list(map(len, strides))}
            | {f"stride {feature}": [each.get(feature, 0) for each in strides] for feature in features}
        )
        self._merged_by = space.key(features)
        self._codes = {str(f): code for f, code in space.decoded(features, pl.col("key")).items()}
        digits = [(pl.col(str(f)), pl.col(f"stride {f}"), space.levels[f]) for f in features]
        self._common = [(code < rare) | (stride == 0) for code, stride, rare in digits]
        self._key = pl.sum_horizontal(code * stride for code, stride, _ in digits)

    def sums(self, rows: pl.DataFrame, fewest: int) -> pl.DataFrame:
        """The sums of each slice that has at least the `fewest` rows."""
        return (
            rows.lazy()
            .group_by(self._merged_by)
            .agg(pl.col(_SUMMED).sum())
            .with_columns(**self._codes)
            .join(self.groupings.lazy(), how="cross")
            .filter(self._common)
            .group_by("grouping", key=self._key)
            .agg(pl.col("depth").first(), pl.col(_SUMMED).sum())
            .filter(pl.col("size") >= fewest)
            .collect()
        )


def refuse_groupings(features: int, depth: int) -> None:
    if (count := sum(math.comb(features, size) for size in range(1, depth + 1))) > MAX_GROUPINGS:
        raise ValueError(
            f"find_slices: {features:,} features make {count:,} combinations at depth={depth}, and it "
            f"searches the slices of at most {MAX_GROUPINGS:,}. Use fewer `features` or a lower `depth`."
        )


def space_of(levels: Sequence[int], depth: int, room: int) -> Space:
    """The slices to search. `room` is the most slices of the minimum size that one grouping can have."""
    usable = [feature for feature, count in enumerate(levels) if count]
    groupings = [grouping for size in range(1, depth + 1) for grouping in combinations(usable, size)]
    count = sum(min(room, math.prod(levels[feature] for feature in grouping)) for grouping in groupings)
    if count > MAX_CANDIDATES:
        raise ValueError(
            f"find_slices: there may be {count:,} candidate slices, and it searches at most "
            f"{MAX_CANDIDATES:,}. Use fewer `features` or `bins`, a lower `depth`, or a higher `min_n`."
        )
    return Space(levels, groupings)


def members(found: Slice) -> pl.Expr:
    return pl.all_horizontal(pl.col(str(feature)) == code for feature, code in found.items())


def candidates(
    space: Space,
    rows: pl.DataFrame,
    held_out: pl.DataFrame,
    is_worse: Callable[[pl.Expr], pl.Expr],
    min_n: int,
    progress: Callable[[int], object],
    delta: float | None = None,
) -> Iterator[Slice]:
    """The slices that look worse than overall in `rows`, the most convincing first.

    Both frames have each feature's codes under its position, and the `size` that each row stands for. `rows`
    also has its total `weight` and its `influence`. `is_worse` judges a difference from the overall metric.
    Each slice costs one sum over every grouping, and `progress` is told how many more of those are done.

    If the influences are on a difference between two models, `delta` is its overall value. A slice's own
    difference is then compared with 0, and not with that.
    """
    if not space.groupings:
        return
    # The score has fourth powers of the influences, which must stay within the range of a float.
    unit = rows.select(pl.col("influence").abs().max()).item() or 1.0
    rows = rows.with_columns(pl.col("influence") / unit).with_columns(
        share=pl.col("weight") / pl.col("weight").sum(), squares=pl.col("influence") ** 2 / pl.col("size")
    )
    rows = rows.with_columns(pl.col("influence") + pl.col("share") * (delta or 0.0) / unit)
    score = _score(float(rows["squares"].sum()), lambda change: is_worse(change * unit), delta is not None)
    passes = space.passes()

    def sums(rows: pl.DataFrame, fewest: int) -> pl.DataFrame:
        parts = []
        for each in passes:
            parts.append(each.sums(rows, fewest))
            progress(each.groupings.height)
        return pl.concat(parts, rechunk=True)

    table = sums(rows, min_n).with_columns(whole="influence", whole_share="share")
    checked: set[int] = set()
    while True:
        # Sums differ between runs in their last bits, which must not decide between two equal slices.
        scored = table.lazy().with_columns(score=score.cast(pl.Float32)).drop_nulls("score")
        best = scored.top_k(1, by=["score", "grouping", "key"], reverse=[False, True, True]).collect()
        if best.is_empty():
            return
        number, key = best.select("grouping", "key").row(0)
        grouping = space.groupings[number]
        if number not in checked:
            checked.add(number)
            sizes = held_out.group_by(space.key(grouping)).agg(pl.col("size").sum())
            large = sizes.filter(pl.col("size") >= min_n)["key"].implode()
            table = table.filter((pl.col("grouping") != number) | pl.col("key").is_in(large))
            continue
        found = space.decoded(grouping, key)
        yield found
        taken, rows = rows.filter(members(found)), rows.remove(members(found))
        table = table.join(sums(taken, 1), ["grouping", "key"], "left", suffix="_taken")
        left = {name: pl.col(name) - pl.col(f"{name}_taken").fill_null(0) for name in _SUMMED}
        table = table.select("grouping", "key", "depth", "whole", "whole_share", **left)
        table = table.filter(pl.col("size") >= min_n)


def _score(variance: float, is_worse: Callable[[pl.Expr], pl.Expr], paired: bool) -> pl.Expr:
    """The score of the rows that a slice has left, or null if it is no candidate.

    `variance` is that of the overall metric. `whole` is a slice's influence before any rows were taken out.
    """
    share, excess, squares, whole = map(pl.col, ("share", "influence", "squares", "whole"))
    # There are two variances to choose from. With that of average rows, a slice with one outlier would win.
    # With the slice's own, which grows with its errors, a bad slice would hardly beat a larger one that
    # dilutes it. So the score uses their geometric mean.
    overlap = pl.lit(0.0) if paired else share
    average = variance * share * (1 - overlap)
    own = pl.max_horizontal(average, squares * (1 - overlap) ** 2 + (variance - squares) * overlap**2)
    z_squared = excess**2 / (own * average).sqrt()
    worse = is_worse(excess / share) & is_worse(whole / pl.col("whole_share")) & (excess * whole > 0)
    distinct = (2 * excess.abs() >= whole.abs()) | (z_squared >= _STANDS_OUT**2)
    proper = z_squared.is_finite() & (pl.col("whole_share") < 1 - 1e-9)
    return pl.when(worse, distinct, proper).then(z_squared - _PENALTY * pl.col("depth"))
