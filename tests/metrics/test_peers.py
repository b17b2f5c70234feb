"""Agreement with other libraries, on the real data sets that they ship."""

import functools

import numpy as np
import polars as pl
import pytest
from checklist import agree
from fairlearn import metrics as fairlearn
from lifelines import KaplanMeierFitter
from lifelines.datasets import load_rossi
from lifelines.utils import concordance_index
from sklearn import datasets
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.preprocessing import scale
from sksurv import metrics as sksurv
from sksurv.datasets import load_bmt, load_gbsg2
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv

import polars_metrics as pm

either_weight = pytest.mark.parametrize("weight", [None, "w"])
p, label = pm.col("p").metrics, pm.col("label").metrics


def with_weights(**columns):
    frame = pl.DataFrame(columns)
    return frame.with_columns(w=np.random.default_rng(0).lognormal(0, 0.7, frame.height))


def assert_agree(frame, *pairs, tolerance=1e-9):
    """Each pair is a metric and the peer's value of it."""
    result = frame.select(metric.name.suffix(f" {k}") for k, (metric, _) in enumerate(pairs)).row(
        0, named=True
    )
    for (name, mine), (_, theirs) in zip(result.items(), pairs, strict=True):
        assert agree(mine, theirs, tolerance), name


def points(**columns):
    return pl.DataFrame(columns).to_dicts()


@functools.cache
def tumours():
    x, y = datasets.load_breast_cancer(return_X_y=True)
    features = scale(x[:, [1, 4, 8]])
    probability = LogisticRegression(C=0.05).fit(features, y).predict_proba(features)[:, 1].round(3)
    return with_weights(y=y, p=probability, band=np.digitize(x[:, 9], np.quantile(x[:, 9], [0.3, 0.7])))


def arrays(frame, weight):
    return (
        frame["y"].to_numpy(),
        frame["p"].to_numpy(),
        {"sample_weight": weight and frame[weight].to_numpy()},
    )


@either_weight
def test_scikit_learn_at_a_threshold(weight):
    y, probability, w = arrays(tumours(), weight)
    said, options = probability >= 0.6, {"threshold": 0.6, "weight": weight}
    tn, fp, fn, tp = sk.confusion_matrix(y, said, **w).ravel()
    ratios = sk.class_likelihood_ratios(y, said, **w)
    assert_agree(
        tumours(),
        (p.confusion_matrix("y", **options), {"tp": tp, "fp": fp, "fn": fn, "tn": tn}),
        (p.accuracy("y", **options), sk.accuracy_score(y, said, **w)),
        (p.recall("y", **options), sk.recall_score(y, said, **w)),
        (p.precision("y", **options), sk.precision_score(y, said, **w)),
        (p.specificity("y", **options), sk.recall_score(y, said, pos_label=0, **w)),
        (p.npv("y", **options), sk.precision_score(y, said, pos_label=0, **w)),
        (p.f1("y", **options), sk.f1_score(y, said, **w)),
        (p.jaccard("y", **options), sk.jaccard_score(y, said, **w)),
        (p.fbeta("y", beta=2, **options), sk.fbeta_score(y, said, beta=2, **w)),
        (p.balanced_accuracy("y", **options), sk.balanced_accuracy_score(y, said, **w)),
        (p.mcc("y", **options), sk.matthews_corrcoef(y, said, **w)),
        (p.cohen_kappa("y", **options), sk.cohen_kappa_score(y, said, **w)),
        (p.lr_positive("y", **options), ratios[0]),
        (p.lr_negative("y", **options), ratios[1]),
    )


@either_weight
def test_scikit_learn_on_probabilities(weight):
    y, probability, w = arrays(tumours(), weight)
    fpr, tpr, cuts = sk.roc_curve(y, probability, drop_intermediate=False, **w)
    precision, recall, pr_cuts = sk.precision_recall_curve(y, probability, **w)
    assert_agree(
        tumours(),
        (p.auc("y", weight=weight), sk.roc_auc_score(y, probability, **w)),
        (p.partial_auc("y", max_fpr=0.2, weight=weight), sk.roc_auc_score(y, probability, max_fpr=0.2, **w)),
        (p.average_precision("y", weight=weight), sk.average_precision_score(y, probability, **w)),
        (p.brier("y", weight=weight), sk.brier_score_loss(y, probability, **w)),
        (p.scaled_brier("y", weight=weight), sk.d2_brier_score(y, probability, **w)),
        (p.log_loss("y", weight=weight), sk.log_loss(y, probability, **w)),
        (p.roc_curve("y", weight=weight), points(threshold=cuts, fpr=fpr, tpr=tpr)),
        (
            p.pr_curve("y", weight=weight),
            points(threshold=pr_cuts, recall=recall[:-1], precision=precision[:-1])[::-1],
        ),
    )


def test_scikit_learn_on_calibration():
    y, probability, _ = arrays(tumours(), None)
    observed, predicted = calibration_curve(y, probability, n_bins=8)
    curve = tumours().select(p.calibration_curve("y", bins=8, strategy="uniform")).item().struct.unnest()
    assert agree(curve.drop("n").to_dicts(), points(predicted=predicted, observed=observed))
    logits = np.log(probability / (1 - probability))[:, None]
    fit = LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-12).fit(logits, y)
    assert_agree(tumours(), (p.calibration_slope("y"), fit.coef_.item()), tolerance=1e-6)


@either_weight
def test_scikit_learn_on_ten_classes(weight):
    x, y = datasets.load_digits(return_X_y=True)
    features = scale(x[:, [20, 28, 36, 43]])
    probabilities = LogisticRegression().fit(features, y).predict_proba(features)
    said = probabilities.argmax(1)
    frame = with_weights(y=y, p=probabilities, label=said)
    w, classes = arrays(frame, weight)[2], {"classes": range(10), "weight": weight}
    pairs = [
        (label.accuracy("y", multiclass=True, weight=weight), sk.accuracy_score(y, said, **w)),
        (
            label.balanced_accuracy("y", multiclass=True, weight=weight),
            sk.balanced_accuracy_score(y, said, **w),
        ),
        (label.mcc("y", multiclass=True, weight=weight), sk.matthews_corrcoef(y, said, **w)),
        (label.cohen_kappa("y", multiclass=True, weight=weight), sk.cohen_kappa_score(y, said, **w)),
        (p.log_loss("y", **classes), sk.log_loss(y, probabilities, **w)),
        (p.brier("y", **classes), sk.brier_score_loss(y, probabilities, **w)),
    ]
    for average in ("macro", "micro", "weighted"):
        theirs = sk.precision_recall_fscore_support(y, said, average=average, zero_division=0, **w)
        mine = [method("y", average=average, weight=weight) for method in (label.ppv, label.recall, label.f1)]
        pairs += zip(mine, theirs[:3], strict=True)
    for average in ("macro", "weighted"):
        theirs = sk.roc_auc_score(y, probabilities, multi_class="ovr", average=average, **w)
        pairs.append((p.auc("y", average=average, **classes), theirs))
    if weight is None:
        theirs = sk.roc_auc_score(y, probabilities, multi_class="ovo")
        pairs.append((p.auc("y", average="hand_till", **classes), theirs))
    assert_agree(frame, *pairs)


@either_weight
def test_scikit_learn_on_regression(weight):
    x, y = datasets.load_diabetes(return_X_y=True)
    frame = with_weights(y=y, p=PoissonRegressor().fit(x, y).predict(x))
    y, predicted, w = arrays(frame, weight)
    peers = {
        p.r2: sk.r2_score,
        p.explained_variance: sk.explained_variance_score,
        p.mae: sk.mean_absolute_error,
        p.mse: sk.mean_squared_error,
        p.rmse: sk.root_mean_squared_error,
        p.mape: sk.mean_absolute_percentage_error,
        p.rmsle: sk.root_mean_squared_log_error,
        p.median_absolute_error: sk.median_absolute_error,
        p.poisson_deviance: sk.mean_poisson_deviance,
        p.gamma_deviance: sk.mean_gamma_deviance,
    }
    assert_agree(
        frame,
        *((mine("y", weight=weight), theirs(y, predicted, **w)) for mine, theirs in peers.items()),
        (p.max_error("y", weight=weight), sk.max_error(y, predicted)),
        (
            p.pinball_loss("y", quantile=0.8, weight=weight),
            sk.mean_pinball_loss(y, predicted, alpha=0.8, **w),
        ),
    )


@either_weight
@pytest.mark.parametrize("method", ["demographic_parity", "equal_opportunity", "equalized_odds"])
def test_fairlearn(method, weight):
    y, probability, w = arrays(tumours(), weight)
    band = tumours()["band"].to_numpy()
    theirs = {
        field: getattr(fairlearn, f"{method}_{field}")(y, probability >= 0.5, sensitive_features=band, **w)
        for field in ("difference", "ratio")
    }
    data = ["band"] if method == "demographic_parity" else ["y", "band"]
    assert_agree(tumours(), (getattr(p, method)(*data, weight=weight), theirs))


def test_lifelines():
    rossi = load_rossi()
    frame = with_weights(t=rossi["week"].to_numpy(), e=rossi["arrest"].to_numpy(), p=rossi["age"].to_numpy())
    t, e, age, w = (column.to_numpy() for column in frame.with_columns(pl.col("w").ceil()))
    curve = KaplanMeierFitter().fit(t, e)
    table = curve.event_table.iloc[1:]
    steps = points(
        time=np.unique(t),
        survival=curve.predict(np.unique(t)).to_numpy(),
        at_risk=table["at_risk"].to_numpy(),
    )
    time = pm.col("t").metrics
    assert_agree(
        frame,
        (p.c_index("t", "e", predicts="survival"), concordance_index(t, age, e)),
        (time.kaplan_meier("e"), steps),
        (time.kaplan_meier("e", at=52), curve.predict(52)),
        (
            time.kaplan_meier("e", at=30.5, weight=pl.col("w").ceil()),
            KaplanMeierFitter().fit(t, e, weights=w).predict(30.5),
        ),
    )


@pytest.mark.parametrize("trained", [False, True])
def test_scikit_survival(trained):
    x, outcome = load_gbsg2()
    times = [365, 730, 1095, 1825]
    risk = np.log1p(x["pnodes"].to_numpy()) - 0.3 * (x["horTh"] == "yes").to_numpy()
    survival = np.exp(-np.outer(np.exp(risk / 2), times) / 5000)
    everyone = pl.DataFrame(
        {"t": outcome["time"].copy(), "e": outcome["cens"].copy(), "p": risk, "s": survival}
    )
    frame = everyone[::2] if trained else everyone
    t, e, risk, survival = (column.to_numpy() for column in frame)
    train, test = Surv.from_arrays(outcome["cens"], outcome["time"]), Surv.from_arrays(e, t)
    options = {"convention": "sksurv", "censoring": everyone if trained else None}
    c, concordant, discordant, tied, _ = sksurv.concordance_index_censored(e, t, risk)
    aucs = sksurv.cumulative_dynamic_auc(train, test, risk, times)[0]
    briers = sksurv.brier_score(train, test, survival, times)[1]
    assert_agree(
        frame,
        (p.c_index("t", "e"), c),
        (
            p.concordance_counts("t", "e"),
            {"concordant": concordant, "discordant": discordant, "tied_risk": tied},
        ),
        (p.uno_c("t", "e", **options), sksurv.concordance_index_ipcw(train, test, risk)[0]),
        (p.uno_c("t", "e", tau=730, **options), sksurv.concordance_index_ipcw(train, test, risk, 730)[0]),
        *((p.auc_at("t", "e", at=at, **options), auc) for at, auc in zip(times, aucs, strict=True)),
        *(
            (
                pl.col("s").arr.get(k).metrics.brier_at("t", "e", at=at, predicts="survival", **options),
                briers[k],
            )
            for k, at in enumerate(times)
        ),
        (
            pl.col("s").metrics.integrated_brier("t", "e", times=times, predicts="survival", **options),
            sksurv.integrated_brier_score(train, test, survival, times),
        ),
    )


def test_scikit_survival_on_competing_risks():
    _, outcome = load_bmt()
    frame = pl.DataFrame({"t": outcome["ftime"].copy(), "code": outcome["status"].copy(), "p": 1.0})
    times, incidence = cumulative_incidence_competing_risks(outcome["status"], outcome["ftime"])
    assert_agree(
        frame,
        *(
            (p.oe_ratio_at("t", "code", at=times[k], predicts="risk", cause=cause), incidence[cause, k])
            for k in (5, -2)
            for cause in (1, 2)
        ),
    )
