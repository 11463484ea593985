"""The table behind the contract test. Each module here lists its `CASES`."""

import importlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastresample.fitters._paths import PATHS
from fastresample.fitters._registry import path_named


@dataclass(frozen=True)
class Case:
    """An estimator whose fast path must predict what its own refits do."""

    estimator: Any
    tolerance: float = 1e-8
    refit_with: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that make scikit-learn's fit repeatable."""
    thorough: bool = False
    """Meets every scenario and splitter. A type without such a case gets one of its defaults."""
    falls_back: Mapping[str, str] = field(default_factory=dict)
    """Scenarios in which the path must hand splits back or decline, with words of its reason."""
    needs: Collection[str] = ()
    """Scenarios without which its parameters are invalid."""
    skips: Collection[str] = ()
    """Scenarios in which scikit-learn's answer is not unique."""

    def __str__(self):
        """Without addresses, which differ between the processes that collect the tests."""
        return re.sub(r"\s+|\bat\s+0x\w+", "", repr(self.estimator))


def all_cases():
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    modules = [importlib.import_module(f"{__name__}.{file.stem}") for file in files]
    cases = [case for module in modules for case in module.CASES]
    covered = {type(case.estimator) for case in cases if case.thorough}
    kinds = (kind for name in PATHS for kind in path_named(name).rules if kind.__name__ == name)
    return cases + [Case(kind(), thorough=True) for kind in kinds if kind not in covered]
