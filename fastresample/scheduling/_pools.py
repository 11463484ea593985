"""Where pieces run: joblib's active backend. No other module imports joblib."""

import numbers
import sys
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import joblib
from joblib.externals.loky import BrokenProcessPool, get_reusable_executor
from joblib.parallel import LokyBackend, get_active_backend

from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._warnings import collect_warnings
from fastresample.scheduling._job import Piece
from fastresample.scheduling._worker import PickledWorker, Report, Worker, WorkerLost

Reports = Generator[Report, None, None]


def count_workers(n_jobs: Any) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(
            f"n_jobs={n_jobs!r} is not valid; use a number of workers, -1 for all cores, or None."
        )
    return int(joblib.effective_n_jobs(n_jobs))


@contextmanager
def outside_dask_slot() -> Iterator[None]:
    """A Dask task that waits must give up its slot, which what it waits for may need."""
    with ExitStack() as stack:
        if distributed := sys.modules.get("distributed"):
            with suppress(ValueError, KeyError):  # This is no task, or it has no slot any more.
                distributed.secede()
                stack.callback(distributed.rejoin)
        yield


@contextmanager
def holding(lock: Any) -> Iterator[None]:
    """For a lock around the user's code, which may itself wait for Dask."""
    with ExitStack() as stack:
        if lock.acquire(blocking=False):
            stack.callback(lock.release)
        else:
            with outside_dask_slot():
                stack.enter_context(lock)
        yield


class Pool:
    """The calling thread."""

    n_workers = 1
    is_threads = False
    should_drain = False
    """Whether dropping the pieces in flight would cost the workers their lives."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def map(self, pieces: Iterable[Piece], is_suspect: bool) -> Reports:
        """Reports in order, or `WorkerLost`. Closing the generator drops the rest."""
        for piece in pieces:
            yield self._worker(piece, is_suspect)

    def close(self, is_interrupted: bool) -> None:
        """Give back what the pool holds."""


def choose_pool(worker: Worker, n_workers: int, is_compiled: bool) -> Pool:
    prefer = "threads" if is_compiled else None
    backend = get_active_backend(prefer=prefer)[0]
    if type(backend).__name__ == "DaskDistributedBackend":
        return _DaskPool(worker, backend)
    return Pool(worker) if n_workers == 1 else _JoblibPool(worker, n_workers, prefer, backend)


class _JoblibPool(Pool):
    def __init__(self, worker: Worker, n_workers: int, prefer: str | None, backend: Any) -> None:
        super().__init__(worker)
        self.n_workers, self._prefer = n_workers, prefer
        self.is_threads = getattr(backend, "uses_threads", False)
        self.should_drain = self._is_loky = isinstance(backend, LokyBackend)
        self._return_as = "generator" if backend.supports_return_generator else "list"
        self._open, self._parallel = ExitStack(), None

    def map(self, pieces: Iterable[Piece], is_suspect: bool) -> Reports:
        task = joblib.delayed(self._worker if self.is_threads else self._worker.pickled)
        reports: Any = ()
        is_finished = False
        try:
            reports = self._started()(task(piece, is_suspect) for piece in pieces)
            for report in reports:  # noqa: UP028  (yield from would close it outside the filter)
                yield report
            is_finished = True
        except BrokenProcessPool as error:
            if type(error).__name__ != "TerminatedWorkerError":
                raise  # A task could not be unpickled, which no retry would cure.
            raise WorkerLost(str(error).split("\n")[0]) from None
        finally:
            with collect_warnings():  # joblib warns of the tasks that it drops.
                getattr(reports, "close", tuple)()
            if not is_finished:  # It would start its next call with tasks left over from this one.
                self._open.close()
                self._parallel = None

    def close(self, is_interrupted: bool) -> None:
        if is_interrupted and self._is_loky:
            # joblib ends its workers only if the interrupt finds it waiting for them.
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        self._open.close()

    def _started(self) -> Any:
        if self._parallel is None:
            self._open.enter_context(ONE_BLAS_THREAD)
            parallel = joblib.Parallel(
                self.n_workers, prefer=self._prefer, return_as=self._return_as, batch_size=1
            )
            self._parallel = self._open.enter_context(parallel)
        return self._parallel


class _DaskPool(Pool):
    """Submits to the backend's client itself.

    Through ``Parallel``, data is scattered again for every wave, tasks cannot be
    cancelled, and one that uses up Dask's retries never returns.
    """

    def __init__(self, worker: Worker, backend: Any) -> None:
        super().__init__(worker)
        self.n_workers = max(1, backend.effective_n_jobs(-1))
        self._client, self._options = backend.client, backend.submit_kwargs
        self._scattered: Any = None
        self._open = ExitStack()
        self._open.enter_context(outside_dask_slot())

    def map(self, pieces: Iterable[Piece], is_suspect: bool) -> Reports:
        from distributed import KilledWorker

        client, options, futures = self._client, {"pure": False, **self._options}, []
        try:
            if self._scattered is None or self._scattered.status != "finished":
                self._scattered = self._scatter(options)
            for piece in pieces:
                futures.append(
                    client.submit(_resample, self._scattered, piece, is_suspect, **options)
                )
            self.n_workers = max(1, sum(client.nthreads().values()))  # It may grow or shrink.
            for future in futures:
                yield future.result()
        except (KilledWorker, CancelledError) as error:  # The second: its data was lost.
            raise WorkerLost(str(error)) from None
        finally:
            client.cancel(futures)

    def _scatter(self, options: dict[str, Any], n_retries: int = 4) -> Any:
        if not self._client.nthreads():  # An adaptive cluster starts a worker only for a task.
            self._client.submit(int, **options).result()
        try:
            return self._client.scatter(self._worker.pickled, broadcast=True, hash=False)
        except (OSError, ValueError, KeyError):  # Dask's errors when a worker dies meanwhile.
            if not n_retries:
                raise
            return self._scatter(options, n_retries - 1)

    def close(self, is_interrupted: bool) -> None:
        self._scattered = None
        self._open.close()


def _resample(pickled: PickledWorker, piece: Piece, is_suspect: bool) -> Report:
    return pickled(piece, is_suspect)
