"""A checkpoint file: whose run it is, and when it is committed."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from fastresample._core._checks import listing
from fastresample._core._warnings import warn
from fastresample._sklearn import has_other_defaults_than
from fastresample.errors import ResamplingWarning
from fastresample.storage._fingerprint import digest
from fastresample.storage._journal_store import JournalStore
from fastresample.storage._store import FORMAT_VERSION, PathLike, Record, Store

_SECONDS_BETWEEN_COMMITS = 2.0
_LIBRARIES = ("numpy", "scipy", "scikit-learn")


class Checkpoint(JournalStore):
    def __init__(self, path: PathLike) -> None:
        self.store = Store(path, is_writable=True)
        self.name, self._committed_at = f"checkpoint={self.store.name}", time.monotonic()
        self._unwritten: dict[str, Record] = {}
        try:
            if self.store.starts("result"):
                raise ValueError(
                    f"{self.name} is a saved result; read it with "
                    "fastresample.load, and give the checkpoint a file of its own."
                )
            header = self._header()
        except BaseException:
            self.store.close()
            raise
        self.seed, self._versions, first_format = header
        self.began_in_version_1 = first_format == 1

    def _header(self) -> tuple[int | None, dict[str, str], Any]:
        match self.store.get("run"):
            case Record({"seed": int(seed), "versions": dict(versions), **rest}):
                return seed, versions, rest.get("format", 1)
        if not self.store.is_blank:
            raise self.damaged("its seed is missing")
        return None, {}, FORMAT_VERSION

    def start(self, seed: int) -> None:
        versions = {name: version(name) for name in _LIBRARIES}
        if self.seed is None:
            self._unwritten["run"] = Record(
                {"seed": seed, "versions": versions, "format": FORMAT_VERSION}
            )
        elif seed != self.seed:
            raise self.refusal(f"it has random_state={self.seed}, not {seed}")
        elif versions != self._versions:
            then = ", ".join(f"{name} {number}" for name, number in self._versions.items())
            warn(
                f"{self.name} was started with other versions ({then}), "
                "whose fits may differ from today's.",
                ResamplingWarning,
            )

    def match(self, subject: str, parts: Mapping[str, Any]) -> None:
        """Refuse the file if it knows `subject` and one of the named parts is not as it was."""
        stream = f"fingerprint/{subject}"
        digests = {name: digest(value) for name, value in parts.items()}
        stored = self.store.get(stream)
        if stored is None:
            if self.store.starts(f"pieces/{subject}/0"):
                raise self.damaged("its fingerprint is missing")
            self._unwritten[stream] = Record(digests)
        elif not isinstance(known := stored.document, dict):
            raise self.damaged("its fingerprint is malformed")
        elif differing := [
            name
            for name in digests | known
            if digests.get(name) != known.get(name) and not self._was(name, parts, known.get(name))
        ]:
            raise self.refusal(f"it differs in {listing(differing)}")

    def _was(self, name: str, parts: Mapping[str, Any], known: Any) -> bool:
        """Whether only the first release, or an older scikit-learn, made this digest differ."""
        is_old = has_other_defaults_than(self._versions.get("scikit-learn"))
        if is_old and name.startswith("parameter "):  # Its estimator's digest holds it too.
            return True
        return name in parts and any(
            digest(parts[name], reads_process, is_old) == known for reads_process in (False, True)
        )

    def engine_of(self, model: str) -> Record | None:
        return self.store.get(f"engine/{model}")

    def record_engine(self, model: str, engine: Record) -> None:
        if self.engine_of(model) is None:
            self._unwritten[f"engine/{model}"] = engine

    def records(self, stream: str) -> Iterator[Record]:
        return (
            record
            for start in self.store.starts(stream)
            if (record := self.store.get(stream, start))
        )

    def put(self, stream: str, start: int, record: Record, seconds_to_next: float) -> None:
        while self._unwritten:
            name = next(iter(self._unwritten))
            self.store.put(name, 0, self._unwritten.pop(name))
        self.store.put(stream, start, record)
        if time.monotonic() + seconds_to_next >= self._committed_at + _SECONDS_BETWEEN_COMMITS:
            self.store.commit()
            self._committed_at = time.monotonic()

    def close(self) -> None:
        try:
            self.store.commit()
        finally:
            self.store.close()
