"""Makes the self-contained wheel in dist/. Run it through ./dev wheel; further arguments go to `pip wheel`."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from wheel_licences import write_licences

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-wheel"
# The wheel holds nanobind's backend for these Pythons. For later ones, pyproject.toml has pip install it.
PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]


def run_module(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def only_entry(folder: Path) -> Path:
    (entry,) = folder.iterdir()
    return entry


def build(folder: Path, arguments: list[str]) -> Path:
    """Builds a wheel for the stable ABI of CPython, which still needs this machine's libraries."""
    settings = [f"build-dir={BUILD}", "wheel.py-api=cp311", "cmake.define.CTRECON_BUNDLE=ON"]
    flags = [f"--config-settings={setting}" for setting in settings]
    run_module(
        "pip", "wheel", "-v", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, *flags, *arguments, ROOT
    )
    return only_entry(folder)


def add_backends(package: Path, downloads: Path) -> None:
    """Copies nanobind's backend into the package. It alone is compiled for each version of Python."""
    for python in PYTHONS:
        flags = ["--no-deps", "--only-binary=:all:", f"--python-version={python}", f"--dest={downloads / python}"]
        run_module("pip", "download", "-q", *flags, "nanobind-backend~=1.0")
        with zipfile.ZipFile(only_entry(downloads / python)) as wheel:
            (name,) = [name for name in wheel.namelist() if Path(name).match("_nb_backend_v1.*.so")]
            (package / Path(name).name).write_bytes(wheel.read(name))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run_module(
            "auditwheel", "repair", "--wheel-dir", scratch / "repaired", build(scratch / "built", sys.argv[1:])
        )
        run_module("wheel", "unpack", "--dest", scratch / "unpacked", only_entry(scratch / "repaired"))
        tree = only_entry(scratch / "unpacked")
        add_backends(tree / "ctrecon", scratch / "backends")
        write_licences(tree, ROOT, BUILD)
        (ROOT / "dist").mkdir(exist_ok=True)
        for earlier in (ROOT / "dist").glob("ctrecon-*-abi3-*.whl"):
            earlier.unlink()
        run_module("wheel", "pack", "--dest-dir", ROOT / "dist", tree)


if __name__ == "__main__":
    main()
