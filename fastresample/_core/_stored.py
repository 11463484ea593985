"""The classes that files may hold, by the name of their record in `storage._format`."""

from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

CLASSES: dict[str, type] = {}


def stored(record: str) -> Callable[[_Class], _Class]:
    """For a dataclass or named tuple with the record's fields, which may take an underscore."""

    def register(kind: _Class) -> _Class:
        CLASSES[record] = kind
        return kind

    return register
