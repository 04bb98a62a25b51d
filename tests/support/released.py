"""Helpers for the tests of tests/released_files. A `place` is a copy of a folder with inputs/ and outputs/."""

import json
import os
import shutil
from pathlib import Path

import h5py
import nrrd
import tifffile
from program import run
from volumes import read_voxels

RELEASED_FILES = Path(__file__).parents[1] / "released_files"
# The records name their inputs by absolute paths, which began with this when they were written.
FIRST_PLACE = "/tmp/scans"
# The records also name the devices, so the jobs run on the CPU even where the other tests use a GPU.
ON_THE_CPU = {"CTRECON_DEVICES": "cpu"}


def unpack(folder, place, copies=None):
    """Copies the files, and gives the inputs the time 0 that they had, since git keeps no times."""
    shutil.copytree(folder, place, dirs_exist_ok=True)
    for name, original in (copies or {}).items():
        shutil.copy(place / "inputs" / original, place / "inputs" / name)
    for path in (place / "inputs").rglob("*"):
        os.utime(path, (0, 0))
    return place.resolve()


def run_job(place, job, output, *flags, status=0):
    return run(*job, "-o", output, "--no-sync", *flags, status=status, cwd=place / "inputs", variables=ON_THE_CPU)


def run_batch(place, jobs, status=0):
    """Returns the batch's report on each of the jobs, which are keyed by the names of their stored outputs."""
    lines = []
    for name, (command, source, *flags) in jobs.items():
        keys = {"command": command, "input": source, "output": f"../outputs/{name}"}
        for flag in flags:
            key, _, value = flag.removeprefix("--").partition("=")
            keys[key] = value or True
        lines += ["[[job]]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())]
    (place / "inputs" / "jobs.toml").write_text("\n".join(lines), encoding="utf-8")
    flags = ("--json", "--no-sync", f"--logs={Path.cwd() / 'logs'}")
    report = run("batch", "jobs.toml", *flags, status=status, cwd=place / "inputs", variables=ON_THE_CPU)[0]
    return dict(zip(jobs, json.loads(report)["jobs"], strict=True))


def state_of(place):
    """Returns what would change if any output were written again, even with the same bytes."""
    statuses = {path: path.stat() for path in (place / "outputs").rglob("*")}
    return {path: (status.st_ino, status.st_size, status.st_mtime_ns) for path, status in statuses.items()}


def record_of(name):
    if name.endswith("/"):
        return json.loads(Path(name, "ctrecon.json").read_text(encoding="utf-8"))["settings"]
    if name.endswith(".nrrd"):
        return json.loads(nrrd.read_header(name)["settings"])
    if name.endswith(".tif"):
        with tifffile.TiffFile(name) as file:
            return json.loads(file.pages[0].tags[65000].value)
    with h5py.File(name) as file:
        return json.loads(file["settings"][()])


def values_of(name, command):
    if command not in ("project", "convert"):
        return read_voxels(name)
    with h5py.File(name) as file:
        return file["exchange/data"][()]


def text_of(record, place=FIRST_PLACE):
    """Returns a record as it would read in the first place. As text, two records also differ if keys change places,
    or if 2.0 becomes 2."""
    return json.dumps(record, indent=2).replace(json.dumps(str(place))[1:-1], FIRST_PLACE)
