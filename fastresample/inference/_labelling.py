"""Turn the numbers of a statistical method into a result that says what they are."""

import math

from fastresample.inference._records import Comparison, Interval
from fastresample.metrics._metric import Metric
from fastresample.stats._record import Inference


def as_interval(found: Inference, metric: Metric, level: float, target: str) -> Interval:
    least, most = metric.bounds
    low, high = (float(min(max(limit, least), most)) for limit in (found.low, found.high))
    return Interval(found.estimate, low, high, found.method, level, target)


def as_comparison(
    found: Inference,
    n: int,
    names: tuple[str, str, str],
    metric: Metric,
    level: float,
    df: float = math.inf,
) -> Comparison:
    """`names` are those of the metric and of the two models."""
    return Comparison(
        found.estimate, found.low, found.high, found.statistic, found.pvalue, found.method, n,
        "{}: {} - {}".format(*names), level, metric.better, found.standard_error, df,
    )  # fmt: skip
