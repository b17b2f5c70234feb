"""The columns of a result, and what is computed from results: summaries, fold comparisons and pooling."""
