"""Counts of the splits that were handed back to the estimator, by reason."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

Reasons: TypeAlias = dict[str, int]
"""A plain dict, so that it can be stored."""
ReasonsByModel: TypeAlias = dict[int, Reasons]
"""A model without any may be absent."""
UNRECORDED = ""
"""The reason of all that the first release's files count."""

_MOST_SHOWN = 3


def summed(*parts: Mapping[str, int]) -> Reasons:
    total: Reasons = {}
    for part in parts:
        for reason, count in part.items():
            total[reason] = total.get(reason, 0) + count
    return total


def by_model(parts: Iterable[Reasons]) -> ReasonsByModel:
    return {model: reasons for model, reasons in enumerate(parts) if reasons}


def add_by_model(total: ReasonsByModel, more: ReasonsByModel) -> None:
    for model, reasons in more.items():
        total[model] = summed(total.get(model, {}), reasons)


def commonest(reasons: Reasons) -> list[str]:
    """Sentences that account for all the splits, unless no reason was recorded."""
    known = (item for item in reasons.items() if item[0] != UNRECORDED)
    shown = sorted(known, key=lambda item: (-item[1], item[0]))[:_MOST_SHOWN]
    lines = [f"{count:,} handed back because {reason}." for reason, count in shown]
    rest = sum(reasons.values()) - sum(count for _, count in shown)
    return [*lines, f"{rest:,} handed back for other reasons."] if lines and rest else lines
