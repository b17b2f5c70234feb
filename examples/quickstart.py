"""Score two models on each of three tasks, by model and fold, with one query a task."""

import polars as pl
import polars_metrics as pm

import predictions

# Plain ASCII tables, which any terminal or file can take.
pl.Config(
    tbl_formatting="ASCII_MARKDOWN",
    tbl_hide_dataframe_shape=True,
    tbl_hide_column_data_types=True,
    tbl_cell_numeric_alignment="RIGHT",
    tbl_width_chars=120,
    float_precision=3,
)
pred = pm.col("pred")


def by_model_and_fold(frame, models, *metrics):
    others = [name for name in frame.columns if name not in models]
    return (
        frame.lazy()
        .unpivot(models, index=others, variable_name="model", value_name="pred")
        .group_by("model", "fold")
        .agg(pred.metrics.count().alias("n"), *metrics)
        .sort("model", "fold")
        .collect()
    )


classification = by_model_and_fold(
    predictions.tumours(),
    ["logistic", "forest"],
    pred.metrics.auc("malignant"),
    pred.metrics.brier("malignant"),
    pred.metrics.sensitivity("malignant", threshold=0.3),
    pred.metrics.specificity("malignant", threshold=0.3),
    pred.metrics.f1("malignant", threshold=0.3),
)
print("\nClassification: is a breast mass malignant? (Wisconsin data, cut at 0.3)\n")
print(classification)

regression = by_model_and_fold(
    predictions.diabetes(),
    ["linear", "forest"],
    pred.metrics.r2("progression"),
    pred.metrics.mae("progression"),
    pred.metrics.rmse("progression"),
    pred.metrics.mape("progression"),
)
print("\nRegression: how far does diabetes progress in a year? (Efron et al.)\n")
print(regression)

survival = by_model_and_fold(
    predictions.recurrences(),
    ["full", "nodes"],
    pred.metrics.c_index("years", "recurred"),
    pred.metrics.uno_c("years", "recurred", tau=5),
    pred.metrics.auc_at("years", "recurred", at=5),
    pred.metrics.brier_at("years", "recurred", at=5, predicts="risk"),
)
print("\nSurvival: when does breast cancer recur? (GBSG2, Cox models, at 5 years)\n")
print(survival)
