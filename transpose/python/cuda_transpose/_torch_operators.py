"""The operators `torch.ops.cuda_transpose.permute` and `permute_into`, and their rules.

Through them, PyTorch sees a call as it sees one of its own: it can trace, compile and export it.
"""

from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from . import _torch_copy
from ._axes import checked_axes
from ._casts import checked_cast
from ._torch_gradients import Permute, is_differentiated, note_the_write, refuse_gradients

LIBRARY = torch.library.Library("cuda_transpose", "DEF")
for schema in [
    "permute(Tensor x, int[] axes, ScalarType dtype, float? scale) -> Tensor",
    "permute_into(Tensor x, int[] axes, Tensor(a!) out, float? scale) -> ()",
]:
    LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
PERMUTE = torch.ops.cuda_transpose.permute.default
PERMUTE_INTO = torch.ops.cuda_transpose.permute_into.default


def permute(x: Any, axes: list[int], dtype: Any, scale: float | None) -> Any:
    out = fake_permute(x, axes, dtype, scale)
    permute_into(x, axes, out, scale)
    return out


def permute_into(x: Any, axes: list[int], out: Any, scale: float | None) -> None:
    _torch_copy.check_it_is_on_a_gpu(x, "x")
    _torch_copy.check_it_is_on_a_gpu(out, "out")
    # Such a view holds other values in memory than it shows.
    if out.is_conj() or out.is_neg():
        raise ValueError("out is a conjugated or negated view; pass a plain tensor")
    _torch_copy.copy_into(x.resolve_conj().resolve_neg(), checked_axes(axes, x.ndim), out, scale)


def fake_permute(x: Any, axes: list[int], dtype: Any, scale: float | None) -> Any:
    """The result, with nothing in it."""
    checked_cast(x.dtype, dtype, scale)
    return x.new_empty([x.shape[axis] for axis in checked_axes(axes, x.ndim)], dtype=dtype)


def fake_permute_into(x: Any, axes: list[int], out: Any, scale: float | None) -> None:
    shape = fake_permute(x, axes, out.dtype, scale).shape
    if out.shape != shape:
        raise ValueError(f"out has the shape {list(out.shape)}; it must have {list(shape)}")


def differentiate_permute(x: Any, axes: list[int], dtype: Any, scale: float | None) -> Any:
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    def below_autograd(*arguments: Any) -> Any:
        # A `Function` switches both modes off, but an outer `torch.func.grad` or `jvp` needs them.
        with (
            torch.set_grad_enabled(modes[0]),
            forward_ad._set_fwd_grad_enabled(modes[1]),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            return PERMUTE(*arguments)

    if not is_differentiated(x):
        return below_autograd(x, axes, dtype, scale)
    with enable_single_level_autograd_function():
        return Permute.apply(x, checked_axes(axes, x.ndim), dtype, scale, below_autograd)


def differentiate_permute_into(x: Any, axes: list[int], out: Any, scale: float | None) -> None:
    refuse_gradients(x, out)
    with torch._C._AutoDispatchBelowAutograd():
        PERMUTE_INTO(x, axes, out, scale)


def write_and_note_it(x: Any, axes: list[int], out: Any, scale: float | None) -> None:
    with torch._C._AutoDispatchBelowADInplaceOrView():
        PERMUTE_INTO(x, axes, out, scale)
    note_the_write(out)


def behind_a_batch(axes: list[int], batch: Any) -> list[int]:
    """The same order, for a batch of tensors along a new first axis."""
    return [0, *(axis + 1 for axis in checked_axes(axes, batch.ndim - 1))]


def vmap_permute(
    _: Any, batch_axes: Any, x: Any, axes: list[int], dtype: Any, scale: float | None
) -> tuple[Any, int]:
    x = x.movedim(batch_axes[0], 0)
    return PERMUTE(x, behind_a_batch(axes, x), dtype, scale), 0


def vmap_permute_into(
    info: Any, batch_axes: Any, x: Any, axes: list[int], out: Any, scale: float | None
) -> tuple[None, None]:
    x_axis, _, out_axis, *_ = batch_axes
    if out_axis is None:
        raise RuntimeError("vmap goes over x but not over out; let it go over both")
    x = x.expand(info.batch_size, *x.shape) if x_axis is None else x.movedim(x_axis, 0)
    PERMUTE_INTO(x, behind_a_batch(axes, x), out.movedim(out_axis, 0), scale)
    return None, None


for operator, kernel, fake, differentiate, vmap in [
    (PERMUTE, permute, fake_permute, differentiate_permute, vmap_permute),
    (PERMUTE_INTO, permute_into, fake_permute_into, differentiate_permute_into, vmap_permute_into),
]:
    LIBRARY.impl(operator, kernel, "CompositeExplicitAutograd")  # on any device
    LIBRARY.impl(operator, differentiate, "Autograd")
    for key in ["Conjugate", "Negative"]:
        LIBRARY.impl(operator, torch.library.fallthrough_kernel, key)
    torch.library.register_fake(operator, fake, lib=LIBRARY)
    torch.library.register_vmap(operator, vmap, lib=LIBRARY)
LIBRARY.impl(PERMUTE_INTO, write_and_note_it, "ADInplaceOrView")
