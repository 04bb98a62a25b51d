"""Tests of what a caller can give to `solve`."""

import ctrecon
import numpy as np
import pytest
from ctrecon import InputError
from scene import DEVICE, GEOMETRY, GRID, difference, error_of, line_integrals


@pytest.fixture
def A():
    return ctrecon.Projector(GRID, GEOMETRY, model="footprint", devices=DEVICE)


def test_weights_a_support_and_bounds(A):
    b = line_integrals()
    weights, support = np.ones(b.shape, bool), np.ones(GRID.shape, bool)
    b[5], weights[5], support[0] = 9, False, False
    x, _ = ctrecon.solve(A, b, method="pwls", smoothness=0.05, weights=weights, support=support, upper_bound=0.0625)
    assert error_of(x) < 0.05 and not x[0].any() and 0 <= x.min() < x.max() <= 0.0625


def test_a_proximal_step_may_work_in_place_or_return_its_result(A):
    b, options = line_integrals(), {"method": "sirt", "iterations": 3}
    expected, _ = ctrecon.solve(A, b, upper_bound=0.0078125, **options)
    for step in (lambda x, _: np.minimum(x, 0.0078125), lambda x, _: np.minimum(x, 0.0078125, out=x)):
        np.testing.assert_array_equal(ctrecon.solve(A, b, proximal_step=step, **options)[0], expected)
    with pytest.raises(InputError, match="must return None or an array of the shape"):
        ctrecon.solve(A, b, proximal_step=lambda x, _: x[0], **options)
    with pytest.raises(ZeroDivisionError):
        ctrecon.solve(A, b, proximal_step=lambda x, _: 1 / 0, **options)


def test_a_callback_sees_the_volume_and_its_edit_is_used(A):
    b, seen = line_integrals(), []
    once, _ = ctrecon.solve(A, b, iterations=1)

    def start_anew(iteration, x):
        seen.append(x.copy())
        x[...] *= iteration != 2

    x, _ = ctrecon.solve(A, b, iterations=3, on_volume=start_anew)
    assert difference(seen[0], once) < 1e-6 and difference(x, once) < 1e-6 and difference(seen[1], once) > 0.1
    with pytest.raises(InputError, match="change x in place"):
        ctrecon.solve(A, b, on_volume=lambda _, x: x.clip(0))


def test_an_operator_of_the_callers_own_is_refused(A):
    class Blurred(ctrecon.Projector):
        def forward(self, volume, out=None, **options):
            return super().forward(volume, out, **options) / 2

    class Named(ctrecon.Projector):
        name = "only a label"

    b = line_integrals()
    assert ctrecon.solve(Named(GRID, GEOMETRY, devices=DEVICE), b, iterations=1)[0].any()
    A.adjoint = A.unmatched_backproject
    for changed in (Blurred(GRID, GEOMETRY, devices=DEVICE), A):
        with pytest.raises(InputError, match="has its own"):
            ctrecon.solve(changed, b)
