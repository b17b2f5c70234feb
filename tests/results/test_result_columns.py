"""The roles of a result's columns, in any order and beside users' columns of the same names."""

import random
from functools import partial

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


@pytest.mark.parametrize("name", ["events", "se", "ratio", "where", "n_valid", "design", "verdict", "mean"])
def test_the_names_of_values_are_reserved(name):
    frame = FRAME.rename({"site": name})
    with pytest.raises(ValueError, match=f"{name!r} clashes"):
        pm.regression_report(frame, "new", "y", by=name, metrics="mae")
    with pytest.raises(ValueError, match=f"{name!r} clashes"):
        pm.bootstrap(frame, lambda w: pl.col("new").mean(), by=name)


def test_a_label_clashes_only_in_a_result_that_has_it():
    report = pm.regression_report(FRAME.rename({"site": "at"}), "new", "y", by="at", metrics="mae")
    assert result_roles(report.schema).by == ["at"]
    drawn = pm.bootstrap(
        FRAME.rename({"site": "group"}), lambda w: pl.col("y").mean(), by="group", replicates=2
    )
    assert result_roles(drawn.schema).by == ["group"]


def test_a_value_is_known_whichever_others_were_dropped(audit):
    for name in result_roles(audit.schema).values:
        if name != "estimate":
            assert result_roles(audit.drop(name).schema).keys == result_roles(audit.schema).keys


def test_a_float_after_the_estimate_is_a_value(audit, tmp_path):
    stacked = pl.concat(audit.with_columns(rate=rate) for rate in (0.1, 0.2))
    for use in (
        partial(pm.summarize, across="site"),
        partial(pm.write_html, tmp_path / "page"),
        pm.plot.forest,
    ):
        with pytest.raises(ValueError, match="move the column to the front"):
            use(stacked)
    assert set(pm.summarize(stacked.select("rate", pl.exclude("rate")), across="site")["rate"]) == {0.1, 0.2}
    assert result_roles(audit.with_columns(run=1, width=0.5).schema).by == ["site", "run"]


@pytest.mark.parametrize("combine", [pm.summarize, pm.pool])
def test_a_float_after_the_estimate_cannot_be_combined_across(audit, combine):
    with pytest.raises(ValueError, match=r"'rate' is no key.*to the front"):
        combine(audit.with_columns(rate=0.1), across="rate")


def test_a_huge_limit_does_not_take_the_decimals_of_its_estimate():
    row = {"metric": "odds", "estimate": 0.5, "lower": 0.1, "upper": 1.23456e20}
    assert pm.format_report(pl.DataFrame([row])).row(0)[-1] == "0.500 (0.100 to 1.235e+20)"


def test_an_unknown_name_lists_few_of_many():
    wide = pl.DataFrame(np.zeros((1, 1000)))
    with pytest.raises(ValueError, match="and 950 more"):
        pm.regression_report(wide, "p", "y")
    labels = {"fold": 1, "attribute": "overall", "group": "overall", "metric": "mae", "n": 1, "estimate": 0.5}
    with pytest.raises(ValueError, match="has no model") as error:
        pm.compare_folds(pl.DataFrame({"model": wide.columns, **labels}), across="fold", versus="p", folds=2)
    assert len(str(error.value)) < 1000
