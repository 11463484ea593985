"""Outputs that a model does not give itself, but that follow from those it gives."""

from collections.abc import Sequence

import numpy as np

from fastresample._core._predictions import Output
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import regression_truth
from fastresample.fitters._protocol import Fitted, Fitter
from fastresample.metrics import rmse
from fastresample.splitters._block import Block


def derivable(offered: set[Output], task: Task) -> dict[Output, Output]:
    """Each output that can be derived, with the one that it comes from."""
    if task.truth.is_classification:
        return {"values": "labels"} if "labels" in offered and task.truth.values.size else {}
    return {"std": "values"} if offered == {"values"} else {}


class LabelsAsValues:
    """Lets regression metrics score a classifier of numeric labels."""

    def __init__(self, inner: Fitter, task: Task) -> None:
        self._inner, self._values = inner, task.truth.classes.astype(np.float64)[:, None]

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        results = self._inner.predict(block, queries)
        for fitted in results:
            for predictions in fitted.predictions:
                predictions["values"] = self._values[predictions["labels"]]
        return results


class ResidualSpread:
    """Takes the root mean square of the training residuals as the predictive spread."""

    def __init__(self, inner: Fitter, task: Task) -> None:
        self._inner, self._truth = inner, regression_truth(task.truth.values, task.fit_weights)

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        has_train = any(query is block.train for query in queries)
        asked = list(queries) if has_train else [*queries, block.train]
        train = next(i for i, query in enumerate(asked) if query is block.train)
        results = self._inner.predict(block, asked)
        for fitted in results:
            spread = rmse._score(self._truth, block.train, fitted.predictions[train])
            del fitted.predictions[len(queries) :]
            for query, predictions in zip(queries, fitted.predictions, strict=True):
                predictions["std"] = np.repeat(spread, query.sizes)
        return results
