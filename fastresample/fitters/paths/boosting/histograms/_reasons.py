"""Why a split is handed to the estimator."""

REFUSED, ODD_COLUMN, OVERFLOW, CLOSE_STOP, CLOSE_QUANTILE, TIED_CATEGORIES = range(1, 7)
TOO_LARGE, OWN_SCORER, UNFORESEEN_DRAWS = range(7, 10)

REASONS = (
    "scikit-learn may refuse the training rows, for their targets, weights or categories",
    "a column has only gaps in the training rows, or gaps and a single category; drop it",
    "its gradients or predictions overflow; scale y, or lower learning_rate",
    "the loss improves by so nearly tol that rounding decides when to stop",
    "a leaf's quantile falls between two rows, and the rounding of their weights chooses one",
    "a cut parts two categories that score alike, whose order depends on the platform",
    "its histograms would take too much memory; lower max_leaf_nodes or max_bins",
    "early stopping by another scoring than 'loss' needs real fits",
    "a training set is so large that it stops early, unlike the data that the engine was chosen on",
)
"""By code, from 1."""


class Doubt(Exception):
    """Its argument is the code of the reason."""
