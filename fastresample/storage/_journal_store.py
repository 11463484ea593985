"""Where the journals of a run's jobs, and its models' engines, are kept."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from fastresample.storage._store import Record


class Refusal(ValueError):
    """The checkpoint cannot serve this call."""


class JournalStore(ABC):
    name = "The checkpoint"
    began_in_version_1: bool

    @property
    def has_results(self) -> bool:
        """Whether an earlier call has begun the run."""
        return any(True for _ in self.records("pieces/call/0"))

    @abstractmethod
    def records(self, stream: str) -> Iterator[Record]: ...

    @abstractmethod
    def put(self, stream: str, start: int, record: Record, seconds_to_next: float) -> None: ...

    @abstractmethod
    def engine_of(self, model: str) -> Record | None: ...

    @abstractmethod
    def record_engine(self, model: str, engine: Record) -> None:
        """It is stored with the next result."""

    def refusal(self, reason: str) -> Refusal:
        return Refusal(
            f"{self.name} belongs to another run: {reason}. Restore that, or use another file."
        )

    def damaged(self, how: str) -> Refusal:
        return Refusal(f"{self.name} is damaged ({how}); restore it, or use another file.")


@dataclass
class MemoryStore(JournalStore):
    """The journals of a call that runs inside a worker of another, by their job's number."""

    old: list[list[Record]]
    engine: Record | None
    """Of the call's one model."""
    began_in_version_1: bool
    new: list[tuple[int, int, Record]] = field(default_factory=list)

    def records(self, stream: str) -> Iterator[Record]:
        return iter(self.old[_job_number(stream)])

    def put(self, stream: str, start: int, record: Record, seconds_to_next: float) -> None:
        self.new.append((_job_number(stream), start, record))

    def engine_of(self, model: str) -> Record | None:
        return self.engine

    def record_engine(self, model: str, engine: Record) -> None:
        self.engine = engine


def _job_number(stream: str) -> int:
    return int(stream.rpartition("/")[2])
