"""How an estimate, its interval and a p-value are written, in tables and charts alike."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from polars_metrics._results.digits import decimals_of, decimals_off
from polars_metrics._results.metric_names import declaration_of

DASH = "\N{EN DASH}"
FOUR_FIFTHS = (0.8, 1.25)
LANDMARKS = (0, 1)
"""A reader takes these at their word, so no other number is rounded to them."""
HUGE = 1e9
"""From here on, a number is written with an exponent."""
_TINY, _MOST_DECIMALS = 1e-4, 7


def has_ratio(label: str) -> bool:
    """Whether tables and charts show the ratio of two estimates of the metric with this label.

    For a metric that can be negative, such as the calibration intercept, a ratio means nothing even when both
    estimates happen to be positive. Nothing is known of a user's own label, so its ratio is shown.
    """
    declaration = declaration_of(label)
    return declaration is None or declaration.bounds[0] >= 0


@dataclass(frozen=True)
class Notation:
    undefined: str
    """What stands for a null or NaN."""
    typeset: bool
    """Whether numbers get a true minus sign, and commas between thousands."""

    def number(
        self, value: float | None, decimals: int | None = None, landmarks: Sequence[float] | None = None
    ) -> str:
        """A number with the decimals that it needs, or with exactly `decimals`.

        With `landmarks`, `decimals` is only the least, and a number of an extreme size gets an exponent.
        """
        if value is None or math.isnan(value):
            return self.undefined
        if decimals is None:
            decimals, landmarks = decimals_of(value), landmarks or LANDMARKS
        automatic = landmarks is not None and math.isfinite(value)
        if automatic:
            decimals = decimals_off(value, decimals, landmarks or ())
        form = f"z{',' * self.typeset}.{max(0, decimals)}f"
        if automatic and (abs(value) >= HUGE or (decimals > _MOST_DECIMALS and abs(value) < _TINY)):
            places = decimals + math.floor(math.log10(abs(value or 1)))
            # A huge limit shares the decimals of a small estimate, and has no use for them.
            places = places if decimals < 0 or abs(value) < HUGE else min(places, 3)
            form = f".{max(0, places)}e" if value else "z.0f"
        written = format(value, form).replace("inf", "∞")
        return written.replace("-", "\N{MINUS SIGN}") if self.typeset else written

    def interval(
        self,
        lower: float | None,
        upper: float | None,
        decimals: int | None = None,
        landmarks: Sequence[float] | None = None,
    ) -> str:
        """`0.671 to 0.740`. For an interval with no upper limit, such as a ratio's may be, pass infinity."""
        if decimals is None:
            decimals, landmarks = decimals_of(None, lower, upper), landmarks or LANDMARKS
        ends = self.number(lower, decimals, landmarks), self.number(upper, decimals, landmarks)
        return self.undefined if ends == (self.undefined,) * 2 else " to ".join(ends)

    def estimate(
        self,
        value: float | None,
        lower: float | None = None,
        upper: float | None = None,
        decimals: int | None = None,
        prefix: str = "",
        landmarks: Sequence[float] | None = None,
    ) -> str:
        """`0.705 (0.671 to 0.740)`, or as much of it as is defined. `prefix` opens the brackets."""
        if decimals is None:
            decimals, landmarks = decimals_of(value, lower, upper), landmarks or LANDMARKS
        limits = self.interval(lower, upper, decimals, landmarks)
        return self.bracketed(self.number(value, decimals, landmarks), limits, prefix)

    def cell(
        self,
        shown: str,
        value: float | None,
        lower: float | None = None,
        upper: float | None = None,
        limits: Sequence[float] = (),
        prefix: str = "",
    ) -> str:
        """The result's column `shown`, such as "delta", with its interval and the decimals that it needs.

        A number reads as one of the user's `limits`, or a ratio as 0.80 or 1.25, only if it is.
        """
        landmarks = (*LANDMARKS, *FOUR_FIFTHS * (shown == "ratio"), *limits)
        return self.estimate(value, lower, upper, decimals_of(value, lower, upper, shown), prefix, landmarks)

    def bracketed(self, value: str, detail: str, prefix: str = "") -> str:
        return value if self.undefined in (value, detail) else f"{value} ({prefix}{detail})"

    def p_value(self, p: float | None, decimals: int = 3) -> str:
        """`0.012`, or `<0.001` for a value that is too small for the decimals."""
        least = 10.0**-decimals
        return f"<{least:.{decimals}f}" if p is not None and p < least else self.number(p, decimals)

    def p_statement(self, p: float, name: str = "p") -> str:
        """`p = 0.012` or `p < 0.001`, for running text."""
        text = self.p_value(p)
        return f"{name} < {text[1:]}" if text.startswith("<") else f"{name} = {text}"


TABLE = Notation(undefined=DASH, typeset=False)
"""Plain numbers, which survive a CSV file."""
CHART = Notation(undefined="undefined", typeset=True)
