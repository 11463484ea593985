"""Cores, growth, checkpoints, memory and start-up: the package compared with itself."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest
from sklearn.datasets import load_diabetes, make_regression
from sklearn.linear_model import Ridge

import fastresample as fr

X, Y = load_diabetes(return_X_y=True)

PEAK_MEMORY = """
import sys
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
import fastresample as fr
cv = fr.KFold(10, n_repeats=int(sys.argv[1]) // 10)
fr.evaluate(Ridge(), *load_diabetes(return_X_y=True), cv=cv, keep="summary")
# Not ru_maxrss, which starts at the peak of the parent process.
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
"""
START_UP = """
import time
import numba, sklearn.datasets, sklearn.linear_model, sklearn.model_selection, sklearn.pipeline
numba.njit(lambda: 0)()  # Numba finishes importing itself on first use.
started = time.perf_counter()
from fastresample.__main__ import _main
_main([])
print(time.perf_counter() - started)
"""


def last_number(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    printed = subprocess.check_output(command, env=os.environ | environment, text=True)
    return float(printed.split()[-1])


def ridge(X, y, n_repeats, **options):
    return partial(fr.evaluate, Ridge(), X, y, cv=fr.KFold(10, n_repeats=n_repeats), **options)


@pytest.mark.parametrize(("engine", "n_repeats"), [("auto", 150_000), ("generic", 300)])
def test_two_cores(race, engine, n_repeats):
    run, n_splits = ridge(X, Y, n_repeats, engine=engine), 10 * n_repeats
    case = f"Two cores: ridge, diabetes, {n_repeats:,} × 10-fold, engine {engine}"
    peers, warm_up = {"one core": (run, n_splits, 1.7)}, ridge(X, Y, 50, engine=engine, n_jobs=2)
    race(case, (partial(run, n_jobs=2), n_splits), peers, 3, False, warm_up)


@pytest.mark.parametrize("what", ["rows", "repeats"])
def test_growth(what, report):
    def seconds(factor):
        n_rows, n_repeats = (20_000 * factor, 20) if what == "rows" else (20_000, 20 * factor)
        run = ridge(*make_regression(n_rows, 20, random_state=0), n_repeats)
        times = []
        for _ in range(5):
            started = time.perf_counter()
            run()
            times.append(time.perf_counter() - started)
        return min(times)

    report(f"Ten times the {what}: {seconds(10) / seconds(1):.1f}× the time (target: at most 12×)")


def test_checkpointing(race, tmp_path):
    paths = (tmp_path / f"{number}.checkpoint" for number in itertools.count())
    run = ridge(X, Y, 500_000)
    ours = lambda: run(checkpoint=next(paths)), 5 * 10**6
    peers = {"no checkpoint": (run, 5 * 10**6, 0.953)}  # Under 5% more time.
    race(
        "With a checkpoint: ridge, diabetes, 500,000 × 10-fold",
        ours,
        peers,
        3,
        False,
        ridge(X, Y, 1),
    )


@pytest.mark.parametrize("engine", ["auto", "generic"])
def test_ctrl_c(engine, report):
    def interrupt():
        sent.append(time.perf_counter())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    sent = []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    ridge(X, Y, 20, engine=engine, n_jobs=2)()
    threading.Timer(1, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        ridge(X, Y, 10**7, engine=engine, n_jobs=2, keep="summary")()
    seconds = time.perf_counter() - sent[0]
    report(f"Ctrl-C on two cores, engine {engine}: {seconds:.2f} s (target: a second or two)")


@pytest.mark.skipif(sys.platform != "linux", reason="The peak is read from /proc.")
def test_memory(report):
    last_number(PEAK_MEMORY, 100)  # Compiling would add to the first peak.
    few, many = (last_number(PEAK_MEMORY, n_splits) for n_splits in (10**5, 10**7))
    report(
        f"Peak memory: {few:.0f} MiB at 100,000 splits, {many:.0f} MiB at ten million, "
        f"{many / few - 1:+.1%} (target: within 10%)"
    )


def test_start_up(report, tmp_path):
    first, *later = (last_number(START_UP, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(4))
    report(
        f"The whole demo beyond importing Numba and scikit-learn: {first:.1f} s on an empty cache "
        f"(target: 20 s), then {min(later):.2f} s (target: 1 s)"
    )
