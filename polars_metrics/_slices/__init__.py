"""The search for the slices of the data in which a model is worst."""
