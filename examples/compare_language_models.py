"""Compare language models on a benchmark whose questions come in clusters.

The results are simulated, so the truth is known: `large` is better than `small`, and
`tuned` is exactly as good as `large`. Each model answers each question eight times. Ten
questions share a source document, and a model that understands a document tends to get
all of them right.
"""

from itertools import combinations

import numpy as np
import polars as pl
import polars_metrics as pm

SOURCES, PER_SOURCE, ATTEMPTS = 60, 10, 8
SKILL = {"small": 0.0, "large": 0.8, "tuned": 0.8}
models = list(SKILL)

pl.Config(float_precision=3)
rng = np.random.default_rng(0)
question = np.arange(SOURCES * PER_SOURCE).repeat(ATTEMPTS)
source = question // PER_SOURCE
ease = rng.normal(size=SOURCES)[source]
ease += rng.normal(0, 1.5, SOURCES * PER_SOURCE)[question]
right = {}
for model, skill in SKILL.items():
    understanding = rng.normal(0, 0.7, SOURCES)[source]
    right[model] = rng.logistic(size=len(ease)) < skill + ease + understanding
attempts = pl.DataFrame({"source": source, "question": question, **right})

# One score for each question: the share of its attempts that are right.
questions = attempts.group_by("source", "question").agg(pl.col(models).mean())

means = pm.regression_report(
    questions,
    models,
    metrics={"score": pm.metric("mean", bounds=(0, 1))},
    cluster="source",
    ci=0.95,
).select("model", "n", "estimate", "se", "lower", "upper")
print("Mean score, with 95% intervals clustered by source")
print(means)

pairs = pl.concat(
    questions.select(
        pl.lit(f"{second} - {first}").alias("pair"),
        pl.col(second).metrics.mean(versus=first, cluster="source"),
    ).unnest("mean_difference")
    for first, second in combinations(models, 2)
).with_columns(p_holm=pm.adjust_p("p_value"))
print("Paired differences")
print(pairs)


def pass_at(k: int, right: pl.Expr) -> pl.Expr:
    """The chance that at least one of k attempts is right. Null with fewer than k."""
    tried, wrong = right.count().cast(pl.Int64), (~right).sum().cast(pl.Int64)
    all_wrong = pl.lit(1.0)
    for drawn in range(k):
        all_wrong *= (wrong - drawn).clip(0) / (tried - drawn)
    return pl.when(tried >= k).then(1 - all_wrong)


passes = attempts.group_by("source", "question").agg(
    pass_at(k, pl.col("large")).alias(f"pass@{k}") for k in (1, 2, 4)
)
pass_rates = pm.regression_report(
    passes,
    pl.selectors.starts_with("pass@"),
    metrics=pm.metric("mean", bounds=(0, 1)),
    cluster="source",
    ci=0.95,
).select(pl.col("model").alias("metric"), "estimate", "lower", "upper")
print("pass@k of the large model")
print(pass_rates)
