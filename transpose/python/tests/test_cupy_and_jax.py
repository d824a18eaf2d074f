import numpy as np
import pytest

import cuda_transpose as ct

pytestmark = pytest.mark.gpu
DTYPES = ["bool", "int8", "float16", "float32", "int64", "complex64", "complex128"]


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(-3, 100, shape).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (5, 67, 33)])
def test_each_returns_its_own_kind(cupy, jax, dtype, shape):
    host, axes = numbers(shape, dtype), np.roll(range(len(shape)), 1).astype(int)
    for x, to_host in [(cupy.asarray(host), cupy.asnumpy), (jax.numpy.asarray(host), np.asarray)]:
        result = ct.permute(x, axes)
        assert (type(result), result.dtype, result.device) == (type(x), x.dtype, x.device)
        assert np.array_equal(to_host(result), host.transpose(axes))


def test_cupy_views(cupy):
    x = cupy.asarray(numbers((30, 41, 7), "int16"))
    repeated = cupy.broadcast_to(x[0], (9, 41, 7))
    for view in [x.T, x[1:, ::3], x[::-1], x[:1, :, ::-2], repeated, cupy.asfortranarray(x)]:
        result = ct.contiguous(view)
        assert result.flags.c_contiguous
        assert cupy.array_equal(result, view)
    assert ct.contiguous(x) is x


def test_cupy_out_and_current_stream(cupy):
    spin = 'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 2e9;); }'
    x, out = cupy.zeros((300, 400)), cupy.zeros((400, 300))
    x.fill(1)
    ct.transpose(x)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.RawKernel(spin, "spin")((1,), (1,), ())
        x.fill(7)
        assert ct.permute(x, (1, 0), out=out) is out
        assert not stream.done
        assert (out == 7).all()


def test_jax_results_are_ordered_and_independent(jax):
    x = jax.numpy.eye(4096)
    first = ct.transpose(jax.numpy.triu(x @ (x + 1) @ x))
    second = ct.transpose(x)
    assert (first == jax.numpy.tril(x + 1)).all()
    assert (second == x).all()
    assert not jax.numpy.zeros_like(x).any()


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn"])
def test_jax_dtypes_that_numpy_lacks(jax, dtype):
    x = jax.numpy.arange(12).reshape(3, 4).astype(dtype)
    assert (ct.transpose(x) == x.T).all()


def test_jax_refusals(jax):
    x = jax.numpy.ones((3, 4))
    with pytest.raises(ValueError, match="not on a CUDA device"):
        ct.transpose(jax.device_put(x, jax.devices("cpu")[0]))
    with pytest.raises(TypeError, match="cannot be changed"):
        ct.permute(x, (1, 0), out=x.T)
    with pytest.raises(TypeError, match=r"use jnp\.transpose"):
        jax.jit(ct.transpose)(x)
    with pytest.raises(TypeError, match="int4"):
        ct.transpose(x.astype("int4"))


def test_cupy_casts_between_views_that_go_backwards(cupy):
    x = cupy.asarray(numbers((30, 41, 7), "float32"))[::-1, :, ::-2] / 3
    whole = cupy.zeros((4, 60, 41), "float16")
    ct.permute(x[:, ::-1], (2, 0, 1), out=whole[::-1, ::-2], dtype="float16")
    assert cupy.array_equal(whole[::-1, ::-2], x[:, ::-1].transpose(2, 0, 1).astype("float16"))
    assert not whole[:, ::2].any()


@pytest.mark.parametrize("shape", [(), (5, 67)])
def test_jax_casts(jax, shape):
    x = jax.numpy.asarray(numbers(shape, "float32")) / 3
    result = ct.permute(x, range(x.ndim)[::-1], dtype=jax.numpy.float8_e4m3fn, scale=2)
    assert (result == (2 * x.T).astype("float8_e4m3fn")).all()


def test_jax_contiguous_copies_a_column_major_array(cupy, jax):
    x = jax.numpy.from_dlpack(cupy.arange(2048.0).reshape(64, 32).T)
    result = ct.contiguous(x)
    assert cupy.from_dlpack(result).flags.c_contiguous
    assert (result == x).all()
    assert ct.contiguous(result) is result


def test_jax_keeps_a_weak_type(jax):
    x = jax.numpy.full((2, 3), 2.0)
    assert (ct.transpose(x) * jax.numpy.ones((3, 2), "bfloat16")).dtype == "bfloat16"
    assert (ct.transpose(x) == 2).all()
    assert not ct.transpose(x, dtype="float64").weak_type


def test_jax_does_not_check_the_result_before_it_is_written(jax):
    x = jax.numpy.ones((512, 256), "float32")
    for junk in [np.nan, np.inf]:
        freed = [jax.numpy.full((256, 512), junk, "float32").block_until_ready() for _ in range(8)]
        del freed
        with jax.debug_nans(True), jax.debug_infs(True):
            assert (np.asarray(ct.transpose(x)) == 1).all()


def test_jax_random_keys(jax):
    keys = jax.random.split(jax.random.key(0), (3, 5))
    assert (ct.transpose(keys) == keys.T).all()
    assert ct.contiguous(keys) is keys
