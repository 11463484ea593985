"""A search that ends a pipeline: the steps learn once from each outer training set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._protocol import Fitted, Fitter
from fastresample.fitters._transforming import Transformed, Transformer
from fastresample.procedures.tuning._nested import NestedFitter, NestedModel, SplitFitter
from fastresample.splitters._block import Block

_SPARSE = "its steps give a sparse matrix to the search; sparse_output=False makes it dense"


@dataclass(kw_only=True)
class SearchAfterSteps(Model):
    """Its one candidate is the pipeline."""

    transformer: Transformer
    search: NestedModel
    prefix: str
    """Of the search's parameters in the pipeline."""

    @property
    def is_compiled(self) -> bool:
        is_fast = self.engine.kind != "generic"
        return is_fast and self.search.is_compiled and not self.transformer.refitted

    def with_request(self, **changes: Any) -> Model:
        own, seed = super().with_request(**changes), changes.get("seed", self.transformer.seed)
        assert isinstance(own, SearchAfterSteps)
        own.search = cast(NestedModel, self.search.with_request(**changes))
        own.transformer = replace(self.transformer, seed=seed)
        return own

    def fitter(self, task: Task) -> Fitter:
        return super().fitter(task) if self.engine.kind == "generic" else _Fitter(self, task)


def after_steps(
    outer: Model, transformer: Transformer, whole: Transformed, search: NestedModel, prefix: str
) -> SearchAfterSteps:
    if whole.is_sparse and not search.inner.fits_sparse_alike:
        raise NoFastPath(_SPARSE)
    is_rounded = whole.is_inexact and search.inner.minds_last_digits
    reason = "; ".join([f"{search.engine.reason}, after its steps", *transformer.refitted])
    engine = Engine("equivalent" if is_rounded else search.engine.kind, reason)
    fields = {**vars(outer), "engine": engine}
    return SearchAfterSteps(**fields, transformer=transformer, search=search, prefix=prefix)


class _Fitter(SplitFitter):
    def __init__(self, model: SearchAfterSteps, task: Task) -> None:
        super().__init__(model, task)
        self._model, self._setting = model, model.transformer.setting(task)

    def on_paths(self, split: Block, queries: Sequence[RowSets]) -> Fitted:
        model = self._model
        own = model.transformer(self._setting, split, queries)
        if own.is_sparse and not model.search.inner.fits_sparse_alike:
            raise NoFastPath(_SPARSE)
        if obstacle := model.search.inner.obstacle(own.task):
            raise NoFastPath(obstacle)
        model.transformer.check_thresholds(own, model.search.inner)
        search = NestedFitter(model.search, own.task, model.candidates[0])
        fitted = search.on_paths(own.block, own.queries)
        # A real fit of our numbers settles ties by our rounding, and not by that of the real steps.
        is_unlike = own.is_inexact or own.is_sparse
        if fitted.reasons and is_unlike and model.engine.kind == "exact":
            raise NoFastPath(next(iter(fitted.reasons)))
        own.warn()
        fitted.choices = [
            choice and {f"{model.prefix}{name}": value for name, value in choice.items()}
            for choice in fitted.choices
        ]
        return fitted
