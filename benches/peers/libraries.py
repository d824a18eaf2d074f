"""How each peer is asked for a permutation, and how it is validated and timed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import cutensor_peer
from timers import EVENTS, HOST_CLOCK, Launch, time_by_events, time_by_host

Axes = tuple[int, ...]

# JAX was still compiling a permutation of 25 axes after 90 seconds.
MOST_AXES_TO_COMPILE = 16


def with_torch(source: Any, axes: Axes, dtype: Any) -> list[Launch]:
    # Not `contiguous`, which would move nothing where a side is 1.
    result = source.new_empty(source.permute(axes).shape, dtype=dtype)
    return [lambda: result.copy_(source.permute(axes))]


def with_torch_compile(source: Any, axes: Axes, dtype: Any) -> list[Launch]:
    if len(axes) > MOST_AXES_TO_COMPILE:
        return []
    torch = import_module("torch")
    torch.compiler.reset()
    compiled = torch.compile(lambda it: it.permute(axes).to(dtype).contiguous(), dynamic=False)
    return [lambda: compiled(source)]


def with_cupy(source: Any, axes: Axes, dtype: Any) -> list[Launch]:
    if dtype != source.dtype:
        return []
    array = import_module("cupy").from_dlpack(source)
    return [lambda: array.transpose(axes).copy(order="C")]


def with_jax(source: Any, axes: Axes, dtype: Any) -> list[Launch]:
    if dtype != source.dtype or len(axes) > MOST_AXES_TO_COMPILE:
        return []
    jax = import_module("jax")
    jax.config.update("jax_enable_x64", True)
    array = jax.numpy.from_dlpack(source)
    compiled = jax.jit(lambda array: array.transpose(axes))
    return [lambda: compiled(array)]


def with_cutensor(source: Any, axes: Axes, dtype: Any) -> Iterable[Launch]:
    takes_it = dtype == source.dtype and str(dtype) in cutensor_peer.TYPES
    return cutensor_peer.launches(source, axes) if takes_it else []


@dataclass
class Peer:
    """A column of the scoreboard."""

    column: str
    package: str
    # Each way in which it can do the job, if any. The fastest counts.
    prepare: Callable[[Any, Axes, Any], Iterable[Launch]]
    timer: Callable[[Launch], float] = time_by_events
    method: str = EVENTS

    def version(self) -> str:
        if self.package == "cutensor":
            return cutensor_peer.version()
        return str(import_module(self.package).__version__)

    def gbs(self, source: Any, axes: Axes, expected: Any) -> float | None:
        torch = import_module("torch")
        seconds = []
        for launch in self.prepare(source, axes, expected.dtype):
            result = launch()
            result = result if torch.is_tensor(result) else torch.from_dlpack(result)
            if result.data_ptr() == source.data_ptr():
                raise ValueError("it returned a view and moved nothing")
            is_like = result.is_contiguous() and result.shape == expected.shape
            if not (is_like and torch.equal(bytes_of(result), bytes_of(expected))):
                raise ValueError("its result is wrong")
            del result
            seconds.append(self.timer(launch))
        return int(source.nbytes + expected.nbytes) / min(seconds) / 1e9 if seconds else None


def bytes_of(tensor: Any) -> Any:
    return tensor.view(-1).view(import_module("torch").uint8)


PEERS = [
    Peer("torch", "torch", with_torch),
    Peer("torch_compile", "torch", with_torch_compile),
    Peer("cupy", "cupy", with_cupy),
    Peer("jax", "jax", with_jax, time_by_host, HOST_CLOCK),
    Peer("cutensor", "cutensor", with_cutensor),
]
