"""Checks in the source text that no option bypasses the table in src/options."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TABLE = "".join((ROOT / f"src/options/{name}.cpp").read_text() for name in ("scan_rows", "method_rows", "table"))
# The row of the window binds a whole encoding, and its parser sets the fields.
WINDOW_PARSER = re.search(r"void parse_window.*?\n\}", (ROOT / "src/options/parsers.cpp").read_text(), re.DOTALL)[0]
WINDOW_FIELDS = set(re.findall(r"encoding\.(\w+)", WINDOW_PARSER)) if "WindowField{&voxels}" in TABLE else set()
# The caller gives paths as arguments, and sets keep_type by leaving out the type.
WITHOUT_A_ROW = {("Output", "path"), ("ScanOptions", "stacked_scans"), ("ConvertVolumeOptions", "keep_type")}
KEYWORDS = set(re.findall(r'\{\s*"(\w+)",\s*"--', TABLE))
HEADERS = re.sub(r"//.*", "", "".join(path.read_text() for path in (ROOT / "include/ctrecon").glob("*.hpp")))
# The viewer is part of the command, and so speaks of flags.
LIBRARY = [
    path
    for top in ("src", "cuda")
    for path in sorted((ROOT / top).rglob("*.[ch]pp"))
    if path.parent.name not in ("options", "python", "viewer")
]


def texts_in(path):
    """Returns the string literals of a file, with adjacent literals joined as the compiler joins them."""
    literal = r'"(?:[^"\\\n]|\\.)*"'
    runs = re.findall(rf"//.*|'(?:[^'\\\n]|\\.)'|({literal}(?:\s*{literal})*)", path.read_text())
    return ["".join(piece[1:-1] for piece in re.findall(literal, run)) for run in runs if run]


def fields_of(struct):
    """Yields the fields of a public struct that are options. A nested struct of options yields its own fields."""
    body = re.search(rf"struct {struct} \{{(.*?)\n\}};", HEADERS, re.DOTALL)[1]
    for kind, name in re.findall(r"^\s*(\S+) (\w+)(?:\{\}| = .*)?;", body, re.M):
        if kind in ("Framing", "Corrections", "VoxelEncoding") or kind.endswith("Options"):
            yield from fields_of(kind)
        elif (
            not kind.endswith(("Callback", "ProximalStep", "<ConstArrayView>"))
            and (struct, name) not in WITHOUT_A_ROW
        ):
            yield name


@pytest.mark.parametrize(
    "struct",
    [
        "ScanOptions",
        "GridOptions",
        "FdkOptions",
        "BackprojectOptions",
        "IterateOptions",
        "PlanOptions",
        "Output",
        "ConvertVolumeOptions",
    ],
)
def test_every_public_field_has_a_row(struct):
    fields = [name for name in fields_of(struct) if name not in WINDOW_FIELDS]
    assert fields and [name for name in fields if not re.search(rf"[&(][\w.]+\.{name}\b", TABLE)] == []


def test_no_message_of_the_library_spells_a_flag():
    # A message may quote a whole command line, which is the same for every caller.
    spelled = [
        text
        for path in LIBRARY
        for text in texts_in(path)
        if re.search(r"--[a-z]|\s-o\b", re.sub(r"['`]ctrecon [^'`]*['`]", "", text))
    ]
    assert spelled == []


def test_every_keyword_in_a_message_has_a_row():
    texts = [text for path in LIBRARY for text in texts_in(path)]
    mentioned = {word for text in texts for word in re.findall(r"`(\w+)(?:=[^`]*)?`", text)}
    named = {word for path in LIBRARY for word in re.findall(r'option_name\("(\w+)"\)', path.read_text())}
    assert "source_to_axis" in mentioned and (mentioned | named) - KEYWORDS == set()


def test_no_message_with_a_keyword_goes_through_plain_formatting():
    plain = r'(?:fmt::format|Error|Busy)\(\s*(?:"(?:[^"\\\n]|\\.)*"\s*)*"[^"\n]*`\w+[`=]'
    assert [path.name for path in LIBRARY if re.search(plain, path.read_text())] == []
