"""Runs every command of the reference pages and of --help, and checks the links of all pages."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import SimpleITK
import vendors
import zeiss
from compound_files import CompoundFile
from formats import ANGLES, DARKS, FLATS, FRAMES, write_images, write_nxtomo
from program import DEVICE, PHANTOM, load, run, simulate
from viewer import viewing

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# test_tasks.py runs the commands of these pages.
TASK_PAGES = sorted(ROOT.glob("docs/tasks/*.md"))
COMMANDS = re.findall(r"^  ([a-z]+)  ", run("--help")[0], re.MULTILINE)
# What would take long, or needs other hardware or a scan of that size.
SMALLER = {
    r"--detector 1024 --views 1440": "--detector 32 --views 24",
    r"--devices \S+": f"--devices {DEVICE}",
    r"--slices 500:504": "--slices 5:9",
    r"--sweep-range 500:520:2 --size 400": "--sweep-range 20:26:2",
    r"--size (400,400,100|256|4096)": "--size 24",
    r"--sweep centers.png": "--sweep centers.png --overwrite",
    r"fdk part.h5": "fdk beads.h5 --size 24",
    r"--stack-step 50": "--stack-step 6",
    r"--shard auto": "--shard 0/1",
    r"--raw 2048,1536": "--open-beam 2100 --raw 48,32",
    r"\bSCAN\b": "scan.h5",
}


def commands_in(text):
    lines = re.findall(rf"^ +(?:build/)?ctrecon ((?:{'|'.join(COMMANDS)})\b.*)", text.replace("\\\n", ""), re.M)
    return [re.sub(r" +(#|>) .*", "", line) for line in lines]


def block_in(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def write_array_scans():
    """Stores the frames of scan.h5 in the formats that hold a bare array, and writes a Zeiss scan."""
    frames = load(FRAMES)
    np.save("frames.npy", frames)
    np.save("flats.npy", load(FLATS))
    os.mkdir("raw")
    for view, frame in enumerate(frames):
        Path(f"raw/{view}.raw").write_bytes(bytes(512) + frame.astype(">u2").tobytes())
    stack = SimpleITK.GetImageFromArray(-np.log(frames / load(FLATS)[0]).astype("f"))
    stack.SetSpacing((2, 2, 1))
    stack.SetOrigin((-47, -31, 0))
    SimpleITK.WriteImage(stack, "projections.mha")
    views = "".join(f"<Projection><GantryAngle>{angle}</GantryAngle></Projection>" for angle in load(ANGLES))
    Path("rtk.xml").write_text(
        '<RTKThreeDCircularGeometry version="3"><SourceToIsocenterDistance>150</SourceToIsocenterDistance>'
        f"<SourceToDetectorDistance>300</SourceToDetectorDistance>{views}</RTKThreeDCircularGeometry>"
    )
    zeiss.write_txrm(name="part.txrm")
    CompoundFile(zeiss.image_streams(zeiss.FLAT[None].astype("<f4"))).save("air.xrm")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with every file that an example names."""
    folder = tmp_path_factory.mktemp("inputs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        os.rename(vendors.write_scan("nikon"), "part.xtekct")
        shutil.copytree("a", ".", dirs_exist_ok=True)
        simulate("--photons=2000", "--no-noise")
        os.mkdir("scans")
        for name in ("large.h5", "few-views.h5", "scans/a.h5"):
            shutil.copy("scan.h5", name)
        run("simulate", "-o", "helix.h5", "--detector=24,8", "--views=40", "--arc=720", "--feed=8")
        for name, z in (("low.h5", 6), ("middle.h5", 0), ("high.h5", -6)):
            parts = [
                part | {"center": np.add(part["center"], (0, 0, z)).tolist()} for part in PHANTOM["ellipsoids"]
            ]
            Path("raised.json").write_text(json.dumps({"ellipsoids": parts}))
            run("simulate", "-o", name, "--phantom=raised.json", "--detector=48,32", "--views=40", "--sod=150")
        np.savetxt("shifts.csv", np.full((72, 2), 0.25), delimiter=",")
        run("fdk", "scan.h5", "-o", "volume.h5")
        for name in ("tiffs", "frames"):
            for role, images in (("image", FRAMES), ("flat", FLATS), ("dark", DARKS)):
                write_images(f"{name}/{role}_{{:03}}.tif", load(images))
        np.savetxt("angles.txt", load(ANGLES))
        with h5py.File("own.h5", "w") as own, h5py.File("flats.h5", "w") as flats:
            own["raw/images"], own["motors/phi"], flats["raw/images"] = load(FRAMES), load(ANGLES), load(FLATS)
        write_nxtomo()
        write_array_scans()
        Path("server.json").write_text((ROOT / "data/machines/mixed-server.json").read_text())
        Path("jobs.toml").write_text(block_in("batches.md", "toml"))
        os.symlink(ROOT / "data", "data")
    return folder


def sources():
    return [page.name for page in PAGES if page.name != "first-reconstruction.md" and commands_in(page.read_text())]


@pytest.mark.parametrize("source", sources() + COMMANDS)
def test_each_command_of(inputs, source):
    is_help = source in COMMANDS
    text = run(source, "--help")[0] if is_help else next(page for page in PAGES if page.name == source).read_text()
    shutil.copytree(inputs, ".", symlinks=True, dirs_exist_ok=True)
    assert commands_in(text) and (not is_help or re.search(r"Examples:.*\bmm\b", text, re.DOTALL))
    for line in commands_in(text):
        for pattern, smaller in SMALLER.items():
            line = re.sub(pattern, smaller, line)
        words = shlex.split(line)
        if words[0] == "view":
            with viewing(*words[1:], "--port=0") as viewer:
                assert viewer.plane(index=5).any()
            continue
        if "-o" not in words and "--preview" in words:
            run(*words, "--preview=alone.png", "--overwrite")
            assert os.path.exists("alone.png")
            continue
        if "-o" not in words:
            assert run(*words)[0] or ("--sweep" in words and os.path.exists(words[words.index("--sweep") + 1]))
            continue
        # Examples share their outputs' names, and some name an input of the next.
        output = "out-" + words[words.index("-o") + 1]
        run(*words, "-o", output, "--overwrite")
        assert os.path.exists(output) or "--shard" in words
        if words[0] == "simulate" and output != "out-scan.h5":
            shutil.copy(output, output.removeprefix("out-"))


def test_the_first_reconstruction():
    for line in commands_in((ROOT / "docs/first-reconstruction.md").read_text()):
        run(*shlex.split(line))
    names = {}
    exec(block_in("first-reconstruction.md", "python"), names)
    assert json.loads(load("settings", "volume.h5"))["scan"]["center_column"] == pytest.approx(66.2, abs=0.1)
    blurred = load("volume/data", "blurred.h5")[64]
    assert abs(np.diff(names["middle"])).max() > 1.3 * abs(np.diff(blurred)).max()


def test_the_scan_and_settings_files_of_the_files_page(counts):
    names = {"h5py": h5py, "np": np, "frames": load(FRAMES), "flats": load(FLATS), "darks": load(DARKS)}
    exec(block_in("files.md", "python"), names)
    assert json.loads(run("info", "scan.h5", "--json")[0])["settings"]["source_to_detector"]["value"] == 450
    Path("phantom.json").write_text(block_in("files.md", "json"))
    Path("own.toml").write_text(block_in("files.md", "toml"))
    run("simulate", "-o", "wide.h5", "--phantom=phantom.json", "--detector=512,32", "--views=8")
    assert "400 x 400 x 100" in run("plan", "wide.h5", "--settings=own.toml")[0]


def anchors_in(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES + TASK_PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", re.sub(r"`[^`]*`", "", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors_in(target)), f"{name}#{anchor}"


def suggests_the_name_on_pypi(text):
    """Tells whether pip or a similar tool is given the bare name, rather than a path, a URL or a wheel."""
    requirement = r"""["']?ctrecon(\[[\w,]*\])?(?![\w/\[*-]|\.\w| *@)"""
    return re.search(rf"\b(pip[3x]?|uv)( [\w-]+)*? (install|add) ([^\s`]+ )*?{requirement}", text) is not None


def test_no_page_suggests_the_name_on_pypi_which_is_another_projects():
    for wrong in ("`pip install ctrecon`", "pip3 install -U h5py 'ctrecon[torch]'", "Run uv add ctrecon."):
        assert suggests_the_name_on_pypi(wrong)
    for right in ("`pip install .` gives ctrecon", "pip install dist/ctrecon-*.whl", "pip install ctrecon-0.1.whl"):
        assert not suggests_the_name_on_pypi(right)
    assert [page.name for page in PAGES + TASK_PAGES if suggests_the_name_on_pypi(page.read_text())] == []


def test_the_manual_names_every_flag_and_the_architecture_page_every_folder():
    manual = "".join(page.read_text() for page in PAGES)
    flags = {flag for name in COMMANDS for flag in re.findall(r"^  (--[a-z-]+)", run(name, "--help")[0], re.M)}
    assert {flag for flag in flags if not re.search(flag + r"(?![a-z-])", manual)} == set()
    page = (ROOT / "docs/architecture.md").read_text()
    folders = {path.parent.name for top in ("src", "apps") for path in (ROOT / top).rglob("*.cpp")}
    assert {name for name in folders if not re.search(rf"[`/]{name}`", page)} == set()
