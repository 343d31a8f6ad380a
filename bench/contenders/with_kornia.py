"""kornia-rs on the GPU, on images of its own type. It takes no `out=` there, so each call allocates its result.

Its Sobel, HSV and Lab take only f32, and its NV12 runs only on the CPU.
"""

from typing import Any

import kornia_rs  # type: ignore[import-not-found, unused-ignore]
import numpy as np
import torch

from contenders.constants import BILATERAL, GAUSSIAN_SIGMAS
from harness.library import ROUNDING, Arrays, Function, Leeway, Library
from harness.native import Array

imgproc: Any = kornia_rs.imgproc  # Its stubs lack pyrdown.


def upload(array: Array) -> Any:
    image = kornia_rs.image.Image.from_numpy(array.reshape(*array.shape[:2], -1))
    return image.to_cuda(kornia_rs.cuda.Stream.default())


def download(image: Any) -> Array:
    return np.array(image.numpy())


def gaussian(side: int) -> Function:
    window, sigmas = (side, side), (GAUSSIAN_SIGMAS[side],) * 2
    return lambda x, _: imgproc.gaussian_blur(x, window, sigmas)


def erode(side: int) -> Function:
    return lambda x, _: imgproc.erode(x, "box", (side, side), "replicate")


CASES: dict[str, Function] = {
    "Gaussian 3 x 3, u8 x 3": gaussian(3),
    "Gaussian 5 x 5, u8": gaussian(5),
    "Gaussian 5 x 5, u8 x 3": gaussian(5),
    "Gaussian 11 x 11, u8 x 3": gaussian(11),
    "box blur 3 x 3, u8 x 3": lambda x, _: imgproc.box_blur(x, (3, 3)),
    "erode 3 x 3, u8": erode(3),
    "erode 5 x 5, u8": erode(5),
    "erode 15 x 15, u8": erode(15),
    # It refuses an erosion of 51 x 51, since that has more than 1,024 taps.
    "median 3 x 3, u8": lambda x, _: imgproc.median_blur(x, 3),
    "median 5 x 5, u8": lambda x, _: imgproc.median_blur(x, 5),
    "bilateral 5 x 5, u8": lambda x, _: imgproc.bilateral_filter(x, *BILATERAL),
    "pyr_down, u8 x 3": lambda x, _: imgproc.pyrdown(x),
    "bilinear demosaic, u8": lambda x, _: imgproc.rgb_from_bayer(x, "rggb"),
}

# Its blurs have another border, and roundings of their own.
LEEWAY = {
    "Gaussian 3 x 3, u8 x 3": Leeway(levels=2, margin=1),
    "Gaussian 5 x 5, u8": Leeway(levels=3, margin=2),
    "Gaussian 5 x 5, u8 x 3": Leeway(levels=3, margin=2),
    "Gaussian 11 x 11, u8 x 3": Leeway(levels=2, margin=5),
    "box blur 3 x 3, u8 x 3": Leeway(levels=2, margin=1),
    "bilateral 5 x 5, u8": ROUNDING,
}


def library() -> Library:
    arrays = Arrays(upload, download, clone=lambda image: upload(download(image)), wait=torch.cuda.synchronize)
    return Library("kornia-rs", kornia_rs.__version__, arrays, CASES, LEEWAY)
