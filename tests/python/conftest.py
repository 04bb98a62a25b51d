import pytest
from scene import DEVICE


@pytest.fixture(autouse=True)
def on_the_test_device(monkeypatch):
    monkeypatch.setenv("CTRECON_DEVICES", DEVICE)


@pytest.fixture
def gpu():
    if DEVICE == "cpu":
        pytest.skip("needs a GPU, and CTRECON_TEST_DEVICES=0")
