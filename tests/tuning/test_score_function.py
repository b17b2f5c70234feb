"""Metrics as functions of arrays, in tuning loops, and the errors for other tools' names."""

import inspect
import math
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context, metrics
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sksurv.datasets import load_whas500
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_ipcw

import polars_metrics as pm
from polars_metrics._core.declarations import DECLARATIONS
from polars_metrics._tuning import arrays

Y, P, W = [0, 1, 0, 1, 1], [0, 0.8, 0.6, 0.4, 0.6], [1, 2, 0.5, 1, 3]
STORED = Path(__file__).parents[1] / "stored"
AUC = pm.score_function("auc")


def scorer(name, **options):
    return metrics.make_scorer(pm.score_function(name, **options), response_method="predict_proba")


def test_a_parallel_search_picks_what_scikit_learn_does():
    X, y = load_breast_cancer(return_X_y=True)
    grid, shared = {"var_smoothing": [1e-2, 1e-12, 1e-6]}, {"cv": 3, "error_score": "raise"}
    ours = GridSearchCV(GaussianNB(), grid, scoring=scorer("auc"), n_jobs=2, **shared).fit(X, y)
    theirs = GridSearchCV(GaussianNB(), grid, scoring="roc_auc", **shared).fit(X, y)
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.best_index_ == theirs.best_index_ > 0 and "make_scorer(auc" in repr(ours.scorer_)


def test_parallel_folds_with_weights_and_several_classes():
    X, y = load_iris(return_X_y=True)
    names, w = np.array(["a", "b", "c"]), np.random.default_rng(0).lognormal(size=len(y))
    with config_context(enable_metadata_routing=True):
        scoring = {
            "auc": scorer("auc", classes=names, average="macro"),
            "roc_auc": metrics.get_scorer("roc_auc_ovr"),
            "f1": metrics.make_scorer(pm.score_function("f1", average="macro")),
            "f1_macro": metrics.get_scorer("f1_macro"),
        }
        scoring = {name: each.set_score_request(sample_weight=True) for name, each in scoring.items()}
        model = LogisticRegression().set_fit_request(sample_weight=False)
        found = cross_validate(
            model, X[:, :2], names[y], scoring=scoring, params={"sample_weight": w}, n_jobs=2, cv=3
        )
    np.testing.assert_allclose(
        [found["test_auc"], found["test_f1"]], [found["test_roc_auc"], found["test_f1_macro"]]
    )


def test_parallel_folds_of_a_survival_model():
    X, y = load_whas500()
    X, model = X[["age", "bmi", "hr"]], CoxPHSurvivalAnalysis()
    scoring = metrics.make_scorer(pm.score_function("c_index"))
    ours = cross_validate(model, X, y, scoring=scoring, n_jobs=2, cv=3, error_score="raise")
    np.testing.assert_allclose(ours["test_score"], cross_validate(model, X, y, cv=3)["test_score"])
    uno = pm.score_function("uno_c", tau=1500, censoring=y[:300], convention="sksurv")
    test, age = y[300:], X["age"][300:]
    assert (
        uno(test, age)
        == uno((test["lenfol"], test["fstat"]), age, np.ones(200))
        == pytest.approx(concordance_index_ipcw(y[:300], test, age, tau=1500)[0])
    )


def test_a_fresh_process_needs_only_the_pickle():
    loss = pm.score_function("mean_loss", loss=lambda pred, y: (pred - y).abs())
    program = (
        "import pickle, sys; print(pickle.load(sys.stdin.buffer)([1, 2], [2, 5]), "
        "{'sklearn', 'pandas', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(loss), capture_output=True)
    assert done.stdout.split() == [b"2.0", b"set()"], done.stderr


@pytest.mark.parametrize(
    "held",
    [
        list,
        tuple,
        np.array,
        lambda values: np.array(values, dtype=object),
        lambda values: np.array(values, dtype=np.float32)[:, None],
        lambda values: pl.Series(values, strict=False),
        lambda values: pl.DataFrame({"x": values}, strict=False),
        lambda values: pd.Series(values, index=range(9, 4, -1)),
        lambda values: pd.Series(values).convert_dtypes(),
        pd.DataFrame,
    ],
)
def test_any_container(held):
    assert AUC(held(Y), held(P), held(W)) == pytest.approx(metrics.roc_auc_score(Y, P, sample_weight=W))


def test_text_labels_nulls_and_metrics_without_a_truth():
    words = pd.Series([["no", "yes"][label] for label in Y] + [None])
    for labels in (words, words.astype("category"), words.astype(object)):
        assert pm.score_function("auc", positive="yes")(labels, [*P, 0.1]) == AUC(Y, P)
    assert math.isnan(AUC([1, 1], [0.1, 0.2])) and math.isnan(AUC([], []))
    assert pm.score_function("mean")(None, [1, 2], [3, 1]) == 1.25
    assert pm.score_function("crps")([1, 2], np.array([[2], [5]])) == 2
    assert pm.score_function("crps")([0, 1], [np.array([0, 1]), np.array([1.5, 2.5])]) == 0.5


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: pm.score_function("roc_curve"), "'roc_curve' is not a metric that gives one number. Choose"),
        (lambda: pm.score_function("auc", ci=0.95), "no option 'ci'.*gives no interval"),
        (lambda: pm.score_function("fbeta"), "beta"),
        (lambda: pm.score_function("f1", threshold="cut"), "name the column 'cut'"),
        (lambda: AUC(Y, P[:1]), "y_pred has 1, y_true has 5"),
        (lambda: AUC(Y, None), "`y_pred` must be an array"),
        (
            lambda: AUC(Y, pd.Series([*P[1:], math.nan])),
            r"^auc: the prediction \(column 'y_pred'\) has NaN.*out\.$",
        ),
        (lambda: AUC(Y, np.ones((5, 2))), "Pick one item"),
        (lambda: pm.score_function("ndcg")(Y, P, W), "ndcg takes no weights"),
        (lambda: pm.score_function("c_index")(Y, P), r"a pair \(time, event\)"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises((ValueError, TypeError, pl.exceptions.InvalidOperationError), match=words):
        call()


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("roc_auc", "Its name here is 'auc'."),
        ("roc_auc_score", "Its name here is 'auc'."),
        ("AUROC", "Its name here is 'auc'."),
        ("f1_score", "Its name here is 'f1'."),
        ("neg_brier_score", "Its name here is 'brier'."),
        ("neg_mean_absolute_error", "Its name here is 'mae'."),
        ("precision_weighted", "Its name here is 'precision', with average='weighted'."),
        ("sensitivty", "Did you mean 'sensitivity'?"),
    ],
)
def test_another_tools_name_gets_ours(name, hint):
    frame = pl.DataFrame({"y": Y, "p": P}, strict=False)
    for call in (
        lambda: getattr(pl.col("p").metrics, name),
        lambda: pm.metric(name),
        lambda: pm.score_function(name),
        lambda: pm.classification_report(frame, "p", "y", metrics=name),
    ):
        with pytest.raises((AttributeError, ValueError)) as caught:
            call()
        assert hint in str(caught.value)


def test_each_other_name_stands_for_one_method():
    names = [name for each in DECLARATIONS.values() for name in (each.name, *each.known_as)]
    assert len(names) == len(set(names))
    assert not hasattr(pl.col("p").metrics, "roc_auc")


@pytest.mark.parametrize("response", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("labels", [["bad", "good"], [1, 2], [0, 1]])
def test_a_scorer_gets_the_scores_of_a_positive_class_that_sorts_first(labels, response):
    X, y = load_iris(return_X_y=True)
    X, y = X[50:, :2], np.array(labels)[y[50:] - 1]
    model = LogisticRegression().fit(X, y)
    expected = metrics.roc_auc_score(y == labels[0], model.predict_proba(X)[:, 0])
    function = pickle.loads(pickle.dumps(pm.score_function("auc", positive=labels[0])))
    for repeated in ({}, {"pos_label": labels[0]}):
        found = metrics.make_scorer(function, response_method=response, **repeated)(model, X, y)
        assert found == pytest.approx(expected) and found > 0.7
    for other in (function, AUC):
        with pytest.raises(ValueError, match="name the positive class once"):
            metrics.make_scorer(other, response_method=response, pos_label=labels[1])(model, X, y)


def test_integer_times_and_causes_are_told_apart_in_either_order():
    time, status = [1, 2, 3, 4, 5], [1, 2, 0, 1, 0]
    function = pm.score_function("c_index", cause=1)
    records = np.rec.fromarrays([time, status], names="ftime,status")
    assert function(records, P) == function(records[["status", "ftime"]], P) == function((time, status), P)


def test_an_iterator_serves_every_call():
    function = pm.score_function("crps", quantiles=iter([0.25, 0.75]))
    assert function([1], [[0, 2]]) == function([1], [[0, 2]]) == 0.5


def test_a_metric_that_needs_another_column_is_refused():
    with pytest.raises(ValueError, match="psi needs `reference`"):
        pm.score_function("psi")


def test_a_function_given_straight_to_scoring_points_to_the_scorer():
    with pytest.raises(TypeError, match=r"use pm\.scorer"):
        AUC(LogisticRegression(), np.ones((5, 2)), Y)


@pytest.mark.parametrize(
    ("name", "options", "predicted", "worst"),
    [
        ("mcc", {}, [0] * 5, -1),
        ("mcc", {"multiclass": True}, [0] * 5, -1),
        ("ppv", {"threshold": 2}, P, 0),
        ("false_omission_rate", {}, [1] * 5, 1),
        ("lr_positive", {}, [0] * 5, 0),
        ("lr_negative", {}, [1] * 5, math.inf),
        ("oe_ratio", {}, [0.0] * 5, math.inf),
        ("calibration_slope", {}, [0.3] * 5, -math.inf),
        ("r2", {}, [None] * 5, -math.inf),
        ("log_loss", {"classes": [0, 1]}, [[None, 0.5]] * 5, math.inf),
    ],
)
def test_predictions_that_leave_a_metric_undefined_get_its_worst_value(name, options, predicted, worst):
    function = pm.score_function(name, **options)
    assert function(Y, predicted) == function(Y, predicted, W) == worst
    assert math.isnan(function([None] * 5, predicted)) and math.isnan(function(Y, predicted, [0] * 5))


@pytest.mark.parametrize("name", ["mcc", "sensitivity", "auc", "calibration_slope", "r2", "lr_positive"])
def test_a_truth_that_leaves_a_metric_undefined_gives_nan(name):
    assert math.isnan(pm.score_function(name)([0] * 5, P))
    assert math.isnan(pm.score_function(name)([0] * 5, [0.0] * 5))


def test_an_undefined_metric_with_no_direction_is_an_error():
    precision = pm.score_function("from_confusion", function=lambda tp, fp, fn, tn: tp / (tp + fp))
    with pytest.raises(ValueError, match="has no worst value"):
        precision(Y, [0] * 5)
    cured = pm.score_function("from_confusion", function=lambda tp, fp, fn, tn: tp / (tp + fp + 1e-9))
    assert cured(Y, [0] * 5) == 0


def test_labels_are_not_taken_for_scores():
    for function in (AUC, pm.score_function("brier"), pm.score_function("f1", threshold=0.3)):
        for labels in (Y, np.array(Y, bool), pd.Series([*Y[1:], None], dtype="Int8")):
            with pytest.raises(ValueError, match=r"holds two labels.*pm\.scorer"):
                function(Y, labels)
    assert AUC(Y, np.array(Y, float)) == AUC(Y, [1, 3, 2, 3, 3]) == 1
    assert pm.score_function("net_benefit", threshold=0.2)(Y, Y) == 0.6


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([np.uint8(1), 2.5, 1001], [1, 2.5, 1001]),
        ([np.int8(1), 1000, None, pd.NA], [1, 1000, None, None]),
        ([True, 2, np.False_], [1, 2, 0]),
        ([np.float16(1), 1000.1, Decimal("0.5")], [1, 1000.1, 0.5]),
        ([np.uint8(1), np.int64(2**60 + 1)], [1, 2**60 + 1]),
        ([np.str_("a"), "b", None], ["a", "b", None]),
        ([[np.uint8(1), 2], None, np.array([0.5, 300]), (1, None)], [[1, 2], None, [0.5, 300], [1, None]]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1, None]),
        (pd.Series([0.5, None], dtype="Float64"), [0.5, None]),
        (pd.Series([True, None], dtype="boolean"), [True, None]),
        (pd.Series([3, None], dtype="category"), [3, None]),
        (pd.Series(["a", None], dtype="string"), ["a", None]),
        (pd.DataFrame({"x": [1, None]}, dtype="Int64"), [1, None]),
    ],
)
def test_no_value_is_changed(values, wanted):
    assert arrays.series("x", values).to_list() == wanted


def test_nan_and_numbers_do_not_become_text():
    accuracy = pm.score_function("accuracy", multiclass=True)
    for labels in (["a", "b", math.nan], np.array([np.nan, "a", "b"], dtype=object)):
        with pytest.raises(ValueError, match="`y_true` has NaN among its labels"):
            accuracy(labels, ["a", "b", "b"])
    with pytest.raises(TypeError, match="`y_pred` mixes int and str"):
        accuracy(["1", "b"], [1, "b"])


def test_early_stopping_on_a_rare_outcome_outlasts_the_rounds_that_select_nobody():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y, mcc, scores = X[:, 0] + 0.1 * rng.normal(size=2000) > 1.8, pm.score_function("mcc"), {}
    booster = lgb.train(
        {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1, "learning_rate": 0.05},
        lgb.Dataset(X[:1000], y[:1000]),
        num_boost_round=30,
        valid_sets=[lgb.Dataset(X[1000:], y[1000:])],
        feval=lambda predicted, data: ("mcc", mcc(data.get_label(), predicted), True),
        callbacks=[lgb.early_stopping(15, verbose=False), lgb.record_evaluation(scores)],
    )
    history = scores["valid_0"]["mcc"]
    assert history[0] == -1 and history[booster.best_iteration - 1] > 0.7


def test_the_functions_that_release_0_3_0_pickled_still_work():
    functions = pickle.loads((STORED / "score_functions_0_3_0.pickle").read_bytes())
    words, outcome = np.array(["no", "yes"])[Y], ([1, 2, 3, 4, 5], Y)
    assert functions["auc"](words, P) == pm.score_function("auc", positive="no")(words, P) == 0.25
    assert functions["fbeta"](Y, P, W) == pm.score_function("fbeta", beta=2, threshold=0.5)(Y, P, W)
    uno = pm.score_function("uno_c", censoring=([1, 2, 3, 9], [0, 1, 0, 1]))
    assert functions["uno_c"](outcome, P) == uno(outcome, P)
    assert inspect.signature(functions["auc"]).parameters["pos_label"].default == "no"
    # This one lacks an option that is required, and the search that holds it must open all the same.
    assert repr(functions["cox_slope"]) == "score_function('cox_slope')"
