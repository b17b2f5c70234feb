"""Audit a model of arrest after release from prison, and write the findings to a page.

The 432 men left Maryland's prisons in the 1970s. The outcome is arrest, which reflects
policing as well as conduct, and the groups are small. This shows the method, and is no
finding about anyone.
"""

import polars as pl
import polars_metrics as pm

import predictions

pl.Config(tbl_rows=-1, float_precision=3)
men = predictions.arrests()

audit = pm.fairness_table(
    men,
    "logistic",
    "arrested",
    sensitive=["race", "age", ("race", "age")],
    threshold=0.3,
    metrics=["fpr", "fnr"],
    min_n=20,
    test="holm",
)
false_positives = audit.filter(metric="fpr").select(
    "attribute",
    "group",
    "n",
    "estimate",
    "difference",
    lower="difference_lower",
    upper="difference_upper",
    adjusted_p="difference_p_adjusted",
)
print("False positive rates, and their differences from the largest group")
print(false_positives)

gaps = pm.plot.forest(audit, show="difference")
gaps.save("gaps.svg")

tolerance = pm.check(audit, "difference", {"fpr": (-0.1, 0.1)})
print("Are the false positive rates within 10 points of the largest group's?")
print(tolerance["group", "difference_lower", "difference_upper", "verdict"])

false_negatives = audit.filter(metric="fnr", attribute="race & age").select(
    "group",
    "n",
    "events",
    "estimate",
    "lower",
    "upper",
    p="difference_p_value",
    adjusted_p="difference_p_adjusted",
)
print("False negative rates of the intersections")
print(false_negatives)

calibration = pm.classification_report(
    men, "logistic", "arrested", subgroups=["race", "age"], metrics="oe_ratio", ci=0.95
)
base_rates = calibration.select(
    "attribute",
    "group",
    "n",
    base_rate=pl.col("events") / pl.col("n"),
    oe_ratio="estimate",
    lower="lower",
    upper="upper",
)
print("Base rates, and observed over expected arrests")
print(base_rates)

curves = pm.plot.calibration(men, "logistic", "arrested", bins=5, by="race")
curves.save("calibration.svg")

slices = pm.find_slices(
    men,
    "logistic",
    "arrested",
    features=["race", "age", "convictions", "worked", "married", "parole"],
    metric=pm.metric("fpr", threshold=0.3),
    min_n=25,
)
print("Slices with many false positives, measured on the held-out half")
print(slices["where", "n", "estimate", "lower", "upper", "difference_p_adjusted"])

by_work = pl.concat(
    pm.fairness_table(
        men,
        "logistic",
        "arrested",
        sensitive="worked",
        threshold=0.3,
        metrics="fpr",
        adjust_for=strata,
    ).filter(group="false")
    for strata in (None, "age")
)
print("False positive rate without work experience, minus that with it")
print(by_work["design", "difference", "difference_lower", "difference_upper"])

pm.write_html(
    "audit.html",
    "The model flags a man whose risk of arrest within a year is 30% or more.",
    "# Error rates by race and age",
    "Groups of fewer than 20 men are counted, but their rates are not shown.",
    audit,
    gaps,
    "# Observed over expected arrests",
    calibration,
    curves,
    "# Where else false positives are common",
    slices,
    "A gap that is not significant is no evidence of fairness: most groups are small.",
    title="Audit of a model of arrest",
)
