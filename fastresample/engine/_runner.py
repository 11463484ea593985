"""How a call runs its jobs: seed, workers, progress, time limits and checkpoint."""

from __future__ import annotations

import math
import numbers
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sklearn

from fastresample._core._checks import check_flag
from fastresample._core._rng import resolve_seed
from fastresample._core._threads import BLAS_THREADS_KEPT
from fastresample._core._warnings import one_call
from fastresample.engine._limits import check_n_units
from fastresample.engine._resuming import Engines
from fastresample.scheduling._job import Job
from fastresample.scheduling._journal import Journal
from fastresample.scheduling._pools import count_workers
from fastresample.scheduling._scheduler import StopReason, run_job
from fastresample.storage._checkpoint import Checkpoint
from fastresample.storage._journal_store import JournalStore

_SETTINGS_THAT_CHANGE_FITS = ("assume_finite", "enable_metadata_routing", "transform_output")


@dataclass
class Runner:
    seed: int
    n_workers: int = 1
    progress: bool | None = False
    checkpoint: JournalStore | None = None
    deadline: float = math.inf
    fit_timeout: float | None = None
    n_jobs_run: int = 0

    def planned(self, n_fits: int | None) -> int | None:
        """The length to choose an engine by: open-ended if a checkpoint may extend the run."""
        return n_fits if self.checkpoint is None else None

    @property
    def resumes_version_1(self) -> bool:
        return self.checkpoint is not None and self.checkpoint.began_in_version_1

    @cached_property
    def engines(self) -> Engines | None:
        return None if self.checkpoint is None else Engines(self.checkpoint, self.fit_timeout)

    def match(self, parts: Callable[[], Mapping[str, Any]], subject: str = "call") -> None:
        """Refuse a checkpoint in which these parts of the call were different."""
        if isinstance(self.checkpoint, Checkpoint):
            config = sklearn.get_config()
            settings = {f"scikit-learn's {key}": config[key] for key in _SETTINGS_THAT_CHANGE_FITS}
            # The timeout decides which fits count as failed.
            self.checkpoint.match(subject, {**parts(), **settings, "fit_timeout": self.fit_timeout})

    def run(self, job: Job, is_journaled: bool = True) -> StopReason:
        """A call's jobs must come in the same order every time, since that names their journals."""
        check_n_units(job.n_units, job.unit)
        stream, self.n_jobs_run = f"pieces/call/{self.n_jobs_run}", self.n_jobs_run + 1
        journal = None
        if self.checkpoint and self.engines and is_journaled:
            journal = Journal(self.checkpoint, stream, self.engines.settle(job))
        return run_job(
            job,
            self.n_workers,
            self.progress,
            journal=journal,
            deadline=self.deadline,
            fit_timeout=self.fit_timeout,
        )


@contextmanager
def start_run(
    procedure: str,
    random_state: Any,
    n_jobs: Any,
    progress: Any,
    checkpoint: Any,
    fit_timeout: Any,
    max_time: Any = None,
) -> Iterator[Runner]:
    """However the run ends, what it finished is then in the checkpoint."""
    if progress is not None:
        check_flag("progress", progress)
    n_workers, seed = count_workers(n_jobs), resolve_seed(random_state)
    deadline = time.monotonic() + (_seconds("max_time", max_time) or math.inf)
    fit_timeout = _seconds("fit_timeout", fit_timeout)
    if checkpoint is not None and not isinstance(checkpoint, str | os.PathLike):
        raise TypeError(f"checkpoint={checkpoint!r} is not valid; give the path of a file.")
    with (
        BLAS_THREADS_KEPT,
        nullcontext() if checkpoint is None else closing(Checkpoint(checkpoint)) as opened,
    ):
        if opened is not None:
            opened.match("procedure", {"the procedure": procedure})
            seed = opened.seed if random_state is None and opened.seed is not None else seed
            opened.start(seed)
        with one_call():
            yield Runner(seed, n_workers, progress, opened, deadline, fit_timeout)


def _seconds(name: str, value: Any) -> float | None:
    if value is None or value == math.inf:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
        raise ValueError(f"{name}={value!r} is not valid; use a positive number of seconds.")
    return float(value)
