"""CV-CUDA on torch's tensors, which are wrapped before the timing starts."""

from collections.abc import Callable
from typing import Any

import cvcuda  # type: ignore[import-not-found, unused-ignore]
import torch
from torch import Tensor

from contenders import with_torch
from contenders.constants import BILATERAL, GAUSSIAN_SIGMAS, filter_weights
from harness.library import LUMA_ONLY, ROUNDING, Function, Leeway, Library

REFLECT = cvcuda.Border.REFLECT101
CENTRE = (-1, -1)


def as_tensor(image: Tensor) -> Any:
    return cvcuda.as_tensor(image.view(1, *image.shape[:2], -1), "NHWC")


def as_batch(image: Tensor) -> Any:
    return cvcuda.as_images([image])


def into(operator: Function, *arguments: Any, wrap: Function = as_tensor, **options: Any) -> Function:
    def bind(x: Tensor, out: Tensor) -> Callable[[], Tensor]:
        source, target = wrap(x), wrap(out)

        def call() -> Tensor:
            operator(target, source, *arguments, **options)
            return out

        return call

    return bind


def gaussian(side: int) -> Function:
    return into(cvcuda.gaussian_into, (side, side), (GAUSSIAN_SIGMAS[side],) * 2, REFLECT)


def filter2d(side: int) -> Function:
    def bind(x: Tensor, out: Tensor) -> Any:
        kernel = as_batch(torch.tensor(filter_weights(side), dtype=torch.float32, device=x.device))
        anchor = cvcuda.as_tensor(torch.tensor([CENTRE], dtype=torch.int32, device=x.device), "NC")
        return into(cvcuda.conv2d_into, kernel, anchor, REFLECT, wrap=as_batch)(x, out)

    return bind


def erode(side: int) -> Function:
    return into(
        cvcuda.morphology_into, cvcuda.MorphologyType.ERODE, (side, side), CENTRE, border=cvcuda.Border.REPLICATE
    )


def to_nv12(x: Tensor, *_: Tensor) -> Callable[[], Any]:
    """Both planes go in one tensor."""
    height, width = x.shape[:2]
    frame = x.new_empty((height * 3 // 2, width))
    planes = frame[:height], frame[height:]
    source, target, code = as_tensor(x), as_tensor(frame), cvcuda.ColorConversion.RGB2YUV_NV12

    def call() -> Any:
        cvcuda.cvtcolor_into(target, source, code)
        return planes

    return call


CASES: dict[str, Function] = {
    "Gaussian 3 x 3, u8 x 3": gaussian(3),
    "Gaussian 5 x 5, u8": gaussian(5),
    "Gaussian 5 x 5, u8 x 3": gaussian(5),
    "Gaussian 11 x 11, u8 x 3": gaussian(11),
    "box blur 3 x 3, u8 x 3": into(cvcuda.averageblur_into, (3, 3), CENTRE, REFLECT),
    "filter2d 5 x 5, u8": filter2d(5),
    "5 x 5 filter from neighbor, u8": filter2d(5),
    "filter2d 7 x 7, f32": filter2d(7),
    "erode 3 x 3, u8": erode(3),
    "erode 5 x 5, u8": erode(5),
    "erode 15 x 15, u8": erode(15),
    "erode 51 x 51, u8": erode(51),
    "erode 5 x 5, u16": erode(5),
    "median 3 x 3, u8": into(cvcuda.median_blur_into, (3, 3)),
    "median 5 x 5, u8": into(cvcuda.median_blur_into, (5, 5)),
    "bilateral 5 x 5, u8": into(cvcuda.bilateral_filter_into, *BILATERAL, REFLECT),
    "RGB to HSV": into(cvcuda.cvtcolor_into, cvcuda.ColorConversion.RGB2HSV),
    "RGB to Lab": into(cvcuda.cvtcolor_into, cvcuda.ColorConversion.RGB2Lab),
    "RGB to NV12": to_nv12,
}

LEEWAY = {
    "Gaussian 3 x 3, u8 x 3": ROUNDING,
    # No sigma gives OpenCV's weights for this side.
    "Gaussian 5 x 5, u8": Leeway(levels=3),
    "Gaussian 5 x 5, u8 x 3": Leeway(levels=3),
    # pixfuse has OpenCV's 8-bit weights.
    "Gaussian 11 x 11, u8 x 3": Leeway(levels=2),
    "box blur 3 x 3, u8 x 3": ROUNDING,
    "filter2d 5 x 5, u8": ROUNDING,
    "5 x 5 filter from neighbor, u8": ROUNDING,
    "bilateral 5 x 5, u8": ROUNDING,
    "RGB to HSV": ROUNDING,
    # Lab in bytes, as OpenCV and pixfuse give it, is up to 3 from the formula.
    "RGB to Lab": Leeway(levels=3),
    "RGB to NV12": LUMA_ONLY,
}


def library() -> Library:
    return Library("CV-CUDA", cvcuda.__version__, with_torch.arrays("cuda"), CASES, LEEWAY, binds=True)
