"""Times `ctrecon view` at its loopback interface, from each request to the decoded picture.

Run it with tests/support on PYTHONPATH. CTRECON names the program, and CTRECON_TEST_DEVICES the devices.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from program import run
from viewer import Viewer, viewing

WORKLOADS = {
    "S": "--detector=256 --views=360",
    "R": "--detector=1024 --views=1441 --start-angle=5.85 --center-column=518.8 --center-row=506.9 --roll=0.3",
}


def report(name: str, action: Callable[[int], object], turns: int) -> None:
    times = []
    for turn in range(turns):
        started = time.perf_counter()
        action(turn)
        times.append(1000 * (time.perf_counter() - started))
    print(f"{name:58} {statistics.median(times):8.1f} ms, from {min(times):.1f} to {max(times):.1f}", flush=True)


def resident_mib(viewer: Viewer) -> int:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{viewer.process.pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def time_changes(viewer: Viewer, side: int) -> None:
    center = float(viewer.state()["in_force"]["--center-column"])

    def time_change(name: str, flag: str, text: Callable[[int], str]) -> None:
        def change_and_look(turn: int) -> None:
            viewer.change({flag: text(turn)})
            viewer.plane(axis="y", index=side // 2)

        report(f"{name}, and a plane", change_and_look, 9)
        viewer.change({flag: None})

    def time_center(name: str) -> None:
        time_change(name, "--center-column", lambda turn: f"{center + (turn + 1) / 4}")

    time_center("another center column")
    time_change("another cutoff", "--cutoff", lambda turn: f"{0.9 - turn / 50}")
    time_change("another polynomial", "--beam-hardening", lambda turn: f"1,{(turn + 1) / 50}")
    time_change("another depth of outliers", "--outliers", lambda turn: f"{0.2 + turn / 50}")
    time_change("another width of rings", "--rings", lambda turn: f"{1 + turn % 2}")
    time_change("another amount of scatter", "--scatter", lambda turn: f"{(turn + 1) / 100},24")
    viewer.change({"--paganin": "800", "--energy": "20"})
    time_change("another ratio for Paganin's filter", "--paganin", lambda turn: f"{810 + 10 * turn}")
    for rings in ("2", "auto"):
        viewer.change({"--rings": rings, "--energy": None})
        time_center(f"another center column under --rings {rings}")
    viewer.change({"--rings": None})


def watch_memory(viewer: Viewer, side: int, requests: int) -> None:
    """Every 50th request changes the settings, and every 10th asks for a frame."""
    for turn in range(requests + 1):
        if turn % 50 == 0:
            viewer.change({"--center-column": f"{side / 2 + turn % 7}", "--beam-hardening": f"1,{turn % 3 / 10}"})
        elif turn % 10 == 0:
            viewer.picture("frame", kind=("raw", "corrected")[turn // 10 % 2], view=turn % 300)
        else:
            viewer.plane(axis="zyx"[turn % 3], index=turn * 37 % side)
        if turn % (requests // 5) == 0:
            print(f"after {turn} requests: {resident_mib(viewer)} MiB resident", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--requests", type=int, default=2000, help="for the test of the memory; 0 leaves it out")
    options = parser.parse_args()
    side = 1024 if options.workload == "R" else 256
    with tempfile.TemporaryDirectory() as folder:
        scan, volume = Path(folder, "scan.h5"), Path(folder, "volume.h5")
        run("simulate", "-o", scan, "--photons=20000", *WORKLOADS[options.workload].split())
        flags = (scan, f"--size={side}", "--voxel-size=1")
        report("the whole fdk command", lambda _: run("fdk", *flags, "-o", volume, "--overwrite", "--no-sync"), 3)
        volume.unlink()
        started = time.perf_counter()
        with viewing(*flags) as viewer:
            viewer.state()
            viewer.plane(axis="z", index=side // 2)
            print(f"the first picture came {time.perf_counter() - started:.2f} s after the start")

            def time_plane(axis: str) -> None:
                report(
                    f"another {axis} plane", lambda turn: viewer.plane(axis=axis, index=(turn + 1) * side // 16), 15
                )

            for axis in "zyx":
                time_plane(axis)
            report("a raw frame", lambda turn: viewer.picture("frame", view=turn), 15)
            report("a corrected sinogram", lambda turn: viewer.picture("sinogram", kind="corrected", row=turn), 15)
            report("the expected time", lambda _: viewer.get("api/estimate"), 3)
            time_changes(viewer, side)
            if options.requests > 0:
                watch_memory(viewer, side, options.requests)


if __name__ == "__main__":
    main()
