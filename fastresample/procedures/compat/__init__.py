"""Internal: scikit-learn's functions, as far as a fast path can do them."""
