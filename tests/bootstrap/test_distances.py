"""The bootstrap of distances and of fairness gaps."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_metrics as pm

p, q = pm.col("p").metrics, pm.col("q").metrics
RNG = np.random.default_rng(0)
CHANCE = RNG.random(200)
FRAME = pl.DataFrame(
    {"p": CHANCE, "q": RNG.random(200), "y": RNG.random(200) < CHANCE, "g": np.arange(200) % 4}
).with_columns(site=pl.int_range(200) // 8)
LIMITS = ["estimate", "lower", "upper"]


def run(*exprs, frame=FRAME, replicates=100, **options):
    return pm.bootstrap(frame, lambda _: exprs, replicates=replicates, **options)


@pytest.mark.parametrize(
    "distance",
    [
        p.ece("y"),
        p.ici("y"),
        q.ks("y"),
        q.psi(FRAME["p"]),
        p.demographic_parity("g").struct.field("difference"),
    ],
)
def test_a_true_distance_of_zero_is_in_the_interval_under_any_name(distance):
    packed = pl.struct(a=p.brier("y"), b=distance.cast(pl.Float32))
    result = run(distance.alias("auc"), packed.alias("both"), replicates=40)
    for estimate, lower, upper in result.filter(pl.col("metric") != "both_a")[LIMITS].rows():
        assert lower == 0 < estimate <= upper
    assert result["lower"][1] > 0


def test_the_upper_percentile_is_mirrored_on_the_scale_of_squares():
    ks = p.ks("y")
    distance, percent, plain = run(ks, (100 * ks).alias("a"), (ks + 1).alias("b"))[LIMITS].to_numpy()
    x, _, upper = plain - 1
    assert distance == pytest.approx([x, np.sqrt(2 * x**2 - upper**2), upper])
    assert percent == pytest.approx(100 * distance)


def test_a_parity_ratio_reaches_one_only_without_a_gap():
    biased = FRAME.with_columns(q=pl.when(g=0).then(pl.col("q") * 0.6).otherwise("q"))
    fair, unfair = (run(q.demographic_parity("g"), frame=rows)[LIMITS].row(1) for rows in (FRAME, biased))
    assert 0 < fair[1] < fair[0] < fair[2] == 1
    assert 0 <= unfair[1] < unfair[0] < unfair[2] <= 1 and unfair[1] < 0.33 < unfair[2]


GAP = p.equalized_odds("y", "g").struct


@pytest.mark.parametrize(
    "expr",
    [
        p.ece("y") - q.ece("y"),
        100 * p.ici("y"),
        p.ece("y") + p.ks("y"),
        p.ece("y") / p.brier("y"),
        p.ece("y") > 0.1,
        pl.max_horizontal(p.ece("y"), q.ece("y")),
        1 - GAP.field("ratio"),
        GAP.field("difference") - q.equalized_odds("y", "g").struct.field("difference"),
    ],
)
def test_arithmetic_on_a_distance_is_refused(expr):
    with pytest.raises(ValueError, match=r"'mine' is arithmetic on (ece|ici|equalized_odds),"):
        run(expr.alias("mine"))


def test_each_model_of_a_selector_is_a_distance():
    both = run(
        pl.col("p", "q").metrics.ece("y"), pl.col("p", "q").metrics.equal_opportunity("y", "g"), by="site"
    )
    assert_frame_equal(both.filter(metric="q_ece")[LIMITS], run(q.ece("y"), by="site")[LIMITS])


def test_the_strata_of_a_gap_do_not_touch_the_other_results():
    exprs = p.brier("y"), p.equalized_odds("y", "g"), q.demographic_parity(pl.col("site") % 3)
    assert_frame_equal(run(*exprs), pl.concat(map(run, exprs)))


def audit(size, hits):
    """Two large subgroups with a rate of one half, and a small one that also has rows with no prediction."""
    small = [1] * hits + [0] * (size - hits) + [None] * 10
    rows = pl.DataFrame({"g": ["a"] * 500 + ["b"] * 500 + [None] * len(small), "p": [1, 0] * 500 + small})
    return rows.with_columns(y=1, site=pl.int_range(pl.len()) % 47, arm=pl.int_range(pl.len()) // 3 % 2, n=1)


@pytest.mark.parametrize(
    "options", [{}, {"cluster": "site"}, {"strata": "arm"}, {"strata": "site"}, {"weight": pm.frequency("n")}]
)
@pytest.mark.parametrize(("size", "counts"), [(30, True), (29, False)])
def test_min_n_chooses_the_subgroups_once(options, size, counts):
    result = pm.bootstrap(
        audit(size, 3), lambda w: p.demographic_parity("g", min_n=30, weight=w), replicates=200, **options
    ).row(0, named=True)
    assert result["n_valid"] == 200 and result["se"] < 0.07
    assert result["lower"] > 0.2 if counts else result["upper"] < 0.15


def test_a_subgroup_keeps_its_few_positives():
    frame = audit(30, 1).with_columns(y=pl.int_range(pl.len()) < 1002)
    assert run(p.equal_opportunity("y", "g"), frame=frame)["n_valid"].to_list() == [100, 100]


def test_a_subgroup_in_few_of_the_clusters_is_refused():
    with pytest.raises(ValueError, match=r"demographic_parity: .* a replicate lost it.*`min_n`"):
        run(p.demographic_parity("g"), frame=audit(2, 1), cluster="site")
    assert run(p.demographic_parity("g", min_n=3), frame=audit(2, 1), cluster="site")["n_valid"].min() == 100


@pytest.mark.parametrize("size", [1, 3])
def test_a_small_subgroup_without_variation_is_no_proof_of_a_gap(size):
    difference, ratio = run(p.demographic_parity("g"), frame=audit(size, size))[LIMITS].rows()
    assert difference[:2] == (0.5, 0) and ratio[::2] == (0.5, 1)


def test_a_subgroup_whose_positives_are_in_one_cluster_is_refused():
    frame = FRAME.with_columns(g=pl.col("site") % 2, y=(pl.col("site") % 2 == 0) | (pl.int_range(200) == 8))
    with pytest.raises(ValueError, match="one of its outcomes"):
        run(p.equal_opportunity("y", "g"), frame=frame, cluster="site")


def test_nan_is_no_cluster():
    with pytest.raises(ValueError, match="'site' has nulls or NaN"):
        run(p.ks("y"), frame=FRAME.with_columns(pl.col("site") / pl.col("site")), cluster="site")
