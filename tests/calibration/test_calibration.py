"""Tests calibrate, --center-column auto and --settings."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from program import load, reconstruct, refusal, run, simulate, store


def simulate_head(center, roll, *flags):
    """Writes a noisy scan, and removes the center column and the roll from its file."""
    geometry = (f"--center-column={center}", f"--roll={roll}", "--detector=128,64", "--views=180", *flags)
    run("simulate", "-o", "scan.h5", "--no-sync", "--photons=5000", *geometry)
    store("geometry/center_column", None)
    store("geometry/roll", None)


def calibrate(*flags):
    return json.loads(run("calibrate", "scan.h5", "--json", *flags)[0])


@pytest.mark.parametrize(
    ("center", "flags"),
    [
        (69.3, "--arc=360"),
        (60.6, "--arc=-720"),
        (66.7, "--arc=215 --start-angle=300"),
        (61.2, "--arc=-197"),
        (15.4, "--arc=360"),
        (116.8, "--arc=-360"),
        (68.4, "--arc=180 --beam=parallel"),
    ],
)
def test_center_is_found_to_a_fifth_of_a_pixel(center, flags):
    simulate_head(center, -1.5, *flags.split())
    found = calibrate()
    assert found["center_column"] == pytest.approx(center, abs=0.2)
    if "--beam=parallel" in flags and found["roll_error"] is None:
        assert found["roll"] == 0  # the two extrapolated views of a half turn may not show the roll
    else:
        assert found["roll"] == pytest.approx(-1.5, abs=min(3 * found["roll_error"] + 0.05, 0.7))
    assert found["confidence"] != "low" and not found["reversed_fits_better"]


def test_the_result_is_in_unbinned_uncropped_pixels_and_keeps_a_given_roll():
    simulate_head(69.3, 1)
    found = calibrate("--crop=9:,4:", "--bin=2", "--roll=1")
    assert found["center_column"] == pytest.approx(69.3, abs=0.2)
    assert (found["roll"], found["roll_error"]) == (1, None)


@pytest.mark.parametrize(("center", "flags"), [(69.3, []), (15.4, []), (66.7, ["--arc=215"])])
def test_the_detectors_stripes_do_not_pass_for_the_axis(center, flags):
    simulate_head(center, 0, *flags)
    gains = np.random.default_rng(0).normal(1, 0.05, 128)
    gains[[40, 100]] = 0
    store("exchange/data", 100 + (load("exchange/data") - 100.0) * gains)
    found = calibrate()
    assert found["center_column"] == pytest.approx(center, abs=0.3) and abs(found["roll"]) < 1


def test_only_a_scan_that_is_the_right_way_up_gives_high_confidence():
    run("simulate", "-o", "scan.h5", "--no-sync", "--detector=96", "--views=120", "--photons=5000")
    assert calibrate()["confidence"] == "high"
    assert "--transpose" in run("calibrate", "scan.h5", "--transpose")[1]


def test_a_cylinder_about_the_axis_is_found_by_its_symmetry():
    cylinder = {"center": [0, 0, 0], "semi_axes": [40, 40, 999], "attenuation": 0.02}
    Path("rod.json").write_text(json.dumps({"ellipsoids": [cylinder]}))
    simulate_head(69.3, 0, "--phantom=rod.json")
    found = calibrate()
    assert found["center_column"] == pytest.approx(69.3, abs=0.2) and found["confidence"] == "medium"


def test_settings_files_are_layered_and_never_replaced():
    simulate()
    Path("habits.toml").write_text("flip-rows = true\nroll = 9\nsod = 160\noverwrite = true")
    run("calibrate", "scan.h5", "--flip-columns", "--roll=0.5", "--save=axis.toml")
    reconstruct("--settings=habits.toml", "--settings=axis.toml")
    scan = json.loads(run("info", "volume.h5", "--json")[0])["settings"]["scan"]
    assert [scan[key] for key in ("flip_rows", "flip_columns", "roll", "source_to_axis")] == [
        "yes",
        "yes",
        0.5,
        160,
    ]
    for command, flag in [("calibrate", "--save"), ("fdk", "-o")]:
        assert "must stay" in refusal(command, "scan.h5", "--settings=habits.toml", flag, "./habits.toml")


def test_the_wrong_direction_gets_a_warning():
    simulate_head(69.3, 0)
    flags, errors = run("calibrate", "scan.h5", "--reverse-angles")
    assert "opposite direction" in errors and float(flags.split()[1]) == pytest.approx(69.3, abs=0.2)


@pytest.mark.parametrize("noise", [0, 1])
def test_no_object_gives_low_confidence(noise):
    simulate()
    store("exchange/data", noise * np.random.default_rng(0).standard_normal(load("exchange/data").shape))
    assert calibrate()["confidence"] == "low"


def test_pasted_flags_saved_settings_and_auto_agree():
    simulate("--center-column=26.3", "--roll=2", "--views=144")
    truth = reconstruct()
    store("geometry/center_column", None)
    store("geometry/roll", None)
    pasted = reconstruct(*run("calibrate", "scan.h5", "--save=axis.toml")[0].split())
    assert np.linalg.norm(pasted - truth) < 0.1 * np.linalg.norm(reconstruct() - truth)
    np.testing.assert_array_equal(reconstruct("--settings=axis.toml"), pasted)
    np.testing.assert_allclose(reconstruct("--center-column=auto"), pasted, atol=3e-4)
    assert "--overwrite" in refusal("calibrate", "scan.h5", "--save=axis.toml")


def test_the_sweep_is_sharpest_at_the_true_center():
    simulate("--center-column=26", "--views=144")
    run("calibrate", "scan.h5", "--sweep=sheet.png", "--sweep-range=24:27:1", "--size=64", "--voxel-size=0.6")
    sheet = np.asarray(Image.open("sheet.png"), float)
    assert sheet.shape == (590, 542)
    tiles = [sheet[29 + 290 * (i // 2) :, 10 + 266 * (i % 2) :][:256, :256] for i in range(4)]
    assert np.argmax([np.sum(np.diff(tile) ** 2) for tile in tiles]) == 2
    assert sheet[10:24, 10:40].min() == 0  # the label is drawn in black


@pytest.mark.parametrize(
    ("scan", "flags", "words"),
    [
        ("--arc=120", "", "about 180"),
        ("--feed=200", "", "too steep"),
        ("", "--sweep-range 3:9", "--sweep FILE"),
        ("", "--sweep s.png --sweep-range 9:3", "must rise"),
        ("", "--save a.toml --sweep a.toml", ".png"),
        ("", "--save nowhere/a.toml", "folder"),
        ("", "--save scan.h5 --overwrite", ".toml"),
    ],
)
def test_refusals(scan, flags, words):
    simulate(*scan.split())
    assert words in refusal("calibrate", "scan.h5", *flags.split())


def test_a_flag_overrides_the_settings_and_they_override_the_file():
    simulate()
    os.mkdir("job")
    lines = ["output = 'made.h5'", "sod = 160", "sdd = 1", "arc = 1", "size = [5, 6, 7]", "flip_rows = true"]
    lines += ["transpose = false", "beam-hardening = [1, 0.25]", "iterations = 3  # for another command"]
    Path("job/settings.toml").write_text("\r\n".join(lines), encoding="utf-8-sig")
    run("fdk", "scan.h5", "--sdd=310", "--angle-step=5", "--settings=job/settings.toml")
    settings = json.loads(run("info", "job/made.h5", "--json")[0])["settings"]
    scan = settings["scan"]
    assert (scan["source_to_axis"], scan["source_to_detector"], scan["arc"]) == (160, 310, 360)
    assert (scan["flip_rows"], scan["beam_hardening"], settings["volume"]["size"]) == ("yes", "1,0.25", [5, 6, 7])
    assert "transpose" not in scan


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("roll = 1\ncenter-colum = 3", "line 2: there is no flag --center-colum; did you mean center-column?"),
        ("", "empty"),
        ("roll = 0,5", "line 1"),
        ("roll = 'much'", "not a number"),
        ("roll = nan", "not a number"),
        ("drift = 1", "true or false"),
        ("flip-rows = true\nflip_rows = true", "twice"),
        pytest.param("a." * 30000 + "a = 1", "dots", id="deep"),
        ("[size]\nx = 3", "[table]"),
        ("roll = 1".encode("utf-16").decode("latin-1"), "UTF-8"),
    ],
)
def test_broken_settings(text, words):
    simulate()
    Path("settings.toml").write_text(text, encoding="latin-1")
    assert words in refusal("fdk", "scan.h5", "-o", "volume.h5", "--settings=settings.toml")
