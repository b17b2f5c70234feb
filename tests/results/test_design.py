"""What a result says about how it was made, and the order of its rows."""

from datetime import date, timedelta
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_metrics as pm

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {name: RNG.integers(size, size=300) for name, size in (("y", 2), ("fold", 3), ("site", 20), ("g", 2))}
    | {name: RNG.random(300) for name in ("p", "q", "w")}
).with_columns(copies=pl.col("fold") + 1)
STORED = Path(__file__).parents[1] / "stored"


def report(frame=FRAME, pred="p", **options):
    return pm.classification_report(frame, pred, "y", **{"metrics": "brier"} | options)


@pytest.mark.parametrize(
    ("options", "level", "design"),
    [
        ({"min_n": 1}, None, None),
        ({"ci": 0.9, "cluster": "site", "test": "holm"}, 0.9, "clustered by site; Holm"),
        ({"versus": "p", "min_n": 30}, 0.95, "min_n = 30"),
        ({"weight": pm.frequency("copies", weight="w")}, None, "weighted by w; counted by copies"),
        ({"weight": 1 / pl.col("w")}, None, "weighted by an expression of w"),
        (
            {"weight": (1 / pl.col("w")).alias("ipw"), "test": "bh"},
            None,
            "weighted by ipw; Benjamini-Hochberg",
        ),
    ],
)
def test_a_report_states_its_level_and_design(options, level, design):
    table = report(**options)
    made = table.columns[table.columns.index("threshold") + 1 : table.columns.index("n")]
    expected = {"ci_level": (level, pl.Float64)} if level else {}
    assert {name: (table[name].item(), table[name].dtype) for name in made} == expected | {
        "design": (design, pl.String)
    }


def test_an_entry_has_its_own_level_and_design():
    metrics = {
        "usual": "auc",
        "own": pm.metric("auc", ci=0.8, weight=None, cluster="g"),
        "number": lambda p, w: p.mean(),
        "interval": lambda p, w: p.metrics.mean(weight=w, ci=0.5),
    }
    table = report(metrics=metrics, ci=0.9, weight="w", cluster="site")
    usual = (0.9, "weighted by w; clustered by site")
    assert table["ci_level", "design"].rows() == [
        usual,
        (0.8, "clustered by g"),
        usual,
        (None, "weighted by w"),
    ]


def test_combined_results_have_their_own_level_and_no_adjustment():
    folds = report(pred=["q", "p"], by="fold", ci=0.8, weight="w", test="holm", min_n=5)
    design = "weighted by w; min_n = 5"
    summary = pm.summarize(folds, across="fold")
    assert "ci_level" not in summary and summary["model", "design"].rows() == [("q", design), ("p", design)]
    pooled = pm.pool(folds, across="fold", method="rubin", ci=0.9)
    assert pooled["model", "ci_level", "design"].rows() == [("q", 0.9, design), ("p", 0.9, design)]
    compared = pm.compare_folds(folds, across="fold", versus="q", folds=3)
    assert compared["ci_level", "design"].row(0) == (0.95, design)


def test_a_bootstrap_and_a_search_state_theirs():
    drawn = pm.bootstrap(
        FRAME, lambda w: pl.col("p").metrics.mean(weight=w), cluster="site", replicates=3, ci=0.8
    )
    assert drawn["ci_level", "design"].row(0) == (0.8, "clustered by site")
    found = pm.find_slices(FRAME, "p", "y", features="g", metric="brier", weight="w", ci=0.9, min_n=20)
    assert set(found["ci_level", "design"].rows()) == {(0.9, "weighted by w; Holm; min_n = 20")}


def test_the_deltas_of_a_by_group_are_one_family():
    table = report(pred=["p", "w", "q"], by="fold", subgroups="g", versus="q", test="bh")
    assert table.columns.index("delta_p_adjusted") == table.columns.index("delta_p_value") + 1
    expected = table.select(delta_p_adjusted=pm.adjust_p("delta_p_value", method="bh").over("fold"))
    assert_frame_equal(table.select("delta_p_adjusted"), expected)
    assert table["delta_p_adjusted"].count() == 3 * 3 * 2


ORDERED = pl.DataFrame(
    {
        "number": [-1, 9, 10, None],
        "grade": pl.Series(["low", "mid", "high", None], dtype=pl.Enum(["low", "mid", "high"])),
        "text": pl.Series(["c", "b", "a"], dtype=pl.Categorical).reverse().extend_constant(None, 1),
        "day": [date(999, 1, 1), date(2024, 2, 1), date(2024, 10, 1), None],
        "wait": [timedelta(hours=5), timedelta(days=2), timedelta(days=10), None],
        "price": [Decimal("2.5"), Decimal("10.0"), Decimal("100.0"), None],
    }
)


def test_subgroups_come_in_their_columns_own_order(engine):
    frame = ORDERED.with_row_index("p").join(pl.DataFrame({"y": [0, 1]}), how="cross").reverse()
    # These take the three routes of a report: sums, rows held in memory, and a user's function.
    metrics = {"mean": "mean", "median": "median_absolute_error", "mine": lambda p, _: p.mean()}
    subgroups = [*ORDERED.columns, ("y", "grade")]
    plan = pm.regression_report(
        frame.lazy().with_columns(zero=0), "p", "zero", subgroups=subgroups, metrics=metrics
    )
    table = plan.collect(engine=engine)
    assert table["attribute"].unique(maintain_order=True).to_list() == [
        "overall",
        *ORDERED.columns,
        "y & grade",
    ]
    assert table["metric"].to_list() == [*metrics] * 33
    assert table["estimate"].to_list()[3:] == [p for p in range(4) for _ in metrics] * 8


def test_models_metrics_and_classes_come_in_the_order_given():
    frame = FRAME.with_columns(y="fold", p=pl.col("site") % 3, q="g")
    table = report(frame, ["q", "p"], classes=[2, 0, 1], metrics=["ppv", "f1"])
    assert table["model", "metric", "class_label"].rows() == list(product("qp", ["ppv", "f1"], "201"))


def test_a_summary_keeps_the_order_though_a_fold_lacks_a_subgroup():
    frame = FRAME.with_columns(pl.col("g") + 9).remove(fold=0, g=9)
    summary = pm.summarize(report(frame, by="fold", subgroups=["g", "y"]), across="fold")
    assert summary["group"].to_list() == ["overall", "9", "10", "0", "1"]


@pytest.mark.parametrize("name", ["report", "summary", "compared", "pooled", "bootstrap", "slices"])
def test_a_result_stored_by_0_3_0_is_shown(name, tmp_path):
    stored = pl.read_parquet(STORED / f"result_{name}.parquet")
    assert "design" not in stored and pm.format_report(stored).height
    pm.write_html(tmp_path / "page.html", stored)
    assert "None" not in (tmp_path / "page.html").read_text("utf-8")
    assert pm.plot.forest(stored).to_dict()


def test_a_report_stored_by_0_3_0_is_combined():
    stored = pl.read_parquet(STORED / "result_report.parquet")
    found = {
        "summary": pm.summarize(stored, across="site"),
        "compared": pm.compare_folds(stored, across="site", versus="old", folds=4),
        "pooled": pm.pool(stored, across="site"),
    }
    for name, table in found.items():
        then = pl.read_parquet(STORED / f"result_{name}.parquet").select(
            "group", "model", pl.selectors.by_name("mean", "delta", "estimate", require_all=False)
        )
        assert_frame_equal(table.select(then.columns), then, abs_tol=0.01)
        assert table["design"].count() == 0
