"""Unseeded calls draw the same numbers in every run of the tests and of the doctests."""

import os
import random
from types import SimpleNamespace

import numpy as np
import pytest

from fastresample._core import _rng

SEED = int(os.environ.get("FASTRESAMPLE_TEST_SEED", "0"))


def restart():
    _rng.secrets = SimpleNamespace(randbits=random.Random(SEED).getrandbits)
    np.random.seed(SEED)  # noqa: NPY002 (scikit-learn's unseeded objects draw from it)


def pytest_collectstart():
    restart()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    restart()


# Once more, as a shared fixture draws only for the first test that asks for it.
@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    restart()
