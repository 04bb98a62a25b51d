"""Tests Ctrl-C, callbacks, forks, imports and type declarations."""

import ast
import os
import re
import signal
import threading
import time
from pathlib import Path

import ctrecon
import numpy as np
import pytest
from ctrecon import _core, _options
from scene import GEOMETRY, GRID, ORBIT, noise, python

# These jobs take far longer than the test allows, so the test passes only if they are stopped.
LONG = ctrecon.Geometry.circular(**ORBIT | {"rows": 128, "columns": 128}, angles=ctrecon.even_angles(4000))
FINE = ctrecon.Grid(320, 0.3)
SLOWLY = {"devices": "cpu:threads=1"}
LONG_JOBS = {
    "fdk": lambda b: ctrecon.fdk(ctrecon.Scan(LONG, b), FINE, **SLOWLY),
    "fdk_to_file": lambda b: ctrecon.fdk_to_file(ctrecon.Scan(LONG, b), FINE, "volume.h5", **SLOWLY),
    "Fdk": lambda b: ctrecon.Fdk(LONG, FINE, **SLOWLY)(b),
    "forward": lambda b: ctrecon.Projector(FINE, LONG, **SLOWLY).forward(np.zeros(FINE.shape, np.float32)),
    "solve": lambda b: ctrecon.solve(
        ctrecon.Projector(GRID, GEOMETRY), noise(GEOMETRY.shape), method="sirt", iterations=10**6
    ),
}


@pytest.mark.parametrize("job", LONG_JOBS)
def test_another_thread_runs_and_ctrl_c_stops_the_job(job):
    b = np.zeros(LONG.shape, np.float32)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
    ctrl_c = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            ctrl_c.start()
            LONG_JOBS[job](b)
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 8 and not os.path.exists("volume.h5")


def test_progress_is_reported_and_can_stop_a_job():
    fractions, b = [], noise(GEOMETRY.shape)
    ctrecon.Fdk(GEOMETRY, GRID, on_progress=lambda fraction: fractions.append(fraction))(b)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    with pytest.raises(ctrecon.Cancelled):
        ctrecon.fdk(ctrecon.Scan(GEOMETRY, b), GRID, on_progress=lambda fraction: np.False_)


def test_a_callbacks_exception_reaches_the_caller_and_spoils_nothing():
    A, b = ctrecon.Projector(GRID, GEOMETRY), noise(GEOMETRY.shape)
    expected = A.adjoint(b)
    with pytest.raises(ZeroDivisionError):
        A.adjoint(b, on_progress=lambda fraction: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ctrecon.solve(A, b, on_iteration=lambda iteration, residual: 1 / 0)
    with pytest.raises(ctrecon.InputError, match="a callback cannot use the Projector"):
        A.adjoint(b, on_progress=lambda fraction: A.adjoint(b))
    np.testing.assert_allclose(A.adjoint(b), expected, rtol=1e-5)


def test_only_ctrecon_torch_needs_pytorch():
    assert python("-c", "import ctrecon, sys; print({'torch', 'cupy', 'h5py'} & set(sys.modules))") == "set()\n"
    Path("without.py").write_text(
        "import sys\nsys.modules['torch'] = None\nimport ctrecon\n"
        "try:\n    import ctrecon.torch\nexcept ImportError as error:\n    print(error.__notes__)"
    )
    assert "pip install torch" in python("without.py")


def test_the_package_shows_only_what_it_lists():
    assert {name for name in vars(ctrecon) if name[0] != "_"} - {"torch"} == set(ctrecon.__all__)
    assert python("-m", "ctrecon", "--version").startswith(f"ctrecon {ctrecon.__version__}\n")


def test_the_stub_declares_what_the_module_has():
    stub = ast.parse(Path(ctrecon.__file__).with_name("_core.pyi").read_text())
    declared = {node.name for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    assert declared == {name for name in vars(_core) if name[0] != "_"}


@pytest.mark.parametrize(
    "declared, call",
    [
        ("CircularOrbit", lambda scan: ctrecon.Geometry.circular(wrong=1)),
        ("ScanOptions", lambda scan: ctrecon.open_scan("scan.h5", wrong=1)),
        ("ConvertScanOptions", lambda scan: ctrecon.convert_scan(scan, "scan.h5", wrong=1)),
        ("ConvertVolumeOptions", lambda scan: ctrecon.convert_volume("volume.h5", "volume.tif", wrong=1)),
        ("VolumeOutput", lambda scan: ctrecon.write_volume(GRID, noise(GRID.shape), "volume.h5", wrong=1)),
        ("FdkOptions", lambda scan: ctrecon.fdk(scan, GRID, wrong=1)),
        ("FdkFileOptions", lambda scan: ctrecon.fdk_to_file(scan, GRID, "volume.h5", wrong=1)),
        ("PlanOptions", lambda scan: ctrecon.plan(scan, GRID, wrong=1)),
        ("IterateOptions", lambda scan: ctrecon.iterate(scan, GRID, wrong=1)),
        ("IterateFileOptions", lambda scan: ctrecon.iterate_to_file(scan, GRID, "volume.h5", wrong=1)),
        ("BackprojectOptions", lambda scan: ctrecon.backproject(scan, GRID, wrong=1)),
        ("BackprojectFileOptions", lambda scan: ctrecon.backproject_to_file(scan, GRID, "volume.h5", wrong=1)),
        ("ProjectFileOptions", lambda scan: ctrecon.project_to_file("volume.h5", scan, "scan.h5", wrong=1)),
        ("SweepOptions", lambda scan: ctrecon.sweep(scan, GRID, "roll", [0], wrong=1)),
        ("SimulateOptions", lambda scan: ctrecon.simulate(GEOMETRY, wrong=1)),
        ("SimulateFileOptions", lambda scan: ctrecon.simulate_to_file(GEOMETRY, "scan.h5", wrong=1)),
        ("ProjectorOptions", lambda scan: ctrecon.Projector(GRID, GEOMETRY, wrong=1)),
        ("SolverOptions", lambda scan: ctrecon.solve(ctrecon.Projector(GRID, GEOMETRY), noise((1, 1, 1)), wrong=1)),
    ],
)
def test_the_types_declare_the_keywords_that_the_library_takes(declared, call):
    with pytest.raises(TypeError, match="no option 'wrong'") as caught:
        call(ctrecon.Scan(GEOMETRY, noise(GEOMETRY.shape)))
    taken = re.search("the options are (.*)", str(caught.value))[1].split(", ")
    assert set(taken) == set(getattr(_options, declared).__annotations__)


SMALL = """
import os, sys, threading, time, numpy as np, ctrecon
geometry = ctrecon.Geometry.circular(beam="parallel", rows=32, columns=32, pixel_width=1, angles=np.arange(180))
grid = ctrecon.Grid(32, 1)
volume = np.ones(grid.shape, np.float32)
"""


def test_a_forked_child_is_told_to_spawn_and_exits_cleanly():
    code = """
A = ctrecon.Projector(grid, geometry, devices="cpu")
A.forward(volume)
if os.fork() == 0:
    try:
        A.forward(volume)
    except ctrecon.Error as error:
        print(error, flush=True)
    sys.exit(0)
assert os.wait()[1] == 0
"""
    assert "spawn" in python("-c", SMALL + code)


def test_a_child_that_is_forked_before_any_job_works():
    code = """
if os.fork() == 0:
    print(ctrecon.Projector(grid, geometry, devices="cpu").forward(volume)[0, 16, 16].round())
    sys.exit(0)
assert os.wait()[1] == 0
"""
    assert "32" in python("-c", SMALL + code)


def test_the_interpreter_may_end_while_a_daemon_thread_works():
    code = """
A, b = ctrecon.Projector(grid, geometry, devices="cpu"), np.ones(geometry.shape, np.float32)
threading.Thread(target=lambda: ctrecon.solve(A, b, method="sirt", iterations=10**6), daemon=True).start()
time.sleep(0.2)
print("ended")
"""
    assert "ended" in python("-c", SMALL + code)


def test_numpys_booleans_are_booleans_and_unknown_options_are_named():
    A = ctrecon.Projector(GRID, GEOMETRY)
    x, _ = ctrecon.solve(A, -noise(GEOMETRY.shape), method="sirt", iterations=1, non_negative=np.True_)
    assert x.min() == 0
    with pytest.raises(TypeError, match="views, accumulate"):
        A.forward(noise(GRID.shape), bogus=1)
