"""Internal: scores of predictions that are given."""
