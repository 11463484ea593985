"""The kernel cache under a read-only install, and with processes that start together."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fastresample as fr

SCRIPT = """
import fastresample as fr
tests = [test for _, test in fr.Holdout(2, random_state=0).split(range(5))]
print(fr.__file__, fr.metrics.mse(range(5), [0] * 5, index=tests)[0])
"""


def start(folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT],
        cwd=folder,
        env=inherited | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def check(process):
    """Gives the file that the package was imported from."""
    place, score = process.communicate()[0].rsplit(maxsplit=1)
    ((_, test),) = fr.Holdout(2, random_state=0).split(range(5))
    assert (process.returncode, float(score)) == (0, (test**2).mean())
    return Path(place)


def test_an_install_with_nowhere_to_write(tmp_path):
    source, copy = Path(fr.__file__).parent, tmp_path / "fastresample"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not bind root, so a file stands where each cache folder would go.
    for package in copy.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    blocked = str(copy / "__pycache__")
    assert check(start(tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked)).parent == copy
    assert not list(tmp_path.rglob("*.nbi"))


def test_processes_that_start_together_on_an_empty_cache(tmp_path):
    root = Path(fr.__file__).parent.parent
    for process in [start(root, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]:
        check(process)
    cached = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}
    check(start(root, NUMBA_CACHE_DIR=str(tmp_path)))
    assert cached
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")} == cached
