"""The container of a Zeiss scan is read in each of its layouts, and refused if it is damaged."""

import struct

import numpy as np
import olefile
import pytest
from compound_files import CHILD, END, FIRST_SECTOR, LEFT, RIGHT, SIZE, CompoundFile
from formats import FRAMES
from program import load, refusal, run
from zeiss import counts, image_streams, scan_streams

IMAGE, ANGLES = "ImageData1/Image7", "ImageInfo/Angles"
# With sectors of 512 bytes, this stream makes the FAT so long that two DIFAT sectors must list it.
BALLAST = {"Ballast": bytes(16_000_000)}


def frames_in(file, *flags):
    flags = ("--overwrite", "--no-sync", "--center-column=file", "--open-beam=20000", *flags)
    run("convert", file.save("scan.txrm"), "-o", "out.h5", *flags)
    return load(FRAMES, "out.h5")


@pytest.mark.parametrize(("sector", "run_length", "ballast"), [(4096, None, {}), (4096, 1, {}), (512, 5, BALLAST)])
def test_layouts(sector, run_length, ballast):
    streams = ballast | scan_streams() | {"Empty": b""}
    file = CompoundFile(streams, sector, run_length)
    assert len(file.difat) == (2 if ballast else 0)
    np.testing.assert_array_equal(frames_in(file), counts())
    np.testing.assert_array_equal(frames_in(file, "--crop=31:35,29:40", "--views=97:"), counts()[97:, 29:40, 31:35])
    with olefile.OleFileIO("scan.txrm", raise_defects=olefile.DEFECT_INCORRECT) as other:
        assert {"/".join(path): other.openstream(path).read() for path in other.listdir()} == streams


def test_small_images_lie_in_the_mini_stream():
    images = counts()[:, 10:30]
    file = CompoundFile(scan_streams() | image_streams(images), 512, 2)
    # Old writers leave junk in the upper half of a size, which version 3 does not use.
    file.set_entry(IMAGE, SIZE + 4, 12345)
    np.testing.assert_array_equal(frames_in(file), images)


def close_loop(file, chain, mini=False):
    file.link(chain[-1], chain[0], mini)


def cut_to(file, size):
    del file.bytes[size:]


DAMAGE = {
    "loop in an image": (lambda f: f.link(f.chains[IMAGE][0], f.chains[IMAGE][0]), "Image7 runs in a loop"),
    "loop at the end of an image": (lambda f: close_loop(f, f.chains[IMAGE]), "Image7 runs in a loop"),
    "loop in a small stream": (lambda f: close_loop(f, f.chains[ANGLES], True), "Angles runs in a loop"),
    "loop in the mini stream": (lambda f: close_loop(f, f.chains[""]), "mini stream runs in a loop"),
    "loop in the mini FAT": (lambda f: close_loop(f, f.mini_fat), "mini allocation table runs in a loop"),
    "loop in the directory's chain": (lambda f: close_loop(f, f.directory), "directory runs in a loop"),
    "its own left sibling": (lambda f: f.set_entry(IMAGE, LEFT, f.paths.index(IMAGE)), "directory runs in a loop"),
    "the root as a child": (lambda f: f.set_entry("ImageInfo", CHILD, 0), "directory runs in a loop"),
    "missing entry": (lambda f: f.set_entry(IMAGE, RIGHT, 10**6), "an entry that does not exist"),
    "shared sectors": (lambda f: f.set_entry(IMAGE, FIRST_SECTOR, f.chains[""][0]), "into another chain"),
    "short chain": (lambda f: f.link(f.chains[IMAGE][0], END), "should have 5984 bytes"),
    "huge stream": (lambda f: f.set_entry(IMAGE, SIZE, 2**32 - 1), "should have 4294967295 bytes"),
    "missing small sector": (lambda f: f.set_entry(ANGLES, FIRST_SECTOR, 10**6), "a sector that does not exist"),
    "huge FAT": (lambda f: struct.pack_into("<I", f.bytes, 44, 2**32 - 1), "allocation table is missing"),
    "huge sectors": (lambda f: struct.pack_into("<H", f.bytes, 30, 40), "sizes of sectors"),
    "last byte missing": (lambda f: cut_to(f, -1), "is truncated"),
    "half missing": (lambda f: cut_to(f, len(f.bytes) // 2), "is truncated"),
    "header cut": (lambda f: cut_to(f, 100), "is truncated"),
    "empty": (lambda f: cut_to(f, 0), "is empty"),
    "other file": (lambda f: struct.pack_into("4s", f.bytes, 0, b"text"), "not an OLE compound file"),
}


@pytest.mark.parametrize("sector", [512, 4096])
@pytest.mark.parametrize("name", DAMAGE)
def test_damage(name, sector):
    damage, words = DAMAGE[name]
    file = CompoundFile(scan_streams(), sector)
    damage(file)
    message = refusal("info", file.save("scan.txrm"))
    assert words in message and "scan.txrm" in message and message.count("\n") == 1


def test_a_loop_in_the_difat():
    file = CompoundFile(BALLAST | scan_streams(), 512)
    file.put(file.difat, 508, file.difat[0])
    assert "index of the allocation table runs in a loop" in refusal("info", file.save("scan.txrm"))
