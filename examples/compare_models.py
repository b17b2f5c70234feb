"""Compare two classifiers of breast masses, fold by fold and with a paired test."""

import polars as pl
import polars_metrics as pm

import predictions

pl.Config(tbl_rows=-1, float_precision=3)
tumours = predictions.tumours()
models = ["logistic", "forest"]

report = pm.classification_report(
    tumours,
    models,
    "malignant",
    by="fold",
    metrics=["auc", "brier", "sensitivity"],
    ci=0.95,
)
folds = report.pivot("metric", index=["model", "fold", "n"], values="estimate")
print("Each fold")
print(folds.sort("model", "fold"))

summary = pm.summarize(report, across="fold").sort("metric", "model")
print("Across the folds")
print(summary.select("metric", "model", "mean", "sd", "min", "max"))

differences = tumours.select(
    pl.col("logistic").metrics.auc("malignant", versus="forest"),
    pl.col("logistic").metrics.brier("malignant", versus="forest"),
)
print("Logistic minus forest, on all the rows, with 95% intervals")
print(differences.unpivot(variable_name="metric").unnest("value"))

pm.plot.roc(tumours, models, "malignant").save("roc.svg")
pm.plot.precision_recall(tumours, models, "malignant").save("precision_recall.svg")
pm.plot.confusion_matrix(tumours, models, "malignant").save("confusion_matrix.svg")
pm.plot.forest(report).save("folds.svg")
