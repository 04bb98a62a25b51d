"""Times whole commands, in the working directory. CTRECON names the program, by default build/ctrecon.

`fdk` reconstructs workload R from file to file into several formats, and compares each with float32 HDF5.
`corrections` reconstructs it with each of several corrections, and compares that with the plain command.
`convert` converts a float32 HDF5 volume, and compares that with reading and writing its bytes.
The cases take turns, so that a change in the machine's load meets them all.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

PROGRAM = os.environ.get("CTRECON", "build/ctrecon")
Command = list[str]


def measure(command: Command) -> tuple[float, float]:
    """Runs the command, and returns its seconds and its peak resident memory in MiB.

    The peak is at least that of this script, from which the command is forked."""
    began = time.monotonic()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        messages = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{messages}")
    return time.monotonic() - began, usage.ru_maxrss / 1024


def compare(cases: dict[str, Command], outputs: Path, repeats: int) -> None:
    """Prints each case's median time, also over that of the first case. The cases write into `outputs`."""
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(repeats):
        for name, command in cases.items():
            outputs.mkdir()
            os.sync()
            runs[name].append(measure(command))
            shutil.rmtree(outputs)
    medians = {name: statistics.median(seconds for seconds, _ in runs[name]) for name in cases}
    first = next(iter(medians.values()))
    for name, median in medians.items():
        each = ", ".join(f"{seconds:.2f}" for seconds, _ in runs[name])
        peak = max(memory for _, memory in runs[name])
        print(f"{name}: {median:.2f} s ({each}), {median / first:.2f} times the first, {peak:.0f} MiB")


def simulate(size: int, folder: Path, *more_flags: str) -> str:
    """Simulates workload R, scaled to the size, and returns the path of the scan."""
    scan = str(folder / "scan.h5")
    middle = (size - 1) / 2
    geometry = {
        "detector": size,
        "views": size * 1440 // 1024 + 1,
        "pixel-size": 2,
        "sod": 2 * size,
        "sdd": 4 * size,
        "start-angle": 5.85,
        "center-column": middle + 7.3,
        "center-row": middle - 4.6,
        "roll": 0.3,
    }
    flags = [f"--{name}={value}" for name, value in geometry.items()]
    measure([PROGRAM, "simulate", "-o", scan, "--photons=20000", *flags, *more_flags])
    return scan


def fdk_cases(size: int, folder: Path, outputs: Path) -> dict[str, Command]:
    scan = simulate(size, folder)
    fdk = [PROGRAM, "fdk", scan, f"--size={size}", "--voxel-size=1", "--mask=none", "--no-sync", "-o"]
    return {
        "float32 HDF5": [*fdk, f"{outputs}/volume.h5"],
        "uint16 HDF5, automatic window": [*fdk, f"{outputs}/volume.h5", "--type=uint16"],
        "uint16 HDF5, compressed": [*fdk, f"{outputs}/volume.h5", "--type=uint16", "--compress"],
        "uint16 OME-Zarr, automatic window": [*fdk, f"{outputs}/volume.ome.zarr", "--type=uint16"],
    }


def correction_cases(size: int, folder: Path, outputs: Path) -> dict[str, Command]:
    """The object is a part with voids and three pins. Its lengths below are fractions of the volume's side."""
    shapes = [((0.0, 0.0, 0.0), (0.4, 0.32, 0.42), 2)]
    shapes += [((0.2 - 0.05 * i, 0.03 * i - 0.1, 0.07 * i - 0.25), (0.03, 0.02, 0.03), -2) for i in range(8)]
    shapes += [(center, (0.012, 0.012, 0.15), 60) for center in [(-0.15, -0.1, 0), (0.2, 0.1, 0.1), (0, 0.2, -0.1)]]
    ellipsoids = [
        {"center": [size * x for x in center], "semi_axes": [size * x for x in axes], "attenuation": value / size}
        for center, axes, value in shapes
    ]
    (folder / "part.json").write_text(json.dumps({"ellipsoids": ellipsoids}))
    scan = simulate(size, folder, f"--phantom={folder}/part.json")
    fdk = [PROGRAM, "fdk", scan, "--mask=none", "--no-sync", "-o", f"{outputs}/volume.h5"]
    corrections = [
        "",
        "--rings 2 --outliers 0.2 --beam-hardening 1,0.1 --drift",
        "--paganin 800 --energy 20",
        "--paganin 500000 --energy 5",
        "--scatter 0.1,24",
        "--scatter 0.1,200",
        "--auto",
        "--metal auto",
    ]
    cases = {flags or "plain": [*fdk, f"--size={size}", "--voxel-size=1", *flags.split()] for flags in corrections}
    return cases | {"--bin 4": [*fdk, f"--size={size // 4}", "--voxel-size=4", "--bin=4"]}


def convert_cases(size: int, folder: Path, outputs: Path) -> dict[str, Command]:
    """Writes a volume of Gaussian noise, and returns the commands that copy and convert it."""
    volume = str(folder / "volume.h5")
    noise = np.random.default_rng(1).normal(0.02, 0.002, (size, size)).astype(np.float32)
    with h5py.File(volume, "w") as file:
        data = file.create_dataset("volume/data", (size, size, size), np.float32)
        data.attrs["units"] = "1/mm"
        for z in range(size):
            data[z] = np.roll(noise, z * 1001)
        for axis in "xyz":
            file[f"volume/{axis}"] = np.arange(size, dtype=float)
            file[f"volume/{axis}"].attrs["units"] = "mm"
    convert = [PROGRAM, "convert", volume, "--host-memory=2GiB", "-o"]
    return {
        "dd, with a sync": ["dd", f"if={volume}", f"of={outputs}/copy", "bs=16M", "conv=fsync"],
        "float32 NRRD": [*convert, f"{outputs}/volume.nrrd"],
        "float32 TIFF slices": [*convert, f"{outputs}/slices/"],
        "uint16 HDF5, automatic window": [*convert, f"{outputs}/volume.h5", "--type=uint16"],
        "uint16 OME-Zarr, automatic window": [*convert, f"{outputs}/volume.ome.zarr", "--type=uint16"],
    }


def main() -> None:
    makers = {"fdk": fdk_cases, "corrections": correction_cases, "convert": convert_cases}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=makers)
    parser.add_argument("--size", type=int, default=1024, help="the voxels along each side of the volume")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as name:
        outputs = Path(name) / "outputs"
        compare(makers[arguments.command](arguments.size, Path(name), outputs), outputs, arguments.repeats)


if __name__ == "__main__":
    main()
