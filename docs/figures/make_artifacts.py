"""Draws the pictures of artifacts.md. Usage: python3 make_artifacts.py PATH/TO/ctrecon"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Values: TypeAlias = NDArray[np.float64]
OPEN_BEAM = 50000
RANDOM = np.random.default_rng(0)
SHAPE = (360, 8, 256)


def unchanged(transmission: Values) -> Values:
    return transmission


def uneven_pixels(transmission: Values) -> Values:
    return transmission * (1 + 0.04 * RANDOM.standard_normal(SHAPE[2]) * (RANDOM.random(SHAPE[2]) < 0.15))


def zingers(transmission: Values) -> Values:
    return transmission + 0.5 * (RANDOM.random(SHAPE) < 0.001)


def hardened(transmission: Values) -> Values:
    return np.asarray(np.exp(-(np.sqrt(1 - 0.8 * np.log(transmission)) - 1) / 0.4))


def flickering(transmission: Values) -> Values:
    return transmission * RANDOM.uniform(0.45, 1, (SHAPE[0], 1, 1))


# The flags of simulate, what spoils the frames, and the flags of fdk before and after the cure.
PICTURES: dict[str, tuple[str, Callable[[Values], Values], str, str]] = {
    "center": ("--center-column 131", unchanged, "--center-column 127.5", "--center-column auto"),
    "center-short": ("--center-column 131 --arc 220", unchanged, "--center-column 127.5", "--center-column auto"),
    "direction": ("--arc -360", unchanged, "--arc 360", "--arc 360 --reverse-angles"),
    "rings": ("", uneven_pixels, "", "--rings 2"),
    "outliers": ("", zingers, "", "--outliers 0.2"),
    "beam-hardening": ("", hardened, "", "--beam-hardening 1,0.2"),
    "drift": ("", flickering, "", "--open-beam auto --drift"),
    "truncation": ("", unchanged, "--crop 58:198 --no-extension", "--crop 58:198"),
}


def draw(program: str, folder: Path, name: str) -> None:
    scan_flags, spoil, *fdk_flags = PICTURES[name]

    def run(*words: str) -> None:
        subprocess.run([program, *" ".join(words).split(), "--overwrite", "--no-sync"], cwd=folder, check=True)

    run("simulate -o scan.h5 --detector 256,8", scan_flags)
    with h5py.File(folder / "scan.h5", "r+") as file:
        frames = file["exchange/data"]
        frames[...] = RANDOM.poisson(8 * OPEN_BEAM * spoil(np.exp(-frames[()]))) / 8
        file["exchange/data_white"] = np.full(SHAPE[1:], OPEN_BEAM)
    panels = []
    for flags in fdk_flags:
        run("fdk scan.h5 -o volume.h5 --size 240,240,1 --voxel-size 1", flags)
        with h5py.File(folder / "volume.h5") as file:
            panels += [np.clip(file["volume/data"][0][::-1] / 0.028, 0, 1), np.ones((240, 8))]
    grey = np.round(np.hstack(panels[:-1]) * 63).astype(np.uint8) * 4
    Image.fromarray(grey).save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for picture in PICTURES:
            draw(str(Path(sys.argv[1]).resolve()), Path(scratch), picture)
