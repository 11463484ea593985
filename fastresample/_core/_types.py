"""Array types. On a kernel they also fix the compiled signature (see ``_jit``).

All are C-contiguous. A kernel may write only to the ``Out`` forms.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class ArraySpec(NamedTuple):
    dtype: str
    ndim: int
    writable: bool = False


Array: TypeAlias = NDArray[Any]

Floats: TypeAlias = Annotated[NDArray[np.float64], ArraySpec("float64", 1)]
Floats2: TypeAlias = Annotated[NDArray[np.float64], ArraySpec("float64", 2)]
Floats3: TypeAlias = Annotated[NDArray[np.float64], ArraySpec("float64", 3)]
Ints: TypeAlias = Annotated[NDArray[np.int64], ArraySpec("int64", 1)]
Ints2: TypeAlias = Annotated[NDArray[np.int64], ArraySpec("int64", 2)]
Ints3: TypeAlias = Annotated[NDArray[np.int64], ArraySpec("int64", 3)]
Bools: TypeAlias = Annotated[NDArray[np.bool_], ArraySpec("bool", 1)]
Bools2: TypeAlias = Annotated[NDArray[np.bool_], ArraySpec("bool", 2)]

OutFloats: TypeAlias = Annotated[NDArray[np.float64], ArraySpec("float64", 1, True)]
OutFloats2: TypeAlias = Annotated[NDArray[np.float64], ArraySpec("float64", 2, True)]
OutFloats3: TypeAlias = Annotated[NDArray[np.float64], ArraySpec("float64", 3, True)]
OutInts: TypeAlias = Annotated[NDArray[np.int64], ArraySpec("int64", 1, True)]
OutInts2: TypeAlias = Annotated[NDArray[np.int64], ArraySpec("int64", 2, True)]
OutBools: TypeAlias = Annotated[NDArray[np.bool_], ArraySpec("bool", 1, True)]
OutBools2: TypeAlias = Annotated[NDArray[np.bool_], ArraySpec("bool", 2, True)]

EPSILON = 2.0**-52

# Kernels take these in place of None, which would need a second signature.
NO_FLOATS: Floats = np.empty(0)
NO_INTS: Ints = np.empty(0, np.int64)
