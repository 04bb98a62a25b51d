import pickle
from concurrent.futures import ThreadPoolExecutor

import ctrecon
import numpy as np
import pytest
from ctrecon import InputError
from scene import GEOMETRY, GRID, ORBIT, OnlyDlpack, difference, error_of, line_integrals, noise

VOLUME = noise(GRID.shape)


@pytest.fixture
def A():
    return ctrecon.Projector(GRID, GEOMETRY, precision="exact")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), np.float32, offset=1).reshape(array.shape)


OTHER_LAYOUTS = {
    "float64": lambda array: array.astype(np.float64),
    "big-endian": lambda array: array.astype(">f4"),
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=2)[:, :, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "read-only": read_only,
    "misaligned": misaligned,
    "list": np.ndarray.tolist,
    "dlpack-fortran": lambda array: OnlyDlpack(np.asfortranarray(array)),
}


@pytest.mark.parametrize("model", ["interpolated", "siddon"])
def test_the_adjoint_is_matched(model):
    A = ctrecon.Projector(GRID, GEOMETRY, model=model, precision="exact")
    y = noise(GEOMETRY.shape, 1).astype(np.float64)
    assert np.vdot(A.forward(VOLUME), y) == pytest.approx(
        np.vdot(VOLUME, A.adjoint(y).astype(np.float64)), rel=1e-5
    )


def test_the_unmatched_backprojection_is_near_the_adjoint(A):
    assert 1e-5 < difference(A.unmatched_backproject(line_integrals()), A.adjoint(line_integrals())) < 0.05


def test_views_out_and_accumulate(A):
    all_views, out = A.forward(VOLUME), np.ones((2, 32, 48), np.float32)
    assert A.forward(VOLUME, out, views=np.array([7, 3]), accumulate=True) is out
    assert difference(out, all_views[[7, 3]] + 1) < 1e-6
    halves = [A.adjoint(all_views[first::2], views=range(first, 72, 2)) for first in (0, 1)]
    assert difference(sum(halves), A.adjoint(all_views)) < 1e-6


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_other_layouts_are_converted_as_input_and_refused_as_output(A, layout):
    other = OTHER_LAYOUTS[layout](VOLUME)
    np.testing.assert_array_equal(A.forward(other), A.forward(VOLUME))
    with pytest.raises(InputError, match="out is written in place"):
        A.adjoint(noise(GEOMETRY.shape), other)


def test_a_scan_in_memory_is_not_copied():
    values = np.zeros(GEOMETRY.shape, np.float32)
    scan = ctrecon.Scan(GEOMETRY, values)
    values[:] = line_integrals()
    del values
    assert error_of(ctrecon.fdk(scan, GRID)) < 0.05


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda A: A.forward(VOLUME.T), "\\(41, 37, 25\\), but must have \\(25, 37, 41\\)"),
        (lambda A: A.forward(VOLUME[0]), "last axes are \\(z, y, x\\)"),
        (lambda A: A.forward(VOLUME + 1j), "real numbers"),
        (lambda A: A.forward("volume.h5"), "real numbers"),
        (lambda A: A.forward(np.ma.masked_less(VOLUME, 0.5)), "masked"),
        (lambda A: A.forward(VOLUME, accumulate=True), "give it as out"),
        (lambda A: A.forward(VOLUME, views=[]), "one or more"),
        (lambda A: A.forward(VOLUME, views=[True, False]), "indices"),
        (lambda A: A.forward(VOLUME, views=[72]), "no view 72"),
        (lambda A: ctrecon.Scan(GEOMETRY, VOLUME), "must have 72 x 32 x 48"),
        (lambda A: ctrecon.Scan(GEOMETRY, np.ones(GEOMETRY.shape, np.uint16)), "for counts"),
        (lambda A: ctrecon.solve(A, noise(GEOMETRY.shape), non_negative=True), "cgls cannot"),
    ],
)
def test_refusals(A, call, words):
    with pytest.raises(InputError, match=words):
        call(A)


@pytest.mark.parametrize(
    "method, iterations", [("cgls", 8), ("sirt", 30), ("os-sart", 2), ("fista-tv", 15), ("pwls", 1)]
)
def test_each_solver_finds_the_phantom(A, method, iterations):
    x, residuals = ctrecon.solve(A, line_integrals(), method=method, iterations=iterations)
    assert len(residuals) == iterations and residuals[-1] < 0.1 and error_of(x) < 0.15


def test_a_solver_continues_in_place_until_its_callback_says_no(A):
    start = ctrecon.Fdk(GEOMETRY, GRID)(line_integrals())
    seen = []
    x, residuals = ctrecon.solve(
        A, line_integrals(), start, on_iteration=lambda *step: seen.append(step) or not seen[1:]
    )
    assert x is start and seen == list(enumerate(residuals, 1)) and len(seen) == 2 and residuals[0] < 0.05


def test_a_solver_spills_to_the_temporary_folder(tmp_path, monkeypatch):
    grid = ctrecon.Grid((100, 101, 101), 0.4)
    geometry = ctrecon.Geometry.circular(**ORBIT, angles=ctrecon.even_angles(6))
    b = noise(geometry.shape)
    expected, _ = ctrecon.solve(ctrecon.Projector(grid, geometry, devices="cpu"), b, iterations=2)
    cramped = ctrecon.Projector(grid, geometry, devices="cpu", host_memory=8 * 2**20)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    with pytest.raises(InputError, match="scratch space in .*scratch, .* raise host_memory"):
        ctrecon.solve(cramped, b, iterations=2)
    (tmp_path / "scratch").mkdir()
    assert difference(ctrecon.solve(cramped, b, iterations=2)[0], expected) < 1e-4


def test_operators_pickle_with_their_options():
    A = ctrecon.Projector(GRID, GEOMETRY, model="siddon")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(A)).forward(VOLUME), A.forward(VOLUME))
    fdk, b = ctrecon.Fdk(GEOMETRY, GRID, filter="hann"), line_integrals()
    assert difference(pickle.loads(pickle.dumps(fdk))(b), fdk(b)) < 1e-6


def test_threads_may_share_a_projector(A):
    with ThreadPoolExecutor(4) as pool:
        views = list(pool.map(lambda view: A.forward(VOLUME, views=[view]), range(72)))
    assert difference(np.concatenate(views), A.forward(VOLUME)) < 1e-6
