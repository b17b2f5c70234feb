"""Tallies, and the grid as a stored format."""

import doctest
import math
import shutil
from contextlib import nullcontext
from datetime import date
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from grids import KINDS, ROUNDINGS, STORED, STORED_TALLIES, bits, history, on_the_grid
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import polars_metrics as pm

N = pm.frequency("n")
COUNT = "tally_count"


def gridded(scores, digits, engine="auto"):
    rows = scores.to_frame("p").with_row_index().lazy()
    return pm.tally(rows, "p", "index", digits=digits).sort("index").collect(engine=engine)["p"]


def assert_exact(scores, digits, kind):
    got = gridded(scores, digits)
    assert bits(got)[1] == [repr(on_the_grid(score, digits, kind)) for score in scores]
    return got


@pytest.mark.parametrize("digits", range(1, 6))
def test_the_grid_is_as_stored(digits, engine):
    stored = pl.read_parquet(STORED)
    for name in KINDS:
        want = stored[f"{name}_{digits}"]
        assert bits(gridded(stored[name], digits, engine)) == bits(want)
        assert bits(gridded(want, digits, engine)) == bits(want)


def test_the_stored_grid_is_the_documented_one():
    stored = pl.read_parquet(STORED)
    for (name, kind), digits in product(KINDS.items(), range(1, 6)):
        exact = [repr(on_the_grid(score, digits, kind)) for score in stored[name]]
        assert bits(stored[f"{name}_{digits}"])[1] == exact


def test_a_stored_tally_of_each_format_is_reproduced():
    old, new = map(pl.read_parquet, STORED_TALLIES)
    assert bits(pm.tally(history(), "p", ["day", "y"])) == bits(new) == bits(old.rename({"n": COUNT}))
    assert bits(pm.tally(old, "p", ["day", "y"], weight=N)) == bits(new)
    auc = pm.col("p").metrics.auc
    assert_frame_equal(old.select(auc("y", weight=N, ci=0.95)), new.select(auc("y", ci=0.95)))


def test_a_folder_of_both_formats_is_upgraded_as_the_manual_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tallies").mkdir()
    for path in STORED_TALLIES:
        shutil.copy(path, "tallies")
    auc = pm.col("p").metrics.auc("y", ci=0.95)
    with pytest.raises(pl.exceptions.PolarsError):
        pl.scan_parquet("tallies").select(auc).collect()
    page = (Path(__file__).parents[1] / "docs/tallies.md").read_text("utf-8")
    (upgrade,) = (each for each in doctest.DocTestParser().get_examples(page) if ".rename(" in each.source)
    for _ in range(2):
        exec(upgrade.source, {"pl": pl, "Path": Path})
    both = pl.scan_parquet("tallies").collect()
    twice = pm.tally(pl.concat([history()] * 2), "p", ["day", "y"])
    assert bits(pm.tally(both, "p", ["day", "y"])) == bits(twice)
    assert_frame_equal(both.select(auc), twice.select(auc))


def test_the_grid_by_hand():
    wanted = {0.12345: 0.1235, 0.09996: 0.09995, 0.10001: 0.1005, 0.5001: 0.5005, 0.93: 0.93, 1.001: 1.005}
    wanted |= {0.99987654: 0.9998765, -0.99987654: -0.9995, 5e-324: 5e-324, 1.7971e308: 1.795e308}
    assert gridded(pl.Series(list(wanted)), 3).to_list() == list(wanted.values())
    assert gridded(pl.Series([1.6e308, 1.79e308]), 1).to_list() == [1.5e308, 1.5e308]
    # The middle of this cell is 3.405e38, which Float32 cannot hold.
    top = pl.Series([3.401e38, 3.402e38], dtype=pl.Float32)
    assert gridded(top, 3).equals(top)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([32, 64]), st.integers(1, 5))
def test_any_float_is_rounded_exactly(data, width, digits):
    floats = st.floats(width=width) | st.floats(0, 1, width=width)
    kind = KINDS[f"f{width}"]
    assert_exact(pl.Series(np.array(data.draw(st.lists(floats, min_size=30)), kind)), digits, kind)


@pytest.mark.parametrize("digits", range(1, 6))
def test_every_float16_keeps_its_order_and_its_side_of_each_edge(digits):
    scores = pl.Series(np.arange(1, 0x7C00, dtype=np.uint16).view(np.float16))
    got = gridded(scores, digits)
    assert got.is_sorted() and got.is_finite().all() and gridded(got, digits).equals(got)
    assert_exact(scores.gather_every(13, digits), digits, np.float16)
    edges = np.outer(10.0 ** np.arange(-8 - digits, 6 - digits), range(10 ** (digits - 1), 10**digits))
    edges = np.concatenate([edges[(edges <= 0.5) | (edges >= 1)], 1 - edges[edges < 0.5]])
    edges = np.unique(edges[edges < 65504].astype(np.float16))
    before, after = (np.searchsorted(edges, each.to_numpy(), "right") for each in (scores, got))
    assert (before == after).all()


def test_zeros_and_nans_are_stored_with_the_same_bits_in_any_order():
    odd = np.array([1 << 63, 0, 0xFFF8_0000_0000_0001, 0x7FF8_0000_0000_0000], np.uint64).view(np.float64)
    for digits in (3, None):
        got = pm.tally(pl.DataFrame({"kept": odd, "p": odd}), "p", "kept", digits=digits).sort("p")
        assert got.drop(COUNT).to_numpy().view(np.uint64).tolist() == [[0, 0], [0x7FF8 << 48] * 2]
        assert got[COUNT].to_list() == [2, 2]


def test_what_is_never_rounded():
    frame = pl.DataFrame(
        {
            "kept": [0.123456, 0.654321, None, 0.1],
            "p": [None, math.nan, math.inf, -math.inf],
            "whole": 2**60 + 1,
            "exact": Decimal("0.123456"),
            "flag": True,
            "nothing": None,
        }
    )
    got = pm.tally(pl.concat([frame] * 3), frame.columns[1:], "kept", digits=1)
    assert bits(got) == bits(frame.with_columns(tally_count=pl.lit(3, pl.Int64)))
    assert set(pm.tally(frame, "kept", [], digits=None)["kept"]) == set(frame["kept"])


def test_tallies_merge_and_coarsen(engine):
    rows = history()
    days = pl.concat(pm.tally(day.lazy(), "p", "y", digits=4) for day in rows.partition_by("day"))
    absent = pl.LazyFrame({"y": True, "p": -7.0, COUNT: 0}, days.collect_schema())
    for digits in (4, 2):
        merged = pm.tally(pl.concat([days, absent]), "p", "y", digits=digits).collect(engine=engine)
        assert bits(merged) == bits(pm.tally(rows, "p", "y", digits=digits))
        assert merged[COUNT].sum() == rows.height and not merged.drop(COUNT).is_duplicated().any()


def test_keep_takes_expressions_selectors_and_any_name():
    rows = history(10).rename({"day": "^d.*$", "p": "*"}).with_columns(_key0=1, fault=pl.lit([1, 2]))
    keep = [pl.lit(date(2025, 1, 1)).alias("date"), "^d.*$", cs.boolean(), pl.col("_key0") + 1, "fault"]
    got = pm.tally(rows, "*", keep)
    assert got.columns == ["date", "^d.*$", "y", "_key0", "fault", "*", COUNT] and got[COUNT].sum() == 10
    assert pm.tally(rows.clear(), "*", keep).schema == got.schema


def test_a_threshold_on_the_grid_classifies_as_before():
    rows = history().with_columns(pl.col("p").cast(pl.Float32), rounded=pl.col("p").round(2))
    curve = pm.col("p", "rounded").metrics.confusion_curve
    thresholds = [0.00029, *(k / 100 for k in range(101)), 0.9993]
    counted = pm.tally(rows.lazy(), ["p", "rounded"], "y", digits=2).collect()
    got, want = (frame.select(curve("y", thresholds=thresholds)) for frame in (counted, rows))
    assert_frame_equal(got, want)


@pytest.mark.parametrize("name", ROUNDINGS)
def test_rounding_is_refused_if_it_would_change_an_answer(name, engine):
    rows, pred, words = ROUNDINGS[name]
    keep = rows.drop(pred).columns
    merged = rows.group_by(cs.all()).len("copies").lazy()
    for frame, weight in ((rows.lazy(), None), (merged, pm.frequency("copies"))):
        # Asking for one value of one column must not skip the check.
        first = pm.tally(frame, pred, keep, weight=weight).select(pred[0]).head(1)
        with pytest.raises(pl.exceptions.InvalidOperationError, match=words) if words else nullcontext():
            assert first.collect(engine=engine).height == 1
    assert pm.tally(rows, pred, keep, digits=None)[COUNT].sum() == rows.height


@pytest.mark.parametrize(("share", "refused"), [(0.21, False), (0.24, True)])
def test_the_limit_on_new_ties_is_5_percent_of_the_pairs(share, refused):
    noise = np.random.default_rng(0).random(5000)
    rows = pl.DataFrame({"p": np.where(np.arange(5000) < 5000 * share, 1000 + noise, noise)})
    message = r"^tally: with digits=3, the rounding of 'p' ties over 5% .* far from 0\.$"
    with pytest.raises(pl.exceptions.InvalidOperationError, match=message) if refused else nullcontext():
        assert pm.tally(rows, "p", [])[COUNT].sum() == 5000


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (("text", "y"), {}, TypeError, "'text' has the wrong dtype, String. Cast it"),
        (("list", "y"), {}, TypeError, "each of its items as a column"),
        (([], "y"), {}, ValueError, "names no model"),
        (("p", "Y"), {}, ValueError, "`keep`: there is no column 'Y'"),
        (("p", ["y", COUNT]), {}, ValueError, "clashes with the tally's count. Leave it out"),
        ((COUNT, "y"), {}, ValueError, "`pred`: the column 'tally_count' clashes"),
        (("p", pl.col("p") > 0.5), {}, ValueError, "clashes with a column of `pred`.*alias"),
        (("p", ["y", cs.boolean()]), {}, ValueError, "clashes with another column of `keep`"),
        (("p", N), {}, TypeError, "weight="),
        ((N, "y"), {}, TypeError, "weight="),
        (("p", "y"), {"digits": 6}, ValueError, "`digits` must be an integer from 1 to 5"),
        (("p", "y"), {"weight": "n"}, ValueError, "takes only pm.frequency"),
        (("p", "y"), {"weight": pm.frequency("n", weight="p")}, ValueError, "sampling weight in `keep`"),
        (("p", "y"), {"weight": pm.frequency("text")}, TypeError, "'text'.*for a count"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(arguments, options, error, message):
    rows = history(4).with_columns(text=pl.lit("a"), list=pl.lit([0.5]), n=1, tally_count=1).lazy()
    with pytest.raises(error, match=message):
        pm.tally(rows, *arguments, **options)


@pytest.mark.parametrize("digits", [3, None])
def test_bad_counts_are_refused(digits):
    for counts in ([1, -1], [-1, 0], [1, None], [1.0, 0.5], [1.0, math.nan], [2**62, 2**62]):
        rows = pl.DataFrame({"p": 0.5, "copies": counts})
        message = "more than Int64" if counts[0] > 1 else "^tally: .*'copies'.* has a count that is null"
        with pytest.raises(pl.exceptions.InvalidOperationError, match=message):
            pm.tally(rows, "p", [], digits=digits, weight=pm.frequency("copies"))
