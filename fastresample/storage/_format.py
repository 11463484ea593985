"""The records of the file format: each one's name, and its fields.

Files hold these words and nothing of our classes, which may move and be renamed. To change a
record, give it a new name here, raise ``FORMAT_VERSION``, and migrate the old one as `_version1`
does. Fields of a class that are not listed are not stored.
"""

from functools import cache
from typing import Any

from fastresample._core._stored import CLASSES

_RECORDS = {
    "truth": "values weights codes classes positive positive_is_known",
    "row_sets": "rows offsets",
    "warning_log": "kinds",
    "design": "scheme n_splits splits_per_repeat description held_out_groups strata times",
    "engine": "kind reason n_fallbacks",
    "fault": "split metric error message",
    # Reducers.
    "moments": "count running_mean squares",
    "repeat_means": "splits_per_repeat total count n_pending",
    "score_stream": "n_models n_metrics scores differences repeat_means repeats kept "
    "repeat_differences",
    "sums_by_time": "first sums",
    "confusion_sum": "n_classes is_weighted cells sums",
    "row_means": "totals remainders counts",
    "choice_log": "by_split distinct counts positions n_chosen",
    "prediction_sums": "expected is_classification counts sums origin",
    "error_sums": "origin products powers",
    "study_sums": "grid errors kept",
    # The engine.
    "scores": "values is_error",
    "batch": "first test predictions failed train_scores times",
    "scoring": "metrics truth is_pooled splits_per_repeat raise_errors design",
    "outcome": "n_splits scores parts faults reasons choices n_test_rows n_train_rows batch",
    "side": "stream n_errors n_scores",
    "failure": "model split metric error message",
    "failure_log": "names is_bounded n_failed_fits n_failed_metrics listed",
    "tally": "failures scoring sides sums reasons choices batches n_splits n_test_rows "
    "n_train_rows",
    # Results, and their parts.
    "evaluation": "tally design engines seed default_method groups stop_reason",
    "interval": "estimate low high method confidence_level target",
    "comparison": "difference low high statistic pvalue method n subject confidence_level better "
    "standard_error df",
    "pairwise_comparisons": "pairs comparisons adjusted_pvalues metric",
    "held_out_predictions": "split row y_true y_pred probabilities decisions std classes",
    "fixed_sample": "truth predictions units strata n_resamples seed",
    "replicates": "estimates bootstrap jackknife n_errors failures",
    "prediction_evaluation": "sample metrics replicates n_workers progress default_method",
    "curve_band": "x estimate low high kind confidence_level n_curves",
    "bootstrap_validation": "tally engines seed",
    "permutation_test": "observed null engines seed shuffle n_asked",
    "sample_predictions": "split row y_true y_pred probabilities decisions std classes copies",
    "calibration_curve": "predicted apparent corrected low high mean_absolute_error "
    "confidence_level n_samples model label deciles",
    "instability": "predicted mean_absolute_difference low high label_changes confidence_level "
    "n_samples model label",
    "score_curve": "name values metrics engine random_state scores n_failed splits roots",
    "candidates": "params metric mean std scores n_failed best_index engine random_state "
    "higher_is_better margin splits rounding",
    "steps": "actions features n_features scores criterion engine random_state",
    "grid": "sizes models methods metrics sources",
    "measure": "value mc_error",
    "performance": "bias sd rmse correlation coverage width data_variance split_variance n subject",
    "simulation": "tally engines truths confidence_level random_state aim_at_expected",
    "term": "value mc_error per_point",
    "terms": "noise bias2 variance total bias2_includes_noise loss",
    "bias_variance": "tally engines X_test knows_noise has_drawn_points may_train_on_points "
    "is_fixed_design n_samples n_simulations random_state",
    "cell_failure": "dataset model error message",
    "suite": "datasets models better evaluations failures",
    "score_table": "values datasets models metric",
    "rank_test": "statistic pvalue uncorrected_statistic iman_davenport iman_davenport_pvalue "
    "critical_difference confidence_level mean_ranks n_datasets left_out",
    "wilcoxon_test": "a b wins ties losses statistic pvalue adjusted_pvalue left_out",
    "pairwise_tests": "tests metric",
    "benchmark": "suite metric random_state",
}
FIELDS = {record: fields.split() for record, fields in _RECORDS.items()}
OPTIONAL = {"batch": {"times"}, "grid": {"sources"}}
"""Fields that are None by default, and are stored only if they are not."""


def build(record: str, /, **fields: Any) -> Any:
    attributes = _attributes(record)
    return CLASSES[record](**{attributes[name]: value for name, value in fields.items()})


def fields_of(record: str, value: Any) -> dict[str, Any]:
    found = {name: getattr(value, _attributes(record)[name]) for name in FIELDS[record]}
    optional = OPTIONAL.get(record, ())
    return {name: own for name, own in found.items() if own is not None or name not in optional}


def record_of(kind: type) -> str:
    for record, registered in CLASSES.items():
        if registered is kind:
            return record
    raise TypeError(f"A {kind.__name__} cannot be stored.")


@cache
def _attributes(record: str) -> dict[str, str]:
    kind: Any = CLASSES[record]
    names = getattr(kind, "_fields", None) or kind.__dataclass_fields__
    return {name.lstrip("_"): name for name in names}
