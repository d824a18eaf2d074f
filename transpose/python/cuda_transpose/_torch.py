"""PyTorch tensors."""

from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from . import _native

# DLPack lacks some dtypes. Elements move bit for bit, so any other of the same size will do.
PLAIN_DTYPES = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

# The public way builds a `Stream` first, which takes a good part of a small call's time.
current_stream = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)


def permute(x: Any, axes: list[int], out: Any) -> Any:
    ensure_it_is_supported(x)
    records_gradients = torch.is_grad_enabled()
    if out is None:
        if (records_gradients and x.requires_grad) or has_tangent(x):
            return Permute.apply(x, axes)
        return copy(x, axes)

    ensure_it_is_supported(out, "out")
    if (records_gradients and (x.requires_grad or out.requires_grad)) or has_tangent(x):
        raise RuntimeError("gradients cannot flow through out; leave it out, or use no_grad()")
    if out.is_conj() or out.is_neg():
        raise ValueError("out is a conjugated or negated view; pass a plain tensor")
    copy(x, axes, out)
    # Autograd must learn of the write, in case it saved the old values for a backward pass.
    if not out.is_inference():
        torch.autograd.graph.increment_version(out)
    return out


def is_contiguous(x: Any) -> bool:
    ensure_it_is_supported(x)
    return bool(x.is_contiguous())


def ensure_it_is_supported(tensor: Any, name: str = "x") -> None:
    if not tensor.is_cuda:
        raise ValueError(f"{name} is on {tensor.device}, not on a CUDA device; use {name}.cuda()")
    if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(f"{name} is sparse, quantized or nested; pass an ordinary tensor")


def has_tangent(x: Any) -> bool:
    """Whether forward-mode differentiation follows this tensor."""
    # Outside `dual_level` no tensor has a tangent, and that is much quicker to ask.
    is_outside = getattr(forward_ad, "_current_level", 0) < 0
    return not is_outside and forward_ad.unpack_dual(x).tangent is not None


def copy(x: Any, axes: list[int], out: Any = None) -> Any:
    # Such a view holds other values in memory than it shows.
    if x.is_conj() or x.is_neg():
        x = x.resolve_conj().resolve_neg()
    if out is None:
        shape = x.shape
        # PyTorch reads separate sizes faster than a list, but a scalar has none to pass.
        out = x.new_empty(*[shape[axis] for axis in axes]) if axes else x.new_empty(())
    _native.permute(export(x), export(out), axes, current_stream(x.get_device()))
    return out


def export(tensor: Any) -> object:
    try:
        return to_dlpack(tensor)
    except (BufferError, RuntimeError):
        return to_dlpack(tensor.view(PLAIN_DTYPES.get(tensor.element_size(), tensor.dtype)))


class Permute(torch.autograd.Function):
    """The gradient of a permutation is the inverse permutation of the result's gradient."""

    @staticmethod
    def forward(ctx: Any, x: Any, axes: list[int]) -> Any:
        ctx.axes = axes
        return copy(x, axes)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None]:
        inverse = sorted(range(len(ctx.axes)), key=ctx.axes.__getitem__)
        return permute(gradient, inverse, None), None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, _: None) -> Any:
        return permute(tangent, ctx.axes, None)
