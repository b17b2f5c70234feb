"""Few bins are summed, more are filtered as they stream, and many are held. The routes must agree."""

import polars as pl
import pytest
import samples
from checklist import agree

import polars_metrics as pm
from polars_metrics._kernels import bins

P = pm.col("p").metrics
COPIES = pl.col("copies").fill_null(0)


@pytest.mark.parametrize(
    "weight", [None, "w", pl.lit(2.0), pm.frequency(COPIES), pm.frequency(COPIES, weight="w")]
)
def test_all_routes_agree(weight, engine, monkeypatch):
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
                pm.Metrics(pl.lit(0.3)).ece("y", weight=weight).alias("constant"),
                P.psi(samples.TRAINING["q"], bins=4, weight=weight),
            )
        )
        return query.sort("g").collect(engine=engine).to_dicts()

    streamed = results()
    for limit in ("MAX_SLIDING", "MAX_STREAMED"):
        monkeypatch.setattr(bins, limit, 0)
        assert agree(results(), streamed)


def test_one_bin_holds_every_row():
    frame = pl.DataFrame({"p": [0.0, 0.5, 1.0] * 49, "y": True})
    result = frame.select(P.ece("y", bins=1), P.calibration_curve("y", bins=1, strategy="uniform"))
    assert agree(list(result.row(0)), [0.5, [{"predicted": 0.5, "observed": 1, "n": 147}]])


def test_many_bins_refuse_more_rows_than_half_an_integer_can_count(monkeypatch):
    frame, cuts = pl.DataFrame({"p": [0.1, 0.5, 0.9], "y": [0, 1, 1]}), [k / 30 for k in range(30)]
    monkeypatch.setattr(bins, "MAX_PACKED", 2)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="over 2 rows"):
        frame.select(P.confusion_curve("y", thresholds=cuts))
    assert pm.tally(frame, "p", keep="y").select(P.confusion_curve("y", thresholds=cuts)).item()[0]["tp"] == 2
