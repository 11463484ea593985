"""Run a job on joblib. No other module imports it.

joblib has no back-pressure: it dispatches all that it is given, however slowly the
results are taken. So work goes out in waves of bounded size.
"""

import numbers
from collections.abc import Sized
from contextlib import ExitStack, closing
from typing import Any

import joblib

from fastresample._threads import ONE_BLAS_THREAD
from fastresample._warnings import WarningLog, collect_warnings
from fastresample.engine._job import Job, aligned_stop
from fastresample.engine._progress import Progress
from fastresample.engine._worker import Report, Worker

_PIECE_SECONDS = 0.1
"""Long beside joblib's cost per task, and short enough for a prompt Ctrl-C."""
_PIECES_PER_WORKER = 16
"""In one wave, at whose end workers idle for half a piece on average."""
_GROWTH = 32
"""The most by which a piece may exceed those that were timed."""
_SECONDS_TO_REPAY_THREADS = 0.05


def count_workers(n_jobs: Any) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(
            f"n_jobs={n_jobs!r} is not valid; use a number of workers, -1 for all cores, or None."
        )
    return int(joblib.effective_n_jobs(n_jobs))


def run_job(job: Job, n_workers: int, progress: bool | None, start: int = 0) -> None:
    """Do the job's units from `start` on, and report the workers' warnings, once each."""
    with ExitStack() as stack:
        stack.callback(lambda: log.report())  # Last of all, when the user's filters apply again.
        log = stack.enter_context(collect_warnings())
        bar = stack.enter_context(closing(Progress(progress, job.n_units, job.unit, start)))
        if job.is_compiled:
            stack.enter_context(ONE_BLAS_THREAD)
        run = _Run(job, bar, log, start)
        # Threads start at once, so it pays to find out first whether they are needed.
        while not run.is_drawn and (n_workers == 1 or (job.is_compiled and run.is_nearly_done())):
            for piece in run.draw(1):
                run.take(run.worker(piece))
        if not run.is_drawn:
            _run_in_waves(run, n_workers)


class _Run:
    """Cuts pieces by the time that earlier ones took, and hands their results on."""

    def __init__(self, job: Job, bar: Progress, log: WarningLog, start: int) -> None:
        self.job, self.worker = job, Worker(job.prepare)
        self._bar, self._log, self._position = bar, log, start
        self._size, self._seconds_per_unit = 1, 0.0
        self.is_drawn = job.n_units is not None and start >= job.n_units

    def is_nearly_done(self) -> bool:
        """Whether the rest is too short for threads, or too little has been timed to tell."""
        is_growing = self._size < self.job.largest_piece
        if is_growing and self._seconds_per_unit * self._size < _PIECE_SECONDS / 2:
            return True
        ahead = self._position if self._remaining is None else self._remaining
        return self._seconds_per_unit * ahead < _SECONDS_TO_REPAY_THREADS

    @property
    def _remaining(self) -> int | None:
        return None if self.job.n_units is None else self.job.n_units - self._position

    def draw(self, n_pieces: int) -> list[Sized]:
        size = self._size
        if self._remaining is not None:  # The last wave is cut finer, so that all end together.
            size = min(size, -(-self._remaining // max(1, n_pieces // 2)))
        pieces: list[Sized] = []
        while len(pieces) < n_pieces and not self.is_drawn:
            stop = aligned_stop(self._position, min(size, self._remaining or size), self.job.stride)
            piece = self.job.piece(self._position, stop)
            self._position += len(piece)
            self.is_drawn = self._position < stop or self._position == self.job.n_units
            if len(piece):
                pieces.append(piece)
        return pieces

    def take(self, report: Report) -> None:
        self._log.merge(report.warnings)
        self.job.consume(report.result)
        self._bar.advance(report.n_units)
        self._seconds_per_unit = max(report.seconds, 1e-9) / report.n_units
        # A piece that was cut short by a stride's end says little against the size so far.
        ceiling = min(max(self._size, _GROWTH * report.n_units), self.job.largest_piece)
        self._size = max(1, min(int(_PIECE_SECONDS / self._seconds_per_unit), ceiling))


def _run_in_waves(run: _Run, n_workers: int) -> None:
    options: dict[str, Any] = {
        "n_jobs": n_workers,
        "prefer": "threads" if run.job.is_compiled else None,
        "batch_size": 1,
        "pre_dispatch": "all",
    }
    try:
        pool = joblib.Parallel(return_as="generator", **options)
    except ValueError:  # This backend can only return lists.
        pool = joblib.Parallel(**options)
    with pool, ONE_BLAS_THREAD:
        while pieces := run.draw(_PIECES_PER_WORKER * n_workers):
            reports = pool(joblib.delayed(run.worker)(piece) for piece in pieces)
            try:
                for report in reports:
                    run.take(report)
            finally:
                with collect_warnings():  # joblib warns of the tasks that an error cancels.
                    getattr(reports, "close", tuple)()
