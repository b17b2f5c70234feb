"""The population stability index on data as users hold them."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from checklist import agree
from definitions.drift import psi as defined

import polars_metrics as pm
from polars_metrics._metrics.drift import MAX_VALUES

RNG = np.random.default_rng(0)
KNOWN, NEW = pl.Series(RNG.integers(20, size=61)), pl.Series(RNG.integers(-2, 24, size=90))
EXPECTED = defined(NEW.to_numpy(), w=np.ones(90), reference=KNOWN)
NUMBERS = [pl.Float64, pl.Float32, pl.Float16, pl.Decimal(4, 1), pl.Decimal(38, 30)]


def psi(values, reference, **options):
    return pl.DataFrame({"x": values}).select(pl.col("x").metrics.psi(reference, **options)).item()


def index(ours, theirs, eps=1e-4):
    a, r = (np.maximum(np.divide(counts, sum(counts)), eps) for counts in (ours, theirs))
    return np.sum((a - r) * np.log(a / r))


def tenths(values, dtype):
    return pl.Series([str(value / 10) for value in values]).cast(dtype)


@pytest.mark.parametrize("ours", NUMBERS, ids=str)
@pytest.mark.parametrize("theirs", NUMBERS, ids=str)
def test_values_on_an_edge_meet_it_in_any_precision(ours, theirs):
    assert agree(psi(tenths(NEW, ours), tenths(KNOWN, theirs)), EXPECTED)
    assert psi(tenths(KNOWN, ours), tenths(KNOWN, theirs), bins=200) < 1e-25


def test_integers_meet_a_narrow_reference_in_its_precision():
    values = KNOWN * 1001 + 123_456_789
    assert psi(values, values.cast(pl.Float32)) == 0
    assert agree(
        psi([1, 10**9, 10**9], pl.Series([1, 2, 3, 4], dtype=pl.Float16), bins=2), index([1, 2], [1, 1])
    )


def test_widening_a_float_is_no_drift():
    narrow = tenths(KNOWN, pl.Float32)
    assert psi(narrow.cast(pl.Float64), narrow) == psi(narrow, narrow.cast(pl.Float64)) == 0


@pytest.mark.parametrize("ours", [pl.Int8, pl.Int128, pl.Float32, pl.Decimal(5, 2)], ids=str)
@pytest.mark.parametrize("theirs", [pl.UInt8, pl.Float64], ids=str)
def test_integers_and_other_numbers(ours, theirs):
    assert agree(psi(NEW.cast(ours), KNOWN.cast(theirs)), EXPECTED)


@pytest.mark.parametrize("bins", [10, 200])
def test_wide_integers_stay_exact(bins):
    assert psi(NEW + 2**62, KNOWN + 2**62, bins=bins) == psi(NEW, KNOWN, bins=bins)


@pytest.mark.parametrize(
    ("values", "reference", "bins", "ours", "theirs"),
    [
        ([0.2, 0.21], [0.0, 0.1, 0.3, 0.4], 2, [1, 1], [1, 1]),
        ([0.1, 0.2, 0.4], [0.1, 0.3], 2, [1, 1, 0, 1], [1, 0, 1, 0]),
        ([1, 5, 9], [5, 5], 10, [1, 1, 1], [0, 2, 0]),
        ([5.0, 100.0], [100.0] * 23 + [70.0] * 2, 10, [1, 0, 1], [0, 2, 23]),
        ([-5.0, -100.0], [-100.0] * 23 + [-70.0] * 2, 10, [1, 0, 1], [23, 2, 0]),
        ([1, 2, 2, 3], [-1, 0, 2, 2, 2, 2, 8, 9], 3, [1, 2, 1], [1, 2, 1]),
        ([0, 1, 3, 3, 9], [0] * 20 + [1, 2, 3, 4], 2, [1, 1, 3], [20, 2, 2]),
        ([0, 2, 3, 3], [0.0, 2.5, 2.5, 2.5, 9.0], 4, [1, 1, 0, 2, 0], [1, 0, 3, 0, 1]),
        ([0, 0, 1], [0] * 99 + [1], 10, [2, 1], [99, 1]),
        ([1, 5, 9], [5, 6], 1, [3], [1]),
        ([1, None, None], [1, 2, 3, None], 2, [1, 0, 2], [2, 1, 1]),
        ([1, None], [1, 2, 3], 2, [1, 0, 1], [2, 1, 0]),
        (["a", None, None], [None], 2, [1, 2], [0, 1]),
        ([1, None, None], pl.Series([None], dtype=pl.Float64), 2, [1, 2], [0, 1]),
        ([-math.inf, 1.0, math.inf], [1, 2, 3], 2, [2, 1], [2, 1]),
        ([1, 2, 3], [-math.inf, -math.inf, 2, math.inf, math.inf], 4, [0, 1, 1, 1, 0], [2, 0, 1, 0, 2]),
        ([-1.0, 1.0, 1.0], [-1.7e308, -1.6e308, 1.6e308, 1.7e308], 2, [1, 2], [1, 1]),
        (pl.Series([0, 255], dtype=pl.UInt8), [-900, -300, 600, 900], 3, [0, 2, 0], [2, 1, 1]),
        ([-1.0, -0.0, 0.0, 1.0], [-0.0, 0.0, 1.0], 2, [1, 2, 1], [0, 2, 1]),
    ],
)
def test_bins_worked_out_by_hand(values, reference, bins, ours, theirs):
    assert agree(psi(values, pl.Series(reference, strict=False), bins=bins), index(ours, theirs))


def test_a_quantile_at_a_whole_position_is_that_value():
    for bins in (7, 10, 49, 100):
        assert agree(
            psi([0, 1, 1], pl.Series(range(bins + 1)), bins=bins),
            index([3] + [0] * (bins - 1), [2] + [1] * (bins - 1)),
        )


DAYS = [date(2020, 1, day) for day in (1, 2, 3)]
MOMENTS = [datetime(2020, 1, day) for day in (1, 2, 3)]


@pytest.mark.parametrize(
    ("values", "ours", "theirs"),
    [
        (["a", "", "^c$"], pl.String, pl.Categorical),
        (["a", "b", "c"], pl.Categorical, pl.Enum(["z", "b", "a"])),
        (["a", "b", "c"], pl.Enum(["c", "a", "b"]), pl.String),
        (DAYS, pl.Date, pl.Date),
        (MOMENTS, pl.Datetime("ns"), pl.Datetime("ms")),
        (MOMENTS, pl.Datetime("ms", "Asia/Tokyo"), pl.Datetime("us", "UTC")),
        ([timedelta(day) for day in range(3)], pl.Duration("ms"), pl.Duration("ns")),
        ([time(hour) for hour in range(3)], pl.Time, pl.Time),
        ([b"a", b"b", b"c"], pl.Binary, pl.Binary),
        (
            [{"a": 1, "b": "x"}, {"a": 1, "b": None}, {"a": 2, "b": "x"}],
            *[pl.Struct({"a": pl.Int8, "b": pl.String})] * 2,
        ),
        ([[1], [1, 2], []], *[pl.List(pl.Int64)] * 2),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_other_dtypes_go_by_value(values, ours, theirs):
    a, b, unseen = values
    found = psi(
        pl.Series([a, b, b, None, unseen, b]).cast(ours), pl.Series([a, a, None, b]).cast(theirs), bins=1
    )
    assert agree(found, index([1, 3, 1, 1], [2, 1, 0, 1]))


def test_booleans_go_by_value():
    assert agree(psi([True, False, False], pl.Series([True] * 99 + [False])), index([1, 2], [99, 1]))


def test_many_categories():
    known, new = (RNG.integers(size, size=20_000) for size in (3000, 3100))
    seen = np.unique(known)
    theirs, ours = (np.bincount(each, minlength=3100)[seen].tolist() for each in (known, new))
    found = psi(pl.Series(new).cast(pl.String), pl.Series(known).cast(pl.String))
    assert agree(found, index([*ours, len(new) - sum(ours)], [*theirs, 0]))


@pytest.mark.parametrize(
    "reference", [KNOWN, KNOWN.cast(pl.String), pl.Series(DAYS)], ids=lambda s: str(s.dtype)
)
def test_a_column_of_nulls_is_far_from_any_values(reference):
    assert psi([None, None], reference) > 10


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Decimal(5, 1), pl.String, pl.Categorical], ids=str)
@pytest.mark.parametrize("weight", [None, "w"])
def test_it_streams(dtype, weight):
    frame = pl.LazyFrame({"x": tenths(NEW, dtype), "w": 1.0, "g": NEW % 2})
    metric = pl.col("x").metrics.psi(tenths(KNOWN, dtype), weight=weight)
    for query in (frame.select(metric), frame.group_by("g").agg(metric)):
        plan = query.show_graph(plan_stage="physical", engine="streaming", raw_output=True)
        assert "in-memory-map" not in plan and "implode" not in plan


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (pl.Series([], dtype=pl.Float64), "empty"),
        (pl.Series([1.0, math.nan]), "NaN.*fill_nan"),
        ("x", "Series.*not builtins.str"),
        (pl.col("x"), "Series"),
        (np.arange(3), r"pl\.Series\(values\)"),
        (pl.LazyFrame({"x": [1]}), "collect"),
        (pl.Series([object()]), "Object"),
        (pl.int_range(MAX_VALUES + 1, eager=True).cast(pl.Date), "1,000,001 distinct values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reference(reference, words):
    with pytest.raises(ValueError, match=f"^psi: `reference` .*{words}"):
        pl.col("x").metrics.psi(reference)


def test_the_cure_for_nan_in_the_reference():
    assert psi([1, 2, None], pl.Series([1.0, math.nan, 2.0]).fill_nan(None)) == 0


@pytest.mark.parametrize(
    ("values", "reference"),
    [
        (["1"], [1]),
        ([1], ["1"]),
        ([1], [True]),
        ([True], [1]),
        (MOMENTS, DAYS),
        (MOMENTS, pl.Series(MOMENTS).dt.replace_time_zone("UTC")),
        (DAYS, [Decimal(1)]),
        ([{"a": 1}], [{"b": 1}]),
    ],
)
def test_kinds_that_do_not_match(values, reference):
    reference = pl.Series(reference)
    with pytest.raises((TypeError, pl.exceptions.PolarsError), match=r"psi: .*'x'.*dtype.*`reference`.*Cast"):
        psi(values, reference)


def test_a_floor_of_zero_is_refused():
    with pytest.raises(ValueError, match="`eps`"):
        pl.col("x").metrics.psi(KNOWN, eps=0)


def test_a_floor_that_hides_over_a_tenth_of_the_reference_is_refused():
    def reference(rare):
        return pl.Series(["common"] * (100 - rare) + [f"rare {index}" for index in range(rare)])

    assert agree(psi(["common"], reference(10), eps=0.02), index([1] + [0] * 10, [90] + [1] * 10, eps=0.02))
    with pytest.raises(ValueError, match=r"psi: `reference` has 11% of its rows.*Lower `eps`, or merge"):
        pl.col("x").metrics.psi(reference(11), eps=0.02)
    assert psi(reference(11), reference(11), eps=0.01) == 0


def mostly_zero(seed):
    """Mostly 0, of the rest mostly 50, and some nulls."""
    rng = np.random.default_rng(seed)
    values = np.select(
        [rng.random(3000) < 0.85, rng.random(3000) < 0.7], [0, 50], rng.integers(-40, 99, 3000)
    )
    return pl.DataFrame({"x": values, "z": values % 7}).with_columns(pl.when(pl.col("z") != 3).then("x"))


@pytest.mark.parametrize("bins", [3, 10, 70])
def test_the_rows_beside_a_mass_are_cut_by_themselves(bins):
    known, new = mostly_zero(0)["x"], mostly_zero(1)["x"] * 2
    assert agree(
        psi(new, known, bins=bins), defined(new.to_list(), w=np.ones(3000), reference=known, bins=bins)
    )


@pytest.mark.parametrize("kind", ["rows", "tally", "pandas"])
def test_the_receiver_is_evaluated_on_a_frame(kind):
    known, new = mostly_zero(0), mostly_zero(1)
    tally = pl.concat(
        [known.group_by("x", "z").len("tally_count"), pl.DataFrame({"x": 7, "z": 9, "tally_count": 0})],
        how="vertical_relaxed",
    )
    reference = {"rows": known, "tally": tally, "pandas": known.to_pandas()}[kind]
    for receiver in (
        pl.col("x", "z"),
        pl.col("x", "z") // 3,
        pl.col("x", "z").cast(pl.Int64).cast(pl.String),
    ):
        expected = [psi(*(frame.select(receiver)[name] for frame in (new, known))) for name in "xz"]
        assert agree(list(new.select(receiver.metrics.psi(reference)).row(0)), expected)


@pytest.mark.parametrize(
    ("reference", "options", "words"),
    [
        ({"z": [1]}, {}, "no column 'x'"),
        ({"x": [1], "tally_count": [-1]}, {}, "negative"),
        ({"x": [1], "tally_count": [0]}, {}, "empty"),
        ({"x": [1], "n": [3]}, {"weight": pm.frequency("n")}, "Rename its column 'n' to 'tally_count'"),
    ],
)
def test_a_bad_frame(reference, options, words):
    with pytest.raises(ValueError, match=f"psi: .*{words}"):
        pl.DataFrame({"x": [1], "n": [3]}).select(pl.col("x").metrics.psi(pl.DataFrame(reference), **options))


def test_rounding_on_one_side_is_not_taken_for_drift():
    rows = pl.DataFrame({"x": [0.12345, 0.45678, 0.91234] * 400})
    tally, psi = pm.tally(rows, "x", []), pl.col("x").metrics.psi
    for frame, reference in ((rows, tally), (tally, rows), (tally, rows["x"])):
        with pytest.raises(ValueError, match="only one side is a tally"):
            frame.select(psi(reference))
    assert tally.select(psi(tally)).item() == pytest.approx(0, abs=1e-12)
    assert pm.bootstrap(tally, lambda w: psi(tally, weight=w), replicates=20)["estimate"].item() < 1e-12
    short = rows.select(pl.col("x").round(2))
    assert short.select(psi(pm.tally(short, "x", []))).item() == pytest.approx(0, abs=1e-12)
