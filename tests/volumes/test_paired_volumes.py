"""Tests that a header and its NAME.raw keep the promises of a single file."""

import glob
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from faults import wait_until
from program import refusal, run, start
from volumes import read_voxels

pytestmark = pytest.mark.usefixtures("counts")
JOB = ("fdk", "scan.h5", "--size=24,20,8", "--voxel-size=1.5", "--no-sync")
OTHER = "--filter=hann"
HEADERS = ["v.vgi", "v.mhd"]


def files():
    return {name: Path(name).read_bytes() for name in glob.glob("v.*")}


@pytest.mark.parametrize("name", HEADERS)
def test_only_overwrite_replaces_a_pair_and_the_modes_stay(name):
    run(*JOB, "-o", name)
    os.chmod(name, 0o640)
    os.chmod("v.raw", 0o600)
    old = files()
    assert "--overwrite" in refusal(*JOB, "-o", name, OTHER) and files() == old
    run(*JOB, "-o", name, OTHER, "--overwrite")
    assert sorted(files()) == sorted(old) and all(files()[one] != old[one] for one in old)
    assert [os.stat(one).st_mode & 0o777 for one in (name, "v.raw")] == [0o640, 0o600]


@pytest.mark.parametrize("name", HEADERS)
def test_an_unrelated_raw_file_is_never_replaced(name):
    Path("v.raw").write_text("mine")
    for flags in ((), ("--overwrite",), ("--shard=0/2",)):
        assert "v.raw" in refusal(*JOB, "-o", name, *flags)
    assert files() == {"v.raw": b"mine"}


def test_a_raw_file_with_another_header_or_use_is_never_replaced():
    run(*JOB, "-o", "v.mhd")
    old = files()
    assert "belongs to v.mhd" in refusal(*JOB, "-o", "v.vgi", "--overwrite")
    assert "destroy the input" in refusal("convert", "v.mhd", "-o", "v.vgi", "--overwrite")
    assert "preview" in refusal(*JOB, "-o", "v.mhd", "--overwrite", "--preview=v.raw")
    shutil.copy("v.mhd", "copy.mhd")
    assert "belongs to copy.mhd" in refusal(*JOB, "-o", "v.mhd", "--overwrite")
    assert files() == old
    os.remove("v.raw")
    assert "belongs to v.mhd" in refusal(*JOB, "-o", "v.vgi")


@pytest.mark.parametrize("word", ["v.vgi.partial", "v.vgi.partial.header"])
def test_a_failed_overwrite_leaves_the_old_pair(faults, word):
    run(*JOB, "-o", "v.vgi")
    old = files()
    faults.add("full", word)
    run(*JOB, "-o", "v.vgi", OTHER, "--overwrite", status=1, variables=faults.variables)
    assert {name: files()[name] for name in old} == old


def test_nothing_appears_early_and_a_raw_file_that_appears_meanwhile_stays(faults):
    faults.add("hold")
    with start(*JOB, "-o", "v.vgi", "--overwrite", variables=faults.variables) as process:
        wait_until(lambda: faults.left() == 0)
        assert all(".partial" in name for name in files())
        assert "another process is writing v.vgi" in refusal(*JOB, "-o", "v.vgi")
        assert "another process is writing v.raw" in refusal(*JOB, "-o", "v.mhd")
        Path("v.raw").write_text("mine")
        faults.release()
        errors = process.communicate()[1]
    assert process.returncode == 1 and "it is complete" in errors and not os.path.exists("v.vgi")
    os.mkdir("free")
    os.rename("v.vgi.partial", "free/v.raw")
    assert "v.raw" in refusal(*JOB, "-o", "v.vgi", "--overwrite") and files()["v.raw"] == b"mine"
    os.rename("v.vgi.partial.header", "free/v.vgi")
    run(*JOB, "-o", "whole.h5")
    np.testing.assert_array_equal(read_voxels("free/v.vgi"), read_voxels("whole.h5"))


@pytest.mark.parametrize("name", HEADERS)
def test_a_job_is_done_only_if_both_files_are_whole(name):
    run(*JOB, "-o", name)
    assert "done already" in run(*JOB, "-o", name, "--resume")[1]
    os.truncate("v.raw", 1000)
    assert "not the whole result" in refusal(*JOB, "-o", name, "--resume")
    assert "v.raw" in refusal("info", name)
    os.remove("v.raw")
    assert "done already" not in run(*JOB, "-o", name, "--resume", "--overwrite")[1]
    assert read_voxels(name).shape == (8, 20, 24)


def test_the_next_run_settles_a_commit_that_was_killed():
    run(*JOB, "-o", "v.vgi")
    whole = files()
    # The old header has been moved aside, and the voxels are still the old ones.
    os.rename("v.vgi", "v.vgi.partial.old-header")
    Path("v.vgi.partial.header").write_text("a new header")
    assert "v.vgi exists" in run(*JOB, "-o", "v.vgi", OTHER, status=2)[1] and files() == whole
    # The new voxels have their name, and their header waits with the same time of modification.
    os.rename("v.vgi", "v.vgi.partial.header")
    run(*JOB, "-o", "v.vgi", "--resume")
    assert files() == whole


def test_a_batch_knows_that_two_jobs_share_a_raw_file():
    jobs = "".join(f'[[job]]\ninput = "scan.h5"\noutput = "{name}"\n' for name in HEADERS)
    Path("batch.toml").write_text(jobs)
    assert "both write v.raw" in refusal("batch", "batch.toml")
