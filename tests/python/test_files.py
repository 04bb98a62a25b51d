import json
import logging
import os
from pathlib import Path

import ctrecon
import h5py
import numpy as np
import pytest
from scene import GEOMETRY, GRID, difference, error_of, line_integrals, noise, python

MACHINE = {"name": "A4000", "free_bytes": 2**34, "speed": 290}
MACHINE |= {"max_texture_3d": [16384] * 3, "max_texture_layered": [32768, 32768, 2048]}


@pytest.fixture
def scan():
    ctrecon.convert_scan(ctrecon.Scan(GEOMETRY, line_integrals()), Path("scan.h5"), sync=False)
    return ctrecon.open_scan("scan.h5")


def test_a_scan_comes_back_from_its_file(scan):
    assert scan.geometry == GEOMETRY
    np.testing.assert_array_equal(ctrecon.read_line_integrals(scan), line_integrals())
    assert "72" in ctrecon.describe_file("scan.h5")
    assert isinstance(json.loads(ctrecon.describe_file("scan.h5", format="json")), dict)


def test_corrections_are_keywords_and_estimates_are_logged_as_keywords(scan, caplog):
    def corrected(**options):
        return ctrecon.read_line_integrals(ctrecon.open_scan("scan.h5", **options))

    assert corrected(scatter=(0.2, 10)).max() > 1.05 * line_integrals().max()
    assert corrected(paganin=1e6, energy=2).max() < 0.99 * line_integrals().max()
    with caplog.at_level(logging.INFO, logger="ctrecon"):
        np.testing.assert_array_equal(corrected(auto=True, find_rings=False, find_metal=True), line_integrals())
    assert "metal is not corrected" in caplog.text and "--" not in caplog.text
    with pytest.raises(ctrecon.InputError, match="add energy=KEV"):
        corrected(paganin=500)


def test_slices_pick_what_numpy_would(scan):
    part = ctrecon.open_scan("scan.h5", crop=np.s_[3:20, 5:], views=np.s_[1:40:3], dropped_views=[37])
    np.testing.assert_array_equal(ctrecon.read_line_integrals(part), line_integrals()[1:37:3, 3:20, 5:])
    assert ctrecon.open_scan("scan.h5", bin_rows=2, bin_columns=3).geometry.shape == (72, 16, 16)


def test_fdk_finds_the_phantom_in_memory_and_in_a_file(scan):
    volume = ctrecon.fdk(scan, GRID, precision="exact")
    assert volume.dtype == np.float32 and error_of(volume) < 0.05
    ctrecon.fdk_to_file(scan, GRID, "volume.h5", precision="exact", preview="volume.png", sync=False)
    grid, stored = ctrecon.read_volume("volume.h5")
    assert grid == GRID and difference(stored, volume) < 1e-3
    assert Path("volume.png").read_bytes().startswith(b"\x89PNG")
    assert difference(ctrecon.Fdk(GEOMETRY, GRID, precision="exact")(line_integrals()), volume) < 1e-3


def test_the_last_shard_completes_the_volume_and_resuming_then_leaves_it_alone(scan):
    assert ctrecon.fdk_to_file(scan, GRID, "volume.h5", shard=(1, 2), sync=False) == "shard-done"
    assert not Path("volume.h5").exists()
    assert ctrecon.fdk_to_file(scan, GRID, "volume.h5", shard=(0, 2), sync=False) == "done"
    written = Path("volume.h5").stat().st_mtime_ns
    for option in ({"resume": True}, {"shard": (0, 1)}):
        assert ctrecon.fdk_to_file(scan, GRID, "volume.h5", **option) == "already-done"
    assert Path("volume.h5").stat().st_mtime_ns == written and error_of(ctrecon.read_volume("volume.h5")[1]) < 0.05


def test_options_mean_what_the_commands_flags_do(scan):
    flags = "--size 41,37,25 --voxel-size 1 --filter shepp-logan --cutoff 0.5 --mask none --flip-rows --rings 2"
    python("-m", "ctrecon", "fdk", "scan.h5", "-o", "volume.h5", "--precision=exact", "--no-sync", *flags.split())
    options = {"filter": "shepp-logan", "cutoff": 0.5, "mask": "none", "precision": "exact", "host_memory": "1GiB"}
    volume = ctrecon.fdk(ctrecon.open_scan("scan.h5", flip_rows=True, rings=2), GRID, **options)
    assert difference(volume, ctrecon.read_volume("volume.h5")[1]) < 1e-6
    python("-m", "ctrecon", "fdk", "absent.h5", "-o", "other.h5", status=2)


def test_hounsfield_units_in_arrays_and_files(scan):
    expected = 1000 * (ctrecon.fdk(scan, GRID) / 0.016 - 1)
    ctrecon.fdk_to_file(scan, GRID, "volume.h5", hounsfield=0.016, sync=False)
    for volume in (
        ctrecon.fdk(scan, GRID, hounsfield=0.016),
        ctrecon.Fdk(scan.geometry, GRID, hounsfield=0.016)(ctrecon.read_line_integrals(scan)),
        ctrecon.read_volume("volume.h5")[1],
    ):
        assert abs(volume - expected).max() < 5
    with pytest.raises(ctrecon.InputError, match="hounsfield is 0"):
        ctrecon.Fdk(scan.geometry, GRID, hounsfield=0)


def test_h5py_reads_a_volume_while_it_writes_another_file():
    grid, values = ctrecon.Grid((2, 3, 4), (5, 6, 7), (8, 9, 10)), noise((2, 3, 4))
    with h5py.File("mine.h5", "w") as mine:
        mine["values"] = values
        ctrecon.write_volume(grid, mine["values"], "volume.h5", sync=False)
        with h5py.File("volume.h5") as file:
            np.testing.assert_array_equal(file["volume/data"], values)
            assert list(file["volume/z"]) == [5.5, 10.5] and list(file["volume/y"]) == [3, 9, 15]
            assert ctrecon.read_volume("volume.h5")[0] == grid
        with pytest.raises(ctrecon.InputError):
            ctrecon.open_scan("volume.h5")
        with pytest.raises(KeyError, match="absent"):  # h5py must still get HDF5's errors
            mine["absent"]


def test_a_volumes_encoding_and_an_existing_file():
    ctrecon.write_volume(GRID, noise(GRID.shape), "volume.h5", sync=False)
    with pytest.raises(ctrecon.InputError, match="overwrite"):
        ctrecon.write_volume(GRID, noise(GRID.shape), "volume.h5")
    ctrecon.write_volume(
        GRID, noise(GRID.shape), "volume.h5", overwrite=True, type="uint16", window=(0, 2), compress=True
    )
    with h5py.File("volume.h5") as file:
        assert file["volume/data"].compression == "gzip"
        np.testing.assert_allclose(file["volume/data"], noise(GRID.shape) * 65535 / 2, atol=0.51)


def test_a_plan_covers_the_volume(scan, monkeypatch):
    monkeypatch.delenv("CTRECON_DEVICES")
    Path("machine.json").write_text(json.dumps({"devices": [MACHINE, MACHINE]}))
    plan = ctrecon.plan(scan, ctrecon.Grid(512, 0.05), machine="machine.json", mask="none", format="json")
    parts = json.loads(plan)["parts"]
    assert {part["device"] for part in parts} == {0, 1}
    assert sum(np.prod([part[axis][1] - part[axis][0] for axis in "xyz"]) for part in parts) == 512**3
    assert json.loads(ctrecon.describe_devices(format="json"))["devices"][-1]["speed"] > 0


def test_notices_go_to_the_logger(caplog):
    with caplog.at_level(logging.WARNING, "ctrecon"):
        ctrecon.Projector(ctrecon.Grid(4, 1, (1000, 0, 0)), GEOMETRY)
    assert "no ray meets the volume" in caplog.text


def test_errors_name_files_that_are_not_utf8():
    with pytest.raises(ValueError, match=r"absent-\\xff") as caught:
        ctrecon.open_scan(os.fsdecode(b"absent-\xff.h5"))
    assert caught.type is ctrecon.InputError and isinstance(caught.value, ctrecon.Error)


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"roll": "1"}, TypeError, "roll must be a number"),
        ({"crop": slice(3)}, TypeError, "slice of rows and one of columns"),
        ({"crop": np.s_[::2, :]}, ctrecon.InputError, "without a step"),
        ({"views": np.s_[:-1]}, ctrecon.InputError, "negative"),
        ({"views": np.s_[::0]}, ctrecon.InputError, "views"),
        ({"values": "line_integrals"}, ctrecon.InputError, "'line-integrals'"),
    ],
)
def test_refused_options(scan, options, error, words):
    with pytest.raises(error, match=words):
        ctrecon.open_scan("scan.h5", **options)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"source_to_axis": 9, "reverse_angles": True}, "^source_to_axis, reverse_angles=True cannot apply"),
        ({"values": "transmission", "open_beam": 9}, "leave out either it or values='transmission'"),
        ({"bin_rows": 999}, "bin_rows is 999"),
        ({"dropped_views": [999]}, "dropped_views names 999"),
        ({"rings": 99}, "rings is 99"),
    ],
)
def test_messages_name_keywords_and_not_flags(scan, options, words):
    with pytest.raises(ctrecon.InputError, match=words) as caught:
        ctrecon.open_scan("scan.h5", **options)
    assert "--" not in str(caught.value)


def test_a_geometry_names_its_keywords_too():
    with pytest.raises(ctrecon.InputError, match="set it with source_to_axis$"):
        ctrecon.Geometry.circular(rows=4, columns=4, pixel_width=1, angles=[0], source_to_axis=-1)


def test_a_file_name_that_looks_like_an_option_stays_as_it_is(scan):
    ctrecon.convert_scan(scan, "--sod `roll`.h5")
    with pytest.raises(ctrecon.InputError, match=r"^--sod `roll`\.h5 exists; .* with overwrite=True$"):
        ctrecon.convert_scan(scan, "--sod `roll`.h5")


def test_the_warnings_of_open_scan_reach_a_later_job(scan, caplog):
    with h5py.File("doubtful.h5", "w") as file:
        file["settings"] = json.dumps({"warnings": ["a\x1bdoubt"]})
        for name in ("exchange", "geometry"):
            file[name] = h5py.ExternalLink("scan.h5", name)
    doubtful = ctrecon.open_scan("doubtful.h5")
    assert r"warning: when doubtful.h5 was made: a\x1bdoubt" in caplog.messages
    with pytest.raises(ctrecon.InputError, match="strict=True allows no warning"):
        ctrecon.fdk_to_file(doubtful, GRID, "volume.h5", strict=True)
    ctrecon.fdk_to_file(doubtful, GRID, "volume.h5", sync=False)
    stored = json.loads(ctrecon.describe_file("volume.h5", format="json"))["warnings"]
    assert stored == ["when doubtful.h5 was made: a\x1bdoubt"]


def test_a_scan_that_has_changed_since_it_was_opened_is_refused(scan):
    with open("scan.h5", "ab") as file:
        file.write(b"more")
    for job in (ctrecon.read_line_integrals, lambda scan: ctrecon.fdk(scan, GRID)):
        with pytest.raises(ctrecon.InputError, match="has changed since it was opened"):
            job(scan)


def test_a_closed_standard_error_leaves_the_volume_whole(scan):
    script = """
import os, ctrecon
scan = ctrecon.open_scan("scan.h5")
os.close(2)
ctrecon.fdk_to_file(scan, ctrecon.field_of_view(scan.geometry), "volume.unknown", sync=False, compress=True)
"""
    python("-c", script)
    assert ctrecon.read_volume("volume.unknown")[1].max() > 0


def test_a_volume_is_converted_with_a_window_of_percentiles():
    values = noise(GRID.shape)
    ctrecon.write_volume(GRID, values, "volume.h5", sync=False)
    assert ctrecon.convert_volume("volume.h5", "slices/", type="uint8", window=(0, "99.9%"), sync=False) == "done"
    high = np.percentile(values, 99.9)
    grid, stored = ctrecon.read_volume("slices")
    assert grid == GRID and abs(stored - values.clip(0, high)).max() < 0.51 * high / 255

    ctrecon.convert_volume(Path("slices"), "part.h5", region=np.s_[1:5, :, 3:], sync=False)
    assert json.loads(ctrecon.describe_file("part.h5", format="json"))["type"] == "uint8"
    np.testing.assert_array_equal(ctrecon.read_volume("part.h5")[1], stored[1:5, :, 3:])
    ctrecon.convert_volume("volume.h5", preview="alone.png", bin=2)
    assert Path("alone.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ctrecon.InputError, match="along z, region"):
        ctrecon.convert_volume("volume.h5", "none.h5", region=np.s_[:999, :, :])
    with pytest.raises(ctrecon.Cancelled):
        ctrecon.convert_volume("volume.h5", "none.h5", on_progress=lambda fraction: False)


def test_a_scan_comes_back_from_tiff(scan):
    ctrecon.convert_scan(scan, "frames.tif", sync=False, host_memory="64MiB")
    back = ctrecon.open_scan("frames.tif")
    assert back.geometry == GEOMETRY
    np.testing.assert_array_equal(ctrecon.read_line_integrals(back), line_integrals())
