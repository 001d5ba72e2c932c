"""Arrays that offer nothing but DLPack. NumPy makes these; frameworks/ has PyTorch's bf16."""

import numpy as np
import pytest

import refops


class Foreign:
    """On a `device` other than the CPU, it gives its elements only as a copy there."""

    def __init__(self, array, device=1):
        self._array, self._device = array, device

    def __dlpack_device__(self):
        return self._device, 0

    def __dlpack__(self, dl_device=None):
        if self._device != 1 and dl_device != (1, 0):
            raise BufferError("it is on a device")
        return self._array.__dlpack__()


A = np.arange(12, dtype=np.float16).reshape(3, 4).T[::2]


@pytest.mark.parametrize("device", [1, 2])
def test_inputs_and_results(device):
    a, b = Foreign(A, device), Foreign(A + 1, device)
    refops.assert_close("elemwise fn=add", Foreign(2 * A + 1, device), a=a, b=b)
    with pytest.raises(AssertionError):
        refops.assert_close("elemwise fn=add", Foreign(2 * A, device), a=a, b=b)
    refops.assert_kernel("elemwise fn=add", lambda c: Foreign(c.a + c.b, device), a=a, b=b)


def test_a_result_that_is_an_input_is_refused():
    with pytest.raises(ValueError, match="shares memory"):
        refops.assert_close("elemwise fn=relu", Foreign(A), a=Foreign(A))


def test_what_cannot_cross_is_named():
    with pytest.raises(TypeError, match=r"^a: .*complex64"):
        refops.reference("elemwise fn=relu", a=Foreign(np.ones(2, np.complex64)))
    with pytest.raises(TypeError, match=r"^a: .*byte order"):
        refops.reference("elemwise fn=relu", a=Foreign(np.ones(2, ">f4")))
