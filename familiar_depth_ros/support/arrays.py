"""Names for the kinds of array that pass between the stages."""

from typing import Any, TypeAlias

import numpy as np

Image: TypeAlias = "np.ndarray[Any, np.dtype[np.uint8]]"
"""(height, width, 3) in BGR order, or (height, width) if grey."""

Bytes: TypeAlias = "np.ndarray[Any, np.dtype[np.uint8]]"
Floats: TypeAlias = "np.ndarray[Any, np.dtype[np.floating[Any]]]"
Ints: TypeAlias = "np.ndarray[Any, np.dtype[np.integer[Any]]]"
Flags: TypeAlias = "np.ndarray[Any, np.dtype[np.bool_]]"
Records: TypeAlias = "np.ndarray[Any, np.dtype[np.void]]"
"""Rows with named fields, which compiled code can read."""
