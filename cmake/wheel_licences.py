"""Lists the other projects whose code is in the wheel, and copies their licences into it.

The list comes from the files themselves: the libraries that auditwheel bundled, the archives that were linked, and
the headers that the compiler read. A file of unknown origin stops the build.
"""

import importlib.metadata
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

# Every program uses the headers of these source packages, and the wheel holds none of their libraries.
SYSTEM_INTERFACES = {"glibc", "linux"}

INTRODUCTION = """\
# Other projects in this wheel

ctrecon's own licence is in LICENSE. The wheel also holds code of the projects below, under their own licences.

The shared libraries in ctrecon.libs are the builds of {system}; only their names and search paths are changed. Some
are under the LGPL. All of those are linked dynamically, so you may replace each with a build of your own under the
same file name. `apt-get source PROJECT=VERSION` on that system fetches the source of each project that is one of
its packages. https://snapshot.debian.org and https://launchpad.net keep the versions that have been superseded.
The licences that a copyright file cites from /usr/share/common-licenses are in third-party/common-licenses.

| Project | Version | In the wheel as | Licence |
|---|---|---|---|
"""


@dataclass
class Project:
    version: str
    licence: Path
    parts: set[str] = field(default_factory=set)


def output_of(*command: str | Path, check: bool = True) -> str:
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


def files_in_wheel(tree: Path, build: Path) -> dict[Path, str]:
    """Returns each file that went into the wheel, with the form that it has there."""
    headers = re.findall(r"^ +(/.+)$", output_of("ninja", "-C", build, "-t", "deps"), re.MULTILINE)
    files = {Path(header).resolve(): "code from headers" for header in set(headers)}
    for archive in set(re.findall(r" (/\S+\.a)\b", (build / "build.ninja").read_text())):
        files[Path(archive).resolve()] = "a static library"
    loaded = re.findall(r"=> (/.+) \(", output_of("ldd", build / "libctrecon_package.so"))
    by_name = {Path(library).resolve().name: Path(library).resolve() for library in loaded}
    for copy in (tree / "ctrecon.libs").iterdir():
        # auditwheel puts a hash into each name.
        files[by_name[re.sub(r"-[0-9a-f]{8}\.", ".", copy.name)]] = copy.name
    return files


def packages_of(files: list[Path]) -> dict[Path, str]:
    """Returns the Debian package of each file that has one. dpkg still knows some files of /usr/lib under /lib."""
    names = {name for file in files for name in (str(file), re.sub("^/usr/lib/", "/lib/", str(file)))}
    listing = output_of("dpkg-query", "--search", *names, check=False)
    return {
        Path(file).resolve(): package for package, file in re.findall(r"^([^\s,]+): (/.+)$", listing, re.MULTILINE)
    }


def debian_project(package: str) -> tuple[str, Project]:
    name, version = output_of("dpkg-query", "--show", "-f", "${source:Package} ${source:Version}", package).split()
    return name, Project(version, Path("/usr/share/doc", package.partition(":")[0], "copyright"))


def nanobind_projects() -> dict[str, Project]:
    nanobind = importlib.metadata.distribution("nanobind")
    licence = next(file for file in nanobind.files or [] if file.match("*.dist-info/licenses/LICENSE"))
    robin_map = next(file for file in nanobind.files or [] if file.name == "robin_map.h")
    return {
        "nanobind": Project(nanobind.version, Path(licence.locate()), {"code from headers", "_nb_backend_v1"}),
        # The licence of robin-map stands at the top of its header.
        "robin-map": Project("as in nanobind", Path(robin_map.locate()), {"_nb_backend_v1"}),
    }


@cache
def cuda_project(folder: Path) -> Project | None:
    """Returns the CUDA Toolkit that a folder belongs to, if NVIDIA's installer or NVIDIA's wheels made it."""
    if not (folder / "bin/nvcc").exists():
        return cuda_project(folder.parent) if folder != folder.parent else None
    licences = [*folder.glob("EULA.txt"), *sorted(folder.glob("*/nvidia_cuda_*.dist-info/licenses/License.txt"))]
    version = re.findall(r"V([\d.]+)", output_of(folder / "bin/nvcc", "--version"))[0]
    return Project(version, licences[0]) if licences else None


def projects_in_wheel(tree: Path, root: Path, build: Path) -> dict[str, Project]:
    known = [root, Path(sys.prefix).resolve(), Path(sysconfig.get_path("include")).resolve()]
    files = {file: part for file, part in files_in_wheel(tree, build).items() if not set(known) & set(file.parents)}
    packages = packages_of(list(files))
    sources = {package: debian_project(package) for package in set(packages.values())}
    projects = nanobind_projects()
    for file, part in sorted(files.items()):
        if file in packages:
            name, project = sources[packages[file]]
        elif toolkit := cuda_project(file.parent):
            name, project = "cuda-toolkit", toolkit
        else:
            sys.exit(
                f"The licence of {file} is unknown. Build the wheel with the libraries of the system's packages."
            )
        if name not in SYSTEM_INTERFACES and not name.startswith("python3"):
            projects.setdefault(name, project).parts.add(part)
    return projects


def write_licences(tree: Path, root: Path, build: Path) -> None:
    """Writes THIRD-PARTY.md and the folder third-party beside ctrecon's licence in the unpacked wheel `tree`."""
    (folder,) = tree.glob("*.dist-info/licenses")
    shutil.copytree("/usr/share/common-licenses", folder / "third-party/common-licenses")
    text = INTRODUCTION.format(system=platform.freedesktop_os_release()["PRETTY_NAME"])
    for name, project in sorted(projects_in_wheel(tree, root, build).items()):
        shutil.copyfile(project.licence, folder / f"third-party/{name}.txt")
        text += f"| {name} | {project.version} | {', '.join(sorted(project.parts))} | third-party/{name}.txt |\n"
    (folder / "THIRD-PARTY.md").write_text(text)
