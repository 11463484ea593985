from sklearn.cross_decomposition import PLSRegression

from tests.fitters.paths.cases import Case

CASES = [
    Case(PLSRegression(2), thorough=True),
    Case(PLSRegression(4, scale=False)),
    Case(PLSRegression(3, tol=0.01, copy=False)),
]
