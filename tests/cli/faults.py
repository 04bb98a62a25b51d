"""Makes things go wrong in the program, through the library that faults.cpp builds."""

import itertools
import os
import time
from pathlib import Path

from program import PROGRAM


def wait_until(is_so, seconds=25):
    deadline = time.monotonic() + seconds
    while not is_so():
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
        """It strikes at a write or a sync of a file with that word in its name, or in a batch in its device's."""
        for _ in range(times):
            (self.folder / f"{call} {action} {word} {after_bytes} {next(self.serials)}").touch()

    def left(self):
        return len(list(self.folder.glob("* *")))

    def release(self):
        """Ends every "hold"."""
        (self.folder / "go").touch()

    def trace(self, most_bytes=None):
        """(call, file, offset, bytes) of the writes and syncs so far."""
        path = self.folder / "trace"
        lines = path.read_text()[:most_bytes].split("\n")[:-1] if path.exists() else []
        return [(call, name, int(offset), int(size)) for call, name, offset, size in map(str.split, lines)]

    def forget(self):
        (self.folder / "trace").unlink(missing_ok=True)
