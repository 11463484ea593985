"""The steps that never read y. One that is not listed is taken to read it."""

from fastresample.fitters.steps._categories import OneHot, Ordinal
from fastresample.fitters.steps._expand import Elementwise, Normalise, Polynomial
from fastresample.fitters.steps._impute import Impute
from fastresample.fitters.steps._project import Project
from fastresample.fitters.steps._rescale import ByQuantiles, ByRange, Standardise
from fastresample.fitters.steps._select import SelectVarying
from fastresample.fitters.steps._splines import Splines
from fastresample.fitters.steps._step import Step

_UNSUPERVISED = (
    ByQuantiles, ByRange, Elementwise, Impute, Normalise, OneHot, Ordinal, Polynomial, Project,
    SelectVarying, Splines, Standardise,
)  # fmt: skip


def is_unsupervised(steps: Step | None) -> bool:
    return steps is None or all(type(step) in _UNSUPERVISED for step in steps.leaves())
