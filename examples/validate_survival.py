"""Validate two Cox models of breast cancer at five years, and a forest's curves."""

import numpy as np
import pandas as pd
import polars as pl
import polars_metrics as pm
from lifelines import CoxPHFitter

import cohorts
import predictions

pl.Config(tbl_rows=-1)
women = cohorts.recurrences()
models = ["full", "nodes"]

five_years = pm.event_by("years", "recurred", at=5)
result = pm.validate(
    women, models, five_years, task="classification", subgroups=["menopause", "therapy"]
)
result.write_html("survival.html")

print("At five years, with 95% intervals")
print(pm.format_report(result.tables["performance"]))
print("Concordance over the first five years")
print(pm.format_report(result.tables["concordance"]))

result.charts["subgroups"].save("survival_subgroups.svg")

yearly = {model: {year: f"{model}_{year}" for year in range(1, 6)} for model in models}
brier = pm.plot.brier_over_time(women, "years", "recurred", incidence=yearly)
brier.save("brier_over_time.svg")

curves = pm.survival_report(
    predictions.recurrence_curves(),
    "years",
    "recurred",
    survival=["cox", "forest"],
    times=predictions.QUARTERS,
    tau=5,
    metrics=["antolini_c", "integrated_auc", "integrated_brier"],
    versus="cox",
    ci=0.95,
)
print("A forest against the full Cox model, on whole curves")
print(pm.format_report(curves))

# A Cox model of censoring: being censored is its event.
factors = women.select(
    "years",
    "full",
    treated=pl.col("therapy") == "yes",
    censored=~pl.col("recurred"),
)
factors = pd.DataFrame(factors.to_dict(as_series=False))
dropout = CoxPHFitter().fit(factors, "years", "censored")

relative = dropout.predict_partial_hazard(factors).to_numpy()
steps = dropout.baseline_cumulative_hazard_
baseline = np.append(0, steps)
before_own = baseline[steps.index.searchsorted(factors["years"], side="left")]
by_horizon = baseline[steps.index.searchsorted(5, side="right")]
women = women.with_columns(
    g_own=np.exp(-relative * before_own),
    g_at=np.exp(-relative * by_horizon),
)

chances = pm.uncensored(own="g_own", at="g_at")
adjusted = pm.classification_report(
    women,
    models,
    pm.event_by("years", "recurred", at=5, censoring=chances),
    metrics=["auc", "oe_ratio", "calibration_slope"],
    ci=0.95,
)
print("At five years, with a Cox model of censoring")
print(pm.format_report(adjusted))
