"""A plane on the page must equal that plane of the volume that `fdk` writes with the same flags."""

import json
import shlex
import shutil

import h5py
import numpy as np
import pytest
from program import DEVICE, load, run, simulate, store
from viewer import viewing

GRID = ("--size=41,37,25", "--voxel-size=1")


def volume_of(state):
    """Runs the command that the page shows."""
    run(*shlex.split(state["command"])[1:], "--precision=exact", "--overwrite", "--no-sync")
    return load("volume/data", state["output"] or "volume.h5")


def assert_planes_equal(viewer, volume, tolerance=2e-4):
    limit = tolerance * np.ptp(volume)
    assert limit > 0 and viewer.state()["grid"]["size"] == list(volume.shape[::-1])
    for axis, name in enumerate("zyx"):
        for index in {1, volume.shape[axis] // 2 + 3}:
            wanted = volume.take(index, axis)
            got = viewer.plane(axis=name, index=index).reshape(wanted.shape)
            assert abs(got - wanted).max() < limit, (name, index)
    part = viewer.plane(axis="y", index=17, across="3:30", up="2:", step=4)
    assert abs(part - volume[2::4, 17, 3:30:4].ravel()).max() < limit


@pytest.mark.parametrize(
    "scan, flags",
    [
        (("--photons=5000", "--roll=1.5", "--center-column=25.2"), GRID),
        (("--arc=220",), ("--filter=hann", "--mask=cylinder", "--hounsfield=0.02")),
        (("--center-column=8",), ("--mask=none", *GRID)),
        (("--beam=parallel", "--arc=180"), ("--volume-rotation=20,-35,50", *GRID)),
        (("--arc=1080", "--views=216", "--feed=9"), GRID),
        (("--axis-tilt=30",), GRID),
        (("--detector-shape=cylinder",), GRID),
        (("--roll=25",), GRID),
        (("--detector=47,33", "--photons=5000"), ("--crop=2:,1:32", "--flip-rows", "--views=1:", *GRID)),
    ],
)
def test_planes_equal_the_volume(scan, flags):
    simulate(*scan)
    with viewing("scan.h5", *flags, f"--devices={DEVICE},{DEVICE}") as viewer:
        assert_planes_equal(viewer, volume_of(viewer.state()))


def test_planes_of_a_stack_and_of_a_single_row():
    simulate("--photons=5000")
    shutil.copy("scan.h5", "upper.h5")
    with viewing("scan.h5", "upper.h5", "--stack-step=20") as viewer:
        assert_planes_equal(viewer, volume_of(viewer.state()))
        assert_planes_equal(viewer, volume_of(viewer.change({"--beam-hardening": "1,0.3"})))
        assert viewer.state()["detector"]["views"] == 144
        assert np.array_equal(viewer.picture("frame", view=75), load("exchange/data")[3].ravel())
    with viewing("scan.h5", "--crop=:,15:16") as viewer:
        volume = volume_of(viewer.state())
        assert abs(viewer.plane(axis="z", index=0) - volume.ravel()).max() < 2e-4 * volume.max()


def test_every_change_reaches_the_planes():
    """Each step keeps the arrays that it does not depend on, so a step that kept too much would show here."""
    simulate("--photons=5000")
    frames = load("exchange/data")
    frames[:, :, 30] = frames[:, :, 30] * 0.95
    frames[7, 12, 20] *= 3
    store("exchange/data", frames)
    changes = [
        {"--center-column": "24.25"},
        {"--beam-hardening": "1,0.4"},
        {"--filter": "hann", "--cutoff": "0.7"},
        {"--mask": "none"},
        {"--rings": "2"},
        {"--center-column": "29.5"},
        {"--outliers": "0.2", "--center-column": None},
        {"--rings": "auto"},
        {"--scatter": "0.1,10"},
        {"--scatter": None, "--paganin": "20000", "--energy": "10"},
        {"--sdd": "330"},
        {"--paganin": None, "--energy": None, "--rings": None, "--drift": ""},
        {"--open-beam-region": "0:3"},
        {"--drop-views": "3,4", "--bin": "2"},
        {"--flip-rows": "", "--bin": None},
        {"--metal": "0.04"},
        {"--volume-center": "2,-1,0.5", "--no-extension": ""},
    ]
    with viewing("scan.h5", *GRID) as viewer:
        before = viewer.plane(axis="z", index=13)
        for change in changes:
            assert_planes_equal(viewer, volume_of(viewer.change(change)))
            after = viewer.plane(axis="z", index=13)
            assert not np.array_equal(before, after), change
            before = after


def test_estimates_come_back_as_numbers():
    simulate("--photons=20000", "--center-column=25.3")
    store("geometry/center_column", None)
    with viewing("scan.h5", *GRID) as viewer:
        assert viewer.state()["in_force"]["--center-column"] == "23.5"
        state = viewer.change({"--auto": ""})
        assert "--auto" not in state["settings"]
        assert float(state["settings"]["--center-column"]) == pytest.approx(25.3, abs=0.1)
        assert_planes_equal(viewer, volume_of(state))
        state = viewer.change({"--size": "auto"})
        assert [int(side) for side in state["settings"]["--size"].split(",")] == state["grid"]["size"]
        assert 22 <= state["grid"]["size"][2] < 32
        assert_planes_equal(viewer, volume_of(state))


def test_a_second_estimate_does_not_take_the_first_as_given():
    simulate("--detector=96,64", "--pixel-size=1", "--views=120", "--photons=50000", "--roll=1.5")
    store("geometry/roll", None)
    with viewing("scan.h5", "--flip-rows", "--center-column=auto") as viewer:
        assert float(viewer.state()["settings"]["--roll"]) == pytest.approx(-1.5, abs=0.2)
        state = viewer.change({"--flip-rows": None, "--center-column": "auto"})
        assert float(state["settings"]["--roll"]) == pytest.approx(1.5, abs=0.2)
        viewer.change({"--roll": "1.25"})
        assert viewer.change({"--center-column": "auto"})["settings"]["--roll"] == "1.25"


def test_the_warning_of_a_calibration_stays_while_it_holds():
    simulate("--photons=50000", "--sod=60")
    with viewing("scan.h5", "--reverse-angles", "--center-column=auto") as viewer:
        for change, is_wrong in [({"--beam-hardening": "1,0.01"}, True), ({"--reverse-angles": None}, False)]:
            assert ("opposite direction" in str(viewer.change(change)["messages"])) == is_wrong


def test_a_binned_stack_has_the_grid_of_its_calibrated_members():
    simulate("--detector=129,64", "--pixel-size=0.8", "--views=90", "--center-column=72.2", "--photons=50000")
    store("geometry/center_column", None)
    shutil.copy("scan.h5", "upper.h5")
    flags = ("upper.h5", "--stack-step=15", "--center-column=auto", "--voxel-size=2")
    with viewing("scan.h5", *flags, f"--devices={DEVICE}:memory=20MiB") as viewer:
        state = viewer.state()
        assert state["binning"] == 2 and state["grid"]["size"] == list(volume_of(state).shape[::-1])


def test_a_scan_that_does_not_fit_is_binned_with_a_warning():
    simulate("--detector=192,128", "--pixel-size=0.5", "--views=180", "--photons=20000")
    with viewing("scan.h5", f"--devices={DEVICE}:memory=24MiB", "--filter=hann") as viewer:
        state = viewer.state()
        assert state["binning"] == 2 and state["grid"]["size"][2] == 128 and "--bin" not in state["command"]
        assert any(message["is_warning"] and "binned by 2 x 2" in message["text"] for message in state["messages"])
        assert json.loads(viewer.get("api/estimate"))["seconds"] > 0
        size = ",".join(map(str, state["grid"]["size"]))
        binned = {
            **state,
            "command": f"{state['command']} --bin 2 --size {size} --voxel-size 0.25 --devices {DEVICE}",
        }
        assert_planes_equal(viewer, volume_of(binned))


def test_frames_sinograms_and_their_marks(counts):
    frames, flats = load("exchange/data"), load("exchange/data_white")
    frames[9] = 0
    frames[:, 5, 11] = flats[..., 5, 11] = 0
    store("exchange/data", frames, chunks=(5, 32, 48), compression="gzip")
    store("exchange/data_white", flats)
    with viewing("scan.h5", "--crop=2:46,1:", "--flip-columns", "--drop-views=20") as viewer:
        state = viewer.state()
        detector = state["detector"]
        assert detector["dropped_views"] == [9, 20] and detector["dead_pixels"] == [[36, 5]]
        assert detector["crop"] == [2, 46, 1, 32] and detector["corrected_shape"] == [70, 31, 44]
        assert any(message["is_warning"] and "view 9" in message["text"] for message in state["messages"])
        assert viewer.change({"--roll": "0.1"})["messages"] == state["messages"]
        flipped = frames[:, :, ::-1]
        assert np.array_equal(viewer.picture("frame", view=9), flipped[9].ravel())
        assert np.array_equal(viewer.picture("sinogram", row=16, step=3), flipped[::3, 16, ::3].ravel())
        corrected = viewer.picture("sinogram", kind="corrected", row=15).reshape(70, 44)
        signal = flipped[detector["used_views"], 16, 2:46] - load("exchange/data_dark").mean()
        assert corrected == pytest.approx(-np.log(signal / 2000), abs=1e-5)


def test_a_scan_that_is_written_again_is_read_again():
    simulate("--photons=5000")
    with viewing("scan.h5", *GRID) as viewer:
        simulate("--photons=5000", "--start-angle=40", "--center-row=13")
        state = viewer.change({"--filter": "hann"})
        assert "read again" in str(state["messages"])
        assert_planes_equal(viewer, volume_of(state))


@pytest.mark.parametrize("name", ["v.h5", "v.ome.zarr", "v/"])
def test_a_finished_volume_is_browsed(name):
    simulate()
    run("fdk", "scan.h5", "-o", name, "--type=uint16", "--no-sync", *GRID)
    run("convert", name, "-o", "floats.h5", "--type=float32", "--no-sync")
    with viewing(name) as viewer, h5py.File("floats.h5") as file:
        assert viewer.state()["kind"] == "volume" and viewer.state()["units"] == "1/mm"
        assert_planes_equal(viewer, file["volume/data"][()], tolerance=1e-7)
        assert viewer.request("POST", "api/job", "{}")[0] == 404
