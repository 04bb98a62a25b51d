"""Runs fdk and plan on helices, laminography, limited arcs and axes other than z."""

import json
import os

import numpy as np
import pytest
from program import BEAD, error_of, load, reconstruct, refusal, run, simulate, store

HELIX = ("--detector=48,16", "--views=270", "--arc=1080", "--feed=16")


def messages(*flags):
    return run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", *flags)[1]


def vectors_of(*flags):
    """Simulates a scan, and returns its vectors as [view, vector, xyz]."""
    simulate(*flags, "--detector-yaw=1e-9")
    vectors = load("geometry/vectors")
    for name in ("geometry", "exchange/theta"):
        store(name, None)
    store("geometry/vectors", vectors)
    return vectors.reshape(-1, 4, 3)


def axes():
    return [load(f"volume/{name}", "volume.h5") for name in "xyz"]


def brightest():
    """Returns the position in mm of the bright bead."""
    volume = load("volume/data", "volume.h5")
    weights = np.maximum(volume - 0.8 * volume.max(), 0)
    z, y, x = np.meshgrid(*axes()[::-1], indexing="ij")
    return [(weights * position).sum() / weights.sum() for position in (x, y, z)]


@pytest.mark.parametrize("flags", [[], ["--outliers=0.5"], ["--drop-views=40,41,200"]])
def test_a_helix_of_counts(flags):
    simulate(*HELIX, "--photons=50000", "--no-noise")
    assert error_of(reconstruct("--strict", *flags)) < 0.025


def test_shards_and_slices_of_a_helix_equal_the_whole():
    simulate(*HELIX)
    whole = reconstruct("--precision=exact")
    assert np.abs(reconstruct("--precision=exact", "--slices=7:12") - whole[7:12]).max() < 5e-5 * whole.max()
    os.remove("volume.h5")
    for shard in range(3):
        messages("--size=41,37,25", "--voxel-size=1", "--precision=exact", f"--shard={shard}/3")
    assert np.abs(load("volume/data", "volume.h5") - whole).max() < 5e-5 * whole.max()


def test_a_slab_of_a_helix_reads_only_its_views_in_memory_that_does_not_grow():
    def parts(turns):
        simulate("--detector=48,16", f"--views={90 * turns}", f"--arc={360 * turns}", "--feed=16")
        return json.loads(run("plan", "scan.h5", "--json", "--devices=cpu:memory=1MiB")[0])["parts"]

    short, long = parts(20), parts(40)
    assert len(long) > len(short) > 2
    for part in long:
        assert np.diff(part["views"]) < 90 / 16 * (np.diff(part["z"]) + 36)
        assert part["rows"] == [0, 16] and part["bytes"] <= 1 << 20


@pytest.mark.parametrize(
    "flags, words",
    [
        ("--detector=48,40 --views=180 --arc=720 --feed=30", "climb at up to 7.59 degrees"),
        ("--detector=48,16 --views=180 --arc=720 --feed=28.5", "leaves gaps beyond"),
        ("--detector=48,16 --views=180 --arc=720 --feed=16 --center-column=12", "narrower side"),
    ],
)
def test_a_doubtful_helix_warns_and_names_iterate(flags, words):
    simulate(*flags.split())
    assert any(all(word in line for word in ("warning:", words, "iterate")) for line in messages().splitlines())


@pytest.mark.parametrize("orbit, reason", [("saddle", "constant pitch"), ("shuffled", "their order")])
def test_an_orbit_that_no_method_fits_is_refused_with_the_reason(orbit, reason):
    vectors = vectors_of(*HELIX) if orbit == "shuffled" else vectors_of()
    if orbit == "shuffled":
        vectors = vectors[np.random.default_rng(1).permutation(len(vectors))]
    else:
        vectors[:, :2, 2] += 12 * np.cos(np.linspace(0, 4 * np.pi, len(vectors), endpoint=False))[:, None]
    store("geometry/vectors", vectors.reshape(-1, 12))
    message = refusal("fdk", "scan.h5", "-o", "volume.h5")
    assert reason in message and "iterate" in message


@pytest.mark.parametrize("flags", [[], ["--size=44,44,44"]])
def test_the_default_grid_and_the_mask_follow_an_axis_along_y(flags):
    vectors = vectors_of()[..., [0, 2, 1]] * [1, 1, -1]
    vectors[:, :2] += [36, 5, -20]
    store("geometry/vectors", vectors.reshape(-1, 12))
    assert "warning" not in messages(*flags)
    assert brightest() == pytest.approx([36 + BEAD[0], 5 + BEAD[2], -20 - BEAD[1]], abs=0.15)
    volume = load("volume/data", "volume.h5")
    assert volume.shape == ((44, 44, 44) if flags else (48, 32, 48))
    assert volume[0, 16, 0] == 0 and np.count_nonzero(volume[:, 16]) > 0.75 * volume[:, 16].size


def test_a_laminography_gets_a_flat_grid_and_keeps_the_bead_in_place():
    simulate("--detector=48,48", "--axis-tilt=-50")
    messages()
    assert load("volume/data", "volume.h5").shape == (20, 47, 47)
    assert brightest() == pytest.approx(BEAD, abs=0.25)


@pytest.mark.parametrize("flags", ["--arc=100", "--arc=-100 --beam=parallel"])
def test_a_limited_arc_is_the_part_of_the_sum_that_its_views_give(flags):
    simulate(*flags.split())
    assert "--limited-angle" in refusal("fdk", "scan.h5", "-o", "volume.h5")
    assert "warning: the views leave" in messages("--limited-angle")
    assert brightest() == pytest.approx(BEAD, abs=0.4)
    # The middle of the ellipsoid has the share of its attenuation that those directions hold.
    assert reconstruct("--limited-angle")[12, 18, 20] == pytest.approx(0.02 * 100 / 180, rel=0.15)


def test_limited_angle_changes_no_complete_scan():
    simulate("--arc=220")
    assert np.array_equal(reconstruct("--limited-angle", "--strict"), reconstruct())


@pytest.mark.parametrize("rows, roll, warns", [(6, 25, True), (48, 25, False), (32, 90, False), (6, 4, False)])
def test_a_rolled_detector_that_loses_its_width_gets_a_warning(rows, roll, warns):
    simulate(f"--detector=48,{rows}", f"--roll={roll}")
    errors = run("fdk", "scan.h5", "-o", "volume.h5", "--no-sync")[1]
    assert ("warning: the detector is rolled" in errors) == warns
