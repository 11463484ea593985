"""Let pickles of the first release find their classes, in modules that have since moved."""

import sys
from functools import cache
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from fastresample._core._stored import CLASSES
from fastresample.storage import _version1

_GONE = {
    "fastresample": "_rows _truth _warnings results",
    "fastresample.engine": "_blockwise _bootstrapping _failures _fixed _scoring _selection "
    "_studies _tally",
    "fastresample.procedures": "_benchmark _bias_variance _bootstrap_validate _error_interval "
    "_evaluate _evaluate_predictions _grid_search _score_curves _simulate _stepwise_search",
    "fastresample.results": "_benchmark _bias_variance _evaluation _inference _pairwise "
    "_prediction_evaluation _records _saving _score_curve _searches _simulation _study_tally "
    "_validation",
}
_MOVED = {
    **dict.fromkeys(["Selection", "Rule", "HeldOut"], ".procedures.tuning._selection"),
    **dict.fromkeys(["Replay", "SimulationFailure"], ".procedures.studies._simulation"),
}


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.rpartition(".")
        is_gone = name in _GONE.get(package, "").split()
        return ModuleSpec(fullname, self, is_package=fullname in _GONE) if is_gone else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _successor


@cache
def _successor(name: str) -> Any:
    if name in _version1.PARTS or name == "Run":  # That one was only ever a cache.
        return SimpleNamespace
    if name in ("RowSets", "WilcoxonTest"):  # Unchanged, and without a dict to migrate in place.
        return CLASSES[_version1.SAME[name]]
    if name in _version1.SAME or name in _version1.CHANGED:
        return type(name, (), {"__setstate__": _become_migrated})
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module(_MOVED.get(name, "."), __package__), name)


def _become_migrated(old: Any, state: Any) -> None:
    """In place, since the unpickler has handed the object out already."""
    members = state[1] if isinstance(state, tuple) else state  # As of a class with slots.
    new = _version1.migrated(type(old).__name__, members)
    vars(old).update(vars(new))
    old.__class__ = type(new)


def install() -> None:
    sys.meta_path.append(_OldModules())
