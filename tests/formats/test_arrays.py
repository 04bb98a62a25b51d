"""Scans in MetaImage, NRRD and .npy files, and as bare samples."""

import gzip
import json
import os
import zlib
from pathlib import Path

import nrrd
import numpy as np
import pytest
import SimpleITK as itk
import tifffile
from formats import DARKS, FLATS, FRAMES, GEOMETRY, assert_same
from program import load, reconstruct, refusal, run

SAMPLES = np.random.default_rng(0).integers(1, 60000, (12, 5, 7)).astype("u2")
BYTES = SAMPLES.tobytes()
FLAGS = (*GEOMETRY, "--values=line-integrals")
META = "NDims = 3\nDimSize = 7 5 12\nElementType = MET_USHORT\n"
NRRD = "NRRD0004\ntype: unsigned short\ndimension: 3\nsizes: 7 5 12\nendian: little\n"


def write(name, *parts):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    Path(name).write_bytes(b"".join(part.encode() if isinstance(part, str) else part for part in parts))


def write_each(pattern, numbers, pack=bytes):
    for number, frames in zip(numbers, np.split(SAMPLES, len(numbers)), strict=True):
        write(pattern.format(number), pack(frames.tobytes()))


def write_itk(name, frames=SAMPLES, compress=False):
    itk.WriteImage(itk.GetImageFromArray(frames), name, compress)


def write_npy(name, frames, version):
    with open(name, "wb") as file:
        np.lib.format.write_array(file, frames, version)


def frames_of(scan, *flags):
    run("convert", scan, "-o", "copy.h5", "--overwrite", "--no-sync", "--keep-bad-views", *FLAGS, *flags)
    return load(FRAMES, "copy.h5")


LAYOUTS = {
    "itk.mha": write_itk,
    "itk.mhd": write_itk,
    "itk.nhdr": write_itk,
    "itk_compressed.mha": lambda name: write_itk(name, compress=True),
    "itk_compressed.mhd": lambda name: write_itk(name, compress=True),
    "itk_compressed.nrrd": lambda name: write_itk(name, compress=True),
    "pynrrd.nrrd": lambda name: nrrd.write(name, SAMPLES, {"a key": "a: value"}, index_order="C"),
    "pynrrd_big_endian.nhdr": lambda name: nrrd.write(name, SAMPLES.astype(">u2"), index_order="C"),
    "EDITED.MHD": lambda name: (
        write("a b.raw", SAMPLES.astype(">u2").tobytes()),
        write(
            name,
            f"\ufeff{META.lower()}\n ElementByteOrderMSB=true\nElementDataFile = a b.raw \n".replace("\n", "\r\n"),
        ),
    ),
    "no_ending": lambda name: write(name, META, "ElementDataFile = LOCAL\n", BYTES, "\n"),
    "skipped.mhd": lambda name: (
        write("a.raw", "head", BYTES),
        write(name, META, "HeaderSize = 4\nElementDataFile = a.raw"),
    ),
    "at_end.mha": lambda name: write(name, META, "HeaderSize = -1\nElementDataFile = LOCAL\n", "junk", BYTES),
    "inner/list.mhd": lambda name: (
        write_each("inner/{}.raw", range(12, 0, -1)),
        write(name, META, "ElementDataFile = LIST 2D\n", *(f"{i}.raw\n" for i in range(12, 0, -1))),
    ),
    "pattern.mhd": lambda name: (
        write_each("5% p{:03}.z", range(4, 28, 2), zlib.compress),
        write(name, META, "CompressedData = True\nElementDataFile = 5%% p%03d.z 4 26 2\n"),
    ),
    "skips.nhdr": lambda name: (
        write("a.gz", "two\nlines\n", gzip.compress(b"junk" + BYTES)),
        write(name, NRRD, "encoding: gz\nline skip: 2\nbyteskip: 4\ndata file: a.gz\n"),
    ),
    "slabs.nhdr": lambda name: (
        write_each("p{}.raw", [3, 2, 1], lambda data: b"junk" + data),
        write(name, NRRD, "encoding: raw\nbyte skip: -1\ndatafile: p%d.raw 3 1 -1 3\n"),
    ),
    "list.nhdr": lambda name: (
        write_each("p{}.raw", "ab"),
        write(name, NRRD, "encoding: raw\ndata file: LIST 3\npa.raw\npb.raw\n"),
    ),
    "crlf.nrrd": lambda name: write(name, f"{NRRD}encoding: raw\n\n".replace("\n", "\r\n"), BYTES),
    "cr.mha": lambda name: write(name, f"{META}ElementDataFile = LOCAL\n".replace("\n", "\r"), BYTES),
    "two_streams.nrrd": lambda name: write(
        name, NRRD, "encoding: gzip\n\n", gzip.compress(BYTES[:99]), gzip.compress(BYTES[99:])
    ),
    "version_1.npy": lambda name: np.save(name, SAMPLES),
    "version_2.npy": lambda name: write_npy(name, SAMPLES[:, None], (2, 0)),
    "version_3.npy": lambda name: write_npy(name, np.asfortranarray(SAMPLES.astype(">u2")), (3, 0)),
    "folder_of_mha": lambda name: (
        os.mkdir(name),
        [write_itk(f"{name}/p{i}.mha", frame, compress=i % 2 == 0) for i, frame in enumerate(SAMPLES)],
    ),
    "p*.npy": lambda name: [np.save(f"p{i}.npy", frame) for i, frame in enumerate(SAMPLES)],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_sample_is_in_its_place(name):
    LAYOUTS[name](name)
    assert np.array_equal(frames_of(name), SAMPLES)
    assert np.array_equal(frames_of(name, "--crop=2:6,1:4", "--views=1:11:3"), SAMPLES[1:11:3, 1:4, 2:6])


@pytest.mark.parametrize("code", "u1 i1 >i2 u4 >i4 u8 >i8 f2 >f2 >f4 f8 >f8".split())
def test_each_type_keeps_its_values(code):
    kind = np.dtype(code)
    frames = ((SAMPLES % 200.0 - 90 * (kind.kind != "u")) / (8 if kind.kind == "f" else 1)).astype(kind)
    np.save("a.npy", np.asfortranarray(frames))
    write("a.raw", frames.tobytes())
    assert np.array_equal(frames_of("a.npy"), frames)
    assert np.array_equal(frames_of("a.raw", f"--raw=7,5,{kind.name}{'be' * ('>' in code)}"), frames)
    if kind.isnative and code != "f2":
        for name in ("a.mha", "a.nrrd"):
            write_itk(name, frames)
            assert np.array_equal(frames_of(name), frames)


@pytest.mark.parametrize("name", ["long.mha", "long.nrrd", "fortran.npy"])
def test_any_part_of_a_file_of_many_segments_is_read(name):
    frames = (np.arange(90 * 200 * 300, dtype="u4") // 7 % 65521 + 1).astype("u2").reshape(90, 200, 300)
    np.save(name, np.asfortranarray(frames)) if name.endswith(".npy") else write_itk(name, frames, compress=True)
    assert np.array_equal(frames_of(name), frames)
    assert np.array_equal(frames_of(name, "--crop=30:290,150:170", "--views=41::4"), frames[41::4, 150:170, 30:290])


def test_sinograms_in_an_array():
    np.save("a.npy", SAMPLES.transpose(1, 0, 2).copy())
    assert np.array_equal(frames_of("a.npy", "--sinograms"), SAMPLES)


def test_flats_and_darks_are_found_by_name_or_given(counts):
    expected = reconstruct()
    np.save("part.npy", load(FRAMES))
    write_itk("white.mha", load(FLATS)[0], compress=True)
    write_itk("dark.nrrd", load(DARKS))
    assert_same("part.npy", *GEOMETRY, expected=expected)
    os.rename("white.mha", "a.mha")
    os.rename("dark.nrrd", "b.nrrd")
    assert_same("part.npy", *GEOMETRY, "--flats=a.mha", "--darks=b.nrrd", expected=expected)


def test_flats_that_are_not_applied_to_real_numbers_are_named(counts):
    np.save("part.npy", load(FRAMES).astype("f4"))
    np.save("flats.npy", load(FLATS))
    assert "warning: not taken for flats: flats.npy" in run("plan", "part.npy", *GEOMETRY)[1]


@pytest.mark.parametrize("scale", [1, 1e-4])
def test_real_numbers_in_the_wrong_byte_order_draw_a_warning(scale):
    write("a.bin", (SAMPLES * scale).astype("<f4").tobytes())
    for name, is_wrong in (("float32be", True), ("float32", False)):
        errors = run("fdk", "a.bin", f"--raw=7,5,{name}", *FLAGS, "--keep-bad-views", "-o", f"{name}.h5")[1]
        assert ("byte order" in errors) == is_wrong


def test_angles_beside_an_array_are_not_taken_for_frames():
    os.mkdir("a")
    np.save("a/angles.npy", np.arange(12.0))
    np.save("a/frames.npy", SAMPLES)
    np.testing.assert_array_equal(frames_of("a"), SAMPLES)


def test_a_volume_among_bare_samples_is_passed_over():
    write("a/frames.raw", BYTES)
    for _ in range(2):
        run("fdk", "a", "--raw=7,5,uint16", *FLAGS, "--keep-bad-views", "-o", "a/v.vgi", "--overwrite", "--no-sync")
    np.testing.assert_array_equal(frames_of("a", "--raw=7,5,uint16"), SAMPLES)


def test_bare_samples_may_lie_behind_a_header_that_cannot_be_read():
    header = "ObjectType = Image\nNDims = 3\nElementType = MET_ODD\nElementDataFile = LOCAL\n"
    write("odd.mha", header, BYTES)
    np.testing.assert_array_equal(frames_of("odd.mha", f"--raw=7,5,uint16,{len(header)}"), SAMPLES)


def test_a_folder_of_bare_samples_follows_the_rules_for_images(counts):
    expected, flags = reconstruct(), (*GEOMETRY, "--raw=48, 32, UInt16BE, 3")
    bare = lambda frames: b"abc" + frames.astype(">u2").tobytes()  # noqa: E731
    for number, frame in enumerate(load(FRAMES)):
        write(f"a/view.{number}", bare(frame))
    write("a/flat_before.raw", bare(load(FLATS).repeat(3, axis=0)))
    write("a/flat_after.raw", bare(load(FLATS)))
    write("a/darks/1.bin", bare(load(DARKS)))
    write("a/notes.txt", "80 kV")
    assert_same("a", *flags, expected=expected)
    os.rename("a/flat_before.raw", "b.dat")
    tifffile.imwrite("c.tif", load(DARKS))
    assert_same("a/view.*", *flags, "--flats=b.dat", "--darks=c.tif", expected=expected)
    assert "--raw" in refusal("fdk", "a/darks", "-o", "v.h5", *GEOMETRY)
    write("a/view.71", bare(load(FRAMES)[71])[:-2])
    assert "a/view.71 has 3073 bytes" in refusal("fdk", "a", "-o", "v.h5", *flags)
    os.remove("a/view.40")
    assert "restore what is missing" in refusal("fdk", "a", "-o", "v.h5", *flags)


def damaged(name, change, compress=False):
    write_itk(name, compress=compress)
    write(name, change(Path(name).read_bytes()))


def local(name, old, new):
    write(name, f"{META}ElementDataFile = LOCAL\n".replace(old, new), BYTES)


def attached(name, old, new):
    write(name, f"{NRRD}encoding: raw\n\n".replace(old, new), BYTES)


BAD = {
    "short.mha": (lambda name: damaged(name, lambda data: data[:-1]), "truncated: it has 839 bytes"),
    "short_zlib.mha": (lambda name: damaged(name, lambda data: data[:-1], True), "truncated"),
    "short_gzip.nrrd": (lambda name: damaged(name, lambda data: data[:-99], True), "truncated"),
    "unsized_zlib.mha": (
        lambda name: write(
            name, META, "CompressedData = True\nElementDataFile = LOCAL\n", zlib.compress(BYTES)[:-99]
        ),
        "truncated",
    ),
    "checksum.mha": (lambda name: damaged(name, lambda data: data[:-4] + b"1234", True), "damaged"),
    "longer.mha": (lambda name: damaged(name, lambda data: data.replace(b"7 5 12", b"7 5 11"), True), "holds more"),
    "longer.nrrd": (
        lambda name: damaged(name, lambda data: data.replace(b"7 5 12", b"7 4 12"), True),
        "holds more",
    ),
    "members.nrrd": (
        lambda name: write(name, NRRD, "encoding: gzip\n\n", gzip.compress(BYTES), gzip.compress(BYTES[:70])),
        "holds more",
    ),
    "bomb.nrrd": (
        lambda name: damaged(name, lambda data: data.replace(b"7 5 12", b"60000 60000 60000"), True),
        "truncated",
    ),
    "half_header.mha": (lambda name: write(name, META), "no 'ElementDataFile'"),
    "empty.nrrd": (write, "not an NRRD file"),
    "empty.npy": (write, "whole .npy header"),
    "type.mha": (
        lambda name: local(name, "USHORT", "UCHAR"),
        "has 840 bytes of samples, but its header describes 420",
    ),
    "huge.mha": (lambda name: local(name, "12", "99999999999"), "each side must be"),
    "twice.mha": (lambda name: local(name, "NDims = 3", "NDims = 3\nDimSize = 5 7 12"), "different values"),
    "comma.mha": (lambda name: local(name, "NDims = 3", "NDims = 3\nElementSpacing = 0,2 0,2 1"), "decimal mark"),
    "colour.mha": (lambda name: local(name, "NDims = 3", "NDims = 3\nElementNumberOfChannels = 3"), "channels"),
    "missing.mhd": (lambda name: local(name, "LOCAL", "gone.raw"), "missing.mhd names gone.raw"),
    "printf.mhd": (lambda name: local(name, "LOCAL", "%s%n%d 1 12 1"), "a pattern with one number"),
    "endless.mhd": (lambda name: local(name, "LOCAL", "%d 1 2000000000 1"), "step of 12 frames"),
    "list.mhd": (lambda name: write(name, META, "ElementDataFile = LIST\n", "a\n" * 11), "11 data files for 12"),
    "bzip2.nrrd": (lambda name: attached(name, "raw", "bzip2"), "raw or gzip"),
    "commas.nrrd": (
        lambda name: attached(name, "endian", "space directions: (6,4,0,0) (0,6,4,0) (0,0,1)\nendian"),
        "(1.5,0,0)",
    ),
    "order.nrrd": (lambda name: attached(name, "endian: little\n", ""), "no 'endian'"),
    "line.npy": (lambda name: np.save(name, SAMPLES.ravel()), "1 dimension"),
    "times.npy": (lambda name: np.save(name, SAMPLES.reshape(2, 6, 5, 7)), "4 dimensions"),
    "complex.npy": (lambda name: np.save(name, SAMPLES.astype("c8")), "<c8"),
    "objects.npy": (lambda name: np.save(name, SAMPLES.astype(object)), "|O"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_cause(name):
    make, cause = BAD[name]
    make(name)
    message = refusal("convert", name, "-o", "copy.h5", *FLAGS)
    assert cause in message and message.count("\n") == 1


@pytest.mark.parametrize(
    "description, cause",
    [
        ("8,8,uint16", "840 bytes, which is not a whole number of frames of 128"),
        ("7,5,uint16,840", "a header of 840"),
        ("7,5", "COLUMNS,ROWS,TYPE"),
        ("7,,5,uint16", "COLUMNS,ROWS,TYPE"),
        ("7,0,uint16", "from 1 to"),
        ("7,5,uint12", "its type must be"),
        ("7,5,uint16,-1", "0 or more"),
    ],
)
def test_a_description_of_bare_samples_that_does_not_fit_is_refused(description, cause):
    write("a.raw", BYTES)
    message = refusal("fdk", "a.raw", "-o", "v.h5", f"--raw={description}", *FLAGS)
    assert cause in message and "--raw" in message


@pytest.mark.parametrize("name", ["v.nrrd", "v.mha", "v.mhd", "v.vgi", "v.tif", "v/", "v.dcm/", "v.ome.zarr"])
def test_a_volume_is_not_taken_for_a_scan(counts, name):
    run("fdk", "scan.h5", "-o", name, "--no-sync", "--size=8,8,8")
    assert "is a volume that ctrecon wrote" in refusal("fdk", name, "-o", "w.h5", *FLAGS)


def test_a_detached_data_file_is_an_input(counts):
    write_itk("a.mhd", load(FRAMES))
    flags = (*GEOMETRY, "--open-beam=2000", "--size=8,8,8", "--overwrite")
    before = Path("a.raw").read_bytes()
    assert "a.raw" in refusal("fdk", "a.mhd", "-o", "a.vgi", *flags)
    assert Path("a.raw").read_bytes() == before
    found = json.loads(run("info", "a.mhd", "--json")[0])
    assert (found["kind"], found["format"], found["shape"]) == ("scan", "MetaImage", [72, 32, 48])
