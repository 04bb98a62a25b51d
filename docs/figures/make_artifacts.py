"""Draws the pictures of artifacts.md. Usage: python3 make_artifacts.py PATH/TO/ctrecon"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from add_faults import Values, polychromatic, read_transmission, scattered, uneven_columns, write_counts

RANDOM = np.random.default_rng(0)
SHAPE = (360, 8, 256)


def unchanged(transmission: Values) -> Values:
    return transmission


def zingers(transmission: Values) -> Values:
    return transmission + 0.5 * (RANDOM.random(SHAPE) < 0.001)


def hardened(transmission: Values) -> Values:
    return np.asarray(np.exp(-(np.sqrt(1 - 0.8 * np.log(transmission)) - 1) / 0.4))


def blotches(transmission: Values) -> Values:
    column = np.arange(SHAPE[2])
    offsets = 0.06 * ((column >= 70) & (column < 84)) - 0.06 * ((column >= 146) & (column < 154))
    return np.asarray(transmission ** (1 + 0.05 * np.isin(column, [58, 105, 175])) * np.exp(offsets))


def filtered(images: Values, response: Callable[[Values], NDArray[np.number]]) -> NDArray[np.complex128]:
    """Filters each row. `response` takes the frequency in cycles per pixel."""
    frequencies = np.fft.fftfreq(2 * SHAPE[2]).astype(np.float64)
    padded = np.pad(images, ((0, 0), (0, 0), (0, SHAPE[2])), "edge")
    return np.fft.ifft(np.fft.fft(padded) * response(frequencies))[..., : SHAPE[2]]


def fringes(transmission: Values) -> Values:
    """Applies the transport of intensity for a decay length of 1.5 pixels, to edges that the source has blurred."""
    length = 1.5 * 2 * np.pi
    return filtered(transmission, lambda f: np.exp(-((5 * f) ** 2)) * (1 + (length * f) ** 2)).real


def flickering(transmission: Values) -> Values:
    return transmission * RANDOM.uniform(0.45, 1, (SHAPE[0], 1, 1))


def rod(x: float, y: float, a: float, b: float, attenuation: float) -> dict[str, object]:
    return {"center": [x, y, 0], "semi_axes": [a, b, 999], "attenuation": attenuation}


PART = [rod(0, 0, 100, 80, 0.018), rod(45, 15, 16, 16, -0.018), rod(-40, -30, 11, 11, -0.018)]
PINS = [rod(-35, 20, 6, 6, 0.4), rod(20, -35, 7, 7, 0.4), rod(5, 45, 5, 5, 0.4)]


class Picture(NamedTuple):
    scan_flags: str
    spoil: Callable[[Values], Values]
    flags_before: str
    flags_after: str
    ellipsoids: list[dict[str, object]] | None = None  # The default is the head.


PICTURES = {
    "center": Picture("--center-column 131", unchanged, "--center-column 127.5", "--center-column auto"),
    "center-short": Picture(
        "--center-column 131 --arc 220", unchanged, "--center-column 127.5", "--center-column auto"
    ),
    "direction": Picture("--arc -360", unchanged, "--arc 360", "--arc 360 --reverse-angles"),
    "rings": Picture("", lambda transmission: uneven_columns(transmission, RANDOM), "", "--rings 2"),
    "outliers": Picture("", zingers, "", "--outliers 0.2"),
    "beam-hardening": Picture("", hardened, "", "--beam-hardening 1,0.2"),
    "drift": Picture("", flickering, "", "--open-beam auto --drift"),
    "truncation": Picture("", unchanged, "--crop 58:198 --no-extension", "--crop 58:198"),
    "wide-rings": Picture("", blotches, "", "--rings auto"),
    "cupping": Picture("", polychromatic, "", "--beam-hardening auto", PART),
    "scatter": Picture("--pixel-size 2", lambda transmission: scattered(transmission, 3, 30), "", "--scatter 3,60"),
    "phase": Picture(
        "--beam parallel --pixel-size 1", fringes, "", "--paganin 4.56e5 --energy 20 --propagation 1000", PART
    ),
    "metal": Picture(
        "", polychromatic, "", "--metal auto", [rod(0, 0, 100, 80, 0.01), rod(0, 8, 5, 5, -0.01), *PINS]
    ),
}


def grey_levels(values: Values, white: float) -> NDArray[np.uint8]:
    """Returns a slice with y upward, from 0 to `white` in 64 greys, which keep a PNG file small."""
    return np.asarray(np.round(np.clip(values[::-1] / white, 0, 1) * 63) * 4, np.uint8)


def draw(program: str, folder: Path, name: str) -> None:
    scan_flags, spoil, before, after, ellipsoids = PICTURES[name]

    def run(*words: str) -> None:
        subprocess.run([program, *" ".join(words).split(), "--overwrite", "--no-sync"], cwd=folder, check=True)

    if ellipsoids:
        (folder / "phantom.json").write_text(json.dumps({"ellipsoids": ellipsoids}))
        scan_flags += " --phantom phantom.json"
    run("simulate -o scan.h5 --detector 256,8", scan_flags)
    with h5py.File(folder / "scan.h5", "r+") as file:
        write_counts(file, spoil(read_transmission(file)), RANDOM)
    panels = []
    for flags in (before, after):
        run("fdk scan.h5 -o volume.h5 --size 240,240,1 --voxel-size 1", flags)
        with h5py.File(folder / "volume.h5") as file:
            panels += [grey_levels(file["volume/data"][0], 0.028), np.full((240, 8), 252, np.uint8)]
    Image.fromarray(np.hstack(panels[:-1])).save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for picture in PICTURES:
            draw(str(Path(sys.argv[1]).resolve()), Path(scratch), picture)
