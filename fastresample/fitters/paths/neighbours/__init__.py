"""Internal: nearest neighbours."""
