"""Tests that ring removal takes out each kind of stripe, and leaves the object as it is."""

import json
from pathlib import Path

import numpy as np
import pytest
from program import load, reconstruct, run, store

FRAMES = "exchange/data"
COLUMNS = 240
COLUMN = np.arange(COLUMNS)
AXIS = 121.3


def rod(x, y, radius, attenuation, other_radius=None):
    return {"center": [x, y, 0], "semi_axes": [radius, other_radius or radius, 999], "attenuation": attenuation}


def tube(radius, wall, attenuation, x=0.0):
    return [rod(x, 0, radius, attenuation), rod(x, 0, radius - wall, -attenuation)]


# The lengths are in mm, and a pixel is 1 mm wide at the axis.
BONE = [rod(-4, 6, 100, 0.008, 72), rod(62, -10, 17, 0.004), rod(-20, 5, 9, -0.008)]
CLEAN = {
    "bone": BONE,
    "tubes": [*tube(105, 7, 0.02), *tube(60, 1, 0.05), rod(10, 0, 30, 0.01, 18)],
    "wobbling_tube": tube(80, 3.5, 0.04, x=0.4),
    "pin_beside_the_axis": [rod(0.5, 2.5, 2, 0.1), rod(0, 9, 70, 0.004)],
    "plate": [rod(0, 12, 95, 0.02, 2)],
    "layers": [shape for radius in range(12, 100, 4) for shape in tube(radius, 1.5, 0.015)],
}
ORBITS = {
    "full": (),
    "short": ("--arc=235", "--start-angle=40"),
    "parallel": ("--beam=parallel", "--pixel-size=1", "--arc=180"),
    "half_fan": ("--center-column=70.6",),
    "few_views": ("--views=30",),
}


def scan_of(shapes, orbit="full", photons=5e4):
    """Simulates scan.h5, and returns its line integrals with noise. Without shapes it shows the default head."""
    Path("phantom.json").write_text(json.dumps({"ellipsoids": shapes}))
    flags = {"--detector": f"{COLUMNS},2", "--views": 240, "--center-column": AXIS}
    flags |= ({"--phantom": "phantom.json"} if shapes else {}) | dict(flag.split("=") for flag in ORBITS[orbit])
    run(
        "simulate", "-o", "scan.h5", "--overwrite", "--no-sync", *(f"{key}={value}" for key, value in flags.items())
    )
    p = load(FRAMES)
    return -np.log(np.random.default_rng(5).poisson(photons * np.exp(-p)) / photons) if photons else p


def slice_of(p, *flags):
    store(FRAMES, p.astype("f4"))
    return reconstruct("--size=220,220,1", "--precision=exact", *flags)


def band(first, width):
    return (COLUMN >= first) & (COLUMN < first + width)


def share_left(p, stripes, flag):
    """Returns the share of the rings that the flag leaves."""
    clean, ringed, cured = slice_of(p), slice_of(p + stripes), slice_of(p + stripes, flag)
    return np.linalg.norm(cured - clean) / np.linalg.norm(ringed - clean)


def overdriven_pixel(p):
    """One pixel has too high a gain and too low a dark, so that it is far from linear and clips in the shadow."""
    return (-np.log(np.maximum(2 * np.exp(-p) - 0.5, 0.03)) - p) * band(150, 1)


# Each entry makes the stripes from the line integrals, and gives the share of their rings that may remain.
STRIPES = {
    "every_pixel": (lambda p: np.random.default_rng(6).normal(0, 0.015, p.shape[1:]), 0.25),
    "few_pixels": (lambda p: 0.05 * band(70, 1) - 0.03 * band(101, 2) + 0.08 * band(143, 1), 0.08),
    "mirrored_pixels": (lambda p: 0.06 * (band(90, 1) | band(153, 1)), 0.08),
    "wide": (lambda p: 0.03 * band(66, 17) - 0.06 * band(136, 5), 0.08),
    "gain": (lambda p: p * (0.1 * band(85, 9) - 0.15 * band(148, 1)), 0.1),
    "intensity": (lambda p: (p - p.mean(0)) * (0.25 * band(75, 1) - 0.2 * band(131, 3)), 0.1),
    "soft": (lambda p: 0.05 * np.exp(-(((COLUMN - 88) / 3) ** 2)), 0.35),
    "overdriven": (overdriven_pixel, 0.1),
}


@pytest.mark.parametrize("kind", STRIPES)
def test_auto_removes_each_kind_of_stripe(kind):
    stripes, allowed = STRIPES[kind]
    p = scan_of(BONE)
    assert share_left(p, stripes(p), "--rings=auto") < allowed


@pytest.mark.parametrize("orbit", ["short", "parallel", "half_fan"])
def test_auto_removes_stripes_on_other_orbits(orbit):
    p = scan_of(BONE, orbit)
    stripes = 0.05 * band(95, 8) + 0.25 * (p - p.mean(0)) * band(112, 1) - 0.04 * band(57, 1)
    assert share_left(p, stripes, "--rings=auto") < 0.12


@pytest.mark.parametrize("orbit", ["short", "parallel"])
def test_auto_finds_the_gains_of_pixels_that_edges_of_the_object_pass(orbit):
    p = scan_of(BONE, orbit)
    stripes = 0.25 * (p - p.mean(0)) * np.isin(COLUMN, [56, 65, 75, 193, 199])
    assert share_left(p, stripes, "--rings=auto") < 0.12


def test_auto_replaces_a_pixel_that_is_wrong_only_in_deep_shadow():
    p = scan_of([rod(0, 0, 100, 0.002), rod(55, 0, 16, 0.08)])
    too_much_dark = (-np.log(np.exp(-p) - 0.012) - p) * band(178, 1)
    assert share_left(p, too_much_dark, "--rings=auto") < 0.3


def test_auto_removes_wide_stripes_of_which_two_edges_mirror_each_other():
    p = scan_of(BONE, photons=4e3)
    assert share_left(p, 0.04 * band(80, 7) + 0.05 * band(157, 12), "--rings=auto") < 0.2


@pytest.mark.parametrize(
    ("name", "orbit", "photons"),
    [
        *((name, "full", 0) for name in CLEAN),
        ("bone", "few_views", 2e3),
        ("tubes", "half_fan", 5e4),
        ("wobbling_tube", "short", 5e4),
        ("pin_beside_the_axis", "parallel", 0),
        ("pin_beside_the_axis", "short", 5e4),
        ("plate", "few_views", 2e3),
        ("layers", "short", 5e4),
    ],
)
def test_auto_finds_nothing_in_a_clean_scan(name, orbit, photons):
    store(FRAMES, scan_of(CLEAN[name], orbit, photons).astype("f4"))
    errors = run("fdk", "scan.h5", "-o", "volume.h5", "--no-sync", "--size=8,8,1", "--rings=auto")[1]
    assert "no stripes stand out" in errors


def test_auto_removes_faint_errors_of_all_pixels_from_a_short_scan():
    p = scan_of(BONE, "short")
    assert share_left(p, np.random.default_rng(8).normal(0, 0.008, p.shape[1:]), "--rings=auto") < 0.2


def test_auto_keeps_walls_while_it_removes_stripes():
    p = scan_of(CLEAN["tubes"])
    assert share_left(p, np.random.default_rng(7).normal(0, 0.01, p.shape[1:]), "--rings=auto") < 0.4


@pytest.mark.parametrize("name", ["head", "tubes", "wobbling_tube"])
def test_no_width_draws_rings_into_a_clean_scan(name):
    p = scan_of(CLEAN.get(name), photons=0)
    plain = slice_of(p)
    for width in (2, 6, 64):
        assert np.linalg.norm(slice_of(p, f"--rings={width}") - plain) < 0.003 * np.linalg.norm(plain), width


def test_a_width_removes_rings_up_to_that_width_and_no_wider():
    p = scan_of(BONE)
    assert share_left(p, 0.04 * band(80, 6) - 0.05 * band(140, 1), "--rings=6") < 0.15
    assert share_left(p, 0.04 * band(70, 24), "--rings=24") < 0.15
    assert share_left(p, 0.04 * band(70, 24), "--rings=6") > 0.8
