"""What the installed wheel does on any machine."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

import cuda_transpose as ct
from cuda_transpose import _native
from cuda_transpose._axes import checked_axes


def test_it_is_typed_and_imports_no_array_library():
    assert files(ct).joinpath("py.typed").is_file()
    script = "import sys, cuda_transpose; print({'torch', 'cupy', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("x", [np.ones((2, 3)), [[1, 2]], None])
@pytest.mark.parametrize("call", [ct.transpose, ct.contiguous, lambda x: ct.permute(x, (1, 0))])
def test_other_kinds_of_array_are_refused(call, x):
    with pytest.raises(TypeError, match="pass a PyTorch, CuPy or JAX array"):
        call(x)


def test_a_capsule_of_cpu_memory_is_refused():
    capsule = np.ones((2, 3)).__dlpack__()
    with pytest.raises(ValueError, match="x is not on a CUDA device"):
        _native.permute(capsule, capsule, [1, 0], None, 0)


@pytest.mark.parametrize("axes", [(2, 0, 1), [-1, 0, -2], np.array([2, 0, 1])])
def test_axes_are_counted_from_the_start(axes):
    assert checked_axes(axes, 3) == [2, 0, 1]


@pytest.mark.parametrize(
    ("axes", "error", "words"),
    [
        ((0, 1, 3), IndexError, "no axis 3"),
        ((0, 1, -4), ValueError, "no axis -4"),
        ((0, 1), ValueError, "3 axes and axes lists 2"),
        ((0, 2, -1), ValueError, "repeats an axis"),
        ((0, 1.0, 2), TypeError, "sequence of integers"),
        (1, TypeError, "sequence of integers"),
    ],
)
def test_bad_axes_are_explained(axes, error, words):
    with pytest.raises(error, match=words):
        checked_axes(axes, 3)
