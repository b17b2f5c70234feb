"""Validate two models of recurrence, in simulated patients who may die first."""

import polars as pl
import polars_metrics as pm

import cohorts

# Neither scikit-learn nor lifelines ships a data set with enough competing events.
patients = cohorts.simulated_elderly()
recurrence = pm.event_by("years", "status", at=5, cause=1)
result = pm.validate(
    patients, ["competing", "naive"], recurrence, task="classification", by="age"
)
result.write_html("competing.html")

by_age = result.tables["by"].filter(pl.col("metric").is_in(["auc", "oe_ratio"]))
print("Discrimination and mean calibration at five years, with 95% intervals")
print(pm.format_report(by_age))

result.charts["calibration"].save("competing_calibration.svg")
