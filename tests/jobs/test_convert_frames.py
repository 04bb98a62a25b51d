"""Tests the line integrals that ctrecon convert writes as TIFF."""

import glob
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from formats import FRAMES, GEOMETRY, assert_same
from numpy.testing import assert_array_equal
from program import load, reconstruct, refusal, run, simulate, store
from volumes import read_voxels

both_forms = pytest.mark.parametrize("name", ["frames.tif", "frames/"])


@both_forms
def test_they_are_the_corrected_line_integrals_and_need_no_flags(counts, name):
    flags = ("--rings=2", "--crop=2:47,1:30", "--views=::2", "--roll=1", "--bin=2,1", "--beam-hardening=1,0.1")
    for output in (name, "frames.h5"):
        run("convert", "scan.h5", "-o", output, "--no-sync", *flags)
    frames = read_voxels(name)
    assert frames.dtype == "f4" and frames.max() > 0.5
    assert_array_equal(frames, load(FRAMES, "frames.h5"))
    assert_same(name.rstrip("/"), expected=reconstruct(*flags))
    assert json.loads(run("info", name, "--json")[0])["kind"] == "scan"
    run("convert", name, "-o", "back.h5", "--sod=140", "--no-sync")
    assert_array_equal(load(FRAMES, "back.h5"), frames)
    assert load("geometry/source_to_axis", "back.h5") == 140


@pytest.mark.parametrize("flag", ["--feed=5", "--beam=parallel"])
def test_any_geometry_is_kept_and_nan_is_repaired(flag):
    simulate(flag)
    frames = load(FRAMES)
    frames[3, 16, 20] = np.nan
    store(FRAMES, frames)
    run("convert", "scan.h5", "-o", "frames.tif", "--no-sync")
    assert tifffile.imread("frames.tif")[3, 16, 20] == pytest.approx(frames[3, 16, 21], rel=0.2)
    with tifffile.TiffFile("frames.tif") as file:
        assert file.shaped_metadata[0]["values"] == "line-integrals"
    run("convert", "frames.tif", "-o", "back.h5", "--no-sync")
    for dataset in ["geometry/vectors"] if flag == "--feed=5" else ["geometry/beam", "exchange/theta"]:
        assert_array_equal(load(dataset, "back.h5"), load(dataset))


@both_forms
def test_warnings_pass_on(counts, name):
    job = ("convert", "scan.h5", "-o", name, "--open-beam=500", "--no-sync")
    assert "--strict" in run(*job, "--strict", status=2)[1] and not glob.glob("frames*")
    run(*job)
    assert any("open beam is 500" in text for text in json.loads(run("info", name, "--json")[0])["warnings"])


@both_forms
def test_they_appear_only_when_complete_and_replace_nothing_unasked(counts, faults, name):
    job = ("convert", "scan.h5", "-o", name, "--no-sync")
    faults.add("full", "view_0040" if name == "frames/" else ".partial")
    assert "disk is full" in run(*job, status=1, variables=faults.variables)[1] and not glob.glob("frames*")
    run(*job)
    assert "--overwrite" in refusal(*job)
    assert "input" in refusal("convert", name, "-o", name, "--overwrite")
    run(*job, "--views=:60", "--overwrite")
    assert len(read_voxels(name)) == 60


def test_a_folder_that_has_lost_frames_is_not_given_its_geometry(counts):
    run("convert", "scan.h5", "-o", "frames/", "--no-sync")
    os.remove("frames/view_0071.tif")
    assert "describes 72 views" in refusal("fdk", "frames", "-o", "v.h5")
    run("fdk", "frames", "-o", "v.h5", "--size=8", "--no-sync", *GEOMETRY)


def test_a_batch_finds_them_done(counts):
    job = '[[job]]\ncommand = "convert"\ninput = "scan.h5"\noutput = "{}"\n'
    Path("jobs.toml").write_text(job.format("frames.tif") + job.format("frames/"))

    def states():
        report = run("batch", "jobs.toml", "--json", "--no-sync", "--overwrite")[0]
        return [job["state"] for job in json.loads(report)["jobs"]]

    assert states() == ["done"] * 2 and states() == ["skipped"] * 2
    os.truncate("frames.tif", 10000)
    os.remove("frames/view_0005.tif")
    assert states() == ["done"] * 2


def test_a_description_that_cannot_be_used_is_never_dropped_in_silence(counts):
    run("convert", "scan.h5", "-o", "frames/", "--no-sync")
    job = ("plan", "frames", "--sod=150", "--sdd=225", "--pixel-size=1.5", "--arc=360")
    os.remove("frames/view_0071.tif")
    assert re.search("warning: .*its geometry is not used", run(*job)[1])
    with open("frames/ctrecon-frames.json", "a") as file:
        file.write(",")
    assert "ctrecon-frames.json holds the geometry" in refusal(*job)
