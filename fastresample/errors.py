"""Warning categories, so that each kind can be filtered on its own.

Bad input raises the built-in ``ValueError`` or ``TypeError``.
"""

__all__ = ["FitFailedWarning", "ResamplingWarning", "UndefinedScoreWarning"]


class ResamplingWarning(UserWarning):
    """A result is likely to mislead. The base of all our warnings."""


class FitFailedWarning(ResamplingWarning):
    """Some fits or metrics raised; the result lists them in ``failures``."""


class UndefinedScoreWarning(ResamplingWarning):
    """A metric had no value on some splits, which the estimate leaves out."""
