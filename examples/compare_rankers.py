"""Compare two rankers by query, with an interval for the difference of their mean NDCG.

Each query is one of scikit-learn's handwritten digits, and its 100 candidates are drawn from the other
images. A candidate is relevant if it shows the same digit. One ranker measures the distance between pixels,
and the other that between ten principal components.
"""

import numpy as np
import polars as pl
from output import show
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import polars_metrics as pm

QUERIES, CANDIDATES = 400, 100

rng = np.random.default_rng(0)
pixels, digit = load_digits(return_X_y=True)
queries, library = np.split(rng.permutation(len(digit)), [QUERIES])
query = queries.repeat(CANDIDATES)
candidate = np.concatenate([rng.choice(library, CANDIDATES, replace=False) for _ in queries])
spaces = {"pixels": pixels, "components": PCA(10, svd_solver="full").fit(pixels[library]).transform(pixels)}
results = pl.LazyFrame(
    {
        "query": query,
        "relevant": digit[query] == digit[candidate],
        **{name: -np.linalg.norm(space[query] - space[candidate], axis=1) for name, space in spaces.items()},
    }
)

# A query is a group.
rankers = pm.col("pixels", "components").metrics
per_query = results.group_by("query").agg(
    rankers.ndcg("relevant", k=10),
    rankers.precision_at_k("relevant", k=5),
    rankers.recall_at_k("relevant", k=10),
    rankers.reciprocal_rank("relevant"),
)

# The queries are the independent units, so the intervals are those of a mean over queries.
means = (
    per_query.unpivot(index="query", variable_name="metric")
    .group_by("metric")
    .agg(pm.col("value").metrics.mean(bounds=(0, 1), ci=0.95))
    .unnest("mean")
    .sort("metric")
)
gain = per_query.select(
    pm.col("pixels_ndcg").metrics.mean(versus="components_ndcg"),
    queries=pm.col("pixels_ndcg").metrics.count("components_ndcg"),
).unnest("mean_difference")

show("Means over the queries, with 95% intervals", means.collect())
show("Mean NDCG at 10, pixels less components, paired by query", gain.collect())
