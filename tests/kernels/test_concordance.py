"""Pair counting changes method with the rows and the times in a group. These sizes sit at the changes."""

import functools

import numpy as np
import polars as pl
import pytest
from checklist import agree, case
from scipy.stats import kendalltau

from polars_metrics._core.binding import Table, field
from polars_metrics._kernels import counting
from polars_metrics._kernels.counting import UNITS, higher_before
from polars_metrics._kernels.dominance import MAX_ROWS, sums_after, total_after

SIZES = [1, 2, 33, 63, 64, 65, 129, 511, 512, 513, 1025, 4097, UNITS[3], UNITS[3] + 1]


def cohort(n, distinct, g=0):
    """About `distinct` different times and scores."""
    rng = np.random.default_rng(n)
    x = rng.random(n)
    return pl.DataFrame(
        {
            "g": g,
            "x": np.floor(x * distinct),
            "time": np.floor((rng.random(n) + 1 - x) / 2 * distinct),
            "event": rng.random(n) < 0.7,
            "w": rng.integers(1, 9, n) / 4,
            "cause": rng.integers(1, 3, n),
            "site": rng.integers(0, 3, n),
            "share": rng.random(n),
        }
    ).with_columns(
        code=pl.col("cause") * pl.col("event"),
        entry=(pl.col("time") * pl.col("share")).floor(),
        exit=pl.col("time") + 1,
    )


def lower_and_tied_before(rank, w):
    """For each row, the weight of the earlier rows of lower and of equal rank, as in a merge sort."""
    n, span = len(rank), rank.max() + 1
    lower, tied, position = np.zeros(n), np.zeros(n), np.arange(n)
    for level in range((n - 1).bit_length()):
        block, right = position >> (level + 1), (position >> level) % 2 == 1
        key = block * span + rank
        order = np.argsort(key[~right])
        keys, total = key[~right][order], np.r_[0, w[~right][order].cumsum()]
        below = total[keys.searchsorted(key[right])]
        lower[right] += below - total[keys.searchsorted(block[right] * span)]
        tied[right] += total[keys.searchsorted(key[right], "right")] - below
    return lower, tied


def merge_counts(frame, weight):
    frame = frame.with_columns(w=weight or 1.0).sort("time", "event", "x", descending=[True, False, True])
    w, events = frame["w"].to_numpy(), (frame["w"] * frame["event"]).to_numpy()
    lower, tied = lower_and_tied_before(np.unique(frame["x"], return_inverse=True)[1], w)

    def pairs_of_events(*keys):
        pairs = (pl.col("w").sum() ** 2 - (pl.col("w") ** 2).sum()) / 2
        return frame.filter("event").group_by(keys).agg(pairs)["w"].sum()

    total = events @ (w.cumsum() - w) - pairs_of_events("time")
    concordant, ties = events @ lower, events @ tied - pairs_of_events("time", "x")
    return {"concordant": concordant, "discordant": total - concordant - ties, "tied_risk": ties}


def mixed(sizes):
    shapes = [(n, distinct) for n in sizes for distinct in (5, n, 10**9)]
    frame = pl.concat(cohort(n, distinct, g) for g, (n, distinct) in enumerate(shapes))
    return frame.sample(fraction=1, shuffle=True, seed=0)


@functools.cache
def mixed_counts(weight):
    return {g: merge_counts(rows, weight) for (g,), rows in mixed(SIZES).group_by("g")}


COUNTS = case("concordance_counts", "x time event")
either_weight = pytest.mark.parametrize("weight", [None, "w"])


@either_weight
def test_the_merge_count_equals_the_definition(weight):
    frame = cohort(300, 20)
    assert merge_counts(frame, weight) == COUNTS.expected(frame, weight)[0]


@either_weight
def test_mixed_sizes_in_one_query(weight, engine):
    result = mixed(SIZES).lazy().group_by("g").agg(COUNTS.expr(weight)).collect(engine=engine)
    assert dict(result.rows()) == mixed_counts(weight)


@either_weight
@pytest.mark.parametrize("n", [64, 65, 1025, UNITS[4] + 1])
def test_one_size_at_a_time(n, weight):
    frame = cohort(n, n // 3)
    assert frame.lazy().select(COUNTS.expr(weight)).collect().item() == merge_counts(frame, weight)


@either_weight
@pytest.mark.parametrize(
    "each",
    [
        case("c_index", "x time event", ci=0.95),
        case("c_index", "x time event", ties="strict", predicts="survival"),
        case("uno_c", "x time event", versus="w"),
        case("c_index", "x exit event", entry="entry", strata="site", ci=0.95),
        case("concordance_counts", "x exit event", entry="entry"),
        case("c_index", "x time code", cause=2, strata="site"),
        case("uno_c", "x time code", cause=1, ci=0.95),
    ],
    ids=str,
)
def test_each_row_gets_its_own_pairs(each, weight):
    frame = mixed([64, 65, 257, 600])
    result, expected = frame.group_by("g").agg(each.expr(weight)), each.expected(frame, weight)
    assert agree(dict(result.sort("g").rows()), expected)


def test_just_above_a_million_rows():
    n = 2**20 + 3
    rng = np.random.default_rng(0)
    x = rng.permutation(n)
    time = np.argsort(np.argsort(rng.normal(0, n / 3, n) - x))
    pairs = n * (n - 1) // 2
    discordant = round(pairs * (1 + kendalltau(x, time).statistic) / 2)
    frame = pl.DataFrame({"x": x, "time": time, "event": True, "w": 1.0})
    expected = {"concordant": pairs - discordant, "discordant": discordant, "tied_risk": 0}
    assert frame.select(COUNTS.expr(), w=COUNTS.expr("w")).row(0) == (expected, expected)


@pytest.mark.parametrize("highest", [0, 63, 64, 4095, 4096, 2**18])
def test_the_weighted_kernel_equals_its_definition_for_any_number_of_digits(highest):
    rng = np.random.default_rng(highest)
    value, w = np.r_[highest, rng.integers(0, highest + 1, 200)], rng.integers(-3, 9, 201)
    table = Table.of(
        value=pl.col("value").cast(pl.UInt32), w=pl.col("w").cast(pl.Int32), half=pl.col("w") / 2
    )
    sums = table.column(sums_after(field("value"), higher=field("half"), lower=field("w")))
    total = table.value(
        total_after(field("value"), higher=field("half"), times=field("half"), dtype=pl.Float64())
    )
    result = pl.DataFrame({"value": value, "w": w}).select(sums.struct.unnest(), total=total)
    higher, lower = np.triu(value[:, None] < value) @ w / 2, np.triu(value[:, None] > value) @ w
    assert result.rows() == [(*row, higher @ w / 2) for row in zip(higher, lower, strict=True)]


def test_each_row_counts_the_higher_before_it_in_huge_tiny_and_empty_groups():
    rng = np.random.default_rng(0)
    shapes = [(0, 1), (1, 1), (70, 9), (UNITS[4] + 70, 3), (0, 1), (UNITS[4], 10**6), (600, 10**6)]
    groups = [rng.integers(0, distinct, n) for n, distinct in shapes]
    lists = pl.Series([group.tolist() for group in groups], dtype=pl.List(pl.UInt32))
    for found, value in zip(pl.select(higher_before(pl.lit(lists))).to_series(), groups, strict=True):
        expected = lower_and_tied_before(value.max() - value, np.ones(len(value)))[0] if len(value) else []
        assert found.to_list() == list(expected)


@pytest.mark.parametrize("place", range(1, len(UNITS)))
def test_the_counters_of_every_digit_hold_its_largest_counts(place):
    """A whole segment of a top digit is too long for a test, so Python's integers stand in."""
    unit, base = UNITS[place], counting._BASES[place]
    bits, width, adds, to_top = counting._counters(place)
    full = sum(adds) * unit % 2**bits
    assert [full * top % 2**bits >> bits - width for top in to_top] == [unit * d for d in range(base)]
    assert UNITS[-1] * counting._BASES[-1] >= MAX_ROWS


@pytest.mark.parametrize("place", range(1, len(UNITS)))
def test_a_pass_counts_and_sorts_on_its_own_digit(place):
    digits = np.random.default_rng(place).integers(0, counting._BASES[place], 50)
    words = (digits * UNITS[place] + np.arange(50) << 32) + 7
    found = pl.Series([words.tolist()], dtype=pl.List(pl.UInt64)).list.eval(counting._digit(place)).item()
    assert found.to_list() == sorted(words + np.tril(digits[:, None] > digits).sum(1))


@either_weight
@pytest.mark.parametrize(
    "each",
    [
        COUNTS,
        case("c_index", "x time event"),
        case("c_index", "x time event", ci=0.95),
        case("c_index", "x exit event", entry="entry", strata="site"),
        case("uno_c", "x time code", cause=1),
    ],
    ids=str,
)
def test_a_long_group_beside_groups_with_no_complete_row(each, weight, engine):
    empty = [cohort(2, 5, g).with_columns(x=pl.lit(None, pl.Float64)) for g in (0, 3)]
    groups = [empty[0], cohort(UNITS[4] + 1, 10**9, 1), cohort(3, 5, 2), empty[1]]
    result = pl.concat(groups).lazy().group_by("g").agg(each.expr(weight)).sort("g").collect(engine=engine)
    assert agree(result[each.name].to_list(), [rows.select(each.expr(weight)).item() for rows in groups])


@pytest.mark.parametrize("dtype", [pl.Int32, pl.UInt32, pl.UInt64, pl.UInt128])
def test_polars_lets_integer_sums_and_products_wrap_around(dtype):
    top = pl.select(dtype.max()).item()
    x, low = pl.element(), pl.select(dtype.min()).item()
    frame = pl.DataFrame({"x": pl.Series([[top, 1]], dtype=pl.List(dtype))})
    results = [x.cum_sum(), x.cum_sum(reverse=True), x + 1, x * x]
    found = [frame.select(pl.col("x").list.eval(result)).item().to_list() for result in results]
    assert found == [[top, low], [low, 1], [low, 2], [1, 1]], "the counts of pairs rely on the wrap-around"


def test_polars_repeats_one_list_for_many_numbers():
    copies = pl.element().implode() // pl.int_range(1, pl.element().len())
    found = pl.Series([[4, 6, 8]]).list.eval(copies).item().to_list()
    assert found == [[4, 6, 8], [2, 3, 4]], "a group is copied for each digit in this way"


LATE = case("c_index", "x exit event", entry="entry", strata="site")


@pytest.mark.parametrize(
    "site",
    [
        pl.col("site").cast(pl.String).cast(pl.Categorical),
        pl.col("site").cast(pl.Date),
        pl.col("site") * pl.when("event").then(1.0).otherwise(1.0 - 2 * (pl.col("site") == 0)),
        pl.struct(low=pl.col("site") == 0, high=pl.col("site") == 2),
        pl.concat_list("site", "g"),
    ],
)
def test_strata_can_have_any_dtype(site):
    frame = cohort(90, 20)
    assert agree(frame.select(LATE.expr(strata=site)).item(), LATE.expected(frame)[0])


@pytest.mark.parametrize(
    "each", [LATE, case("c_index", "x time code", cause=1), case("uno_c", "x time code", cause=1)], ids=str
)
def test_a_row_and_its_copy_in_one_cluster_have_the_error_of_the_row(each):
    frame = cohort(90, 20).with_row_index("id")
    twice = pl.concat([frame, frame]).sample(fraction=1, shuffle=True, seed=0)
    clustered = twice.select(each.expr("w", ci=0.95, cluster="id")).item()
    assert agree(clustered["se"], each.having(ci=0.95).expected(frame, "w")[0]["se"])


def test_weights_that_cancel_leave_no_pair():
    frame = pl.DataFrame(
        {"x": [3, 2, 1], "exit": [1, 3, 4], "event": [1, 0, 0], "entry": [0, 1, 2], "site": 0}
    )
    assert frame.select(LATE.expr(pl.lit(pl.Series([0.3, 0.1, 0.2])))).item() is None


def test_no_concordant_pair_leaves_no_error_whatever_the_weights():
    frame = pl.concat(cohort(n, 10**9, n) for n in range(20, 60)).with_columns(
        x="time", w=pl.col("share") ** 9
    )
    result = frame.group_by("g").agg(case("uno_c", "x time event", ci=0.95).expr("w")).unnest("uno_c")
    assert set(result.drop("g").rows()) == {(0, 0, None, None)}


def test_a_huge_weight_in_a_stratum_without_pairs_costs_no_precision():
    frame = cohort(90, 20).with_columns(pl.col("w") / 3)
    alone = frame.head(2).with_columns(site=pl.Series([-1, 9]), event=pl.Series([True, False]), w=1e18)
    each = case("c_index", "x time event", strata="site", ci=0.95)
    assert agree(pl.concat([frame, alone]).select(each.expr("w")).item(), each.expected(frame, "w")[0])


@pytest.mark.parametrize("method", ["c_index", "concordance_counts"])
def test_entry_must_be_below_the_time_and_does_not_go_with_a_cause(method):
    each, frame = case(method, "x time event", entry="entry"), cohort(90, 5)
    with pytest.raises(ValueError, match=f"{method}: `entry` does not go with `cause`"):
        each.expr(cause=1)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="an entry that is not below `time`"):
        frame.select(each.expr())
    cured = frame.filter(pl.col("entry") < pl.col("time"))
    assert agree(cured.select(each.expr()).item(), each.expected(cured)[0])


@pytest.mark.parametrize("narrow", [pl.Float32, pl.Float16])
@pytest.mark.parametrize("column", ["entry", "time"])
def test_an_entry_ties_with_a_time_of_another_precision(column, narrow):
    rng = np.random.default_rng(0)
    entry = rng.integers(0, 20, 300)
    columns = {"entry": entry / 7, "time": (entry + rng.integers(1, 20, 300)) / 7}
    frame = pl.DataFrame(columns | {"event": rng.random(300) < 0.7, "risk": rng.random(300)})
    metrics = (
        pl.col("risk").metrics.c_index("time", "event", entry="entry"),
        pl.col("time").metrics.kaplan_meier("event", at=2, entry="entry"),
    )
    assert frame.cast({column: narrow}).select(metrics).row(0) == frame.select(metrics).row(0)
