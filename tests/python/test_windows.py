"""Blurs, local statistics and SSIM against OpenCV and scikit-image, on photographs."""

from functools import cache

import cv2
import numpy as np
import pytest
import skimage.data
from skimage.filters import gaussian, threshold_sauvola
from skimage.metrics import structural_similarity

import pixfuse as px
from kinds import close, host, noise, same

PEAKS = {"uint8": 255, "uint16": 65535}
FORMS = {"wang": {"gaussian_weights": True, "use_sample_covariance": False}, "skimage": {}}


@cache
def photo(name, dtype="uint8", quality=None):
    """A photograph, or its JPEG. At 16 bits the low byte is sensor noise."""
    pixels = getattr(skimage.data, name)()
    if quality:
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)
    return pixels if dtype == "uint8" else pixels.astype(dtype) << 8 | noise(pixels.shape, seed=quality or 0)


def reference_ssim(a, b, like="wang"):
    """The score, and the map of the whole windows."""
    options = {"data_range": PEAKS[a.dtype.name], "channel_axis": 2 if a.ndim == 3 else None, **FORMS[like]}
    score, similarity = structural_similarity(a, b, full=True, **options)
    reach = 5 if like == "wang" else 3
    return score, similarity[reach:-reach, reach:-reach]


@pytest.mark.parametrize("like", FORMS)
@pytest.mark.parametrize("dtype", PEAKS)
@pytest.mark.parametrize("names", [("camera", "moon", "page"), ("chelsea", "coffee")], ids=["grey", "colour"])
def test_ssim_is_scikit_images(device, names, dtype, like):
    for name in names:
        for quality in (10, 90):
            a, b = photo(name, dtype), photo(name, dtype, quality)
            score = px.ssim(device.put(a), device.put(b), data_range=PEAKS[dtype], like=like)
            close(score, reference_ssim(a, b, like)[0], rtol=0, atol=1e-5)


@pytest.mark.parametrize("like", FORMS)
@pytest.mark.parametrize(("dtype", "offset"), [("uint16", 30000), ("int16", -30000), ("float32", 1e5), ("int32", 1e5)])
def test_ssim_of_samples_far_from_zero_is_scikit_images_in_float64(device, dtype, offset, like):
    clean = photo("camera") + np.float64(offset)
    a, b = clean.astype(dtype), (clean + np.random.default_rng(0).normal(0, 5, clean.shape)).astype(dtype)
    expected = structural_similarity(a.astype(float), b.astype(float), data_range=255, **FORMS[like])
    close(px.ssim(device.put(a), device.put(b), data_range=255, like=like), expected, rtol=0, atol=1e-5)
    assert host(px.ssim_map(device.put(a), device.put(b), data_range=255, like=like)).max() <= 1


@pytest.mark.parametrize("like", FORMS)
@pytest.mark.parametrize("sigma", [0, 0.3, 1])
def test_ssim_of_white_against_nearly_flat_grey_is_scikit_images(device, like, sigma):
    white = np.full((64, 64), 255, "uint8")
    for level in range(40, 160, 13):
        grey = np.random.default_rng(level).normal(level, sigma, white.shape).round().astype("uint8")
        expected = structural_similarity(white, grey, **FORMS[like])
        close(px.ssim(device.put(white), device.put(grey), like=like), expected, rtol=0, atol=1e-5)


def test_ssim_gives_each_channel_and_a_map(device):
    a, b = photo("chelsea"), photo("chelsea", quality=30)
    expected = reference_ssim(a, b)[1]
    x, y = device.put(a), device.put(b)
    close(px.ssim(x, y, per_channel=True), expected.mean(axis=(0, 1)), rtol=0, atol=1e-5)
    close(px.ssim_map(x, y, per_channel=True), expected, rtol=0, atol=1e-3)
    close(px.ssim_map(x, y), expected.mean(axis=2), rtol=0, atol=1e-3)
    same(px.ssim(x, device.put(a)), 1.0)


def test_ssim_counts_the_windows_inside_the_mask(device):
    a, b = photo("camera"), photo("camera", quality=30)
    mask = a > 64
    inside = cv2.erode(mask.view("uint8"), np.ones((11, 11), "uint8"))[5:-5, 5:-5] != 0
    x, y = device.put(a), device.put(b)
    close(px.ssim(x, y, mask=device.put(mask)), reference_ssim(a, b)[1][inside].mean(), rtol=0, atol=1e-5)
    same(px.ssim(x, y, mask=device.put(mask & False)), np.nan)


def test_ssim_scores_each_image_of_a_planar_batch(device):
    a, b = photo("chelsea"), photo("chelsea", quality=30)
    x, y = (device.put(np.stack(pair).transpose(0, 3, 1, 2).copy()) for pair in ((a, a), (b, a)))
    close(px.ssim(x, y, layout="NCHW"), [reference_ssim(a, b)[0], 1], rtol=0, atol=1e-5)


def test_compare_gives_ssim_when_asked_and_known(device):
    a, b = photo("camera"), photo("camera", quality=30)
    close(px.compare(device.put(a), device.put(b), ssim=True).ssim, reference_ssim(a, b)[0], rtol=0, atol=1e-5)
    same(px.compare(a, b).ssim, np.nan)
    same(px.compare(a[:10], b[:10], ssim=True).ssim, np.nan)
    same(px.compare(a.astype("uint16"), b.astype("uint16"), ssim=True).ssim, np.nan)


@pytest.mark.parametrize("dtype", PEAKS)
@pytest.mark.parametrize("name", ["camera", "chelsea"])
def test_box_windows_are_opencvs(device, name, dtype):
    x = photo(name, dtype)
    for height, width in [(15, 15), (3, 41), (255, 255)]:
        mean = cv2.blur(x.astype("float64"), (width, height))
        variance = cv2.blur(x.astype("float64") ** 2, (width, height)) - mean**2
        e, window = px.lazy(device.put(x)), (height, width)
        blurred, moments = host(px.eval(px.box_blur(e, window), px.local_mean_std(e, window)))
        assert blurred.dtype == moments.std.dtype == np.float32
        close(blurred, mean, rtol=1e-6)
        close(moments.mean, mean, rtol=1e-6)
        close(moments.std, np.sqrt(variance.clip(0)), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("dtype", PEAKS)
def test_gaussian_blur_is_opencvs_and_scikit_images(device, dtype):
    x = photo("chelsea", dtype)
    expected = gaussian(x, 2, mode="mirror", preserve_range=True, channel_axis=2)
    close(px.gaussian_blur(device.put(x), 2), expected, rtol=1e-5)
    close(px.gaussian_blur(device.put(x), 3, window=17), cv2.GaussianBlur(x.astype("float64"), (17, 17), 3), rtol=1e-5)


@pytest.mark.parametrize("dtype", PEAKS)
def test_sauvola_is_scikit_images(device, dtype):
    x = photo("page", dtype)
    for window, k in [(15, 0.2), (51, 0.35)]:
        close(px.sauvola(device.put(x), window, k, data_range=PEAKS[dtype]), threshold_sauvola(x, window, k), rtol=1e-5)


def test_a_fused_function_takes_its_window_at_each_call(device):
    binarise = px.fuse(lambda x, window: x > px.sauvola(x, window))
    x = photo("page")
    for window in (15, 31):
        threshold = threshold_sauvola(x, window)
        clear = abs(x - threshold) > 1e-3
        same(host(binarise(device.put(x), window))[clear], (x > threshold)[clear])


@pytest.mark.parametrize("function", [px.box_blur, px.local_mean_std, px.sauvola])
@pytest.mark.parametrize("window", [0, 4, -3, 257, (3, 2), 3.0, (3, 3, 3), "3"])
def test_a_bad_window_is_named(function, window):
    with pytest.raises((ValueError, TypeError), match=rf"\[{function.__name__}\].*window"):
        function(noise((20, 20)), window)


def test_what_cannot_be_known_is_refused():
    x = noise((20, 20))
    deep = x.astype("uint16")
    for call, cause in [
        (lambda: px.ssim(deep, deep), "data_range"),
        (lambda: px.ssim_map(deep, deep), "data_range"),
        (lambda: px.sauvola(deep, 3), "data_range"),
        (lambda: px.ssim(x[:10], x[:10]), "11 x 11"),
        (lambda: px.ssim(x[:6], x[:6], like="skimage"), "7 x 7"),
        (lambda: px.ssim(x, x, like="opencv"), '"wang" or "skimage"'),
        (lambda: px.gaussian_blur(x, 0), "sigma"),
        (lambda: px.gaussian_blur(x, 1, window=4), "window"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
