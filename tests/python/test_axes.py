"""Layouts, and the shapes of results."""

import numpy as np
import pytest

import pixfuse as px
from kinds import close, host, noise, same

LAYOUTS = {
    "HW": (6, 7),
    "HWC": (6, 7, 3),
    "CHW": (3, 6, 7),
    "NHW": (2, 6, 7),
    "NHWC": (2, 6, 7, 3),
    "NCHW": (2, 3, 6, 7),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_results_keep_the_layout(device, layout):
    x = noise(LAYOUTS[layout])
    a, axes = device.put(x), (layout.index("H"), layout.index("W"))
    same(px.sum(a, layout=layout), x.sum(axis=axes))
    same(px.transpose(a, layout=layout), x.swapaxes(*axes))
    assert px.norm(a, "l1", layout=layout).shape == ((2,) if "N" in layout else ())
    assert px.histogram(a, 4, (0, 256), layout=layout).shape == (*x.sum(axis=axes).shape, 4)


@pytest.mark.parametrize("shape", [(1797, 8, 8), (2, 8, 14, 14), (20, 16, 5), (20, 1, 16), (2, 20, 16, 16)])
def test_a_last_axis_that_could_be_the_width_needs_a_layout(device, shape):
    x = noise(shape)
    a = device.put(x)
    for call in (px.sum, px.lazy, px.fuse(px.sum), px.Summary().add, lambda a: px.to_tensor(a, (4, 4))):
        with pytest.raises(ValueError, match=r"width or the channels.*HWC"):
            call(a)
    same(px.sum(a, layout="NHWC"[-x.ndim :]), x.sum(axis=(-3, -2)))
    if x.ndim == 3:
        same(px.sum(a, layout="NHW"), x.sum(axis=(1, 2)))


@pytest.mark.parametrize("shape", [(48, 64, 8), (5, 17, 16), (8, 8, 4), (2, 8, 8, 3)])
def test_a_last_axis_that_can_only_be_the_channels_needs_none(shape):
    x = noise(shape)
    same(px.sum(x), x.sum(axis=(-3, -2)))


def test_eval_converts_between_layouts(device):
    x = noise((6, 7, 3))
    planar = px.eval(px.lazy(device.put(x)), layout="CHW")
    same(planar, x.transpose(2, 0, 1))
    same(px.eval(px.lazy(planar, layout="CHW"), layout="NHWC"), x[None])
    same(px.eval(px.lazy(planar, layout="CHW") * 2, dtype="uint8"), np.minimum(host(planar) * 2.0, 255))
    with pytest.raises(ValueError, match="too few axes"):
        px.eval(px.lazy(x), layout="HW")


def test_an_array_beside_an_expression_is_read_in_its_layout():
    x, y = noise((3, 8, 8)), noise((3, 8, 8), seed=1)
    same(px.eval(y - px.lazy(x, layout="CHW")), y.astype(int) - x)


def test_the_batch_and_the_channels_broadcast():
    x, y, z = noise((2, 6, 7, 3)), noise((6, 7), seed=1), noise((6, 7, 3), seed=2)
    same(px.eval(px.lazy(x) + y - z), x.astype(int) + y[..., None] - z)


@pytest.mark.parametrize("shape", [(6, 7), (6, 7, 1), (2, 6, 7), (2, 6, 7, 1)])
def test_a_batch_takes_one_mask_or_one_for_each_image(shape):
    x, mask = noise((2, 6, 7, 3)), noise(shape, "bool")
    same(px.sum(x, mask=mask), (x * mask.reshape(-1, 6, 7, 1)).sum(axis=(1, 2)))


def test_one_channel_stays_readable_in_the_same_layout():
    assert px.gray(noise((6, 7, 3))).shape == (6, 7)
    assert px.gray(noise((2, 6, 7, 3))).shape == (2, 6, 7, 1)
    assert px.channel(noise((3, 6, 7)), 1, layout="CHW").shape == (1, 6, 7)


def test_an_evaluated_statistic_is_an_operand(kind):
    x = noise((6, 7, 3))
    a = kind.put(x)
    close(px.subtract(a, px.mean_std(a).mean), x - x.mean(axis=(0, 1)), atol=1e-4)
    close(px.divide(a, px.norm(a, "inf")), x / x.max(), rtol=1e-6)


def test_a_statistic_feeds_pixels_in_one_evaluation(device):
    x = noise((2, 6, 7, 3))
    e = px.lazy(device.put(x))
    mean, std = px.mean_std(e)
    over = {"axis": (1, 2), "keepdims": True}
    close(px.eval((e - mean) / std), (x - x.mean(**over)) / x.std(**over), atol=1e-5)


def test_an_expression_knows_its_result():
    e = px.lazy(noise((6, 7, 3))) - 1
    assert (e.shape, e.ndim, e.dtype, e.device) == ((6, 7, 3), 3, np.int16, "cpu")
    assert repr(px.sum(e)) == "<pixfuse.Expr of shape (3,) and dtype float64>"


def test_eval_keeps_the_nesting_of_its_arguments():
    e = px.lazy(np.ones((2, 3), "uint8"))
    results = px.eval({"total": px.sum(e), "rest": [px.min_max(e), px.count_nonzero(e)]})
    assert results == {"total": 6, "rest": [(1, 1), 6]}
    assert isinstance(results["rest"][0], px.MinMax)


def test_in_a_group_dtype_applies_to_the_floats():
    found = host(px.min_max_loc(noise((6, 7)), dtype="float32"))
    assert (found.min.dtype, found.min_loc.x.dtype) == (np.float32, np.int64)
