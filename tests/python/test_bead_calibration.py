import json
from pathlib import Path

import ctrecon
import numpy as np
import pytest


def test_the_found_options_give_the_scanners_geometry():
    beads = [{"center": [8, -9, z], "semi_axes": [1, 1, 1], "attenuation": 0.5} for z in range(-12, 13, 6)]
    Path("beads.json").write_text(json.dumps({"ellipsoids": beads}))
    orbit = {
        "source_to_axis": 80,
        "source_to_detector": 210,
        "center_column": 41.6,
        "center_row": 46.2,
        "roll": 0.7,
    }
    pixels = {"pixel_width": 1, "pixel_height": 1}
    geometry = ctrecon.Geometry.circular(rows=96, columns=88, angles=ctrecon.even_angles(20), **orbit, **pixels)
    np.save("frames.npy", ctrecon.simulate(geometry, phantom="beads.json"))

    found = ctrecon.calibrate_beads("frames.npy", 6, arc=360, **pixels)
    assert found.options == pytest.approx(orbit | {"detector_yaw": 0, "reverse_angles": False}, rel=0.002, abs=0.05)
    assert (found.beads, found.views, found.confidence) == (5, 20, "high")
    assert found.residual < 0.05 and 0 < found.errors["source_to_axis"] < 0.2
    opened = ctrecon.open_scan("frames.npy", arc=360, **pixels, **found.options)
    np.testing.assert_allclose(opened.geometry.vectors, geometry.vectors, atol=0.3)
    guess = ctrecon.Geometry.circular(
        rows=96, columns=88, angles=geometry.angles, source_to_axis=50, source_to_detector=300, **pixels
    )
    of_arrays = ctrecon.calibrate_beads(ctrecon.Scan(guess, np.load("frames.npy")), 6)
    assert of_arrays.options == pytest.approx(found.options, abs=1e-3)
    with pytest.raises(ctrecon.InputError, match="spacing"):
        ctrecon.calibrate_beads("frames.npy", -6, arc=360, **pixels)
