"""The checks that every metric must pass.

Planning dominates the run time. So beyond the comparison with its twin, a case takes turns between the
engines, and between weighted and unweighted. See `Case.turn`.
"""

import functools
import os
import pickle
import subprocess
import sys

import polars as pl
import pytest
import samples
from checklist import CASES, COUNTS, PLAIN, WEIGHTED, agree

import polars_metrics as pm

ENGINES = ("in-memory", "streaming")
WINDOWS = ("over", "group_by_dynamic", "rolling")

# The logistic fits are the slowest to plan, so their variants meet only the twin and the plan's check.
FITS = ("calibration_intercept", "calibration_slope")
PLACED = [case for case in CASES if case in PLAIN or case.method not in FITS]

every_placed_case = pytest.mark.parametrize("case", PLACED, ids=str)
every_case = pytest.mark.parametrize("case", CASES, ids=str)
every_weighted_case = pytest.mark.parametrize("case", WEIGHTED, ids=str)


def turn(case, shift=0):
    return case.turn + shift


def some_weight(case, shift=0):
    return "w" if case.takes_weight and turn(case, shift) // 2 % 2 else None


def run(query, frame, engine):
    """An eager query is the in-memory engine's turn."""
    return query(frame) if engine == "in-memory" else query(frame.lazy()).collect(engine=engine)


def some_engine(case, shift=0):
    return ENGINES[turn(case, shift) % 2]


def check(case, result, expected, frame):
    """Compare each row of `g, value` with its group's expected value, and show the smallest that differs."""
    tolerance = 1e-6 if case.method in FITS else 1e-9
    assert set(result["g"]) == set(expected)
    wrong = {
        g: value
        for g, value in result.select("g", case.name).rows()
        if not agree(value, expected[g], tolerance)
    }
    if wrong:
        g = min(wrong, key=lambda g: (frame["g"] == g).sum())
        rows = frame.filter(g=g).select(*case.roles.values(), "w").to_dict(as_series=False)
        pytest.fail(
            f"{len(wrong)} groups differ. For {rows}\ngot      {wrong[g]}\nexpected {expected[g]}", False
        )


def check_groups(case, frame, weight, engines=ENGINES):
    expected = case.expected(frame, weight)
    assert any(value is not None for value in expected.values())
    for engine in engines:
        result = frame.lazy().group_by("g").agg(case.expr(weight)).collect(engine=engine)
        assert result.schema == {"g": pl.Int64, case.name: case.dtype(weight is not None)}
        check(case, result, expected, frame)


@functools.cache
def expected_of_few(case, weight):
    return case.expected(samples.few(), weight)


def test_every_public_method_is_listed():
    assert {case.method for case in CASES} == {name for name in dir(pm.Metrics) if not name.startswith("_")}


@every_case
def test_equals_its_definition(case):
    check_groups(case, samples.awkward(), None)


@every_weighted_case
def test_equals_its_weighted_definition(case):
    check_groups(case, samples.awkward(), "w")


@every_placed_case
def test_narrow_dtypes_shuffled_and_in_chunks(case):
    shuffled = samples.narrow().sample(fraction=1, shuffle=True, seed=0)
    frame = pl.concat(shuffled.iter_slices(37), rechunk=False)
    assert frame.n_chunks() > 1
    check_groups(case, frame, some_weight(case), [some_engine(case)])


@every_placed_case
def test_one_partition_at_a_time(case):
    frame, weight = samples.few(), some_weight(case, 2)
    # An ordinary group, and one of a single row or of no usable row.
    for g in (0, 1 + turn(case) % 3):
        metric = case.expr(weight)
        result = run(lambda rows, m=metric: rows.select(m), frame.filter(g=g), some_engine(case, g))
        assert result.height == 1
        check(case, result.with_columns(g=g), {g: expected_of_few(case, weight)[g]}, frame)


@every_placed_case
@pytest.mark.parametrize("context", WINDOWS)
def test_windows(case, context):
    shift = WINDOWS.index(context) + 1
    frame, weight = samples.few(), some_weight(case, shift)
    metric = case.expr(weight)
    query = {
        "over": lambda frame: frame.select("g", metric.over("g")),
        "group_by_dynamic": lambda frame: frame.group_by_dynamic("g", every="1i").agg(metric),
        "rolling": lambda frame: frame.rolling("g", period="2i").agg(metric),
    }[context]
    expected = expected_of_few(case, weight)
    if context == "rolling":
        # Each window holds a group and the one before, so that windows overlap.
        frame = frame.filter(pl.col("g") > 0)
        doubled = pl.concat(
            [frame, frame.with_columns(pl.col("g") + 1).filter(pl.col("g") <= frame["g"].max())]
        )
        expected = case.expected(doubled, weight)
    result = run(query, frame, some_engine(case, shift))
    assert result.height == (len(expected) if context == "group_by_dynamic" else frame.height)
    check(case, result, expected, frame)


@every_placed_case
def test_empty_frame(case):
    frame, weight = samples.few().clear(), some_weight(case)
    dtype = case.dtype(weight is not None)
    # Group 2 has nothing but nulls.
    nothing = None if "prediction" in case.declaration.keeps_nulls else expected_of_few(case, weight)[2]
    result = run(lambda rows: rows.select(case.expr(weight)), frame, some_engine(case))
    assert result.schema == {case.name: dtype}
    assert result.to_series().to_list() == [nothing]
    result = run(lambda rows: rows.group_by("g").agg(case.expr(weight)), frame, some_engine(case, 1))
    assert (result.height, result.schema[case.name]) == (0, dtype)


@pytest.mark.parametrize(
    "case", [case for case in WEIGHTED if not case.has_interval and "min_n" not in case.options], ids=str
)
def test_integer_weights_are_repeated_rows(case):
    def repeated(frame):
        return frame[[i for i, copies in enumerate(frame["copies"]) for _ in range(copies or 0)]]

    frame = samples.few().filter(pl.col("copies").sum().over("g") > 0)
    changes = {"censoring": repeated(samples.TRAINING)} if "censoring" in case.options else {}
    expected = dict(repeated(frame).group_by("g").agg(case.expr(**changes)).rows())
    check(case, frame.group_by("g").agg(case.expr("copies")), expected, frame)


@every_weighted_case
def test_rescaled_weights_change_only_counts(case):
    def rescaled(value, factor):
        if isinstance(value, list):
            return [rescaled(item, factor) for item in value]
        if isinstance(value, dict):
            return {
                key: item * factor ** COUNTS[key] if key in COUNTS else item for key, item in value.items()
            }
        return value

    # None of these is exact in binary, so that sums which were equal no longer quite are.
    factors, frame = [1.0, 0.1, 1 / 3, 7e-12, 1.1e12], samples.awkward()
    copies = pl.concat(frame.with_columns(pl.col("w") * factor, factor=factor) for factor in factors)
    result = copies.group_by("factor", "g").agg(case.expr("w"))
    expected = dict(result.filter(factor=1).drop("factor").rows())
    for factor in factors[1:]:
        rows = result.filter(factor=factor).drop("factor").rows()
        restored = [(g, rescaled(value, 1 / factor)) for g, value in rows]
        check(case, pl.DataFrame(restored, result.drop("factor").schema, orient="row"), expected, frame)


def calls_python(metric):
    plan = samples.few().lazy().select(metric).explain(optimized=False).lower()
    return any(word in plan for word in ("python", "udf", "map_", "plugin"))


def test_python_would_show_in_a_plan():
    assert calls_python(pl.col("p").map_batches(abs, return_dtype=pl.Float64).metrics.brier("y"))


@every_case
def test_no_python_in_the_plan(case):
    assert not calls_python(case.expr(some_weight(case)))


@pytest.mark.parametrize("start", range(0, len(PLACED), 20))
def test_unpickled_and_together_in_one_query(start):
    frame, cases = samples.few(), PLACED[start : start + 20]
    metrics = pickle.loads(pickle.dumps([case.expr(some_weight(case)).alias(str(case)) for case in cases]))
    result = run(
        lambda rows: rows.group_by("g").agg(metrics), frame, ENGINES[turn(cases[0], start // 20) % 2]
    )
    for case in cases:
        own = result.select("g", result[str(case)].alias(case.name))
        check(case, own, expected_of_few(case, some_weight(case)), frame)


def test_tiny_morsels():
    """Polars reads the setting once, so this file runs again as a script."""
    environment = os.environ | {"POLARS_IDEAL_MORSEL_SIZE": "4", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{len(PLACED)} checked\n"), done.stderr[-2000:]


def stream_every_case():
    frame = samples.few()
    for case in PLACED:
        weight = some_weight(case)
        expected, metric = expected_of_few(case, weight), case.expr(weight)
        print(case, file=sys.stderr)
        if turn(case) % 2:
            query = frame.lazy().group_by("g").agg(metric)
        else:
            query, expected = frame.lazy().filter(g=0).select(metric, g=0), {0: expected[0]}
        check(case, query.collect(engine="streaming"), expected, frame)
    print(len(PLACED), "checked")


if __name__ == "__main__":
    stream_every_case()
