"""`PCA`, from each training set's cross-products."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import lapack
from sklearn.decomposition import PCA

from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._types import NO_FLOATS, Array, Floats, Floats2
from fastresample.fitters._rules import FLAG, IGNORED, Rule, Rules, one_of
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._reading import as_floats
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._tables import Numbers, Table, Unsupported, Values
from fastresample.fitters.steps._writing import combine

_MOST_COLUMNS = 1000
_MOST_COLUMNS_FOR_ALL_VECTORS = 20
"""Up to so many, LAPACK finds all of them sooner than a few."""
_LEAST_LEAD = 1e-8
"""Of a component's largest loading, which gives its sign, and of a share of the variance."""
_UNSURE = "has components that rounding decides"


class Project(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        PCA: {
            "n_components": Rule(lambda n: n != "mle" and n != 0, "a count, a share or None"),
            "copy": FLAG,
            "whiten": FLAG,
            "svd_solver": one_of("auto", "full", "covariance_eigh"),
            **dict.fromkeys(("tol", "iterated_power", "n_oversamples"), IGNORED),
            **dict.fromkeys(("power_iteration_normalizer", "random_state"), IGNORED),
        }
    }

    def apply(self, table: Table) -> Table:
        own = self.dense(self.complete(as_floats(table)))
        if own.is_rounded:
            raise Unsupported("float32 rounding could turn its components")
        if not TableProducts.suits(own) or own.width > _MOST_COLUMNS:
            raise Unsupported(f"it is given over {_MOST_COLUMNS:,} columns")
        own = self._with_exact_solver(own)
        is_skipped = np.any([note.splits for note in own.notes if note.kind != "warning"], axis=0)
        found: list[Floats2 | None] = [None] * len(own.splits)
        source = TableProducts(own, np.empty((len(own.values.array), 0)), NO_FLOATS, True)
        with ONE_BLAS_THREAD:
            for splits, _, grams, _ in () if is_skipped.all() else source.chunks():
                for split, products, means, magnitude, _ in zip(
                    range(splits.start, splits.stop), *grams, strict=True
                ):
                    width, n_train = own.n_kept[split], own.splits.n_train[split]
                    sums = products[:width, :width], means[:width], magnitude[:width]
                    found[split] = self._components(*sums, n_train) if width else None
        counts = np.array([0 if each is None else len(each) for each in found])
        coefficients = np.zeros((len(found), max(1, counts.max()), own.width + 1))
        for into, each in zip(coefficients, found, strict=True):
            if each is not None:
                into[: len(each), : each.shape[1] - 1], into[: len(each), -1] = (
                    each[:, :-1],
                    each[:, -1],
                )
        rows, stacked = own.splits.stack
        out = np.empty((rows.rows.size, coefficients.shape[1]))
        combine(own, coefficients, rows, out)
        kept = np.arange(out.shape[1]) < counts[:, None]
        result = own.holding(
            Values(out, np.zeros(out.shape[1], bool)), stacked, kept=kept, is_inexact=True
        )
        return self.doubt(result, _UNSURE, counts == 0)

    def _with_exact_solver(self, table: Numbers) -> Numbers:
        n_rows, widths, wanted = table.splits.n_train, table.n_kept, self.params["n_components"]
        if self.params["svd_solver"] != "auto" or wanted is None or wanted < 1:
            return table
        is_exact = (n_rows >= 10 * widths) | (np.maximum(n_rows, widths) <= 500)
        is_exact |= wanted >= 0.8 * np.minimum(n_rows, widths)
        what = "takes its randomized solver on data of this shape; svd_solver='full' is compiled"
        return self.doubt(table, what, ~is_exact)

    def _components(
        self, products: Floats2, means: Floats, magnitude: Floats, n_rows: int
    ) -> Floats2 | None:
        """Each with its intercept last; None if in doubt."""
        wanted, width = self.params["n_components"], len(means)
        most = min(width, n_rows)
        count = most if wanted is None or wanted < 1 else int(wanted)
        noise = magnitude.max() + n_rows * (means @ means)
        if count > most or not noise < np.inf:
            return None
        spreads, vectors = _leading(products, min(count + 1, width))
        if wanted is not None and wanted < 1:
            shares = spreads.cumsum() / products.trace()
            count = int(shares.searchsorted(wanted, "right")) + 1
            if count > most or not np.abs(shares - wanted).min() > _LEAST_LEAD:
                return None
        gaps = (spreads - np.append(spreads[1:], 0.0))[:count]
        vectors = vectors[:count]
        highest, lowest = vectors.max(axis=1), vectors.min(axis=1)
        is_apart = gaps.min() * MAX_AMPLIFICATION > max(noise, spreads[0])
        if not (is_apart and np.abs(highest + lowest).min() > _LEAST_LEAD):
            return None
        factors = np.sign(highest + lowest)
        if self.params["whiten"]:
            factors /= np.sqrt(spreads[:count] / (n_rows - 1)).clip(np.finfo(float).eps)
        vectors = vectors * factors[:, None]
        return np.column_stack([vectors, -(vectors @ means)])


def _leading(matrix: Floats2, count: int) -> tuple[Floats, Array]:
    """The greatest eigenvalues, descending, and their vectors as rows."""
    size = len(matrix)
    if size > _MOST_COLUMNS_FOR_ALL_VECTORS and 3 * count < size:
        # The drivers for a few vectors bisect for each value, which takes longer than finding all.
        turns, diagonal, beside, factors, _ = lapack.dsytrd(matrix, lower=1, lwork=32 * size)
        spreads, has_failed = lapack.dsterf(diagonal, beside)
        blocks = np.ones(size, np.int32), np.full(size, size, np.int32)
        vectors, n_failed = lapack.dstein(diagonal, beside, spreads[-count:], *blocks)
        if not (has_failed or n_failed):
            vectors[1:] = lapack.dormqr("L", "N", turns[1:, :-1], factors, vectors[1:], count)[0]
            return spreads[: -count - 1 : -1], vectors.T[::-1]
    every: Any = np.linalg.eigh(matrix)
    return every.eigenvalues[::-1], every.eigenvectors.T[::-1]
