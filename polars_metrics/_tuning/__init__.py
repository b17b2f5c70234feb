"""Metrics for tuning loops: as functions of arrays, and as scorers of estimators."""
