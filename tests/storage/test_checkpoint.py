"""Resuming, extending and refusing checkpoints."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn import model_selection as sk
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample.errors import FitFailedWarning, ResamplingWarning
from fastresample.storage import _checkpoint
from tests.plain_models import Moody
from tests.unruly_models import Logged, logged

Y = np.arange(20.0)
X = np.c_[Y, np.sin(Y)]
ROOT = Path(__file__).parents[2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.fr"


@pytest.fixture
def log(tmp_path):
    return str(tmp_path / "fits.log")


@pytest.mark.parametrize(
    "splitter",
    [
        lambda n: fr.KFold(4, n_repeats=n),
        lambda n: fr.Bootstrap(4 * n),
        lambda n: sk.RepeatedKFold(n_splits=4, n_repeats=n),
        lambda n: sk.ShuffleSplit(4 * n, random_state=0).split(X),
    ],
)
def test_only_what_is_new_is_fitted(splitter, path, log):
    def run(n_repeats, **options):
        return fr.evaluate(Logged(log), X, Y, cv=splitter(n_repeats), **options)

    first = run(3, checkpoint=path)
    again, longer = run(3, checkpoint=path), run(5, checkpoint=path)
    assert len(logged(log)) == 20
    assert again.random_state == longer.random_state == first.random_state
    assert again.summary().equals(first.summary())
    assert longer.summary().equals(run(5, random_state=first.random_state).summary())
    if hasattr(splitter(2), "split"):  # A generator does not tell that it is shorter.
        np.testing.assert_array_equal(run(2, checkpoint=path).scores(), first.scores()[:8])


@pytest.mark.parametrize(
    "options",
    [
        {"cv": fr.KFold(4, n_repeats=3, stratify=True), "train_scores": True},
        {"cv": fr.KFold(4, n_repeats=3), "pooled": True, "keep": "predictions"},
        {"cv": fr.Holdout(stratify=True)},
    ],
)
def test_everything_is_replayed(options, path, monkeypatch):
    options = options | {"scoring": ["accuracy", "roc_auc"], "checkpoint": path}
    first = fr.evaluate(GaussianNB(), X, Y % 3 == 0, **options)
    monkeypatch.setattr("fastresample.engine._resampling.ScoreSplits.__call__", None)
    again = fr.evaluate(GaussianNB(), X, Y % 3 == 0, **options)
    assert str(again) == str(first)
    np.testing.assert_array_equal(again.confusion_matrix(), first.confusion_matrix())
    np.testing.assert_array_equal(again.roc_curve().tpr, first.roc_curve().tpr)


def test_a_single_holdout_can_grow_and_shrink(path, tmp_path):
    def run(n_repeats, path):
        return fr.evaluate(Ridge(), X, Y, cv=fr.Holdout(n_repeats=n_repeats), checkpoint=path)

    assert run(1, path).scores()[0] == run(9, path).scores()[0]
    assert run(9, tmp_path / "b").scores()[0] == run(1, tmp_path / "b").rescore("rmse").estimate()


def test_failures_and_warnings_are_replayed(path):
    models = {"fails": Moody(7), "warns": Moody(7, "warn")}
    for _ in range(2):
        with pytest.warns(FitFailedWarning), pytest.warns(RuntimeWarning, match="1 time"):
            result = fr.evaluate(models, X, Y, checkpoint=path)
        assert [failure.message for failure in result.failures] == ["no 7"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"X": X + (Y == 3)[:, None] * 1e-12}, "'X'"),
        ({"y": Y[::-1]}, "'y'"),
        ({"groups": Y // 2}, "'groups'"),
        ({"score_weight": Y}, "'score_weight'"),
        ({"cv": fr.KFold(5)}, "'cv'"),
        ({"cv": fr.KFold(4, stratify=True)}, "'cv'"),
        ({"scoring": "mae"}, "'scoring'"),
        ({"estimator": Ridge(2)}, "'parameter alpha of Ridge'"),
        ({"engine": "generic"}, "'engine'"),
        ({"random_state": 1}, "random_state=0, not 1"),
        ({"pooled": True}, "'pooled'"),
        ({"keep": "predictions"}, "'keep'"),
        ({"train_scores": True}, "'train_scores'"),
    ],
)
def test_another_run_is_refused(change, named, path):
    call = {"estimator": Ridge(), "X": X, "y": Y, "cv": fr.KFold(4), "random_state": 0}
    fr.evaluate(**call, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"belongs to another run.*{named}"):
        fr.evaluate(**call | change, checkpoint=path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_other_foreign_splits_are_refused(path):
    fr.evaluate(Ridge(), X, Y, cv=sk.ShuffleSplit(4, random_state=0).split(X), checkpoint=path)
    with pytest.raises(ValueError, match="cv gives other splits"):
        fr.evaluate(Ridge(), X, Y, cv=sk.ShuffleSplit(4, random_state=1).split(X), checkpoint=path)


@pytest.mark.parametrize(
    ("first", "second"),
    [(fr.KFold(4), fr.KFold(4, n_repeats=2)), (sk.KFold(4), sk.KFold(4, shuffle=True))],
)
def test_a_stepwise_search_refuses_other_splits(first, second, path):
    fr.StepwiseSearch(Ridge(), cv=first, checkpoint=path).fit(X, Y)
    with pytest.raises(ValueError, match="differs in 'cv'"):
        fr.StepwiseSearch(Ridge(), cv=second, checkpoint=path).fit(X, Y)


def test_a_pooled_curve_refuses_a_longer_repeat(path):
    splits = list(sk.ShuffleSplit(4, random_state=0).split(X))
    options = {"param_name": "alpha", "param_range": [1, 2], "pooled": True, "checkpoint": path}
    fr.validation_curve(Ridge(), X, Y, cv=splits[:2], **options)
    with pytest.raises(ValueError, match="differs in 'pooled'"):
        fr.validation_curve(Ridge(), X, Y, cv=splits, **options)


def test_other_settings_of_scikit_learn_are_refused(path):
    fr.evaluate(Ridge(), X, Y, checkpoint=path)
    with (
        sklearn.config_context(transform_output="pandas"),
        pytest.raises(ValueError, match="scikit-learn's transform_output"),
    ):
        fr.evaluate(Ridge(), X, Y, checkpoint=path)


def test_a_polars_category_resumes_after_others_are_made(path):
    frame = pl.DataFrame({"shop": ["1", "2"] * (len(Y) // 2)}, {"shop": pl.Categorical})
    first = fr.evaluate(DummyRegressor(), frame, Y, checkpoint=path)
    other = pl.Series(["new"], dtype=pl.Categorical)
    assert str(fr.evaluate(DummyRegressor(), frame, Y, checkpoint=path)) == str(first)
    changed = frame.with_columns(shop=other.gather([0] * len(Y)))
    with pytest.raises(ValueError, match="differs in 'X'"):
        fr.evaluate(DummyRegressor(), changed, Y, checkpoint=path)


def test_a_digest_that_read_the_process_still_serves(path, monkeypatch):
    frame = pl.DataFrame({"shop": ["1", "2"] * (len(Y) // 2)}, {"shop": pl.Categorical})
    with monkeypatch.context() as older:
        older.setattr(_checkpoint, "digest", partial(_checkpoint.digest, reads_process=True))
        first = fr.evaluate(DummyRegressor(), frame, Y, checkpoint=path)
    assert str(fr.evaluate(DummyRegressor(), frame, Y, checkpoint=path)) == str(first)


def test_models_cannot_be_kept(path):
    with pytest.raises(ValueError, match="keep='models'"):
        fr.evaluate(Ridge(), X, Y, keep="models", checkpoint=path)


def test_other_library_versions_warn(path, monkeypatch):
    fr.evaluate(Ridge(), X, Y, checkpoint=path)
    monkeypatch.setattr(_checkpoint, "version", lambda name: "99")
    with pytest.warns(ResamplingWarning, match="started with other versions"):
        fr.evaluate(Ridge(), X, Y, checkpoint=path)


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)
        connection.commit()


def flip_a_score(path):
    score = fr.evaluate(Ridge(), X, Y, checkpoint=path).scores()[5].tobytes()
    path.write_bytes(path.read_bytes().replace(score, score[::-1]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("x,y\n1,2\n" * 99), "not a fastresample file"),
        (lambda path: path.write_text("x"), "not a fastresample file"),
        (lambda path: (path.unlink(), execute(path, "CREATE TABLE t (x)")), "not a fastresample"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "format version 99"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is damaged"),
        (
            lambda path: execute(
                path, "DELETE FROM records WHERE start = 0 AND stream = 'pieces/call/0'"
            ),
            "is damaged",
        ),
        (
            lambda path: execute(path, "DELETE FROM records WHERE stream = 'fingerprint/call'"),
            "is damaged",
        ),
        (flip_a_score, "is damaged"),
        (lambda path: (path.unlink(), fr.evaluate(Ridge(), X, Y).save(path)), "is a saved result"),
    ],
)
def test_an_unusable_file_is_left_as_it_is(spoil, message, path):
    fr.evaluate(Ridge(), X, Y, checkpoint=path)
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        fr.evaluate(Ridge(), X, Y, checkpoint=path)
    assert path.read_bytes() == before


def test_a_file_in_use_is_refused(path):
    def splits():
        for split in sk.KFold(3).split(X):
            with pytest.raises(BlockingIOError, match="in use by another run"):
                fr.evaluate(Ridge(), X, Y, checkpoint=path)
            yield split

    assert fr.evaluate(Ridge(), X, Y, cv=splits(), checkpoint=path).n_splits == 3


def test_a_full_disk_leaves_the_last_good_checkpoint(path, log):
    resource = pytest.importorskip("resource")

    def run(n_repeats, **options):
        cv = fr.KFold(4, n_repeats=n_repeats)
        return fr.evaluate(Logged(log), X, Y, cv=cv, keep="predictions", random_state=0, **options)

    run(3, checkpoint=path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 8192, limits[1]))
    try:
        with pytest.raises(OSError, match="Check that the disk has room"):
            run(150, checkpoint=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    os.remove(log)
    run(3, checkpoint=path)
    assert logged(log) == []
    assert run(9, checkpoint=path).summary().equals(run(9).summary())


SCRIPT = """
import signal, sys, numpy as np, fastresample as fr
from fastresample.storage import _checkpoint
from tests.unruly_models import Logged
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts deaf to it.
path, log, n_jobs, interval = sys.argv[1:]
_checkpoint._SECONDS_BETWEEN_COMMITS = float(interval)
y = np.arange(20.0)
fr.evaluate(Logged(log, 0.004), np.c_[y, np.sin(y)], y, cv=fr.KFold(10, n_repeats=10**4),
            checkpoint=path, n_jobs=int(n_jobs), random_state=0)
"""


def start(path, log, n_jobs, seconds_between_commits, n_fits):
    """A long run in a process group of its own, once it has made so many more fits."""
    n_fits += len(logged(log))
    command = [
        sys.executable,
        "-c",
        SCRIPT,
        *map(str, (path, log, n_jobs, seconds_between_commits)),
    ]
    process = subprocess.Popen(command, cwd=ROOT, start_new_session=True, stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + 120
    while len(logged(log)) < n_fits and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.005)
    assert process.poll() is None
    return process


def resumed(path, log, n_repeats):
    """The scores, and the number of fits that were not in the checkpoint."""
    before = len(logged(log))
    cv = fr.KFold(10, n_repeats=n_repeats)
    scores = fr.evaluate(Logged(log, 0.004), X, Y, cv=cv, checkpoint=path).scores()
    return scores, len(logged(log)) - before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_run_that_is_killed_again_and_again(path, log):
    moments = random.Random(0)
    for _ in range(3):
        process = start(path, log, 1, 0.15, moments.randrange(70, 130))
        time.sleep(moments.uniform(0, 0.05))
        process.kill()
        process.wait()
    n_repeats = len(logged(log)) // 10 + 1
    scores, _ = resumed(path, log, n_repeats)
    # A kill costs at most the 0.15 s since the last commit and a piece of 0.1 s, at 4 ms a fit.
    assert len(logged(log)) - 10 * n_repeats <= 3 * 63
    cv = fr.KFold(10, n_repeats=n_repeats)
    np.testing.assert_array_equal(
        scores, fr.evaluate(Logged(log), X, Y, cv=cv, random_state=0).scores()
    )


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_the_workers_and_flushes_the_checkpoint(path, log):
    process = start(path, log, 2, 3600, 300)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) != 0
    for worker in set(logged(log)):
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
    assert resumed(path, log, 3)[1] < 30
