"""Validate two Cox models of breast cancer recurrence by five years, for everyone and in subgroups."""

import cohorts
import predictions
from cohorts import HORIZON
from output import chart_folder, save, show

import polars_metrics as pm

folder = chart_folder(__doc__)
women = cohorts.recurrences()
models = ["full", "nodes"]
follow_up = ("years", "recurred")
five_years = pm.event_by(*follow_up, at=HORIZON)

report = pm.survival_report(
    women,
    *follow_up,
    risk=models,
    incidence={model: {HORIZON: model} for model in models},
    tau=HORIZON,
    ci=0.95,
)
show("Discrimination, overall error and mean calibration, with 95% intervals", pm.format_report(report))

# With `event_by` as the outcome, every binary metric allows for censoring.
binary = pm.classification_report(
    women, models, five_years, threshold=0.5, metrics=["calibration_slope", "ici", "net_benefit"], ci=0.95
)
show("Calibration and net benefit at five years", pm.format_report(binary))

subgroups = pm.classification_report(
    women,
    "full",
    five_years,
    threshold=0.5,
    subgroups=["menopause", "therapy"],
    metrics=["auc", "oe_ratio", "sensitivity", "ppv"],
    ci=0.95,
)
show("The full model in subgroups, at five years", pm.format_report(subgroups))

plotted = (women, models, five_years)
yearly = {model: {year: f"{model}_{year}" for year in predictions.YEARS} for model in models}
calibration = pm.plot.calibration(*plotted, smooth=True, ci=0.95, distribution=True)
save(calibration, folder / "survival_calibration.png")
decision = pm.plot.decision(*plotted)
save(decision, folder / "survival_decision.png")
forest = pm.plot.forest(subgroups)
save(forest, folder / "survival_subgroups.png")
save(pm.plot.brier_over_time(women, *follow_up, incidence=yearly), folder / "brier_over_time.png")

pm.write_html(
    folder / "survival.html",
    "Two Cox models predict recurrence or death within five years of breast cancer.",
    "# Discrimination and overall error",
    report,
    "# Calibration and net benefit",
    binary,
    calibration,
    decision,
    "# The full model in subgroups",
    subgroups,
    forest,
    title="Validation of two survival models",
)
