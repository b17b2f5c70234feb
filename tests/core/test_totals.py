import math

import polars as pl

from polars_metrics._core.totals import in_range


def test_a_range_absorbs_rounding_and_nothing_larger():
    frame = pl.DataFrame({"x": [-1e-12, 0.5, 1 + 1e-12, None, -0.001, 1.001, 10.03, math.nan]})
    assert frame.select(in_range(pl.col("x"), 0, 1)).to_series().to_list() == [0, 0.5, 1, *[None] * 5]
