"""Synthetic Zeiss scans follow other open readers, so they cannot confirm a real scanner's signs."""

import json
import os

import numpy as np
import pytest
from compound_files import CompoundFile
from formats import FRAMES
from program import error_of, load, reconstruct, refusal, run, store
from zeiss import (
    ANGLES,
    CENTER,
    CENTER_SHIFT,
    COLUMNS,
    FLAT,
    PIXEL,
    ROWS,
    SDD,
    SOD,
    VIEWS,
    X_SHIFTS,
    Y_SHIFTS,
    counts,
    floats,
    image_streams,
    integers,
    scan_streams,
    transmission,
    write_txrm,
)

AS_STORED = "--center-column=file"
SHARP = 0.02  # A volume with an error below this is as sharp as that of a scan without shifts.
NO_REFERENCE = dict.fromkeys(("ReferenceData/Image", "ReferenceData/DataType", "ReferenceData/ExpTime"))


def described(path, *flags):
    found = json.loads(run("info", path, "--json", *flags)[0])
    return found | {name: entry["value"] for name, entry in found["settings"].items()}


def converted(path, *flags):
    run("convert", path, "-o", "out.h5", "--overwrite", "--no-sync", AS_STORED, *flags)
    return "out.h5"


def assert_normalized(path, *flags):
    converted(path, *flags)
    flat = load("exchange/data_white", "out.h5").mean(axis=0)
    np.testing.assert_allclose(load(FRAMES, "out.h5") / flat, transmission(), atol=2e-4)


@pytest.mark.parametrize("cone", [True, False])
def test_the_shifts_make_the_volume_sharp(cone):
    assert error_of(reconstruct(AS_STORED, scan=write_txrm(cone=cone, run=1))) < SHARP
    for stream, shifts in (("Alignment/X-Shifts", X_SHIFTS), ("Alignment/Y-Shifts", Y_SHIFTS)):
        for wrong in (None, floats(-shifts)):
            assert error_of(reconstruct(AS_STORED, scan=write_txrm({stream: wrong}, cone=cone))) > 2 * SHARP


def test_slow_shifts_of_a_parallel_beam_are_no_helix():
    path = write_txrm({"Alignment/Y-Shifts": floats(7 * np.cos(np.radians(ANGLES)))}, cone=False)
    assert described(path)["default_volume"]["size"][2] == ROWS
    assert reconstruct(AS_STORED, scan=path).max() > 0.015


def test_info_shows_the_files_values():
    found = described(write_txrm(name="SCAN.TXRM"))
    expected = {"source_to_axis": SOD, "source_to_detector": SDD, "pixel_width": PIXEL * SDD / SOD}
    expected |= {"center_column": CENTER, "start_angle": 180, "angle_step": -3, "flat_frames": 1}
    expected |= {"largest_shift": np.hypot(X_SHIFTS, Y_SHIFTS).max()}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert (found["format"], found["shape"], found["problems"]) == ("Zeiss", [VIEWS, ROWS, COLUMNS], [])
    assert len(found["warnings"]) == 1 and "unconfirmed" in found["warnings"][0]


def test_distances_take_the_units_of_the_sources_motor():
    motors = {"PositionInfo/AxisNames": b"Sample X\0\0\0Source Z\0\0", "PositionInfo/AxisUnits": b"mm\0\0\xb5m\0\0"}
    distances = {"imageinfo/storadistance": floats([-1000 * SOD]), "imageinfo/dtoradistance": floats([1000 * SOD])}
    streams = {path.lower(): data for path, data in (scan_streams() | motors).items()} | distances
    found = described(CompoundFile(streams).save("scan.txrm"))
    assert (found["source_to_axis"], found["source_to_detector"]) == pytest.approx((SOD, 2 * SOD))


def test_flags_override_the_file_and_keep_the_shifts():
    expected = reconstruct(AS_STORED, scan=write_txrm())
    broken = {"ImageInfo/StoRADistance": floats([np.nan]), "ReconSettings/CenterShift": floats(9)}
    path = write_txrm(broken | {"ImageInfo/Angles": None})
    assert "StoRADistance in scan.txrm holds nan" in refusal("fdk", path, "-o", "v.h5")
    flags = (f"--sod={SOD}", f"--sdd={SDD}", f"--center-column={CENTER}", "--start-angle=180", "--angle-step=-3")
    np.testing.assert_allclose(reconstruct(*flags, scan=path), expected, atol=1e-5)
    assert described(write_txrm(), "--sod=100")["pixel_width"] == pytest.approx(PIXEL * SDD / SOD)
    assert described("scan.txrm", "--beam=parallel")["pixel_width"] == pytest.approx(PIXEL)


def test_a_job_corrects_the_signs_by_calibration():
    path = write_txrm({"ReconSettings/CenterShift": floats(-CENTER_SHIFT), "ImageInfo/Angles": floats(-ANGLES)})
    errors = run("convert", path, "-o", "out.h5")[1]
    assert "unconfirmed" in errors and "with the other sign" in errors and "warning" not in errors
    assert load("geometry/center_column", "out.h5") == pytest.approx(CENTER, abs=0.1)
    assert error_of(reconstruct(scan="out.h5")) < SHARP


def test_calibration_allows_for_the_shifts_of_a_binned_half_turn():
    flags = ("--bin=2", "--crop=4:68,0:44", "--views=:64")
    found = json.loads(run("calibrate", write_txrm(cone=False), "--json", *flags)[0])
    assert found["center_column"] == pytest.approx(CENTER, abs=0.2) and found["confidence"] != "low"


def test_selections_keep_each_views_shift():
    path = write_txrm()
    flags = ("--bin=2", "--crop=3:67,2:44", "--views=1::2", "--drop-views=7")
    kept = [view for view in range(1, VIEWS, 2) if view != 7]
    whole = load("geometry/vectors", converted(path))[kept]
    # The middle of the crop lies one pixel further along the columns and the rows than that of the detector.
    expected = np.hstack([whole[:, :3], whole[:, 3:6] + whole[:, 6:9] + whole[:, 9:], 2 * whole[:, 6:]])
    np.testing.assert_allclose(load("geometry/vectors", converted(path, *flags)), expected, atol=1e-9)
    np.testing.assert_allclose(load("geometry/shifts", "out.h5"), -np.c_[X_SHIFTS, Y_SHIFTS][kept] / 2)


def test_flips_turn_the_shifts_with_the_images():
    volume = reconstruct(AS_STORED, scan=write_txrm())
    for flag, mirrored in (("--flip-rows", volume[::-1]), ("--flip-columns", volume[:, :, ::-1])):
        np.testing.assert_allclose(reconstruct(AS_STORED, flag, scan="scan.txrm"), mirrored, atol=1e-4)
    assert "--transpose" in refusal("info", "scan.txrm", "--transpose")


def test_a_converted_scan_keeps_its_orbit_and_its_shifts():
    expected = reconstruct(AS_STORED, scan=write_txrm())
    np.testing.assert_allclose(reconstruct(scan=converted("scan.txrm")), expected, atol=1e-5)
    assert described("out.h5", "--center-column=30")["center_column"] == 30
    # Vectors that say something else than the orbit go first, as in any other scan file.
    store("geometry/center_column", 20.0, path="out.h5")
    np.testing.assert_allclose(reconstruct(scan="out.h5"), expected, atol=1e-5)


def test_other_shifts_make_another_job():
    def job_of(shifts):
        write_txrm({"Alignment/X-Shifts": floats(shifts), "Alignment/Y-Shifts": None})
        os.utime("scan.txrm", (1e9, 1e9))
        reconstruct(AS_STORED, scan="scan.txrm")
        return json.loads(load("settings", "volume.h5"))["job_id"]

    assert job_of(X_SHIFTS) == job_of(X_SHIFTS) != job_of(X_SHIFTS[::-1])


def test_references_are_scaled_to_the_views_exposure():
    longer = {"ReferenceData/Image": (3 * FLAT).astype("<u2").tobytes(), "ReferenceData/DataType": integers(5)}
    assert_normalized(write_txrm(longer | {"ReferenceData/ExpTime": floats(6)}))
    several = {f"MultiReferenceData/Image{i}": floats(FLAT * gain) for i, gain in enumerate((0.99, 2, 0.505), 1)}
    several |= {
        "MultiReferenceData/DataType": integers(10),
        "MultiReferenceData/ImageInfo/ExpTimes": floats([2, 4, 1]),
    }
    assert_normalized(write_txrm(NO_REFERENCE | several))
    assert len(load("exchange/data_white", "out.h5")) == 3


@pytest.mark.parametrize("dtype", ["<u2", "<f4"])
def test_views_of_different_exposures_are_scaled_to_one(dtype):
    exposures = np.where(np.arange(VIEWS) % 3 == 0, 6, 2)
    assert_normalized(write_txrm(image_streams((counts() * exposures[:, None, None] / 2).astype(dtype), exposures)))


def test_flats_from_a_file_of_their_own():
    path = write_txrm(NO_REFERENCE)
    assert "--flats" in refusal("fdk", path, "-o", "v.h5")
    CompoundFile(image_streams((FLAT[None] * 2).astype("<u2"), exposure=4)).save("air.xrm")
    assert_normalized(path, "--flats=air.xrm")
    assert_normalized(path, "--flats", write_txrm(name="other.txrm"))
    assert "holds no flats" in refusal("fdk", "other.txrm", "-o", "v.h5", "--flats", path)


def test_a_reference_of_another_size_matters_only_if_it_is_used():
    path = write_txrm({"ReferenceData/Image": floats(FLAT[::2, ::2])})
    assert "44 rows x 68 columns of float32 take 11968; give other flats" in refusal("fdk", path, "-o", "v.h5")
    np.testing.assert_array_equal(load(FRAMES, converted(path, "--open-beam=20000")), counts())


def test_a_scan_that_was_stopped_has_the_views_that_were_taken():
    unwritten = dict.fromkeys(f"ImageData2/Image{i}" for i in range(106, VIEWS + 1))
    path = write_txrm(unwritten | {"ImageInfo/ImagesTaken": integers(105)})
    assert "only 105 of the 120 planned views" in described(path)["warnings"][0]
    assert error_of(reconstruct(AS_STORED, scan=path)) < 2 * SHARP


def test_a_folder_stands_for_its_only_scan():
    os.mkdir("a")
    for name in ("part.txrm", "part_Drift.txrm", "part_recon.txm", "air.xrm"):
        write_txrm(name=f"a/{name}")
    for output in ("a/v.tif", "a/slices/"):
        run("fdk", "a", AS_STORED, "-o", output, "--size=8", "--preview=a/v.png", "--overwrite", "--no-sync")
    assert described("a")["frames"] == "a/part.txrm"
    write_txrm(name="a/second.txrm")
    assert "several scans: part.txrm, second.txrm" in refusal("info", "a")


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("air.xrm", {}, "is a single image"),
        ("part.txm", {}, "is a volume"),
        ("a.txrm", {"ImageInfo/AcquisitionMode": integers(2), "ImageInfo/Angles": None}, "no projections"),
        ("a.txrm", {"ImageInfo/ImageWidth": None}, "has no ImageInfo/ImageWidth"),
        ("a.txrm", {"ImageInfo/ImageWidth": integers(-68)}, "the stack of images in a.txrm"),
        ("a.txrm", {"ImageInfo/ImageWidth": integers(2**20)}, "Image1 in a.txrm has 5984 bytes"),
        ("a.txrm", {"ImageInfo/ImagesTaken": integers(0)}, "none was taken"),
        ("a.txrm", {"ImageInfo/DataType": integers(7)}, "only 5 (uint16) and 10 (float32)"),
        ("a.txrm", {"ImageData2/Image101": None}, "has no ImageData2/Image101"),
        ("a.txrm", {"ImageInfo/Angles": floats(ANGLES[:100])}, "there are 100 angles"),
        ("a.txrm", {"Alignment/X-Shifts": floats(X_SHIFTS[:100])}, "has 100 numbers, but must have 120"),
        ("a.txrm", {"Alignment/Y-Shifts": floats([np.inf] * VIEWS)}, "Y-Shifts in a.txrm holds inf"),
        ("a.txrm", {"Alignment/Y-Shifts": floats([1e20] * VIEWS)}, "more than the detector's 44"),
    ],
)
def test_files_that_hold_no_usable_scan(name, changes, words):
    assert words in refusal("fdk", write_txrm(changes, name), "-o", "v.h5")
