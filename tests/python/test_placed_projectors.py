"""Tests the projectors on rotated grids and on cylindrical detectors."""

import pickle

import ctrecon
import numpy as np
import pytest
from ctrecon import Geometry, Grid, InputError
from scene import DEVICE, ELLIPSOIDS, ORBIT, coordinates, difference, line_integrals, noise

MODELS = ["interpolated", "siddon", "footprint"]
ANGLES = ctrecon.even_angles(7, start=11)
UPRIGHT = Grid((30, 44, 52), (1, 0.9, 0.8), (0.5, -1, 1))
ROTATED = Grid((36, 44, 52), (1, 0.9, 0.8), (0.5, -1, 1), (130, -20, 15))
# The fan reaches 38 degrees to one side, where a flat detector would be off by many pixels.
WIDE = {"source_to_axis": 36, "source_to_detector": 70, "rows": 44, "columns": 56, "pixel_width": 1.5}
CYLINDER = Geometry.circular(**WIDE, center_column=24.2, center_row=23, angles=ANGLES, detector_shape="cylinder")


def rolled_and_skewed():
    vectors = Geometry.circular(**WIDE, center_column=30, roll=8, angles=ANGLES).vectors.copy()
    vectors[:, 6:9] += 0.05 * vectors[:, 9:]
    return vectors


CASES = {
    "rotated": (ROTATED, Geometry.circular(**ORBIT, angles=ANGLES)),
    "rotated-parallel": (ROTATED, Geometry.circular(**ORBIT | {"pixel_width": 1}, angles=ANGLES, beam="parallel")),
    "cylinder": (UPRIGHT, CYLINDER),
    "flatter-cylinder": (UPRIGHT, Geometry(44, 56, rolled_and_skewed(), detector_radius=120)),
    "tighter-cylinder": (UPRIGHT, Geometry(44, 56, CYLINDER.vectors, detector_radius=55)),
    "rotated-cylinder": (Grid(UPRIGHT.shape, UPRIGHT.voxel_size, UPRIGHT.center, (4, 7, -5)), CYLINDER),
}


def points_of(grid):
    """Returns the x, y and z of each voxel."""
    return ((np.stack(coordinates(grid), axis=-1) - grid.center) @ grid.axes + grid.center)[..., ::-1]


def blob(grid, center=(5, -4, 3), width=3.5):
    return np.exp(-((points_of(grid) - center) ** 2).sum(-1) / (2 * width**2)).astype(np.float32)


def rays_of(geometry):
    """Returns a point and the direction of each ray, from the definition of the detector."""
    source, middle, u, v = geometry.vectors.reshape(-1, 4, 1, 1, 3).swapaxes(0, 1)
    columns, rows = (np.arange(n) - (n - 1) / 2 for n in (geometry.columns, geometry.rows))
    pixels = middle + columns[:, None] * u + rows[:, None, None] * v

    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    if geometry.beam == "parallel":
        return pixels, unit(source)
    if radius := geometry.detector_radius:
        outward = unit(np.cross(u, v))
        outward *= np.sign((outward * (middle - source)).sum(-1, keepdims=True))
        across = unit(np.cross(v, outward))
        bend = ((pixels - source) * across).sum(-1, keepdims=True) / radius
        pixels = pixels + radius * ((np.sin(bend) - bend) * across + (np.cos(bend) - 1) * outward)
    return source, unit(pixels - source)


def projected_blob(geometry, center=(5, -4, 3), width=3.5):
    points, directions = rays_of(geometry)
    misses = np.linalg.norm(np.cross(points - center, directions), axis=-1)
    return width * np.sqrt(2 * np.pi) * np.exp(-(misses**2) / (2 * width**2))


def test_the_axes_turn_about_x_first():
    assert np.array_equal(Grid(2, 1, rotation=(90, 0, 90)).axes, [[0, 0, 1], [1, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", CASES)
def test_the_projection_is_right_and_the_adjoint_matched(case, model):
    grid, geometry = CASES[case]
    A = ctrecon.Projector(grid, geometry, model=model, precision="exact")
    assert difference(A.forward(blob(grid)), projected_blob(geometry)) < (0.04 if model == "siddon" else 0.015)
    x, y = noise(grid.shape), noise(geometry.shape, 1)
    back = A.adjoint(y)
    assert np.vdot(A.forward(x).astype(float), y) == pytest.approx(np.vdot(x, back.astype(float)), rel=3e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", ["rotated", "cylinder", "flatter-cylinder", "tighter-cylinder"])
def test_a_split_loses_no_ray(case, model):
    grid, geometry = CASES[case]
    x, y = noise(grid.shape), noise(geometry.shape, 1)
    whole = ctrecon.Projector(grid, geometry, model=model, precision="exact")
    small = f"{DEVICE}:texture=17" if DEVICE != "cpu" else "cpu:memory=160KiB"
    split = ctrecon.Projector(grid, geometry, model=model, precision="exact", devices=small)
    for expected, got in ((whole.forward(x), split.forward(x)), (whole.adjoint(y), split.adjoint(y))):
        assert abs(got - expected).max() < 1e-4 * expected.max()


def test_the_unmatched_backprojector_follows_a_rotation_and_refuses_a_cylinder():
    grid, geometry = CASES["rotated"]
    A, smooth = ctrecon.Projector(grid, geometry), projected_blob(geometry)
    assert difference(A.unmatched_backproject(smooth), A.adjoint(smooth)) < 0.1
    with pytest.raises(InputError, match="needs a flat detector"):
        ctrecon.Projector(UPRIGHT, CYLINDER).unmatched_backproject(noise(CYLINDER.shape))


@pytest.mark.parametrize("case", ["cylinder", "flatter-cylinder"])
def test_a_simulation_follows_the_cylinder(case):
    geometry = CASES[case][1]
    points, directions = rays_of(geometry)
    expected = 0
    for ellipsoid in ELLIPSOIDS:
        start, step = (points - ellipsoid["center"]) / ellipsoid["semi_axes"], directions / ellipsoid["semi_axes"]
        norm, miss = (step**2).sum(-1), (np.cross(start, step) ** 2).sum(-1)
        expected += 2 * ellipsoid["attenuation"] * np.sqrt(np.maximum(norm - miss, 0)) / norm
    np.testing.assert_allclose(line_integrals(geometry), expected, atol=1e-5)


def test_rotations_and_radii_belong_to_the_values():
    assert CYLINDER.detector_radius == 70 and "cylinder of radius 70 mm" in repr(CYLINDER)
    assert pickle.loads(pickle.dumps(CYLINDER)) == CYLINDER != Geometry(44, 56, CYLINDER.vectors)
    assert pickle.loads(pickle.dumps(ROTATED)) == ROTATED != Grid(ROTATED.shape, ROTATED.voxel_size, ROTATED.center)
    np.testing.assert_allclose(points_of(ROTATED.slices(3, 9)), points_of(ROTATED)[3:9], atol=1e-12)
    ctrecon.write_volume(ROTATED, noise(ROTATED.shape), "volume.nrrd")
    assert ctrecon.read_volume("volume.nrrd")[0].rotation == ROTATED.rotation
    with pytest.raises(InputError, match="rotation must be three"):
        Grid(4, 1, rotation=30)
    with pytest.raises(InputError, match="radius"):
        Geometry(44, 56, CYLINDER.vectors, detector_radius=-1)


def test_the_keywords_of_an_orbit():
    helix = Geometry.circular(**ORBIT, angles=[0, 360], feed=8, level_angle=90)
    np.testing.assert_allclose(helix.vectors[:, 2], [-2, 6])
    assert Geometry.circular(**ORBIT, angles=[5], axis_tilt=30) == Geometry.tilted_axis(
        **ORBIT, angles=[5], tilt=30
    )
    turned = Geometry.circular(**ORBIT, angles=[0], detector_yaw=30).vectors[0]
    np.testing.assert_allclose(turned[6:9], [np.sqrt(3), 1, 0])
    leaning = Geometry.circular(**ORBIT, angles=[0], detector_tilt=30).vectors[0]
    np.testing.assert_allclose(leaning[9:], [0, 1, np.sqrt(3)], atol=1e-15)


def test_the_grid_around_the_object_is_in_array_order():
    geometry = Geometry.circular(**ORBIT, angles=ctrecon.even_angles(72))
    scan = ctrecon.Scan(geometry, line_integrals(geometry))
    grid = ctrecon.grid_around_object(scan, voxel_size=0.5, rotation=(90, 0, 0))
    assert grid.rotation == (90, 0, 0) and grid.center == pytest.approx((0, 0, 0), abs=0.6)
    assert np.multiply(grid.shape, 0.5) == pytest.approx((22 + 5, 36 + 5, 30 + 5), abs=2.1)
