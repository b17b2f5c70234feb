"""Fisher's exact test of a two-by-two table, for counts of any size.

The p-value is twice the hypergeometric tail beyond the table. The log of each probability is written in
deviances from the expected counts, as in Loader's algorithm for the binomial, so that no large terms cancel.
"""

from __future__ import annotations

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels import stirling

# The tail is cut off after 7 standard deviations plus 40 terms. The rest is less than 1e-10 of its sum.
_REACH, _EXTRA_STEPS = 7, 40
# Above this standard deviation, which needs at least four million rows, the tail is summed in strides: one
# term stands for several of its neighbours.
_EXACT_UP_TO = 500


def _deviance(count: pl.Expr, expected: pl.Expr) -> pl.Expr:
    excess = count - expected
    return pl.when(count > 0).then(count * (excess / expected).log1p()).otherwise(0.0) - excess


def p_value(hits: pl.Expr, trials: pl.Expr, other_hits: pl.Expr, other_trials: pl.Expr) -> pl.Expr:
    """Twice the smaller tail, at most 1, for whole counts as Float64. It is null if a side has no trial."""
    # Order the two samples so that the first has the higher rate. The smaller tail is then its upper tail.
    ahead = hits * other_trials >= other_hits * trials
    sides = (hits, trials - hits), (other_hits, other_trials - other_hits)
    first = [pl.when(ahead).then(own).otherwise(other) for own, other in zip(*sides, strict=True)]
    second = [pl.when(ahead).then(other).otherwise(own) for own, other in zip(*sides, strict=True)]
    a, b, c, d = map(field, "abcd")
    table = Table.row(**dict(zip("abcd", [*first, *second], strict=True))).filter((a + b > 0) & (c + d > 0))

    n, margins = a + b + c + d, (a + b, c + d, a + c, b + d)
    expected = {f"expected{i}": margins[i // 2] * (margins[2 + i % 2] / n) for i in range(4)}
    table = table.with_columns(
        **expected,
        constant=pl.sum_horizontal(map(stirling.remainder, margins)) - stirling.remainder(n),
        sd=(expected["expected0"] * expected["expected3"] / (n - 1)).sqrt(),
    )
    table = table.with_columns(stride=(field("sd") / _EXACT_UP_TO).ceil().clip(lower_bound=1))
    stride = field("stride")
    terms = pl.min_horizontal(b, c, _REACH * field("sd") + _EXTRA_STEPS) // stride + 1
    step = pl.int_range(terms.cast(pl.Int64).sum()) * stride.first() + (stride.first() - 1) / 2
    moved = {
        name: field(name).first() + sign * step for name, sign in zip("abcd", (1, -1, -1, 1), strict=True)
    }
    table = table.select(
        where=None, **moved, **{name: field(name).first() for name in (*expected, "constant", "stride")}
    )
    cells = (
        _deviance(cell, field(name)) + stirling.remainder(cell)
        for cell, name in zip((a, b, c, d), expected, strict=True)
    )
    tail = ((field("constant") - pl.sum_horizontal(cells)).exp() * stride).sum()
    return table.value(pl.when(a.len() > 0).then((2 * tail).clip(upper_bound=1)))
