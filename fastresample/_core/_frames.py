"""Hand columns to pandas or polars, neither of which is required."""

import importlib
import importlib.util
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from fastresample._core._checks import check_choice

Backend: TypeAlias = Literal["pandas", "polars"] | None

_BACKENDS = ("pandas", "polars")


def make_frame(columns: Mapping[str, Any], backend: Backend) -> Any:
    """With no `backend`, pandas if it is installed, else polars."""
    if backend is not None:
        check_choice("backend", backend, _BACKENDS)
    for name in _BACKENDS if backend is None else (backend,):
        if importlib.util.find_spec(name):
            return importlib.import_module(name).DataFrame(dict(columns))
    raise ImportError(
        f"A frame needs {backend or 'pandas or polars'}; "
        f"install it with: pip install {backend or 'pandas'}"
    )
