"""Internal: several models on several data sets."""
