"""Angle lists, tables of vectors and RTK geometries, as people save them."""

import h5py
import numpy as np
import pytest
from formats import ANGLES, assert_same, vectors
from program import error_of, load, reconstruct, refusal, run, store

pytestmark = pytest.mark.usefixtures("counts")
UNEVEN = np.arange(72) * 5 + 0.25 * (np.arange(72) % 3) - 10
WHOLE = np.arange(72) * 5


def lines(form, angles=UNEVEN, comma=False):
    text = "".join(
        form.format(angle, i=i, n=i + 1, rad=np.radians(angle), t=i * 0.37) for i, angle in enumerate(angles)
    )
    return text.replace(".", ",") if comma else text


def save(text, name="table.txt", encoding="utf-8"):
    with open(name, "wb") as file:
        file.write(text.encode(encoding))


def angles_read(*flags):
    run("convert", "scan.h5", "--angles=table.txt", "-o", "out.h5", "--overwrite", "--no-sync", *flags)
    return load(ANGLES, "out.h5")


LISTS = {
    "plain": lines("{}\n"),
    "old_mac": lines("{}\r"),
    "title_and_blank_lines": "Scan 5, sample 2\r\n\r\nAngle\r\n" + lines("{}\r\n\r\n") + "End\r\n",
    "comments": "# 72 views\n" + lines("{}  # view {i}\n"),
    "index_and_commas": "index,angle\n" + lines("{i},{}\n"),
    "index_last": lines("{}, {n}\n"),
    "some_without_a_point": lines("{i},{:g}\n"),
    "nikon_ang": "Proj Angle(deg)\n" + lines("{n}: {:.4f}\n"),
    "nikon_ctdata": "a\nb\nProjection\tAngle(deg)\tTime(s)\n" + lines("{n}\t{:.4f}\t{t}\n"),
    "named_among_blanks": "time (s) angle (deg) kV\n" + lines("{t} {} 80\n"),
    "file_names": lines("p{i}.tif,{},12:00:{i:02}\n"),
    "decimal_commas": lines("{:.2f}\n", comma=True),
    "decimal_commas_where_needed": lines("{:g}\n", comma=True),
    "semicolons": "Nr;Winkel\n" + lines("{n};{:.2f};\n", comma=True),
    "blanks_and_decimal_commas": lines("{n} {:.2f}\n", comma=True),
    "quoted_decimal_commas": lines('"{n}";"{:.2f}"\n', comma=True).replace(";", ","),
    "typeset": lines("{}\u00a0°\n").replace("-", "\u2212"),
    "radians_by_the_header": "theta [rad]\n" + lines("{rad:.17e}\n"),
    "units_attached": lines("{n} {rad:.17f}rad\n"),
    "numbers_above_the_header": "80\t100\t1\nN\tAngle\tTime\n" + lines("{n}\t{}\t{t}\n"),
    "a_cell_with_blanks": "ImgNr\tRotPos\tMeanGV\tTime\n" + lines("{n}\t{}\t{t}\t2020-01-01 12:00:{i:02}\n"),
    "a_date_among_commas": "angle,date,elapsed\n" + lines("{},2024-05-01 12:00:00,{t}\n"),
    "an_empty_column": "time,comment,angle,\n" + lines("{t},,{},\n"),
    "a_name_with_blanks": "file,elapsed,angle\n" + lines("my scan 2 #{i}.tif,{t},{}\n"),
    "a_quoted_separator": "note,time,angle\n" + lines('"a, ""b"", 3",{t},{}\n'),
    "a_separator_in_a_cell": "note,time,angle\n" + lines("80; 100,{t},{}\n"),
    "some_cells_empty": "note;time;angle\nfirst one;;-10\n" + lines(";{t};{}\n", UNEVEN[1:], comma=True),
    "rows_without_an_angle": "file,angle,time\nflat.tif,,0.5\n" + lines("p{i}.tif,{},{t}\n") + "dark.tif,,99\n",
    "unnamed_index": ",time,angle\n" + lines("{i},{t},{}\n"),
    "tabs_that_align": "N\tAngle\n" + lines("{n}\t\t{}\n", UNEVEN[:9]) + lines("1{n:02}\t{}\n", UNEVEN[9:]),
    "blanks_and_tabs": lines("{n}: {}\t80\n"),
    "labels": lines("view {n}, angle: {} deg\n"),
    "units_in_the_cells": "time,angle\n" + lines("{t} s,{rad:.17f} rad\n"),
    "one_line": str(UNEVEN.tolist()),
}


@pytest.mark.parametrize("name", LISTS)
def test_angle_list(name):
    save(LISTS[name])
    np.testing.assert_allclose(angles_read(), UNEVEN, atol=1e-9)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_encoding(encoding):
    save("Winkel (°)\r\n" + lines("{}°\r\n"), encoding=encoding)
    np.testing.assert_array_equal(angles_read(), UNEVEN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("{i},{}\n", WHOLE), WHOLE),
        (lines("{},{n}\n", WHOLE), WHOLE),
        (lines("{i},{};\n", WHOLE), WHOLE),
        ("angle,exposure\n" + lines("{},100\n", WHOLE), WHOLE),
        (lines("{i},5\n"), np.arange(72) + 0.5),
        (lines("{i},{i:03}\n"), np.arange(72) * 1.001),
        (lines("{i}\t{n}\n"), np.arange(72) + 1),
    ],
)
def test_whole_numbers_around_a_comma(text, expected):
    save(text)
    np.testing.assert_allclose(angles_read(), expected)


@pytest.mark.parametrize(
    ("text", "words", "remedy", "expected"),
    [
        (lines("{i},{}\n", (WHOLE + 180) % 360), "decimal comma", "--angle-column=2", (WHOLE + 180) % 360),
        (lines("{t} {}\n"), "--angle-column", "--angle-column=2", UNEVEN),
        ("Angle\n0\n0\n" + lines("{}\n") + "0\n", "75 angles", "--angle-lines=4:75", UNEVEN),
        (lines("{t},,{},{i}\n"), "--angle-column", "--angle-column=3", UNEVEN),
        (lines("{t}\t\t{}\t{i}\n"), "--angle-column", "--angle-column=3", UNEVEN),
        (lines("my scan.tif,{},{t}\n"), "--angle-column", "--angle-column=2", UNEVEN),
        (lines("{rad}\n"), "radians", "--angle-units=rad", UNEVEN),
    ],
)
def test_ambiguous_list_and_its_remedy(text, words, remedy, expected):
    save(text)
    message = refusal("fdk", "scan.h5", "--angles=table.txt", "-o", "out.h5")
    assert words in message and "table.txt" in message
    np.testing.assert_allclose(angles_read(remedy), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (lines("{}\n").replace("\n20.0\n", "\n2O.0\n"), "line 7: '2O.0'"),
        (lines("{}\n").replace("\n20.0\n", "\nnan\n"), "line 7"),
        (lines("{n};1.{:03.0f},5\n", WHOLE), "plain numbers"),
        (lines("{n} 0\n"), "--angle-column"),
        ("Angle\n", "no numbers"),
        ("angle [gon]\n" + lines("{}\n"), "'gon'"),
        ("angle [rad]\n" + lines("{}\n", WHOLE * 0.6), "look like degrees"),
        ("Position;Time\n" + lines("{i};{}\n"), "--angle-column"),
        (lines("{i} {}\n", np.arange(360) * 2.013), "--angle-column"),
        (lines("{i},{}\n", WHOLE + 100), "decimal comma"),
        (lines("{n},{}\n").replace("-10.0", "(10.0)"), "line 1, '1,(10.0)', is passed over"),
        ("n,angle\n" + lines("{n},{}\n").replace(",20.0\n", ",\n"), "line 8: column 2 has no angle"),
        ("n,angle\n" + lines("{n},{}\n").replace(",-10.0\n", ",\n"), "first or last rows have no angle"),
        ("angle,position\n" + lines(",{}\n"), "--angle-column"),
        ("angle,time\n" + lines("0,{}\n"), "--angle-column"),
        (lines("{i} 2024-05-01 12:00:00 {}\n", np.arange(360) * 0.83), "--angle-column"),
        ("PK\0\0", "not text"),
    ],
)
def test_broken_list(text, words):
    save(text)
    assert words in refusal("fdk", "scan.h5", "--angles=table.txt", "-o", "out.h5")


@pytest.mark.parametrize(
    ("separator", "index", "comma"),
    [(" ", False, False), (",", True, False), (";", True, True), ("\t", False, True)],
)
def test_table_of_vectors(separator, index, comma):
    rows = [[i] * index + row for i, row in enumerate(vectors().tolist())]
    text = "cone_vec\r\n" + "".join(separator.join(map(str, row)) + "\r\n" for row in rows)
    save(text.replace(".", ",") if comma else text)
    expected = reconstruct()
    store("geometry", None)
    assert_same("scan.h5", "--geometry=table.txt", expected=expected)
    assert "--geometry" in refusal("fdk", "scan.h5", "--angles=table.txt", "-o", "out.h5")
    assert "--sod" in refusal("fdk", "scan.h5", "--geometry=table.txt", "--sod=3", "-o", "out.h5")


def test_table_of_vectors_with_an_empty_cell():
    rows = vectors().astype(str)
    rows[5, 3] = ""
    np.savetxt("table.txt", rows, "%s", ",")
    assert "line 6: column 4 has no number" in refusal("fdk", "scan.h5", "--geometry=table.txt", "-o", "out.h5")


def test_table_of_vectors_in_the_units_of_its_header():
    np.savetxt("table.txt", vectors() * 1000, header="units: µm", encoding="utf-8")
    assert_same("scan.h5", "--geometry=table.txt")


def test_table_of_vectors_under_numbered_columns():
    np.savetxt("table.txt", np.vstack([np.arange(12), vectors()]), delimiter=",")
    assert_same("scan.h5", "--geometry=table.txt")


def rtk_matrix(gantry, out_of_plane, in_plane, source, offset, sdd):
    """Returns the matrix that projects a point to the pixel at (u, v), as RTK's documentation defines it."""

    def turn(degrees, i, j):
        matrix = np.eye(4)
        sin, cos = np.sin(np.radians(-degrees)), np.cos(np.radians(-degrees))
        matrix[[i, i, j, j], [i, j, i, j]] = cos, -sin, sin, cos
        return matrix

    rotation = turn(in_plane, 0, 1) @ turn(out_of_plane, 1, 2) @ turn(gantry, 2, 0)
    to_source, to_image = np.eye(4), np.eye(3)
    to_source[:2, 3], to_image[:2, 2] = np.negative(source), np.subtract(source, offset)
    magnify = (
        [[-sdd, 0, 0, 0], [0, -sdd, 0, 0], [0, 0, 1, -150]] if sdd else [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    )
    return to_image @ magnify @ to_source @ rotation


def save_rtk(out_of_plane=0, in_plane=0, source=(0, 0), offset=(0, 0), sdd=300, extra=""):
    def tags(**values):
        return "".join(f"<{name}>{value}</{name}>\n" for name, value in values.items())

    text = '<?xml version="1.0"?>\n<!DOCTYPE RTKGEOMETRY>\n<RTKThreeDCircularGeometry version="3">\n'
    text += tags(SourceToIsocenterDistance=150, SourceToDetectorDistance=sdd, OutOfPlaneAngle=out_of_plane)
    text += tags(InPlaneAngle=in_plane, SourceOffsetX=source[0], SourceOffsetY=source[1]) + extra
    for angle in load(ANGLES):
        # Only the first projection states the offsets, which must also apply to the later ones.
        first = tags(ProjectionOffsetX=offset[0], ProjectionOffsetY=offset[1]) if angle == 0 else ""
        matrix = " ".join(map(str, rtk_matrix(angle, out_of_plane, in_plane, source, offset, sdd).ravel()))
        text += tags(Projection=tags(GantryAngle=angle) + first + tags(Matrix=matrix))
    save(text + "</RTKThreeDCircularGeometry>\n", "rtk.xml")


def test_rtk_geometry_gives_the_same_volume_unmirrored():
    flags = ("--center-column=25", "--center-row=15", "--roll=2")
    save_rtk(in_plane=2, offset=(-3, 1))
    assert_same("scan.h5", "--geometry=rtk.xml", expected=reconstruct(*flags))
    save_rtk(in_plane=2)
    assert_same("scan.h5", "--geometry=rtk.xml", *flags[:2], expected=reconstruct(*flags))
    save_rtk()
    assert error_of(reconstruct("--geometry=rtk.xml")) < 0.1


@pytest.mark.parametrize("sdd", [300, 0])
def test_rtk_geometry_agrees_with_its_matrices(sdd):
    parameters = (20, 350, (4, -3), (7, 2), sdd)
    save_rtk(*parameters)
    run("convert", "scan.h5", "--geometry=rtk.xml", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        source, middle, column, row = file["geometry/vectors"][10].reshape(4, 3)
    pixel = middle + 3 * column - 5 * row
    x, y, z = (pixel + source) / 2 if sdd else pixel - 40 * source
    u, v, w = rtk_matrix(50, *parameters) @ (x, z, -y, 1)
    assert (u / w, v / w) == pytest.approx((6, -10))


@pytest.mark.parametrize(("radius", "source"), [(300, (0, 2)), (220, (6, -3)), (500, (-9, 0))])
def test_rtk_cylinder_touches_its_plane_opposite_the_isocenter(radius, source):
    save_rtk(source=source, offset=(7, 2), extra=f"<RadiusCylindricalDetector>{radius}</RadiusCylindricalDetector>")
    run("convert", "scan.h5", "--geometry=rtk.xml", "-o", "out.h5")
    assert load("geometry/detector_radius", "out.h5") == radius
    # The first view is at angle 0. Its plane is bent about the column line that is nearest to the source.
    spot, middle, column, row = load("geometry/vectors", "out.h5")[0].reshape(4, 3)
    across, outward = column / 2, np.cross(row, column) / 4
    unrolled = middle + 20 * column - 5 * row
    bend = (unrolled - spot) @ across / radius
    pixel = unrolled + radius * ((np.sin(bend) - bend) * across + (np.cos(bend) - 1) * outward)
    arc = (7 + 40) / radius
    assert pixel == pytest.approx([radius * np.sin(arc), 150 - radius * (1 - np.cos(arc)), 2 - 10])


def test_rtk_cylinder_beside_its_source_is_refused():
    save_rtk(source=(2, 0), extra="<RadiusCylindricalDetector>300</RadiusCylindricalDetector>")
    assert "<SourceOffsetX>" in refusal("fdk", "scan.h5", "--geometry=rtk.xml", "-o", "out.h5")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<GantryAngle>50.0", "<GantryAngle>51.0", "projection 10: <Matrix> contradicts"),
        ("<GantryAngle>50.0", "<GantryAngle>50,0", "decimal point"),
        ("<Projection>", "<RadiusCylindricalDetector>-3</RadiusCylindricalDetector><Projection>", "is -3; make it"),
        ("</RTKThreeDCircularGeometry>", "", "cut short"),
        ('version="3"', 'version="4"', "version 2 or 3"),
    ],
)
def test_broken_rtk_geometry(old, new, words):
    save_rtk()
    with open("rtk.xml") as file:
        save(file.read().replace(old, new), "rtk.xml")
    assert words in refusal("fdk", "scan.h5", "--geometry=rtk.xml", "-o", "out.h5")
