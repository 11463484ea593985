"""The record of fits and metrics that raised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fastresample._core._checks import as_text
from fastresample._core._types import Array
from fastresample.engine._scorer import ModelFault
from fastresample.fitters._protocol import FAILURES_TO_GIVE_UP

_MOST_LISTED = 1000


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


@dataclass
class FailureLog:
    names: list[str]
    is_bounded: bool
    """Whether to list only the first failures, and merely count the rest."""
    n_failed_fits: list[int]
    n_failed_metrics: int = 0
    listed: list[Failure] = field(default_factory=list)
    first_errors: dict[int, BaseException] = field(default_factory=dict)

    @classmethod
    def empty(cls, names: list[str], is_bounded: bool) -> FailureLog:
        return cls(names, is_bounded, [0] * len(names))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "first_errors": {}}

    def add(self, faults: Sequence[ModelFault]) -> None:
        """Record faults; raise the cause if a model has failed on all of its first splits."""
        for model, fault in sorted(faults, key=lambda pair: (pair[1].split, pair[0])):
            if not self.is_bounded or len(self.listed) < _MOST_LISTED or fault.split == 0:
                name = self.names[model]
                self.listed.append(
                    Failure(name, fault.split, fault.metric, fault.error, fault.message)
                )
            if fault.metric is not None:
                self.n_failed_metrics += 1
                continue
            self.n_failed_fits[model] += 1
            if fault.split == 0 and fault.exception is not None:
                self.first_errors[model] = fault.exception
            if fault.split + 1 == self.n_failed_fits[model] == FAILURES_TO_GIVE_UP:
                self._give_up(model, f"The first {FAILURES_TO_GIVE_UP}")

    def raise_if_all_failed(self, n_splits: int) -> None:
        for model, n_failed in enumerate(self.n_failed_fits):
            if n_failed == n_splits:
                self._give_up(model, "All")
        self.first_errors = {}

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
        first = next(f for f in self.listed if f.model == self.names[model] and f.metric is None)
        # A checkpoint holds only the text of an error.
        error = self.first_errors.get(model) or RuntimeError(f"{first.error}: {first.message}")
        error.add_note(f"{which} fits of {self.names[model]} failed; this is the first error.")
        raise error
