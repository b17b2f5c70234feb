"""Compare two classifiers of breast masses by fold, in a paired test and a gate."""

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

summary = pm.summarize(report, across="fold")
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

# A log of predictions is often in long form: a row for each case and model.
log = tumours.with_row_index("case").unpivot(
    models, index=["case", "malignant"], variable_name="model", value_name="risk"
)
print("The log")
print(log.sort("case").head(4))


def verdicts(log: pl.DataFrame) -> pl.DataFrame:
    """Is the candidate, `logistic`, no worse than `forest`, but for a margin?"""
    cases = log.pivot("model", index=["case", "malignant"], values="risk")
    paired = pm.classification_report(
        cases,
        ["logistic", "forest"],
        "malignant",
        metrics=["auc", "brier"],
        versus="forest",
    )
    return pm.check(paired, "delta", {"auc": (-0.005, None), "brier": (None, 0.002)})


print("The gate")
print(verdicts(log).select("metric", "delta", "delta_lower", "delta_upper", "verdict"))
pm.plot.forest(verdicts(log)).save("gate.svg")


def test_the_candidate_may_ship() -> None:
    held_back = verdicts(log).filter(pl.col("verdict") != "pass")
    assert held_back.is_empty(), pm.format_report(held_back)
