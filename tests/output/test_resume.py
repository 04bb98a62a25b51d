"""Tests --resume after kills, signals and full disks."""

import glob
import os
import random
import re
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from faults import wait_until
from formats import FLATS, FRAMES, GEOMETRY, write_images
from PIL import Image
from program import DEVICE, load, refusal, run, simulate, start
from volumes import ENCODINGS, assert_same, in_slabs, read_voxels, remove_volume

SIDE = 96
SLICE_BYTES = 4 * SIDE**2
JOB = ("fdk", "scan.h5", f"--size={SIDE}", "--voxel-size=0.4,0.4,0.3", "--precision=exact")


@pytest.fixture(autouse=True)
def scan(counts):
    pass


def uninterrupted(output="v.h5"):
    """Returns the voxels that the job writes in a single run."""
    name, *flags = output.split()
    run(*JOB, "-o", "whole-" + name, *flags, "--no-sync")
    return read_voxels("whole-" + name)


def interrupt(faults, output="v.h5", *flags):
    """Runs the job until the disk fills up, a little past the middle. Returns the number of slices kept."""
    voxel_bytes = 2 if "--window" in output else 4
    if "/" in output:
        faults.add("full", "slice_0060", after_bytes=1)
    elif ".zarr" in output:
        faults.add("full", "samples.64")
    else:
        faults.add("full", after_bytes=56 * SIDE**2 * voxel_bytes)
    errors = run(*JOB, "-o", *output.split(), in_slabs(JOB), *flags, status=1, variables=faults.variables)[1]
    assert "disk is full" in errors and "--resume" in errors
    kept = int(re.search(r"(\d+) finished slices are kept", errors)[1])
    assert 0 < kept < SIDE and not os.path.exists(output.split()[0])
    return kept


@pytest.mark.parametrize("output", ENCODINGS)
def test_every_format_resumes_after_a_full_disk_on_other_devices(faults, output):
    name = output.split()[0]
    kept = interrupt(faults, output, "--preview=v.png")
    errors = run(*JOB, "-o", *output.split(), "--preview=v.png", "--resume", f"--devices=cpu,{DEVICE}")[1]
    assert f"{kept} of {SIDE} slices are done" in errors
    assert_same(read_voxels(name), uninterrupted(output + " --preview=whole.png"))
    # The previews may differ slightly, because even a rounding error can move the percentiles of the grey scale.
    pictures = [np.asarray(Image.open(picture)).ravel() for picture in ("v.png", "whole.png")]
    assert np.corrcoef(*pictures)[0, 1] > 0.998
    assert not glob.glob("*partial*")
    assert not any(b"ctrecon work" in path.read_bytes() for path in Path().glob("v.*") if path.is_file())

    stamp = os.stat(name).st_mtime_ns
    assert "done already" in run(*JOB, "-o", *output.split(), "--resume", "--overwrite")[1]
    assert os.stat(name).st_mtime_ns == stamp


def test_finished_slabs_are_not_computed_again(faults):
    expected = uninterrupted()
    kept = interrupt(faults)
    with h5py.File("v.h5.partial") as file:
        offset = file["volume/data"].id.get_offset()
    with open("v.h5.partial", "r+b") as file:
        file.seek(offset)
        file.write(np.full(kept * SIDE**2, 7, np.float32).tobytes())
    faults.forget()
    run(*JOB, "-o", "v.h5", "--resume", variables=faults.variables)
    volume = read_voxels("v.h5")
    assert np.all(volume[:kept] == 7)
    assert_same(volume[kept:], expected[kept:])
    writes = [size for call, _, _, size in faults.trace() if call == "write" and size > SIDE]
    assert sum(writes) == (SIDE - kept) * SLICE_BYTES


def test_a_slice_is_recorded_only_after_it_is_on_the_disk(faults):
    run(*JOB, "-o", "v.h5", in_slabs(JOB), variables=faults.variables)
    with h5py.File("v.h5") as file:
        first = file["volume/data"].id.get_offset()
    # The first two writes append the list of marks, which has one byte for each slice, and its trailer.
    (_, _, marks, count), _trailer, *calls = faults.trace()
    assert count == SIDE
    written, syncing, synced, recorded = np.zeros(SIDE), None, np.zeros(SIDE, bool), np.zeros(SIDE, bool)
    starts = first + SLICE_BYTES * np.arange(SIDE)
    for call, _, offset, size in calls:
        covered = np.clip(offset + size, starts, starts + SLICE_BYTES) - np.clip(
            offset, starts, starts + SLICE_BYTES
        )
        if call == "write" and offset >= marks:
            assert synced[offset - marks :][:size].all()
            recorded[offset - marks :][:size] = True
        elif call == "write":
            written += covered
        elif call == "begin-sync":
            syncing = (covered == SLICE_BYTES) & (written == SLICE_BYTES)
        else:
            synced |= syncing
    assert recorded.all()


def test_computing_does_not_wait_for_the_disk_but_recording_does(faults):
    faults.add("hold", call="sync")
    with start(*JOB, "-o", "v.h5", in_slabs(JOB), variables=faults.variables) as process:
        wait_until(lambda: sum(size for call, _, _, size in faults.trace() if call == "write") > SIDE * SLICE_BYTES)
        wait_until(lambda: faults.left() == 0)
        process.kill()
    assert "continuing" not in run(*JOB, "-o", "v.h5", "--resume")[1]


def test_slices_that_never_waited_for_the_disk_do_not_outlast_a_restart(faults):
    kept = interrupt(faults, "v.h5", "--no-sync")
    shutil.copy("v.h5.partial", "w.h5.partial")
    assert f"{kept} of" in run(*JOB, "-o", "w.h5", "--resume")[1]
    with open("/proc/sys/kernel/random/boot_id", "rb") as boot, open("v.h5.partial", "r+b") as file:
        file.seek(file.read().rindex(boot.read().strip()))
        file.write(b"earlier!")
    assert "continuing" not in run(*JOB, "-o", "v.h5", "--resume")[1]
    assert_same(read_voxels("v.h5"), read_voxels("w.h5"))


def test_a_hundred_kills_at_random_moments(faults):
    side, views, memory = (128, 240, "3MiB") if DEVICE == "cpu" else (256, 4000, "24MiB")
    simulate("--detector=64", f"--views={views}")
    job = ("fdk", "scan.h5", f"--size={side}", f"--voxel-size={40 / side}", "--precision=exact", "--resume")
    lists = [f"{DEVICE}:memory={memory}", f"{DEVICE}:memory={memory},{DEVICE}:memory={memory}"]

    def begin(devices, output, waits):
        """Starts the job. With `waits`, returns only once voxels are written, or the job has ended.

        A GPU takes longer to start than to do this job, so most kills would otherwise come before any work.
        """
        faults.forget()
        process = start(*job, "--devices", devices, "-o", *output.split(), variables=faults.variables)
        wait_until(lambda: not waits or len(faults.trace(most_bytes=400)) > 3 or process.poll() is not None)
        return process

    expected = {}
    for output in ENCODINGS:
        with begin(lists[0], output, waits=True) as process:
            began = time.monotonic()
            assert process.wait() == 0
        name, seconds = output.split()[0], time.monotonic() - began
        expected[output] = read_voxels(name), seconds
        remove_volume(name)

    generator = random.Random(8)
    kills = continued = 0
    while kills < 100:
        output = generator.choice(ENCODINGS)
        name, (voxels, seconds) = output.split()[0], expected[output]
        status = None
        while status != 0:
            with begin(generator.choice(lists), output, waits=generator.random() < 0.75) as process:
                time.sleep(generator.uniform(0, seconds))
                if kills < 100:
                    process.kill()
                errors, status = process.communicate()[1], process.returncode
            assert status in (0, -signal.SIGKILL), errors
            kills += status != 0
            continued += "continuing" in errors
        assert_same(read_voxels(name), voxels)
        assert not glob.glob("*partial*")
        remove_volume(name)
    print(f"{continued} runs continued earlier work")
    assert continued >= 10


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_job_soon_and_leaves_it_resumable(faults, number):
    faults.add("hold", after_bytes=32 * SLICE_BYTES)
    with start(*JOB, "-o", "v.h5", in_slabs(JOB), variables=faults.variables) as process:
        wait_until(lambda: faults.left() == 0)
        process.send_signal(number)
        began = time.monotonic()
        time.sleep(0.3)
        faults.release()
        errors = process.communicate()[1]
    assert time.monotonic() - began < 2 and process.returncode == 1
    assert "stopped" in errors and "with --resume" in errors
    assert "continuing" in run(*JOB, "-o", "v.h5", "--resume")[1]
    assert_same(read_voxels("v.h5"), uninterrupted())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--filter=hann", 'filter was "ram-lak" and is "hann"'),
        ("--center-column=23", "center_column"),
        ("--rings=2", "rings was not set"),
        ("--slices=0:50", "size"),
        ("--precision=fast", "precision"),
        ("--type=uint16", "type"),
        ("--compress", "compress"),
    ],
)
def test_other_settings_are_refused_and_nothing_is_lost(faults, flags, words):
    kept = interrupt(faults)
    assert words in refusal(*JOB, "-o", "v.h5", "--resume", flags)
    assert f"{kept} of" in run(*JOB, "-o", "v.h5", "--resume", "--host-memory=1GiB")[1]
    assert "other settings" in refusal(*JOB, "-o", "v.h5", "--resume", flags)


@pytest.mark.parametrize("output", ["v.h5", "v/", "v.h5 --compress"])
def test_another_input_is_refused_without_overwrite(faults, output):
    interrupt(faults, output)
    with h5py.File("scan.h5", "r+") as file:
        file["exchange/data"][5, 16, 20] -= 500
    assert "input files have changed" in refusal(*JOB, "-o", *output.split(), "--resume")
    assert "continuing" not in run(*JOB, "-o", *output.split(), "--resume", "--overwrite")[1]
    assert_same(read_voxels(output.split()[0]), uninterrupted(output))


def test_other_lines_of_the_same_angle_file_are_another_job(faults):
    angles = load("exchange/theta")
    np.savetxt("angles.txt", np.concatenate([angles, angles + 0.5 * (np.arange(len(angles)) == 9)]))
    interrupt(faults, "v.h5", "--angles=angles.txt", "--angle-lines=1:72")
    assert "views" in refusal(*JOB, "-o", "v.h5", "--resume", "--angles=angles.txt", "--angle-lines=73:144")


def test_scans_that_share_name_size_and_time_are_told_apart():
    run(*JOB, "-o", "v.h5")
    stamp = os.stat("scan.h5")
    with h5py.File("scan.h5", "r+") as file:
        file["exchange/data"][()] -= 1
    os.utime("scan.h5", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert "input files have changed" in refusal(*JOB, "-o", "v.h5", "--resume")


def test_the_work_may_move_to_another_folder_with_its_scan(faults):
    kept = interrupt(faults)
    os.mkdir("moved")
    for name in ("scan.h5", "v.h5.partial"):
        shutil.copy2(name, "moved")
    assert f"{kept} of" in run(JOB[0], "moved/scan.h5", *JOB[2:], "-o", "moved/v.h5", "--resume")[1]


@pytest.mark.parametrize("earlier", ["v.h5", "v.h5 --compress", "v/"])
def test_without_resume_earlier_work_is_discarded_only_once_the_job_can_run(faults, earlier):
    interrupt(faults, earlier)
    for devices in ("99", "cpu:memory=1KiB"):
        refusal(*JOB, "-o", *earlier.split(), "--devices", devices)
    assert "starting anew" in run(*JOB, "-o", *earlier.split(), "--filter=hann")[1]
    assert_same(read_voxels(earlier.split()[0]), uninterrupted(earlier + " --filter=hann"))
    assert not glob.glob("*partial*")


def test_folders_of_images_that_share_names_sizes_and_times_are_told_apart():
    frames = load(FRAMES)
    tifffile.imwrite("flats.tif", load(FLATS))
    for folder, images in (("a", frames), ("b", frames - 1)):
        write_images(folder + "/images/{:03}.tif", images)
        for path in glob.glob(folder + "/images/*"):
            os.utime(path, (0, 0))
    job = (*JOB[2:], *GEOMETRY, "--flats=flats.tif", "-o", "v.h5")
    run("fdk", "a/images", *job, "--shard=0/2")
    assert "input files have changed" in refusal("fdk", "b/images", *job, "--shard=1/2")


@pytest.mark.parametrize("name", ["v.h5", "v.tif", "v.nrrd", "v/"])
def test_a_damaged_output_is_not_done(name):
    run(*JOB, "-o", name)
    damaged = "v/slice_0007.tif" if name == "v/" else name
    os.truncate(damaged, os.path.getsize(damaged) - 8192)
    assert "not the whole result" in refusal(*JOB, "-o", name, "--resume")


@pytest.mark.parametrize("output", ["v.h5", "v/"])
def test_damaged_work_is_done_again(faults, output):
    interrupt(faults, output)
    os.remove("v.partial/slice_0003.tif") if output == "v/" else os.truncate("v.h5.partial", 50 * SLICE_BYTES)
    assert "continuing" not in run(*JOB, "-o", output, "--resume")[1]
    assert_same(read_voxels(output), uninterrupted(output))


def test_a_live_writer_blocks_a_second_run_with_resume(faults):
    faults.add("hold", after_bytes=32 * SLICE_BYTES)
    with start(*JOB, "-o", "v.h5", in_slabs(JOB), variables=faults.variables) as process:
        wait_until(lambda: faults.left() == 0)
        assert "another process" in refusal(*JOB, "-o", "v.h5", "--resume")
        faults.release()
        assert process.wait() == 0
    assert_same(read_voxels("v.h5"), uninterrupted())


ITERATE = ("iterate", "scan.h5", "--size=20", "--voxel-size=2", "--iterations=6", "--checkpoint-seconds=0")


@pytest.mark.parametrize("method", ["sirt --start=fdk", "os-sart --non-negative", "cgls", "fista-tv", "pwls"])
def test_iterate_resumes_from_its_checkpoint_to_the_same_result(faults, method):
    job = (*ITERATE, "--method", *method.split())
    run(*job, "-o", "whole.h5", variables=faults.variables)
    bytes_of_all_five = sum(
        size for call, name, _, size in faults.trace() if call == "write" and "checkpoint" in name
    )
    faults.add("kill", "checkpoint", after_bytes=bytes_of_all_five // 2)
    run(*job, "-o", "v.h5", status=-signal.SIGKILL, variables=faults.variables)
    assert "iterations was 6" in run(*job, "-o", "v.h5", "--resume", "--iterations=7", status=2)[1]
    errors = run(*job, "-o", "v.h5", "--resume")[1]
    done = int(re.search(r"continuing after iteration ([23])", errors)[1])
    assert re.findall(r"iteration (\d): residual", errors) == [str(i) for i in range(done + 1, 7)]
    assert np.array_equal(read_voxels("v.h5"), read_voxels("whole.h5"))
    assert load("settings", "v.h5") == load("settings", "whole.h5")
    assert not glob.glob("*partial*")
    assert "done already" in run(*job, "-o", "v.h5", "--resume")[1]


def test_a_checkpoint_that_cannot_be_written_does_not_fail_the_job(faults):
    faults.add("full", "checkpoint")
    assert "without a checkpoint" in run(*ITERATE, "-o", "v.h5", variables=faults.variables)[1]
    assert os.path.exists("v.h5")


@pytest.mark.parametrize("damage", ["voxels", "residual", "end"])
def test_a_damaged_checkpoint_is_not_continued(faults, damage):
    run(*ITERATE, "-o", "whole.h5", variables=faults.variables)
    written = sum(size for call, name, _, size in faults.trace() if call == "write" and "checkpoint" in name)
    faults.add("kill", "checkpoint", after_bytes=written // 2)
    run(*ITERATE, "-o", "v.h5", status=-signal.SIGKILL, variables=faults.variables)
    path = Path("v.h5.partial.checkpoint")
    data = bytearray(path.read_bytes())
    if damage == "end":
        del data[-100:]
    else:
        data[16000 if damage == "voxels" else re.search(rb'"residuals": \[\s*\d+\.', data).end() + 2] ^= 1
    path.write_bytes(data)
    errors = run(*ITERATE, "-o", "v.h5", "--resume")[1]
    assert "damaged" in errors and "continuing" not in errors and "warning" not in errors
    assert np.array_equal(read_voxels("v.h5"), read_voxels("whole.h5"))


@pytest.mark.parametrize(
    ("output", "delete"),
    [("v/", "v.partial"), ("v/", "v.partial/*"), ("v.h5", "v.h5.partial"), ("v.h5 --shard=0/2", "v.h5.partial.*")],
)
def test_work_that_another_job_has_replaced_is_left_alone(faults, output, delete):
    job = (*JOB, "-o", *output.split(), in_slabs(JOB))
    faults.add("hold", "slice_0030" if output == "v/" else ".partial", after_bytes=1)
    with start(*job, "--filter=hann", variables=faults.variables) as first:
        wait_until(lambda: faults.left() == 0)
        for path in glob.glob(delete):
            shutil.rmtree(path) if os.path.isdir(path) else os.remove(path)
        faults.add("kill", "slice_0020" if output == "v/" else ".partial", after_bytes=1)
        run(*job, status=-signal.SIGKILL, variables=faults.variables)

        def work():
            return {
                path: path.read_bytes() for path in Path().rglob("*") if "partial" in str(path) and path.is_file()
            }

        before = work()
        faults.release()
        assert "removed or replaced" in first.communicate()[1] and first.returncode == 1
    assert before and work() == before and not os.path.exists(output.split()[0])


@pytest.mark.parametrize("flags", [(), ("--no-sync",)])
@pytest.mark.parametrize("lost", ["slice_0030.tif", "slice_0095.tif"])
def test_a_slice_that_is_deleted_in_mid_run_fails_the_job(faults, lost, flags):
    faults.add("hold", "slice_0030", after_bytes=1)
    with start(*JOB, "-o", "v/", in_slabs(JOB), *flags, variables=faults.variables) as job:
        wait_until(lambda: faults.left() == 0)
        os.remove("v.partial/" + lost)
        faults.release()
        assert "removed or replaced" in job.communicate()[1] and job.returncode == 1
    assert not os.path.exists("v")


def mode_of(path):
    return os.stat(path).st_mode & 0o777


@pytest.mark.parametrize(
    ("job", "name", "word"),
    [
        ((*JOB, "--preview=v.png"), "v.h5", ".partial"),
        ((*JOB, "--compress"), "v.h5", "0-of-1"),
        (JOB, "v/", "slice_0030"),
        (ITERATE, "v.nrrd", "checkpoint"),
        (("convert", "scan.h5"), "v.h5", ".partial"),
    ],
)
def test_overwrite_keeps_the_mode_and_the_work_is_as_private(faults, job, name, word):
    run(*job, "-o", name, "--no-sync")
    for path in [*Path().glob("v*"), *Path().glob("v/*")]:
        path.chmod(0o750 if path.is_dir() else 0o440 if path.suffix == ".h5" else 0o640)
    before = {path: mode_of(path) for path in [*Path().glob("v*"), *Path().glob("v/*")]}
    faults.add("hold", word)
    with start(*job, "-o", name, "--overwrite", "--no-sync", variables=faults.variables, umask=0) as process:
        wait_until(lambda: faults.left() == 0)
        work = {mode_of(path) for path in glob.glob("*partial*")}
        faults.release()
        assert process.wait() == 0
    assert work == {0o750 if name == "v/" else 0o640}
    assert {path: mode_of(path) for path in before} == before
