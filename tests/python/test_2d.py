"""Geometries, grids and arrays in 2D."""

import pickle

import ctrecon
import numpy as np
import pytest
from ctrecon import Geometry, Grid, InputError
from scene import GEOMETRY, GRID, difference, noise

FAN = {"columns": 96, "pixel_width": 1.5, "source_to_axis": 100, "source_to_detector": 150, "center_column": 45.3}
FAN |= {"angles": ctrecon.even_angles(120)}
GEOMETRIES = {
    "flat": Geometry.fan(**FAN),
    "curved": Geometry.fan(**FAN, detector_shape="cylinder"),
    "virtual": Geometry.fan(**FAN | {"source_to_detector": 100, "pixel_width": 1}),
    "parallel": Geometry.parallel_2d(columns=96, pixel_width=1, angles=ctrecon.even_angles(120, 180)),
}
FLAT = GEOMETRIES["flat"]
IMAGE = Grid((48, 60), 1, (-2, 1))
ELLIPSE = {"center": [3, -2, 0], "semi_axes": [25, 18, 1], "attenuation": 0.02}


def sinogram(geometry):
    return ctrecon.simulate(geometry, phantom=[ELLIPSE])


def radius_in_the_ellipse(grid):
    axes = zip(grid.shape, grid.voxel_size, grid.center, strict=True)
    y, x = np.meshgrid(*((np.arange(n) - (n - 1) / 2) * step + center for n, step, center in axes), indexing="ij")
    return np.hypot((x - 3) / 25, (y + 2) / 18)


def test_the_documented_vectors():
    fan = Geometry.fan(**FAN | {"angles": [0, 90], "center_column": 45.5})
    assert (fan.ndim, fan.shape, fan.rows) == (2, (2, 96), 1)
    np.testing.assert_allclose(fan.vectors, [[0, -100, 3, 50, 1.5, 0], [100, 0, -50, 3, 0, 1.5]], atol=1e-12)
    assert Geometry(1, 96, fan.vectors) == fan
    parallel = Geometry.parallel_2d(columns=5, pixel_width=2, angles=[90])
    np.testing.assert_allclose(parallel.vectors, [[-1, 0, 0, 0, 0, 2]], atol=1e-12)


def test_one_row_and_one_slice_stay_3d():
    one_row = Geometry.circular(**FAN, rows=1)
    assert (one_row.ndim, one_row.shape) == (3, (120, 1, 96)) and one_row != FLAT
    assert ctrecon.field_of_view(one_row).shape == (1, 90, 90) and Grid(4, 1).ndim == 3


def test_a_grid_of_two_numbers():
    grid = Grid((4, 6), (1, 2), (3, 4), 90)
    assert (grid.ndim, grid.shape, grid.voxel_size, grid.center, grid.rotation) == (2, (4, 6), (1, 2), (3, 4), 90)
    np.testing.assert_allclose(grid.axes, [[0, -1], [1, 0]], atol=1e-12)
    assert ctrecon.field_of_view(FLAT, shape=(4, 6), voxel_size=(1, 2), center=(3, 4), rotation=90) == grid
    assert ctrecon.field_of_view(FLAT).shape == (90, 90) and ctrecon.field_of_view(FLAT, shape=7).shape == (7, 7)
    for value in (grid, GEOMETRIES["curved"]):
        assert pickle.loads(pickle.dumps(value)) == value


@pytest.mark.parametrize("name", GEOMETRIES)
@pytest.mark.parametrize("voxel_size", [0.25, 2])
def test_projectors_and_fdk_give_the_2d_values(name, voxel_size):
    geometry, grid = GEOMETRIES[name], Grid(int(64 / voxel_size), (voxel_size, voxel_size))
    radius, exact = radius_in_the_ellipse(grid), sinogram(geometry)
    image = 0.02 * (radius < 1)
    area_ratio = image.sum() * voxel_size**2 / (0.02 * np.pi * 25 * 18)
    for model in ("interpolated", "siddon", "footprint"):
        projected = ctrecon.Projector(grid._in_3d(), geometry._in_3d(), model=model).forward(image[None])[:, 0]
        assert projected.sum() / exact.sum() == pytest.approx(area_ratio, abs=0.002)
        assert difference(projected, exact) < 0.01 + 0.02 * voxel_size
    assert ctrecon.fdk(ctrecon.Scan(geometry, exact), grid)[radius < 0.7].mean() == pytest.approx(0.02, rel=0.001)


def test_scans_and_files():
    scan = ctrecon.Scan(FLAT, sinogram(FLAT))
    np.testing.assert_array_equal(ctrecon.read_line_integrals(scan), sinogram(FLAT))
    box = ctrecon.grid_around_object(scan)
    assert box.center == pytest.approx((-2, 3), abs=1) and box.shape == pytest.approx((40, 54), abs=3)
    image = ctrecon.fdk(scan, IMAGE)
    ctrecon.write_volume(IMAGE, image, "image.h5", sync=False)
    ctrecon.fdk_to_file(scan, IMAGE, "fdk.h5", sync=False)
    for name in ("image.h5", "fdk.h5"):
        grid, stored = ctrecon.read_volume(name)
        assert grid == Grid((1, 48, 60), 1, (0, -2, 1)) and difference(stored[0], image) < 1e-6
    assert ctrecon.read_volume("image.h5", ndim=2)[0] == IMAGE
    assert difference(ctrecon.project("image.h5", FLAT), sinogram(FLAT)) < 0.03


def test_the_truth_is_the_section_at_z_0():
    truth = ctrecon.voxelize([ELLIPSE], IMAGE)
    assert truth.shape == IMAGE.shape and truth.sum() == pytest.approx(0.02 * np.pi * 25 * 18, rel=1e-4)


@pytest.mark.parametrize("name, method", [("flat", "pwls"), ("curved", "cgls"), ("parallel", "cgls")])
def test_iterate_finds_a_part_of_the_image(name, method):
    part = Grid((20, 24), 1, (-2, 18))
    image, _ = ctrecon.iterate(ctrecon.Scan(GEOMETRIES[name], sinogram(GEOMETRIES[name])), part, method=method)
    assert image[radius_in_the_ellipse(part) < 0.8].mean() == pytest.approx(0.02, rel=0.01)


def test_counts_and_calibration():
    frames, flats, darks = ctrecon.simulate_counts(FLAT, photons=30000)
    assert (frames.shape, flats.shape, darks.shape) == ((120, 96), (16, 96), (1, 96))
    scan = ctrecon.Scan(Geometry.fan(**FAN | {"center_column": None}), frames, flats=flats, darks=darks[0])
    found = ctrecon.calibrate(scan)
    assert found.center_column == pytest.approx(45.3, abs=0.15) and found.roll == 0
    for options in (found.options, {"auto": True}):
        np.testing.assert_allclose(ctrecon.open_scan(scan, **options).geometry.vectors, FLAT.vectors, atol=0.25)
    binned = ctrecon.open_scan(scan, crop=np.s_[2:], bin_columns=2, rings=1)
    assert ctrecon.read_line_integrals(binned).shape == binned.geometry.shape == (120, 47)
    assert ctrecon.sweep(scan, IMAGE, "center_column", [44, 45, 46]).shape == (3, *IMAGE.shape)


def test_the_central_row_of_a_file_opens_in_2d():
    ctrecon.simulate_to_file(Geometry.circular(**FAN, rows=3), "scan.h5", phantom=[ELLIPSE], sync=False)
    scan = ctrecon.open_scan("scan.h5", ndim=2, crop=np.s_[1:2, :])
    np.testing.assert_allclose(scan.geometry.vectors, FLAT.vectors, atol=1e-9)
    np.testing.assert_allclose(ctrecon.read_line_integrals(scan), sinogram(FLAT), atol=1e-6)
    for rows in (np.s_[:], np.s_[2:]):
        with pytest.raises(InputError, match="one detector row in the plane"):
            ctrecon.open_scan("scan.h5", ndim=2, crop=(rows, np.s_[:]))


def test_voxels_that_are_too_fine_for_the_footprint_draw_a_warning(caplog):
    scan = ctrecon.Scan(FLAT, sinogram(FLAT))
    ctrecon.fdk(scan, Grid((4, 4), 0.02))
    assert "finer" not in caplog.text
    ctrecon.fdk(scan, Grid((4, 4), 0.005))
    assert "warning: the voxels are over 128 times finer" in caplog.text


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: ctrecon.fdk(ctrecon.Scan(FLAT, noise(FLAT.shape)), GRID), "geometry is 2D, but the grid is 3D"),
        (lambda: ctrecon.fdk(ctrecon.Scan(GEOMETRY, noise(GEOMETRY.shape)), IMAGE), "is 3D, but the grid is 2D"),
        (lambda: ctrecon.Scan(FLAT, noise((120, 1, 96))), r"the 2D geometry has \(120, 96\)"),
        (lambda: ctrecon.write_volume(IMAGE, noise((60, 48)), "image.h5"), r"the 2D grid has \(48, 60\)"),
        (lambda: ctrecon.field_of_view(FLAT, shape=(1, 4, 4)), "two whole numbers"),
        (lambda: Grid((4, 4), 1, (0, 0, 0)), "center must be two"),
        (lambda: Grid((4, 4), 1, rotation=(0, 1)), "one angle"),
        (lambda: ctrecon.Scan(FLAT, noise(FLAT.shape), roll=1), "a 2D scan takes no roll"),
        (lambda: IMAGE.slices(0, 1), "no slices"),
        (lambda: Geometry(2, 96, FLAT.vectors), "1 row and not 2"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(InputError, match=words):
        call()


# ASTRA's image has 34 rows and 41 columns of 1 mm. Its pixel (row 5, column 30) lies at x = 12 and y = 8.5.
ASTRA_IMAGE = {"GridRowCount": 34, "GridColCount": 41}
ASTRA_IMAGE["option"] = {"WindowMinX": -18.5, "WindowMaxX": 22.5, "WindowMinY": -20, "WindowMaxY": 14}
ASTRA_RADIANS = np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.2


@pytest.mark.parametrize("kind", ["parallel", "fanflat"])
def test_astras_2d_rows_run_against_y(kind):
    proj_geom = {"type": kind, "DetectorWidth": 0.25, "DetectorCount": 301, "ProjectionAngles": ASTRA_RADIANS}
    proj_geom |= {"DistanceOriginSource": 150, "DistanceOriginDetector": 170}
    grid, geometry = ctrecon.from_astra(ASTRA_IMAGE, proj_geom)
    image = np.zeros(grid.shape)
    image[5, 30] = 1
    shadow = ctrecon.Projector(grid._in_3d(), geometry._in_3d()).forward(image[None])[:, 0]
    sin, cos = np.sin(ASTRA_RADIANS), np.cos(ASTRA_RADIANS)
    expected = (12 * cos + 8.5 * sin) * (1 if kind == "parallel" else 320 / (150 - 12 * sin + 8.5 * cos))
    np.testing.assert_allclose(shadow @ (np.arange(301) - 150) * 0.25 / shadow.sum(axis=1), expected, atol=0.03)
    with pytest.raises(InputError, match="geometry is 2D, but the grid is 3D"):
        ctrecon.from_astra(ASTRA_IMAGE | {"GridSliceCount": 1}, proj_geom)


@pytest.mark.parametrize("kind", ["parallel", "parallel_vec", "fanflat", "fanflat_vec"])
def test_astras_own_2d_projector_agrees(kind):
    astra = pytest.importorskip("astra")
    is_fan = "fan" in kind
    arguments = (2, 70, ASTRA_RADIANS, 150, 170) if is_fan else (1, 70, ASTRA_RADIANS)
    proj_geom = astra.create_proj_geom(kind.removesuffix("_vec"), *arguments)
    if kind.endswith("_vec"):
        proj_geom = astra.geom_postalignment(astra.geom_2vec(proj_geom), 2.3)
    grid, geometry = ctrecon.from_astra(ASTRA_IMAGE, proj_geom)
    projector = astra.create_projector("line_fanflat" if is_fan else "line", proj_geom, ASTRA_IMAGE)
    theirs = astra.create_sino(noise(grid.shape), projector)[1]
    ours = ctrecon.Projector(grid._in_3d(), geometry._in_3d(), model="siddon").forward(noise(grid.shape)[None])
    assert difference(ours[:, 0], theirs) < 1e-4


def test_the_unmatched_backprojection_of_a_2d_scan_has_the_scale_of_the_adjoint():
    fan = ctrecon.Geometry.fan(
        columns=24, pixel_width=2, angles=np.arange(20) * 18, source_to_axis=90, source_to_detector=180
    )
    scan, grid = ctrecon.Scan(fan, ctrecon.simulate(fan)), ctrecon.Grid((12, 14), 1)
    expected = ctrecon.backproject(scan, grid)
    ctrecon.backproject_to_file(scan, grid, "back.h5", unmatched=True)
    for image in (ctrecon.backproject(scan, grid, unmatched=True), ctrecon.read_volume("back.h5", ndim=2)[1]):
        assert image == pytest.approx(expected, rel=0.05)


def test_any_level_row_of_a_parallel_beam_is_a_2d_scan():
    orbit = {"rows": 6, "columns": 40, "pixel_width": 1, "angles": np.arange(20) * 9, "beam": "parallel"}
    geometry = ctrecon.Geometry.circular(**orbit)
    scan = ctrecon.Scan(geometry, line_integrals := ctrecon.simulate(geometry))
    row = ctrecon.open_scan(scan, crop=np.s_[5:6, :])
    narrow = ctrecon.open_scan(scan, crop=np.s_[5:6, 2:38], ndim=2)
    assert ctrecon.read_line_integrals(narrow) == pytest.approx(line_integrals[:, 5, 2:38])
    with pytest.raises(ctrecon.InputError, match="give roll=0"):
        ctrecon.open_scan(row, crop=np.s_[5:6, :], roll=3, ndim=2)
