"""Choose how many decimals a metric needs, for `digits="auto"`."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

Numbers = tuple[float | None, float | None, float | None]
"""An estimate with its lower and upper limit."""

_FEWEST, _MOST = 2, 5


def enough_decimals(estimates: Iterable[Numbers], comparisons: Iterable[Numbers] = ()) -> int:
    """The fewest decimals that tell each number from its limits, and the `estimates` from each other."""
    own, derived = list(filter(None, map(_defined, estimates))), filter(None, map(_defined, comparisons))
    # A number without limits must at least not print as 0, unless it does even with the most decimals.
    cells = [cell if len(cell) > 1 else (0.0, round(cell[0], _MOST)) for cell in own]
    cells += derived
    for decimals in range(_FEWEST, _MOST):
        if all(_distinct(cell, decimals) for cell in cells) and _told_apart(own, decimals):
            return decimals
    return _MOST


def _defined(numbers: Numbers) -> tuple[float, ...]:
    """The finite numbers of a cell that has an estimate, without their floating-point noise."""
    if numbers[0] is None or not math.isfinite(numbers[0]):
        return ()
    return tuple(float(f"{value:.12g}") for value in numbers if value is not None and math.isfinite(value))


def _distinct(values: Sequence[float], decimals: int) -> bool:
    return len({round(value, decimals) for value in values}) == len(set(values))


def _told_apart(cells: Iterable[tuple[float, ...]], decimals: int) -> bool:
    """Whether different estimates read differently.

    Among dozens of subgroups, some estimates are always close, and more decimals would only print noise. So
    once the decimals show three digits of the intervals' widths, two estimates may print alike if their
    limits differ.
    """
    alike = defaultdict(list)
    for cell in cells:
        alike[round(cell[0], decimals)].append(cell)
    for close in alike.values():
        vague = all(max(cell) - min(cell) >= 10 ** (2 - decimals) for cell in close)
        printed = {tuple(round(value, decimals) for value in cell) for cell in close} if vague else {()}
        if len(printed) < len({cell[0] for cell in close}):
            return False
    return True
