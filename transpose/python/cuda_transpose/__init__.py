"""Permute PyTorch, CuPy and JAX arrays on the GPU, at nearly the speed of a copy.

Each function returns the kind of array that it was given, on the same device. For PyTorch and CuPy
it queues one kernel on the current stream, and does not wait.
"""

import sys
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeVar

from ._axes import AxisError, checked_axes
from ._libraries import library_of

__all__ = ["AxisError", "contiguous", "permute", "transpose"]

Array = TypeVar("Array")

# A saved program names the operators, and may be loaded before any call.
if "torch" in sys.modules:
    from . import _torch  # noqa: F401


def permute(
    x: Array,
    axes: Iterable[SupportsIndex],
    out: Array | None = None,
    *,
    dtype: Any = None,
    scale: float | None = None,
) -> Array:
    """A contiguous copy of `x`, whose axis `i` is axis `axes[i]` of `x`.

    This is `x.permute(axes).contiguous()` in PyTorch, except that it always copies.
    A negative axis counts from the end.

    With `dtype`, it also casts: from float32, float16 or bfloat16 to one of those, or to
    float8_e4m3fn or float8_e5m2. On the way to an 8-bit float, it can multiply by `scale`.

    If `out` is given, the copy goes there. It may be any view that names no element twice. It must
    have the result's shape and dtype, and share no memory with `x`.
    """
    library = library_of(x)
    if out is not None and library_of(out, "out") is not library:
        raise TypeError("x and out belong to different libraries; use one for both")
    if scale is not None and not isinstance(scale, (int, float)):
        raise TypeError(f"scale is a {type(scale).__name__}; give a Python number")
    source: Any = x
    result: Array = library.permute(x, checked_axes(axes, source.ndim), out, dtype, scale)
    return result


def transpose(x: Array, *, dtype: Any = None, scale: float | None = None) -> Array:
    """A contiguous copy of a matrix, or of a batch of them, with its last two axes swapped."""
    library_of(x)
    source: Any = x
    rank = source.ndim
    if rank < 2:
        raise ValueError(f"a transpose needs at least 2 axes, and x has {rank}")
    return permute(x, [*range(rank - 2), rank - 1, rank - 2], dtype=dtype, scale=scale)


def contiguous(x: Array) -> Array:
    """`x` itself if it is row-major with no gaps, and otherwise a copy that is."""
    source: Any = x
    return x if library_of(x).is_contiguous(x) else permute(x, range(source.ndim))
