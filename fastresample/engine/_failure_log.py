"""The record of fits and metrics that raised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from fastresample._core._checks import as_text
from fastresample._core._stored import stored
from fastresample._core._types import Array
from fastresample.engine._outcome import ModelFault
from fastresample.fitters._protocol import FAILURES_TO_GIVE_UP, Fault

_MOST_LISTED = 1000


@stored("failure")
@dataclass(frozen=True)
class Failure:
    """A fit or a metric that raised.

    Attributes
    ----------
    model : str
    split : int
        Counted from 0. For a pooled metric, the first split of the repeat.
    metric : str or None
        None if it was the fit or its predictions that failed.
    error : str
        The name of the exception's class.
    message : str
    """

    model: str
    split: int
    metric: str | None
    error: str
    message: str


@stored("failure_log")
@dataclass
class FailureLog:
    names: list[str]
    is_bounded: bool
    """Whether to list only the first failures, and merely count the rest."""
    n_failed_fits: list[int]
    n_failed_metrics: int = 0
    listed: list[Failure] = field(default_factory=list)
    first_faults: dict[int, Fault] = field(default_factory=dict)
    """By model; that of a fit, if any failed. A finished result drops their tracebacks."""
    needs_all: bool = True
    """Whether the run is over once one model keeps failing. A search can do without it."""

    @classmethod
    def empty(cls, names: list[str], is_bounded: bool, needs_all: bool = True) -> FailureLog:
        return cls(names, is_bounded, [0] * len(names), needs_all=needs_all)

    def add(self, faults: Sequence[ModelFault]) -> None:
        """Record faults; raise the cause if a model has failed on all of its first splits."""
        for model, fault in sorted(faults, key=lambda pair: (pair[1].split, pair[0])):
            if not self.is_bounded or len(self.listed) < _MOST_LISTED or fault.split == 0:
                name = self.names[model]
                self.listed.append(
                    Failure(name, fault.split, fault.metric, fault.error, fault.message)
                )
            self.first_faults.setdefault(model, fault)
            if fault.metric is not None:
                self.n_failed_metrics += 1
                continue
            self.n_failed_fits[model] += 1
            if self.n_failed_fits[model] == 1:
                self.first_faults[model] = fault
            if fault.split + 1 == self.n_failed_fits[model] == FAILURES_TO_GIVE_UP:
                self._give_up(model, f"The first {FAILURES_TO_GIVE_UP}")

    def finish(self, n_splits: int) -> None:
        if self.needs_all:
            for model, n_failed in enumerate(self.n_failed_fits):
                if n_failed == n_splits:
                    self._give_up(model, "All")
            self.first_faults = {}

    def in_order(self) -> tuple[Failure, ...]:
        return tuple(sorted(self.listed, key=lambda f: (f.split, self.names.index(f.model))))

    def summary(self, groups: Array | None = None, is_pooled: bool = False) -> str | None:
        """One sentence on all failures, or None if there were none. `groups` name the splits."""
        if not self.listed:
            return None
        counts = [
            f"{count:,} of the fits of {name}"
            for name, count in zip(self.names, self.n_failed_fits, strict=True)
            if count
        ]
        if self.n_failed_metrics:
            counts.append(f"{self.n_failed_metrics:,} of the calls of metrics")
        first = self.in_order()[0]
        group = ""
        if groups is not None and not (is_pooled and first.metric):  # That scored all groups.
            group = f" (group {as_text(groups)[first.split]})"
        return (
            f"{' and '.join(counts)} failed, and the estimates leave them out. The first, on split "
            f"{first.split}{group}, raised {first.error}: {first.message[:300]}"
        )

    def _give_up(self, model: int, which: str) -> None:
        if self.needs_all:
            error = self.first_faults[model].as_error()
            error.add_note(f"{which} fits of {self.names[model]} failed; this is the first error.")
            raise error
