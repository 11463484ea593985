"""A dict of sources gives, cell by cell, the studies of each source alone."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LinearRegression, Ridge

import fastresample as fr
from tests.plain_models import MeanOnly

SOURCES = {0.5: fr.sources.Linear(2, noise=0.5), "wide": fr.sources.Linear(4, noise=2.0)}
MODELS = {"ols": LinearRegression(), "ridge": Ridge(5)}
OPTIONS = {"methods": {"3-fold": 3, "loo": fr.LeaveOneOut()}, "n_samples": [20, 30]}
OPTIONS |= {"n_simulations": 12, "scoring": ["mse", "mae"], "random_state": 0}
SMALL = {"methods": {"cv": 2}, "n_samples": 12, "n_simulations": 4, "random_state": 0}


@pytest.fixture(scope="module")
def study():
    return fr.simulate(MODELS, SOURCES, **OPTIONS)


def test_each_source_gives_what_it_does_alone(study):
    cell = {"model": "ridge", "metric": "mae", "n_samples": 30}
    for name, source in SOURCES.items():
        alone = fr.simulate(MODELS, source, **OPTIONS)
        for table in ("summary", "to_frame"):
            whole, expected = getattr(study, table)(), getattr(alone, table)()
            own = whole[whole["source"] == str(name)].drop(columns="source")
            assert own.reset_index(drop=True).equals(expected)
        assert (study.true_scores(**cell, source=name) == alone.true_scores(**cell)).all()
        assert (study.estimates("loo", **cell, source=name) == alone.estimates("loo", **cell)).all()
        found = study.performance("loo", **cell, source=name, target="expected")
        assert found.coverage == alone.performance("loo", **cell, target="expected").coverage
        assert f"30 rows of source {name}" in " ".join(str(found).split())


def test_the_true_error_follows_the_noise():
    sources = {noise: fr.sources.Linear(3, noise=noise) for noise in (1.0, 3.0)}
    study = fr.simulate(LinearRegression(), sources, scoring="mse", **SMALL)
    # On the same draws, the errors of least squares are proportional to the noise.
    assert study.true_scores(source=3.0) == pytest.approx(9 * study.true_scores(source=1.0))
    assert study.estimates(source=3.0) == pytest.approx(9 * study.estimates(source=1.0))


def test_the_printed_table_heads_each_cell(study):
    below = " ".join(str(study).split()).split("source wide, 30 rows, ridge, mae:")[1].split()
    cell = {"source": "wide", "n_samples": 30, "model": "ridge", "metric": "mae"}
    for method in ("3-fold", "loo"):
        bias = study.performance(method, **cell).bias.value
        assert float(below[below.index(method) + 1]) == pytest.approx(bias, rel=0.01)


def test_saving_and_replaying(study, tmp_path):
    study.save(tmp_path / "study")
    expected = study.estimates("3-fold", model="ols", metric="mse", n_samples=20, source="wide")[5]
    X, y, seed = study.replay(5, source="wide", n_samples=20)
    again = fr.evaluate(MODELS["ols"], X, y, cv=3, scoring="mse", random_state=seed)
    assert again.estimate() == pytest.approx(expected)
    for copy in (fr.load(tmp_path / "study"), pickle.loads(pickle.dumps(study))):
        assert str(copy) == str(study)
        assert copy.summary().equals(study.summary())
        assert (copy.replay(5, SOURCES["wide"], n_samples=20).y == y).all()
        with pytest.raises(ValueError, match="lacks the code of source='wide'"):
            copy.replay(5, "wide", n_samples=20)


def test_one_checkpoint_grows_and_knows_its_sources(study, tmp_path):
    path = tmp_path / "run"
    fr.simulate(MODELS, SOURCES, **OPTIONS | {"n_simulations": 5}, checkpoint=path)
    resumed = fr.simulate(MODELS, SOURCES, **OPTIONS, checkpoint=path)
    assert resumed.to_frame().equals(study.to_frame())
    with pytest.raises(ValueError, match="differs in 'source wide'"):
        fr.simulate(MODELS, SOURCES | {"wide": fr.sources.Linear(5)}, **OPTIONS, checkpoint=path)
    with pytest.raises(ValueError, match="differs in 'source'"):
        fr.simulate(MODELS, dict(reversed(SOURCES.items())), **OPTIONS, checkpoint=path)


def sparse_source(n, rng):
    X, y = fr.sources.Linear(2)(n, rng)
    return scipy.sparse.csr_array(X.astype(np.float32)), y


def test_sources_may_differ_in_engine_and_true_score(tmp_path):
    sources = {"dense": SOURCES[0.5], "sparse": sparse_source}
    for _ in range(2):
        study = fr.simulate(Ridge(), sources, n_test=20, checkpoint=tmp_path / "run", **SMALL)
    engine, text = study.engines["Ridge"], " ".join(str(study).split())
    assert engine.kind == "exact"
    assert "for source 'dense'; generic, " in engine.reason
    assert "in closed form for source 'dense'; on 20 fresh rows for source 'sparse'" in text


def test_a_failure_names_its_source():
    def picky(estimator, X, y):
        if X.shape[1] == 4 and len(y) == 12 and y[0] > 0:
            raise RuntimeError("too wide")
        return 1.0

    options = SMALL | {"methods": {"cv": 2, "picky": picky}, "n_samples": [12, 14]}
    options["n_simulations"] = 9
    with pytest.warns(fr.errors.FitFailedWarning, match="on 12 rows of source wide"):
        study = fr.simulate(Ridge(), SOURCES, **options)
    failed = [n for n in range(9) if study.replay(n, "wide", n_samples=12).y[0] > 0]
    found = [(f.simulation, f.source, f.n_samples, f.method) for f in study.failures]
    assert found == [(number, "wide", 12, "picky") for number in failed]
    assert study.performance("picky", source="wide", n_samples=12).n == 9 - len(failed)
    with pytest.raises(RuntimeError, match=r"on source\['wide'\]\(12, "):
        fr.simulate(Ridge(), SOURCES, on_error="raise", **options)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({}, "give one or more distinct names"),
        ({1: SOURCES[0.5], "1": SOURCES[0.5]}, "distinct names"),
        ({"a": fr.sources.Linear}, r"source\['a'\] is the class Linear"),
        ({"a": SOURCES[0.5], "b": lambda n, rng: None}, r"Raised for source\['b'\]"),
        ({"a": SOURCES[0.5], "b": fr.sources.TwoGaussians(2)}, r"source\['b'\] draws classes"),
    ],
)
def test_bad_sources(sources, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.simulate(MeanOnly(), sources, **SMALL)


def test_selecting_a_source(study):
    cell = {"model": "ols", "metric": "mse", "n_samples": 20}
    with pytest.raises(ValueError, match=r"several sources; pass source= one of '0\.5', 'wide'"):
        study.true_scores(**cell)
    with pytest.raises(ValueError, match="source='tall' is not in this result"):
        study.true_scores(**cell, source="tall")
    lone, named = (fr.simulate(Ridge(), s, **SMALL) for s in (SOURCES[0.5], {"a": SOURCES[0.5]}))
    assert (lone.estimates() == named.estimates()).all()
    assert set(named.summary()) - set(lone.summary()) == {"source"}
    with pytest.raises(ValueError, match="has no dict of sources"):
        lone.estimates(source="a")


def test_a_plot_says_which_cell_it_shows(study):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax, cell = figure.subplots(), {"model": "ols", "metric": "mse", "n_samples": 30}
    for name in SOURCES:
        fr.plot.simulation(study, "sd", **cell, source=name, ax=ax)
        subject = f"ols on 30 rows of source {name}"
        (marks,) = (line for line in ax.lines if line.get_label() == subject)
        expected = [study.performance(m, **cell, source=name).sd.value for m in ("3-fold", "loo")]
        assert list(marks.get_xdata()) == expected
        title = " ".join(ax.get_title().split())
        if ax.get_legend() is None:
            assert subject in title
        else:
            assert ax.get_legend().get_texts()[-1].get_text() == subject
            assert title.endswith(f"true score. {study.n_simulations} simulations.")
    assert len(ax.get_legend().get_texts()) == len(SOURCES)
