import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import cuda_transpose as ct

pytestmark = pytest.mark.gpu
DTYPES = "bool uint8 float8_e4m3fn bits8 float16 bfloat16 int32 float64 complex64 complex128"
WIDE = ["float32", "float16", "bfloat16"]
NARROW = ["float8_e4m3fn", "float8_e5m2"]
TARGETS = [(name, None) for name in WIDE + NARROW] + [(name, 0.37) for name in NARROW]


@pytest.mark.parametrize("name", DTYPES.split())
def test_every_dtype_moves_bit_for_bit(torch, name):
    dtype = getattr(torch, name)
    raw = torch.randint(256, (5, 67, 33, dtype.itemsize), dtype=torch.uint8, device="cuda")
    result = ct.permute(raw.view(dtype)[..., 0], (2, 0, 1))
    assert (type(result), result.dtype, result.shape) == (torch.Tensor, dtype, (33, 5, 67))
    assert torch.equal(result.unsqueeze(-1).view(torch.uint8), raw.permute(2, 0, 1, 3))


def test_random_views(torch):
    rng = random.Random(0)
    for _ in range(500):
        shape = [rng.choice([1, 2, 3, 8, 17, 64]) for _ in range(rng.randrange(5))]
        dtype = rng.choice([torch.uint8, torch.int16, torch.int32, torch.int64])
        x = torch.randint(127, shape, dtype=dtype, device="cuda")
        x = x[tuple(slice(rng.randrange(2), None, rng.choice([1, 1, 2, 5])) for _ in shape)]
        if rng.random() < 0.3:
            x = x.expand(3, *x.shape)
        axes = rng.sample(range(x.ndim), x.ndim)
        for result in [ct.permute(x, axes), ct.contiguous(x.permute(axes))]:
            assert result.is_contiguous()
            assert torch.equal(result, x.permute(axes)), (x.shape, x.stride(), axes)


def test_transpose_swaps_the_last_two_axes_and_contiguous_spares_a_copy(torch):
    x = torch.randn(3, 40, 50, device="cuda")
    assert torch.equal(ct.transpose(x), x.mT)
    assert ct.contiguous(x) is x
    assert ct.permute(x, (0, 1, 2)).data_ptr() != x.data_ptr()


def test_views_that_conjugate_or_negate(torch):
    x = torch.randn(20, 30, dtype=torch.complex64, device="cuda").conj()
    assert torch.equal(ct.transpose(x), x.T)
    assert torch.equal(ct.transpose(x.imag), x.imag.T)


def test_gradients_flow(torch):
    x = torch.randn(2, 3, 4, dtype=torch.float64, device="cuda", requires_grad=True)
    for call in [lambda x: ct.permute(x, (1, 2, 0)), ct.transpose, lambda x: ct.contiguous(x.mT)]:
        assert torch.autograd.gradcheck(call, x, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(call, x)
    ct.transpose(torch.nn.Parameter(x)).sum().backward()
    with torch.no_grad():
        assert not ct.transpose(x).requires_grad


def test_out_is_written_and_autograd_knows(torch):
    x, out = torch.randn(4, 5, device="cuda"), torch.zeros(5, 4, device="cuda")
    product = out * torch.ones((), device="cuda", requires_grad=True)
    assert ct.permute(x, (1, 0), out=out) is out
    assert torch.equal(out, x.T)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()
    with torch.inference_mode():
        assert torch.equal(ct.permute(x, (1, 0), out=torch.empty_like(out)), out)


def test_refusals_write_nothing(torch, cupy):
    x, out = torch.ones(4, 4, device="cuda"), torch.zeros(4, 4, device="cuda")
    for source, target, error, words in [
        (x.cpu(), None, ValueError, "x is on cpu"),
        (x, out.cpu(), ValueError, "out is on cpu"),
        (x.to_sparse(), None, TypeError, "sparse"),
        (x, out[:2], ValueError, r"must have \[4, 4\]"),
        (x, out.view(torch.int32), TypeError, "must have torch.float32"),
        (x, out[0].expand(4, 4), ValueError, "name an element twice"),
        (out, out, ValueError, "share memory"),
        (x, cupy.zeros((4, 4), "float32"), TypeError, "different libraries"),
        (x.clone().requires_grad_(), out, RuntimeError, "gradients cannot flow"),
    ]:
        with pytest.raises(error, match=words):
            ct.permute(source, (1, 0), out=target)
    with pytest.raises(ValueError, match="x is on cpu"):
        ct.contiguous(x.cpu())
    with pytest.raises(ValueError, match="at least 2 axes"):
        ct.transpose(x[0])
    assert not out.any()


def test_it_queues_on_the_current_stream_and_does_not_wait(torch):
    x = torch.zeros(300, 400, device="cuda")
    ct.transpose(x.fill_(1))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(2_000_000_000)
        result = ct.transpose(x.fill_(7))
        assert not torch.cuda.current_stream().query()
        assert (result == 7).all()


def test_it_is_captured_in_a_graph(torch):
    x = torch.zeros(30, 40, 3, device="cuda")
    ct.transpose(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = ct.permute(ct.permute(x + 1, (1, 0, 2)), (2, 0, 1))
    x.normal_()
    graph.replay()
    assert torch.equal(result, (x + 1).permute(2, 1, 0))


def test_threads_that_have_never_used_cuda(torch):
    batch = torch.randn(8, 50, 60, device="cuda")
    with ThreadPoolExecutor(4) as pool:
        assert torch.equal(torch.stack(list(pool.map(ct.transpose, batch))), batch.mT)


def test_out_may_be_a_slice_of_a_cache(torch):
    keys = torch.randn(2, 37, 8, 64, device="cuda").half()
    cache = torch.randn(2, 8, 500, 64, device="cuda").half()
    expected = cache.clone()
    expected[:, :, 100:137] = keys.permute(0, 2, 1, 3)
    ct.permute(keys, (0, 2, 1, 3), out=cache[:, :, 100:137])
    assert torch.equal(cache, expected)


def test_random_views_as_out(torch):
    rng = random.Random(1)
    for _ in range(300):
        shape = [rng.choice([1, 2, 3, 8, 17, 64, 130]) for _ in range(rng.randrange(1, 4))]
        dtype = rng.choice([torch.uint8, torch.int16, torch.int32, torch.int64])
        whole = torch.randint(127, shape, dtype=dtype, device="cuda")
        expected = whole.clone()
        part = tuple(slice(rng.randrange(2), None, rng.choice([1, 1, 2, 5])) for _ in shape)
        x = torch.randint_like(whole[part].contiguous(), 127)
        axes = rng.sample(range(x.ndim), x.ndim)
        expected[part] = x
        ct.permute(x, axes, out=whole[part].permute(axes))
        assert torch.equal(whole, expected), (shape, part, axes)


@pytest.mark.parametrize("source", WIDE)
@pytest.mark.parametrize(("target", "scale"), TARGETS)
def test_a_cast_gives_pytorchs_bits(torch, source, target, scale):
    """Every half and every bfloat16, and 2^26 floats of any bits at all."""
    source, target = getattr(torch, source), getattr(torch, target)
    if source == torch.float32:
        x = torch.randint(-(2**31), 2**31, (2**26,), dtype=torch.int32, device="cuda")
    else:
        x = torch.arange(-(2**15), 2**15, dtype=torch.int16, device="cuda")
    x = x.view(source).view(256, -1)
    expected = (x if scale is None else x.float() * scale).T.contiguous().to(target)
    result = ct.transpose(x, dtype=target, scale=scale)
    assert result.dtype == target
    assert torch.equal(result.view(torch.uint8), expected.view(torch.uint8))


def test_a_tensor_with_no_memory_is_refused(torch):
    x = torch.ones(4, 4, device="cuda")
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="no memory"):
        ct.transpose(x)


def test_it_waits_for_the_current_stream_in_a_green_context(torch):
    from torch.cuda.green_contexts import GreenContext

    x = torch.zeros(30, 40, device="cuda")
    ct.transpose(x)
    torch.cuda.synchronize()
    context = GreenContext.create(num_sms=16, device_id=0)
    context.set_context()
    try:
        for value in [7, 8]:
            torch.cuda._sleep(200_000_000)
            assert (ct.transpose(x.fill_(value)) == value).all()
    finally:
        context.pop_context()
    assert (ct.transpose(x.fill_(9)) == 9).all()
