"""Checks the includes of every C++ and CUDA file against the diagram of layers in docs/architecture.md."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC = "include/ctrecon"
SOURCE_ENDINGS = {".cpp", ".hpp", ".cu", ".in"}


def read_layers(diagram):
    """Returns, for each folder of a diagram, the set of the other folders that it may include."""
    allowed, lower = {}, set()
    for row in reversed(diagram.strip().splitlines()):
        chains = [chain.split("->") for chain in re.sub(r"\s*->\s*", "->", row).split()]
        for chain in chains:
            for position, folder in enumerate(chain):
                allowed[folder] = lower | set(chain[position + 1 :])
        lower |= {folder for chain in chains for folder in chain}
    return allowed


LAYERS = read_layers(re.search(r"```layers\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)[1])


def sources(*tops, root=ROOT):
    return sorted(path for top in tops for path in (root / top).rglob("*") if path.suffix in SOURCE_ENDINGS)


def layer_of(path, root=ROOT):
    parts = path.relative_to(root).parts
    return parts[0] if parts[0] in ("cuda", "tests") else "/".join(parts[:2])


def includes_of(path):
    return re.findall(r'^\s*#\s*(?:include|define HWY_TARGET_INCLUDE)\s*["<]([^">]+)[">]', path.read_text(), re.M)


def project_includes_of(path, root=ROOT):
    """Yields the project's files that a file includes, looked up in the order of the compiler's search path."""
    folders = [
        path.parent,
        root / layer_of(path, root),
        *(root / top for top in ("include", "src", "cuda", "tests")),
    ]
    for name in includes_of(path):
        if found := next((folder / name for folder in folders if (folder / name).is_file()), None):
            yield found.resolve()


def includes_that_point_up(root, layers):
    return [
        f"{path.relative_to(root)} includes {header.relative_to(root)}"
        for path in sources("apps", "cuda", "include", "src", "tests", root=root)
        for header in project_includes_of(path, root)
        if layer_of(header, root) not in {layer_of(path, root), *layers[layer_of(path, root)]}
    ]


def test_the_diagram_has_exactly_the_folders_that_exist():
    assert set(LAYERS) == {layer_of(path) for path in sources("apps", "cuda", "include", "src", "tests")}


def test_no_include_points_up():
    assert includes_that_point_up(ROOT, LAYERS) == []


@pytest.mark.parametrize(
    "folder, line, is_allowed",
    [
        ("top", '#include "low/low.hpp"', True),
        ("left", '#include "right/right.hpp"', True),
        ("right", '#include "left/left.hpp"', False),
        ("beside", '#include "right/right.hpp"', False),
        ("low", '#include "top/top.hpp"', False),
        ("low", "#  include <top/top.hpp>", False),
        ("low", '#include "../top/top.hpp"', False),
    ],
)
def test_the_check_itself_finds_an_include_that_points_up(tmp_path, folder, line, is_allowed):
    for name in ("top", "left", "right", "beside", "low"):
        (tmp_path / "src" / name).mkdir(parents=True)
        (tmp_path / "src" / name / f"{name}.hpp").write_text(line if name == folder else "")
    layers = read_layers("src/top\nsrc/left -> src/right   src/beside\nsrc/low")
    assert (includes_that_point_up(tmp_path.resolve(), layers) == []) == is_allowed


@pytest.mark.parametrize("client, helpers", [("src/python", set()), ("src/viewer", {"src/base"})])
def test_a_client_uses_only_the_public_api_and_the_table_of_options(client, helpers):
    used, unread = set(), sources(client)
    while unread:
        headers = set(project_includes_of(unread.pop())) - used
        used |= headers
        unread += headers
    assert {layer_of(header) for header in used} == {client, "src/options", PUBLIC} | helpers


def test_only_the_cuda_folder_includes_cuda_and_the_public_api_includes_no_hdf5():
    def files_that_include(pattern, *tops):
        return [path for path in sources(*tops) if any(re.match(pattern, name) for name in includes_of(path))]

    assert files_that_include(r"cuda[_.]|cufft", "cuda")
    assert files_that_include(r"cuda[_.]|cufft", "include", "src", "apps/ctrecon") == []
    assert files_that_include(r"hdf5|H5", "include") == []


def test_no_folder_holds_over_15_percent_of_the_code_under_src():
    lines = Counter()
    for path in (ROOT / "src").rglob("*"):
        if path.suffix in SOURCE_ENDINGS | {".py", ".pyi"}:
            lines[layer_of(path)] += len(path.read_text().splitlines())
    assert {folder: count for folder, count in lines.items() if count > 0.15 * lines.total()} == {}


def test_each_folder_of_compiled_code_under_src_has_a_folder_of_tests():
    names = {layer_of(path).removeprefix("src/") for path in (ROOT / "src").rglob("*.cpp")}
    assert {name for name in names if not any(ROOT.glob(f"tests/{name}/*test*"))} == set()
