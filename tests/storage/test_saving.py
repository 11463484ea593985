"""Every result can be saved, and every procedure resumed."""

import os

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fastresample as fr
from fastresample.errors import ResamplingWarning
from fastresample.storage import _store
from fastresample.storage._saving import Tabular
from tests.storage.stored_calls import CALLS, SOURCE, X, Y, all_results
from tests.unruly_models import Logged, logged


@pytest.fixture(scope="module")
def results():
    with pytest.warns(fr.errors.FitFailedWarning):
        return all_results()


def test_every_result_survives(results, tmp_path):
    assert {type(result) for result in results.values()} >= set(Tabular.__subclasses__())
    for name, result in results.items():
        result.save(tmp_path / "result")
        loaded = fr.load(tmp_path / "result")
        assert (type(loaded), str(loaded)) == (type(result), str(result)), name
        assert loaded.to_frame().equals(result.to_frame()), name
    assert os.listdir(tmp_path) == ["result"]


def test_every_result_prints_and_converts(results):
    for name, result in results.items():
        assert max(map(len, str(result).splitlines())) <= 80, name
        assert "<table>" in result._repr_html_(), name
        by_pandas, by_polars = result.to_frame("pandas"), result.to_frame("polars")
        assert by_pandas.shape == by_polars.shape != (0, 0), name


def test_a_loaded_evaluation_answers_as_before(results, tmp_path):
    original = results["evaluate"]
    original.save(tmp_path / "result")
    loaded = fr.load(tmp_path / "result")
    assert loaded.rescore("brier").summary().equals(original.rescore("brier").summary())
    assert loaded.classes.tolist() == ["no", "yes"]
    for member in (
        lambda r: r.confusion_matrix(model="bayes"),
        lambda r: r.roc_curve(model="bayes").tpr,
    ):
        np.testing.assert_array_equal(member(loaded), member(original))


def test_a_users_metric_on_a_holdout_still_prints(tmp_path):
    own = fr.metrics.make_metric(lambda y, p: abs(y - p), name="own", per_row=True)
    for cv in (fr.Holdout(), fr.LeaveOneOut()):
        result = fr.evaluate(Ridge(), X, Y, cv=cv, scoring=own)
        result.save(tmp_path / "result")
        loaded = fr.load(tmp_path / "result")
        assert "pass the metric to rescore" in " ".join(str(loaded).split())
        assert loaded.rescore(own).interval() == result.interval()


def test_fitted_models_are_left_out_with_a_warning(tmp_path):
    result = fr.evaluate(Ridge(), X, Y, keep="models")
    with pytest.warns(ResamplingWarning, match="fitted models are not saved"):
        result.save(tmp_path / "result")
    assert len(result.models()) == 10
    assert fr.load(tmp_path / "result").predictions().row.size == 16


def test_large_arrays_are_stored_in_parts(results, tmp_path, monkeypatch):
    monkeypatch.setattr(_store, "_CHUNK_BYTES", 100)
    results["evaluate"].save(tmp_path / "result")
    assert fr.load(tmp_path / "result").to_frame().equals(results["evaluate"].to_frame())


def test_a_failed_save_keeps_the_old_file(results, tmp_path, monkeypatch):
    path = tmp_path / "result"
    results["terms"].save(path)
    before = path.read_bytes()
    monkeypatch.setattr(_store.Store, "commit", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        results["evaluate"].save(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["result"])


def test_checkpoints_and_results_are_not_confused(tmp_path):
    result = fr.evaluate(Ridge(), X, Y, checkpoint=tmp_path / "run")
    with pytest.raises(FileExistsError, match="is a checkpoint"):
        result.save(tmp_path / "run")
    with pytest.raises(ValueError, match="is a checkpoint"):
        fr.load(tmp_path / "run")
    with pytest.raises(FileNotFoundError):
        fr.load(tmp_path / "nothing")
    with pytest.raises(ValueError, match=r"belongs to another run.*procedure"):
        fr.bootstrap_validate(Ridge(), X, Y, checkpoint=tmp_path / "run")


@pytest.mark.parametrize("name", CALLS)
def test_every_procedure_resumes(name, results, tmp_path, no_new_work):
    first = CALLS[name](checkpoint=tmp_path / "run", random_state=0)
    no_new_work()
    again = CALLS[name](checkpoint=tmp_path / "run", random_state=None)
    assert str(again) == str(first) == str(results[name])
    with pytest.raises(ValueError, match=r"belongs to another run.*'engine'"):
        CALLS[name](checkpoint=tmp_path / "run", engine="generic")


@pytest.mark.parametrize("procedure", [fr.simulate, fr.bias_variance])
def test_more_simulations_add_only_the_new_ones(procedure, tmp_path):
    def run(n_simulations, log, **options):
        if procedure is fr.simulate:
            options["methods"] = {"cv": fr.KFold(2)}
        model = Logged(str(tmp_path / log))
        return procedure(
            model, SOURCE, n_samples=8, n_simulations=n_simulations, random_state=0, **options
        )

    run(3, "resumed", checkpoint=tmp_path / "run")
    resumed, direct = run(7, "resumed", checkpoint=tmp_path / "run"), run(7, "direct")
    assert len(logged(tmp_path / "resumed")) == len(logged(tmp_path / "direct"))
    assert resumed.summary().equals(direct.summary())


def test_a_benchmark_grows_by_its_new_cells(tmp_path):
    log, path = tmp_path / "log", tmp_path / "run"

    def run(models, datasets, n_repeats, **options):
        named, cv = dict.fromkeys(models, Logged(str(log))), fr.KFold(2, n_repeats=n_repeats)
        return fr.benchmark(named, datasets, cv=cv, random_state=0, **options)

    data = {"first": lambda: (X, Y), "second": (X, Y**2)}
    run("b", {"second": data["second"]}, 1, checkpoint=path)
    run("ab", data, 1, checkpoint=path)
    grown = run("ab", data, 3, checkpoint=path)
    assert len(logged(log)) == 2 * 2 * 6
    assert grown.summary().equals(run("ab", data, 3).summary())
    before = path.read_bytes()
    with pytest.raises(ValueError, match="differs in 'data set first'"):
        run("abc", {"new": (X, -Y), "first": lambda: (X, Y + 1)}, 3, checkpoint=path)
    assert path.read_bytes() == before
