"""Checks that the wheel lists a licence for each library that it holds, and holds none that it should not."""

import re
import sys
import zipfile
from pathlib import Path

wheel = zipfile.ZipFile(sys.argv[1])
(listing,) = [name for name in wheel.namelist() if name.endswith("licenses/THIRD-PARTY.md")]
table = wheel.read(listing).decode()
libraries = [Path(name).name for name in wheel.namelist() if re.match(r"ctrecon\.libs/.", name)]

assert libraries and [name for name in libraries if name not in table] == []
assert [name for name in libraries if re.match("lib(cufft|curl|jbig|krb5|ssl)", name)] == []
for project in ("eigen3", "hdf5", "nanobind", "nlohmann-json3", "tiff"):
    assert f"| {project} |" in table, project
for licence in re.findall(r"third-party/\S+\.txt", table):
    assert len(wheel.read(str(Path(listing).with_name("third-party") / Path(licence).name))) > 200, licence
