"""Tells the library where NVIDIA's wheels keep cuFFT. The library loads cuFFT when it first uses a GPU."""

import os
import sys
from pathlib import Path


def add_wheels_to_search_path() -> None:
    """Appends each folder of a wheel that holds cuFFT to CTRECON_CUFFT_PATH, which the command inherits too.

    The wheel for CUDA 13 installs into nvidia/cu13/lib, and the one for CUDA 12 into nvidia/cufft/lib.
    """
    given = os.environ.get("CTRECON_CUFFT_PATH", "").split(":")
    found = [
        str(file.parent)
        for entry in sys.path
        if os.path.isabs(entry)
        for file in Path(entry).glob("nvidia/*/lib/libcufft.so.*")
    ]
    if found:
        os.environ["CTRECON_CUFFT_PATH"] = ":".join(dict.fromkeys(filter(None, given + found)))
