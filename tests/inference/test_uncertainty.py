"""Standard errors, by routes that share no formula with the package or with the twins."""

import numpy as np
import polars as pl
import pytest
import samples
from checklist import agree, case
from definitions import limits
from scipy import stats

FRAME = samples.clean()
N = FRAME.height


def result(each, frame=FRAME, weight=None, **changes):
    return frame.select(each.expr(weight, **changes)).item()


def of_each(each, frames, weight=None, **changes):
    stacked = pl.concat(frame.with_columns(g=g) for g, frame in enumerate(frames))
    return stacked.group_by("g").agg(each.expr(weight, **changes)).sort("g")[each.name].to_numpy()


def sensitivity_to_weights(each, w, frame=FRAME, **changes):
    """How the estimate moves with the log of each row's weight, by central differences."""
    step = 1e-4
    nudged = [w * (1 + sign * step * unit) for sign in (1, -1) for unit in np.eye(len(w))]
    up, down = np.split(of_each(each, [frame.with_columns(w=v) for v in nudged], "w", **changes), 2)
    return (up - down) / (2 * step)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "each",
    [
        case("c_index", "p time event"),
        case("c_index", "p time event", ties="strict", tau=4),
        # With a training set, G stays fixed while the weights move.
        case("uno_c", "p time event", tau=4, censoring=samples.TRAINING.with_columns(w=1.0)),
    ],
    ids=str,
)
def test_concordance_has_the_infinitesimal_jackknife(each, weighted):
    w, weight = (FRAME["rate"].to_numpy(), "w") if weighted else (np.ones(N), None)
    frame = FRAME.with_columns(w=w)
    mine, other = (sensitivity_to_weights(each, w, receiver=pl.col(model)) for model in "pq")
    assert result(each, frame, weight, ci=0.95)["se"] == pytest.approx(np.linalg.norm(mine), rel=1e-7)
    assert result(each, frame, weight, versus="q")["se"] == pytest.approx(
        np.linalg.norm(mine - other), rel=1e-7
    )


@pytest.mark.parametrize(
    "each",
    [
        case("brier", "p y"),
        case("log_loss", "interior y"),
        case("log_loss", "shares kind", classes=samples.CLASSES),
        case("mae", "forecast change"),
        case("mse", "forecast change"),
        case("oe_ratio", "p y"),
    ],
    ids=str,
)
def test_means_and_ratios_have_the_delta_method(each):
    expected = np.linalg.norm(sensitivity_to_weights(each, np.ones(N))) * np.sqrt(N / (N - 1))
    assert result(each, ci=0.95)["se"] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("method", ["brier_at", "auc_at"])
@pytest.mark.parametrize("options", [{"at": 4}, {"at": 4, "cause": 2}], ids=str)
def test_horizon_metrics_have_the_delta_method_where_censoring_is_all_at_the_end(method, options):
    frame = FRAME.with_columns(
        time=pl.when(pl.col("event") == 0).then(4).otherwise(pl.col("time").clip(0, 4)),
        status=pl.col("code" if "cause" in options else "event") * (pl.col("time") <= 4),
    )
    each = case(method, "p time status", predicts="risk", **options)
    expected = np.linalg.norm(sensitivity_to_weights(each, np.ones(N), frame)) * np.sqrt(N / (N - 1))
    assert result(each, frame, ci=0.95)["se"] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("method", ["brier_at", "auc_at"])
def test_horizon_metrics_allow_for_the_estimation_of_censoring(method):
    """The influence function and the delta method differ by the share of a risk set censored at once."""
    rng, n = np.random.default_rng(0), 300
    p = rng.random(n)
    death, exit_ = rng.exponential(1.2 - p), rng.exponential(0.8, n)
    frame = pl.DataFrame({"p": p, "time": np.minimum(death, exit_), "event": death < exit_})
    each = case(method, "p time event", at=0.6, predicts="risk")
    estimated = np.linalg.norm(sensitivity_to_weights(each, np.ones(n), frame)) * np.sqrt(n / (n - 1))
    known = np.linalg.norm(sensitivity_to_weights(each, np.ones(n), frame, censoring=frame.with_columns(w=1)))
    se = result(each, frame, ci=0.95)["se"]
    assert se == pytest.approx(estimated, rel=2e-3)
    assert method == "auc_at" or abs(se - known) > 10 * abs(se - estimated)


def test_delong_is_the_jackknife_within_each_class():
    each, y = case("auc", "p y"), FRAME["y"].to_numpy()
    without = [FRAME.filter(np.arange(N) != k) for k in range(N)]
    mine, other = (of_each(each, without, receiver=pl.col(model)) for model in "pq")

    def jackknife(values):
        return np.sqrt(sum(((y == c).sum() - 1) * values[y == c].var() for c in (0, 1)))

    assert agree(result(each, ci=0.95)["se"], jackknife(mine))
    assert agree(result(each, versus="q")["se"], jackknife(mine - other))


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_wilson_agrees_with_scipy(level):
    counts = [(0, 1), (1, 1), (0, 10), (3, 10), (10, 10), (1, 5000)]
    frame = pl.concat(
        pl.DataFrame({"g": g, "x": np.arange(n) < k, "y": 1}) for g, (k, n) in enumerate(counts)
    )
    found = frame.group_by("g").agg(pl.col("x").metrics.sensitivity("y", ci=level)).sort("g")["sensitivity"]
    for interval, (k, n) in zip(found, counts, strict=True):
        assert agree(
            [interval["lower"], interval["upper"]], list(stats.binomtest(k, n).proportion_ci(level, "wilson"))
        )
        assert 0 <= interval["lower"] <= interval["estimate"] <= interval["upper"] <= 1


PAIRED = [
    case("auc", "p y"),
    case("brier", "p y"),
    case("c_index", "p time event"),
    case("uno_c", "p time event"),
    case("brier_at", "p time event", at=3, predicts="risk"),
    case("auc_at", "p time event", at=3),
]


@pytest.mark.parametrize("each", PAIRED, ids=str)
def test_a_model_against_itself_has_no_p_value(each):
    assert result(each, versus="p") == {"estimate": 0, "se": 0, "lower": None, "upper": None, "p_value": None}


def flawless():
    """Groups in which `a` and `b` both order every comparable pair correctly, and differ elsewhere."""
    rng, frames = np.random.default_rng(0), []
    for g in range(60):
        n = 8 + g
        time, event = np.arange(n) // 2, np.arange(n) % 4 < 2
        models = {name: event * 0.5 - time + rng.random(n) / 4 for name in "ab"}
        frames.append(
            pl.DataFrame({"g": g, "time": time, "event": event, "w": rng.random(n) + 0.1, **models})
        )
    return pl.concat(frames).with_columns(early=pl.col("time") < 2, constant=0.3, other=0.1, never=0)


@pytest.mark.parametrize(
    "each",
    [
        case("c_index", "a time event", versus="b", weight="w"),
        case("c_index", "a time event", versus="constant", weight="w"),
        case("uno_c", "a time event", versus="b"),
        case("auc_at", "a time event", at=2, versus="b"),
        case("auc", "a early", versus="b"),
        case("brier", "constant never", versus="other"),
    ],
    ids=str,
)
def test_rounding_error_is_not_evidence(each):
    """Each standard error here is exactly 0 on paper."""
    found = flawless().group_by("g").agg(each.expr())[each.name].struct.unnest()
    assert found["se"].max() == 0
    assert found.select("lower", "upper", "p_value").count().row(0) == (0, 0, 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_rounding_error_does_not_leave_the_range(sign):
    metrics = (sign * pl.col("a")).metrics
    found = (
        flawless()
        .group_by("g")
        .agg(
            metrics.auc("early", weight="w"),
            metrics.ks("early", weight="w"),
            metrics.average_precision("early", weight="w"),
            metrics.c_index("time", "event", weight="w"),
            metrics.uno_c("time", "event"),
            metrics.auc_at("time", "event", at=2, weight="w"),
            metrics.concordance_counts("time", "event", weight="w"),
        )
    )
    shares = found.drop("g", "concordance_counts")
    assert [column.name for column in shares if not 0 <= column.min() <= column.max() <= 1] == []
    assert min(found["concordance_counts"].struct.unnest().min().row(0)) >= 0


def test_a_tiny_p_value_keeps_its_digits():
    found = result(case("brier", "p y"), pl.concat([FRAME] * 4), versus="y")
    assert 0 < found["p_value"] < 1e-20
    loss = np.tile((FRAME["p"] - FRAME["y"]).to_numpy() ** 2, 4)
    law = stats.t(limits.degrees(loss - loss.mean(), len(loss)))
    assert found["p_value"] == pytest.approx(2 * law.sf(found["estimate"] / found["se"]), rel=1e-8, abs=0)
