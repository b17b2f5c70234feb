"""Validate two models of diabetes: discrimination, calibration and net benefit."""

import polars as pl
import polars_metrics as pm

import cohorts

pl.Config(tbl_rows=-1)
patients = cohorts.progressions()
result = pm.validate(
    patients,
    ["logistic", "bayes"],
    "progressed",
    task="classification",
    threshold=0.2,
    versus="bayes",
)
result.write_html("binary.html")

print("Performance, with 95% intervals")
print(
    pm.format_report(result.tables["performance"]).select("metric", "logistic", "bayes")
)

result.charts["calibration"].save("binary_calibration.svg")

result.charts["decision"].save("binary_decision.svg")
