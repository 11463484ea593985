"""What a stored object answers through the public interface, in order and at full precision."""

import dataclasses
import inspect
import warnings
from collections.abc import Mapping
from contextlib import suppress
from itertools import product

import numpy as np

METHODS = [
    "estimate",
    "scores",
    "std",
    "mc_error",
    "n_undefined",
    "interval",
    "compare",
    "pairwise",
    "confusion_matrix",
    "choices",
    "roc_curve",
    "pr_curve",
    "predictions",
    "terms",
    "performance",
    "estimates",
    "true_scores",
]
ATTRIBUTES = [
    "n_splits",
    "n_repeats",
    "n_resamples",
    "n_simulations",
    "random_state",
    "classes",
    "failures",
    "stop_reason",
    "table",
    "ranks",
    "friedman",
    "mean",
    "n_failed",
    "best_index",
    "params",
    "features",
    "actions",
]


def answers(result):
    """By question. One that the result refuses is left out."""
    found = {"engines": [each.kind for each in getattr(result, "engines", {}).values()]}
    with warnings.catch_warnings(action="ignore"):
        for name in ATTRIBUTES:
            with suppress(ValueError):
                found[name] = getattr(result, name, None)
        with suppress(ValueError):
            found["frame"] = result.to_frame("pandas").select_dtypes("number").to_numpy(float)
        for name in METHODS:
            method = getattr(result, name, None)
            if not inspect.ismethod(method):
                found[name] = method
                continue
            for options in _questions(result, method):
                with suppress(ValueError):
                    found[f"{name}{tuple(options.values())}"] = method(**options)
    return {question: flat for question, value in found.items() if (flat := flattened(value))}


def _questions(result, method):
    frame = result.summary("pandas")
    values = {name: list(dict.fromkeys(frame.get(name, []))) for name in ("metric", "model")}
    values |= {"a": values["model"][:1], "b": values["model"][1:2], "on": ["test", "train"]}
    if method.__name__ in ("performance", "estimates", "true_scores"):
        values |= {
            name: list(dict.fromkeys(frame[name].tolist())) for name in ("method", "n_samples")
        }
    parameters = inspect.signature(method).parameters
    names = [name for name in parameters if values.get(name) or name in ("a", "b")]
    return [dict(zip(names, each, strict=True)) for each in product(*map(values.get, names))]


def flattened(value):
    """Plain items. A long array gives its size and two sums, of which one depends on its order."""
    if dataclasses.is_dataclass(value):
        public = [each.name for each in dataclasses.fields(value) if each.name[0] != "_"]
        # Wording may improve, and a result's numbers must outlast that.
        value = [getattr(value, name) for name in public if name not in ("target", "message")]
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, np.ndarray) and value.size > 12 and value.dtype.kind in "fiub":
        finite = np.nan_to_num(value.ravel().astype(float), nan=-1, posinf=2, neginf=-2)
        value = [value.size, finite.sum(), finite @ np.sqrt(np.arange(value.size))]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [item for part in value for item in flattened(part)]
    return [] if value is None else [value]
