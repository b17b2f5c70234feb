"""How an estimate, its interval and a p-value are written, in tables and charts alike."""

from __future__ import annotations

import math
from dataclasses import dataclass

from polars_metrics._results.metric_names import declaration_of

DASH = "\N{EN DASH}"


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
    """Whether numbers get a true minus sign, commas between thousands, and an exponent at extreme sizes."""

    def number(self, value: float | None, decimals: int) -> str:
        if value is None or math.isnan(value):
            return self.undefined
        if not self.typeset:
            return f"{value:z.{decimals}f}".replace("inf", "∞")
        written = f"{value:.3g}" if decimals > 8 or abs(value) >= 1e12 else f"{value:z,.{decimals}f}"
        return written.replace("inf", "∞").replace("-", "\N{MINUS SIGN}")

    def interval(self, lower: float | None, upper: float | None, decimals: int) -> str:
        """`0.67 to 0.74`. For an interval with no upper limit, such as a ratio's may be, pass infinity."""
        ends = self.number(lower, decimals), self.number(upper, decimals)
        return self.undefined if ends == (self.undefined,) * 2 else " to ".join(ends)

    def estimate(
        self, value: float | None, lower: float | None, upper: float | None, decimals: int, prefix: str = ""
    ) -> str:
        """`0.70 (0.67 to 0.74)`, or as much of it as is defined. `prefix` opens the brackets."""
        return self.bracketed(self.number(value, decimals), self.interval(lower, upper, decimals), prefix)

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
