"""Neighbours, filters and morphology against OpenCV, SciPy and NumPy."""

import cv2
import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import pixfuse as px
from kinds import close, host, noise, same

SCIPY = {"reflect": "mirror", "symmetric": "reflect", "edge": "nearest", "wrap": "wrap", "constant": "constant"}
SHAPES = [(1, 1), (2, 3), (7, 1), (45, 131), (33, 160, 3)]


def outside(border):
    return {"border": border, "fill": 7 if border == "constant" else 0}


def padded(x, margins, border):
    widths = [margins[:2], margins[2:], (0, 0)][: x.ndim]
    return np.pad(x, widths, border, **({"constant_values": 7} if border == "constant" else {}))


def windows(x, rows, columns, border):
    """Every window, along two last axes."""
    whole = padded(x, (rows // 2, (rows - 1) // 2, columns // 2, (columns - 1) // 2), border)
    return np.lib.stride_tricks.sliding_window_view(whole, (rows, columns), (0, 1))


def stages(*results):
    return int(px.explain(results).split()[0])


@pytest.mark.parametrize("border", SCIPY)
def test_neighbours_and_margins_equal_numpys_pad(device, border):
    for shape in SHAPES:
        x = noise(shape)
        whole = padded(x, (200, 200, 200, 200), border)
        for dy, dx in [(-1, 2), (150, -37)]:
            expected = whole[200 + dy : 200 + dy + shape[0], 200 + dx : 200 + dx + shape[1]]
            same(px.neighbor(device.put(x), dy, dx, **outside(border)), expected)
        same(px.pad(device.put(x), (0, 9, 70, 1), **outside(border)), padded(x, (0, 9, 70, 1), border))


def test_pad_adds_zeros_by_default(device):
    same(px.pad(device.put(np.ones((2, 3), "float32")), 1), np.pad(np.ones((2, 3), "float32"), 1))
    same(px.pad(device.put(np.ones((0, 3), "uint8")), 1, fill=9), np.full((2, 5), 9))


def test_coordinates_follow_crops_flips_and_steps(device):
    x = px.lazy(device.put(noise((40, 300, 3))))
    rows, columns = np.indices((40, 300))
    place = px.coordinates(x)
    same(px.eval(place), (columns, rows))
    code, expected = place.y * 1000 + place.x, rows * 1000 + columns
    same(px.eval(px.flip(px.crop(code, (3, 5, 90, 20)), "both")), expected[5:25, 3:93][::-1, ::-1])
    same(px.eval(px.transpose(px.subsample(code, (3, 7)))), expected[::3, ::7].T)


@pytest.mark.parametrize("step", [(2, 2), (1, 2), (3, 20), (1000, 1)])
def test_subsample_is_numpys_step(device, step):
    x = noise((37, 141, 3))
    same(px.subsample(device.put(x), step), x[:: step[0], :: step[1]])
    shifted = px.neighbor(px.lazy(device.put(x)), 1, 1, border="wrap")
    same(px.eval(px.subsample(shifted, step)), np.roll(x, (-1, -1), (0, 1))[:: step[0], :: step[1]])


@pytest.mark.parametrize("border", SCIPY)
@pytest.mark.parametrize("size", [(4, 5), (13, 21)])
def test_filter2d_correlates(device, border, size):
    kernel = noise(size, "float64") / 500
    for shape in SHAPES:
        x = noise(shape)
        actual = px.filter2d(device.put(x), kernel, **outside(border))
        assert actual.dtype == np.float32
        close(actual, (windows(x, *size, border) * kernel).sum((-2, -1)), rtol=0, atol=1e-3)


def test_filter2d_and_separable_filter_agree_with_opencv(device):
    x = noise((50, 90, 3), "float32")
    row, column = cv2.getGaussianKernel(7, 2), np.array([1.0, -3, 2, 5])
    expected = cv2.sepFilter2D(x, -1, row, column)
    close(px.separable_filter(device.put(x), row, column), expected, rtol=0, atol=1e-3)
    close(px.filter2d(device.put(x), np.outer(column, row)), expected, rtol=0, atol=1e-3)
    constant = px.separable_filter(device.put(x), row, column, **outside("constant"))
    close(constant, (windows(x, 4, 7, "constant") * np.outer(column, row)).sum((-2, -1)), rtol=0, atol=1e-3)


@pytest.mark.parametrize("size", [1, 3, 5, 7])
def test_derivatives_of_bytes_are_opencvs_exact_integers(device, size):
    for shape in SHAPES:
        x = noise(shape)
        dx, dy = px.sobel(device.put(x), size)
        assert dx.dtype == (np.int16 if size < 7 else np.int32)
        same((dx, dy), [cv2.Sobel(x, cv2.CV_64F, *order, ksize=size) for order in [(1, 0), (0, 1)]])
        same(px.laplacian(device.put(x), size), cv2.Laplacian(x.astype("float64"), -1, ksize=size))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "float32"])
def test_scharr_agrees_with_opencv(device, dtype):
    x = noise((30, 70), dtype)
    expected = [cv2.Scharr(x.astype("float64"), -1, *order) for order in [(1, 0), (0, 1)]]
    close(px.scharr(device.put(x)), expected, rtol=0, atol=1e-3 if dtype == "float32" else 0)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_pyramids_equal_opencvs(device, dtype):
    for shape in SHAPES[3:] + SHAPES[:3] * (dtype == "uint8"):
        x = noise(shape, dtype)
        for ours, theirs in [(px.pyr_down, cv2.pyrDown), (px.pyr_up, cv2.pyrUp)]:
            actual = ours(device.put(x))
            assert actual.dtype == dtype
            close(actual, theirs(x), rtol=0, atol=1e-4 if dtype == "float32" else 0)


@pytest.mark.parametrize(
    ("window", "sigma"), [(3, 0), (5, 0), (7, 0), (9, 0), (11, 0), (5, 1.1), ((3, 13), 2.5), (None, 0.8), (None, 7)]
)
def test_a_gaussian_like_opencv_equals_its_bytes(device, window, sigma):
    size = (0, 0) if window is None else tuple(np.broadcast_to(window, 2)[::-1].tolist())
    for shape in SHAPES[3:]:
        x = noise(shape)
        actual = px.gaussian_blur(device.put(x), sigma, window=window, like="opencv")
        assert actual.dtype == np.uint8
        same(actual, cv2.GaussianBlur(x, size, sigma))
    x = noise((45, 131), "float32")
    actual = px.gaussian_blur(device.put(x), sigma, window=window, like="opencv")
    close(actual, cv2.GaussianBlur(x, size, sigma), rtol=0, atol=1e-4)


@pytest.mark.parametrize("border", SCIPY)
def test_a_gaussian_of_any_sigma_agrees_with_scipy(device, border):
    x = skimage.data.camera()[::2, 100:400]
    for sigma in [1, 5, 50, 400]:
        expected = ndimage.gaussian_filter(x.astype("float64"), sigma, mode=SCIPY[border], cval=7)
        close(px.gaussian_blur(device.put(x), sigma, **outside(border)), expected, rtol=0, atol=0.01)
    assert np.ptp(host(px.gaussian_blur(device.put(x), 1e300, **outside(border)))) < 0.01


@pytest.mark.parametrize("border", SCIPY)
def test_box_windows_take_every_border(device, border):
    for shape in [(2, 3), (45, 131)]:
        x = noise(shape)
        for side in (3, 21):
            close(
                px.box_blur(device.put(x), side, **outside(border)), windows(x, side, side, border).mean((2, 3)), 2e-7
            )
        deviation = px.local_mean_std(device.put(x), 5, **outside(border)).std
        close(deviation, windows(x, 5, 5, border).std((2, 3)), 1e-6)


@pytest.mark.parametrize("window", [3, 5, 7, 15])
def test_the_median_of_bytes_equals_opencvs(device, window):
    for shape in SHAPES:
        x = noise(shape)
        same(px.median_blur(device.put(x), window), cv2.medianBlur(x, window))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "float16", "float32", "float64"])
def test_the_median_of_other_dtypes_is_numpys(device, dtype):
    x = noise((20, 70), dtype)
    if x.dtype.kind == "f":
        x[3, 3], x[10:, 20:30], x[10:, 40:50] = np.nan, -np.inf, np.inf
    for window, border in [((5, 5), "constant"), ((3, 7), "reflect")]:
        border = "symmetric" if dtype == "bool" else border
        expected = np.median(windows(x, *window, border).astype("float64"), (2, 3))
        same(px.median_blur(device.put(x), window, **outside(border)), expected.astype(dtype))


@pytest.mark.parametrize(("window", "channels"), [(3, ()), (5, ()), (9, (3,))])
def test_bilateral_agrees_with_its_definition_and_opencv(device, window, channels):
    x = np.ascontiguousarray(skimage.data.astronaut()[100:160, 150:290, slice(3) if channels else 0])
    near = windows(np.atleast_3d(x).astype("float64"), window, window, "reflect")
    squares = ((np.indices((window, window)) - window // 2) ** 2).sum(0)
    differences = np.abs(near - np.atleast_3d(x)[..., None, None]).sum(2, keepdims=True)
    weights = np.exp(-0.5 * (differences**2 / 30**2 + squares / 2**2)) * (squares <= (window // 2) ** 2)
    expected = ((near * weights).sum((3, 4)) / weights.sum((3, 4))).reshape(x.shape)
    for given in (x, x.astype("float32")):
        actual = px.bilateral(device.put(given), window, 30, 2)
        close(actual, expected, rtol=0, atol=2e-4)
        same(actual, px.bilateral(given, window, 30, 2))
    close(px.bilateral(device.put(x), window, 30, 2, dtype="uint8"), cv2.bilateralFilter(x, window, 30, 2), 0, 1)


MORPHOLOGY = {
    px.erode: cv2.MORPH_ERODE,
    px.dilate: cv2.MORPH_DILATE,
    px.opening: cv2.MORPH_OPEN,
    px.closing: cv2.MORPH_CLOSE,
}


def test_rectangles_of_every_size_equal_opencvs():
    x = np.where(noise((300, 290), "float32") > 190, noise((300, 290)), 0).astype("uint8")
    for height in range(1, 256):
        window = (height, 256 - height)
        same(px.dilate(x, window), cv2.dilate(x, np.ones(window, "uint8")))


@pytest.mark.parametrize("window", [1, 3, (2, 6), 15, (51, 20), 255])
def test_morphology_by_rectangles_equals_opencvs(device, window):
    for shape in SHAPES:
        x = np.maximum(noise(shape), noise(shape, seed=1))
        for ours in (px.erode, px.closing):
            same(
                ours(device.put(x), window), cv2.morphologyEx(x, MORPHOLOGY[ours], np.ones(np.broadcast_to(window, 2)))
            )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float32"])
def test_morphology_by_any_footprint_equals_opencvs(device, dtype):
    x = noise((45, 131), dtype)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 17))
    for footprint, functions in [
        (np.array([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], bool), MORPHOLOGY),
        (disc, [px.opening]),
    ]:
        for ours in functions:
            actual = ours(device.put(x), footprint)
            assert actual.dtype == dtype
            same(
                actual, cv2.morphologyEx(x.astype("float32"), MORPHOLOGY[ours], footprint.astype("uint8")).astype(dtype)
            )


def test_a_nan_spoils_only_its_own_windows(device):
    x = noise((60, 90), "float32")
    x[30, 40] = np.nan
    for side, result in [
        (5, px.filter2d(device.put(x), np.ones((5, 5)))),
        (3, px.median_blur(device.put(x), 3)),
        (31, px.erode(device.put(x), 31)),
        (9, px.gaussian_blur(device.put(x), 1)),
    ]:
        same(np.isnan(host(result)), ndimage.maximum_filter(np.isnan(x), side))


def test_a_chain_of_filters_and_its_statistics_is_one_pass(device):
    rgb = skimage.data.astronaut()
    grey = px.gaussian_blur(px.gray(px.lazy(device.put(rgb))), 0, window=5, like="opencv")
    edges = px.hypot(*px.sobel(grey)) > 100
    blurred = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (5, 5), 0)
    expected = np.hypot(cv2.Sobel(blurred, cv2.CV_64F, 1, 0), cv2.Sobel(blurred, cv2.CV_64F, 0, 1)) > 100
    assert stages(edges, px.count_nonzero(edges)) == 1
    same(px.eval(edges), expected)
    assert px.eval(px.count_nonzero(edges)).item() == expected.sum()
    counts = px.histogram(px.erode(grey, 3), 256, (0, 256))
    assert px.workspace_bytes(counts) == 0
    same(px.eval(counts), np.bincount(cv2.erode(blurred, None).ravel(), minlength=256))


def test_a_chain_equals_its_steps_run_one_by_one(device):
    steps = [
        lambda x: px.neighbor(x, 2, -3, border="constant", fill=200),
        lambda x: px.median_blur(x, 3, border="symmetric"),
        lambda x: px.neighbor(x, -1, 4, border="wrap"),
        lambda x: px.gaussian_blur(x, 1.5, like="opencv"),
        lambda x: px.dilate(x, (4, 9)),
    ]
    for shape in SHAPES:
        apart = noise(shape)
        fused = px.lazy(device.put(apart))
        for step in steps:
            apart, fused = step(apart), step(fused)
        same(px.eval(fused), apart)


def test_a_crop_of_a_filter_computes_only_what_it_needs(device):
    x = noise((600, 700))
    for filtered in (px.opening, px.box_blur):
        for side in (5, 21):
            part = px.crop(filtered(px.lazy(device.put(x)), side), (690, 3, 10, 30))
            assert px.workspace_bytes(part) < 20_000
            same(px.eval(part), filtered(x, side)[3:33, 690:])


def test_a_filter_may_overwrite_its_input(device):
    x = noise((200, 300))
    for window in (3, 41):
        image = device.put(x)
        px.erode(image, window, out=image)
        same(image, cv2.erode(x, np.ones((window, window))))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: px.filter2d(x, np.ones((0, 3))), ValueError, "kernel's sides must be from 1 to 255"),
        (lambda x: px.filter2d(x, np.ones((256, 3))), ValueError, "256 high"),
        (lambda x: px.filter2d(x, [1, 2]), TypeError, "2-D array"),
        (lambda x: px.filter2d(x, [[1, 2], [3]]), TypeError, "equally many"),
        (lambda x: px.filter2d(x, [[np.nan]]), ValueError, "finite"),
        (lambda x: px.separable_filter(x, np.ones((2, 2)), [1]), ValueError, "one line"),
        (lambda x: px.sobel(x, 4), ValueError, "1, 3, 5 or 7"),
        (lambda x: px.sobel(x, border="mirror"), ValueError, '"reflect", "symmetric"'),
        (lambda x: px.box_blur(x, 3, fill=5), ValueError, "only the constant border"),
        (lambda x: px.pad(x, 1, fill=-1), ValueError, "uint8 cannot be"),
        (lambda x: px.pad(x, (0, -1, 0, 0)), ValueError, "negative"),
        (lambda x: px.pad(x[:0], 1, border="edge"), ValueError, "no pixels"),
        (lambda x: px.subsample(x, 0), ValueError, "at least 1"),
        (lambda x: px.median_blur(x, 17), ValueError, "odd and from 1 to 15"),
        (lambda x: px.bilateral(x, 5, 0, 1), ValueError, "positive"),
        (lambda x: px.gaussian_blur(x, 0, like="opencv"), ValueError, "with a window"),
        (lambda x: px.erode(x, np.zeros((3, 3), bool)), ValueError, "footprint is empty"),
        (lambda x: px.erode(x, 256), ValueError, "from 1 to 255"),
        (lambda x: px.erode(x, []), ValueError, "from 1 to 255"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(noise((8, 9)))
