"""The kernel cache notices changed code and damaged files, and a cache is not required."""

import gc
import sys

import numba
import numpy as np
import pytest

from fastresample._core import _jit
from fastresample._core._jit import kernel

needs_jit = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

HEAD = """
import enum, typing, numba.extending, numpy as np
from fastresample._core._jit import helper, kernel
"""
KERNEL = "{}\n@kernel\ndef advance(x: int) -> int:\n    return x + {}\n"
HELPER = "@helper\ndef step():\n    return {}\n"
INTRINSIC = """
@numba.extending.intrinsic
def step(context):
    return numba.int64(), lambda context, *_: context.get_constant(numba.int64, {})
"""


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Writes modules, and gives the kernel as a new process would find it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def load(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(HEAD + source)
        for name in ("edited", "caller"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        return __import__("caller").advance

    return load


@pytest.fixture
def watch(monkeypatch):
    """Begins a session on a terminal."""

    def begin():
        monkeypatch.setattr(_jit, "UNSAID", ["compiling"])
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)

    return begin


@pytest.mark.parametrize(
    ("source", "name", "use"),
    [
        (HELPER, "step", "step()"),
        (HELPER, None, "edited.step()"),
        ("SIZE = {}", "SIZE", "SIZE"),
        ("SIZE = {}", None, "edited.SIZE"),
        ("SIZES = (0, {})", "SIZES", "SIZES[1]"),
        ("SIZES = np.r_[np.zeros(900, int), {}, np.zeros(900, int)]", "SIZES", "SIZES[900]"),
        ("class Size(enum.IntEnum):\n    OWN = {}", "Size", "Size.OWN.value"),
        (
            "Pair = typing.NamedTuple('Pair', [(n, int) for n in ('ab' if {} == 1 else 'ba')])",
            "Pair",
            "Pair(1, 20).a",
        ),
        pytest.param(INTRINSIC, "step", "step()", marks=needs_jit),
    ],
)
def test_a_change_in_another_file_recompiles(source, name, use, imported):
    caller = KERNEL.format(f"from edited import {name}" if name else "import edited", use)
    assert imported(caller=caller, edited=source.format(1))(0) == 1
    assert imported(edited=source.format(20))(0) == 20


def test_code_that_was_imported_before_an_edit_is_not_cached_as_the_new(imported):
    old = imported(
        caller=KERNEL.format("from edited import step", "step()"), edited=HELPER.format(1)
    )
    new = imported(edited=HELPER.format(20))
    assert (old(0), new(0)) == (1, 20)


@needs_jit
@pytest.mark.parametrize("suffix", ["nbi", "nbc", "seal"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: np.random.default_rng(0).bytes(len(content)),
        # The code still loads, and would add another number.
        lambda content: content.replace(b"\x78\x56\x34\x12", b"\x00\x56\x34\x12") + b".",
    ],
)
def test_a_damaged_cache_is_made_again(suffix, spoil, imported, tmp_path, capsys, watch):
    imported(caller=KERNEL.format("", 0x12345678))(0)
    (path,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    path.write_bytes(spoil(path.read_bytes()))
    for printed in ("compiling\n", ""):
        watch()
        assert imported()(0) == 0x12345678
        assert capsys.readouterr().err == printed


@needs_jit
@pytest.mark.parametrize(
    ("place", "printed"),
    [
        ("terminal", ("", "compiling\n")),
        ("notebook", ("compiling\n", "")),
        ("log", ("", "")),
        ("worker", ("", "")),
    ],
)
def test_compiling_is_mentioned_once(place, printed, imported, capsys, watch, monkeypatch):
    watch()
    if place in ("notebook", "log"):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr("multiprocessing.parent_process", lambda: place == "worker" or None)
    for step in (1, 20):
        assert imported(caller=KERNEL.format("", step))(0) == step
    assert capsys.readouterr() == printed


@needs_jit
@pytest.mark.parametrize("is_enabled", [False, True])
def test_a_failed_compilation_leaves_the_collector_as_it_was(is_enabled, imported):
    advance = imported(caller=KERNEL.format("", "'text'"))
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            advance(0)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


@needs_jit
def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    @kernel
    def double(x: int) -> int:
        return 2 * x

    assert double(4) == 8
