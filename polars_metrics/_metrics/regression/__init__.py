"""Metrics of numeric predictions and forecasts."""
