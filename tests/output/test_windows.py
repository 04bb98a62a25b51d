"""Tests integer voxels, and windows by values and by percentiles."""

import json
import resource

import h5py
import numpy as np
import pytest
from program import DEVICE, load, refusal, run
from volumes import in_slabs, read_voxels

JOB = ("fdk", "scan.h5", "--size=41,37,25", "--voxel-size=1", "--precision=exact")


@pytest.fixture(autouse=True)
def scan(counts):
    pass


def window_of(name):
    return json.loads(run("info", name, "--json")[0])["window"]


def assert_encodes(name, values, dtype):
    levels, (low, high), highest = read_voxels(name), window_of(name), np.iinfo(dtype).max
    assert levels.dtype == dtype
    assert abs(levels - np.clip((values.astype(float) - low) / (high - low), 0, 1) * highest).max() < 0.501


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("window", ["auto", "2%,99.5%", "0, 99 %", "30%,0.04", "0%,100%", "-0.01,0.03"])
def test_each_end_is_a_value_or_a_percentile(dtype, window):
    run(*JOB, "-o", "float.h5", "--no-sync")
    values = read_voxels("float.h5")
    run(*JOB, "-o", "v.h5", "--no-sync", f"--type={dtype}", f"--window={window}")
    ends = window.replace("auto", "0%,100%").split(",")
    wanted = [np.percentile(values.astype(float), float(end[:-1])) if "%" in end else float(end) for end in ends]
    assert window_of("v.h5") == pytest.approx(wanted, rel=1e-9)
    assert_encodes("v.h5", values, dtype)
    with h5py.File("v.h5") as file:
        scale, offset = (file["volume/data"].attrs[key] for key in ("scale_factor", "add_offset"))
    assert [offset, offset + np.iinfo(dtype).max * scale] == pytest.approx(wanted)


def test_shards_and_slabs_find_the_same_percentiles():
    flags = ("--type=uint8", "--window=5%,99%", "--no-sync")
    run(*JOB, "-o", "whole.h5", *flags)
    for shard in range(3):
        run(*JOB, "-o", "v.h5", *flags, f"--shard={shard}/3", in_slabs(JOB))
    assert window_of("v.h5") == pytest.approx(window_of("whole.h5"), abs=1e-6)


def test_a_large_volume_that_waits_in_memory_equals_one_that_waits_in_a_slab_file(faults):
    job = ("fdk", "scan.h5", "--views=::6", "--size=512,512,256", "--voxel-size=0.08", "--no-sync")
    flags = ("--type=uint8", "--window=1%,99.9%", f"--devices={DEVICE}")
    run(*job, "-o", "float.h5")
    run(*job, "-o", "slab.h5", *flags, "--host-memory=4GiB")
    run(*job, "-o", "held.h5", *flags)
    assert window_of("held.h5") == pytest.approx(window_of("slab.h5"), abs=1e-6)
    # Under a limit on the address space, however high, the values go through the file.
    limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (2**46, 2**46))  # noqa: E731
    run(*job, "-o", "limited.h5", *flags, preexec_fn=limit, variables=faults.variables)
    assert any(name.endswith("limited.h5.partial.0-of-1") for _, name, _, _ in faults.trace())
    # With room only for the volume, the values stay in memory.
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**27, 2**27))  # noqa: E731
    assert "they stay in memory" in run(*job, "-o", "cramped.h5", *flags, preexec_fn=limit)[1]
    assert "ulimit -f" in refusal(*job, "-o", "refused.h5", *flags, "--host-memory=4GiB", preexec_fn=limit)
    held, slab = (load("volume/data", name) for name in ("held.h5", "slab.h5"))
    assert np.array_equal(load("volume/data", "cramped.h5"), held)
    assert (np.maximum(held, slab) - np.minimum(held, slab)).max() <= 1
    # The window comes from a sample of the voxels, and cuts off the shares that were asked for.
    values, (low, high) = read_voxels("float.h5"), window_of("held.h5")
    assert np.mean(values < low) == pytest.approx(0.01, rel=0.05)
    assert np.mean(values > high) == pytest.approx(0.001, rel=0.15)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--window=1%,99%",), "--type"),
        (("--type=uint8", "--window=99%,1%"), "must rise"),
        (("--type=uint8", "--window=1%,101%"), "0% to 100%"),
        (("--type=uint8", "--window=-1%,0.3"), "0% to 100%"),
        (("--type=uint8", "--window=%,99%"), "not a number"),
    ],
)
def test_an_impossible_window_is_refused(flags, words):
    assert words in refusal(*JOB, "-o", "v.h5", *flags)


def test_a_percentile_on_the_wrong_side_of_a_value_warns_and_keeps_every_value():
    run(*JOB, "-o", "float.h5", "--no-sync")
    values = read_voxels("float.h5")
    errors = run(*JOB, "-o", "v.h5", "--no-sync", "--type=uint16", "--window=1,99%")[1]
    assert "warning: --window" in errors
    assert window_of("v.h5") == pytest.approx([values.min(), values.max()])


@pytest.mark.parametrize("flags", [("--type=uint8", "--window=0.1,99.9"), ("--type=uint16", "--window=0,255")])
def test_a_window_that_leaves_the_volume_blank_draws_a_warning(flags):
    assert "warning: the values reach from" in run(*JOB, "-o", "v.h5", *flags)[1]
    assert "almost blank" in run("info", "v.h5")[0]
    for more in ((), ("--resume",)):
        assert "almost blank" in run(*JOB, "-o", "strict.h5", "--strict", *flags, *more, status=2)[1]
    run(*JOB, "-o", "fair.h5", "--strict", flags[0], "--window=0,1")
