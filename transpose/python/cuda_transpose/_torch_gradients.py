"""How gradients flow through a permutation, backward and forward."""

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

import cuda_transpose


class Permute(torch.autograd.function._SingleLevelFunction):
    """The gradient of a permutation is the inverse permutation of the result's gradient.

    `torch.func` calls an operator once for each of its transforms. So this handles a single level
    of them, as the rules of PyTorch's own operators do, and `work` does what lies below.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Any, axes: list[int], dtype: Any, scale: float | None, work: Callable[..., Any]
    ) -> Any:
        ctx.call = (axes, x.dtype, dtype, scale)
        return work(x, axes, dtype, scale)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None, None, None, None]:
        axes, x_dtype, dtype, scale = ctx.call
        inverse = sorted(range(len(axes)), key=axes.__getitem__)
        if dtype.itemsize > 1:
            gradient = cuda_transpose.permute(gradient, inverse, dtype=x_dtype)
        else:
            # No kernel casts from 8 bits.
            gradient = cuda_transpose.permute(gradient, inverse).float()
            gradient = (gradient if scale is None else gradient * scale).to(x_dtype)
        return gradient, None, None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: None) -> Any:
        axes, _x_dtype, dtype, scale = ctx.call
        # PyTorch switches this off here, but an outer `torch.func.jvp` must follow the tangent.
        with forward_ad._set_fwd_grad_enabled(True):
            return cuda_transpose.permute(tangent, axes, dtype=dtype, scale=scale)


def is_differentiated(tensor: Any) -> bool:
    """Whether autograd follows this tensor, backward or forward."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    # Outside `dual_level` no tensor has a tangent, and that is much quicker to ask.
    return forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None


def refuse_gradients(x: Any, out: Any) -> None:
    if is_differentiated(x) or is_differentiated(out):
        raise RuntimeError("gradients cannot flow through out; leave it out, or use no_grad()")


def note_the_write(out: Any) -> None:
    """Autograd must learn of it, in case it saved the old values for a backward pass."""
    if not out.is_inference():
        torch.autograd.graph.increment_version(out)
