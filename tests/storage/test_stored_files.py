"""What each release stored still opens, and answers as it did then."""

import json
import pickle
import re
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from itertools import product

import pytest
from sklearn.base import clone

import fastresample as fr
from fastresample._core._stored import CLASSES
from fastresample.fitters import _choice
from fastresample.fitters.paths.trees._trees import Trees
from fastresample.inference import _methods
from fastresample.scheduling._worker import Worker
from fastresample.storage._format import FIELDS
from fastresample.storage._store import FORMAT_VERSION
from tests.storage import stored_more as more
from tests.storage.stored_answers import answers
from tests.storage.stored_calls import CALLS, FOLDER, numbers_shown

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*started with other versions"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::fastresample.errors.UndefinedScoreWarning"),
    pytest.mark.filterwarnings("ignore:The training rows are fitted almost perfectly"),
]
VERSIONS = [FOLDER / f"version{number}" for number in range(1, FORMAT_VERSION + 1)]
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
CORRECTED = r"left_out.* (interval|compare|pairwise)| friedman|/friedman |^friedman"
"""Version 1 took a normal quantile for a few groups, and gave p-values that few ranks cannot."""


@cache
def answers_in(folder):
    return json.loads((folder / "answers.json").read_text())


def assert_answers(found, folder, key):
    """A later release may answer more questions."""
    expected = answers_in(folder)[key]
    assert expected
    for question, items in expected.items():
        if folder.name == "version1" and re.search(CORRECTED, f"{key} {question}"):
            continue
        then = [
            pytest.approx(item, rel=1e-9, abs=1e-11, nan_ok=True) if type(item) is float else item
            for item in items
        ]
        assert found.get(question) == then, (key, question)


def is_in_order_among(items, others):
    """A table may gain columns."""
    rest = iter(others)
    return all(item in rest for item in items)


@each_version
def test_results(folder):
    for name, numbers in json.loads((folder / "shown.json").read_text()).items():
        assert is_in_order_among(numbers, numbers_shown(fr.load(folder / f"{name}.result"))), name
    for path in folder.glob("*.result"):
        assert_answers(answers(fr.load(path)), folder, path.name)


@each_version
def test_results_can_be_saved_again(folder, tmp_path):
    for path in folder.glob("*.result"):
        (old := fr.load(path)).save(tmp_path / "new")
        assert str(fr.load(tmp_path / "new")) == str(old)


@each_version
def test_results_keep_their_default_method(folder, monkeypatch):
    monkeypatch.setattr(_methods, "DEFAULTS", {"kfold": "wald", "fixed": "basic"})
    of_folds = "corrected_t" if folder.name == "version1" else "adjusted_t"
    for name, method in {"one_kfold": of_folds, "holdout": "bca", "two_fixed": "bca"}.items():
        assert fr.load(folder / f"{name}.result").summary()["method"][0] == method
    assert more.more_results()["one_kfold"].interval(model="ridge").method == "wald"


@each_version
@pytest.mark.parametrize("name", CALLS)
def test_finished_checkpoints(folder, name, tmp_path, no_new_work):
    no_new_work()
    resumed = CALLS[name](checkpoint=shutil.copy(folder / f"{name}.checkpoint", tmp_path))
    shown = json.loads((folder / "shown.json").read_text())
    assert is_in_order_among(shown[name], numbers_shown(resumed))


@pytest.mark.parametrize("engine", more.ENGINES)
@pytest.mark.parametrize(
    ("folder", "name"),
    [
        pytest.param(folder, name, id=f"{folder.name}-{name}")
        for folder, name in product(VERSIONS, more.INTERRUPTED)
        if folder.name != "version1" or name not in more.SINCE_VERSION_2
    ],
)
def test_interrupted_checkpoints(folder, name, engine, tmp_path, monkeypatch):
    key = f"interrupted/{name}.{engine}"
    path = shutil.copy(folder / key, tmp_path)

    def n_pieces():
        with closing(sqlite3.connect(path)) as file:
            return file.execute(
                "SELECT count(*) FROM records WHERE stream LIKE 'pieces%'"
            ).fetchone()

    before = n_pieces()
    assert_answers(answers(more.INTERRUPTED[name](engine=engine, checkpoint=path)), folder, key)
    assert (0,) < before < n_pieces()
    if name != "benchmark":  # Whose cells always go to a worker.
        monkeypatch.delattr(Worker, "__call__")
    assert_answers(answers(more.INTERRUPTED[name](engine=engine, checkpoint=path)), folder, key)


@each_version
@pytest.mark.parametrize("name", ["evaluate", "bootstrap_validate", "benchmark"])
def test_a_path_that_is_newer_than_a_checkpoint_is_not_taken(folder, name, tmp_path, monkeypatch):
    monkeypatch.setattr(Trees, "is_random", lambda recipe: False)
    monkeypatch.setattr(Trees, "exactness", lambda recipe: "exact")
    monkeypatch.setattr(_choice, "check_paths", lambda *_: _choice.WarningLog())
    fresh = fr.evaluate(more.MIXED["stump"], more.X, more.Y)
    assert fresh.engines["DecisionTreeRegressor"].kind == "exact"
    path = shutil.copy(folder / "interrupted" / f"{name}.auto", tmp_path)
    resumed = more.INTERRUPTED[name](checkpoint=path)
    assert (resumed["a"] if name == "benchmark" else resumed).engines["stump"].kind == "generic"


def test_a_changed_parameter_is_refused_whatever_scikit_learn_wrote_the_file(tmp_path):
    path = shutil.copy(FOLDER / "version1" / "interrupted" / "evaluate.auto", tmp_path)
    models = more.MIXED | {"stump": clone(more.MIXED["stump"]).set_params(max_depth=None)}
    call = more.INTERRUPTED["evaluate"]
    with pytest.raises(ValueError, match=r"differs in .* of stump"):
        fr.evaluate(models, *call.args[1:], **call.keywords, checkpoint=path)


@each_version
def test_pickles(folder):
    def unpickled(name):
        once = pickle.loads((folder / f"{name}.pickle").read_bytes())
        return once, pickle.loads(pickle.dumps(once))

    for results in unpickled("results"):
        for name, result in results.items():
            assert_answers(answers(result), folder, f"results.pickle/{name}")
            assert str(result)
    for searches in unpickled("searches"):
        for name, search in searches.items():
            assert type(search) in (fr.GridSearch, fr.StepwiseSearch)
            assert_answers(more.answers_of_search(search), folder, f"searches.pickle/{name}")
    for settings in unpickled("settings"):
        assert_answers(more.answers_of_settings(settings), folder, "settings.pickle")


@each_version
def test_a_pickled_search_keeps_its_held_out_predictions(folder):
    old = pickle.loads((folder / "searches.pickle").read_bytes())
    for name, new in more.searches().items():
        if isinstance(new, fr.GridSearch):
            assert old[name].corrected_score_ == pytest.approx(new.corrected_score_, rel=1e-9)


def test_the_newest_files_hold_every_record():
    assert CLASSES.keys() == FIELDS.keys()
    content = b"".join(path.read_bytes() for path in VERSIONS[-1].rglob("*.*"))
    assert [record for record in FIELDS if f'["{record}",'.encode() not in content] == []
