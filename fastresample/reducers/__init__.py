"""Internal: summaries whose memory does not grow with the number of splits.

Each has ``update``, ``merge`` and ``value``, and consists of plain arrays.
"""
