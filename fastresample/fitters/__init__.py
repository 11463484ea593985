"""Internal: turn blocks of splits into predictions, by the estimator itself or a fast path."""
