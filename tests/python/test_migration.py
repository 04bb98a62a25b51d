from pathlib import Path
from types import SimpleNamespace

import ctrecon
import numpy as np
import pytest
from ctrecon import Geometry, Grid, InputError
from scene import coordinates, difference, error_of, line_integrals

RADIANS = np.linspace(0, 2 * np.pi, 72, endpoint=False) + 0.2
ORBIT = {"source_to_axis": 150, "source_to_detector": 320, "rows": 32, "columns": 52, "pixel_width": 2}
ORBIT |= {"pixel_height": 2.5}

TIGRE_GEO = {"DSO": 150, "DSD": 320, "nDetector": np.array([32, 52]), "dDetector": np.array([2.5, 2])}
TIGRE_GEO |= {"nVoxel": np.array([20, 34, 41]), "dVoxel": np.array([1.25, 1.1, 1])}

# The arguments of astra.create_vol_geom: rows (y), columns (x), slices (z), and the window along x, y and z.
ASTRA_VOLUME = (34, 41, 20, -18.5, 22.5, -20.4, 17, -11.5, 13.5)
VOL_GEOM = dict(zip(("GridRowCount", "GridColCount", "GridSliceCount"), ASTRA_VOLUME[:3], strict=True))
VOL_GEOM["option"] = dict(
    zip((f"Window{e}{a}" for a in "XYZ" for e in ("Min", "Max")), ASTRA_VOLUME[3:], strict=True)
)
PROJ_GEOM = {"type": "cone", "DetectorSpacingX": 2, "DetectorSpacingY": 2.5, "ProjectionAngles": RADIANS}
PROJ_GEOM |= {"DetectorRowCount": 32, "DetectorColCount": 52}
PROJ_GEOM |= {"DistanceOriginSource": 150, "DistanceOriginDetector": 170}


def from_tigre(angles=RADIANS, **fields):
    return ctrecon.from_tigre(SimpleNamespace(**TIGRE_GEO | fields), angles)


def tigre_vectors(angles=RADIANS, **fields):
    return from_tigre(angles, **fields)[1].vectors


def assert_close(vectors, expected):
    np.testing.assert_allclose(vectors, expected, atol=1e-9)


def test_tigres_angle_is_ours_less_90_degrees():
    grid, geometry = from_tigre(offOrigin=np.array([3, 2, 1]))
    assert grid == Grid((20, 34, 41), (1.25, 1.1, 1), (3, 2, 1)) and geometry.shape == (72, 32, 52)
    assert_close(geometry.vectors, Geometry.circular(**ORBIT, angles=np.degrees(RADIANS) + 90).vectors)
    assert_close(tigre_vectors([0]), [[150, 0, 0, -170, 0, 0, 0, 2, 0, 0, 0, 2.5]])


def test_tigres_detector_offsets_move_its_middle_along_v_and_u():
    expected = Geometry.circular(**ORBIT, angles=np.degrees(RADIANS) + 90, center_row=13.5, center_column=27)
    assert_close(tigre_vectors(offDetector=np.array([5, -3])), expected.vectors)


def test_tigres_cor_moves_the_source_and_the_detector_along_u():
    assert_close(tigre_vectors([np.pi / 2], COR=4), [[-4, 150, 0, -4, -170, 0, -2, 0, 0, 0, 0, 2.5]])


@pytest.mark.parametrize(
    "quarter_turns, steps",
    [
        ((1, 0, 0), [0, 0, 2, 0, -2.5, 0]),
        ((0, 1 / 3, 0), [0, 2, 0, 1.25, 0, 2.5 * 0.75**0.5]),
        ((0, 0, 1 / 3), [-1, 3**0.5, 0, 0, 0, 2.5]),
        ((1, 0, 1 / 3), [0, 0, 2, 1.25, -2.5 * 0.75**0.5, 0]),
    ],
)
def test_tigres_detector_turns_about_x_then_y_then_z(quarter_turns, steps):
    turned = tigre_vectors([0], rotDetector=np.array(quarter_turns) * np.pi / 2)
    assert_close(turned, [[150, 0, 0, -170, 0, 0, *steps]])


def test_tigres_euler_angles_are_zyz():
    assert_close(tigre_vectors([[0.3, 0, 0.4]]), tigre_vectors([0.7]))
    assert_close(tigre_vectors([[np.pi / 2, np.pi / 6, 0]])[0, :3], [0, 150 * 0.75**0.5, -75])


def test_all_of_tigres_fields_together():
    # TIGRE's own geometry function gives these vectors, about the volume's center.
    fields = {"offDetector": [5, -3], "rotDetector": [0.1, 0.2, 0.3], "offOrigin": [1, 2, 3], "COR": 4}
    vectors = tigre_vectors([[0.5, 0.6, 0.7]], **fields)[0] - [3, 2, 1, 3, 2, 1, 0, 0, 0, 0, 0, 0]
    expected = [31.85, 131.709, -65.779, -41.611, -145.944, 75.452, -1.632, 0.372, 1.095, 1.419, 1.095, 1.743]
    np.testing.assert_allclose(vectors, expected, atol=1e-3)


def test_what_tigres_parallel_projectors_disagree_on_draws_a_warning(caplog):
    from_tigre(mode="parallel", COR=2, rotDetector=[0.1, 0, 0])
    from_tigre(offDetector=[0, 3])
    assert caplog.text == ""
    from_tigre(mode="parallel", offDetector=[0, 3])
    assert "warning: in parallel mode" in caplog.text


def test_tigres_moving_volume_is_a_helix():
    sinking = np.outer(np.arange(72), [-0.25, 0, 0])
    grid, geometry = from_tigre(offOrigin=sinking)
    assert grid.center == (-71 / 8, 0, 0)
    assert_close(geometry.vectors, Geometry.helical(**ORBIT, angles=np.degrees(RADIANS) + 90, feed=18).vectors)


@pytest.mark.parametrize(
    "fields", [{"COR": 1.5, "offDetector": [2, -3], "offOrigin": [1, 2, -1]}, {"mode": "parallel"}]
)
def test_fdk_takes_tigres_geometries(fields):
    pitch = {"dDetector": [1, 1]} if "mode" in fields else {}
    grid, geometry = from_tigre(**fields | pitch)
    assert error_of(ctrecon.fdk(ctrecon.Scan(geometry, line_integrals(geometry)), grid), grid) < 0.06


def test_astras_dictionaries():
    grid, geometry = ctrecon.from_astra(VOL_GEOM, PROJ_GEOM)
    assert grid.shape == (20, 34, 41)
    assert grid.voxel_size == pytest.approx((1.25, 1.1, 1)) and grid.center == pytest.approx((1, -1.7, 2))
    assert geometry == Geometry.circular(**ORBIT, angles=np.degrees(RADIANS))
    vectors = {"type": "cone_vec", "DetectorRowCount": 32, "DetectorColCount": 52, "Vectors": geometry.vectors}
    assert ctrecon.from_astra(VOL_GEOM, vectors)[1] == geometry


@pytest.mark.parametrize(
    "convert, words",
    [
        (lambda: from_tigre(DSO=None), "no DSO"),
        (lambda: from_tigre(offDetector=np.zeros((5, 2))), r"offDetector has the shape \(5, 2\)"),
        (lambda: from_tigre(sVoxel=np.ones(3)), "out of date"),
        (lambda: from_tigre(mode="fan"), "'fan'"),
        (lambda: from_tigre(np.zeros((4, 2))), "angles has the shape"),
        (lambda: ctrecon.from_rtk(rtk_object(), RTK_PROJECTIONS | {"size": (5, 5, 5)}), "has 72 views"),
        (lambda: ctrecon.from_rtk(rtk_object(), RTK_PROJECTIONS | {"orgin": 0}), "the key 'orgin'"),
        (lambda: ctrecon.from_astra(PROJ_GEOM, VOL_GEOM), "no volume geometry"),
        (lambda: ctrecon.from_astra(VOL_GEOM, PROJ_GEOM | {"type": "cyl_cone_vec"}), "cyl_cone_vec"),
        (lambda: ctrecon.from_astra(VOL_GEOM, {"type": "cone"}), "lack the key"),
    ],
)
def test_refusals(convert, words):
    with pytest.raises(InputError, match=words):
        convert()


RTK_PROJECTIONS = {"size": (52, 32, 72), "spacing": (2, 2.5, 1), "origin": (-50, -40, 0)}


def rtk_object():
    """Returns what RTK's ThreeDCircularProjectionGeometry shows. Its angles are radians."""
    lists = {"GantryAngles": RADIANS, "SourceToIsocenterDistances": 150, "SourceToDetectorDistances": 320}
    lists |= {"ProjectionOffsetsX": 3, "ProjectionOffsetsY": 0, "SourceOffsetsX": 0, "SourceOffsetsY": 0}
    lists |= {"InPlaneAngles": 0, "OutOfPlaneAngles": 0}
    methods = {f"Get{name}": lambda value=value: np.broadcast_to(value, 72) for name, value in lists.items()}
    return SimpleNamespace(**methods, GetRadiusCylindricalDetector=lambda: 0)


def test_rtks_object_and_file():
    expected = Geometry.circular(**ORBIT, angles=np.degrees(RADIANS), center_column=23.5, center_row=16)
    views = "".join(f"<Projection><GantryAngle>{angle}</GantryAngle></Projection>" for angle in np.degrees(RADIANS))
    Path("rtk.xml").write_text(
        '<RTKThreeDCircularGeometry version="3"><SourceToIsocenterDistance>150</SourceToIsocenterDistance>'
        "<SourceToDetectorDistance>320</SourceToDetectorDistance><ProjectionOffsetX>3</ProjectionOffsetX>"
        f"{views}</RTKThreeDCircularGeometry>"
    )
    for given in (rtk_object(), "rtk.xml"):
        grid, geometry = ctrecon.from_rtk(given, RTK_PROJECTIONS)
        assert_close(geometry.vectors, expected.vectors)
        assert grid == ctrecon.field_of_view(geometry)
    mirrored = RTK_PROJECTIONS | {"origin": (52, -40, 0), "direction": np.diag([-1, 1, 1])}
    assert_close(ctrecon.from_rtk("rtk.xml", mirrored)[1].vectors, expected.vectors * np.repeat([1, 1, -1, 1], 3))


@pytest.mark.parametrize(
    "direction", [np.eye(3), [[0, 0, -1], [0, 1, 0], [1, 0, 0]], [[0, -1, 0], [1, 0, 0], [0, 0, 1]]]
)
def test_rtks_voxels_keep_their_places(direction):
    volume = {"size": (6, 5, 4), "spacing": (1, 2, 3), "origin": (-7, 8, 9), "direction": direction}
    grid = ctrecon.from_rtk(rtk_object(), RTK_PROJECTIONS, volume)[0]
    x, y, z = volume["origin"] + np.array(direction) @ [5 * 1, 1 * 2, 3 * 3]
    from_middle = (np.array([3, 1, 5]) - (np.array(grid.shape) - 1) / 2) * grid.voxel_size
    assert grid.shape == (4, 5, 6)
    assert_close(grid.center + from_middle @ grid.axes, [y, -z, x])


def astra_geometries(astra, kind):
    arguments = (2, 2.5, 32, 52, RADIANS, 150, 170) if "cone" in kind else (1, 1.25, 32, 52, RADIANS)
    proj_geom = astra.create_proj_geom(kind.removesuffix("_vec"), *arguments)
    if kind.endswith("_vec"):  # shift the detector off center, and roll it by 0.1
        proj_geom = astra.geom_2vec(proj_geom)
        vectors = proj_geom["Vectors"]
        across, up = vectors[:, 6:9].copy(), vectors[:, 9:12].copy()
        vectors[:, 3:6] += 3 * across - 2 * up
        vectors[:, 6:9] = np.cos(0.1) * across + np.sin(0.1) * up / 1.25
        vectors[:, 9:12] = np.cos(0.1) * up - np.sin(0.1) * across * 1.25
    return astra.create_vol_geom(*ASTRA_VOLUME), proj_geom


@pytest.mark.parametrize("kind", ["cone", "parallel3d"])
def test_astras_own_vectors_agree(kind):
    astra = pytest.importorskip("astra")
    vol_geom, proj_geom = astra_geometries(astra, kind)
    assert vol_geom == VOL_GEOM
    expected = astra.geom_2vec(proj_geom)["Vectors"]
    if kind == "parallel3d":
        expected[:, :3] *= -1  # the rays run the opposite way along the same lines
    assert_close(ctrecon.from_astra(vol_geom, proj_geom)[1].vectors, expected)


@pytest.mark.parametrize("kind", ["cone", "cone_vec", "parallel3d", "parallel3d_vec"])
def test_astras_forward_projection_agrees(gpu, kind):
    astra = pytest.importorskip("astra")
    vol_geom, proj_geom = astra_geometries(astra, kind)
    grid, geometry = ctrecon.from_astra(vol_geom, proj_geom)
    z, y, x = coordinates(grid)
    blobs = [(1, 10, -8, 5), (0.5, -6, 3, -2), (0.7, 4, 7, 4)]
    volume = sum(peak * np.exp(-((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2) / 12) for peak, a, b, c in blobs)
    identifier, theirs = astra.create_sino3d_gpu(volume.astype(np.float32), proj_geom, vol_geom)
    astra.data3d.delete(identifier)

    A, theirs = ctrecon.Projector(grid, geometry), theirs.swapaxes(0, 1)
    print(f"{kind}: differs from ASTRA by {difference(A.forward(volume), theirs):.2g}")
    assert difference(A.forward(volume), theirs) < 0.02
    assert min(difference(A.forward(np.flip(volume, axis)), theirs) for axis in range(3)) > 0.3
