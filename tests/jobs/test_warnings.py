"""Tests that warnings are stored in every output, reach a batch's report, and fail a job with --strict."""

import glob
import json
import os
from pathlib import Path

import pytest
from formats import DISTANCES, FRAMES, write_images
from program import load, run, simulate
from volumes import ENCODINGS

GRID = ("--size=12,12,6", "--voxel-size=2", "--no-sync")
# The counts reach 2100, so this open beam draws a warning while the scan is prepared.
DOUBTFUL = "--open-beam=500"
DOUBT = "where the open beam is 500"
COMMANDS = {
    "fdk": ("fdk", "scan.h5", *GRID),
    "iterate": ("iterate", "scan.h5", *GRID, "--iterations=1"),
    "backproject": ("backproject", "scan.h5", *GRID),
    "convert": ("convert", "scan.h5", "--no-sync"),
}


@pytest.fixture(autouse=True)
def scan():
    simulate("--photons=2000", "--no-noise")


def printed(errors):
    return [line.partition("warning: ")[2] for line in errors.splitlines() if line.startswith("ctrecon: warning: ")]


def stored(name):
    return json.loads(run("info", name, "--json")[0])["warnings"]


@pytest.mark.parametrize("output", ENCODINGS)
def test_every_format_stores_them_and_a_rerun_repeats_them(output):
    name, *flags = output.split()
    job = (*COMMANDS["fdk"], "-o", name, *flags, DOUBTFUL, "--resume")
    warnings = printed(run(*job)[1])
    assert any(DOUBT in warning for warning in warnings)
    assert stored(name) == warnings and DOUBT in run("info", name)[0]
    assert json.loads(run("info", name, "--json")[0])["shape"] == [6, 12, 12]
    errors = run(*job)[1]
    assert "done already" in errors and printed(errors) == warnings
    stamp = os.stat(name).st_mtime_ns
    assert "--strict allows no warning" in run(*job, "--strict", "--overwrite", status=2)[1]
    assert os.stat(name).st_mtime_ns == stamp


@pytest.mark.parametrize("command", COMMANDS)
def test_strict_fails_each_command_at_a_warning_and_only_then(command):
    job = (*COMMANDS[command], "-o", "out.h5")
    Path("strict.toml").write_text("strict = true\n")
    assert DOUBT in run(*job, DOUBTFUL, "--settings=strict.toml", status=2)[1]
    assert not glob.glob("out*")
    run(*job, "--strict")
    assert "warnings" not in json.loads(load("settings", "out.h5"))
    warnings = printed(run(*job, DOUBTFUL, "--overwrite")[1])
    assert warnings and json.loads(load("settings", "out.h5"))["warnings"] == warnings


def test_a_notice_that_casts_no_doubt_on_the_volume_is_no_warning():
    job = (*COMMANDS["fdk"], "-o", "v.unknown", "--strict", "--resume")
    assert "will be HDF5" in run(*job)[1]
    errors = run(*job, "--preview=v.png")[1]
    assert "v.png is drawn only" in errors and not printed(errors)


def test_those_of_opening_a_scan_pass_through_every_file_that_is_made_from_it():
    write_images("images/p{:03}.tif", load(FRAMES))
    os.rename("images/p071.tif", "images/p073.tif")
    source = ("images", *DISTANCES, "--angles=scan.h5:/exchange/theta", "--open-beam=2100")
    assert "--strict allows no warning" in run("plan", *source, "--strict", status=2)[1]
    run("convert", *source, "-o", "converted.h5", "--no-sync")
    run("fdk", "converted.h5", "-o", "v.h5", *GRID)
    project = ("project", "v.h5", "--like=scan.h5", "-o", "projected.h5", "--no-sync")
    run(*project, "--strict", status=2)
    run(*project)
    assert "p071.tif" in stored("converted.h5")[0] and stored("v.h5")[0].startswith("when converted.h5 was made: ")
    assert "when v.h5 was made: when converted.h5" in stored("projected.h5")[0]


def test_shards_store_each_once_and_a_strict_one_destroys_nothing():
    job = (*COMMANDS["fdk"], "-o", "v.nrrd", DOUBTFUL)
    warnings = printed(run(*job, "--shard=0/2")[1])
    slab = Path("v.nrrd.partial.0-of-2").read_bytes()
    for shard in ("0/2", "1/2"):
        assert DOUBT in run(*job, f"--shard={shard}", "--strict", status=2)[1]
    assert glob.glob("v.*") == ["v.nrrd.partial.0-of-2"] and Path("v.nrrd.partial.0-of-2").read_bytes() == slab
    run(*job, "--shard=1/2")
    assert warnings and stored("v.nrrd") == warnings


def test_a_strict_solver_leaves_an_earlier_checkpoint():
    Path("v.h5.partial.checkpoint").write_text("hours of work")
    run(*COMMANDS["iterate"], "-o", "v.h5", DOUBTFUL, "--strict", status=2)
    assert glob.glob("v.*") == ["v.h5.partial.checkpoint"]


def test_a_batch_lists_them_when_it_runs_skips_and_refuses():
    job = '[[job]]\ninput = "scan.h5"\nsize = 8\noutput = "{}"\n'.format
    doubtful = "open-beam = 500\n"
    Path("jobs.toml").write_text(job("a.h5") + job("b.tif") + doubtful + job("c.h5") + doubtful + "strict = true\n")

    def batch(*flags):
        jobs = json.loads(run("batch", "jobs.toml", "--no-sync", "--json", *flags, status=1)[0])["jobs"]
        return [(job["state"], job["warnings"]) for job in jobs]

    first = batch()
    warnings = stored("b.tif")
    assert first[:2] == [("done", []), ("done", warnings)] and first[2][0] == "failed"
    assert DOUBT in " ".join(warnings) and DOUBT in " ".join(first[2][1])
    assert batch() == [("skipped", []), ("skipped", warnings), first[2]]
    assert batch("--strict") == [("skipped", []), ("failed", warnings), first[2]]
    table = run("batch", "jobs.toml", status=1)[0]
    assert f"b.tif\n  warning: {warnings[0]}\n" in table and "2 with warnings" in table
    assert os.path.exists("b.tif") and not os.path.exists("c.h5")
