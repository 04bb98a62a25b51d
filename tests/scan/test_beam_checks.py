"""Tests the warnings about saturation, an open beam that is not air, and an object that overfills the detector."""

import numpy as np
import pytest
from program import load, refusal, run, simulate, store

FRAMES, FLATS = "exchange/data", "exchange/data_white"


def messages(*flags):
    return run("fdk", "scan.h5", "-o", "v.h5", "--overwrite", "--no-sync", "--slices=7:9", *flags)[1]


def write_counts(photons, *flags, top=65535, step=1):
    simulate(*flags)
    counts = np.random.default_rng(0).poisson(photons * np.exp(-load(FRAMES))) // step * step
    store(FRAMES, np.minimum(counts, top).astype("u2"))


@pytest.mark.parametrize(
    ("photons", "top", "step"), [(70000, 65535, 1), (4500, 4095, 1), (70000, 65520, 16), (70000, 60000, 1)]
)
def test_saturation_is_counted_and_warned_of(photons, top, step):
    write_counts(photons, top=top, step=step)
    count = (load(FRAMES) == top).sum()
    for flags in ([], ["--beam-hardening=1"]):
        errors = run("fdk", "scan.h5", "-o", "v.h5", "--overwrite", f"--open-beam={photons}", *flags)[1]
        assert f"saturated: {count}\n" in errors and f"saturated at {top} counts" in errors


def test_overexposure_is_warned_of_even_if_white_is_given_as_the_open_beam():
    write_counts(6000, top=4095)
    assert "saturated at 4095" in messages("--open-beam=4095")


def test_air_that_was_scaled_to_white_is_only_counted():
    write_counts(255, top=255)
    store(FRAMES, load(FRAMES).astype("u1"))
    errors = messages("--open-beam=255")
    assert "saturated: " in errors and "warning: about" not in errors


@pytest.mark.parametrize("flags", ["--open-beam=7000", "--open-beam-region=22:26,14:18"])
def test_an_open_beam_that_is_darker_than_air(flags):
    write_counts(10000)
    assert "brighter than what was taken for the open beam" in messages(flags)
    for right in ("--open-beam=10000", "--open-beam=auto", "--open-beam-region=0:2"):
        assert "warning:" not in messages(right)


@pytest.mark.parametrize(("has_flats", "words"), [(True, "flats are far brighter"), (False, "darkens")])
def test_an_object_that_covers_the_whole_detector(has_flats, words):
    simulate()
    chords = 3 * np.sqrt(1 - np.linspace(-0.7, 0.7, 48) ** 2)
    store(FRAMES, np.random.default_rng(0).poisson(50000 * np.exp(-chords), (72, 32, 48)).astype("u2"))
    if has_flats:
        store(FLATS, np.full((32, 48), 50000, "u2"))
    assert words in messages("--open-beam=auto")


def test_overfill_is_warned_of_but_not_the_narrow_side_of_a_half_fan():
    simulate()
    assert "warning:" not in messages()
    assert "overfills" in messages("--crop=12:36")
    assert "warning:" not in messages("--crop=16:")
    frames = load(FRAMES)
    frames[:, :6] = 1
    store(FRAMES, frames)
    assert "warning:" not in messages(), "a turntable is not the object"


@pytest.mark.parametrize("crop", ["18:30,12:20", "20:28,4:28", "14:34,10:22"])
@pytest.mark.parametrize("scale", [1, 1.6, 4])
def test_line_integrals_of_an_interior_scan_are_not_taken_for_transmission(crop, scale):
    simulate()
    columns, rows = (slice(*map(int, part.split(":"))) for part in crop.split(","))
    store(FRAMES, scale * load(FRAMES)[:, rows, columns])
    store("geometry/center_column", None)
    store("geometry/center_row", None)
    errors = run("fdk", "scan.h5", "-o", "v.h5", "--no-sync")[1]
    assert "transmission" not in errors and "overfills" in errors


def test_transmission_is_still_told_from_line_integrals():
    simulate()
    transmission = np.exp(-load(FRAMES))
    store(FRAMES, transmission + np.random.default_rng(0).normal(0, 0.01, transmission.shape).astype("f4"))
    assert "looks like transmission" in refusal("fdk", "scan.h5", "-o", "o.h5")
    store(FRAMES, 0.5 * transmission)
    assert "looks like transmission" in messages()
