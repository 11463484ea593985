"""Times our call beside its peers, and prints the ratios. Nothing here asserts a time."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
from threadpoolctl import threadpool_limits

import fastresample

LINES = pytest.StashKey[list]()
_SECONDS_PER_TURN = 0.05


class Side(NamedTuple):
    """A whole public call that does `units` splits, resamples or calls."""

    call: Callable
    units: int
    target: float | None = None


def pytest_addoption(parser):
    parser.addoption(
        "--cpu-time", action="store_true", help="time the processor, to tune on a busy machine"
    )
    parser.addoption("--turns", type=json.loads, help="for against_commit.py")


def pytest_configure(config):
    config.stash[LINES] = []


def pytest_collection_modifyitems(config, items):
    if config.getoption("turns"):
        assert Path(fastresample.__file__).parents[1].samefile(os.environ["PYTHONPATH"])
        items[:] = [item for item in items if "race" in item.fixturenames]


@pytest.fixture
def report(request):
    """Add a line to the closing table."""
    return request.config.stash[LINES].append


@pytest.fixture
def race(report, request):
    """``race(case, (call, units), {peer: (call, units, target)})``, on one core each.

    After a warm-up the sides take turns, and each one's best round counts. Gives the ratios.
    """
    clock = time.process_time if request.config.getoption("cpu_time") else time.perf_counter

    if turns := request.config.getoption("turns"):
        return partial(_take_turns, **turns)
    benchmark = request.getfixturevalue("benchmark")

    def run(case, ours, peers, rounds=3, warm_up_peers=True, warm_up=None):
        sides = {"ours": Side(*ours)} | {name: Side(*peer) for name, peer in peers.items()}
        seconds = {name: [] for name in sides}

        def timed(name):
            started = clock()
            sides[name].call()
            seconds[name].append((clock() - started) / sides[name].units)

        def time_peers():
            for name in peers:
                timed(name)

        with threadpool_limits(1):
            (warm_up or sides["ours"].call)()
            for name in peers if warm_up_peers else ():
                sides[name].call()
            benchmark.pedantic(lambda: timed("ours"), setup=time_peers, rounds=rounds)
        benchmark.extra_info["seconds_per_unit"] = seconds
        own = min(seconds["ours"])
        for name in peers:
            peer, target = min(seconds[name]), sides[name].target
            goal = f"{target:g}×{'' if peer / own >= target else ' MISSED'}" if target else ""
            report(
                f"| {case} | {name} | {_duration(peer)} | {_duration(own)} "
                f"| {_three_digits(peer / own)}× | {goal} |"
            )
        return [min(seconds[name]) / own for name in peers]

    return run


def _take_turns(case, ours, *_, pipes, n_rounds, log, **__):
    """Time our side alone, and hand over to the other checkout's process before each turn."""
    side = Side(*ours)
    with threadpool_limits(1), open(log, "a") as file:
        for number in range(-1, n_rounds):
            with suppress(BrokenPipeError):
                os.write(pipes[1], b".")
            os.read(pipes[0], 1)
            marks = [time.perf_counter()]
            while marks[-1] - marks[0] < _SECONDS_PER_TURN:  # The first call finds cold caches.
                side.call()
                marks.append(time.perf_counter())
            if number >= 0:
                best = min(stop - start for start, stop in pairwise(marks))
                print(json.dumps([case, best / side.units]), file=file)


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("ratios")
    terminalreporter.line("| Case | Peer | Peer's time | Ours | Ratio | Target |")
    for line in config.stash[LINES]:
        terminalreporter.line(line)


def _three_digits(value):
    return f"{float(f'{value:.3g}'):,g}"


def _duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{_three_digits(seconds * scale)} {unit}"
