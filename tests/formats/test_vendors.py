"""A simulated scan is read back through each scanner's file. That cannot confirm a real scanner's signs."""

import json
import shutil

import numpy as np
import pytest
from formats import ANGLES, FRAMES, write_images
from program import error_of, load, reconstruct, refusal, run
from vendors import CENTER, ROLL, VENDORS, frames, write_file, write_scan


def settings_of(path, *flags):
    return {
        name: entry["value"]
        for name, entry in json.loads(run("info", path, "--json", *flags)[0])["settings"].items()
    }


def assert_faithful(volume):
    assert error_of(volume) < 1.1 * error_of(reconstruct())
    np.testing.assert_allclose(volume, reconstruct(), atol=0.003)


@pytest.mark.parametrize("vendor", VENDORS)
def test_round_trip_with_the_files_own_values(vendor):
    path = write_scan(vendor)
    roll = () if vendor == "nikon" else (f"--roll={ROLL}",)
    expected = reconstruct("--open-beam=20100")
    np.testing.assert_allclose(reconstruct("--center-column=file", *roll, scan=path), expected, atol=1e-5)
    assert_faithful(reconstruct(scan="a"))
    errors = run("convert", path, "-o", "out.h5")[1]
    assert "using --center-column 50." in errors and "file's center" not in errors and "not applied" not in errors
    assert load(FRAMES, "out.h5").shape[0] == 120


@pytest.mark.parametrize(
    ("vendor", "changes", "words"),
    [
        ("nikon", [("X=1.4", "X=-1.4"), ("Roll=1", "Roll=-1"), ("Step=-3", "Step=3")], "with the other sign"),
        ("skyscan", [("=2.80", "=0"), ("=CC", "=CW")], "never have been measured"),
        ("phoenix", [("=2.8", "=9"), ("=360.0", "=-360")], "56.50, but the images show 50."),
    ],
)
def test_wrong_signs_are_corrected_and_reported(vendor, changes, words):
    path = write_scan(vendor, *changes)
    assert_faithful(reconstruct(scan=path))
    flags, errors = run("calibrate", path, "--save=axis.toml")
    assert words in errors and "opposite direction" in errors and "file's roll" in errors
    assert_faithful(reconstruct(*flags.split(), scan=path))
    assert_faithful(reconstruct("--settings=axis.toml", scan=path))


def test_flips_turn_the_files_geometry_with_the_images():
    path = write_scan("nikon")
    volume = reconstruct("--center-column=file", scan=path)
    for flag, mirrored in (("--flip-rows", volume[::-1]), ("--flip-columns", volume[:, :, ::-1])):
        np.testing.assert_allclose(reconstruct("--center-column=file", flag, scan=path), mirrored, atol=1e-4)


def test_images_that_show_no_axis_leave_the_files_values():
    path = write_file("nikon")
    write_images(VENDORS["nikon"][2], np.random.default_rng(0).poisson(20000, (120, 64, 96)).astype("u2"), 1)
    assert "the file's own center column" in run("convert", path, "-o", "out.h5")[1]
    assert load("geometry/center_column", "out.h5") == pytest.approx(CENTER)


def test_nikons_signs():
    changes = (
        ("InitialAngle=0", "InitialAngle=10"),
        ("Step=-3", "Step=3"),
        ("DetectorOffsetX=0", "DetectorOffsetX=1"),
    )
    settings = settings_of(write_file("nikon", *changes))
    names = ("start_angle", "angle_step", "center_column", "roll")
    assert [settings[name] for name in names] == pytest.approx([-10, -3, 47.5 + 2 * 1.4 - 1, 1])


def test_a_number_with_quotes_or_a_comment():
    settings = settings_of(write_file("phoenix", ("FDD=300.0", 'FDD="310,5"'), ("FOD=150.0", "FOD=155 ; was 150")))
    assert (settings["source_to_axis"], settings["source_to_detector"]) == (155, 310.5)


def test_nikons_old_keys_and_other_units():
    old = "CentreOfRotationTop=2.241\nCentreOfRotationBottom=3.359"
    settings = settings_of(write_file("nikon", ("ObjectOffsetX=1.4\nObjectRoll=1", old), ("Units=mm", "Units=cm")))
    assert (settings["center_column"], settings["roll"]) == pytest.approx((CENTER, ROLL), abs=1e-3)
    assert settings["source_to_axis"] == 1500


def test_nikons_images_in_a_folder_and_its_angle_file():
    path = write_scan("nikon", ("FolderName=", "FolderName=D:\\scans\\raw\\\nInputName=p\nInputDigits=5"))
    write_images("a/raw/P_{:05}.TIF", frames(), 1)
    write_file("nikon", name="a/part_recon.xtekct")
    with open("a/part.ang", "w") as file:
        file.write("Proj Angle(deg)\n" + "".join(f"{i + 1}: {3 * i}.0\n" for i in range(121)))
    assert "a/part.ang is not applied" in run("plan", "a")[1]
    assert "a/raw/p_*" in run("info", "a")[0]
    assert_faithful(reconstruct("--angles=a/part.ang", scan=path))


def test_a_short_skyscan_scan_keeps_its_last_view():
    assert settings_of(write_file("skyscan", ("  121", "70")))["arc"] == pytest.approx(210)


@pytest.mark.parametrize(
    ("files", "images", "views"), [(122, 121, 120), (121, 121, 120), (71, 70, 70), (70, 70, 70)]
)
def test_skyscans_arc_image_is_no_view(files, images, views):
    path = write_file("skyscan", ("  121", str(files)))
    for name in ("a/bone2{:08}.tif", "a/bone2_arc.tif"):
        write_images(name, np.full((images if "{" in name else 1, 64, 96), 9000, "u2"))
    run("convert", path, "--center-column=file", "-o", "out.h5")
    assert load(ANGLES, "out.h5") == pytest.approx(3 * np.arange(views))


def test_nikons_polynomial_is_applied_unless_a_flag_overrides_it():
    def volume(*flags):
        return reconstruct("--center-column=file", *flags, scan=path)

    path = write_scan("nikon")
    plain, expected, other = volume(), volume("--beam-hardening=0.99,0.33"), volume("--beam-hardening=1,0.1")
    write_file("nikon", ("CoefX1=1", "CoefX1=0.75"), ("CoefX2=0", "CoefX2=0.25\nScale=1.32\nBeamHardeningLUTFile="))
    assert abs(expected - plain).max() > 0.003
    np.testing.assert_array_equal(volume(), expected)
    assert json.loads(load("settings", "volume.h5"))["scan"]["beam_hardening"] == "0.99,0.33"
    np.testing.assert_array_equal(volume("--beam-hardening=off"), plain)
    np.testing.assert_array_equal(volume("--beam-hardening=1,0.1"), other)
    # The scan is monochromatic, so the estimate changes nothing.
    np.testing.assert_array_equal(volume("--beam-hardening=auto"), plain)
    errors = run(
        "fdk",
        path,
        "-o",
        "auto.h5",
        "--auto",
        "--center-column=file",
        "--rings=off",
        "--outliers=off",
        "--size=8",
        "--no-sync",
    )[1]
    assert errors.count("--beam-hardening 0.99,0.33 from CoefX1") == 1 and "not applied" not in errors
    assert json.loads(load("settings", "auto.h5"))["scan"]["beam_hardening"] == "0.99,0.33"


def test_connected_scans():
    path = write_scan("skyscan", ("scans=1", "scans=2"), ("=bone2\n", "=bone2~00\n"))
    write_images("a/bone2~01{:08}.tif", frames())
    assert "0 (bone2~00), 1 (bone2~01); pick one with --sub-scan" in refusal("calibrate", path)
    assert "bone2~0000000000.tif" in run("fdk", path, "--sub-scan=0", "-o", "out.h5", status=2)[1]
    assert_faithful(reconstruct("--sub-scan=1", scan=path))
    own = (("scans=1", "scans=2"), ("Postalignment=2.80", "Sub-scan post alignment [1]=-4"))
    write_file("skyscan", *own, name="a/bone2~01.log")
    assert settings_of("a", "--sub-scan=1")["center_column"] == 43.5


@pytest.mark.parametrize(
    ("vendor", "old", "new", "words"),
    [
        ("nikon", "CoefX2=0", "CoefX2=0.25\nCoefX0=0.1", "CoefX2 in a/part.xtekct is 0.25, which is not applied"),
        ("nikon", "CoefX1=1", "CoefX1=0", "CoefX1 in a/part.xtekct is 0, which is not applied"),
        ("nikon", "CoefX2=0", "CoefX2=much", "CoefX2 in a/part.xtekct is much, which is not applied"),
        ("nikon", "CoefX2=0", "CoefX2=0.25\nBeamHardeningLUTFile=steel.bht", "is 0.25, which is not applied"),
        ("nikon", "Units", "ObjectTilt=30\nUnits", "ObjectTilt"),
        ("nikon", "Units", "DetectorSkew=0,2\nUnits", "DetectorSkew"),
        ("nikon", "VoxelSizeX=0.5", "VoxelSizeX=0.25", "makes it 0.5 mm"),
        ("skyscan", "1.0000", "0.9870", "Camera X/Y Ratio"),
        ("skyscan", "Correction=ON", "Correction=OFF", "--flats"),
        ("skyscan", "Number of con", "Scanning Trajectory=SPIRAL\nNumber of con", "with --feed"),
        ("skyscan", "2x2", "1x1", "Camera Pixel Size"),
        ("phoenix", "Tilt=0.0", "Tilt=0.4", "Tilt"),
        ("phoenix", "Active=0", "Active=1", "Multiscan"),
        ("phoenix", "Active=0", "Active=0\n[VSensor]\nNumTiles=2", "NumTiles"),
    ],
)
def test_what_is_not_applied_is_warned_of(vendor, old, new, words):
    assert words not in run("plan", write_file(vendor))[1]
    assert words in run("plan", write_file(vendor, (old, new)))[1]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Projections=120", "Projections=99999999999", "from 1 to 1048576"),
        ("Projections=120", "Projections=130", "9 of the 130 images"),
        ("\nSrcToObject=150", "", "SrcToObject in a/part.xtekct is missing; give the value with --sod"),
        ("\nSrcToObject=150", "\nSrcToObject=0", "--sod"),
        ("Units", "SrcToDetector=301\nUnits", "differs between lines"),
        ("PixelsX=96", "PixelsX=192", "the images are 120 x 64 x 96"),
        ("20000.0", "high", "--open-beam"),
        ("Units=mm", "Units=cubit", "cubit"),
    ],
)
def test_broken_file(old, new, words):
    assert words in refusal("fdk", write_scan("nikon", (old, new)), "-o", "out.h5")


def test_inputs_are_protected_and_two_scans_in_a_folder_are_listed():
    path = write_scan("phoenix")
    for name in (path, "a/plug700121.tif"):
        assert "input" in refusal("fdk", path, "--center-column=file", "-o", name, "--overwrite")
    shutil.copy(path, "a/plug8.pca")
    assert "plug7.pca, plug8.pca" in refusal("fdk", "a", "-o", "out.h5")
