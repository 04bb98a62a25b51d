"""Data Exchange, NXtomo and other HDF5 files, as facilities write them."""

import json
import os
import resource
import shutil
import struct
import subprocess

import h5py
import numpy as np
import pytest
from formats import ANGLES, DARKS, DISTANCES, FLATS, FRAMES, GEOMETRY, assert_same, write_nxtomo
from program import load, reconstruct, refusal, run, simulate, start, store

pytestmark = pytest.mark.usefixtures("counts")
DETECTOR = "entry0000/instrument/detector/"


def refused(scan, *flags):
    return refusal("fdk", scan, "-o", "out.h5", *flags)


def change_nxtomo(name, value, units=None):
    store(name, value, units, path="scan.nxs")


@pytest.mark.parametrize(("entry", "keys_type"), [("entry0000", "i4"), ("entry1/tomo entry", "f8")])
def test_nxtomo(entry, keys_type):
    write_nxtomo(entry, keys_type)
    assert_same("scan.nxs")
    facts = json.loads(run("info", "scan.nxs", "--json")[0])
    settings = facts["settings"]
    assert settings["source_to_detector"]["value"] == 300 and settings["flat_frames"]["value"] == 2
    assert facts["sources"]["pixel_width"] == f"/{entry}/instrument/detector/x_pixel_size in scan.nxs"


def test_nxtomo_alignment_frames_are_dropped():
    write_nxtomo()
    keys = load(DETECTOR + "image_key", "scan.nxs")
    change_nxtomo(DETECTOR + "image_key_control", np.where(keys == 3, -1, keys))
    change_nxtomo(DETECTOR + "image_key", np.where(keys == 3, 0, keys))
    assert_same("scan.nxs")


def test_several_entries_are_listed_and_picked():
    write_nxtomo("first")
    write_nxtomo("second")
    change_nxtomo("first/instrument/source/distance", -1, "m")
    assert "0 (/first), 1 (/second)" in refused("scan.nxs")
    assert_same("scan.nxs", "--sub-scan=1")
    assert_same("scan.nxs:/second")


def test_nxtomo_without_a_source_is_parallel_and_says_so():
    simulate("--beam=parallel", "--photons=2000", "--no-noise")
    write_nxtomo()
    change_nxtomo("entry0000/instrument/source", None)
    assert_same("scan.nxs", "--pixel-size=1")
    assert "taken to be parallel" in run("plan", "scan.nxs")[1]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("x_pixel_size", 2.0, "has no units; give the value with --pixel-size"),
        ("x_pixel_size", np.array([b"b2017b74-c39d"]), "does not hold numbers"),
        ("distance", np.arange(76.0), "varies from 2 to 74"),
        ("image_key", np.full(76, 7), "holds 7"),
        ("image_key", np.full(76, 1), "no frame"),
        ("image_key", np.zeros(70), "must hold 76"),
        ("data", h5py.ExternalLink("/beamline/raw.hdf", "data"), "raw.hdf"),
    ],
)
def test_broken_nxtomo(name, value, words):
    write_nxtomo()
    change_nxtomo(DETECTOR + name, value)
    assert words in refused("scan.nxs")


@pytest.mark.parametrize("beam", ["cone", "parallel"])
def test_the_pixel_size_at_the_sample_goes_before_the_cameras(beam):
    if beam == "parallel":
        simulate("--beam=parallel", "--photons=2000", "--no-noise")
    write_nxtomo()
    if beam == "parallel":
        change_nxtomo("entry0000/instrument/source", None)
    for axis in "xy":
        change_nxtomo(f"{DETECTOR}{axis}_pixel_size", 20, "mm")
        change_nxtomo(f"entry0000/sample/{axis}_pixel_size", 0.001, "m")
    assert_same("scan.nxs")


def test_nexus_without_an_nxtomo_entry():
    """The layout is that of Diamond's DIAD, where a second detector has image keys too."""
    write_nxtomo()
    with h5py.File("scan.nxs") as old, h5py.File("own.nxs", "w") as file:
        for name in ("data", "image_key"):
            file[f"entry/instrument/imaging/{name}"] = old[DETECTOR + name][()]
        file["entry/instrument/EtherCAT/image_key"] = old[DETECTOR + "image_key"][()]
        file["entry/instrument/EtherCAT/data"] = h5py.ExternalLink("gone.h5", "x")
        file["entry/imaging/data"] = file["entry/instrument/imaging/data"]
        for name in ("gts_theta_value", "gts_theta_value_set"):
            file[f"entry/imaging/{name}"] = np.nan_to_num(old["entry0000/sample/rotation_angle"])
    assert_same("own.nxs", *DISTANCES)
    store("entry/imaging/stage_rot", np.arange(76.0), path="own.nxs")
    assert "any of /entry/imaging/gts_theta_value, /entry/imaging/stage_rot" in refused("own.nxs", *DISTANCES)


def test_a_moving_sample_is_warned_of():
    write_nxtomo()
    change_nxtomo("entry0000/sample/x_translation", np.r_[9, 9, np.ones(73), 9], "mm")
    assert "translation" not in run("plan", "scan.nxs")[1]
    change_nxtomo("entry0000/sample/x_translation", np.arange(76.0), "mm")
    assert "x_translation in scan.nxs varies" in run("plan", "scan.nxs")[1]


def test_any_layout_through_paths_and_flags():
    write_nxtomo()
    with h5py.File("own.h5", "w") as file:
        file["a/pictures"] = load(DETECTOR + "data", "scan.nxs")
        file["b/keys"] = load(DETECTOR + "image_key", "scan.nxs")
        file["b/turn"] = np.radians(load("entry0000/sample/rotation_angle", "scan.nxs"))
        file["loop"] = h5py.SoftLink("/")
    assert "own.h5:/path, such as /a/pictures" in refused("own.h5")
    flags = ("--image-keys=own.h5:/b/keys", "--angles=own.h5:b/turn", *DISTANCES)
    assert "radians" in refused("own.h5:/a/pictures", *flags)
    assert_same("own.h5:/a/pictures", "--angle-units=rad", *flags)


def test_flats_and_darks_in_other_files():
    expected = reconstruct()
    write_nxtomo()
    with h5py.File("dark.h5", "w") as file:
        file["entry/counts"] = load(DARKS)
    store(FLATS, load(FLATS) // 2)
    store(DARKS, None)
    assert_same("scan.h5", "--flats=scan.nxs", "--darks=dark.h5", expected=expected)
    for name in ("scan.nxs", "dark.h5"):
        assert "input" in refusal(
            "fdk", "scan.h5", "--flats=scan.nxs", "--darks=dark.h5", "-o", name, "--overwrite"
        )


def test_exchange_group_of_another_name_and_its_own_pixel_size():
    expected = reconstruct()
    with h5py.File("scan.h5", "r+") as file:
        file.create_group("entry")
        file.move("exchange", "entry/exchange_1")
        del file["geometry/pixel_width"], file["geometry/pixel_height"]
        file["measurement/instrument/detector/pixel_size_x"] = 0.002
        file["measurement/instrument/detector/pixel_size_y"] = 0.002
    assert_same("scan.h5", expected=expected)
    store("measurement/instrument/detector/pixel_size_x", 2)
    assert "units must be wrong" in refused("scan.h5")


@pytest.mark.parametrize("storage", [{}, {"chunks": (3, 20, 48), "compression": "gzip"}])
@pytest.mark.parametrize("flags", [(), ("--flip-rows", "--views=1:71:2", "--devices=cpu:memory=1MiB,cpu")])
def test_sinogram_order(storage, flags):
    expected = reconstruct(*flags)
    store(FRAMES, load(FRAMES).transpose(1, 0, 2), **storage)
    store(FLATS, load(FLATS).transpose(1, 0, 2))
    assert_same("scan.h5", "--sinograms", *flags, expected=expected)
    with h5py.File("scan.h5", "r+") as file:
        file[FRAMES].attrs["axes"] = "y:theta:x"
    assert_same("scan.h5", *flags, expected=expected)


def make_virtual(parts=3, views=72, sliced=False, **storage):
    """Writes a virtual dataset into a folder of its own. The names of its sources are relative to that folder."""
    frames = load(FRAMES)
    os.makedirs("site/raw")
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for part in range(parts):
        own = frames[part:views:parts]
        with h5py.File(f"site/raw/{part}.h5", "w") as file:
            file.create_dataset("frames", data=own, **storage)
        source = h5py.VirtualSource(f"raw/{part}.h5", "frames", own.shape)
        layout[part:views:parts] = source[: len(own)] if sliced else source
    with h5py.File("site/scan.h5", "w") as file:
        file.create_virtual_dataset(FRAMES, layout)
        file[FLATS], file[DARKS] = load(FLATS), load(DARKS)


@pytest.mark.parametrize("options", [{}, {"sliced": True}, {"compression": "gzip", "chunks": (1, 32, 48)}])
def test_virtual_dataset(options):
    make_virtual(**options)
    assert_same("site/scan.h5", *GEOMETRY)
    assert "input" in refusal("fdk", "site/scan.h5", *GEOMETRY, "-o", "site/raw/1.h5", "--overwrite")


def leave_unwritten():
    with h5py.File("site/raw/1.h5", "w") as file:
        file.create_dataset("frames", (24, 32, 48), "u2", chunks=(1, 32, 48))[:20] = 1000


@pytest.mark.parametrize("sliced", [False, True])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: os.remove("site/raw/1.h5"), "source raw/1.h5 is missing"),
        (lambda: os.truncate("site/raw/1.h5", 9000), "1.h5 is truncated"),
        (lambda: store("frames", None, path="site/raw/1.h5"), "1.h5 has no dataset /frames"),
        (lambda: store("frames", load(FRAMES)[:20], path="site/raw/1.h5"), "is smaller"),
        (leave_unwritten, "4 of its 24 chunks"),
    ],
)
def test_virtual_dataset_that_would_read_as_zeros(sliced, damage, words):
    make_virtual(sliced=sliced)
    damage()
    assert words in refused("site/scan.h5", *GEOMETRY, "--values=line-integrals")


def test_virtual_dataset_with_a_hole():
    make_virtual(views=70)
    assert "frame 70" in refused("site/scan.h5", *GEOMETRY)


def test_virtual_dataset_of_more_files_than_may_be_open():
    make_virtual(parts=72)
    flags = ("fdk", "site/scan.h5", *GEOMETRY, "-o", "out.h5")
    assert "ulimit -n" in refusal(*flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50)))
    run(*flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (50, 1000)))


def test_virtual_angles():
    expected, angles = reconstruct(), load(ANGLES)
    with h5py.File("motor.h5", "w") as file:
        file["angles"] = angles
    layout = h5py.VirtualLayout(angles.shape, angles.dtype)
    layout[:] = h5py.VirtualSource("motor.h5", "angles", angles.shape)
    store(ANGLES, None)
    with h5py.File("scan.h5", "r+") as file:
        file.create_virtual_dataset(ANGLES, layout)
    assert_same("scan.h5", expected=expected)
    os.remove("motor.h5")
    assert "motor.h5" in refused("scan.h5")


def test_a_frame_that_was_never_written_can_be_dropped():
    frames = load(FRAMES)
    with_gap = [view for view in range(2, 72, 2) if view != 40]
    frames[40] = 0
    store(FRAMES, frames)
    assert "warning: view 40 (frame 40 of" in run("fdk", "scan.h5", "-o", "surveyed.h5")[1]
    message = refused("scan.h5", "--keep-bad-views")
    assert "frame 40 of /exchange/data in scan.h5" in message and "--drop-views 40" in message
    dropped = reconstruct("--drop-views=40", "--views=2::2")
    store(FRAMES, frames[with_gap])
    store(ANGLES, load(ANGLES)[with_gap])
    assert_same("scan.h5", expected=dropped)


@pytest.mark.parametrize(("level", "words"), [(1, "--values transmission"), (2000, "--open-beam auto")])
def test_bright_air_is_not_taken_for_line_integrals(level, words):
    noise = np.random.default_rng(0).normal(1, 0.02, (72, 32, 48))
    store(FRAMES, (load(FRAMES) - 100.0) / 2000 * level * noise)
    store(FLATS, None)
    assert words in refused("scan.h5")
    run("convert", "scan.h5", "--values=line-integrals", "-o", "as-told.h5")
    run("fdk", "as-told.h5", "-o", "out.h5")


def test_frames_that_do_not_fit_their_flats():
    store(FRAMES, load(FRAMES) / 2100.0)
    assert "where the open beam is 2100" in refused("scan.h5")
    assert "where the open beam is 2100" in run("fdk", "scan.h5", "-o", "out.h5", "--values=counts")[1]


def test_degrees_that_are_called_radians():
    store(ANGLES, load(ANGLES), "rad")
    assert "look like degrees" in refused("scan.h5")


def test_absurd_sizes_are_refused_before_any_allocation():
    store(FRAMES, None)
    with h5py.File("scan.h5", "r+") as file:
        file.create_dataset(FRAMES, (72, 2**31, 48), "u2", chunks=(1, 32, 48))
    assert "1 to 1048576" in refused("scan.h5")
    simulate()
    store(ANGLES, None)
    with h5py.File("scan.h5", "r+") as file:
        file.create_dataset(ANGLES, (2**40,), "f8", chunks=(8,))
    assert "2^24" in refused("scan.h5")


@pytest.mark.parametrize(
    ("dtype", "fill", "chunks"), [("u2", 65535, None), ("f4", np.nan, None), ("u2", 0, (5, 16, 48))]
)
def test_a_scan_that_was_cut_short_is_refused_but_its_first_views_serve(dtype, fill, chunks):
    expected, frames, angles = reconstruct("--views=:60"), load(FRAMES), load(ANGLES)
    store(FRAMES, None)
    with h5py.File("scan.h5", "r+") as file:
        file.create_dataset(FRAMES, frames.shape, dtype, fillvalue=fill, chunks=chunks)[:60] = frames[:60]
    assert "never written" in refused("scan.h5")
    store(ANGLES, np.r_[angles[:60], np.zeros(12)])
    assert "--views :60" in refused("scan.h5")
    assert_same("scan.h5", "--views=:60", expected=expected)


def test_line_integrals_of_all_zeros_are_warned_of():
    simulate()
    frames = load(FRAMES)
    frames[20:30] = 0
    store(FRAMES, frames)
    assert "10 of the frames, from frame 20 of" in run("fdk", "scan.h5", "-o", "out.h5")[1]


def test_slices_in_pure_air_are_not_warned_of():
    simulate()
    store(FRAMES, np.pad(load(FRAMES), ((0, 0), (16, 16), (0, 0))))
    assert "zeros" not in run("fdk", "scan.h5", "-o", "out.h5", "--slices=3:5")[1]


@pytest.mark.parametrize("stored", [0, -0.9])
def test_the_distance_to_the_detector_counts_from_a_given_sod(stored):
    write_nxtomo()
    change_nxtomo("entry0000/instrument/source/distance", stored, "m")
    assert_same("scan.nxs", "--sod=150")


def test_links_to_an_entry_and_its_frames_do_not_hide_its_keys():
    write_nxtomo()
    with h5py.File("scan.nxs", "r+") as file:
        file["latest"] = h5py.SoftLink("/entry0000")
        file[FRAMES] = h5py.SoftLink("/" + DETECTOR + "data")
    assert_same("scan.nxs")


def test_every_file_that_a_link_leads_through_is_an_input():
    with h5py.File("angles.h5", "w") as last, h5py.File("between.h5", "w") as between:
        last["angles"], between["angles"] = load(ANGLES), h5py.ExternalLink("angles.h5", "angles")
    store(ANGLES, h5py.ExternalLink("between.h5", "angles"))
    for name in ("between.h5", "angles.h5"):
        assert "input" in refusal("fdk", "scan.h5", "-o", name, "--overwrite")


@pytest.mark.parametrize("dtype", ["u2", ">u2", "i4", "f8"])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("chunks", [(1, 32, 48), (1, 10, 48), (7, 9, 20)])
def test_gzip_chunks_give_the_same_volume(chunks, shuffle, dtype):
    expected = reconstruct("--precision=exact")
    store(FRAMES, load(FRAMES).astype(dtype), chunks=chunks, compression="gzip", shuffle=shuffle)
    store(FLATS, load(FLATS)[0].astype(dtype), chunks=chunks[1:], compression="gzip", shuffle=shuffle)
    assert np.abs(reconstruct("--precision=exact") - expected).max() < 1e-6


@pytest.mark.parametrize(
    "flags", [(), ("--slices=3:9", "--views=2:70:2"), ("--flip-rows", "--bin=2"), ("--transpose", "--outliers=1")]
)
def test_frames_that_are_decoded_before_the_plan_give_the_same_volume(flags):
    store(FRAMES, load(FRAMES), chunks=(1, 8, 48), compression="gzip")
    # Under a cap on the host's memory, the decoding begins only once the plan is made.
    expected = reconstruct(*flags, "--precision=exact", "--host-memory=1GiB")
    assert np.abs(reconstruct(*flags, "--precision=exact") - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("file_options", "maxshape"),
    [
        ({}, None),
        ({"userblock_size": 1024}, None),
        ({"libver": ("v110", "v110")}, None),
        ({"libver": ("v110", "v110")}, (None, 128, 192)),
        ({"libver": ("v110", "v110")}, (None, 200, 192)),
        ({"libver": ("v110", "v110")}, (72, None, 192)),
        ({"libver": ("v110", "v110")}, (None, None, None)),
    ],
)
def test_large_gzip_chunks_under_every_kind_of_index(file_options, maxshape):
    """Large chunks are read by address. At gzip level 0 all have one size, which would hide a wrong address."""
    frames = np.random.default_rng(1).random((72, 128, 192), "f4")
    with h5py.File("frames.h5", "w", **file_options) as file:
        file["plain"] = frames
        storage = {"chunks": (2, 64, 192), "maxshape": maxshape, "compression": "gzip", "compression_opts": 0}
        file.create_dataset("gzip", data=frames, **storage)
    flags = ("--sod=150", "--sdd=300", "--pixel-size=0.5", "--arc=360", "--values=line-integrals")
    exact = [reconstruct(*flags, "--precision=exact", scan=f"frames.h5:/{name}") for name in ("gzip", "plain")]
    assert np.array_equal(*exact)


@pytest.mark.parametrize(
    ("dtype", "storage"),
    [("u2", {}), ("f4", {"shuffle": True}), (">u2", {"shuffle": True}), ("u2", {"fletcher32": True})],
)
def test_lzf(dtype, storage):
    expected = reconstruct()
    store(FRAMES, load(FRAMES).astype(dtype), chunks=(3, 20, 48), compression="lzf", **storage)
    store(ANGLES, load(ANGLES), compression="lzf", shuffle=True)
    assert_same("scan.h5", expected=expected)
    with h5py.File("scan.h5", "r+") as file:
        file[FRAMES].id.write_direct_chunk((39, 0, 0), b"\xff" * 40)
    assert "damaged within frames 39 to" in refused("scan.h5")


def test_a_newer_format_is_named():
    """The test raises the version in the frames' layout message, whose next fields are class, address and size."""
    with h5py.File("new.h5", "w", libver="earliest") as file:
        file[FRAMES] = load(FRAMES)
        layout = struct.pack("<BBQQ", 3, 1, file[FRAMES].id.get_offset(), file[FRAMES].nbytes)
    with open("new.h5", "r+b") as file:
        file.seek(file.read().index(layout))
        file.write(b"\x09")
    message = refused("new.h5")
    assert "newer format" in message and "damaged" not in message


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_swmr_writer_that_died(is_linked):
    with h5py.File("live.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset(FRAMES, data=load(FRAMES), maxshape=(None, 32, 48))
        file.swmr_mode = True
        shutil.copy("live.h5", "left.h5")
    store(FRAMES, h5py.ExternalLink("left.h5", FRAMES))
    assert "h5clear -s -i 0 'left.h5'" in refused("scan.h5" if is_linked else "left.h5")


def test_a_file_system_without_locks():
    with open("no_locks.c", "w") as file:
        file.write("#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }\n")
    subprocess.run(["cc", "-shared", "-fPIC", "no_locks.c", "-o", "no_locks.so"], check=True)
    variables = {"LD_PRELOAD": os.path.abspath("no_locks.so")}
    make_virtual()
    for scan in ("scan.h5", "site/scan.h5"):
        with start("convert", scan, *GEOMETRY, "-o", "out.h5", "--overwrite", variables=variables) as process:
            errors = process.communicate()[1]
        # Some releases of HDF5 lock a virtual dataset's sources even if its own file is not locked.
        if scan != "scan.h5" and process.returncode != 0:
            assert "file system without locks" in errors
            run(
                "convert",
                scan,
                *GEOMETRY,
                "-o",
                "out.h5",
                "--overwrite",
                variables=variables | {"HDF5_USE_FILE_LOCKING": "FALSE"},
            )
        np.testing.assert_array_equal(load(FRAMES, "out.h5"), load(FRAMES))


def test_a_chunk_that_skipped_its_filter_is_read_and_a_damaged_one_refused():
    frames = load(FRAMES)
    store(FRAMES, frames, chunks=(1, 16, 48), compression="gzip")
    expected = reconstruct()
    with h5py.File("scan.h5", "r+") as file:
        file[FRAMES].id.write_direct_chunk((30, 16, 0), frames[30, 16:].tobytes(), filter_mask=1)
    assert np.array_equal(reconstruct(), expected)
    with h5py.File("scan.h5", "r+") as file:
        chunk = file[FRAMES].id.read_direct_chunk((40, 16, 0))[1]
        file[FRAMES].id.write_direct_chunk((40, 16, 0), chunk[:-1] + bytes([chunk[-1] ^ 1]))
    assert "damaged within frames 40 to 40" in refused("scan.h5")
