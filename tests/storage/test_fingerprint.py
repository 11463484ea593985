"""Equal values have equal digests however they are laid out, and changed code does not."""

import functools
import math
import os
import random
import sys
import textwrap

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import scipy.stats
from sklearn.linear_model import Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fastresample as fr
from fastresample.metrics import make_metric
from fastresample.storage._fingerprint import digest

A = np.arange(12.0).reshape(4, 3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (A, np.asfortranarray(A)),
        ([A, A], [A, A.copy()]),
        (np.array(["a", "b"]), np.array(["a", "b"], object)),
        (scipy.sparse.csr_array(A), scipy.sparse.csc_array(A)),
        (pd.DataFrame(A), pd.DataFrame({i: A[:, i] for i in range(3)}, index=[0, 1, 2, 3])),
        (pl.DataFrame(A), pl.concat([pl.DataFrame(A[:1]), pl.DataFrame(A[1:])], rechunk=False)),
        ({"a": 1, "b": {2, 3}}, {"a": 1, "b": {3, 2}}),
    ],
)
def test_layout_does_not_matter(first, second):
    assert digest(first) == digest(second)


def test_values_do():
    values = [
        A,
        A.reshape(3, 4),
        A.astype(np.float32),
        scipy.sparse.csr_array(A),
        scipy.sparse.csr_array(A[::-1]),
        pd.DataFrame(A),
        pd.DataFrame(A, columns=[0, 2, 1]),
        pd.DataFrame(A, index=[9, 8, 7, 6]),
        pd.Series(1, pd.date_range("2020", periods=2, tz="UTC")),
        pd.Series(1, pd.date_range("2021", periods=2, tz="UTC")),
        {"a": 1, "b": 2},
        {"b": 2, "a": 1},
        functools.update_wrapper(functools.partial(fbeta_score, beta=1), fbeta_score),
        functools.update_wrapper(functools.partial(fbeta_score, beta=2), fbeta_score),
        pd.Series(["a", "b"], dtype=pd.CategoricalDtype(["a", "b"])),
        pd.Series(["a", "b"], dtype=pd.CategoricalDtype(["b", "a"])),
        pl.DataFrame({"t": ["a", None]}),
        pl.DataFrame({"t": ["a", "None"]}),
        pl.Series(["a", "b"], dtype=pl.Categorical),
        pl.Series(["b", "a"], dtype=pl.Categorical),
        pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])),
        pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])),
        scipy.stats.loguniform(1, 2),
        scipy.stats.loguniform(1, 3),
        ["ab", "c"],
        ["a", "bc"],
        Ridge(1),
        Ridge(1.5),
        Ridge(random_state=np.random.RandomState(0)),
        Ridge(random_state=np.random.RandomState(1)),
        make_pipeline(StandardScaler(), Ridge()),
        make_pipeline(StandardScaler().set_output(transform="pandas"), Ridge()),
        FunctionTransformer(np.log),
        FunctionTransformer(np.exp),
        FunctionTransformer(np.mean),
        FunctionTransformer(np.median),
        FunctionTransformer(lambda x: x + 1),
        FunctionTransformer(lambda x: x + 2),
        functools.partial(np.clip, a_min=0),
        functools.partial(np.clip, a_min=1),
        make_scorer(fbeta_score, beta=1),
        make_scorer(fbeta_score, beta=2),
        make_metric(lambda y, p: 1),
        make_metric(lambda y, p: 2),
    ]
    assert len(set(map(digest, values))) == len(values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.DataFrame({"shop": ["a", "b", None]}, {"shop": pl.Categorical}),
        lambda: pl.Series([["a"], ["b", "a"]], dtype=pl.List(pl.Categorical)),
        lambda: {"alpha": scipy.stats.loguniform(1, 2)},
        lambda: FunctionTransformer(np.random.permutation),
        lambda: FunctionTransformer(random.gauss),
        lambda: [os.environ],
        lambda: np.array([(1, [2])], [("a", int), ("b", object)]),
    ],
)
def test_the_state_of_the_process_does_not_matter(make, monkeypatch):
    first = make()
    before = digest(first)
    other = pl.Series(["elsewhere"], dtype=pl.Categorical)
    monkeypatch.setenv("ANOTHER_SESSION", other[0])
    scipy.stats.norm.rvs(), random.random()
    assert digest(first) == digest(make()) == before


def test_an_arrow_table_has_a_digest():
    arrow = pytest.importorskip("pyarrow")
    assert digest(arrow.table({"a": [1, 2]})) != digest(arrow.table({"a": [1, 3]}))


SOURCE = """
    import numpy as np
    from sklearn.base import BaseEstimator
    SCALE, SETTINGS, CALLS, COUNTS = 2, {"power": 3}, [], {"fit": 0}
    def helper(x, shift=4):
        return np.clip(x * SCALE + shift, a_min=0, a_max=None)
    def make(offset):
        return lambda x: helper(x) + offset
    class Base(BaseEstimator):
        floor, n_fits = 6, 0
        @property
        def bonus(self):
            return 7
    class Model(Base):
        n_calls = 0
        def __init__(self, function=None):
            super().__init__()
            self.function = function
        def fit(self, X, y, sample_weight=None):
            CALLS.append(1)
            COUNTS["fit"] += 1
            Model.n_calls += 1
            return [self.function(x) ** SETTINGS["power"] for x in X]
    model = Model(make(5))
"""


def model_of(source):
    names = {"__name__": "__main__"}
    exec(textwrap.dedent(source), names)
    return names["model"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE + shift", "SCALE - shift"),
        ("= 2,", "= 9,"),
        ('"power": 3', '"power": 9'),
        ("shift=4", "shift=9"),
        ("make(5)", "make(9)"),
        ("= 6,", "= 9,"),
        ("return 7", "return 9"),
        ("a_min=0, a_max=None", "a_max=0, a_min=None"),
        ("for x in X", "for x in y"),
    ],
)
def test_any_code_that_a_model_reaches_counts(old, new):
    assert old in SOURCE
    assert digest(model_of(SOURCE)) != digest(model_of(SOURCE.replace(old, new)))


def test_comments_and_call_counts_do_not():
    model = model_of(SOURCE)
    before = digest(model)
    model.fit([1], [1])
    assert digest(model) == before
    assert (
        digest(model_of(SOURCE.replace("return 7", "# Seven.\n\n            return 7"))) == before
    )


@pytest.mark.parametrize(
    "source",
    [
        """
        class model:
            power = 111
            def fit(self, X):
                power = self.power
                return lambda x: x**power
        """,
        """
        STATE = {"calls": 0, "power": 111}
        def model(x):
            STATE["calls"] += 1
            return x ** STATE["power"]
        """,
        """
        import types
        STATE = types.SimpleNamespace(last=0, power=111)
        def model(x):
            STATE.last = x
            return x**STATE.power
        """,
        """
        import pandas as pd
        SHIFT = pd.Series([111])
        model = lambda x: SHIFT.add(x)
        """,
        """
        def model(x):
            return x**model.power
        model.power = 111
        """,
        """
        import typing
        class Source(typing.NamedTuple):
            size: int
            def __call__(self, x):
                return 111
        model = Source(1)
        """,
        """
        import functools
        class Scaled:
            def __init__(self, function, scale):
                functools.update_wrapper(self, function)
                self.scale = scale
            def __call__(self, x):
                return self.scale * self.__wrapped__(x)
        model = Scaled(abs, 111)
        """,
    ],
)
def test_a_setting_counts_wherever_it_is_kept(source):
    model = model_of(source)
    assert digest(model) != digest(model_of(source.replace("111", "222")))
    if not isinstance(model, type):
        model(1)
    assert digest(model) == digest(model_of(source))


@pytest.mark.parametrize("statement", ["import own_code", "from own_code import shift"])
def test_a_module_that_a_function_imports_counts(statement, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    model = model_of(f"def model(x):\n {statement}\n import absent\n return own_code.shift(x)")
    digests = []
    for shift in ("1", "22", "1"):
        (tmp_path / "own_code.py").write_text(f"def shift(x): return x + {shift}")
        digests.append(digest(model))
        del sys.modules["own_code"]
    assert digests[0] == digests[2] != digests[1]


class Node:
    def __init__(self, weight):
        self.weight = weight


@pytest.mark.parametrize("container", [list, set])
def test_a_web_of_objects_is_walked_once(container):
    def web(weight):
        nodes = [Node(0) for _ in range(20)] + [Node(weight)]
        for node in nodes:
            node.neighbours = container(nodes)
        return nodes[0]

    assert digest(web(1)) != digest(web(2))


@pytest.mark.parametrize(
    ("value", "in_version_1"),
    [
        (fr.KFold(), "7646d1392c7c"),
        (fr.Holdout(), "b0854ad6854f"),
        (fr.Bootstrap(), "17ad3ef4f175"),
        (fr.LeaveOneOut(), "5800b3fddb46"),
        (fr.RollingOrigin(), "04a1ae2fe52e"),
        (fr.GridSearch(None, {}), "08808692573a"),
        (fr.StepwiseSearch(None), "371f4bdddb96"),
        (fr.sources.Linear(2), "3a1ae2081668"),
        (fr.sources.Friedman1(), "32e6ee9cd373"),
        (fr.sources.Logistic(), "cc67aac19bcf"),
        (fr.sources.TwoGaussians(), "1482dfa63419"),
        (fr.sources.Empirical(np.eye(2), pd.Series([0.0, 1.0])), "149f10cf9128"),
        (fr.metrics.get("neg_log_loss"), "bad41eb10d74"),
        (fr.metrics.make_metric(math.dist, name="own"), "dbe806e20526"),
    ],
)
def test_our_objects_keep_their_digests_wherever_they_live(value, in_version_1, monkeypatch):
    assert digest(value)[:12] == in_version_1
    monkeypatch.setattr(type(value), "__module__", "fastresample.errors")
    assert digest(value)[:12] == in_version_1


def test_a_later_argument_counts_only_once_it_is_given():
    plain, newer = fr.RollingOrigin(), fr.RollingOrigin()
    newer.later = None
    assert digest(newer) == digest(plain)
    newer.later = 2
    assert digest(newer) != digest(plain)
