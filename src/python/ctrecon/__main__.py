"""The `ctrecon` command. It replaces this process with the program that the package contains."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores these signals, and the program would inherit that setting.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(Path(_core.__file__).parent / "bin" / "ctrecon")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
