"""Tests --shard, with which several processes make one volume."""

import glob
import os
import re
import resource
import signal

import numpy as np
import pytest
from faults import wait_until
from program import DEVICE, load, refusal, run, simulate, start, store
from volumes import ENCODINGS, assert_same, in_slabs, read_voxels

JOB = ("fdk", "scan.h5", "--size=64,64,75", "--voxel-size=0.6,0.6,0.4", "--precision=exact")
SLICE_BYTES = 4 * 64**2


@pytest.fixture(autouse=True)
def scan(counts):
    pass


def unsharded(output="v.h5", *flags):
    """Returns the voxels that the job writes without shards."""
    run(*JOB, "-o", *("whole-" + output).split(), *flags, "--no-sync")
    return read_voxels("whole-" + output.split()[0])


@pytest.mark.parametrize("output", ENCODINGS)
def test_the_last_shard_joins_the_slabs_into_any_format(output):
    name = output.split()[0]
    for index, devices, awaited in ((2, DEVICE, "0, 1"), (0, "cpu,cpu:memory=2MiB", "1")):
        errors = run(*JOB, "-o", *output.split(), f"--shard={index}/3", "--devices", devices, "--preview=v.png")[1]
        assert f"done too: {awaited}\n" in errors and not os.path.exists(name) and not os.path.exists("v.png")
    assert "wrote" in run(*JOB, "-o", *output.split(), "--shard=1/3", "--preview=v.png")[1]
    assert_same(read_voxels(name), unsharded(output))
    assert os.path.exists("v.png") and not glob.glob("*partial*")
    assert "done already" in run(*JOB, "-o", *output.split(), "--shard=0/3")[1]


@pytest.mark.parametrize(
    "flags", ["--rings=2 --outliers=0.2", "--drift --open-beam=auto", "--center-column=auto", "--slices=30:33"]
)
def test_every_shard_finds_the_same_corrections(flags):
    simulate("--photons=20000", "--detector=64,40", "--center-column=32.3", "--roll=0.5")
    for index in range(5):
        threads = {"OMP_NUM_THREADS": str(1 + index % 3)}
        run(*JOB, "-o", "v.h5", *flags.split(), f"--shard={index}/5", variables=threads)
    assert_same(read_voxels("v.h5"), unsharded("v.h5", *flags.split()))


def test_a_shard_reads_only_its_own_rows():
    simulate()
    frames = load("exchange/data")
    frames[1:-1, 24:, 20] = np.nan
    store("exchange/data", frames)
    assert "NaN" not in run(*JOB, "-o", "v.h5", "--shard=0/3")[1]
    assert "NaN" in run(*JOB, "-o", "v.h5", "--shard=2/3")[1]


@pytest.mark.parametrize("output", ["v.h5", "v/", "v.h5 --overwrite --preview=v.png"])
def test_shards_that_finish_at_the_same_moment(faults, output):
    name = output.split()[0]
    expected = unsharded(name)
    for attempt in range(4):
        os.mkdir(f"{attempt}")
        (faults.folder / "go").unlink(missing_ok=True)
        for index in range(6):
            faults.add("hold", f"partial.{index}-of", call="sync")
        job = (JOB[0], "../scan.h5", *JOB[2:], "-o", *output.split())
        shards = [start(*job, f"--shard={i}/6", cwd=f"{attempt}", variables=faults.variables) for i in range(6)]
        wait_until(lambda: faults.left() == 0)
        faults.release()
        messages = [shard.communicate()[1] for shard in shards]
        assert [shard.returncode for shard in shards] == [0] * 6, "".join(messages)
        assert sum("the 6 shards" in message for message in messages) == 1
        assert_same(read_voxels(f"{attempt}/{name}"), expected)
        assert not glob.glob(f"{attempt}/*partial*")


def test_a_shard_that_is_killed_resumes_when_it_is_run_again(faults):
    faults.add("hold", after_bytes=18 * SLICE_BYTES)
    with start(
        *JOB, "-o", "v.h5", "--shard=0/2", in_slabs((*JOB, "--slices=0:36")), variables=faults.variables
    ) as process:
        wait_until(lambda: faults.left() == 0 and [call[0] for call in faults.trace()].count("end-sync") >= 2)
        assert "another process" in refusal(*JOB, "-o", "v.h5", "--shard=0/2")
        process.kill()
    assert "done too: 0" in run(*JOB, "-o", "v.h5", "--shard=1/2")[1]
    done = re.search(r"continuing: (\d+) of 36", run(*JOB, "-o", "v.h5", "--shard=0/2")[1])
    assert 0 < int(done[1]) < 36
    assert_same(read_voxels("v.h5"), unsharded())


def test_any_shard_finishes_a_join_that_was_killed(faults):
    run(*JOB, "-o", "v.h5", "--shard=0/2")
    faults.add("kill", "v.h5.partial", after_bytes=50 * SLICE_BYTES)
    run(*JOB, "-o", "v.h5", "--shard=1/2", status=-signal.SIGKILL, variables=faults.variables)
    assert "36 of 36 slices are done" in run(*JOB, "-o", "v.h5", "--shard=0/2")[1]
    assert_same(read_voxels("v.h5"), unsharded())
    assert not glob.glob("*partial*")


def test_a_join_keeps_no_levels_of_another_window(faults):
    job = (*JOB, "-o", "v.h5", "--type=uint16")
    for index in range(4):
        run(*job, f"--shard={index}/5")
    faults.add("full", "v.h5.partial", after_bytes=25 * SLICE_BYTES)
    assert "finished slices are kept" in run(*job, "--shard=4/5", status=1, variables=faults.variables)[1]
    # A value that was computed again, on other devices, may move the window. This one moves it far.
    with open("v.h5.partial.0-of-5", "r+b") as slab:
        slab.write(np.float32(0.5).tobytes())
    run(*job, "--shard=0/5")
    run("convert", "v.h5", "-o", "values.h5", "--type=float32")
    expected = unsharded()
    expected[0, 0, 0] = 0.5
    np.testing.assert_allclose(read_voxels("values.h5"), expected, atol=2e-5)


@pytest.mark.parametrize(("first", "second"), [("v/", "v"), ("v", "v/")])
def test_shards_of_a_folder_and_of_a_file_of_that_name_are_never_joined(first, second):
    run(*JOB, "-o", first, "--shard=0/2")
    assert "another format" in refusal(*JOB, "-o", second, "--shard=1/2")
    assert "done too: 0" in run(*JOB, "-o", second, "--shard=1/2", "--overwrite")[1]
    run(*JOB, "-o", second, "--shard=0/2", "--overwrite")
    assert_same(read_voxels(second), unsharded(second))


def test_a_flag_that_the_format_implies_makes_no_other_job():
    for output, flag in (("v.zarr", "--compress"), ("v.dcm", "--type=uint16")):
        run(*JOB, "-o", output, "--shard=0/2")
        run(*JOB, "-o", output, "--shard=1/2", flag)
        assert os.path.isdir(output)


def test_shards_of_different_jobs_are_never_joined():
    run(*JOB, "-o", "v.h5", "--shard=0/2")
    assert "filter was" in refusal(*JOB, "-o", "v.h5", "--shard=1/2", "--filter=hann")
    assert "done too: 0" in run(*JOB, "-o", "v.h5", "--shard=1/2", "--filter=hann", "--overwrite")[1]
    run(*JOB, "-o", "v.h5", "--shard=0/2", "--filter=hann", "--overwrite")
    assert_same(read_voxels("v.h5"), unsharded("v.h5", "--filter=hann"))
    assert "--overwrite" in refusal(*JOB, "-o", "v.h5", "--shard=0/2")


def test_a_run_with_another_shard_count_does_not_ignore_finished_shards():
    run(*JOB, "-o", "v.h5", "--shard=0/4")
    before = sorted(os.listdir())
    errors = run(*JOB, "-o", "v.h5", "--shard=auto", status=2, variables=slurm_array(3, 3, 3))[1]
    assert "taking shard 0/1" in errors and "--shard I/4" in errors and sorted(os.listdir()) == before
    assert "--shard I/4" in refusal(*JOB, "-o", "v.h5", "--resume")
    run(*JOB, "-o", "v.h5", "--shard=0/2", "--overwrite")
    run(*JOB, "-o", "v.h5", "--shard=1/2")
    assert "done already" in run(*JOB, "-o", "v.h5", "--shard=0/1")[1] and not glob.glob("*partial*")


def test_a_join_opens_one_shard_at_a_time():
    job = ("fdk", "scan.h5", "--size=8,8,24", "--voxel-size=1", "--views=::4", "--devices=cpu")
    for index in range(24):
        run(
            *job,
            "-o",
            "v.h5",
            f"--shard={index}/24",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)),
        )
    run(*job, "-o", "whole.h5")
    assert_same(read_voxels("v.h5"), read_voxels("whole.h5"))


def slurm_array(task, first, last, step=1, count=None):
    """Returns the environment that Slurm gives to one task of a job array."""
    count = count or (last - first) // step + 1
    values = {"ID": task, "MIN": first, "MAX": last, "STEP": step, "COUNT": count}
    return {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in values.items()}


def slurm_step(rank, tasks, on_this_node=None):
    """Returns the environment of a task that srun started on a single node."""
    values = {"PROCID": rank, "NTASKS": tasks, "STEP_NUM_TASKS": tasks, "STEP_TASKS_PER_NODE": tasks}
    values["GTIDS"] = ",".join(map(str, range(on_this_node or tasks)))
    return {f"SLURM_{name}": str(value) for name, value in values.items()}


# A batch script keeps the variables of the step in which it was submitted, except for its own rank.
INHERITED_STEP = slurm_step(0, 4, on_this_node=1)
PTY_SHELL = slurm_step(0, 4) | {"SLURM_PTY_PORT": "43685"}
SRUNS_PMI = {"PMI_RANK": "0", "PMI_SIZE": "4", "PMI_JOBID": "3.0"}


@pytest.mark.parametrize(
    ("variables", "shard"),
    [
        (slurm_array(4, 1, 4), "3/4"),
        (slurm_array(20, 10, 30, 5), "2/5"),
        (slurm_array(1, 0, 2) | {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, "1/3"),
        (slurm_array(1, 0, 2) | {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, "3/6"),
        ({"PMI_RANK": "1", "PMI_SIZE": "3", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, "1/3"),
        ({"OMPI_COMM_WORLD_RANK": "6", "OMPI_COMM_WORLD_SIZE": "7"}, "6/7"),
        (slurm_array(1, 0, 2) | slurm_step(0, 2), "2/6"),
        (slurm_array(1, 0, 2) | INHERITED_STEP, "1/3"),
        (slurm_array(1, 0, 2) | PTY_SHELL | INHERITED_STEP | SRUNS_PMI, "1/3"),
        (PTY_SHELL | {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "5"}, "0/5"),
        (PTY_SHELL | SRUNS_PMI | {"PMI_SIZE": "5", "MPI_LOCALRANKID": "0"}, "0/5"),
    ],
)
def test_auto_takes_the_shard_from_the_launcher(variables, shard):
    errors = run(*JOB, "-o", "v.h5", "--shard=auto", variables=variables)[1]
    name, value = re.search(rf"taking shard {shard}, from (\w+)=(\d+)", errors).groups()
    assert variables[name] == value and f"shard {shard} is done" in errors


@pytest.mark.parametrize(
    ("shard", "variables", "words"),
    [
        ("3/3", {}, "from 0"),
        ("1", {}, "I/N"),
        ("0/0", {}, "1 or more"),
        ("auto", {}, "mpirun"),
        ("auto", {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, "srun"),
        ("auto", INHERITED_STEP, "inherited"),
        ("auto", PTY_SHELL, "--shard I/N"),
        ("auto", PTY_SHELL | SRUNS_PMI, "--shard I/N"),
        ("auto", slurm_array(3, 1, 7, count=3), "evenly spaced"),
    ],
)
def test_an_invalid_shard_is_refused(shard, variables, words):
    assert words in refusal(*JOB, "-o", "v.h5", "--shard", shard, variables=variables)
