"""Kernels for `elemwise fn=add`, right and wrong, on NumPy arrays or torch tensors."""

import ctypes

import numpy as np

ADD = "elemwise fn=add broadcast=0"
LINES = ["elemwise fn=add a=3x37 b=3x37"]


def address(array):
    return array.data_ptr() if hasattr(array, "data_ptr") else array.ctypes.data


def raw(array, start, count):
    """f32 elements by address, as a compiled kernel sees them."""
    return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address(array) + 4 * start))


def size(case):
    return int(np.prod(case.shape))


def add(case):
    return case.a + case.b


def add_into(case):
    case.dst[...] = add(case)


def stores_at(name, place):
    """`place` gives the element's number, from the count of elements."""

    def kernel(case):
        raw(getattr(case, name), place(size(case)), 1)[0] = 1
        return add(case)

    return kernel


def ignores_strides(case):
    count = size(case)
    raw(case.dst, 0, count)[:] = raw(case.a, 0, count) + raw(case.b, 0, count)


def loads_past_the_end(case):
    raw(case.a, size(case), 1).copy()
    return add(case)


def crashes_on_rows(case):
    if len(case.shape) > 1 and case.shape[0] > 1:
        ctypes.string_at(8)
    return add(case)
