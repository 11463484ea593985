"""Internal: intervals that make their own fits."""
