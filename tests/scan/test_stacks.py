"""Tests that circular scans at several heights become one volume, and that their step is found or refused."""

import json
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from formats import FLATS, FRAMES, write_images
from program import load, refusal, run, store
from vendors import write_file

MU, STEP = 0.02, 17.3
ROD = {"center": [0, 0, 0], "semi_axes": [17, 14, 20000], "attenuation": MU}
GRID = ("--size=40,40,48", "--voxel-size=1", f"--volume-center=0,0,{STEP}")


def ball(x, y, z, radius=2.5):
    return {"center": [x, y, z], "semi_axes": [radius] * 3, "attenuation": MU}


BALLS = [ball(8 * np.cos(z * z), 6 * np.sin(z * z), z, 2 + z % 3 / 2) for z in range(-50, 60, 4)]


def simulate_stack(*flags, heights=(0, STEP, 2 * STEP), parts=BALLS):
    """Writes 0.h5, 1.h5 and so on as counts, each with its own open beam. A scan sees 28 mm of the axis."""
    size = ("--detector=48,28", "--views=60", "--pixel-size=1" if "--beam=parallel" in flags else "--sod=200")
    for i, height in enumerate(heights):
        lowered = [part | {"center": list(np.subtract(part["center"], (0, 0, height)))} for part in (ROD, *parts)]
        Path("phantom.json").write_text(json.dumps({"ellipsoids": lowered}, default=float))
        exposure = (f"--photons={20000 + 15000 * i}", f"--seed={i}")
        run(
            "simulate",
            "-o",
            f"{i}.h5",
            "--overwrite",
            "--no-sync",
            "--phantom=phantom.json",
            *size,
            *exposure,
            *flags,
        )
    return [f"{i}.h5" for i in range(len(heights))]


def error_of(path="volume.h5"):
    """Returns the RMS error within the rod and away from all edges, relative to the rod's attenuation."""
    z, y, x = np.meshgrid(*(load(f"volume/{axis}", path) for axis in "zyx"), indexing="ij")
    depths = [np.linalg.norm(np.stack([x, y, z], -1) - b["center"], axis=-1) - b["semi_axes"][0] for b in BALLS]
    flat = (np.hypot(x / 17, y / 14) < 0.85) & (np.abs(depths).min(0) > 1.2)
    truth = MU * (1 + np.sum(np.less(depths, 0), 0))
    return np.sqrt(np.mean((load("volume/data", path) - truth)[flat] ** 2)) / MU


def fdk(*arguments, **options):
    return run("fdk", *arguments, "-o", "volume.h5", "--no-sync", **options)[1]


def found_step(*arguments):
    return float(re.search(r"using --stack-step (\S+)", fdk(*arguments, "--stack-step=auto", "--size=4"))[1])


def record():
    return json.loads(load("settings", "volume.h5"))


def test_each_member_has_its_own_flats_and_bad_views():
    scans = simulate_stack()
    frames = load(FRAMES, "1.h5")
    frames[7] = 101
    store(FRAMES, frames, path="1.h5", chunks=(4, 7, 48), compression="gzip")
    assert "warning: 1.h5: view 7" in fdk(*scans, f"--stack-step={STEP}", *GRID)
    assert error_of() < 0.05
    assert [scan.get("views_left_out") for scan in record()["scan"]["stacked_scans"]] == [[7], None]
    assert [warning[:12] for warning in record()["warnings"]] == ["1.h5: view 7"]


def test_the_default_volume_covers_all_and_the_step_is_signed():
    fdk(*simulate_stack()[::-1], f"--stack-step={-STEP}", "--bin=2")
    z = load("volume/z", "volume.h5")
    assert (z[0], z[-1]) == pytest.approx((-2 * STEP - 13, 13), abs=1.5)


@pytest.mark.parametrize(
    "flags", [(), ("--arc=-220",), ("--center-column=9", "--center-row=10", "--roll=1"), ("--beam=parallel",)]
)
def test_the_step_is_found(flags):
    assert found_step(*simulate_stack(*flags, heights=(0, -STEP))) == pytest.approx(-STEP, abs=0.15)


def test_the_step_is_found_through_rings_and_on_many_noisy_rows():
    scans = simulate_stack("--detector=48,200", "--pixel-size=2,0.28", "--photons=1000", heights=(0, STEP))
    gains = np.random.default_rng(0).normal(1, 0.02, (200, 48))
    for scan in scans:
        store(FRAMES, load(FRAMES, scan) * gains, path=scan)
    assert found_step(*scans) == pytest.approx(STEP, abs=0.1)


def test_the_step_of_a_round_object_is_found():
    beads = [ball(0, 0, z, radius) for z, radius in ((-3, 2), (4, 3), (9, 1.5), (14, 2.5), (24, 4))]
    assert found_step(*simulate_stack(heights=(0, STEP), parts=beads)) == pytest.approx(STEP, abs=0.15)


def test_uneven_steps_are_followed():
    errors = fdk(*simulate_stack(heights=(0, 14.5, 33.2)), "--stack-step=auto", *GRID)
    assert "not evenly spaced" in errors
    assert record()["scan"]["stack_step"] == pytest.approx([14.5, 18.7], abs=0.15)
    assert error_of() < 0.05


@pytest.mark.parametrize(
    ("parts", "flags", "cause"),
    [
        ([], (), "no detail in common"),
        ([], ("--no-noise",), "no detail in common"),
        ([ball(5, 3, z) for z in range(-35, 60, 7)], (), "equally well"),
    ],
    ids=["even", "even without noise", "periodic"],
)
def test_an_overlap_that_shows_no_step_is_refused(parts, flags, cause):
    scans = simulate_stack(*flags, heights=(0, STEP), parts=parts)
    assert cause in refusal("fdk", *scans, "--stack-step=auto", "-o", "volume.h5")


def test_the_identity_covers_all_members_and_the_printed_step_repeats_the_job():
    scans = simulate_stack()
    step = found_step(*scans)
    again = fdk(*scans, "--stack-step=auto", "--size=4", "--resume")
    assert "already" in again and "using" not in again
    assert "already" in fdk(*scans, f"--stack-step={step}", "--size=4", "--resume")
    fdk(*scans, f"--stack-step={step + 1}", "--size=4", "--resume", status=2)
    store(FRAMES, load(FRAMES, "2.h5") + 1, path="2.h5")
    fdk(*scans, "--stack-step=auto", "--size=4", "--resume", status=2)


def test_shards_plans_batches_and_solvers_take_a_stack():
    job = (*simulate_stack(), f"--stack-step={STEP}", *GRID)
    for shard in range(2):
        fdk(*job, f"--shard={shard}/2")
    assert error_of() < 0.05
    assert json.loads(run("plan", *job, "--json")[0])["parts"]
    keys = f"stack-step = {STEP}\nsize = [40, 40, 48]\nvoxel-size = 1\nvolume-center = [0, 0, {STEP}]\n"
    Path("jobs.toml").write_text(f'[[job]]\ninput = ["0.h5", "1.h5", "2.h5"]\noutput = "batch.h5"\n{keys}')
    run("batch", "jobs.toml", "--no-sync")
    np.testing.assert_allclose(load("volume/data", "batch.h5"), load("volume/data", "volume.h5"), atol=2e-5)
    coarse = ("--bin=2", "--views=::4", "--size=20,20,24", "--voxel-size=2")
    run("iterate", *job, *coarse, "--method=cgls", "--iterations=4", "-o", "solved.h5", "--no-sync")
    assert error_of("solved.h5") < 0.2


def test_joined_vectors_are_a_stack_whose_circles_may_differ_abruptly():
    scans = simulate_stack("--feed=0", heights=(0, STEP), parts=[ball(0, 0, 24, 12) | {"attenuation": 0.1}])
    fdk(*scans, f"--stack-step={STEP}", *GRID)
    expected = load("volume/data", "volume.h5")
    frames = [-np.log((load(FRAMES, scan) - 100.0) / (load(FLATS, scan).mean(0) - 100)) for scan in scans]
    circle = load("geometry/vectors", "0.h5")
    with h5py.File("joined.h5", "w") as joined:
        joined[FRAMES] = np.concatenate(frames)
        joined["geometry/vectors"] = np.vstack([circle, circle + np.tile([0, 0, STEP], 4) * (np.arange(12) < 6)])
    assert "warning" not in fdk("joined.h5", *GRID, "--overwrite")
    np.testing.assert_allclose(load("volume/data", "volume.h5"), expected, atol=5e-4)


def test_wrong_stacks_are_refused():
    scans = simulate_stack(heights=(0, STEP))
    assert "give the step in mm with --stack-step" in refusal("fdk", *scans, "-o", "volume.h5")
    for step in ("--stack-step=5", "--stack-step=auto"):
        assert "only one is given" in refusal("fdk", "0.h5", step, "-o", "volume.h5")
    job = (*scans, "--stack-step=5")
    assert "stack is made of circles" in refusal("fdk", *job, "--feed=3", "-o", "volume.h5")
    assert "destroy" in refusal("fdk", *job, "-o", "1.h5", "--overwrite")
    assert "gone.h5" in refusal("fdk", *job, "gone.h5", "-o", "volume.h5")
    with h5py.File("1.h5", "r+") as file:
        for name in ("data", "data_white", "data_dark"):
            file[f"exchange/{name}"] = file["exchange"].pop(name)[()][:, 2:]
    assert "1.h5 has frames of 26 rows" in refusal("fdk", *job, "-o", "volume.h5")


def test_a_skyscan_log_of_connected_scans_is_a_stack():
    changes = [("scans=1", "scans=2"), ("=  121", "=60"), ("=   64", "=28"), ("=   96", "=48"), ("= 29.5", "=13.5")]
    changes += [("=150", "=200"), ("=300", "=400"), ("=500\n", "=1000\n"), ("500.0", "1000"), ("=3.000", "=6")]
    for i, scan in enumerate(simulate_stack("--photons=20000", heights=(0, STEP))):
        write_images(f"a/bone2~0{i}{{:08}}.tif", load(FRAMES, scan) - 100)
        position = ("Flat Field", f"Scanning position={40 - STEP * i} mm\nFlat Field")
        write_file("skyscan", *changes, position, name=f"a/bone2~0{i}.log")
    errors = fdk("a", "--size=40,40,32", "--voxel-size=1", "--volume-center=0,0,9")
    assert "bone2~01: using --center-column 23." in errors and "the logs put" not in errors
    assert record()["scan"]["stack_step"] == pytest.approx(STEP, abs=0.15) and error_of() < 0.05
    os.remove("volume.h5")
    errors = fdk("a/bone2~01.log", "--center-column=file", "--crop=:,11:17", status=2)
    assert "by the logs it is 17.3 or -17.3" in errors
