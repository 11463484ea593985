import pytest
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr


def ours(model, X, y, n_repeats, n_folds=10):
    cv = fr.KFold(n_folds, n_repeats=n_repeats, stratify=True)
    return lambda: fr.evaluate(model, X, y, cv=cv, random_state=0), cv.get_n_splits()


def peer(model, X, y, n_repeats, n_folds=10, n_splits=None):
    """A slow peer may run only the first `n_splits`."""
    cv = RepeatedStratifiedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=0)
    splits = list(cv.split(X, y))[:n_splits] if n_splits else cv
    return lambda: cross_validate(model, X, y, cv=splits), n_splits or cv.get_n_splits()


def test_neighbours_on_digits(race):
    model, data = KNeighborsClassifier(), load_digits(return_X_y=True)
    peers = {"`cross_validate`": (*peer(model, *data, 3), 60)}
    race("5-NN, digits, 100 × 10-fold", ours(model, *data, 100), peers, rounds=7)


def test_tree_on_breast_cancer(race):
    model, data = DecisionTreeClassifier(), load_breast_cancer(return_X_y=True)
    peers = {"`cross_validate`": (*peer(model, *data, 2), 10)}
    race("Decision tree, breast cancer, 100 × 10-fold", ours(model, *data, 100), peers)


@pytest.mark.parametrize(
    ("module", "name", "target"),
    [("sklearn", "`cross_validate`", 10), ("sklearnex", "scikit-learn-intelex", 1.2)],
)
def test_forest_on_breast_cancer(race, module, name, target):
    ensemble = pytest.importorskip(f"{module}.ensemble", reason=f"{name} is not installed")
    data = load_breast_cancer(return_X_y=True)
    peers = {name: (*peer(ensemble.RandomForestClassifier(n_jobs=1), *data, 1, n_splits=5), target)}
    case = "Forest of 100 trees, breast cancer, 5 × 10-fold"
    race(case, ours(RandomForestClassifier(), *data, 5), peers, rounds=2)


def synthetic(n_rows, n_columns):
    return make_classification(n_rows, n_columns, n_informative=3, n_redundant=0, random_state=0)


LARGE = {
    "5-NN, 100,000 × 3": (KNeighborsClassifier(), 3),
    "Scaler + 5-NN, 100,000 × 3": (make_pipeline(StandardScaler(), KNeighborsClassifier()), 3),
    "Decision tree, 100,000 × 10": (DecisionTreeClassifier(), 10),
    "Forest of 5 trees, 100,000 × 10": (RandomForestClassifier(5), 10),
}


@pytest.mark.parametrize("case", LARGE)
def test_many_rows(race, case):
    model, n_columns = LARGE[case]
    data = synthetic(100_000, n_columns)
    peers = {"`cross_validate`": (*peer(model, *data, 1, 5, n_splits=1), 1)}
    race(f"{case}, one 5-fold run", ours(model, *data, 1, 5), peers, rounds=1, warm_up_peers=False)


def test_many_rows_in_too_many_columns_for_a_tree(race):
    model, (X, y) = KNeighborsClassifier(), synthetic(100_000, 20)
    splits = list(ShuffleSplit(4, test_size=2000, random_state=0).split(X))
    race(
        "5-NN, 100,000 × 20, four holdouts of 2,000 rows",
        (lambda: fr.evaluate(model, X, y, cv=splits), 4),
        {"`cross_validate`": (lambda: cross_validate(model, X, y, cv=splits[:2]), 2, 1)},
        rounds=1,
        warm_up_peers=False,
    )


def test_a_pipeline_with_other_steps(race):
    model = make_pipeline(PCA(5), KNeighborsClassifier())
    data = load_breast_cancer(return_X_y=True)
    peers = {"`cross_validate`": (*peer(model, *data, 3), 1)}
    race("PCA + 5-NN, breast cancer, 10 × 10-fold", ours(model, *data, 10), peers)


SINGLE_RUNS = {
    "5-NN, digits": (KNeighborsClassifier(), lambda: load_digits(return_X_y=True)),
    "5-NN, 150 × 4": (KNeighborsClassifier(), lambda: synthetic(150, 4)),
    "5-NN, 200 × 20,000": (KNeighborsClassifier(), lambda: synthetic(200, 20_000)),
    "Decision tree, digits": (DecisionTreeClassifier(), lambda: load_digits(return_X_y=True)),
    "Forest of 10 trees, 200 × 20,000": (
        RandomForestClassifier(10),
        lambda: synthetic(200, 20_000),
    ),
}


@pytest.mark.parametrize("case", SINGLE_RUNS)
def test_single_five_fold_run(race, case):
    model, load = SINGLE_RUNS[case]
    data = load()
    peers = {"`cross_validate`": (*peer(model, *data, 1, 5), 1)}
    race(f"{case}, one 5-fold run", ours(model, *data, 1, 5), peers)
