"""Internal: which interval or test serves which design and metric, and their results."""
