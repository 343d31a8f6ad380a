"""Quotients, whole numbers and angles against NumPy."""

import numpy as np
import pytest

import pixfuse as px
from kinds import close, host, noise, same

SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 3, -7, 0.1, 1e-40, -1e-30, 8388609, 1e30, -3e38, np.inf, -np.inf, np.nan]


def pairs(values, dtype):
    return [np.ascontiguousarray(side) for side in np.meshgrid(*[np.array(values, dtype)] * 2)]


def identical(actual, expected):
    same(actual, expected)
    same(np.signbit(host(actual)) | np.isnan(expected), np.signbit(expected) | np.isnan(expected))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "uint32", "int32", "int64"])
def test_integers_divide_as_in_python(device, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = {0, 1, 2, 7, high // 3, high - 1, high, low + (dtype == "int64"), max(low, -1), max(low, -7)}
    a, b = pairs(sorted(values) + noise(30, dtype).tolist(), dtype)
    x, y = px.lazy(device.put(a)), px.lazy(device.put(b))
    with np.errstate(all="ignore"):
        same(px.eval((x // y, x % y)), np.divmod(a.astype("int64"), b))
    same(px.eval((x // 10, x % -3)), (a // 10, a.astype("int64") % -3))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_divide_as_in_numpy(device, dtype):
    a, b = pairs(SPECIAL + noise(20, dtype).tolist(), dtype)
    with np.errstate(all="ignore"):
        identical(px.floor_divide(device.put(a), device.put(b)), a // b)
        identical(px.remainder(device.put(a), device.put(b)), a % b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_and_signs_equal_numpys(device, dtype):
    x = pairs(SPECIAL, dtype)[0]
    for name in ["floor", "ceil", "round", "sign", "isnan"]:
        identical(getattr(px, name)(device.put(x)), getattr(np, name)(x))


def test_integers_are_whole_already(device):
    x = noise((3, 50), "int16")
    for name in ["floor", "ceil", "round"]:
        actual = getattr(px, name)(device.put(x))
        assert actual.dtype == np.int16
        same(actual, x)
    same(px.sign(device.put(x)), np.sign(x))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_angles_and_lengths_are_within_a_few_ulp(device, dtype):
    extremes = [np.finfo(dtype).max / 2, np.finfo(dtype).smallest_subnormal, np.pi, 100 * np.pi, 29999]
    a, b = pairs(SPECIAL + extremes + noise(60, dtype).tolist(), dtype)
    limits = {"rtol": 3 * np.finfo(dtype).eps, "atol": np.finfo(dtype).smallest_subnormal}
    with np.errstate(all="ignore"):
        for ours, theirs, operands in [
            (px.sin, np.sin, [a]),
            (px.cos, np.cos, [a]),
            (px.atan2, np.arctan2, [a, b]),
            (px.hypot, np.hypot, [a, b]),
        ]:
            actual, expected = ours(*map(device.put, operands)), theirs(*np.longdouble(operands)).astype(dtype)
            assert actual.dtype == dtype
            close(actual, expected, **limits)
            identical(np.copysign(1, host(actual))[expected == 0], np.copysign(1, expected)[expected == 0])


def test_the_length_of_integers_is_a_float(device):
    a, b = noise((9, 40), "int16"), noise((9, 40), "int32")
    close(px.hypot(device.put(a), device.put(a[::-1])), np.hypot(1.0 * a, a[::-1]), 2e-7)
    close(px.hypot(device.put(a), device.put(b)), np.hypot(1.0 * a, b), 5e-16)
