"""Tests the ordering of CUDA streams, and the use of device memory."""

import gc
import os

import ctrecon
import numpy as np
import pytest
from scene import GEOMETRY, GRID, OnlyDlpack, difference, error_of, line_integrals, noise, python

torch = pytest.importorskip("torch")
Projector = pytest.importorskip("ctrecon.torch").Projector
pytestmark = pytest.mark.usefixtures("gpu")

PAUSE = 400_000_000  # clock cycles: 0.2 s or more


def on_host(volume):
    return ctrecon.Projector(GRID, GEOMETRY, devices="cpu").forward(volume)


def late_copy(values):
    """Returns a copy that holds NaN until the current stream has finished a pause, so that an early read shows."""
    late = torch.full_like(values, torch.nan)
    torch.cuda.synchronize()
    torch.cuda._sleep(PAUSE)
    return late.copy_(values)


@pytest.mark.skipif(not os.environ.get("CTRECON_TEST_IDLE_GPUS"), reason="needs CTRECON_TEST_IDLE_GPUS=1")
def test_2000_steps_leave_memory_flat_and_tensors_intact():
    A = Projector(GRID, GEOMETRY)
    x = torch.rand(2, *GRID.shape, device="cuda", requires_grad=True)
    weights, bystander = torch.rand(2, *GEOMETRY.shape, device="cuda"), torch.rand(1 << 22, device="cuda")
    copies = [tensor.detach().clone() for tensor in (x, weights, bystander)]

    def after_steps(count):
        gc.collect()  # frees the tensors of earlier tests
        for _ in range(count):
            x.grad = None
            A(x).backward(weights)
        torch.cuda.synchronize()
        free = torch.cuda.mem_get_info()[0]
        return x.grad.cpu(), (free, torch.cuda.memory_allocated(), torch.cuda.memory_reserved())

    first_gradient, first_memory = after_steps(10)
    last_gradient, last_memory = after_steps(2000)
    print(f"free, allocated and reserved bytes: {first_memory} before 2,000 steps, and {last_memory} after them")
    assert last_memory == first_memory
    assert first_gradient.max() > 1 and torch.equal(last_gradient, first_gradient)
    assert all(torch.equal(now, before) for now, before in zip((x, weights, bystander), copies, strict=True))


def test_a_call_only_enqueues_and_keeps_the_order_of_a_side_stream():
    A, x = Projector(GRID, GEOMETRY, precision="exact"), torch.from_numpy(noise(GRID.shape)).cuda()
    expected = on_host(noise(GRID.shape))
    with torch.cuda.stream(side := torch.cuda.Stream()):
        for _ in range(2):  # the first call waits, as it allocates and loads kernels
            given = late_copy(x)
            projections = A(given)
            has_waited = side.query()
            given.fill_(torch.nan)  # this and the sum must be ordered after the projection
            doubled = projections + projections
            assert difference(doubled.cpu().numpy(), 2 * expected) < 1e-5
    assert not has_waited


def test_backward_keeps_the_order_of_a_side_stream():
    A, weights = Projector(GRID, GEOMETRY), torch.from_numpy(noise(GEOMETRY.shape)).cuda()
    expected = ctrecon.Projector(GRID, GEOMETRY, devices="cpu").adjoint(noise(GEOMETRY.shape))
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            x = torch.zeros(GRID.shape, device="cuda", requires_grad=True)
            A(x).backward(late_copy(weights))
            assert difference(x.grad.cpu().numpy(), expected) < 1e-5


def test_blocking_calls_wait_for_a_side_stream():
    b = torch.from_numpy(line_integrals()).cuda()
    A, fdk = ctrecon.Projector(GRID, GEOMETRY), ctrecon.Fdk(GEOMETRY, GRID)
    back = A.adjoint(line_integrals())
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            assert error_of(fdk(late_copy(b)).cpu().numpy()) < 0.05
            assert error_of(ctrecon.solve(A, late_copy(b), iterations=8)[0].cpu().numpy()) < 0.15
            assert difference(A.adjoint(late_copy(b), np.empty_like(back)), back) < 1e-5
            scan = ctrecon.Scan(GEOMETRY, OnlyDlpack(late_copy(b)))
            np.testing.assert_array_equal(ctrecon.read_line_integrals(scan), line_integrals())


def test_tensors_are_used_in_place():
    A, x = ctrecon.Projector(GRID, GEOMETRY, precision="exact"), torch.from_numpy(noise(GRID.shape)).cuda()
    out = torch.zeros(3, *GEOMETRY.shape, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    A.forward(x, out[1])
    assert torch.cuda.max_memory_allocated() == before
    assert difference(out[1].cpu().numpy(), on_host(noise(GRID.shape))) < 1e-5 and not out[::2].any()


def test_arrays_of_an_unknown_library_are_ordered_through_dlpack():
    A, x = ctrecon.Projector(GRID, GEOMETRY, precision="exact"), torch.from_numpy(noise(GRID.shape)).cuda()
    out, expected = torch.zeros(GEOMETRY.shape, device="cuda"), on_host(noise(GRID.shape))
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            A.forward(OnlyDlpack(late_copy(x)), OnlyDlpack(out))
            assert difference(out.cpu().numpy(), expected) < 1e-5
    assert difference(A.forward(OnlyDlpack(x)), expected) < 1e-5
    with pytest.raises(ctrecon.InputError, match="float32"):
        A.forward(OnlyDlpack(x.double()))


def test_cupy_keeps_the_order_of_its_stream():
    cupy = pytest.importorskip("cupy")
    A, expected = ctrecon.Projector(GRID, GEOMETRY, precision="exact"), on_host(noise(GRID.shape))
    x, stream = cupy.asarray(noise(GRID.shape)), cupy.cuda.Stream(non_blocking=True)
    with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        for _ in range(2):
            given = cupy.full_like(x, np.nan)
            torch.cuda.synchronize()
            torch.cuda._sleep(PAUSE)
            given[...] = x
            projections = A.forward(given)
            given.fill(np.nan)
            assert isinstance(projections, cupy.ndarray) and difference(projections.get(), expected) < 1e-5
        assert difference(A.forward(cupy.asfortranarray(x, np.float64)).get(), expected) < 1e-5
        assert error_of(ctrecon.solve(A, cupy.asarray(line_integrals()), iterations=8)[0].get()) < 0.15


def test_a_tensor_may_span_pytorchs_expandable_segments():
    script = """import ctrecon, torch
geometry = ctrecon.Geometry.circular(rows=1, columns=1, pixel_width=1, angles=[0], beam="parallel")
print(ctrecon.Projector(ctrecon.Grid(257, 1), geometry).forward(torch.ones(257, 257, 257, device="cuda")).item())"""
    assert float(python("-c", script, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")) == pytest.approx(257)
