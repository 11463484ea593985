"""What a nested search chose in each outer split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fastresample._core._stored import stored

_MOST_COUNTED = 1000


@stored("choice_log")
@dataclass
class ChoiceLog:
    """Counts each distinct choice. Without `by_split`, only the first thousand of them."""

    by_split: list[int] | None
    """Positions in `distinct`; -1 where the fit failed."""
    distinct: list[dict[str, Any]] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    positions: dict[str, int] = field(default_factory=dict)
    n_chosen: int = 0

    def update(self, choices: Sequence[dict[str, Any] | None]) -> None:
        for choice in choices:
            position = -1 if choice is None else self._count(choice)
            if self.by_split is not None:
                self.by_split.append(position)

    def _count(self, choice: dict[str, Any]) -> int:
        self.n_chosen += 1
        key = repr(choice)
        if key not in self.positions:
            if self.by_split is None and len(self.distinct) == _MOST_COUNTED:
                return -1
            self.positions[key] = len(self.distinct)
            self.distinct.append(choice)
            self.counts.append(0)
        self.counts[self.positions[key]] += 1
        return self.positions[key]
