"""Show what nested searches chose."""

import copy
from collections.abc import Iterator
from typing import Any, Protocol

from fastresample.fitters._inner_splits import describe
from fastresample.reducers._choices import ChoiceLog

_MOST_SHOWN = 3


class Chose(Protocol):
    """A run's record, by model."""

    @property
    def names(self) -> list[str]: ...

    @property
    def choices(self) -> list[ChoiceLog]: ...


def choices_by_split(tally: Chose, model: int) -> list[dict[str, Any] | None]:
    log = tally.choices[model]
    if not log.n_chosen:
        raise ValueError(
            f"{tally.names[model]} is no search, so it chose nothing; "
            "evaluate a GridSearch or a StepwiseSearch."
        )
    if log.by_split is None:
        raise ValueError("The choices were not kept; run with keep='scores'.")
    return [None if at < 0 else copy.deepcopy(log.distinct[at]) for at in log.by_split]


def choice_notes(tally: Chose) -> Iterator[str]:
    """One line for each search, with its most frequent choices."""
    for name, log in zip(tally.names, tally.choices, strict=True):
        if log.n_chosen:
            shown = sorted(range(len(log.counts)), key=lambda at: -log.counts[at])[:_MOST_SHOWN]
            parts = [f"{describe(log.distinct[at]):.200} in {log.counts[at]:,}" for at in shown]
            if n_others := log.n_chosen - sum(log.counts[at] for at in shown):
                parts.append(f"others in {n_others:,}")
            splits = f"{log.n_chosen:,} split{'s' * (log.n_chosen != 1)}"
            yield f"{name} chose {'; '.join(parts)} of {splits}."
