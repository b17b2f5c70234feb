"""The three reports: each cell against its expression, laziness, and odd names."""

import itertools
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from checklist import agree, assert_same_numbers
from polars.io.plugins import register_io_source
from report_data import patients

import polars_metrics as pm

FRAME, TRAINING = patients(), patients(seed=1)
SPLIT = {"by": "fold", "subgroups": ["sex", ("old", "sex")]}


def parts(crossed):
    """The labels and the rows of each group of `SPLIT`, found by filtering."""
    for fold in (1, None):
        rows = FRAME.filter(pl.col("fold").eq_missing(fold))
        yield (fold, "overall", "overall"), rows
        for sex in ("f", "m", None):
            same = rows.filter(pl.col("sex").eq_missing(sex))
            yield (fold, "sex", sex), same
            for old in (True, False) * crossed:
                yield (fold, "old & sex", f"{str(old).lower()} & {sex or 'null'}"), same.filter(old=old)


def assert_cells(report, cells, needs, events=None, min_n=0, crossed=True):
    """`cells` maps (model, metric[, point]) to an expression, and `needs` models to their rows' columns."""
    report = report.drop("ci_level", "design", strict=False)
    start = report.columns.index("n")
    actual = {row[:start]: list(row[start:]) for row in report.rows()}
    expected = {}
    for (labels, rows), (model, columns) in itertools.product(parts(crossed), needs.items()):
        kept = rows.drop_nulls(columns).filter(pl.col("w") > 0 if "w" in columns else True)
        counts = [kept.height, rows.height - kept.height]
        counts += [] if events is None else [kept.filter(events).height]
        own = [key for key in cells if key[0] == model]
        values = kept.select(cells[key].alias(str(key)) for key in own).row(0)
        for key, value in zip(own, values, strict=True):
            numbers = list(value.values()) if isinstance(value, dict) else [value]
            numbers = [*(numbers if kept.height >= min_n else []), *[None] * 4]
            expected[*labels, *key] = (counts + numbers)[: report.width - start]
    assert report.height == len(expected)
    assert {key: value for key, value in actual.items() if not agree(value, expected[key])} == {}
    assert report["estimate"].count() > report.height / 3


def needs(models, shared, weight, rows):
    everything = [name for columns in models.values() for name in columns]
    shared = [*shared, *([weight] if weight else [])]
    return {model: [*shared, *(everything if rows == "common" else own)] for model, own in models.items()}


def mean_prediction(pred, weight):
    return (pred * weight).sum() / weight.sum()


either_way = pytest.mark.parametrize(
    ("weight", "ci", "rows", "min_n"), [(None, 0.9, "common", 0), ("w", None, "each", 9)]
)


@either_way
def test_classification_cells(weight, ci, rows, min_n):
    metrics = {"auc": "auc", "tpr": "sensitivity", "f1": "f1", "mine": mean_prediction}
    shared = {"weight": weight, "ci": ci, "rows": rows, "min_n": min_n, **SPLIT}
    report = pm.classification_report(FRAME, ["b", "a"], "y", threshold=[0.6, 0.3], metrics=metrics, **shared)
    cells = {}
    for model in "ab":
        m = pm.col(model).metrics
        cells[model, "auc", None] = m.auc("y", weight=weight, ci=ci)
        cells[model, "mine", None] = mean_prediction(
            pl.col(model), pl.col(weight) if weight else pl.col(model) * 0 + 1
        )
        for cut in (0.3, 0.6):
            cells[model, "tpr", cut] = m.sensitivity("y", threshold=cut, weight=weight, ci=ci)
            cells[model, "f1", cut] = m.f1("y", threshold=cut, weight=weight, ci=ci)
    assert_cells(report, cells, needs({"a": "a", "b": "b"}, ["y"], weight, rows), pl.col("y") == 1, min_n)


@either_way
def test_regression_cells(weight, ci, rows, min_n):
    def mse(pred, w):
        return pred.metrics.mse("cost", weight=w, ci=ci)

    shared = {"weight": weight, "ci": ci, "rows": rows, "min_n": min_n, **SPLIT}
    metrics = {"r2": "r2", "mae": "mae", "mine": mse}
    report = pm.regression_report(FRAME, ["a", "b"], "cost", metrics=metrics, **shared)
    cells = {}
    for model in "ab":
        m = pm.col(model).metrics
        cells[model, "r2"] = m.r2("cost", weight=weight, ci=ci)
        cells[model, "mae"] = m.mae("cost", weight=weight, ci=ci)
        cells[model, "mine"] = m.mse("cost", weight=weight, ci=ci)
    assert_cells(report, cells, needs({"a": "a", "b": "b"}, ["cost"], weight, rows), min_n=min_n)


@pytest.mark.parametrize(
    ("kind", "cause", "weighting", "weight", "rows"),
    [
        ("survival", None, {}, None, "common"),
        ("incidence", 2, {"censoring": TRAINING, "convention": "sksurv"}, "w", "each"),
    ],
)
def test_survival_cells(kind, cause, weighting, weight, rows):
    event, case = ("code", pl.col("code") == cause) if cause else ("y", pl.col("y") == 1)
    forecasts = {kind: {"curve": {8: "a", 4: "early"}}}
    shared = {"weight": weight, "rows": rows, "by": "fold", "subgroups": "sex"}
    report = pm.survival_report(
        FRAME, "time", event, risk="b", tau=10, cause=cause, **forecasts, **weighting, **shared
    )
    meaning = {"predicts": "risk" if cause else "survival", "cause": cause, "weight": weight}
    risk, curve = pm.col("b").metrics, pm.Metrics(pl.concat_list("early", "a"))
    cells = {
        ("b", "c_index", None): risk.c_index("time", event, cause=cause, tau=10, weight=weight),
        ("b", "uno_c", None): risk.uno_c("time", event, cause=cause, tau=10, weight=weight, **weighting),
        ("curve", "integrated_brier", None): curve.integrated_brier(
            "time", event, times=[4, 8], **meaning, **weighting
        ),
    }
    for at, m in ((4, pm.col("early").metrics), (8, pm.col("a").metrics)):
        cells["curve", "auc_at", at] = m.auc_at("time", event, at=at, **meaning, **weighting)
        cells["curve", "brier_at", at] = m.brier_at("time", event, at=at, **meaning, **weighting)
        cells["curve", "scaled_brier_at", at] = m.scaled_brier_at(
            "time", event, at=at, **meaning, **weighting
        )
        cells["curve", "oe_ratio_at", at] = m.oe_ratio_at("time", event, at=at, **meaning)
    assert_cells(
        report,
        cells,
        needs({"b": "b", "curve": ["a", "early"]}, ["time", event], weight, rows),
        case,
        crossed=False,
    )


def test_duration_times_equal_numbers():
    def report(frame, unit):
        survival = {4 * unit: "a", 8 * unit: "early"}
        return pm.survival_report(
            frame, "time", "y", risk="b", survival=survival, tau=9 * unit, censoring=frame
        )

    timed = report(FRAME.with_columns(time=pl.duration(days="time", time_unit="ms")), timedelta(days=1))
    assert timed["estimate"].null_count() == 0
    assert_same_numbers(timed.with_columns(pl.col("at").dt.total_days().cast(pl.Float64)), report(FRAME, 1))


def test_default_metrics_follow_the_prediction():
    frame = FRAME.with_columns(label=pl.col("a") > 0.5)
    rates = {"accuracy", "sensitivity", "specificity", "ppv", "npv", "f1"}
    scores = rates | {"auc", "average_precision"}
    assert set(pm.classification_report(frame, "label", "y")["metric"]) == rates
    assert set(pm.classification_report(frame, "cost", "y", threshold=0)["metric"]) == scores
    calibration = {"brier", "oe_ratio", "calibration_slope"}
    assert set(pm.classification_report(frame, "a", "y")["metric"]) == scores | calibration


@pytest.mark.parametrize("labels", [("ill", "well"), (False, True), (2, 1)])
def test_events_count_the_positive_label(labels):
    frame = FRAME.with_columns(pl.col("y").replace_strict([1, 0], labels))
    assert_same_numbers(
        pm.classification_report(frame, "a", "y", positive=labels[0], metrics=["auc", "ppv"]),
        pm.classification_report(FRAME, "a", "y", metrics=["auc", "ppv"]),
    )


def test_an_expression_means_the_same_in_every_subgroup():
    high, inverse = pl.col("cost") > pl.col("cost").median(), 1 / pl.len().over("old")

    def stored(frame):
        return frame.with_columns(y=high, w=inverse)

    options = {"metrics": ["auc", "ppv"], **SPLIT}
    assert_same_numbers(
        pm.classification_report(FRAME, "a", high, weight=inverse, **options),
        pm.classification_report(stored(FRAME), "a", "y", weight="w", **options),
    )
    options = {"risk": "a", "metrics": "uno_c", "tau": 9, **SPLIT}
    assert_same_numbers(
        pm.survival_report(FRAME, "time", high, weight=inverse, censoring=TRAINING, **options),
        pm.survival_report(stored(FRAME), "time", "y", weight="w", censoring=stored(TRAINING), **options),
    )


def test_constants_selectors_and_functions_count_as_columns():
    options = {"metrics": {"tpr": "sensitivity", "mine": mean_prediction}, **SPLIT}
    stored = FRAME.with_columns(y=1, w=2.0)
    expected = pm.classification_report(stored, "a", "y", weight="w", **options)
    assert_same_numbers(
        pm.classification_report(FRAME, "a", pl.lit(1), weight=pl.lit(2.0), **options), expected
    )
    for y in (pl.col("^y$"), pl.col("y").map_batches(lambda labels: labels, pl.Int32)):
        assert_same_numbers(pm.classification_report(stored, "a", y, weight="w", **options), expected)


def test_undefined_groups_stay_and_are_null():
    frame = pl.DataFrame({"g": ["empty", "zero"], "p": [None, 0.0], "y": 1})
    metrics = {"auc": "auc", "nan": lambda p, _: p.sum() / p.sum(), "total": lambda p, _: p.sum()}
    report = pm.classification_report(frame, "p", "y", subgroups="g", metrics=metrics).filter(attribute="g")
    assert report["estimate"].to_list() == [None] * 5 + [0]
    assert report.select("n", "n_missing", "events").rows() == [(0, 1, 0)] * 3 + [(1, 0, 1)] * 3
    assert pm.classification_report(frame[0], "p", "y", metrics=metrics)["estimate"].to_list() == [None] * 3


TABLES = {
    "classification": lambda f, **o: pm.classification_report(f, ["a", "b"], "y", metrics=["auc", "f1"], **o),
    "regression": lambda f, **o: pm.regression_report(f, ["a", "b"], "cost", rows="each", **o),
    "survival": lambda f, **o: pm.survival_report(
        f, "time", "y", risk="b", incidence={4: "a"}, metrics=["c_index", "brier_at"], **o
    ),
    "fairness": lambda f, **o: pm.fairness_table(f, "a", "y", sensitive="old", **o),
    "reference": lambda f, **o: pm.fairness_table(f, "a", "y", sensitive="sex", reference={"sex": "m"}, **o),
    "summary": lambda f, **o: pm.summarize(pm.regression_report(f, ["a", "b"], "cost", **o), across="model"),
}
every_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


@every_table
def test_lazy_equals_eager_and_reads_nothing_early(table, engine):
    reads = []

    def source(columns, predicate, *_):
        reads.append(columns)
        for chunk in FRAME.iter_slices(50):
            yield chunk.select(columns or pl.all()).filter(True if predicate is None else predicate)

    options = {"by": "fold", "subgroups": ("old", "sex"), "ci": 0.95}
    plan = table(register_io_source(source, schema=FRAME.schema), **options)
    schema = plan.collect_schema()
    assert reads == []
    result = plan.collect(engine=engine)
    assert reads and not any("code" in columns for columns in reads)
    assert result.schema == schema
    assert_same_numbers(result, table(FRAME, **options), rel_tol=1e-9, abs_tol=1e-12)


@every_table
@pytest.mark.parametrize("by", [None, "fold"])
def test_empty_frames_keep_the_schema(table, by):
    report = table(FRAME.clear(), by=by, subgroups="sex")
    assert report.schema == table(FRAME.lazy(), by=by, subgroups="sex").collect_schema()
    assert report.is_empty() == bool(by)
    assert report["mean" if "mean" in report else "estimate"].count() == 0


AWKWARD = ["^a$", "*", "a.b[0]", "{\"x\"} 'é' <b>", "_key0", "_key1", "_part0", "0", "size", "cell", "_size"]


@pytest.mark.parametrize("shift", range(len(AWKWARD)))
def test_awkward_names_in_every_role(shift):
    roles = ["fold", "sex", "old", "a", "y", "w", "time"]
    odd = dict(zip(roles, AWKWARD[shift:] + AWKWARD, strict=False))

    def tables(name):
        frame = FRAME.select(roles).rename(name)
        by, sex, old, a, y, w, time = name.values()
        shared = {"by": by, "subgroups": [sex, (old, sex)], "weight": w}
        curve = {"incidence": {4: a, 8: a}, "metrics": ["c_index", "integrated_brier"]}
        return [
            pm.fairness_table(frame, a, y, sensitive=y, metrics={"f1": "f1", "*": mean_prediction}, **shared),
            pm.survival_report(frame, time, y, risk=a, **curve, **shared),
        ]

    for actual, expected in zip(tables(odd), tables({role: role for role in roles}), strict=True):
        assert actual.columns == [odd["fold"], *expected.columns[1:]]
        assert {odd["sex"], "overall"} < set(actual["attribute"]) and odd["a"] in actual["model"]
        actual.columns = expected.columns
        numbers = [table.drop("attribute", "model") for table in (actual, expected)]
        assert_same_numbers(*(table.sort(table.columns[:5]) for table in numbers))


@pytest.mark.parametrize(
    "name", ["attribute", "group", "model", "metric", "threshold", "n", "events", "se", "reference", "ratio"]
)
def test_a_by_column_may_not_be_overwritten(name):
    with pytest.raises(ValueError, match=f"'{name}' clashes"):
        pm.fairness_table(FRAME.rename({"fold": name}), "a", "y", sensitive="sex", by=name)


def test_other_columns_may_be_named_like_outputs():
    frame = FRAME.rename({"sex": "group", "a": "estimate", "y": "events", "w": "n"})
    actual = pm.fairness_table(frame, "estimate", "events", sensitive="group", weight="n")
    expected = pm.fairness_table(FRAME, "a", "y", sensitive="sex", weight="w")
    assert_same_numbers(*(t.drop("attribute", "model").sort("group", "metric") for t in (actual, expected)))


def test_no_two_groups_share_a_label():
    values = [None, "null", '"null"', "", "a", "a & a", "a &", "& a", '"', '" & "', '"a & a"', "overall"]
    frame = pl.DataFrame(list(itertools.product(values, values)), schema=["u", "v"], orient="row")
    frame = frame.with_columns(p=1.0, y=2.0)
    report = pm.regression_report(frame, "p", "y", subgroups=["u", ("u", "v")], metrics="mae")
    assert set(report.filter(attribute="u")["group"]) == set(values)
    assert report.filter(attribute="u & v")["group"].n_unique() == frame.height


@pytest.mark.parametrize(
    ("values", "dtype", "label"),
    [
        ([True, False], pl.Boolean, "false"),
        ([1, 2], pl.UInt8, "2"),
        ([0.5, 0.1], pl.Float32, "0.1"),
        ([0.5, -0.0], pl.Float64, "0.0"),
        ([date(2024, 1, 1), date(2024, 2, 1)], pl.Date, "2024-02-01"),
        ([datetime(2024, 1, 1), datetime(2024, 2, 1)], pl.Datetime, "2024-02-01 00:00:00.000000"),
        ([timedelta(1), timedelta(2)], pl.Duration("ms"), "2d"),
        (["z", "é"], pl.Categorical, "é"),
        (["z", "a"], pl.Enum(["z", "unused", "a"]), "a"),
    ],
)
def test_subgroups_and_references_of_any_dtype(values, dtype, label):
    groups = pl.Series([values[0], values[0], values[1], None], dtype=dtype)
    frame = pl.DataFrame({"g": groups, "h": "x", "p": [1.0, 1.0, 3.0, 7.0], "y": 0.0})
    reference = {"g": values[1], ("g", "h"): (values[1], "x")}
    table = pm.regression_report(
        frame, "p", "y", subgroups=["g", ("g", "h")], metrics="mae", reference=reference
    )
    assert table["reference"].to_list() == [None] + [label] * 3 + [f"{label} & x"] * 3
    assert sorted(table["difference"].drop_nulls()) == [-2, -2, 0, 0, 4, 4]
