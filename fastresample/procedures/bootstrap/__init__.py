"""Internal: bootstrap validation."""
