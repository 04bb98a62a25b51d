"""Arrays must give what the same scan gives as a file."""

import gc
import json
import pickle
from pathlib import Path

import ctrecon
import h5py
import numpy as np
import pytest
from ctrecon import Geometry, InputError, Scan
from scene import ELLIPSOIDS, GEOMETRY, GRID, ORBIT, difference, error_of, line_integrals, noise, python

EXPOSURE = {"phantom": ELLIPSOIDS, "photons": 20000, "seed": 3}
ANGLES = ctrecon.even_angles(72)


@pytest.fixture
def images():
    ctrecon.simulate_to_file(GEOMETRY, "scan.h5", **EXPOSURE, sync=False)
    return ctrecon.simulate_counts(GEOMETRY, **EXPOSURE)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop": np.s_[3:20, 5:], "views": np.s_[1::2], "bin_columns": 2, "dropped_views": [7]},
        {"flip_rows": True, "flip_columns": True, "reverse_angles": True, "center_column": 22, "roll": 0.5},
        {"rings": 2, "outliers": 0.2, "beam_hardening": (1, 0.1), "scatter": (0.1, 10), "drift": True},
        {"paganin": 1e5, "energy": 20, "interpolate_flats": True},
        {"open_beam": 20100},
        {"auto": True, "find_metal": True},
        {"shifts": noise((72, 2)), "angles": ANGLES + 10},
    ],
)
def test_counts_in_memory_equal_their_file(images, options):
    frames, flats, darks = images
    in_memory = Scan(GEOMETRY, frames, flats=flats, darks=darks, **options)
    in_file = ctrecon.open_scan("scan.h5", **options)
    gc.collect()
    np.testing.assert_allclose(in_memory.geometry.vectors, in_file.geometry.vectors, atol=1e-9)
    np.testing.assert_array_equal(ctrecon.read_line_integrals(in_memory), ctrecon.read_line_integrals(in_file))


@pytest.mark.parametrize("dtype", [np.uint16, ">u2", np.int32, np.float64])
def test_counts_of_any_type_give_the_phantom(images, dtype):
    frames, flats, darks = (stack.astype(dtype) for stack in images)
    scan = Scan(GEOMETRY, frames, flats=flats.mean(axis=0), darks=darks[0])
    del frames, flats, darks
    assert scan.geometry is GEOMETRY and error_of(ctrecon.fdk(scan, GRID)) < 0.08


def test_tables_as_arrays_equal_the_commands_files(images):
    shifts = noise((72, 2))
    np.savetxt("shifts.txt", shifts)
    expected = ctrecon.open_scan("scan.h5", shifts="shifts.txt", start_angle=10).geometry
    given = ctrecon.open_scan("scan.h5", shifts=shifts, angles=ANGLES + 10)
    np.testing.assert_allclose(given.geometry.vectors, expected.vectors, atol=1e-9)
    assert ctrecon.fdk_to_file(given, GRID, "volume.h5", sync=False) == "done"


def test_a_scan_opens_again_with_further_options(images):
    frames, flats, darks = images
    binned = Scan(GEOMETRY, frames.swapaxes(1, 2), flats=flats.swapaxes(1, 2), transpose=True, bin_rows=2)
    assert ctrecon.open_scan(binned, views=np.s_[::2]).geometry.shape == (36, 16, 48)
    assert ctrecon.open_scan(binned, bin_rows=None).geometry == GEOMETRY
    assert ctrecon.open_scan(ctrecon.open_scan("scan.h5", bin_rows=2), bin_columns=2).geometry.shape == (72, 16, 24)


def test_counts_in_memory_are_written_as_counts_with_their_orbit(images):
    frames, flats, darks = images
    ctrecon.convert_scan(Scan(GEOMETRY, frames, flats=flats, darks=darks), "copy.h5", sync=False)
    with h5py.File("copy.h5") as file:
        assert file["exchange/data"].dtype == np.uint16 and file["geometry/source_to_axis"][()] == 150
        np.testing.assert_array_equal(file["exchange/data_white"], flats)


def test_arrays_are_never_resumed_even_if_their_flats_are_a_file(images):
    scan = Scan(GEOMETRY, images[0], flats="scan.h5", darks="scan.h5")
    with pytest.raises(InputError, match="neither resumed nor"):
        ctrecon.fdk_to_file(scan, GRID, "volume.h5", resume=True)


def test_a_stack_of_arrays():
    def at_height(z):
        return Scan(GEOMETRY, line_integrals(Geometry(32, 48, GEOMETRY.vectors + z * np.isin(range(12), [2, 5]))))

    stack = ctrecon.open_scan([at_height(0), at_height(12)], stack_step=12)
    grid = ctrecon.Grid((20, 37, 41), 1, (6, 0, 0))
    assert len(stack.geometry) == 144 and error_of(ctrecon.fdk(stack, grid), grid) < 0.06


def test_a_bare_scan_that_the_last_release_has_pickled():
    old = object.__new__(Scan)
    vars(old).update(_geometry=GEOMETRY, _line_integrals=line_integrals(), _file=None)
    scan = pickle.loads(pickle.dumps(old))
    assert error_of(ctrecon.fdk(scan, GRID)) < 0.05 and ctrecon.open_scan(scan, bin_rows=2).geometry.rows == 16


@pytest.mark.parametrize(
    "frames, options, words",
    [
        (np.ones((72, 32, 48), np.int32), {"rings": 2}, "for counts, give flats"),
        (noise((72, 48, 32)), {"rings": 2}, "must have 72 x 32 x 48"),
        (noise((72, 32, 48)), {"flats": np.ones(48)}, r"flats has the shape \(48,\)"),
        (noise((72, 32, 48)), {"flats": np.ones((32, 47))}, "32 rows x 47 columns"),
        (noise((72, 32, 48)), {"shifts": np.ones(72)}, r"must have \(views, 2\)"),
        (noise((72, 32, 48)), {"sinograms": True}, "says how files hold their frames"),
    ],
)
def test_refusals(frames, options, words):
    with pytest.raises(InputError, match=words):
        ctrecon.read_line_integrals(Scan(GEOMETRY, frames, **options))


TRUE_ORBIT = ORBIT | {"rows": 64, "columns": 64, "angles": ctrecon.even_angles(90)}
NOMINAL = Geometry.circular(**TRUE_ORBIT)
ASKEW = Geometry.circular(**TRUE_ORBIT, center_column=33.2, roll=1.5)


def test_arrays_calibrate_as_the_command_does():
    balls = [
        {"center": (place - 0.5) * 40, "semi_axes": [3, 3, 3], "attenuation": 0.05} for place in noise((40, 3))
    ]
    frames = ctrecon.simulate(ASKEW, phantom=balls)
    found = ctrecon.calibrate(Scan(NOMINAL, frames))
    assert (found.center_column, found.roll) == pytest.approx((33.2, 1.5), abs=0.1) and found.shifts is None
    calibrated = ctrecon.open_scan(Scan(NOMINAL, frames), **found.options)
    np.testing.assert_allclose(calibrated.geometry.vectors, ASKEW.vectors, atol=0.2)

    ctrecon.convert_scan(Scan(NOMINAL, frames, values="line-integrals"), "scan.h5", sync=False)
    printed = json.loads(python("-m", "ctrecon", "calibrate", "scan.h5", "--json"))
    assert {name: getattr(found, name) for name in printed} == pytest.approx(printed, rel=0.01)
    of_file = ctrecon.calibrate("scan.h5", roll=1, views=np.s_[::3], bin_rows=4).options
    assert of_file["roll"] == 1 and of_file.keys().isdisjoint({"views", "bin_rows"})


def test_motion_and_corrections_come_back_as_values():
    shifts = np.outer(np.sin(np.radians(3 * TRUE_ORBIT["angles"])), [1, 0.5])
    moving = Scan(
        NOMINAL, noise(NOMINAL.shape), values="line-integrals", keep_bad_views=True, shifts=shifts
    ).geometry
    scan = Scan(NOMINAL, ctrecon.simulate(moving))
    found = ctrecon.calibrate(scan, find_motion=True)
    assert np.abs(found.shifts - shifts).max() < 0.3
    np.testing.assert_allclose(ctrecon.open_scan(scan, **found.options).geometry.vectors, moving.vectors, atol=0.8)

    frames = ctrecon.simulate(NOMINAL, photons=20000)
    frames[:, 10::7, 20] -= 2
    found = ctrecon.calibrate(Scan(NOMINAL, frames), find_outliers=True)
    assert 0 < found.options["outliers"] < 2 and not found.options["find_outliers"]
    given, estimated = Scan(NOMINAL, frames, **found.options), Scan(NOMINAL, frames, find_outliers=True)
    np.testing.assert_array_equal(ctrecon.read_line_integrals(given), ctrecon.read_line_integrals(estimated))


def test_a_sweep_returns_the_slices_that_fdk_gives():
    scan, grid = Scan(NOMINAL, ctrecon.simulate(ASKEW)), ctrecon.Grid((3, 40, 44), 1.5)
    for option, values, other in [
        ("center_column", [30, 33.2], {}),
        ("beam_hardening", [(1, 0, 0.01), (1, 0.2, 0.01)], {}),
        ("cutoff", [0.5, 1], {"sheet": "sheet.png", "preview_window": (0, "99%"), "sync": False}),
    ]:
        slices = ctrecon.sweep(scan, grid, option, values, precision="exact", **other)
        for value, swept in zip(values, slices, strict=True):
            of_scan, of_fdk = ({}, {option: value}) if option == "cutoff" else ({option: value}, {})
            expected = ctrecon.fdk(ctrecon.open_scan(scan, **of_scan), grid, precision="exact", **of_fdk)[1]
            assert difference(swept, expected) < 1e-4
    assert Path("sheet.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="'pixel_height' cannot be swept"):
        ctrecon.sweep(scan, grid, "pixel_height", [1, 2])
