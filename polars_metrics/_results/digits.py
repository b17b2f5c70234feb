"""Choose how many decimals a number needs.

The choice depends on the number and its own interval, and on nothing around them. So a table, a chart and a
sentence print one estimate alike, whenever each of them was made.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from polars_metrics._results.columns import COMPARISONS

_NOISE = 1e-12


def decimals_of(
    value: float | None, lower: float | None = None, upper: float | None = None, shown: str = "estimate"
) -> int:
    """The decimals of a number and its limits. They are negative for a huge one, which gets an exponent.

    The usual are three, and two for a ratio. A small estimate keeps three digits, and a small comparison two.
    More are added until the number and its limits read differently.
    """
    usual, significant = 2 if shown == "ratio" else 3, 2 if shown in COMPARISONS else 3
    numbers = _finite((value, lower, upper))
    if not any(numbers):
        return usual
    # A far limit must not coarsen its estimate, and an estimate near 0 must not refine its limits.
    if_large = min(usual, 3 - _exponent(numbers[0] or 1))
    decimals = max(if_large, significant - 1 - _exponent(max(map(abs, numbers))))
    return _enough(numbers, decimals, decimals + 9)


def decimals_apart(values: Iterable[float | None]) -> dict[float, int]:
    """The decimals of rival estimates without intervals. Those that would read alike get up to three more."""
    alike = defaultdict(list)
    for value in _finite(values):
        alike[_rounded(value, decimals_of(value))].append(value)
    found: dict[float, int] = {}
    for close in alike.values():
        decimals = max(map(decimals_of, close))
        found |= dict.fromkeys(close, _enough(close, decimals, decimals + 3))
    return found


def decimals_off(value: float, decimals: int, landmarks: Iterable[float]) -> int:
    """As many more decimals as keep a number from reading as a landmark that it is not, such as 0 or 0.8."""
    for landmark in landmarks:
        if not math.isclose(value, landmark, rel_tol=_NOISE):
            while _rounded(value, decimals) == round(landmark, decimals) == landmark:
                decimals += 1
    return decimals


def _enough(numbers: Sequence[float], fewest: int, most: int) -> int:
    distinct = len({f"{number:.12g}" for number in numbers})
    return next((d for d in range(fewest, most) if len({_rounded(n, d) for n in numbers}) >= distinct), most)


def _rounded(value: float, decimals: int) -> float:
    """`round` overflows just below the largest float."""
    return round(value, decimals) if abs(value) < 1e308 else value


def _finite(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None and math.isfinite(value)]


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
