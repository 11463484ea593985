from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from tests.fitters.paths.cases import Case

CASES = [
    Case(KNeighborsClassifier(), thorough=True),
    Case(KNeighborsClassifier(1, algorithm="brute")),
    Case(KNeighborsClassifier(4, weights="distance", p=1)),
    Case(KNeighborsClassifier(30, metric="euclidean", p=1, weights=None)),
    Case(KNeighborsRegressor(), thorough=True),
    Case(KNeighborsRegressor(7, weights="distance", algorithm="ball_tree", leaf_size=5)),
    Case(KNeighborsRegressor(2, metric="manhattan", algorithm="brute")),
]
