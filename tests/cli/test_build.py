"""Tests the GPU architectures that a build chooses and that --version lists, and the completion script for bash."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM, run


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def completions(*words):
    script = run("--completion")[0] + 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _ctrecon; echo "${COMPREPLY[*]}"'
    return output_of("bash", "-c", script, "ctrecon", *words).split()


def test_bash_completes_every_command_and_flag_of_the_help():
    commands = re.findall(r"^  ([a-z]+)  ", run("--help")[0], re.MULTILINE)
    assert "fdk" in commands and set(completions("")) == {*commands, "-h", "--help", "--version", "--completion"}
    for command in commands:
        flags = re.findall(r"^  (?:-\w,)?(--[a-z-]+)", run(command, "--help")[0], re.MULTILINE)
        assert sorted(completions(command, "--")) == sorted(flags)


@pytest.mark.parametrize(
    "words, expected",
    [
        (["fd"], ["fdk"]),
        (["fdk", "scan.h5", "--filter", "h"], ["hamming", "hann"]),
        (["fdk", "--mask", "="], ["fov", "none", "cylinder"]),
        (["iterate", "--method", "=", "o"], ["os-sart"]),
        (["fdk", "--center-column", ""], ["auto", "file"]),
        (["fdk", "--overwrite", "--pre"], ["--preview", "--preview-window", "--precision"]),
        (["fdk", "-o", ""], []),  # bash then offers files
        (["fdk", ""], []),
    ],
)
def test_bash_completes_choices(words, expected):
    assert completions(*words) == expected


def test_the_version_lists_the_code_that_the_program_holds():
    line = run("--version")[0].splitlines()[1]
    if line == "built without CUDA" or not shutil.which("cuobjdump"):
        pytest.skip("needs a build with CUDA, and cuobjdump")
    for kind, flag in (("machine code", "--list-elf"), ("PTX", "--list-ptx")):
        listed = re.search(f"{kind} for ([^,]+)", line)
        held = set(re.findall(r"sm_[0-9a-z]+", output_of("cuobjdump", flag, PROGRAM)))
        assert set(listed[1].split() if listed else ()) == held


def test_the_program_does_not_need_cuda_to_start():
    assert not re.search(r"libcu(da|fft)", output_of("ldd", PROGRAM))


@pytest.mark.skipif(not shutil.which("cmake"), reason="it needs CMake")
@pytest.mark.parametrize(
    "nvidia_smi, gpus, architectures",
    [
        ("echo 9.0; echo 8.6; echo 9.0", "90;86;90", "86-real;90-real"),
        ("echo 13.0; echo 10.1", "130;101", "100-virtual;120-virtual"),
        ("echo 6.1; echo 8.0", "61;80", "80-real"),
        ("echo No devices were found; exit 6", "", "75-real;80-real;86-real;90-real;100-real;120"),
    ],
)
def test_a_build_for_the_local_gpus_chooses_their_architectures(
    tmp_path, monkeypatch, nvidia_smi, gpus, architectures
):
    for name, script in (("nvidia-smi", nvidia_smi), ("nvcc", "printf 'sm_%s\\n' 75 80 86 87 90 100 120")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "choose.cmake").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        include([[{Path(__file__).parents[2]}/cmake/architectures.cmake]])
        set(CMAKE_CUDA_COMPILER nvcc)
        ctrecon_local_gpus(gpus)
        ctrecon_choose_architectures(architectures ${{gpus}})
        message(STATUS "${{gpus}} ${{architectures}}")
    """)
    assert output_of("cmake", "-P", tmp_path / "choose.cmake") == f"-- {gpus} {architectures}\n"
