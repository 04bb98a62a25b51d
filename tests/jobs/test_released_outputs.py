"""Finished outputs that an earlier release wrote.

A `job_id` is a digest of ordered JSON, so the order and the spelling of its keys and values are a stored format.
If a test here fails, users' finished jobs are no longer found done: change the program, and never the files.
"""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from released import RELEASED_FILES, record_of, run_batch, run_job, state_of, text_of, unpack, values_of

FOLDER = RELEASED_FILES / "format_1" / "finished"
MANIFEST = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))
ALL_JOBS = {name: shlex.split(line) for name, line in MANIFEST["outputs"].items()}
# The first release read Nikon's direction, axis offset and roll with the wrong signs, which spoiled its outputs.
MIRRORED = {name: job for name, job in ALL_JOBS.items() if job[1].startswith("nikon")}
JOBS = {name: job for name, job in ALL_JOBS.items() if name not in MIRRORED}
RESUMABLE = [name for name, job in JOBS.items() if job[0] in ("fdk", "iterate")]
# The release kept voxels that some views miss, and left a step at the ends of rows. For each output that shows
# this, the pair holds the share of voxels that the mask keeps, and how much of the largest value they may be off.
CORRECTED = {
    "everything-vectors.nrrd": (0.5, 3e-3),
    "everything-sub-scan.nrrd": (0.5, 3e-3),
    "settings-fdk.nrrd": (0.75, 3e-3),
    "cone-vectors.nrrd": (1, 3e-3),
    "flats-in-a-folder.nrrd": (1, 7e-3),
    "rows-alone.nrrd": (0.5, 0.012),
    # The release faded the voxels near the edges of these two rows.
    "crop-by-binning.nrrd": (0.75, 0.25),
    # This half fan has only six views, so its voxels depend on the shape of the weights.
    "open-ranges.nrrd": (1, 0.15),
}
# The release solved only for the voxels that it wrote, although the object reaches beyond these grids.
CUT_OFF = {
    "everything-iterate.nrrd",
    "default-grid.nrrd",
    "settings-iterate.nrrd",
    "cgls.h5",
    "os-sart-defaults/",
}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """One copy serves all the tests that leave the files as they are."""
    return unpack(FOLDER, tmp_path_factory.mktemp("finished"), MANIFEST["copies"])


def test_the_manifest_lists_every_output():
    assert sorted(os.listdir(FOLDER / "outputs")) == sorted(name.rstrip("/") for name in ALL_JOBS)


@pytest.mark.parametrize("name", RESUMABLE)
def test_resume_finds_it_done(place, name):
    before = state_of(place)
    assert "is done already" in run_job(place, JOBS[name], f"../outputs/{name}", "--resume")[1]
    assert state_of(place) == before


def test_a_batch_skips_them(place):
    # TOML cannot hold a file name that is not UTF-8.
    jobs = {name: job for name, job in JOBS.items() if name != "not-utf-8.nrrd"}
    before = state_of(place)
    states = {name: report["state"] for name, report in run_batch(place, jobs).items()}
    assert states == dict.fromkeys(jobs, "skipped")
    assert state_of(place) == before


@pytest.mark.parametrize("name", JOBS)
def test_the_job_writes_the_same_again(place, name):
    stored, fresh = f"{place}/outputs/{name}", f"{Path.cwd()}/{name}"
    notices = run_job(place, JOBS[name], fresh)[1]

    record, expected = record_of(fresh), record_of(stored)
    # Neither of these is part of the job's identity, and the release stored neither.
    record = {key: value for key, value in record.items() if key not in ("warnings", "request_id")}
    if name in CUT_OFF:
        assert "may reach beyond the volume" in notices
        run_job(place, JOBS[name], fresh, "--no-surroundings", "--overwrite")
    if "residuals" in expected:
        assert record_of(fresh)["residuals"] == pytest.approx(expected["residuals"], rel=0.01)
        record["residuals"] = expected["residuals"]
    assert "job_id" in expected and text_of(record, place) == text_of(expected)

    values, expected = values_of(fresh, JOBS[name][0]), values_of(stored, JOBS[name][0])
    assert values.shape == expected.shape and values.dtype == expected.dtype and np.ptp(expected) > 0
    share_kept, tolerance = CORRECTED.get(name, (1, 2e-3))
    if share_kept < 1:
        assert np.mean(values != 0) == share_kept
        expected = np.where(values != 0, expected, 0)
    np.testing.assert_allclose(values.astype(float), expected, rtol=0, atol=tolerance * float(abs(expected).max()))


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("float32.h5", "--filter=hann"),
        ("float32.h5", "--compress"),
        ("float32.tif", "--roll=0.001"),
        ("float32.nrrd", "--flip-rows"),
        ("float32/", "--rings=1"),
        ("given-window.nrrd", "--window=-0.01,0.07"),
        ("automatic-window.h5", "--window=-0.01,0.06"),
        ("everything-fdk.h5", "--start-angle=6"),
        ("everything-iterate.nrrd", "--subsets=3"),
        ("fista-tv.nrrd", "--tv-weight=0.02"),
    ],
)
def test_resume_refuses_it_with_another_option(place, name, flag):
    before = state_of(place)
    errors = run_job(place, JOBS[name], f"../outputs/{name}", flag, "--resume", status=2)[1]
    assert "it was made with other settings" in errors
    assert state_of(place) == before


def test_a_batch_refuses_them_with_another_option(place):
    changes = {"backproject.h5": "--projector=siddon", "project.h5": "--crop=1:", "convert.h5": "--rings=1"}
    jobs = {name: [*ALL_JOBS[name], flag] for name, flag in changes.items()}
    for report in run_batch(place, jobs, status=1).values():
        assert report["state"] == "failed" and "it was made with other settings" in report["reason"]


def test_mirrored_nikon_outputs_are_not_taken_as_done(place):
    before = state_of(place)
    reason = "read the scan's geometry differently"
    assert reason in run_job(place, MIRRORED["nikon.nrrd"], "../outputs/nikon.nrrd", "--resume", status=2)[1]
    reports = run_batch(place, MIRRORED, status=1).values()
    assert len(reports) == 3 and all(reason in report["reason"] for report in reports)
    assert state_of(place) == before


def test_resume_refuses_it_once_an_input_is_touched(tmp_path):
    place = unpack(FOLDER, tmp_path, MANIFEST["copies"])
    os.utime(place / "inputs" / "angles.txt", (1, 1))
    errors = run_job(place, JOBS["angle-list.nrrd"], "../outputs/angle-list.nrrd", "--resume", status=2)[1]
    assert "the input files have changed" in errors
