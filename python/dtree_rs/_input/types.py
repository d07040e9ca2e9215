"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Encoded: TypeAlias = NDArray[Any] | _core.Sparse
"""Features as the engine reads them."""
