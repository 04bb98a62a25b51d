"""Follows the pages of docs/tasks, and draws what their commands give.

Usage: python3 make_task_pictures.py PATH/TO/ctrecon [PAGE...]
It needs h5py, NumPy, Pillow, SimpleITK and the font DejaVu Sans. The page "learned" also needs PyTorch and
the ctrecon package.
"""

import json
import re
import sys
import tempfile
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk
from follow_page import ROOT, follow
from make_artifacts import grey_levels
from make_speed_chart import OURS, THEIRS
from PIL import Image, ImageDraw, ImageFont

# The attenuations that are drawn black and white, in 1/mm.
Window: TypeAlias = tuple[float, float]
FONT = ImageFont.truetype("DejaVuSans.ttf", 13)
# In pixels.
GAP, CAPTION_HEIGHT = 8, 24


def middle_slice(path: Path, window: Window, zoom: int) -> Image.Image:
    black, white = window
    volume = sitk.GetArrayFromImage(sitk.ReadImage(path))
    picture = Image.fromarray(grey_levels(volume[len(volume) // 2] - black, white - black)).convert("RGB")
    return picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST)


def side_by_side(panels: dict[str, Image.Image]) -> Image.Image:
    """Joins panels of one size, each above its caption."""
    width, height = next(iter(panels.values())).size
    sheet = Image.new("RGB", (len(panels) * (width + GAP) - GAP, height + CAPTION_HEIGHT), "white")
    for index, (caption, panel) in enumerate(panels.items()):
        left = index * (width + GAP)
        sheet.paste(panel, (left, 0))
        ImageDraw.Draw(sheet).text((left + width / 2, height + CAPTION_HEIGHT / 2), caption, "black", FONT, "mm")
    return sheet


def slices(folder: Path, volumes: dict[str, str], window: Window, zoom: int = 2) -> Image.Image:
    """`volumes` has the name of the volume for each caption."""
    return side_by_side(
        {text: middle_slice(folder / f"{name}.nrrd", window, zoom) for text, name in volumes.items()}
    )


def casting(folder: Path, printed: str) -> Image.Image:
    volumes = {"no correction": "casting-plain", "--auto": "casting-auto", "--auto --scatter 0.3,8": "casting"}
    return slices(folder, volumes, (-0.02, 0.1))


def metal(folder: Path, printed: str) -> Image.Image:
    return slices(folder, {"no correction": "connector-plain", "--metal auto": "connector"}, (0, 0.06))


def low_dose(folder: Path, printed: str) -> Image.Image:
    volumes = {
        "fdk": "ram-lak",
        "fdk --filter hann": "hann",
        "iterate --method pwls": "pwls",
        "reference": "reference",
    }
    return slices(folder, volumes, (0, 0.035))


def measurement(folder: Path, printed: str) -> Image.Image:
    zoom = 3
    parts = json.loads((ROOT / "data/phantoms/ball_bar.json").read_text())["ellipsoids"]
    panels = {}
    for name, distance in re.findall(r"^(\w+): centers (\S+) mm apart", printed, re.MULTILINE):
        path = folder / f"{name}.nrrd"
        panel = middle_slice(path, (0, 0.13), zoom)
        pixels_per_mm = zoom / sitk.ReadImage(path).GetSpacing()[0]
        for ball in (part for part in parts if part["name"] == "ball"):
            x, y = (panel.width - 1) / 2 + ball["center"][0] * pixels_per_mm, (panel.height - 1) / 2
            radius = ball["semi_axes"][0] * pixels_per_mm
            ImageDraw.Draw(panel).ellipse((x - radius, y - radius, x + radius, y + radius), outline="red")
        panels[f"{name}: {distance} mm between the centers (true outline in red)"] = panel
    return side_by_side(panels)


def server(folder: Path, printed: str) -> Image.Image:
    plan = json.loads((folder / "plan.json").read_text())
    top, row_height, bar_height, bar_length = 58, 28, 16, 150
    slices_left, slices_length, time_left, memory_left = 120, 260, 410, 640
    chart = Image.new("RGB", (920, top + row_height * len(plan["devices"])), "white")
    pen = ImageDraw.Draw(chart)

    def write(x: float, y: float, words: str) -> None:
        pen.text((x, y), words, "black", FONT)

    def bar(left: float, y: float, length: float, colour: str) -> None:
        pen.rectangle((left, y, left + length, y + bar_height), colour, outline="white")

    depth = max(part["z"][1] for part in plan["parts"])
    longest = max(device["expected_seconds"] for device in plan["devices"])
    largest = max(device["budget_bytes"] for device in plan["devices"])
    write(8, 6, "A plan from ctrecon plan for mixed-server.json, not a measurement")
    write(slices_left, 36, f"The parts, along the {depth} slices")
    write(time_left, 36, "Expected time")
    write(memory_left, 36, "Memory used, of that allowed")
    for index, device in enumerate(plan["devices"]):
        y = top + index * row_height
        parts = [part for part in plan["parts"] if part["device"] == index]
        write(8, y, f"{index}: {device['name']}")
        bar(slices_left, y, slices_length, "#eeeeee")
        for first, end in (part["z"] for part in parts):
            bar(slices_left + slices_length * first / depth, y, slices_length * (end - first) / depth, OURS)
        bar(time_left, y, bar_length * device["expected_seconds"] / longest, OURS)
        write(time_left + bar_length + 6, y, f"{device['expected_seconds']:.1f} s")
        used, allowed = max(part["bytes"] for part in parts), device["budget_bytes"]
        bar(memory_left, y, bar_length * allowed / largest, THEIRS)
        bar(memory_left, y, bar_length * used / largest, OURS)
        write(memory_left + bar_length + 6, y, f"{used / 2**30:.1f} of {allowed / 2**30:.1f} GiB")
    return chart


def learned(folder: Path, printed: str) -> Image.Image:
    volumes = {"FDK of 24 views": "fdk", "the network": "learned", "the truth": "truth"}
    return slices(folder, volumes, (0, 0.035), zoom=4)


PICTURES = {
    "learned": learned,
    "casting": casting,
    "metal": metal,
    "low-dose": low_dose,
    "measurement": measurement,
    "server": server,
}

if __name__ == "__main__":
    for page in sys.argv[2:] or PICTURES:
        with tempfile.TemporaryDirectory() as scratch:
            printed = follow(ROOT / f"docs/tasks/{page}.md", Path(scratch), str(Path(sys.argv[1]).resolve()))
            picture = PICTURES[page](Path(scratch), printed)
        picture.quantize(128).save(Path(__file__).with_name(f"task-{page}.png"), optimize=True)
