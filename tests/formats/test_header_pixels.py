"""The pitch, the origin and the directions in MetaImage and NRRD headers, with and without RTK's geometry."""

import json
from pathlib import Path

import nrrd
import numpy as np
import pytest
import SimpleITK as itk
from program import PHANTOM, error_of, reconstruct, refusal, run

COLUMNS, ROWS, ANGLES = 60, 44, 10 + np.arange(72) * 5.0
CIRCLE = ("--sod=150", "--sdd=300", "--arc=360")


def write_rtk_scan(name, spacing=(1.75, 1.5), shift=(0, 0), directions=((1, 0), (0, 1)), offset=(0, 0)):
    """Writes geometry.xml, and the phantom's line integrals by RTK's definitions. The middle of the frames lies at
    (u, v) = shift."""
    projections = "".join(f"<Projection><GantryAngle>{angle}</GantryAngle></Projection>" for angle in ANGLES)
    Path("geometry.xml").write_text(
        '<RTKThreeDCircularGeometry version="3"><SourceToIsocenterDistance>150</SourceToIsocenterDistance>'
        f"<SourceToDetectorDistance>300</SourceToDetectorDistance><ProjectionOffsetX>{offset[0]}</ProjectionOffsetX>"
        f"<ProjectionOffsetY>{offset[1]}</ProjectionOffsetY>{projections}</RTKThreeDCircularGeometry>"
    )
    steps = np.array(directions) * spacing
    origin = shift - steps @ [(COLUMNS - 1) / 2, (ROWS - 1) / 2]
    uv = np.stack(np.meshgrid(range(COLUMNS), range(ROWS)), -1) @ steps.T + origin + offset
    frames = np.zeros((len(ANGLES), ROWS, COLUMNS), "f4")
    for frame, angle in zip(frames, np.radians(ANGLES), strict=True):
        turn = np.array([[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]])
        rays = np.dstack([uv, np.full(frame.shape, -300)]) @ turn.T
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        for body in PHANTOM["ellipsoids"]:
            (x, y, z), axes = body["center"], np.array(body["semi_axes"])[[0, 2, 1]]
            start, along = (turn @ [0, 0, 150] - [x, z, -y]) / axes, rays / axes
            square = (along**2).sum(-1)
            root = np.sqrt(np.maximum((along @ start) ** 2 - square * (start @ start - 1), 0))
            frame += body["attenuation"] * 2 * root / square
    image = itk.GetImageFromArray(frames)
    image.SetSpacing([*spacing, 1])
    image.SetOrigin([*origin, 0])
    image.SetDirection([*directions[0], 0, *directions[1], 0, 0, 0, 1])
    itk.WriteImage(image, name)
    return image


def info(name, *flags):
    return json.loads(run("info", name, "--json", *flags)[0])


def values(found, *keys):
    return [found["settings"][key]["value"] for key in keys]


@pytest.mark.parametrize(
    "name, placement",
    [
        ("a.mha", {}),
        ("a.mhd", {"shift": (7, -5)}),
        ("a.nrrd", {"shift": (-30, 20), "offset": (25, -17)}),
        ("a.mha", {"shift": (29.5 * 1.75, 21.5 * 1.5), "offset": (-50, -30)}),
        ("a.mha", {"shift": (7, -5), "directions": [[-1, 0], [0, 1]]}),
        ("a.nrrd", {"shift": (7, -5), "directions": [[1, 0], [0, -1]]}),
        ("a.mha", {"shift": (7, -5), "directions": [[np.cos(0.05), -np.sin(0.05)], [np.sin(0.05), np.cos(0.05)]]}),
    ],
)
def test_a_stack_and_an_rtk_geometry_need_no_further_flag(name, placement):
    write_rtk_scan(name, **placement)
    assert error_of(reconstruct("--geometry=geometry.xml", scan=name)) < 0.03
    assert info(name, "--geometry=geometry.xml")["warnings"] == []


def test_a_flag_overrides_the_header():
    write_rtk_scan("a.mha", shift=(7, -3))
    keys = ("pixel_width", "pixel_height", "center_column", "center_row")
    assert values(info("a.mha", "--geometry=geometry.xml"), *keys) == [1.75, 1.5, 25.5, 23.5]
    flags = ("--geometry=geometry.xml", "--pixel-size=2", "--center-row=20")
    assert values(info("a.mha", *flags), *keys) == [2, 2, 25.5, 20]
    assert values(info("a.mha", "--geometry=geometry.xml", "--transpose"), *keys) == [1.5, 1.75, 23.5, 25.5]


def test_a_header_that_nobody_set_is_not_taken_in_silence():
    itk.WriteImage(itk.GetImageFromArray(itk.GetArrayFromImage(write_rtk_scan("a.mha"))), "a.mha")
    assert (
        "spacing of 1" in (message := refusal("fdk", "a.mha", "-o", "v.h5", *CIRCLE)) and "--pixel-size" in message
    )
    assert "--center-column 29.5" in info("a.mha", "--geometry=geometry.xml")["warnings"][0]
    assert error_of(reconstruct("--geometry=geometry.xml", "--pixel-size=1.75,1.5", scan="a.mha")) < 0.03


def test_rtk_takes_a_spacing_of_1_for_the_pitch():
    write_rtk_scan("a.mha", spacing=(1, 1))
    assert values(info("a.mha", "--geometry=geometry.xml"), "pixel_width", "center_column") == [1, 29.5]


def test_without_rtk_the_header_gives_the_pitch_and_warns_of_the_rest():
    write_rtk_scan("a.mha")
    assert error_of(reconstruct(*CIRCLE, "--start-angle=10", scan="a.mha")) < 0.03
    assert info("a.mha", *CIRCLE)["warnings"] == []
    write_rtk_scan("a.mha", shift=(7, -3))
    assert "--center-column 25.5 and --center-row 23.5" in info("a.mha", *CIRCLE)["warnings"][0]
    write_rtk_scan("a.mha", directions=[[1, 0], [0, -1]])
    assert "turns or mirrors" in info("a.mha", *CIRCLE)["warnings"][0]


def test_an_nrrd_has_units_and_a_space():
    frames = itk.GetArrayFromImage(write_rtk_scan("a.mha"))
    header = {"space": "right-anterior-superior", "space units": ["um"] * 3}
    header |= {"space directions": np.diag([-1750, -1500, 1]), "space origin": [20 * 1750, 10 * 1500, 0]}
    nrrd.write("a.nrrd", frames, header, index_order="C")
    found = info("a.nrrd", "--geometry=geometry.xml")
    assert values(found, "pixel_width", "pixel_height", "center_column", "center_row") == [1.75, 1.5, 20, 10]


def test_frames_that_leave_the_detectors_plane_are_refused():
    image = write_rtk_scan("a.mha")
    image.SetDirection([1, 0, 0, 0, 0, -1, 0, 1, 0])
    itk.WriteImage(image, "a.mha")
    assert "out of the detector's plane" in refusal("fdk", "a.mha", "-o", "v.h5", "--geometry=geometry.xml")
