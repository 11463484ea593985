from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

from tests.fitters.paths.cases import Case

# The contract's refits scale in float64. test_kernel_paths.py follows the scaler's float32.
SINGLE = ["float32"]
ILL_CONDITIONED = {"outlier": "scale X", "offset": "scale X"}


def regressor(thorough=False, **params):
    declined = {"many": "several columns"}
    return Case(SVR(**params), thorough=thorough, falls_back=declined, skips=SINGLE)


CASES = [
    Case(SVC(), thorough=True, skips=SINGLE),
    Case(SVC(C=20, gamma=0.05, class_weight="balanced", break_ties=True)),
    Case(SVC(C=0.3, gamma="auto", class_weight={0: 3, 1: 0.5}, shrinking=False)),
    Case(SVC(C=0.1, kernel="linear")),
    Case(SVC(kernel="poly", degree=2, coef0=1, tol=0.01)),
    Case(SVC(max_iter=7)),
    regressor(thorough=True),
    regressor(C=5, epsilon=0.5),
    regressor(C=0.1, kernel="linear", epsilon=0),
    regressor(C=0.3, kernel="poly"),
    Case(KernelRidge(), thorough=True, falls_back=ILL_CONDITIONED),
    Case(KernelRidge(0.1, kernel="rbf"), thorough=True, falls_back=ILL_CONDITIONED),
    Case(KernelRidge(kernel="rbf", gamma=0.01)),
    Case(KernelRidge(kernel="poly", degree=2, coef0=0.5)),
]
