"""Compare language models on a benchmark whose questions come in clusters.

The results are simulated, so the truth is known: `large` is better than `small`, and `tuned` is exactly as
good as `large`. Each model answers each question eight times. Ten questions share a source document, and a
model that understands a document tends to get all of them right.
"""

from itertools import combinations

import numpy as np
import polars as pl
from output import show

import polars_metrics as pm

SOURCES, PER_SOURCE, ATTEMPTS = 60, 10, 8
SKILL = {"small": 0.0, "large": 0.8, "tuned": 0.8}

rng = np.random.default_rng(0)
source = np.arange(SOURCES).repeat(PER_SOURCE)
ease = rng.normal(size=SOURCES)[source] + rng.normal(0, 1.5, len(source))
attempts = pl.DataFrame({"question": range(len(source)), "source": source}).join(
    pl.DataFrame({"attempt": range(ATTEMPTS)}), how="cross", maintain_order="left_right"
)
for model, skill in SKILL.items():
    logit = (skill + ease + rng.normal(0, 0.7, SOURCES)[source]).repeat(ATTEMPTS)
    attempts = attempts.with_columns(pl.Series(model, rng.logistic(size=len(logit)) < logit))
models = list(SKILL)

# One score for each question: the share of its attempts that are right.
questions = attempts.group_by("source", "question").agg(pl.col(models).mean())

score = pm.col("score").metrics
means = (
    questions.unpivot(models, index="source", variable_name="model", value_name="score")
    .group_by("model", maintain_order=True)
    .agg(
        score.mean(bounds=(0, 1), ci=0.95, cluster="source"),
        naive_se=score.mean(ci=0.95).struct.field("se"),
    )
    .unnest("mean")
)
show("Mean score, with 95% intervals by source", means)

pairs = pl.concat(
    questions.select(
        pl.lit(f"{second} - {first}").alias("pair"),
        pm.col(second).metrics.mean(versus=first, cluster="source"),
    ).unnest("mean_difference")
    for first, second in combinations(models, 2)
).with_columns(p_holm=pm.adjust_p("p_value"))
show("Paired differences", pairs)


def pass_at(k: int, right: pl.Expr) -> pl.Expr:
    """The chance that k of a question's attempts, drawn without replacement, hold a right one."""
    all_wrong = pl.lit(1.0)
    for drawn in range(k):
        all_wrong *= ((~right).sum().cast(pl.Int64) - drawn).clip(0) / (right.count() - drawn)
    return 1 - all_wrong


passes = (
    attempts.group_by("source", "question")
    .agg(pass_at(k, pl.col("large")).alias(f"pass@{k}") for k in (1, 2, 4))
    .unpivot(index=["source", "question"], variable_name="metric", value_name="score")
    .group_by("metric", maintain_order=True)
    .agg(score.mean(bounds=(0, 1), ci=0.95, cluster="source"))
    .unnest("mean")
)
show("pass@k of the large model", passes)
