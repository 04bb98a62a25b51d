"""Runs the examples of the page on operators."""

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
