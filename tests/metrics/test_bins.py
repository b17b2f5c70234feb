"""Few bins are streamed, and many are read from a table. The two routes must agree."""

import polars as pl
import pytest
import samples
from checklist import agree

import polars_metrics as pm
from polars_metrics._kernels import bins

P = pm.col("p").metrics


@pytest.mark.parametrize("weight", [None, "w", pm.frequency(pl.col("copies").fill_null(0), weight="w")])
def test_held_bins_equal_streamed_ones(weight, engine, monkeypatch):
    def results():
        query = (
            samples.awkward()
            .lazy()
            .group_by("g")
            .agg(
                P.ece("y", bins=5, weight=weight),
                P.calibration_curve("y", bins=4, strategy="uniform", ci=0.9, weight=weight),
                P.confusion_curve("y", thresholds=[0.5, 2, 0.1, 0.5, -1], weight=weight),
                P.decision_curve("y", thresholds=[0.3, 0], weight=weight),
                P.psi(samples.TRAINING["q"], bins=4, weight=weight),
            )
        )
        return query.sort("g").collect(engine=engine).to_dicts()

    streamed = results()
    monkeypatch.setattr(bins, "MAX_STREAMED", 0)
    assert agree(results(), streamed)


def test_one_bin_holds_every_row():
    frame = pl.DataFrame({"p": [0.0, 0.5, 1.0] * 49, "y": True})
    result = frame.select(P.ece("y", bins=1), P.calibration_curve("y", bins=1, strategy="uniform"))
    assert agree(list(result.row(0)), [0.5, [{"predicted": 0.5, "observed": 1, "n": 147}]])
