"""Tests that a scan's storage does not change its volume, and that a broken scan's message names the cause."""

import os

import h5py
import numpy as np
import pytest
from formats import ANGLES, DARKS, FLATS, FRAMES, vectors
from program import load, reconstruct, refusal, run, store


def store_transmission(convert=lambda transmission: transmission):
    store(FRAMES, convert((load(FRAMES) - 100.0) / 2000))
    store(FLATS, None)


def link_frames():
    os.mkdir("raw")
    with h5py.File("raw/frames.h5", "w", userblock_size=512) as file:
        file["frames"] = load(FRAMES)
    with h5py.File("scan.h5", "r+") as file:
        del file[FRAMES]
        file[FRAMES] = h5py.ExternalLink("raw/frames.h5", "frames")


def store_frames_outside():
    store(FRAMES, load(FRAMES), external=[("frames.raw", 16, h5py.h5f.UNLIMITED)])


def store_vectors():
    store("geometry", None)
    store("geometry/vectors", vectors() / 10, "cm")


def write_part_of_the_frames(views, **storage):
    frames = load(FRAMES)
    store(FRAMES, None)
    with h5py.File("scan.h5", "r+") as file:
        file.create_dataset(FRAMES, frames.shape, frames.dtype, **storage)[:views] = frames[:views]


def make_virtual():
    layout = h5py.VirtualLayout((72, 32, 48), "u2")
    layout[:] = h5py.VirtualSource("elsewhere.h5", "frames", layout.shape)
    store(FRAMES, None)
    with h5py.File("scan.h5", "r+") as file:
        file.create_virtual_dataset(FRAMES, layout)


def name_axes(axes):
    with h5py.File("scan.h5", "r+") as file:
        file[FRAMES].attrs["axes"] = axes


def damage_a_chunk():
    store(FRAMES, load(FRAMES), chunks=(1, 32, 48), compression="gzip")
    with h5py.File("scan.h5", "r+") as file:
        file[FRAMES].id.write_direct_chunk((40, 0, 0), b"not deflated")


def assert_unchanged_by(change, *flags):
    expected = reconstruct()
    assert expected.max() > 0.04
    change()
    np.testing.assert_allclose(reconstruct(*flags), expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["i2", "u4", "i4", "u8", "i8", "f4", "f8", ">u2", ">f4", "g"])
def test_number_type(counts, dtype):
    assert_unchanged_by(lambda: store(FRAMES, load(FRAMES).astype(dtype)))


SAME = {
    "chunks": (lambda: store(FRAMES, load(FRAMES), chunks=(5, 7, 11)),),
    "compressed": (lambda: store(FRAMES, load(FRAMES), chunks=(5, 7, 48), compression="gzip", shuffle=True),),
    "linked": (link_frames,),
    "external_storage": (store_frames_outside,),
    "one_compressed_flat": (lambda: store(FLATS, load(FLATS)[0], compression="gzip"),),
    "flats_are_averaged": (lambda: store(FLATS, np.concatenate([load(FLATS) - 300, load(FLATS) + 300])),),
    "open_beam_overrides_flats": (lambda: store(FLATS, load(FLATS) // 2), "--open-beam=2100"),
    "transmission": (store_transmission, "--values=transmission"),
    "line_integrals": (lambda: store_transmission(lambda transmission: -np.log(transmission)),),
    "radians": (lambda: store(ANGLES, np.radians(load(ANGLES)), np.bytes_("Radians")),),
    "wrapped_angles": (lambda: store(ANGLES, (load(ANGLES) + 180) % 360 - 180),),
    "meters": (lambda: store("geometry/source_to_axis", [0.15], ["m"]),),
    "microns": (lambda: store("geometry/pixel_height", 2000, "µm"),),
    "flag_for_a_broken_value": (lambda: store("geometry/source_to_axis", "unknown"), "--sod=150"),
    "vectors": (store_vectors,),
}


@pytest.mark.parametrize("name", SAME)
def test_same_scan(counts, name):
    assert_unchanged_by(*SAME[name])


BROKEN = {
    "no_frames": (lambda: store(FRAMES, None), "/exchange/data"),
    "one_image": (lambda: store(FRAMES, load(FRAMES)[0]), "[view, row, column]"),
    "no_views": (lambda: store(FRAMES, load(FRAMES)[:0]), "0 x 32 x 48"),
    "complex_frames": (lambda: store(FRAMES, load(FRAMES).astype("c8")), "numbers"),
    "never_written": (lambda: write_part_of_the_frames(0), "never written"),
    "half_written": (lambda: write_part_of_the_frames(36), "never written"),
    "missing_chunks": (lambda: write_part_of_the_frames(70, chunks=(1, 32, 48)), "2 of its 72 chunks"),
    "damaged_chunk": (damage_a_chunk, "damaged"),
    "unknown_filter": (
        lambda: store(FRAMES, load(FRAMES), compression=32013, allow_unknown_filter=True),
        "filter 32013",
    ),
    "truncated": (lambda: os.truncate("scan.h5", 100000), "truncated"),
    "lost_link": (lambda: (link_frames(), os.remove("raw/frames.h5")), "raw/frames.h5"),
    "short_external_storage": (lambda: (store_frames_outside(), os.truncate("frames.raw", 9999)), "frames.raw"),
    "virtual": (make_virtual, "elsewhere.h5"),
    "columns_first": (lambda: name_axes("theta:x:y"), "--transpose"),
    "views_last": (lambda: name_axes("y:x:theta"), "y:theta:x"),
    "unknown_beam": (lambda: store("geometry/beam", "pencil"), "--beam"),
    "no_flats": (lambda: store(FLATS, None), "--open-beam"),
    "cropped_darks": (lambda: store(DARKS, load(DARKS)[..., :40]), "data_dark"),
    "flats_below_darks": (lambda: store(FLATS, load(FLATS) * 0), "swapped"),
    "too_few_angles": (lambda: store(ANGLES, load(ANGLES)[:70]), "70"),
    "radians_without_units": (lambda: store(ANGLES, np.radians(load(ANGLES))), "radians"),
    "unknown_units": (lambda: store("geometry/pixel_width", 2, "mil"), "'mil'"),
    "center_in_mm": (lambda: store("geometry/center_column", 2, "mm"), "--center-column"),
    "infinite_distance": (lambda: store("geometry/source_to_detector", np.inf), "--sdd"),
    "short_vectors": (lambda: store("geometry/vectors", np.ones((72, 9))), "72 x 12"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_scan(counts, name):
    damage, words = BROKEN[name]
    damage()
    assert words in refusal("fdk", "scan.h5", "-o", "volume.h5")


def test_all_missing_values_are_named_at_once(counts):
    store("geometry", None)
    store(ANGLES, None)
    message = refusal("fdk", "scan.h5", "-o", "volume.h5")
    for words in ("/geometry/source_to_axis", "--sod", "--sdd", "--pixel-size", "/exchange/theta", "--arc"):
        assert words in message


def test_orbit_flags_do_not_apply_to_vectors(counts):
    store_vectors()
    assert "--sod, --roll" in refusal("fdk", "scan.h5", "-o", "volume.h5", "--sod=100", "--roll=1")


def test_dead_pixels_get_one_notice(counts):
    flats = load(FLATS)
    flats[0, 3, 5:8] = 0
    store(FLATS, flats)
    assert run("fdk", "scan.h5", "-o", "volume.h5")[1].count("3 of 1536 pixels") == 1


@pytest.mark.parametrize(("move", "holder"), [(link_frames, "raw/frames.h5"), (store_frames_outside, "frames.raw")])
def test_file_that_holds_the_frames_is_found_from_anywhere_and_protected(counts, move, holder):
    move()
    os.mkdir("work")
    os.chdir("work")
    assert reconstruct(scan="../scan.h5").max() > 0.04
    assert "input" in refusal("fdk", "../scan.h5", "-o", f"../{holder}", "--overwrite")
