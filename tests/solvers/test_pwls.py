"""Tests of `iterate --method pwls`."""

import json

import numpy as np
import pytest
from program import error_of, load, reconstruct, run, simulate, store

JOB = ("iterate", "scan.h5", "--method=pwls", "--size=41,37,25", "--voxel-size=1", "--no-sync")


def pwls(*flags):
    run(*JOB, "-o", "pwls.h5", "--overwrite", *flags)
    return load("volume/data", "pwls.h5")


def test_it_needs_no_flag_and_records_what_it_chose():
    simulate("--photons=500")
    volume = pwls()
    assert error_of(volume) < error_of(reconstruct("--filter=hann")) / 3 and volume.min() == 0
    settings = json.loads(load("settings", "pwls.h5"))
    assert settings["projector"] == "footprint" and settings["iterations"] == len(settings["residuals"]) < 20
    assert "is done already" in run(*JOB, "-o", "pwls.h5", "--resume")[1]
    np.testing.assert_array_equal(pwls(f"--smoothness={settings['smoothness']}"), volume)


@pytest.mark.parametrize("orbit", [["--feed=25", "--arc=720"], ["--roll=4"]])
def test_it_takes_other_orbits(orbit):
    simulate("--photons=20000", *orbit)
    assert error_of(pwls("--smoothness=0.1")) < 0.03


def test_dead_starved_and_missing_samples_get_no_weight():
    simulate("--photons=20000", "--no-noise")
    clean = pwls("--smoothness=0.05")
    counts, flats = load("exchange/data").astype("f"), load("exchange/data_white")
    flats[..., 12:20, 15:21] = 0
    counts[:, 12:20, 15:21] = 0
    counts[5:60:9, 13:19, 28:34] = 0
    counts[2:70:7, 10:24, 22:27] = np.nan
    store("exchange/data", counts)
    store("exchange/data_white", flats)
    assert np.abs(pwls("--smoothness=0.05") - clean).max() < 0.005
    assert np.abs(reconstruct() - clean).max() > 0.02


def test_stray_bright_samples_get_no_weight():
    simulate("--photons=5000")
    clean = pwls("--smoothness=0.1")
    counts = load("exchange/data")
    counts[np.random.default_rng(0).random(counts.shape) < 0.002] = 60000
    store("exchange/data", counts)
    assert np.abs(pwls("--smoothness=0.1") - clean).max() < 0.003


def test_the_smoothness_of_a_large_scan_comes_from_a_slab_and_suits_the_whole():
    simulate("--photons=300", "--detector=48,640", "--pixel-size=2,0.1", "--views=64")
    volume = pwls()
    chosen = json.loads(load("settings", "pwls.h5"))["smoothness"]
    assert chosen < 0.3 and error_of(volume) < 0.03
