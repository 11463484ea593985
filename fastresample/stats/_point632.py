"""The .632 and .632+ estimates (Efron 1983; Efron and Tibshirani 1997), for losses."""

import math

_HELD_OUT = 0.632
"""The share of rows that a large bootstrap sample holds, rounded as in the papers."""
_APPARENT = 0.368


def point632(apparent: float, leave_one_out: float) -> float:
    return _APPARENT * apparent + _HELD_OUT * leave_one_out


def point632_plus(apparent: float, leave_one_out: float, no_information: float) -> float:
    """Shifts weight to the leave-one-out bootstrap as it nears the no-information loss."""
    if math.isnan(no_information):
        return math.nan
    plain, excess = point632(apparent, leave_one_out), min(leave_one_out, no_information) - apparent
    if not excess > 0:
        return plain
    overfitting = excess / (no_information - apparent)
    return plain + excess * _APPARENT * _HELD_OUT * overfitting / (1 - _APPARENT * overfitting)
