"""Where the last digits of what the steps computed could choose a row's side of a threshold.

On evenly spaced values a query row often lies midway between two training rows, which is where
trees cut. Each function takes one split's table, and its rows written out with the query rows last.
"""

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._types import EPSILON, Floats, Floats2, Ints
from fastresample.fitters.steps._rescale import Standardise
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._tables import Numbers

ON_A_THRESHOLD = "a row may lie on a threshold, where the rounding of the steps chooses its side"

_OF_COMPUTED_COLUMNS = 1e-11
"""The error of a projection or a product, over the column's size."""
_FEW_VALUES = 64
"""Among so few, three may be evenly spaced without being neighbours."""
_HARMLESS_SHARE = 0.25
"""Over the root of the rows: query rows whose losses cannot move a tenth of a half-width."""


def rounds_zeros(steps: Step) -> bool:
    """Whether what is 0 here may be a tiny number in scikit-learn, which float32 would keep."""
    return any(
        step.scaler.centres if isinstance(step, Standardise)
        else step.kind.__name__ in ("PCA", "SplineTransformer")
        or step.params.get("feature_range", (0,))[0] != 0
        for step in steps.leaves()
    )  # fmt: skip


def brackets(table: Numbers, X: Floats2, n_train: int, steps: Step) -> list[Floats2]:
    """For a learner that rounds to float32: none if that leaves no doubt. Else X with the query
    rows as far above the training rows as scikit-learn's could be, and as far below."""
    columns, errors = _errors(table, X)
    own = X.take(columns, axis=1)
    is_open = (own + errors).astype(np.float32) > (own - errors).astype(np.float32)
    if not is_open.any():
        return []
    is_zero = np.abs(own) <= errors
    is_open &= ~is_zero | (table.is_rounded or rounds_zeros(steps))
    moves = None
    for at in np.flatnonzero(is_open.any(axis=0)):
        values, tolerance = own[:, at], 4 * np.nanmax(errors[:, at])
        zeros = is_open[:, at] & is_zero[:, at]
        is_moved = is_open[:, at] & ~zeros & (values != np.round(values))
        if is_moved.any() and not _is_even(values, tolerance):
            is_moved[:] = False
        if zeros.any() and _is_even_with_zero(values[~zeros], tolerance):
            is_moved |= zeros
        if is_moved.any():
            moves = np.zeros_like(X) if moves is None else moves
            moves[is_moved, columns[at]] = errors[is_moved, at]
    if moves is None:
        return []
    moves[:n_train] *= -1
    return [X + moves, X - moves]


def midway_moves(table: Numbers, X: Floats2, n_train: int) -> Floats2 | None:
    """For a learner that cuts between neighbouring values, in float64: by query row, what takes
    it clear above each threshold that it may lie on. None if too few do to matter."""
    columns, errors = _errors(table, X, every_column=True)
    moves = np.zeros_like(X[n_train:])
    for at, column in enumerate(columns):
        known, asked = np.unique(X[:n_train, column]), X[n_train:, column]
        if known.size > 1:
            above = known.searchsorted(asked).clip(1, known.size - 1)
            gaps, reach = np.abs(known[above] + known[above - 1] - 2 * asked), 4 * errors[:, at]
            moves[gaps <= reach[n_train:], column] = np.nanmax(reach)
    return None if _is_harmless(int(moves.any(axis=1).sum()), len(moves), n_train) else moves


def sides_score_alike(found: Predictions, targets: Floats2, asked: Ints, n_train: int) -> bool:
    """`found` is of the `asked` rows, then of those on thresholds moved up, and then moved down."""
    units = {"decisions": 2.0, "probabilities": 0.5}
    if "values" in found:  # A robust spread, since an outlier would hide the others' moves.
        units["values"] = np.median(np.abs(found["values"][: asked.size] - targets[asked]))
    for output, own in found.items():
        above, below = np.split(own[asked.size :], 2)
        gaps = np.abs(above - below).reshape(len(above), -1).max(axis=1)
        shares = np.minimum(gaps / units[output], 1.0) if units.get(output) else gaps > 0
        if not _is_harmless(float(shares.sum()), asked.size, n_train):
            return False
    return True


def _is_harmless(n_moved: float, n_query: int, n_train: int) -> bool:
    return bool(n_moved <= _HARMLESS_SHARE * n_query / np.sqrt(n_train))


def _errors(table: Numbers, X: Floats2, every_column: bool = False) -> tuple[Ints, Floats2]:
    """The columns that were computed, and how far their cells may be from scikit-learn's."""
    kept = table.kept[0]
    shift, factor = table.shift[0, kept], table.factor[0, kept]
    is_code = (table.coded_by[kept] >= 0) & (shift == 0) & (factor == 1)
    columns = np.flatnonzero(~is_code | every_column)
    sizes = np.abs(X.take(columns, axis=1))
    share = 4 * np.finfo(np.float32).eps if table.is_rounded else EPSILON * (4 + len(X) ** 0.5 / 2)
    errors: Floats2 = float(share) * (sizes + np.abs(shift * factor)[columns])
    if not table.splits.is_shared:
        errors += _OF_COMPUTED_COLUMNS * np.fmax.reduce(sizes, initial=0.0)
    return columns, errors


def _is_even(values: Floats, tolerance: float) -> bool:
    steps = np.diff(np.unique(values))
    return bool(steps.size < _FEW_VALUES or (np.abs(np.diff(steps)) <= tolerance).any())


def _is_even_with_zero(values: Floats, tolerance: float) -> bool:
    """Whether one is the opposite or the double of another."""
    known = np.unique(values[~np.isnan(values)])
    wanted = np.concatenate([-known, 2 * known])
    return bool(
        (known.searchsorted(wanted - tolerance) < known.searchsorted(wanted + tolerance)).any()
    )
