"""Adjust p-values for multiple testing."""

from __future__ import annotations

from typing import Literal

import polars as pl

from polars_metrics._core.binding import holds_unless
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn, parse

Adjustment = Literal["holm", "bh"]


def adjust_p(p: IntoColumn, *, method: Adjustment = "holm") -> pl.Expr:
    """P-values adjusted for multiple testing, as R's `p.adjust` gives them.

    The result is an expression with the name, length and order of `p`. A null is no test, and stays null.
    The whole column is one family of tests; use `.over(...)` for several families.

    Parameters
    ----------
    p
        A column name or an expression of p-values. NaN, or a value outside [0, 1], is an error.
    method
        `"holm"` limits the chance of any false alarm, whatever the dependence between the tests. `"bh"`
        (Benjamini and Hochberg) limits the expected share of false alarms among the alarms.

    References
    ----------
    Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics
    6, 65-70.

    Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to
    multiple testing. Journal of the Royal Statistical Society, Series B 57, 289-300.

    Examples
    --------
    >>> pl.DataFrame({"p": [0.04, None, 0.01, 0.3]}).select(pm.adjust_p("p"))["p"].to_list()
    [0.08, None, 0.03, 0.3]
    """
    holm = options.choice("method", method, "holm", "bh") == "holm"
    value = parse("p", p).cast(pl.Float64)
    ordered = value.drop_nulls().sort()
    tests, place = value.count().cast(pl.Float64), ordered.cum_count()
    adjusted = (
        (ordered * (tests - place + 1)).cum_max() if holm else (ordered * tests / place).cum_min(reverse=True)
    )
    text = "adjust_p: `p` has NaN or a value outside [0, 1]. If NaN means no test, use .fill_nan(None)."
    valid = holds_unless(pl.when((~value.is_between(0, 1)).any()).then(pl.lit(text)))
    own = adjusted.clip(upper_bound=1).gather(value.rank("ordinal") - 1, null_on_oob=True)
    return pl.when(valid).then(own)
