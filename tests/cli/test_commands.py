"""Tests the flags, results and messages of each command."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import BEAD, load, peak_mib, reconstruct, refusal, run, simulate, store


def assert_shows_the_phantom(volume):
    z, y, x = np.nonzero(volume > 0.038)
    assert np.allclose([x.mean() - 20, y.mean() - 18, z.mean() - 12], BEAD, atol=0.2)
    assert volume[10:15, 16:24, 10:20].mean() == pytest.approx(0.02, rel=0.02)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--photons 50000 --seed 3",
        "--roll -0.8 --center-column 25.2 --center-row 14 --start-angle -40 --arc -360",
        "--pixel-size 1.6,2.2 --detector 61,30 --sdd 310 --angle-step 5",
    ],
)
def test_simulated_scan_reconstructs(flags):
    simulate(*flags.split())
    assert_shows_the_phantom(reconstruct())


def test_flags_stand_in_for_the_geometry():
    geometry = ["--sod=150", "--sdd=280", "--pixel-size=2,1.8", "--center-column=24.7", "--roll=-0.8", "--arc=-360"]
    simulate(*geometry)
    expected = reconstruct()
    store("geometry", None)
    store("exchange/theta", None)
    np.testing.assert_allclose(reconstruct(*geometry), expected, atol=1e-6)


def test_start_angle_turns_the_volume():
    simulate()
    np.testing.assert_allclose(reconstruct("--start-angle=180")[:, ::-1, ::-1], reconstruct(), atol=3e-4)


def test_filters_smooth_in_their_order():
    simulate("--photons=300")
    choices = [[f"--filter={name}"] for name in ("ram-lak", "shepp-logan", "cosine", "hamming", "hann")]
    noise = [
        reconstruct(*flags)[10:15, 16:24, 10:20].std() for flags in [*choices, ["--filter=hann", "--cutoff=.5"]]
    ]
    assert (np.diff(noise) < 0).all()


def test_default_simulation():
    run("simulate", "-o", "scan.h5", "--no-sync")
    info = json.loads(run("info", "scan.h5", "--json")[0])
    values = [
        info["settings"][name]["value"] for name in ("source_to_axis", "source_to_detector", "pixel_width", "arc")
    ]
    assert info["shape"] == [360, 256, 256] and values == pytest.approx([512, 1024, 2, 360])


def test_simulated_counts_have_poisson_noise():
    simulate()
    mean = 900 * np.exp(-load("exchange/data"))
    simulate("--photons=900")
    assert load("exchange/data").dtype == np.uint16
    deviation = (load("exchange/data") - load("exchange/data_dark") - mean) / np.sqrt(mean)
    assert abs(deviation.mean()) < 0.015 and deviation.std() == pytest.approx(1, abs=0.01)


def test_info_says_where_each_value_came_from(counts):
    settings = json.loads(run("info", "scan.h5", "--sdd=333", "--json")[0])["settings"]
    assert settings["source_to_axis"] == {"value": 150, "origin": "file", "units": "mm"}
    assert settings["source_to_detector"] == {"value": 333, "origin": "flag", "units": "mm"}
    assert settings["center_column"] == {"value": 23.5, "origin": "default", "units": "pixels"}
    assert re.search(r"Default volume\s+size\s+48 x 48 x 32", run("info", "scan.h5")[0])


def test_info_shows_an_incomplete_scan(counts):
    store("geometry/source_to_axis", None)
    text = run("info", "scan.h5")[0]
    assert re.search(r"source_to_axis .*missing", text) and re.search(r"source_to_detector +300 mm", text)
    assert "--sod" in text


def test_info_of_a_volume(counts):
    reconstruct("--size=5,4,1", "--voxel-size=1,2,3", "--volume-center", "-3,5.5,4")
    info = json.loads(run("info", "volume.h5", "--json")[0])
    assert info["volume"] == {"size": [5, 4, 1], "voxel_size": [1, 2, 3], "center": [-3, 5.5, 4]}
    assert "ram-lak" in run("info", "volume.h5")[0]


def test_a_wrong_device_list_is_refused_though_the_scan_is_prepared_meanwhile(counts):
    assert "--devices" in refusal("fdk", "scan.h5", "-o", "out.h5", "--rings=2", "--devices=cpu:nonsense=1")


@pytest.mark.parametrize("command", ["fdk", "fdk --roll=3", "iterate --iterations=1"])
def test_small_thread_stacks_suffice(counts, command):
    run(*command.split(), "scan.h5", "-o", "out.h5", "--devices=cpu:threads=2", variables={"OMP_STACKSIZE": "256K"})


def test_plan_takes_what_devices_prints_and_reads_no_frames(counts):
    with h5py.File("scan.h5", "r+") as file:
        del file["exchange/data"]
        file.create_dataset("exchange/data", (72, 32, 48), "u2")
    with open("machine.json", "w") as file:
        file.write(run("devices", "--json")[0])
    parts = json.loads(run("plan", "scan.h5", "--machine=machine.json", "--size=20", "--mask=none", "--json")[0])[
        "parts"
    ]
    assert sum(np.diff([part[key] for key in ("x", "y", "z", "views")]).prod() for part in parts) == 20**3 * 72


@pytest.mark.parametrize(("machine", "cards"), [("laptop", 1), ("mixed-server", 4), ("shared-h100s", 2)])
def test_plan_explains_the_example_machines(counts, machine, cards):
    description = Path(__file__).parents[2] / "data" / "machines" / f"{machine}.json"
    text = run("plan", "scan.h5", "--machine", description, "--size=2000", "--voxel-size=0.02")[0]
    assert text.count("binding limit") == cards and "Expected time" in text


def test_host_memory_bounds_the_process_with_deeply_chunked_frames_and_flats():
    def peak_with(rows):
        simulate(f"--detector=1024,{rows}", "--views=8", "--sod=3000", "--photons=2000", "--no-noise")
        for name, count, level in (("data", 8, 1000), ("data_white", 30, 2000), ("data_dark", 30, 10)):
            images = np.full((count, rows, 1024), level, "u2")
            store(f"exchange/{name}", images, chunks=(count, 16, 64), compression="gzip", compression_opts=1)
        flags = ("--overwrite", f"--size=16,16,{rows}", "--host-memory=32MiB", "--devices=cpu:threads=2")
        return peak_mib("fdk", "scan.h5", "-o", "volume.h5", *flags)

    assert 4 < peak_with(1024) - peak_with(16) < 32


def test_short_run_ends_with_its_time_on_standard_error(counts):
    output, errors = run("fdk", "scan.h5", "-o", "volume.h5")
    assert output == "" and "\r" not in errors
    assert re.search(r"GUPS.*setup.*read.*compute.*write.*sync", errors.splitlines()[-1])


def test_version_and_help():
    assert re.fullmatch(r"ctrecon \d+\.\d+\.\d+\n(built without CUDA|CUDA .* sm_\w+)\n", run("--version")[0])
    for command in ("fdk", "plan", "simulate", "info", "devices", "batch"):
        assert command in run("--help")[0]
        assert f"Examples:\n  ctrecon {command} " in run(command, "--help")[0]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "name a command"),
        ("fkd scan.h5", "fkd"),
        ("fdk scan.h5", "--output"),
        ("fdk scan.h5 -o v.h5 --sood 3", "--sood"),
        ("fdk scan.h5 -o v.h5 --sod 30mm", "--sod: '30mm'"),
        ("fdk scan.h5 -o v.h5 --sod -30", "--sod"),
        ("fdk scan.h5 -o v.h5 --roll nan", "--roll"),
        ("fdk scan.h5 -o v.h5 --size 4,4", "--size"),
        ("fdk scan.h5 -o v.h5 --size 4.5", "whole number"),
        ("fdk scan.h5 -o v.h5 --voxel-size 0", "--voxel-size"),
        ("fdk scan.h5 -o v.h5 --filter hanning", "shepp-logan"),
        ("fdk scan.h5 -o v.h5 --cutoff 1.5", "cutoff"),
        ("fdk scan.h5 -o v.h5 --host-memory lots", "--host-memory"),
        ("fdk scan.h5 -o v.h5 --arc 360 --angle-step 5", "not both"),
        ("fdk scan.h5 -o v.h5 --open-beam 0", "--open-beam"),
        ("fdk scan.h5 -o v.h5 --open-beam 9 --values transmission", "--open-beam"),
        ("fdk absent.h5 -o v.h5", "absent.h5"),
        ("fdk phantom.json -o v.h5", "not an HDF5 file"),
        ("fdk /dev/null -o v.h5", "device"),
        ("simulate -o s.h5 --photons 70000", "--photons"),
        ("simulate -o s.h5 --seed 1", "--photons"),
        ("simulate -o s.h5 --phantom scan.h5", "JSON"),
        ("simulate -o phantom.json --phantom phantom.json --overwrite", "destroy"),
    ],
)
def test_wrong_usage(counts, line, words):
    assert words in refusal(*line.split())
