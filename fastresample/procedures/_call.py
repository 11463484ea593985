"""One call of a procedure: its checked models and options, and the steps that all calls take."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from fastresample._core._task import Task, make_task
from fastresample.engine._runner import Runner
from fastresample.fitters._model import Model
from fastresample.metrics._metric import Metric
from fastresample.procedures import _identity, _setup
from fastresample.procedures._passing import metrics_for
from fastresample.procedures._recipients import settle_recipients


class Call:
    metrics: dict[str, Metric]

    def __init__(self, runner: Runner, estimator: Any, engine: str, on_error: str) -> None:
        _setup.check_run_options(engine, on_error)
        self.runner, self.seed, self.raises = runner, runner.seed, on_error == "raise"
        self.estimators = _setup.named_estimators(estimator)
        self._engine, self._on_error = engine, on_error

    def make_task(self, X: Any, y: Any, scoring: Any, cv: Any = None, **data: Any) -> Task:
        """This also settles `metrics`. `data` holds the keywords of `make_task`."""
        is_classification = _setup.is_classification(self.estimators, y, scoring)
        task = make_task(X, y, is_classification=is_classification, **data)
        metrics = metrics_for(task, scoring, self.estimators)
        task, self.metrics = settle_recipients(task, metrics, self.estimators.values(), cv)
        return task

    def match(self, parts: Callable[[], _identity.Parts]) -> None:
        """Refuse a checkpoint that differs in the models, the metrics, the options or `parts`."""
        shared = self.estimators, self.metrics, self._engine, self._on_error
        self.runner.match(lambda: _identity.of_call(*shared) | parts())

    def options(self, n_splits: int | None, can_grow: bool = True) -> dict[str, Any]:
        """For `model_for`."""
        n_splits = self.runner.planned(n_splits) if can_grow else n_splits
        return {"engine": self._engine, "on_error": self._on_error, "n_splits": n_splits}

    def models(
        self, task: Task, n_splits: int | None, can_grow: bool = True, **more: Any
    ) -> list[Model]:
        options = self.options(n_splits, can_grow) | more
        return [
            model_for(self.runner, name, [each], task, self.metrics, **options)
            for name, each in self.estimators.items()
        ]


def model_for(
    runner: Runner,
    name: str,
    candidates: Sequence[Any],
    task: Task,
    metrics: Mapping[str, Metric],
    *,
    engine: str,
    **options: Any,
) -> Model:
    """As `prepare_model`, but on the engine that the checkpoint began with."""
    prepare = partial(
        _setup.prepare_model, name, candidates, task, metrics, seed=runner.seed, **options
    )
    return (
        runner.engines.choose(name, prepare, engine) if runner.engines else prepare(engine=engine)
    )
