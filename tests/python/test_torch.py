"""Tests ctrecon.torch and tensor arguments, both on the CPU and on a GPU."""

import copy
import io

import ctrecon
import pytest
from ctrecon import InputError
from scene import GEOMETRY, GRID, ORBIT, difference, error_of, line_integrals, python

torch = pytest.importorskip("torch")
Projector = pytest.importorskip("ctrecon.torch").Projector


@pytest.fixture
def A():
    return Projector(GRID, GEOMETRY, precision="exact")


def test_each_item_of_a_batch_is_projected_alone(A, device):
    volumes = torch.rand(3, 2, *GRID.shape, device=device).transpose(0, 1)
    projections = A(volumes, views=torch.tensor([5, 1], device=device))
    assert projections.shape == (2, 3, 2, 32, 48) and projections.device == volumes.device
    on_host = ctrecon.Projector(GRID, GEOMETRY, devices="cpu")
    expected = on_host.forward(volumes[1, 2].cpu().numpy(), views=[5, 1])
    assert difference(projections[1, 2].cpu().numpy(), expected) < 1e-5
    back = A.adjoint(projections, views=[5, 1])[1, 2]
    assert difference(back.cpu().numpy(), on_host.adjoint(expected, views=[5, 1])) < 1e-5
    assert A(volumes[:0]).shape == (0, 3, *GEOMETRY.shape)


@pytest.mark.parametrize("model", ["interpolated", "siddon"])
def test_first_and_second_derivatives_agree_with_finite_differences_entry_by_entry(device, model):
    geometry = ctrecon.Geometry.circular(**ORBIT | {"rows": 3, "columns": 4}, angles=[10, 75])
    A = Projector(ctrecon.Grid((2, 3, 4), 1), geometry, model=model, precision="exact")
    for operator, shape in ((A, A.grid.shape), (A.adjoint, geometry.shape)):
        given = torch.rand(shape, dtype=torch.float64, device=device, requires_grad=True)
        # Central differences of a quadratic are exact for any step, and a long step reduces float32's rounding
        # error.
        options = {"eps": 0.1, "atol": 1e-3, "rtol": 1e-3}
        assert torch.autograd.gradcheck(lambda x, op=operator: op(x).double() ** 2, given, **options)
        assert torch.autograd.gradgradcheck(lambda x, op=operator: op(x).double() ** 2, given, **options)


@pytest.mark.parametrize("precision, tolerance", [("exact", 1e-3), ("fast", 1e-2)])
def test_the_gradient_of_a_loss_agrees_with_finite_differences(device, precision, tolerance):
    A, b = Projector(GRID, GEOMETRY, precision=precision), torch.from_numpy(line_integrals()).to(device)
    x = (0.02 * torch.rand(2, *GRID.shape, device=device)).requires_grad_()

    def loss(volumes):
        return ((torch.exp(-A(volumes).double()) - torch.exp(-b)) ** 2).sum()

    loss(x).backward()
    step = 1e-4 * torch.rand_like(x) * x.grad.sign()
    slope = (loss(x + step) - loss(x - step)).item() / 2
    assert (x.grad.double() * step).sum().item() == pytest.approx(slope, rel=tolerance)


def test_the_plain_api_answers_tensors_with_tensors(device):
    b = torch.from_numpy(line_integrals()).to(device)
    A, fdk = ctrecon.Projector(GRID, GEOMETRY), ctrecon.Fdk(GEOMETRY, GRID)
    for volume, limit in ((fdk(b), 0.05), (ctrecon.solve(A, b.double(), iterations=8)[0], 0.15)):
        assert volume.device == b.device and error_of(volume.cpu().numpy()) < limit
    assert error_of(ctrecon.fdk(ctrecon.Scan(GEOMETRY, b), GRID)) < 0.05
    ctrecon.write_volume(GRID, fdk(b), "volume.h5", sync=False)
    assert error_of(ctrecon.read_volume("volume.h5")[1]) < 0.05


def test_other_tensors_are_converted_or_refused(device):
    A, x = ctrecon.Projector(GRID, GEOMETRY), torch.rand(GRID.shape, device=device).bfloat16().float()
    negated_view = torch._neg_view(-x)
    for other in (x.bfloat16(), x.mT.contiguous().mT, negated_view, torch.stack([-x, x])[1]):
        assert torch.equal(A.forward(other), A.forward(x))
    for out in (x.double(), x.mT.contiguous().mT, negated_view):
        with pytest.raises(InputError, match="in place|negated"):
            A.adjoint(A.forward(x), out)
    for other, words in ((x.clone().requires_grad_(), "gradient"), (x.to_sparse(), "dense"), (x + 1j, "real")):
        with pytest.raises(InputError, match=words):
            A.forward(other)


def test_autograd_notices_an_output_that_it_had_saved(device):
    weights, factors = (
        torch.ones(GRID.shape, device=device, requires_grad=True),
        torch.ones(GRID.shape, device=device),
    )
    loss = (weights * factors).sum()
    ctrecon.Projector(GRID, GEOMETRY).adjoint(torch.ones(GEOMETRY.shape, device=device), factors)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_model_is_copied_saved_and_used_for_inference(A, device):
    x, file = torch.rand(GRID.shape, device=device), io.BytesIO()
    expected = A(x)
    torch.save(torch.nn.Sequential(A), file)
    for model in (copy.deepcopy(A), torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        with torch.inference_mode():
            assert torch.equal(model(x), expected)


def test_a_wrong_shape_is_refused(A):
    with pytest.raises(InputError, match=r"must end in \(25, 37, 41\)"):
        A(torch.zeros(2, 41, 37, 25))


@pytest.mark.parametrize("order", ["ctrecon, h5py, torch", "torch, h5py, ctrecon"])
def test_the_order_of_the_imports_does_not_matter(device, order):
    ctrecon.convert_scan(ctrecon.Scan(GEOMETRY, line_integrals()), "scan.h5", sync=False)
    script = f"""import {order}
torch.fft.fft(torch.ones(1 << 18, device="{device}").exp())
ctrecon.fdk_to_file(ctrecon.open_scan("scan.h5"), ctrecon.Grid(1, 1), "volume.h5", sync=False)
print(torch.tensor(h5py.File("volume.h5")["volume/data"][()], device="{device}").item())"""
    assert float(python("-c", script)) == pytest.approx(0.02, rel=0.05)
