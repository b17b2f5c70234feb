"""The examples on comparing and auditing models."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from scripts import EXAMPLES, find, numbers
from scripts import run as run


def test_every_example_is_run_by_a_test_or_imported_by_another():
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*examples.py"))
    sources = "".join(path.read_text("utf-8") for path in EXAMPLES.glob("*.py"))
    used = re.findall(r'run\("(\w+)\.py"\)', tests) + re.findall(
        r"^(?:from|import) (\w+)", sources, re.MULTILINE
    )
    assert {path.stem for path in EXAMPLES.glob("*.py")} <= set(used)


def test_quickstart(run):
    tables, charts = run("quickstart.py")
    expected = [(569, "auc", 0.95, 1), (442, "r2", 0.2, 0.7), (686, "c_index", 0.55, 0.8)]
    for table, (size, metric, low, high) in zip(tables, expected, strict=True):
        assert len({(row["model"], row["fold"]) for row in table}) == 10
        assert sum(row["n"] for row in table) == 2 * size
        assert all(low <= row[metric] <= high and None not in row.values() for row in table)
    assert not charts


def test_compare_models(run):
    (folds, summary, paired, _, gate), charts = run("compare_models.py")
    aucs = [row["auc"] for row in folds if row["model"] == "logistic"]
    assert find(summary, metric="auc", model="logistic")["mean"] == pytest.approx(sum(aucs) / 5, abs=1e-3)
    brier = find(paired, metric="brier_difference")
    assert brier["lower"] < brier["estimate"] < brier["upper"] < 0 < brier["p_value"] < 0.05
    assert charts == {"roc", "precision_recall", "confusion_matrix", "folds", "gate"}
    assert [row["verdict"] for row in gate] == ["pass", "pass"]


def test_the_gate_runs_under_pytest(tmp_path):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "compare_models.py"]
    assert "1 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_audit_subgroups(run, tmp_path):
    tables, charts = run("audit_subgroups.py")
    false_positives, tolerance, false_negatives, calibration, slices, (plain, adjusted) = tables
    assert [find(tolerance, group=group)["verdict"] for group in ("17-21", "other")] == [
        "fail",
        "inconclusive",
    ]
    assert 0 < adjusted["difference_lower"] < adjusted["difference"] < plain["difference_lower"]
    young, by_race = (find(false_positives, group=group) for group in ("17-21", "other"))
    assert young["lower"] > 0 and young["adjusted_p"] < 0.05
    assert by_race["n"] == 53 and by_race["lower"] < 0 < by_race["upper"] and by_race["adjusted_p"] > 0.05
    assert sum(row["n"] for row in false_negatives) == 432
    assert all((row["estimate"] is None) == (row["n"] < 20) for row in false_negatives)
    assert find(calibration, group="overall")["base_rate"] == pytest.approx(114 / 432, abs=1e-3)
    assert find(slices, where=None)["n"] == 216
    assert [row["where"] for row in slices[1:] if row["difference_p_adjusted"] < 0.05] == ['"worked" = FALSE']
    page = (tmp_path / "audit.html").read_text("utf-8")
    assert "worked: false" in page and page.count("<svg") == 2
    assert charts == {"gaps", "calibration"}


def test_repeated_cross_validation(run):
    (summary, compared), charts = run("repeated_cross_validation.py")
    means = find(summary, metric="Brier score")
    brier = find(compared, metric="Brier score", versus="forest", n_groups=30)
    delta, lower, upper = numbers(brier["logistic"])
    assert delta == pytest.approx(numbers(means["logistic"])[0] - numbers(means["forest"])[0], abs=2e-3)
    assert lower < delta < upper < 0 and brier["logistic p-value"] == "<0.001"
    assert not charts


def test_selection_audit(run, tmp_path):
    (audit,), charts = run("selection_audit.py")
    for attribute in ("race", "age", "race & age"):
        rows = [row for row in audit if row["attribute"] == attribute]
        assert sum(row["applicants"] for row in rows) == 432
        highest = find(rows, four_fifths=None)["selection_rate"]
        for row in rows:
            assert row["impact_ratio"] == pytest.approx(row["selected"] / row["applicants"] / highest)
    assert find(audit, attribute="race", group=None)["applicants"] == 22
    failed = [row for row in audit if row["four_fifths"] == "fail" and row["attribute"] != "race & age"]
    assert [row["group"] for row in failed] == ["17-21", "22-27"]
    assert "race: (missing)" in (tmp_path / "selection.html").read_text("utf-8")
    assert not charts
