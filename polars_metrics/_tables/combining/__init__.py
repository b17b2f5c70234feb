"""Combine the finished numbers of a report: across subgroups, folds or centres."""
