"""Internal: models that follow from sums by class."""
