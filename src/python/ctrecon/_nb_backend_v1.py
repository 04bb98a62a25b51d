"""The backend of nanobind, for a Python that is newer than the wheel.

The wheel holds a compiled module of this name for each Python that it knows, and Python prefers that to this file.
"""

from nanobind_backend import fill

__all__ = ["fill"]
