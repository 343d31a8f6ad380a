"""Image primitives at the speed of memory, on NVIDIA GPUs and CPUs.

Given arrays of NumPy, PyTorch, CuPy or JAX, a function runs at once where the data is, and returns
the same kind of array. Given an expression from `lazy`, it returns an expression, and `eval` runs
any number of those in one pass. Every function on images also takes these keywords:

dtype
    The dtype of the result. A cast to an integer rounds half to even and saturates.
out
    An array of the result's shape and any dtype to write into, or a tuple of them.
layout
    "CHW", "NCHW" or "NHW", for arrays that are not (H, W), (H, W, C) or (N, H, W, C).
stream
    The CUDA stream, if not the framework's current one.

A `mask` has the image's height and width and one channel, and selects where it is not zero.
"""

import copyreg

import pixfuse._core as _core
from pixfuse import _cuda, _frameworks  # noqa: F401 (the extension looks it up)
from pixfuse._core import (
    Expr,
    Image,
    Stream,
    Summary,
    Timer,
    Totals,
    abs,
    abs_sum,
    absdiff,
    add,
    add_nvrtc_folder,
    cast,
    channel,
    clamp,
    compare,
    count_nonzero,
    cpu_info,
    crop,
    cuda_info,
    divide,
    eval,
    exp,
    explain,
    flip,
    fma,
    gray,
    histogram,
    integral,
    isfinite,
    lazy,
    log,
    maximum,
    mean_std,
    merge,
    min_max,
    min_max_loc,
    minimum,
    multiply,
    norm,
    norm_diff,
    normalize,
    placement,
    pow,
    psnr,
    rect_std,
    reduce,
    resize,
    set_num_threads,
    sqr,
    sqr_integral,
    sqr_sum,
    sqrt,
    subtract,
    sum,
    to_device,
    to_tensor,
    transpose,
    unpack,
    where,
    workspace_bytes,
    yuv,
)
from pixfuse._fuse import Plan, fuse, prepare
from pixfuse._types import (
    Box,
    Comparison,
    CpuInfo,
    CudaInfo,
    GpuInfo,
    MeanStd,
    MinMax,
    MinMaxLoc,
    Place,
    Placement,
    Size,
)

__all__ = [
    "Box",
    "Comparison",
    "CpuInfo",
    "CudaInfo",
    "Expr",
    "GpuInfo",
    "Image",
    "MeanStd",
    "MinMax",
    "MinMaxLoc",
    "Place",
    "Placement",
    "Plan",
    "Size",
    "Stream",
    "Summary",
    "Timer",
    "Totals",
    "abs",
    "abs_sum",
    "absdiff",
    "add",
    "add_nvrtc_folder",
    "cast",
    "channel",
    "clamp",
    "compare",
    "count_nonzero",
    "cpu_info",
    "crop",
    "cuda_info",
    "divide",
    "eval",
    "exp",
    "explain",
    "flip",
    "fma",
    "fuse",
    "gray",
    "histogram",
    "integral",
    "isfinite",
    "lazy",
    "log",
    "maximum",
    "mean_std",
    "merge",
    "min_max",
    "min_max_loc",
    "minimum",
    "multiply",
    "norm",
    "norm_diff",
    "normalize",
    "placement",
    "pow",
    "prepare",
    "psnr",
    "rect_std",
    "reduce",
    "resize",
    "set_num_threads",
    "sqr",
    "sqr_integral",
    "sqr_sum",
    "sqrt",
    "subtract",
    "sum",
    "to_device",
    "to_tensor",
    "transpose",
    "unpack",
    "where",
    "workspace_bytes",
    "yuv",
]

__version__: str = _core.version

_cuda.add_nvrtc_wheels()

# Functions pickle by name, as a spawned worker needs them to.
copyreg.pickle(type(sum), lambda function: function.__name__)
