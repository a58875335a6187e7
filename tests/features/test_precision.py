import numpy as np
import pytest

from cryproc.features.precision import quantised


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", [2, 1 / 4, 1 / 1024, 2**-14])
def test_the_bits_equal_numpys(step, dtype):
    rng = np.random.default_rng(0)
    ties_and_edges = [0, -0.0, 2049, 2051, -2049, 65504, 65519, 65520, -65520, 1e20]
    values = np.append(rng.normal(size=29990) * 10 ** rng.uniform(-6, 6, 29990), ties_and_edges)
    values = values.astype(dtype).reshape(-1, 30).T[1:]
    with np.errstate(over="ignore"):
        expected = (np.rint(values / step) * step).astype(np.float16)
    np.testing.assert_array_equal(quantised(values, step).view(np.uint16), expected.view(np.uint16))
