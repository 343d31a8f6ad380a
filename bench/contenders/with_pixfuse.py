"""pixfuse from Python. These cases, one or two of each family, are the rows of the Python tables."""

from typing import Any

import pixfuse as px
from harness.library import Arrays, Function, Library


@px.fuse
def masked_norms(a: Any, b: Any, mask: Any) -> Any:
    return tuple(px.norm_diff(a, b, kind, mask=mask) for kind in ("inf", "l1", "l2"))


@px.fuse
def chain(a: Any, b: Any) -> Any:
    return px.sqrt(px.log(px.abs(a - b) + 1))


@px.fuse
def local_deviation(x: Any) -> Any:
    return px.local_mean_std(x, 15).std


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
}


def library(arrays: Arrays, threads: int) -> Library:
    px.set_num_threads(threads)
    return Library("pixfuse", "", arrays, CASES)
