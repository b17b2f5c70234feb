"""The examples on ranking and on monitoring."""

import pytest
from scripts import find
from scripts import run as run


def test_compare_rankers(run):
    (means, (gain,)), charts = run("compare_rankers.py")
    assert len(means) == 10 and all(0.5 < row["lower"] < row["estimate"] < row["upper"] < 1 for row in means)
    pixels, components = (find(means, metric=f"{name}_ndcg") for name in ("pixels", "components"))
    assert gain["estimate"] == pytest.approx(pixels["estimate"] - components["estimate"], abs=2e-3)
    assert gain["lower"] < gain["estimate"] < gain["upper"] and gain["queries"] == 400
    # Pairing removes what the two rankers have in common.
    assert gain["se"] < pixels["se"] / 2
    assert not charts


def test_monitor_by_week(run):
    ((sizes,), all_time, (daily,), weeks), charts = run("monitor_by_week.py")
    overall, gap = find(all_time, group="overall", metric="auc"), "Sensitivity, app minus branch"
    assert sizes["loans"] == overall["n"] == 840_000 > 10 * sizes["rows_stored"]
    assert daily["auc"] + 0.01 < overall["lower"] < overall["upper"] < overall["lower"] + 0.005
    assert len(weeks) == 12
    assert all(row["PSI of risk"] < 0.002 and abs(row[gap]) < 0.02 for row in weeks[:6])
    assert all(
        row["PSI of risk"] > 0.005 and row[gap] < -0.05 and row["oe_ratio"] > 1.05 for row in weeks[7:]
    )
    assert charts == {"monitor"}


def test_monitor_case_mix(run):
    (weeks,), _ = run("monitor_case_mix.py")
    flagged = {name: [int(row["group"][-2:]) for row in weeks if row[name]] for name in list(weeks[0])[1:]}
    assert flagged == {"plain": list(range(5, 13)), "by day": [6, 7, 8, 11, 12], "by day, same mix": [11, 12]}
