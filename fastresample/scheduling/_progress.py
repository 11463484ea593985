"""The progress bar."""

import time
from typing import Any

from fastresample._core._jit import is_watched

_QUIET_SECONDS = 2.0


class Progress:
    """With `show` None, appears on a terminal or in a notebook once the run has lasted a while."""

    def __init__(self, show: bool | None, total: int | None, unit: str) -> None:
        self._total, self._unit, self._done = total, unit, 0
        self._bar: Any = None
        self._opens_at = float("inf")
        if show:
            self._open()
        elif show is None and is_watched():
            self._opens_at = time.monotonic() + _QUIET_SECONDS

    def advance(self, n_units: int, is_replay: bool = False) -> None:
        self._done += n_units
        if self._bar is not None and is_replay:  # It must not count towards the rate.
            self._bar.n = self._bar.last_print_n = self._bar.initial = self._done
        elif self._bar is not None:
            self._bar.update(n_units)
        elif time.monotonic() >= self._opens_at:
            self._open()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _open(self) -> None:
        from tqdm.auto import tqdm  # Slow to import, and most runs are over by now.

        is_long = (self._total or 0) >= 10_000
        self._bar = tqdm(total=self._total, initial=self._done, unit=self._unit, unit_scale=is_long)
