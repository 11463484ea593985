"""Named tuples as arguments of kernels, so that arrays which belong together travel together."""

from typing import Any, TypeVar, get_type_hints

from numba import types
from numba.core.typeconv import Conversion
from numba.extending import models, register_model

from fastresample._core._jit import _SCALARS, _numba_type

T = TypeVar("T", bound=type)


class _Group(types.NamedTuple):  # type: ignore[misc]
    @property
    def key(self) -> Any:
        return super().key, self.fields  # Reordered fields must not find the old kernel cached.

    def can_convert_from(self, context: Any, other: Any) -> Any:
        """Numba's own tuples refuse a writable array in the place of a read-only one."""
        is_own = getattr(other, "instance_class", None) is self.instance_class
        return Conversion.safe if is_own and all(map(context.can_convert, other, self)) else None


register_model(_Group)(models.TupleModel)


def grouped(cls: T) -> T:
    """Let a kernel's annotations name this class. Unpack it before a hot loop, since a kernel
    counts a reference each time that it reads an array from it."""
    hints = get_type_hints(cls, include_extras=True)
    known: dict[Any, Any] = _SCALARS
    known[cls] = _Group([_numba_type(hint) for hint in hints.values()], cls)
    return cls
