"""`validate`: its tables and charts are those of the reports and of `pm.plot`, and its sentences are true."""

import html
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_metrics as pm

RNG = np.random.default_rng(0)
SIZE = 400
X, SEX = RNG.normal(size=SIZE), RNG.choice(["F", "M"], SIZE, p=[0.4, 0.6])
ROWS = pl.DataFrame(
    {
        "logit": X,
        "new": 1 / (1 + np.exp(-X)),
        "old": RNG.random(SIZE),
        "y": RNG.random(SIZE) < 1 / (1 + np.exp(-2 * X + 2 * (SEX == "F"))),
        "t": RNG.exponential(np.exp(-X)),
        "sex": SEX,
        "site": RNG.integers(20, size=SIZE),
        "w": RNG.uniform(0.5, 2, SIZE),
    }
).with_columns(pl.when(pl.row_index() >= 7).then("old"))
MODELS = ["new", "old"]


def classified(frame=ROWS, pred="new", y="y", **more):
    return pm.validate(frame, pred, y, task="classification", **more)


def prose(result):
    return " ".join(part for part in result._parts if isinstance(part, str))


def metrics(result):
    return set(result.tables["performance"]["metric"])


def test_everything_gets_the_same_weights_clusters_and_level(tmp_path):
    shared = {"weight": "w", "cluster": "site", "ci": 0.9}
    half = (pl.col("site") % 2).alias("half")
    result = classified(ROWS.lazy(), MODELS, subgroups="sex", by=half, versus="old", title="<T>", **shared)
    groups = {"performance": {}, "by": {"by": half}, "subgroups": {"subgroups": "sex", "test": "holm"}}
    for name, more in groups.items():
        report = pm.classification_report(ROWS, MODELS, "y", versus="old", **shared, **more)
        assert_frame_equal(result.tables[name], report)
    for name, more in {
        "roc": {},
        "decision": {},
        "calibration": {"smooth": True, "distribution": True},
    }.items():
        assert_frame_equal(
            result.charts[name].data, getattr(pm.plot, name)(ROWS, MODELS, "y", **shared, **more).data
        )
    matrix = pm.plot.confusion_matrix(ROWS, MODELS, "y", weight="w")
    assert_frame_equal(result.charts["confusion_matrix"].data, matrix.data)
    assert result.tables["missing"].filter(pl.col("missing") > 0).rows() == [("old", "pred", SIZE - 7, 7)]

    result.write_html(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    headings = ["Data", "Performance", "Discrimination", "Calibration", "Net benefit", "Confusion matrix"]
    assert re.findall("<h[12]>(.*)</h", page) == ["<T>", *headings, "By half", "Subgroups", "Methods"]
    assert all(re.findall(r"<figcaption><b>.*?</b> (.*?)</figcaption>", page)) and "95%" not in page
    for fact in (
        "uses 393 rows, after leaving out 7 with a missing value or a weight of 0",
        f"positive in {ROWS['y'][7:].sum()} rows",
        "which is significant at the 10% level",
        "largest group of their attribute: sex = F (",
        "clustering by site",
        "weighted by w",
        pm.__version__,
    ):
        assert fact in page
    assert not re.search(r"\b(good|poor|fair|unfair|better|worse)\b", prose(result))


def test_a_regression():
    result = pm.validate(ROWS, "new", "t", task="regression", subgroups="sex", by="site", cluster="site")
    assert_frame_equal(
        result.tables["performance"], pm.regression_report(ROWS, "new", "t", ci=0.95, cluster="site")
    )
    assert list(result.charts) == ["residuals", "by", "subgroups"]
    rmse = result.tables["performance"].filter(metric="rmse")["estimate"].item()
    assert float(re.search(r"The RMSE is ([\d.]+) \(95% CI", prose(result))[1]) == pytest.approx(
        rmse, abs=0.05
    )
    assert "no subgroup differs significantly" in prose(result)
    frame = html.unescape(re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', result._repr_html_())[1])
    assert frame.startswith("<!DOCTYPE") and frame.count("<svg") == 3


def test_a_censored_outcome_adds_its_concordance():
    frame = ROWS.with_columns(code=pl.col("y") * (1 + pl.col("site") % 2))
    result = classified(frame, "logit", pm.event_by("t", "code", at=1, cause=2))
    expected = pm.survival_report(frame, "t", "code", risk="logit", tau=1, cause=2, ci=0.95)
    assert_frame_equal(result.tables["concordance"], expected)
    assert f"(code = 2) was observed in {frame.filter(pl.col('t') <= 1, code=2).height} rows by" in prose(
        result
    )


@pytest.mark.parametrize(
    ("pred", "threshold", "has", "lacks", "charts", "reason"),
    [
        (pl.col("logit"), None, "auc", "ppv", ["roc"], "need a threshold"),
        (pl.col("logit"), 0, "ppv", "brier", ["roc", "confusion_matrix"], "need probabilities"),
        ((pl.col("new") * 10).cast(int), None, "auc", "ppv", ["roc"], "need probabilities"),
        (pl.col("logit") > 0, None, "ppv", "auc", ["confusion_matrix"], "are labels"),
        ((pl.col("logit") > 0).cast(int), None, "ppv", "auc", ["confusion_matrix"], "are labels"),
    ],
)
def test_what_does_not_apply_is_left_out_with_its_reason(pred, threshold, has, lacks, charts, reason):
    result = classified(ROWS.with_columns(p=pred), ["new", "p"], threshold=threshold)
    assert has in metrics(result) and lacks not in metrics(result) and list(result.charts) == charts
    assert reason in prose(result) and "were not tested against each other" in prose(result)


def test_a_threshold_does_not_cost_probabilities_their_calibration():
    result = classified(ROWS, MODELS, threshold=0.3, ci=None, cluster="site", versus="old")
    assert {"calibration_slope", "ppv"} <= metrics(result)
    assert result.tables["performance"]["threshold"].drop_nulls().unique().to_list() == [0.3]


def test_several_classes():
    chances = RNG.dirichlet([1, 1, 1], SIZE)
    frame = ROWS.with_columns(
        k=pl.col("site") % 3, p=chances, z=np.log(chances), label=chances.argmax(axis=1)
    )
    for pred in ("p", "label"):
        expected = pm.classification_report(frame, pred, "k", classes=[0, 1, 2], ci=0.95)
        assert_frame_equal(classified(frame, pred, "k", classes=range(3)).tables["performance"], expected)
    result = classified(frame, "z", "k", classes=[0, 1, 2])
    assert "auc" in metrics(result) and "The log loss needs probabilities" in prose(result)


def test_what_is_too_large_for_the_page_stays_in_the_tables():
    models = {f"m{i}": pl.col("new") + 10 * i for i in range(9)}
    result = pm.validate(
        ROWS.with_columns(**models), list(models), "t", task="regression", by="w", versus="m0"
    )
    assert result.tables["by"].height == 9 * 4 * SIZE and list(result.charts) == ["performance"]
    for fact in ("at most 8 models", "The table is left out", "Among the 9 models", "from that of m0 for 8"):
        assert fact in prose(result)


def test_a_tally_gives_the_validation_of_its_rows():
    rows = ROWS.select(pl.col("old").round(1), "y", "sex")
    tally = pm.tally(rows, "old", keep=["y", "sex"])
    ours, theirs = (classified(frame, "old", subgroups="sex") for frame in (tally.lazy(), rows))
    assert ours._parts[:3] == theirs._parts[:3] and "as many rows as its tally_count" in prose(ours)
    assert ours.tables["missing"].row(0) == ("old", "pred", SIZE - 7, 7)
    assert_frame_equal(ours.charts["calibration"].data, theirs.charts["calibration"].data, rel_tol=1e-4)


def test_a_subgroup_without_a_test_is_not_called_alike():
    frame = ROWS.with_columns(pl.when(pl.row_index() > 0).then("sex"))
    result = pm.validate(frame, "new", "t", task="regression", subgroups="sex")
    assert "Of the subgroups, 1 could not be tested" in prose(result)


def test_no_rows():
    assert "The AUC is undefined" in prose(classified(ROWS.clear(), subgroups="sex", by="site"))


@pytest.mark.parametrize(
    ("more", "error", "message"),
    [
        ({}, TypeError, "needs the keyword `task`. Give task='classification'"),
        ({"task": "survival"}, ValueError, r"cannot be 'survival'.*pm\.event_by"),
        (
            {"task": "regression", "threshold": 0},
            ValueError,
            "`threshold` does not go with task='regression'",
        ),
        ({"task": "regression", "y": pm.event_by("t", "y", at=1)}, ValueError, "event_by does not go with"),
        ({"task": "classification", "threshold": [0.1, 0.2]}, ValueError, "`threshold` must be"),
        ({"task": "classification", "title": 1}, TypeError, "`title` takes a string"),
        ({"task": "classification", "pred": {"a": "new"}}, TypeError, "mapping"),
        (
            {"task": "classification", "subgroups": [("sex", "age")]},
            ValueError,
            "`subgroups`: there is no column",
        ),
    ],
)
def test_bad_input_is_explained(more, error, message):
    with pytest.raises(error, match=message):
        pm.validate(ROWS.lazy(), **{"pred": "new", "y": "y"} | more)


def test_a_missing_extra_names_its_command():
    code = "import sys; sys.modules['altair'] = None; import polars_metrics as pm; "
    code += "pm.validate(None, 'p', 'y', task='regression')"
    failure = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert re.match(r'ImportError.*pip install "\.\[', failure.splitlines()[-1])


def test_labels_are_not_taken_for_scores():
    coded = ROWS.select(y=2 - pl.col("y"), new=2.0 - (pl.col("new") > 0.5), grade=pl.col("site") % 3)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="cast them to integers"):
        classified(coded, positive=1)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="give `classes=`"):
        classified(coded.with_columns(y="grade"), "grade")


def test_the_prose_names_an_unstated_cut_and_the_true_reference():
    rows = ROWS.with_columns(pl.when(pl.col("site") > 12).then("sex"), old=pl.col("old") > 0.5)
    text = prose(classified(rows, MODELS, subgroups="sex"))
    assert "A probability of at least 0.5" in text and "the largest non-missing group" in text
