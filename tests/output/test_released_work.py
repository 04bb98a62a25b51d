"""Tests resuming the unfinished work of earlier releases. The folder's README has the commands that wrote it."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from program import run
from volumes import read_voxels

FOLDER = Path(__file__).parents[1] / "released_files" / "format_1"


@pytest.fixture(autouse=True)
def work():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    os.utime("counts.h5", (0, 0))


def test_a_shard_of_format_1():
    grid = ("--size=20,18,10", "--voxel-size=1,1.1,1.2", "--volume-center=0.5,-0.3,0.2", "--devices=cpu")
    assert "joining" in run("fdk", "counts.h5", "-o", "unfinished.h5", *grid, "--shard=1/2")[1]
    np.testing.assert_allclose(read_voxels("unfinished.h5"), read_voxels("volume.h5"), atol=1e-6)


def test_a_checkpoint_of_format_1():
    job = ("iterate", "counts.h5", "--size=8", "--voxel-size=3", "--views=::5", "--bin=2", "--iterations=4")
    assert "after iteration 1" in run(*job, "-o", "unsolved.h5", "--devices=cpu", "--resume")[1]
    run(*job, "-o", "whole.h5", "--devices=cpu")
    np.testing.assert_allclose(read_voxels("unsolved.h5"), read_voxels("whole.h5"), atol=1e-6)
