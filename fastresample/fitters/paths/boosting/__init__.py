"""Internal: boosted trees."""
