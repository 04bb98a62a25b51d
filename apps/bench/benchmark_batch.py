"""Times 50 jobs of workload S as one batch and as 50 commands, in the working directory, which needs 10 GB.

It uses the helpers of the command-line tests to run the program and to inject faults:

CTRECON=build/ctrecon CTRECON_TEST_DEVICES=0 PYTHONPATH=tests/support python3 apps/bench/benchmark_batch.py
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from faults import Faults
from program import DEVICE, load, run

JOBS = range(50)
SCAN = ("--detector=256", "--views=360", "--sod=512", "--sdd=1024", "--pixel-size=2", "--photons=20000")
GRID = ("--size=256", "--voxel-size=1", "--mask=none")


def timed(folder: str, work: Callable[[], Any]) -> tuple[float, Any]:
    """Empties the output folder, and returns the seconds that `work` takes and its result."""
    shutil.rmtree(folder, ignore_errors=True)
    os.mkdir(folder)
    os.sync()
    began = time.monotonic()
    result = work()
    return time.monotonic() - began, result


def one_by_one(*flags: str) -> None:
    for job in JOBS:
        run("fdk", f"scans/{job}.h5", "-o", f"single/{job}.h5", *GRID, *flags)


def as_a_batch(*flags: str, **options: Any) -> Any:
    return json.loads(run("batch", "jobs.toml", "--json", *flags, **options)[0])["jobs"]


def assert_all_are_right() -> None:
    for job in JOBS:
        np.testing.assert_array_equal(
            load("volume/data", f"batch/{job}.h5"), load("volume/data", f"single/{job}.h5")
        )


def main() -> None:
    os.mkdir("scans")
    for job in JOBS:
        run("simulate", "-o", f"scans/{job}.h5", "--no-sync", f"--seed={job}", *SCAN)
    keys = 'glob = "scans/*.h5"\noutput = "batch/{stem}.h5"\nsize = 256\nvoxel-size = 1\nmask = "none"\n'
    Path("jobs.toml").write_text("[[job]]\n" + keys)

    for flags in ((), ("--no-sync",)):
        single = timed("single", partial(one_by_one, *flags))[0]
        print(f"50 commands {' '.join(flags)}: {single:.2f} s", flush=True)
        for more in ((), ("--jobs-per-device=1",), ("--jobs-per-device=4",)):
            seconds = timed("batch", partial(as_a_batch, *flags, *more))[0]
            print(f"  batch {' '.join(more)}: {seconds:.2f} s, {seconds / single:.2f} of that", flush=True)
    assert_all_are_right()

    faults = Faults(tempfile.mkdtemp(dir=os.getcwd()))
    faults.add("kill", "17.h5.partial", after_bytes=2**23)
    faults.add("illegal-address" if DEVICE == "0" else "crash", "31.h5.partial")
    seconds, jobs = timed("batch", lambda: as_a_batch(variables=faults.variables))
    assert faults.left() == 0 and sum(job["attempts"] for job in jobs) == len(JOBS) + 2
    assert_all_are_right()
    print(f"with two faults: {seconds:.2f} s, and all 50 are right")
    for job in jobs:
        print(*(line for line in Path(job["log"]).read_text().splitlines(True) if "tried again" in line), end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as folder:
        home = os.getcwd()
        os.chdir(folder)
        try:
            main()
        finally:
            os.chdir(home)
