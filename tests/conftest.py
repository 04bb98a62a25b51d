"""Fixtures for all tests that are written in Python."""

import pytest
from faults import Faults
from program import simulate


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def counts():
    """Writes scan.h5 as counts without noise."""
    simulate("--photons=2000", "--no-noise")


@pytest.fixture
def faults(tmp_path_factory):
    injected = Faults(tmp_path_factory.mktemp("faults"))
    yield injected
    injected.release()
