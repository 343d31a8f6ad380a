"""`assert_images_close` passes what it should, and its failures say what differs."""

import numpy as np
import pytest

from kinds import noise
from pixfuse.testing import assert_images_close


def failure(*images, **options):
    with pytest.raises(AssertionError) as caught:
        assert_images_close(*images, **options)
    return [line.strip() for line in str(caught.value).splitlines()]


@pytest.fixture
def pair():
    expected = np.full((20, 30, 3), 100, "uint8")
    actual = expected.copy()
    actual[4, 7, 1] = 103
    actual[9, 21, 2] = 60
    return actual, expected


def test_a_failure_says_how_many_by_how_much_and_where(kind, pair):
    assert failure(kind.put(pair[0]), pair[1]) == [
        "2 of 600 pixels (0.333%) differ",
        "the worst is off by 40, at x = 21, y = 9: it is (100, 100, 60), but (100, 100, 100) was expected",
        "all lie within x = 7..21, y = 4..9",
    ]
    assert_images_close(kind.put(pair[1]), pair[1])


def test_each_limit_decides(pair):
    for passing, failing, words in [
        ({"tolerance": 40}, {"tolerance": 39.5}, "1 of 600 pixels (0.167%) differ by more than 39.5"),
        ({"max_differing": 2}, {"max_differing": 1}, "differ, but only 1 may"),
        ({"min_psnr": 48}, {"min_psnr": 49}, "PSNR is 48.6"),
        ({"min_ssim": 0.9}, {"min_ssim": 0.999}, "but must be at least 0.999"),
        ({"min_psnr": 48, "tolerance": 40}, {"min_psnr": 48, "tolerance": 0}, "2 of 600"),
    ]:
        assert_images_close(*pair, **passing)
        assert words in failure(*pair, **failing)[0]


def test_the_worst_pixel_is_one_that_the_tolerance_and_the_mask_leave(pair):
    spared = np.zeros((20, 30), "uint8")
    spared[9, 21] = 40
    for options in ({"tolerance": spared}, {"mask": spared == 0}):
        _, worst, box = failure(*pair, **options)
        assert ("by 3, at x = 7, y = 4" in worst, box) == (True, "all lie within x = 7..7, y = 4..4")


def test_a_mask_that_selects_nothing_never_passes(pair):
    for options in ({}, {"max_differing": 600}, {"min_psnr": 0}):
        assert "no pixel is selected" in failure(*pair, mask=np.zeros((20, 30), bool), **options)[0]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_same_nan_or_infinity_is_no_difference(device, dtype):
    expected = noise((40, 40), dtype)
    expected[0, :3] = np.nan, np.inf, -np.inf
    for limits in ({}, {"min_psnr": 99}, {"min_ssim": 0.9999}):
        assert_images_close(device.put(expected), expected, data_range=255, **limits)

    actual = expected.copy()
    actual[30, 20], expected[30, 20] = 5, 1
    assert failure(device.put(actual), expected) == [
        "1 of 1600 pixels (0.0625%) differ",
        "the worst is off by 4, at x = 20, y = 30: it is 5, but 1 was expected",
        "all lie within x = 20..20, y = 30..30",
    ]
    assert "PSNR is 40," in failure(actual, expected, min_psnr=41, data_range=10)[0]


@pytest.mark.parametrize(("actual", "expected"), [(np.nan, 1), (1, np.nan), (np.inf, -np.inf), (np.inf, np.nan)])
def test_any_other_nan_or_infinity_differs(actual, expected):
    a, b = np.float32([[np.nan, actual, np.inf]]), np.float32([[np.nan, expected, np.inf]])
    _, worst, box = failure(a, b, tolerance=9)
    assert worst.endswith(f"at x = 1, y = 0: it is {actual}, but {expected} was expected")
    assert box == "all lie within x = 1..1, y = 0..0"
    assert "PSNR is" in failure(a, b, min_psnr=0, data_range=1)[0]


def test_each_image_of_a_batch_must_pass(pair):
    actual, expected = (np.stack([pair[1], x, x]).transpose(0, 3, 1, 2) for x in pair)
    lines = failure(actual, expected, layout="NCHW")
    assert lines == ["2 of 3 images fail, and the first is image 1", *failure(*pair)]


def test_shapes_and_dtypes_must_be_equal():
    x = noise((8, 9, 1))
    assert "shape (8, 9, 1), but (8, 9, 3)" in failure(x, x.repeat(3, axis=2))[0]
    assert "dtype uint8, but uint16" in failure(x, x.astype("uint16"))[0]


def test_a_score_that_cannot_be_known_is_an_error():
    x = noise((20, 20), "uint16")
    with pytest.raises(ValueError, match="data_range"):
        assert_images_close(x, x, min_ssim=0.5)
    assert_images_close(x, x, min_ssim=1, data_range=65535)
