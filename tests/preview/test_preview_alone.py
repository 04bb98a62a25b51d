"""A preview without a volume, and the window of a preview."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from program import load, peak_mib, refusal, run, simulate

GRID = ("--size=41,36,25", "--voxel-size=1")


def picture(command, *flags, source="scan.h5"):
    run(command, source, "--preview=p.png", "--overwrite", "--no-sync", *flags)
    return np.asarray(Image.open("p.png"), int)


@pytest.mark.parametrize(
    ("scan", "command"),
    [
        ("--photons=5000", "fdk --rings=1 --hounsfield=0.02 --metal=0.04"),
        ("--roll=2", "fdk --volume-rotation=10,20,30 --volume-center=2,-3,1 --slices=3:20"),
        ("--arc=720 --feed=10", "fdk"),
        ("", "iterate --iterations=2"),
        ("", "backproject"),
    ],
)
def test_a_preview_alone_is_that_of_the_written_volume(scan, command):
    simulate(*scan.split())
    # A GPU chooses another kernel for a thin grid. In fast precision, that could change a digit of the grey scale.
    words = [*command.split(), *GRID, "--precision=exact"]
    before = os.listdir()
    alone = picture(*words)
    assert sorted(os.listdir()) == sorted([*before, "p.png"])
    assert abs(alone - picture(*words, "-o", "volume.h5")).max() <= 1


def test_a_preview_alone_needs_no_room_for_the_volume():
    run("simulate", "-o", "scan.h5", "--detector=16", "--views=8", "--no-sync")
    grid_of_30_gib = ("--size=2000", "--voxel-size=0.006", "--devices=cpu")
    assert peak_mib("fdk", "scan.h5", "--preview=p.png", *grid_of_30_gib) < 300


def test_the_window_sets_black_and_white():
    simulate()
    values = picture("fdk", *GRID, "-o", "volume.h5", "--preview-window=-0.01,0.03")
    # The ellipsoid of 0.02/mm is the most frequent grey between those of air and of the paper.
    assert np.bincount(values.ravel())[100:250].argmax() + 100 == pytest.approx(255 * 0.75, abs=2)
    for flag in ("--window=-0.01,0.03", "--preview-window=-0.01,0.03"):
        assert abs(picture("fdk", *GRID, flag) - values).max() <= 1
        np.testing.assert_array_equal(picture("convert", flag, source="volume.h5"), values)

    volume = load("volume/data", "volume.h5")
    shown = np.concatenate([plane.ravel() for plane in (volume[12], volume[:, 18], volume[:, :, 20])])
    low, high = np.percentile(shown[shown != 0].astype(float), [20, 90])
    in_values = picture("convert", f"--window={low},{high}", source="volume.h5")
    assert abs(picture("convert", "--window=20%,90%", source="volume.h5") - in_values).max() <= 1
    assert "does not rise" in run("convert", "volume.h5", "--preview=q.png", "--window=5,99%")[1]


def test_shared_settings_may_hold_what_only_a_volume_needs():
    simulate()
    Path("shared.toml").write_text('type = "uint8"\nresume = true\npreview-window = [0, 1]\n')
    wanted = picture("fdk", *GRID, "--window=0,0.03")
    np.testing.assert_array_equal(picture("fdk", *GRID, "--settings=shared.toml", "--window=0,0.03"), wanted)


def test_refusals():
    simulate()
    for flags, words in [
        ("", "--output is required"),
        ("--preview=p.png --resume", "--resume is for a volume"),
        ("--preview=p.png --shard=0/2", "--shard is for a volume"),
        ("--preview=p.png --type=uint8", "-o"),
        ("--preview=p.png --window=1,0", "must rise"),
        ("--preview=p.png --preview-window=0,101%", "0% to 100%"),
        ("--preview=scan.h5 --overwrite", "input"),
        ("-o v.h5 --preview-window=0,1", "add --preview"),
    ]:
        assert words in refusal("fdk", "scan.h5", *flags.split())
    run("fdk", "scan.h5", "--preview=p.png", "--volume-center=0,0,500", "--strict", status=2)
    assert not os.path.exists("p.png")
    Path("jobs.toml").write_text('[[job]]\ninput = "scan.h5"\npreview = "p.png"\n')
    assert "needs the key output" in refusal("batch", "jobs.toml")
