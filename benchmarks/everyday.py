"""The everyday calls that `breadth.py` times, each beside what a user would call without this package.

A peer gets `d`, which holds each column as a NumPy array. Our side gets the frame.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from types import SimpleNamespace

import fairlearn.metrics as fair
import numpy as np
import polars as pl
import rapidstats
import scoringrules
import statsmodels.api as sm
import survival.core
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index
from scipy import stats
from scipy.special import logit
from sklearn import calibration
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sksurv import metrics as surv
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv
from workloads import HORIZON, predictions

import polars_metrics as pm
import polars_metrics.plot

CLASSES, TIMES, CUTS = [0, 1, 2, 3, 4], np.linspace(100, 2000, 10), np.arange(1, 51) / 100
FOLLOW_UP, CI, W = ("time", "event"), {"ci": 0.95}, {"weight": "w"}
AT = {"at": HORIZON, "predicts": "survival"}
OVER_TIME = {"times": TIMES.tolist(), "predicts": "survival"}
SKSURV = {"convention": "sksurv"}
REFERENCE = pl.Series(np.random.default_rng(1).random(1000))
SORT = pl.col("p").sort().get(0)
P, Y, AMOUNT, FORECAST = map(pl.col, ("p", "y", "amount", "forecast"))


def cohort(rows, folds):
    """Scores and times are all distinct."""
    rng, frame = np.random.default_rng(1), predictions(rows, folds, shape="distinct")
    kind, odds = rng.integers(5, size=rows), rng.exponential(size=(rows, 5))
    odds[np.arange(rows), kind] *= 4
    centre = frame["p"].exp().to_numpy()
    return frame.with_columns(
        guess=(P >= 0.5).cast(pl.Int64),
        amount=pl.col("target").exp(),
        forecast=centre,
        sex=pl.Series(["F", "M"]).gather(rng.integers(2, size=rows)),
        kind=kind,
        label=odds.argmax(1),
        chances=odds / odds.sum(1, keepdims=True),
        ends=centre[:, None] + [-0.2, 0.2],
        draws=centre[:, None] + rng.normal(0, 0.2, (rows, 10)),
        curve=frame["survival"].to_numpy()[:, None] ** (TIMES / HORIZON),
        code=pl.col("event") * pl.Series(rng.choice([1, 1, 2], rows)),
    ).rechunk()


def arrays(frame):
    d = SimpleNamespace(**{column.name: column.to_numpy(writable=True) for column in frame})
    d.outcome = Surv.from_arrays(d.event, d.time)
    d.pandas = frame.select("risk", *FOLLOW_UP).to_pandas()
    return d


@dataclass(eq=False)
class Line:
    name: str
    """The method, or the function of the package."""
    form: str
    ours: Callable
    """For a method, this builds the expression. For a function, it takes the frame and `by`."""
    peer: Callable | pl.Expr = SORT
    """A function of the arrays or, where no library has the metric, a bare Polars expression: the floor."""
    read: Callable | None = None
    """From our result to what the peer gives. Without it, the two are not compared."""
    tolerance: float = 1e-8
    slow_peer: bool = False
    """Whether the peer takes many seconds on large data, where the floor then stands in for it."""
    small_only: bool = False


def estimate(result):
    return result["estimate"] if isinstance(result, dict) else result


def fields(*names):
    """Some fields of a struct, or of each point of a curve."""
    return lambda result: [
        result[name] if isinstance(result, dict) else [point[name] for point in result] for name in names
    ]


def method(name, receiver, *data, peer=SORT, read=estimate, tolerance=1e-8, slow_peer=False, **options):
    def ours():
        return getattr(pl.col(receiver).metrics, name)(*data, **options)

    shown = ("weight", "ci", "average", "strategy", "multiclass", "classes", "thresholds")
    form = ", ".join(f"{option}=" for option in shown if option in options)
    return Line(name, form, ours, peer, None if peer is SORT else read, tolerance, slow_peer)


def scikit(name, function, receiver, y, *, weighted=False, theirs=None, **options):
    """The line of a method that scikit-learn has, and perhaps a second with weights."""

    def peer(d, weighted=False):
        weight = {"sample_weight": d.w} if weighted else {}
        return function(getattr(d, y), getattr(d, receiver), **theirs or {}, **weight)

    yield method(name, receiver, y, peer=peer, **options)
    if weighted:
        yield method(name, receiver, y, peer=partial(peer, weighted=True), **options, **W)


def of_cells(function):
    return lambda y, guess, **weight: function(*sk.confusion_matrix(y, guess, **weight).ravel())


def wilson(hits):
    test = stats.binomtest(int(hits.sum()), len(hits))
    test.proportion_ci(method="wilson")
    return test.statistic


def t_interval(values):
    stats.ttest_1samp(values, 0).confidence_interval()
    return values.mean()


def decisions():
    def line(name, function, **options):
        return scikit(name, function, "guess", "y", **options)

    cells = fields("tn", "fp", "fn", "tp")
    yield from line("confusion_matrix", of_cells(lambda *cells: cells), read=cells)
    yield from line("accuracy", sk.accuracy_score, weighted=True)
    yield from line("balanced_accuracy", sk.balanced_accuracy_score)
    yield from line("mcc", sk.matthews_corrcoef)
    yield from line("cohen_kappa", sk.cohen_kappa_score)
    yield from line("f1", sk.f1_score, weighted=True)
    yield from line("fbeta", sk.fbeta_score, theirs={"beta": 2}, beta=2)
    yield from line("jaccard", sk.jaccard_score)
    yield from line("recall", sk.recall_score)
    yield from line("precision", sk.precision_score)
    yield from line("specificity", sk.recall_score, theirs={"pos_label": 0})
    yield from line("npv", sk.precision_score, theirs={"pos_label": 0})
    yield from line("fpr", of_cells(lambda tn, fp, fn, tp: fp / (fp + tn)))
    yield from line("fnr", of_cells(lambda tn, fp, fn, tp: fn / (fn + tp)))
    yield from line("lr_positive", lambda *data: sk.class_likelihood_ratios(*data)[0])
    yield from line("lr_negative", lambda *data: sk.class_likelihood_ratios(*data)[1])
    yield method("accuracy", "guess", "y", peer=lambda d: wilson(d.y == d.guess), **CI)
    yield method("sensitivity", "guess", "y", peer=lambda d: wilson(d.guess[d.y == 1]), **CI)
    yield method("ppv", "guess", "y", peer=lambda d: wilson(d.y[d.guess == 1]), **CI)
    chosen = pl.col("guess") == 1
    tp, fp, fn = (chosen & (Y == 1)).sum(), (chosen & (Y == 0)).sum(), (~chosen & (Y == 1)).sum()
    yield method("prevalence", "guess", "y", peer=Y.mean())
    yield method("selection_rate", "guess", "y", peer=chosen.mean())
    yield method("false_discovery_rate", "guess", "y", peer=fp / chosen.sum())
    yield method("false_omission_rate", "guess", "y", peer=fn / (~chosen).sum())
    yield method("from_confusion", "guess", "y", lambda tp, fp, fn, tn: tp / (tp + fp), peer=tp / (tp + fp))
    yield method("net_benefit", "p", "y", threshold=0.5, peer=((P >= 0.5) * (2 * Y - 1)).mean())
    yield method("count", "p", peer=P.count())
    gap = fields("difference")
    for name, peer, data in [
        ("demographic_parity", fair.demographic_parity_difference, ()),
        ("equal_opportunity", fair.equal_opportunity_difference, ("y",)),
        ("equalized_odds", fair.equalized_odds_difference, ("y",)),
    ]:

        def difference(d, peer=peer):
            return peer(d.y, d.guess, sensitive_features=d.sex)

        yield method(name, "guess", *data, sensitive="sex", peer=difference, read=gap, slow_peer=True)


def several_classes():
    macro, classes = {"average": "macro"}, {"classes": CLASSES}
    yield from scikit("accuracy", sk.accuracy_score, "label", "kind", multiclass=True)
    yield from scikit("f1", sk.f1_score, "label", "kind", theirs=macro, **macro)
    yield from scikit("mcc", sk.matthews_corrcoef, "label", "kind", multiclass=True)
    yield from scikit("confusion_matrix", sk.confusion_matrix, "label", "kind", read=fields("n"), **classes)
    yield from scikit("log_loss", sk.log_loss, "chances", "kind", **classes)
    ovr = {"multi_class": "ovr"}
    yield from scikit("auc", sk.roc_auc_score, "chances", "kind", theirs=ovr, **macro, **classes)
    top = {"k": 2}
    yield from scikit(
        "top_k_accuracy", sk.top_k_accuracy_score, "chances", "kind", theirs=top, **top, **classes
    )


def slope(d, interval=False):
    fit = sm.Logit(d.y, sm.add_constant(logit(d.p))).fit(disp=False)
    if interval:
        fit.conf_int()
    return fit.params[1]


def intercept(d):
    return sm.Logit(d.y, np.ones(len(d.y)), offset=logit(d.p)).fit(disp=False).params[0]


def ici(d):
    smooth = sm.nonparametric.lowess(d.y, d.p, it=0, delta=0.01 * np.ptp(d.p))
    return np.abs(smooth[:, 1].clip(0, 1) - smooth[:, 0]).mean()


def scores():
    def line(name, function, **options):
        return scikit(name, function, "p", "y", **options)

    def area(x, y):
        return lambda curve: abs(np.trapezoid(*fields(y, x)(curve)))

    yield from line("auc", sk.roc_auc_score, weighted=True)
    yield from line("gini", lambda *data: 2 * sk.roc_auc_score(*data) - 1)
    yield from line("partial_auc", sk.roc_auc_score, theirs={"max_fpr": 0.2}, max_fpr=0.2)
    yield from line("average_precision", sk.average_precision_score, weighted=True)
    yield from line("ks", lambda y, p: stats.ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic)
    yield from line("roc_curve", lambda *data: sk.auc(*sk.roc_curve(*data)[:2]), read=area("fpr", "tpr"))
    yield from line(
        "pr_curve",
        lambda *data: sk.precision_recall_curve(*data)[0][:-1].sum(),
        read=lambda curve: sum(point["precision"] for point in curve if np.isfinite(point["threshold"])),
    )
    yield from line(
        "confusion_curve",
        lambda *data: sk.confusion_matrix_at_thresholds(*data)[3].sum(),
        read=lambda curve: sum(point["tp"] for point in curve),
    )
    yield from line("brier", sk.brier_score_loss, weighted=True)
    yield from line("scaled_brier", sk.d2_brier_score)
    yield from line("log_loss", sk.log_loss, weighted=True)
    for strategy in ("uniform", "quantile"):
        yield from line(
            "calibration_curve",
            lambda y, p, strategy=strategy: calibration.calibration_curve(y, p, n_bins=10, strategy=strategy)[
                1
            ],
            read=fields("predicted"),
            # A row at the edge of a quantile bin may fall one bin apart.
            **{"strategy": strategy} if strategy == "uniform" else {"tolerance": 0.05},
        )
    yield method("calibration_slope", "p", "y", peer=slope)
    yield method("calibration_slope", "p", "y", peer=partial(slope, interval=True), **CI)
    yield method("calibration_intercept", "p", "y", peer=intercept)
    yield method("ici", "p", "y", span=2 / 3, peer=ici, tolerance=0.05)
    yield method("oe_ratio", "p", "y", peer=Y.sum() / P.sum())
    yield method("auc", "p", "y", **CI)
    for name in ("ece", "gains_curve", "smooth_calibration_curve"):
        yield method(name, "p", "y")
    yield method("decision_curve", "p", "y", thresholds=CUTS.tolist())
    yield method("operating_point", "p", "y", maximize="youden")
    yield method("specificity_at_sensitivity", "p", "y", sensitivity=0.9)
    yield method("ppv_at_top", "p", "y", top=0.1)
    for interval in ({}, CI):
        yield method("sensitivity_at_specificity", "p", "y", specificity=0.9, **interval)
    yield method("psi", "p", REFERENCE)
    yield method("ndcg", "p", "y", k=10, peer=lambda d: sk.ndcg_score([d.y], [d.p], k=10))
    for name in ("precision_at_k", "recall_at_k", "reciprocal_rank", "average_precision_at_k"):
        yield method(name, "p", "y", k=10)


def regression():
    def line(name, function, **options):
        return scikit(name, function, "forecast", "amount", **options)

    yield from line("r2", sk.r2_score, weighted=True)
    yield from line("mae", sk.mean_absolute_error, weighted=True)
    yield from line("rmse", sk.root_mean_squared_error, weighted=True)
    yield from line("mse", sk.mean_squared_error)
    yield from line("mape", sk.mean_absolute_percentage_error)
    yield from line("rmsle", sk.root_mean_squared_log_error)
    yield from line("explained_variance", sk.explained_variance_score)
    yield from line("median_absolute_error", sk.median_absolute_error)
    yield from line("max_error", sk.max_error)
    yield from line("pinball_loss", sk.mean_pinball_loss, theirs={"alpha": 0.9}, quantile=0.9)
    yield from line("poisson_deviance", sk.mean_poisson_deviance)
    yield from line("gamma_deviance", sk.mean_gamma_deviance)
    yield method("mean", "amount", peer=lambda d: t_interval(d.amount), **CI)
    yield method("mae", "forecast", "amount", peer=lambda d: t_interval(abs(d.forecast - d.amount)), **CI)
    error, low, high = FORECAST - AMOUNT, pl.col("ends").arr.first(), pl.col("ends").arr.last()
    yield method("bias", "forecast", "amount", peer=error.mean())
    yield method("wape", "forecast", "amount", peer=error.abs().sum() / AMOUNT.abs().sum())
    yield method("smape", "forecast", "amount", peer=(2 * error.abs() / (FORECAST + AMOUNT)).mean())
    yield method("mean_loss", "forecast", "amount", lambda p, y: (p - y).abs(), peer=error.abs().mean())
    yield method("coverage", "ends", "amount", peer=AMOUNT.is_between(low, high).mean())
    yield method("interval_width", "ends", peer=(high - low).mean())
    yield method(
        "interval_score",
        "ends",
        "amount",
        level=0.8,
        peer=lambda d: scoringrules.interval_score(d.amount, *d.ends.T, 0.2, backend="numpy").mean(),
    )
    yield method(
        "crps",
        "draws",
        "amount",
        peer=lambda d: scoringrules.crps_ensemble(d.amount, d.draws, backend="numpy").mean(),
    )


def concordance_fit(time, event, risk):
    """The estimate and its standard error, from the package `survival`."""
    outcome = survival.core.SurvivalData(time.astype(float), event.astype(np.int32))
    risks = survival.core.CovariateMatrix(risk, len(risk), 1)
    fit = survival.core.concordancefit(outcome, risks, reverse=True, timefix=False)
    return fit.concordance[0], fit.var[0][0] ** 0.5


def censored():
    def line(name, receiver="survival", **options):
        return method(name, receiver, *FOLLOW_UP, **options)

    def scored(function, receiver, *more, **options):
        return lambda d: function(d.outcome, d.outcome, receiver(d), *more, **options)

    yield line("c_index", "risk", peer=lambda d: concordance_index(d.time, -d.risk, d.event))
    yield line("c_index", "risk", peer=lambda d: concordance_fit(d.time, d.event, d.risk)[0], **CI)
    yield line(
        "concordance_counts",
        "risk",
        peer=lambda d: surv.concordance_index_censored(d.event > 0, d.time, d.risk, tied_tol=0)[1:4],
        read=fields("concordant", "discordant", "tied_risk"),
        slow_peer=True,
    )
    uno = scored(surv.concordance_index_ipcw, lambda d: d.risk, tau=2000, tied_tol=0)
    yield line("uno_c", "risk", tau=2000, peer=lambda d: uno(d)[0], slow_peer=True, **SKSURV)
    yield line(
        "cox_slope",
        "risk",
        predicts="score",
        peer=lambda d: CoxPHFitter().fit(d.pandas, *FOLLOW_UP).params_.item(),
        tolerance=1e-3,
        slow_peer=True,
    )
    auc = scored(surv.cumulative_dynamic_auc, lambda d: d.risk, HORIZON, tied_tol=0)
    yield line("auc_at", "risk", at=HORIZON, predicts="risk", peer=lambda d: auc(d)[1], **SKSURV)
    brier = scored(surv.brier_score, lambda d: d.survival, HORIZON)
    yield line("brier_at", peer=lambda d: brier(d)[1], **AT, **SKSURV)
    briers = scored(surv.integrated_brier_score, lambda d: d.curve, TIMES)
    yield line("integrated_brier", "curve", peer=briers, **OVER_TIME, **SKSURV)
    aucs = scored(surv.cumulative_dynamic_auc, lambda d: -d.curve, TIMES, tied_tol=0)
    yield line("integrated_auc", "curve", peer=lambda d: aucs(d)[1], **OVER_TIME, **SKSURV)
    yield method(
        "kaplan_meier",
        "time",
        "event",
        peer=lambda d: KaplanMeierFitter().fit(d.time, d.event).survival_function_.iloc[-1],
        read=lambda curve: curve[-1]["survival"],
    )
    yield method(
        "cumulative_incidence",
        "time",
        "code",
        cause=1,
        peer=lambda d: cumulative_incidence_competing_risks(d.code, d.time)[1][1, -1],
        read=lambda curve: curve[-1]["incidence"],
    )
    yield line("antolini_c", "curve", **OVER_TIME)
    yield line("net_benefit_at", threshold=0.3, **AT)
    for name in ("scaled_brier_at", "oe_ratio_at", "calibration_curve_at"):
        yield line(name, **AT)


METHODS = [line for family in (decisions, several_classes, scores, regression, censored) for line in family()]


def functions():
    """The reports, the bootstrap and the charts."""

    def line(name, *data, form="", peer=SORT, read=None, tolerance=1e-8, small_only=False, **options):
        def ours(frame, by):
            return attrgetter(name)(pm)(frame, *data, by=by, **options)

        form = form or "ci=" * ("ci" in options)
        return Line(name, form, ours, peer, read, tolerance, small_only=small_only)

    def column(name):
        return lambda result: result[name]

    def each(functions, receiver, y):
        return lambda d: [function(getattr(d, y), getattr(d, receiver)) for function in functions.values()]

    binary = {"auc": sk.roc_auc_score, "brier": sk.brier_score_loss, "log_loss": sk.log_loss}
    errors = {"mae": sk.mean_absolute_error, "r2": sk.r2_score, "rmse": sk.root_mean_squared_error}
    for name, peers, data in [
        ("classification_report", binary, ("p", "y")),
        ("regression_report", errors, ("forecast", "amount")),
    ]:
        peer = each(peers, *data)
        yield line(name, *data, form="metrics=", metrics=list(peers), peer=peer, read=column("estimate"))
        yield line(name, *data, **CI)
    yield line("survival_report", *FOLLOW_UP, risk="risk", survival={HORIZON: "survival"}, **CI)
    yield line("fairness_table", "guess", "y", sensitive="sex", **CI)
    yield line("fairness_table", "guess", "y", form="test=", sensitive="sex", test="holm")
    band = pl.col("risk") > 0
    yield line("fairness_table", "guess", "y", form="adjust_for=", sensitive="sex", adjust_for=band)
    for name, receiver, peer in [("auc", "p", bootstrap_auc), ("f1", "guess", bootstrap_f1)]:
        metric = partial(resampled, name, receiver)
        # The two draw different replicates.
        options = {"read": column("lower"), "tolerance": 0.1, "small_only": True}
        yield line("bootstrap", metric, form=name, peer=peer, **options)
    for name in ("roc", "precision_recall", "calibration", "decision", "gains", "risk_distribution"):
        yield line(f"plot.{name}", "p", "y")
    yield line("plot.decision", "p", "y", **CI)
    yield line("plot.residuals", "forecast", "amount")
    yield line("validate", "p", "y", task="classification", subgroups="sex")

    def gate(frame, by):
        return pm.check(
            pm.classification_report(frame, "p", "y", by=by, metrics="auc", **CI), "estimate", (0.7, None)
        )

    yield Line("check", "", gate)


def resampled(name, receiver, weight):
    return getattr(pl.col(receiver).metrics, name)("y", weight=weight)


def bootstrap_auc(d):
    return rapidstats.Bootstrap(1000, seed=0).roc_auc(d.y, d.p)[0]


def bootstrap_f1(d):
    return rapidstats.Bootstrap(1000, seed=0).confusion_matrix(d.y, d.guess).fbeta[0]


def scorers():
    """These take the arrays on both sides."""
    for name, peer, y, receiver in [
        ("auc", sk.roc_auc_score, "y", "p"),
        ("mae", sk.mean_absolute_error, "amount", "forecast"),
    ]:
        ours, theirs = (
            lambda d, score=score, y=y, receiver=receiver: score(getattr(d, y), getattr(d, receiver))
            for score in (pm.score_function(name), peer)
        )
        yield Line("score_function", name, ours, theirs, estimate)
    train = arrays(cohort(1000, 1))
    model = LogisticRegression().fit(train.draws, train.y)
    for name, theirs in [("auc", "roc_auc"), ("f1", "f1")]:
        yield Line(
            "scorer",
            name,
            lambda d, name=name: pm.scorer(name)(model, d.draws, d.y),
            lambda d, theirs=theirs: sk.get_scorer(theirs)(model, d.draws, d.y),
            estimate,
        )


FUNCTIONS, SCORERS = list(functions()), list(scorers())
