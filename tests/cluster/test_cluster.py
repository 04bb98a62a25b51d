"""Tests the sbatch examples under a real Slurm, and --shard auto under mpirun. Run it through with_slurm.sh."""

import glob
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from faults import wait_until
from program import PROGRAM, error_of, run, simulate
from volumes import assert_same, read_voxels

DATA = Path(__file__).parents[2] / "data"
FLAGS = ("--size=41,37,25", "--voxel-size=1", "--precision=exact")
ENVIRONMENT = os.environ | {"PATH": f"{os.path.dirname(PROGRAM)}:{os.environ['PATH']}", "CTRECON_DEVICES": "cpu"}


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate("--photons=2000", "--no-noise")


def submit(example, *arguments):
    subprocess.run(["sbatch", DATA / "slurm" / example, *arguments], env=ENVIRONMENT, check=True)
    return messages_of_all_jobs()


def messages_of_all_jobs():
    """Waits until the queue is empty, and returns all that its jobs printed."""
    wait_until(lambda: not subprocess.check_output(["squeue", "--noheader"]), seconds=120)
    return "".join(Path(name).read_text() for name in glob.glob("slurm-*.out"))


def assert_joined_from(count, name, messages):
    assert messages.count(f"joining the {count} shards") == 1 and messages.count("GUPS") == count, messages
    assert "error" not in messages and not glob.glob("*partial*")
    run("fdk", "scan.h5", "-o", "whole.h5", *FLAGS)
    assert_same(read_voxels(name), read_voxels("whole.h5"))


@pytest.mark.parametrize("example", ["fdk-array.sbatch", "fdk-step.sbatch"])
def test_one_scan_in_shards(example):
    assert_joined_from(8, "a $volume.h5", submit(example, "scan.h5", "-o", "a $volume.h5", *FLAGS))


def test_a_batch_in_shards():
    os.mkdir("scans")
    for name in "abcdef":
        shutil.copy("scan.h5", f"scans/{name}.h5")
    Path("jobs.toml").write_text((DATA / "batch/jobs.toml").read_text() + "size = [41, 37, 25]\nvoxel-size = 1\n")
    messages = submit("batch-array.sbatch", "jobs.toml")
    done = [int(count) for count in re.findall(r"(\d+) done, 0 skipped, 0 failed", messages)]
    assert len(done) == 4 and sum(done) == 6 and max(done) < 6, messages
    assert all(error_of(read_voxels(f"volumes/{name}.h5")) < 0.05 for name in "abcdef")


def test_mpirun():
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "-n", "3", PROGRAM]
    command += ["fdk", "scan.h5", "-o", "v.h5", *FLAGS, "--shard=auto"]
    done = subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True, timeout=120)
    assert_joined_from(3, "v.h5", done.stderr)


def test_an_array_that_is_submitted_from_within_a_step():
    submit_once = '[ "$SLURM_PROCID" != 0 ] || sbatch "$@"'
    command = ["srun", "-n3", "bash", "-c", submit_once, "-", DATA / "slurm/fdk-array.sbatch"]
    subprocess.run([*command, "scan.h5", "-o", "v.h5", *FLAGS], env=ENVIRONMENT, check=True, timeout=120)
    messages = messages_of_all_jobs()
    assert messages.count("inherited from an outer srun") == 8
    assert_joined_from(8, "v.h5", messages)
