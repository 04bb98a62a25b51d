"""Tests how the package finds cuFFT, and what it says without a GPU. Each test needs a new interpreter."""

import os
import subprocess
import sys


def run_python(script, **variables):
    return subprocess.run(
        [sys.executable, "-c", script], env=os.environ | variables, check=True, capture_output=True, text=True
    )


def test_the_folders_of_nvidias_wheels_follow_the_users_own_and_cufft_is_not_loaded_yet(tmp_path):
    folders = [tmp_path / "nvidia/cu13/lib", tmp_path / "other/nvidia/cufft/lib"]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "libcufft.so.12").touch()
    script = f"""
import os, sys
sys.path[:0] = {[str(tmp_path), str(tmp_path / "other")]}
import ctrecon
assert "libcufft" not in open("/proc/self/maps").read()
print(os.environ["CTRECON_CUFFT_PATH"], end="")
"""
    found = run_python(script, CTRECON_CUFFT_PATH="/own").stdout.split(":")
    assert found[:3] == ["/own", *map(str, folders)]


def test_many_jobs_without_a_gpu_give_one_notice(counts):
    script = """
import ctrecon
scan = ctrecon.open_scan("scan.h5")
for _ in range(3):
    ctrecon.fdk(scan, ctrecon.Grid(4, 1))
"""
    assert run_python(script, CTRECON_DEVICES="", CUDA_VISIBLE_DEVICES="").stderr.count("using the CPU") == 1
