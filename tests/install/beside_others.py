"""Imports the modules that the arguments name in that order, and then uses the HDF5 and OpenMP of each."""

import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np

modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
ctrecon, h5py, torch = modules["ctrecon"], modules["h5py"], modules["torch"]

scan = ctrecon.open_scan("ball.h5")
grid = ctrecon.Grid(16, 1)
with tempfile.TemporaryDirectory() as folder, h5py.File("ball.h5") as held_open:
    for turn in range(2):
        path = Path(folder, f"{turn}.h5")
        ctrecon.fdk_to_file(scan, grid, path)
        volume = ctrecon.fdk(scan, grid)
        assert abs(volume[8, 8, 8] - 0.02) < 4e-4
        with h5py.File(path) as file:
            np.testing.assert_allclose(file["volume/data"][()], volume, atol=1e-6)
        assert held_open["exchange/data"][()].shape == (60, 33, 33)
        # A sum of this size runs on all of PyTorch's OpenMP threads.
        assert torch.ones(1 << 22).sum().item() == 1 << 22
