"""Folders and files of TIFF and PNG."""

import json
import os
import shlex
import shutil
import struct
import time
import zlib

import numpy as np
import pytest
import tifffile
from formats import ANGLES, DARKS, DISTANCES, FLATS, FRAMES, GEOMETRY, assert_same, write_images
from PIL import Image
from program import load, reconstruct, refusal, run, start, store

pytestmark = pytest.mark.usefixtures("counts")
REFERENCES = ("--flats=scan.h5", "--darks=scan.h5")


def refused(scan, *flags):
    return refusal("fdk", scan, "-o", "out.h5", *GEOMETRY, *REFERENCES, *flags)


def with_pillow(name, image, **options):
    Image.fromarray(image).save(name, **options)


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def write_png(name, image, size=None, interlaced=False):
    """Writes a 16-bit PNG with a gamma value, which the reader must not apply."""
    starts_and_steps = (
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    )
    passes = [image[y::dy, x::dx] for y, x, dy, dx in starts_and_steps] if interlaced else [image]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for part in passes for row in part)
    header = struct.pack(">IIBBBBB", *(size or image.shape[::-1]), 16, 0, 0, 0, interlaced)
    chunks = (
        (b"IHDR", header),
        (b"gAMA", struct.pack(">I", 45455)),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    )
    with open(name, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks))


STORAGE = {
    "plain": ("tif", {}),
    "big_endian_strips": ("TIFF", {"byteorder": ">", "rowsperstrip": 5}),
    "deflated_tiles": ("tif", {"compression": "zlib", "tile": (16, 32), "predictor": True}),
    "deflated_strips": ("tif", {"compression": "zlib", "rowsperstrip": 5, "byteorder": ">"}),
    "lzw": ("tif", {"write": with_pillow, "compression": "tiff_lzw"}),
    "rgb": ("tif", {"write": lambda name, image: tifffile.imwrite(name, np.dstack([image] * 3))}),
    "float": ("tif", {"write": lambda name, image: tifffile.imwrite(name, image.astype(">f4"))}),
    "png": ("png", {"write": write_png}),
    "interlaced_png": ("PNG", {"write": write_png, "interlaced": True}),
}


@pytest.mark.parametrize("name", STORAGE)
def test_any_storage_under_any_split(name):
    ending, options = STORAGE[name]
    write_images("Mein Scan ä/p{}." + ending, load(FRAMES), **options)
    for junk in ("Thumbs.db", "._p3.tif", "notes.log"):
        with open(f"Mein Scan ä/{junk}", "w") as file:
            file.write("no image")
    for flags in ((), ("--crop=3:45,2:29", "--outliers=0.5", "--devices=cpu:memory=1MiB,cpu")):
        assert_same("Mein Scan ä", *GEOMETRY, *REFERENCES, *flags, expected=reconstruct(*flags))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
def test_png_of_eight_bits(mode):
    store(FRAMES, (load(FRAMES) // 10).astype("u1"))
    write_images(
        "frames/{}.png", load(FRAMES), write=lambda name, image: Image.fromarray(image).convert(mode).save(name)
    )
    store(DARKS, None)
    assert_same("frames", *GEOMETRY, "--open-beam=210", expected=reconstruct("--open-beam=210"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True, "compression": "zlib"},
        {"compression": "zlib", "byteorder": ">"},
        {"bigtiff": True, "compression": "zlib", "byteorder": ">"},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"truncate": True},
    ],
)
def test_file_of_many_pages(options):
    tifffile.imwrite("stack.tif", load(FRAMES), **options)
    # tifffile stores a stack of three or four images as the colour planes of one image.
    tifffile.imwrite(
        "flats.tif",
        np.concatenate([load(FLATS) + step for step in (0, 50, 100)]) - 50,
        photometric="rgb",
        planarconfig="separate",
    )
    tifffile.imwrite("dark.tif", load(DARKS))
    assert_same("stack.tif", *GEOMETRY)
    os.truncate("stack.tif", os.path.getsize("stack.tif") // 2)
    assert "stack.tif is truncated" in refused("stack.tif")


@pytest.mark.parametrize(
    ("frames", "flats", "darks", "scan"),
    [
        ("a/scan_{:06}.tif", "a/io{:06}.tif", "a/di{:06}.tif", "a"),
        ("a/white_oak_{}.tif", "a/white_oak_flat{}.tif", "a/white_oak_dark{}.tif", "a/"),
        ("a/2024_{0:03}_t{0}7.tif", "a/FlatField/{}.tif", "a/darks/{}.tif", "a"),
        ("a/proj/{}.tif", "a/flats/img{}.tif", "a/dark_{}.tif", "a"),
        ("a/proj/{}.tif", "a/flats/img{}.tif", "a/dark_{}.tif", "a/proj/"),
        ("a/tomo{}.tif", "a/ref{}.tif", "a/dark{}.tif", "a/tomo*.tif"),
        ("a/s_proj{}.tif", "a/s_flat{}.tif", "a/s_dark{}.tif", "a/*.tif"),
        ("a/proj/{}.tif", "a/flats/{}.tif", "a/dark_current_100ms/{}.tif", "a"),
    ],
)
def test_flats_and_darks_among_or_beside_the_frames(frames, flats, darks, scan):
    for pattern, name in ((frames, FRAMES), (flats, FLATS), (darks, DARKS)):
        write_images(pattern, load(name))
    assert_same(scan, *GEOMETRY)
    assert f"the flats are {flats.format(0)}" in run("plan", scan, *GEOMETRY)[1]


@pytest.mark.parametrize(
    ("options", "axes", "words"),
    [
        ({"ome": True}, "TCYX", "2 time points x 36 channels"),
        ({"ome": True}, "TZYX", "2 time points x 36 slices"),
        ({"imagej": True}, "TZYX", "2 time points x 36 slices"),
        ({}, "QQYX", "(2 x 36)"),
        ({"truncate": True}, "TCYX", "2 time points x 36 channels"),
    ],
)
def test_pages_must_lie_along_one_axis(options, axes, words):
    tifffile.imwrite("stack.tif", load(FRAMES).reshape(2, 36, 32, 48), metadata={"axes": axes}, **options)
    assert words in refused("stack.tif")
    for frames in (load(FRAMES)[None], load(FRAMES)[:, None]):
        tifffile.imwrite("stack.tif", frames, metadata={"axes": axes}, **options)
        assert "72" in run("plan", "stack.tif", *GEOMETRY, *REFERENCES)[0]


def test_an_ome_file_of_two_series():
    with tifffile.TiffWriter("stack.tif", ome=True) as file:
        for frames in (load(FRAMES)[:5], load(FRAMES)):
            file.write(frames, metadata={"axes": "TYX"})
    assert "2 series x 72 time points" in refused("stack.tif")


def write_packed(name, image, bits, byteorder):
    digits = (image[..., None] >> np.arange(bits - 1, -1, -1) & 1).reshape(len(image), -1)
    tifffile.imwrite(
        name, np.packbits(digits.astype("u1"), axis=1), metadata=None, rowsperstrip=5, byteorder=byteorder
    )
    with tifffile.TiffFile(name, mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(image.shape[1])
        file.pages[0].tags["BitsPerSample"].overwrite(bits)


@pytest.mark.parametrize(("bits", "byteorder"), [(10, "<"), (12, "<"), (12, ">"), (14, ">")])
def test_packed_samples(bits, byteorder):
    """With 47 columns, each row ends within a byte."""
    frames = np.random.default_rng(bits).integers(1, 2**bits, (3, 12, 47))
    write_images("a/{}.tif", frames, write=write_packed, bits=bits, byteorder=byteorder)
    run("convert", "a", *GEOMETRY, "--values=line-integrals", "--crop=3:47,2:11", "-o", "out.h5")
    np.testing.assert_array_equal(load(FRAMES, "out.h5"), frames[:, 2:11, 3:])


def test_samples_that_only_claim_to_be_packed():
    tifffile.imwrite("one.tif", load(FRAMES)[0])
    with tifffile.TiffFile("one.tif", mode="r+b") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(12)
    assert "has 16 bits for each" in refused("one.tif")


def test_compressed_pages_take_linear_time():
    seconds = []
    for pages in (150, 1500):
        frames = np.random.default_rng(0).integers(1000, 1064, (pages, 4, 16), "u2")
        tifffile.imwrite("stack.tif", frames, compression="zlib")
        with start(
            "convert", "stack.tif", "-o", f"{pages}.h5", *GEOMETRY, "--open-beam=2000", "--no-sync"
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds.append(usage.ru_utime + usage.ru_stime)
    assert seconds[1] < 20 * seconds[0]


@pytest.mark.parametrize(
    ("frames", "others"),
    [
        ("it's a/[1] $p*?_{}.tif", "it's a/[1] $pxx_{}.tif"),
        ("a/p\\_{}.tif", "a/p\\_b_{}.tif"),
        ("a/{}.tif", "a/{}_corr.tif"),
        ("a/p{:03}.tif", "a/p{:03}_2.tif"),
        ("a/s1_{}.tif", "a/s2_{}.tif"),
    ],
)
def test_a_suggested_pattern_works(frames, others):
    write_images(frames, load(FRAMES))
    write_images(others, load(FRAMES)[:40])
    message = refused(os.path.dirname(frames))
    (pattern,) = shlex.split(message[message.rindex(" as ") :].removeprefix(" as ").removeprefix("with "))
    assert_same(pattern, *GEOMETRY, *REFERENCES)


@pytest.mark.parametrize(
    ("first", "flats", "flags", "is_late"),
    [
        (1, None, GEOMETRY, False),
        (2, None, GEOMETRY, True),
        (30, None, GEOMETRY, True),
        (30, None, (*DISTANCES, "--angle-step=5", "--start-angle=0"), False),
        (3, ("a/flat{}.tif", 3), GEOMETRY, False),
        (3, ("a/flats/{}.tif", 3), GEOMETRY, False),
        (3, ("a/flat{}.tif", 5), GEOMETRY, True),
        (48213, None, GEOMETRY, False),
    ],
)
def test_a_numbering_that_starts_late(first, flats, flags, is_late):
    write_images("a/p{:03}.tif", load(FRAMES), first)
    if flats:
        write_images(flats[0], [load(FLATS)[0]] * flats[1])
    assert (f"starts at p{first:03}.tif" in run("plan", "a", *flags, *REFERENCES)[1]) == is_late


def test_flats_of_another_scan_are_not_taken():
    write_images("wood/{}.tif", load(FRAMES))
    write_images("bone_flat{}.tif", load(FLATS))
    assert "no flats" in refusal("fdk", "wood", *GEOMETRY, "-o", "out.h5")


def test_only_one_kind_of_image_becomes_the_flats():
    for pattern, name in (("p{}", FRAMES), ("flat{}", FLATS), ("dark{}", DARKS), ("flat_corrected/{}", FRAMES)):
        write_images(f"a/{pattern}.tif", load(name))
    assert_same("a", *GEOMETRY)
    assert "not taken for flats: a/flat_corrected" in run("plan", "a", *GEOMETRY)[1]
    assert "input" in run("fdk", "a", *GEOMETRY, "--open-beam=9", "-o", "a/flat0.tif", "--overwrite", status=2)[1]
    write_images("a/gain{}.tif", load(FLATS))
    assert "any of a/flat0.tif, a/gain0.tif" in refusal("fdk", "a", *GEOMETRY, "-o", "out.h5")


def test_a_word_that_is_also_a_files_ending_still_sets_a_series_apart():
    for pattern, name in (("p{}", FRAMES), ("flat{}", FLATS), ("dark{}", DARKS), ("flat_raw{}", DARKS)):
        write_images(f"a/{pattern}.tif", load(name))
    assert "not taken for flats: a/flat_raw0.tif" in run("plan", "a", *GEOMETRY)[1]
    assert_same("a", *GEOMETRY)


def test_outputs_in_the_scans_folder_do_not_disturb_the_next_run():
    write_images("a/proj/{}.tif", load(FRAMES))
    flags = (*GEOMETRY, "--open-beam=2100", "--darks=scan.h5", "--overwrite")
    for name in ("a/volume.tif", "a/slices/", "a/proj/white_rock.tif"):
        run("fdk", "a", *flags, "-o", name, "--preview=a/view.png")
    assert_same("a", *flags)


def test_eight_bits_against_an_open_beam_of_sixteen():
    palette = np.tile(np.arange(256, dtype="u2") * 256, (3, 1))
    write_images("a/{}.tif", (load(FRAMES) // 10).astype("u1"), colormap=palette)
    assert "8 bits" in refused("a")


@pytest.mark.parametrize("options", [{"photometric": "miniswhite"}, {"extratags": [(274, "H", 1, 4)]}])
def test_a_tiff_that_is_shown_otherwise_than_stored_is_warned_of(options):
    tifffile.imwrite("stack.tif", load(FRAMES), **options)
    assert "used as stored" in run("plan", "stack.tif", *GEOMETRY, *REFERENCES)[1]


def test_flats_from_after_the_scan_come_last():
    flats = np.concatenate([load(FLATS) - 200, load(FLATS) + 200])
    store(FLATS, flats)
    for pattern, images in (("p{}", load(FRAMES)), ("flat_before{}", flats[:1]), ("flat_after{}", flats[1:])):
        write_images(f"a/{pattern}.tif", images)
    assert_same(
        "a", *GEOMETRY, "--darks=scan.h5", "--interpolate-flats", expected=reconstruct("--interpolate-flats")
    )


def claim_size(name, side):
    with tifffile.TiffFile(name, mode="r+b") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(side)


def damage_pixels():
    write_png("a/p017.tif", load(FRAMES)[17])
    with open("a/p017.tif", "r+b") as file:
        file.seek(100)
        file.write(b"noise")


ODD = "a/p017.tif"
BROKEN = {
    "gap": (lambda: os.remove(ODD), "p017.tif is missing between p016.tif and p018.tif"),
    "other_size": (lambda: tifffile.imwrite(ODD, load(FRAMES)[0, :30]), f"{ODD} has 30 rows x 48 columns"),
    "other_type": (lambda: tifffile.imwrite(ODD, load(FRAMES)[0].astype("f4")), "48 columns of float32"),
    "cut_short": (lambda: os.truncate(ODD, 1000), f"{ODD} is truncated"),
    "empty": (lambda: os.truncate(ODD, 0), f"{ODD} is truncated"),
    "blank": (lambda: write_images("a/p{:03}.tif", 0 * load(FRAMES)), "a/p071.tif is all zeros"),
    "colour": (lambda: tifffile.imwrite(ODD, load(FRAMES)[:3].transpose(1, 2, 0)), f"{ODD} is in colour"),
    "half_floats": (lambda: tifffile.imwrite(ODD, load(FRAMES)[0].astype("f2")), "16 bits in format 3"),
    "damaged_png": (damage_pixels, f"{ODD} is truncated or damaged"),
    "absurd_tiff": (lambda: claim_size(ODD, 2_000_000), "2^30"),
    "overstated_tiff": (lambda: claim_size(ODD, 30_000), ODD),
    "absurd_png": (lambda: write_png(ODD, load(FRAMES)[0], (2**31 - 1,) * 2), "2^30"),
    "overstated_png": (lambda: write_png(ODD, load(FRAMES)[0], (30_000,) * 2), "too small"),
    "same_number": (lambda: shutil.copy(ODD, "a/p17.tif"), "order is unknown"),
    "two_series": (lambda: write_images("a/q{}.tif", load(FRAMES)), "'a/p*.tif'"),
    "two_pages": (lambda: tifffile.imwrite(ODD, load(FRAMES)[:2]), f"{ODD} has 2 pages"),
    "channels": (
        lambda: tifffile.imwrite(ODD, load(FRAMES).reshape(36, 2, 32, 48), imagej=True),
        "2 channels",
    ),
    "signed_names": (lambda: os.rename(ODD, "a/p-017.tif"), "order is unknown"),
    "wrapped_counter": (lambda: os.rename(ODD, "a/p999.tif"), "order is in doubt"),
    "no_images": (lambda: (shutil.rmtree("a"), os.mkdir("a")), "no TIFF or PNG"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_folder(name):
    write_images("a/p{:03}.tif", load(FRAMES))
    damage, words = BROKEN[name]
    damage()
    assert words in refused("a")


def test_a_gap_is_only_warned_of_if_the_angles_fit():
    write_images("a/p{:03}.tif", load(FRAMES))
    os.remove(ODD)
    np.savetxt("angles.txt", np.delete(load(ANGLES), 17))
    flags = (*DISTANCES, *REFERENCES, "--angles=angles.txt")
    assert_same("a", *flags, expected=reconstruct("--drop-views=17"))
    assert "p017.tif is missing" in json.loads(run("info", "a", *flags, "--json")[0])["warnings"][0]
    for name in ("angles.txt", "a/p003.tif", "a/"):
        assert "input" in run("fdk", "a", *flags, "-o", name, "--overwrite", status=2)[1]


def test_time_and_memory_grow_no_faster_than_the_files():
    """With pytest -s, this test prints the figures of docs/performance.md."""
    tifffile.imwrite("one.tif", load(FRAMES)[0])
    costs = []
    for count in (2000, 20000):
        os.mkdir(str(count))
        for number in range(count):
            shutil.copyfile("one.tif", f"{count}/p{number}.tif")
        flags = (*GEOMETRY, *REFERENCES, "--size=16", "--devices=cpu", "--no-sync", "--overwrite")
        with start("fdk", count, "-o", "out.h5", *flags) as process:
            peak = 0
            while (done := os.wait4(process.pid, os.WNOHANG))[0] == 0:
                # The peak memory that wait4 reports would include that of pytest, from before the exec.
                with open(f"/proc/{process.pid}/status") as status:
                    peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
                time.sleep(0.002)
        assert done[1] == 0
        costs.append((done[2].ru_utime + done[2].ru_stime, peak / 1024))
        print(f"{count} files: {costs[-1][0]:.2f} s of CPU time, {costs[-1][1]:.0f} MiB")
    # Ten times the files would cost a hundred times as much if anything grew with their square.
    assert costs[1][0] < 20 * costs[0][0] and costs[1][1] < 10 * costs[0][1]


def test_darks_named_by_a_word_of_the_frames_are_warned_of():
    os.mkdir("images")
    for view, frame in enumerate(load(FRAMES)):
        tifffile.imwrite(f"images/offset_scan_{view}.tif", frame)
    tifffile.imwrite("images/flat_1.tif", load(FLATS)[0])
    assert "not taken" not in run("plan", "images", *GEOMETRY)[1]
    tifffile.imwrite("images/offset_1.tif", load(DARKS)[0])
    assert "not taken for darks: images/offset_1.tif" in run("plan", "images", *GEOMETRY)[1]
