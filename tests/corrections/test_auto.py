"""Tests that the estimates work together, can be given back as flags, and do not depend on how a job is run."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from program import DEVICE, load, peak_mib, refusal, run, store

GRID = ("--size=110,110,4", "--voxel-size=1", "--precision=exact", "--no-sync", "--overwrite")
SHAPES = [((2, -3, 0), (44, 36, 60), 1), ((18, 6, 2), (7, 9, 9), -1), ((-15, -12, -4), (8, 5, 9), -1)]


def volume(*flags, name="volume.h5", **options):
    errors = run("fdk", "scan.h5", "-o", name, *GRID, *flags, **options)[1]
    return load("volume/data", name), errors


def simulate_part(*flags, shapes=SHAPES):
    ellipsoids = [{"center": center, "semi_axes": axes, "attenuation": 0.03 * mu} for center, axes, mu in shapes]
    Path("part.json").write_text(json.dumps({"ellipsoids": ellipsoids}))
    geometry = ("--detector=140,24", "--views=180", "--sod=200", "--sdd=400", "--pixel-size=1.8")
    run("simulate", "-o", "scan.h5", "--phantom=part.json", "--no-sync", "--overwrite", *geometry, *flags)


@pytest.fixture
def clean():
    """Writes a scan with a wrong axis and direction, zingers, stripes and a hard beam. Returns its true volume."""
    simulate_part("--center-column=72.3", "--arc=-360")
    expected = volume()[0]
    random = np.random.default_rng(5)
    transmission = np.exp(-(np.sqrt(1 + 4 * 0.25 * load("exchange/data")) - 1) / (2 * 0.25))
    transmission[:, :, [40, 59, 96]] *= [0.9, 1.08, 0.93]
    transmission += random.random(transmission.shape) < 0.001
    store("exchange/data", random.poisson(2e5 * transmission).astype("u4"))
    store("exchange/data_white", np.full(transmission.shape[1:], 2e5))
    store("geometry/center_column", None)
    store("exchange/theta", -load("exchange/theta"))
    return expected


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_auto_cures_everything_at_once_and_prints_and_stores_flags_that_do_the_same(clean):
    cured, errors = volume("--auto")
    assert error(cured, clean) < 0.025
    assert error(volume(name="plain.h5")[0], clean) > 0.4
    assert "warning" not in errors
    flags = [
        word for line in re.findall(r"using (--.*?)(?:[,:] |$)", errors, re.MULTILINE) for word in line.split()
    ]
    assert {"--center-column", "--reverse-angles", "--outliers", "--rings", "--beam-hardening"} <= set(flags)
    record = json.loads(run("info", "volume.h5", "--json")[0])["settings"]["scan"]
    assert record["beam_hardening"] == flags[flags.index("--beam-hardening") + 1] and record["rings"] == "auto"
    assert error(volume(*flags)[0], cured) < 0.002
    assert run("calibrate", "scan.h5", "--auto", "--save=found.toml")[0].split() == flags
    assert error(volume("--settings=found.toml")[0], cured) < 0.002
    assert (
        json.loads(run("calibrate", "scan.h5", "--auto", "--json")[0])["beam_hardening"] == record["beam_hardening"]
    )


def test_a_flag_of_its_own_overrides_auto(clean):
    Path("auto.toml").write_text('auto = true\noutliers = "auto"\nrings = 2\n')
    flags = ("--center-column=72", "--outliers=0.5", "--rings=off", "--beam-hardening=1,0.1")
    errors = volume("--settings=auto.toml", *flags)[1]
    assert errors.count("using --") == 1 and "--center-column 72.00" in errors and "--reverse-angles" in errors
    assert "is kept, but the images show 72.3" in errors
    assert error(load("volume/data", "volume.h5"), volume(*flags, "--reverse-angles")[0]) < 1e-5


def test_estimates_do_not_depend_on_the_threads_the_memory_the_slices_or_the_shards(clean):
    whole, errors = volume("--auto")
    findings = [line for line in errors.splitlines() if "using --" in line]
    part, errors = volume("--auto", "--slices=1:2", "--host-memory=27MiB", variables={"OMP_NUM_THREADS": "1"})
    assert [line for line in errors.splitlines() if "using --" in line] == findings
    np.testing.assert_allclose(part, whole[1:2], atol=2e-6)
    for shard, device in enumerate([DEVICE, "cpu"]):
        run("fdk", "scan.h5", "-o", "shards.h5", *GRID[:-1], "--auto", f"--shard={shard}/2", f"--devices={device}")
    np.testing.assert_allclose(load("volume/data", "shards.h5"), whole, atol=1e-5)
    assert "--host-memory" in refusal(
        "fdk", "scan.h5", "-o", "x.h5", "--auto", "--metal=auto", "--host-memory=3MiB"
    )


def test_auto_leaves_a_clean_half_fan_exactly_as_it_is():
    simulate_part("--center-column=20.37", "--pixel-size=0.9", "--photons=20000", "--no-noise")
    np.testing.assert_array_equal(volume("--auto", "--metal=off", "--scatter=off")[0], volume()[0])


def test_auto_says_what_it_cannot_estimate_for_a_helix_and_changes_nothing():
    simulate_part("--feed=20", "--views=40")
    volumes = []
    for flags in ([], ["--auto"]):
        errors = run(
            "iterate", "scan.h5", "-o", "x.h5", "--iterations=1", "--size=24", "--voxel-size=5", *GRID[2:], *flags
        )[1]
        volumes.append(load("volume/data", "x.h5"))
    assert "beam hardening is not corrected" in errors
    np.testing.assert_array_equal(*volumes)


def test_host_memory_bounds_the_process_with_every_correction():
    def peak_with(rows, *flags):
        pin = ((9, -20, 0), (3, 3, 20), 12)
        simulate_part(
            f"--detector=224,{rows}", "--views=100", "--pixel-size=1", "--photons=20000", shapes=[*SHAPES, pin]
        )
        job = ("--overwrite", "--size=64", "--voxel-size=2", "--host-memory=144MiB", "--devices=cpu:threads=2")
        return peak_mib("fdk", "scan.h5", "-o", "volume.h5", *job, *flags)

    flags = "--auto --drift --scatter=0.05,20 --paganin=1e5 --energy=5 --metal=auto --hounsfield=0.02"
    least = peak_with(4)
    assert peak_with(128, *flags.split()) - least < 144
    assert "using --metal" in run("info", "volume.h5", "--json")[0]
