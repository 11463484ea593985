"""The arguments of the kernel that fits support vector machines."""

from typing import NamedTuple

from fastresample._core._types import (
    Floats,
    Floats2,
    Ints,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts,
    OutInts2,
)
from fastresample.fitters.paths._grouped import grouped

BY_SCALE = -1.0
"""In the place of a gamma that comes from each training set."""


@grouped
class Problems(NamedTuple):
    """A regression has one class."""

    X: Floats2
    codes: Ints
    targets: Floats
    weights: Floats
    train: Ints
    train_offsets: Ints
    query: Ints
    query_offsets: Ints
    scaling: Floats
    """By split, the shifts and then the scales."""
    class_weights: Floats2
    """By split."""
    known: Floats2
    row_sums: Floats
    """Both are empty, unless X holds only the numbers of rows whose products are known."""


@grouped
class Settings(NamedTuple):
    gammas: Floats
    """By form."""
    forms: Ints
    costs: Floats
    margins: Floats
    """The last three are by candidate, in order of form, margin and cost."""
    n_columns: int
    tol: float
    max_iter: int
    shrinks: bool
    is_single: bool
    """Whether the scaler computes in float32."""


@grouped
class Room(NamedTuple):
    state: OutFloats2
    order: OutInts
    """The training rows by class, then those without weight, and last a line of query rows."""
    starts: OutInts
    support: OutInts
    diagonal: OutFloats
    queries: OutFloats
    coefficients: OutFloats3
    """By candidate, training row and the class that it is set against."""
    intercepts: OutFloats2
    sums: OutFloats3
    """By candidate and pair, and the sums for a line of query rows."""
    share_used: OutFloats
    """Of the matrix's rows, lately. It chooses a way to get the same numbers."""


@grouped
class Fits(NamedTuple):
    votes: OutFloats3
    leads: OutFloats3
    """Both by candidate, entry and class. A lead is the sum of the decisions in its favour."""
    closest: OutFloats2
    """By candidate and split, the decision nearest to zero."""
    endings: OutInts2
    cancellations: OutFloats2
    """By what factor the kernel's argument magnifies rounding."""
