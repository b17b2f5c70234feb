"""Metrics of censored survival times."""
