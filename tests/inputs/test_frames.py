"""Every function that takes a frame also takes the tables of pandas, Arrow and DuckDB."""

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_metrics as pm

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame({name: RNG.random(240) for name in ("p", "q", "t")}).with_columns(
    pl.when(pl.row_index() > 2).then("p"), y=pl.Series(RNG.random(240) < 0.5), g=pl.int_range(240) % 4
)
REPORT = pm.regression_report(ROWS, ["p", "q"], "t", by="g", metrics="mae", ci=0.95)
FORMS = {
    "pandas": pl.DataFrame.to_pandas,
    "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow()),
    # It is empty once it has been read.
    "arrow stream": lambda frame: frame.to_arrow().to_reader(),
}
CALLS = {
    "report": (ROWS, lambda rows: pm.classification_report(rows, "p", "y", subgroups="g", metrics="auc")),
    "fairness": (ROWS, lambda rows: pm.fairness_table(rows, "p", "y", sensitive="g", metrics="fpr")),
    "censoring": (ROWS, lambda rows: pm.survival_report(ROWS, "t", "y", risk="p", censoring=rows)),
    "event_by": (
        ROWS,
        lambda rows: ROWS.select(pm.col("p").metrics.brier(pm.event_by("t", "y", at=0.5, censoring=rows))),
    ),
    "tally": (ROWS, lambda rows: pm.tally(rows, "p", keep="y").sort("p", "y")),
    "bootstrap": (ROWS, lambda rows: pm.bootstrap(rows, lambda _: pl.col("p").mean(), replicates=9, seed=1)),
    "slices": (ROWS, lambda rows: pm.find_slices(rows, "p", "t", features="g", metric="mae", min_n=10)),
    "roc": (ROWS, lambda rows: pm.plot.roc(rows, "p", "y").data),
    "brier": (ROWS, lambda rows: pm.plot.brier_over_time(rows, "t", "y", survival={0.5: "p"}).data),
    "forest": (REPORT, lambda report: pm.plot.forest(report).data),
    "summarize": (REPORT, lambda report: pm.summarize(report, across="g")),
    "folds": (REPORT, lambda report: pm.compare_folds(report, across="g", versus="q", folds=4)),
    "pool": (REPORT, lambda report: pm.pool(report, across="g", method="rubin")),
    "check": (REPORT, lambda report: pm.check(report, "estimate", (None, 0.3))),
    "residuals": (ROWS, lambda rows: pm.plot.residuals(rows, "p", "t").hconcat[0].data),
    "validate": (ROWS, lambda rows: pm.validate(rows, "p", "t", task="regression").tables["performance"]),
    "format": (REPORT, pm.format_report),
}


@pytest.mark.parametrize("name", CALLS)
def test_other_tables_give_the_same_polars_frame(name):
    frame, call = CALLS[name]
    expected = call(frame)
    for convert in FORMS.values():
        assert_frame_equal(call(convert(frame)), expected)


def test_a_spark_frame_is_not_collected():
    frame = type("DataFrame", (), {"__module__": "pyspark.sql", "__arrow_c_stream__": None})()
    with pytest.raises(TypeError, match=r"use polars_metrics\.spark"):
        pm.tally(frame, "p", "y")
