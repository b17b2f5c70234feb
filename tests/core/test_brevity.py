"""A small eager report tries short plans for its fits first, which must never change a result."""

import numpy as np
import polars as pl
import pytest

import polars_metrics as pm
from polars_metrics._core import brevity

X = np.linspace(-3, 3, 200)
ORDINARY = pl.DataFrame({"p": 1 / (1 + np.exp(-X)), "y": np.random.default_rng(0).logistic(size=200) < X})
NEARLY_SEPARATED = ORDINARY.with_columns(y=(X > 0) ^ (abs(X) < 0.02))
SEPARATED = ORDINARY.with_columns(y=X > 0)
SLOPE = pm.col("p").metrics.calibration_slope("y")


@pytest.mark.parametrize(("frame", "runs"), [(ORDINARY, 1), (SEPARATED, 1), (NEARLY_SEPARATED, 2)])
def test_only_a_hard_fit_runs_again(frame, runs, monkeypatch):
    tried, collect = [], pl.LazyFrame.collect
    monkeypatch.setattr(pl.LazyFrame, "collect", lambda query: tried.append(query) or collect(query))
    found = brevity.collect_briefly(frame.lazy().select(SLOPE)).item()
    assert len(tried) == runs
    assert found == collect(frame.lazy().select(SLOPE)).item()


def test_a_report_of_a_hard_subgroup_equals_the_expression():
    frame = pl.concat(rows.with_columns(g=g) for g, rows in enumerate([ORDINARY, NEARLY_SEPARATED]))
    report = pm.classification_report(frame, "p", "y", by="g", metrics=["calibration_slope"])
    expected = frame.group_by("g").agg(SLOPE).sort("g")["calibration_slope"].to_list()
    assert report["estimate"].to_list() == pytest.approx(expected) and expected[1] > 20


def test_another_error_passes_through():
    with pytest.raises(pl.exceptions.InvalidOperationError, match="calibration_slope: "):
        brevity.collect_briefly(ORDINARY.lazy().with_columns(p=2.0).select(SLOPE))
    assert not brevity.BRIEF.get()
