"""Every sample's predictions for all rows, as they lie among a tally's sums."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._predictions import Output, Predictions
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Ints
from fastresample.engine._limits import check_kept_samples
from fastresample.engine._reducing import Tally
from fastresample.fitters._protocol import Fitted
from fastresample.splitters._block import Block

_OUTPUTS: tuple[Output, ...] = ("labels", "probabilities", "decisions", "values", "std")


class Kept(NamedTuple):
    """Of one model."""

    samples: Ints
    """The numbers of those whose fit did not fail."""
    copies: Array
    """How often each row was drawn: all samples × rows."""
    by_sample: Predictions
    """All samples × rows × the output's shape."""
    own: Predictions
    """Of the fit on all rows."""

    @classmethod
    def of(cls, tally: Tally, model: int) -> "Kept":
        sums = tally.sums
        if "copies" not in sums:
            raise ValueError("The predictions were not kept; run with keep='predictions'.")
        by_sample, own = (
            {
                output: sums[kind, model, output]
                for output in _OUTPUTS
                if (kind, model, output) in sums
            }
            for kind in ("by sample", "own")
        )
        return cls(np.flatnonzero(~sums["failed", model]), sums["copies"], by_sample, own)


def kept_parts(
    truth: Truth, block: Block, fits: Sequence[Fitted], whole_fits: Sequence[Fitted]
) -> dict[Any, list[Array]]:
    """The last query of `fits` is all rows. Only the first block has `whole_fits`."""
    shape = len(block), block.universe.size
    # Only here does an iterator of samples show its length.
    check_kept_samples(block.first + len(block), truth, shape[1], len(fits))
    entries = block.train.set_numbers() * shape[1] + block.train.rows
    copies = np.bincount(entries, minlength=shape[0] * shape[1]).reshape(shape)
    parts: dict[Any, Array] = {"copies": copies.astype(np.min_scalar_type(copies.max()))}
    for model, fit in enumerate(fits):
        parts["failed", model] = fit.failed
        for output, array in fit.predictions[-1].items():
            parts["by sample", model, output] = array.reshape(*shape, *array.shape[1:])
    for model, fit in enumerate(whole_fits):
        parts |= {("own", model, output): array for output, array in fit.predictions[0].items()}
    return {key: [part] for key, part in parts.items()}
