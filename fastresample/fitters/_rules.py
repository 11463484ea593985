"""Which values of an estimator's parameters a fast path honours."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Rule:
    """The values of one parameter that a path honours."""

    accepts: Callable[[Any], bool]
    wanted: str
    """For the message that says what would unlock the path."""


def one_of(*values: Any) -> Rule:
    def accepts(given: Any) -> bool:
        given = given.item() if isinstance(given, np.generic) else given
        return any(type(given) is type(value) and given == value for value in values)

    return Rule(accepts, " or ".join(map(repr, values)))


def at_least(low: float, kind: type = numbers.Real) -> Rule:
    def accepts(given: Any) -> bool:
        return isinstance(given, kind) and bool(low <= given < np.inf)  # type: ignore[operator]

    noun = "an integer" if kind is numbers.Integral else "a number"
    return Rule(accepts, f"{noun} of at least {low}")


def or_none(rule: Rule) -> Rule:
    return Rule(lambda given: given is None or rule.accepts(given), f"None or {rule.wanted}")


def class_weights(*names: str) -> Rule:
    def accepts(given: Any) -> bool:
        if isinstance(given, dict):
            return all(map(at_least(0).accepts, given.values()))
        return one_of(None, *names).accepts(given)

    return Rule(accepts, f"None, {', '.join(map(repr, names))} or a dict of weights")


Rules: TypeAlias = Mapping[str, Rule]

COUNT = at_least(1, numbers.Integral)
FLAG = one_of(True, False)
IGNORED = Rule(lambda given: True, "anything")
"""For a parameter that cannot change a prediction."""
