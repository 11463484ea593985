"""The table behind the contract test. Each module here lists its `CASES`."""

import importlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Case:
    """An estimator whose fast path must predict what its own refits do."""

    estimator: Any
    tolerance: float = 1e-8
    refit_with: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that make scikit-learn's fit repeatable."""
    thorough: bool = False
    """Meets every scenario and splitter, and not just a few. Each type needs one such case."""
    may_fall_back: Collection[str] = ()
    """Scenarios in which the path need not vouch for any split."""
    skips: Collection[str] = ()
    """Scenarios in which scikit-learn's answer is not unique."""

    def __str__(self):
        return "".join(repr(self.estimator).split())


def all_cases():
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    modules = [importlib.import_module(f"{__name__}.{file.stem}") for file in files]
    return [case for module in modules for case in module.CASES]
