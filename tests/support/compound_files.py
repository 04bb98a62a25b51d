"""Writes OLE compound files (MS-CFB), and tells a test where their tables lie so that it can damage them."""

import struct

import numpy as np

DIFAT_MARK, FAT_MARK, END, FREE = 0xFFFFFFFC, 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
LEFT, RIGHT, CHILD, FIRST_SECTOR, SIZE = 68, 72, 76, 116, 120  # offsets within a directory entry


class Sectors:
    """Hands out `count` sectors. If `run` is given, they come in shuffled runs of that length."""

    def __init__(self, count, size, run=None):
        self.data = np.zeros((count, size), "u1")
        self.table = np.full(count, FREE, "<u4")
        runs = np.array_split(np.arange(count), max(count // (run or count or 1), 1))
        self.free = np.concatenate([runs[i] for i in np.random.default_rng(1).permutation(len(runs))])

    def take(self, count):
        taken, self.free = self.free[:count], self.free[count:]
        return taken

    def fill(self, sectors, content, padding=b"\0"):
        size = self.data.shape[1]
        self.data[sectors] = np.frombuffer(content.ljust(len(sectors) * size, padding), "u1").reshape(-1, size)

    def store(self, content, padding=b"\0"):
        """Returns the sectors of a new chain."""
        sectors = self.take(-(-len(content) // self.data.shape[1]))
        self.fill(sectors, content, padding)
        self.table[sectors] = [*sectors[1:], END][: len(sectors)]
        return sectors


def first_of(chain):
    return chain[0] if len(chain) else END


class CompoundFile:
    """`streams` maps paths such as "ImageInfo/Angles" to bytes. `run` fragments them, as in Sectors."""

    def __init__(self, streams, sector=4096, run=None):
        self.sector, self.per_sector = sector, sector // 4
        parents = {path[:i] for path in streams for i, letter in enumerate(path) if letter == "/"}
        self.paths = ["", *sorted(parents), *streams]
        small = {path: content for path, content in streams.items() if len(content) < 4096}
        mini = Sectors(sum(-(-len(content) // 64) for content in small.values()), 64, run)
        self.chains = {path: mini.store(content) for path, content in small.items()}
        large = {path: content for path, content in streams.items() if path not in small}
        large[""] = mini.data.tobytes()

        sizes = [*map(len, large.values()), mini.table.nbytes, 128 * len(self.paths)]
        used, fats, difats = sum(-(-size // sector) for size in sizes), 0, 0
        while fats * self.per_sector < used + fats + difats:
            fats += 1
            difats = -(-max(fats - 109, 0) // (self.per_sector - 1))
        sectors = Sectors(used + fats + difats, sector, run)
        self.fat, self.difat = sectors.take(fats), sectors.take(difats)
        self.mini_fat = sectors.store(mini.table.tobytes(), b"\xff")
        self.chains |= {path: sectors.store(content) for path, content in large.items()}
        self.directory = sectors.store(self.entries(streams | large))
        sectors.table[self.fat], sectors.table[self.difat] = FAT_MARK, DIFAT_MARK
        sectors.fill(self.fat, sectors.table.tobytes(), b"\xff")

        listed = np.full(109 + difats * (self.per_sector - 1), FREE, "<u4")
        listed[:fats] = self.fat
        for i, part in enumerate(listed[109:].reshape(-1, self.per_sector - 1)):
            sectors.fill(self.difat[i : i + 1], part.tobytes() + struct.pack("<I", first_of(self.difat[i + 1 :])))
        version, shift, directories = (3, 9, 0) if sector == 512 else (4, 12, len(self.directory))
        header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 62, version, 0xFFFE, shift, 6)
        header += struct.pack("<5I", directories, fats, self.directory[0], 0, 4096)
        header += struct.pack("<4I", first_of(self.mini_fat), len(self.mini_fat), first_of(self.difat), difats)
        self.bytes = bytearray((header + listed[:109].tobytes()).ljust(sector, b"\0") + sectors.data.tobytes())

    def entries(self, contents):
        """Returns the directory, in which the entries of each storage form a balanced search tree."""
        links = [[FREE] * 3 for _ in self.paths]
        names = [path.rpartition("/")[2] or "Root Entry" for path in self.paths]

        def tree(numbers):
            if not numbers:
                return FREE
            middle = len(numbers) // 2
            links[numbers[middle]][:2] = tree(numbers[:middle]), tree(numbers[middle + 1 :])
            return numbers[middle]

        children = {}
        for number, path in enumerate(self.paths[1:], 1):
            children.setdefault(path.rpartition("/")[0], []).append(number)
        for parent, numbers in children.items():
            links[self.paths.index(parent)][2] = tree(
                sorted(numbers, key=lambda i: (len(names[i]), names[i].upper()))
            )
        directory = b""
        for path, name, link in zip(self.paths, names, links, strict=True):
            kind = 5 if path == "" else 2 if path in contents else 1
            place = (first_of(self.chains[path]), len(contents[path])) if path in contents else (0, 0)
            directory += struct.pack(
                "<64sHBB3I36xIQ", name.encode("utf-16le"), 2 * len(name) + 2, kind, 1, *link, *place
            )
        return directory

    def put(self, sectors, offset, number):
        """Overwrites the 32-bit number at an offset within the table that the given sectors hold."""
        at = (sectors[offset // self.sector] + 1) * self.sector + offset % self.sector
        struct.pack_into("<I", self.bytes, at, number)

    def link(self, sector, following, mini=False):
        self.put(self.mini_fat if mini else self.fat, 4 * sector, following)

    def set_entry(self, path, field, number):
        self.put(self.directory, 128 * self.paths.index(path) + field, number)

    def save(self, path):
        with open(path, "wb") as file:
            file.write(self.bytes)
        return path
