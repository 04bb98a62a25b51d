import pytest
from program import simulate


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def counts():
    """Writes scan.h5 as counts without noise."""
    simulate("--photons=2000", "--no-noise")
