import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfuse as px
from kinds import close, host, noise, same
from pictures import mask_for, on, pictures, sides

OPENCV = ["uint8", "int8", "uint16", "int16", "float32", "float64"]


@given(x=pictures(), masked=st.booleans())
def test_totals_match_numpy(device, x, masked):
    mask, where = mask_for(x) if masked else (None, True)
    e, m = px.lazy(on(device, x)), on(device, mask) if masked else None
    total, magnitude, squares, count, (mean, std) = px.eval(
        [f(e, mask=m) for f in (px.sum, px.abs_sum, px.sqr_sum, px.count_nonzero, px.mean_std)]
    )
    wide, over = x.astype(np.float64), {"axis": sides(x), "where": where}
    slack = 1e-12 * np.abs(wide).sum()
    close(total, wide.sum(**over), atol=slack)
    close(magnitude, np.abs(wide).sum(**over))
    close(squares, (wide * wide).sum(**over))
    same(count, (x != 0).sum(**over))
    close(mean, wide.mean(**over), atol=slack)
    close(std, wide.std(**over), rtol=1e-9, atol=1e-9)
    assert (host(total).dtype, host(count).dtype) == (np.float64, np.int64)


@given(x=pictures())
def test_extremes_match_numpy(device, x):
    low, high = px.min_max(on(device, x))
    same(low, x.min(axis=sides(x)))
    same(high, x.max(axis=sides(x)))


@given(x=pictures(dtypes=OPENCV, channels=[None]))
def test_places_are_the_first_in_row_order(device, x):
    mask, _ = mask_for(x)
    found = host(px.min_max_loc(on(device, x), mask=on(device, mask)))
    assert found[:2] == cv2.minMaxLoc(np.ascontiguousarray(x), mask.view("uint8"))[:2]
    for value, place in ((found.min, found.min_loc), (found.max, found.max_loc)):
        assert (place.y, place.x) == tuple(np.argwhere((x == value) & mask)[0])


@given(pair=pictures(2, OPENCV, batch=False), kind_of_norm=st.sampled_from(["inf", "l1", "l2"]))
def test_norms_match_opencv(device, pair, kind_of_norm):
    x, y = (np.array(part, np.float64) for part in pair)
    mask = mask_for(x)[0].view("uint8")
    flag = getattr(cv2, f"NORM_{kind_of_norm.upper()}")
    a, b, m = px.lazy(on(device, pair[0])), on(device, pair[1]), on(device, mask)
    alone, difference, relative = px.eval(
        px.norm(a, kind_of_norm, mask=m),
        px.norm_diff(a, b, kind_of_norm, mask=m),
        px.norm_diff(a, b, kind_of_norm, relative=True),
    )
    close(alone, cv2.norm(x, flag, mask))
    close(difference, cv2.norm(x, y, flag, mask), rtol=1e-6)
    if y.any():
        close(relative, cv2.norm(x, y, flag | cv2.NORM_RELATIVE), rtol=1e-6)


def test_norms_by_channel_keep_the_channel_axis(device):
    x, y = noise((2, 9, 11, 3)), noise((2, 9, 11, 3), seed=1)
    distance = np.abs(x.astype(int) - y)
    same(px.norm_diff(device.put(x), device.put(y), "l1", per_channel=True), distance.sum(axis=(1, 2)))
    same(px.norm_diff(device.put(x), device.put(y), "l1"), distance.sum(axis=(1, 2, 3)))
    same(px.norm(device.put(x[0, ..., :1]), "inf", per_channel=True), [x[0, ..., 0].max()])


@given(x=pictures(), bins=st.sampled_from([1, 8, 256, 4096]), masked=st.booleans())
def test_histograms_match_numpy(device, x, bins, masked):
    mask, where = mask_for(x) if masked else (None, np.ones(x.shape, bool))
    counts = px.histogram(on(device, x), bins, (-64, 192), mask=on(device, mask) if masked else None)
    values = np.moveaxis(np.where(where, x.astype(np.float64), -1e3), sides(x), (-2, -1))
    planes = values.reshape(*values.shape[:-2], -1)
    same(counts, np.apply_along_axis(lambda plane: np.histogram(plane, bins, (-64, 192))[0], -1, planes))


def test_a_histogram_matches_opencv(device):
    x = noise((70, 90))
    same(px.histogram(device.put(x), 32, (0, 256)), cv2.calcHist([x], [0], None, [32], [0, 256]).ravel())


def test_compare_and_psnr_match_numpy_and_opencv(device):
    x, y = noise((20, 30, 3)), noise((20, 30, 3), seed=1)
    mask, _ = mask_for(x)
    a, b = device.put(x), device.put(y)
    close(px.psnr(a, b), cv2.PSNR(x, y), rtol=1e-9)
    close(px.psnr(a, b, data_range=4095), cv2.PSNR(x, y, 4095), rtol=1e-9)

    result = host(px.compare(a, b, mask=device.put(mask), tolerance=100))
    distance = np.abs(x.astype(int) - y) * mask[..., None]
    mse = (distance**2).sum() / mask.sum() / 3
    close(
        result[:6],
        [mask.sum(), distance.max(), distance.sum(), np.linalg.norm(distance), mse, 10 * np.log10(255**2 / mse)],
    )
    assert result.differing == (distance.max(axis=2) > 100).sum()
    assert (result.worst.y, result.worst.x) == np.unravel_index(distance.max(axis=2).argmax(), mask.shape)
    assert not result.passed
    assert px.compare(a, b, tolerance=px.absdiff(a, b)).passed


def test_what_a_mask_excludes_has_no_effect(device):
    a = device.put(np.array([[3, np.nan, 4, np.inf]], "float32"))
    mask = device.put(np.array([[1, 0, 1, 0]], "uint8"))
    same(px.eval(*(px.norm_diff(px.lazy(a), 0, name, mask=mask) for name in ("l1", "l2", "inf"))), [7, 5, 4])


def test_an_empty_selection_gives_nan_and_no_place(device):
    x = device.put(np.array([[2, 9], [5, 7]], "uint8"))
    found = host(px.min_max_loc(x, mask=device.put(np.zeros((2, 2), "uint8"))))
    assert np.isnan(found.min) and np.isnan(found.max)
    assert found.min_loc == found.max_loc == (-1, -1)


def test_an_expression_masks_in_the_same_pass(device):
    x = np.full((1, 37), 5, "float32")
    x[0, [17, 20, 30]] = np.nan, -2, 8
    e = px.lazy(device.put(x))
    assert host(px.eval(px.min_max_loc(e, mask=px.isfinite(e)))) == (-2, 8, (20, 0), (30, 0))


def test_totals_neither_overflow_nor_cancel(device):
    a, b = (device.put(np.full((128, 128, 3), value, "uint8")) for value in (250, 0))
    same(px.norm_diff(a, b, "l2"), 55425.62584220407)
    close(px.mean_std(device.put(np.array([[1e9, 1e9 + 1, 1e9 + 2]]))).std, 0.816496580927726)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 6, 7, 3)])
def test_an_empty_image_selects_nothing(kind, shape):
    x = np.zeros(shape, "uint8")
    same(px.sum(kind.put(x)), x.sum(axis=sides(x)))
    assert tuple(px.sqrt(kind.put(x)).shape) == shape


def test_a_comparison_is_not_taken_for_its_verdict():
    found = px.compare(np.zeros((2, 2), "uint8"), np.ones((2, 2), "uint8"))
    with pytest.raises(TypeError, match=r"\.passed"):
        assert found
