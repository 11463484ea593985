"""Internal: checked data, printing, and what all kernels share."""
