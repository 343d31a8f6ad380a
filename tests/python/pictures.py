"""Hypothesis strategies for images."""

import numpy as np
from hypothesis import strategies as st

from kinds import noise

INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32"]
FLOATS = ["float16", "float32", "float64"]
NUMBERS = INTEGERS + FLOATS


@st.composite
def pictures(draw, count=1, dtypes=NUMBERS, channels=(None, 1, 2, 3, 4), batch=True):
    """`count` arrays of one shape and dtype, each stored plainly, flipped, cropped or with gaps."""
    depth = draw(st.sampled_from(channels))
    lead = (draw(st.integers(1, 3)),) if batch and depth and draw(st.booleans()) else ()
    height, width = draw(st.integers(1, 40)), draw(st.integers(1, 90))
    tail = (depth,) if depth else ()
    dtype = draw(st.sampled_from(dtypes))
    views = [
        np.s_[:height, :width],
        np.s_[3 : 3 + height, 1 : 1 + width],
        np.s_[height - 1 :: -1, width - 1 :: -1],
        np.s_[: 2 * height : 2, : 2 * width : 2],
    ]
    arrays = []
    for _ in range(count):
        whole = noise((*lead, 2 * height + 3, 2 * width + 1, *tail), dtype, draw(st.integers(0, 999)))
        part = whole[(slice(None),) * len(lead) + draw(st.sampled_from(views))]
        arrays.append(part.copy() if draw(st.booleans()) else part)
    return arrays[0] if count == 1 else arrays


def sides(x):
    """The axes of the height and the width."""
    return (1, 2) if x.ndim == 4 else (0, 1)


def mask_for(x, seed=1):
    """An (H, W) mask that selects at least one pixel, and the same broadcast to the shape of x."""
    mask = noise([x.shape[axis] for axis in sides(x)], "bool", seed)
    mask[0, 0] = True
    return mask, np.broadcast_to(mask if x.ndim == 2 else mask[..., None], x.shape)


def on(device, x):
    """x on the device; on the CPU it keeps its strides."""
    return x if device.name == "numpy" else device.put(x)
