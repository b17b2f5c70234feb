"""Disparities, fairness tables and summaries."""

import itertools
import math
import statistics
from functools import partial

import numpy as np
import polars as pl
import pytest
from checklist import agree
from fairlearn import metrics as fairlearn
from lifelines.datasets import load_rossi
from polars.testing import assert_frame_equal
from report_data import LIMITS, rates, selections
from scipy.optimize import brentq
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import polars_metrics as pm


@pytest.mark.parametrize("weight", [None, "w"])
def test_agreement_with_fairlearn(weight):
    data = load_rossi()
    features, y = data[["age", "prio", "wexp"]], data["arrest"]
    risk = LogisticRegression().fit(features, y).predict_proba(features)[:, 1]
    data = data.assign(p=risk, w=data["age"] / 20)
    peers = {
        "selection_rate": fairlearn.selection_rate,
        "sensitivity": fairlearn.true_positive_rate,
        "fpr": fairlearn.false_positive_rate,
        "ppv": sk.precision_score,
        "npv": lambda y, p, **options: sk.precision_score(y, p, pos_label=0, **options),
        "accuracy": sk.accuracy_score,
    }
    theirs = fairlearn.MetricFrame(
        metrics=peers,
        y_true=y,
        y_pred=(risk >= 0.25).astype(int),
        sensitive_features=data[["race", "fin"]],
        sample_params=weight and {name: {"sample_weight": data[weight]} for name in peers},
    )
    options = {"sensitive": ("race", "fin"), "reference": {("race", "fin"): (1, 0)}}
    table = pm.fairness_table(pl.from_pandas(data), "p", "arrest", threshold=0.25, weight=weight, **options)
    assert table.height == 5 * 6
    for group, metric, *mine in table.select("group", "metric", "estimate", "difference", "ratio").rows():
        if group == "overall":
            assert agree(mine, [theirs.overall[metric], None, None])
        else:
            value, base = (
                theirs.by_group[metric][key] for key in (tuple(map(int, group.split("&"))), (1, 0))
            )
            assert agree(mine, [value, value - base, value / base])


def test_newcombes_example():
    row = rates(selections(a=(56, 70), b=(48, 80))).row(1, named=True)
    assert (row["group"], row["reference"]) == ("a", "b")
    assert [round(row[name], 4) for name in ("difference", *LIMITS[:2])] == [0.2, 0.0524, 0.3339]


def ratio_limits(group, reference):
    """The ratios r at which a MOVER limit of `group - r * reference` is 0."""
    (a, a_low, a_high), (b, b_low, b_high) = group, reference

    def lower(r):
        return a - r * b - math.hypot(a - a_low, r * (b_high - b))

    def upper(r):
        return a - r * b + math.hypot(a_high - a, r * (b - b_low))

    return [brentq(lower, 0, a / b, xtol=1e-14) if a else 0, brentq(upper, a / b, 1e9, xtol=1e-14)]


def test_ratio_limits_solve_their_definition():
    counts = [(0, 5), (1, 1), (1, 200), (3, 7), (56, 70), (48, 80), (30, 30)]
    pairs = enumerate(itertools.product(counts, counts[1:]))
    frame = pl.concat(selections(a=a, b=b).with_columns(pair=k) for k, (a, b) in pairs)
    table = rates(frame, by="pair", reference={"g": "b"})
    groups, references = (
        table.filter(group=name).select("estimate", "lower", "upper").rows() for name in "ab"
    )
    expected = list(map(ratio_limits, groups, references))
    assert len(expected) == 42
    assert agree(list(map(list, table.filter(group="a").select(LIMITS[2:]).rows())), expected)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_ratio_limits_do_not_depend_on_the_unit(unit):
    frame = pl.DataFrame({"g": list("aaaabbb"), "p": [1.0, 2, 3, 2, 4, 5, 7], "y": 0.0})
    options = {"subgroups": "g", "metrics": "mae", "ci": 0.9, "reference": "largest"}
    got, expected = (
        pm.regression_report(rows, "p", "y", **options).filter(group="b").select(LIMITS[2:])
        for rows in (frame.with_columns(pl.col("p") * unit), frame)
    )
    assert got.row(0) == pytest.approx(expected.row(0)) and None not in got.row(0)


def test_what_cannot_be_compared_is_null():
    table = rates(selections(a=(3, 5), b=(0, 9)))
    assert table["difference"].to_list() == [None, 0.6, 0]
    assert table["difference_lower"].is_null().to_list() == [True, False, True]
    assert table.select("ratio", *LIMITS[2:]).count().row(0) == (0, 0, 0)
    small = rates(selections(a=(3, 5), b=(4, 9)), reference={"g": "a"}, min_n=6)
    assert small.select("difference", "ratio", *LIMITS).count().row(0) == (0,) * 6


def test_the_default_reference_is_the_same_in_every_fold(engine):
    folds = [selections(a=(1, 2), b=(2, 8)), selections(a=(1, 4), b=(1, 2)), selections(a=(1, 3))]
    frame = pl.concat(rows.with_columns(fold=k) for k, rows in enumerate(folds))
    table = rates(frame.lazy(), by="fold").filter(group="a").collect(engine=engine)
    assert table.select("reference", "difference").rows() == [("b", 0.25), ("b", -0.25), ("b", None)]


@pytest.mark.parametrize("name", ["g", "g & more"])
def test_the_default_reference_is_not_null(name):
    frame = selections(gone=(1, 9), null=(1, 4), a=(1, 2)).with_columns(
        pl.col("g").replace("gone", None), h=1
    )
    frame = frame.rename({"g": name})
    assert set(rates(frame, sensitive=name)["reference"]) == {"null", None}
    assert set(rates(frame, sensitive=(name, "h"))["reference"]) == {'"null" & 1', None}
    assert rates(frame.head(9), sensitive=name)["difference"].to_list() == [None, None]
    chosen = rates(frame, sensitive=name, reference={name: None})
    assert agree(chosen["ratio"].to_list(), [None, 4.5, 2.25, 1])


def test_each_cell_meets_its_own_reference():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {name: rng.random(200) for name in "pq"} | {n: rng.integers(2, size=200) for n in "yghf"}
    )
    reference = {"g": 1, "h": 0}
    options = {"sensitive": ["g", "h"], "by": "f", "threshold": [0.3, 0.6], "reference": reference}
    table = pm.fairness_table(frame, ["p", "q"], "y", **options).filter(pl.col("attribute") != "overall")
    assert table.height == 2 * 4 * 2 * 6 * 2
    for (_, attribute, *_), cell in table.group_by("f", "attribute", "model", "metric", "threshold"):
        base = cell["estimate"][reference[attribute]]
        assert agree(cell["difference"].to_list(), [value - base for value in cell["estimate"]])


LATER = {
    "nothing": lambda table: table,
    "select": lambda table: table.select("estimate"),
    "filter": lambda table: table.filter(group="a").select("n"),
    "attribute": lambda table: table.filter(attribute="overall"),
    "head": lambda table: table.head(1),
    "len": lambda table: table.select(pl.len()),
}


@pytest.mark.parametrize("later", LATER.values(), ids=LATER)
def test_a_lazy_reference_is_checked_whatever_follows(later, engine):
    frame = selections(a=(1, 2), b=(2, 8))
    wrong = later(rates(frame.lazy(), reference={"g": "B"}))
    with pytest.raises(pl.exceptions.PolarsError, match=r"has no group 'B'. Choose from \['a', 'b'\]"):
        wrong.collect(engine=engine)
    right = later(rates(frame.lazy(), reference={"g": "b"})).collect(engine=engine)
    assert_frame_equal(right, later(rates(frame, reference={"g": "b"})))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"reference": {"g": "B"}}, ValueError, r"has no group 'B'. Choose from \['a', 'b'\]"),
        ({"reference": {"g": None}}, ValueError, "has no group None"),
        ({"reference": {"{sex}": "a"}}, ValueError, r"no attribute '\{sex\}'. Choose from \['g'\]"),
        ({"reference": {"overall": "overall"}}, ValueError, "no attribute 'overall'"),
        ({"reference": {"g": ["a"]}}, TypeError, "a tuple for an intersection"),
        ({"reference": "a"}, TypeError, "maps attributes to groups"),
        ({"sensitive": []}, ValueError, "`sensitive` names no column"),
        ({"sensitive": "sex"}, ValueError, r"`sensitive`: there is no column 'sex'. Choose from \['g'"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        rates(selections(a=(1, 2), b=(2, 8)), **options)


def folds(name="fold"):
    errors = {"a": [1.0, 2.0, 6.0], "b": [3.0, None, 5.0], "c": [4.0]}
    rows = [(k, g, error, 0.0) for g, values in errors.items() for k, error in enumerate(values)]
    frame = pl.DataFrame(rows, schema=[name, "g", "p", "y"], orient="row")
    return pm.regression_report(frame, "p", "y", by=name, subgroups="g", metrics="mae", ci=0.95)


@pytest.mark.parametrize("name", ["fold", "^a$", "*", "_place", "_key1"])
def test_summarize(name):
    summary = pm.summarize(folds(name), across=name).filter(attribute="g").drop("design")
    assert summary.columns[3:] == ["metric", "mean", "sd", "min", "max", "n_groups", "n_undefined"]
    expected = [[3, statistics.stdev([1, 2, 6]), 1, 6, 3, 0], [*[None] * 4, 3, 1], [4, None, 4, 4, 1, 0]]
    assert agree([list(row[4:]) for row in summary.rows()], expected)
    skipping = pm.summarize(folds(name), across=[name], skip_undefined=True).drop("design")
    assert agree(list(skipping.row(2)[4:]), [4, math.sqrt(2), 3, 5, 3, 1])


def test_stacked_reports_stay_apart():
    doubled = folds().with_columns(pl.col("estimate") * 2)
    stacked = pl.concat([folds().with_columns(run=1), doubled.with_columns(run=2)])
    summary = partial(pm.summarize, across="fold")
    assert_frame_equal(summary(stacked).filter(run=2).drop("run"), summary(doubled))
    with pytest.raises(ValueError, match="Several rows of the report have the same"):
        summary(stacked.drop("run"))
    with pytest.raises(pl.exceptions.PolarsError, match="Several rows of the report have the same"):
        summary(stacked.lazy().drop("run")).collect()


def test_bad_summaries():
    with pytest.raises(ValueError, match=r"no column 'Fold'. Choose from \['fold'"):
        pm.summarize(folds(), across="Fold")
    with pytest.raises(ValueError, match=r"`across` cannot be \[\]"):
        pm.summarize(folds(), across=[])
    with pytest.raises(ValueError, match="`skip_undefined`"):
        pm.summarize(folds(), across="fold", skip_undefined="no")
    with pytest.raises(ValueError, match="Expected a report"):
        pm.summarize(selections(a=(1, 2)), across="g")
