"""`format_report`, on the result of each function."""

from datetime import timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_metrics as pm

DASH = "\N{EN DASH}"
MODELS = ["new", "old"]


def format_report(table, digits=2):
    return pm.format_report(table, digits=digits).drop("ci_level", strict=False)


def patients(size=400):
    rng = np.random.default_rng(0)
    chance = rng.random(size)
    columns = {"fold": rng.integers(4, size=size), "sex": rng.choice(["F", "M"], size, p=[0.6, 0.4])}
    return pl.DataFrame(columns | {"y": rng.random(size) < chance, "new": chance, "old": rng.random(size)})


def report(**options):
    return pm.classification_report(patients(), MODELS, "y", **{"metrics": "auc", "ci": 0.95} | options)


def made_up(**columns):
    labels = {"attribute": "overall", "group": "overall", "model": "new", "metric": "auc"}
    return pl.DataFrame(labels | {"n": 10, "n_missing": 0, "estimate": 0.7} | columns)


def cell(row, name="estimate", prefix=""):
    return f"{row[name]:z.2f} ({row[prefix + 'lower']:z.2f} to {row[prefix + 'upper']:z.2f})"


def only(table, **where):
    (row,) = table.filter(**where).iter_rows(named=True)
    return row


def test_a_report():
    table = report(by="fold", subgroups="sex", metrics=["auc", "ppv"], threshold=[0.25, 0.5])
    wide = format_report(table.lazy())
    assert wide.columns == ["fold", "attribute", "group", "metric", "threshold", "n", "events", *MODELS]
    assert set(wide.dtypes) == {pl.String}
    for model in MODELS:
        rows = table.filter(model=model)
        assert wide[model].to_list() == [cell(row) for row in rows.iter_rows(named=True)]
        assert wide["n"].cast(pl.Int64).equals(rows["n"])
    assert wide.select("metric", "threshold").rows()[:3] == [("AUC", ""), ("PPV", "0.25"), ("PPV", "0.5")]


def test_columns_that_say_nothing_are_left_out():
    assert format_report(report()).columns == ["metric", "n", "events", *MODELS]
    assert "events" not in format_report(pm.fairness_table(patients(), "new", None, sensitive="sex"))


@pytest.mark.parametrize(
    ("numbers", "digits", "text"),
    [
        ((0.7, 0.666, 0.744), 2, "0.70 (0.67 to 0.74)"),
        ((1234.56, -0.2, 2e6), 0, "1235 (0 to 2000000)"),
        ((-0.00004, -0.5, 0.5), 4, "0.0000 (-0.5000 to 0.5000)"),
        ((1.0, None, None), 2, "1.00"),
        ((2.0, 1.0, None), 1, f"2.0 (1.0 to {DASH})"),
        ((None, None, None), 2, DASH),
        ((float("nan"), 0.1, 0.2), 2, DASH),
    ],
)
def test_cells(numbers, digits, text):
    table = made_up(**dict(zip(["estimate", "lower", "upper"], numbers, strict=True)))
    assert format_report(table, digits=digits)["new"].item() == text


def test_a_fairness_table():
    table = pm.fairness_table(patients(), "new", "y", sensitive="sex", metrics="fpr")
    wide = format_report(table)
    assert wide.columns[-4:] == ["reference", "new", "new difference", "new ratio"]
    men = only(table, group="M")
    assert wide[:, -4:].rows() == [
        (DASH, cell(only(table, group="overall")), DASH, DASH),
        ("F", cell(only(table, group="F")), "reference", "reference"),
        ("F", cell(men), cell(men, "difference", "difference_"), cell(men, "ratio", "ratio_")),
    ]


def test_the_columns_of_a_paired_test():
    delta = {
        "delta": 0.1,
        "delta_se": 0.02,
        "delta_lower": 0.06,
        "delta_upper": 0.14,
        "delta_p_value": 0.0009,
    }
    rows = [
        made_up(versus="old", **delta),
        made_up(model="old", versus=None, **dict.fromkeys(delta)),
        made_up(metric="ks", versus=None, **dict.fromkeys(delta)),
    ]
    assert format_report(pl.concat(rows, how="vertical_relaxed")).to_dict(as_series=False) == {
        "metric": ["AUC", "KS"],
        "n": ["10", "10"],
        "new": ["0.70", "0.70"],
        "new minus old": ["0.10 (0.06 to 0.14)", DASH],
        "new p-value": ["<0.001", DASH],
        "old": ["0.70", DASH],
    }


def test_a_report_with_classes_and_versus():
    kinds = patients().select((pl.col(*MODELS) * 3).cast(pl.Int64), y=pl.col("fold") % 3)
    table = pm.classification_report(kinds, MODELS, "y", classes=[0, 1, 2], versus="old", ci=0.95)
    wide = format_report(table)
    assert wide.columns == [
        "metric",
        "class_label",
        "n",
        "events",
        "new",
        "new minus old",
        "new p-value",
        "old",
    ]
    for label, title, kind in (("ppv", "PPV", "2"), ("f1_macro", "F1 (macro)", None)):
        row = only(table.filter(pl.col("class_label").eq_missing(kind)), model="new", metric=label)
        texts = only(wide, metric=title, class_label=kind or "")
        assert (texts["new"], texts["new minus old"]) == (cell(row), cell(row, "delta", "delta_"))


def test_a_summary():
    summary = pm.summarize(report(by="fold"), across="fold")
    texts = [f"{mean:.2f} (SD {sd:.2f})" for mean, sd in summary.select("mean", "sd").rows()]
    assert format_report(summary).rows() == [("AUC", "4", *texts)]


def test_compared_folds():
    compared = pm.compare_folds(report(by="fold", metrics="oe_ratio"), across="fold", versus="old", folds=4)
    row, wide = compared.row(0, named=True), format_report(compared)
    assert wide.columns == ["metric", "versus", "n_groups", "new", "new p-value"]
    assert wide.row(0) == (
        "O/E ratio",
        "old",
        "4",
        cell(row, "delta", "delta_"),
        f"{row['delta_p_value']:.3f}",
    )


def test_pooled_results():
    pooled = pm.pool(report(by="fold"), across="fold")
    row, wide = only(pooled, model="old"), format_report(pooled).row(0, named=True)
    assert (wide["n"], wide["n_groups"], wide["old"]) == ("400", "4", cell(row))
    assert (
        wide["old prediction interval"] == f"{row['prediction_lower']:.2f} to {row['prediction_upper']:.2f}"
    )
    assert wide["old between-group SD"] == f"{row['between_sd']:.2f} (logit scale)"
    imputed = pm.pool(report(by="fold"), across="fold", method="rubin")
    assert format_report(imputed).columns == ["metric", "n", "n_groups", *MODELS]


def test_a_bootstrap():
    def metrics(_):
        return pm.col("p").metrics.brier("y"), pl.col("p").mean().alias("my_mean")

    long = patients().unpivot(MODELS, index="y", variable_name="model", value_name="p")
    result = pm.bootstrap(long, metrics, replicates=20)
    texts = [cell(row) for row in result.iter_rows(named=True)]
    assert format_report(result).to_dict(as_series=False) == {
        "metric": ["Brier score", "my_mean"],
        "estimate": texts,
    }
    assert format_report(pm.bootstrap(long, metrics, by="model", replicates=5)).columns == [
        "metric",
        *MODELS,
    ]


def test_counts_on_which_the_models_differ():
    frame = patients().with_columns(pl.when(pl.col("fold") > 0).then("old"))
    wide = format_report(pm.regression_report(frame, MODELS, "y", metrics="mae", rows="each"))
    assert wide.columns == ["metric", "new n", "new n_missing", "new", "old n", "old n_missing", "old"]
    assert wide.select("new n", "old n").row(0) == ("400", str(frame["old"].count()))


def test_classes_times_and_titles():
    labels = ["f1", "f1_macro", "fbeta(beta=2)", "auc", "auc_at"]
    classes = made_up(metric=labels, class_label=["1.0", None, None, None, None])
    assert format_report(classes).select("metric", "class_label").rows() == [
        *(("F1", "1.0"), ("F1 (macro)", ""), ("F-beta (beta=2)", ""), ("auc", ""), ("auc_at", ""))
    ]
    assert format_report(made_up(at=[5.0, 0.5]))["at"].to_list() == ["5", "0.5"]
    assert format_report(made_up(at=[timedelta(days=30)]))["at"].item() == "30d"


def test_names_stay_text():
    names = ["*", "^a.*$", "{0}", "%s", "1.2345", "", "n", "metric", "<b>", "null", "(missing)"]
    table = made_up(attribute="g", group=[*names, None]).drop("model")
    for models in (names[:4], names[4:8], names[8:]):
        crossed = table.join(pl.DataFrame({"model": models, "k": range(len(models))}), how="cross")
        wide = format_report(crossed.with_columns(estimate="k").drop("k"), digits=0)
        assert wide.columns[2:] == [*(name + "_" * (name in models) for name in ("metric", "n")), *models]
        assert wide["group"].to_list() == [*names, "(missing)_"]
        assert wide.row(0)[4:] == tuple(map(str, range(len(models))))


@pytest.mark.parametrize("name", ["run", "*"])
def test_a_users_column_is_a_key(name):
    table = pl.concat(report().select(pl.lit(value).alias(name), pl.all()) for value in (1.234, 5.0))
    assert format_report(table)[name].to_list() == ["1.234", "5.0"]


@pytest.mark.parametrize("name", ["at", "class_label"])
def test_a_by_column_is_a_key(name):
    table = pm.classification_report(patients().rename({"fold": name}), MODELS, "y", by=name, metrics="auc")
    assert format_report(table)[name].to_list() == ["0", "1", "2", "3"]


def test_centres_stacked_on_their_pooled_result_or_their_summary():
    centres = report(by="fold")
    pooled, summary = pm.pool(centres, across="fold"), pm.summarize(centres, across="fold")
    for combined in (pooled, summary):
        wide = format_report(pl.concat([centres, combined], how="diagonal"))
        assert wide["old"].to_list() == [
            *format_report(centres)["old"],
            *format_report(combined)["old"],
        ]


def test_thresholds_lose_their_rounding_unless_it_tells_them_apart():
    assert format_report(made_up(threshold=[0.1 + 0.2, 1.0]))["threshold"].to_list() == ["0.3", "1"]
    twins = format_report(made_up(threshold=[0.1 + 0.2, 0.3]))
    assert twins["threshold"].to_list() == ["0.30000000000000004", "0.3"]


def test_an_unbounded_ratio_runs_to_infinity():
    compared = made_up(ratio=2.0, ratio_lower=0.5, ratio_upper=None)
    assert format_report(compared)["new ratio"].item() == "2.00 (0.50 to ∞)"
    assert format_report(made_up(lower=0.1, upper=np.inf))["new"].item() == "0.70 (0.10 to ∞)"


def test_a_null_group_is_named_as_the_reference():
    frame = patients().with_columns(pl.col("sex").replace("F", None))
    table = pm.fairness_table(frame, "new", "y", sensitive="sex", reference={"sex": None}, metrics="fpr")
    assert format_report(table)["group", "reference"].rows() == [
        *(("overall", DASH), ("M", "(missing)"), ("(missing)", "(missing)"))
    ]


def test_adjusted_p_values_and_the_slices_of_a_search():
    table = pm.fairness_table(patients(), "new", "y", sensitive="sex", metrics="fpr", reference="overall")
    tests = {"difference_p_value": [None, 0.0001, 0.2], "difference_p_adjusted": [None, 0.0002, 0.2345]}
    table = table.with_columns(pl.DataFrame(tests | {"where": [None, "sex = 'F'", "sex = 'M'"]}))
    wide = format_report(table)
    assert wide.columns[-2:] == ["new ratio", "new adjusted p-value"] and "where" not in wide
    assert wide["new adjusted p-value"].to_list() == [DASH, "<0.001", "0.234"]
    assert format_report(table.drop("difference_p_adjusted"))["new unadjusted p-value"][2] == "0.200"


@pytest.mark.parametrize(
    ("metric", "ratio"), [("calibration_intercept", DASH), ("mae", "2.00"), ("mine", "2.00")]
)
def test_a_metric_that_can_be_negative_has_no_ratio(metric, ratio):
    table = made_up(attribute="g", group=["a", "b"], metric=metric, difference=[0.0, 0.1], ratio=[1.0, 2.0])
    assert format_report(table)["new difference", "new ratio"].row(1) == ("0.10", ratio)


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.7, 0.6, 0.8), "0.700 (0.600 to 0.800)"),
        ((0.04712, 0.0442, 0.0503), "0.0471 (0.0442 to 0.0503)"),
        ((0.79351, 0.7931, 0.7939), "0.7935 (0.7931 to 0.7939)"),
        ((0.9996, None, None), "0.9996"),
        ((1.0, 0.72, 1.0), "1.000 (0.720 to 1.000)"),
        ((0.00021, -0.2, 0.2), "0.0002 (-0.200 to 0.200)"),
        ((1.034e-8, 9.41e-9, 1.12e-8), "1.03e-08 (9.4e-09 to 1.12e-08)"),
        ((0.0, 0.0, 1e-12), "0 (0 to 1.00e-12)"),
        ((1234.56, 1100.0, 1300.0), "1235 (1100 to 1300)"),
        ((9.5637e23, None, None), "9.564e+23"),
    ],
)
def test_an_estimate_gets_the_digits_that_it_needs(numbers, text):
    table = made_up(**dict(zip(["estimate", "lower", "upper"], numbers, strict=True)))
    assert pm.format_report(table)["new"].item() == text


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_is_printed_short_and_nearly_as_it_is(value):
    text = pm.format_report(made_up(metric="bias", estimate=value))["new"].item()
    assert len(text) < 16 and Decimal(text) == pytest.approx(Decimal(value), rel=Decimal("0.01"), abs=0)


def test_an_estimate_is_printed_alike_in_any_table():
    table = report(subgroups="fold", metrics=["auc", "brier"], versus="old")
    alone = table.filter(group="overall", model="new").drop("delta")
    assert pm.format_report(table)["new"][:2].equals(pm.format_report(alone)["new"])


def test_estimates_without_intervals_tell_the_models_apart_and_counts_are_whole():
    table = made_up(model=MODELS * 2, metric=["auc", "auc", "tp", "tp"], estimate=[0.7931, 0.7934, 12, 1])
    assert pm.format_report(table)[MODELS].rows() == [("0.7931", "0.7934"), ("12", "1")]


@pytest.mark.parametrize(
    ("ratio", "text"), [(0.796, "0.796"), (0.6 / 0.75, "0.80"), (0.80004, "0.80004"), (1.2496, "1.2496")]
)
def test_a_ratio_reads_as_four_fifths_only_if_it_is(ratio, text):
    assert pm.format_report(made_up(ratio=ratio))["new ratio"].item() == text


def test_automatic_digits_show_a_small_difference_and_a_small_spread():
    paired = made_up(versus="old", delta=0.002, delta_lower=0.001, delta_upper=0.003, delta_p_value=0.04)
    assert pm.format_report(paired).row(0)[2:] == ("0.700", "0.0020 (0.0010 to 0.0030)", "0.040")
    summary = pm.summarize(made_up(fold=[1, 2, 3], estimate=[0.6999, 0.7, 0.7001]), across="fold")
    assert pm.format_report(summary)["new"].item() == "0.7000 (SD 0.0001)"


def test_the_level_and_the_design_are_printed_for_each_model_if_they_differ():
    usual, other = report(cluster="fold"), report(ci=0.8)
    assert pm.format_report(usual)["ci_level", "design"].row(0) == ("95%", "clustered by fold")
    wide = pm.format_report(pl.concat([usual.filter(model="new"), other.filter(model="old")]))
    assert wide["new ci_level", "old ci_level", "old design"].row(0) == ("95%", "80%", DASH)


def test_each_p_value_names_its_comparison():
    table = report(subgroups="sex", versus="old", test="holm")
    wide, men = pm.format_report(table).filter(group="M"), only(table, group="M", model="new")
    headings = {
        "new p-value vs old": "delta_p_value",
        "new adjusted p-value vs old": "delta_p_adjusted",
        "new adjusted p-value vs reference": "difference_p_adjusted",
    }
    assert [name for name in wide.columns if name.startswith("new") and "p-value" in name] == list(headings)
    for heading, name in headings.items():
        assert wide[heading].item() == (f"{men[name]:.3f}" if men[name] >= 0.001 else "<0.001")


def test_beyond_four_models_they_are_rows():
    table = made_up(model=list("eeddccbbaa"), metric=["auc", "ppv"] * 5, estimate=np.arange(10) / 10)
    assert pm.format_report(table.head(8)).columns == ["metric", "n", *"edcb"]
    wide = pm.format_report(table, digits=1)
    assert wide.columns == ["metric", "model", "n", "estimate"]
    assert wide["model"].to_list() == list("edcba" * 2)
    assert wide["estimate"].to_list() == [f"0.{digit}" for digit in "0246813579"]


def test_any_value_may_be_dropped_and_a_float_added():
    table = report(subgroups="sex", versus="old", test="holm")
    for name in table.columns[table.columns.index("ci_level") :]:
        if name != "estimate":
            assert pm.format_report(table.drop(name)).height == 3
    assert set(pm.format_report(table.with_columns(cost=0.25))["old cost"]) == {"0.250"}


def test_an_empty_report():
    assert pm.format_report(report().clear()).height == 0


def test_bad_input():
    for digits in (-1, 1.5, 100, "all"):
        with pytest.raises(ValueError, match="`digits` must be an integer from 0"):
            pm.format_report(report(), digits=digits)
    with pytest.raises(ValueError, match="Expected a report"):
        pm.format_report(patients())
    with pytest.raises(ValueError, match="Several rows of the report have the same"):
        pm.format_report(report(by="fold").drop("fold"))
