"""The result of `bias_variance`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastresample._core._checks import check_flag
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, number
from fastresample._core._types import Floats, Floats2
from fastresample.engine._reducing import Tally
from fastresample.fitters._model import Engine
from fastresample.procedures._reporting import Tallied, engine_notes
from fastresample.procedures.studies._studies import failure_summary
from fastresample.stats._monte_carlo import Measure
from fastresample.storage._saving import Tabular

_TERMS = ("noise", "bias2", "variance", "total")


@stored("term")
@dataclass(frozen=True)
class Term(Measure):
    """One part of the loss.

    Attributes
    ----------
    value : float
        The mean over the test points.
    mc_error : float
        Due to the finite number of training sets, and of test points if they were drawn.
    per_point : ndarray
    """

    per_point: Floats = field(kw_only=True, repr=False, compare=False)


@stored("terms")
@dataclass(frozen=True, repr=False)
class Terms(Tabular):
    """The parts of one model's expected loss, each a `Term`.

    For 0-1 loss they are Domingos' terms times their factors. `bias2` is then the share of points
    where the most frequent prediction is not the best label; variance counts against the loss at
    those points, and so does noise where the prediction is not the best label.

    Attributes
    ----------
    noise, bias2, variance : Term
    total : Term
        Their sum.
    bias2_includes_noise : bool
        True if noise could not be told from bias. Then `bias2` is their sum and `noise` is NaN.
    loss : {"squared", "0-1"}
    """

    noise: Term
    bias2: Term
    variance: Term
    total: Term
    bias2_includes_noise: bool
    loss: str

    def _shown(self) -> dict[str, Term]:
        bias, variance = (
            ("bias²", "variance") if self.loss == "squared" else ("bias", "net variance")
        )
        if self.bias2_includes_noise:
            return {f"{bias} + noise": self.bias2, variance: self.variance, "total": self.total}
        return {"noise": self.noise, bias: self.bias2, variance: self.variance, "total": self.total}

    def _table(self) -> Table:
        rows = [[k, number(t.value), number(t.mc_error, 2)] for k, t in self._shown().items()]
        return Table(f"Parts of the {self.loss} loss", ["term", "value", "MC error"], rows)


@stored("bias_variance")
@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Tallied, Tabular):
    """Noise, bias and variance from one run of `bias_variance`. Print it for a table.

    Attributes
    ----------
    X_test : ndarray or None
        The test points, if they are a dense table of numbers.
    n_samples, n_simulations : int
    random_state : int
        The seed that replays this run.
    """

    _tally: Tally
    _engines: Sequence[Engine]
    X_test: Floats2 | None
    _knows_noise: bool
    _has_drawn_points: bool
    _may_train_on_points: bool
    _is_fixed_design: bool
    n_samples: int
    n_simulations: int
    random_state: int

    def terms(self, *, model: str | None = None, debias: bool = True) -> Terms:
        """One model's noise, bias, variance and total, overall and by test point.

        With B training sets, the squared bias of their mean prediction is too large by the
        variance over B. `debias` moves that part to the variance, so both are unbiased, and a
        squared bias near zero can come out negative. It has no effect on 0-1 loss.
        """
        sums = self._tally.sums["predictions", self._model(model)]
        by_point, errors = sums.terms(check_flag("debias", debias))
        if self._has_drawn_points:
            errors = np.sqrt(errors**2 + by_point.var(axis=1, ddof=1) / by_point.shape[1])
        if not self._knows_noise:
            by_point[0] = errors[0] = math.nan
        noise, bias2, variance, total = (
            Term(float(values.mean()), float(error), per_point=values)
            for values, error in zip(by_point, errors, strict=True)
        )
        loss = "0-1" if sums.is_classification else "squared"
        return Terms(noise, bias2, variance, total, not self._knows_noise, loss)

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per model: each term and its Monte Carlo error."""
        by_model = [self.terms(model=name) for name in self._tally.names]
        columns: dict[str, Any] = {"model": self._tally.names}
        for name, heading in self._headings().items():
            columns[heading] = [getattr(terms, name).value for terms in by_model]
            columns[f"{heading}_mc_error"] = [getattr(terms, name).mc_error for terms in by_model]
        return make_frame(columns, backend)

    def to_frame(self, backend: Backend = None) -> Any:
        """A frame of the terms with a row per model and test point."""
        by_model = [self.terms(model=name) for name in self._tally.names]
        points = np.arange(by_model[0].total.per_point.size)
        columns = {"model": np.repeat(self._tally.names, points.size)}
        columns["point"] = np.tile(points, len(by_model))
        for name, heading in self._headings().items():
            columns[heading] = np.concatenate([getattr(each, name).per_point for each in by_model])
        return make_frame(columns, backend)

    def _headings(self) -> dict[str, str]:
        if self._knows_noise:
            return {name: name for name in _TERMS}
        return {"bias2": "bias2_plus_noise", "variance": "variance", "total": "total"}

    def _table(self) -> Table:
        by_model = {name: self.terms(model=name) for name in self._tally.names}
        first, sums = by_model[self._tally.names[0]], self._tally.sums["predictions", 0]
        rows = [
            [name, *(number(term.value) for term in terms._shown().values())]
            for name, terms in by_model.items()
        ]
        errors = [
            ["  ± MC error", *(number(term.mc_error, 2) for term in terms._shown().values())]
            for terms in by_model.values()
        ]
        notes = []
        if not self._knows_noise:
            notes.append(
                "Noise cannot be told from bias without the true mean of y, so their sum is shown."
            )
        elif sums.is_classification:
            notes.append(
                "Domingos' terms, each times its factor, so that they add up. The least possible "
                f"error at these points is {number(1 - sums.expected.max(axis=1).mean())}."
            )
        if self._may_train_on_points:
            notes.append(
                "The test points are rows that training sets may also hold, which flatters "
                "flexible models; pass held-out X_test and y_test to avoid that."
            )
        notes += engine_notes(self.engines)
        if failures := failure_summary(self._tally.failures):
            notes.append(failures)
        title = (
            f"{first.loss.capitalize()} loss at {len(sums.expected):,} points: "
            f"{self.n_simulations:,} training sets of {self.n_samples:,} "
            f"{'fixed ' * self._is_fixed_design}rows, random_state={self.random_state}"
        )
        body = [row for pair in zip(rows, errors, strict=True) for row in pair]
        return Table(title, ["model", *first._shown()], body, 1, notes)
