"""Small awkward tables, and for each compiled step the settings that must match scikit-learn's."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import (
    SelectKBest,
    SelectPercentile,
    VarianceThreshold,
    chi2,
    f_regression,
    r_regression,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
)

N_ROWS = 60
NUMBERS = make_column_selector(dtype_include="number")
OTHERS = make_column_selector(dtype_exclude="number")


def frame(seed=0, n_rows=N_ROWS):
    """With gaps, rare levels, and a column that is known in one row alone."""
    rng = np.random.default_rng(seed)

    def with_gaps(column, share):
        return pd.Series(column).mask(rng.random(n_rows) < share)

    return pd.DataFrame(
        {
            "size": rng.normal(50, 10, n_rows),
            "income": with_gaps(rng.lognormal(8, 1, n_rows), 0.2),
            "children": with_gaps(rng.poisson(1.5, n_rows).astype(float), 0.15),
            "year": rng.integers(2001, 2009, n_rows),
            "seldom": np.where(np.arange(n_rows) == 11, 3.0, np.nan),
            "colour": with_gaps(rng.choice(["red", "green", "blue"], n_rows), 0.1).astype(object),
            "town": np.array([f"t{min(k, 9)}" for k in rng.geometric(0.35, n_rows)], object),
            "sex": pd.Categorical(rng.choice(["f", "m"], n_rows), ["m", "x", "f"]),
        },
    ).set_index(np.arange(n_rows)[::-1] * 3)


FRAME = frame()
RNG = np.random.default_rng(1)
CLEAN = RNG.normal(size=(N_ROWS, 6)) @ RNG.normal(size=(6, 6)) + [0, 5, -3, 100, 0, 0]
COUNTS = RNG.poisson([0.5, 1, 2, 3, 4, 8, 6, 5], (N_ROWS, 8))
CLASSES = np.argsort(CLEAN[:, 0] + COUNTS[:, 3] + RNG.normal(size=N_ROWS)).argsort() * 3 // N_ROWS
VALUES = CLEAN[:, 0] + COUNTS[:, 2] + RNG.normal(size=N_ROWS) + 20
GAPPED = FRAME[["size", "income", "children", "year"]]
SELDOM, TEXT = FRAME[["size", "seldom", "children"]], FRAME[["colour", "town", "sex"]]
FLAT = np.column_stack([CLEAN[:, :3], np.full(N_ROWS, 4.0), np.arange(N_ROWS) == 5])
NULLABLE = pd.DataFrame(
    {
        "n": FRAME["children"].astype("Int64"),
        "x": FRAME["income"].astype("Float64"),
        "flag": (FRAME["children"] > 1).astype("boolean").mask(FRAME["income"].isna()),
        "plain": FRAME["size"] > 50,
        "word": FRAME["colour"].astype("string"),
        "text": FRAME["colour"].astype("str"),
    }
)
POLARS = pl.DataFrame(
    {
        "x": [None if value != value else value for value in FRAME["income"]],
        "year": FRAME["year"].to_numpy(),
        "colour": [None if value != value else value for value in FRAME["colour"]],
        "town": pl.Series(FRAME["town"].tolist(), dtype=pl.Categorical),
    }
)
TOWNS = sorted(set(FRAME["town"]))


def one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore", "sparse_output": False, **options})


def ordinal(unknown=-1, **options):
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=unknown, **options)


def usual(scaler=None, encoder=None, **options):
    numbers = make_pipeline(SimpleImputer(strategy="median"), scaler or StandardScaler())
    encoder = encoder or OneHotEncoder(handle_unknown="ignore")
    others = make_pipeline(SimpleImputer(strategy="most_frequent"), encoder)
    return make_column_transformer((numbers, NUMBERS), (others, OTHERS), **options)


def case(X, *steps, y=CLASSES, least=0.9):
    """`least` is the share of the splits that scikit-learn fits which must stay compiled."""
    return X, y, make_pipeline(*steps), least


STRATEGIES = "mean", "median", "most_frequent", "constant"
SCALERS = {
    "standard": StandardScaler(),
    "standard, uncentred": StandardScaler(with_mean=False),
    "standard, unscaled": StandardScaler(with_std=False),
    "range": MinMaxScaler(),
    "range, clipped": MinMaxScaler((-2, 3), clip=True),
    "largest": MaxAbsScaler(),
    "robust": RobustScaler(),
    "robust, normal": RobustScaler(quantile_range=(10, 85), unit_variance=True),
    "robust, uncentred": RobustScaler(with_centering=False),
}
CASES = {
    **{
        f"impute {strategy}, {name}": case(
            X, SimpleImputer(strategy=strategy, **options), least=least
        )
        for strategy in STRATEGIES
        for name, X, options, least in [
            ("plain", GAPPED, {}, 1),
            ("indicator", GAPPED, {"add_indicator": True}, 1),
            # A constant is filled in once, so a split that would drop the column is handed back.
            ("empty", SELDOM, {"add_indicator": True}, 0.3 if strategy == "constant" else 1),
            ("empty kept", SELDOM, {"keep_empty_features": True, "fill_value": 7}, 1),
            ("marked", COUNTS, {"missing_values": 0, "fill_value": 2}, 1),
        ]
    },
    **{
        f"scale, then impute {strategy}": case(
            GAPPED, StandardScaler(), SimpleImputer(strategy=strategy)
        )
        for strategy in STRATEGIES
    },
    **{f"{name}": case(FLAT, scaler) for name, scaler in SCALERS.items()},
    **{f"{name}, gaps": case(GAPPED, own, SimpleImputer()) for name, own in SCALERS.items()},
    **{f"{name}, imputed": case(GAPPED, SimpleImputer(), own) for name, own in SCALERS.items()},
    **{f"{name}, one-hot": case(TEXT, one_hot(), own) for name, own in SCALERS.items()},
    **{f"{name}, ordinal": case(TEXT[["town"]], ordinal(), own) for name, own in SCALERS.items()},
    **{f"{name}, stacked": case(CLEAN, PCA(3), own) for name, own in SCALERS.items()},
    **{
        f"one-hot {options}": case(TEXT, one_hot(**options), least=0.5)
        for options in [
            {},
            {"sparse_output": True},
            {"handle_unknown": "error"},
            {"drop": "first"},
            {"drop": "if_binary", "dtype": np.int8},
            {"drop": ("red", "t2", "m")},
            {"min_frequency": 5},
            {"min_frequency": 0.1, "handle_unknown": "infrequent_if_exist", "drop": "first"},
            {"max_categories": 3, "handle_unknown": "warn"},
            {"max_categories": 4, "min_frequency": 3, "drop": "if_binary"},
            {"max_categories": 1},
        ]
    },
    "one-hot, listed": case(TEXT[["town"]], one_hot(categories=[["z", *TOWNS[:0:-1]]])),
    "one-hot, listed and rare": case(TEXT[["town"]], one_hot(categories=[TOWNS], min_frequency=4)),
    "one-hot of numbers": case(GAPPED[["children", "year"]], one_hot()),
    "one-hot of an array of text": case(TEXT[["town", "sex"]].to_numpy().astype(str), one_hot()),
    "one-hot of lists": case(TEXT.to_numpy().tolist(), one_hot()),
    **{
        f"one-hot, imputed {name}": case(X, SimpleImputer(**options), one_hot(drop="first"))
        for name, X, options in [
            ("mode", TEXT, {"strategy": "most_frequent"}),
            ("mode and flags", TEXT, {"strategy": "most_frequent", "add_indicator": True}),
            ("constant", TEXT, {"strategy": "constant"}),
            ("known constant", TEXT, {"strategy": "constant", "fill_value": "green"}),
            ("numbers", GAPPED[["children"]], {"strategy": "most_frequent"}),
            ("number", GAPPED[["children"]], {"strategy": "constant", "fill_value": -1}),
            ("None", POLARS[:, 2:], {"strategy": "most_frequent", "missing_values": None}),
            ("NA", NULLABLE[["word"]], {"strategy": "most_frequent", "missing_values": pd.NA}),
        ]
    },
    "ordinal": case(TEXT[["town", "sex"]], OrdinalEncoder()),
    "ordinal, gaps": case(TEXT, ordinal(), SimpleImputer()),
    "ordinal, gaps coded": case(TEXT, ordinal(encoded_missing_value=-2, dtype=int)),
    "ordinal, unknown as gaps": case(TEXT, ordinal(np.nan), SimpleImputer(strategy="median")),
    "ordinal, rare": case(TEXT, ordinal(max_categories=3, encoded_missing_value=9)),
    "ordinal, listed": case(TEXT[["town"]], OrdinalEncoder(categories=[TOWNS[::-1]])),
    "ordinal, imputed": case(TEXT, SimpleImputer(strategy="most_frequent"), ordinal()),
    **{f"norm {norm}": case(COUNTS[:, :2], Normalizer(norm)) for norm in ("l1", "l2", "max")},
    "norm, scaled": case(CLEAN, StandardScaler(), Normalizer()),
    "polynomial": case(CLEAN, PolynomialFeatures(3)),
    "polynomial, scaled": case(CLEAN, StandardScaler(), PolynomialFeatures(include_bias=False)),
    "polynomial, high": case(COUNTS, PolynomialFeatures((2, 3), interaction_only=True)),
    "polynomial, one-hot": case(TEXT, one_hot(), PolynomialFeatures((2, 2), include_bias=False)),
    "logarithm": case(
        GAPPED, FunctionTransformer(np.log1p, np.expm1, check_inverse=False), SimpleImputer()
    ),
    "logarithm, imputed": case(GAPPED, SimpleImputer(), FunctionTransformer(np.log1p, np.expm1)),
    "root, scaled": case(CLEAN, MinMaxScaler(), FunctionTransformer(np.tanh)),
    "identity": case(CLEAN, FunctionTransformer(), StandardScaler()),
    **{
        f"splines {options}": case(CLEAN[:, 1:4], SplineTransformer(**options))
        for options in [
            {},
            {"knots": "quantile", "degree": 2, "include_bias": False},
            {"degree": 1, "n_knots": 3},
            {"knots": ((-20, -20, 80), (0, 0, 100), (30, 20, 120))},
            *({"extrapolation": own} for own in ("linear", "continue", "periodic", "error")),
        ]
    },
    "splines, imputed": case(GAPPED, SimpleImputer(), SplineTransformer()),
    "splines, gaps": case(GAPPED, SplineTransformer(handle_missing="zeros")),
    "PCA": case(CLEAN, PCA(2)),
    "PCA, all": case(CLEAN, StandardScaler(), PCA(whiten=True)),
    "PCA, share": case(CLEAN, MinMaxScaler(), PCA(0.85)),
    "PCA, table": case(FRAME.drop(columns=["seldom", "sex"]), usual(encoder=one_hot()), PCA(4)),
    "PCA, selected": case(CLEAN, SelectKBest(k=3), PCA(2)),
    "best": case(CLEAN, SelectKBest(k=2)),
    "best, constant": case(FLAT, StandardScaler(), SelectKBest(k=2)),
    "best, too many": case(CLEAN, SelectKBest(k=9)),
    "best, table": case(
        FRAME.drop(columns=["seldom", "sex"]), usual(), SelectKBest(k=5), least=0.6
    ),
    "best by chi2": case(COUNTS, SelectKBest(chi2, k=5)),
    "best by chi2, scaled": case(GAPPED, SimpleImputer(), MinMaxScaler(), SelectKBest(chi2, k=2)),
    "best by F": case(GAPPED, SimpleImputer(), SelectKBest(f_regression, k=2), y=VALUES),
    "best by F, one-hot": case(
        TEXT[["colour"]], one_hot(), SelectKBest(f_regression, k=2), y=VALUES
    ),
    "best by r": case(CLEAN, SelectKBest(r_regression, k=3), y=VALUES),
    **{f"percentile {n}": case(CLEAN, SelectPercentile(percentile=n)) for n in (10, 40, 50, 100)},
    "varying": case(FLAT, VarianceThreshold()),
    "varying, one-hot": case(TEXT, one_hot(), VarianceThreshold(0.101)),
    "usual": case(FRAME, usual()),
    "usual, sparse": case(FRAME, usual(sparse_threshold=0.9)),
    "usual, sometimes sparse": case(FRAME, usual(sparse_threshold=0.42)),
    "usual, sparse and scaled": case(FRAME, usual(sparse_threshold=1), MaxAbsScaler()),
    "usual, sparse and centred": case(FRAME, usual(sparse_threshold=0.42), StandardScaler()),
    "usual, nullable": case(NULLABLE.drop(columns=["word", "flag", "plain"]), usual()),
    "nullable flags": case(NULLABLE[["n", "flag", "plain"]], SimpleImputer(), StandardScaler()),
    "by position, mask and slice": case(
        FRAME.drop(columns="seldom"),
        ColumnTransformer(
            [
                ("a", SimpleImputer(), [2, 1]),
                ("b", one_hot(), np.arange(7) >= 5),
                ("c", "drop", ["colour"]),
                ("d", SplineTransformer(), slice(0, 1)),
                ("e", StandardScaler(), []),
            ],
            remainder="passthrough",
        ),
    ),
    "a remainder with steps": case(
        CLEAN, make_column_transformer((PCA(1), [0, -1]), remainder=RobustScaler())
    ),
    "one after another": case(
        FRAME[["income", "colour", "year"]],
        make_column_transformer(
            (SimpleImputer(strategy="most_frequent"), ["colour"]),
            (SimpleImputer(), ["income"]),
            remainder="passthrough",
        ),
        make_column_transformer((one_hot(), [0, 2]), (StandardScaler(), [1])),
    ),
    "imputed as objects": case(
        FRAME[["children", "colour", "year"]],
        SimpleImputer(strategy="most_frequent"),
        make_column_transformer((one_hot(), [1]), remainder=StandardScaler()),
    ),
    "polars": case(
        POLARS,
        make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), ["x", "year"]),
            (one_hot(), ["colour", "town"]),
        ),
    ),
}
