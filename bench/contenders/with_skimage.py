"""scikit-image, for what OpenCV's core lacks."""

import functools
import importlib.metadata

from skimage.metrics import structural_similarity

from harness.library import HOST, Function, Library

wang = functools.partial(structural_similarity, gaussian_weights=True, use_sample_covariance=False, data_range=255)

CASES: dict[str, Function] = {
    "SSIM, u8": wang,
}


def library() -> Library:
    return Library("scikit-image", importlib.metadata.version("scikit-image"), HOST, CASES)
