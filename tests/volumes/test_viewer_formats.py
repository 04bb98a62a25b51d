"""Tests MetaImage, .vgi and DICOM volumes with SimpleITK, pydicom and dciodvfy, and reads them and NRRD back."""

import glob
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as itk
from numpy.testing import assert_allclose, assert_array_equal
from program import load, refusal, run
from volumes import in_slabs, read_vgi

# No two axes share a size, a spacing or an origin, and the lengths have no short decimal form.
VOXELS = np.random.default_rng(0).gamma(4, 0.005, (5, 7, 11)).astype("f4") - 0.01
SPACING, ORIGIN = (1 / 3, 0.0123456789012345, 0.7), (-100 / 7, 1e-5 / 3, 2345.678901234567)
RELEASED = Path(__file__).parents[1] / "released_files/format_1/finished/outputs"


@pytest.fixture(autouse=True)
def source():
    with h5py.File("source.h5", "w") as file:
        file["volume/data"] = VOXELS
        for axis, count, step, first in zip("xyz", VOXELS.shape[::-1], SPACING, ORIGIN, strict=True):
            file["volume/" + axis] = first + step * np.arange(count)


def convert(name, *flags, source="source.h5"):
    return run("convert", source, "-o", name, "--no-sync", *flags)


def info(name):
    return json.loads(run("info", name, "--json")[0])


def assert_reads_back(name, voxels=VOXELS, atol=0):
    convert("back.h5", "--type=float32", "--overwrite", source=name)
    assert_allclose(load("volume/data", "back.h5"), voxels, atol=atol, rtol=0)
    for axis, count, step, first in zip("xyz", VOXELS.shape[::-1], SPACING, ORIGIN, strict=True):
        assert_allclose(load("volume/" + axis, "back.h5"), first + step * np.arange(count), rtol=0, atol=1e-9)


def assert_in_place(image):
    assert_allclose([*image.GetSpacing(), *image.GetOrigin()], [*SPACING, *ORIGIN], rtol=1e-8)
    assert image.GetDirection() == tuple(np.eye(3).flat)


def half_a_step(dtype):
    return 0 if dtype == "float32" else 0.51 * np.ptp(VOXELS) / np.iinfo(dtype).max


def values_of(stored, window):
    low, high = map(float, window.split())
    return low + stored * ((high - low) / np.iinfo(stored.dtype).max)


@pytest.mark.parametrize("dtype", ["float32", "uint16", "uint8"])
@pytest.mark.parametrize("name", ["v.mha", "v.mhd", "v.nrrd"])
def test_itk_opens_metaimage_and_nrrd(name, dtype):
    convert(name, "--type", dtype)
    image = itk.ReadImage(name)
    assert_in_place(image)
    values = itk.GetArrayFromImage(image)
    assert values.dtype == dtype
    if dtype != "float32":
        values = values_of(values, image.GetMetaData("window" if name == "v.nrrd" else "ctrecon_window"))
    assert_allclose(values, VOXELS, atol=half_a_step(dtype), rtol=0)
    assert_reads_back(name, atol=half_a_step(dtype))


@pytest.mark.parametrize("dtype", ["float32", "uint16", "uint8"])
def test_vgi_describes_its_raw_file(dtype):
    convert("v.vgi", "--type", dtype)
    stored, sections = read_vgi("v.vgi")
    assert stored.dtype == dtype and sections["file1"]["name"] == "v.raw" and sections["geometry"]["unit"] == "mm"
    assert all(sections["file1"][key] == value for key, value in sections["representation"].items())
    assert_array_equal(np.array(sections["file1"]["datarange"].split(), float), [stored.min(), stored.max()])
    place = sections["geometry"]["resolution"].split() + sections["ctrecon"]["ctrecon_origin"].split()
    assert_allclose(np.array(place, float), [*SPACING, *ORIGIN], rtol=1e-8)
    values = stored if dtype == "float32" else values_of(stored, sections["ctrecon"]["ctrecon_window"])
    assert_allclose(values, VOXELS, atol=half_a_step(dtype), rtol=0)
    assert_reads_back("v.vgi", atol=half_a_step(dtype))


def test_a_vgi_that_an_editor_saved_reads_the_same():
    convert("v.vgi")
    text = Path("v.vgi").read_text()
    Path("v.vgi").write_bytes(text.replace(" = ", "=").replace("\n", " \r\n").encode("utf-8-sig"))
    assert_reads_back("v.vgi")
    Path("v.vgi").write_text(text[: text.index("[ctrecon]")])
    assert "only the .vgi files that it wrote" in refusal("convert", "v.vgi", "-o", "out.h5")


def test_a_metaimage_header_with_carriage_returns_reads_the_same():
    convert("v.mhd")
    Path("v.mhd").write_bytes(Path("v.mhd").read_bytes().replace(b"\n", b"\r"))
    assert_reads_back("v.mhd")


def slices_of(folder):
    return [pydicom.dcmread(path) for path in sorted(glob.glob(folder + "/*.dcm"))]


def uids_of(slices):
    kinds = ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID")
    return [{one[kind].value for one in slices} for kind in kinds]


def test_dicom_is_one_valid_series_in_place():
    convert("v.dcm/")
    image = itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames("v.dcm"))
    assert_in_place(image)
    assert_allclose(itk.GetArrayFromImage(image), VOXELS, atol=half_a_step("uint16"), rtol=0)
    slices = slices_of("v.dcm")
    assert [one.InstanceNumber for one in slices] == [1, 2, 3, 4, 5]
    for one, expected in zip(slices, VOXELS, strict=True):
        values = pydicom.pixels.apply_modality_lut(one.pixel_array, one)
        assert_allclose(values, expected, atol=half_a_step("uint16"), rtol=0)
        assert_allclose(
            [one.WindowCenter, one.WindowWidth], [VOXELS.min() + np.ptp(VOXELS) / 2, np.ptp(VOXELS)], 1e-6
        )
        assert one.PatientID == one.PatientSex == "" and not any(e.value for e in one if e.VR in ("PN", "DA", "TM"))
        report = subprocess.run(["dciodvfy", one.filename], capture_output=True, text=True, check=True).stderr
        assert "CTImage" in report and "Error" not in report
    assert_reads_back("v.dcm", atol=half_a_step("uint16"))

    convert("again.DCM")
    ours, others = uids_of(slices), uids_of(slices_of("again.DCM"))
    assert [len(uids) for uids in ours] == [5, 1, 1, 1] and len(set.union(*ours, *others)) == 16
    assert all(uid.is_valid for uid in set.union(*ours))


def test_a_series_with_a_patients_name_added_is_still_read():
    convert("v.dcm/")
    for one, syntax in zip(slices_of("v.dcm")[:2], ("1.2.840.10008.1.2", "1.2.840.10008.1.2.1"), strict=True):
        one.PatientName, one.file_meta.TransferSyntaxUID = "Phantom^Head", syntax
        one.save_as(one.filename)
    assert_reads_back("v.dcm/", atol=half_a_step("uint16"))


def mirror(path):
    one = pydicom.dcmread(path)
    one.ImageOrientationPatient = [-1, 0, 0, 0, 1, 0]
    one.save_as(path)


def rescale(path):
    one = pydicom.dcmread(path)
    one.RescaleSlope = 1
    one.save_as(path)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (os.remove, "is missing"),
        (lambda path: os.truncate(path, 300), "truncated"),
        (lambda path: os.truncate(path, os.path.getsize(path) - 2), "truncated"),
        (lambda path: shutil.copy("v.dcm/slice_0003.dcm", path), "is not slice 4"),
        (rescale, "rescaling"),
        (mirror, "orientation"),
    ],
)
def test_a_damaged_series_is_refused(damage, words):
    convert("v.dcm/")
    damage("v.dcm/slice_0004.dcm")
    for errors in (refusal("convert", "v.dcm", "-o", "out.h5"), refusal("info", "v.dcm/")):
        assert "slice_0004.dcm" in errors and words in errors


def test_what_dicom_cannot_hold_is_refused(counts):
    assert "only uint16" in refusal("fdk", "scan.h5", "-o", "v.dcm/", "--type=uint8")
    for size in ("65536,1,2", "50000,50000,2"):
        assert "DICOM" in refusal("fdk", "scan.h5", "-o", "v.dcm/", "--size", size, "--voxel-size=0.0001")


def test_a_users_dicom_file_is_never_replaced():
    convert("v.dcm/")
    Path("v.dcm/slice_0001.dcm").write_text("mine")
    assert "did not write" in refusal("convert", "source.h5", "-o", "v.dcm/", "--overwrite")
    assert Path("v.dcm/slice_0001.dcm").read_text() == "mine"


def test_a_resumed_series_keeps_its_uids(counts, faults):
    job = ("fdk", "scan.h5", "--size=64,64,48", "--voxel-size=0.5")
    flags = ("-o", "v.dcm/", "--window=0,0.06", in_slabs(job), "--resume")
    faults.add("full", "slice_0040", after_bytes=1)
    run(*job, *flags, status=1, variables=faults.variables)
    before = uids_of(slices_of("v.dcm.partial"))
    assert "continuing" in run(*job, *flags)[1]
    assert uids_of(slices_of("v.dcm")) == before and [len(uids) for uids in before] == [48, 1, 1, 1]


def test_the_range_of_a_resumed_vgi_covers_the_earlier_slices(counts, faults):
    job = ("fdk", "scan.h5", "--size=64,64,64", "--voxel-size=0.5", "--volume-center=0,0,12")
    flags = ("-o", "v.vgi", in_slabs(job), "--resume")
    faults.add("full", after_bytes=40 * 4 * 64**2)
    kept = int(re.search(r"(\d+) finished slices", run(*job, *flags, status=1, variables=faults.variables)[1])[1])
    run(*job, *flags)
    stored, sections = read_vgi("v.vgi")
    assert stored[kept:].max() < stored.max()
    assert_array_equal(np.array(sections["file1"]["datarange"].split(), float), [stored.min(), stored.max()])


def test_a_long_record_stays_text():
    folder = Path(*[" = : |\nElementDataFile = LOCAL\r\n{volume2}\n[file1]\nName = ä% " * 4] * 14)
    folder.mkdir(parents=True)
    shutil.copy("source.h5", folder)
    for name in ("v.mha", "w.mhd", "v.vgi", "v.dcm/"):
        convert(name, source=folder / "source.h5")
        assert json.dumps(str(folder))[1:-1] in json.dumps(info(name))
    for name in ("v.mha", "w.mhd"):
        assert_array_equal(itk.GetArrayFromImage(itk.ReadImage(name)), VOXELS)
        assert Path(name).read_bytes().count(b"ElementDataFile =") == 1
    assert_array_equal(read_vgi("v.vgi")[0], VOXELS)


@pytest.mark.parametrize("stem", ["a b", "größe", "LIST 1", "=a", "c:d", "~a"])
def test_odd_names_of_a_pair_work(stem):
    os.mkdir("in")
    convert(f"in/{stem}.mhd")
    assert_array_equal(itk.GetArrayFromImage(itk.ReadImage(f"in/{stem}.mhd")), VOXELS)
    assert_reads_back(f"in/{stem}.mhd")


@pytest.mark.parametrize(
    "name", ["50%d.mhd", "a\nb.mhd", "a\nb.vgi", " a.vgi", "a\\b.mhd", os.fsdecode(b"\xe4.vgi")]
)
def test_a_name_that_the_header_cannot_hold_is_refused(name):
    assert "choose another name" in refusal("convert", "source.h5", "-o", name)


def image_of(voxels, origin, direction):
    image = itk.GetImageFromArray(voxels)
    image.SetSpacing(SPACING)
    image.SetOrigin(origin)
    image.SetDirection(direction.ravel().tolist())
    return image


def test_another_programs_volume_is_projected_unless_it_is_sheared(counts):
    def projection(name):
        run("project", name, "--like=scan.h5", "-o", "p.h5", "--overwrite", "--no-sync")
        return load("exchange/data", "p.h5")

    origin = np.array([-2, 0, -1.0])
    with h5py.File("source.h5", "r+") as file:
        for axis, first in zip("xyz", origin, strict=True):
            file["volume/" + axis][:] += first - file["volume/" + axis][0]
    expected = projection("source.h5")
    assert expected.max() > 0
    extent = (np.array(VOXELS.shape[::-1]) - 1) * SPACING
    for name, signs in (("a.mha", (1, 1, 1)), ("b.mhd", (-1, -1, 1)), ("c.nrrd", (1, -1, -1))):
        stored = VOXELS[:: signs[2], :: signs[1], :: signs[0]]
        first = origin + extent * (np.array(signs) < 0)
        itk.WriteImage(image_of(stored, first, np.diag(signs)), name, useCompression=name == "c.nrrd")
        assert_allclose(projection(name), expected, atol=1e-4 * expected.max())
    for center, first in (("node", origin), ("cell", origin - np.array(SPACING) / 2)):
        header = {"spacings": SPACING, "axis mins": first, "centerings": [center] * 3}
        nrrd.write("d.nrrd", VOXELS, header, index_order="C")
        assert_allclose(itk.ReadImage("d.nrrd").GetOrigin(), origin)
        assert_allclose(projection("d.nrrd"), expected, atol=1e-4 * expected.max())
    assert "scan" in refusal("convert", "a.mha", "-o", "out.h5", "--type=uint8")
    for name in ("r.mha", "r.nrrd"):
        itk.WriteImage(image_of(VOXELS, ORIGIN, np.array([[0.8, 0, 0], [0.6, 1, 0], [0, 0, 1]])), name)
        assert "is sheared" in refusal("project", name, "--like=scan.h5", "-o", "out.h5")


@pytest.mark.parametrize("name", ["float32.nrrd", "given-window.nrrd"])
def test_the_nrrd_volumes_of_the_last_release_are_read(name):
    stored, header = nrrd.read(str(RELEASED / name), index_order="C")
    convert("back.h5", "--type=float32", source=RELEASED / name)
    expected = values_of(stored, header["window"]) if "window" in header else stored
    assert_allclose(load("volume/data", "back.h5"), expected, atol=1e-8)
    assert_allclose([load("volume/" + axis, "back.h5")[0] for axis in "xyz"], header["space origin"])
