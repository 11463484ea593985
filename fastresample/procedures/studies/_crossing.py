"""Studies of several sources as one: their cells side by side, and their engines in one line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import check_names, listing
from fastresample.engine._outcome import Outcome
from fastresample.fitters._model import Engine
from fastresample.fitters._reasons import add_by_model
from fastresample.procedures.studies._studies import Source, check_source
from fastresample.procedures.studies._study import Study


def named_sources(source: Any) -> dict[str | None, Source]:
    """A lone source has no name."""
    if not isinstance(source, Mapping):
        check_source(source)
        return {None: source}
    named = check_names("source", source)
    for name, each in named.items():
        check_source(each, f"source[{name!r}]")
    return {name: each for name, each in named.items()}  # noqa: C416 (It widens the keys' type.)


@dataclass(frozen=True)
class Crossed:
    """Each source draws from the same seeds, so its numbers are those of a study of it alone."""

    studies: Sequence[Study]

    def __call__(self, numbers: range) -> Outcome:
        return self._joined([study(numbers) for study in self.studies])

    def lost(self, numbers: range, error: Exception) -> Outcome:
        return self._joined([study.lost(numbers, error) for study in self.studies])

    def _joined(self, outcomes: list[Outcome]) -> Outcome:
        whole, n_runs = outcomes[0], len(self.studies[0].grid.runs())
        by_source = [outcome.parts.pop("simulations") for outcome in outcomes]
        for position, outcome in enumerate(outcomes[1:], 1):
            whole.faults += [(position * n_runs + run, fault) for run, fault in outcome.faults]
            add_by_model(whole.reasons, outcome.reasons)
            for key, count in outcome.parts.items():
                whole.parts[key] += count
        whole.parts["simulations"] = list(np.concatenate(by_source, axis=2))
        return whole


def common_engine(studies: Sequence[Study], model: int) -> Engine:
    """Where they differ, its kind is the weakest promise of any path that ran."""
    engines = [study.models[model].engine for study in studies]
    if len(set(engines)) == 1:
        return engines[0]
    kinds = [engine.kind for engine in engines]
    weakest = min(kinds, key=("equivalent", "exact", "generic").index)
    return Engine(weakest, by_source(studies, [f"{e.kind}, {e.reason}" for e in engines]))


def by_source(studies: Sequence[Study], texts: Sequence[str]) -> str:
    """One text for each study, with the names of the sources unless all are alike."""
    names: dict[str, list[str | None]] = {}
    for study, text in zip(studies, texts, strict=True):
        names.setdefault(text, []).append(study.source_name)
    if len(names) == 1:
        return texts[0]
    return "; ".join(f"{text} for source {listing(own)}" for text, own in names.items())
