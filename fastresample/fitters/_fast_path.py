"""What a fast path declares and does. See "Adding to it" in docs/architecture.md."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias

import numpy as np

from fastresample._core._predictions import Output, Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import NO_FLOATS, Array, Bools, Floats, Ints
from fastresample.fitters._rules import Rules
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.steps._scaler import Scaler
from fastresample.splitters._block import Block

if TYPE_CHECKING:
    from fastresample.fitters.steps._step import Step
    from fastresample.fitters.steps._tables import Numbers


class NoFastPath(Exception):
    """Its text says why, and what would unlock a path."""


class Mismatch(NoFastPath):
    """The path does not do what the installed scikit-learn does."""


class CostOfVersion(NoFastPath):
    """The path would run on a scikit-learn that it was tested with."""


@dataclass(frozen=True)
class Recipe:
    """A scikit-learn estimator, and plain descriptions of the steps before it."""

    estimator_type: type
    params: Mapping[str, Any]
    scaler: Scaler
    """The step just before the estimator, which a path takes as a `ColumnMap`."""
    steps: Step | None = None
    """Those that come before both, if any. A path sees only what they give."""
    is_sparse: bool = False
    """Whether they give the estimator a sparse matrix."""
    is_rounded: bool = False
    """Whether ours round otherwise to any effect, as where they compute in float32."""
    is_single: bool = False
    """Whether they give float32."""
    is_read: bool = False
    """Whether the path reads each split's map, so that equal maps are not worth looking for."""
    n_rows: int = field(default=1 << 62, repr=False)
    """Of the data that the engine was chosen on, for defaults that draw only on many rows."""


def target_precision_obstacle(task: Task) -> str | None:
    """For estimators that average y in its own dtype."""
    if task.y.dtype.kind == "f" and task.y.itemsize < 8 and not task.truth.is_classification:
        return "y is float32, whose rounding the fast path lacks; pass float64"
    return None


def half_precision_obstacle(task: Task) -> str | None:
    """For solvers whose paths allow for float32 at the least."""
    if task.matrix.rounding > np.finfo(np.float32).eps:
        return "X is float16, whose rounding the fast path lacks; pass float32 or float64"
    return None


Exactness: TypeAlias = Literal["exact", "equivalent"]


class SubsetFitter(Protocol):
    def predict(self, support: Bools, moves: Ints, is_forward: bool) -> tuple[Array, Bools]:
        """Held-out values with each column of `moves` added to `support`, or dropped from it.

        They come as moves × entries × targets, and with whether each move can be trusted.
        """


class FastPath(ABC):
    """Compiled fits of one family of estimators, sharing work between splits."""

    rules: ClassVar[Mapping[type, Rules]]
    """Every parameter of each estimator type. One that is missing means the generic fitter."""
    method: ClassVar[str]
    """How it works, in a few words, for the result's table."""
    fallback_reasons: ClassVar[tuple[str, ...]]
    """Why it may not vouch for a fit, with the remedy, to follow "because"; by code, from 1."""
    is_exact: ClassVar[bool] = True
    """Else it is equivalent. `exactness` may decide by the recipe."""
    swept: ClassVar[tuple[str, ...]] = ()
    """Parameters in which the recipes of one instance may differ."""
    casts_to_float32: ClassVar[bool] = False
    """Whether the estimator rounds any X to float32, so that the dtype of X is no matter.
    Where the steps' last digits could change that rounding, it is fitted on both extremes."""
    hands_back_by_row: ClassVar[bool] = False
    """Whether one query row can put a split in doubt, so that other rows are worth a check."""
    fits_sparse_alike: ClassVar[bool] = False
    """Whether `predict` also stands for the estimator's fit of a sparse matrix."""
    fits_targets_apart: ClassVar[bool] = False
    """Whether each column of a numeric y gets the fit that it would get alone, at less cost."""
    reports_drift: ClassVar[bool] = False
    """Whether it gives the output of that name, and saves work by it."""
    minds_last_digits: ClassVar[bool] = False
    """Whether those of X can move a prediction, as that of a value on a threshold."""
    minds_ties: ClassVar[bool] = False
    """Whether the estimator must order the rows that its rounding ranks."""
    row_hashes: Floats = NO_FLOATS
    """From `hash_rows`, if so."""

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        """Why this recipe cannot run here although each parameter passed, with the remedy."""
        return None

    @classmethod
    def applies_scaler(cls, recipe: Recipe, task: Task) -> bool:
        """Else the recipe's scaler is to be the last of its steps."""
        return True

    @classmethod
    def output_obstacle(cls, recipe: Recipe, outputs: Collection[Output]) -> str | None:
        """Why only the estimator can give these. `predict` must then hand back every split."""
        return None

    @classmethod
    def loses_digits_on(cls, recipe: Recipe, table: Numbers) -> bool:
        """Whether what the steps make of all rows lets an exact path be only equivalent."""
        return False

    @classmethod
    def drops_columns(cls, recipe: Recipe) -> bool:
        """Whether coefficients may be exactly zero, so that different rows tie without rounding."""
        return False

    @classmethod
    def takes_gaps(cls, recipe: Recipe) -> bool:
        """Whether X may hold NaN."""
        return False

    @classmethod
    def reads_dtypes(cls, recipe: Recipe) -> bool:
        """Whether a frame's categorical columns are not mere numbers to the estimator."""
        return False

    @classmethod
    def any_obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        """That of X itself, or else the path's own."""
        is_readable = task.matrix.has_gaps and cls.takes_gaps(recipe)
        return (None if is_readable else task.matrix.obstacle) or cls.obstacle(recipe, task)

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "exact" if cls.is_exact else "equivalent"

    @classmethod
    def is_exact_on(cls, recipe: Recipe, task: Task) -> bool:
        """For a path whose exactness the task's weights can spoil."""
        return cls.exactness(recipe) == "exact"

    @classmethod
    def trial(cls, recipe: Recipe, task: Task) -> tuple[Recipe, Task] | None:
        """A cheaper job on which the path is exact, for the check to run in place of this one.

        It has no steps. If this recipe has, the task's X means nothing.
        """
        return None

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        """Whether the fit depends on random draws: it is then spared the check,
        and unless ``engine="fast"`` a fixed random_state asks for scikit-learn's own draws."""
        return False

    @classmethod
    def usual_gap(cls, recipe: Recipe, n_rows: int) -> float:
        """Of an equivalent regression, in residuals: beyond it, the check looks at the scores."""
        return 1e-6

    @classmethod
    def fewest_fits(cls, recipe: Recipe, task: Task) -> int:
        """The shortest run that repays the check, which costs a real fit and a fast one."""
        return 4

    @classmethod
    def why_slower(cls, recipe: Recipe, task: Task) -> str | None:
        """Than the estimator, on this machine. Asked once a run, and not by ``engine="fast"``."""
        return None

    @classmethod
    def repays_single_fit(cls, n_train: int, n_query: int) -> bool:
        """Behind refitted steps, where splits share nothing."""
        return True

    @classmethod
    def counts_votes(cls, recipe: Recipe) -> bool:
        """Whether its probabilities are shares of a few votes, and so tie."""
        return False

    @classmethod
    def subset_fitter(cls, recipe: Recipe, task: Task, block: Block) -> SubsetFitter | None:
        """For a stepwise search, if fits on subsets of the columns can share work."""
        return None

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        """Whether `predict_table` suits the first split of what the steps gave, and those like it.

        Otherwise the path is prepared for the numbers themselves, if need be for each split.
        """
        return False

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        """As `predict`, for the table's splits, which keep equally many columns.

        A recipe's scaler has been applied.
        """
        raise NotImplementedError

    @abstractmethod
    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        """Prepare for one task. Split `i` draws from ``random_bits(seed, i)``."""

    @abstractmethod
    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        """Fill each recipe's arrays, which hold zeros, for the outputs that they name.

        Give, by recipe and split, whether the result can be trusted, or else a code: 0 if it
        can, or that of the reason. The real estimator is fitted where it cannot. Several threads
        call this at once.
        """
