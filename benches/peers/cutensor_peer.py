"""cuTENSOR's permutation, through its C interface, which no Python library offers in full."""

import ctypes
import struct
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any

# From cuTENSOR's and CUDA's headers.
IDENTITY = 1
DEFAULT_ALGORITHM = -1
MAY_COMPILE_A_KERNEL = 1
ALIGNMENT = 256
SCALAR_TYPE = 1
# For each dtype: its `cudaDataType_t`, and the types that cuTENSOR can compute in.
TYPES = {
    "torch.float16": (2, ["16F", "32F"]),
    "torch.float32": (0, ["32F"]),
    "torch.float64": (1, ["64F"]),
    "torch.complex128": (5, ["64F"]),
}
# The number 1, in each `cudaDataType_t`.
ONES = {
    2: struct.pack("e", 1),
    0: struct.pack("f", 1),
    1: struct.pack("d", 1),
    5: struct.pack("dd", 1, 0),
}


@cache
def library() -> Any:
    """From the wheel `cutensor-cu12` or `cutensor-cu13`."""
    spec = util.find_spec("cutensor")
    folders = spec.submodule_search_locations if spec else None
    return ctypes.CDLL(str(Path(next(iter(folders or ["."]))) / "lib" / "libcutensor.so.2"))


def version() -> str:
    number = library().cutensorGetVersion()
    return f"{number // 10_000}.{number // 100 % 100}.{number % 100}"


def call(name: str, *arguments: Any) -> None:
    if status := getattr(library(), f"cutensor{name}")(*arguments):
        raise RuntimeError(f"cutensor{name} failed with the status {status}")


@cache
def handle() -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    call("Create", ctypes.byref(made))
    return made


def create(kind: str, *arguments: Any) -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    call(f"Create{kind}", handle(), ctypes.byref(made), *arguments)
    return made


def describe(tensor: Any, modes: list[int]) -> tuple[Any, Any]:
    """cuTENSOR lists the fastest axis first."""
    rank, data_type = tensor.ndim, TYPES[str(tensor.dtype)][0]
    extents = (ctypes.c_int64 * rank)(*tensor.shape[::-1])
    descriptor = create("TensorDescriptor", rank, extents, None, data_type, ALIGNMENT)
    return descriptor, (ctypes.c_int32 * rank)(*modes[::-1])


def launches(source: Any, axes: tuple[int, ...]) -> Iterator[Callable[[], Any]]:
    """One for each type that it can compute in. Planning is not timed, and may compile a kernel."""
    result = source.new_empty(source.permute(axes).shape)
    operands = (*describe(source, [*range(source.ndim)]), IDENTITY, *describe(result, [*axes]))
    pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (source, result)]
    stream = ctypes.c_void_p(import_module("torch").cuda.current_stream().cuda_stream)

    for compute_type in TYPES[str(source.dtype)][1]:
        compute = ctypes.c_void_p.in_dll(library(), f"CUTENSOR_COMPUTE_DESC_{compute_type}")
        operation = create("Permutation", *operands, compute)
        preference = create("PlanPreference", DEFAULT_ALGORITHM, MAY_COMPILE_A_KERNEL)
        plan = create("Plan", operation, preference, ctypes.c_uint64(0))
        # It multiplies each element by a number, and says of which type.
        kind = ctypes.c_int()
        answer = ctypes.byref(kind), ctypes.c_size_t(ctypes.sizeof(kind))
        call("OperationDescriptorGetAttribute", handle(), operation, SCALAR_TYPE, *answer)

        def launch(plan: Any = plan, one: bytes = ONES[kind.value]) -> Any:
            call("Permute", handle(), plan, one, *pointers, stream)
            return result

        yield launch
