"""`yuv` and `unpack`, beside the standards' formulas and OpenCV."""

import cv2
import numpy as np
import pytest

import pixfuse as px
from kinds import close, host, noise, same
from training import letterbox, photos, tensor

SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def decode(y, u, v, matrix, range, bits=8):
    """Unrounded RGB, with each chroma sample repeated."""
    unit, white = 2 ** (bits - 8), 2**bits - 1
    rows = 1 if len(u) == len(y) else 2
    u, v = (c.repeat(rows, 0).repeat(2, 1)[: y.shape[0], : y.shape[1]] - 128.0 * unit for c in (u, v))
    if range == "limited":
        y, u, v = (y - 16.0 * unit) * white / (219 * unit), u * white / (224 * unit), v * white / (224 * unit)
    kr, kb = SHARES[matrix]
    red, blue = y + 2 * (1 - kr) * v, y + 2 * (1 - kb) * u
    return np.dstack([red, (y - kr * red - kb * blue) / (1 - kr - kb), blue]).clip(0, white)


def rounded(actual, expected):
    close(actual, expected, rtol=0, atol=0.503)


@pytest.mark.parametrize("matrix", SHARES)
@pytest.mark.parametrize("range", ["limited", "full"])
def test_nv12_follows_each_matrix_and_range(matrix, range):
    y, uv = noise((37, 64))[:, :51], noise((19, 40, 2), seed=1)[:, :26]
    expected = decode(y, uv[..., 0], uv[..., 1], matrix, range)
    frame = px.yuv([y, uv], "nv12", matrix, range)
    assert isinstance(frame, px.Expr) and frame.dtype == "uint8"
    rounded(px.eval(frame), expected)
    close(px.eval(px.yuv([y, uv], "nv12", matrix, range, dtype="float32")), expected, rtol=0, atol=1e-3)


def test_a_photograph_in_one_buffer_is_within_one_of_opencv(device):
    i420 = cv2.cvtColor(photos()[1], cv2.COLOR_RGB2YUV_I420)
    nv12 = np.vstack([i420[:400], i420[400:].reshape(2, -1).T.reshape(200, 600)])
    expected = cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12).astype(int)
    for buffer, format in [(i420, "i420"), (nv12, "nv12")]:
        close(px.eval(px.yuv(device.put(buffer), format, "bt601", "limited")), expected, rtol=0, atol=1)


def test_yuyv_shares_chroma_along_rows_only(device):
    x = noise((9, 22, 2))
    expected = decode(x[..., 0], x[:, 0::2, 1], x[:, 1::2, 1], "bt709", "full")
    for plane in (x, x.reshape(9, 44)):
        rounded(px.eval(px.yuv(device.put(plane), "yuyv", "bt709", "full")), expected)


def test_p010_gives_ten_bits(device):
    y, uv = noise((10, 22), "uint16"), noise((5, 11, 2), "uint16", seed=1)
    expected = decode(y >> 6, uv[..., 0] >> 6, uv[..., 1] >> 6, "bt2020", "limited", bits=10)
    rounded(px.eval(px.yuv([device.put(y), device.put(uv)], "p010", "bt2020", "limited")), expected)


def test_a_frame_becomes_a_tensor_as_if_it_had_been_decoded_first(device):
    frame = px.yuv(device.put(noise((270, 320))), "nv12", "bt709", "limited")
    expected = tensor([letterbox(host(px.eval(frame)), (96, 96))])
    same(px.eval(px.to_tensor(frame, (96, 96), preset="yolo")), expected)


@pytest.mark.parametrize("format", ["mono12p", "mono12_packed"])
def test_twelve_bit_pixels_are_unpacked(device, format):
    pixels = noise((6, 22), "uint16") >> 4
    a, b = pixels[:, 0::2], pixels[:, 1::2]
    if format == "mono12p":
        triples = [a & 255, a >> 8 | (b & 15) << 4, b >> 4]
    else:
        triples = [a >> 4, a & 15 | (b & 15) << 4, b >> 4]
    packed = np.dstack(triples).astype("uint8").reshape(6, 33)
    same(px.eval(px.unpack(device.put(packed), format, 22)), pixels)
    same(px.eval(px.unpack(packed[:, :32], format, 21)), pixels[:, :21])


Y, UV = noise((8, 8)), noise((4, 4, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[Y, UV[:3]], "nv12", "bt601", "full"], "the planes do not fit"),
        ([[Y, UV], "i420", "bt601", "full"], "3 planes"),
        ([[], "nv12", "bt601", "full"], "2 planes"),
        ([Y, "nv12", "bt601", "full"], "3 H / 2 x W"),
        ([[Y, UV], "p010", "bt601", "full"], "must be uint16"),
        ([[Y, UV], "nv61", "bt601", "full"], "format is 'nv61'"),
        ([[Y, UV], "nv12", "srgb", "full"], "matrix is 'srgb'; use \"bt601\""),
        ([[Y, UV], "nv12", "bt601", "tv"], "range is 'tv'"),
        ([[px.lazy(Y) + 1, UV], "nv12", "bt601", "full"], "not an expression"),
    ],
)
def test_a_frame_that_does_not_fit_its_format_is_refused(arguments, message):
    with pytest.raises(ValueError, match=rf"\[yuv\].*{message}"):
        px.yuv(*arguments)


def test_rows_too_short_for_the_width_are_refused():
    with pytest.raises(ValueError, match=r"\[unpack\] the width must be from 0 to 5"):
        px.unpack(Y, "mono12p", 6)
