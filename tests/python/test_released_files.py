"""Tests files that earlier releases wrote. The expected values follow from the commands in the folders' READMEs."""

import json
import pickle
import re
from pathlib import Path

import ctrecon
import numpy as np
import pytest
from ctrecon import Geometry, Grid, even_angles
from scene import difference, error_of, noise

FOLDER = Path(__file__).parents[1] / "released_files" / "format_1"
DISTANCES = {"source_to_axis": 100, "source_to_detector": 200}
PLACEMENT = {"pixel_width": 2, "pixel_height": 2.2, "center_column": 11.8, "center_row": 6.1, "roll": 0.5}
SCANS = {
    "counts.h5": Geometry.circular(**DISTANCES, **PLACEMENT, rows=14, columns=24, angles=even_angles(30, start=10)),
    "helix.h5": Geometry.helical(
        **DISTANCES, rows=6, columns=16, pixel_width=3, angles=even_angles(12, 720), feed=4
    ),
}


@pytest.mark.parametrize("name", SCANS)
def test_a_scan_of_format_1(name):
    scan = ctrecon.open_scan(FOLDER / name)
    np.testing.assert_allclose(scan.geometry.vectors, SCANS[name].vectors, atol=1e-9)
    exact = ctrecon.simulate(SCANS[name], phantom=FOLDER / "phantom.json")
    assert exact.max() > 0.3
    np.testing.assert_allclose(ctrecon.read_line_integrals(scan), exact, atol=3e-5)  # counts are rounded


@pytest.mark.parametrize("name", ["volume.h5", "volume-uint16.h5"])
def test_a_volume_of_format_1(name):
    grid, values = ctrecon.read_volume(FOLDER / name)
    assert grid.shape == (10, 18, 20)
    assert grid.voxel_size == pytest.approx((1.2, 1.1, 1)) and grid.center == pytest.approx((0.2, -0.3, 0.5))
    assert error_of(values, grid, json.loads((FOLDER / "phantom.json").read_text())["ellipsoids"]) < 0.1
    np.testing.assert_allclose(values, ctrecon.read_volume(FOLDER / "volume.h5")[1], atol=1e-6)
    assert "ram-lak" in ctrecon.describe_file(FOLDER / name)


def examples_of_the_first_release():
    return re.findall(r"```python\n(.*?)```", (FOLDER / "programs/manual.md").read_text(), re.DOTALL)


def test_the_examples_of_the_first_release():
    names = {}
    exec("".join(code for code in examples_of_the_first_release() if "import torch" not in code), names)
    assert difference(names["projections"], names["line_integrals"]) < 0.1
    assert difference(names["stored"][20:28], names["volume"][20:28]) < 0.5 and Path("middle.tif").exists()
    assert names["residuals"][-1] < names["residuals"][0] < 0.1


PICKLED_ORBIT = {**DISTANCES, "rows": 6, "columns": 10, "pixel_width": 3, "angles": even_angles(8)}
PICKLED_GRID = ((4, 5, 6), (1.5, 2, 2.5), (0.25, -0.5, 1))


def test_pytorch_as_in_the_first_release():
    torch = pytest.importorskip("torch")
    names = {}
    examples = examples_of_the_first_release()
    exec(examples[0] + examples[-1], names)
    A, x, b = names["A"], names["x"], names["b"]
    assert x.grad.allclose(2 * A.adjoint(A(x) - b), rtol=1e-4)

    module = pickle.loads((FOLDER / "pickles/torch_projector.pickle").read_bytes())
    grid, geometry = Grid(*PICKLED_GRID), Geometry.circular(**PICKLED_ORBIT)
    volume = noise(grid.shape)
    expected = ctrecon.Projector(grid, geometry, model="siddon").forward(volume)
    assert difference(module(torch.from_numpy(volume)).numpy(), expected) < 1e-5


def assert_same_objects(stored, geometry, grid, fdk_options, model):
    np.testing.assert_allclose(stored["geometry"].vectors, geometry.vectors, atol=1e-9)
    assert (stored["geometry"].shape, stored["geometry"].beam) == (geometry.shape, geometry.beam)
    assert stored["geometry"].detector_radius == geometry.detector_radius
    assert stored["grid"] == grid and hash(stored["grid"]) == hash(grid)
    volume, projections = noise(grid.shape), noise(geometry.shape)
    assert difference(stored["fdk"](projections), ctrecon.Fdk(geometry, grid, **fdk_options)(projections)) < 1e-5
    expected = ctrecon.Projector(grid, geometry, model=model).forward(volume)
    assert difference(stored["projector"].forward(volume), expected) < 1e-5


def test_pickles_of_the_first_release():
    stored = pickle.loads((FOLDER / "pickles/objects.pickle").read_bytes())
    geometry, options = Geometry.circular(**PICKLED_ORBIT), {"filter": "hann", "mask": "none"}
    assert_same_objects(stored, geometry, Grid(*PICKLED_GRID), options, "siddon")
    assert type(stored["error"]) is ctrecon.InputError and str(stored["error"]) == "a message"


SECOND = FOLDER.parent / "second_release"
SECOND_JOBS = json.loads((SECOND / "cases.json").read_text())["outputs"]
SECOND_GRID = ((3, 7, 8), (1.8, 1.9, 2), (0.2, -0.3, 0.5))
SECOND_ORBIT = {**DISTANCES, "rows": 12, "columns": 22, "pixel_width": 2}
SIX_VIEWS = even_angles(6)
CYLINDER = Geometry.circular(**SECOND_ORBIT, angles=SIX_VIEWS, detector_shape="cylinder")
TURNED = Geometry.circular(**SECOND_ORBIT, angles=SIX_VIEWS, roll=1, detector_yaw=3, detector_tilt=-2)
HELIX = Geometry.circular(**SECOND_ORBIT, angles=even_angles(12, 720), feed=4)


def shifted(shifts, **orbit):
    """Returns the geometry of six views, each of which has its own center."""
    views = [
        Geometry.circular(
            **SECOND_ORBIT, **orbit, angles=[angle], center_column=10.5 + column, center_row=5.5 + row
        )
        for angle, (column, row) in zip(SIX_VIEWS, shifts, strict=True)
    ]
    return Geometry(12, 22, np.vstack([view.vectors for view in views]), detector_radius=views[0].detector_radius)


def some_views(geometry, views):
    return Geometry(geometry.rows, geometry.columns, geometry.vectors[views])


SHIFTS = np.loadtxt(SECOND / "inputs/shifts.txt")
CIRCLE = Geometry.circular(**SECOND_ORBIT, angles=SIX_VIEWS)
LAMINOGRAPHY = Geometry.circular(**SECOND_ORBIT, angles=SIX_VIEWS, axis_tilt=30)
SHIFTED_CYLINDER = shifted(SHIFTS[:6], detector_shape="cylinder")
# Each scan has the geometry that it states, and the geometry with which its frames were simulated.
SECOND_SCANS = {
    "inputs/cylinder.h5": (CYLINDER, CYLINDER),
    "inputs/helix.h5": (HELIX, HELIX),
    "inputs/laminography.h5": (LAMINOGRAPHY, LAMINOGRAPHY),
    "inputs/turned.h5": (TURNED, TURNED),
    "outputs/helix-part.h5": (some_views(HELIX, np.s_[:4]),) * 2,
    "outputs/shifted.h5": (shifted(SHIFTS[::4]), CIRCLE),
    "outputs/cylinder-shifted.h5": (SHIFTED_CYLINDER, CYLINDER),
    "outputs/frames.tif": (SHIFTED_CYLINDER, CYLINDER),
    "outputs/frames": (some_views(TURNED, np.s_[::2]),) * 2,
}


@pytest.mark.parametrize("name", SECOND_SCANS)
def test_a_scan_of_the_second_release(name):
    scan, (stated, simulated) = ctrecon.open_scan(SECOND / name), SECOND_SCANS[name]
    np.testing.assert_allclose(scan.geometry.vectors, stated.vectors, atol=1e-9)
    assert scan.geometry.detector_radius == stated.detector_radius
    exact = ctrecon.simulate(simulated, phantom=FOLDER / "phantom.json")
    assert exact.max() > 0.3
    np.testing.assert_allclose(ctrecon.read_line_integrals(scan), exact, atol=3e-5)  # counts are rounded


def open_second(name, grid):
    volume = ctrecon.VolumeFile(SECOND / "outputs" / name)
    assert volume.grid.shape == grid.shape
    for field in ("voxel_size", "center", "rotation"):
        assert getattr(volume.grid, field) == pytest.approx(getattr(grid, field), abs=1e-9)
    return volume


@pytest.mark.parametrize("name", [name for name in SECOND_JOBS if name.startswith(("float32", "uint", "percent"))])
def test_a_volume_of_the_second_release(name):
    grid = Grid(*SECOND_GRID)
    volume, expected = open_second(name, grid), open_second("float32.h5", grid).read()
    assert volume.units == "1/mm" and volume.warnings == []
    assert error_of(expected, grid, json.loads((FOLDER / "phantom.json").read_text())["ellipsoids"]) < 0.15
    if name.startswith("percent"):
        expected = expected.clip(*np.percentile(expected, [1, 99]))
    half_a_level = 0 if name.startswith("float32") else 0.07 / (255 if name.startswith("uint8") else 65535) / 2
    np.testing.assert_allclose(volume.read(), expected, rtol=0, atol=1.01 * half_a_level)


@pytest.mark.parametrize("name", [name for name in SECOND_JOBS if name.startswith("rotated")])
def test_a_rotated_volume_in_hounsfield_units_with_a_warning(name):
    grid = Grid(*SECOND_GRID, rotation=(30, -20, 10))
    volume = open_second(name, grid)
    assert volume.units == "HU" and len(volume.warnings) == 1 and "directions unmeasured" in volume.warnings[0]
    scan = ctrecon.open_scan(SECOND / "inputs/counts.h5", views=np.s_[:11])
    attenuation = ctrecon.fdk(scan, grid, limited_angle=True, devices="cpu")
    np.testing.assert_allclose(volume.read(), 1000 * (attenuation / 0.02 - 1), rtol=0, atol=10)
    np.testing.assert_allclose(volume.read(), open_second("rotated.h5", grid).read(), rtol=0, atol=0.03)


@pytest.mark.parametrize("name", ["pyramid.ome.zarr", "pyramid-v5.ome.zarr"])
def test_an_ome_zarr_volume_of_several_chunks_and_levels(name):
    grid = Grid((2, 2, 260), 0.05)
    expected = ctrecon.fdk(ctrecon.open_scan(SECOND / "inputs/counts.h5"), grid, devices="cpu")
    assert difference(open_second(name, grid).read(), expected) < 0.01


def test_pickles_of_the_second_release():
    stored = pickle.loads((SECOND / "objects.pickle").read_bytes())
    geometry = Geometry.circular(**PICKLED_ORBIT, detector_shape="cylinder")
    options = {"mask": "cylinder", "hounsfield": 0.02, "limited_angle": True, "filter_gains": [1, 0.5, 0]}
    assert_same_objects(stored, geometry, Grid(*PICKLED_GRID, rotation=(30, 0, 0)), options, "footprint")
    assert stored["beads"] == ctrecon.BeadCalibration({"roll": 0.5}, {"roll": 0.01}, 0.05, 8, 360, "high")
