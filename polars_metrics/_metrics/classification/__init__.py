"""Metrics of predicted labels, scores and probabilities."""
