"""Statistical methods on plain numbers."""
