"""Injects faults into the program, through the preloaded library that faults.cpp builds."""

import itertools
import os
import time
from pathlib import Path

from program import PROGRAM


def wait_until(condition, seconds=25):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Faults:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.serials = itertools.count()
        library = os.path.join(os.path.dirname(PROGRAM), "libctrecon_faults.so")
        assert os.path.exists(library), "build the target ctrecon_faults"
        self.variables = {"LD_PRELOAD": library, "FAULTS": str(folder)}

    def add(self, action, word=".partial", after_bytes=0, times=1, call="write"):
        """Schedules a fault for a write or a sync of a file whose name contains `word`.

        In a batch, a write also matches if the job's device list contains `word`."""
        for _ in range(times):
            (self.folder / f"{call} {action} {word} {after_bytes} {next(self.serials)}").touch()

    def left(self):
        return len(list(self.folder.glob("* *")))

    def release(self):
        """Releases every call that a "hold" fault has paused."""
        (self.folder / "go").touch()

    def trace(self, most_bytes=None):
        """Returns (call, file, offset, bytes) for each write and sync so far."""
        path = self.folder / "trace"
        lines = path.read_text()[:most_bytes].split("\n")[:-1] if path.exists() else []
        return [(call, name, int(offset), int(size)) for call, name, offset, size in map(str.split, lines)]

    def forget(self):
        (self.folder / "trace").unlink(missing_ok=True)
