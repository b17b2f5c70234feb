"""Run the examples as scripts, in this process so that the imports are paid for once."""

import re
import runpy
from pathlib import Path

import polars as pl
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Give the tables that a script prints, each as a list of rows, and the names of its charts."""

    def run(name):
        tables = []

        def record(shown):
            print(shown)
            if isinstance(shown, pl.DataFrame):
                tables.append([{key: value(cell) for key, cell in row.items()} for row in shown.to_dicts()])

        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.chdir(tmp_path)
        with pl.Config():
            runpy.run_path(str(EXAMPLES / name), {"print": record}, run_name="__main__")
        printed = capsys.readouterr()
        assert printed.err == ""
        assert not re.search(r"[ |](\N{HORIZONTAL ELLIPSIS}|\.\.\.) ", printed.out), "A table was cut short."
        assert printed.out.isascii() or name != "quickstart.py"
        return tables, {path.stem for path in tmp_path.glob("*.svg") if path.read_bytes().startswith(b"<svg")}

    return run


def value(cell):
    """A formatted report holds its numbers as text."""
    return float(cell) if isinstance(cell, str) and re.fullmatch(r"-?[\d.]+", cell) else cell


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
    (audit, flagged), charts = run("selection_audit.py")
    for attribute in ("race", "age", "race & age"):
        rows = [row for row in audit if row["attribute"] == attribute]
        assert sum(row["n"] for row in rows) == 432
        highest = numbers(find(rows, group=rows[0]["reference"])["selection rate"])[0]
        for row in rows:
            assert row["impact ratio"] == pytest.approx(numbers(row["selection rate"])[0] / highest, abs=0.02)
    assert find(audit, group="(missing)", reference="black")["n"] == 22
    assert [row["group"] for row in flagged if row["attribute"] in ("age", "race")] == ["17-21", "22-27"]
    assert "race: (missing)" in (tmp_path / "selection.html").read_text("utf-8")
    assert not charts
