"""The Tweedie family's losses, with the constants that scikit-learn leaves in them."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, helper
from fastresample._core._simd import exponential, folded_sum, splat, splat_line

CLIPPED = 1e130
"""Just below the largest result of `exponential`."""


class Family(NamedTuple):
    power: float
    is_logged: bool
    """Else the link is the identity, and the power must be 0."""


@helper
def lowest_target(power: float) -> float:
    return -np.inf if power <= 0 else 0.0 if power < 2 else 5e-324


@helper
def linked(mean: float, is_logged: bool) -> float:
    return float(np.log(mean)) if is_logged else mean


@borrowing
def half_deviance(family: Family, scores: Any, targets: Any) -> tuple[Any, Any, Any, Any]:
    """By row, the loss and its two derivatives; and by lane, the sum of the exponentials."""
    power, one = family.power, splat_line(1.0)
    if not family.is_logged:
        errors = scores - targets
        return splat_line(0.5) * errors * errors, errors, one, splat(0.0)
    up, down = splat_line(2 - power), splat_line(1 - power)
    first = exponential((down if power == 2 else up) * scores)
    if power == 1:
        return first - targets * scores, first - targets, first, folded_sum(first)
    if power == 2:
        ratios = targets * first
        return scores + ratios, one - ratios, ratios, folded_sum(first)
    second = exponential(down * scores)
    pulled = targets * second
    if power == 0:
        losses = splat_line(0.5) * (second - targets) * (second - targets)
    else:
        losses = first * splat_line(1 / (2 - power)) - pulled * splat_line(1 / (1 - power))
    return losses, first - pulled, up * first - down * pulled, folded_sum(first + second)
