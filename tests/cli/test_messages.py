"""Tests that messages harm neither an output nor a terminal."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from program import run
from volumes import read_voxels

NAME = "a\x1b[31m\n\x9bb.h5"
SHOWN = r"a\x1b[31m\x0a\xc2\x9bb.h5"


@pytest.fixture(autouse=True)
def scan(counts):
    pass


def closing(*descriptors):
    return {"preexec_fn": lambda: [os.close(descriptor) for descriptor in descriptors]}


@pytest.mark.parametrize("closed", [(2,), (1, 2), (0, 1, 2)])
def test_closed_streams_leave_the_outputs_whole(closed):
    job = ("fdk", "scan.h5", "--size=8", "--no-sync", "--open-beam=500")
    run(*job, "-o", "expected.h5")
    for name in ("v.unknown", "v.nrrd"):
        run(*job, "-o", name, **closing(*closed))
        np.testing.assert_array_equal(read_voxels(name), read_voxels("expected.h5"))
    Path("jobs.toml").write_text('[[job]]\ninput = "scan.h5"\noutput = "b.h5"\nsize = 8\nopen-beam = 500\n')
    run("batch", "jobs.toml", "--no-sync", status=1 if 1 in closed else 0, **closing(*closed))
    np.testing.assert_allclose(read_voxels("b.h5"), read_voxels("expected.h5"), atol=1e-4)


def test_control_characters_are_escaped_in_text_and_kept_in_json():
    os.mkdir("in")
    shutil.copy("scan.h5", "in/" + NAME)
    Path("jobs.toml").write_text('[[job]]\nglob = "in/*"\noutput = "out/{name}"\nsize = 8\nopen-beam = 500\n')
    texts = [
        *run("batch", "jobs.toml", "--no-sync"),
        Path("jobs.logs", SHOWN + ".log").read_text(),
        run("info", "in/" + NAME)[0],
        run("info", "out/" + NAME)[0],
        run("info", NAME, status=2)[1],
        run("fdk", "in/" + NAME, "-o", NAME, "--size=8", "--no-sync")[1],
    ]
    for text in texts:
        assert SHOWN in text and "\x1b" not in text and "\x9b" not in text
    (job,) = json.loads(run("batch", "jobs.toml", "--json")[0])["jobs"]
    assert job["input"] == "in/" + NAME and NAME in " ".join(job["warnings"])
