"""Tests --size auto."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from program import load, refusal, run, store

# An ellipsoid is its center, its semi-axes and its attenuation.
EGG = ((5, -6, 3), (12, 7, 9), 0.03)
ORBIT = {"--detector": "64,48", "--views": 90, "--sod": 200, "--sdd": 400, "--pixel-size": 2}


def simulate(ellipsoids, *flags, rotation=(0, 0, 0)):
    bodies = [{"center": c, "semi_axes": a, "attenuation": mu, "rotation": rotation} for c, a, mu in ellipsoids]
    Path("phantom.json").write_text(json.dumps({"ellipsoids": bodies}))
    orbit = ORBIT | dict(flag.split("=") for flag in flags)
    if "--beam" in orbit:
        orbit = {name: value for name, value in orbit.items() if name not in ("--sod", "--sdd")}
    given = [f"{name}={value}" for name, value in orbit.items()]
    run("simulate", "-o", "scan.h5", "--overwrite", "--no-sync", "--phantom=phantom.json", *given)


def find(*flags, command="fdk"):
    """Returns the coordinates of the first and the last voxel, and the notices."""
    job = (command, "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", "--size=auto", *flags)
    notices = run(*job)[1]
    return np.array([load("volume/" + axis, "volume.h5")[[0, -1]] for axis in "xyz"]).T, notices


def margins(ends, ellipsoids):
    centers, semi_axes = (np.array([ellipsoid[i] for ellipsoid in ellipsoids]) for i in (0, 1))
    return np.array([(centers - semi_axes).min(0) - ends[0], ends[1] - (centers + semi_axes).max(0)])


def assert_tight(ends, ellipsoids, most=3.6):
    assert 0.4 < margins(ends, ellipsoids).min() and margins(ends, ellipsoids).max() < most


@pytest.mark.parametrize(
    "orbit",
    [
        [],
        ["--photons=300"],
        ["--arc=-210"],
        ["--center-column=52"],
        ["--beam=parallel", "--pixel-size=1", "--arc=180"],
        ["--detector=64,14", "--feed=-14", "--arc=1440", "--views=320"],
    ],
    ids=["circle", "noisy", "short", "half-fan", "parallel", "helix"],
)
def test_the_box_is_tight(orbit):
    simulate([EGG], *orbit)
    assert_tight(find()[0], [EGG])


def test_the_box_holds_a_wire_that_is_one_voxel_thick():
    wire = ((5, -6, 2), (0.65, 0.65, 24), 0.03)
    simulate([EGG, wire])
    assert find()[0][0, 2] < -13  # The egg ends at -6 mm, and the wire tapers to one pixel at -13 mm.


def test_a_cylindrical_detector():
    egg = ((17, -6, 3), (12, 7, 9), 0.03)
    simulate([egg], "--sod=60", "--sdd=120", "--detector=72,64", "--detector-shape=cylinder")
    assert_tight(find()[0], [egg], most=5)


@pytest.mark.parametrize("orbit", ["--axis-tilt=30", "--arc=100", "--views=9"])
def test_a_scan_that_shows_no_clear_surface_gets_a_box_that_holds_the_object(orbit):
    chip = ((5, -6, 1), (12, 7, 3), 0.03)
    simulate([chip], orbit)
    assert_tight(find(command="backproject")[0], [chip], most=9)


def test_a_stack_of_circles_about_another_axis():
    def circle(height):
        simulate([((5, -6, 3 - height), (12, 7, 19), 0.03)], "--detector=64,32", "--feed=1e-9")
        vectors = load("geometry/vectors").reshape(-1, 4, 3) + np.outer([1, 1, 0, 0], [30, 0, height])
        return load("exchange/data"), np.roll(vectors, 1, axis=2).reshape(-1, 12)

    for name, *parts in zip(("exchange/data", "geometry/vectors"), circle(-8), circle(12), strict=True):
        store(name, np.concatenate(parts))
    assert_tight(find()[0], [((3, 35, -6), (19, 12, 7))])


def test_a_light_part_counts_and_a_speck_does_not():
    parts = [((-12, 0, -8), (8, 8, 8), 0.15), ((13, 4, 7), (9, 7, 7), 0.006)]
    simulate([*parts, ((0, -24, 15), (0.7, 0.7, 0.7), 0.3)], "--photons=50000")
    assert_tight(find()[0], parts)


def test_air_that_is_not_0_is_no_object():
    simulate([EGG])
    store("exchange/data", load("exchange/data") + 0.04)
    assert_tight(find()[0], [EGG])


def test_an_object_that_leaves_the_field_of_view_is_cut_to_it():
    simulate([((4, 0, 0), (9, 9, 900), 0.02)])
    ends = find()[0]
    assert ends[:, 2] == pytest.approx([-23.5, 23.5]) and ends[1, 0] - ends[0, 0] < 25
    simulate([((0, 0, 0), (50, 50, 900), 0.02)])
    assert find()[0][1] == pytest.approx([31.5, 31.5, 23.5], abs=0.51)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_an_empty_scan_gets_the_field_of_view(noise):
    simulate([EGG])
    store("exchange/data", np.random.default_rng(1).normal(0, noise, (90, 48, 64)).astype("f4") + 1e-6)
    ends, notices = find()
    assert ends[1] == pytest.approx([31.5, 31.5, 23.5], abs=0.51) and (not noise or "no object" in notices)


def test_the_box_follows_a_rotation_and_keeps_a_given_center():
    rod = ((3, -2, 1), (19, 5, 7), 0.03)
    simulate([rod], rotation=(20, -35, 50))
    ends = find("--volume-rotation=20,-35,50")[0]
    assert (ends[1] - ends[0]) / 2 - rod[1] == pytest.approx([2, 2, 2], abs=1)
    assert ends.mean(0) == pytest.approx(rod[0], abs=0.7)
    simulate([EGG])
    ends = find("--volume-center=0,0,0")[0]
    assert ends.sum(0) == pytest.approx(0) and ends[1] == pytest.approx([19, 15, 14], abs=1.1)


def test_the_printed_flags_give_the_same_job():
    simulate([EGG], "--photons=3000")
    flags = re.search(r"around the object: (.*)", find()[1])[1].split()
    job = ("fdk", "scan.h5", "-o", "volume.h5", "--resume")
    before = Path("volume.h5").stat().st_mtime_ns
    run(*job, *flags)
    assert "around the object" not in run(*job, "--size=auto")[1]
    assert Path("volume.h5").stat().st_mtime_ns == before
    assert flags[1] in run("plan", "scan.h5", "--size=auto")[1]


def test_shards_batches_and_solvers_find_the_same_box():
    simulate([EGG], "--photons=3000")
    find()
    expected = load("volume/data", "volume.h5")
    for shard, memory in (("0/2", "64MiB"), ("1/2", "1GiB")):
        run("fdk", "scan.h5", "-o", "shards.h5", "--size=auto", "--shard", shard, "--host-memory", memory)
    Path("jobs.toml").write_text('[[job]]\ninput = "scan.h5"\noutput = "batch.h5"\nsize = "auto"\n')
    run("batch", "jobs.toml")
    assert json.loads(run("batch", "jobs.toml", "--json")[0])["jobs"][0]["state"] == "skipped"
    for name in ("shards.h5", "batch.h5"):
        np.testing.assert_allclose(load("volume/data", name), expected, atol=5e-4)
    find("--iterations=1", command="iterate")
    assert load("volume/data", "volume.h5").shape == expected.shape


def test_too_little_memory_is_refused():
    simulate([EGG])
    assert "--host-memory" in refusal("fdk", "scan.h5", "-o", "v.h5", "--size=auto", "--host-memory=4MiB")
