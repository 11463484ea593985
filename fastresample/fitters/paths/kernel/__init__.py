"""Internal: support vector machines and kernel ridge regression."""
