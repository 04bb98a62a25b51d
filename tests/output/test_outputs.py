"""Tests what an output and its preview hold, and that no file is lost or left half-written."""

import json
import os
import pty
import resource
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from program import reconstruct, refusal, run, simulate, start


def test_volume_file_describes_itself(counts):
    reconstruct("--size=4,3,2", "--voxel-size=0.5,1,2", "--volume-center=-3,5.5,4", "--filter=hann", "--sdd=301")
    with h5py.File("volume.h5") as file:
        group, data = file["volume"], file["volume/data"]
        assert (group.attrs["NX_class"], group.attrs["signal"], *group.attrs["axes"]) == ("NXdata", "data", *"zyx")
        assert (data.shape, data.dtype, data.attrs["units"]) == ((2, 3, 4), np.float32, "1/mm")
        assert list(data.attrs["element_size_um"]) == [2000, 1000, 500]
        assert [list(group[axis]) for axis in "xyz"] == [[-3.75, -3.25, -2.75, -2.25], [4.5, 5.5, 6.5], [3, 5]]
        assert file.attrs["format_version"] == 1 and file.attrs["program_version"] in run("--version")[0]
        settings = json.loads(file["settings"][()])
    assert (settings["filter"], settings["mask"], settings["scan"]["source_to_detector"]) == ("hann", "fov", 301)


def test_file_name_that_is_not_utf8(counts):
    name = os.fsdecode(b"Pr\xfcfling {1}.h5")
    os.rename("scan.h5", name)
    reconstruct(scan=name)
    assert json.loads(run("info", "volume.h5", "--json")[0])["settings"]["scan"]["file"].endswith(
        "Pr\ufffdfling {1}.h5"
    )


@pytest.mark.parametrize("flags", [["-o", "old"], ["-o", "volume.h5", "--preview", "old"]])
def test_existing_file_is_replaced_only_on_request(counts, flags):
    Path("old").write_text("precious")
    assert "--overwrite" in refusal("fdk", "scan.h5", *flags)
    assert Path("old").read_text() == "precious"
    run("fdk", "scan.h5", *flags, "--overwrite")
    assert Path("old").read_bytes()[1:4] in (b"HDF", b"PNG")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("scan.h5 -o scan.h5", "input"),
        ("scan.h5 -o soft.h5", "input"),
        ("soft.h5 -o scan.h5", "input"),
        ("scan.h5 -o hard.partial", "input"),
        ("hard.partial -o hard", "input"),
        ("scan.h5 -o v.h5 --preview scan.h5", "input"),
        ("scan.h5 -o v.h5 --preview ./v.h5", "different names"),
        ("scan.h5 -o v.h5 --preview v.h5.partial", "different names"),
        ("scan.h5 -o v.h5 --preview absent/v.png", "absent"),
        ("scan.h5 -o absent/v.h5", "does not exist"),
        ("scan.h5 -o .", "directory"),
        ("scan.h5 -o pipe", "pipe"),
        ("scan.h5 -o v.h5 --size 60000 --voxel-size 0.001", "disk space"),
    ],
)
def test_unusable_output(counts, line, words):
    os.symlink("scan.h5", "soft.h5")
    os.link("scan.h5", "hard.partial")
    os.mkfifo("pipe")
    scan = Path("scan.h5").read_bytes()
    assert words in refusal("fdk", *line.split(), "--overwrite")
    assert Path("scan.h5").read_bytes() == scan


def test_file_size_limit_is_checked_first(counts):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    assert "ulimit" in refusal("fdk", "scan.h5", "-o", "volume.h5", preexec_fn=limit)


@pytest.fixture
def long_job():
    """Starts a reconstruction that would take minutes, and returns when its output is laid out."""
    simulate("--detector=16", "--pixel-size=6", "--views=20000")
    processes = []

    def start_job(**options):
        flags = ("--size=400", "--voxel-size=0.025", "--preview=volume.png", "--devices=cpu")
        processes.append(start("fdk", "scan.h5", "-o", "volume.h5", *flags, **options))
        partial, deadline = Path("volume.h5.partial"), time.monotonic() + 60
        while not (partial.exists() and partial.stat().st_size > 4 * 400**3):
            assert processes[-1].poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        return processes[-1]

    yield start_job
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_and_cleans_up(long_job, number):
    process = long_job()
    process.send_signal(number)
    assert "stopped" in process.communicate(timeout=20)[1] and process.returncode == 1
    assert sorted(os.listdir()) == ["phantom.json", "scan.h5"]


def test_live_writer_blocks_a_second_writer_and_a_dead_one_does_not(long_job):
    process = long_job()
    assert "another process" in refusal("fdk", "scan.h5", "-o", "volume.h5", "--overwrite")
    process.kill()
    process.wait()
    assert not os.path.exists("volume.h5")
    run("fdk", "scan.h5", "-o", "volume.h5", "--size=2")
    assert not os.path.exists("volume.h5.partial")


def test_terminal_gets_one_updating_line(long_job):
    screen, terminal = pty.openpty()
    long_job(stderr=terminal, variables={"TERM": "xterm"})
    os.close(terminal)
    text = b""
    while text.count(b"% after") < 3:
        text += os.read(screen, 1000)
    os.close(screen)
    assert text.count(b"\r") >= 3 and b"\n" not in text


def test_log_gets_plain_lines(long_job):
    line = long_job().stderr.readline()
    assert "% after" in line and "\033" not in line


def preview_panels(*flags):
    """Returns the three images of the preview from left to right, without their borders."""
    reconstruct("--preview=volume.png", *flags)
    image = np.asarray(Image.open("volume.png"))
    middle = (image.shape[0] - 56) // 2
    covered = np.concatenate([[0], (image[middle - 20 : middle + 20] < 255).any(0), [0]])
    edges = np.flatnonzero(np.diff(covered)).reshape(-1, 2)
    panels = []
    for left, right in edges[np.diff(edges)[:, 0] > 100]:
        outside = np.flatnonzero(image[:, left] == 255)
        panels.append(image[outside[outside < middle].max() + 1 : outside[outside > middle].min(), left:right])
    return [panel[1:-1, 1:-1] for panel in panels]


def test_preview_has_true_aspect_and_axes_that_point_right_and_up(counts):
    panels = preview_panels("--size=41,74,9", "--voxel-size=1,0.5,3", "--volume-center=0,0,1")
    assert [panel.shape for panel in panels] == [(404, 448), (295, 448), (295, 404)]
    rows, columns = np.nonzero(panels[0] > 220)
    assert np.allclose([columns.mean() - 224, 202 - rows.mean()], np.multiply([8, -4], 448 / 41), atol=5)


@pytest.mark.parametrize(
    "flags", ["--size=41,37,1", "--size=1", "--size=3000,2,2 --voxel-size=0.01", "--volume-center=0,0,90"]
)
def test_preview_of_an_odd_volume(counts, flags):
    reconstruct("--preview=volume.png", *flags.split())
    image = np.asarray(Image.open("volume.png"))
    assert max(image.shape) < 2000 and image.min() == 0 and len(np.unique(image)) > 200
