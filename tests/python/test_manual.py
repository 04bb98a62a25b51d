"""Runs the manual's examples."""

import re
from pathlib import Path
from types import SimpleNamespace

import ctrecon
import numpy as np
import pytest
from scene import difference, error_of, line_integrals
from test_migration import ORBIT, PROJ_GEOM, RADIANS, TIGRE_GEO, VOL_GEOM

TESTS = Path(__file__).parents[1]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (TESTS.parent / "docs" / page).read_text(), re.DOTALL)


def test_the_python_page():
    names = {}
    exec("".join(code for code in examples("python.md") if "import torch" not in code), names)
    assert difference(names["projections"], names["line_integrals"]) < 0.1
    assert difference(names["stored"][20:28], names["volume"][20:28]) < 0.5 and Path("middle.tif").exists()
    assert difference(names["coarse_plane"], names["planes"][0.2][::2, ::2]) < 0.01
    assert names["residuals"][-1] < names["residuals"][0] < 0.1


def test_the_python_page_with_pytorch():
    pytest.importorskip("torch")
    names = {}
    exec("".join(examples("python.md")), names)
    A, x, b = names["A"], names["x"], names["b"]
    assert x.grad.allclose(2 * A.adjoint(A(x) - b), rtol=1e-4)


def test_the_migration_page():
    def scan_from(start):
        return line_integrals(ctrecon.Geometry.circular(**ORBIT, angles=ctrecon.even_angles(72, start=start)))

    from_tigre, from_astra, operators = examples("migrating.md")
    start = np.degrees(RADIANS[0])
    names = {"ctrecon": ctrecon, "geo": SimpleNamespace(**TIGRE_GEO), "angles": RADIANS}
    names |= {"vol_geom": VOL_GEOM, "proj_geom": PROJ_GEOM}
    names |= {"projections": scan_from(start + 90), "sinograms": scan_from(start).swapaxes(0, 1).copy()}
    for code in (from_tigre, from_astra):
        exec(code, names)
        assert error_of(names["volume"], names["grid"]) < 0.05
    exec(operators, names)
    assert difference(names["x"], names["volume"]) < 0.25


def test_the_installation_page_quotes_the_tested_project():
    tested = [line.strip() for line in (TESTS / "install/consumer/CMakeLists.txt").read_text().splitlines()]
    quoted = "".join(examples("installation.md", "cmake")).splitlines()
    assert quoted and set(quoted) <= set(tested)
