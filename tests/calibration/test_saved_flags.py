"""The flags of the scan that `calibrate --save` stores with its results."""

import os
import tomllib
from pathlib import Path

import numpy as np
from formats import ANGLES, FLATS, FRAMES
from program import load, reconstruct, refusal, run, simulate


def test_the_settings_alone_describe_bare_frames():
    simulate("--center-column=26.3", "--views=144", "--photons=20000")
    for folder in ("results/deep", "habits"):
        os.makedirs(folder)
    os.symlink("results/deep", "link")
    np.save("frames.npy", load(FRAMES))
    angles = 'a "quoted" \\ é\n.txt'
    np.savetxt(angles, load(ANGLES), header="degrees", comments="")
    Path("habits/scanner.toml").write_text(f'sod = 1\nsdd = 300\nflats = "../scan.h5:/{FLATS.lstrip("/")}"\n')
    typed = ["--settings=habits/scanner.toml", "--sod=150", "--pixel-size=2,2.0", "--center-row=15.25"]
    typed += [f"--angles={angles}", "--angle-lines=2:145", "--roll=0.12345", "--flip-rows", "--rings=1"]
    quick = ["--bin=1,2", "--crop=:,2:30", "--center-column=auto", "--devices=cpu", "--cutoff=0.5"]
    pasted = run("calibrate", "frames.npy", *typed, *quick, "--save=link/axis.toml")[0].split()

    assert tomllib.loads(Path("link/axis.toml").read_text()) == {
        "center-column": float(pasted[1]),
        "sod": 150,
        "sdd": 300,
        "pixel-size": "2,2.0",
        "center-row": 15.25,
        "roll": 0.12345,
        "flats": "../../scan.h5:/exchange/data_white",
        "angles": "../../" + angles,
        "angle-lines": "2:145",
        "flip-rows": True,
        "rings": 1,
    }
    np.testing.assert_array_equal(
        reconstruct("--settings=link/axis.toml", scan="frames.npy"),
        reconstruct(*typed, *pasted[:2], scan="frames.npy"),
    )


def test_a_name_that_looks_like_a_number_stays_text():
    simulate()
    np.savetxt("1.50", load(ANGLES))
    run("calibrate", "scan.h5", "--angles=1.50", "--sod=+150", "--save=axis.toml")
    saved = tomllib.loads(Path("axis.toml").read_text())
    assert (saved["angles"], float(saved["sod"])) == ("1.50", 150)
    latin = os.fsdecode(b"caf\xe9.txt")
    assert "UTF-8" in refusal("calibrate", "scan.h5", f"--angles={latin}", "--save=other.toml")
