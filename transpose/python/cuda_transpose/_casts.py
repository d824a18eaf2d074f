"""Checks the cast that a caller asks for. All three libraries name the dtypes alike."""

from typing import Any

WIDE = ("float32", "float16", "bfloat16")
NARROW = ("float8_e4m3fn", "float8_e5m2")

# The names of the two dtypes, the scale, and whether it saturates.
Cast = tuple[str, str, float | None, bool]


def checked_cast(
    source: Any, target: Any, scale: float | None, *, saturates: bool = False
) -> Cast | None:
    """The cast between two dtypes, or None if the elements stay as they are."""
    if scale is None and source == target:
        return None
    before, after = (str(dtype).removeprefix("torch.") for dtype in (source, target))
    if scale is not None and after not in NARROW:
        raise ValueError(f"a scale needs an 8-bit result; set dtype to {' or '.join(NARROW)}")
    if before not in WIDE or after not in WIDE + NARROW:
        raise TypeError(
            f"there is no cast from {before} to {after}; "
            f"a cast goes from {', '.join(WIDE)} to one of those, or to {' or '.join(NARROW)}"
        )
    return before, after, scale, saturates


def check_out_dtype(out: Any, dtype: Any) -> None:
    if out.dtype != dtype:
        raise TypeError(f"out has the dtype {out.dtype}; it must have {dtype}, or else set dtype")
