"""The preprocessing that models are trained with, from the libraries themselves."""

from functools import cache

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

PILLOW_FILTERS = ["nearest", "box", "bilinear", "bicubic", "lanczos"]
OPENCV_FILTERS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@cache
def photos():
    """RGB, and landscape, portrait and square."""
    cat, coffee, astronaut = skimage.data.chelsea(), skimage.data.coffee(), skimage.data.astronaut()
    return [cat, coffee, astronaut, np.ascontiguousarray(coffee[:343, 200:431])]


def pillow(x, size, filter="bilinear"):
    pytest.importorskip("PIL", minversion="13", reason="the default follows Pillow 13, and an older one is installed")
    return np.asarray(Image.fromarray(x).resize(size[::-1], Image.Resampling[filter.upper()]))


def opencv(x, size, filter="bilinear"):
    return cv2.resize(x, size[::-1], interpolation=OPENCV_FILTERS[filter])


def letterbox(x, size):
    ratio = min(size[0] / x.shape[0], size[1] / x.shape[1])
    height, width = (max(1, round(side * ratio)) for side in x.shape[:2])
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    padded = np.full((*size, x.shape[2]), 114, x.dtype)
    padded[top : top + height, left : left + width] = opencv(x, (height, width))
    return padded


def centre_crop(x, short_side, side, filter="bilinear"):
    height, width = (short_side * length // min(x.shape[:2]) for length in x.shape[:2])
    top, left = round((height - side) / 2), round((width - side) / 2)
    return pillow(x, (height, width), filter)[top : top + side, left : left + side]


def tensor(pictures, mean=0, std=1, data_range=255):
    scaled = np.stack([np.atleast_3d(x) for x in pictures]).astype("float32") / np.float32(data_range)
    return ((scaled - np.float32(mean)) / np.float32(std)).transpose(0, 3, 1, 2)
