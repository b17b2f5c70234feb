"""Metrics as functions of arrays, in tuning loops, and the errors for other tools' names."""

import math
import pickle
import subprocess
import sys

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

Y, P, W = [0, 1, 0, 1, 1], [0, 0.8, 0.6, 0.4, 0.6], [1, 2, 0.5, 1, 3]
AUC = pm.score_function("auc")


@pytest.fixture(scope="module", autouse=True)
def workers():
    yield
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()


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


def test_a_function_given_straight_to_scoring_points_to_make_scorer():
    with pytest.raises(TypeError, match="wrap this function in make_scorer"):
        AUC(LogisticRegression(), np.ones((5, 2)), Y)
