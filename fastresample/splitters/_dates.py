"""What a pandas index says about the order of the rows."""

from typing import Any

from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning

_DATES = ("date", "datetime", "datetime64", "period")


def warn_of_unsorted_dates(cv: Any, X: Any, y: Any) -> None:
    """Of several levels of dates in an index, one in order is enough."""
    if getattr(cv, "times", None) is not None:
        return
    for name, data in (("X", X), ("y", y)):
        if hasattr(data, "iloc"):
            levels = map(data.index.get_level_values, range(data.index.nlevels))
            dates = [level for level in levels if level.inferred_type in _DATES]
            if dates and not any(level.is_monotonic_increasing for level in dates):
                warn(
                    f"The dates in the index of {name} are not ascending, but {type(cv).__name__} "
                    "takes the rows by position, so it trains on the future; sort X and y by date, "
                    "or use RollingOrigin(times=).",
                    ResamplingWarning,
                )
                return
