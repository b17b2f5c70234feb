"""The bootstrap, against a twin that resamples in plain Python."""

import io
import itertools
import sys

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from checklist import agree
from lifelines.datasets import load_rossi
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.datasets import load_breast_cancer

import polars_metrics as pm
from polars_metrics._bootstrap import merging
from polars_metrics._bootstrap import replicates as resampling

p = pm.col("p").metrics


def visits(size=60, seed=0):
    rng = np.random.default_rng(seed)
    chance = rng.random(size)
    return pl.DataFrame(
        {
            "site": [["b", None, "null"][k] for k in rng.integers(3, size=size)],
            "patient": rng.integers(12, size=size),
            "y": (rng.random(size) < chance).astype(int),
            "p": pl.Series(chance).scatter(5, None),
            "q": rng.random(size),
            "time": rng.integers(1, 12, size=size),
            "w": rng.lognormal(size=size),
        }
    )


MADE = ["ci_level", "design"]
FRAME = visits()


def auc(weight):
    return p.auc("y", weight=weight)


def splitmix64(state):
    while True:
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31
        state = (state + 0x9E3779B97F4A7C15) % 2**64


def nulls_first(keys):
    return sorted(keys, key=lambda key: (key is not None, key))


def twin(frame, exprs, by, cluster, strata, replicates, ci, seed):
    groups = {}
    for index, row in enumerate(frame.iter_rows(named=True)):
        stratum = groups.setdefault(row.get(by), {}).setdefault(row.get(strata), {})
        stratum.setdefault(row.get(cluster, index), []).append(index)
    keys = nulls_first(groups)
    stream, draws = splitmix64(next(splitmix64(seed))), {key: [] for key in keys}
    for _, key in itertools.product(range(replicates), keys):
        layers = [list(groups[key][stratum].values()) for stratum in nulls_first(groups[key])]
        rows, scales = [], []
        for units in layers:
            picks = [units[next(stream) % len(units)] for _ in units]
            picks = picks[:-1] if strata and len(units) > 1 else picks  # Rao and Wu draw one fewer.
            rows += (drawn := [index for unit in picks for index in unit])
            scales += [len(units) / len(picks)] * len(drawn)
        draws[key].append(
            frame[rows].with_columns(pl.col("w", "one") * pl.Series(scales)).select(exprs).row(0)
        )
    for key in keys:
        original = (frame.filter(pl.col(by).eq_missing(key)) if by else frame).select(exprs)
        sizes = np.array([len(unit) for units in groups[key].values() for unit in units.values()])
        units = max(2, sizes.sum() ** 2 / (sizes @ sizes))
        reach = stats.t.ppf((1 + ci) / 2, max(1, units - len(groups[key])))
        tail = stats.norm.sf(reach * (1 if strata else np.sqrt(units / (units - 1))))
        for column, values in zip(original, zip(*draws[key], strict=True), strict=True):
            valid = [value for value in values if value is not None]
            spread = [np.std(valid, ddof=1), *np.quantile(valid, [tail, 1 - tail])]
            yield (*[key] * bool(by), column.name), [column.item(), *spread, len(valid)]


@pytest.mark.parametrize(
    ("by", "cluster", "strata", "weight", "seed"),
    [
        (None, None, None, None, 0),
        ("site", None, None, "w", 2**64 - 1),
        (None, "patient", None, "w", 7),
        ("site", "patient", None, None, 1),
        (None, None, "site", "w", 2),
        ("site", None, "y", None, 3),
        ("site", "patient", "arm", "w", 4),
        ("site", "patient", "site", None, 5),
    ],
)
def test_equals_plain_resampling(by, cluster, strata, weight, seed):
    training = visits(seed=1).with_columns(one=1.0)

    def metrics(w):
        return [
            auc(w),
            p.brier_at("time", "y", at=5, predicts="risk", censoring=training, weight=w),
            (auc(w) - pm.col("q").metrics.auc("y", weight=w)).alias("gain"),
            ((pl.col("q") * w).sum() / w.sum()).alias("mine"),
        ]

    options = {"by": by, "cluster": cluster, "strata": strata, "replicates": 12, "ci": 0.8, "seed": seed}
    frame = FRAME.with_columns(arm=pl.col("patient") % 2, one=1.0)
    result = pm.bootstrap(frame, metrics, weight=weight, **options)
    labels, numbers = zip(*twin(frame, metrics(pl.col(weight or "one")), **options), strict=True)
    assert result.columns[-3:-1] == ["ci_level", "design"] and set(result["ci_level"]) == {0.8}
    result = result.drop(MADE)
    assert result.columns == [*[by] * bool(by), "metric", "estimate", "se", "lower", "upper", "n_valid"]
    assert [row[:-5] for row in result.rows()] == list(labels)
    assert agree([list(row[-5:]) for row in result.rows()], list(numbers))


@pytest.mark.parametrize("by", [None, "site"])
def test_repeats_to_the_last_bit_whatever_the_batches(by, monkeypatch):
    frame = visits(9000)

    def run(frame, seed=3):
        def metrics(w):
            return p.r2("q", weight=w), p.f1("y", weight=w), auc(w), pl.col("q").mean()

        sums = pm.bootstrap(
            frame, lambda w: p.mse("q", weight=w), by=by, weight="w", replicates=25, seed=seed
        )
        return sums.vstack(pm.bootstrap(frame, metrics, by=by, weight="w", replicates=25, seed=seed))

    first = run(frame)
    assert_frame_equal(run(pl.concat(frame.iter_slices(700), rechunk=False).lazy()), first, check_exact=True)
    assert (run(frame, seed=4)["se"] != first["se"]).all()
    for size in (1, 7):
        monkeypatch.setattr(resampling, "_BATCH_REPLICATES", size)
        assert_frame_equal(run(frame), first, check_exact=True)


def test_clusters_are_kept_whole():
    rows = [(k % 2, k // 2, value) for k in range(8) for value in [k + 1, *[-1] * (k + 1)]]
    frame = pl.DataFrame(rows, schema=["ward", "bed", "x"], orient="row").sample(
        fraction=1, shuffle=True, seed=0
    )

    def metrics(_):
        return pl.col("x").sum(), (pl.col("x") > 0).sum().alias("clusters"), pl.len()

    spread = pm.bootstrap(frame, metrics, cluster=["ward", "bed"], replicates=200).select("estimate", "se")
    assert spread.rows()[:2] == [(0, 0), (8, 0)]
    assert spread["se"][2] > 1


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series([2.0, float("nan"), None, -0.0, 0.0]),
        pl.Series(["z", "a", None, "m", "m"], dtype=pl.Categorical),
        pl.Series(["z", "a", None, "m", "m"], dtype=pl.Enum(["z", "m", "a"])),
        pl.Series([True, False, None, True, True]),
    ],
)
def test_each_group_gets_its_own_replicates(keys):
    frame = pl.DataFrame({"k": keys}).join(pl.DataFrame({"j": [None, 1, 1, None]}), how="cross")
    frame = frame.with_row_index("x").with_columns(pl.col("x").min().over("k", "j"))
    result = pm.bootstrap(frame, lambda _: pl.col("x").mean(), by=["k", "j"], replicates=5)
    expected = frame.unique().sort("k", "j").cast({"x": pl.Float64})
    assert_frame_equal(result.select(pl.col("estimate").alias("x"), "k", "j"), expected)
    assert (result["se"] == 0).all()
    stratified = pm.bootstrap(frame, lambda _: pl.col("x").mean(), strata=["k", "j"], replicates=5)
    assert stratified["se"].item() == 0


def test_structs_and_selectors():
    def selected(w):
        return pm.Metrics(cs.float() - cs.by_name("w")).auc("y"), p.confusion_matrix("y"), pl.nth(5).max()

    def spelt_out(w):
        counts = p.confusion_matrix("y").struct
        return (
            *(pm.col(name).metrics.auc("y").alias(f"{name}_auc") for name in "pq"),
            *(counts.field(name).alias(f"confusion_matrix_{name}") for name in ("tp", "fp", "fn", "tn")),
            pl.col("time").max(),
        )

    assert_frame_equal(*(pm.bootstrap(FRAME, m, by="site", replicates=20) for m in (selected, spelt_out)))


def test_undefined_replicates_are_counted_out():
    rows = {
        "g": ["one class"] * 2 + ["rare"] * 4,
        "y": [1, 1, 1, 0, 0, 0],
        "p": [0.1, 0.2, 0.9, 0.3, 0.4, 0.5],
    }
    undefined, rare = pm.bootstrap(pl.DataFrame(rows), auc, by="g", replicates=2000).drop(MADE).rows()
    assert undefined == ("one class", "auc", None, None, None, None, 0)
    assert rare[2:6] == (1, 0, None, None)
    assert rare[6] / 2000 == pytest.approx(1 - 0.75**4 - 0.25**4, abs=0.03)


def test_one_row_or_cluster_has_no_interval():
    one_patient = FRAME.with_columns(patient=1)
    for frame, options in (
        (FRAME[0], {}),
        (one_patient, {"cluster": "patient"}),
        (FRAME[0], {"strata": "y"}),
    ):
        result = pm.bootstrap(frame, lambda _: p.brier("y"), replicates=5, **options)
        assert result.select("estimate", "se", "lower", "upper").count().row(0) == (1, 0, 0, 0)


def test_two_clusters_to_a_stratum_give_the_design_based_standard_error():
    loss = np.random.default_rng(1).gamma(2, size=(20, 2))
    frame = pl.DataFrame({"stratum": np.arange(40) // 2, "unit": range(40), "p": loss.ravel(), "y": 0.0})
    options = {"strata": "stratum", "cluster": "unit", "replicates": 3000}
    result = pm.bootstrap(frame, lambda w: p.mae("y", weight=w), **options)
    assert result["se"].item() == pytest.approx(np.sqrt(2 * loss.var(axis=1, ddof=1).sum()) / 40, rel=0.04)


@pytest.mark.parametrize("counted", [False, True])
def test_a_stratum_keeps_its_weight_and_its_rows(counted):
    """So a subgroup of exactly `min_n` rows is in every replicate."""
    frame = AUDIT.group_by(pl.all(), maintain_order=True).len("n") if counted else AUDIT

    def metrics(w):
        tp = p.confusion_matrix("y", weight=w).struct
        gap = p.demographic_parity("g", min_n=21, weight=w).struct.field("ratio")
        return gap, (tp.field("tp") + tp.field("fn")).alias("total")

    weight = pm.frequency("n") if counted else None
    gap, total = pm.bootstrap(
        frame.filter(pl.col("g").ne_missing("a")), metrics, strata="g", weight=weight, replicates=50
    ).to_dicts()
    assert (gap["n_valid"], total["estimate"], total["se"]) == (50, 121, 0)


def test_selectors_do_not_see_the_drawn_weights():
    frame = FRAME.select("p", "q", "y", n=pl.col("patient") + 1)

    def run(models, weight):
        def metrics(w):
            return pm.Metrics(models).brier("y", weight=w)

        return pm.bootstrap(frame, metrics, strata="y", weight=weight, replicates=5)

    for weight in (None, pm.frequency("n")):
        assert_frame_equal(run(pl.exclude("y", "n"), weight), run(pl.col("p", "q"), weight))
    totals = pm.bootstrap(frame, lambda w: (cs.float() * w).sum(), strata="y", replicates=5)
    assert totals["metric"].to_list() == ["p", "q"]


COUNTED = visits(40).with_columns(
    n=pl.Series([0, 1, 1, 2, 30] * 8, dtype=pl.UInt8), arm=pl.col("patient") % 2
)


@pytest.mark.parametrize(
    ("options", "weight"),
    [
        ({}, None),
        ({"by": "arm"}, 1 / pl.col("n")),
        ({"strata": "arm"}, "w"),
        ({"strata": "stratum"}, None),
        ({"cluster": "patient", "strata": "arm"}, "w"),
    ],
)
def test_counted_rows_are_resampled_as_their_copies(options, weight):
    frame = COUNTED.with_columns(stratum=pl.int_range(40) // 2)
    if options.get("strata") == "stratum":
        frame = frame.with_columns(n=pl.Series([1, 1, 1, 2] * 10))
    training = visits(seed=1).with_columns(n=pl.col("patient") + 1)

    def run(frame, training, weight):
        def metrics(w):
            at = {"at": 5, "predicts": "risk", "censoring": training}
            return p.brier("y", weight=w), auc(w), p.brier_at("time", "y", **at, weight=w)

        return pm.bootstrap(frame, metrics, weight=weight, replicates=1500, **options)

    def repeated(frame):
        return frame[np.repeat(np.arange(frame.height), frame["n"])]

    found = run(frame, training, pm.frequency("n", weight=weight))
    expected = run(repeated(frame), repeated(training), weight)
    assert_frame_equal(
        *(each.drop("se", "lower", "upper", "design", "n_valid") for each in (found, expected))
    )
    # Clusters are even drawn alike.
    assert_frame_equal(
        found.select("se"), expected.select("se"), rel_tol=1e-9 if "cluster" in options else 0.1
    )
    for end in ("lower", "upper"):
        assert ((found[end] - expected[end]).abs() < 0.5 * expected["se"]).all()


@pytest.mark.parametrize("strata", [None, "y"])
def test_a_trillion_copies(strata, monkeypatch):
    counts = [9 * 10**9, 10**9, 29 * 10**9, 961 * 10**9]
    table = pl.DataFrame({"y": [1, 1, 0, 0], "p": [1, 0, 1, 0], "n": counts})

    def run(replicates):
        options = {"weight": pm.frequency("n"), "strata": strata, "replicates": replicates}
        return pm.bootstrap(table, lambda w: p.sensitivity("y", weight=w), **options)

    assert run(3000)["estimate", "se"].row(0) == (0.9, pytest.approx(np.sqrt(0.9 * 0.1 / 1e10), rel=0.04))
    first = run(9)
    monkeypatch.setattr(resampling, "_BATCH_REPLICATES", 2)
    assert_frame_equal(run(9), first, check_exact=True)


def test_a_count_of_zero_makes_no_group_and_one_copy_has_no_interval():
    frame = pl.DataFrame(
        {"g": [0, 1, 2], "c": [None, 1, 2], "p": [np.nan, 0.5, 0.5], "y": 1, "n": [0.0, 1.0, 2.0]}
    )

    def run(frame, **options):
        return pm.bootstrap(
            frame, lambda w: p.brier("y", weight=w), weight=pm.frequency("n"), replicates=5, **options
        )

    assert run(frame, by="g")["g", "se"].rows() == [(1, None), (2, 0)]
    assert run(frame, cluster="c")["se"].item() == 0
    assert run(frame[0]).drop(MADE).rows() == [("brier", None, None, None, None, 0)]
    for bad in (-1.0, 0.5, None):
        with pytest.raises(ValueError, match=r"column 'n'.* null, negative, fractional"):
            run(frame.with_columns(pl.col("n").replace(2.0, bad)))


COUNTS = pm.frequency("n")


def test_a_term_that_names_the_frames_counts_gets_the_drawn_ones():
    def metrics(w):
        return auc(w), (auc(w) - auc(COUNTS)).alias("none"), pl.col("n").metrics.mean(weight=w)

    result = pm.bootstrap(COUNTED, metrics, weight=COUNTS, replicates=50)
    copied = pm.bootstrap(COUNTED.with_columns(m="n"), metrics, weight=pm.frequency("m"), replicates=50)
    assert result["se"][0] > 0 == result["se"][1] and result["se"].equals(copied["se"])


@pytest.mark.parametrize(
    "term",
    [
        auc(None),
        auc("n"),
        auc(pm.frequency("time")),
        pl.col("q").dot("n"),
        pl.col("q").mean(),
        pl.len(),
        p.f1("y", threshold=pl.col("q").dot("n") / pl.col("n").sum(), weight=COUNTS),
    ],
)
def test_a_term_that_the_drawn_counts_cannot_reach_is_refused(term):
    with pytest.raises(ValueError, match="`weight`"):
        pm.bootstrap(COUNTED, lambda w: auc(w) - term, weight=COUNTS)


@pytest.mark.parametrize("options", [{}, {"by": "site"}, {"strata": "y"}, {"weight": "arm"}])
def test_merged_rows_are_resampled_as_the_rows(options, monkeypatch):
    frame = visits(900).with_columns(arm=pl.col("patient") % 2 + 1)

    def run():
        return pm.bootstrap(
            frame, lambda w: p.f1("y", weight=w) - p.ppv("y", threshold=0.7, weight=w), **options
        )

    merged = run()
    monkeypatch.setattr(merging, "_COST_OF_COUNT", frame.height)
    plain = run()
    assert merged["estimate"].equals(plain["estimate"]) and not merged["se"].equals(plain["se"])
    assert_frame_equal(merged.select("se"), plain.select("se"), rel_tol=0.1)


@pytest.mark.parametrize(
    "metric",
    [
        p.confusion_matrix("y").struct.field("tp") / pl.len(),
        p.f1("y") * pl.col("q").mean(),
        pl.col("y").metrics.mean_loss("y", lambda pred, y: pred * pl.col("q")),
        p.f1("y", threshold=pl.col("p").median()),
    ],
)
def test_rows_that_an_expression_can_tell_apart_are_not_merged(metric, monkeypatch):
    first = pm.bootstrap(visits(400), lambda _: metric, replicates=10)
    monkeypatch.setattr(merging, "_COST_OF_COUNT", 400)
    assert_frame_equal(pm.bootstrap(visits(400), lambda _: metric, replicates=10), first)


def test_a_constant_weight_counts_on_every_row():
    result = pm.bootstrap(FRAME, lambda w: w.sum(), weight=pl.lit(2.0), replicates=5)
    assert result.select("estimate", "se").row(0) == (2 * FRAME.height, 0)


def test_replicates_that_agree_but_for_rounding_give_no_interval():
    frame = visits(3000).with_columns(p=pl.col("y") + pl.col("q") / 2, k=0.1)

    def metrics(w):
        mean = (pl.col("k") * w).sum() / w.sum()
        return (
            auc(w),
            mean,
            (mean * 1e12).alias("large"),
            (mean - 0.1).alias("gain"),
            pl.col("k").mean().alias("m"),
        )

    result = pm.bootstrap(frame, metrics, weight="w", replicates=50)
    assert set(result.select("se", "lower", "upper").rows()) == {(0, None, None)}


def test_a_real_spread_is_kept_in_any_units():
    q = pl.col("q")
    result = pm.bootstrap(
        FRAME, lambda _: [q.mean(), (q * 1e-20).mean().alias("a"), (q + 1e9).mean().alias("b")]
    )
    plain, tiny, offset = result.select("se", pl.col("upper") - pl.col("lower")).to_numpy()
    np.testing.assert_allclose([tiny * 1e20, offset], [plain, plain], rtol=1e-4)


def test_percentiles_that_meet_give_no_interval():
    frame = pl.DataFrame({"x": [0] * 20 + [1] * 6})
    _, _, se, lower, upper, _ = (
        pm.bootstrap(frame, lambda _: pl.col("x").max(), replicates=30_000).drop(MADE).row(0)
    )
    assert se > 0 and lower is None and upper is None


AUDIT = pl.DataFrame({"p": [0, 1] * 100 + [1] * 18 + [0] * 3, "g": ["a", "b"] * 100 + [None] * 21, "y": 1})


@pytest.mark.parametrize("as_option", [False, True])
def test_a_weight_worked_out_from_the_cluster_label_is_refused(as_option):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(100), rng.integers(1, 7, size=100))
    frame = pl.DataFrame({"patient": patient, "p": rng.normal(size=100)[patient], "y": 0.0})
    share = 1 / pl.len().over("patient")

    def run(frame, weight):
        def bias(w):
            return p.bias("y", weight=w if as_option else weight)

        return pm.bootstrap(frame, bias, cluster="patient", weight=weight if as_option else None)["se"].item()

    with pytest.raises(ValueError, match=r"`cluster` columns \['patient'\].* a column of the"):
        run(frame, share)
    formula = frame.select(p.bias("y", weight=share, cluster="patient", ci=0.95)).item()["se"]
    assert run(frame.with_columns(share=share), "share") == pytest.approx(formula, rel=0.07)


def test_a_censored_outcome_has_its_weights_estimated_in_each_replicate():
    options = {"by": "site", "cluster": "patient", "weight": "w", "replicates": 30}
    by_five = pm.event_by("time", "y", at=5)
    ours = pm.bootstrap(FRAME, lambda w: p.auc(by_five, weight=w), **options)
    theirs = pm.bootstrap(FRAME, lambda w: p.auc_at("time", "y", at=5, weight=w).alias("auc"), **options)
    assert_frame_equal(ours, theirs)
    assert (ours["se"] > 0).all()


def test_a_point_of_a_curve():
    with pytest.raises(TypeError, match=r"'kaplan_meier' gives List.*kaplan_meier\('event', at=5\)"):
        pm.bootstrap(FRAME, lambda w: pm.col("time").metrics.kaplan_meier("y", weight=w))
    result = pm.bootstrap(
        FRAME, lambda w: pm.col("time").metrics.kaplan_meier("y", at=5, weight=w), replicates=50
    )
    assert result["lower"].item() < result["estimate"].item() < result["upper"].item()


@pytest.mark.parametrize("config", [{}, {"fmt_table_cell_list_len": 1}, {"fmt_str_lengths": 5}])
def test_an_invalid_value_gives_the_short_message(config):
    with pl.Config(**config), pytest.raises(pl.exceptions.InvalidOperationError) as caught:
        pm.bootstrap(FRAME, lambda _: pm.col("w").metrics.brier("y"), by="patient")
    assert str(caught.value).startswith("brier: the prediction") and len(str(caught.value)) < 400


def test_empty_frames():
    assert pm.bootstrap(FRAME.clear(), auc, replicates=5).drop(MADE).rows() == [
        ("auc", None, None, None, None, 0)
    ]
    options = {"by": "site", "cluster": "patient", "strata": "site", "replicates": 5}
    assert_frame_equal(
        pm.bootstrap(FRAME.clear(), auc, **options), pm.bootstrap(FRAME, auc, **options).clear()
    )


AWKWARD = ["^a$", "*", 'a.b[0] {"é"}', "_key0", "_cluster0", "_sample", "rows", "group", "value", "0"]


@pytest.mark.parametrize("shift", range(len(AWKWARD)))
def test_awkward_names_in_every_role(shift):
    def run(by, cluster, y, pred, weight):
        frame = FRAME.rename({"site": by, "patient": cluster, "y": y, "p": pred, "w": weight})

        def metric(w):
            return pm.Metrics(pred).brier(y, weight=w).alias("brier")

        return pm.bootstrap(frame, metric, by=by, cluster=[cluster, y], strata=y, weight=weight, replicates=5)

    names = (AWKWARD[shift:] + AWKWARD)[:5]
    result = run(*names)
    assert result.columns[0] == names[0]
    assert result.drop(MADE).rows() == run("site", "patient", "y", "p", "w").drop(MADE).rows()


def real_scores():
    x, y = load_breast_cancer(return_X_y=True)
    rossi = load_rossi()
    return {"tumours": {"p": -x[:, 1], "y": y}, "arrests": {"p": rossi["prio"], "y": rossi["arrest"]}}


@pytest.mark.parametrize("name", ["tumours", "arrests"])
def test_standard_error_of_an_auc_is_near_delongs(name):
    frame = pl.DataFrame(real_scores()[name])
    delong = frame.select(p.auc("y", ci=0.95)).item()
    assert pm.bootstrap(frame, auc)["se"].item() == pytest.approx(delong["se"], rel=0.15)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stderr", Stream())
    pm.bootstrap(FRAME, auc, replicates=5)
    shown = sys.stderr.getvalue()
    assert "bootstrap" in shown and "/5" in shown if terminal else shown == ""


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *(({"replicates": value}, ValueError, "`replicates`") for value in (1, 2.5, True, 10**9)),
        *(({"ci": value}, ValueError, "`ci`") for value in (0, 1, 95, None)),
        *(({"seed": value}, ValueError, "`seed`") for value in (-1, 2**64, None)),
        *(
            ({option: "nope"}, ValueError, rf"`{option}`: there is no column 'nope'. Choose from \['site'")
            for option in ("by", "cluster", "strata", "weight")
        ),
        ({"by": "se"}, ValueError, "'se' clashes"),
        ({"metrics": lambda w: p.auc("y"), "weight": "w"}, ValueError, "ignores `weight`"),
        ({"metrics": lambda w: p.auc("y"), "weight": pl.col("w") * 2}, ValueError, "ignores `weight`"),
        ({"strata": "q"}, ValueError, "60 of the strata.* only one row"),
        ({"cluster": "site"}, ValueError, "'site' has nulls"),
        (
            {"cluster": "patient", "strata": "y"},
            ValueError,
            r"{'patient': \d+} lies in several strata of \['y'\]",
        ),
        ({"metrics": p.auc("y")}, TypeError, "must be a function"),
        ({"metrics": lambda w: []}, TypeError, "must be a function"),
        ({"metrics": lambda w: "auc"}, TypeError, "must be a function"),
        ({"metrics": lambda w: p.roc_curve("y")}, TypeError, "not one number for each group"),
        ({"metrics": lambda w: pl.col("p")}, TypeError, "not one number for each group"),
        ({"metrics": lambda w: p.auc("time")}, pl.exceptions.PolarsError, "^auc: .*column 'time'.*$"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        pm.bootstrap(FRAME.with_columns(se=1), **{"metrics": auc, "replicates": 5} | options)


def test_a_wrong_dtype_gives_the_message_alone():
    with pytest.raises(TypeError, match=r"(?s)^auc: .*null_values=\['NA', 'n/a'\]\)\.$"):
        pm.bootstrap(pl.DataFrame({"p": ["NA"], "y": [1]}), lambda w: pm.col("p").metrics.auc("y", weight=w))
