"""Gives a simulated scan the faults of a laboratory scanner, so that the corrections have something to remove.

The scan must hold exact line integrals, as `ctrecon simulate` writes without --photons. It is changed in place to
noisy counts with a flat. The script needs NumPy and h5py.
"""

import argparse
from pathlib import Path
from typing import TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[np.float64]
OPEN_BEAM = 50000
PHOTONS_PER_COUNT = 8
# For each of three energies, its share of the open beam and its attenuation relative to the phantom's.
SPECTRUM = [(0.3, 1.8), (0.4, 0.9), (0.3, 0.45)]


def polychromatic(transmission: Values) -> Values:
    """Hardens the beam: the energies that are attenuated most die out first."""
    return np.asarray(sum(share * transmission**mu for share, mu in SPECTRUM))


def scattered(transmission: Values, amount: float, sigma: float) -> Values:
    """Adds scatter by the model that --scatter inverts. `sigma` is the Gaussian's standard deviation in pixels."""

    def gaussian(pixels: int) -> Values:
        distances = np.subtract.outer(np.arange(pixels), np.arange(pixels))
        return np.asarray(np.exp(-0.5 * (distances / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)))

    _, rows, columns = transmission.shape
    sources = -transmission * np.log(transmission)
    return np.asarray(transmission + amount * (gaussian(rows) @ sources @ gaussian(columns)))


def uneven_columns(transmission: Values, random: np.random.Generator) -> Values:
    """Gives 15% of the detector's columns a gain error of about 4% that the flat does not have."""
    columns = transmission.shape[2]
    return transmission * (1 + 0.04 * random.standard_normal(columns) * (random.random(columns) < 0.15))


def read_transmission(scan: h5py.File) -> Values:
    return np.asarray(np.exp(-scan["exchange/data"][()]))


def write_counts(scan: h5py.File, transmission: Values, random: np.random.Generator) -> None:
    """Replaces the frames by counts with Poisson noise, and adds a flat."""
    scan["exchange/data"][...] = random.poisson(PHOTONS_PER_COUNT * OPEN_BEAM * transmission) / PHOTONS_PER_COUNT
    scan["exchange/data_white"] = np.full(transmission.shape[1:], OPEN_BEAM)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--beam-hardening", action="store_true", help="use a spectrum of three energies")
    parser.add_argument("--scatter", type=float, nargs=2, metavar=("AMOUNT", "SIGMA"), help="SIGMA is in mm")
    parser.add_argument("--rings", action="store_true", help="give some columns a wrong gain")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    with h5py.File(options.scan, "r+") as scan:
        if "exchange/data_white" in scan:
            parser.error(f"{options.scan} holds counts already; simulate it again, without --photons")
        transmission = read_transmission(scan)
        if options.beam_hardening:
            transmission = polychromatic(transmission)
        if options.scatter:
            amount, sigma = options.scatter
            transmission = scattered(transmission, amount, sigma / scan["geometry/pixel_width"][()])
        if options.rings:
            transmission = uneven_columns(transmission, random)
        write_counts(scan, transmission, random)


if __name__ == "__main__":
    main()
