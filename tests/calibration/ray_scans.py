"""Writes scans of ellipsoids along any orbit, from the definitions in docs/geometry.md."""

from dataclasses import dataclass, field

import h5py
import numpy as np


def turned(axis, degrees):
    """Returns the matrix that turns about x, y or z, which are 0, 1 and 2."""
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.roll([[1, 0, 0], [0, c, -s], [0, s, c]], axis, (0, 1))


@dataclass
class Scanner:
    sod: float = 110
    sdd: float = 270
    rows: int = 40
    columns: int = 64
    pixel: float = 1.5
    center_column: float = 35.2
    center_row: float = 19.5
    roll: float = 0
    yaw: float = 0
    tilt: float = 0
    axis_tilt: float = 0
    feed: float = 0
    is_parallel: bool = False
    is_cylinder: bool = False
    angles: np.ndarray = field(default_factory=lambda: np.arange(0, 360, 5.0))

    def vectors(self):
        """Returns each view's source, detector middle, column step and row step."""
        detector = turned(2, self.yaw) @ turned(0, -self.tilt) @ turned(1, -self.roll) * self.pixel
        u, v = detector[:, 0], detector[:, 2]
        to_middle = ((self.columns - 1) / 2 - self.center_column) * u + ((self.rows - 1) / 2 - self.center_row) * v
        source = [0, 1 if self.is_parallel else -self.sod, 0]
        first = np.array([source, to_middle + [0, self.sdd - self.sod, 0], u, v])
        views = np.array([first @ (turned(2, angle) @ turned(0, self.axis_tilt)).T for angle in self.angles])
        heights = self.feed * (self.angles - (self.angles.min() + self.angles.max()) / 2) / 360
        views[:, int(self.is_parallel) : 2, 2] += heights[:, None]
        return views

    def line_integrals(self, ellipsoids, noise=0.004, vectors=None):
        """Each ellipsoid is its center, its semi-axes and its attenuation."""
        views = self.vectors() if vectors is None else vectors
        source, middle, u, v = views.transpose(1, 0, 2)[:, :, None, None].astype("f")
        column = np.arange(self.columns, dtype="f")[:, None] - (self.columns - 1) / 2
        row = np.arange(self.rows, dtype="f")[:, None, None] - (self.rows - 1) / 2
        pixels = middle + column * u + row * v
        if self.is_cylinder:
            bend = (column + (self.columns - 1) / 2 - self.center_column) * self.pixel / self.sdd
            ahead = np.cross(v, u) / self.pixel**2
            pixels = pixels + self.sdd * ((np.sin(bend) - bend) * u / self.pixel + (np.cos(bend) - 1) * ahead)
        rays = source + 0 * pixels if self.is_parallel else pixels - source
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        pixels, rays = (np.moveaxis(vector, -1, 0).astype("f", order="C") for vector in (pixels, rays))
        data = np.random.default_rng(3).normal(0, noise, pixels.shape[1:])
        for center, axes, attenuation in ellipsoids:
            center, axes = (
                np.ones((3, 1, 1, 1), "f") * np.reshape(x, (-1, 1, 1, 1)).astype("f") for x in (center, axes)
            )
            start, step = (pixels - center) / axes, rays / axes
            speed = (step * step).sum(0)
            nearest = start - step * (start * step).sum(0) / speed
            data += 2 * attenuation * np.sqrt(np.maximum(1 - (nearest * nearest).sum(0), 0) / speed)
        return data.astype("f")

    def write(self, data, distances=True, vectors=None):
        """Writes scan.h5. It holds the angles and the pixel size, or else vectors, and never the center."""
        with h5py.File("scan.h5", "w") as file:
            file["exchange/data"] = data
            file["geometry/beam"] = "parallel" if self.is_parallel else "cone"
            if vectors is not None:
                file["geometry/vectors"] = np.reshape(vectors, (-1, 12))
                return
            file["exchange/theta"] = self.angles
            file["exchange/theta"].attrs["units"] = "degrees"
            file["geometry/pixel_width"] = file["geometry/pixel_height"] = self.pixel
            if distances and not self.is_parallel:
                file["geometry/source_to_axis"], file["geometry/source_to_detector"] = self.sod, self.sdd
