"""Internal: gradient boosting on exact cuts."""
