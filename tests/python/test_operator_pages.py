"""Runs the examples of the pages on operators, on PyTorch and on a learned reconstruction."""

import re

import ctrecon
import pytest
from scene import difference
from test_manual import examples


def run_page(page):
    names = {}
    exec("\n".join(examples(page)), names)
    return names


def test_the_operators_page():
    names = run_page("operators.md")
    A, b, truth = names["A"], names["b"], names["images"][0]
    assert max(difference(A(names[name]), b) for name in ("x", "damped", "volume")) < 0.15
    assert difference(names["reconstructed"], names["images"]) < 0.25
    assert (names["sensitivity"] * b).sum() == pytest.approx(names["volume"].sum(), rel=1e-2)
    plain, _ = ctrecon.solve(names["B"], names["noisy"], method="sirt", iterations=60, weights=names["weights"])
    assert difference(names["denoised"], truth) < difference(plain, truth)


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
