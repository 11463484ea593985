"""All that depends on scikit-learn's version or on its private attributes.

To support a new version, compare the sources of each estimator that has a path, describe what
changed here, and raise `NEWEST_TESTED`.
"""

import platform
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

import sklearn
from sklearn.utils import _safe_indexing
from sklearn.utils._indexing import _get_column_indices
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

NEWEST_TESTED = (1, 10)
UNSET = "deprecated"
"""The default of a parameter that is on its way out."""


def _version(text: str | None = None) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text or sklearn.__version__)[:3]))


VERSION = _version()

DISCRIMINANT_SVD_SUBTRACTS_CLASSES = VERSION < (1, 9, 1)
"""Whether that solver divides the pooled scatter by rows minus classes, and not by rows."""
DESCENT_HAS_RIDGE_GAP = VERSION >= (1, 9)
"""Whether coordinate descent without an L1 penalty has a duality gap that can close."""
GRID_MINDS_POSITIVE = VERSION >= (1, 9)
"""Whether the penalties of `LassoCV(positive=True)` start from the largest positive covariance."""
RIDGE_CV_SEEKS_INTERCEPT = VERSION < (1, 9)
"""Whether `RidgeCV` looks for the intercept among its eigenvectors, and gives its coefficients
the dtype of X, even one of integers."""
LOGISTIC_CV_IS_REWRITTEN = VERSION >= (1, 10)
"""Whether `LogisticRegressionCV` weights its inner scores by class too, and keeps float32."""
LEAST_SQUARES_CUTS_AT_TOL = VERSION >= (1, 9)
"""Whether `LinearRegression` drops singular values below `tol`. Before, only those of rounding."""
FOREST_DRAWS_BY_WEIGHT = VERSION >= (1, 9)
"""Whether a forest draws rows in proportion to their weights, and balances classes and counts
`max_samples` by weight. Before, it drew evenly, went by rows, and weighted the rows drawn."""
BINS_FOLLOW_WEIGHTS = VERSION >= (1, 9)
"""Whether histogram boosting cuts a column at its distinct weighted quantiles, and samples many
rows with replacement. Before, it ignored weights, and cut midway between the rows at a quantile."""
BINS_SORT_TWICE = VERSION < (1, 10)
"""Whether it sorts a weighted column again, which may reorder equal values."""
GAPS_SCAN_BACKWARDS = VERSION < (1, 10)
"""Whether it sums the right side of a cut that sends gaps left, and so prefers the last of ties."""
COLUMNS_ARE_SHUFFLED = VERSION < (1, 10)
"""Whether it draws `max_features` by shuffling a mask, and not by a choice of positions."""
HISTOGRAMS_ALTERNATE = VERSION >= (1, 10)
"""Whether it sums every other row of a leaf apart, but for those after the last whole four."""
READS_DTYPES_OF_ANY_FRAME = VERSION >= (1, 9)
"""Whether it finds categorical columns in frames that lack the interchange protocol too."""
TREES_PART_GAPS_AS_KNOWN = VERSION >= (1, 9)
"""Before, a tree kept the rows with gaps apart, and some of its cuts came out otherwise."""
TREE_DRAWS_SIDE_OF_GAPS_FIRST = VERSION >= (1, 10)
"""Whether a random cut draws the side for gaps before its threshold, and not after."""
TREES_ROUND_AS_WRITTEN = platform.machine() in ("x86_64", "AMD64") and sys.platform != "darwin"
"""Other builds may fuse a product with a sum, or order a heap's equal items otherwise."""
LIBSVM_ROUNDS_AS_WRITTEN = TREES_ROUND_AS_WRITTEN
"""Fused products would lead its solver to other pairs."""
BOOSTING_HAS_CRITERION = VERSION < (1, 9)
"""Whether "friedman_mse" measures a cut's gain in another unit. Since then it has no effect."""
WARNS_OF_CONSTANT_GROUPS = VERSION >= (1, 10)
"""Whether `permutation_test_score` warns when shuffling within groups cannot change y."""
SAG_STEPS_BY_WEIGHT = VERSION >= (1, 10)
"""Whether "sag" and "saga" scale the weights to a mean of 1, and mind them in their step size."""
VERSION_IN_STATE = "_sklearn_version"
"""The key that a pickled estimator gains."""
_ABSENT = object()
_DEFAULTS_OF_1_10: dict[str, dict[str, tuple[Any, Any]]] = {
    "Pipeline": {"transform_input": (("X_val",), None)},
    "BaseDecisionTree": {"categorical_features": (None, _ABSENT)},
    "BaseForest": {"categorical_features": (None, _ABSENT)},
    "GaussianProcessRegressor": {"n_jobs": (None, _ABSENT)},
    "_GeneralizedLinearRegressor": {"solver": ("auto", "lbfgs"), "l1_ratio": (0.0, _ABSENT)},
    "LogisticRegression": {
        "penalty": (_ABSENT, UNSET), "C": (UNSET, 1.0), "alpha": (1.0, _ABSENT),
        "dual": (UNSET, False), "intercept_scaling": (UNSET, 1), "solver": ("auto", "lbfgs"),
        "n_jobs": (_ABSENT, None),
    },
}  # fmt: skip
"""By class and parameter, the default from that version on and the one before, of one meaning."""


def untested_version() -> str | None:
    """The installed version, if it is newer than those that the paths were compared with."""
    return str(sklearn.__version__) if _version()[:2] > NEWEST_TESTED else None


def version_warning() -> str:
    return (
        f"A model lost its fast path, since scikit-learn {untested_version()} differs from the "
        f"versions that fastresample knows (up to {'.'.join(map(str, NEWEST_TESTED))}). Its scores "
        "are right, but slow to come; upgrade fastresample, or install an older scikit-learn."
    )


def logistic_strength(params: Mapping[str, Any]) -> float | None:
    """The weight of the penalty on `LogisticRegression`'s summed loss; None if it is given twice.

    From 1.10 on it is `alpha`, though `C` still works, and `penalty` is gone.
    """
    C, alpha = params.get("C", UNSET), params.get("alpha", 1.0)
    if params.get("penalty", UNSET) is None:
        return 0.0
    if C == UNSET:
        return float(alpha)
    return 1 / float(C) if alpha == 1 else None


def l1_share(params: Mapping[str, Any]) -> float:
    """Of a linear model's penalty. Before 1.10, `penalty` overrides `l1_ratio`."""
    named = {"l1": 1.0, "l2": 0.0, None: 0.0}
    return named.get(params.get("penalty", UNSET), float(params.get("l1_ratio") or 0))


def penalty_warning(params: Mapping[str, Any]) -> str | None:
    """Of `LogisticRegression`, if `penalty` says otherwise than `l1_ratio`."""
    if params.get("penalty") != "l1" or params["l1_ratio"] == 1:
        return None
    return (
        f"Inconsistent values: penalty=l1 with l1_ratio={params['l1_ratio']}. "
        "penalty is deprecated. Please use l1_ratio only."
    )


def logistic_solver(params: Mapping[str, Any]) -> str:
    """Also that of the generalised linear regressors. With an L1 penalty "auto" takes either form
    of coordinate descent, which have the same steps unless there are over two classes."""
    if params["solver"] == "auto":
        return "newton-cd-gram" if l1_share(params) else "lbfgs"
    return str(params["solver"])


def logistic_keeps_float32(solver: str) -> bool:
    return solver != "liblinear" and (solver != "lbfgs" or VERSION >= (1, 9))


def has_other_defaults_than(version: str | None) -> bool:
    """Whether `state_before_1_10` is needed to know an estimator that this version saw."""
    return _version(version) < (1, 10) <= VERSION


def state_before_1_10(estimator: Any, state: dict[str, Any]) -> dict[str, Any]:
    """What the same call of its constructor gave then."""
    kinds = [kind for kind in type(estimator).__mro__ if kind.__module__.startswith("sklearn.")]
    state = dict(state)
    for kind in kinds:
        for name, (now, then) in _DEFAULTS_OF_1_10.get(kind.__name__, {}).items():
            if repr(state.get(name, _ABSENT)) == repr(now):
                state[name] = then
        if kind.__name__ == "BaseForest":
            names = state["estimator_params"]
            state["estimator_params"] = [name for name in names if name != "categorical_features"]
    return {name: value for name, value in state.items() if value is not _ABSENT}


def count_openmp_threads() -> int:
    """Those that an estimator may use here."""
    return int(_openmp_effective_n_threads())


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")


def score_function(scorer: Any) -> Callable[..., Any] | None:
    """The metric inside one of `make_scorer`'s objects."""
    return getattr(scorer, "_score_func", None)


def response_methods(scorer: Any) -> tuple[str, ...]:
    """The model's methods that a scorer may read, by preference; none if it does not say."""
    methods = getattr(scorer, "_response_method", ())
    return (methods,) if isinstance(methods, str) else tuple(methods)


def is_negated(scorer: Any) -> bool:
    return bool(getattr(scorer, "_sign", 1) < 0)


def positive_label(scorer: Any) -> Any:
    return scorer._get_pos_label()


def check_parameters(estimator: Any) -> None:
    """Raise what its `fit` would about its own parameters."""
    estimator._validate_params()


def index_rows(data: Any, rows: Any) -> Any:
    """As scikit-learn's own loops take them."""
    return _safe_indexing(data, rows)


def index_columns(data: Any, columns: Any) -> Any:
    """As a `ColumnTransformer` takes them."""
    return _safe_indexing(data, columns, axis=1)


def column_positions(data: Any, columns: Any) -> list[int]:
    return list(_get_column_indices(data, columns))


def has_output_config(estimator: Any) -> bool:
    """Whether `set_output` asked it for frames."""
    config: dict[str, str] = getattr(estimator, "_sklearn_output_config", {})
    return config.get("transform", "default") != "default"


def untagged_type(estimator: Any) -> str | None:
    """How estimators said what they are before there were tags."""
    return getattr(estimator, "_estimator_type", None)


def is_request_setter(member: Any) -> bool:
    """Whether it is `set_fit_request` or its kin, which scikit-learn adds to a user's class."""
    return type(member).__name__ == "RequestMethod"
