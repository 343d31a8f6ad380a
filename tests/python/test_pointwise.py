import operator

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfuse as px
from kinds import close, host, noise, same
from pictures import INTEGERS, NUMBERS, on, pictures

SMALL = ["uint8", "int8", "uint16", "int16"]


@given(pair=pictures(2, SMALL))
def test_integer_arithmetic_never_wraps(device, pair):
    a, b = (on(device, x) for x in pair)
    x, y = (x.astype(np.int64) for x in pair)
    e = px.lazy(a)
    results = px.eval(e + b, e - b, e * b, -e, abs(e), px.sqr(e), e**3, px.absdiff(e, b), px.fma(e, b, 7), 3 - e)
    expected = [x + y, x - y, x * y, -x, abs(x), x * x, x**3, abs(x - y), x * y + 7, 3 - x]
    for result, values in zip(results, expected, strict=True):
        same(result, values)


@given(pair=pictures(2, INTEGERS))
def test_bit_operations_match_numpy(device, pair):
    a, b = (on(device, x) for x in pair)
    x, y = pair
    e = px.lazy(a)
    expected = [x & y, x | y, x ^ y, ~x, x.astype(np.int64) << 3, x >> 2]
    for result, values in zip(px.eval(e & b, e | b, e ^ b, ~e, e << 3, e >> 2), expected, strict=True):
        same(result, values)


@given(pair=pictures(2))
def test_comparisons_and_choices_match_numpy(device, pair):
    a, b = (on(device, x) for x in pair)
    x, y = pair
    e = px.lazy(a)
    tests = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
    for result, test in zip(px.eval([test(e, b) for test in tests]), tests, strict=True):
        assert host(result).dtype == bool
        same(result, test(x, y))
    low, high, clamped, chosen = px.eval(px.minimum(e, b), px.maximum(e, b), px.clamp(e, 5, 90), px.where(e > 9, e, b))
    same(low, np.minimum(x, y))
    same(high, np.maximum(x, y))
    same(clamped, np.clip(x, 5, 90))
    same(chosen, np.where(x > 9, x, y))


@given(pair=pictures(2, ["float32", "float64"]))
def test_float_functions_match_numpy(device, pair):
    a, b = (on(device, x) for x in pair)
    x, y = pair
    e = px.lazy(a)
    exact = px.eval(e + b, e - b, e * b, e / b, px.sqrt(e))
    rounded = px.eval(px.exp(e / 16), px.log(e), px.pow(abs(e), 1.5))
    with np.errstate(all="ignore"):
        for result, values in zip(exact, [x + y, x - y, x * y, x / y, np.sqrt(x)], strict=True):
            same(result, values)
        wide = x.astype(np.float64)
        for result, values in zip(rounded, [np.exp(wide / 16), np.log(wide), abs(wide) ** 1.5], strict=True):
            close(result, values, rtol=5 * np.finfo(x.dtype).eps)


@given(x=pictures(dtypes=NUMBERS), dtype=st.sampled_from(INTEGERS))
def test_a_cast_rounds_half_to_even_and_saturates(device, x, dtype):
    result = host(px.cast(on(device, x), dtype))
    assert result.dtype == dtype
    same(result, np.clip(np.rint(x.astype(np.float64)), np.iinfo(dtype).min, np.iinfo(dtype).max))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "absdiff"])
def test_a_saturating_store_is_opencvs_arithmetic(device, name):
    x, y = noise((30, 50, 3)), noise((30, 50, 3), seed=1)
    same(getattr(px, name)(device.put(x), device.put(y), dtype="uint8"), getattr(cv2, name)(x, y))


def test_division_of_integers_is_true_division(device):
    same(px.divide(device.put(np.array([[1, 3]], "uint8")), 2), [[0.5, 1.5]])


def test_special_values_follow_c(device):
    x = device.put(np.array([[0, -1, np.inf, np.nan, -16]], "float32"))
    same(px.isfinite(x), [[True, True, False, False, True]])
    same(px.log(x), [[-np.inf, np.nan, np.inf, np.nan, np.nan]])
    same(px.cast(x, "int8"), [[0, -1, 127, 0, -16]])


def test_narrow_outputs_saturate(device):
    same(px.abs(device.put(np.array([[-32768, 9, -4]], "int16")), dtype="int16"), [[32767, 9, 4]])
    same(px.sqr(device.put(np.array([[255, 256, 50000]], "uint16")), dtype="uint16"), [[65025, 65535, 65535]])


def test_numpy_scalars_and_huge_integers_are_numbers():
    x = np.full((2, 2), 200, "uint8")
    same(px.eval(np.uint8(100) + px.lazy(x) * np.float32(0.5)), np.full((2, 2), 200))
    close(px.multiply(x, 2**70), x * 2.0**70, rtol=1e-7)


def test_an_array_on_the_left_of_an_operator_gives_an_expression(kind):
    x, y = noise((6, 9)), noise((6, 9), seed=1)
    difference = kind.put(x) - px.lazy(kind.put(y))
    assert isinstance(difference, px.Expr)
    same(px.eval(difference), x.astype(int) - y)
