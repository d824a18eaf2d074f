"""PyTorch tensors. A call goes through the operators of `_torch_operators`, unless it is plain."""

from typing import Any

import torch
from torch.overrides import has_torch_function_unary

from ._casts import check_out_dtype
from ._torch_copy import check_it_is_on_a_gpu, copy, copy_into
from ._torch_gradients import Permute, is_differentiated, note_the_write, refuse_gradients
from ._torch_operators import PERMUTE, PERMUTE_INTO

# PyTorch marks all that is special about a tensor, or about the thread's calls, with a dispatch
# key: tracing, `vmap`, a subclass, a tensor that only stands for zeros. These keys mark nothing.
PLAIN_KEYS = ["CUDA", "AutogradCUDA", "AutocastCUDA", "ADInplaceOrView", "BackendSelect"]
SPECIAL_KEYS = -1
for name in PLAIN_KEYS:
    SPECIAL_KEYS &= ~torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, name)).raw_repr()


def permute(x: Any, axes: list[int], out: Any, dtype: Any, scale: float | None) -> Any:
    if dtype is None:
        dtype = x.dtype
    elif not isinstance(dtype, torch.dtype):
        raise TypeError(f"dtype is {dtype!r}; give one of PyTorch's, such as torch.float16")

    if out is None:
        if not is_plain(x):
            check_it_is_strided(x, "x")
            return PERMUTE(x, axes, dtype, scale)
        if is_differentiated(x):
            return Permute.apply(x, axes, dtype, scale, copy)
        return copy(x, axes, dtype, scale)

    check_out_dtype(out, dtype)
    if is_plain(x) and is_plain(out):
        refuse_gradients(x, out)
        copy_into(x, axes, out, scale)
        note_the_write(out)
    else:
        check_it_is_strided(x, "x")
        check_it_is_strided(out, "out")
        PERMUTE_INTO(x, axes, out, scale)
    return out


def is_contiguous(x: Any) -> bool:
    check_it_is_on_a_gpu(x, "x")
    check_it_is_strided(x, "x")
    return bool(x.is_contiguous())


def is_plain(tensor: Any) -> bool:
    """Whether the dispatcher would do nothing but call us. It would double a small call's time."""
    if torch.compiler.is_dynamo_compiling() or has_torch_function_unary(tensor):
        return False
    keys = torch._C._dispatch_keys(tensor) | torch._C._dispatch_tls_local_include_set()
    return not keys.raw_repr() & SPECIAL_KEYS


def check_it_is_strided(tensor: Any, name: str) -> None:
    if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(f"{name} is sparse, quantized or nested; pass an ordinary tensor")
