"""Tests that --outliers auto finds zingers and hot pixels, and stays clear of noise and of thin gaps."""

import re

import numpy as np
import pytest
from program import load, reconstruct, run, simulate, store

FRAMES = "exchange/data"
ROW, COLUMN = np.mgrid[:32, :48]


def scan_with(photons, density=1.0, gap_slope=None):
    """Simulates scan.h5 and returns its transmission. A gap is one pixel wide, and 0.4 deep at most."""
    simulate()
    p = density * load(FRAMES).astype(float)
    if gap_slope is not None:
        p -= 0.4 * (p > 0.4) * np.clip(1 - abs(COLUMN - 22.2 - gap_slope * (ROW - 16)), 0, 1)
    return np.random.default_rng(3).poisson(photons * np.exp(-p)).clip(0.5) / photons


def with_zingers(transmission):
    return transmission + 2.5 * (np.random.default_rng(4).random(transmission.shape) < 0.003)


def volume_of(transmission, *flags):
    store(FRAMES, -np.log(transmission).astype("f4"))
    return reconstruct("--precision=exact", *flags)


def depth_found(transmission):
    store(FRAMES, -np.log(transmission).astype("f4"))
    errors = run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", "--outliers=auto")[1]
    found = re.search(r"using --outliers[ =]([\d.]+)", errors)
    assert found or "no outliers stand out" in errors
    return float(found[1]) if found else None


@pytest.mark.parametrize("defect", [with_zingers, lambda t: t * np.where((ROW == 14) & (COLUMN == 19), 2, 1)])
def test_zingers_and_hot_pixels_go_and_the_printed_depth_does_the_same(defect):
    t = scan_with(2e4)
    clean, spoiled, cured = volume_of(t), volume_of(defect(t)), volume_of(defect(t), "--outliers=auto")
    assert np.linalg.norm(cured - clean) < 0.06 * np.linalg.norm(spoiled - clean)
    np.testing.assert_array_equal(volume_of(defect(t), f"--outliers={depth_found(defect(t))}"), cured)


@pytest.mark.parametrize(
    ("photons", "density", "gap_slope"),
    [(1e6, 1, None), (300, 1, None), (2e4, 7, None), (2e4, 1, 0), (2e4, 1, 0.3)],
)
def test_noise_and_gaps_are_no_outliers_even_among_zingers(photons, density, gap_slope):
    t = scan_with(photons, density, gap_slope)
    assert depth_found(t) is None
    depth = depth_found(with_zingers(t))
    assert depth is not None
    np.testing.assert_array_equal(volume_of(t, f"--outliers={depth}"), volume_of(t))
