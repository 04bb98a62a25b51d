"""Tests of `iterate` on problems whose vectors do not fit in the host memory that it may use."""

import glob
import json
import os
import signal

import numpy as np
import pytest
from program import load, peak_mib, refusal, run, simulate

# One volume has 3.9 MiB and the scan 1.1 MiB, so the vectors of every method exceed the limit.
SMALL = ("iterate", "scan.h5", "--size=101,101,100", "--voxel-size=0.4", "--iterations=3", "--no-sync")
LIMITED = ("--host-memory=10MiB", "--devices=cpu:threads=2")


def simulate_few_views():
    simulate("--detector=192,128", "--views=12", "--pixel-size=0.5", "--photons=2000", "--no-noise")


def assert_same_within_rounding(path, expected_path):
    expected = load("volume/data", expected_path)
    assert expected.max() > 0.01
    np.testing.assert_allclose(load("volume/data", path), expected, rtol=0, atol=2e-4 * expected.max())
    residuals = [json.loads(load("settings", one))["residuals"] for one in (path, expected_path)]
    np.testing.assert_allclose(*residuals, rtol=1e-4)


@pytest.mark.parametrize(
    "flags",
    [
        "sirt --start=fdk --mask=fov",
        "os-sart --non-negative",
        "cgls --mask=cylinder",
        "fista-tv",
        "pwls --smoothness=0.1",
    ],
)
def test_a_limit_does_not_change_the_result(flags):
    simulate_few_views()
    job = (*SMALL, "--method", *flags.split())
    run(*job, "-o", "free.h5", "--devices=cpu")
    run(*job, "-o", "limited.h5", *LIMITED)
    assert_same_within_rounding("limited.h5", "free.h5")
    assert sorted(os.listdir()) == ["free.h5", "limited.h5", "phantom.json", "scan.h5"]


@pytest.mark.parametrize(
    ("scan", "size"),
    [(("--detector=96,96", "--views=4"), "256,256,256"), (("--detector=512,512", "--views=64"), "8,8,8")],
    ids=["large volume", "large scan"],
)
def test_host_memory_bounds_the_process(scan, size):
    """Each large vector has 64 MiB, and CGLS has three of them."""
    job = ("iterate", "scan.h5", "--overwrite", "--no-sync", "--iterations=2", "--start=fdk", "--mask=fov")
    job += ("--checkpoint-seconds=0", "--devices=cpu:threads=2")
    simulate()
    idle = peak_mib(*job, "-o", "tiny.h5", "--size=8", "--voxel-size=4")
    width = int(scan[0].split(",")[1])
    simulate(*scan, f"--pixel-size={96 / width}")
    job += (f"--size={size}", f"--voxel-size={40 / int(size.split(',')[0])}")
    assert peak_mib(*job, "-o", "limited.h5", "--host-memory=32MiB") - idle < 32
    assert peak_mib(*job, "-o", "free.h5") - idle > 192
    assert_same_within_rounding("limited.h5", "free.h5")


@pytest.mark.parametrize(("first", "second"), [(LIMITED, ("--devices=cpu,cpu",)), (("--devices=cpu",), LIMITED)])
def test_a_checkpoint_resumes_under_another_limit_and_device_list(faults, first, second):
    simulate_few_views()
    job = (*SMALL, "--method=fista-tv", "--checkpoint-seconds=0")
    run(*job, "-o", "whole.h5", "--devices=cpu", variables=faults.variables)
    bytes_of_both = sum(size for call, name, _, size in faults.trace() if call == "write" and ".checkpoint" in name)
    faults.add("kill", ".checkpoint", after_bytes=bytes_of_both * 3 // 4)
    run(*job, "-o", "v.h5", *first, status=-signal.SIGKILL, variables=faults.variables)
    assert not glob.glob(".*")
    assert "continuing after iteration 1" in run(*job, "-o", "v.h5", "--resume", *second)[1]
    assert_same_within_rounding("v.h5", "whole.h5")


def test_vectors_spill_into_the_outputs_folder(faults):
    simulate_few_views()
    os.mkdir("results")
    faults.add("full", "ctrecon-scratch")
    errors = run(*SMALL, "-o", "results/v.h5", *LIMITED, status=1, variables=faults.variables)[1]
    assert "cannot write a scratch file in results" in errors and "No space" in errors
    assert os.listdir("results") == []


def test_vectors_that_the_disk_cannot_hold_are_refused_at_once():
    simulate()
    disk = os.statvfs(".")
    # The volume takes half of the free space, and FISTA needs six of them.
    side = round((disk.f_bavail * disk.f_frsize / 8) ** (1 / 3))
    flags = (f"--size={side}", f"--voxel-size={40 / side}", "--method=fista-tv", "--host-memory=1GiB")
    errors = refusal("iterate", "scan.h5", "-o", "v.h5", "--devices=cpu", *flags)
    assert "scratch space in ." in errors and "raise --host-memory" in errors
