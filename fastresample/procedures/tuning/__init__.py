"""Internal: searches, nested searches, and curves of scores."""
