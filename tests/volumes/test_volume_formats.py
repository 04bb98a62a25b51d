"""Tests the volume formats with h5py, tifffile and pynrrd, and the scans that convert writes."""

import contextlib
import glob
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import nrrd
import numpy as np
import pytest
import tifffile
from formats import DARKS, FLATS, FRAMES, GEOMETRY, assert_same, write_images
from program import BEAD, load, reconstruct, refusal, run, start, store

pytestmark = pytest.mark.usefixtures("counts")
GRID = ("--size=60,40,12", "--voxel-size=0.7,0.9,1.5", "--volume-center=1,-2,0.5", "--no-sync")
SPLIT = "--devices=cpu:memory=256KiB,cpu"


def read_hdf5(name):
    """Each reader returns the voxels, the voxel size, the center of the first voxel, and the window.

    The size and the center are x, y, z in mm.
    """
    with h5py.File(name) as file:
        data = file["volume/data"]
        origin = [file["volume"][axis][0] for axis in "xyz"]
        return data[()], data.attrs["element_size_um"][::-1] / 1000, origin, data.attrs.get("window")


def read_tiff(name):
    with tifffile.TiffFile(name) as file:
        facts, tags = file.imagej_metadata, file.pages[0].tags
        assert facts["unit"] == "micron" and file.is_bigtiff == (name == "v.tif")
        size = (
            np.array(
                [
                    *(tags[axis + "Resolution"].value[1] / tags[axis + "Resolution"].value[0] for axis in "XY"),
                    facts["spacing"],
                ]
            )
            / 1000
        )
        window = (facts["c0"], facts["c0"] + 65535 * facts["c1"]) if "c0" in facts else None
        return file.asarray(), size, -size * [facts[axis + "origin"] for axis in "xyz"], window


def read_stack(name):
    slices = [read_tiff(path) for path in sorted(glob.glob(name + "*.tif"))]
    assert slices[3][2][2] == pytest.approx(slices[0][2][2] + 4.5)
    return np.stack([facts[0] for facts in slices]), *slices[0][1:]


def read_nrrd(name):
    voxels, header = nrrd.read(name, index_order="C")
    directions = header["space directions"]
    assert header["space"] == "left-posterior-superior" and np.linalg.det(directions) > 0
    window = [float(end) for end in header["window"].split()] if "window" in header else None
    return voxels, np.diag(directions), header["space origin"], window


READERS = {"v.h5": read_hdf5, "v.tif": read_tiff, "v/": read_stack, "v.NRRD": read_nrrd}


@pytest.mark.parametrize("name", READERS)
def test_values_voxel_size_and_handedness(name):
    run("fdk", "scan.h5", "-o", name, *GRID, SPLIT)
    voxels, size, origin, window = READERS[name](name)
    assert voxels.dtype == np.float32 and window is None
    np.testing.assert_allclose(voxels, reconstruct(*GRID, "--devices=cpu"), atol=1e-6)
    assert size == pytest.approx((0.7, 0.9, 1.5)) and origin == pytest.approx((-19.65, -19.55, -7.75))
    bead = np.mean(np.nonzero(voxels > 0.035), axis=1)[::-1]
    assert origin + bead * size == pytest.approx(BEAD, abs=0.3)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("given", [None, (-0.001, 0.03)])
def test_uint16(name, given):
    expected = reconstruct(*GRID, "--devices=cpu")
    flags = (f"--window={given[0]},{given[1]}",) if given else ()
    errors = run("fdk", "scan.h5", "-o", name, *GRID, SPLIT, "--type=uint16", *flags)[1]
    voxels, _, _, (low, high) = READERS[name](name)
    assert voxels.dtype == np.uint16 and (low, high) == pytest.approx(
        given or (expected.min(), expected.max()), abs=1e-6
    )
    np.testing.assert_allclose(low + voxels * (high - low) / 65535, expected.clip(low, high), atol=1e-6)
    assert ("outside the window" in errors) == bool(given)


@pytest.mark.parametrize("flags", [(), ("--type=uint16",)])
def test_compression_loses_nothing_and_can_be_projected(flags):
    grid = ("--size=701,403,3", "--voxel-size=0.1,0.1,8", *flags)
    run("fdk", "scan.h5", "-o", "v.h5", "--compress", *grid)
    np.testing.assert_array_equal(load("volume/data", "v.h5"), reconstruct(*grid))
    assert os.path.getsize("v.h5") < 0.8 * os.path.getsize("volume.h5")
    assert os.stat("v.h5").st_blocks * 512 < os.path.getsize("v.h5") + 65536
    reconstruct(*grid[:2])
    for name in ("v.h5", "volume.h5"):
        run("project", name, "--like=scan.h5", "-o", "of-" + name)
    np.testing.assert_allclose(load(FRAMES, "of-v.h5"), load(FRAMES, "of-volume.h5"), atol=0.005)


@pytest.mark.parametrize("command", [("backproject",), ("iterate", "--iterations=1")])
def test_backproject_and_iterate_write_other_formats_too(command):
    for name in ("v.h5", "v.tif"):
        run(*command, "scan.h5", "-o", name, *GRID, "--type=uint16")
    np.testing.assert_array_equal(read_tiff("v.tif")[0], read_hdf5("v.h5")[0])


def test_a_file_name_stays_text_in_every_header():
    name = 'a\nimages=3\n\nsizes: 1 "\\n ä.h5'
    os.rename("scan.h5", name)
    for output in ("v.tif", "v.nrrd", "v/"):
        run("fdk", name, "-o", output, *GRID)
    assert read_tiff("v.tif")[0].shape == read_nrrd("v.nrrd")[0].shape == (12, 40, 60)
    with tifffile.TiffFile("v.tif") as tiff, open("v/ctrecon.json") as record:
        in_nrrd = nrrd.read_header("v.nrrd")["settings"].replace("\\\\", "\\")
        for settings in (
            json.loads(tiff.pages[0].tags[65000].value),
            json.loads(in_nrrd),
            json.load(record)["settings"],
        ):
            assert settings["scan"]["file"].endswith(name)


def touch(name):
    os.makedirs(os.path.dirname(name), exist_ok=True)
    with open(name, "w") as file:
        file.write("mine")


def test_overwrite_leaves_no_stale_slices():
    os.mkdir("v")
    run("fdk", "scan.h5", "-o", "v/", *GRID)
    assert "--overwrite" in refusal("fdk", "scan.h5", "-o", "v/")
    touch("v/.DS_Store")
    run("fdk", "scan.h5", "-o", "v//", *GRID, "--slices=2:4", "--overwrite")
    assert sorted(os.listdir("v")) == ["ctrecon.json", "slice_0000.tif", "slice_0001.tif"]
    assert sorted(glob.glob("v*")) == ["v"]
    assert "is a volume" in refusal("fdk", "v", *GEOMETRY, "-o", "out.h5")


@pytest.mark.parametrize(
    "users_file", ["v/slice_0000.tif", "v/ctrecon.json", "v/notes/a.txt", "v.partial/slice_0000.tif"]
)
def test_a_folder_that_ctrecon_did_not_write_is_never_emptied(users_file):
    touch(users_file)
    assert "did not write" in refusal("fdk", "scan.h5", "-o", "v/", "--overwrite")
    assert os.path.getsize(users_file) == 4


@pytest.mark.parametrize("users_file", ["labels.tif", "slice_0500.tif", "slice_0003.tif"])
def test_a_folder_that_a_user_added_to_is_never_emptied(users_file):
    run("fdk", "scan.h5", "-o", "v/", *GRID)
    touch("v/" + users_file)
    before = os.listdir("v")
    assert users_file in refusal("fdk", "scan.h5", "-o", "v/", "--overwrite")
    assert os.listdir("v") == before


def test_a_private_folder_stays_private():
    os.mkdir("v", 0o700)
    run("fdk", "scan.h5", "-o", "v/", *GRID)
    assert os.stat("v").st_mode & 0o777 == 0o700


def test_a_forgotten_slash_is_pointed_out():
    assert "will be HDF5" in run("fdk", "scan.h5", "-o", "slices", *GRID)[1]


def test_a_killed_writer_of_a_folder_blocks_nobody_once_it_is_dead():
    with start(
        "fdk", "scan.h5", "-o", "v/", "--size=1500,1500,30", "--voxel-size=0.02", "--devices=cpu"
    ) as process:
        while not os.path.exists("v.partial/slice_0029.tif"):
            assert process.poll() is None
        process.send_signal(signal.SIGSTOP)
        assert "another process" in refusal("fdk", "scan.h5", "-o", "v/")
        # A second process may see ctrecon.json half written, and must still recognize the live writer.
        record = Path("v.partial/ctrecon.json").read_text()
        Path("v.partial/ctrecon.json").write_text(record[:9])
        errors = run("fdk", "scan.h5", "-o", "v/", status=2)[1]
        Path("v.partial/ctrecon.json").write_text(record)
        process.kill()
    assert "another process" in errors
    run("fdk", "scan.h5", "-o", "v/", *GRID)
    assert len(os.listdir("v")) == 13 and not os.path.exists("v.partial")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-o v.tif --compress", "--compress is for HDF5"),
        ("-o v.h5 --window=0,1", "--type uint16"),
        ("-o v.h5 --type=uint16 --window=1,1", "must rise"),
        ("-o ./ --overwrite", "input"),
        ("-o scan.h5/ --overwrite", "no folder"),
        ("-o none/v/", "does not exist"),
        *((f"-o {name} --size=60000 --voxel-size=0.0001", "disk space") for name in READERS),
    ],
)
def test_an_impossible_output_is_refused(arguments, words):
    assert words in refusal("fdk", "scan.h5", *arguments.split())


@pytest.mark.parametrize("arguments", ["v.tif", "v/", "v.nrrd", "v.h5 --compress"])
def test_a_limit_on_the_size_of_files(arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    assert "ulimit -f" in refusal("fdk", "scan.h5", "-o", *arguments.split(), *GRID, preexec_fn=limit)


@pytest.fixture
def small_disk():
    """Yields the path of a 64 MiB file system, which is mounted in a namespace of its own."""
    os.mkdir("disk")
    command = ["unshare", "-rm", "sh", "-c", "mount -t tmpfs -o size=64m none disk && echo && cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        path = f"/proc/{holder.pid}/cwd/disk"
        if not holder.stdout.readline() or not os.access(path, os.W_OK) or os.statvfs(path).f_blocks != 16384:
            pytest.skip("mount namespaces are not allowed")
        yield path


@pytest.mark.parametrize(
    ("arguments", "mebibytes_left"),
    [
        ("v.h5", 4),
        ("v.tif", 4),
        ("v/", 4),
        ("v.nrrd --type=uint16", 4),
        ("v/ --type=uint16", 20),
        ("v.h5 --compress", 20),
    ],
)
def test_a_disk_that_fills_up_meanwhile(small_disk, arguments, mebibytes_left):
    name, *flags = arguments.split()
    grid = ("--size=1024,1024,4", "--voxel-size=0.03", "--devices=cpu:threads=1")
    with start("fdk", "scan.h5", "-o", f"{small_disk}/{name}", *flags, *grid) as process:
        # The checks for disk space are over once the volume, its slab or its last slice has been given its size.
        while not any(size >= 2**22 for size in sizes_of_files(process.pid, small_disk)):
            assert process.poll() is None
        process.send_signal(signal.SIGSTOP)
        with open(f"{small_disk}/filler", "wb") as filler:
            filler.write(bytes((64 - mebibytes_left) * 2**20))
        process.send_signal(signal.SIGCONT)
        errors = process.communicate()[1]
    assert process.returncode in (1, 2) and "disk" in errors.splitlines()[-1] and "HDF5" not in errors
    os.remove(f"{small_disk}/filler")
    is_kept = "finished slices are kept" in errors
    assert len(os.listdir(small_disk)) == is_kept and not os.path.exists(f"{small_disk}/{name}")
    assert (
        "continuing" in run("fdk", "scan.h5", "-o", f"{small_disk}/{name}", *flags, *grid, "--resume")[1]
    ) == is_kept
    assert os.listdir(small_disk) == [name.rstrip("/")]


def sizes_of_files(process, folder):
    """Yields the sizes of the process's open files on the folder's disk, and of the last slice of a stack."""
    for path in glob.glob(f"/proc/{process}/fd/*") + glob.glob(f"{folder}/*/*0003.tif"):
        with contextlib.suppress(FileNotFoundError):
            if (status := os.stat(path)).st_dev == os.stat(folder).st_dev:
                yield status.st_size


@pytest.mark.parametrize(
    ("flags", "dtype"),
    [
        ((), "u2"),
        (("--flip-columns", "--reverse-angles", "--crop=2:46,1:30", "--views=::2", "--roll=1"), "u2"),
        (("--open-beam=2000",), "u2"),
        (("--bin=2,1", "--rings=2"), "f4"),
        (("--open-beam=auto",), "f4"),
    ],
)
def test_a_converted_scan_needs_no_flags(flags, dtype):
    gain = np.random.default_rng(0).uniform(0.97, 1, (32, 48))
    for name in (FRAMES, FLATS, DARKS):
        store(name, (load(name) * gain).astype("u2"))
        write_images("a/" + name.split("/")[1] + "{}.tif", load(name))
    run("convert", "a", *GEOMETRY, *flags, "-o", "out.h5")
    assert load(FRAMES, "out.h5").dtype == dtype
    assert_same("out.h5", expected=reconstruct(*flags))
    assert ".h5" in refusal("convert", "scan.h5", "-o", "out.nrrd")
    assert "input" in refusal("convert", "scan.h5", "-o", "scan.h5", "--overwrite")
