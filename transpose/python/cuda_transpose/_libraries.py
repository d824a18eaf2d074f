"""Finds the module for an array's library. None is imported until one of its arrays is seen."""

import sys
from typing import Any, Protocol


class Library(Protocol):
    """What `_torch`, `_cupy` and `_jax` each have. Both refuse an array that is not on a GPU."""

    def permute(
        self, x: Any, axes: list[int], out: Any, dtype: Any, scale: float | None
    ) -> Any: ...
    def is_contiguous(self, x: Any) -> bool: ...


def library_of(array: object, name: str = "x") -> Library:
    # `torch.compile` can follow an import statement, but not `importlib`.
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        import cuda_transpose._torch as for_torch

        return for_torch
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        import cuda_transpose._cupy as for_cupy

        return for_cupy
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        import cuda_transpose._jax as for_jax

        return for_jax
    kind = type(array)
    raise TypeError(
        f"{name} is a {kind.__module__}.{kind.__qualname__}; "
        "pass a PyTorch, CuPy or JAX array that is on a CUDA device"
    )
