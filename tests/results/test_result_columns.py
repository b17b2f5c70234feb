"""The roles of a result's columns, in any order and beside users' columns of the same names."""

import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_metrics as pm
from polars_metrics._results.columns import result_roles

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {"site": RNG.integers(4, size=400), "sex": RNG.choice(["F", "M"], 400), "y": RNG.integers(2, size=400)}
    | {model: RNG.random(400) for model in ("new", "old")}
)
TESTS = {"difference_p_value": 0.01, "difference_p_adjusted": 0.02}


@pytest.fixture(scope="module")
def audit():
    options = {"by": "site", "metrics": ["auc", "ppv"], "threshold": [0.3, 0.5], "versus": "old"}
    return pm.fairness_table(FRAME, ["new", "old"], "y", sensitive="sex", **options)


def shuffled(table, seed):
    return table.select(random.Random(seed).sample(table.columns, table.width))


def test_the_roles_do_not_depend_on_the_order(audit):
    audit = audit.with_columns(**TESTS)
    for table in (audit, pm.bootstrap(FRAME, lambda w: pl.col("new").mean(), by="site", replicates=2)):
        roles = result_roles(table.schema)
        assert roles.by == ["site"]
        for seed in range(50):
            found = result_roles(shuffled(table, seed).schema)
            assert (found.by, found.points, set(found.values)) == (["site"], roles.points, set(roles.values))


@pytest.mark.filterwarnings("ignore:.*Hartung")
@pytest.mark.parametrize(
    "function",
    [
        lambda report: pm.summarize(report, across="site"),
        lambda report: pm.pool(report, across="site"),
        lambda report: pm.compare_folds(report, across="site", versus="old", folds=4),
        pm.format_report,
    ],
)
def test_functions_of_a_report_take_its_columns_in_any_order(audit, function):
    expected = function(audit)
    for seed in range(3):
        found = function(shuffled(audit, seed))
        assert_frame_equal(found, expected, check_column_order=False, check_row_order=False)


@pytest.mark.parametrize(
    "name", ["events", "se", "lower", "ratio", "reference", "threshold", "where", "n_valid", *TESTS]
)
def test_a_by_column_may_have_the_name_of_a_value_that_the_report_lacks(name):
    report = pm.regression_report(FRAME.rename({"site": name}), "new", "y", by=name, metrics="mae")
    assert result_roles(report.schema).by == [name]
    assert pm.summarize(report, across=name)["n_groups"].item() == 4


def test_where_is_a_value_only_after_a_test(audit):
    where = pl.lit("x").alias("where")
    assert "where" in result_roles(audit.with_columns(where).schema).by
    assert "where" in result_roles(audit.with_columns(**TESTS).select(where, pl.all()).schema).by
    assert "where" in result_roles(audit.with_columns(**TESTS).with_columns(where).schema).values
