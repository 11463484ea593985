"""Internal: summaries whose memory does not grow with the number of splits."""
