"""What `class_weight` gives each class, where no training set changes that."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from fastresample._core._truth import Truth
from fastresample._core._types import NO_FLOATS, Floats


def fixed_class_weights(params: Mapping[str, Any], truth: Truth) -> Floats:
    """Empty if they are to balance each training set. A regression has one class."""
    given, classes = params.get("class_weight"), truth.classes
    if given == "balanced":
        return NO_FLOATS
    if not given:
        return np.ones(max(1, classes.size))
    return np.asarray(compute_class_weight(given, classes=classes, y=classes), np.float64)
