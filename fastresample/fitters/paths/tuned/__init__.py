"""Estimators that choose their own penalty within each training set."""
