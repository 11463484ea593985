import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FASTRESAMPLE_EXAMPLES", "25")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread_per_test_process():
    with threadpool_limits(1):
        yield


class Reference:
    """Values computed in R, with their data and resamples."""

    def __init__(self, folder):
        self.folder = folder
        self.entries = json.loads((folder / "reference.json").read_text())

    def values(self, entry):
        return self.entries[entry]["values"]

    def tolerance(self, entry):
        """Keywords for ``pytest.approx``."""
        given = self.entries[entry]["tolerance"]
        return {key: given[key] for key in ("rel", "abs") if key in given}

    def splits(self, entry):
        return json.loads((self.folder / self.entries[entry]["splits"]).read_text())

    def table(self, name):
        """Columns by name: floats where they parse, else text."""
        with open(self.folder / "data" / f"{name}.csv", newline="") as file:
            header, *rows = csv.reader(file)
        return dict(zip(header, map(_parsed, zip(*rows, strict=True)), strict=True))


def _parsed(column):
    try:
        return np.array([float(item) for item in column])
    except ValueError:
        return np.array(column)


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("FASTRESAMPLE_REFERENCE")
    if not folder:
        pytest.skip("FASTRESAMPLE_REFERENCE does not name the folder of values from R")
    return Reference(Path(folder))
