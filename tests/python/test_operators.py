"""Tests the algebra of the operators, batches, 2D arrays, and FDK's adjoint and own filter."""

import pickle

import ctrecon
import numpy as np
import pytest
import scipy.sparse.linalg
from ctrecon import InputError
from scene import GEOMETRY, GRID, ORBIT, OnlyDlpack, difference, line_integrals, noise

FAN = ctrecon.Geometry.fan(
    columns=48, pixel_width=2, angles=ctrecon.even_angles(72), source_to_axis=150, source_to_detector=300
)
PARALLEL = ctrecon.Geometry.parallel_2d(columns=48, pixel_width=1, angles=ctrecon.even_angles(72, 180))
IMAGE = ctrecon.Grid((37, 41), 1)
TINY_GEOMETRY = ctrecon.Geometry.circular(**ORBIT | {"rows": 3, "columns": 7}, angles=ctrecon.even_angles(12))
TINY_GRID = ctrecon.Grid((4, 5, 6), 1)
LINEAR = {"extend_rows": False, "precision": "exact"}


def matrix_of(A):
    return A(np.eye(A.shape[1], dtype="f").reshape(-1, *A.domain_shape)).reshape(A.shape[::-1]).T


@pytest.fixture(params=["projector", "fdk", "2d projector", "2d fdk"])
def tiny(request):
    grid, geometry = TINY_GRID, TINY_GEOMETRY
    if "2d" in request.param:
        grid = ctrecon.Grid((5, 6), 1)
        geometry = ctrecon.Geometry.fan(
            columns=7, pixel_width=2, angles=ctrecon.even_angles(12), source_to_axis=20, source_to_detector=40
        )
    if "fdk" in request.param:
        return ctrecon.Fdk(geometry, grid, **LINEAR)
    return ctrecon.Projector(grid, geometry, precision="exact")


def test_the_transpose_is_that_of_the_matrix_entry_by_entry(tiny):
    # The matrix comes from the CPU, because a GPU's FDK rounds its positions by more than this test allows.
    options = LINEAR if isinstance(tiny, ctrecon.Fdk) else {}
    matrix = matrix_of(type(tiny)(grid=tiny.grid, geometry=tiny.geometry, devices="cpu", **options))
    assert abs(matrix_of(tiny) - matrix).max() < 1e-4 * abs(matrix).max()
    assert abs(matrix_of(tiny.T) - matrix.T).max() < 2e-5 * abs(matrix).max()
    assert tiny.T.T is tiny and tiny.T.shape == matrix.T.shape and tiny.T.domain_shape == tiny.range_shape


def test_the_norm_is_the_largest_singular_value(tiny):
    largest = np.linalg.norm(matrix_of(tiny), 2)
    assert tiny.norm() == pytest.approx(largest, rel=2e-3) and tiny.T.norm() == pytest.approx(largest, rel=2e-3)
    assert (tiny.T @ tiny).norm() == pytest.approx(largest**2, rel=4e-3)
    assert tiny.norm(iterations=1) < tiny.norm()


def test_every_spelling_applies_the_same_map(tiny):
    x = noise(tiny.domain_shape)
    y = tiny.forward(x)
    assert (
        np.array_equal(tiny(x), y) and np.array_equal(tiny @ x, y) and np.array_equal(tiny @ x.ravel(), y.ravel())
    )
    assert np.array_equal(tiny.T @ tiny @ x, tiny.adjoint(y))
    with pytest.raises(InputError, match="which is transposed"):
        tiny @ tiny
    with pytest.raises(InputError, match=f"must have {x.size} values"):
        tiny @ x.ravel()[1:]


def test_scipy_solves_with_an_operator():
    A = ctrecon.Projector(TINY_GRID, TINY_GEOMETRY, precision="exact")
    b = A @ noise(TINY_GRID.shape).ravel()
    matrix = matrix_of(A).astype(float)
    expected = np.linalg.solve(matrix.T @ matrix + np.eye(A.shape[1]), matrix.T @ b)
    assert difference(scipy.sparse.linalg.lsqr(A, b, damp=1)[0], expected) < 1e-3
    wrapped = scipy.sparse.linalg.aslinearoperator(A)
    assert difference(wrapped.H @ np.eye(A.shape[0], 3, dtype=int), matrix[:3].T) < 1e-5
    largest = scipy.sparse.linalg.svds(A, k=1, return_singular_vectors=False)
    assert largest == pytest.approx(np.linalg.norm(matrix, 2), rel=1e-4)


@pytest.mark.parametrize("model", ["interpolated", "siddon", "footprint"])
@pytest.mark.parametrize("grid, geometry", [(IMAGE, FAN), (IMAGE, PARALLEL), (TINY_GRID, TINY_GEOMETRY)])
def test_each_item_of_a_batch_is_projected_alone(grid, geometry, model):
    A, views = ctrecon.Projector(grid, geometry, model=model), [7, 0, 3]
    x = noise((3, 7, *grid.shape))
    y = A(x, views=views)
    assert y.shape == (3, 7, 3, *geometry.shape[1:]) and difference(y[2, 5], A(x[2, 5])[views]) < 1e-6
    fractions = []
    sums = A.adjoint(y, x.copy(), views=views, accumulate=True, on_progress=fractions.append)
    assert difference(sums[1, 6], x[1, 6] + A.adjoint(y[1, 6], views=views)) < 1e-6
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert A(x[:0]).shape == (0, 7, *geometry.shape)


@pytest.mark.parametrize("geometry", [FAN, PARALLEL])
def test_2d_operators_reconstruct_the_true_attenuation(geometry):
    sinogram = line_integrals(geometry)
    A = ctrecon.Projector(IMAGE, geometry)
    images = ctrecon.Fdk(geometry, IMAGE)(np.stack([sinogram, 2 * sinogram]))
    solved, _ = ctrecon.solve(
        A, sinogram, iterations=15, weights=np.ones(geometry.shape), support=np.ones((37, 41))
    )
    for image in (images[0], images[1] / 2, solved):
        # The phantom's ball lies at x = 8 and y = -4, and its mirror images lie in the background.
        assert image[13:16, 27:30].mean() == pytest.approx(0.05, rel=0.04)
        assert image[21:24, 11:30].mean() == pytest.approx(0.02, rel=0.04)
    assert difference(A(OnlyDlpack(solved)), sinogram) < 0.03
    assert difference(A.unmatched_backproject(sinogram), A.adjoint(sinogram)) < 0.05
    assert np.array_equal(pickle.loads(pickle.dumps(A))(solved), A(solved))


def test_arrays_of_other_dimensions_are_refused():
    with pytest.raises(InputError, match="geometry is 2D, but the grid is 3D"):
        ctrecon.Projector(GRID, FAN)
    A = ctrecon.Projector(IMAGE, FAN)
    with pytest.raises(InputError, match=r"\(72, 1, 48\), but must have \(72, 72, 48\).*\(view, column\)"):
        A.adjoint(noise((72, 1, 48)))
    with pytest.raises(InputError, match=r"out has the shape \(72, 48\), but must have \(2, 72, 48\)"):
        A(noise((2, 37, 41)), noise((72, 48)))


def test_a_window_of_gains_equals_the_named_filter_with_that_window():
    scan, frequencies = line_integrals() + noise(GEOMETRY.shape), np.linspace(0, 1, 200)
    hann = ctrecon.Fdk(GEOMETRY, GRID, filter="hann", **LINEAR)(scan)
    own = ctrecon.Fdk(GEOMETRY, GRID, filter_gains=np.cos(np.pi * frequencies / 2) ** 2, **LINEAR)(scan)
    assert difference(own, hann) < 1e-3 and difference(ctrecon.Fdk(GEOMETRY, GRID, **LINEAR)(scan), hann) > 0.1


@pytest.mark.parametrize("gains", [[1], [1, np.nan], [1, 1e30]])
def test_unusable_gains_are_refused(gains):
    with pytest.raises(InputError, match="filter_gains"):
        ctrecon.Fdk(GEOMETRY, GRID, filter_gains=gains)


def test_fdk_that_extends_rows_has_no_adjoint():
    with pytest.raises(InputError, match="linear form; give extend_rows=False"):
        ctrecon.Fdk(GEOMETRY, GRID).T(noise(GRID.shape))
