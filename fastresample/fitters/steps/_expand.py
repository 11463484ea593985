"""Steps that learn nothing, and so run once unless the steps before them differ by split."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, combinations_with_replacement
from math import comb
from typing import Any, ClassVar

import numpy as np
from sklearn.preprocessing import FunctionTransformer, Normalizer, PolynomialFeatures

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Array, Floats2, Ints, OutFloats2
from fastresample.fitters._rules import FLAG, IGNORED, Rule, Rules, one_of, or_none
from fastresample.fitters.steps._reading import as_floats, as_given
from fastresample.fitters.steps._step import Step, finite
from fastresample.fitters.steps._tables import FLOAT, Numbers, Table, Unsupported, Values
from fastresample.fitters.steps._writing import written_out

_MOST_TERMS = 20_000
_JUMPS = np.sign, np.floor, np.ceil, np.rint, np.trunc, np.spacing, np.reciprocal
"""They can turn a rounding into a whole step."""

ELEMENTWISE = or_none(
    Rule(lambda f: isinstance(f, np.ufunc) and f.nin == f.nout == 1, "a NumPy ufunc")
)


def _computed(step: Step, table: Numbers, make: Callable[[Floats2], Array], **own: Any) -> Numbers:
    """Of a table without a map or gaps."""

    def compute() -> tuple[Values, bool]:
        array = np.ascontiguousarray(make(table.values.array))
        is_finite = np.isfinite(np.vdot(array, array)) or np.isfinite(array).all()
        return Values(array, np.zeros(array.shape[1], bool)), bool(is_finite)

    values, is_finite = table.splits.fixed((table.values, step.key), compute)
    result = table.holding(values, table.splits, **own)
    return result if is_finite else finite(step, result)


class Polynomial(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        PolynomialFeatures: {
            "degree": IGNORED, "interaction_only": FLAG, "include_bias": FLAG, "order": IGNORED,
        }
    }  # fmt: skip

    def apply(self, table: Table) -> Table:
        own, degree = self.complete(as_floats(table)), self.params["degree"]
        ends = [0, degree] if np.ndim(degree) == 0 else np.asarray(degree).tolist()
        if len(ends) != 2 or np.asarray(ends).dtype.kind != "i" or not 0 <= ends[0] <= ends[1] > 0:
            raise Unsupported(f"it has degree={degree!r}")
        are_distinct, has_bias = self.params["interaction_only"], self.params["include_bias"]
        firsts, rests, skipped = _terms(own.width, *ends, are_distinct)
        if own.is_sparse.any() and firsts.size > _MOST_TERMS // 40:
            raise Unsupported("its sparse columns are too many to make dense")

        def expand(array: Floats2) -> Floats2:
            out = np.empty((len(array), firsts.size))
            _multiply(array, firsts, rests, out)
            if skipped == 1:
                return np.ascontiguousarray(out[:, 0 if has_bias else 1 :])
            return np.delete(out, slice(1 if has_bias else 0, skipped), axis=1)

        own = written_out(own)
        return _computed(self, own, expand, kept=expand(own.kept.astype(float)) > 0)


@lru_cache(16)
def _terms(width: int, least: int, most: int, are_distinct: bool) -> tuple[Ints, Ints, int]:
    """From the constant on, each term's first column and the term of its other columns.

    Also gives the first term, other than the constant, that has the `least` degree.
    """
    n_terms = sum(comb(width + (0 if are_distinct else n - 1), n) for n in range(1, most + 1))
    if n_terms > _MOST_TERMS:
        raise Unsupported(f"it makes over {_MOST_TERMS:,} columns")
    choose = combinations if are_distinct else combinations_with_replacement
    terms = [term for degree in range(most + 1) for term in choose(range(width), degree)]
    place = {term: at for at, term in enumerate(terms)}
    firsts, rests = np.array([(term[0], place[term[1:]]) if term else (0, 0) for term in terms]).T
    return firsts.copy(), rests.copy(), sum(len(term) < max(least, 1) for term in terms)


@kernel
def _multiply(array: Floats2, firsts: Ints, rests: Ints, out: OutFloats2) -> None:
    keep_loops_plain()
    for row in range(len(array)):
        out[row, 0] = 1.0
        for j in range(1, firsts.size):
            out[row, j] = array[row, np.uint64(firsts[j])] * out[row, np.uint64(rests[j])]


class Normalise(Step):
    rules: ClassVar[Mapping[type, Rules]] = {Normalizer: {"norm": IGNORED, "copy": FLAG}}

    def apply(self, table: Table) -> Table:
        own = written_out(self.complete(as_floats(table)))
        order = {"l1": 1, "l2": 2, "max": np.inf}[self.params["norm"]]
        least = 10 * np.finfo(own.dtype).eps

        def normalise(array: Floats2) -> Floats2:
            norms = np.linalg.norm(array, order, axis=1, keepdims=True)
            # Whether so short a row counts as zero depends on rounding, and on sparsity.
            return array / np.where(norms == 0, 1.0, np.where(norms < 100 * least, np.nan, norms))

        return _computed(self, own, normalise, kept=own.kept, is_inexact=True)


class Elementwise(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        FunctionTransformer: {
            "func": ELEMENTWISE,
            "inverse_func": IGNORED,
            "validate": FLAG,
            "accept_sparse": FLAG,
            "check_inverse": FLAG,
            "feature_names_out": one_of(None, "one-to-one"),
            "kw_args": one_of(None),
            "inv_kw_args": IGNORED,
        }
    }

    def apply(self, table: Table) -> Table:
        function = self.params["func"]
        if function is None and not self.params["validate"]:
            return table
        own = as_given(table)
        if not isinstance(own, Numbers) or function is None:
            raise Unsupported("its columns are not plain numbers")
        checks_inverse = self.params["check_inverse"] and self.params["inverse_func"] is not None
        own = self.dense(self.complete(own) if self.params["validate"] or checks_inverse else own)
        # A frame's columns keep their own types, which their common one may hide.
        kinds = getattr(
            getattr(getattr(table, "source", None), "data", None), "dtypes", [own.dtype]
        )
        if not all(gives_floats(function, kind) for kind in (*kinds, own.dtype)):
            raise Unsupported(f"{function.__name__} does not compute its columns as float64")
        if function in _JUMPS and own.is_mapped:
            raise Unsupported(f"{function.__name__} could magnify rounding")
        own = written_out(own) if own.is_scaled or own.is_coded else own
        old, splits = own.values, own.splits
        values, is_sound = splits.fixed((old, self.key), lambda: self._values(old))
        if splits.bounds is not None:
            is_sound = np.logical_and.reduceat(is_sound, splits.bounds[:-1])
        elif not is_sound.all():
            raise Unsupported("it gives values that are not finite, or that its inverse misses")
        else:
            is_sound = np.ones(own.kept.shape, bool)
        fill = function(own.fill)
        is_sound &= np.isfinite(fill) | np.isnan(own.fill)
        own = replace(own, values=values, fill=fill, dtype=FLOAT)
        return self.doubt_columns(own, "gives values that are not finite", ~is_sound)

    def _values(self, old: Values) -> tuple[Values, Array]:
        """And whether each is sound."""
        array, inverse = self.params["func"](old.array), self.params["inverse_func"]
        is_sound = np.isfinite(array) | np.isnan(old.array)
        if self.params["check_inverse"] and inverse is not None:
            if not ELEMENTWISE.accepts(inverse) or self.params["inv_kw_args"]:
                raise Unsupported("it checks an inverse that is no NumPy ufunc")
            is_sound &= np.isclose(old.array, inverse(array), 1e-8, 1e-10, equal_nan=True)
        return Values(np.where(np.isinf(array), 0.0, array), old.has_gaps), is_sound


def gives_floats(function: Any, dtype: Any) -> bool:
    """Whether it gives, for a column of this type, what it gives for the same float64."""
    name = str(getattr(dtype, "numpy_dtype", dtype)).lower()
    try:
        kinds = function.resolve_dtypes((np.dtype(name), None))
    except TypeError:
        return False
    return bool(kinds == (FLOAT, FLOAT))
