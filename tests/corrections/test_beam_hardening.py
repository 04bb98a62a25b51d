"""Tests `--beam-hardening auto` on analytic scans of upright prisms, with a tube's spectrum."""

import json
import re

import h5py
import numpy as np
import pytest
from program import load, run, simulate

# A filtered tube at 90 kV, and the attenuation of three materials in 1/mm.
KEV = np.linspace(22, 86, 9)
SPECTRUM = (90 - KEV) * np.exp(-((28 / KEV) ** 3))
SPECTRUM /= SPECTRUM.sum()
ALUMINIUM, PLASTIC, STEEL = (
    0.04 + 0.26 * (30 / KEV) ** 3,
    0.02 + 0.008 * (30 / KEV) ** 3,
    0.12 + 6 * (30 / KEV) ** 3,
)
ONE_ENERGY = np.full(KEV.shape, 0.06)

SOD, SDD, PIXEL = 120, 300, 0.75
SIDE, VOXEL = 128, 0.3
Y, X = (np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2) * VOXEL
ORBITS = {
    "circle": {"center": 66.2},
    "half fan": {"columns": 88, "center": 15.5, "angles": np.arange(200) * 1.8},
    "short scan": {"angles": 30 - np.arange(140) * 1.5},
    "parallel": {"beam": "parallel", "angles": np.arange(120) * 1.5},
    "binned": {"columns": 530, "pixel": 0.19, "rows": 7, "angles": np.arange(120) * 3.0},
}


def disc(x, y, radius, density=1):
    def chords(start, direction):
        distance = (x - start[0]) * direction[1] - (y - start[1]) * direction[0]
        return 2 * density * np.sqrt(np.maximum(radius**2 - distance**2, 0))

    return chords


def bar(x, y, half_x, half_y, density=1):
    def chords(start, direction):
        faces = [
            np.array([middle - half - at, middle + half - at]) / (step + 1e-12)
            for middle, half, at, step in zip((x, y), (half_x, half_y), start, direction, strict=True)
        ]
        enter, leave = np.maximum(*(f.min(0) for f in faces)), np.minimum(*(f.max(0) for f in faces))
        return density * np.maximum(leave - enter, 0)

    return chords


BLOCK = [bar(1, -1, 12, 9), disc(7, 2, 2.5, -1)]
IN_BLOCK = (abs(X - 1) < 11) & (abs(Y + 1) < 8) & (np.hypot(X - 7, Y - 2) > 3.5)
PINS = [disc(-5, 0, 1), disc(4, -6, 1.2)]


def write_scan(*parts, columns=136, rows=1, pixel=PIXEL, center=None, angles=None, beam="cone", photons=2e5, add=0):
    """Each part is a list of shapes and their material. Every row of the detector gets the same fan."""
    angles = np.arange(180) * 2.0 if angles is None else angles
    center = (columns - 1) / 2 if center is None else center
    u = (np.arange(columns)[:, None] + [-0.25, 0.25] - center) * pixel
    sin, cos = (f(np.radians(angles))[:, None, None] for f in (np.sin, np.cos))
    if beam == "parallel":
        u, pixel = u * SOD / SDD, pixel * SOD / SDD
        start, direction = (u * cos, u * sin), (-sin, cos)
    else:
        start, direction = (SOD * sin, -SOD * cos), np.array([u * cos - SDD * sin, u * sin + SDD * cos])
        direction /= np.hypot(*direction)
    depth = sum(sum(shape(start, direction) for shape in shapes)[..., None] * mu for shapes, mu in parts)
    transmission = (np.exp(-depth) @ SPECTRUM).mean(-1)[:, None].repeat(rows, 1)
    counts = np.random.default_rng(7).poisson(photons * transmission).clip(1)
    lengths = {"pixel_width": pixel, "pixel_height": pixel}
    with h5py.File("scan.h5", "w") as file:
        file["exchange/data"] = (add - np.log(counts / photons)).astype("f4")
        file["exchange/theta"] = angles
        file["geometry/beam"], file["geometry/center_column"] = beam, center
        for name, value in (
            lengths | ({"source_to_axis": SOD, "source_to_detector": SDD} if beam == "cone" else {})
        ).items():
            file["geometry"][name] = value


def slice_with(*flags, **options):
    """Returns the middle slice and the notices."""
    grid = (f"--size={SIDE},{SIDE},1", f"--voxel-size={VOXEL}", "--filter=hann", "--precision=exact")
    errors = run("fdk", "scan.h5", "-o", "v.h5", "--overwrite", "--no-sync", *grid, *flags, **options)[1]
    return load("volume/data", "v.h5")[0], errors


def printed(errors):
    return re.search(r"using --beam-hardening (1,\S+\d)", errors)[1]


def shading(image, inside):
    """Returns the range of the means over squares of 6 x 6 voxels, as a share of their mean."""
    squares = np.where(inside, image, np.nan)[1:-1, 1:-1].reshape(21, 6, 21, 6).mean((1, 3))
    return (np.nanmax(squares) - np.nanmin(squares)) / np.nanmean(squares)


@pytest.mark.parametrize("orbit", ORBITS)
def test_an_aluminium_block_becomes_flat(orbit):
    write_scan((BLOCK, ALUMINIUM), **ORBITS[orbit])
    assert shading(slice_with()[0], IN_BLOCK) > 0.11
    assert shading(slice_with("--beam-hardening=auto")[0], IN_BLOCK) < 0.025


def test_the_printed_polynomial_is_stored_repeats_the_volume_and_always_rises():
    write_scan((BLOCK, ALUMINIUM), rows=8)
    image, errors = slice_with("--beam-hardening=auto")
    flag = printed(errors)
    factors = json.loads(f"[{flag}]")
    assert json.loads(load("settings", "v.h5"))["scan"]["beam_hardening"] == flag
    np.testing.assert_array_equal(slice_with(f"--beam-hardening={flag}")[0], image)
    assert (np.diff(np.polyval([*factors[::-1], 0], np.linspace(-0.3, 30, 1000))) > 0).all()
    other_grid = ("--volume-center=9,9,0", "--mask=none")
    assert printed(slice_with("--beam-hardening=auto", *other_grid, variables={"OMP_NUM_THREADS": "1"})[1]) == flag


def test_steps_in_the_density_keep_their_contrast():
    write_scan(([disc(0, 0, 16), disc(0, 0, 8, -0.12)], ALUMINIUM))
    image, radius = slice_with("--beam-hardening=auto")[0], np.hypot(X, Y)
    assert image[radius < 7].mean() / image[abs(radius - 12) < 3].mean() == pytest.approx(0.88, abs=0.015)


def test_a_noisy_rod_is_corrected():
    write_scan(([disc(0, 0, 16, 0.5)], ALUMINIUM), photons=1000, rows=4)
    radius = np.hypot(X, Y)
    plain, corrected = (
        image[radius < 8].mean() / image[abs(radius - 14) < 1].mean()
        for image in (slice_with()[0], slice_with("--beam-hardening=auto")[0])
    )
    assert plain < 0.92 and corrected == pytest.approx(1, abs=0.02)


def test_a_quadratic_is_found_as_one():
    write_scan((BLOCK, ONE_ENERGY), rows=4)
    with h5py.File("scan.h5", "r+") as file:
        data = file["exchange/data"]
        data[...] = (np.sqrt(1 + 4 * 0.25 * data[...]) - 1) / (2 * 0.25)
    assert json.loads(f"[{printed(slice_with('--beam-hardening=auto')[1])}]") == pytest.approx([1, 0.25], abs=0.015)


def test_the_streaks_between_thin_walls_are_enough():
    write_scan(([bar(x, 0, 0.5, 11) for x in (-9, -3, 3, 9)], ALUMINIUM))
    gaps = (abs(abs(X) - 6) < 1.5) & (abs(Y) < 15)
    assert slice_with("--beam-hardening=auto")[0][gaps].std() < 0.5 * slice_with()[0][gaps].std()


def test_an_object_beside_the_orbits_plane_is_found():
    write_scan((BLOCK, ALUMINIUM), rows=16, beam="parallel")
    with h5py.File("scan.h5", "r+") as file:
        file["exchange/data"][:, :11] = 0
    assert shading(slice_with("--beam-hardening=auto", "--volume-center=0,0,1.65")[0], IN_BLOCK) < 0.025


LAYERS = [disc(0, 0, 16 * np.sqrt(share), -0.2 / 30) for share in (np.arange(30) + 0.5) / 30]
STRIPES = np.random.default_rng(3).normal(0, 0.02, 136)
COATED_ROD = [disc(0, 0, 14, 0.5), disc(0, 0, 10.92, -0.04)]
NOISY = {"photons": 3000, "rows": 4}
UNCHANGED = {
    "materials": ([([*BLOCK, disc(-4, -2, 4, 0.6), bar(4, -6, 3, 2, -0.2)], ONE_ENERGY)], {}, "no cupping"),
    "half fan": ([(BLOCK, ONE_ENERGY)], ORBITS["half fan"], "no cupping"),
    "noise and rings": ([(BLOCK, ONE_ENERGY)], {"photons": 2000, "add": STRIPES}, ""),
    "bright air": ([([disc(0, 0, 18)], ONE_ENERGY)], {"add": 0.1}, "no cupping"),
    "dense rim": ([([disc(0, 0, 16), *LAYERS], ONE_ENERGY)], {}, "gradient"),
    "step in noise": ([([bar(0, 0, 13, 11, 0.5), bar(0, 0, 8, 7, -0.04)], ONE_ENERGY)], NOISY, "layers"),
    "coat in noise": ([(COATED_ROD, ONE_ENERGY)], NOISY, "layers"),
    "truncated": ([([disc(2, 0, 24)], ONE_ENERGY)], {}, "overfills"),
    "metal": ([(BLOCK, PLASTIC), (PINS, STEEL)], {}, "denser"),
    "empty": ([(BLOCK, 0 * ONE_ENERGY)], {}, "no object"),
    "tiny": ([(BLOCK, ALUMINIUM)], {"columns": 12, "pixel": 9}, "too few columns"),
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_a_scan_that_supports_no_polynomial_stays_as_it_is(name):
    parts, options, reason = UNCHANGED[name]
    write_scan(*parts, **options)
    image, errors = slice_with("--beam-hardening=auto")
    assert re.search(f"beam hardening is not corrected: .*{reason}", errors)
    np.testing.assert_array_equal(image, slice_with()[0])


def test_a_helix_gets_no_estimate():
    simulate("--feed=20", "--arc=720")
    job = ("iterate", "scan.h5", "-o", "v.h5", "--size=8", "--voxel-size=4", "--iterations=1", "--no-sync")
    assert "needs one circle" in run(*job, "--beam-hardening=auto")[1]
