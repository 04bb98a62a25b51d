"""Runs the examples of the pages on PyTorch and on a learned reconstruction."""

import re

import ctrecon
import pytest
from scene import difference
from test_operator_pages import run_page


def test_the_pytorch_page():
    pytest.importorskip("deepinv")
    names = run_page("pytorch.md")
    A, x, b, fdk = (names[name] for name in ("A", "x", "b", "fdk"))
    assert x.grad.allclose(2 * A.T(A(x) - b), rtol=1e-4) and names["gradients"].allclose(
        x.grad[:, 0] / 2, rtol=1e-4
    )
    assert names["gains"].grad.abs().sum() > 0 and names["again"].allclose(fdk(A(fdk(b))), atol=1e-6)
    truth = ctrecon.voxelize(ctrecon.head_phantom(A.geometry), A.grid)
    errors = [difference(image.cpu().numpy(), truth) for image in (names["restored"][0, 0], fdk(b))]
    assert errors[0] < 0.8 * errors[1]


def test_the_page_on_a_learned_reconstruction(capsys):
    pytest.importorskip("torch")
    run_page("tasks/learned.md")
    of_fdk, learned = map(float, re.findall(r"an error of (\S+)%", capsys.readouterr().out))
    assert learned < 0.6 * of_fdk
