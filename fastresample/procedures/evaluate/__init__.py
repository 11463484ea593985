"""Internal: resampled performance of models."""
