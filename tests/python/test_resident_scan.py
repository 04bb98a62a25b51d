"""Tests ResidentScan and VolumeFile. tests/resident covers what the C++ class keeps between calls."""

import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import ctrecon
import h5py
import numpy as np
import pytest
from ctrecon import _options
from program import simulate, store
from scene import DEVICE, GRID, noise


def assert_close(values, expected):
    assert values.shape == expected.shape and values.dtype == np.float32
    np.testing.assert_allclose(values, expected, atol=1e-4 * np.ptp(expected))


def volume_of(scan, path="scan.h5"):
    """Returns the volume that the scan's tuned options give without it."""
    return ctrecon.fdk(ctrecon.open_scan(path, **scan.scan_options), GRID, precision="exact", **scan.fdk_options)


def test_regions_are_those_of_numpy(counts):
    scan, opened = ctrecon.ResidentScan("scan.h5"), ctrecon.open_scan("scan.h5")
    assert scan.geometry == opened.geometry and scan.binning == 1 and scan.notices == []
    assert scan.scan_options == scan.fdk_options == {}
    with h5py.File("scan.h5") as file:
        frames = file["exchange/data"][()]
    for read, whole in [
        (lambda *region, **step: scan.reconstruct(GRID, *region, **step), volume_of(scan)),
        (scan.line_integrals, ctrecon.read_line_integrals(opened)),
        (scan.raw_frames, frames),
    ]:
        assert_close(read(), whole)
        assert_close(read(np.s_[12, :, :]), whole[12])
        assert_close(read(np.s_[3:, 5:30, np.int64(20)], step=2), whole[3::2, 5:30:2, 20])
        assert_close(read(np.s_[12:13, :, 7:], step=3), whole[12:13, ::3, 7::3])


def test_an_update_changes_only_what_it_names(counts):
    np.savetxt("angles.txt", np.arange(73) * 5 + 30)
    given = {
        "angles": "angles.txt",
        "angle_lines": slice(1, None),
        "angle_units": "deg",
        "crop": (slice(2, 30), slice(1, None)),
        "views": slice(0, 70, 2),
        "dropped_views": (4,),
        "flip_rows": True,
        "values": "counts",
        "beam_hardening": (1, 0.2),
        "find_rings": False,
        "host_memory": 2**30,
    }
    scan = ctrecon.ResidentScan("scan.h5", **given, filter="hann", extend_rows=False)
    scan.update(center_column=24.25, cutoff=0.8)
    assert scan.scan_options == given | {"center_column": 24.25}
    assert scan.fdk_options == {"filter": "hann", "cutoff": 0.8, "extend_rows": False, "host_memory": 2**30}
    assert scan.geometry.shape == (34, 28, 47)
    assert_close(scan.reconstruct(GRID), volume_of(scan))

    del given["host_memory"]
    scan.update(**dict.fromkeys(given), center_column=None, filter=None, cutoff=None, extend_rows=None)
    assert scan.scan_options == scan.fdk_options == {"host_memory": 2**30}
    assert_close(scan.reconstruct(GRID), ctrecon.fdk(ctrecon.open_scan("scan.h5"), GRID, precision="exact"))


def test_an_estimate_becomes_a_number_and_is_logged_once(caplog):
    simulate("--photons=20000", "--center-column=25.3")
    store("geometry/center_column", None)
    scan = ctrecon.ResidentScan("scan.h5", find_axis=True)
    found = scan.scan_options
    assert found["center_column"] == pytest.approx(25.3, abs=0.1) and "find_axis" not in found
    assert scan.notices == caplog.messages and scan.notices[0].startswith("using ")
    logged = caplog.messages
    scan.update(bin_columns=2)  # A search in these coarser frames would find another center.
    assert scan.scan_options == found | {"bin_columns": 2} and caplog.messages == logged
    assert_close(scan.reconstruct(GRID), volume_of(scan))


def test_a_stack_keeps_its_scans(counts):
    scan = ctrecon.ResidentScan(["scan.h5", "scan.h5"], stack_step=20)
    scan.update(stack_step=10)
    assert scan.geometry.shape == (144, 32, 48)
    assert_close(scan.reconstruct(GRID), volume_of(scan, ["scan.h5", "scan.h5"]))


def test_wrong_calls_are_refused_and_change_nothing(counts):
    with ctrecon.ResidentScan("scan.h5", roll=1, devices=DEVICE) as scan:
        expected = scan.reconstruct(GRID)
        with pytest.raises(ctrecon.InputError, match="rings is 100"):
            scan.update(rings=100, filter="hann")
        with pytest.raises(TypeError, match="devices cannot be updated"):
            scan.update(devices="cpu")
        with pytest.raises(TypeError, match="no option 'wrong'") as caught:
            scan.update(wrong=1)
        taken = re.search("the options are (.*)", str(caught.value))[1].split(", ")
        assert sorted(taken) == sorted(_options.ResidentOptions.__annotations__)
        for region in (3, np.s_[3, :], np.s_[..., 3, :], np.s_[1.5, :, :]):
            with pytest.raises(TypeError, match="three slices or indices"):
                scan.reconstruct(GRID, region)
        for region, words in (
            (np.s_[25, :, :], "z asks"),
            (np.s_[-1, :, :], "negative"),
            (np.s_[::2, :, :], "step"),
        ):
            with pytest.raises(ctrecon.InputError, match=words):
                scan.reconstruct(GRID, region)
        assert scan.scan_options == {"roll": 1} and scan.fdk_options == {"devices": DEVICE}
        assert_close(scan.reconstruct(GRID), expected)
    scan.close()
    with pytest.raises(ctrecon.InputError, match="is closed"):
        scan.reconstruct(GRID)


def test_the_progress_callback_outlasts_updates_and_can_stop_a_call(counts):
    answers = [lambda: True]
    scan = ctrecon.ResidentScan("scan.h5", on_progress=lambda fraction: answers[-1]())
    scan.update(filter="hann")
    for answer, error in ((lambda: False, ctrecon.Cancelled), (scan.close, ctrecon.InputError)):
        answers.append(answer)
        with pytest.raises(error):
            scan.reconstruct(GRID)
    del answers[1:]
    assert_close(scan.reconstruct(GRID), volume_of(scan))


def test_ctrl_c_stops_a_call_and_threads_take_turns(counts):
    scan = ctrecon.ResidentScan("scan.h5", devices="cpu:threads=1")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores SIGINT.
    ctrl_c = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            ctrl_c.start()
            scan.reconstruct(ctrecon.Grid(300, 0.05))
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 8
    with ThreadPoolExecutor(3) as threads:
        planes = threads.map(lambda z: scan.reconstruct(GRID, np.s_[z, :, :]), range(GRID.shape[0]))
        assert_close(np.stack(list(planes)), volume_of(scan))


@pytest.mark.parametrize("name, options", [("v.h5", {"type": "uint16", "compress": True}), ("v.nrrd", {})])
def test_a_region_of_a_volume_file(name, options):
    ctrecon.write_volume(GRID, noise(GRID.shape), name, sync=False, **options)
    file, whole = ctrecon.VolumeFile(name), ctrecon.read_volume(name)[1]
    assert (file.grid, file.units, file.warnings) == (GRID, "1/mm", [])
    np.testing.assert_array_equal(file.read(), whole)
    np.testing.assert_array_equal(file.read(np.s_[2:, 30, 5:40], step=4), whole[2::4, 30, 5:40:4])
    ctrecon.write_volume(GRID, noise(GRID.shape, 1), name, sync=False, overwrite=True, **options)
    with pytest.raises(ctrecon.InputError, match="changed"):
        file.read()
