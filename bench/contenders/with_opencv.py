"""OpenCV. Where its own function may lose to a few others in a row, both ways are tried."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from contenders.constants import BILATERAL, EDGE_THRESHOLD, filter_weights
from harness.library import HOST, LUMA_ONLY, ROUNDING, Function, Leeway, Library
from harness.native import Array, aligned_empty

NORMS = (cv2.NORM_INF, cv2.NORM_L1, cv2.NORM_L2)
ROOTS = np.rint(np.sqrt(np.arange(256))).astype(np.uint8)
NARROW_GAUSSIAN = cv2.getGaussianKernel(9, 1, cv2.CV_32F)
WIDE_GAUSSIAN = cv2.getGaussianKernel(17, 2, cv2.CV_32F)

scratch = functools.lru_cache(maxsize=3)(aligned_empty)


def difference(a: Array, b: Array) -> Array:
    return cv2.absdiff(a, b, scratch(a.shape, a.dtype))


def masked_norms(a: Array, b: Array, mask: Array) -> Any:
    return [cv2.norm(a, b, kind, mask) for kind in NORMS]


def norms_of_stored_difference(a: Array, b: Array, mask: Array) -> Any:
    stored = difference(a, b)
    return [cv2.norm(stored, kind, mask) for kind in NORMS]


def masked_l2(a: Array, b: Array, mask: Array) -> float:
    return cv2.norm(a, b, cv2.NORM_L2, mask)


def l2_of_each_plane(a: Array, b: Array, mask: Array) -> Any:
    return [cv2.norm(plane, cv2.NORM_L2, mask) for plane in cv2.split(difference(a, b))]


def l2_from_moments(a: Array, b: Array, mask: Array) -> Any:
    mean, deviation = cv2.meanStdDev(difference(a, b), mask=mask)
    return np.hypot(mean, deviation) * math.sqrt(cv2.countNonZero(mask))


def total(x: Array) -> float:
    return cv2.sumElems(x)[0]


def mean_std_from_totals(x: Array) -> Any:
    mean = total(x) / x.size
    return mean, math.sqrt(cv2.norm(x, cv2.NORM_L2SQR) / x.size - mean * mean)


def chain(a: Array, b: Array, out: Array) -> Array:
    cv2.absdiff(a, b, out)
    cv2.add(out, np.ones(1), out)
    cv2.log(out, out)
    return cv2.sqrt(out, out)


def reduce(axis: int) -> Function:
    return lambda x, out: cv2.reduce(x, axis, cv2.REDUCE_SUM, out, cv2.CV_32S)


def histogram(bins: int, high: int) -> Function:
    return lambda x, _: cv2.calcHist([x], [0], None, [bins], [0, high])


def local_deviation(side: int) -> Function:
    def run(x: Array, out: Array) -> Array:
        mean = cv2.boxFilter(x, cv2.CV_32F, (side, side), scratch(x.shape, out.dtype))
        cv2.sqrBoxFilter(x, cv2.CV_32F, (side, side), out)
        cv2.subtract(out, cv2.multiply(mean, mean, mean), out)
        return cv2.sqrt(out, out)

    return run


def gaussian(side: int) -> Function:
    return lambda x, out: cv2.GaussianBlur(x, (side, side), 0, out)


def difference_of_byte_gaussians(x: Array, out: Array) -> Array:
    wide = cv2.GaussianBlur(x, (17, 17), 2, scratch(x.shape, x.dtype))
    return cv2.addWeighted(cv2.GaussianBlur(x, (9, 9), 1, out), 1, wide, -1, 128, out)


def difference_of_float_gaussians(x: Array, out: Array) -> Array:
    narrow, wide = scratch((2, *x.shape), np.float32)
    cv2.sepFilter2D(x, cv2.CV_32F, NARROW_GAUSSIAN, NARROW_GAUSSIAN, narrow)
    cv2.sepFilter2D(x, cv2.CV_32F, WIDE_GAUSSIAN, WIDE_GAUSSIAN, wide)
    return cv2.addWeighted(narrow, 1, wide, -1, 128, out, cv2.CV_8U)


def filter2d(side: int) -> Function:
    weights = filter_weights(side).astype(np.float32)
    return lambda x, out: cv2.filter2D(x, -1, weights, out)


def magnitude_by_sobel(x: Array) -> Array:
    dx, dy = scratch((2, *x.shape), np.float32)
    return cv2.magnitude(cv2.Sobel(x, cv2.CV_32F, 1, 0, dx), cv2.Sobel(x, cv2.CV_32F, 0, 1, dy), dx)


def magnitude_by_spatial_gradient(x: Array) -> Array:
    integers, floats = scratch((2, *x.shape), np.int16), scratch((2, *x.shape), np.float32)
    cv2.spatialGradient(x, integers[0], integers[1])
    np.copyto(floats, integers)
    dx: Array = floats[0]
    return cv2.magnitude(dx, floats[1], dx)


MAGNITUDES = (magnitude_by_sobel, magnitude_by_spatial_gradient)


def as_bytes(magnitude: Callable[[Array], Array]) -> Function:
    return lambda x, out: cv2.convertScaleAbs(magnitude(x), out)


def count_edges(magnitude: Callable[[Array], Array]) -> Function:
    # Squared magnitudes are integers, so this is halfway to the next one, and clear of an approximate root's error.
    threshold = np.array([math.sqrt(EDGE_THRESHOLD**2 + 0.5)])

    def run(x: Array) -> int:
        gray, blurred = scratch((2, *x.shape[:2]), x.dtype)
        cv2.GaussianBlur(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY, gray), (5, 5), 0, blurred)
        return cv2.countNonZero(cv2.compare(magnitude(blurred), threshold, cv2.CMP_GT, gray))

    return run


def erode(side: int) -> Function:
    footprint = np.ones((side, side), np.uint8)
    return lambda x, out: cv2.erode(x, footprint, out)


def convert(code: int) -> Function:
    return lambda x, out: cv2.cvtColor(x, code, out)


def to_i420(x: Array, *_: Array) -> Any:
    """OpenCV writes no NV12. I420 has as many bytes, but OpenCV takes its chroma from one pixel in four."""
    height, width = x.shape[:2]
    frame = cv2.cvtColor(x, cv2.COLOR_RGB2YUV_I420, scratch((height * 3 // 2, width), x.dtype))
    return frame[:height], frame[height:]


CASES: dict[str, Function | Sequence[Function]] = {
    "masked Inf, L1, L2 of a - b, u8": (masked_norms, norms_of_stored_difference),
    "masked L2 of a - b, u8": masked_l2,
    "masked L2 of a - b, u16": masked_l2,
    "masked L2 of a - b, f32": masked_l2,
    "masked L2 per channel, u8 x 3": (l2_of_each_plane, l2_from_moments),
    "sum, u8": total,
    "sum, u8 x 3": lambda x: cv2.sumElems(x)[:3],
    "sum, f32": total,
    "count_nonzero, u8": cv2.countNonZero,
    "mean_std, u8": (cv2.meanStdDev, mean_std_from_totals),
    "mean_std, f32": (cv2.meanStdDev, mean_std_from_totals),
    "min_max_loc, u8": cv2.minMaxLoc,
    "min_max_loc, f32": cv2.minMaxLoc,
    "mean_std + min_max_loc + count, u8": (
        lambda x: (cv2.meanStdDev(x), cv2.countNonZero(x), cv2.minMaxLoc(x)),
        lambda x: (mean_std_from_totals(x), cv2.countNonZero(x), cv2.minMaxLoc(x)),
    ),
    "sqrt, u8": lambda x, out: cv2.LUT(x, ROOTS, out),
    "exp, f32": cv2.exp,
    "sqrt(log(abs(a - b) + 1)), f32": chain,
    "reduce to a row, u8": reduce(0),
    "reduce to a column, u8": reduce(1),
    "reduce to a row, u8, 16 high": reduce(0),
    "reduce to a column, u8, 16 high": reduce(1),
    "reduce to a row, u8, 16 wide": reduce(0),
    "reduce to a column, u8, 16 wide": reduce(1),
    "histogram, u8": histogram(256, 256),
    "histogram, flat u8": histogram(256, 256),
    "histogram, masked u8": lambda x, mask, _: cv2.calcHist([x], [0], mask, [256], [0, 256]),
    "histogram, u16 in 65,536 bins": histogram(65536, 65536),
    "histogram, f32": histogram(256, 1),
    "gray, u8 x 3": convert(cv2.COLOR_RGB2GRAY),
    "NV12 to RGB": convert(cv2.COLOR_YUV2RGB_NV12),
    "transpose, u8": cv2.transpose,
    "transpose, u8 x 3": cv2.transpose,
    "transpose, f32": cv2.transpose,
    "integral, u8 to s32": lambda x, out: cv2.integral(x, out, cv2.CV_32S),
    "integral, u8 x 3 to s32": lambda x, out: cv2.integral(x, out, cv2.CV_32S),
    "integral + sqr_integral (f64), u8": lambda x, sums, squares: cv2.integral2(
        x, sums, squares, cv2.CV_32S, cv2.CV_64F
    ),
    "local deviation 15 x 15, u8": local_deviation(15),
    "local deviation 255 x 255, u8": local_deviation(255),
    "local deviation 15 x 15, f32": local_deviation(15),
    "local deviation 255 x 255, f32": local_deviation(255),
    "Gaussian blur 17 x 17, f32": lambda x, out: cv2.GaussianBlur(x, (17, 17), 2, out),
    "box blur 3 x 3, f32": lambda x, out: cv2.blur(x, (3, 3), out),
    "halving by area, u8 x 3": lambda x, out: cv2.resize(x, out.shape[1::-1], out, interpolation=cv2.INTER_AREA),
    "normalize min-max, u8": lambda x, out: cv2.normalize(x, out, 16, 235, cv2.NORM_MINMAX),
    "normalize min-max, f32": lambda x, out: cv2.normalize(x, out, 0, 1, cv2.NORM_MINMAX),
    "normalize L2, f32": lambda x, out: cv2.normalize(x, out, 1000, 0, cv2.NORM_L2),
    "Gaussian 3 x 3, u8 x 3": gaussian(3),
    "Gaussian 5 x 5, u8": gaussian(5),
    "Gaussian 5 x 5, u8 x 3": gaussian(5),
    "Gaussian 11 x 11, u8 x 3": gaussian(11),
    "box blur 3 x 3, u8 x 3": lambda x, out: cv2.blur(x, (3, 3), out),
    "difference of Gaussians, u8": (difference_of_byte_gaussians, difference_of_float_gaussians),
    "filter2d 5 x 5, u8": filter2d(5),
    "5 x 5 filter from neighbor, u8": filter2d(5),
    "filter2d 7 x 7, f32": filter2d(7),
    "Sobel magnitude, u8": [as_bytes(magnitude) for magnitude in MAGNITUDES],
    "erode 3 x 3, u8": erode(3),
    "erode 5 x 5, u8": erode(5),
    "erode 15 x 15, u8": erode(15),
    "erode 51 x 51, u8": erode(51),
    "erode 5 x 5, u16": erode(5),
    "median 3 x 3, u8": lambda x, out: cv2.medianBlur(x, 3, out),
    "median 5 x 5, u8": lambda x, out: cv2.medianBlur(x, 5, out),
    "bilateral 5 x 5, u8": lambda x, out: cv2.bilateralFilter(x, *BILATERAL, out),
    "pyr_down, u8 x 3": cv2.pyrDown,
    "bilinear demosaic, u8": convert(cv2.COLOR_BayerRGGB2RGB),
    "RGB to HSV": convert(cv2.COLOR_RGB2HSV),
    "RGB to Lab": convert(cv2.COLOR_RGB2Lab),
    "RGB to NV12": to_i420,
    "edges: gray, Gaussian, Sobel, count": [count_edges(magnitude) for magnitude in MAGNITUDES],
}

LEEWAY = {
    "normalize min-max, u8": ROUNDING,
    "NV12 to RGB": ROUNDING,
    # In bytes, each blur has 8-bit weights and is rounded.
    "difference of Gaussians, u8": Leeway(levels=2),
    "filter2d 5 x 5, u8": ROUNDING,
    "5 x 5 filter from neighbor, u8": ROUNDING,
    "bilateral 5 x 5, u8": ROUNDING,
    "RGB to Lab": ROUNDING,
    "RGB to NV12": LUMA_ONLY,
}


def library(threads: int) -> Library:
    cv2.setNumThreads(threads)
    version = cv2.__version__ + (" with IPP" if cv2.ipp.useIPP() else "")
    return Library("OpenCV", version, HOST, CASES, LEEWAY)
