"""Compare two rankers by query, with an interval for the difference of their mean NDCG.

Each query is one of scikit-learn's handwritten digits, and its 100 candidates are drawn
from the other images. A candidate is relevant if it shows the same digit. One ranker
uses the distance between pixels, and the other that between ten principal components.
"""

import numpy as np
import polars as pl
import polars_metrics  # noqa: F401  (registers .metrics)
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

pl.Config(float_precision=3)
rng = np.random.default_rng(0)
pixels, digit = load_digits(return_X_y=True)
queries, library = np.split(rng.permutation(len(digit)), [400])
components = PCA(10, svd_solver="full").fit(pixels[library]).transform(pixels)

query = queries.repeat(100)
candidate = np.concatenate([rng.choice(library, 100, replace=False) for _ in queries])
results = pl.DataFrame(
    {
        "query": query,
        "relevant": digit[query] == digit[candidate],
        "pixels": -np.linalg.norm(pixels[query] - pixels[candidate], axis=1),
        "components": -np.linalg.norm(
            components[query] - components[candidate], axis=1
        ),
    }
)

rankers = pl.col("pixels", "components")
per_query = results.group_by("query").agg(
    rankers.metrics.ndcg("relevant", k=10),
    rankers.metrics.precision_at_k("relevant", k=5),
    rankers.metrics.recall_at_k("relevant", k=10),
    rankers.metrics.average_precision_at_k("relevant"),
    rankers.metrics.reciprocal_rank("relevant"),
)

# The queries are the independent units, so the intervals are those of a mean over them.
means = (
    per_query.unpivot(index="query", variable_name="metric")
    .group_by("metric")
    .agg(pl.col("value").metrics.mean(bounds=(0, 1), ci=0.95))
    .unnest("mean")
    .sort("metric")
)
print("Means over the queries, with 95% intervals")
print(means)

gain = per_query.select(
    pl.col("pixels_ndcg").metrics.mean(versus="components_ndcg"),
    queries=pl.col("pixels_ndcg").metrics.count("components_ndcg"),
).unnest("mean_difference")
print("Mean NDCG at 10, pixels minus components, paired by query")
print(gain)
