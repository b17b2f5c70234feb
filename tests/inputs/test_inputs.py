"""Names and dtypes."""

from datetime import timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import samples
from checklist import CASES, PLAIN, Case, agree, case

import polars_metrics as pm

INTEGERS = [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]


def value(frame, metric):
    return frame.select(metric).to_series().to_list()[0]


def assert_as_defined(each, frame, typed, weight=None):
    """The metric of `typed`, the same numbers in other dtypes, equals the twin's of `frame`."""
    result = typed.select(each.expr(weight))
    assert result.schema == {each.name: each.dtype(weight is not None)}
    assert agree(result.to_series().to_list()[0], each.expected(frame, weight)[0]), each


@pytest.mark.parametrize("each", PLAIN, ids=str)
def test_several_models_give_one_output_each(each):
    frame, column = samples.clean(), each.columns[0]
    models = frame.with_columns(a=column, b=pl.col(column).reverse())
    result = models.group_by("g").agg(each.expr(receiver=pl.col("a", "b"))).drop("g").row(0, named=True)
    expected = {
        f"{model}_{each.name}": each.expected(models.with_columns(pl.col(model).alias(column)))[0]
        for model in "ab"
    }
    assert agree(result, expected)


@pytest.mark.parametrize(
    ("receiver", "names"),
    [
        (pl.col("a"), ["auc"]),
        (pl.col("a").alias("model"), ["auc"]),
        (pl.col("a") + pl.col("b"), ["auc"]),
        (pl.mean_horizontal(cs.float()), ["auc"]),
        (pl.col("b", "a"), ["b_auc", "a_auc"]),
        (pl.col("^[ab]$"), ["a_auc", "b_auc"]),
        (pl.exclude("y"), ["a_auc", "b_auc"]),
        (cs.float(), ["a_auc", "b_auc"]),
        (cs.float() * 2, ["a_auc", "b_auc"]),
        (1 - pl.col("a", "b"), ["a_auc", "b_auc"]),
        (cs.starts_with("a"), ["a_auc"]),
        (cs.starts_with("z"), []),
    ],
    ids=str,
)
def test_output_names(receiver, names):
    frame = pl.DataFrame({"a": [0.1, 0.9], "b": [0.6, 0.4], "y": [0, 1]})
    assert frame.select(pm.Metrics(receiver).auc("y")).columns == names


def test_versus_is_the_only_option_in_a_name():
    models = pl.col("p", "interior").metrics
    result = samples.clean().select(
        models.auc("y", versus="q"),
        models.f1("y", threshold=0.2),
        models.f1("y", threshold=0.3).name.suffix("_high"),
        pl.col("p").metrics.brier("y", ci=0.9).alias("mine"),
    )
    names = [f"{model}_{name}" for name in ("auc_difference", "f1", "f1_high") for model in ("p", "interior")]
    assert result.columns == [*names, "mine"]


def test_a_selector_gathered_into_one_list_is_one_model():
    frame = pl.DataFrame({"a": [0.75, 0.5], "b": [0.25, 0.5], "y": ["a", "b"]})
    for gather in (pl.concat_arr, pl.concat_list):
        result = frame.select(gather(cs.float()).metrics.brier("y", classes=["a", "b"]))
        assert result.row(0, named=True) == {"brier": 0.3125}


FAMILIES = [
    case("count", "p y"),
    case("f1", "points y", threshold=50),
    case("auc", "points y"),
    case("mse", "points visits"),
    case("c_index", "points time event"),
    case("brier_at", "p time code", at=3, cause=2, predicts="risk"),
    case("equalized_odds", "label y sex"),
    case("mcc", "label code", multiclass=True),
]


@pytest.mark.parametrize(
    "each", [*FAMILIES, case("uno_c", "p time event", censoring=samples.TRAINING)], ids=str
)
def test_column_names_are_not_patterns(each):
    weight = "w" if each.takes_weight else None
    names = dict(zip([*each.columns[1:], "w"], ["^a$", "*", "{0} {}", "^.*$"], strict=False))
    names[each.columns[0]] = "{p}"
    options = {k: v.rename(names) if k == "censoring" else v for k, v in each.options.items()}
    renamed = Case(each.method, tuple(names[name] for name in each.columns), options)
    frame = samples.clean().rename(names).with_columns(a=0)
    assert agree(value(frame, renamed.expr(names.get(weight))), each.expected(samples.clean(), weight)[0])


@pytest.mark.parametrize("name", ["^a$", "*", "{}"])
def test_a_model_named_like_a_pattern(name):
    frame = pl.DataFrame({name: [0.1, 0.9], "a": [0.6, 0.4], "y": [0, 1]})
    assert frame.select(pm.Metrics(name).auc("y")).row(0, named=True) == {"auc": 1}
    assert frame.select(pm.Metrics(cs.float()).auc("y")).row(0, named=True) == {f"{name}_auc": 1, "a_auc": 0}


@pytest.mark.parametrize("each", FAMILIES[1:], ids=str)
def test_arguments_may_be_expressions(each):
    frame = samples.clean().with_columns(pl.col("copies").cum_sum())
    doubled = [pl.coalesce(name, name).alias("same") for name in each.columns]
    metric = getattr(pm.Metrics(doubled[0]), each.method)(
        *doubled[1:], weight=pl.col("copies") * 2, **each.options
    )
    assert agree(value(frame, metric), each.expected(frame, "copies")[0])


@pytest.mark.parametrize("each", FAMILIES[1:], ids=str)
def test_a_constant_weight_may_be_a_literal(each):
    assert agree(value(samples.clean(), each.expr(pl.lit(2))), each.expected(samples.clean())[0])


def test_a_constant_prediction_may_be_a_literal():
    frame = pl.DataFrame({"g": [0, 0, 0, 0], "y": [0, 0, 0, 1]})
    baseline = pl.lit(0.25).metrics
    metrics = baseline.brier("y"), baseline.auc("y"), baseline.count("y"), baseline.oe_ratio("y")
    assert frame.select(metrics).row(0) == (0.1875, 0.5, 4, 1)
    assert frame.group_by("g").agg(metrics).drop("g").row(0) == (0.1875, 0.5, 4, 1)


@pytest.mark.parametrize("dtype", [*INTEGERS, pl.Float16, pl.Float32, pl.Decimal(10, 2)], ids=str)
def test_any_numeric_dtype_is_a_number(dtype):
    frame = samples.clean().with_columns(
        pl.col("points").abs(), pl.col("time").floor(), copies=100 + pl.col("y")
    )
    typed = frame.cast(dict.fromkeys(["points", "y", "visits", "time", "event", "code", "copies"], dtype))
    for each in FAMILIES[1:-2]:
        assert_as_defined(each, frame, typed, "copies" if INTEGERS.count(dtype) % 2 else None)
    assert_as_defined(case("c_index", "points time event", predicts="survival"), frame, typed, "copies")


def test_decimal_probabilities():
    frame = samples.clean()
    typed = frame.cast({"p": pl.Decimal(6, 3), "w": pl.Decimal(6, 3)})
    for each in (
        case("log_loss", "p y"),
        case("confusion_matrix", "p y", threshold=0.35),
        case("roc_curve", "p y"),
        case("calibration_curve", "p y", strategy="uniform", bins=20),
    ):
        assert_as_defined(each, frame, typed, "w")


def test_booleans_are_zero_and_one():
    frame = samples.clean()
    typed = frame.cast(dict.fromkeys(["label", "y", "event"], pl.Boolean))
    for method in ("auc", "brier", "mae", "r2", "mcc", "roc_curve"):
        assert_as_defined(case(method, "label y"), frame, typed)
    assert_as_defined(case("c_index", "label time event", predicts="survival"), frame, typed, "y")
    assert_as_defined(case("ppv", "label y", positive=False), frame, typed)


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [(pl.String, pl.Categorical), (pl.Categorical, pl.Categorical), ("enum", pl.String), ("enum", "enum")],
    ids=str,
)
def test_text_labels_of_any_dtype(truth, predicted):
    labels = ["unused", "well", "ill", "doe", *samples.CLASSES]
    truth = pl.Enum(labels) if truth == "enum" else truth
    predicted = pl.Enum(labels[::-1]) if predicted == "enum" else predicted
    frame = samples.clean()
    typed = frame.cast({"word": truth, "kind": truth, "said_word": predicted, "said_kind": predicted})
    assert_as_defined(case("confusion_matrix", "said_word word", positive="ill"), frame, typed)
    assert_as_defined(case("f1", "said_kind kind", average="macro"), frame, typed)
    assert_as_defined(case("log_loss", "shares kind", classes=samples.CLASSES), frame, typed)


@pytest.mark.parametrize(("negative", "positive"), [(-1, 1), (2, 1), (0.5, 1.5), (2**60, 2**60 + 1)])
def test_any_two_labels_with_positive(negative, positive):
    frame = pl.DataFrame({"y": [positive, negative, negative], "p": [0.9, 0.6, 0.1]})
    result = value(frame, pl.col("p").metrics.confusion_matrix("y", positive=positive))
    assert result == {"tp": 1, "fp": 1, "fn": 0, "tn": 1}


def test_each_group_may_have_its_own_other_label():
    frame = pl.DataFrame({"g": [0, 0, 1, 1], "y": ["yes", "no", "yes", "nein"], "p": [0.9, 0.1, 0.2, 0.8]})
    result = frame.group_by("g").agg(pl.col("p").metrics.auc("y", positive="yes"))
    assert dict(result.rows()) == {0: 1, 1: 0}


def in_days(number):
    return [in_days(item) for item in number] if isinstance(number, list) else timedelta(days=number)


def with_durations(frame, unit):
    milliseconds = (pl.col("time", "entry", "exit") * 86_400_000).cast(pl.Int64).cast(pl.Duration("ms"))
    return frame.with_columns(milliseconds.cast(pl.Duration(unit)))


TIMED = [each for each in CASES if {"at", "tau", "times"} & set(each.options) and not each.has_interval]


@pytest.mark.parametrize("each", TIMED, ids=str)
def test_durations(each):
    units = ["ms", "us", "ns", "ms"][each.turn % 3 :]
    changes = {key: in_days(each.options[key]) for key in ("at", "tau", "times") if key in each.options}
    if "censoring" in each.options:
        changes["censoring"] = with_durations(samples.TRAINING, units[1])
    result = value(with_durations(samples.clean(), units[0]), each.expr(**changes))
    assert agree(result, each.expected(samples.clean())[0])


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_in_every_unit(unit):
    frame = pl.DataFrame({"t": in_days([1, 2, 3650]), "e": [1, 1, 0]}, {"t": pl.Duration(unit), "e": pl.Int8})
    curve = pl.col("t").metrics.kaplan_meier
    assert [point["time"] for point in value(frame, curve("e"))] == in_days([1, 2, 3650])
    assert value(frame, curve("e", at=timedelta(2))) == pytest.approx(1 / 3)
    assert value(frame, curve("e", at=timedelta(2, microseconds=-1))) == pytest.approx(2 / 3)
    assert value(frame, pl.col("t").metrics.c_index("t", "e", predicts="survival")) == 1


@pytest.mark.parametrize(
    "each", [*FAMILIES[:-1], *(c for c in PLAIN if c.method in ("ece", "integrated_brier"))], ids=str
)
def test_a_column_of_null_dtype_leaves_every_row_out(each):
    nothing = each.expected(samples.few())[2]
    for name in {*each.columns, *["w"] * each.takes_weight} - {"sex"}:
        frame = samples.clean().with_columns(pl.lit(None).alias(name))
        assert value(frame, each.expr("w" if name == "w" else None)) == nothing, name


@pytest.mark.parametrize("dtype", [pl.Array(pl.Float64, 3), pl.List(pl.Decimal(6, 3))], ids=str)
def test_lists_and_arrays(dtype):
    frame = samples.few().filter(g=0)
    for each in (
        case("auc", "ps kind", classes=samples.CLASSES, average="hand_till"),
        case("integrated_brier", "ps time event", times=samples.TIMES, predicts="risk"),
    ):
        assert_as_defined(each, frame, frame.cast({"ps": dtype}))


@pytest.mark.parametrize(
    "scores",
    [
        pl.Series([2**53, 2**53 + 1, 2**53 + 2, 2**53 + 3]),
        pl.Series([-(2**63), -(2**63) + 1, 2**63 - 2, 2**63 - 1]),
        pl.Series([0, 2**64 - 3, 2**64 - 2, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([Decimal(f"1.{k:025}") for k in range(4)]),
        pl.Series([-float("inf"), -1e308, 1e308, float("inf")]),
        pl.Series([0.0, 5e-324, 1e-300, 1e-17]),
    ],
    ids=lambda scores: str(scores[0]),
)
def test_scores_tie_only_when_equal(scores):
    frame = pl.DataFrame({"x": scores, "y": [0, 1, 0, 1], "t": [3, 2, 1, 0], "e": 1})
    x = pl.col("x").metrics
    metrics = [
        x.auc("y"),
        x.ks("y"),
        x.average_precision("y"),
        x.c_index("t", "e"),
        x.uno_c("t", "e", predicts="survival"),
        x.auc_at("t", "e", at=0, predicts="survival"),
    ]
    assert agree(list(frame.select(metrics).row(0)), [0.75, 0.5, 5 / 6, 1, 0, 0])


def test_an_integer_threshold_is_exact():
    frame = pl.DataFrame({"x": [2**53, 2**53 + 1], "y": [0, 1]})
    assert value(frame, pl.col("x").metrics.accuracy("y", threshold=2**53 + 1)) == 1


@pytest.mark.parametrize(("threshold", "rate"), [(-1, 1), (300, 0), (254.5, 0.5), (float("inf"), 0)])
def test_a_threshold_beyond_the_dtype(threshold, rate):
    frame = pl.DataFrame({"x": [0, 255], "y": [0, 1]}).cast(pl.UInt8)
    assert value(frame, pl.col("x").metrics.selection_rate("y", threshold=threshold)) == rate


def test_negative_zero_is_zero():
    frame = pl.DataFrame({"x": [0.0, -0.0, -0.0, 0.0], "y": [1, 0, 1, 0], "t": [0.0, -0.0, 1, 1], "g": 0})
    frame = frame.with_columns(w=pl.Series([1.0, 1.0, 1.0, -0.0]))
    for each in (
        case("auc", "x y"),
        case("roc_curve", "x y"),
        case("concordance_counts", "x t y"),
        case("calibration_curve", "x y"),
        case("kaplan_meier", "t y"),
    ):
        assert_as_defined(each, frame, frame)
        assert_as_defined(each, frame, frame, "w")


def test_float32_meets_options_in_its_own_precision():
    frame = pl.DataFrame({"p": [0.7, 0.1, 0.3], "t": [0.1, 0.7, 0.9], "y": [1, 1, 0], "g": 0})
    narrow = frame.cast({"p": pl.Float32, "t": pl.Float32})
    for each in (
        case("sensitivity", "p y", threshold=0.7),
        case("kaplan_meier", "t y", at=0.1),
        case("concordance_counts", "p t y", tau=0.1),
        case("auc_at", "p t y", at=0.1),
        case("net_benefit_at", "p t y", at=0.1, threshold=0.7, predicts="risk"),
    ):
        assert_as_defined(each, frame, narrow)


@pytest.mark.parametrize("bins", [10, 25, 100])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_uniform_bins_are_closed_on_the_right(bins, dtype):
    frame = pl.DataFrame({"p": [k / (2 * bins) for k in range(2 * bins + 1)], "y": 1}).cast({"p": dtype})
    curve = value(frame, pl.col("p").metrics.calibration_curve("y", bins=bins, strategy="uniform"))
    assert [point["n"] for point in curve] == [3] + [2] * (bins - 1)


def test_counts_do_not_overflow(engine):
    n = 140_000
    frame = pl.select(x=pl.int_range(2 * n, dtype=pl.Int32)).with_columns(y=pl.col("x") % 2 == 1)
    x = pl.col("x").metrics
    result = frame.lazy().select(
        x.auc("y"), x.mcc("y", threshold=n + 1), pl.col("y").metrics.cohen_kappa("y")
    )
    assert agree(list(result.collect(engine=engine).row(0)), [(n + 1) / (2 * n), (n * n - 1) ** -0.5, 1])


@pytest.mark.parametrize("weight", [None, "w"])
def test_r2_keeps_its_digits_far_from_zero(weight, engine):
    frame = samples.clean().with_columns(w=pl.col("q") + 0.1, p=pl.col("visits") + pl.col("points") // 4)
    shifted = frame.with_columns(pl.col("p", "visits") + 10**7)
    for each in (case("r2", "p visits"), case("explained_variance", "p visits")):
        result = shifted.lazy().group_by("g").agg(each.expr(weight)).collect(engine=engine)
        assert agree(result[each.name].item(), each.expected(frame, weight)[0])


@pytest.mark.parametrize("unit", ["D", "us", "ns"])
def test_a_numpy_duration_is_a_duration_in_any_unit(unit):
    frame = pl.DataFrame({"time": [1, 2, 3, 4], "event": [1, 1, 0, 1]})
    metric = pl.col("time").metrics.kaplan_meier("event", at=np.timedelta64(2, "D").astype(f"m8[{unit}]"))
    assert frame.with_columns(time=pl.duration(days="time")).select(metric).item() == pytest.approx(0.5)
    with pytest.raises((TypeError, pl.exceptions.PolarsError), match="`at`"):
        frame.select(metric)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_relative_error_that_overflows_is_not_taken_for_zero(weight):
    frame = pl.DataFrame({"p": [1e308, 1.0], "y": [-1e308, 1.0], "w": [1.0, 2.0]})
    assert frame.select(pl.col("p").metrics.smape("y", weight=weight).is_nan()).item()
