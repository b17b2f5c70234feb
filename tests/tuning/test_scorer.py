"""`pm.scorer` against scikit-learn's own scorers, in the tools that take `scoring=`."""

import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score, integrated_brier_score
from sksurv.util import Surv

import polars_metrics as pm

RNG = np.random.default_rng(0)
X, W = RNG.normal(size=(240, 3)), RNG.lognormal(size=240)
AMOUNT = X[:, 0] + RNG.normal(size=240)
Y = AMOUNT > 0.8
WORDS, THREE = (
    np.where(Y, "churn", "stay"),
    np.array(["low", "mid", "high"])[np.digitize(AMOUNT, [-0.5, 0.5])],
)
GRADES = ["low", "mid", "high"]


def theirs(function, **options):
    return metrics.make_scorer(function, **options)


@pytest.mark.parametrize(
    ("model", "y", "ours", "peer"),
    [
        (LogisticRegression(), WORDS, pm.scorer("auc", positive="churn"), "roc_auc"),
        (GaussianNB(), WORDS, pm.scorer("auc", positive="churn"), "roc_auc"),
        (RidgeClassifier(), Y, pm.scorer("average_precision"), "average_precision"),
        (GaussianNB(), WORDS, pm.scorer("log_loss", positive="churn"), "neg_log_loss"),
        (GaussianNB(), pd.Series(Y, dtype="Int64"), pm.scorer("brier"), "neg_brier_score"),
        (GaussianNB(), pd.Series(Y, dtype="boolean"), pm.scorer("f1"), "f1"),
        (
            GaussianNB(),
            pd.Series(WORDS, dtype="category"),
            pm.scorer("mcc", positive="stay"),
            "matthews_corrcoef",
        ),
        (GaussianNB(), 1.0 * Y, pm.scorer("ppv", positive=0), theirs(metrics.precision_score, pos_label=0)),
        (GaussianNB(), 1.0 + Y, pm.scorer("f1", positive=2.0), theirs(metrics.f1_score, pos_label=2)),
        (LogisticRegression(), THREE, pm.scorer("auc", classes=GRADES, average="macro"), "roc_auc_ovr"),
        (LogisticRegression(), THREE, pm.scorer("auc", average="weighted"), "roc_auc_ovr_weighted"),
        (GaussianNB(), THREE, pm.scorer("log_loss"), "neg_log_loss"),
        (GaussianNB(), THREE, pm.scorer("f1", average="macro"), "f1_macro"),
        (RidgeClassifier(), THREE, pm.scorer("top_k_accuracy", k=2), "top_k_accuracy"),
        (LinearRegression(), AMOUNT, pm.scorer("rmse"), "neg_root_mean_squared_error"),
        (LinearRegression(), pd.Series(AMOUNT, dtype="Float64"), pm.scorer("r2"), "r2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_scorer_equals_scikit_learns(model, y, ours, peer):
    model.fit(X, y)
    ours, peer = pickle.loads(pickle.dumps(ours)), metrics.get_scorer(peer)
    for weight in (None, W):
        assert ours(model, X, y, sample_weight=weight) == pytest.approx(
            peer(model, X, y, sample_weight=weight)
        )


def test_a_threshold_cuts_the_probability_and_an_inner_best_value_gives_a_distance():
    model = LogisticRegression(C=0.05).fit(X, WORDS)
    chance = model.predict_proba(X)[:, 0]
    found = pm.scorer("f1", positive="churn", threshold=0.3)(model, X, WORDS)
    assert found == pytest.approx(metrics.f1_score(Y, chance >= 0.3))
    slope = pm.score_function("calibration_slope")(Y, chance)
    assert (
        pm.scorer("calibration_slope", positive="churn")(model, X, WORDS) == pytest.approx(1 - slope)
        and slope > 1
    )
    assert pm.scorer("calibration_slope", positive="churn")(model, 0 * X, WORDS) == -math.inf


def test_a_class_that_the_estimator_never_saw_has_a_probability_of_zero():
    seen = THREE != "mid"
    model = GaussianNB().fit(X[seen], THREE[seen])
    chances = np.c_[model.predict_proba(X), np.zeros(240)]
    wanted = pm.score_function("brier", classes=["high", "low", "mid"])(THREE, chances)
    assert pm.scorer("brier", classes=GRADES)(model, X, THREE) == pytest.approx(-wanted)
    assert pm.scorer("brier")(GaussianNB().fit(X[~Y], Y[~Y]), X, Y) == pytest.approx(-Y.mean())


def test_a_survival_model_is_asked_for_risks_or_curves():
    y = Surv.from_arrays(W > 0.5, np.exp(-AMOUNT))
    model, times = CoxPHSurvivalAnalysis().fit(X, y), [0.5, 1, 2]
    curves = np.array([curve(times) for curve in model.predict_survival_function(X)])
    assert pm.scorer("c_index")(model, X, y) == pytest.approx(model.score(X, y))
    for predicts in ("risk", "survival"):
        shared = {"predicts": predicts, "convention": "sksurv"}
        found = pm.scorer("integrated_brier", times=times, **shared)(model, X, y)
        assert found == pytest.approx(-integrated_brier_score(y, y, curves, times))
        assert pm.scorer("brier_at", at=1, **shared)(model, X, y) == pytest.approx(
            -brier_score(y, y, curves[:, 1], 1)[1][0]
        )


def test_parallel_searches_and_folds_pass_on_the_weights():
    scoring, grid = {"ours": pm.scorer("log_loss"), "theirs": "neg_log_loss"}, {"var_smoothing": [1, 1e-9]}
    shared = {"scoring": scoring, "cv": 2, "n_jobs": 2, "error_score": "raise"}
    found = GridSearchCV(GaussianNB(), grid, refit="ours", **shared).fit(X, Y, sample_weight=W).cv_results_
    np.testing.assert_allclose(found["mean_test_ours"], found["mean_test_theirs"])
    with config_context(enable_metadata_routing=True):
        scoring["theirs"] = metrics.get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        model = GaussianNB().set_fit_request(sample_weight=True)
        found = cross_validate(model, X, Y, params={"sample_weight": W}, **shared)
    np.testing.assert_allclose(found["test_ours"], found["test_theirs"])


def test_a_metric_that_takes_no_weights_is_offered_none():
    function = theirs(pm.score_function("ndcg"), response_method="predict_proba")
    for scoring in (pm.scorer("ndcg"), function):
        search = GridSearchCV(GaussianNB(), {"var_smoothing": [1]}, scoring=scoring, cv=2)
        with pytest.warns(UserWarning, match="does not support sample_weight"):
            assert 0.5 < search.fit(X, Y, sample_weight=W).best_score_ < 1


@pytest.mark.parametrize("y", [1.0 * Y, pd.Series(Y, dtype="Int64")], ids=["floats", "nullable"])
def test_a_tuned_threshold_is_not_won_by_an_undefined_score(y):
    found = [
        TunedThresholdClassifierCV(GaussianNB(), scoring=scoring, thresholds=12, cv=2)
        .fit(X, y)
        .best_threshold_
        for scoring in ("matthews_corrcoef", pm.scorer("mcc"), theirs(pm.score_function("mcc")))
    ]
    assert 0.1 < found[0] == found[1] == found[2]


@pytest.mark.parametrize(("name", "options"), [("f1", {}), ("net_benefit", {"threshold": 0.2})])
def test_a_tuned_threshold_does_not_depend_on_the_labels(name, options):
    def tuned(positive, negative):
        scoring = pickle.loads(pickle.dumps(pm.scorer(name, positive=positive, **options)))
        search = TunedThresholdClassifierCV(GaussianNB(), scoring=scoring, thresholds=6, cv=2)
        return search.fit(X, np.where(Y, positive, negative)).best_score_

    assert [tuned(1.0, -1.0), tuned(0.0, 1.0), tuned(2, 1), tuned("a", "b")] == pytest.approx(
        [tuned(1, 0)] * 4
    )
    function = pickle.loads(pickle.dumps(pm.scorer("f1", positive=2.0)._score_func))
    assert function([1.0, 2.0], [1.0, 2.0]) == 1


def test_labels_are_not_read_as_chances_of_the_class_0():
    with pytest.raises(ValueError, match="needs scores"):
        pm.score_function("net_benefit", threshold=0.2, positive=0)([0, 1], [0, 1])


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy"])
def test_a_metric_of_all_classes_needs_no_option(name):
    model = GaussianNB().fit(X, THREE)
    assert pm.scorer(name)(model, X, THREE) == pytest.approx(metrics.get_scorer(name)(model, X, THREE))


def test_a_path_of_logistic_regressions():
    function = theirs(pm.score_function("auc", positive="churn"), response_method="predict_proba")
    shared = {"Cs": 3, "cv": 2, "l1_ratios": [0], "use_legacy_attributes": False}
    wanted, *found = (
        LogisticRegressionCV(scoring=scoring, **shared).fit(X, WORDS, sample_weight=W).scores_
        for scoring in ("roc_auc", pm.scorer("auc", positive="churn"), function)
    )
    np.testing.assert_allclose(found, [wanted] * 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: pm.scorer("selection_rate"), "selection_rate has no best value"),
        (lambda: pm.scorer("roc_auc"), "^pm.scorer: .*Its name here is 'auc'"),
        (lambda: pm.scorer("auc", average="mean"), "average"),
        (lambda: pm.scorer("auc", ci=0.95), "no option 'ci'"),
        (lambda: pm.scorer("brier")(RidgeClassifier().fit(X, Y), X, Y), "RidgeClassifier lacks"),
        (lambda: pm.scorer("ece")(GaussianNB().fit(X, THREE), X, THREE), "has 3 classes"),
        (lambda: pm.scorer("auc")(GaussianNB().fit(X, WORDS), X, WORDS), "positive="),
    ],
)
def test_bad_input(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


def test_stored_scorers_load_without_scikit_learn():
    program = (
        "import pickle, sys, types; scorer, function = pickle.load(sys.stdin.buffer); "
        "print(scorer(types.SimpleNamespace(predict=list), [2, 5], [1, 2]), function([1, 2], [2, 5]), "
        "{'sklearn', 'pandas', 'numpy'} & set(sys.modules))"
    )
    stored = (Path(__file__).parents[1] / "stored/scorers_0_4_0.pickle").read_bytes()
    done = subprocess.run([sys.executable, "-c", program], input=stored, capture_output=True)
    assert done.stdout.split() == [b"-1.5", b"2.0", b"set()"], done.stderr
