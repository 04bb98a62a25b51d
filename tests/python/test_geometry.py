import copy
import os
import pickle
import subprocess

import ctrecon
import numpy as np
import pytest
from ctrecon import Geometry, Grid, InputError
from scene import GEOMETRY, GRID, ORBIT


def test_an_orbit_gives_the_documented_vectors():
    geometry = Geometry.circular(**ORBIT, pixel_height=3, center_column=20.5, angles=[0, 90])
    assert geometry.shape == (2, 32, 48)
    expected = [[0, -150, 0, 6, 150, 0, 2, 0, 0, 0, 0, 3], [150, 0, 0, -150, 6, 0, 0, 2, 0, 0, 0, 3]]
    np.testing.assert_allclose(geometry.vectors, expected, atol=1e-12)


def test_other_orbits():
    helix = Geometry.helical(**ORBIT, angles=[0, 360, 720], feed=8)
    np.testing.assert_allclose(helix.vectors[:, 2], [-8, 0, 8])
    tilted = Geometry.tilted_axis(**ORBIT, angles=[0], tilt=30)
    assert tilted.vectors[0, 2] == pytest.approx(-75)
    parallel = Geometry.circular(rows=2, columns=3, pixel_width=1, angles=[0], beam="parallel")
    assert parallel.beam == "parallel" and list(parallel.vectors[0, :3]) == [0, 1, 0]


@pytest.mark.parametrize("value", [GEOMETRY, Geometry(2, 3, GEOMETRY.vectors[:5], "parallel"), Grid(3, (1, 2, 3))])
def test_values_pickle_compare_and_hash(value):
    for other in (pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
        assert other == value and hash(other) == hash(value)
    assert value != GRID and value != Geometry(32, 48, GEOMETRY.vectors[::-1])
    assert b"ctrecon._" not in pickle.dumps(value)


def test_a_geometry_cannot_change():
    vectors = GEOMETRY.vectors.copy()
    geometry = Geometry(32, 48, vectors)
    vectors[:] = 0
    assert geometry == GEOMETRY
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(geometry)).vectors[0] = 0
    with pytest.raises(AttributeError):
        geometry.rows = 1


ANGLES = 20 + ctrecon.even_angles(50, 500)


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"center_column": 10, "center_row": 3, "roll": 4},
        {"detector_yaw": 5, "detector_tilt": -3, "center_column": 30},
        {"detector_shape": "cylinder", "center_column": 20},
        {"feed": 12},
        {"axis_tilt": 30},
    ],
)
def test_angles_and_distances_are_also_found_from_vectors(more):
    made = Geometry.circular(**ORBIT, angles=ANGLES, **more)
    from_vectors = Geometry(32, 48, made.vectors, detector_radius=made.detector_radius)
    for geometry in (made, from_vectors):
        np.testing.assert_allclose(geometry.angles, ANGLES, atol=1e-6)
        assert (geometry.source_to_axis, geometry.source_to_detector) == pytest.approx((150, 300))
        assert "angles 20 to 510 degrees, source to axis 150 mm, to detector 300 mm" in repr(geometry)


def test_angles_follow_the_scans_own_axis():
    about_y = GEOMETRY.vectors.reshape(-1, 4, 3)[..., [1, 2, 0]] + [[9, 0, 4], [9, 0, 4], [0] * 3, [0] * 3]
    moved = Geometry(32, 48, about_y.reshape(-1, 12))
    np.testing.assert_allclose(np.diff(moved.angles), 5)
    assert (moved.source_to_axis, moved.source_to_detector) == pytest.approx((150, 300))
    parallel = Geometry(
        1, 5, Geometry.parallel_2d(columns=5, pixel_width=1, angles=[-30, 0, 100]).vectors, "parallel"
    )
    assert list(parallel.angles) == [-30, 0, 100] and parallel.source_to_axis is None
    assert repr(parallel) == "<Geometry: 2D parallel beam, 3 views, 5 columns; angles -30 to 100 degrees>"


@pytest.mark.parametrize("views", [np.s_[::2], np.s_[::-7], [3, -1, 3], np.arange(50) % 3 == 0, 40, np.int64(-1)])
def test_a_geometry_is_indexed_by_its_views(views):
    helix = Geometry.helical(**ORBIT, angles=ANGLES, feed=12)
    part = pickle.loads(pickle.dumps(helix[views]))
    np.testing.assert_array_equal(part.vectors, np.atleast_2d(helix.vectors[views]))
    np.testing.assert_array_equal(part.angles, np.atleast_1d(ANGLES[views]))
    assert len(part) == len(part.angles) and part.source_to_axis == 150


@pytest.mark.parametrize("views", [72, np.s_[5:5], np.s_[:, 3], [True, False], 1.5])
def test_refused_indices(views):
    with pytest.raises(IndexError):
        GEOMETRY[views]


@pytest.mark.parametrize(
    "angles, warns",
    [
        (np.linspace(0, 2 * np.pi, 72, endpoint=False), True),
        (np.linspace(0, np.pi, 4), True),
        (np.linspace(0, 6.28, 30), True),
        (np.linspace(-4 * np.pi, 4 * np.pi, 100), True),
        (np.radians(np.arange(0, 200, 2)), True),
        (np.linspace(-3, 3, 13), False),
        (np.linspace(-11, 11, 23), False),
        (ctrecon.even_angles(15, 5), False),
        (ctrecon.even_angles(72), False),
        ([0, 1.234], False),
    ],
)
def test_angles_that_look_like_radians_draw_one_warning(caplog, angles, warns):
    geometry = Geometry.circular(**ORBIT, angles=angles)
    assert caplog.text.count("look like radians") == warns
    ctrecon.read_line_integrals(ctrecon.Scan(geometry[:], ctrecon.simulate(geometry)))
    assert caplog.text.count("look like radians") == warns


def test_the_command_warns_of_radians_once():
    def warnings(line):
        done = subprocess.run([os.environ["CTRECON"], *line.split()], capture_output=True, text=True, check=True)
        return done.stderr.count("radians")

    assert warnings("simulate -o wrong.h5 --detector 8 --views 20 --arc 6.283 --no-sync") == 1
    assert warnings("simulate -o narrow.h5 --detector 8 --views 20 --arc 40 --no-sync") == 0
    iterate = "iterate narrow.h5 -o volume.h5 --overwrite --no-sync --iterations 1 --size 4 --voxel-size 1"
    assert warnings(iterate) == 0 and warnings(f"{iterate} --angle-step 0.31416") == 1


def test_a_plot_shows_the_sources_the_detector_and_the_grid():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    fan = Geometry.fan(
        columns=50,
        pixel_width=2,
        angles=[0, 90],
        source_to_axis=60,
        source_to_detector=100,
        detector_shape="cylinder",
    )
    ax = fan.plot(Grid((10, 20), 1, (3, 0)), view=1, ax=figure.add_subplot(121))
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    np.testing.assert_allclose(lines["source"], [[0, -60], [60, 0]], atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(lines["detector in view 1"] - [60, 0], axis=1), 100)
    np.testing.assert_allclose(lines["first pixel"], [[60 - 100 * np.cos(0.5), -100 * np.sin(0.5)]])
    np.testing.assert_allclose(lines["grid"], [[-10, -2], [10, -2]])
    in_3d = GEOMETRY.plot(GRID, ax=figure.add_subplot(122, projection="3d"))
    assert sum(line.get_color() == "C2" for line in in_3d.lines) == 12
    with pytest.raises(InputError, match="needs 3D axes"):
        GEOMETRY.plot(ax=ax)


def test_grids_are_in_array_order():
    tall_pixels = Geometry.circular(**ORBIT, pixel_height=3, center_row=13.5, angles=ctrecon.even_angles(72))
    grid = ctrecon.field_of_view(tall_pixels)
    assert grid.shape == (32, 48, 48)
    assert grid.voxel_size == pytest.approx((1.5, 1, 1)) and grid.center == pytest.approx((3, 0, 0))
    given = {"shape": (2, 3, 4), "voxel_size": (5, 6, 7), "center": (8, 9, 10)}
    assert ctrecon.field_of_view(GEOMETRY, **given) == Grid(**given)
    assert Grid((10, 3, 4), (2, 1, 1)).slices(0, 2) == Grid((2, 3, 4), (2, 1, 1), (-8, 0, 0))


@pytest.mark.parametrize(
    "make, error, words",
    [
        (lambda: Grid((4, 4, 4, 4), 1), InputError, "three whole numbers"),
        (lambda: Grid(4.5, 1), InputError, "whole numbers"),
        (lambda: Grid(4, 0), InputError, "must be positive"),
        (lambda: Grid(4, 1, 5), InputError, "center must be three"),
        (lambda: GRID.slices(-1, 2), InputError, "negative"),
        (lambda: Geometry(2, 2, np.ones((3, 11))), InputError, r"\(views, 12\)"),
        (lambda: Geometry(2, 2, np.ones((3, 12))), InputError, "describes no detector"),
        (lambda: Geometry(2.5, 2, GEOMETRY.vectors), TypeError, "rows must be a whole number"),
        (lambda: Geometry(2, 2, GEOMETRY.vectors, "fan"), InputError, "one of 'cone', 'parallel', not 'fan'"),
        (lambda: Geometry.circular(**ORBIT, angles=[0], sod=1), TypeError, "no option 'sod'.*source_to_axis"),
        (lambda: ctrecon.Projector(GEOMETRY, GRID), TypeError, "order of the arguments"),
    ],
)
def test_refusals(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_numpy_takes_a_geometry_as_one_object():
    both = np.array([GEOMETRY, GEOMETRY[:3]])
    assert both.shape == (2,) and both[1] == GEOMETRY[:3] and isinstance(both[0], ctrecon.Geometry)
