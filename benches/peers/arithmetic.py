"""Validates and times the peers of part two. `side-by-side --part-two` runs this, and asks it.

Each line of the input is a request, such as ["cuDNN", 64, 4096]. Each line of the output is the
answer: {"seconds": [...]} with one launch's time in each batch, or {"left_out": "why"}.
"""

import ctypes
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

Launch = Callable[[], Any]

# As in common/src/gpu/timing.rs, so that a peer warms the card as much as our kernels do.
WARM_UP_SECONDS = 0.02
BATCH_SECONDS = 0.002
BATCHES = 21
# About 150 microseconds: longer than Python takes to queue a launch.
HOLD_CYCLES_PER_LAUNCH = 300_000

HEAD_WIDTH = 128


def compile_cub() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, library = Path(__file__).with_name("cub.cu"), str(Path(folder, "cub.so"))
        options = ["-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC"]
        subprocess.run(["nvcc", *options, source, "-o", library], check=True, stdout=sys.stderr)
        return ctypes.CDLL(library)


class Peers:
    """Each method checks one peer against doubles, on random data, and returns its launch."""

    def __init__(self, cub_library: Future[ctypes.CDLL]) -> None:
        self.cub_library = cub_library
        self.torch = import_module("torch")
        # TF32 would round the floats to 10 bits, which our kernels do not.
        self.torch.set_float32_matmul_precision("highest")

    def by_name(self) -> dict[str, Callable[[int, int], Launch]]:
        return {
            "CUB's sum": partial(self.cub, "sum"),
            "CUB's scan": partial(self.cub, "scan"),
            "torch.compile": partial(self.softmax, True),
            "PyTorch's softmax": partial(self.softmax, False),
            "cuBLAS, floats": partial(self.product, self.torch.float32, 1e-5),
            "cuBLAS, bfloat16": partial(self.product, self.torch.bfloat16, 1e-2),
            "FlashAttention 2": partial(self.attention, "FLASH_ATTENTION"),
            "cuDNN": partial(self.attention, "CUDNN_ATTENTION"),
        }

    def cub(self, job: str, _rows: int, length: int) -> Launch:
        torch, function = self.torch, getattr(self.cub_library.result(), job)
        values = torch.randint(-4, 5, (length,), device="cuda", dtype=torch.float32)
        out = torch.empty(1 if job == "sum" else length, device="cuda")
        scratch_bytes = ctypes.c_size_t()

        def call(scratch: Any) -> None:
            scratch_at = None if scratch is None else ctypes.c_void_p(scratch.data_ptr())
            buffers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (values, out)]
            if status := function(scratch_at, ctypes.byref(scratch_bytes), *buffers, length):
                raise RuntimeError(f"CUB failed with CUDA error {status}")

        call(None)
        launch = partial(call, torch.empty(scratch_bytes.value, device="cuda", dtype=torch.uint8))
        launch()
        ensure_close(out, values.double().cumsum(0)[-len(out) :], 0)
        return launch

    def softmax(self, is_compiled: bool, rows: int, cols: int) -> Launch:
        def of_rows(matrix: Any) -> Any:
            return matrix.softmax(1)

        matrix = self.torch.randn(rows, cols, device="cuda")
        function = self.torch.compile(of_rows, dynamic=False) if is_compiled else of_rows
        ensure_close(function(matrix), of_rows(matrix.double()), 1e-5)
        return partial(function, matrix)

    def product(self, number: Any, tolerance: float, side: int, _cols: int) -> Launch:
        a, b, c = self.torch.randn(3, side, side, device="cuda", dtype=number)
        launch = partial(self.torch.mm, a, b, out=c)
        ensure_close(launch(), a.double() @ b.double(), tolerance)
        return launch

    def attention(self, backend: str, heads: int, length: int) -> Launch:
        torch, choice = self.torch, import_module("torch.nn.attention")
        shape = (3, 1, heads, length, HEAD_WIDTH)
        q, k, v = torch.randn(shape, device="cuda", dtype=torch.bfloat16)

        def launch() -> Any:
            with choice.sdpa_kernel(getattr(choice.SDPBackend, backend)):
                return torch.nn.functional.scaled_dot_product_attention(q, k, v)

        for found, queries, keys, values in zip(launch()[0], q[0], k[0], v[0], strict=True):
            scores = queries.double() @ keys.double().T / math.sqrt(HEAD_WIDTH)
            ensure_close(found, scores.softmax(1) @ values.double(), 1e-2)
        return launch

    def time(self, launch: Launch) -> list[float]:
        cuda = self.torch.cuda

        def batch(launches: int) -> float:
            start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
            cuda._sleep(HOLD_CYCLES_PER_LAUNCH * launches)
            start.record()
            for _ in range(launches):
                launch()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1e3 / launches

        one = min(batch(1), batch(1))
        batch(math.ceil(WARM_UP_SECONDS / one))
        return [batch(min(max(math.ceil(BATCH_SECONDS / one), 4), 256)) for _ in range(BATCHES)]


def ensure_close(found: Any, right: Any, tolerance: float) -> None:
    if not (found.double() - right).norm() <= tolerance * right.norm():
        raise ValueError("its result is wrong")


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # Libraries print too.
    with ThreadPoolExecutor() as background:
        peers = Peers(background.submit(compile_cub))
        for request in sys.stdin:
            name, rows, cols = json.loads(request)
            answer: dict[str, Any]
            try:
                answer = {"seconds": peers.time(peers.by_name()[name](rows, cols))}
            except Exception as error:  # One peer that fails must not lose the others.
                answer = {"left_out": f"{type(error).__name__}: {error}".splitlines()[0]}
            peers.torch.cuda.empty_cache()
            answer["through"] = f"PyTorch {peers.torch.__version__}"
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
