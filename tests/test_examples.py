"""Run the examples as scripts, in this process so that the imports are paid for once."""

import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Give a script's tables, each as a list of rows, and the names of the charts that it saved."""

    def run(name):
        folder = tmp_path / "charts"
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, str(folder)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        printed = capsys.readouterr()
        assert printed.err == ""
        assert printed.out.isascii() and "..." not in printed.out
        charts = {path.stem for path in folder.glob("*") if path.read_bytes().startswith(b"\x89PNG")}
        return [parse(block) for block in printed.out.split("\n\n") if block.startswith("|")], charts

    return run


def parse(table):
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())
    return [dict(zip(header, map(value, row), strict=True)) for row in rows]


def value(text):
    try:
        return float(text)
    except ValueError:
        return None if text == "null" else text


def numbers(cell):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", str(cell))]


def find(table, **wanted):
    (row,) = (row for row in table if wanted.items() <= row.items())
    return row


def test_quickstart(run):
    tables, charts = run("quickstart.py")
    expected = [(569, "auc", 0.95, 1), (442, "r2", 0.2, 0.7), (686, "c_index", 0.55, 0.8)]
    for table, (size, metric, low, high) in zip(tables, expected, strict=True):
        assert len({(row["model"], row["fold"]) for row in table}) == 10
        assert sum(row["n"] for row in table) == 2 * size
        assert all(low <= row[metric] <= high and None not in row.values() for row in table)
    assert not charts


def test_compare_models(run):
    (folds, summary, paired), charts = run("compare_models.py")
    aucs = [row["auc"] for row in folds if row["model"] == "logistic"]
    assert find(summary, metric="auc", model="logistic")["mean"] == pytest.approx(sum(aucs) / 5, abs=1e-3)
    brier = find(paired, metric="brier_difference")
    assert brier["lower"] < brier["estimate"] < brier["upper"] < 0 < brier["p_value"] < 0.05
    assert charts == {"roc", "precision_recall", "confusion_matrix", "folds"}


def test_audit_subgroups(run, tmp_path):
    (false_positives, false_negatives, calibration, slices), charts = run("audit_subgroups.py")
    young, by_race = (find(false_positives, group=group) for group in ("17-21", "other"))
    assert young["lower"] > 0 and young["adjusted_p"] < 0.05
    assert by_race["n"] == 53 and by_race["lower"] < 0 < by_race["upper"] and by_race["adjusted_p"] > 0.05
    assert sum(row["n"] for row in false_negatives) == 432
    assert all((row["estimate"] is None) == (row["n"] < 20) for row in false_negatives)
    assert find(calibration, group="overall")["base_rate"] == pytest.approx(114 / 432, abs=1e-3)
    assert find(slices, where=None)["n"] == 216
    assert [row["where"] for row in slices[1:] if row["adjusted_p"] < 0.05] == ['"worked" = FALSE']
    page = (tmp_path / "charts/audit.html").read_text("utf-8")
    assert "worked: false" in page and page.count("<svg") == 2
    assert charts == {"audit", "calibration"}


def test_repeated_cross_validation(run):
    (summary, compared), charts = run("repeated_cross_validation.py")
    means = find(summary, metric="Brier score")
    brier = find(compared, metric="Brier score", versus="current", n_groups=30)
    delta, lower, upper = numbers(brier["new"])
    assert delta == pytest.approx(numbers(means["new"])[0] - numbers(means["current"])[0], abs=2e-3)
    assert lower < delta < upper < 0 and brier["new p-value"] == "<0.001"
    assert not charts


def test_selection_audit(run, tmp_path):
    (audit, flagged), charts = run("selection_audit.py")
    for attribute in ("race", "age", "race & age"):
        rows = [row for row in audit if row["attribute"] == attribute]
        assert sum(row["n"] for row in rows) == 432
        highest = numbers(find(rows, group=rows[0]["reference"])["selection rate"])[0]
        for row in rows:
            assert row["impact ratio"] == pytest.approx(numbers(row["selection rate"])[0] / highest, abs=0.02)
    assert find(audit, group="(missing)", reference="black")["n"] == 22
    assert [row["group"] for row in flagged if row["attribute"] in ("age", "race")] == ["17-21", "22-27"]
    assert "race: (missing)" in (tmp_path / "charts/selection.html").read_text("utf-8")
    assert not charts
