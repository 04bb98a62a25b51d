"""Tests that a command finds its job done before it measures anything in the frames."""

import json
import os
import shutil
from pathlib import Path

import pytest
from program import run, simulate
from vendors import write_scan

GRID = ("--size=12,12,6", "--voxel-size=2", "--no-sync")
CALIBRATED = "using --center-column"


@pytest.fixture(autouse=True)
def scan():
    simulate("--center-column=25")


@pytest.mark.parametrize("command", [("fdk",), ("iterate", "--iterations=1")], ids=lambda command: command[0])
def test_a_finished_job_is_not_calibrated_again(command):
    job = (*command, "scan.h5", "-o", "v.nrrd", *GRID, "--center-column=auto", "--resume")
    assert CALIBRATED in run(*job)[1]
    errors = run(*job, "--host-memory=1GiB")[1]
    assert "done already" in errors and CALIBRATED not in errors


def test_a_scanners_own_file_is_not_calibrated_again():
    job = ("fdk", write_scan("nikon"), "-o", "v/", *GRID, "--resume")
    assert CALIBRATED in run(*job)[1]
    errors = run(*job)[1]
    assert "done already" in errors and CALIBRATED not in errors


def test_a_finished_shard_is_not_calibrated_again():
    job = ("fdk", "scan.h5", "-o", "v.h5", *GRID, "--center-column=auto")
    run(*job, "--shard=0/2")
    errors = run(*job, "--shard=0/2")[1]
    assert "shard 0/2 is done" in errors and "done too: 1" in errors and CALIBRATED not in errors
    assert "joining" in run(*job, "--shard=1/2")[1]
    errors = run(*job, "--shard=0/2")[1]
    assert "v.h5 is done already" in errors and CALIBRATED not in errors


def test_another_request_or_a_damaged_output_is_not_taken_for_done():
    job = ("fdk", "scan.h5", "-o", "v.nrrd", *GRID, "--resume")
    run(*job, "--center-column=auto")
    for flag in ("--filter=hann", "--slices=1:", "--type=uint16", "--bin=2", "--center-row=3"):
        assert "exists, but" in run(*job, "--center-column=auto", flag, status=2)[1]
    assert "other settings" in run(*job, "--center-column=file", status=2)[1]
    shutil.copy("v.nrrd", "whole.nrrd")
    os.truncate("v.nrrd", os.path.getsize("v.nrrd") - 4)
    assert "not the whole result" in run(*job, "--center-column=auto", status=2)[1]
    shutil.copy("whole.nrrd", "v.nrrd")
    os.utime("scan.h5", (1, 1))
    assert "input files have changed" in run(*job, "--center-column=auto", status=2)[1]


@pytest.mark.parametrize(("center", "status"), [(25.1, 0), (25.5, 2)])
def test_an_output_of_the_first_release_is_done_if_its_axis_is_found_again(center, status):
    job = ("fdk", "scan.h5", "-o", "v.nrrd", *GRID, "--resume")
    run(*job, f"--center-column={center}")
    output = Path("v.nrrd")
    output.write_bytes(output.read_bytes().replace(b"request_id", b"unknown_id"))
    assert ("done already" in run(*job, "--center-column=auto", status=status)[1]) == (status == 0)


def test_a_batch_continues_a_calibrated_job(faults):
    keys = 'input = "scan.h5"\noutput = "v.h5"\nsize = 12\ncenter-column = "auto"\ncompress = true\n'
    Path("jobs.toml").write_text("[[job]]\n" + keys)
    faults.add("kill", "v.h5.partial.0-of-1", call="sync", times=1)
    job = ("fdk", "scan.h5", "-o", "v.h5", "--size=12", "--center-column=auto", "--compress")
    run(*job, status=-9, variables=faults.variables)
    assert b"ctrecon work" in Path("v.h5.partial.0-of-1").read_bytes()
    for state in ("done", "skipped"):
        assert json.loads(run("batch", "jobs.toml", "--json")[0])["jobs"][0]["state"] == state
