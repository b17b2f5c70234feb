"""Wilson's interval for a proportion, and the normal quantile that it needs."""

from __future__ import annotations

from statistics import NormalDist

import polars as pl


def normal_quantile(level: float) -> float:
    """The value that |Z| stays under with probability `level`."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def limits(share: pl.Expr, n: pl.Expr, z: pl.Expr | float) -> tuple[pl.Expr, pl.Expr]:
    """Wilson's score interval, without continuity correction."""
    centre = n * share + z * z / 2
    margin = z * (n * share * (1 - share) + z * z / 4).sqrt()
    return (
        pl.when(share == 0).then(0.0).otherwise((centre - margin) / (n + z * z)),
        pl.when(share == 1).then(1.0).otherwise((centre + margin) / (n + z * z)),
    )


def effective_size(share: pl.Expr, se: pl.Expr, of_rows: pl.Expr, of_clusters: pl.Expr) -> pl.Expr:
    """The size of the simple sample that would give a rate this standard error, but no more than Kish's."""
    matching = share * (1 - share) / se**2
    return (
        pl.when(matching > 0, se > 0).then(matching.clip(upper_bound=of_rows)).when(se >= 0).then(of_clusters)
    )
