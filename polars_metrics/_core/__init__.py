"""Binding, totals, sample sizes and declarations: what every other layer is written in."""
