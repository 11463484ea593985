"""Run the demo: three linear models on the diabetes data, 1000 × 10-fold."""

import argparse
import importlib
import pkgutil
import sys
import time

from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

import fastresample as fr
from fastresample._core import _jit


def _main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m fastresample", description=__doc__)
    parser.add_argument("--compile", action="store_true", help="fill the kernel cache instead")
    if parser.parse_args(arguments).compile:
        _compile_all()
    else:
        _demo()


def _compile_all() -> None:
    for module in pkgutil.walk_packages(fr.__path__, "fastresample."):
        importlib.import_module(module.name)
    _jit.UNSAID.clear()  # The bar says it.
    for load in tqdm(_jit.KERNELS, "Compiling", unit="kernel"):
        compiled = load()
        if not hasattr(compiled, "stats"):
            sys.exit("Nothing is compiled while NUMBA_DISABLE_JIT is set; unset it.")
        if compiled.stats.cache_path is None:
            sys.exit("No folder can hold the kernel cache; set NUMBA_CACHE_DIR to a writable one.")


def _demo() -> None:
    X, y = load_diabetes(return_X_y=True)
    models = {
        "least squares": LinearRegression(),
        "ridge": Ridge(alpha=1),
        "scaled ridge": make_pipeline(StandardScaler(), Ridge(alpha=10)),
    }

    def run(n_repeats: int) -> fr.Evaluation:
        cv = fr.KFold(10, n_repeats=n_repeats)
        return fr.evaluate(
            models, X, y, cv=cv, scoring=["rmse", "r2"], inference="refit", random_state=0
        )

    run(1)  # So that the time below is the run's, not that of loading kernels.
    started = time.perf_counter()
    result = run(1000)
    seconds = time.perf_counter() - started

    n_fits = result.n_splits * len(models)
    print(result, result.compare("scaled ridge", "ridge", metric="rmse"), sep="\n\n")
    print(f"\n{n_fits:,} fits in {seconds:.3f} s: {n_fits / seconds:,.0f} fits per second.")


if __name__ == "__main__":
    _main(sys.argv[1:])
