"""Tests the gradients of ctrecon.torch.Fdk, and both modules under torch.func and torch.compile."""

import gc
import pickle

import ctrecon
import numpy as np
import pytest
from ctrecon import InputError
from scene import GEOMETRY, GRID, ORBIT, error_of, line_integrals
from test_operators import FAN, IMAGE, TINY_GEOMETRY, TINY_GRID

torch = pytest.importorskip("torch")
modules = pytest.importorskip("ctrecon.torch")


@pytest.fixture(params=["projector", "fdk", "2d projector", "2d fdk"])
def A(request):
    grid, geometry = (IMAGE, FAN) if "2d" in request.param else (TINY_GRID, TINY_GEOMETRY)
    if "fdk" in request.param:
        return modules.Fdk(geometry, grid)
    return modules.Projector(grid, geometry, precision="exact")


def close(actual, expected):
    return actual.shape == expected.shape and (actual - expected).norm() <= 1e-5 * expected.norm()


def test_fdk_reconstructs_a_batch(device):
    scans = torch.from_numpy(line_integrals()).to(device) * torch.tensor([1, 2], device=device).view(2, 1, 1, 1, 1)
    volumes = modules.Fdk(GEOMETRY, GRID)(scans)
    assert volumes.shape == (2, 1, *GRID.shape) and volumes.device == scans.device
    assert error_of(volumes[1, 0].cpu().numpy() / 2) < 0.05


@pytest.mark.parametrize(
    "changes, options",
    [
        ({}, {"filter": "hann"}),
        ({"angles": ctrecon.even_angles(6, 70)}, {"limited_angle": True}),
        ({"center_column": 1.2}, {"filter_gains": torch.tensor([1, 2, 0.5])}),
    ],
)
def test_derivatives_of_fdk_agree_with_finite_differences_entry_by_entry(device, changes, options):
    geometry = ctrecon.Geometry.circular(**ORBIT | {"rows": 2, "columns": 6, "angles": np.arange(6) * 60} | changes)
    fdk = modules.Fdk(geometry, ctrecon.Grid((2, 3, 4), 1), keep_dtype=True, **options)
    scan = torch.rand(geometry.shape, dtype=torch.float64, device=device, requires_grad=True)
    # Central differences of a quadratic are exact for any step, and a long step reduces float32's rounding error.
    limits = {"eps": 0.1, "atol": 1e-5, "rtol": 1e-3}
    assert torch.autograd.gradcheck(lambda p: fdk(p) ** 2, scan, check_forward_ad=True, **limits)
    assert torch.autograd.gradgradcheck(lambda p: fdk(p) ** 2, scan, fast_mode=True, **limits)


@pytest.mark.parametrize("precision, tolerance", [("exact", 1e-3), ("fast", 1e-2)])
def test_the_gradient_of_a_loss_through_fdk_agrees_with_finite_differences(device, precision, tolerance):
    fdk = modules.Fdk(GEOMETRY, GRID, precision=precision)
    scans = torch.from_numpy(line_integrals()).to(device).repeat(2, 1, 1, 1).requires_grad_()

    def loss(given):
        return torch.sin(20 * fdk(given).double()).square().sum()

    loss(scans).backward()
    step = 1e-3 * torch.rand_like(scans) * scans.grad.sign()
    slope = (loss(scans + step) - loss(scans - step)).item() / 2
    assert (scans.grad.double() * step).sum().item() == pytest.approx(slope, rel=tolerance)


def test_the_transforms_of_torch_func(A, device):
    x, tangent = torch.rand(2, *A.domain_shape, device=device)
    y = torch.rand(A.range_shape, device=device)
    gradient = torch.func.grad(lambda x: (A(x) - y).square().sum() / 2)
    assert close(gradient(x), A.T(A(x) - y))
    assert close(torch.func.vjp(A, x)[1](y)[0], A.adjoint(y))
    assert close(torch.func.jvp(A, (x,), (tangent,))[1], A(tangent))
    assert close(torch.func.jvp(gradient, (x,), (tangent,))[1], A.T @ A @ tangent)
    both = torch.stack([x, tangent], dim=-1)
    assert close(torch.func.vmap(A, in_dims=-1)(both)[1], A(tangent))
    assert close(torch.func.vmap(gradient, in_dims=-1)(both)[1], gradient(tangent))


def test_each_item_of_a_vmap_may_have_its_own_views(device):
    A = modules.Projector(TINY_GRID, TINY_GEOMETRY)
    x, views = torch.rand(2, *TINY_GRID.shape, device=device), torch.tensor([[0, 5], [7, 1]])
    assert close(torch.func.vmap(lambda x, own: A(x, views=own))(x, views)[1], A(x[1], views=range(7, 0, -6)))
    assert close(A(x, views=np.array([1, 7])[::-1]), A(x, views=[7, 1]))


def compiled_and_eager(function, given, backend):
    results = []
    for variant in (torch.compile(function, fullgraph=True, backend=backend), function):
        result = variant(given)
        results.append((result, *torch.autograd.grad(result.square().sum(), given)))
    return zip(*results, strict=True)


def test_a_model_compiles_into_one_graph(A, device):
    torch.compiler.reset()
    model = torch.nn.Sequential(A, torch.nn.Tanh(), A.T)
    for batch in (2, 3):
        x = (0.01 * torch.rand(batch, *A.domain_shape, device=device)).requires_grad_()
        assert all(close(*pair) for pair in compiled_and_eager(lambda x: A.T(A(model(x))), x, "aot_eager"))


def test_modules_of_the_same_shapes_share_a_compiled_graph(device):
    torch.compiler.reset()
    compiled, x = (
        torch.compile(lambda A, x: A(x), fullgraph=True, backend="aot_eager"),
        torch.rand(IMAGE.shape, device=device),
    )
    for first in range(12):
        A = modules.Projector(IMAGE, FAN[first : first + 2])
        assert close(compiled(A, x), A(x))


@pytest.mark.parametrize("grid, geometry", [(IMAGE, FAN), (TINY_GRID, TINY_GEOMETRY)])
def test_a_sample_that_is_not_finite_spoils_its_own_volume_alone(device, grid, geometry):
    fdk, scans = modules.Fdk(geometry, grid), torch.rand(2, *geometry.shape, device=device)
    scans[1].view(-1)[5] = torch.inf
    assert fdk(scans)[0].isfinite().all() and fdk(scans)[1].isnan().all() and fdk(scans[1]).isnan().all()


def test_subsets_of_views_and_transforms_compile(device):
    A, views = modules.Projector(IMAGE, FAN), torch.tensor([3, 9])
    x = torch.rand(2, *IMAGE.shape, device=device, requires_grad=True)

    def function(x):
        gradient = torch.func.grad(lambda x: A(x, views=views).square().sum())(x)
        return gradient + torch.func.vmap(lambda x: A.adjoint(A(x, views=[1, 2]), views=range(2)))(x)

    assert all(close(*pair) for pair in compiled_and_eager(function, x, "aot_eager"))


def test_the_default_back_end_compiles_both_modules(device):
    A, fdk = modules.Projector(IMAGE, FAN), modules.Fdk(FAN, IMAGE)
    x = torch.rand(2, *IMAGE.shape, device=device, requires_grad=True)
    assert all(close(*pair) for pair in compiled_and_eager(lambda x: fdk(A(x)), x, "inductor"))


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_an_option_keeps_the_type_of_the_input(device, dtype):
    x = torch.rand(IMAGE.shape, device=device, dtype=dtype, requires_grad=True)
    assert modules.Projector(IMAGE, FAN)(x).dtype == torch.float32
    A, fdk = modules.Projector(IMAGE, FAN, keep_dtype=True), modules.Fdk(FAN, IMAGE, keep_dtype=True)
    for result in (A(x), A.T(A(x)), fdk(A(x)), *torch.autograd.grad(fdk(A(x)).sum(), x)):
        assert result.dtype == dtype


def test_the_backward_pass_outlives_the_module_and_its_views(device):
    x, views = torch.rand(IMAGE.shape, device=device, requires_grad=True), torch.tensor([4])
    loss = modules.Projector(IMAGE, FAN)(x, views=views).sum()
    views += 20
    gc.collect()
    loss.backward()
    assert close(x.grad, modules.Projector(IMAGE, FAN).adjoint(torch.ones(1, 48, device=device), views=[4]))


def test_a_module_has_the_norm_of_the_plain_operator_and_pickles():
    fdk = pickle.loads(pickle.dumps(modules.Fdk(TINY_GEOMETRY, TINY_GRID).T)).T
    plain = ctrecon.Fdk(TINY_GEOMETRY, TINY_GRID, extend_rows=False, precision="exact")
    assert fdk.norm() == pytest.approx(plain.norm(), rel=1e-3) and fdk.shape == plain.shape


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: modules.Fdk(FAN, IMAGE, extend_rows=True), "is linear"),
        (lambda: modules.Fdk(FAN, IMAGE, hounsfield=0.02), "is linear"),
        (lambda: modules.Fdk(FAN, IMAGE, filter_gains=torch.ones(4, requires_grad=True)), "no gradient"),
        (lambda: modules.Fdk(FAN, IMAGE)(torch.ones(FAN.shape, dtype=torch.int32)), "for counts"),
        (lambda: modules.Projector(IMAGE, FAN)(torch.ones(IMAGE.shape), views=[]), "one or more"),
        (lambda: modules.Projector(IMAGE, FAN)(torch.ones(IMAGE.shape), views=[0.5]), "indices"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(InputError, match=words):
        call()
