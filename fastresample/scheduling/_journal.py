"""The results of a job's finished pieces, which a later run consumes again.

Keeping results, not the reducers' state, means that each is written once, and that
the same journal serves a run with more repeats, fewer, or another tolerance.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fastresample._core._warnings import WarningLog
from fastresample.scheduling._job import Piece, first_of
from fastresample.scheduling._worker import Report
from fastresample.splitters._block import Block
from fastresample.storage._codec import decode, encode
from fastresample.storage._fingerprint import digest
from fastresample.storage._journal_store import JournalStore
from fastresample.storage._store import Record


class Entry(NamedTuple):
    stop: int
    splits: str | None
    report: Report


class Journal:
    def __init__(
        self, store: JournalStore, stream: str, audit: Callable[[Piece, Any], None]
    ) -> None:
        self._store, self._stream, self._audit = store, stream, audit
        self._end, self._is_read = 0, False

    def entries(self) -> Iterator[Entry]:
        for record in self._store.records(self._stream):
            match decode(record, self._store.damaged, is_piece=True):
                case self._end, int(stop), splits, result, WarningLog() as log if stop > self._end:
                    self._end = stop
                    yield Entry(stop, splits, Report(result, 0.0, log))
                case _:
                    raise self._store.damaged("a result is missing")
        self._is_read = True

    def check(self, entry: Entry, piece: Piece) -> None:
        """Foreign splits are compared as they are drawn; a generator has no other identity."""
        if _digest_of_splits(piece) != entry.splits:
            raise self._store.refusal(f"cv gives other splits, from about {first_of(piece)} on")
        self._audit(piece, entry.report.result)

    def encode(self, piece: Piece, report: Report) -> Record | None:
        """None if the journal covers the piece already."""
        if not self._is_read or first_of(piece) != self._end:
            return None
        span = self._end, self._end + len(piece)
        return encode((*span, _digest_of_splits(piece), report.result, report.warnings))

    def append(self, piece: Piece, record: Record, seconds: float) -> None:
        self._store.put(self._stream, self._end, record, seconds)
        self._end += len(piece)


def _digest_of_splits(piece: Piece) -> str | None:
    if not isinstance(piece, Block):
        return None
    return digest([(sets.rows, sets.offsets) for sets in (piece.train, piece.test)])
