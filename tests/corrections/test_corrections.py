"""Tests that each correction undoes its defect, and does so equally under any split and for any method."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import DEVICE, load, reconstruct, refusal, run, simulate, store

FRAMES, FLATS, DARKS = "exchange/data", "exchange/data_white", "exchange/data_dark"
SPLIT = f"--devices={DEVICE}:texture=16,{DEVICE}:memory=200KiB"
DARK, OPEN = 100, 50000


def write_counts(transmission, **storage):
    store(FRAMES, (DARK + OPEN * transmission).astype("f4"), **storage)


def dead_pixels(t):
    flat = np.full(t.shape[1:], float(OPEN))
    flat[15, :], flat[:, 20], flat[9, 30], flat[20, 27] = 0, 0, 3, np.nan
    store(FLATS, DARK + flat)
    write_counts(t * flat / OPEN + np.where(flat == 3, 1e-4, 0))


def non_finite(t):
    t[::3, 16, 10:13], t[5, 12, :] = np.nan, np.inf
    write_counts(t)


def zingers(t):
    write_counts(t + 3 * (np.random.default_rng(1).random(t.shape) < 0.002))


def rings(t):
    t[:, :, [15, 21, 27]] *= [0.93, 1.05, 0.95]
    write_counts(t)


def hardened_beam(t):
    write_counts(np.exp(-(np.sqrt(1 - 4 * 0.3 * np.log(t)) - 1) / (2 * 0.3)))


def changing_flats(t):
    change = 0.2 * np.random.default_rng(2).uniform(-1, 1, t.shape[1:])
    store(FLATS, DARK + OPEN * np.array([1 - change, 1 - change, 1 + change, 1 + change]))
    write_counts(t * (1 + change * ((2 * np.arange(len(t)) + 1) / len(t) - 1)[:, None, None]))


def dimmer_beam(t):
    write_counts(0.8 * t)


def drifting_beam(t):
    write_counts(t * (0.8 + 0.1 * np.sin(np.arange(len(t)) / 9))[:, None, None])


# Each entry has the defect, the flags that correct it, and the fraction of its error that may remain.
CURES = {
    "zingers": (zingers, "--outliers 0.3", 0.05),
    "rings": (rings, "--rings 1", 0.3),
    "beam_hardening": (hardened_beam, "--beam-hardening 1,0.3", 0.001),
    "flats": (changing_flats, "--interpolate-flats", 0.001),
    "auto": (dimmer_beam, "--open-beam auto", 0.001),
    "region": (dimmer_beam, "--open-beam-region 0:3", 0.001),
    "drift": (drifting_beam, "--open-beam auto --drift", 0.001),
    "drift_in_a_region": (drifting_beam, "--open-beam-region 45:,:4 --drift", 0.001),
}


def spoil(defect):
    """Simulates a scan and applies the defect to it. Returns the volume of the scan without the defect."""
    simulate()
    clean = reconstruct("--precision=exact")
    store(FLATS, np.full((32, 48), DARK + OPEN))
    store(DARKS, np.full((32, 48), DARK))
    defect(np.exp(-load(FRAMES).astype(float)))
    return clean


def iterate(*flags):
    run(
        "iterate",
        "scan.h5",
        "-o",
        "x.h5",
        "--overwrite",
        "--no-sync",
        "--iterations=2",
        "--precision=exact",
        *flags,
    )
    with h5py.File("x.h5") as file:
        return file["volume/data"][()]


@pytest.mark.parametrize("name", CURES)
def test_correction_cures_its_defect(name):
    defect, flags, remaining = CURES[name]
    clean = spoil(defect)
    cured = reconstruct("--precision=exact", *flags.split())
    inside = np.s_[6:-6, 8:-8, 10:-10]
    errors = [np.linalg.norm((volume - clean)[inside]) for volume in (cured, reconstruct("--precision=exact"))]
    assert errors[0] < remaining * errors[1]
    store(FRAMES, load(FRAMES), chunks=(5, 7, 48), compression="gzip")
    np.testing.assert_allclose(reconstruct("--precision=exact", SPLIT, *flags.split()), cured, atol=3e-6)


@pytest.mark.parametrize(
    ("defect", "words"), [(dead_pixels, "show 81 of 1536 pixels"), (non_finite, "neighbours: 120\n")]
)
def test_bad_pixels_are_repaired_and_counted_once(defect, words):
    simulate()
    solved = iterate()
    clean = spoil(defect)
    repaired = reconstruct("--precision=exact")
    assert np.linalg.norm(repaired - clean) < 0.025 * np.linalg.norm(clean)  # the dead row cuts the bead
    assert np.linalg.norm(iterate() - solved) < 0.01 * np.linalg.norm(solved)
    # A polynomial that changes nothing moves the repair from the devices to the host.
    for flags in ([SPLIT], ["--beam-hardening=1"], ["--beam-hardening=1", SPLIT]):
        np.testing.assert_allclose(reconstruct("--precision=exact", *flags), repaired, atol=3e-6)
        assert words in run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", *flags)[1]


def test_ring_removal_leaves_a_clean_scan_and_a_tube_about_the_axis_alone():
    tube = [
        {"center": [0, 0, 0], "semi_axes": [radius, radius, 999], "attenuation": value}
        for radius, value in [(90, 0.02), (86, -0.02)]
    ]
    Path("tube.json").write_text(json.dumps({"ellipsoids": tube}))
    for phantom, allowed in [([], 0.005), (["--phantom=tube.json"], 0.05)]:
        run("simulate", "-o", "scan.h5", "--overwrite", "--no-sync", "--detector=256,4", *phantom)
        plain, cleaned = (reconstruct("--size=200,200,1", *flags) for flags in ([], ["--rings=2"]))
        assert np.linalg.norm(cleaned - plain) < allowed * np.linalg.norm(plain)


def test_an_open_beam_that_the_object_covers_gets_a_warning(counts):
    for region, warns in [("0:3", False), ("20:26,14:18", True)]:
        errors = run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", f"--open-beam-region={region}")[1]
        assert ("covers that region" in errors) == warns


def test_iterate_takes_the_same_corrections():
    simulate()
    expected = iterate()
    spoil(lambda t: drifting_beam(np.exp(-(np.sqrt(1 - 4 * 0.3 * np.log(t)) - 1) / (2 * 0.3))))
    cured = iterate("--open-beam=auto", "--drift", "--beam-hardening=1,0.3")
    np.testing.assert_allclose(cured, expected, atol=1e-5)


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, 9, 11), "compression": "gzip"}])
@pytest.mark.parametrize("orientation", range(1, 8))
def test_flipped_and_transposed_frames_give_the_same_volume(orientation, storage):
    simulate("--photons=5000", "--center-column=25.2", "--roll=1")
    chosen = ("--precision=exact", "--crop=2:47,3:", "--views=1::2")
    expected = reconstruct(*chosen)
    flag_of_bit = ["--flip-rows", "--flip-columns", "--transpose"]
    flags = [flag for bit, flag in enumerate(flag_of_bit) if orientation >> bit & 1]
    for name in (FRAMES, FLATS, DARKS):
        images = load(name)[:, :: -1 if orientation & 1 else 1, :: -1 if orientation & 2 else 1]
        store(name, images.swapaxes(1, 2) if orientation & 4 else images, **(storage if name == FRAMES else {}))
    store("exchange/theta", -load("exchange/theta"))
    np.testing.assert_allclose(reconstruct(*chosen, *flags, "--reverse-angles", SPLIT), expected, atol=3e-6)


@pytest.mark.parametrize("vectors", [[], ["--feed=0"]])
def test_crop_bin_and_views_keep_the_geometry_exact(vectors):
    """Bins of 3 x 2 fine pixels, from column 4 and row 1 on, coincide with the pixels of the coarse detector."""
    coarse = ("--detector=45,31", "--pixel-size=2.1,2", "--sdd=300", "--center-column=21.5", "--center-row=15.25")
    simulate(*coarse, "--roll=2", "--views=60", "--start-angle=4", *vectors)
    expected, frames = reconstruct("--precision=exact"), load(FRAMES)
    fine = ("--detector=141,64", "--pixel-size=0.7,1", "--sdd=300", "--center-column=69.5", "--center-row=32")
    simulate(*fine, "--roll=2", "--views=180", *vectors)
    stored = np.full((180, 64, 141), 9, "f4")
    stored[2::3, 1:63, 4:139] = frames.repeat(2, 1).repeat(3, 2)
    store(FRAMES, stored)
    binned = reconstruct("--precision=exact", "--crop=4:,1:", "--bin=3,2", "--views=2::3", SPLIT)
    np.testing.assert_allclose(binned, expected, atol=3e-6)
    recorded = json.loads(run("info", "volume.h5", "--json")[0])["settings"]["scan"]
    assert (recorded["crop"], recorded["bin"], recorded["views"]) == ("4:139,1:63", "3,2", "2:180:3")


def test_binning_sums_counts_so_that_a_starved_pixel_does_not_dominate(counts):
    expected, frames = reconstruct("--bin=2"), load(FRAMES)
    frames[:, 16, 21] += frames[:, 16, 20] - (DARK + 1)
    frames[:, 16, 20] = DARK + 1
    store(FRAMES, frames)
    np.testing.assert_allclose(reconstruct("--bin=2"), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--crop 0:49", "<= 48"),
        ("--crop 5", "A:B"),
        ("--crop 0:4 --bin 5", "4 columns"),
        ("--views 9:3", "--views"),
        ("--views ::0", "1 or more"),
        ("--interpolate-flats", "but 1 are"),
        ("--open-beam-region 0:3,30:40", "in rows"),
        ("--open-beam-region 0:3 --open-beam 9", "both"),
        ("--open-beam auto --values transmission", "for counts"),
        ("--outliers 0", "above 0"),
        ("--rings 99", "1 to 64"),
        ("--beam-hardening 0,1", "positive"),
    ],
)
def test_refusals(counts, flags, words):
    assert words in refusal("fdk", "scan.h5", "-o", "volume.h5", *flags.split())
