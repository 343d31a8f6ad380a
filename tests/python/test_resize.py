"""`resize` beside the libraries that it follows. Sizes compile nothing, so each test tries many."""

import platform

import numpy as np
import pytest

import pixfuse as px
from kinds import close, host, noise, same
from training import OPENCV_FILTERS, PILLOW_FILTERS, opencv, photos, pillow


def cases(channels=(3,), seed=0):
    """Pairs of an image and a size: noise with sides from 1 up, then photographs."""
    rng = np.random.default_rng(seed)
    for index in range(25):
        height, width, *size = (int(side) for side in rng.integers(1, 12 if index < 5 else 200, 4))
        yield noise((height, width, *channels), seed=index), tuple(size)
    for photo in photos():
        x = photo if channels else np.ascontiguousarray(photo[..., 1])
        for size in [(224, 224), (x.shape[0] // 2, x.shape[1] // 2), (x.shape[0], 97), (611, 640), (3, 5)]:
            yield x, size


@pytest.mark.parametrize("filter", PILLOW_FILTERS)
def test_bytes_equal_pillows(device, filter):
    for x, size in cases():
        same(px.resize(device.put(x), size, filter), pillow(x, size, filter))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="OpenCV rounds differently on this processor")
@pytest.mark.parametrize("filter", OPENCV_FILTERS)
def test_bytes_equal_opencvs(device, filter):
    for x, size in cases(seed=1):
        same(px.resize(device.put(x), size, filter, "opencv"), opencv(x, size, filter))


def test_the_default_is_the_installed_pillow_and_a_number_pins_a_release(device):
    x = noise((600, 400, 3))
    same(px.resize(device.put(x), (224, 224)), pillow(x, (224, 224)))
    same(px.resize(device.put(x), (224, 224), like="pillow13"), pillow(pillow(x, (224, 400)), (224, 224)))
    same(px.resize(device.put(x), (224, 224), like="pillow12"), pillow(pillow(x, (600, 224)), (224, 224)))


def test_grey_stays_two_dimensional_and_follows_pillows_bilinear_by_default(device):
    for x, size in cases((), seed=2):
        same(px.resize(device.put(x), size), pillow(x, size))
    same(px.resize(device.put(np.uint8([[0, 10, 200, 255, 90, 30, 160]])), (1, 3)), [[47, 176, 89]])


def settled(side, resized):
    """The outputs whose place is the same whether or not a build of torch fuses `scale * (i + 0.5) - 0.5`."""
    product = np.float64(np.float32(side) / np.float32(resized)) * (np.arange(resized) + 0.5)
    return np.float32(product - 0.5) == np.float32(product) - np.float32(0.5)


@pytest.mark.parametrize(("dtype", "atol"), [("float32", 4e-4), ("float64", 1e-10)])
@pytest.mark.parametrize("filter", ["nearest", "bilinear", "bicubic", "bilinear antialias", "bicubic antialias"])
def test_floats_follow_torch(device, filter, dtype, atol):
    torch = pytest.importorskip("torch")
    filter, antialias = filter.split()[0], "antialias" in filter
    for x, size in cases(seed=3):
        # torch's antialiasing is itself wrong for a result one pixel wide.
        size = (size[0], max(size[1], 1 + antialias))
        planes = np.ascontiguousarray(x.transpose(2, 0, 1)[None], "float32" if filter == "nearest" else dtype)
        expected = torch.nn.functional.interpolate(torch.from_numpy(planes), size, mode=filter, antialias=antialias)
        actual = px.resize(device.put(planes), size, filter, "torch", antialias=antialias, layout="NCHW")
        error = np.abs(host(actual) - expected.numpy())
        if dtype == "float32" and filter != "nearest" and not antialias:
            assert error.max() <= 255 * np.spacing(np.float32(max(x.shape))) + atol
            error = error[:, :, settled(x.shape[0], size[0])][..., settled(x.shape[1], size[1])]
        assert error.max(initial=0) <= (0 if filter == "nearest" else atol)


def test_floats_follow_pillows_taps_and_are_the_same_on_each_device(device):
    x = noise((57, 83), "float32")
    actual = px.resize(device.put(x), (20, 120), "lanczos")
    close(actual, pillow(x, (20, 120), "lanczos"), rtol=0, atol=1e-4)
    same(actual, px.resize(x, (20, 120), "lanczos"))


def test_it_fuses_with_the_arithmetic_around_it(device):
    x = photos()[0]
    inverted = px.cast(255 - px.lazy(device.put(x)), "uint8")
    same(px.eval(px.resize(inverted, (50, 70)) * 2), pillow(255 - x, (50, 70)).astype(int) * 2)


def test_a_single_pixel_fills_any_size(device):
    assert (host(px.resize(device.put(np.uint8([[[1, 2, 250]]])), (9, 7), "bicubic")) == [1, 2, 250]).all()


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([(0, 4)], {}, ValueError, "0 x 4"),
        ([(4, -1)], {}, ValueError, "4 x -1"),
        ([(2**40, 1)], {}, ValueError, "size is 1099511627776"),
        ([224], {}, TypeError, r"size must be \(height, width\)"),
        ([(4.5, 4)], {}, TypeError, "size must be an integer"),
        ([(4, 4), "cubic"], {}, ValueError, "filter is 'cubic'; use .*\"bicubic\""),
        ([(4, 4), "area"], {}, ValueError, "pillow has no area filter"),
        ([(4, 4), "lanczos", "opencv"], {}, ValueError, "opencv has no lanczos filter"),
        ([(4, 4), "box", "torch"], {}, ValueError, "torch has no box filter"),
        ([(4, 4)], {"like": "PIL"}, ValueError, "like is 'PIL'"),
        ([(4, 4)], {"antialias": True}, ValueError, "antialias is an option of torch"),
    ],
)
def test_a_bad_argument_is_named(arguments, options, error, message):
    with pytest.raises(error, match=rf"\[resize\].*{message}"):
        px.resize(noise((8, 8)), *arguments, **options)


def test_an_empty_image_is_refused():
    with pytest.raises(ValueError, match="empty"):
        px.resize(noise((0, 8)), (4, 4))
