"""Tests the options of a scan in memory that is opened again, or that gets its angles as an array."""

import ctrecon
import numpy as np
import pytest
from scene import GEOMETRY, line_integrals


def test_flats_given_later_make_the_frames_counts():
    frames, flats, darks = ctrecon.simulate_counts(GEOMETRY, photons=9000)
    binned = ctrecon.open_scan(ctrecon.Scan(GEOMETRY, frames.astype("f")), bin_columns=2)
    scans = (
        ctrecon.open_scan(binned, flats=flats, darks=darks),
        ctrecon.Scan(GEOMETRY, frames, flats=flats, darks=darks, bin_columns=2),
    )
    later, at_once = map(ctrecon.read_line_integrals, scans)
    assert later == pytest.approx(at_once, abs=1e-5)


@pytest.mark.parametrize(
    "angles, words", [(np.radians(GEOMETRY.angles), "radians"), ([0, 5, 10], "3 angles in .*the array angles")]
)
def test_wrong_angles_in_an_array_are_refused(angles, words):
    with pytest.raises(ctrecon.InputError, match=words):
        ctrecon.Scan(GEOMETRY, line_integrals(), angles=angles)
