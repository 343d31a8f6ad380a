"""pixfuse from Python. These cases are the rows of the Python tables."""

from typing import Any

import pixfuse as px
from contenders.constants import BILATERAL, EDGE_THRESHOLD, filter_weights
from harness.library import Arrays, Function, Library

WEIGHTS_5 = filter_weights(5)
WEIGHTS_7 = filter_weights(7)
TAPS = [(i // 5 - 2, i % 5 - 2, float(weight)) for i, weight in enumerate(WEIGHTS_5.flat)]


@px.fuse
def masked_norms(a: Any, b: Any, mask: Any) -> Any:
    return tuple(px.norm_diff(a, b, kind, mask=mask) for kind in ("inf", "l1", "l2"))


@px.fuse
def chain(a: Any, b: Any) -> Any:
    return px.sqrt(px.log(px.abs(a - b) + 1))


@px.fuse
def local_deviation(x: Any) -> Any:
    return px.local_mean_std(x, 15).std


def gaussian(side: int) -> Function:
    return lambda x, out: px.gaussian_blur(x, 0, window=side, like="opencv", out=out)


def erode(side: int) -> Function:
    return lambda x, out: px.erode(x, side, out=out)


def as_bytes(function: Function) -> Function:
    fused = px.fuse(lambda x: px.cast(function(x), "uint8"))
    return lambda x, out: fused(x, out=out)


def filter_of_neighbors(x: Any) -> Any:
    first, *others = (px.neighbor(x, dy, dx) * weight for dy, dx, weight in TAPS)
    return sum(others, first)


def magnitude(x: Any) -> Any:
    return px.hypot(*px.sobel(x))


@px.fuse
def count_edges(x: Any) -> Any:
    return px.count_nonzero(magnitude(px.gaussian_blur(px.gray(x), 0, window=5, like="opencv")) > EDGE_THRESHOLD)


CASES: dict[str, Function] = {
    "masked Inf, L1, L2 of a - b, u8": masked_norms,
    "masked L2 of a - b, f32": lambda a, b, mask: px.norm_diff(a, b, "l2", mask=mask),
    "sum, u8": px.sum,
    "sum, f32": px.sum,
    "count_nonzero, u8": px.count_nonzero,
    "mean_std, u8": px.mean_std,
    "mean_std, f32": px.mean_std,
    "min_max_loc, f32": px.min_max_loc,
    "sqrt, u8": lambda x, out: px.sqrt(x, out=out),
    "exp, f32": lambda x, out: px.exp(x, out=out),
    "sqrt(log(abs(a - b) + 1)), f32": lambda a, b, out: chain(a, b, out=out),
    "reduce to a row, u8": lambda x, out: px.reduce(x, "sum", over="height", dtype="int32", out=out),
    "reduce to a column, u8": lambda x, out: px.reduce(x, "sum", over="width", dtype="int32", out=out),
    "histogram, u8": lambda x, _: px.histogram(x, 256, (0, 256)),
    "transpose, u8": lambda x, out: px.transpose(x, out=out),
    "transpose, f32": lambda x, out: px.transpose(x, out=out),
    "integral, u8 to s32": lambda x, out: px.integral(x, dtype="int32", wrap=True, out=out),
    "local deviation 15 x 15, u8": lambda x, out: local_deviation(x, out=out),
    "SSIM, u8": px.ssim,
    "normalize min-max, f32": lambda x, out: px.normalize(x, "minmax", range=(0, 1), out=out),
    "Gaussian 3 x 3, u8 x 3": gaussian(3),
    "Gaussian 5 x 5, u8": gaussian(5),
    "Gaussian 5 x 5, u8 x 3": gaussian(5),
    "Gaussian 11 x 11, u8 x 3": gaussian(11),
    "box blur 3 x 3, u8 x 3": as_bytes(lambda x: px.box_blur(x, 3)),
    "difference of Gaussians, u8": as_bytes(lambda x: px.gaussian_blur(x, 1) - px.gaussian_blur(x, 2) + 128),
    "filter2d 5 x 5, u8": as_bytes(lambda x: px.filter2d(x, WEIGHTS_5)),
    "5 x 5 filter from neighbor, u8": as_bytes(filter_of_neighbors),
    "filter2d 7 x 7, f32": lambda x, out: px.filter2d(x, WEIGHTS_7, out=out),
    "Sobel magnitude, u8": as_bytes(magnitude),
    "erode 3 x 3, u8": erode(3),
    "erode 5 x 5, u8": erode(5),
    "erode 15 x 15, u8": erode(15),
    "erode 51 x 51, u8": erode(51),
    "erode 5 x 5, u16": erode(5),
    "median 3 x 3, u8": lambda x, out: px.median_blur(x, 3, out=out),
    "median 5 x 5, u8": lambda x, out: px.median_blur(x, 5, out=out),
    "bilateral 5 x 5, u8": as_bytes(lambda x: px.bilateral(x, *BILATERAL)),
    "pyr_down, u8 x 3": lambda x, out: px.pyr_down(x, out=out),
    "bilinear demosaic, u8": lambda x, out: px.demosaic(x, "rggb", out=out),
    "RGB to HSV": lambda x, out: px.convert_color(x, "rgb", "hsv", out=out),
    "RGB to Lab": lambda x, out: px.convert_color(x, "rgb", "lab", out=out),
    "RGB to NV12": lambda x, *planes: px.to_yuv(x, "nv12", "bt601", "limited", out=planes),
    "edges: gray, Gaussian, Sobel, count": count_edges,
}


def library(arrays: Arrays, threads: int) -> Library:
    px.set_num_threads(threads)
    return Library("pixfuse", "", arrays, CASES)
