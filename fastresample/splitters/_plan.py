"""A splitter bound to one data set and one seed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fastresample._core._stored import stored
from fastresample._core._types import Array, Ints
from fastresample.splitters._block import Block

Scheme = Literal["kfold", "subsampling", "leave_one_out", "bootstrap", "time", "custom"]


@stored("design")
@dataclass(frozen=True)
class Design:
    """What inference needs to know about the splits."""

    scheme: Scheme
    n_splits: int | None
    """None until an iterator of splits has run out."""
    splits_per_repeat: int | None
    """None if all splits, however many, form one repeat."""
    description: str
    held_out_groups: Array | None = field(default=None, compare=False)
    """If each split tests one group, that group's label."""
    strata: Ints | None = field(default=None, compare=False)
    """By row, if the test sets are made to hold equal shares of them."""
    times: Ints | None = field(default=None, compare=False)
    """By row, the rank of its time, if each training set comes before its test set."""

    @property
    def is_single_holdout(self) -> bool:
        return self.n_splits == 1 and self.scheme in ("subsampling", "custom")


class Plan(ABC):
    design: Design
    test_size: int
    """Typical rows per test set, for sizing blocks."""
    writes_train: bool = False
    """Whether blocks hold their training sets."""
    is_random_access: bool = True
    """If False, blocks must be drawn once each, in order, where the plan was made."""
    largest_block: int = 1 << 62

    @abstractmethod
    def block(self, start: int, stop: int) -> Block:
        """Splits `start` to `stop`. Fewer, or none, if an iterator runs out."""

    def peek(self) -> Iterator[Block]:
        """Each split on its own, without using it up."""
        return (self.block(at, at + 1) for at in range(self.design.n_splits or 0))


def describe_repeats(n_repeats: int, single: str) -> str:
    return single if n_repeats == 1 else f"{n_repeats:,} × {single}"
