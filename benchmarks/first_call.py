"""The first call ever, in this checkout and in an earlier commit.

    python benchmarks/first_call.py COMMIT [--rounds 3] [-k NAME ...]

Each figure is the median CPU time of one `evaluate`, after the imports, in a new process with an
empty kernel cache. The two versions take turns, since a machine's speed drifts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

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


def seconds_of(call, source):
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", PROGRAM.format(call=call)]
        return float(subprocess.check_output(command, cwd=source, env=variables))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("-k", nargs="+", choices=CALLS, default=CALLS)
    options = parser.parse_args()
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
