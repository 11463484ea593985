"""The demo: three linear models on the diabetes data, 1000 × 10-fold."""

import time

from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr
from fastresample._core._jit import announcing_compilation


def _main() -> None:
    X, y = load_diabetes(return_X_y=True)
    models = {
        "least squares": LinearRegression(),
        "ridge": Ridge(alpha=1),
        "scaled ridge": make_pipeline(StandardScaler(), Ridge(alpha=10)),
    }

    def run(n_repeats: int) -> fr.Evaluation:
        cv = fr.KFold(10, n_repeats=n_repeats)
        return fr.evaluate(models, X, y, cv=cv, scoring=["rmse", "r2"], random_state=0)

    with announcing_compilation("Compiling kernels. This happens once; later runs load them."):
        run(1)  # So that the time below is the run's, not that of loading kernels.
    started = time.perf_counter()
    result = run(1000)
    seconds = time.perf_counter() - started

    n_fits = result.n_splits * len(models)
    print(result, result.compare("scaled ridge", "ridge", metric="rmse"), sep="\n\n")
    print(f"\n{n_fits:,} fits in {seconds:.3f} s: {n_fits / seconds:,.0f} fits per second.")


if __name__ == "__main__":
    _main()
