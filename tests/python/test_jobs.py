"""The functions that do what a command does must give that command's result, into arrays as into files."""

import json

import ctrecon
import h5py
import numpy as np
import pytest
from ctrecon import Grid, InputError, Scan
from scene import ELLIPSOIDS, GEOMETRY, GRID, difference, line_integrals, python

PART = Grid((6, 10, 12), 2, (1, -2, 3))
PART_FLAGS = "--size 12,10,6 --voxel-size 2 --volume-center 3,-2,1"


def command(line):
    return python("-m", "ctrecon", *line.split(), "--no-sync")


@pytest.fixture
def scan():
    ctrecon.simulate_to_file(GEOMETRY, "scan.h5", phantom=ELLIPSOIDS, sync=False)
    return Scan(GEOMETRY, line_integrals())


def test_iterate(scan):
    command(f"iterate scan.h5 -o command.h5 {PART_FLAGS} --method sirt --iterations 3 --mask fov --hounsfield 0.02")
    options = {"method": "sirt", "iterations": 3, "mask": "fov", "hounsfield": 0.02}
    seen = []
    volume, residuals = ctrecon.iterate(
        scan, PART, **options, on_iteration=lambda i, residual: seen.append(residual)
    )
    assert difference(volume, ctrecon.read_volume("command.h5")[1]) < 1e-4 and seen == residuals and len(seen) == 3

    in_file = ctrecon.open_scan("scan.h5")
    assert ctrecon.iterate_to_file(in_file, PART, "own.h5", **options, resume=True, sync=False) == pytest.approx(
        seen
    )
    assert difference(ctrecon.read_volume("own.h5")[1], volume) < 1e-4
    assert ctrecon.iterate_to_file(in_file, PART, "own.h5", **options, resume=True) == []
    assert "sirt" in ctrecon.plan(scan, PART, method="sirt") and "sirt" not in ctrecon.plan(scan, PART)


def test_backproject(scan):
    command(f"backproject scan.h5 -o command.h5 {PART_FLAGS} --projector siddon")
    ctrecon.backproject_to_file(scan, PART, "own.h5", model="siddon", sync=False)
    for volume in (ctrecon.backproject(scan, PART, model="siddon"), ctrecon.read_volume("own.h5")[1]):
        assert difference(volume, ctrecon.read_volume("command.h5")[1]) < 1e-5
    expected = ctrecon.Projector(PART, GEOMETRY).unmatched_backproject(line_integrals())
    assert difference(ctrecon.backproject(scan, PART, unmatched=True), expected) < 1e-5


def test_project(scan):
    truth = ctrecon.voxelize(ELLIPSOIDS, GRID)
    ctrecon.write_volume(GRID, truth, "truth.h5", sync=False)
    command("project truth.h5 --like scan.h5 -o command.h5 --projector siddon")
    expected = ctrecon.read_line_integrals(ctrecon.open_scan("command.h5"))
    assert difference(expected, line_integrals()) < 0.05
    for volume in ("truth.h5", (GRID, truth)):
        for like in (scan, GEOMETRY):
            assert difference(ctrecon.project(volume, like, model="siddon"), expected) < 1e-5
            ctrecon.project_to_file(volume, like, "own.h5", model="siddon", overwrite=True, sync=False)
            assert difference(ctrecon.read_line_integrals(ctrecon.open_scan("own.h5")), expected) < 1e-5


def test_a_preview_alone_and_a_shard_from_the_scheduler(scan, monkeypatch, tmp_path):
    ctrecon.fdk_to_file(scan, GRID, preview="look.png")
    assert (tmp_path / "look.png").exists()
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "1")
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "2")
    assert ctrecon.fdk_to_file(ctrecon.open_scan("scan.h5"), GRID, "v.h5", shard="auto", sync=False) == "shard-done"


def test_simulate_and_its_truth():
    flags = "--detector 48,32 --views 72 --sod 150 --sdd 300 --photons 900 --seed 5"
    command(f"simulate -o command.h5 {flags} --truth truth.h5 {PART_FLAGS}")
    ctrecon.simulate_to_file(GEOMETRY, "own.h5", photons=900, seed=5, sync=False)
    images = ctrecon.simulate_counts(GEOMETRY, photons=900, seed=5)
    for name in ("command.h5", "own.h5"):
        with h5py.File(name) as file:
            for dataset, stack in zip(("data", "data_white", "data_dark"), images, strict=True):
                np.testing.assert_array_equal(file["exchange"][dataset], stack)
    expected = -np.log(np.maximum(images[0] - 100.0, 0.5) / 900)
    np.testing.assert_allclose(ctrecon.simulate(GEOMETRY, photons=900, seed=5), expected, atol=1e-6)
    grid, truth = ctrecon.read_volume("truth.h5")
    assert grid == PART and difference(truth, ctrecon.voxelize(ctrecon.head_phantom(GEOMETRY), PART)) < 1e-6
    for refused in ("--truth truth.h5", "--truth other.h5", "--size 4"):
        python("-m", "ctrecon", "simulate", "-o", "other.h5", *refused.split(), status=2)


def test_noise_is_poisson_at_any_dose():
    exact = line_integrals()
    for photons in (1e3, 1e7):
        scaled = (ctrecon.simulate(GEOMETRY, phantom=ELLIPSOIDS, photons=photons) - exact) * np.sqrt(
            photons / np.exp(exact)
        )
        assert scaled.std() == pytest.approx(1, abs=0.02) and abs(scaled.mean()) < 0.04
    assert np.isfinite(ctrecon.simulate(GEOMETRY, photons=1)).all()
    assert not np.array_equal(*(ctrecon.simulate(GEOMETRY, photons=100, seed=seed) for seed in (0, 1)))


def test_phantoms_as_values():
    np.testing.assert_array_equal(ctrecon.simulate(GEOMETRY, phantom=ELLIPSOIDS), line_integrals())
    with_arrays = [{name: np.array(value) for name, value in ellipsoid.items()} for ellipsoid in ELLIPSOIDS]
    np.testing.assert_array_equal(ctrecon.simulate(GEOMETRY, phantom={"ellipsoids": with_arrays}), line_integrals())
    head = json.loads(json.dumps(ctrecon.head_phantom(GEOMETRY)))
    np.testing.assert_array_equal(ctrecon.simulate(GEOMETRY, phantom=head), ctrecon.simulate(GEOMETRY))


@pytest.mark.parametrize(
    "options, words",
    [
        ({"seed": 1}, "are for counts; add photons=N"),
        ({"photons": 0}, "photons is 0"),
        ({"phantom": [{"center": [0, 0, 0], "attenuation": 1}]}, "ellipsoid 0 of the phantom needs .semi_axes"),
        ({"phantom": [ELLIPSOIDS[0] | {"attenuation": np.nan}]}, "finite"),
    ],
)
def test_refused_simulations(options, words):
    with pytest.raises(InputError, match=words):
        ctrecon.simulate(GEOMETRY, **options)
