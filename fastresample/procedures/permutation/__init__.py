"""Internal: the permutation test."""
