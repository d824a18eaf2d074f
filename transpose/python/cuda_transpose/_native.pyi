from collections.abc import Sequence

def permute(
    x: object,
    out: object,
    axes: Sequence[int],
    cast: tuple[str, str, float | None, bool] | None,
    stream: int,
    wait: bool = False,
) -> None: ...
def is_contiguous(x: object) -> bool: ...
