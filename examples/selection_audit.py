"""A selection audit of the kind that New York City's Local Law 144 asks for.

It gives selection rates and impact ratios by two attributes and by their intersection,
and counts the people whose category is unknown. The law asks for sex and race or
ethnicity; these data, all on men, have race and age. The table is a calculation and no
legal opinion.

The men and their risks of arrest are real data and a model of it. The programme, which
takes those with a risk under 30%, is imagined. No race is missing in the source, so
every twentieth is hidden here.
"""

import polars as pl
import polars_metrics as pm

import predictions

pl.Config(tbl_rows=-1, float_precision=3)
applicants = predictions.arrests().select(
    "age",
    race=pl.when(pl.int_range(pl.len()) % 20 != 0).then("race"),
    selected=pl.col("logistic") < 0.3,
)

# An impact ratio is a group's rate over the highest rate of its attribute.
# A group whose category is unknown is counted, but is never that reference.
table = pm.fairness_table(
    applicants,
    "selected",
    sensitive=["race", "age", ("race", "age")],
    reference="highest",
)
verdicts = pm.check(table, "ratio", (0.8, None), interval=False)
subgroups = table.filter(pl.col("attribute") != "overall")
rates = subgroups.join(
    verdicts["attribute", "group", "verdict"],
    on=["attribute", "group"],
    how="left",
    nulls_equal=True,
    maintain_order="left",
).select(
    "attribute",
    "group",
    applicants="n",
    selected=(pl.col("estimate") * pl.col("n")).round().cast(int),
    selection_rate="estimate",
    impact_ratio="ratio",
    four_fifths="verdict",
)
print("Selection rates, and their ratios to the highest rate of each attribute")
print(rates)

unknown = applicants["race"].null_count()
print(f"Race is unknown for {unknown} of {applicants.height} applicants.")
print("This table is a calculation and no legal opinion.")

pm.write_html(
    "selection.html",
    "An imagined programme takes the men whose predicted risk of arrest is under 30%.",
    "# Selection rates and impact ratios",
    table,
    "The impact ratio is a group's rate over the highest rate.",
    "# The four-fifths rule",
    verdicts,
    "This is a calculation and no legal opinion.",
    title="Selection audit",
)
