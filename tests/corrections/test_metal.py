"""Metal artifact reduction, on analytic scans of titanium-like and steel-like parts in resin."""

import json
import re

import numpy as np
import pytest
from program import DEVICE, load, refusal, run, store

# The spectrum's shares, and the attenuations in 1/mm at its three energies.
SHARES = np.array([0.35, 0.4, 0.25])
RESIN = np.array([0.024, 0.021, 0.019])
STEEL = np.array([1.9, 0.6, 0.25])

# An ellipsoid is its center, its semi-axes, and its tilt about y in degrees. Lengths are mm.
BLOCK = ((1, -1, 0), (27, 23, 500), 0)
VOID = ((0, 1, 2), (2.5, 2.5, 2.5), 0)
BALL = ((-12, 3, 2), (3, 3, 3), 0)
SCREW = ((11, -1, 0), (2.5, 2.5, 30), 20)
PIN = ((-2, -14, 0), (2, 2, 500), 0)
METAL = [BALL, SCREW, PIN]

CONE = ["--detector=72,20", "--views=100", "--sod=160", "--sdd=320"]
SIZE = (72, 72, 9)
GRID = ["--size=72,72,9", "--voxel-size=1"]


def chords(shapes, orbit):
    """Simulates scan.h5, and returns the length of each ray within the shapes."""
    ellipsoids = [{"center": c, "semi_axes": a, "rotation": [0, t, 0], "attenuation": 1} for c, a, t in shapes]
    with open("phantom.json", "w") as file:
        json.dump({"ellipsoids": ellipsoids}, file)
    run("simulate", "-o", "scan.h5", "--overwrite", "--no-sync", "--phantom=phantom.json", *orbit)
    return load("exchange/data")[..., None]


def scan(orbit=CONE, metal=METAL, dense=STEEL, light=RESIN, photons=3e5, voids=(VOID,)):
    """Writes scan.h5 with the line integrals that a polychromatic beam measures, and returns them."""
    inserts = chords(metal, orbit)
    depth = (chords([BLOCK], orbit) - chords(voids, orbit) - inserts) * light + inserts * dense
    counts = np.random.default_rng(5).poisson(photons * np.exp(-depth) @ SHARES)
    store("exchange/data", measured := -np.log(counts.clip(0.5) / photons).astype(np.float32))
    return measured


def volume(*flags, command="fdk", grid=GRID, source="scan.h5"):
    """Returns the voxels and the notices."""
    _, notices = run(command, source, "-o", "volume.h5", "--overwrite", "--no-sync", *grid, *flags)
    return load("volume/data", "volume.h5"), notices


def within(shape, margin=0.0):
    """Returns the voxels of volume.h5 that lie in an ellipsoid with longer semi-axes."""
    center, semi_axes, tilt = shape
    x, y, z = (load(f"volume/{name}", "volume.h5") - center[i] for i, name in enumerate("xyz"))
    y, z = y[:, None], z[:, None, None]
    a, b, c = np.add(semi_axes, margin)
    sine, cosine = np.sin(np.radians(tilt)), np.cos(np.radians(tilt))
    return ((cosine * x - sine * z) / a) ** 2 + (y / b) ** 2 + ((sine * x + cosine * z) / c) ** 2 < 1


def streaks(voxels, metal=METAL, margin=2.5):
    """Returns the standard deviation of the resin, as a share of its mean."""
    resin = within(BLOCK, -margin) & ~np.any([within(shape, margin) for shape in [VOID, *metal]], axis=0)
    return voxels[resin].std() / voxels[resin].mean()


def assert_cured(before, after, limit=0.04):
    assert streaks(after) < limit < streaks(before) / 4
    assert abs(after[within(VOID, -1)].mean()) < 0.25 * RESIN[1]
    for shape in METAL:
        assert after[within(shape, -0.8)].mean() == pytest.approx(before[within(shape, -0.8)].mean(), rel=0.15)


ORBITS = {
    "cone": CONE,
    "rolled": [*CONE, "--roll=1.5", "--center-column=37.2", "--pixel-size=2,1.6"],
    "parallel": ["--detector=72,14", "--views=80", "--beam=parallel", "--pixel-size=1", "--arc=180"],
    "short": [*CONE, "--arc=-210"],
    "half fan": ["--detector=46,20", "--views=140", "--sod=160", "--sdd=320", "--center-column=10.3"],
    "cylinder": ["--detector=72,24", "--views=100", "--sod=70", "--sdd=140", "--detector-shape=cylinder"],
}


@pytest.mark.parametrize("orbit", ORBITS)
def test_streaks_fall_and_the_void_and_the_metal_stay(orbit):
    scan(ORBITS[orbit])
    assert_cured(volume()[0], volume("--metal=auto")[0])


def test_the_metal_returns_to_its_place_in_a_rotated_grid():
    scan()
    upright = volume("--metal=auto", "--precision=exact")[0]
    # This grid's x runs along y, its y along z, and its z along x.
    turned = ["--size=72,9,72", "--voxel-size=1", "--volume-rotation=90,0,90"]
    voxels = volume("--metal=auto", "--precision=exact", grid=turned)[0].transpose(1, 2, 0)
    assert upright.max() > 10 * RESIN[0] and voxels[:, 8:-8, 8:-8] == pytest.approx(
        upright[:, 8:-8, 8:-8], abs=2e-3
    )


def test_the_axis_may_lie_beside_z():
    scan([*CONE, "--feed=1e-9"])
    expected = volume("--metal=auto")[0]
    store("geometry/vectors", load("geometry/vectors") + np.outer([1, 1, 0, 0], [90, -40, 0]).ravel())
    assert volume("--metal=auto", "--volume-center=90,-40,0")[0] == pytest.approx(expected, abs=2e-3)


def test_a_laminography_is_refused_with_the_reason():
    chords([BALL], [*CONE, "--axis-tilt=30"])
    assert "is a laminography" in refusal("fdk", "scan.h5", "-o", "volume.h5", "--metal=auto", *GRID)


def test_starved_rays_leave_no_streaks():
    assert (scan(dense=3 * STEEL, photons=1e5) > 11).any()
    assert_cured(volume()[0], volume("--metal=auto")[0], limit=0.05)


def test_the_printed_threshold_a_split_and_a_region_give_the_same_voxels():
    scan()
    whole, notices = volume("--metal=auto", "--precision=exact")
    flags = ["--metal=" + re.search(r"--metal ([\d.]+)", notices)[1], "--precision=exact"]
    assert np.array_equal(volume(*flags)[0], whole)
    assert volume(*flags, "--slices=5:7")[0] == pytest.approx(whole[5:7], abs=1e-5)
    assert volume(*flags, f"--devices={DEVICE}:memory=1MiB")[0] == pytest.approx(whole, abs=1e-5)
    # No metal lies in this region.
    region = volume(*flags, grid=["--size=10,10,9", "--voxel-size=1"])[0]
    assert region == pytest.approx(whole[:, 31:41, 31:41], abs=1e-5)


def test_masked_metal_stays_masked():
    scan()
    tall = ["--size=72,72,21", "--voxel-size=1"]
    masked = volume(grid=tall)[0] == 0
    assert (masked & within(PIN)).any()
    assert not volume("--metal=auto", grid=tall)[0][masked].any()


def test_a_converted_scan_keeps_the_metal_and_every_ray_that_misses_it():
    far = chords([(center, np.add(axes, 7).tolist(), tilt) for center, axes, tilt in METAL], CONE)[..., 0] == 0
    measured = scan()
    run("convert", "scan.h5", "-o", "cured.h5", "--no-sync", "--metal=0.1")
    assert far.mean() > 0.2 and np.array_equal(load("exchange/data", "cured.h5")[far], measured[far])
    before, after = volume()[0], volume(source="cured.h5")[0]
    assert streaks(after, margin=4) < streaks(before, margin=4) / 3
    assert after[within(BALL, -1.5)].mean() > 0.8 * before[within(BALL, -1.5)].mean()


def test_a_solver_cures_a_helix():
    scan(["--detector=44,6", "--pixel-size=3", "--views=100", "--arc=720", "--feed=7", "--sod=160", "--sdd=320"])
    solve = {"command": "iterate", "grid": ["--size=44,44,16", "--voxel-size=1.5"]}
    flags = "--method=os-sart", "--iterations=2"
    before, after = volume(*flags, **solve)[0], volume(*flags, "--metal=auto", **solve)[0]
    resin = within(BLOCK, -3) & ~np.any([within(shape, 3) for shape in [VOID, *METAL]], axis=0)
    resin[:5] = resin[-5:] = False
    assert after[resin].std() < before[resin].std() / 3
    assert after[within(BALL, -1)].mean() > 0.8 * before[within(BALL, -1)].mean()


@pytest.mark.parametrize(
    "scene, reason",
    [
        ({"dense": RESIN}, "makes up most of the object"),
        ({"light": STEEL / 8, "dense": STEEL / 8}, "makes up most of the object"),
        ({"light": 0 * RESIN}, "makes up most of the object"),
        ({"dense": 2 * RESIN}, "nothing is much denser"),
        ({"light": np.full(3, 0.02), "dense": np.full(3, 0.08)}, "cast no streaks"),
    ],
    ids=["resin", "hardened", "all metal", "bone", "monochromatic"],
)
def test_a_scan_without_metal_in_a_lighter_material_stays_as_it_is(scene, reason):
    scan(**scene)
    after, notices = volume("--metal=auto")
    assert "metal is not corrected" in notices and reason in notices
    assert np.array_equal(after, volume()[0])


def test_a_threshold_above_or_below_everything_changes_nothing():
    scan()
    plain = volume()[0]
    for threshold, reason in ((50, "nothing is that dense"), (0.005, "makes up most of the object")):
        after, notices = volume(f"--metal={threshold}")
        assert reason in notices and np.array_equal(after, plain)


def test_a_scan_in_which_metal_cannot_be_found_is_refused():
    chords([BLOCK], [*CONE, "--arc=90"])
    assert "--metal needs a circle" in refusal("iterate", "scan.h5", "-o", "volume.h5", *GRID, "--metal=auto")
