"""Checks that no CUDA call of the library can pass the virtual cards by. It needs no GPU."""

import re
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM

HERE = Path(__file__).parent
BUILD = Path(PROGRAM).parent

# A CUDA function that concerns no card needs no wrapper. The last three names in this set come from nvcc's code for
# <<<>>> launches, which the library never runs.
HARMLESS = {
    "cudaGetErrorString",
    "__cudaRegisterFatBinary",
    "__cudaRegisterFatBinaryEnd",
    "__cudaRegisterFunction",
    "__cudaRegisterVar",
    "__cudaUnregisterFatBinary",
    "__cudaGetKernel",
    "__cudaLaunchKernel",
    "__cudaPopCallConfiguration",
}


def symbols(path, which):
    listing = subprocess.run(["nm", which, path], capture_output=True, text=True, check=True).stdout
    return {line.split()[-1] for line in listing.splitlines() if " " in line}


def test_each_imported_function_is_wrapped_or_harmless():
    if not (BUILD / "ctrecon_virtual").exists():
        pytest.skip("this build has no virtual cards")
    undefined = symbols(BUILD / "libctrecon.a", "--undefined-only")
    imported = {name for name in undefined if re.match(r"_*(cuda|cufft|cu)[A-Z]", name)}
    defined = symbols(BUILD / "ctrecon_virtual", "--defined-only")
    wrapped = {name.removeprefix("__wrap_") for name in defined if name.startswith("__wrap_")}
    assert "cudaMalloc" in imported
    # Before CUDA 13, the code for <<<>>> imports cudaLaunchKernel. A real use of <<<>>> would also import
    # __cudaPushCallConfiguration, which is not listed.
    assert imported - wrapped - HARMLESS - {"cudaLaunchKernel"} == set()


@pytest.mark.parametrize(
    "prefix, example, answers",
    [("cu", "cuCtxPushCurrent", "driver_calls.cpp"), ("cufft", "cufftExecC2C", "fft_calls.cpp")],
)
def test_each_function_that_is_looked_up_in_the_driver_or_in_cufft_is_answered(prefix, example, answers):
    def names_in(*paths):
        return {name for path in paths for name in re.findall(rf'"({prefix}[A-Z]\w+)"', path.read_text())}

    looked_up = names_in(*(HERE.parents[1] / "cuda").glob("*.[ch]*"))
    assert example in looked_up
    assert looked_up - names_in(HERE / answers) == set()
