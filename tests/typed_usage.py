"""Checked by mypy and pyright, not run. Both report an ignore comment that silences nothing."""

# pyright: reportUnnecessaryTypeIgnoreComment=error

from typing import assert_type

import polars as pl

import polars_metrics as pm


class ArrowTable:
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def usage(eager: pl.DataFrame, lazy: pl.LazyFrame, other: ArrowTable) -> None:
    assert_type(pm.regression_report(other, "p", "y"), pl.DataFrame)
    assert_type(pm.validate(other, "p", "y", task="regression").tables["performance"], pl.DataFrame)
    assert_type(pm.col("p").metrics.auc("y", positive="ill", weight=pl.col("w"), ci=0.95), pl.Expr)
    assert_type(pm.Metrics(pl.col("p") * 2).brier_at("t", "e", at=5, predicts="risk"), pl.Expr)
    assert_type(pm.fairness_table(eager, "p", "y", sensitive=["sex", ("sex", "age")]), pl.DataFrame)
    assert_type(pm.survival_report(lazy, "t", "e", survival={365: "s"}), pl.LazyFrame)

    pm.col("p").metrics.auc()  # type: ignore[call-arg]
    pm.col("p").metrics.auc("y", wieght="w")  # type: ignore[call-arg]
    pm.col("p").metrics.auc("y", ci="95%")  # type: ignore[arg-type]
    pm.col("p").metrics.c_index("t", "e", predicts="hazard")  # type: ignore[arg-type]
    pm.col("p").metrics.area("y")  # type: ignore[attr-defined]
