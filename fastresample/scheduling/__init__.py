"""Internal: cut a job into pieces, and see them through workers."""
