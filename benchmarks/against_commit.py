"""Our side of every race, in this checkout and in an earlier commit.

    python benchmarks/against_commit.py COMMIT [--rounds 7] [-k EXPRESSION]

Two processes take brief turns, since a machine's speed drifts. A case's speed is the median ratio
of neighbouring turns. It fails if one has lost more than a fifth.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]


def start(source, pipes, log, options):
    turns = json.dumps({"pipes": pipes, "n_rounds": options.rounds, "log": str(log)})
    command = [sys.executable, "-m", "pytest", ROOT / "benchmarks", "-k", options.k, "-q"]
    command += ["-o", "pythonpath=", "-o", "addopts=", "-p", "no:cacheprovider", f"--turns={turns}"]
    command += ["--confcutdir", ROOT / "benchmarks"]  # The root's conftest imports this checkout.
    variables = os.environ | {"PYTHONPATH": str(source)}
    process = subprocess.Popen(command, cwd=source, env=variables, pass_fds=pipes, stdout=2)
    for end in pipes:
        os.close(end)
    return process


def times_in(log):
    times = defaultdict(list)
    for case, seconds in map(json.loads, log.read_text().splitlines()):
        times[case].append(seconds * 1e6)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("-k", default="not (test_jobs or test_suite or permutation)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", options.commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        logs, (there, back) = [Path(folder, "then"), Path(folder, "now")], (os.pipe(), os.pipe())
        # The first signal of the newer one is swallowed, so that only one runs at a time.
        reader = os.dup(back[0])
        newer = start(ROOT, (there[0], back[1]), logs[1], options)
        os.read(reader, 1)
        os.close(reader)
        older = start(folder, (back[0], there[1]), logs[0], options)
        has_failed = any([older.wait(), newer.wait()])
        then, now = map(times_in, logs)
    speeds = {case: np.median(np.divide(then[case], now[case])) for case in now if case in then}
    print("| Case | Then, µs | Now, µs | Speed |")
    for case, speed in speeds.items():
        print(f"| {case} | {min(then[case]):,.1f} | {min(now[case]):,.1f} | {speed:.2f} |")
    print(f"Geometric mean: {np.exp(np.log(list(speeds.values())).mean()):.2f}")
    lost = [case for case, speed in speeds.items() if speed < 0.8]
    sys.exit(f"Slower by over a fifth: {'; '.join(lost)}" if lost else has_failed)


if __name__ == "__main__":
    main()
