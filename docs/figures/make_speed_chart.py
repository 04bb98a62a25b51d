"""Draws speed.svg from the table of FDK in performance.md. Usage: python3 make_speed_chart.py"""

from dataclasses import dataclass
from html import escape
from pathlib import Path

FOLDER = Path(__file__).parent
HEADING = "## FDK on one GPU"
OURS, THEIRS = "#1f6fb2", "#b5b5b5"
# In pixels.
WIDTH, LEFT, LONGEST_BAR, TOP, BAR, ROW = 790, 215, 420, 44, 14, 40


@dataclass
class Case:
    name: str
    gups: int
    astra_gups: int
    ratio: str


def read_cases() -> list[Case]:
    """The rows of the section's first table in which ASTRA has a figure."""
    section = (FOLDER.parent / "performance.md").read_text().split(HEADING)[1]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    names, _, *rows = ([cell.strip(" `") for cell in line.split("|")] for line in table.splitlines())
    records = [dict(zip(names, row, strict=True)) for row in rows]
    return [
        Case(row["Case"], int(row["GUPS"].replace(",", "")), int(row["ASTRA: GUPS"]), row["Ratio"])
        for row in records
        if row["Ratio"]
    ]


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(x: float, y: float, length: float, colour: str, label: str) -> str:
    shape = f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.0f}" height="{BAR}" fill="{colour}"/>'
    return shape + text(x + length + 6, y + BAR - 2, label)


def draw(cases: list[Case]) -> str:
    height = TOP + ROW * len(cases)
    scale = LONGEST_BAR / max(case.gups for case in cases)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        text(LEFT - 10, 24, "GUPS; longer is faster", "end"),
        bar(LEFT, 12, BAR, OURS, "ctrecon"),
        bar(LEFT + 90, 12, BAR, THEIRS, "ASTRA"),
    ]
    for index, case in enumerate(cases):
        y = TOP + ROW * index
        lines += [
            text(LEFT - 10, y + BAR + 4, case.name, "end"),
            bar(LEFT, y, case.gups * scale, OURS, f"{case.gups:,} ({case.ratio} times)"),
            bar(LEFT, y + BAR + 1, case.astra_gups * scale, THEIRS, str(case.astra_gups)),
        ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    (FOLDER / "speed.svg").write_text(draw(read_cases()))
