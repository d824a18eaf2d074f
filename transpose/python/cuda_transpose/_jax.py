"""JAX arrays. JAX keeps its streams to itself, so a call waits for its input and for its result."""

from typing import Any

import jax

from . import _native
from ._casts import checked_cast

# The driver's handle for the calling thread's own default stream.
PER_THREAD_STREAM = 2


def permute(x: Any, axes: list[int], out: Any, dtype: Any, scale: float | None) -> Any:
    device = device_of(x)
    if out is not None:
        raise TypeError("JAX arrays cannot be changed; leave out `out`")
    cast = checked_cast(x.dtype, x.dtype if dtype is None else jax.numpy.dtype(dtype), scale)
    # Even inside `jax.jit`, x is a real array here, and so must all others be.
    with jax.ensure_compile_time_eval():
        if holds_keys(x):
            words = jax.random.key_data(x)
            words = permute(words, [*axes, *range(x.ndim, words.ndim)], None, None, None)
            return jax.random.wrap_key_data(words, impl=jax.random.key_impl(x))
        if x.ndim == 0:
            return permute(x.reshape(1), [0], None, dtype, scale).reshape(())
        out = blank(x, [x.shape[axis] for axis in axes], dtype, device)
    # No one else has seen this array yet, so it is safe to write.
    if x.size > 0:
        _native.permute(export(x), export(out), axes, cast, PER_THREAD_STREAM, wait=True)
    return out


def blank(x: Any, shape: list[int], dtype: Any, device: Any) -> Any:
    """An array for the result. As in JAX's own calls, a type stays weak unless it is named."""
    # It holds whatever was in its memory, which the checks for NaN and infinity must not see.
    with jax.debug_nans(False), jax.debug_infs(False), jax.default_device(device):
        if x.weak_type and dtype is None:
            return jax.device_put(jax.lax.full_like(x, 0, shape=shape), device)
        return jax.numpy.empty(shape, x.dtype if dtype is None else dtype, device=device)


def is_contiguous(x: Any) -> bool:
    """JAX has no views, but an array may have its axes in another order in memory."""
    device_of(x)
    with jax.ensure_compile_time_eval():
        numbers = jax.random.key_data(x) if holds_keys(x) else x
    return bool(x.size == 0) or _native.is_contiguous(export(numbers))


def holds_keys(x: Any) -> bool:
    """Each random key is a few words, along a last axis that the array does not show."""
    return bool(jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key))


def device_of(x: Any) -> Any:
    if isinstance(x, jax.core.Tracer):
        raise TypeError("x is being traced, as in jax.jit or jax.grad; use jnp.transpose there")
    device, *others = x.devices()
    if others:
        raise ValueError("x is spread over several devices; put it on one with jax.device_put")
    if device.platform != "gpu":
        raise ValueError(f"x is on {device}, not on a CUDA device; move it with jax.device_put")
    return device


def export(array: Any) -> object:
    try:
        return array.block_until_ready().__dlpack__()
    except jax.errors.JaxRuntimeError as error:
        if "DLPack" not in str(error):
            raise
        raise TypeError(f"JAX cannot export the dtype {array.dtype}; convert x first") from error
