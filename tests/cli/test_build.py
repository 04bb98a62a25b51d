"""Tests the GPU architectures that --version lists, and the completion script for bash."""

import re
import shutil
import subprocess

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
