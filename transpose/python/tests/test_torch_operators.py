"""What PyTorch does with the operators. With no GPU, its own copy stands in for the kernel."""

import io
import subprocess
import sys

import pytest

import cuda_transpose as ct

pytestmark = pytest.mark.torch
AXES = (1, 2, 0)


def ours(x):
    return ct.permute(x, AXES)


def theirs(x):
    return x.permute(AXES).contiguous()


@pytest.fixture
def x(torch, monkeypatch):
    if torch.cuda.is_available():
        return torch.randn(2, 3, 4, device="cuda")
    from cuda_transpose import _torch_copy

    def copy_into(x, axes, out, scale):
        assert x.data_ptr() or not x.numel(), "a kernel would be given a null pointer"
        out.copy_((x if scale is None else x.float() * scale).permute(axes))

    monkeypatch.setattr(_torch_copy, "copy_into", copy_into)
    monkeypatch.setattr(_torch_copy, "check_it_is_on_a_gpu", lambda *_: None)
    return torch.randn(2, 3, 4)


def test_opcheck(torch, x):
    ours(x)
    operators = torch.ops.cuda_transpose
    for source in [x, x.clone().requires_grad_(), x.mT, x[:0]]:
        for dtype in [torch.float32, torch.bfloat16]:
            torch.library.opcheck(operators.permute.default, (source, [2, 0, -2], dtype, None))
    for out in [x.new_zeros(3, 4, 2), x.new_zeros(3, 9, 2).half()[:, 2:6]]:
        torch.library.opcheck(operators.permute_into.default, (x, AXES, out, None))


@pytest.mark.parametrize("name", ["float16", "float8_e4m3fn", "float8_e5m2"])
def test_the_kernel_is_told_to_saturate_just_where_pytorch_does(torch, monkeypatch, name):
    from cuda_transpose import _torch_copy

    calls = []
    monkeypatch.setattr(_torch_copy._native, "permute", lambda *call: calls.append(call))
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda _: 0, raising=False)
    huge, dtype = torch.tensor([1e9]), getattr(torch, name)
    _torch_copy.copy(huge, [0], dtype, None)
    [(_, _, _, (*_, saturates), _)] = calls
    assert saturates == huge.to(dtype).float().isfinite().item()


def test_gradients_that_only_stand_for_zeros(torch, x):
    def through_sgn(permute, x):
        return torch.autograd.grad(torch.sgn(permute(x)).sum(), x)

    def penalty_through_abs(permute, x):
        weights = torch.full_like(x, 3, requires_grad=True)
        (slope,) = torch.autograd.grad(permute(x * weights).abs().sum(), x, create_graph=True)
        return torch.autograd.grad((slope**2).sum(), weights)

    for gradient in [through_sgn, penalty_through_abs]:
        torch.testing.assert_close(gradient(ours, x.requires_grad_()), gradient(theirs, x))


def test_gradients_flow_through_a_cast(torch, x):
    x.requires_grad_()
    for dtype, scale in [(torch.float16, None), (torch.float8_e5m2, 3.0)]:
        results = ct.permute(x, AXES, dtype=dtype, scale=scale), theirs(x * (scale or 1)).to(dtype)
        slope = torch.randn_like(theirs(x)).to(dtype)
        torch.testing.assert_close(*(torch.autograd.grad(it, x, slope) for it in results))


def test_torch_func(torch, x):
    func = torch.func
    for transform in [
        lambda f: func.grad(lambda x: (f(x) ** 3).sum()),
        lambda f: func.grad(lambda x: func.grad(lambda x: (f(x) ** 3).sum())(x).square().sum()),
        lambda f: func.hessian(lambda x: (f(x) ** 3).sum()),
        lambda f: func.jacfwd(func.jacfwd(lambda x: f(x**3))),
        lambda f: lambda x: func.jvp(f, (x,), (x * x,)),
        lambda f: lambda x: func.vmap(f, in_dims=2, out_dims=1)(torch.stack([x, -x], 2)),
        lambda f: lambda x: func.vmap(func.grad(lambda x: f(x).sin().sum()))(torch.stack([x, -x])),
        lambda f: lambda x: func.linearize(f, x)[1](x * x),
        lambda f: lambda x: torch.autograd.functional.jacobian(f, x, vectorize=True),
        func.functionalize,
        func.jacrev,
    ]:
        torch.testing.assert_close(transform(ours)(x), transform(theirs)(x))


def test_vmap_over_out(torch, x):
    def into(x, out):
        return ct.permute(x, (1, 0), out=out)

    out = x.new_zeros(4, 2, 3)
    torch.func.vmap(into, in_dims=(0, 1))(x, out)
    assert torch.equal(out, x.permute(2, 0, 1))
    torch.func.vmap(into, in_dims=(None, 1))(x[0], out)
    assert torch.equal(out[:, 1], x[0].T)
    with pytest.raises(RuntimeError, match="not over out"):
        torch.func.vmap(into, in_dims=(0, None))(x, out[:, 0])


@pytest.mark.parametrize("uses_out", [False, True])
@pytest.mark.parametrize("way", ["trace", "make_fx", "export", "strict export", "compile"])
def test_a_traced_call_still_copies(torch, x, way, uses_out):
    from torch.fx.experimental.proxy_tensor import make_fx

    if way == "trace" and not hasattr(torch.jit, "trace"):
        pytest.skip("this release of PyTorch has no torch.jit.trace")

    class Model(torch.nn.Module):
        def forward(self, x):
            if not uses_out:
                return ours(x) + 1
            whole = x.new_zeros(3, 9, 2)
            ct.permute(x, AXES, out=whole[:, 2:6])
            return whole + 1

    def exported(strict):
        saved = io.BytesIO()
        torch.export.save(torch.export.export(Model(), (x,), strict=strict), saved)
        return torch.export.load(saved).run_decompositions().module()

    traced = {
        "trace": lambda: torch.jit.trace(Model(), x),
        "make_fx": lambda: make_fx(Model())(x),
        "export": lambda: exported(strict=False),
        "strict export": lambda: exported(strict=True),
        "compile": lambda: compiled(torch, x, Model()),
    }[way]()
    result = traced(x * 10)
    assert torch.equal(result[:, 2:6] if uses_out else result, theirs(x * 10) + 1)


def compiled(torch, x, function, **options):
    backend = "inductor" if x.is_cuda else "aot_eager"
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def test_a_compiled_call_has_gradients_for_any_shape(torch, x):
    def loss(x):
        return ct.transpose(ours(x), dtype=torch.bfloat16).float().square().sum()

    function = compiled(torch, x, loss, dynamic=True)
    for source in [x, x.repeat(3, 2, 2)]:
        (slope,) = torch.autograd.grad(function(source.requires_grad_()), source)
        torch.testing.assert_close(slope, 2 * source, atol=0, rtol=0.01)


def test_the_first_call_may_be_a_compiled_one():
    script = """
import cuda_transpose as ct, torch
turned = torch.compile(ct.transpose, fullgraph=True, backend="aot_eager")
assert turned(torch.ones(2, 3, device="meta")).shape == (3, 2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_tensors_that_wrap_others(torch, x):
    from torch._subclasses import FakeTensorMode
    from torch.distributed._functional_collectives import AsyncCollectiveTensor
    from torch.testing._internal.two_tensor import TwoTensor

    assert torch.equal(ours(AsyncCollectiveTensor(x)), theirs(x))
    assert torch.equal(ours(TwoTensor(x, -x)).b, theirs(-x))
    with FakeTensorMode() as mode:
        assert ours(mode.from_tensor(x)).shape == (3, 4, 2)


def test_an_out_with_a_tangent_is_refused(torch, x):
    from torch.autograd import forward_ad

    with forward_ad.dual_level():
        out = forward_ad.make_dual(theirs(x), theirs(x))
        with pytest.raises(RuntimeError, match="gradients cannot flow"):
            ct.permute(x, AXES, out=out)


def test_bad_casts_are_explained(torch, x):
    for options, error, words in [
        ({"dtype": torch.int8}, TypeError, "no cast from float32 to int8"),
        ({"dtype": "float16"}, TypeError, "one of PyTorch's"),
        ({"scale": 2}, ValueError, "needs an 8-bit result"),
        ({"dtype": torch.float8_e5m2, "scale": x.max()}, TypeError, "give a Python number"),
        ({"out": theirs(x).half()}, TypeError, "or else set dtype"),
    ]:
        with pytest.raises(error, match=words):
            ct.permute(x, AXES, **options)
