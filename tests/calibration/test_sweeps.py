"""Sweeps of any numeric flag."""

import math

import numpy as np
import pytest
from PIL import Image
from program import DEVICE, reconstruct, refusal, run, simulate, store
from vendors import write_scan

GRID = ("--size=32,32,25", "--voxel-size=1.25", "--slices=17:18")
LOW, HIGH = -0.01, 0.07


def sweep(flag_range, count, *flags, scan="scan.h5"):
    """Returns the tiles of the sheet with one grey for each voxel, and the command's messages."""
    sheet = ("--sweep=sheet.png", f"--sweep-range={flag_range}", f"--preview-window={LOW},{HIGH}", "--overwrite")
    messages = run("calibrate", scan, *sheet, *GRID, *flags)[1]
    assert f"each of {count} " in messages
    greys = np.asarray(Image.open("sheet.png"), int)
    places = [divmod(i, math.ceil(count**0.5)) for i in range(count)]
    return [greys[29 + 290 * row :, 10 + 266 * column :][:256:8, :256:8][::-1] for row, column in places], messages


def assert_is_the_slice_of_fdk(tile, *flags, scan="scan.h5"):
    greys = 255 * np.clip((reconstruct(*GRID, *flags, scan=scan)[0] - LOW) / (HIGH - LOW), 0, 1)
    assert abs(tile - greys).max() < (0.51 if DEVICE == "cpu" else 1)


@pytest.mark.parametrize(
    ("flag_range", "values", "others"),
    [
        ("roll=-3:3:3", ["-3", "0", "3"], "--filter=hann --roll=9"),
        ("sod=140:160:20", ["140", "160"], ""),
        ("pixel-size=2,1.8:2:0.2", ["2,1.8", "2,2"], ""),
        ("cutoff=0.4:1:0.6", ["0.4", "1"], "--bin=1,2"),
        ("rings=1:2", ["1", "2"], "--rings=auto"),
        ("beam-hardening=1,0:0.3:0.3", ["1,0", "1,0.3"], "--beam-hardening=2 --metal=0.04"),
        ("scatter=0.1:0.2:0.1,8", ["0.1,8", "0.2,8"], ""),
    ],
)
def test_each_tile_is_the_slice_of_fdk(flag_range, values, others):
    simulate("--photons=3000")
    tiles, _ = sweep(flag_range, len(values), *others.split())
    assert abs(tiles[0] - tiles[-1]).max() > 1
    for tile, value in zip(tiles, values, strict=True):
        assert_is_the_slice_of_fdk(tile, *others.split(), f"--{flag_range.split('=')[0]}={value}")


def test_the_estimates_are_made_once_and_hold_for_every_tile():
    simulate("--center-column=26.3", "--roll=2", "--views=144")
    store("geometry/center_column", None)
    store("geometry/roll", None)
    tiles, messages = sweep("beam-hardening=1,0:0.2:0.2", 2, "--center-column=auto")
    assert messages.count("using --center-column") == 1
    assert_is_the_slice_of_fdk(tiles[0], "--center-column=auto")


def test_every_tile_has_the_direction_that_was_found_in_a_scanners_file():
    path = write_scan("nikon", ("X=1.4", "X=-1.4"), ("Step=-3", "Step=3"))
    tiles, messages = sweep("beam-hardening=1,0:0.2:0.2", 2, scan=path)
    assert "--reverse-angles" in messages
    assert_is_the_slice_of_fdk(tiles[0], "--beam-hardening=1,0", scan=path)


def test_the_default_greys_hold_the_brightest_tile():
    simulate()
    run("calibrate", "scan.h5", "--sweep=sheet.png", "--sweep-range=beam-hardening=1:3:1", *GRID)
    greys = np.asarray(Image.open("sheet.png"), float)
    middles = [greys[29 + 290 * (i // 2) + 128, 10 + 266 * (i % 2) + 128] for i in range(3)]
    assert 200 < middles[2] < 255 and middles[2] - middles[1] == pytest.approx(middles[1] - middles[0], abs=2)


def test_a_sweep_of_centers_takes_the_window():
    simulate()
    tiles, _ = sweep("22:24:2", 2)
    assert_is_the_slice_of_fdk(tiles[1], "--center-column=24")


def test_a_flag_without_an_effect_gets_a_notice():
    simulate()
    assert "all slices are equal" in sweep("outliers=5:6:1", 2)[1]


def test_refusals():
    simulate()
    for flag_range, words in [
        ("rol=0:1", "sweep one of sod, sdd"),
        ("filter=0:1", "takes no number"),
        ("voxel-size=1:2", "grid"),
        ("rings=1:3:0.5", "whole numbers"),
        ("roll=1", "one range"),
        ("scatter=0:1,2:3", "one range"),
        ("scatter=0.1:0.2", "2 numbers"),
        ("roll=1:0", "must rise"),
        ("sod=-100:200:100", "with --sod -100: "),
        ("cutoff=0:1", "with --cutoff 0: "),
    ]:
        assert words in refusal("calibrate", "scan.h5", "--sweep=s.png", f"--sweep-range={flag_range}")
    assert "--sweep FILE" in refusal("calibrate", "scan.h5", "--sweep-range=roll=0:1")
    assert "--sweep FILE" in refusal("calibrate", "scan.h5", "--preview-window=0,1")
