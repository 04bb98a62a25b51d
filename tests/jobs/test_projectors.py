"""Tests the commands project, backproject and iterate."""

import json
import os
import signal

import h5py
import numpy as np
import pytest
from program import error_of, load, reconstruct, refusal, run, simulate, start, store

GRID = ("--size=41,37,25", "--voxel-size=1")
HELIX = ("--detector=48,12", "--views=200", "--arc=1440", "--feed=8")


def make(command, *flags, source="scan.h5", name="volume/data"):
    run(command, source, "-o", "out.h5", "--overwrite", "--no-sync", *flags)
    with h5py.File("out.h5") as file:
        return file[name][()]


def project(*flags):
    return make("project", "--like=scan.h5", *flags, source="volume.h5", name="exchange/data")


@pytest.mark.parametrize("projector", ["interpolated", "siddon"])
@pytest.mark.parametrize("flags", [["--roll=3"], HELIX, ["--axis-tilt=30"], ["--beam=parallel", "--center-row=15"]])
def test_projection_of_a_reconstruction_is_the_scan(flags, projector):
    simulate()
    reconstruct()
    simulate(*flags)
    projected = project(f"--projector={projector}")
    assert np.linalg.norm(projected - load("exchange/data")) < 0.07 * np.linalg.norm(projected)
    own, like = (json.loads(run("info", name, "--json")[0]) for name in ("out.h5", "scan.h5"))
    values = [{name: entry["value"] for name, entry in info["settings"].items()} for info in (own, like)]
    assert values[0] == values[1] and own["default_volume"] == like["default_volume"]


def test_project_needs_only_the_geometry_and_takes_any_volume_storage(counts):
    voxels = np.round(reconstruct() * 1e5)
    store("exchange/data_white", None)
    results = []
    for dtype, storage in [("f4", {}), ("f8", {}), (">i2", {"chunks": (7, 5, 9), "compression": "gzip"})]:
        with h5py.File("volume.h5", "r+") as file:
            del file["volume/data"]
            file.create_dataset("volume/data", data=voxels.astype(dtype), **storage)
        results += [project("--precision=exact", *split) for split in ([], ["--devices=cpu:memory=100KiB"])]
    for result in results:
        np.testing.assert_allclose(result, results[0], atol=1e-5 * results[0].max())


@pytest.mark.parametrize("projector", ["interpolated", "siddon", "unmatched"])
def test_backproject_normalizes_counts(projector):
    simulate()
    expected = make("backproject", *GRID, f"--projector={projector}")
    simulate("--photons=60000", "--no-noise")
    gain = np.random.default_rng(0).uniform(0.5, 1, (32, 48))
    for name in ("data", "data_white", "data_dark"):
        store(f"exchange/{name}", load(f"exchange/{name}") * gain, compression="gzip")
    got = make("backproject", *GRID, f"--projector={projector}", "--devices=cpu:memory=300KiB", "--preview=out.png")
    np.testing.assert_allclose(got, expected, atol=5e-3 * expected.max())
    info = json.loads(run("info", "out.h5", "--json")[0])
    assert info["units"] == "mm" and info["settings"]["projector"] == projector


def test_cgls_reconstructs_a_helix_and_fdk_cannot_start_a_limited_arc():
    simulate()
    from_a_circle = error_of(make("iterate", *GRID, "--method=cgls", "--iterations=10"))
    os.remove("out.h5")
    simulate("--arc=120")
    assert "iterate" in refusal("fdk", "scan.h5", "-o", "out.h5")
    assert "--start fdk" in refusal("iterate", "scan.h5", "-o", "out.h5", "--start=fdk")
    simulate(*HELIX)
    assert error_of(make("iterate", *GRID, "--method=cgls", "--iterations=10")) < min(1.5 * from_a_circle, 0.05)


@pytest.mark.parametrize("scale", [(), ("--sod=1.5", "--sdd=300", "--feed=0.08")])
def test_the_default_volume_covers_a_helix_at_any_magnification(scale):
    simulate(*HELIX, *scale)
    assert json.loads(run("info", "scan.h5", "--json")[0])["default_volume"]["size"][2] == 44


def test_iterate_masks_only_on_request():
    simulate()
    whole, masked = (make("iterate", "--iterations=2", *flags) for flags in ([], ["--mask=fov"]))
    assert whole[16, 2, 2] != 0 and masked[16, 2, 2] == 0
    np.testing.assert_array_equal(masked[3:-3, 10:-10, 10:-10], whole[3:-3, 10:-10, 10:-10])
    assert whole[0, 10, 10] != 0 and masked[0, 10, 10] == 0


@pytest.mark.parametrize("method", ["sirt", "os-sart", "cgls", "fista-tv"])
def test_each_method_improves_on_its_fdk_start(method):
    simulate("--views=12")
    line_integrals = load("exchange/data")
    streaky = error_of(reconstruct())
    residual_of_fdk = np.linalg.norm(project() - line_integrals) / np.linalg.norm(line_integrals)
    flags = [] if method == "cgls" else ["--non-negative"]
    errors = run("iterate", "scan.h5", "-o", "x.h5", *GRID, f"--method={method}", "--start=fdk", *flags)[1]
    with h5py.File("x.h5") as file:
        # Streaks in the projector's null space do not change the residual, so only a constraint removes them.
        assert not flags or error_of(file["volume/data"][()]) < 0.8 * streaky
        settings = json.loads(file["settings"][()])
    assert settings["residuals"][-1] < 0.7 * residual_of_fdk
    assert settings["method"] == method and settings["start"] == "fdk"
    assert errors.count("residual") == settings["iterations"] == len(settings["residuals"])


def test_iterate_repairs_what_is_not_a_number():
    simulate()
    frames = load("exchange/data")
    frames[3, 0, 0] = np.nan
    store("exchange/data", frames)
    assert "NaN" in run("iterate", "scan.h5", "-o", "volume.h5", *GRID, "--iterations=2")[1]
    assert np.isnan(make("backproject")).any()


def test_a_signal_stops_iterate_and_leaves_nothing(tmp_path):
    simulate()
    with start("iterate", "scan.h5", "-o", "out.h5", "--iterations=1000000") as process:
        assert "iteration 1:" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=10)
    assert process.returncode == 1 and not list(tmp_path.glob("out.h5*"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("project scan.h5 --like scan.h5 -o out.h5", "not a volume file"),
        ("project volume.h5 --like volume.h5 -o out.h5", "not a scan file"),
        ("project volume.h5 --like scan.h5 -o volume.h5 --overwrite", "input"),
        ("project volume.h5 --like scan.h5 -o scan.h5 --overwrite", "input"),
        ("project volume.h5 --like scan.h5 -o out.h5 --projector unmatched", "siddon"),
        ("backproject scan.h5 -o out.h5 --beam parallel --sod 3", "no source"),
        ("backproject scan.h5 -o out.h5 --projector unmatched --voxel-size 20 --size 30", "adjoint"),
        ("backproject scan.h5 -o out.h5 --voxel-size 1e40 --size 8", "float32"),
        ("iterate scan.h5 -o out.h5 --non-negative", "cgls cannot"),
        ("iterate scan.h5 -o out.h5 --method sirt --tv-weight 1", "fista-tv"),
        ("iterate scan.h5 -o volume.h5", "--overwrite"),
        ("iterate scan.h5 -o out.h5 --center-column 200", "--size and --voxel-size"),
    ],
)
def test_refusals(command, words):
    simulate()
    reconstruct()
    assert words in refusal(*command.split())


def test_a_volume_in_other_units_is_refused():
    simulate()
    reconstruct()
    with h5py.File("volume.h5", "r+") as file:
        file["volume/data"].attrs["units"] = "1/cm"
    assert "1/cm" in refusal("project", "volume.h5", "--like=scan.h5", "-o", "out.h5")
