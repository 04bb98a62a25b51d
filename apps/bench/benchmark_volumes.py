"""Times the volume formats, in the working directory. CTRECON names the program, by default build/ctrecon.

`fdk` reconstructs workload R from file to file into several formats, and compares each with float32 HDF5.
`convert` converts a float32 HDF5 volume, and compares that with reading and writing its bytes.
The cases take turns, so that a change in the machine's load meets them all.
"""

import argparse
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


def fdk_cases(size: int, folder: Path, outputs: Path) -> dict[str, Command]:
    """Simulates workload R, scaled to the size, and returns the commands that reconstruct it."""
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
    measure([PROGRAM, "simulate", "-o", scan, "--photons=20000", *flags])
    fdk = [PROGRAM, "fdk", scan, f"--size={size}", "--voxel-size=1", "--mask=none", "--no-sync", "-o"]
    return {
        "float32 HDF5": [*fdk, f"{outputs}/volume.h5"],
        "uint16 HDF5, automatic window": [*fdk, f"{outputs}/volume.h5", "--type=uint16"],
        "uint16 OME-Zarr, automatic window": [*fdk, f"{outputs}/volume.ome.zarr", "--type=uint16"],
    }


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
    makers = {"fdk": fdk_cases, "convert": convert_cases}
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
