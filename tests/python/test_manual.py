"""Runs the manual's examples."""

import re
from pathlib import Path
from types import SimpleNamespace

import ctrecon
import numpy as np
import pytest
from scene import difference, error_of, line_integrals
from test_migration import ORBIT, PROJ_GEOM, RADIANS, RTK_PROJECTIONS, TIGRE_GEO, VOL_GEOM, rtk_object

TESTS = Path(__file__).parents[1]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (TESTS.parent / "docs" / page).read_text(), re.DOTALL)


def test_the_python_page():
    names = {}
    exec("".join(code for code in examples("python.md") if ".plot(" not in code), names)
    assert difference(names["volume"], names["truth"]) < 0.4 and difference(names["image"], names["section"]) < 0.15
    assert difference(names["stored"][20:28], names["volume"][20:28]) < 0.5 and Path("middle.tif").exists()
    assert difference(names["coarse_plane"], names["planes"][0.2][::2, ::2]) < 0.01
    assert names["found"].center_column == pytest.approx(33.1, abs=0.1) and names["slices"].shape[0] == 3
    assert names["residuals"][-1] < names["residuals"][0] and names["projections"].shape == (90, 48, 64)
    assert names["jobs"][0]["state"] == "done"


def test_the_python_pages_plot():
    pytest.importorskip("matplotlib").use("agg")
    exec(examples("python.md")[0] + next(code for code in examples("python.md") if ".plot(" in code), {})
    assert Path("geometry.png").read_bytes().startswith(b"\x89PNG")


def test_the_migration_page():
    def scan_from(start):
        return line_integrals(ctrecon.Geometry.circular(**ORBIT, angles=ctrecon.even_angles(72, start=start)))

    from_tigre, from_astra, from_rtk, operators = examples("migrating.md")
    start = np.degrees(RADIANS[0])
    names = {"ctrecon": ctrecon, "geo": SimpleNamespace(**TIGRE_GEO), "angles": RADIANS}
    names |= {"vol_geom": VOL_GEOM, "proj_geom": PROJ_GEOM}
    names |= {"projections": scan_from(start + 90), "sinograms": scan_from(start).swapaxes(0, 1).copy()}
    names |= {
        "rtk_geometry": rtk_object(),
        "stack": line_integrals(ctrecon.from_rtk(rtk_object(), RTK_PROJECTIONS)[1]),
    }
    names |= {"projection_image": RTK_PROJECTIONS}
    for code in (from_rtk, from_tigre, from_astra):
        exec(code, names)
        assert error_of(names["volume"], names["grid"]) < 0.05
    exec(operators, names)
    assert difference(names["x"], names["volume"]) < 0.25


def test_the_installation_page_quotes_the_tested_project():
    tested = [line.strip() for line in (TESTS / "install/consumer/CMakeLists.txt").read_text().splitlines()]
    quoted = "".join(examples("installation.md", "cmake")).splitlines()
    assert quoted and set(quoted) <= set(tested)
