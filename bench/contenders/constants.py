"""The numbers that the cases in native/filter_cases.cpp use, and that peers must be given."""

import numpy as np

from harness.native import Array

EDGE_THRESHOLD = 100

BILATERAL = (5, 50.0, 2.0)
"""The diameter, and the sigmas of colour and of space."""


def filter_weights(side: int) -> Array:
    return ((1 + np.sin(np.arange(side * side) + 1.0)) / (side * side)).reshape(side, side)
