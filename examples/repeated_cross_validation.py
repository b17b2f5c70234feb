"""Compare two classifiers of breast masses by repeated cross-validation.

One split gives one noisy answer, and leaves out the variation that comes from
refitting. Repeats include that variation. But they reuse the same 569 masses, so a
plain t-test over their folds would be far too confident.
"""

import polars as pl
import polars_metrics as pm

import predictions

repeats = predictions.repeated_tumours(repeats=6)
split = ["repeat", "fold"]

report = pm.classification_report(
    repeats,
    ["forest", "logistic"],
    "malignant",
    by=split,
    metrics=["auc", "brier", "sensitivity"],
)
print("Means over 6 repeats of 5 folds")
print(pm.format_report(pm.summarize(report, across=split), digits=3))

compared = pm.compare_folds(report, across=split, versus="forest", folds=5)
print("Logistic minus forest, with corrected 95% intervals")
print(pm.format_report(compared, digits=3))

# Choose the deciding metric beforehand: the best of several p-values is too small.
upper = compared.filter(pl.col("metric") == "brier")["delta_upper"].item()
verdict = "is better" if upper < 0 else "is not shown to be better"
print(f"By the Brier score, where lower is better, the logistic model {verdict}.")
