"""Internal: logistic regression."""
