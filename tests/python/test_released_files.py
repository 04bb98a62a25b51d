"""Tests files that earlier releases wrote. The expected values follow from the commands in the folder's README."""

import json
from pathlib import Path

import ctrecon
import numpy as np
import pytest
from ctrecon import Geometry, even_angles
from scene import error_of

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
