"""Internal: Monte Carlo studies over simulated data sets."""
