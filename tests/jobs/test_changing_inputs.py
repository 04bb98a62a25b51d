"""Tests jobs whose input changes while they run."""

import glob
import os
import shutil

import h5py
import numpy as np
import pytest
from faults import wait_until
from formats import FRAMES, GEOMETRY, write_images
from program import load, run, start
from volumes import in_slabs

GRID = ("--size=24,24,48", "--voxel-size=1.5,1.5,0.5")
FDK = ("fdk", "scan.h5", *GRID, "--flats=flats.h5", "--angles=angles.txt")


@pytest.fixture(autouse=True)
def inputs(counts):
    shutil.copy("scan.h5", "flats.h5")
    np.savetxt("angles.txt", np.arange(72) * 5)


def overwrite(name):
    """Changes the frames in place, and sets the modification time back, as `cp -p` may."""
    before = os.stat(name)
    with h5py.File(name) as scan:
        offset, frames = scan[FRAMES].id.get_offset(), scan[FRAMES][()]
    with open(name, "r+b") as file:
        file.seek(offset)
        file.write((frames + 1).tobytes())
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(name):
    shutil.copy2(name, "new")
    os.replace("new", name)


def append(name):
    with open(name, "ab") as file:
        file.write(b"\n")


def run_and_change(faults, job, change, name):
    """Holds the job at a write of its output while `change` is applied to a file. Returns its status and errors."""
    faults.add("hold")
    with start(*job, "-o", "out.h5", variables=faults.variables) as process:
        wait_until(lambda: faults.left() == 0)
        change(name)
        faults.release()
        errors = process.communicate()[1]
    return process.returncode, errors


@pytest.mark.parametrize(
    ("job", "change", "name"),
    [
        (FDK, overwrite, "scan.h5"),
        (FDK, replace, "flats.h5"),
        (FDK, append, "angles.txt"),
        (("backproject", "scan.h5", *GRID), append, "scan.h5"),
        (("convert", "scan.h5"), overwrite, "scan.h5"),
        (("project", "volume.h5", "--like=scan.h5"), replace, "volume.h5"),
    ],
)
def test_the_job_fails(faults, job, change, name):
    run("fdk", "scan.h5", "-o", "volume.h5", "--size=8", "--no-sync")
    status, errors = run_and_change(faults, job, change, name)
    assert status == 2 and f"{name} has changed" in errors and not glob.glob("out.h5*")


def test_no_other_shard_joins_the_slices(faults):
    assert run_and_change(faults, (*FDK, "--shard=0/2"), overwrite, "scan.h5")[0] == 2
    assert "done too: 0" in run(*FDK, "-o", "out.h5", "--shard=1/2")[1]
    assert "continuing" not in run(*FDK, "-o", "out.h5", "--shard=0/2")[1]


def test_slices_from_before_the_change_are_not_kept(faults):
    faults.add("full", after_bytes=24 * 4 * 24**2)
    assert "slices are kept" in run(*FDK, "-o", "out.h5", in_slabs(FDK), status=1, variables=faults.variables)[1]
    status, errors = run_and_change(faults, (*FDK, "--resume"), overwrite, "scan.h5")
    assert status == 2 and "continuing" in errors and not glob.glob("out.h5*")


def test_a_folder_may_gain_other_files_but_no_frames(faults):
    write_images("images/p{:03}.tif", load(FRAMES))
    job = ("fdk", "images", *GRID, *GEOMETRY, "--open-beam=2100", "--overwrite")
    assert run_and_change(faults, job, append, "images/notes.md")[0] == 0
    (faults.folder / "go").unlink()
    status, errors = run_and_change(
        faults, job, lambda name: shutil.copy("images/p071.tif", name), "images/p072.tif"
    )
    assert status == 2 and "frames were added" in errors


def test_a_solver_that_has_read_its_scan_finishes(faults):
    job = ("iterate", "scan.h5", *GRID, "--iterations=2", "--checkpoint-seconds=0")
    run(*job, "-o", "right.h5")
    assert run_and_change(faults, job, overwrite, "scan.h5")[0] == 0
    np.testing.assert_array_equal(load("volume/data", "out.h5"), load("volume/data", "right.h5"))


@pytest.mark.parametrize("mode", [0o400, 0o644])
def test_setting_permissions_is_no_change(faults, mode):
    os.chmod("scan.h5", 0o644)
    assert run_and_change(faults, FDK, lambda name: os.chmod(name, mode), "scan.h5")[0] == 0
