"""Tests the values and the counts of samples at or below the dark."""

import numpy as np
import pytest
from program import DEVICE, load, reconstruct, run, simulate, store

FRAMES, FLATS, DARKS = "exchange/data", "exchange/data_white", "exchange/data_dark"
PATHS = ([], ["--beam-hardening=1"], [f"--devices={DEVICE}:texture=16,{DEVICE}:memory=200KiB"])


def line_integrals(*flags):
    run("convert", "scan.h5", "-o", "c.h5", "--overwrite", "--no-sync", "--beam-hardening=1", *flags)
    return load(FRAMES, "c.h5")


def messages(*flags):
    return run("fdk", "scan.h5", "-o", "v.h5", "--overwrite", "--no-sync", *flags)[1]


def write_counts(counts, photons, dark=0):
    store(FRAMES, counts)
    store(FLATS, np.full((32, 48), dark + photons, "f4"))
    store(DARKS, np.full((32, 48), dark, "f4"))


@pytest.mark.parametrize("dark", [0, 100])
def test_dropouts_among_bright_neighbours_are_repaired(dark):
    simulate()
    clean = reconstruct("--precision=exact")
    counts = np.round(dark + 20000 * np.exp(-load(FRAMES))).astype("u2")
    counts[::2, 16, 20], counts[3, 10:13, 30:33], counts[7, 0, 0], counts[9, :, 5] = dark, 0, 0, dark
    write_counts(counts, 20000, dark)
    for flags in PATHS:
        assert np.abs(reconstruct("--precision=exact", *flags) - clean).max() < 0.02 * clean.max()
        errors = messages(*flags)
        assert f"repaired from them: {36 + 9 + 1 + 32}\n" in errors and "starved" not in errors


@pytest.mark.parametrize("dark", [0, 20, 19.8])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_starved_samples_get_half_a_count(dark, dtype):
    simulate()
    counts = np.random.default_rng(0).poisson(300 * np.exp(-10 * load(FRAMES)))
    write_counts((counts + round(dark)).astype(dtype), 300, dark)
    deep = load(FRAMES, "scan.h5") == round(dark)
    values = line_integrals()
    floored = np.isclose(values, np.log(600), atol=1e-4)
    assert values.max() < np.log(600) + 1e-4 and floored.sum() > 0.99 * deep.sum()

    on_host = reconstruct("--precision=exact", "--beam-hardening=1")
    for flags in PATHS:
        np.testing.assert_allclose(reconstruct("--precision=exact", *flags), on_host, atol=2e-5)
        errors = messages(*flags)
        assert f"half a count: {floored.sum()}\n" in errors and "warning: " in errors


def test_a_bin_gets_half_a_count_and_not_each_of_its_pixels():
    simulate()
    write_counts(np.random.default_rng(0).poisson(300 * np.exp(-12 * load(FRAMES))).astype("u2"), 300)
    assert line_integrals("--bin=2").max() == pytest.approx(np.log(4 * 600), abs=1e-4)


def test_a_starved_transmission_is_judged_by_its_neighbours():
    simulate()
    store(FRAMES, (np.random.default_rng(0).poisson(300 * np.exp(-8 * load(FRAMES))) / 300).astype("f4"))
    assert (load(FRAMES) == 0).sum() > 100
    assert line_integrals("--values=transmission").max() < np.log(600) + 1e-4


def test_a_dead_pixel_in_a_starved_shadow_is_not_taken_for_air():
    simulate()
    counts = np.where(load(FRAMES) > 0.3, 0, 300).astype("u2")
    write_counts(counts, 300)
    flat = load(FLATS)
    flat[16, 24] = 0
    store(FLATS, flat)
    np.testing.assert_allclose(line_integrals()[:, 16, 24], np.log(600), atol=1e-4)


def test_a_lasting_block_of_zeros_is_warned_of():
    simulate()
    counts = np.round(100 + 20000 * np.exp(-load(FRAMES))).astype("u2")
    counts[30:, 12:18, 20:26] = 0
    write_counts(counts, 20000, 100)
    for flags in PATHS:
        errors = messages(*flags)
        assert f"in blocks of zeros, and were repaired from their neighbours: {42 * 36}\n" in errors
        assert "warning: blocks of zeros" in errors and "starved" not in errors


def test_nan_without_good_neighbours_is_warned_of():
    simulate()
    frames = load(FRAMES)
    frames[5, 10:20, 10:40] = np.nan
    store(FRAMES, frames)
    for flags in PATHS:
        errors = messages(*flags)
        assert f"no good neighbour: {6 * 14}\n" in errors and "warning: blocks of NaN" in errors
