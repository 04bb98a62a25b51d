"""Tests whom the viewer's server answers, what it refuses, and where it writes."""

import json
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from program import DEVICE, ENVIRONMENT, PROGRAM, load, refusal, run, simulate
from viewer import viewing


@pytest.fixture
def viewer(counts):
    with viewing("scan.h5", "-o", "out.h5", "--no-sync") as started:
        yield started


def test_only_requests_with_the_token_from_the_page_get_anything(viewer):
    own = f"127.0.0.1:{viewer.port}"
    wrong_token = viewer.root[:-2] + ("0/" if viewer.root[-2] != "0" else "1/")
    change = json.dumps({"changes": {"--roll": "1"}})
    for path in ("", "main.js", "api/state", "api/plane?index=0", "api/settings.toml"):
        assert viewer.request("GET", path)[0] == 200
        for asked, headers in [
            ("/" + path, {}),
            (wrong_token + path, {}),
            (path, {"Origin": "http://example.org"}),
            (path, {"Origin": "null"}),
            (path, {"Origin": "http://127.0.0.1:1"}),
            (path, {"Host": f"example.org:{viewer.port}"}),
            (path, {"Host": f"localhost.example.org:{viewer.port}"}),
        ]:
            status, body = viewer.request("GET", asked, headers=headers)
            assert status == 403 and list(json.loads(body)) == ["error"] and viewer.root.encode() not in body
    assert viewer.request("POST", "api/settings", change, {"Origin": "http://example.org"})[0] == 403
    assert viewer.request("POST", "/api/settings", change)[0] == 403
    assert viewer.state()["revision"] == 1
    assert viewer.request("POST", "api/settings", change, {"Origin": f"http://{own}"})[0] == 200
    # An SSH tunnel may begin at another port.
    assert viewer.request("GET", "", headers={"Host": "localhost:9", "Origin": "http://localhost:9"})[0] == 200
    assert viewer.request("GET", viewer.root[:-1])[0] == 308


def test_it_listens_on_loopback_alone_and_shares_its_port_with_nobody(viewer):
    tables = Path("/proc/net/tcp").read_text()
    assert re.findall(rf"(\w{{8}}):{viewer.port:04X} 00000000:0000 0A", tables) == ["0100007F"]
    assert "another --port" in refusal("view", "scan.h5", "--port", viewer.port)
    with viewing("scan.h5") as other:
        assert other.root != viewer.root and len(other.root) == 34


def test_no_other_file_is_served_or_named(viewer):
    for path in ("scan.h5", "../scan.h5", "%2e%2e/scan.h5", f"./{os.getcwd()}/scan.h5", "jsconfig.json"):
        assert viewer.request("GET", path)[0] == 404
    for flag in ("--flats", "--angles", "--shifts", "--preview", "--overwrite", "--devices", "--raw"):
        assert "cannot change" in viewer.change({flag: "scan.h5"}, 400)["error"]
    assert "no flag" in viewer.change({"--output": "other.h5"}, 400)["error"]


def test_bad_requests_are_refused_and_change_nothing(viewer):
    before = viewer.plane(index=16)
    for query, words in [
        ("plane", "index"),
        ("plane?index=32", "0 to 31"),
        ("plane?index=1&axis=w", "z, y, x"),
        ("plane?index=1&across=5:5", "across"),
        ("plane?index=1&up=0:99999999999999999999", "up"),
        ("plane?index=1&step=0", "step"),
        ("frame?view=72", "0 to 71"),
        ("sinogram?row=-1", "row"),
    ]:
        status, body = viewer.request("GET", "api/" + query)
        assert status == 400 and words in json.loads(body)["error"]
    for body in ("", "{", "[]", "{}", '{"changes": {"--roll": 1}}', "[" * 50000):
        assert viewer.request("POST", "api/settings", body)[0] == 400
    status, body = viewer.request("POST", "api/settings", " " * 200000)
    assert status == 413 and b"64 KiB" in body
    assert viewer.request("POST", "api/settings", "{}", {"Content-Type": "text/plain"})[0] == 415
    assert viewer.request("DELETE", "api/job")[0] == 405
    assert viewer.request("GET", "api/plane?index=1&long=" + "x" * 70000)[0] == 414
    with socket.create_connection(("127.0.0.1", viewer.port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nnonsense\r\n\r\n")
        assert not connection.recv(100).startswith(b"HTTP/1.1 200")
    assert "window" in viewer.change({"--type": "uint16", "--window": "5,1"}, 400)["error"]
    assert viewer.change({"--roll": "much"}, 400)["error"].startswith("--roll: 'much' is not a number")
    assert "source's path" in viewer.change({"--center-column": "20", "--size": "900"}, 400)["error"]
    assert "degrees" in viewer.change({"--views": ":12"}, 400)["error"]
    assert viewer.state()["settings"] == {"--no-sync": ""} and np.array_equal(viewer.plane(index=16), before)
    viewer.change({"--size": "5000,5000,1", "--voxel-size": "0.001"})
    assert b"too large" in viewer.request("GET", "api/plane?index=0")[1]


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU answers before the next request arrives")
def test_a_newer_request_cancels_an_older_one(viewer):
    viewer.change({"--size": "4096,4096,1", "--voxel-size": "0.005"})
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(viewer.request, "GET", "api/plane?index=0&pane=z")
        while not slow.done():
            assert viewer.request("GET", "api/plane?index=0&pane=z&step=512")[0] in (200, 409)
    assert slow.result()[0] == 409


def test_the_job_gives_the_volume_of_the_command_and_replaces_only_its_own(counts):
    name = "-it's $(a) \x01\udcff scan.h5"
    os.rename("scan.h5", name)
    with viewing("./" + name, "-o", "my out.h5", "--no-sync") as viewer:
        command = viewer.change({"--roll": "-0.5", "--volume-center": "-1,2,0", "--filter": "hann"})["command"]
        Path("saved.toml").write_bytes(viewer.get("api/settings.toml"))
        Path("my out.h5").write_text("precious")
        viewer.post("api/job", {"replace": True})
        assert "exists" in viewer.finished_job()["error"] and Path("my out.h5").read_text() == "precious"
        os.remove("my out.h5")
        for body, state in [({}, "done"), ({}, "failed"), ({"replace": True}, "done")]:
            viewer.post("api/job", body)
            assert viewer.finished_job()["state"] == state
    os.rename("my out.h5", "job.h5")
    subprocess.run(["bash", "-c", command.replace("ctrecon", PROGRAM, 1)], env=ENVIRONMENT, check=True)
    run("fdk", "./" + name, "-o", "saved.h5", "--settings", "saved.toml", "--no-sync")
    for other in ("my out.h5", "saved.h5"):
        assert np.array_equal(load("volume/data", other), load("volume/data", "job.h5"))


def test_a_job_needs_an_output_and_can_be_cancelled(counts):
    with viewing("scan.h5") as viewer:
        assert "-o" in viewer.post("api/job", {}, 400)["error"]
    assert sorted(os.listdir()) == ["phantom.json", "scan.h5"]
    with viewing("scan.h5", "-o", "out.h5", "--size=600", "--voxel-size=0.05") as viewer:
        viewer.post("api/job", {})
        viewer.post("api/job/cancel", {})
        assert viewer.finished_job()["state"] == "cancelled" and not os.path.exists("out.h5")


def test_an_unfinished_request_does_not_keep_the_viewer_from_ending(counts):
    with socket.socket() as connection, viewing("scan.h5") as viewer:
        connection.connect(("127.0.0.1", viewer.port))
        connection.sendall(b"GET / HTTP/1.1\r\n")
        viewer.process.terminate()
        assert viewer.process.wait(timeout=4) == 0


def test_a_bad_start_is_refused_at_once(counts):
    assert "missing.h5" in refusal("view", "missing.h5")
    assert "--port" in refusal("view", "scan.h5", "--port=70000")
    assert "--cutoff" in refusal("view", "scan.h5", "--cutoff=2")
    run("fdk", "scan.h5", "-o", "volume.h5", "--no-sync")
    assert "leave out --roll" in refusal("view", "volume.h5", "--roll=1")


def test_memory_is_flat_over_many_requests():
    simulate("--photons=5000")
    with viewing("scan.h5", "--size=128", "--voxel-size=0.25") as viewer:

        def resident_kib_after(requests):
            for i in range(requests):
                if i % 5 == 0:
                    viewer.change({"--center-column": str(23 + i % 7 / 7), "--beam-hardening": f"1,{i % 3}"})
                viewer.plane(axis="zyx"[i % 3], index=i % 32)
            return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{viewer.process.pid}/status").read_text())[1])

        # The allocator's own share varies by some MiB. Keeping each plane would add 25 MiB, and each scan 34 MiB.
        warm = resident_kib_after(200)
        assert resident_kib_after(400) < warm + 12 * 1024
