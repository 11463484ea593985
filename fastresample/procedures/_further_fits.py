"""What the `inference` argument means in every procedure."""

from collections.abc import Sequence

from fastresample.fitters._model import Model

INFERENCES = ("auto", "quick", "refit")


def wants_fits(inference: str, n_further: int, n_made: int) -> bool:
    """``"auto"`` does if they add at most a quarter to the fits that were made."""
    return inference == "refit" or (inference == "auto" and 4 * n_further <= n_made)


def lenient(models: Sequence[Model]) -> list[Model]:
    """For further fits, whose failure must not end the run and whose estimators are not kept."""
    return [
        each.with_request(raise_errors=False, keep_models=False)
        if each.request.raise_errors or each.request.keep_models
        else each
        for each in models
    ]
