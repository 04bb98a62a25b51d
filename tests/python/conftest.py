import pytest
from scene import DEVICE


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CTRECON_DEVICES", DEVICE)


@pytest.fixture
def gpu():
    if DEVICE == "cpu":
        pytest.skip("needs a GPU, and CTRECON_TEST_DEVICES=0")
