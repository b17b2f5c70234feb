"""Wilson's interval for a proportion, and the normal quantile that it needs."""

from __future__ import annotations

from statistics import NormalDist

import polars as pl


def normal_quantile(level: float) -> float:
    """The value that |Z| stays under with probability `level`."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def limits(share: pl.Expr, n: pl.Expr, z: pl.Expr | float) -> tuple[pl.Expr, pl.Expr]:
    """Wilson's score interval, without continuity correction."""
    outer = n * share + z * z / 2 + z * (n * share * (1 - share) + z * z / 4).sqrt()
    # The lower root comes from the product of the two, so it is exactly 0 for a share of 0.
    return n * share**2 / outer, (outer / (n + z * z)).clip(share, 1)


def effective_size(share: pl.Expr, se: pl.Expr, of_rows: pl.Expr, of_clusters: pl.Expr) -> pl.Expr:
    """The size of the simple sample that would give a rate this standard error, but no more than Kish's."""
    matching = share * (1 - share) / se**2
    return (
        pl.when(matching > 0, se > 0).then(matching.clip(upper_bound=of_rows)).when(se >= 0).then(of_clusters)
    )
