"""Colour spaces, mosaics and video frames against OpenCV and their definitions."""

from functools import cache

import cv2
import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import pixfuse as px
from kinds import close, host, noise, same

NAMES = {"gray": "GRAY", "hsv": "HSV", "lab": "Lab", "ycrcb": "YCrCb", "yuv": "YUV"}
BAYER = {"rggb": "BG", "bggr": "RG", "grbg": "GB", "gbrg": "GR"}
FORMATS = ["nv12", "nv21", "i420", "yv12", "yuyv", "uyvy", "i444", "p010", "i010"]


@cache
def every_colour():
    return np.ascontiguousarray(np.indices((256, 256, 256), "uint8").reshape(3, 4096, 4096).transpose(1, 2, 0))


def opencv(x, source, target):
    return cv2.cvtColor(
        x, getattr(cv2, f"COLOR_{NAMES.get(source, source.upper())}2{NAMES.get(target, target.upper())}")
    )


def distance(a, b):
    return cv2.absdiff(host(a), b)


@pytest.mark.parametrize("space", ["gray", "hsv", "ycrcb", "yuv"])
def test_every_colour_has_opencvs_bytes(device, space):
    assert not distance(
        px.convert_color(device.put(every_colour()), "rgb", space), opencv(every_colour(), "rgb", space)
    ).any()


@pytest.mark.parametrize("space", ["ycrcb", "yuv"])
def test_the_way_back_from_luma_and_chroma_has_opencvs_bytes(device, space):
    assert not distance(
        px.convert_color(device.put(every_colour()), space, "bgr"), opencv(every_colour(), space, "bgr")
    ).any()


def test_lab_of_bytes_is_within_a_level_of_opencvs_and_the_same_on_each_device(device):
    actual = host(px.convert_color(device.put(every_colour()), "rgb", "lab"))
    errors = distance(actual, opencv(every_colour(), "rgb", "lab"))
    assert errors.max() <= 1 and errors.mean() < 1e-4
    assert np.array_equal(actual, px.convert_color(every_colour(), "rgb", "lab"))


@pytest.mark.parametrize("space", ["hsv", "lab"])
def test_the_way_back_is_within_a_level_of_exact_and_the_same_on_each_device(device, space):
    x = opencv(every_colour()[::3, ::5], "rgb", space)
    actual = host(px.convert_color(device.put(x), space, "rgb"))
    real = x * [2, 1 / 255, 1 / 255] if space == "hsv" else x * [100 / 255, 1, 1] - [0, 128, 128]
    assert np.abs(actual - 255 * opencv(real.astype("float32"), space, "rgb")).max() < 0.6
    assert np.array_equal(actual, px.convert_color(x, space, "rgb"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("space", NAMES)
def test_floats_agree_with_opencv_and_come_back(device, space, dtype):
    x = (skimage.data.astronaut()[::3, ::3] / 255).astype(dtype)
    actual = px.convert_color(device.put(x), "rgb", space)
    assert actual.dtype == dtype
    # OpenCV interpolates a table for Lab, so scikit-image is the reference there.
    expected = skimage.color.rgb2lab(x) if space == "lab" else opencv(x.astype("float32"), "rgb", space)
    close(actual, expected, rtol=0, atol=0.02 if space in ("hsv", "lab") else 1e-6)
    if space != "gray":
        close(px.convert_color(actual, space, "rgb"), x, rtol=0, atol=1e-3)


@pytest.mark.parametrize("space", ["gray", "ycrcb", "yuv"])
def test_words_equal_opencvs(device, space):
    x = noise((40, 70, 3), "uint16")
    same(px.convert_color(device.put(x), "bgr", space), opencv(x, "bgr", space))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_channel_orders_and_alpha_follow_opencv(device, dtype):
    for source, target in [("rgb", "bgra"), ("bgra", "rgb"), ("rgba", "bgra"), ("gray", "rgba"), ("gray", "bgr")]:
        x = noise((9, 40) if source == "gray" else (9, 40, len(source)), dtype)
        actual = px.convert_color(device.put(x), source, target)
        assert actual.dtype == dtype
        same(actual, opencv(x, source, target))


def test_a_colour_matrix_is_a_product(device):
    x, matrix = noise((2, 9, 40, 3)), noise((4, 3), "float64") / 50
    close(px.color_matrix(device.put(x), matrix, offset=[1, 2, 3, 4]), x @ matrix.T + [1, 2, 3, 4], 0, 1e-3)


def test_in_range_is_opencvs(device):
    x = noise((30, 70, 3))
    same(px.in_range(device.put(x), (10, 50, 0), (200, 255, 128)), cv2.inRange(x, (10, 50, 0), (200, 255, 128)) != 0)
    same(px.in_range(device.put(x[..., 0]), 10, 99.5), (x[..., 0] >= 10) & (x[..., 0] < 100))


@pytest.mark.parametrize("pattern", BAYER)
def test_bilinear_demosaic_equals_opencvs(device, pattern):
    for shape, dtype in [((3, 3), "uint8"), ((46, 160), "uint8"), ((37, 1201), "uint8"), ((21, 77), "uint16")]:
        raw = noise(shape, dtype)
        same(px.demosaic(device.put(raw), pattern), cv2.cvtColor(raw, getattr(cv2, f"COLOR_Bayer{BAYER[pattern]}2RGB")))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_malvar_applies_the_papers_filters(device, dtype):
    raw = noise((21, 77), dtype)
    green = [[0, 0, -1, 0, 0], [0, 0, 2, 0, 0], [-1, 2, 4, 2, -1], [0, 0, 2, 0, 0], [0, 0, -1, 0, 0]]
    in_row = [[0, 0, 0.5, 0, 0], [0, -1, 0, -1, 0], [-1, 4, 5, 4, -1], [0, -1, 0, -1, 0], [0, 0, 0.5, 0, 0]]
    opposite = [[0, 0, -1.5, 0, 0], [0, 2, 0, 2, 0], [-1.5, 0, 6, 0, -1.5], [0, 2, 0, 2, 0], [0, 0, -1.5, 0, 0]]
    g, h, v, d = (
        ndimage.correlate(raw.astype("float64"), np.array(k) / 8, mode="mirror")
        for k in (green, in_row, np.transpose(in_row), opposite)
    )
    site = np.add.outer(np.arange(21) % 2 * 2, np.arange(77) % 2)
    expected = np.stack([np.choose(site, ways) for ways in ([raw, h, v, d], [g, raw, raw, g], [d, v, h, raw])], 2)
    expected = np.floor(expected + 0.5).clip(0, 255) if dtype == "uint8" else expected
    close(px.demosaic(device.put(raw), "rggb", "malvar"), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("method", ["bilinear", "malvar"])
def test_the_smallest_mosaics_and_packed_ones_are_valid(device, method):
    for shape in [(1, 1), (2, 2), (1, 5)]:
        same(px.demosaic(device.put(np.full(shape, 9, "uint8")), "grbg", method), np.full((*shape, 3), 9))
    packed = px.unpack(device.put(noise((12, 150))), "mono12p", 100)
    same(px.eval(px.demosaic(packed, "bggr", method)), px.demosaic(host(px.eval(packed)), "bggr", method))


def planar(planes, format):
    """Y, U and V."""
    if format in ("yuyv", "uyvy"):
        luma, chroma = np.moveaxis(planes[0], 2, 0)[:: 1 if format == "yuyv" else -1]
        return luma, chroma[:, 0::2], chroma[:, 1::2]
    luma, *chroma = planes if len(planes) == 3 else (planes[0], *np.moveaxis(planes[1], 2, 0))
    return [plane >> 6 * (format == "p010") for plane in (luma, *chroma[:: -1 if format in ("nv21", "yv12") else 1])]


@pytest.mark.parametrize("format", FORMATS)
def test_to_yuv_follows_the_standard_and_yuv_reads_it(device, format):
    unit = 4 if "010" in format else 1
    white = 256 * unit - 1
    for shape in [(1, 2), (36, 160), (23, 134 if format in ("yuyv", "uyvy") else 135)]:
        rgb = (noise((*shape, 3), "uint16") % (white + 1)).astype("uint8" if unit == 1 else "uint16")
        planes = px.to_yuv(device.put(rgb), format, "bt709", "limited")
        y, u, v = planar(host(planes), format)
        luma = rgb @ [0.2126, 0.7152, 0.0722] / white
        close(y, unit * (16 + 219 * luma), rtol=0, atol=0.54)
        rows, columns = (
            np.arange(side) // (1 if side == half else 2) for side, half in zip(shape, u.shape, strict=True)
        )
        groups = rows[:, None] * u.shape[1] + columns
        for actual, channel, share in [(u, 2, 0.0722), (v, 0, 0.2126)]:
            difference = unit * (128 + 112 * (rgb[..., channel] / white - luma) / (1 - share))
            close(actual.ravel(), ndimage.mean(difference, groups, np.arange(u.size)), rtol=0, atol=0.54)
        luma, blue, red = (y / unit - 16) / 219, *((c[rows][:, columns] / unit - 128) / 112 for c in (u, v))
        red, blue = luma + red * (1 - 0.2126), luma + blue * (1 - 0.0722)
        expected = np.stack([red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue], 2).clip(0, 1) * white
        close(px.eval(px.yuv(planes, format, "bt709", "limited")), expected, rtol=0, atol=0.51)
    assert px.explain(px.to_yuv(px.lazy(device.put(rgb)), format, "bt709", "full")).startswith("1 stage, 0 bytes")


@pytest.mark.parametrize(("format", "shape"), [("nv21", (36, 40)), ("yv12", (36, 40)), ("uyvy", (24, 40, 2))])
def test_a_frame_in_one_buffer_agrees_with_opencv(device, format, shape):
    frame = noise(shape) // 2 + 64
    expected = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{format.upper()}"))
    assert distance(px.eval(px.yuv(device.put(frame), format, "bt601", "limited")), expected).max() <= 1


def test_i444_may_be_one_buffer():
    planes = noise((3, 9, 21))
    same(*(px.eval(px.yuv(given, "i444", "bt601", "full")) for given in (planes.reshape(27, 21), list(planes))))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: px.convert_color(x, "rgba", "gray"), "rgba has 4 channels, but the image has 3"),
        (lambda x: px.convert_color(x, "rgb", "xyz"), '"ycrcb" or "yuv"'),
        (lambda x: px.convert_color(x.astype("uint16"), "rgb", "hsv"), "hsv needs uint8 or floats"),
        (lambda x: px.color_matrix(x, np.eye(4)), "a column for each of the image's 3 channels"),
        (lambda x: px.color_matrix(x, np.eye(3), offset=[1, 2]), "offset needs one number"),
        (lambda x: px.demosaic(x, "rggb"), "a mosaic has 1 channel"),
        (lambda x: px.demosaic(x[..., 0], "rgbg"), '"grbg" or "gbrg"'),
        (lambda x: px.to_yuv(x, "p010", "bt709", "full"), "uint16 from 0 to 1023"),
        (lambda x: px.to_yuv(x, "yuyv", "bt709", "full"), "even width"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call(noise((20, 21, 3)))
