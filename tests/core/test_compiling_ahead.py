"""``python -m fastresample --compile``, without waiting for it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import fastresample as fr
from fastresample.__main__ import _main
from fastresample._core import _jit

PACKAGE = Path(fr.__file__).parent
LISTING = """
from unittest.mock import Mock
from fastresample import __main__, _core
_core._jit._compile = lambda function: print(function.__code__.co_filename) or Mock()
__main__._main(["--compile"])
"""


def test_every_kernel_in_the_source_is_compiled():
    """One that is made only when it is needed would be missed."""
    variables = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    done = subprocess.run(
        [sys.executable, "-c", LISTING], env=variables, capture_output=True, text=True, check=True
    )
    compiled = [Path(line) for line in done.stdout.splitlines()]
    for path in PACKAGE.rglob("*.py"):
        marks = re.findall(r"^ *@kernel$|[=,] kernel\(\w+\)", path.read_text("utf-8"), re.MULTILINE)
        assert compiled.count(path) >= len(marks), path
    assert len(compiled) > 50
    assert f"{len(compiled)}/{len(compiled)}" in done.stderr


@pytest.fixture
def one_kernel(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("pkgutil.walk_packages", lambda *_: [])
    monkeypatch.setattr(_jit, "KERNELS", [])

    @_jit.kernel
    def double(x: int) -> int:
        return 2 * x


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
@pytest.mark.usefixtures("one_kernel")
def test_it_fills_the_cache_in_place_of_the_demo(tmp_path, capsys):
    _main(["--compile"])
    assert len(list(tmp_path.rglob("*double*.nbc"))) == 1
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("is_off", "remedy"), [(0, "set NUMBA_CACHE_DIR"), (1, "unset it")])
@pytest.mark.usefixtures("one_kernel")
def test_it_fails_where_it_can_keep_nothing(is_off, remedy, monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    monkeypatch.setattr(numba.config, "DISABLE_JIT", is_off)
    with pytest.raises(SystemExit, match=remedy):
        _main(["--compile"])
