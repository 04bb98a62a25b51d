import ctrecon
import numpy as np
import pytest
from scene import GEOMETRY, line_integrals


def test_a_list_of_paths_opens_a_stack(tmp_path):
    paths = ["low.h5", tmp_path / "high.h5"]
    for factor, path in enumerate(paths, 1):
        ctrecon.convert_scan(ctrecon.Scan(GEOMETRY, factor * line_integrals()), path, sync=False)
    stack = ctrecon.open_scan(paths, stack_step=-6.5)
    np.testing.assert_array_equal(
        ctrecon.read_line_integrals(stack), np.concatenate([line_integrals(), 2 * line_integrals()])
    )
    low, high = np.split(stack.geometry.vectors, 2)
    np.testing.assert_allclose(high - low, np.broadcast_to([0, 0, -6.5] * 2 + [0] * 6, low.shape), atol=1e-12)
    assert ctrecon.open_scan(paths[:1]).geometry == GEOMETRY
    with pytest.raises(ctrecon.InputError, match="find_stack_step=True"):
        ctrecon.open_scan(paths)
    with pytest.raises(ctrecon.InputError, match="empty"):
        ctrecon.open_scan([])
