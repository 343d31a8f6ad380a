import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfuse as px
from kinds import close, host, noise, same
from pictures import NUMBERS, mask_for, on, pictures, sides


@given(x=pictures(dtypes=[*NUMBERS, "bool", "int64", "uint64"]))
def test_rearrangements_keep_every_bit(device, x):
    a, (rows, columns) = on(device, x), sides(x)
    assert host(px.transpose(a)).dtype == x.dtype
    same(px.transpose(a), x.swapaxes(rows, columns))
    flips = px.eval([px.flip(px.lazy(a), direction) for direction in ("horizontal", "vertical", "both")])
    for result, axes in zip(flips, [columns, rows, (rows, columns)], strict=True):
        same(result, np.flip(x, axes))


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (69, 70), (375, 1072), (1080, 1920), (375, 1072, 3)])
def test_a_transpose_matches_opencv(device, shape):
    x = noise(shape)
    same(px.transpose(device.put(x)), cv2.transpose(x))


def test_transposes_fuse(device):
    x, y = noise((33, 70)), noise((70, 33), seed=1)
    a, b = px.lazy(device.put(x)), px.lazy(device.put(y))
    same(px.eval(a + px.transpose(b)), x.astype(int) + y.T)
    same(px.eval(px.flip(px.transpose(a), "horizontal")), cv2.rotate(x, cv2.ROTATE_90_CLOCKWISE))


def test_crop_channel_and_merge_match_slicing(device):
    x = noise((20, 30, 3))
    a = device.put(x)
    same(px.crop(a, px.Box(x=3, y=2, width=11, height=7)), x[2:9, 3:14])
    same(px.channel(a, 2), x[..., 2])
    same(px.eval(px.merge([*(px.channel(px.lazy(a), c) for c in (2, 1, 0)), 255])), cv2.cvtColor(x, cv2.COLOR_RGB2BGRA))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_gray_matches_opencv(device, dtype):
    x = noise((40, 50, 3), dtype)
    same(px.gray(device.put(x)), cv2.cvtColor(x, cv2.COLOR_RGB2GRAY))
    same(px.gray(device.put(x), order="bgr"), cv2.cvtColor(x, cv2.COLOR_BGR2GRAY))


def table(x):
    rows, columns = sides(x)
    return np.pad(x.cumsum(rows).cumsum(columns), [(int(axis in (rows, columns)), 0) for axis in range(x.ndim)])


@given(x=pictures(dtypes=["uint8", "int8", "uint16", "int16", "float32", "float64"]))
def test_integrals_match_numpy(device, x):
    e = px.lazy(on(device, x))
    sums, squares = host(px.eval(px.integral(e), px.sqr_integral(e)))
    wide = x.astype(np.float64 if x.dtype.kind == "f" else np.int64)
    assert sums.dtype == squares.dtype == wide.dtype
    close(sums, table(wide), atol=1e-12 * np.abs(wide).sum())
    close(squares, table(wide * wide))


def test_integrals_match_opencv(device):
    x = noise((60, 131, 3))
    sums, squares = cv2.integral2(x)
    same(px.integral(device.put(x), dtype="int32"), sums)
    same(px.sqr_integral(device.put(x), dtype="float64"), squares)


def test_an_integral_that_could_overflow_is_refused_unless_it_may_wrap(device):
    x = device.put(np.full((200, 200), 65535, "uint16"))
    with pytest.raises(ValueError, match="wrap"):
        px.integral(x, dtype="int32")
    assert host(px.integral(x, dtype="int32", wrap=True))[-1, -1] == 65535 * 200 * 200 - 2**32


def test_rect_std_matches_sliding_windows(device):
    x = noise((30, 41))
    sums, squares = px.integral(device.put(x)), px.sqr_integral(device.put(x))
    windows = np.lib.stride_tricks.sliding_window_view(x[1:, 2:], (5, 7))
    close(px.rect_std(sums, squares, (2, 1, 7, 5)), windows.std(axis=(2, 3)), rtol=1e-5)
    with pytest.raises(ValueError, match="rect_std"):
        px.rect_std(sums, squares, (0, 0, 50, 5))


@given(x=pictures(), name=st.sampled_from(["sum", "mean", "min", "max"]), over=st.sampled_from(["height", "width"]))
def test_projections_match_numpy(device, x, name, over):
    wide = x.astype(np.float64)
    expected = getattr(wide, name)(axis=sides(x)[over == "width"], keepdims=True)
    close(px.reduce(on(device, x), name, over=over), expected, atol=1e-12 * np.abs(wide).sum())


def test_projections_take_a_mask_and_a_dtype(device):
    x = noise((20, 30))
    mask, _ = mask_for(x)
    rows = host(px.reduce(device.put(x), "sum", over="width", mask=device.put(mask), dtype="int32"))
    assert rows.dtype == np.int32
    same(rows, cv2.reduce(x * mask, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S))


@pytest.mark.parametrize("name", ["inf", "l1", "l2", "minmax"])
def test_normalize_matches_opencv(device, name):
    x = noise((20, 30), "int16")
    mask = mask_for(x)[0].view("uint8")
    target, ends = ({"range": (-2, 9)}, (-2, 9)) if name == "minmax" else ({"to": 9}, (9, 0))
    flag = getattr(cv2, f"NORM_{name.upper()}")
    expected = cv2.normalize(x, np.zeros(x.shape, "float32"), *ends, flag, cv2.CV_32F, mask)
    close(px.normalize(device.put(x), name, mask=device.put(mask), **target), expected, rtol=1e-5, atol=1e-5)


def test_a_min_max_range_has_exact_ends(device):
    result = host(px.normalize(device.put(noise((20, 30), "float32")), "minmax", range=(10, 200), dtype="uint8"))
    assert (result.dtype, result.min(), result.max()) == (np.uint8, 10, 200)
    same(px.normalize(device.put(np.full((3, 3), 7, "float32")), "minmax"), np.zeros((3, 3)))
