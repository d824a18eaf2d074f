"""The copy itself, between PyTorch tensors whose memory holds just the values that they show."""

from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from . import _native
from ._casts import checked_cast

# DLPack lacks some dtypes. The library is told of a cast by name, so any of the same size will do.
PLAIN_DTYPES = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# Older releases turn a number that is too large for this dtype into NaN, and newer ones into 448.
SATURATING_DTYPE = torch.float8_e4m3fn if torch.__version__ >= "2.13.dev0" else None


def copy(x: Any, axes: list[int], dtype: Any, scale: float | None) -> Any:
    shape = x.shape
    # PyTorch reads separate sizes faster than a list, but a scalar has none to pass.
    out = x.new_empty(*[shape[axis] for axis in axes] or [()], dtype=dtype)
    copy_into(x, axes, out, scale)
    return out


def copy_into(x: Any, axes: list[int], out: Any, scale: float | None) -> None:
    cast = checked_cast(x.dtype, out.dtype, scale, saturates=out.dtype is SATURATING_DTYPE)
    # The public way builds a `Stream` first, which takes a good part of a small call's time.
    stream = torch._C._cuda_getCurrentRawStream(x.get_device())
    _native.permute(export(x), export(out), axes, cast, stream)


def export(tensor: Any) -> object:
    try:
        return to_dlpack(tensor)
    except (BufferError, RuntimeError):
        return to_dlpack(tensor.view(PLAIN_DTYPES.get(tensor.element_size(), tensor.dtype)))


def check_it_is_on_a_gpu(tensor: Any, name: str) -> None:
    if not tensor.is_cuda:
        raise ValueError(f"{name} is on {tensor.device}, not on a CUDA device; use {name}.cuda()")
