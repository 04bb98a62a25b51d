"""Tests the unfinished work of earlier releases. The folder's README has the commands that wrote it."""

import os
import shutil
from pathlib import Path

import pytest
from program import refusal, run

FOLDER = Path(__file__).parents[1] / "released_files" / "format_1"


@pytest.fixture(autouse=True)
def work():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    os.utime("counts.h5", (0, 0))


def assert_refused_and_kept(job, work):
    """The release computed other values, so its work must never be joined to new work."""
    errors = refusal(*job)
    assert work in errors and "another release" in errors and "--overwrite" in errors
    assert Path(work).read_bytes() == (FOLDER / work).read_bytes()


def test_a_shard_of_format_1():
    grid = ("--size=20,18,10", "--voxel-size=1,1.1,1.2", "--volume-center=0.5,-0.3,0.2", "--devices=cpu")
    job = ("fdk", "counts.h5", "-o", "unfinished.h5", *grid)
    for shard in ("0/2", "1/2"):
        assert_refused_and_kept((*job, f"--shard={shard}"), "unfinished.h5.partial.0-of-2")
    assert "done too: 0" in run(*job, "--shard=1/2", "--overwrite")[1]
    errors = run(*job, "--shard=0/2", "--overwrite")[1]
    assert "starting anew, without the 5 slices" in errors and "joining" in errors


def test_a_checkpoint_of_format_1():
    job = ("iterate", "counts.h5", "--size=8", "--voxel-size=3", "--views=::5", "--bin=2", "--iterations=4")
    job = (*job, "-o", "unsolved.h5", "--devices=cpu", "--resume")
    assert_refused_and_kept(job, "unsolved.h5.partial.checkpoint")
    assert "iteration 1:" in run(*job, "--overwrite")[1]
