"""Internal: gradient boosting on binned columns."""
