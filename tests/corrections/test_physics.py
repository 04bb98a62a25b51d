"""Compares the corrections for scatter and for phase contrast with their definitions."""

import h5py
import numpy as np
import pytest
from program import DEVICE, load, reconstruct, refusal, run, simulate, store

FRAMES = "exchange/data"
SPLIT = f"--devices={DEVICE}:texture=16,{DEVICE}:memory=400KiB"


def corrected(*flags):
    run("convert", "scan.h5", "-o", "corrected.h5", "--overwrite", "--no-sync", *flags)
    return load(FRAMES, "corrected.h5")


def blurred(images, sigma_in_rows, sigma_in_columns):
    """Convolves with a Gaussian of unit sum, and takes zeros to lie beyond the images."""

    def matrix(size, sigma):
        distances = np.subtract.outer(np.arange(size), np.arange(size))
        return np.exp(-((distances / sigma) ** 2) / 2) / np.exp(-((np.arange(-4000, 4001) / sigma) ** 2) / 2).sum()

    return matrix(images.shape[1], sigma_in_rows) @ images @ matrix(images.shape[2], sigma_in_columns)


@pytest.mark.parametrize(
    ("detector", "amount", "sigma"),
    [("150,101", 0.3, 14), ("150,101", 0.1, 1), ("120,101", 0.7, 12), ("91,3", 2, 60)],
)
def test_scatter_is_removed_on_oblong_pixels_from_an_object_that_overfills_the_rows(detector, amount, sigma):
    simulate(f"--detector={detector}", "--pixel-size=0.7,0.4", "--views=9", "--sdd=300")
    primary = 4 * load(FRAMES).astype(float)
    measured = -np.log(np.exp(-primary) + amount * blurred(primary * np.exp(-primary), sigma / 0.4, sigma / 0.7))
    store(FRAMES, measured.astype("f4"))
    assert (
        np.abs(corrected(f"--scatter={amount},{sigma}") - primary).max() < 0.01 * np.abs(measured - primary).max()
    )


def test_scatter_that_would_swamp_the_primary_beam_gets_a_warning(counts):
    for amount, warns in [(0.2, False), (5, True)]:
        errors = run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", f"--scatter={amount},10")[1]
        assert ("warning: with --scatter" in errors) == warns
        assert np.isfinite(load("volume/data", "volume.h5")).all()


def test_a_polynomial_that_falls_within_the_scan_gets_a_warning(counts):
    for factors, warns in [("1,-0.2", False), ("1,-5", True)]:
        errors = run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", f"--beam-hardening={factors}")[1]
        assert ("warning: the polynomial" in errors) == warns


@pytest.mark.parametrize("density", [3, 1e-3])
@pytest.mark.parametrize(("beam", "ratio"), [("cone", 3e4), ("cone", 1e6), ("parallel", 4e5)])
def test_paganin_divides_the_spectrum_of_the_transmission(beam, ratio, density):
    lengths = (
        ["--sdd=450", "--pixel-size=2.4,1.5"] if beam == "cone" else ["--beam=parallel", "--pixel-size=0.8,0.5"]
    )
    simulate("--views=5", "--detector=50,37", *lengths)
    store(FRAMES, p := density * load(FRAMES))
    # In both beams a pixel is 0.8 x 0.5 mm at the axis, and the effective distance is 100 mm.
    absorbed = np.pad(-np.expm1(-p.astype(float)), ((0, 0), (120, 120), (120, 120)), "edge")
    f2 = np.add.outer(np.fft.fftfreq(absorbed.shape[1], 0.5) ** 2, np.fft.fftfreq(absorbed.shape[2], 0.8) ** 2)
    filtered = np.fft.ifft2(np.fft.fft2(absorbed) / (1 + np.pi * 1.23984e-6 / 4 * 100 * ratio * f2)).real
    expected = -np.log1p(-filtered[:, 120:-120, 120:-120])
    actual = corrected(f"--paganin={ratio}", "--energy=4", *["--propagation=100"] * (beam == "parallel"))
    assert np.abs(expected - p).max() > 0.02 * p.max()
    assert np.abs(actual - expected).max() < 0.002 * p.max()


@pytest.mark.parametrize("command", ["fdk", "iterate", "backproject"])
@pytest.mark.parametrize("storage", [{}, {"chunks": (5, 32, 48), "compression": "gzip"}])
def test_every_command_applies_all_stages_as_convert_does_under_a_split(counts, command, storage):
    store(FRAMES, load(FRAMES), **storage)
    flags = "--flip-rows --bin=1,2 --drift --outliers=0.1 --scatter=0.2,9 --rings=2 --paganin=1e6 --energy=2"
    flags += " --beam-hardening=1,0.2"
    corrected(*flags.split())
    volumes = []
    for scan, own in [("corrected.h5", []), ("scan.h5", [*flags.split(), SPLIT])]:
        own += ["--iterations=2"] * (command == "iterate")
        run(command, scan, "-o", "x.h5", "--overwrite", "--no-sync", "--precision=exact", "--size=30,30,20", *own)
        with h5py.File("x.h5") as file:
            volumes.append(file["volume/data"][()])
    np.testing.assert_allclose(volumes[1], volumes[0], atol=1e-4 * volumes[0].max())


def test_slices_get_the_rings_of_all_rows_that_the_filter_reaches(counts):
    flags = ("--precision=exact", "--rings=2", "--paganin=1e6", "--energy=2")
    store(FRAMES, load(FRAMES) * np.where(np.arange(48) == 19, 0.9, 1).astype("f4"))
    np.testing.assert_allclose(reconstruct(*flags, "--slices=12:13"), reconstruct(*flags)[12:13], atol=3e-6)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--paganin 500", "add --energy KEV"),
        ("--paganin -1 --energy 20", "--paganin is -1"),
        ("--paganin 500 --energy 20000", "in keV"),
        ("--paganin 500 --energy 20 --beam parallel", "add --propagation MM"),
        ("--paganin 500 --energy 20 --propagation 50", "leave it out"),
        ("--paganin 500 --energy 20 --sdd 150", "behind the axis"),
        ("--paganin 1e6 --energy 1e-4", "would blur"),
        ("--scatter 0.1", "2 numbers"),
        ("--rings Auto", "or auto or off"),
        ("--scatter -0.1,20", "two numbers"),
        ("--scatter 0.1,0.001", "in mm"),
        ("--metal 0", "--metal auto"),
    ],
)
def test_refusals(counts, flags, words):
    assert words in refusal("fdk", "scan.h5", "-o", "volume.h5", *flags.replace(" -0", "=-0").split())
