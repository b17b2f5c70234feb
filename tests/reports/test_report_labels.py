"""Misspelt labels of the groups of a report."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_metrics as pm


@pytest.mark.parametrize(
    "options",
    [
        {"sensitive": "region"},
        {"sensitive": ("p", "region")},
        {"sensitive": ["region", ("p", "region")]},
        {"sensitive": "p", "by": "region"},
        {"sensitive": pl.col("region").cast(pl.Categorical)},
    ],
)
def test_an_eager_table_warns_once_of_a_misspelt_label(options):
    frame = pl.DataFrame({"region": ["North", "North", "south", "NORTH "], "p": [0, 1, 0, 1]})
    with pytest.warns(UserWarning, match="'region' .* 'NORTH ' and 'North'") as caught:
        eager = pm.fairness_table(frame, "p", **options)
    assert [warning.filename for warning in caught] == [__file__]
    assert_frame_equal(eager, pm.fairness_table(frame.lazy(), "p", **options).collect())


def test_a_label_is_not_compared_with_everyone_or_with_another_column(recwarn):
    frame = pl.DataFrame({"a": ["Overall", "x"], "b": ["X", "y"], "p": [0, 1]})
    pm.regression_report(frame, "p", "p", subgroups=["a", "b"], metrics="mae")
    assert not recwarn
