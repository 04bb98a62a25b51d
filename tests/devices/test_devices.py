"""Tests how the program numbers, chooses and leaves out devices."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from program import DEVICE, refusal, run

CARD = {"free_bytes": 2**32, "speed": 500, "max_texture_3d": [4096] * 3, "max_texture_layered": [4096, 4096, 2048]}
needs_a_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")


def cards():
    return [device for device in json.loads(run("devices", "--json")[0])["devices"] if device["kind"] == "gpu"]


@pytest.mark.parametrize("visible", ["", "-1"])
def test_hidden_cards_leave_the_cpu_with_a_notice(counts, visible):
    variables = {"CTRECON_DEVICES": "", "CUDA_VISIBLE_DEVICES": visible}
    assert "using the CPU" in run("fdk", "scan.h5", "-o", "volume.h5", "--size=16", variables=variables)[1]


@needs_a_gpu
def test_without_cufft_the_cpu_is_used_with_one_notice_and_a_gpu_is_refused(counts):
    Path("damaged").mkdir()
    for major in (11, 12):
        Path(f"damaged/libcufft.so.{major}").touch()
    variables = {"CTRECON_DEVICES": "", "CTRECON_CUFFT_PATH": "damaged"}
    job = ("fdk", "scan.h5", "-o", "volume.h5", "--size=16")
    assert "pip install nvidia-cufft" in refusal(*job, "--devices=0", variables=variables)
    notices = run(*job, variables=variables)[1]
    assert notices.count("using the CPU") == 1 and "pip install nvidia-cufft" in notices


def test_a_list_names_a_mig_instance(counts):
    devices = [CARD | {"name": "whole", "uuid": "GPU-4f2a"}, CARD | {"name": "part", "uuid": "MIG-9c1d-77"}]
    Path("machine.json").write_text(json.dumps({"devices": devices}))
    plan = ("plan", "scan.h5", "--machine=machine.json", "--size=16")
    assert "part [MIG-9c]" in run(*plan, "--devices=MIG-9c")[0]
    assert "CUDA_VISIBLE_DEVICES" in refusal(*plan, "--devices=MIG-00")


def test_the_cpu_keeps_its_threads_when_openmp_binds_them():
    def threads(**variables):
        return json.loads(run("devices", "--json", variables=variables)[0])["devices"][-1]["threads"]

    assert threads(OMP_PROC_BIND="true") == threads(OMP_PLACES="cores") == threads()


@needs_a_gpu
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="it needs nvidia-smi")
def test_each_card_has_the_number_that_nvidia_smi_gives_it():
    lines = subprocess.check_output(["nvidia-smi", "--query-gpu=uuid,index", "--format=csv,noheader"], text=True)
    indices = dict(line.split(", ") for line in lines.splitlines())
    known = [card for card in cards() if card["uuid"] in indices]
    if not known:
        pytest.skip("nvidia-smi lists none of these cards")
    assert [card["nvidia_smi_index"] for card in known] == [int(indices[card["uuid"]]) for card in known]


@needs_a_gpu
def test_a_card_describes_its_cache_its_link_and_its_doubles():
    card = cards()[0]
    assert card["cache_bytes"] >= 2**19 and 1e8 < card["link_bytes_per_second"] < 1e12
    assert 1 / 64 <= card["double_speed"] <= 1 / 2


@needs_a_gpu
def test_a_batch_names_cards_as_the_user_does(counts):
    last = cards()[-1]
    job = '[[job]]\ninput = "scan.h5"\nsize = 16\noutput = "{}.h5"\n'
    own = job.format("by_index") + f'devices = "{last["index"]}"\n'
    own += job.format("by_uuid") + f'devices = "{last["uuid"][:12]}"\n'
    Path("jobs.toml").write_text(job.format("granted") + own)
    jobs = json.loads(run("batch", "jobs.toml", "--json", f"--devices={last['index']}")[0])["jobs"]
    assert [job["devices"] for job in jobs] == [str(last["index"]), str(last["index"]), last["uuid"][:12]]
