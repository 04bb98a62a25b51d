"""Tests OME-Zarr volumes with zarr-python and a validator, and the shards that write into one folder."""

import glob
import json
import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from ome_zarr_models import v04, v05
from program import load, refusal, run, simulate, store
from volumes import assert_same
from volumes import read_voxels as read_other_voxels

VOXEL, ORIGIN = np.array([0.75, 0.25, 0.5]), np.array([7.0, -20.0, 3.0])
VERSIONS = ["--zarr-version=0.4", "--zarr-version=0.5"]
# This shape has four levels, the coarser of which have chunks that reach over many layers of the finest.
TALL = (1100, 5, 131)
CONVERT = ("convert", "source.h5", "-o", "v.ome.zarr")


def read_voxels(name):
    return zarr.open_group(name, mode="r")["0"][:] if name.endswith(".zarr") else read_other_voxels(name)


def write_source(shape):
    values = np.random.default_rng(0).gamma(4, 0.005, shape).astype("f") - 0.01
    with h5py.File("source.h5", "w") as file:
        file["volume/data"] = values
        file["volume/data"].attrs["element_size_um"] = 1000 * VOXEL
        for name, side, voxel, origin in zip("zyx", shape, VOXEL, ORIGIN, strict=True):
            file[f"volume/{name}"] = origin + voxel * np.arange(side)
            file[f"volume/{name}"].attrs["units"] = "mm"
    return values


def block_means(values, block):
    """Takes the mean of what lies within the volume of each block."""
    for axis, side in enumerate(block):
        starts = np.arange(0, values.shape[axis], side)
        counts = np.diff([*starts, values.shape[axis]]).reshape([-1 if i == axis else 1 for i in range(3)])
        values = np.add.reduceat(values, starts, axis, dtype=float) / counts
    return values


def check_volume(values, name="v.ome.zarr"):
    """Checks the stored values of every level, their places and the display window. Returns the group."""
    group = zarr.open_group(name, mode="r")
    (v04 if group.metadata.zarr_format == 2 else v05).Image.from_zarr(group)
    ome = group.attrs.get("ome", group.attrs)
    np.testing.assert_array_equal(group["0"][:], values, strict=True)
    sides = []
    for level, dataset in enumerate(ome["multiscales"][0]["datasets"]):
        scale, shift = dataset["coordinateTransformations"]
        block = np.round(scale["scale"] / VOXEL).astype(int)
        np.testing.assert_allclose(shift["translation"], ORIGIN + (block - 1) / 2 * VOXEL, atol=1e-9)
        np.testing.assert_allclose(scale["scale"], block * VOXEL)
        error = group[dataset["path"]][:] - block_means(values, block)
        assert abs(error).max() <= (1e-7 if values.dtype == "f" else 0.501 * level) and abs(error.mean()) < 0.02
        sides.append(max(error.shape))
    assert sides[-1] <= 256 and all(side > 256 for side in sides[:-1])
    window = ome["omero"]["channels"][0]["window"]
    low, high = np.percentile(values, [0.1, 99.9])
    assert (window["start"], window["end"]) == pytest.approx((low, high), abs=0.03 * (high - low))
    limits = (values.min(), values.max()) if values.dtype == "f" else (0, np.iinfo(values.dtype).max)
    assert (window["min"], window["max"]) == limits
    assert not glob.glob("*partial*") and not glob.glob(f"{name}/ctrecon*")
    return group


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("shape", [(35, 131, 517), (1, 1100, 3), (3, 2, 1)])
def test_levels_are_block_means_in_their_place(version, shape):
    values = write_source(shape)
    run(*CONVERT, version, "--no-sync")
    check_volume(values)
    run("convert", "v.ome.zarr/", "-o", "back.h5", "--no-sync")
    assert np.array_equal(read_voxels("back.h5"), values)
    with h5py.File("back.h5") as file:
        np.testing.assert_allclose(
            [file[f"volume/{axis}"][-1] for axis in "zyx"], ORIGIN + VOXEL * np.subtract(shape, 1)
        )


@pytest.mark.parametrize(("voxel_type", "version"), [("uint16", VERSIONS[0]), ("uint8", VERSIONS[1])])
def test_integers_keep_their_window(voxel_type, version):
    write_source((9, 67, 515))
    flags = (f"--type={voxel_type}", "--window=-0.01,0.06", "--no-sync")
    run("convert", "source.h5", "-o", "v.h5", *flags)
    run("convert", "source.h5", "-o", "v.zarr/", *flags, version, "--compress")
    own = check_volume(read_voxels("v.h5"), "v.zarr").attrs["ctrecon"]
    assert (own["window"], own["units"]) == ([-0.01, 0.06], "1/mm") and not own["settings"].get("compress")
    for name in ("v.h5", "v.zarr"):
        run("convert", name, "-o", f"{name}.nrrd", "--type=float32", "--no-sync")
    assert np.array_equal(read_voxels("v.zarr.nrrd"), read_voxels("v.h5.nrrd"))


def test_tiles_from_two_devices_in_too_little_memory_for_a_layer(counts):
    job = (
        "fdk",
        "scan.h5",
        "--size=300,260,40",
        "--voxel-size=0.15",
        "--views=::8",
        "--precision=exact",
        "--no-sync",
    )
    run(*job, "-o", "v.h5")
    run(*job, "-o", "v.ome.zarr", "--devices=cpu:memory=1MiB,cpu:memory=2MiB", "--host-memory=24MiB")
    group = zarr.open_group("v.ome.zarr", mode="r")
    assert_same(group["0"][:], read_voxels("v.h5"))
    np.testing.assert_allclose(group["1"][:], block_means(group["0"][:], [2, 2, 2]), atol=1e-7)
    assert sorted(os.listdir("v.ome.zarr")) == [".zattrs", ".zgroup", "0", "1"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_resumed_run_completes_the_coarse_levels_and_the_preview(faults, version):
    values = write_source(TALL)
    run("convert", "source.h5", "-o", "whole.h5", "--preview=whole.png", "--no-sync")
    faults.add("kill", ".zarray" if "0.4" in version else "zarr.json")
    run(*CONVERT, version, status=-signal.SIGKILL, variables=faults.variables)
    # These marks are as two devices might have left them. The layers that they cover only in part do not count.
    with open("v.ome.zarr.partial/ctrecon.progress", "r+b") as progress:
        progress.write(bytes(z < 360 or 608 <= z < 992 for z in range(TALL[0])))
    chunks = "v.ome.zarr.partial/{}/" + "c/" * ("0.5" in version) + "{}/0/0"
    for level, layer in ((0, 11), (1, 5), (2, 2), (3, 1), (3, 2)):
        Path(chunks.format(level, layer)).write_bytes(b"torn" * 50000)
    assert "736 of 1100 slices are done" in run(*CONVERT, version, "--resume", "--preview=v.png")[1]
    check_volume(values)
    assert Path("v.png").read_bytes() == Path("whole.png").read_bytes()
    assert "done already" in run(*CONVERT, version, "--resume")[1]


def test_a_full_disk_fails_the_job_and_leaves_no_volume(faults):
    values = write_source(TALL)
    faults.add("full", "samples.320")
    assert "disk is full" in run(*CONVERT, "--no-sync", status=1, variables=faults.variables)[1]
    assert not os.path.exists("v.ome.zarr")
    run(*CONVERT, "--no-sync", "--resume")
    check_volume(values)


@pytest.mark.parametrize(("shape", "count", "version"), [(TALL, 3, 0), (TALL, 7, 1), ((7, 3, 600), 5, 0)])
def test_shards_write_their_own_chunks(shape, count, version):
    values = write_source(shape)
    for index in reversed(range(count)):
        errors = run(*CONVERT, VERSIONS[version], f"--shard={index}/{count}")[1]
        assert (
            all(os.path.getsize(slab) < 20000 for slab in glob.glob("*partial.*-of-*")) and "joining" not in errors
        )
    check_volume(values)


@pytest.mark.parametrize(("name", "last_write"), [("v.ome.zarr", ".zattrs"), ("v/", "ctrecon.json")])
def test_any_shard_completes_the_volume_after_a_kill_and_rewrites_no_slice(faults, name, last_write):
    values = write_source((300, 4, 6))
    job = ("convert", "source.h5", "-o", name, "--preview=v.png")
    run(*job, "--shard=0/2")
    faults.add("kill", last_write)
    run(*job, "--shard=1/2", status=-signal.SIGKILL, variables=faults.variables)
    (shared,) = glob.glob("*.partial.shards-*")
    files = [path.relative_to(shared) for pattern in ("0/*/0/0", "*.tif") for path in Path(shared).glob(pattern)]
    times = [(shared / file).stat().st_mtime_ns for file in files]
    assert "completing" in run(*job, "--shard=0/2")[1]
    assert files and [(name / file).stat().st_mtime_ns for file in files] == times
    assert np.array_equal(read_voxels(name), values) and not glob.glob("*partial*")
    run("convert", "source.h5", "-o", "whole.h5", "--preview=whole.png", "--no-sync")
    assert Path("v.png").read_bytes() == Path("whole.png").read_bytes()


@pytest.mark.parametrize("name", ["v.ome.zarr", "v/"])
def test_shards_mix_no_jobs_and_miss_no_lost_file(name):
    values = write_source((40, 4, 6))
    job, other = ("convert", "source.h5", "-o", name), ("--type=uint8", "--window=0,1")
    run(*job, "--shard=0/2")
    assert "another job" in refusal(*job, *other, "--shard=1/2")
    run(*job, *other, "--shard=1/2", "--overwrite")
    run(*job, "--shard=1/2", "--overwrite")
    assert np.array_equal(read_voxels(name), values) and not glob.glob("*partial*")

    run(*job, *other, "--shard=0/2", "--overwrite")
    shutil.rmtree(*glob.glob("*.partial.shards-*"))
    assert "run these shards again: 0" in run(*job, *other, "--shard=1/2", "--overwrite", status=1)[1]
    assert np.array_equal(read_voxels(name), values)
    run(*job, *other, "--shard=0/2", "--overwrite")
    assert np.array_equal(read_voxels(name), np.round(255 * values.clip(0).astype(float))) and not glob.glob(
        "*partial*"
    )


@pytest.mark.parametrize("name", ["v.ome.zarr", "v/"])
def test_the_volume_stores_a_warning_that_only_an_earlier_shard_gave(name):
    simulate()
    frames = load("exchange/data")
    frames[1:-1, 24:, 10:30] = np.nan
    store("exchange/data", frames)
    job = ("fdk", "scan.h5", "-o", name, "--size=32,32,75", "--voxel-size=1,1,0.4")
    messages = [run(*job, f"--shard={index}/3")[1] for index in (2, 0, 1)]
    stored = json.loads(run("info", name, "--json")[0])["settings"]["warnings"]
    assert any(warning in messages[0] and warning not in messages[1] for warning in stored)


def test_either_version_replaces_the_other_but_never_a_users_file():
    values = write_source((3, 4, 300))
    run(*CONVERT, "--no-sync")
    assert "--overwrite" in refusal(*CONVERT)
    run(*CONVERT, "--no-sync", "--overwrite", VERSIONS[1])
    assert sorted(os.listdir("v.ome.zarr")) == ["0", "1", "zarr.json"]
    os.mkdir("v.ome.zarr/labels")
    assert "also holds labels" in refusal(*CONVERT, "--overwrite")
    os.rmdir("v.ome.zarr/labels")
    zarr.create_array("v.ome.zarr/7", data=values)
    assert "also holds 7/" in refusal(*CONVERT, "--overwrite")
    assert np.array_equal(read_voxels("v.ome.zarr"), values)
    zarr.open_group("other.zarr", mode="w").create_array("0", data=values)
    assert "did not write it" in refusal("convert", "source.h5", "-o", "other.zarr", "--overwrite")
    assert "is for OME-Zarr" in refusal("convert", "source.h5", "-o", "v.h5", VERSIONS[1])


@pytest.mark.parametrize("version", VERSIONS)
def test_a_broken_copy_is_refused_and_not_read_as_zeros(version):
    write_source((40, 4, 6))
    run(*CONVERT, version, "--no-sync")
    (chunk,) = Path("v.ome.zarr/0").glob("**/1/0/0")
    stored, back = chunk.read_bytes(), ("convert", "v.ome.zarr", "-o", "back.h5")
    for broken in (stored[:-9], stored[:99] + bytes([stored[99] ^ 1]) + stored[100:]):
        chunk.write_bytes(broken)
        assert "damaged" in run(*back, status=2)[1] and not os.path.exists("back.h5")
    chunk.unlink()
    assert f"{chunk} is missing" in run(*back, status=2)[1]
    assert f"{chunk} is missing" in refusal("info", "v.ome.zarr")
    assert "not the whole result" in refusal(*CONVERT, version, "--resume")

    chunk.write_bytes(stored)
    array = Path("v.ome.zarr/0", ".zarray" if "0.4" in version else "zarr.json")
    array.write_text(json.dumps(json.loads(array.read_text()) | {"dtype": ">f4", "data_type": "int32"}))
    assert "differs" in run(*back, status=2)[1]
