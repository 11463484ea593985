"""The first call ever, in this checkout and in an earlier commit.

    python benchmarks/first_call.py COMMIT [--rounds 3] [-k NAME ...]
    python benchmarks/first_call.py --jobs [--rounds 3]

Each figure is the median CPU time of one `evaluate`, after the imports, in a new process with an
empty kernel cache. The two versions take turns, since a machine's speed drifts. With
`--jobs`, this checkout alone runs each of the headline jobs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from jobs import JOBS

ROOT = Path(__file__).resolve().parents[1]

CALLS = {
    "generic": "Ridge(), *numbers, engine='generic'",
    "naive Bayes": "GaussianNB(), *classes",
    "ridge": "Ridge(), *numbers",
    "LDA": "LinearDiscriminantAnalysis(), *classes",
    "lasso": "Lasso(0.1), *numbers",
    "neighbours": "KNeighborsClassifier(), *classes",
    "forest": "RandomForestClassifier(10), *classes",
    "scaler + logistic": "make_pipeline(StandardScaler(), LogisticRegression()), *classes",
}

PROGRAM = """
import time
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
import fastresample as fr

numbers, classes = load_diabetes(return_X_y=True), load_breast_cancer(return_X_y=True)
started = time.process_time()
result = fr.evaluate({call}, cv=10, random_state=0)
seconds = time.process_time() - started
assert ("fast path" in str(result)) != ("generic" in {call!r}), result
print(seconds)
"""


JOB_PROGRAM = """
import sys, time, warnings
sys.path.insert(0, "benchmarks")
from jobs import JOBS
import fastresample as fr

warnings.simplefilter("ignore")
job = JOBS[{call!r}]
X, y = job.data()
started = time.process_time()
fr.evaluate(job.model, X, y, cv=10, scoring=job.scoring, random_state=0)
print(time.process_time() - started)
"""


def seconds_of(call, source, program=PROGRAM):
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", program.format(call=call)]
        return float(subprocess.check_output(command, cwd=source, env=variables))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("commit", nargs="?")
    subject.add_argument("--jobs", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("-k", nargs="+", choices=CALLS, default=CALLS)
    options = parser.parse_args()
    if options.jobs:
        for name in JOBS:
            turns = [seconds_of(name, ROOT, JOB_PROGRAM) for _ in range(options.rounds)]
            print(f"| {name} | {median(turns):.1f} |", flush=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", options.commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        print("| First call | Then, s | Now, s | Ratio |")
        for name in options.k:
            turns = [
                [seconds_of(CALLS[name], source) for source in (folder, ROOT)]
                for _ in range(options.rounds)
            ]
            then, now = map(median, zip(*turns, strict=True))
            ratio = median(new / old for old, new in turns)
            print(f"| {name} | {then:.1f} | {now:.1f} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
