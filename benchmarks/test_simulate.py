import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score

import fastresample as fr

N_ROWS, N_COLUMNS, N_SAMPLES = 100, 10, 200


def squared_errors(X, y, train, test):
    return (LinearRegression().fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2


def point632_plus(X, y, fitted, rng):
    totals, counts = np.zeros(N_ROWS), np.zeros(N_ROWS)
    for _ in range(N_SAMPLES):
        train = rng.integers(N_ROWS, size=N_ROWS)
        test = np.flatnonzero(np.bincount(train, minlength=N_ROWS) == 0)
        totals[test] += squared_errors(X, y, train, test)
        counts[test] += 1
    apparent, held_out = np.mean((fitted - y) ** 2), np.mean(totals / counts)
    chance = np.mean((fitted[:, None] - y) ** 2)
    clipped = min(held_out, chance)
    rate = max(clipped - apparent, 0) / (chance - apparent)
    extra = (clipped - apparent) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
    return 0.368 * apparent + 0.632 * held_out + extra


def by_bare_fits(X, y, cv):
    return np.mean([squared_errors(X, y, *split).mean() for split in cv.split(X)])


def by_cross_val_score(X, y, cv):
    return -cross_val_score(
        LinearRegression(), X, y, cv=cv, scoring="neg_mean_squared_error"
    ).mean()


def scikit_learn_loop(n_simulations, cross_validated=by_bare_fits):
    rng, slopes, rows = np.random.default_rng(0), np.full(N_COLUMNS, N_COLUMNS**-0.5), []
    splitters = [LeaveOneOut(), *(KFold(k, shuffle=True, random_state=0) for k in (5, 10))]
    for _ in range(n_simulations):
        X = rng.normal(size=(N_ROWS, N_COLUMNS))
        y = X @ slopes + rng.normal(size=N_ROWS)
        model = LinearRegression().fit(X, y)
        truth = 1 + np.sum((model.coef_ - slopes) ** 2) + model.intercept_**2
        estimates = [cross_validated(X, y, cv) for cv in splitters]
        rows.append([truth, *estimates, point632_plus(X, y, model.predict(X), rng)])
    return rows


def study(n_simulations):
    methods = {"loo": fr.LeaveOneOut(), "5": fr.KFold(5), "10": fr.KFold(10), ".632+": ".632+"}
    return fr.simulate(
        LinearRegression(),
        fr.sources.Linear(N_COLUMNS),
        methods=methods,
        n_samples=N_ROWS,
        n_simulations=n_simulations,
        scoring="mse",
        random_state=0,
    )


def test_least_squares_study(race):
    race(
        "`simulate`: least squares, 100 × 10, four methods, 1,000 data sets",
        (lambda: study(1000), 1000),
        {
            "a loop of bare fits": (lambda: scikit_learn_loop(4), 4, 200),
            "a loop with `cross_val_score`": (
                lambda: scikit_learn_loop(4, by_cross_val_score),
                4,
                200,
            ),
        },
    )
