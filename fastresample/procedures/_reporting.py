"""What the results of all procedures look up and say alike."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fastresample._core._checks import listing
from fastresample.engine._failure_log import Failure
from fastresample.engine._reducing import Tally
from fastresample.fitters._inner_splits import describe
from fastresample.fitters._model import Engine
from fastresample.inference._records import Interval

_MOST_SHOWN = 3
_IN_WORDS = {
    "adjusted_t": "the spread of the scores, widened for what the splits share",
    "corrected_t": "the spread of the scores, widened for overlapping training sets",
    "half_sampling": "from running the design again on halves of the data",
    "hac": "the spread of the errors, allowing for their dependence over time",
    "wald": "the spread of the losses, taken as independent",
    "bca": "a bootstrap of the test rows",
    "shifted": "the spread of the samples' own scores, moved to the corrected estimate",
    "two_stage": "from validating bootstrap samples as if they were the data",
}


def position_of(kind: str, name: Any, names: Sequence[str] | Mapping[str, Any]) -> int:
    """Where a model or metric stands. It may be left out when there is only one."""
    name = getattr(name, "name", name) if kind == "metric" else name
    if name is None:
        if len(names) > 1:
            raise ValueError(
                f"There are several {kind}s; pass {kind}= one of {listing(names, 20)}."
            )
        return 0
    if str(name) not in names:
        raise ValueError(f"{kind}={name!r} is not in this result; use one of {listing(names, 20)}.")
    return list(names).index(str(name))


def engines_after(
    names: Sequence[str], engines: Sequence[Engine], tally: Tally
) -> dict[str, Engine]:
    """By model, with the splits that it handed back."""
    return {name: engines[at]._after(tally.reasons.get(at, {})) for at, name in enumerate(names)}


def engine_notes(engines: Mapping[str, Engine]) -> list[str]:
    """One line for each set of models that ran alike, and one for each of their reasons."""
    names_by_engine: dict[Engine, list[str]] = {}
    for name, engine in engines.items():
        names_by_engine.setdefault(engine, []).append(name)
    notes = []
    for engine, names in names_by_engine.items():
        how = "generic fitter" if engine.kind == "generic" else f"{engine.kind} fast path"
        refits = f"; {engine.n_fallbacks:,} refitted generically" if engine.n_fallbacks else ""
        reason, *why = engine.reason.split("\n") if engine.n_fallbacks else [engine.reason]
        notes += [f"{', '.join(names)}: {how} ({reason}){refits}.", *why]
    return notes


def interval_note(interval: Interval, metric: str) -> str:
    """Without the metric's name, so that equal notes can be merged."""
    target = interval.target.replace(f" {metric} ", " score ", 1)
    words = f" ({_IN_WORDS[interval.method]})" if interval.method in _IN_WORDS else ""
    return f"Interval: {interval.method}{words}, for {target}."


class Tallied:
    """The members of a result that come straight from its tally."""

    _tally: Tally
    _engines: Sequence[Engine]

    @property
    def engines(self) -> dict[str, Engine]:
        """How each model was fitted."""
        return engines_after(self._tally.names, self._engines, self._tally)

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The fits and metrics that raised; unless scores are kept, the first 1,000.

        A ``split`` may be a bootstrap sample, with -1 for the fit on all rows, or a training set.
        """
        return self._tally.failures.in_order()

    def _model(self, model: str | None) -> int:
        return position_of("model", model, self._tally.names)


class Resampled(Tallied):
    _seed: int

    @property
    def random_state(self) -> int:
        """The seed that replays this run."""
        return self._seed

    @property
    def n_splits(self) -> int:
        """The number of splits, or bootstrap samples, that were run."""
        return self._tally.n_splits

    def choices(self, *, model: str | None = None) -> list[dict[str, Any] | None]:
        """What a search chose in each split, or None where it failed."""
        log = self._tally.choices[position := self._model(model)]
        if not log.n_chosen:
            raise ValueError(
                f"{self._tally.names[position]} is no search, so it chose nothing; "
                "evaluate a GridSearch or a StepwiseSearch."
            )
        if log.by_split is None:
            raise ValueError("The choices were not kept; run with keep='scores'.")
        return [None if at < 0 else copy.deepcopy(log.distinct[at]) for at in log.by_split]


def choice_notes(tally: Tally) -> Iterator[str]:
    """One line for each search, with its most frequent choices."""
    for name, log in zip(tally.names, tally.choices, strict=True):
        if log.n_chosen:
            shown = sorted(range(len(log.counts)), key=lambda at: -log.counts[at])[:_MOST_SHOWN]
            parts = [f"{describe(log.distinct[at]):.200} in {log.counts[at]:,}" for at in shown]
            if n_others := log.n_chosen - sum(log.counts[at] for at in shown):
                parts.append(f"others in {n_others:,}")
            splits = f"{log.n_chosen:,} split{'s' * (log.n_chosen != 1)}"
            yield f"{name} chose {'; '.join(parts)} of {splits}."
