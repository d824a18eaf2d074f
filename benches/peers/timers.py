"""Two ways to time a peer's launch."""

import statistics
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

Launch = Callable[[], Any]

BATCHES = 9
BATCH_SECONDS = 0.002
HOST_BATCHES = 3
HOST_BATCH_SECONDS = 0.04
# About 150 microseconds: longer than Python takes to queue a launch.
HOLD_CYCLES_PER_LAUNCH = 300_000

EVENTS = (
    "CUDA events around batches of launches queued behind a spinning kernel; one batch of "
    f"warm-up, then the median of {BATCHES} batches of about {BATCH_SECONDS * 1e3:.0f} ms"
)
HOST_CLOCK = (
    f"host clock: a batch of about {HOST_BATCH_SECONDS * 1e3:.0f} ms less a batch of one call, "
    f"which cancels the latency; the median of {HOST_BATCHES}"
)


def launches_in(seconds: float, one_launch: float) -> int:
    return min(max(round(seconds / one_launch), 4), 200)


def time_by_events(launch: Launch) -> float:
    """Seconds for one launch on the default stream, which PyTorch and CuPy share."""
    cuda = import_module("torch").cuda

    def batch(launches: int) -> float:
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        cuda._sleep(HOLD_CYCLES_PER_LAUNCH * launches)
        start.record()
        for _ in range(launches):
            launch()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / launches

    launches = launches_in(BATCH_SECONDS, batch(4))
    return statistics.median(batch(launches) for _ in range(BATCHES))


def time_by_host(launch: Launch) -> float:
    """Seconds for one launch of JAX, whose stream is its own. Small sizes show its dispatch."""

    def batch(launches: int) -> float:
        start = time.perf_counter()
        for _ in range(launches - 1):
            launch()
        launch().block_until_ready()
        return time.perf_counter() - start

    launches = launches_in(HOST_BATCH_SECONDS, batch(4) / 4)
    extra = statistics.median(batch(1 + launches) - batch(1) for _ in range(HOST_BATCHES))
    return extra / launches
