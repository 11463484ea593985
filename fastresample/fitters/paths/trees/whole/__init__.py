"""Internal: trees grown node for node as scikit-learn grows them, with its draws."""
