"""The kernel cache notices a changed helper, and a cache is not required."""

import sys

import numba
import pytest

from fastresample._jit import kernel

HELPER = "from fastresample._jit import helper\n@helper\ndef step(x):\n    return x + {}\n"
KERNEL = """
from fastresample._jit import kernel
from edited_helper import step
@kernel
def advance(x: int) -> int:
    return step(x)
"""


def test_editing_a_helpers_file_recompiles_its_callers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(KERNEL)
    for size in (1, 20):
        (tmp_path / "edited_helper.py").write_text(HELPER.format(size))
        for name in ("edited_helper", "caller"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        assert __import__("caller").advance(0) == size


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    @kernel
    def double(x: int) -> int:
        return 2 * x

    assert double(4) == 8
