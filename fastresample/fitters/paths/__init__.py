"""Internal: the fast paths, a folder for each family, and what they share."""
