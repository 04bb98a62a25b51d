"""Tests the commands on the files of the second release. The folder's README says how they were made.

If a test here fails, users' finished jobs are no longer found done: change the program, and never the files.
"""

import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from program import run
from released import RELEASED_FILES, record_of, run_batch, run_job, state_of, text_of, unpack
from volumes import read_voxels

FOLDER = RELEASED_FILES / "second_release"
MANIFEST = json.loads((FOLDER / "cases.json").read_text())
JOBS = {name: shlex.split(line) for name, line in MANIFEST["outputs"].items()}
UNFINISHED = {name: shlex.split(line) for name, line in MANIFEST["unfinished"].items()}
# A batch finds these jobs done. Their commands have no --resume.
ONLY_IN_BATCHES = {
    name: job
    for name, job in JOBS.items()
    if job[0] == "backproject" or (job[0] == "convert" and job[1] != "volume.h5")
}
# A job that estimates a value stores it, and its last digits may differ between processors.
ESTIMATING = [name for name in JOBS if name.startswith("auto")] + ["everything-fdk.h5", "pwls-defaults.h5"]
HDF5_VOLUMES = [name for name, job in JOBS.items() if name.endswith(".h5") and job[0] != "convert"]
# Unfinished work is continued only while kMethodRevision has this value.
STORED_REVISION = 5


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """One copy serves all the tests that leave the files as they are."""
    return unpack(FOLDER, tmp_path_factory.mktemp("second_release"))


def test_the_manifest_lists_every_output():
    names = [name for name in os.listdir(FOLDER / "outputs") if not name.endswith(".raw")]
    assert sorted(names) == sorted(name.rstrip("/") for name in JOBS)


@pytest.mark.parametrize("name", [name for name in JOBS if name not in ONLY_IN_BATCHES])
def test_resume_finds_it_done(place, name):
    before = state_of(place)
    errors = run_job(place, JOBS[name], f"../outputs/{name}", "--resume")[1]
    assert "is done already" in errors and state_of(place) == before
    if name.startswith("rotated"):
        assert "warning: the views leave many directions unmeasured" in errors


def test_a_batch_skips_the_other_outputs(place):
    before = state_of(place)
    states = {name: report["state"] for name, report in run_batch(place, ONLY_IN_BATCHES).items()}
    assert states == dict.fromkeys(ONLY_IN_BATCHES, "skipped") and state_of(place) == before


@pytest.mark.parametrize("name", HDF5_VOLUMES)
def test_the_job_writes_the_same_again(place, name):
    stored, fresh = f"{place}/outputs/{name}", f"{Path.cwd()}/{name}"
    run_job(place, JOBS[name], fresh)
    record, expected = record_of(fresh), record_of(stored)
    if name in ESTIMATING:
        assert record["request_id"] == expected["request_id"]
    else:
        # Neither the warnings nor the residuals are part of the job's identity.
        for key in ("warnings", "residuals"):
            record[key] = expected[key] = None
        assert "job_id" in expected and text_of(record, place) == text_of(expected)
    values, expected = read_voxels(fresh).astype(float), read_voxels(stored).astype(float)
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(values, expected, rtol=0, atol=0.01 * np.ptp(expected))


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("filter-gains.h5", "--filter-gains=1,0.5,0.1"),
        ("float32.ome.zarr", "--zarr-version=0.5"),
        ("rotated.dcm/", "--hounsfield=0.021"),
        ("rotated.mha", "--volume-rotation=10,-20,31"),
        ("stack.h5", "--stack-step=4.5"),
        ("everything-pwls.h5", "--smoothness=0.6"),
    ],
)
def test_resume_refuses_it_with_another_option(place, name, flag):
    before = state_of(place)
    errors = run_job(place, JOBS[name], f"../outputs/{name}", flag, "--resume", status=2)[1]
    assert "it was made with other settings" in errors and state_of(place) == before


@pytest.mark.parametrize("name", UNFINISHED)
def test_unfinished_work_is_continued_unless_the_methods_have_changed(tmp_path, name):
    place = unpack(FOLDER, tmp_path)
    job, output = [word for word in UNFINISHED[name] if word != "--shard=0/2"], f"../unfinished/{name}"
    is_shard = job != UNFINISHED[name]
    flag = "--shard=1/2" if is_shard else "--resume"
    source = (RELEASED_FILES.parents[1] / "src/output/job_identity.cpp").read_text()
    if int(re.search(r"kMethodRevision = (\d+)", source)[1]) != STORED_REVISION:
        assert "another release" in run_job(place, job, output, flag, status=2)[1]
        return
    errors = run_job(place, job, output, flag)[1]
    assert ("the 2 shards" if is_shard else "continuing after iteration") in errors
    assert not list((place / "unfinished").glob(f"{name}.partial*"))
    run_job(place, job, f"../{name}")
    expected = read_voxels(place / name)
    np.testing.assert_allclose(read_voxels(place / "unfinished" / name), expected, atol=1e-3 * expected.max())


@pytest.mark.parametrize("machine", ["format_1/server.json", "second_release/server.json"])
def test_a_machine_file_with_cards_gives_each_card_work(machine):
    scan = FOLDER / "inputs" / "counts.h5"
    job = ("plan", scan, "--size=2048", "--voxel-size=0.005", "--mask=none", "--json")
    parts = json.loads(run(*job, "--machine", RELEASED_FILES / machine, "--devices=0,1,2,3")[0])["parts"]
    assert {part["device"] for part in parts} == {0, 1, 2, 3}


def test_a_machine_file_that_the_command_wrote():
    job = ("plan", FOLDER / "inputs" / "counts.h5", "--machine", FOLDER / "machine.json", "--devices=cpu")
    assert "AMD EPYC" in run(*job)[0]
