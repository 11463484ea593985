"""Internal: run blocks of splits through fitters and metrics, and reduce the results."""
