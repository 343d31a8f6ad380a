"""The numbers that the cases in native/filter_cases.cpp use, and that peers must be given."""

import numpy as np

from harness.native import Array

EDGE_THRESHOLD = 100

BILATERAL = (5, 50.0, 2.0)
"""The diameter, and the sigmas of colour and of space."""

GAUSSIAN_SIGMAS = {3: 0.8493, 5: 1.06, 11: 2.0}
"""For each side, the sigma that comes nearest to OpenCV's weights, for peers that cannot be given 0."""


def filter_weights(side: int) -> Array:
    return np.reshape((1 + np.sin(np.arange(side * side) + 1.0)) / (side * side), (side, side))
