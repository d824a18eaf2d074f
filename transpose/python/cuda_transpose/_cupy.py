"""CuPy arrays."""

from typing import Any

import cupy

from . import _native
from ._casts import check_out_dtype, checked_cast

# Tells `__dlpack__` not to order anything: the copy goes on CuPy's own stream.
SAME_STREAM = -1
# DLPack lacks some dtypes. The library is told of a cast by name, so any of the same size will do.
PLAIN_DTYPES = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64", 16: "complex128"}


def permute(x: Any, axes: list[int], out: Any, dtype: Any, scale: float | None) -> Any:
    size = x.itemsize
    if size not in PLAIN_DTYPES:
        raise TypeError(f"x has elements of {size} bytes; use a dtype of 1, 2, 4, 8 or 16 bytes")
    dtype = x.dtype if dtype is None else cupy.dtype(dtype)
    cast = checked_cast(x.dtype, dtype, scale)
    with x.device:
        if not has_whole_steps(x):
            x = x.copy()
        if out is None:
            shape = x.shape
            out = cupy.empty([shape[axis] for axis in axes], dtype)
        check_out_dtype(out, dtype)
        if not has_whole_steps(out):
            raise ValueError("out has a stride that is not whole elements; pass another out")
        _native.permute(export(x), export(out), axes, cast, cupy.cuda.get_current_stream().ptr)
    return out


def is_contiguous(x: Any) -> bool:
    return bool(x.flags.c_contiguous)


def has_whole_steps(array: Any) -> bool:
    """The kernels step by whole elements, and a field of a structured array may not."""
    return not any(stride % array.itemsize for stride in array.strides)


def export(array: Any) -> object:
    if array.dtype.isbuiltin != 1:
        array = array.view(PLAIN_DTYPES[array.itemsize])
    return array.__dlpack__(stream=SAME_STREAM)
