"""Which interval or test serves which design and metric."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from fastresample import metrics
from fastresample._core._truth import Truth
from fastresample.engine._reducing import Tally
from fastresample.metrics._counted import is_form_of
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.splitters._plan import Design, Scheme

Setting: TypeAlias = Scheme | Literal["fixed", "own fits"]
"""A scheme of splits; the predictions of one model, as of a holdout; or `error_interval`."""
Use: TypeAlias = Literal["interval", "test"]

SHARES = (
    # Shares of the rows of one class: whether that is the true class or the predicted
    # one, whether it is the positive one, and whether right or wrong labels are counted.
    (metrics.recall, True, True, True),
    (metrics.specificity, True, False, True),
    (metrics.fpr, True, False, False),
    (metrics.precision, False, True, True),
    (metrics.npv, False, False, True),
)
INSTEAD = "run cv=KFold(10, n_repeats=10), or error_interval, instead"
_LARGE_HOLDOUT = 10_000
"""Test rows past which a bootstrap is slow, and agrees with the normal methods anyway."""


class Need(NamedTuple):
    is_met: Callable[[Metric, Truth], bool]
    unmet: str
    """Follows the method's name, and takes the metric's."""


def _is_share(metric: Metric, of_true_class: bool) -> bool:
    known = (each for each, is_true_class, _, _ in SHARES if is_true_class or not of_true_class)
    is_of_all_rows = metric.needs == "labels" and metric.is_row_mean
    return is_of_all_rows or any(is_form_of(metric, each) for each in known)


_ANY = Need(lambda metric, truth: True, "")
_ROW_LOSSES = Need(has_row_losses, "needs a loss for each row, but {} is no mean of row losses")
_AUC = Need(lambda metric, truth: is_form_of(metric, metrics.roc_auc), "is for roc_auc, not {}")
_SHARE = Need(
    lambda metric, truth: _is_share(metric, False),
    "is for a share of rows, such as accuracy or recall, not {}",
)
_PAIRED_SHARE = Need(
    lambda metric, truth: _is_share(metric, True),
    "is for a share of the same rows for both models, such as accuracy or recall, not {}",
)


class Method(NamedTuple):
    uses: tuple[Use, ...]
    settings: tuple[Setting, ...]
    metric: Need = _ANY
    elsewhere: str = "is for the predictions of one fitted model"
    """Why it serves no other setting."""
    counts_rows: bool = False
    """Whether it takes the rows as independent and alike: without groups or weights."""


_BOTH: tuple[Use, ...] = ("interval", "test")
_FIVE_BY_TWO = Method(("test",), ("kfold",), elsewhere="needs cv=KFold(2, n_repeats=5)")
_RANDOM_SETS = "needs 2 or more splits, with test sets that were drawn at random"
METHODS = {
    "nested_cv": Method(("interval",), ("own fits",), _ROW_LOSSES),
    "conservative_z": Method(("interval",), ("own fits",)),
    "half_sampling": Method(_BOTH, ("kfold", "subsampling", "own fits"), elsewhere=_RANDOM_SETS),
    "adjusted_t": Method(
        _BOTH, ("kfold", "subsampling", "custom", "leave_one_out"), elsewhere=_RANDOM_SETS
    ),
    "corrected_t": Method(
        _BOTH, ("kfold", "subsampling", "custom", "own fits"), elsewhere=_RANDOM_SETS
    ),
    "hac": Method(_BOTH, ("time",), elsewhere="is for splits in time order"),
    "5x2cv_t": _FIVE_BY_TWO,
    "5x2cv_f": _FIVE_BY_TWO,
    "bca": Method(("interval",), ("fixed",)),
    "percentile": Method(("interval",), ("fixed",)),
    "basic": Method(("interval",), ("fixed",)),
    "bootstrap": Method(("test",), ("fixed",)),
    "delong": Method(_BOTH, ("fixed",), _AUC, counts_rows=True),
    "wilson": Method(("interval",), ("fixed",), _SHARE, counts_rows=True),
    "mcnemar": Method(("test",), ("fixed",), _PAIRED_SHARE, counts_rows=True),
    "wald": Method(
        _BOTH,
        ("kfold", "leave_one_out", "fixed"),
        _ROW_LOSSES,
        elsewhere="needs every row to be tested equally often, as in k-fold",
    ),
}
DEFAULTS: dict[Setting, str] = {
    "kfold": "adjusted_t",
    "subsampling": "adjusted_t",
    "time": "hac",
    "leave_one_out": "wald",
    "fixed": "bca",
}
"""A result records its own, so a change here leaves saved ones as they were."""
WITHOUT_DEFAULT: dict[Setting, str] = {
    "time": "This result predates intervals for splits in time order; run it again.",
    "bootstrap": "The spread of out-of-bag scores gives no valid interval or test; run "
    "error_interval or cv=KFold(10, n_repeats=10) instead, or bootstrap_validate for an estimate "
    "that corrects their bias.",
    "custom": "It is not known how these splits were drawn. If they are random divisions of the "
    f"rows, ask for method='adjusted_t'; else {INSTEAD}.",
}


def methods_for(use: Use, *settings: Setting) -> tuple[str, ...]:
    """Those that serve any of the settings, after ``"auto"``."""
    fitting = (name for name, each in METHODS.items() if {*each.settings} & {*settings})
    return "auto", *(name for name in fitting if use in METHODS[name].uses)


def setting_of(design: Design, n_splits: int) -> Setting:
    is_holdout = n_splits == 1 and design.scheme in ("subsampling", "custom")
    return "fixed" if is_holdout else design.scheme


def default_method(
    design: Design, tally: Tally, has_groups: bool, is_of_version_1: bool
) -> str | None:
    """``"closed_form"`` stands for Wald or DeLong where they apply, and else for the bootstrap."""
    setting = setting_of(design, tally.n_splits)
    if setting == "fixed" and tally.n_test_rows > _LARGE_HOLDOUT:
        return "closed_form"
    if ("halves", 0) in tally.sums:
        return "half_sampling"
    if setting == "leave_one_out" and has_groups and not is_of_version_1:
        return "adjusted_t"
    method = DEFAULTS.get("time" if setting == "custom" and design.times is not None else setting)
    # Such a checkpoint lacks the sums of the newer methods, and keeps its own.
    return (
        {"adjusted_t": "corrected_t", "hac": None}.get(method or "", method)
        if is_of_version_1
        else method
    )


def why_not_for_setting(method: str, setting: Setting, description: str) -> str | None:
    if setting in METHODS[method].settings:
        return None
    if not any(setting in each.settings for each in METHODS.values()):
        return WITHOUT_DEFAULT[setting]
    better = DEFAULTS.get(setting, "adjusted_t")
    return (
        f"method={method!r} {METHODS[method].elsewhere}, and is not valid for {description}; "
        f"use method={'auto' if setting == 'fixed' else better!r}, or {INSTEAD}."
    )


def why_not_for_metric(method: str, name: str, metric: Metric, truth: Truth) -> str | None:
    """The first half of a sentence; the caller knows the remedy."""
    need = METHODS[method].metric
    return None if need.is_met(metric, truth) else f"method={method!r} {need.unmet.format(name)}"
