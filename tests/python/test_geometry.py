import copy
import pickle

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
