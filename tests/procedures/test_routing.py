"""With metadata routing on, requests decide, as in `cross_validate`."""

import numpy as np
import pytest
import sklearn
from sklearn import model_selection as sk
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr
from fastresample import compat
from fastresample.errors import ResamplingWarning

N = 48
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
Y = X @ [1, -2, 0.5] + RNG.normal(size=N)
W, AMOUNT = RNG.exponential(size=(2, N))
GROUPS = np.arange(N) % 8
CV = sk.KFold(4, shuffle=True, random_state=0)
ALPHAS = {"alpha": np.geomspace(0.1, 30, 12)}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def ridge(request):
    return Ridge().set_fit_request(sample_weight=request)


def mae(request):
    return get_scorer("neg_mean_absolute_error").set_score_request(sample_weight=request)


def loss(y, predicted, amount):
    return np.mean(amount * abs(y - predicted))


def by_amount():
    return make_scorer(loss, greater_is_better=False).set_score_request(amount=True)


def expected(model, scoring, cv=CV, **params):
    return sk.cross_val_score(model, X, Y, cv=cv, scoring=scoring, params=params)


def agrees(model, scoring, params, cv=CV, **options):
    ours = fr.evaluate(
        model, X, Y, cv=cv, scoring=scoring, params=params, train_scores=True, **options
    )
    theirs = sk.cross_validate(
        model, X, Y, cv=cv, scoring=scoring, params=params, return_train_score=True
    )
    for name in scoring:
        for on in ("test", "train"):
            np.testing.assert_allclose(ours.scores(name, on=on), theirs[f"{on}_{name}"], 1e-8)


@pytest.mark.parametrize("fit", [True, False, "other"])
@pytest.mark.parametrize("score", [True, "other"])
def test_weights_in_params_go_where_they_are_requested(fit, score):
    params = {"sample_weight" if each is True else each: W for each in (fit, score) if each}
    if "other" in params:
        params["other"] = AMOUNT
    agrees(ridge(fit), {"mae": mae(score)}, params)


@pytest.mark.parametrize("options", [{}, {"n_jobs": 2}, {"fit_timeout": 60}])
def test_each_scorer_gets_its_own_arguments(options):
    scoring = {
        "weighted": mae(True),
        "plain": mae(False),
        "amount": by_amount(),
        "own": lambda model, X, y: model.score(X, y),
    }
    model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), ridge(True))
    agrees(model, scoring, {"sample_weight": W, "amount": AMOUNT}, **options)


def test_a_model_need_not_take_the_scorers_weights():
    agrees(KNeighborsRegressor(), {"mae": mae(True)}, {"sample_weight": W})


@pytest.mark.parametrize("cv", [sk.GroupKFold(4), fr.KFold(4, random_state=0)])
def test_groups_in_params_reach_the_splitter(cv):
    agrees(Ridge(), {"r2": "r2"}, {"groups": GROUPS}, cv)


def test_named_metrics_request_what_scikit_learns_do():
    options = {"cv": CV, "scoring": "r2", "params": {"sample_weight": W}}
    try:
        theirs = sk.cross_val_score(ridge(True), X, Y, **options)
    except UnsetMetadataPassedError:
        with pytest.warns(ResamplingWarning, match="has not requested"):
            fr.evaluate(ridge(True), X, Y, **options)
    else:
        np.testing.assert_allclose(fr.evaluate(ridge(True), X, Y, **options).scores(), theirs, 1e-8)


def test_what_nobody_takes_is_refused():
    with pytest.raises(TypeError, match="amuont"):
        fr.evaluate(Ridge(), X, Y, params={"amuont": AMOUNT})


@pytest.mark.parametrize("engine", ["auto", "generic"])
@pytest.mark.parametrize("fit", [True, False, None])
@pytest.mark.parametrize("score", [True, False, None])
def test_our_keyword_weights_all_that_do_not_decline(fit, score, engine):
    cv = sk.RepeatedKFold(n_splits=4, n_repeats=3, random_state=0)
    result = fr.evaluate(
        ridge(fit), X, Y, cv=cv, scoring=mae(score), sample_weight=W, engine=engine
    )
    is_fit, is_scored = fit is not False, score is not False
    params = {"sample_weight": W} if is_fit or is_scored else {}
    theirs = expected(ridge(is_fit), mae(is_scored), cv, **params)
    np.testing.assert_allclose(result.scores(), theirs, 1e-8)
    is_fast = engine == "auto" and is_fit and is_scored
    assert result.engines["Ridge"].kind == ("exact" if is_fast else "generic")


def test_a_pipeline_may_decline_our_keyword():
    model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), ridge(False))
    result = fr.evaluate(model, X, Y, cv=CV, scoring="neg_mean_absolute_error", sample_weight=W)
    np.testing.assert_allclose(result.scores(), expected(model, mae(True), sample_weight=W), 1e-8)


@pytest.mark.parametrize("fit", [True, False])
@pytest.mark.parametrize("is_piped", [True, False])
def test_searches_route_as_scikit_learns_does(fit, is_piped):
    def search(kind):
        made = kind(ridge(fit), ALPHAS, cv=CV, scoring=by_amount())
        return make_pipeline(made) if is_piped else made

    params = {"sample_weight": W, "amount": AMOUNT}
    theirs = expected(search(sk.GridSearchCV), mae(True), **params)
    for kind in (fr.GridSearch, sk.GridSearchCV):
        for run in (fr.evaluate, sk.cross_val_score, compat.cross_val_score):
            got = run(search(kind), X, Y, cv=CV, scoring=mae(True), params=params)
            np.testing.assert_allclose(got.scores() if run is fr.evaluate else got, theirs, 1e-8)


@pytest.mark.parametrize(("fit", "score"), [(True, False), (False, True), (True, True)])
def test_a_nested_search_honours_what_is_declined(fit, score):
    ours, theirs = (
        kind(ridge(fit), ALPHAS, cv=CV, scoring=mae(score))
        for kind in (fr.GridSearch, sk.GridSearchCV)
    )
    wanted = expected(theirs, mae(True), sample_weight=W)
    for search in (ours, theirs):
        result = fr.evaluate(search, X, Y, cv=CV, scoring=mae(True), sample_weight=W)
        np.testing.assert_allclose(result.scores(), wanted, 1e-8)


@pytest.mark.parametrize("search", [fr.GridSearch(Ridge(), ALPHAS), fr.StepwiseSearch(Ridge())])
def test_our_search_may_itself_decline(search):
    search = sklearn.clone(search).set_fit_request(sample_weight=False)
    declined, unweighted = (
        fr.evaluate(search, X, Y, cv=CV, random_state=0, **{keyword: W}).scores()
        for keyword in ("sample_weight", "score_weight")
    )
    np.testing.assert_allclose(declined, unweighted, 1e-8)


def test_a_selecting_step_gets_its_scorers_arguments():
    step = fr.StepwiseSearch(Ridge(), n_features_to_select=1, cv=CV, scoring=by_amount())
    model = make_pipeline(step, Ridge()).fit(X, Y, amount=AMOUNT)
    scores = [
        sk.cross_val_score(
            Ridge(), X[:, [at]], Y, cv=CV, scoring=by_amount(), params={"amount": AMOUNT}
        ).mean()
        for at in range(3)
    ]
    assert model[0].best_score_ == pytest.approx(max(scores), 1e-8)


def test_the_other_procedures_route_too():
    options = {"scoring": by_amount(), "params": {"amount": AMOUNT}}
    curve = fr.validation_curve(
        Ridge(), X, Y, param_name="alpha", param_range=[1], cv=CV, **options
    )
    assert curve.estimate()[0] == pytest.approx(
        expected(Ridge(), by_amount(), amount=AMOUNT).mean()
    )
    samples = list(fr.Bootstrap(5, random_state=0).split(X))
    result = fr.bootstrap_validate(Ridge(), X, Y, cv=samples, **options)
    apparent = -loss(Y, Ridge().fit(X, Y).predict(X), AMOUNT)
    assert result.estimate(method="apparent") == pytest.approx(apparent, 1e-8)
    intervals = (
        fr.error_interval(
            ridge(False), X, Y, scoring=mae(True), method="corrected_t", random_state=0, **given
        )
        for given in ({"params": {"sample_weight": W}}, {"score_weight": W})
    )
    assert next(intervals).estimate == pytest.approx(next(intervals).estimate, 1e-8)
