"""Tests ctrecon convert for volumes."""

import glob
import json
import os
import re
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from faults import wait_until
from numpy.testing import assert_allclose, assert_array_equal
from program import load, refusal, run, simulate, start

VALUES = np.random.default_rng(0).gamma(4, 0.005, (21, 26, 37)).astype("f4") - 0.01
VOXEL, ORIGIN = np.array([0.5, 0.25, 0.75]), np.array([3.0, -20.0, 7.0])
FORMATS = ["v.h5", "v.tif", "v/", "v.nrrd", "v.mha", "v.mhd", "v.vgi", "v.ome.zarr", "v.dcm/"]


def axes_for(values):
    return [ORIGIN[i] + VOXEL[i] * np.arange(values.shape[2 - i]) for i in range(3)]


def write_source(values=VALUES, attributes=None, **storage):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("volume/data", data=values, **storage).attrs.update(attributes or {})
        for name, axis in zip("xyz", axes_for(values), strict=True):
            file["volume/" + name] = axis


@pytest.fixture(autouse=True)
def source():
    write_source()


def convert(*flags, source="in.h5"):
    """Returns the stored voxels of the source's conversion to out.h5."""
    run("convert", source, "-o", "out.h5", "--overwrite", "--no-sync", *flags)
    return load("volume/data", "out.h5")


def info(name):
    return json.loads(run("info", name, "--json")[0])


def means(values, side):
    counts = np.array(values.shape) // side
    cubes = values[tuple(map(slice, counts * side))].reshape(counts[0], side, counts[1], side, counts[2], side)
    return cubes.mean((1, 3, 5), dtype=float)


def assert_placed(axes):
    for name, axis in zip("xyz", axes, strict=True):
        assert_allclose(load("volume/" + name, "out.h5"), axis, atol=1e-6)


@pytest.mark.parametrize("name", FORMATS)
def test_levels_window_grid_units_and_warnings_survive_every_format(name):
    levels = np.random.default_rng(1).integers(0, 2**16, VALUES.shape, "u2")
    write_source(levels, {"window": [-0.02, 0.1], "units": "mm"})
    with h5py.File("in.h5", "r+") as file:
        file["settings"] = json.dumps({"method": "fdk", "filter": "hann", "warnings": ["the axis\nis doubtful"]})
    assert "warning: when in.h5 was made: the axis" in run("convert", "in.h5", "-o", name, "--no-sync")[1]
    for path in {name, name.rstrip("/")}:
        facts = info(path)
        assert (facts["kind"], facts["type"], facts["units"]) == ("volume", "uint16", "mm")
        assert facts["warnings"] == ["the axis\nis doubtful"]
        assert facts["settings"]["original"] == {"method": "fdk", "filter": "hann"}
    assert_array_equal(convert(source=name.rstrip("/")), levels)
    assert_placed(axes_for(levels))
    assert info("out.h5")["window"] == pytest.approx([-0.02, 0.1])
    assert "--strict" in run("convert", name, "-o", "strict.h5", "--strict", status=2)[1]


@pytest.mark.parametrize("name", FORMATS)
def test_project_takes_every_format_and_nothing_converts_onto_its_input(name):
    run("simulate", "-o", "scan.h5", "--detector=24,24", "--views=4", "--pixel-size=6", "--no-sync")
    run("convert", "in.h5", "-o", name, "--no-sync")
    for flags in ([], ["--shard=0/2"]):
        assert "input" in refusal("convert", name.rstrip("/"), "-o", "./" + name, "--overwrite", *flags)
    for volume, output in (("in.h5", "expected.h5"), (name.rstrip("/"), "found.h5")):
        run("project", volume, "--like=scan.h5", "-o", output, "--no-sync")
    expected = load("exchange/data", "expected.h5")
    assert expected.max() > 0.05
    assert_allclose(load("exchange/data", "found.h5"), expected, atol=1e-4)


def test_two_formats_that_name_the_same_raw_file_do_not_lose_it():
    run("convert", "in.h5", "-o", "v.vgi", "--no-sync")
    with start("convert", "v.vgi", "-o", "v.mhd", "--type=uint8", "--overwrite") as process:
        process.communicate()
    assert_array_equal(convert(source="v.vgi"), VALUES)


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, 6, 16), "compression": "gzip"}], ids=["plain", "chunked"])
@pytest.mark.parametrize(
    ("region", "side"), [("5:35,1:22,3:18", 3), ("1:,1:,1:", 2), (":,:,:", 4), ("36:,:1,7:9", 1), (":,:,:", 21)]
)
def test_region_and_bin_keep_each_voxels_place(storage, region, side):
    write_source(**storage)
    x, y, z = (slice(*(int(end) if end else None for end in text.split(":"))) for text in region.split(","))
    assert_allclose(convert(f"--region={region}", f"--bin={side}"), means(VALUES[z, y, x], side), atol=1e-8)
    kept = [axis[part] for axis, part in zip(axes_for(VALUES), (x, y, z), strict=True)]
    assert_placed([axis[: len(axis) // side * side].reshape(-1, side).mean(1) for axis in kept])
    assert_allclose(info("out.h5")["volume"]["voxel_size"], side * VOXEL)


@pytest.mark.parametrize("chunks", [None, (32, 64, 64)])
def test_many_blocks_in_little_memory(chunks):
    values = np.random.default_rng(2).integers(0, 256, (70, 130, 700), "u1")
    write_source(values, chunks=chunks, compression="lzf" if chunks else None)
    assert_array_equal(convert("--host-memory=16MiB"), values)
    binned = convert("--region=3:,1:,5:", "--bin=2", "--type=float32", "--host-memory=32MiB")
    assert_array_equal(binned, means(values[5:, 1:, 3:], 2))
    assert "--host-memory" in refusal("convert", "in.h5", "-o", "v.h5", "--host-memory=1MiB")


def test_resident_memory_stays_far_below_the_volume(faults):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("volume/data", (96, 512, 1024), "f4")[-1] = 1
        for name, size in zip("zyx", file["volume/data"].shape, strict=True):
            file["volume/" + name] = np.arange(size)
    faults.add("hold", after_bytes=180 * 2**20)
    job = ("convert", "in.h5", "-o", "v.nrrd", "--no-sync", "--host-memory=16MiB")
    with start(*job, variables=faults.variables) as process:
        wait_until(lambda: faults.left() == 0)
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
        faults.release()
        process.communicate()
    assert process.returncode == 0 and int(peak[1]) < 96 * 1024


def test_nan_and_infinity_are_copied_and_stay_out_of_the_window():
    values = VALUES.copy()
    values[3, 4, 5:8] = np.nan, np.inf, -np.inf
    write_source(values)
    assert_array_equal(convert(), values)
    assert list(convert("--type=uint8")[3, 4, 5:8]) == [0, 255, 0]
    finite = values[np.isfinite(values)]
    assert info("out.h5")["window"] == pytest.approx([finite.min(), finite.max()])


def test_which_type_and_window_an_integer_volume_gets():
    levels = np.random.default_rng(3).integers(10, 200, VALUES.shape, "u1")
    write_source(levels, {"window": [-1, 1.55]})
    assert_array_equal(convert(), levels)
    assert_array_equal(convert("--type=uint8"), levels)
    assert_array_equal(convert("--type=uint16"), levels.astype("u2") * 257)
    assert_allclose(convert("--type=float32"), levels / 100 - 1, atol=1e-6)
    assert_array_equal(convert("--window=0,2.55"), np.maximum(levels, 100) - 100)
    stretched = convert("--window=auto")
    assert (stretched.dtype, stretched.min(), stretched.max()) == ("u1", 0, 255)
    write_source(levels.astype(">i2") - 100, {"units": "HU"})
    assert_array_equal(convert(), levels - 100.0)
    assert info("out.h5")["units"] == "HU"


def test_levels_are_kept_even_if_float32_cannot_tell_them_apart():
    levels = np.random.default_rng(6).integers(0, 2**16, VALUES.shape, "u2")
    write_source(levels, {"window": [1000, 1001]})
    assert_array_equal(convert("--region=3:,:,1:"), levels[1:, :, 3:])


def test_percentiles_are_those_of_the_binned_region():
    convert("--type=uint16", "--window=5%,99%", "--region=:20,:,:", "--bin=2")
    assert_allclose(info("out.h5")["window"], np.percentile(means(VALUES[:, :, :20], 2), [5, 99]), rtol=1e-5)


@pytest.mark.parametrize("output", ["v.h5 --compress", "v/", "v.ome.zarr"])
def test_shards_agree_on_the_window(output):
    flags = ("--type=uint8", "--window=1%,99%")
    expected = convert(*flags)
    for index in (2, 0, 1):
        assert not os.path.exists(output.split()[0])
        run("convert", "in.h5", "-o", *output.split(), *flags, f"--shard={index}/3")
    assert_array_equal(convert(source=output.split()[0]), expected)
    assert "done already" in run("convert", "in.h5", "-o", *output.split(), *flags, "--shard=1/3")[1]
    assert not glob.glob("*partial*")


@pytest.fixture
def large():
    """Writes a volume in which each slice is a block of its own."""
    values = np.random.default_rng(4).random((6, 1024, 1024), "f4")
    write_source(values)
    return values


ONE_BLOCK = "--host-memory=5MiB"


def test_it_resumes_after_a_full_disk(large, faults):
    job = ("convert", "in.h5", "-o", "v.nrrd", ONE_BLOCK)
    faults.add("full", after_bytes=3 * large[0].nbytes)
    assert "3 finished slices are kept" in run(*job, status=1, variables=faults.variables)[1]
    assert "bin was not set" in refusal(*job, "--resume", "--bin=2")
    assert "3 of 6 slices are done" in run(*job, "--resume")[1]
    assert_array_equal(convert(source="v.nrrd"), large)
    assert "done already" in run(*job, "--resume")[1]


@pytest.mark.parametrize("event", ["interrupt", "change"])
def test_ctrl_c_or_a_changed_input_leaves_no_output(large, faults, event):
    faults.add("hold", after_bytes=large[0].nbytes)
    options = {"variables": faults.variables, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start("convert", "in.h5", "-o", "v.nrrd", ONE_BLOCK, **options) as process:
        wait_until(lambda: faults.left() == 0)
        if event == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            with open("in.h5", "ab") as file:
                file.write(b"more")
        faults.release()
        errors = process.communicate()[1]
    assert process.returncode != 0 and not os.path.exists("v.nrrd")
    assert ("stopped" if event == "interrupt" else "in.h5 has changed") in errors


def test_the_record_stays_small_and_is_not_taken_for_the_first_job():
    simulate()
    fdk = ("fdk", "scan.h5", "-o", "in.h5", "--size=8", "--filter=hann", "--no-sync")
    run(*fdk, "--overwrite")
    sizes = []
    for _ in range(12):
        convert()
        os.replace("out.h5", "in.h5")
        sizes.append(len(load("settings", "in.h5")))
    assert sizes[0] < sizes[-2] == sizes[-1]
    assert re.search(r"First made with.*filter +hann", run("info", "in.h5")[0], re.DOTALL)
    assert "exists" in refusal(*fdk, "--resume")


@pytest.mark.parametrize("storage", [{}, {"chunks": (8, 4, 4), "compression": "lzf"}], ids=["plain", "chunked"])
def test_a_preview_alone_is_that_of_the_written_volume(storage):
    write_source(np.random.default_rng(5).random((1100, 7, 9), "f4"), **storage)
    for flags in ([], ["--region=1:,:,50:", "--bin=2"]):
        convert("--preview=with.png", *flags)
        run("convert", "in.h5", "--preview=alone.png", "--overwrite", *flags)
        assert Path("alone.png").read_bytes() == Path("with.png").read_bytes()
    assert "exists" in refusal("convert", "in.h5", "--preview=alone.png")
    assert "input" in refusal("convert", "in.h5", "--preview=in.h5", "--overwrite")


def test_a_preview_alone_reads_only_the_chunks_of_its_planes():
    write_source(chunks=(4, 4, 4), compression="gzip")
    with h5py.File("in.h5", "r+") as file:
        file["volume/data"].id.write_direct_chunk((0, 0, 0), b"damaged")
    assert "damaged" in refusal("convert", "in.h5", "-o", "v.h5")
    run("convert", "in.h5", "--preview=v.png")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("in.h5", "--output is required"),
        ("in.h5 -o v.h5 --sod=3", "--sod is for a scan"),
        ("in.h5 -o v.h5 --bin=2,3", "one number"),
        ("in.h5 -o v.h5 --bin=22", "from 1 to 21"),
        ("in.h5 -o v.h5 --region=0:5,0:5", "three ranges"),
        ("in.h5 -o v.h5 --region=:,5:27,:", "along y, --region"),
        ("in.h5 -o v.h5 --window=0,1", "--type"),
        ("in.h5 --preview=v.png --type=uint8", "-o"),
        ("missing.h5 -o v.h5 --type=uint8", "missing.h5"),
    ],
)
def test_wrong_flags(line, words):
    assert words in refusal("convert", *line.split())


def test_a_scan_refuses_a_volumes_flags_unless_they_are_shared_settings():
    simulate()
    for flag in ("--type=uint8", "--region=:,:,:", "--preview=v.png", "--shard=0/2", "--compress"):
        assert f"{flag.split('=')[0]} is for a volume" in refusal("convert", "scan.h5", "-o", "s.h5", flag)
    Path("shared.toml").write_text('roll = 0.5\ntype = "uint8"\n')
    run("convert", "scan.h5", "-o", "s.h5", "--settings=shared.toml", "--no-sync")
    assert load("geometry/roll", "s.h5") == 0.5 and convert("--settings=shared.toml").dtype == "u1"


def test_a_shared_bin_is_not_applied_to_a_volume_unasked():
    Path("shared.toml").write_text("bin = 2\n")
    assert "its own --bin" in refusal("convert", "in.h5", "-o", "out.h5", "--settings=shared.toml")
    assert_array_equal(convert("--settings=shared.toml", "--bin=1"), VALUES)


def test_a_batch_refuses_to_convert_the_volumes_that_it_makes():
    simulate()
    Path("jobs.toml").write_text(
        '[[job]]\ninput = "scan.h5"\noutput = "volumes/a.h5"\nsize = 8\n'
        '[[job]]\ncommand = "convert"\nglob = "volumes/*.h5"\noutput = "{stem}.nrrd"\n'
    )
    os.mkdir("volumes")
    run("fdk", "scan.h5", "-o", "volumes/a.h5", "--size=8", "--no-sync")
    assert "two batches" in refusal("batch", "jobs.toml")


METADATA = {"v/": "ctrecon.json", "v.dcm/": "ctrecon-series.json", "v.ome.zarr": ".zattrs"}


@pytest.mark.parametrize("name", METADATA)
def test_damaged_metadata_are_named_and_never_replaced(name):
    run("convert", "in.h5", "-o", name, "--no-sync")
    path = Path(name, METADATA[name])
    assert "lies in the volume" in refusal("convert", name, "-o", path, "--overwrite")
    text = path.read_text()
    for opening, closing in (("[", "]"), ('{"a":', "}")):
        path.write_text('{"deep":' + opening * 300_000 + "1" + closing * 300_000 + "," + text.lstrip()[1:])
        assert info(name)["volume"]["size"] == list(VALUES.shape[::-1])
    path.write_text(text[:50])
    assert METADATA[name] in refusal("info", name)
    assert METADATA[name] in refusal("convert", name, "-o", "out.h5")
    path.unlink()
    assert METADATA[name] in refusal("info", name)


def test_an_unfinished_output_draws_a_warning():
    os.rename("in.h5", "in.h5.partial")
    assert "warning: in.h5.partial has the name of" in run("convert", "in.h5.partial", "--preview=v.png")[1]


@pytest.mark.parametrize("name", ["pipe.tif", "pipe.h5"])
def test_a_pipe_is_refused_without_waiting(name):
    os.mkfifo(name)
    assert name in refusal("convert", name, "-o", "v.h5")


def test_units_cannot_add_a_line_to_a_header():
    write_source(attributes={"units": "mm\nsizes: 1 1 1"})
    assert "units" in refusal("convert", "in.h5", "-o", "v.nrrd")


def test_a_batch_converts_volumes_once():
    shutil.copy("in.h5", "other.h5")
    job = '[[job]]\ncommand = "convert"\nglob = "*.h5"\noutput = "{stem}-small.h5"\nbin = 2\n'
    Path("jobs.toml").write_text(job + 'preview = "{stem}.png"\n')
    for state in ("done", "skipped"):
        jobs = json.loads(run("batch", "jobs.toml", "--json", "--no-sync")[0])["jobs"]
        assert [job["state"] for job in jobs] == [state] * 2
    assert_allclose(load("volume/data", "other-small.h5"), means(VALUES, 2), atol=1e-8)
    assert os.path.exists("other.png")
    Path("jobs.toml").write_text(job + "sod = 100\n")
    assert "--sod is for a scan" in run("batch", "jobs.toml", status=1)[0]


def test_a_batch_keeps_the_previews_of_its_reconstructions_from_a_converted_scan():
    simulate()
    Path("jobs.toml").write_text(
        '[defaults]\nsize = 8\ntype = "uint8"\npreview = "{stem}.png"\n'
        '[[job]]\ninput = "scan.h5"\noutput = "v.h5"\n'
        '[[job]]\ncommand = "convert"\ninput = "scan.h5"\noutput = "s.h5"\n'
    )
    run("batch", "jobs.toml", "--no-sync")
    assert os.path.exists("scan.png") and load("exchange/data", "s.h5").dtype == "f4"
