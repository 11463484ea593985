"""What the work on a block sends back to be tallied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fastresample._core._stored import stored
from fastresample.engine._batch import Batch, Scores
from fastresample.fitters._protocol import Fault, Fitted
from fastresample.fitters._reasons import ReasonsByModel, by_model
from fastresample.splitters._block import Block

ModelFault = tuple[int, Fault]
"""With the position of its model."""


@stored("outcome")
@dataclass
class Outcome:
    """Each candidate of a model counts as a model of its own."""

    n_splits: int = 0
    scores: dict[str, Scores] = field(default_factory=dict)
    """For the tally's sides of these names."""
    parts: dict[Any, Any] = field(default_factory=dict)
    """For the tally's sums of these keys."""
    faults: list[ModelFault] = field(default_factory=list)
    reasons: ReasonsByModel = field(default_factory=dict)
    """Of the splits that a fast path handed back."""
    choices: list[list[Any]] = field(default_factory=list)
    n_test_rows: int = 0
    n_train_rows: int = 0
    batch: Batch | None = None
    """The predictions, if they are to be kept, or wait for the rest of a pooled repeat."""
    models: dict[int, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, block: Block, fits: Sequence[Fitted]) -> Outcome:
        """How the fits went, before anything is scored."""
        return cls(
            len(block),
            faults=[(model, fault) for model, fit in enumerate(fits) for fault in fit.faults],
            reasons=by_model(fit.reasons for fit in fits),
            choices=[fit.choices for fit in fits],
            n_test_rows=block.test.rows.size,
            n_train_rows=block.n_train_entries,
            models={model: fit.models for model, fit in enumerate(fits) if fit.models},
        )
