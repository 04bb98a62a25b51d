"""Tests that views, flats and darks which cannot be right are named and left out, and that good ones are not."""

import json
import os

import h5py
import numpy as np
import pytest
import tifffile
from program import DEVICE, load, reconstruct, refusal, run, simulate, store

FRAMES, FLATS, DARKS = "exchange/data", "exchange/data_white", "exchange/data_dark"
DARK, OPEN = 1000, 40000
GRID = ("--size=41,37,25", "--voxel-size=1")


def write_counts(*flags):
    """Writes noisy counts with four flats and four darks, and returns the views."""
    simulate(*flags)
    random = np.random.default_rng(0)
    frames = (DARK + random.poisson(OPEN * np.exp(-load(FRAMES)))).astype("u2")
    store(FRAMES, frames)
    store(FLATS, (DARK + random.poisson(OPEN, (4, *frames.shape[1:]))).astype("u2"))
    store(DARKS, random.normal(DARK, 3, (4, *frames.shape[1:])).astype("u2"))
    return frames


def fdk(*flags, scan="scan.h5"):
    """Returns the volume and the warnings."""
    errors = run("fdk", scan, "-o", "v.h5", "--overwrite", "--no-sync", *GRID, *flags)[1]
    return load("volume/data", "v.h5"), [line for line in errors.splitlines() if "warning:" in line]


def dark_like(frames):
    return np.random.default_rng(1).normal(DARK, 3, frames.shape)


# Each entry has the spoiled views, their new values, and words of the warning.
BAD_VIEWS = {
    "beam_off": ([20, 21, 50], lambda f, views: dark_like(f[views]), "views 20, 21, 50 (from frame 20 "),
    "beam_late": ([0, 1], lambda f, views: dark_like(f[views]), "beam was off"),
    "beam_ends_early": ([71], lambda f, views: dark_like(f[views]), "view 71 (frame 71 "),
    "weak_beam": ([9], lambda f, views: DARK + 0.3 * (f[views] - DARK), "view 9 "),
    "frozen": ([30, 31, 32, 33, 34], lambda f, views: f[29], "views 30 to 34"),
    "frozen_once": ([30], lambda f, views: f[29], "froze"),
    "stale_buffers": ([30, 31, 32, 33], lambda f, views: f[[28, 29, 28, 29]], "views 30, 31, 32, 33"),
    "flash": ([35], lambda f, views: 65535, "view 35 "),
    "long_flash": ([*range(30, 42)], lambda f, views: 65535, "views 30 to 41 "),
    "all_zeros": ([17], lambda f, views: 0, "zeros"),
    "half_written": ([17, 18], lambda f, views: f[views] * (np.arange(32) < 12)[:, None], "views 17, 18"),
}


@pytest.mark.parametrize("name", BAD_VIEWS)
def test_bad_views_are_left_out(name):
    views, spoil, words = BAD_VIEWS[name]
    frames = write_counts()
    expected, warnings = fdk("--drop-views=" + ",".join(map(str, views)))
    frames[views] = spoil(frames, views)
    store(FRAMES, frames)
    volume, now = fdk()
    np.testing.assert_array_equal(volume, expected)
    (warning,) = set(now) - set(warnings)
    assert words in warning


def test_every_shard_leaves_out_the_same_views_and_counts_them_as_the_user_does():
    frames = write_counts()
    expected, _ = fdk("--views=2::2", "--drop-views=4,40", "--precision=exact")
    frames[40] = dark_like(frames[40])
    store(FRAMES, frames)
    for shard in range(3):
        flags = ("--views=2::2", "--drop-views=4", "--precision=exact", f"--shard={shard}/3")
        assert "view 40 " in run("fdk", "scan.h5", "-o", "s.h5", *GRID, *flags)[1]
    np.testing.assert_allclose(load("volume/data", "s.h5"), expected, atol=1e-5)


def test_a_scan_that_has_lost_too_much_is_refused_unless_the_user_decides():
    frames = write_counts()
    expected, _ = fdk("--views=:45")
    frames[45:] = dark_like(frames[45:])
    store(FRAMES, frames)
    message = refusal("fdk", "scan.h5", "-o", "o.h5")
    assert "27 of the 72 views" in message and "45 to 71" in message and "--keep-bad-views" in message
    np.testing.assert_array_equal(fdk("--views=:45")[0], expected)
    assert "starved" in fdk("--keep-bad-views")[1][-1]
    run("plan", "scan.h5")


@pytest.mark.parametrize("value", [13.8, np.inf, np.nan, "hole"])
def test_bad_views_of_line_integrals_are_left_out(value):
    simulate()
    expected, _ = fdk("--drop-views=33")
    frames = load(FRAMES)
    frames[33] = frames[33] * (np.arange(32) > 16)[:, None] if value == "hole" else value
    store(FRAMES, frames)
    volume, (warning,) = fdk()
    assert "view 33 " in warning
    np.testing.assert_array_equal(volume, expected)


@pytest.mark.parametrize("storage", ["gzip", "tiff", "plain"])
def test_a_large_scan_is_surveyed_from_a_sample(storage):
    """The scan is too large to be read whole."""
    frames = write_counts("--detector=256,192", "--views=120", "--pixel-size=0.4")
    flags = ("--size=24,24,12", "--voxel-size=2")
    frames[[41, 42]] = dark_like(frames[[41, 42]])
    frames[77] = frames[76]
    store(FRAMES, frames, **({"chunks": (1, 192, 256), "compression": 1} if storage == "gzip" else {}))
    source = ["scan.h5"]
    if storage == "tiff":
        os.mkdir("a")
        for view, frame in enumerate(frames):
            tifffile.imwrite(f"a/p{view:03}.tif", frame, compression="zlib", compressionargs={"level": 1})
        source = [
            "a",
            "--sod=150",
            "--sdd=300",
            "--pixel-size=0.4",
            "--arc=360",
            "--flats=scan.h5",
            "--darks=scan.h5",
        ]
    errors = run("fdk", *source, "-o", "v.h5", "--no-sync", *flags)[1]
    assert "views 41, 42 (" in errors and "view 77 (" in errors


@pytest.mark.parametrize("flags", [[], ["--beam-hardening=1"], [f"--devices={DEVICE}:texture=16"]])
def test_a_small_block_of_zeros_is_filled_from_other_views(flags):
    frames = write_counts()
    clean, _ = fdk()
    frames[[0, 20, 21], 13:19, 18:30] = 0
    store(FRAMES, frames)
    volume, (warning,) = fdk(*flags)
    assert warning.endswith("views: 0, 20, 21")
    assert np.abs(volume - clean).max() < 0.03 * clean.max()  # The bead moves by 1.4 pixels from view to view.


def test_transposed_frames_have_the_same_holes_and_keep_an_opaque_upright_pin():
    frames = write_counts()
    frames[[0, 20, 21], 13:17, 18:30] = 0
    for view, frame in enumerate(frames):
        column = round(24 + 9 * np.cos(view * 2 * np.pi / len(frames)))
        frame[19:31, column : column + 2] = 0
    store(FRAMES, frames)
    expected, warnings = fdk("--keep-bad-views")
    assert any(warning.endswith("views: 0, 20, 21") for warning in warnings)
    for name in (FRAMES, FLATS, DARKS):
        store(name, load(name)[:, ::-1].swapaxes(1, 2))
    volume, others = fdk("--keep-bad-views", "--transpose", "--flip-rows", f"--devices={DEVICE}:texture=16")
    assert others == warnings
    assert np.abs(volume - expected).max() < 0.01 * expected.max()


def test_gaps_between_modules_and_opaque_shadows_are_no_holes():
    simulate()
    integrals = load(FRAMES)
    frames = np.where(integrals > 0.55, 0, OPEN * np.exp(-integrals)).astype("u2")
    frames[:, 2] = 0
    store(FRAMES, frames)
    (warning,) = fdk(f"--open-beam={OPEN}")[1]
    assert "starved" in warning


@pytest.mark.parametrize(
    ("stack", "other", "words"),
    [(FLATS, DARKS, "flat 1 "), (DARKS, FLATS, "dark 1 "), (FLATS, None, "flat 1 "), (DARKS, None, "dark 1 ")],
)
def test_a_stray_flat_or_dark_is_left_out(stack, other, words):
    write_counts()
    images = load(stack)
    store(stack, images[[0, 2, 3]])
    expected, _ = fdk()
    images[1] = load(other)[0] if other else 0
    store(stack, images)
    volume, (warning,) = fdk()
    assert words in warning
    np.testing.assert_array_equal(volume, expected)


def test_flats_from_before_and_after_the_scan_stay_apart():
    write_counts()
    flats = load(FLATS)
    flats[2:] = DARK + 0.9 * (flats[2:] - DARK)
    store(FLATS, flats[[1, 2]])
    expected, _ = fdk("--interpolate-flats")
    flats[0] = DARK
    store(FLATS, flats)
    np.testing.assert_array_equal(fdk("--interpolate-flats")[0], expected)
    flats[1] = DARK
    store(FLATS, flats)
    assert "too few flats" in refusal("fdk", "scan.h5", "-o", "o.h5", "--interpolate-flats")


def test_a_jump_of_the_beam_is_warned_of_unless_it_is_followed():
    frames = write_counts()
    frames[30:] = DARK + 0.8 * (frames[30:] - DARK)
    store(FRAMES, frames)
    assert any("views: 30;" in warning and "--drift" in warning for warning in fdk()[1])
    assert fdk("--drift", "--open-beam-region=0:3")[1] == []


def test_a_scan_that_was_cut_short_is_refused_with_the_views_that_serve():
    frames = write_counts()
    frames[67:] = 0
    store(FRAMES, frames)
    assert "--views :67" in refusal("fdk", "scan.h5", "-o", "o.h5")


def test_a_dark_view_is_found_without_darks_and_with_drift():
    frames = write_counts("--views=48")
    frames += 5000
    frames[[10, 11]] = 5000 + dark_like(frames[[10, 11]])
    store(FRAMES, frames)
    store(DARKS, None)
    assert "views 10, 11 " in fdk("--drift", "--open-beam=auto")[1][0]


def test_one_odd_view_does_not_condemn_the_others():
    simulate()
    frames = load(FRAMES)
    frames[20] += 0.3
    store(FRAMES, frames)
    (warning,) = fdk()[1]
    assert "abruptly" in warning and "views: 20, 21;" in warning


def test_an_object_that_falls_is_warned_of():
    frames = write_counts("--views=180")
    frames[100:] = DARK + np.random.default_rng(2).poisson(OPEN, frames[100:].shape)
    store(FRAMES, frames)
    assert "views: 100;" in fdk()[1][0]


def test_a_view_among_the_flats_is_left_out():
    frames = write_counts()
    store(FLATS, np.concatenate([load(FLATS), frames[:1]]))
    (warning,) = fdk()[1]
    assert "flat 4 " in warning and "object" in warning


def test_zeros_in_line_integrals_are_filled_too():
    simulate()
    clean, _ = fdk()
    frames = load(FRAMES)
    frames[20, 15:17, 19:29] = 0
    store(FRAMES, frames)
    volume, (warning,) = fdk()
    assert warning.endswith("views: 20") and np.abs(volume - clean).max() < 0.01 * clean.max()
    frames[20:, 15:17, 19:29] = 0
    store(FRAMES, frames)
    assert "lasts for too many views" in fdk()[1][-1]


def test_a_detector_that_was_frozen_throughout_is_warned_of():
    frames = write_counts()
    frames[2:] = frames[1]
    store(FRAMES, frames)
    assert "froze" in fdk()[1][0]


def test_views_that_rightly_repeat_are_kept():
    frames = write_counts()
    angles = load("exchange/theta")
    store(FRAMES, np.repeat(frames, 2, axis=0))
    store("exchange/theta", np.repeat(angles, 2), "degrees")
    assert fdk()[1] == []

    void = {"center": [1, 0, 0], "semi_axes": [1, 1, 1], "attenuation": -0.002}
    for semi_axes, start, parts in ([12, 12, 9], 0, []), ([15, 10, 9], 2.5, []), ([12, 12, 9], 0, [void]):
        with open("round.json", "w") as file:
            json.dump(
                {"ellipsoids": [{"center": [0, 0, 0], "semi_axes": semi_axes, "attenuation": 0.02}, *parts]}, file
            )
        size = ("--detector=48,32", "--views=72", "--sod=150", f"--start-angle={start}")
        run("simulate", "-o", "r.h5", "--overwrite", "--phantom=round.json", *size, "--photons=1000", "--no-noise")
        assert fdk(scan="r.h5")[1] == []


def test_info_names_bad_views_and_an_adjoint_keeps_them():
    simulate()
    frames = load(FRAMES)
    frames[33] = 13.8
    store(FRAMES, frames)
    assert "view 33 " in run("info", "scan.h5")[0]
    assert "from 72 views" in run("backproject", "scan.h5", "-o", "b.h5", "--size=8")[1]


def test_an_output_that_includes_bad_views_is_not_this_job():
    frames = write_counts()
    frames[5] = DARK
    store(FRAMES, frames)
    fdk()
    with h5py.File("v.h5") as file:
        assert json.loads(file["settings"][()])["scan"]["views_left_out"] == [5]
    run("fdk", "scan.h5", "-o", "v.h5", *GRID, "--resume", "--keep-bad-views", status=2)


def test_a_converted_scan_has_only_the_good_frames():
    frames = write_counts()
    frames[5] = DARK
    store(FRAMES, frames)
    run("convert", "scan.h5", "-o", "c.h5")
    with h5py.File("c.h5") as file:
        assert len(file[FRAMES]) == len(file["exchange/theta"]) == 71
    np.testing.assert_array_equal(reconstruct(scan="c.h5"), reconstruct())
