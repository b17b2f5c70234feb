"""Build a report from the rows of a frame, and compare its subgroups."""
