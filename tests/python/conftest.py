import pytest
from scene import DEVICE


@pytest.fixture(autouse=True)
def on_the_test_device(monkeypatch):
    monkeypatch.setenv("CTRECON_DEVICES", DEVICE)


@pytest.fixture
def gpu():
    if DEVICE == "cpu":
        pytest.skip("needs a GPU, and CTRECON_TEST_DEVICES=0")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Names each device of PyTorch in turn."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    pytest.importorskip("torch").manual_seed(0)
    return request.param
