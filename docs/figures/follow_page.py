"""Runs the commands and the Python examples of a page of the manual, as its reader would."""

import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A match is a fenced block with its language, or else an indented line, which is a line of shell commands.
CODE = re.compile(r"^```(\w*)\n(.*?)^```$|^    ([^\n]*)", re.MULTILINE | re.DOTALL)


def follow(page: Path, folder: Path, program: str, environment: Mapping[str, str] | None = None) -> str:
    """Runs the page in an empty folder, which gets links to data/ and docs/. Returns all that was printed."""
    for name in ("data", "docs"):
        (folder / name).symlink_to(ROOT / name)
    script = [
        f'ctrecon() {{ {shlex.quote(program)} "$@"; }}',
        f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}',
    ]
    for language, block, shell_line in CODE.findall(page.read_text()):
        script.append(f"python3 -c {shlex.quote(block)}" if language == "python" else shell_line)
    result = subprocess.run(
        ["bash", "-e", "-c", "\n".join(script)],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode != 0:
        raise RuntimeError(f"A command of {page.name} failed:\n{result.stdout}")
    return result.stdout
