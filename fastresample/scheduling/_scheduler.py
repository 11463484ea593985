"""See a job through: replay its checkpoint, send out the rest, survive lost workers, stop early.

joblib has no back-pressure: it dispatches all that it is given, however slowly the
results are taken. So work goes out in waves of bounded size.
"""

import math
import time
from collections import deque
from contextlib import ExitStack, closing, suppress
from itertools import takewhile
from typing import Literal, TypeAlias

from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._warnings import WarningLog, collect_warnings
from fastresample.scheduling._job import Job, Piece, aligned_stop, first_of, part_of
from fastresample.scheduling._journal import Journal
from fastresample.scheduling._pacing import PIECE_SECONDS, Pacer
from fastresample.scheduling._pools import Pool, choose_pool
from fastresample.scheduling._progress import Progress
from fastresample.scheduling._worker import Report, Worker, WorkerLost

StopReason: TypeAlias = Literal["completed", "mc_tolerance", "max_time"]

_PIECES_PER_WORKER = 16
"""In one wave, at whose end workers idle for half a piece on average."""


def run_job(
    job: Job,
    n_workers: int,
    progress: bool | None,
    *,
    journal: Journal | None = None,
    deadline: float = math.inf,
    fit_timeout: float | None = None,
) -> StopReason:
    """Do the job's units, and report the workers' warnings, once each."""
    with ExitStack() as stack:
        stack.callback(lambda: log.report())  # Last of all, when the user's filters apply again.
        log = stack.enter_context(collect_warnings())
        bar = stack.enter_context(closing(Progress(progress, job.n_units, job.unit)))
        if job.is_compiled:
            stack.enter_context(ONE_BLAS_THREAD)
        worker = stack.enter_context(closing(Worker(job.prepare, fit_timeout)))
        pool, here = choose_pool(worker, n_workers, job.is_compiled), Pool(worker)
        stack.push(lambda kind, *_: pool.close(is_interrupted=kind is KeyboardInterrupt))

        run = _Run(job, bar, log, journal, deadline)
        run.complete(run.replay(), pool)
        while not (run.pacer.is_drawn or run.stop_reason):
            # Threads start at once, so it pays to find out first whether they are needed.
            if type(pool) is Pool or (
                job.is_compiled and pool.is_threads and run.pacer.is_nearly_done()
            ):
                run.complete(run.pacer.draw(1), here)
            else:
                run.complete(run.pacer.draw(_PIECES_PER_WORKER * pool.n_workers), pool)
        return run.stop_reason or "completed"


class _Run:
    def __init__(
        self, job: Job, bar: Progress, log: WarningLog, journal: Journal | None, deadline: float
    ) -> None:
        self._job, self._bar, self._log = job, bar, log
        self._journal, self._deadline = journal, deadline
        self.pacer = Pacer(job)
        self.stop_reason: StopReason | None = None

    def replay(self) -> list[Piece]:
        """Consume what the checkpoint holds. Gives any piece that must be done again."""
        journal, n_units = self._journal, self._job.n_units
        if journal is None:
            return []
        for entry in journal.entries():
            is_wanted = n_units is None or entry.stop <= n_units
            if self.stop_reason or not is_wanted or not self._job.can_reuse(entry.report.result):
                break
            piece = self.pacer.draw_until(entry.stop)
            journal.check(entry, piece)
            if head := self._take(piece, entry.report, is_replay=True):
                return [head]
        return []

    def complete(self, pieces: list[Piece], pool: Pool) -> None:
        """Do these pieces, whatever becomes of the workers.

        After a loss, generic fits run in child processes, where a crash is an ordinary
        failure. If workers still die, the pieces run one by one and are halved until
        a single unit has killed two workers by itself.
        """
        pending, n_losses = deque(pieces), 0
        n_losses_alone: dict[int, int] = {}
        while pending:
            is_alone = n_losses >= 2
            try:
                self._send(pending, 1 if is_alone else len(pending), pool, is_suspect=n_losses > 0)
            except WorkerLost as loss:
                n_losses += 1
                piece, first = pending[0], first_of(pending[0])
                if is_alone and len(piece) > 1:
                    half = aligned_stop(first, len(piece) // 2, self._job.stride) - first
                    pending[0] = part_of(piece, half, len(piece))
                    pending.appendleft(part_of(piece, 0, half))
                elif is_alone:
                    n_losses_alone[first] = n_losses_alone.get(first, 0) + 1
                    if n_losses_alone[first] >= 2:
                        text = f"The {self._job.unit} keeps killing its worker. {loss}"
                        result = self._job.lost(piece, ChildProcessError(text))
                        self._advance(pending, Report(result, PIECE_SECONDS, WarningLog()))

    def _send(self, pending: deque[Piece], n_pieces: int, pool: Pool, is_suspect: bool) -> None:
        is_cut_short = False
        wave = takewhile(lambda _: not is_cut_short, list(pending)[:n_pieces])
        with closing(pool.map(wave, is_suspect)) as reports:
            for report in reports:
                if not self._advance(pending, report):
                    is_cut_short = True
                    if pool.should_drain and report.seconds < 5 * PIECE_SECONDS:
                        with suppress(Exception):  # Those pieces are no longer wanted.
                            deque(reports, maxlen=0)
                    return

    def _advance(self, pending: deque[Piece], report: Report) -> bool:
        """Take the report on the first pending piece. False if the others have been dropped."""
        was_running = self.stop_reason is None
        head = self._take(pending.popleft(), report, is_replay=False)
        if was_running and self.stop_reason:
            pending.clear()
            pending.extend([head] if head else [])
            return False
        return True

    def _take(self, piece: Piece, report: Report, is_replay: bool) -> Piece | None:
        """Consume a result, or give the start of its piece if only that is wanted."""
        job, stop = self._job, first_of(piece) + len(piece)
        # Encoded first, since consuming may change it; stored after, since that may raise.
        record = self._journal.encode(piece, report) if self._journal and not is_replay else None
        n_wanted = None if self.stop_reason else job.units_to_precision(report.result)
        head = part_of(piece, 0, n_wanted) if n_wanted and n_wanted < len(piece) else None
        if head is None:
            self._log.merge(report.warnings)
            job.consume(report.result)
            self._bar.advance(len(piece), is_replay)
        if self._journal and record:
            self._journal.append(piece, record, report.seconds)
        if not is_replay:
            self.pacer.observe(len(piece), report.seconds)

        if head:
            self.stop_reason = "mc_tolerance"
        elif stop % job.stride == 0 and not self.stop_reason:
            if job.is_precise():
                self.stop_reason = "mc_tolerance"
            elif stop != job.n_units and not is_replay and time.monotonic() >= self._deadline:
                self.stop_reason = "max_time"
        return head
